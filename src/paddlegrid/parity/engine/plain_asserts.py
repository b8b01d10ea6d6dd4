"""Gives a subject the bytecode that it has outside pytest.

pytest rewrites each `assert` in a test file. SOT would be given that code and AST the source, and
neither would then agree with eager.
"""

import tokenize
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType, FunctionType

from paddlegrid.system.source import names_in, nested_code

#: The name under which rewritten code calls pytest.
_REWRITTEN = "@pytest_ar"


def undo_assert_rewriting(functions: Iterable[FunctionType]) -> None:
    for function in functions:
        code = function.__code__
        if _REWRITTEN in function.__globals__ and _REWRITTEN in names_in(code):
            twins = [one for one in _compiled(code.co_filename) if _place(one) == _place(code)]
            if len(twins) == 1:
                function.__code__ = twins[0]


def _place(code: CodeType) -> tuple[object, ...]:
    return code.co_qualname, code.co_firstlineno, code.co_freevars


@lru_cache(maxsize=4)
def _compiled(file: str) -> list[CodeType]:
    with tokenize.open(file) as source:
        return list(nested_code(compile(source.read(), file, "exec", dont_inherit=True)))
