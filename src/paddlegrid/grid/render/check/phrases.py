"""How a verdict names cells, and the ways in which they fail."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from paddlegrid.schema.cases import Check
from paddlegrid.schema.findings import Observation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Aspect, Kind, Status

_ONEDNN = "the Predictor with oneDNN"
_GROUPS = {
    "every export": {Mode.SAVED.spec.title, Mode.PREDICTOR.spec.title, _ONEDNN},
    "the Predictor (oneDNN on or off)": {Mode.PREDICTOR.spec.title, _ONEDNN},
}
_TASKS = {
    Check.TRAINING: "in training",
    Check.OPENS_EXPORT: "with the export of {}",
    Check.EXPORT_AGREES: "with your export",
}


class Way(NamedTuple):
    """A way to fail."""

    name: str
    #: What the table shows.
    mark: str
    #: What one mode does, and what several do.
    singular: str
    plural: str


def _giving(name: str, mark: str, what: str) -> Way:
    return Way(name, mark, f"gives {what}, with no error", f"give {what}, with no error")


_OTHER_STATE = "the model in another state than eager does"
OTHER_RESULT = _giving("other result", "differs", "another result")
_WRONG_STATE = Way("wrong state", "state", f"leaves {_OTHER_STATE}", f"leave {_OTHER_STATE}")
_WAYS = {
    Status.MISMATCH: _giving("wrong result", "wrong", "a wrong result"),
    Status.ERROR: Way("error", "error", "raises an error", "raise an error"),
    Status.CRASH: Way("crash", "crash", "crashes", "crash"),
    Status.TIMEOUT: Way("hang", "hang", "hangs", "hang"),
    Status.FLAKY: Way("flaky", "flaky", "fails at times", "fail at times"),
}


def way_of(cell: Observation) -> Way:
    if cell.eager_raises:
        return _WAYS[Status.ERROR]
    if cell.status is Status.MISMATCH:
        if cell.mode is Mode.EAGER:
            return OTHER_RESULT
        # After training, other values in the state are other weights.
        weights = task_of(cell) and any(f.kind is Kind.VALUE for f in cell.failures)
        if {f.aspect for f in cell.failures} == {Aspect.STATE} and not weights:
            return _WRONG_STATE
    return _WAYS[cell.status]


def task_of(cell: Observation) -> str:
    return _TASKS.get(cell.case.check, "").format(cell.case.release)


def title_of(cell: Observation) -> str:
    return mode_title(Mode.EAGER if cell.eager_raises else cell.mode)


def mode_title(mode: Mode) -> str:
    """In a sentence. A table has the short title."""
    return _ONEDNN if mode is Mode.ONEDNN else mode.spec.title


def without_echoes(cells: list[Observation]) -> list[Observation]:
    """Another's export is no news in a mode that fails with the release's own."""
    own = {(cell.release, cell.mode) for cell in cells if cell.case.check is Check.INFERENCE}
    moved = (Check.OPENS_EXPORT, Check.EXPORT_AGREES)
    return [c for c in cells if c.case.check not in moved or (c.release, c.mode) not in own]


def modes_of(cells: Iterable[Observation]) -> str:
    """`AST and SOT; SOT in training`."""
    titles: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        titles[task_of(cell)].append(title_of(cell))
    for names in titles.values():
        for name, members in _GROUPS.items():
            if members <= set(names):
                names[:] = [*(other for other in names if other not in members), name]
    return "; ".join(f"{joined(names)} {task}".strip() for task, names in titles.items())


def places_of(cells: Iterable[Observation]) -> str:
    """`2.6.2 and 3.3.1: AST and SOT`, with a sentence for each distinct set of modes."""
    by_release: dict[str, list[Observation]] = defaultdict(list)
    for cell in cells:
        by_release[cell.release].append(cell)
    releases: dict[str, list[str]] = defaultdict(list)
    for release, own in by_release.items():
        releases[modes_of(own)].append(release)
    return " ".join(f"{joined(names)}: {modes}." for modes, names in releases.items())


def joined(names: Iterable[str]) -> str:
    *most, last = dict.fromkeys(names) or [""]
    return " and ".join(filter(None, (", ".join(most), last)))
