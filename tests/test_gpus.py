"""What can be checked of a GPU run with no GPU. A script stands in for nvidia-smi."""

import os

import pytest
from folders import entry, finish, session

from paddlegrid.grid.model import Unexpected, load_grid
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.gpus import NoGpuError, unusable_gpu, visible_gpus
from paddlegrid.matrix.installs import installed
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import require_gpu
from paddlegrid.parity.plugin import share_gpus
from paddlegrid.schema.errors import InstallError

A = "test_a.py::test_a"
CASE = "test_loops.py::test_else_runs_after_the_loop"


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    def install(*cards):
        """A card is a driver and a compute capability."""
        lines = [f"GPU-{n}a, Card, {driver}, 8000, {can}" for n, (driver, can) in enumerate(cards)]
        (tmp_path / "nvidia-smi").write_text("#!/bin/sh\n" + "".join(f"echo {x}\n" for x in lines))
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    for name in ("CUDA_VISIBLE_DEVICES", "PADDLEGRID_CUDA", "PADDLEGRID_INDEX"):
        monkeypatch.delenv(name, raising=False)
    return install


@pytest.mark.parametrize(("required", "status", "code"), [("", "skipped", 0), ("1", "missing", 2)])
def test_no_gpu_is_found_out_before_any_download(run, tmp_path, required, status, code):
    env = {"CUDA_VISIBLE_DEVICES": "", "PADDLEGRID_HOME": str(tmp_path / "home")}
    env = os.environ | env | {"PADDLEGRID_REQUIRE_GPU": required}
    ran = run("run", "--device", "gpu", env=env)
    assert (set(ran.statuses().values()), ran.code) == ({status}, code)
    assert "no GPU" in (ran.out / "grid.md").read_text()
    assert not (tmp_path / "home" / "envs").exists()


@pytest.mark.parametrize(
    ("release", "cards", "index"),
    [
        ("3.3.1", [("580.65.06", "8.9")], "stable/cu126/"),
        ("3.3.1", [("535.104.05", "8.0")], "stable/cu118/"),
        ("3.3.1", [("560.35", "6.1")], "stable/cu118/"),
        ("3.3.1", [("575.57", "12.0")], "stable/cu129/"),
        ("3.1.1", [("575.57", "8.6"), ("575.57", "12.0")], "stable/cu129/"),
        ("nightly", [("580.65", "12.0")], "nightly/cu129/"),
        ("3.3.1", [("470.57", "N/A")], "stable/cu118/"),
    ],
)
def test_the_cuda_build_suits_the_driver_and_every_card(nvidia_smi, release, cards, index):
    nvidia_smi(*cards)
    assert environment(release, device="gpu").index().endswith(index)


def test_a_release_with_no_build_for_the_card_says_so_unless_one_is_chosen(nvidia_smi, monkeypatch):
    nvidia_smi(("575.57", "12.0"))
    for release in ("2.6.2", "3.0.0"):
        with pytest.raises(InstallError, match=r"no CUDA build for Card \(compute capability 12"):
            environment(release, device="gpu").index()
    monkeypatch.setenv("PADDLEGRID_CUDA", "cu118")
    assert environment("2.6.2", device="gpu").index() == ""
    assert environment("3.0.0", device="gpu").index().endswith("/stable/cu118/")


@pytest.mark.parametrize(
    ("chosen", "ids"),
    [("1,0", ["GPU-1a", "GPU-0a"]), ("GPU-1", ["GPU-1a"]), ("0,-1,1", ["GPU-0a"])],
)
def test_only_the_visible_cards_count(nvidia_smi, monkeypatch, chosen, ids):
    nvidia_smi(("580.65", "8.9"), ("580.65", "12.0"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    assert [gpu.id for gpu in visible_gpus()] == ids
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    with pytest.raises(NoGpuError, match="hides them all"):
        visible_gpus()


def test_workers_spread_over_the_gpus_and_each_gets_a_cap_on_its_memory():
    assert [share_gpus({"a": 10000, "b": 20000}, worker, 3) for worker in range(3)] == [
        {"CUDA_VISIBLE_DEVICES": gpu, "FLAGS_gpu_memory_limit_mb": limit}
        for gpu, limit in (("a", "4000"), ("b", "16000"), ("a", "4000"))
    ]


def test_a_wheel_that_cannot_use_the_gpu_is_refused_in_paddles_own_words():
    with installed(environment("3.3.1")) as venv, pytest.raises(InstallError) as refusal:
        require_gpu(venv)
    assert "PaddlePaddle is not compiled with CUDA" in str(refusal.value)


def test_absent_libraries_are_named():
    cudnn = "The third-party dynamic library (libcudnn.so) that Paddle depends on is not configured"
    cublas = "ImportError: libcublas.so.12: cannot open shared object file"
    first, *rest = unusable_gpu(f"{cudnn}\n\n{cudnn}\n{cublas}", "CUDA 11.8").splitlines()
    assert "libcudnn.so (cuDNN), libcublas.so.12 (a part of CUDA) cannot be loaded" in first
    assert ("built for CUDA 11.8" in first, rest) == (True, [f"  {cudnn}", f"  {cublas}"])


def test_cinn_is_off_in_every_other_mode_and_unsupported_on_a_wheel_without_it(run):
    env = os.environ | {"ENABLE_CINN_IN_DY2ST": "1"}
    ran = run("run", "--mode", "ast,sot,cinn", "--", CASE, env=env)
    ast, sot, cinn = load_grid(ran.out).columns
    for column in (ast, sot):
        assert "ENABLE_CINN_IN_DY2ST=0" in column.facts["variables"]
        assert column.facts["backend"] == "phi"
    cell = ran.cells()[CASE.partition("::")[2], "3.3.1-pir-cinn"]
    assert (cell.status, cinn.note) == ("unsupported", "this wheel was built without CINN")
    assert ran.code == 0


def test_cinn_runs_by_default_only_on_a_gpu():
    for device, last in (("cpu", "sot"), ("gpu", "cinn")):
        assert Request("", environment("3.3.1", device=device), "").fronts()[-1] == [last]


@pytest.mark.parametrize(
    ("devices", "mode", "cell", "surprise", "reported"),
    [
        (None, "ast", "pass", None, True),
        ("cpu", "ast", "pass", None, True),
        (["cpu", "gpu"], "ast", "pass", Unexpected.FIXED, False),
        (None, "ast", "crash", None, False),
        (None, "ast", "mismatch", Unexpected.CHANGED, False),
        ("cpu", "ast", "crash", Unexpected.NEW, False),
        (None, "cinn", "crash", None, False),
        (None, "cinn", "pass", None, True),
        (None, "cinn", "mismatch", Unexpected.CHANGED, False),
    ],
)
def test_a_failure_of_the_cpu_need_not_show_on_a_gpu(
    tmp_path, command, devices, mode, cell, surprise, reported
):
    known = entry([A], "crash", "a crash", modes="ast", **({"device": devices} if devices else {}))
    session(tmp_path, {A: {mode: cell}}, device="gpu", known=known)
    ((_, _, found),) = finish(tmp_path).cells()
    assert (found.status, found.surprise, "a crash" in found.message) == (cell, surprise, reported)
    code, said = command("report", tmp_path)
    assert (code, f"but not here: {A}" in said) == (int(bool(surprise)), reported)
