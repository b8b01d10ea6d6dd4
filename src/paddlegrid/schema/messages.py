"""Turns a result into the sentences of its cell. Nothing reads these back."""

import re
from collections.abc import Iterator

from paddlegrid.schema.results import Failure, Result

MESSAGE_LIMIT = 2000
OUTPUT_LIMIT = 2500
COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ALSO_SHOWN = 3


def headline(failure: Failure) -> str:
    what = " ".join(filter(None, (failure.problem, failure.error)))
    return ": ".join(filter(None, (failure.where, what)))


def message_of(result: Result) -> str:
    """The worst failure in full, then the others in short, then the notes."""
    text = "\n".join([*_failure_lines(result.failures), *result.notes])
    return text if len(text) <= MESSAGE_LIMIT else text[:MESSAGE_LIMIT] + " [cut]"


def _failure_lines(failures: list[Failure]) -> Iterator[str]:
    if not failures:
        return
    first, *others = failures
    width = max((len(name) for name, _ in first.sides), default=0)
    yield headline(first)
    yield from (f"  {name:{width}}  {value}" for name, value in first.sides)
    yield from (f"  {remark}" for remark in first.remarks)
    # The first place may differ in two ways.
    again = {(first.comparison, first.where)}
    named = (
        f"its {one.kind}" if (one.comparison, one.where) in again else _in_test(one, one.where)
        for one in others
        if one.aspect
    )
    if places := list(dict.fromkeys(named)):
        yield f"also differs: {_first_few(places)}"
    if rest := [_in_test(one, headline(one)) for one in others if not one.aspect]:
        yield f"also: {_first_few(rest)}"


def _in_test(failure: Failure, text: str) -> str:
    return f"comparison {failure.comparison}, {text}" if failure.comparison > 1 else text


def _first_few(texts: list[str], between: str = "; ") -> str:
    more = len(texts) - _ALSO_SHOWN
    return between.join(texts[:_ALSO_SHOWN]) + (f", and {more} more" if more > 0 else "")


def graphs_note(graphs: list[int]) -> str:
    """Says how many compiled graphs ran, given the number for each call."""
    total, idle = sum(graphs), [str(n) for n, count in enumerate(graphs, 1) if not count]
    if not total:
        return "no compiled graph ran"
    note = "1 graph ran" if total == 1 else f"{total} graphs ran"
    note += f" in {len(graphs)} calls" if len(graphs) > 1 else ""
    return note + (f", but none in call {_first_few(idle, ', ')}" if idle else "")


def chose_note(front_end: str, mode: str) -> str:
    return f"the test chose {front_end} itself, so {mode} did not run"


def tail(output: str) -> str:
    text = COLOUR.sub("", output).strip()
    return text if len(text) <= OUTPUT_LIMIT else "[...]" + text[-OUTPUT_LIMIT:]
