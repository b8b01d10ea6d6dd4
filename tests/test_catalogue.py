"""The catalogue of causes, against the known failures and against real runs of its rows."""

import os
import re
from collections import defaultdict

import msgspec
import pytest
from proofs import evidence_in, unproved

from paddlegrid.causes.catalogue import FOLDER, catalogue, ids, read_entry
from paddlegrid.causes.examples import source_of_row
from paddlegrid.causes.matching import causes_in, related_to
from paddlegrid.causes.recognition import recognise
from paddlegrid.grid.known.reach import bundled_reach, sightings
from paddlegrid.grid.known.reader import parse_known, read_known
from paddlegrid.grid.merge import merge
from paddlegrid.grid.model import load_grid
from paddlegrid.grid.records import find_records
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.results import IMPORT_ROW
from paddlegrid.system.bundle import SUITE

KNOWN = parse_known(read_known(SUITE / "known"))
DEFAULT_ENVIRONMENTS = {("2.6.2", "legacy", "3.11", "1.26"), ("3.3.1", "pir", "3.11", "2.3")}
MODES = "ast,sot,static,saved,predictor,onednn"


def default_places(entry):
    places = sightings(KNOWN, entry.id).places
    return [p for p in places if (p.paddle, p.ir, p.python, p.numpy) in DEFAULT_ENVIRONMENTS]


AUDITED = list(filter(default_places, catalogue()))


def rows_of(entry):
    return filter(None, (entry.example, entry.near_miss, entry.way_round and entry.way_round.row))


def compares_releases(entry):
    return bool(entry.change) or entry.example.startswith("test_releases.py")


def releases_of(entry):
    """Where it is proved: by default, on the newest release on which its example fails."""
    shown = {setting[:2] for setting in bundled_reach(entry.id).example}
    holds = sorted(one[0] for one in DEFAULT_ENVIRONMENTS if one[:2] in shown)
    if compares_releases(entry):
        return ["2.6.2", "3.3.1"]
    return holds if os.environ.get("PROVE_ON_BOTH") else holds[-1:]


def runs_for(entry):
    """The options of each run that its rows need."""
    if compares_releases(entry):
        # Only `--full` has one release open the other's exports.
        return {("--full", "--paddle", "2.6.2", "--paddle", "3.3.1", "--mode", f"{MODES},eager")}
    modes = "onnx" if entry.example.startswith("test_causes_onnx") else MODES
    return {("--paddle", release, "--mode", modes) for release in releases_of(entry)}


@pytest.fixture(scope="module")
def grid(run, default_folder):
    """The default suite, and the other rows that the entries name."""
    done, runs = {row.id for row in load_grid(default_folder).rows}, defaultdict(set)
    for entry in AUDITED:
        for words in runs_for(entry):
            runs[words] |= set(rows_of(entry)) - done
    records = list(find_records(default_folder))
    # Named rows would get one worker for each front end, and SOT's would mostly wait for AST's.
    workers = min(4, len(os.sched_getaffinity(0)))
    for words, rows in sorted(runs.items()):
        ran = run("run", *(f"{SUITE}/{row}" for row in sorted(rows)), *words, "--workers", workers)
        assert ran.code == 0, ran.output
        records += find_records(ran.out)
    return merge(records)


def test_every_rule_names_a_cause_of_the_catalogue_and_every_cause_has_a_rule():
    assert {rule.cause.id or rule.cause.text for rule in KNOWN.rules} == ids()


def test_every_rule_for_a_mismatch_says_what_differs():
    vague = [r for r in KNOWN.rules if "mismatch" in r.expects.status and not r.expects.failures]
    assert [(rule.file, rule.tests) for rule in vague] == []


def test_each_test_file_has_its_known_failures():
    # The rows of the other files only compare releases.
    files = [f for f in SUITE.glob("test_*.py") if not re.match("test_(changes|edges)", f.name)]
    assert set(KNOWN.measured) == {f"known/{file.stem}.toml" for file in files}


def test_every_entry_is_well_formed():
    entries = catalogue()
    assert len({entry.title for entry in entries}) == len(entries)
    for entry in entries:
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", entry.id)
        assert len(entry.title) <= 100, entry.id
        generated = (IMPORT_ROW, "test_api.py", "test_models.py", "test_releases.py")
        assert all(source_of_row(r) or r.startswith(generated) for r in rows_of(entry)), entry.id
        assert all(map(re.compile, entry.recognise.source))
        way = entry.way_round
        assert not way or way.row or way.text.startswith("None"), entry.id


def test_every_example_is_known_to_show_its_cause():
    for entry in catalogue():
        rules = [rule for rule in KNOWN.rules if rule.cause.id == entry.id]
        assert any(rule.cause.wide or entry.example in rule.tests for rule in rules), entry.id


def test_results_bear_out_every_example_near_miss_and_way_round(grid):
    complaints = {entry.id: unproved(entry, grid, releases_of(entry)) for entry in AUDITED}
    assert {name: found for name, found in complaints.items() if found} == {}


def test_the_error_of_each_example_leads_back_to_its_cause(grid):
    raising = [
        (row, cell)
        for row, _, cell in grid.cells()
        if cell.status == "error"
        and any(e.example == row.id and e.id == cell.cause.id for e in AUDITED)
    ]
    assert len(raising) > 100
    lost = []
    for row, cell in raising:
        text = f"{(cell.details or {}).get('output', '')}\n{cell.failures[0].error}"
        found = [match.entry for match in causes_in(text)] or related_to(text)
        if cell.cause.id not in [entry.id for entry in found]:
            lost.append((row.id, cell.headline))
    assert lost == []


def test_most_examples_are_recognised_and_no_row_gets_a_wrong_cause(grid):
    named, wrong = set(), []
    for row, entry, evidence in evidence_in(grid):
        found = recognise(evidence, bundled_reach).entry
        if found and found != entry:
            wrong.append((row.id, entry.id, found.id))
        if found and row.id == entry.example:
            named.add(entry.id)
    assert wrong == []
    assert len(named) > 0.85 * len(AUDITED)


def test_a_false_claim_is_caught(grid):
    entry = next(entry for entry in AUDITED if entry.way_round.row and not entry.way_round.modes)
    advice = msgspec.structs.replace(entry.way_round, row=entry.example)
    for claim, complaint in (
        ({"way_round": advice}, "its way round is"),
        ({"near_miss": entry.example}, "its near miss is"),
        ({"example": entry.near_miss}, "does not fail"),
    ):
        changed = msgspec.structs.replace(entry, **claim)
        assert complaint in unproved(changed, grid, releases_of(entry))[0]


def test_a_slip_in_an_entry_names_its_file_and_key(tmp_path):
    text = (FOLDER / "save-drops-last-add.toml").read_text().replace("near_miss", "nearmiss")
    (tmp_path / "a-b.toml").write_text(text)
    with pytest.raises(UsageError, match=r"a-b\.toml.*nearmiss"):
        read_entry(tmp_path / "a-b.toml")
