"""The bundled suite, through nox, against its own known failures."""

import tomllib
from collections import Counter

import pytest
from nox_runs import ROOT, nox

from paddlegrid.grid.model import load_grid

SUITE = ROOT / "suite"


@pytest.fixture(scope="module")
def default(default_folder):
    return load_grid(default_folder)


def test_plain_nox_in_a_fresh_clone_runs_both_sessions_with_nothing_unexpected(default):
    assert {column.environment for column in default.columns} == {
        "cpu-2.6.2-legacy",
        "cpu-3.3.1-pir",
    }
    assert len(default.rows) > 500
    assert not default.unexpected
    assert all("DNNL_MAX_CPU_ISA=AVX2" in column.facts["variables"] for column in default.columns)


def test_spawn_gives_the_grid_that_fork_gives(default, tmp_path):
    """These files hold the rows that a leak of SOT's cache changes. The benchmark runs all."""
    files = ["suite/test_recompile.py", "suite/test_layers.py"]
    spawned = nox(tmp_path, "-s", "cpu_pir", "--", "--isolation", "spawn", "--mode", "sot", *files)
    forked = {(row.id, column.id): cell for row, column, cell in default.cells()}
    for row, column, cell in spawned.cells():
        twin = forked[row.id, column.id]
        assert (cell.status, cell.labels) == (twin.status, twin.labels), row.id


def test_each_models_loss_falls(default):
    rows = [row for row in default.rows if row.id.startswith("test_models.py::test_training[")]
    assert len(rows) == 6
    for row in rows:
        losses = row.cells["cpu-3.3.1-pir-ast"].details["curves"]["converted"]
        assert losses[-1] < losses[0], row.id


def test_every_api_is_covered_or_listed(tmp_path):
    words = ["--mode", "ast", "suite/test_api.py::test_api"]
    covered = Counter()
    for row, _, cell in nox(tmp_path, "-s", "cpu_pir", "--", *words).cells():
        assert cell.status != "inconclusive", row.id
        owner, _, name = row.id.partition("[")[2].rpartition(".")
        if cell.status not in ("skipped", "unsupported"):
            covered[
                {"paddle.nn": "layers", "paddle.Tensor": "methods"}.get(owner, "functions")
            ] += 1
        else:
            assert cell.message, name
    assert covered["functions"] >= 550
    assert covered["layers"] >= 140


def test_an_api_is_left_out_for_one_reason_and_then_has_no_example():
    table = tomllib.loads((SUITE / "api.toml").read_text())
    names = [name for group in table["left_out"] for name in group["names"]]
    assert len(names) == len(set(names))
    assert not set(names) & set(table["examples"])


def test_the_models_are_plain_paddle():
    for file in (ROOT / "models").glob("*.py"):
        assert "paddlegrid" not in file.read_text(), file
