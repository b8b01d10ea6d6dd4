"""The catalogue's changes of eager and the sweep, against real releases."""

import pytest
from nox_runs import ROOT

from paddlegrid.causes.catalogue import catalogue
from paddlegrid.causes.scan.surface_file import bundled_surfaces
from paddlegrid.grid.model import load_grid
from paddlegrid.schema.releases import release_order
from paddlegrid.system.bundle import SUITE

CHANGES = [entry for entry in catalogue() if entry.change]
RELEASES = list(bundled_surfaces().releases)
EAGER = ("--mode", "eager", "--workers", 0)


@pytest.fixture(scope="module")
def cells(run):
    """By row and release: the cell against the release before, of all that are measured."""
    rows = {
        row for entry in CHANGES for row in (entry.example, entry.near_miss, entry.way_round.row)
    }
    paths = [f"{SUITE}/{row}" for row in sorted(rows - {""})]
    ran = run("run", *paths, *EAGER, *(f"--paddle={release}" for release in RELEASES))
    assert ran.code == 0, ran.output
    return {(row.id, column.paddle): cell for row, column, cell in load_grid(ran.out).cells()}


def test_each_example_changes_in_the_release_that_its_entry_names(cells):
    for entry in CHANGES:
        change, cell = entry.change, cells[entry.example, entry.change.release]
        assert cell.cause and cell.cause.id == entry.id, entry.id
        assert change.silent == (cell.status == "mismatch"), entry.id
        assert cell.failures[0].signature() in entry.recognise.signatures, entry.id
        for release in RELEASES[1:]:
            if release_order(release) < release_order(change.release):
                assert not cells[entry.example, release].status.failed, (entry.id, release)


def test_each_example_runs_from_the_release_that_its_entry_names(cells):
    for entry in CHANGES:
        first = RELEASES.index(entry.change.since or RELEASES[0])
        compared = [r for r in RELEASES[1:] if cells[entry.example, r].status != "skipped"]
        assert compared[0] == RELEASES[first + 1], entry.id


def test_each_rewrite_and_near_miss_gives_one_result_on_every_release(cells):
    for entry in CHANGES:
        assert entry.near_miss, entry.id
        first = RELEASES.index(entry.change.since or RELEASES[0])
        for row in filter(None, (entry.near_miss, entry.way_round.row)):
            statuses = {new: cells[row, new].status for new in RELEASES[first + 1 :]}
            assert set(statuses.values()) == {"pass"}, (row, statuses)


def test_the_guide_is_that_of_the_catalogue(command):
    assert command("explain", "--upgrade") == (0, (ROOT / "reports/upgrade.md").read_text())


@pytest.fixture(scope="module")
def swept(run):
    """Every kind of row, but only a sample of the functions, methods and layers."""
    starts = ("d", "m", "r", "Tensor.r", "nn.functional.s", "nn.M")
    chosen = " or ".join(["not test_edges[", *(f"test_edges[paddle.{start}" for start in starts)])
    both = ("--paddle", "2.6.2", "--paddle", "3.3.1")
    ran = run("run", SUITE / "test_edges.py", *EAGER, *both, "--", "-k", chosen)
    assert ran.code == 0, ran.output
    cells = load_grid(ran.out).cells()
    return {row.id.partition("::")[2]: cell for row, _, cell in cells if cell.against}


@pytest.mark.parametrize(
    ("row", "label"),
    [
        ("test_edges[paddle.round]", "paddle.round(<ties>), result: value"),
        ("test_edges[paddle.divide]", "paddle.divide(<int64>, <int64>), result: dtype"),
        ("test_edges[paddle.max]", "paddle.max(<ties>), gradient of argument 1: value"),
        ("test_distribution[paddle.uniform]", "paddle.uniform([20000]), result: value"),
        ("test_public_names[paddle]", "paddle.uniform, min.default: value"),
        ("test_public_names[paddle.static.nn]", "paddle.static.nn, data_norm: structure"),
    ],
)
def test_the_sweep_finds_each_kind_of_change(swept, row, label):
    assert label in swept[row].labels


@pytest.mark.parametrize(
    ("kind", "least"),
    [
        ("test_edges", 100),
        ("test_first_weights", 30),
        ("test_optimizer", 10),
        ("test_schedule", 17),
    ],
)
def test_each_kind_of_row_is_compared(swept, kind, least):
    own = [cell for row, cell in swept.items() if row.startswith(kind)]
    assert sum(cell.status.agrees or cell.status.failed for cell in own) >= least
