"""How a verdict names cells, and the ways in which they fail."""

from collections import defaultdict
from collections.abc import Iterable

from paddlegrid.schema.cases import Check
from paddlegrid.schema.findings import Observation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Aspect, Status

_TASKS = {
    Check.TRAINING: "in training",
    Check.OPENS_EXPORT: "with the export of {}",
    Check.EXPORT_AGREES: "with your export",
}
#: For each way to fail: its name, and a verb for one mode and for several.
_WAYS = {
    "state": ("wrong state", *(f"{v} the model in another state" for v in ("leaves", "leave"))),
    Status.MISMATCH: (
        "wrong result",
        *(f"{v} a wrong result, with no error" for v in ("gives", "give")),
    ),
    Status.ERROR: ("error", "raises an error", "raise an error"),
    Status.CRASH: ("crash", "crashes", "crash"),
    Status.TIMEOUT: ("hang", "hangs", "hang"),
    Status.FLAKY: ("flaky", "fails at times", "fail at times"),
    "change": ("other result", *(f"{v} another result, with no error" for v in ("gives", "give"))),
}


def way_of(cell: Observation) -> tuple[str, str, str]:
    if cell.eager_raises:
        return _WAYS[Status.ERROR]
    if cell.status is Status.MISMATCH:
        if cell.mode is Mode.EAGER:
            return _WAYS["change"]
        if {f.aspect for f in cell.failures} == {Aspect.STATE} and not task_of(cell):
            return _WAYS["state"]
    return _WAYS[cell.status]


def task_of(cell: Observation) -> str:
    return _TASKS.get(cell.case.check, "").format(cell.case.release)


def title_of(cell: Observation) -> str:
    if cell.eager_raises:
        return Mode.EAGER.spec.title
    return "the Predictor with oneDNN" if cell.mode is Mode.ONEDNN else cell.mode.spec.title


def modes_of(cells: Iterable[Observation]) -> str:
    """`AST and SOT; SOT in training`."""
    titles: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        titles[task_of(cell)].append(title_of(cell))
    both = [Mode.PREDICTOR.spec.title, "the Predictor with oneDNN"]
    for names in titles.values():
        if set(both) <= set(names):
            names[:] = [
                *(n for n in names if n not in both),
                "the Predictor with or without oneDNN",
            ]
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
