"""What every generated Python program keeps to, and so must each smaller form of one.

An edit that breaks these rules would trade the program's fault for a hang or for a well-known one.
"""

import ast
import re

_COUNTED_LOOP = re.compile(r"while (\w+) < \d.*:\n *\1 = \1 \+ 1\n")
#: The names that a loop or a comprehension sets for itself.
_LOOP_NAME = re.compile(r"i\d+|part|k|t")


def is_orderly(source: str) -> bool:
    """Each `while` counts, each variable is set before any block, and the last line returns."""
    tree = ast.parse(source)
    loops = sum(isinstance(node, ast.While) for node in ast.walk(tree))
    subject = next((node for node in tree.body if isinstance(node, ast.FunctionDef)), None)
    if subject is None or len(_COUNTED_LOOP.findall(source)) < loops:
        return False
    known = {argument.arg for argument in subject.args.args}
    for statement in subject.body:
        names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
        stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        is_block = isinstance(statement, ast.If | ast.For | ast.While)
        if is_block and not all(map(_LOOP_NAME.fullmatch, stored - known)):
            return False
        known |= stored
    return isinstance(subject.body[-1], ast.Return)
