"""Names the cause of a fault that `check` has found, or says that it cannot.

A wrong name is worse than none, so an entry must pass three tests:

1. The failure is of its kind: it has the entry's error, or goes wrong in the same way.
2. The fault is in no release or mode that the cause is known to spare.
3. A sign singles it out. An error that only this cause raises is one. A common error needs the
   entry's code, operator or pass beside it. So does a wrong value, a crash or a hang, which must
   also pass nowhere that the entry's example fails.

For example, a wrong value under oneDNN at a `Conv2DTranspose` is `grouped-deconv-bn` only if
deleting that entry's pass mended it. Without the pass, the entry is only related. If two entries
fit equally well, neither is named.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from itertools import product, starmap

from paddlegrid.causes.catalogue import CatalogueEntry, Signs, catalogue
from paddlegrid.causes.evidence import Evidence, Reach, Seen, Setting
from paddlegrid.causes.matching import has_error, has_source
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure, Kind, Stage

MOST_RELATED = 3
#: In longer code, a pattern may stand by chance, far from the fault.
_MOST_LINES = 30
#: Deleting it turns oneDNN off, which mends every fault of oneDNN and so tells none apart.
_PLACEMENT = "onednn_placement_pass"
#: Most models have these, so one of them is no sign by itself.
_EVERYDAY = frozenset({
    "add", "subtract", "multiply", "divide", "scale", "pow", "sum", "mean", "all", "any", "matmul",
    "conv2d", "layernorm", "embedding", "cast", "assign", "slice", "setvalue", "stack", "squeeze",
    "flatten", "pad", "fillconstant", "fulllike", "totensor", "identity", "cond", "whileloop",
    "conditionalblock", "print", "assert", "grad", "nograd", "view", "rank", "var",
    "conv2dtranspose",
})  # fmt: skip
_SYMBOLS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "@": "matmul"}
_CLASS_NAMES = re.compile(r"(?m)^[ \t#]*(?:[A-Z]\w*+[ ,]*)+$")


@dataclass(frozen=True)
class Recognition:
    entry: CatalogueEntry | None
    #: Causes that fit in part, the likeliest first. Empty if there is an entry.
    related: list[CatalogueEntry]


class _Likeness(IntEnum):
    """How much a failure is like those of an entry."""

    NONE = 0
    #: The same aspect goes wrong in the same way, as with a wrong gradient or a hang.
    KIND = 1
    COMMON_ERROR = 2
    OWN_ERROR = 3


@dataclass(frozen=True)
class _Candidate:
    entry: CatalogueEntry
    is_enough: bool
    #: Greater is likelier.
    strength: tuple[int, ...]


def recognise(evidence: Evidence, seen: Seen) -> Recognition:
    """`seen` is `grid.known.reach.bundled_reach`."""
    likenesses: dict[CatalogueEntry, _Likeness] = {}
    for failure in evidence.failures:
        for entry, likeness in _entries_like(failure, evidence.in_eager).items():
            likenesses[entry] = max(likeness, likenesses.get(entry, likeness))
    weighed = (_weigh(entry, likeness, evidence, seen) for entry, likeness in likenesses.items())
    found = sorted(filter(None, weighed), key=lambda one: one.strength, reverse=True)
    if found and found[0].is_enough and all(c.strength < found[0].strength for c in found[1:]):
        return Recognition(found[0].entry, [])
    return Recognition(None, [candidate.entry for candidate in found[:MOST_RELATED]])


def _weigh(
    entry: CatalogueEntry, likeness: _Likeness, evidence: Evidence, seen: Seen
) -> _Candidate | None:
    """`None` if the entry is not even related."""
    signs = entry.recognise
    # Layers that are given by their class names alone read as calls.
    code = _CLASS_NAMES.sub(lambda line: re.sub(r"\w+", r"\g<0>()", line[0]), evidence.code)
    in_source = has_source(entry, code)
    operators = _plain(signs.operators) & (_plain(evidence.operators) | _operators_in(code))
    has_sign = in_source or bool(operators - _EVERYDAY)
    guilty = {name.replace("mkldnn", "onednn") for name in evidence.passes} - {_PLACEMENT}
    has_pass = not guilty.isdisjoint(signs.passes)
    # A call is only a hint: the code here says nothing of its receiver or its arguments.
    calls = _plain(name for call in signs.calls for name in call.names) - _EVERYDAY
    if likeness is _Likeness.KIND and not (has_sign or has_pass or calls & _operators_in(code)):
        return None

    if entry.change and evidence.earlier:
        upgrades = product(evidence.earlier, {release for release, _, _ in evidence.failing})
        if not any(starmap(entry.change.comes_with, upgrades)):
            return None
    # Where eager differs between two releases, a cell cannot say which of them has changed.
    reach, in_eager = seen(entry.id), evidence.in_eager
    if not in_eager and not all(_may_fail_in(one, reach, evidence) for one in evidence.failing):
        return None
    same_modes = in_eager or not any(
        _must_fail_in(one, reach, evidence) for one in evidence.passing
    )

    is_short = len([line for line in code.splitlines() if line.strip()]) <= _MOST_LINES
    is_close = is_short and same_modes
    if likeness is _Likeness.OWN_ERROR:
        is_enough = True
    elif likeness is _Likeness.COMMON_ERROR:
        is_enough = has_pass or (has_sign and is_close)
    elif has_pass:
        is_enough = has_sign or (bool(operators) and is_close)
    else:
        is_silent = any(failure.kind is Kind.VALUE for failure in evidence.failures)
        needs_its_pass = bool(guilty) or (is_silent and bool(signs.passes))
        is_enough = has_sign and is_close and not needs_its_pass
    return _Candidate(entry, is_enough, (is_enough, likeness, has_pass, has_sign, same_modes))


def _entries_like(failure: Failure, in_eager: bool) -> dict[CatalogueEntry, _Likeness]:
    found = {e: like for e in catalogue() if (like := _likeness(failure, e.recognise, in_eager))}
    if sum(likeness >= _Likeness.COMMON_ERROR for likeness in found.values()) > 1:
        # What two known causes raise, an unknown one may raise too.
        return {entry: min(likeness, _Likeness.COMMON_ERROR) for entry, likeness in found.items()}
    return found


def _likeness(failure: Failure, signs: Signs, in_eager: bool) -> _Likeness:
    are_eager = {signature.startswith(Stage.EAGER) for signature in signs.signatures}
    if are_eager and in_eager not in are_eager:
        return _Likeness.NONE
    # The output of a process that died may also have the warning of a cause that kills none.
    may_die = any(signature.endswith(Kind.SIGNAL) for signature in signs.signatures)
    if failure.kind is Kind.RAISED or (failure.kind is Kind.SIGNAL and may_die):
        text = f"{failure.output}\n{failure.error}"
        if has_error(signs.errors, text):
            return _Likeness.OWN_ERROR
        if has_error(signs.common_errors, text):
            return _Likeness.COMMON_ERROR
    if failure.kind is Kind.RAISED and failure.error:
        return _Likeness.NONE
    # One fault strikes at different stages in different modes.
    kinds = {signature.partition(" ")[2] for signature in signs.signatures}
    if in_eager and failure.aspect:
        # Another branch may give another value, dtype or shape.
        is_alike = any(kind.startswith(failure.aspect) for kind in kinds)
    else:
        is_alike = failure.signature().partition(" ")[2] in kinds
    if is_alike and failure.kind is Kind.FREED_MEMORY:
        return _Likeness.OWN_ERROR  # paddlegrid watches for that one read.
    return _Likeness.KIND if is_alike else _Likeness.NONE


def _may_fail_in(setting: Setting, reach: Reach, evidence: Evidence) -> bool:
    release, ir, mode = setting
    # Where the example has not run, the releases with that IR stand in, or else all of them.
    alike = {(release, ir)} & reach.measured or {one for one in reach.measured if one[1] == ir}
    modes = {known[2] for known in reach.anywhere if not alike or known[:2] in alike}
    # An export is made by AST, and has its faults even where no row of the cause can be exported.
    if mode.spec.exports and Mode.AST in modes and (release, ir, Mode.AST) in evidence.failing:
        return True
    return not modes.isdisjoint((mode, mode.spec.builds_on, mode.spec.variant_of))


def _must_fail_in(setting: Setting, reach: Reach, evidence: Evidence) -> bool:
    if setting[2] is Mode.AST and any(mode.spec.exports for *_, mode in evidence.failing):
        # Only an export has dynamic shapes, which a cause may need.
        return False
    return setting in reach.example


def _operators_in(code: str) -> set[str]:
    symbols = {_SYMBOLS[symbol] for symbol in re.findall(r"[\w)\]] ?([-+*/@])=? ?[\w(]", code)}
    return symbols | _plain(re.findall(r"(?:\.|\b(?=[A-Z]))(\w+)\(", code))


def _plain(names: Iterable[str]) -> set[str]:
    """`leakyrelu` for `pd_op.leaky_relu` and for `nn.LeakyReLU`. A last `_` means in place."""
    return {re.sub(r"^.*\.|_v2$|_(?=.)", "", name).lower() for name in names}
