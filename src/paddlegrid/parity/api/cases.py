"""Writes the case for one API: a module that replays the recorded calls through `parity`."""

import inspect
import os
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.api import catalog
from paddlegrid.parity.api.literals import Written
from paddlegrid.parity.api.recorder import Call, examples_in, record
from paddlegrid.parity.backends.eager import Eager
from paddlegrid.parity.comparer import Parity
from paddlegrid.parity.compat.settings import seed_everything
from paddlegrid.parity.engine.errors import Halt, NotApplicableError
from paddlegrid.parity.engine.reference import require_usable
from paddlegrid.parity.engine.subject import Subject, positional
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.schema.job import JOB_VARIABLE, current_job
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Stage, Status
from paddlegrid.system.digests import digest
from paddlegrid.system.files import write_whole

HEAD = "import numpy as np\nimport paddle\n"
#: 0-D operands to try, until eager accepts a pair and gives a number.
_SCALARS = (
    ("float32", 0.6, 0.3),
    ("float32", 1.6, 0.3),
    ("int64", 6, 4),
    ("bool", True, False),
    ("complex64", 0.6 + 0.3j, 0.2 - 0.5j),
)


@dataclass(frozen=True, eq=False)
class Table:
    """What the docstrings cannot tell: see `suite/api.toml`."""

    left_out: dict[str, str]
    prelude: str
    examples: dict[str, str]
    forward_only: list[str]
    hanging: list[str]
    not_on_scalars: list[str]
    random: list[str]
    not_in_every_release: list[str]

    @classmethod
    def read(cls, file: Path) -> "Table":
        data = tomllib.loads(file.read_text(encoding="utf-8"))
        reasons = {name: group["reason"] for group in data["left_out"] for name in group["names"]}
        data["left_out"] = reasons
        return cls(**data)

    def names(self) -> list[str]:
        return sorted(
            {
                *catalog.functions(),
                *catalog.layers(),
                *catalog.methods(),
                *self.not_in_every_release,
            }
        )

    def scalar_names(self) -> list[str]:
        """The functions that may be unary, binary or reducing. Eager decides which are."""
        plain = ("paddle", "paddle.nn.functional")
        names = (name for name in catalog.functions() if name.rpartition(".")[0] in plain)
        barred = {*self.left_out, *self.not_on_scalars}
        usable = (name for name in names if name not in barred and not name.endswith("_"))
        return [name for name in usable if catalog.operand_count(name)]

    def replay(self, parity: Parity, name: str) -> None:
        if catalog.resolve(name) is None:
            parity.unsupported(f"this release has no {name}")
        if name in self.left_out:
            raise Halt(f"left out: {self.left_out[name]}", Status.SKIPPED)
        parity.trial.enter(Stage.EAGER, "in the docstring's example, in eager")
        if not (source := made_once(_recorded_source, self, name)):
            reason = (
                "no example gives a call that eager can make: add one to api.toml, or leave it out"
            )
            raise Halt(f"neither covered nor listed: {reason}")
        run_case(parity, source)

    def replay_on_scalars(self, parity: Parity, name: str) -> None:
        parity.trial.enter(Stage.EAGER, "in eager, before the mode ran")
        if not (source := made_once(_scalar_source, self, name)):
            raise NotApplicableError("eager does not take 0-D operands")
        run_case(parity, source)


def made_once(make: Callable[..., str], table: object, *row: str) -> str:
    """The source of a row's case. All the processes of a session share the first that is made."""
    if JOB_VARIABLE not in os.environ:
        return make(table, *row)
    file = Path(current_job().scratch, f"source-{digest([make.__name__, *row])}")
    if not file.exists():
        write_whole(file, make(table, *row))
    return file.read_text(encoding="utf-8")


def run_case(parity: Parity, source: str) -> None:
    # A layer gets the same weights whether or not this process has tried the calls.
    seed_everything()
    if "grad=False" in source:
        parity.note(
            "some calls have no backward pass in eager, and were compared without gradients"
        )
    parity.run_source(source)


def _lenders(name: str) -> list[str]:
    """Whose examples can serve, in order: its own, its aliases', its out-of-place sibling's."""
    owner, _, last = name.rpartition(".")
    found = []
    for word in (last, last.removesuffix("_")):
        own = catalog.resolve(f"{owner}.{word}")
        for module in (owner, *catalog.FUNCTION_MODULES):
            other = catalog.resolve(f"{module}.{word}")
            if other is not None and (other is own or owner == catalog.METHODS):
                found.append(f"{module}.{word}")
    return list(dict.fromkeys(found))


def _examples(table: Table, name: str) -> Iterator[tuple[str, list[str]]]:
    for lender in _lenders(name):
        # An example of ours is there because the docstring's is of no use in some release.
        if lender in table.examples:
            yield lender, [f"{table.prelude}\n{table.examples[lender]}"]
        yield lender, examples_in(inspect.getdoc(catalog.resolve(lender)) or "")
    if name.startswith(f"{catalog.METHODS}."):
        yield name, [f"{table.prelude}\nx.{name.rpartition('.')[2]}()"]


def example_calls(table: Table, name: str) -> Iterator[list[Call]]:
    """The distinct calls in each example that may serve, the best example first."""
    for lender, examples in _examples(table, name):
        calls = [call for example in examples for call in record(lender, example)]
        distinct = {(c.layer, *c.arguments.parts, *c.arguments.kinds): c for c in calls}
        yield list(distinct.values())


def _recorded_source(table: Table, name: str) -> str:
    sources = (_source(table, name, calls) for calls in example_calls(table, name))
    return next(filter(None, sources), "")


def _scalar_source(table: Table, name: str) -> str:
    count = catalog.operand_count(name)
    for dtype, *values in _SCALARS:
        arrays = [f'np.array({value}, "{dtype}")' for value in values[:count]]
        if source := _source(table, name, [Call(Written(["{}"] * count, arrays))]):
            return source
    return ""


def _source(table: Table, name: str, calls: list[Call]) -> str:
    """Calls that take the same options share one function, and so one conversion."""
    groups: dict[tuple[str, int], list[Call]] = defaultdict(list)
    for number, call in enumerate(calls):
        if (options := eager_options(table, name, call)) is not None:
            groups[options, number if call.layer else 0].append(call)
    if not groups:
        return ""
    definitions, checks = [], []
    for number, ((options, _), members) in enumerate(groups.items(), 1):
        definition, arguments = subject_source(
            name, members, str(number) if len(groups) > 1 else ""
        )
        definitions.append(definition)
        lines = "".join(f"        {part},\n" for part in (*arguments, options) if part)
        checks.append(f"    parity(\n{lines}    )\n")
    return "\n\n".join([HEAD, *definitions, "def case(parity):\n" + "".join(checks)])


def subject_source(name: str, calls: list[Call], suffix: str) -> tuple[str, list[str]]:
    """The source of a subject that makes the calls, and of `parity`'s arguments for it."""
    arrays = [array for call in calls for array in call.arguments.arrays]
    names = [f"x{number}" for number in range(len(arrays))]
    results = ", ".join(call_code(name, call) for call in calls).format(*names)
    if calls[0].layer:
        definition = (
            f"class Net{suffix}(paddle.nn.Layer):\n"
            "    def __init__(self):\n"
            "        super().__init__()\n"
            f"        self.layer = {calls[0].layer}\n\n"
            f"    def forward({', '.join(['self', *names])}):\n"
            f"        return {results}\n"
        )
        return definition, [f"Net{suffix}()", *arrays]
    definition = f"def subject{suffix}({', '.join(names)}):\n    return {results}\n"
    return definition, [f"subject{suffix}", *arrays]


def call_code(name: str, call: Call) -> str:
    """With `{}` for each array, and `self.layer` for a layer."""
    owner, _, last = name.rpartition(".")
    parts = call.arguments.parts
    if owner == catalog.METHODS:
        receiver = "{}" if parts and parts[0].rpartition("=")[2] == "{}" else "None"
        return f"{receiver}.{last}({', '.join(parts[1:])})"
    return f"{'self.layer' if call.layer else name}({', '.join(parts)})"


def eager_options(table: Table, name: str, call: Call) -> str | None:
    """Tries a call in eager. Returns the options that `parity` needs, or `None` if it is no use."""
    definition, arguments = subject_source(name, [call], "")
    scope: dict[str, Any] = {"np": np, "paddle": paddle}
    try:
        exec(definition, scope)
        code, *arrays = (eval(argument, scope) for argument in arguments)
    except Exception:
        return None
    random = name in table.random
    for grad in (False,) if name in table.forward_only else (True, False):
        seed_everything()
        untouched = list(_next_draws())
        seed_everything()
        try:
            subject = Subject(code, positional([arrays]), grad)
            outcomes = Eager(Trial(Mode.EAGER, "")).run(subject, [])
            require_usable(outcomes, None, values=not random)
        except Halt:
            continue
        if random or list(_next_draws()) != untouched:
            return "random=True"
        return "" if grad else "grad=False"
    return None


def _next_draws() -> Iterator[float]:
    """Shows whether a call took random numbers, which comparing two small results may not."""
    yield from paddle.rand([2]).tolist()
    yield np.random.random()
