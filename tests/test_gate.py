"""The exit code of `paddlegrid check`: limits of formats, accepted failures and time limits."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from folders import entry, failing, finish, session

from paddlegrid.app.session import plan_record
from paddlegrid.grid.known.formats import is_format_limit
from paddlegrid.grid.records import Suite
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.request import Request
from paddlegrid.schema.cases import Target
from paddlegrid.schema.results import Failure, Kind, Result, Stage, Status

MODELS = Path(__file__).with_name("planted") / "models.py"
BOTH = ["--paddle", "2.6.2", "--paddle", "3.3.1"]
INFERENCE, TRAINING, SAVED, OPENS = (
    f"test_model.py::test_{name}"
    for name in ("inference", "training", "saved_model", "opens_the_export_of[2.6.2]")
)
NET = Target("/project/net.py:build")


def request(paddle="3.3.1", peers=(), target=NET, **fields):
    peers = tuple(map(environment, peers or [paddle]))
    return Request(paddle, environment(paddle), "", (), peers=peers, target=target, **fields)


def result(status, stage, kind, **words):
    return Result(Status.PASS).with_failures(Failure(status, stage, kind, **words))


def killed(where):
    return result(Status.CRASH, Stage.LOAD, Kind.SIGNAL, problem=f"killed by SIGSEGV in {where}")


REFUSED = result(Status.ERROR, Stage.LOAD, Kind.RAISED, error="The path to load model not exists.")
WRONG = failing("result: value")


def checked(out, rows, paddle="3.3.1", *, opened=(), model=NET):
    """Stores a check's session, with the known failures that a real one would have read."""
    planned = plan_record(request(paddle, target=model), out)
    fields = {"suite": Suite("model", model.name), "known": planned.known, "opened": dict(opened)}
    record = session(out, rows, paddle, planned.ir, **fields)
    record.setup = planned.setup
    record.save()
    return finish(out)


def test_a_right_model_passes_in_both_directions(run):
    words = ["--mode", "saved,predictor", "--downgrade", "--workers", 0]
    ran = run("check", f"{MODELS}:sound", *BOTH, *words)
    failed = {key: cell for key, cell in ran.cells().items() if cell.status != "pass"}
    old, new = (f"test_opens_the_export_of[{release}]" for release in ("2.6.2", "3.3.1"))
    assert {key: (cell.status, cell.cause.id) for key, cell in failed.items()} == {
        (old, "3.3.1-pir-saved"): ("error", "load-refuses-pdmodel-export"),
        (new, "2.6.2-legacy-saved"): ("error", "v2-cannot-open-json-export"),
        (new, "2.6.2-legacy-predictor"): ("crash", "v2-cannot-open-json-export"),
    }
    assert all(map(is_format_limit, failed.values()))
    assert "--downgrade" in (ran.out / "grid.json").read_text()
    assert ran.code == 0


HANGING = """
import os, time
import numpy as np, paddle

def double(x):
    if not paddle.in_dynamic_mode():
        os.mkdir(f"saves/{paddle.__version__} {os.getpid()}")
        time.sleep(1000)
    return x * 2

def inputs():
    return np.float32([1, 2, 4])
"""


def test_a_hang_is_waited_for_once_in_each_release_and_for_the_time_given(run, tmp_path):
    (tmp_path / "net.py").write_text(HANGING)
    (tmp_path / "saves").mkdir()
    words = ["--paddle", "3.3.1", "--paddle", "2.6.2", "--mode", "saved,predictor", "--workers", 0]
    ran = run("check", "net.py:double", *words, "--timeout", 4, "--budget", 0, cwd=tmp_path)
    waits = sorted(save.name.split()[0] for save in (tmp_path / "saves").iterdir())
    assert waits == ["2.6.2", "3.3.1"]
    said = {cell.headline for cell in ran.cells().values() if cell.status.failed}
    assert (ran.code, said) == (1, {"stopped after 4 s, in jit.save"})


@pytest.mark.parametrize(
    ("paddle", "suffix", "mode", "cell", "is_limit"),
    [
        ("3.3.1", ".pdmodel", "saved", REFUSED, True),
        ("3.3.1", ".json", "saved", REFUSED, False),
        ("3.3.1", ".pdmodel", "saved", failing("raised: no such operator"), False),
        ("3.3.1", ".pdmodel", "saved", WRONG, False),
        ("3.3.1", ".json", "onednn", killed("create_predictor"), False),
        ("2.6.2", ".json", "onednn", killed("create_predictor"), True),
        ("2.6.2", ".json", "onednn", killed("the Predictor"), False),
        ("2.6.2", ".pdmodel", "onednn", killed("create_predictor"), False),
        ("2.6.2", ".pdmodel", "saved", REFUSED, False),
    ],
)
def test_only_the_limit_itself_is_excused(tmp_path, paddle, suffix, mode, cell, is_limit):
    rows = {SAVED: {mode: cell, "predictor": "pass"}}
    grid = checked(tmp_path, rows, paddle, opened={SAVED: suffix})
    assert any(is_format_limit(cell) for _, _, cell in grid.cells()) is is_limit
    assert grid.unexpected is not is_limit


def test_a_limit_that_is_lifted_is_no_surprise(tmp_path):
    grid = checked(tmp_path, {SAVED: {"saved": "pass"}}, opened={SAVED: ".pdmodel"})
    assert not grid.unexpected


def test_the_newest_release_has_to_run_the_model(command, tmp_path):
    model, out = Target(str(tmp_path / "net"), saved=True), tmp_path / "out"
    fields = {"opened": {SAVED: ".json"}, "model": model}
    checked(out, {SAVED: {"saved": REFUSED, "onnx": "unsupported"}}, "2.6.2", **fields)
    for name in ("report", "accept"):
        code, said = command(name, out)
        assert (code, "no cell ran the model on 2.6.2" in said) == (1, True)
    assert not list(tmp_path.glob("*.toml"))
    assert not checked(out, {SAVED: {"saved": "pass"}}, **fields).unexpected


def test_accepted_failures_pass_until_they_change(command, tmp_path):
    model, outs = Target(f"{tmp_path}/net.py:build"), (tmp_path / str(n) for n in range(9))
    rows = {
        INFERENCE: {"ast": WRONG, "saved": "pass"},
        TRAINING: {"ast": "inconclusive: eager's gradients are all zero"},
        OPENS: {"saved": REFUSED},
    }

    def check(rows, model=model):
        return checked(next(outs), rows, opened={OPENS: ".pdmodel"}, model=model)

    assert sum(bool(cell.surprise) for _, _, cell in check(rows).cells()) == 2
    code, said = command("accept", tmp_path / "0")
    assert (code, "`paddlegrid check` of this model reads it" in said) == (0, True)
    rules = tomllib.loads((tmp_path / "net.build.known.toml").read_text())["known"]
    assert [rule["tests"] for rule in rules] == [[INFERENCE], [TRAINING]]

    again = check(rows)
    assert [row.id for row, _, cell in again.cells() if is_format_limit(cell)] == [OPENS]
    assert (again.unexpected, command("report", tmp_path / "1")[0]) == (False, 0)
    assert not check({INFERENCE: {"saved": "pass"}}).unexpected
    for cells in ({"ast": "pass"}, {"ast": failing("result: shape")}, {"saved": WRONG}):
        assert check(rows | {INFERENCE: cells}).unexpected
    assert check(rows, Target(f"{tmp_path}/net.py:other")).unexpected


def test_accept_names_a_file_from_the_current_folder(command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    checked(tmp_path / "out", {INFERENCE: {"ast": WRONG}})
    _, said = command("accept", "out", "--known", tmp_path / "net.toml")
    assert said.startswith("net.toml: rules drafted 1")
    assert "--known net.toml," in said


def test_a_rule_for_no_row_of_any_check_is_a_mistake(tmp_path):
    rules = entry([TRAINING, OPENS, "test_model.py::test_traning"], "crash")
    (tmp_path / "net.build.known.toml").write_text(rules)
    model = Target(f"{tmp_path}/net.py:build")
    assert checked(tmp_path / "out", {INFERENCE: {"ast": "pass"}}, model=model).problems == [
        "net.build.known.toml names no row of a check: test_model.py::test_traning"
    ]


def test_each_model_has_its_own_file():
    targets = [NET, Target("pkg.net:build"), Target("/det/inference", saved=True)]
    assert [str(request(target=one, cwd=Path("/here")).known_place) for one in targets] == [
        "/project/net.build.known.toml",
        "/here/pkg.net.build.known.toml",
        "/det/inference.known.toml",
    ]


def test_a_wrong_file_of_known_failures_is_refused_at_once(command, tmp_path):
    (tmp_path / "bad.toml").write_text("[[known]]\ncause = 'x'\n")
    for name, cause in (("absent.toml", "no such file"), ("bad.toml", "`tests` is missing")):
        words = ["--known", tmp_path / name, "--out", tmp_path / "out"]
        code, said = command("check", f"{MODELS}:sound", *words)
        assert (code, cause in said, (tmp_path / "out").exists()) == (2, True, False)


def test_releases_are_compared_from_old_to_new_whatever_their_order():
    def rows(paddle, **fields):
        cases = request(paddle, ["3.3.1", "2.6.2", "3.0.0"], **fields).model_cases()
        return [case.row.partition("::test_")[2] for case in cases if case.release]

    assert rows("2.6.2") == []
    assert rows("3.0.0") == ["eager_agrees_with[2.6.2]", "opens_the_export_of[2.6.2]"]
    assert rows("3.0.0", downgrade=True) == [*rows("3.0.0"), "opens_the_export_of[3.3.1]"]
    assert len(rows("3.3.1")) == 4


def test_the_limit_follows_the_model_unless_it_is_given():
    small, large = (request(eager_seconds=seconds) for seconds in (0.1, 20))
    training = replace(large, target=Target(NET.name, train=True))
    assert small.time_limit < 120 < large.time_limit < training.time_limit
    given = replace(training, timeout=15)
    assert (given.time_limit, given.peer_time_limit) == (15, 15)
