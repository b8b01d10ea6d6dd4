"""Writes the script that reproduces a cell in plain Paddle, and reads what became of it."""

import ast
import itertools
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2

from paddlegrid.grid.model import Cell, Column, Row
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.messages import COLOUR
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import release_order
from paddlegrid.schema.results import IMPORT_ROW, Aspect, Kind, Stage, Status
from paddlegrid.schema.rows import is_file_row
from paddlegrid.schema.tolerances import GRADIENT_FACTOR, LOOSE, TIGHT, floor_of, is_loose
from paddlegrid.system.escape import one_line
from paddlegrid.system.source import Outline

_FRAGMENTS = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("fragments")), trim_blocks=True
)
_DEATHS = (Kind.SIGNAL, Kind.TIMEOUT)
#: How a script starts, as a pattern.
OPENING = r"# .*\n# Paddle \S+ \(\w+, \w+ IR\), NumPy "


class NotAloneError(UsageError):
    """The case cannot be a script that needs only Paddle and NumPy."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the case cannot stand alone: {reason}")


def script(row: Row, column: Column, cell: Cell) -> str:
    pairs = [*column.facts.get("variables", "").split(), *column.env]
    variables = dict(pair.partition("=")[::2] for pair in pairs)
    if cell.status in (Status.INCONCLUSIVE, Status.MISSING):
        raise NotAloneError(f"it is {cell.status}, so no mode is to blame: {cell.headline}")
    if row.id == IMPORT_ROW:
        raise NotAloneError("install the wheel alone in a new environment, and run `import paddle`")
    if is_file_row(row.id):
        raise NotAloneError("the row is a whole file, and importing that file is all it takes")
    generated = (cell.details or {}).get("source")
    name, _, parameters = row.id.partition("::")[2].removesuffix("]").partition("[")
    name = "case" if generated else name
    imports, case, call = _case(generated or row.source, name, parameters)
    parts: list[str] = []
    if re.search(r"[( ]parity[,)]", call):
        if column.mode is Mode.EAGER:
            raise NotAloneError("it needs another release")
        plain = "eager_outputs" if column.mode.spec.exports else "eager"
        test = name if call == f"{name}(parity)" else "parametrized"
        ours, parts, last = _parts(
            _rendered(column, cell, case),
            f"compare({test}, {plain}, {column.mode.spec.backend})",
            set(Outline("\n".join([*imports, case])).defining) - {test},
        )
        imports += ours
        parts = parts if test == name else [f"def {test}(parity):\n    {call}", *parts]
        call = last
    elif column.mode is Mode.STATIC and column.ir == "pt":
        variables = variables | {"FLAGS_enable_pir_in_executor": "1"}
    flags = ", ".join(
        f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in variables.items()
    )
    head = (
        f"# {one_line(row.id)}\n"
        f"# Paddle {column.paddle} ({column.device}, {column.ir} IR), NumPy {column.numpy},"
        f" Python {column.python}, mode {column.mode}\n"
        f"# {cell.status}: {one_line(cell.headline)[:200]}\n"
        f"import os\n\nos.environ.update({flags})\n\n"
    )
    lines = sorted(
        set(imports) - {"import os"}, key=lambda line: ("paddle" in line, line[0] == "f", line)
    )
    ending = f'if __name__ == "__main__":\n    {call}\n'
    return head + "\n\n\n".join(["\n".join(lines), case, *parts, ending])


def _case(source: str, name: str, parameters: str) -> tuple[list[str], str, str]:
    """The imports and the definitions of a test, free of pytest, and the call that runs it."""
    if "::" in name:
        raise NotAloneError("it is a method of a test class")
    try:
        tests = Outline(source).defining[name]
    except (SyntaxError, KeyError):
        raise NotAloneError("the report does not hold its whole source") from None
    test = tests[-1]
    if not isinstance(test, ast.FunctionDef):
        raise NotAloneError("it is not a plain function")
    values = _parameters(Outline(source), test, parameters)
    marks = [mark for mark in test.decorator_list if _is_pytests(Outline(source), mark)]
    dropped = {n for mark in marks for n in range(mark.lineno, (mark.end_lineno or 0) + 1)}
    bare = Outline("\n".join(x for n, x in enumerate(source.split("\n"), 1) if n not in dropped))
    needed = bare.needed_by(name)
    for module in _modules(needed):
        if module not in ("numpy", "paddle", *sys.stdlib_module_names):
            raise NotAloneError(f"it imports {module or 'from its own package'}")
    if re.search(r"\bparity\.\w", bare.join(needed)):
        raise NotAloneError("it uses more of the `parity` fixture than a comparison of calls")
    wanted = [argument.arg for argument in test.args.args]
    if fixtures := [one for one in wanted if one != "parity" and one not in values]:
        raise NotAloneError(f"it needs the fixture {fixtures[0]}")
    imports = [s for s in needed if isinstance(s, ast.Import | ast.ImportFrom)]
    arguments = ", ".join(one if one == "parity" else repr(values[one]) for one in wanted)
    rest = bare.join([s for s in needed if s not in imports])
    return list(map(bare.text, imports)), rest, f"{name}({arguments})"


def _is_pytests(outline: Outline, decorator: ast.expr) -> bool:
    """Whether a decorator is a mark, under its own name or another."""
    behind = outline.needed_by(ast.unparse(decorator).partition("(")[0].partition(".")[0])
    return "pytest" in _modules([s for s in behind if isinstance(s, ast.Import | ast.ImportFrom)])


def _modules(statements: list[ast.stmt]) -> Iterator[str]:
    for node in itertools.chain.from_iterable(map(ast.walk, statements)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "" if node.level else (node.module or "").partition(".")[0]


def _parameters(outline: Outline, test: ast.FunctionDef, wanted: str) -> dict[str, Any]:
    """The values whose id is `wanted`, if they are all plain constants."""
    axes = []
    for mark in reversed(test.decorator_list):
        if isinstance(mark, ast.Call) and ast.unparse(mark.func) == "pytest.mark.parametrize":
            try:
                names, values = (_constant(outline, argument) for argument in mark.args)
            except (ValueError, KeyError, TypeError, RecursionError):
                raise NotAloneError("its parameters are not plain constants") from None
            names = names.replace(" ", "").split(",") if isinstance(names, str) else names
            rows = values if len(names) > 1 else [[value] for value in values]
            axes.append([dict(zip(names, row, strict=False)) for row in rows])
    if not axes:
        return {}
    for choice in itertools.product(*axes):
        found = {name: value for part in choice for name, value in part.items()}
        if "-".join(map(str, found.values())) == wanted:
            return found
    raise NotAloneError("its id does not spell out its parameters")


def _constant(outline: Outline, node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        definition = outline.defining[node.id][-1]
        node = definition.value if isinstance(definition, ast.Assign) else node
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _constant(outline, node.left) + _constant(outline, node.right)
    return ast.literal_eval(node)


def _rendered(column: Column, cell: Cell, case: str) -> str:
    """Every definition that a script may need, fitted to the cell's worst failure."""
    mode, worst = column.mode, next(iter(cell.failures), None)
    looks_at = None
    if worst and worst.status is Status.MISMATCH and worst.aspect:
        looks_at = (str(worst.aspect), *(["exception"] if worst.kind is Kind.RAISED else []))
    elif worst and worst.status is not Status.MISMATCH:
        looks_at = ()
    shares = LOOSE if is_loose(mode, column.device) else TIGHT
    factor = GRADIENT_FACTOR if worst and worst.aspect is Aspect.GRADIENT else 1
    return _FRAGMENTS.get_template("script.jinja").render(
        backend=mode.spec.backend,
        options=mode.spec.options,
        ir=column.ir,
        device=column.device,
        new_format=column.ir == "pir" and release_order(column.paddle).major >= 3,
        tolerances={
            dtype: (float(f"{share:g}"), float(f"{floor_of(dtype, share, factor):g}"))
            for dtype in ("float16", "float32", "float64")
            for share in [shares[dtype] * factor]
        },
        looks_at=looks_at,
        comparison=worst.comparison if worst else 1,
        gradients=not worst or worst.stage is Stage.BACKWARD or worst.kind in _DEATHS,
        variables=worst and worst.aspect is Aspect.STATE,
        fails_to_save=worst and worst.stage is Stage.SAVE,
        raises_another=cell.status is Status.ERROR,
        has_input_spec="input_spec=" in case,
        is_random="random=True" in case,
        has_layer=re.search(r"\bnn\b|Layer", case),
    )


def _parts(text: str, call: str, taken: set[str]) -> tuple[list[str], list[str], str]:
    """The imports and definitions that a call needs, and the call, clear of the case's names."""
    outline = Outline(text)
    needed = outline.needed_by(*re.findall(r"\w+", call))
    functions = [s for s in needed if isinstance(s, ast.FunctionDef)]
    texts = [*map(outline.text, functions), call]
    for name in taken & {function.name for function in functions}:
        texts = [re.sub(rf"(?<![\w.]){name}(?=[(,)])", f"{name}_", text) for text in texts]
    return [outline.text(s) for s in needed if s not in functions], texts[:-1], texts[-1]


def outcome(cell: Cell, code: int | None, output: str) -> tuple[bool, str]:
    """Whether the script failed as the cell did, and what it did. `None` is a script that hung."""
    worst = next(iter(cell.failures), None)
    status = worst.status if worst else cell.status
    if code is None:
        return status is Status.TIMEOUT, "it hung"
    if code < 0 or (code != 1 and "the same as eager" not in output and status is Status.CRASH):
        return status is Status.CRASH or status is Status.FLAKY, f"it died with code {code}"
    if not code:
        by_chance = ", but such a fault strikes only in some runs"
        return False, "it did not fail" + (by_chance if cell.status is Status.FLAKY else "")
    if "RemoteTraceback" in output or "BrokenProcessPool" in output:
        return False, "its eager side failed"
    if differs := re.search(r"(?ms)^\w+[^\n]* differs\neager: .*", output):
        return status is Status.MISMATCH, differs[0].strip()[:1000]
    last = output.strip().rpartition("\nTraceback")[2]
    if status is Status.MISMATCH:
        failed = (not worst or worst.kind is Kind.ASSERTION) and "\nAssertionError" in last
        return failed, "an assertion failed" if failed else f"it raised: {last[-300:]}"
    # Paddle numbers its variables, and colours and wraps its messages.
    words = cell.steady_words
    wanted, found = (re.sub(r"[\s\d]", "", COLOUR.sub("", text)) for text in (words, output))
    alike = status is Status.ERROR and wanted[:40] in found
    return alike, f"it raised: {words if alike else last[-300:]}"
