"""The bundled suite, through nox, against its own known failures."""

import tomllib
from collections import Counter

import pytest
from nox_runs import ROOT, nox

from paddlegrid.grid.known.places import place_of
from paddlegrid.grid.known.reader import parse_known, read_known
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


def test_every_known_mismatch_of_the_default_run_says_what_differs(default):
    known = parse_known(read_known(SUITE / "known"))
    for row, column, cell in default.cells():
        if cell.status == "mismatch":
            own = known.rules_for(row.id, place_of(column))
            (rule,) = known.changes_of(row.id) if cell.against else own
            assert rule.expects.failures, (row.id, column.id)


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


def test_is_integer_of_uint8_is_wrong_on_the_first_pir(run, command):
    words = ["--paddle", "2.6.2", "--paddle", "3.3.1", "--ir", "pir", "--mode", "ast"]
    ran = run("run", *words, "--", "-k", "test_is_integer[uint8]")
    assert list(ran.statuses().values()) == ["mismatch", "pass"]
    assert command("repro", "test_is_integer", "--in", ran.out)[0] == 0


def test_a_script_keeps_what_is_registered_with_a_dispatcher(run, command):
    ran = run("run", "--mode", "ast", "--", "-k", "test_single_dispatch_on_a_tensor")
    assert command("repro", "test_single_dispatch_on_a_tensor", "--in", ran.out)[0] == 0


def test_static_gradients_are_taken_on_the_first_pir(run):
    words = ["--paddle", "2.6.2", "--ir", "pir", "--mode", "static"]
    ran = run("run", *words, "--", "-k", "test_gradient_adds_up_over_many_uses")
    assert list(ran.statuses().values()) == ["pass"]


def test_openmp_survives_a_fork_in_which_a_graph_uses_it_first(run):
    # The second file makes the run long enough for the worker to warm up.
    files = [SUITE / "test_seeded_contexts.py", SUITE / "test_zero_dim.py"]
    ran = run("run", *files, "--paddle", "2.6.2", "--ir", "pt", "--mode", "static", "--workers", 0)
    assert [s for (row, _), s in ran.statuses().items() if "OneSeed" in row] == ["pass"] * 3


def test_an_api_is_left_out_for_one_reason_and_then_has_no_example():
    table = tomllib.loads((SUITE / "api.toml").read_text())
    names = [name for group in table["left_out"] for name in group["names"]]
    assert len(names) == len(set(names))
    assert not set(names) & set(table["examples"])


def test_the_models_are_plain_paddle():
    for file in (ROOT / "models").glob("*.py"):
        assert "paddlegrid" not in file.read_text(), file
