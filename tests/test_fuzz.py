"""`paddlegrid fuzz` on real Paddle, with the faults of planted/fuzzed.py."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from paddlegrid.diagnose.reproducing import own_part

#: The first programs of this seed have a `matmul`, and no fault of Paddle's own in `ast`.
TENSORS = ["--seed", "6", "--only", "tensor", "--mode", "ast", "--timeout", "60"]


def planted(fault, folder):
    """The options that add a package with the fault. A finding's script gets it too."""
    files = {
        "fuzzed.py": (Path(__file__).with_name("planted") / "fuzzed.py").read_text(),
        "sitecustomize.py": f"import fuzzed\nfuzzed.{fault}()\n",
        "plant-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: plant\nVersion: 1\n",
        "plant-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "plant-1.dist-info/RECORD": "",
    }
    with ZipFile(file := folder / "plant-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return ["--with", file]


def findings(out):
    entries = json.loads((out / "fuzz.json").read_text())["entries"]
    return [entry["finding"] for entry in entries]


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    return planted("wrong_operator", tmp_path_factory.mktemp("plant"))


@pytest.fixture(scope="module")
def found(run, plant):
    return run("fuzz", *TENSORS, *plant, "--programs", 4, "--workers", 1)


def test_a_wrong_operator_is_found_once_and_shrunk_to_itself(found):
    (finding,) = findings(found.out)
    assert found.code == 1, found.output
    assert (finding["mode"], finding["status"]) == ("ast", "mismatch")
    assert finding["operators"] == ["matmul"]
    assert len(re.findall(r"v\d+ = ", finding["source"])) == 1
    (script,) = (found.out / "findings").iterdir()
    assert str(script) in found.output
    assert "paddlegrid" not in script.read_text()


def test_the_case_of_a_finding_is_a_row_that_fails_only_with_the_fault(run, found, plant):
    words = [found.out / "cases", "--mode", "ast", "--workers", 0]
    assert list(run("run", *words, *plant).statuses().values()) == ["mismatch"]
    assert list(run("run", *words).statuses().values()) == ["pass"]


def test_a_seed_repeats_with_more_workers_and_ctrl_c_keeps_the_findings(found, plant, tmp_path):
    words = ["fuzz", *TENSORS, *plant, "--minutes", "3", "--workers", "2", "--out", tmp_path]
    command = [sys.executable, "-m", "paddlegrid", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as fuzzer:
        assert any(line.startswith("  script ") for line in fuzzer.stdout)
        fuzzer.send_signal(signal.SIGINT)
        assert "new finding" in fuzzer.stdout.read()
    assert fuzzer.returncode == 130
    (first,) = findings(found.out)
    assert findings(tmp_path)[0] == first
    name = f"findings/{first['name']}.py"
    assert (tmp_path / name).read_text() == (found.out / name).read_text()


def test_a_wrong_conversion_is_found_and_shrunk(run, tmp_path):
    # The first program of this seed has a tensor `if`.
    words = ["--seed", "25", "--only", "python", "--mode", "ast", "--timeout", 60]
    ran = run("fuzz", *words, *planted("wrong_conversion", tmp_path), "--programs", 1)
    (finding,) = findings(ran.out)
    assert ran.code == 1, ran.output
    assert finding["status"] == "mismatch"
    assert "tensor If" in finding["operators"]
    assert len(own_part(finding["source"]).splitlines()) <= 6


def test_rounding_is_no_finding(run, tmp_path):
    ran = run("fuzz", *TENSORS, *planted("rounding", tmp_path), "--programs", 4, "--workers", 1)
    assert (ran.code, findings(ran.out)) == (0, [])
    assert "Judged: 4 in ast." in ran.output


def test_a_known_cause_passes_the_run_and_gets_a_script_with_all(run, tmp_path):
    words = [*TENSORS, *planted("known_error", tmp_path), "--programs", 4, "--workers", 1]
    ran = run("fuzz", *words, "--all")
    assert ran.code == 0, ran.output
    scripts = [file.name for file in (ran.out / "findings").iterdir()]
    assert scripts == ["enumerate-refuses-start-keyword.py"]


@pytest.mark.parametrize(
    ("fault", "operators"), [("regression", [["matmul"]]), ("wrong_operator", [])]
)
def test_two_releases_show_only_what_the_later_one_broke(run, tmp_path, fault, operators):
    releases = ["--paddle", "3.3.1", "--paddle", "2.6.2", "--programs", 4, "--workers", 1]
    ran = run("fuzz", *TENSORS, *releases, *planted(fault, tmp_path))
    assert [finding["operators"] for finding in findings(ran.out)] == operators
    assert ran.code == len(operators), ran.output


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--minutes", "0"], "positive number of minutes"),
        (["--minutes", "nan"], "positive number of minutes"),
        (["--programs", "-1"], "positive number of programs"),
        (["--seed", ""], "a number or a word"),
        (["--workers", "9"], "from 1 to 8"),
        (["--mode", "fast"], "unknown mode"),
        (["--mode", "eager"], "give --paddle twice"),
        (["--mode", "static", "--only", "python"], "no Python program"),
        (["--paddle", "2.6.2", "--paddle", "3.0.0", "--paddle", "3.3.1"], "or two to compare"),
    ],
)
def test_wrong_use_is_refused_before_anything_is_written(command, tmp_path, words, complaint):
    code, output = command("fuzz", *words, "--out", tmp_path / "out")
    assert (code, complaint in output) == (2, True), output
    assert not (tmp_path / "out").exists()


def test_a_file_of_the_users_is_not_overwritten(command, tmp_path):
    (tmp_path / "fuzz.json").write_text('{"mine": 1}')
    code, output = command("fuzz", "--out", tmp_path)
    assert (code, "will not overwrite" in output) == (2, True)
    assert (tmp_path / "fuzz.json").read_text() == '{"mine": 1}'
