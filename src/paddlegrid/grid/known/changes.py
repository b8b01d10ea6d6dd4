"""Holds a change of eager against the rules that have `between`.

Such a rule says that eager changes somewhere between two releases. A run may compare any two, so
the rule may explain a failure wherever the two spans overlap. It promises one only for its own two
releases: an older one may lack the API, and a later one may undo the change. For a rule between
3.1.1 and 3.2.0:

    3.1.1 against 3.2.0    must fail
    2.6.2 against 3.3.1    may fail
    3.2.2 against 3.3.1    is not covered

One cell can show several changes, so each of its failures is held against the rules by itself.
"""

from collections.abc import Iterator
from dataclasses import replace

from paddlegrid.grid.known.drafts import DRAFT, Table, one_or_list
from paddlegrid.grid.known.judge import Known
from paddlegrid.grid.known.rules import Rule
from paddlegrid.grid.model import Cell, Column, Grid, Unexpected
from paddlegrid.schema.expectations import literal
from paddlegrid.schema.messages import headline
from paddlegrid.schema.releases import release_order
from paddlegrid.schema.results import Failure


def judged_change(known: Known, row: str, old: Column, new: Column, cell: Cell) -> Cell:
    """The cell with its cause, or marked as a surprise."""
    rules = _rules_for(known, row, old, new)
    if not cell.status.failed:
        promising = [rule for rule in rules if _promises(rule, row, old, new)]
        if cell.status.agrees and promising:
            return replace(cell, cause=promising[0].cause, surprise=Unexpected.FIXED)
        return cell
    found = [_rule_of(failure, rules) for failure in cell.failures]
    causes = list(dict.fromkeys(rule.cause for rule in found if rule))
    news = [one.label() for one, rule in zip(cell.failures, found, strict=True) if not rule]
    if not causes:
        return replace(cell, surprise=Unexpected.NEW)
    lines = (
        [f"also for: {'; '.join(one.id or one.text for one in causes[1:])}"] if causes[1:] else []
    )
    lines += [f"not in {rules[0].file}: {'; '.join(news[:5])}"] if news else []
    surprise = Unexpected.CHANGED if news else None
    return replace(
        cell, cause=causes[0], surprise=surprise, message="\n".join([cell.message, *lines])
    )


def _rules_for(known: Known, row: str, old: Column, new: Column) -> list[Rule]:
    first, last = sorted(release_order(column.paddle) for column in (old, new))

    def overlaps(rule: Rule) -> bool:
        start, end = map(release_order, rule.between)
        # A wheel may carry the number of the release that it is held against.
        return (start, end) == (first, last) or max(start, first) < min(end, last)

    return [rule for rule in known.changes_of(row) if overlaps(rule) and rule.allows(new)]


def _promises(rule: Rule, row: str, old: Column, new: Column) -> bool:
    """A pattern does not say which of its tests fail. Nor is a claim made off the beaten track."""
    is_own_pair = rule.between == (old.paddle, new.paddle) and old.paddle != new.paddle
    is_usual = all(c.is_on_default_ir and (c.device == "cpu" or rule.device) for c in (old, new))
    return is_own_pair and is_usual and literal(row) in rule.tests


def _rule_of(failure: Failure, rules: list[Rule]) -> Rule | None:
    explaining = (
        r for r in rules if r.expects.explains(failure.status, headline(failure), [failure])
    )
    return next(explaining, None)


def _surprises(grid: Grid) -> Iterator[tuple[str, Column, Column, Cell]]:
    for row, column, cell in grid.cells():
        if cell.against and cell.surprise:
            yield row.id, grid.recordings[cell.against].column, column, cell


def drafted_changes(known: Known, grid: Grid) -> list[Table]:
    """A rule for each cell that has failures which none explains."""
    drafted: list[Table] = []
    for row, old, new, cell in _surprises(grid):
        rules = _rules_for(known, row, old, new)
        if news := [failure for failure in cell.failures if not _rule_of(failure, rules)]:
            statuses = list(dict.fromkeys(failure.status.value for failure in news))
            table = {
                "cause": f"{DRAFT}: eager changes in {row}",
                "tests": [literal(row)],
                "between": [old.paddle, new.paddle],
                "status": one_or_list(statuses),
                "failures": [literal(failure.label()) for failure in news],
            }
            drafted += [table] if table not in drafted else []
    return drafted


def tests_left(known: Known, grid: Grid) -> dict[Rule, list[str]]:
    """For each rule that promised a failure in vain, the tests of which it may still be right."""
    left: dict[Rule, list[str]] = {}
    for row, old, new, cell in _surprises(grid):
        for rule in _rules_for(known, row, old, new) if cell.status.agrees else ():
            if _promises(rule, row, old, new):
                left[rule] = [test for test in left.get(rule, rule.tests) if test != literal(row)]
    return left
