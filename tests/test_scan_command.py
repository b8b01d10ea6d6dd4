"""`paddlegrid scan`: its input, its output and its exit codes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from scans import IMPORTS, scanned, write

from paddlegrid.causes.scan.files import LIMIT_BYTES
from paddlegrid.causes.scan.upgrade import upgrade_between
from paddlegrid.grid.render.scan import scan_as_annotations, scan_as_text

RELEASES = ("--from", "2.6.2", "--to", "3.3.1")
GONE = "import paddle\npaddle.no_such_name\n"
MESSAGE = "name-is-gone `paddle.no_such_name` is absent on both 2.6.2 and 3.3.1"


@pytest.fixture
def scan(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def scan(files, *words):
        write(tmp_path, files)
        return command("scan", *(words or (".",)), *RELEASES)

    return scan


def test_a_certain_finding_sets_the_exit_code(scan):
    assert scan({"a.py": "x = 1"}) == (0, "2.6.2 to 3.3.1, 1 file: 0 certain, 0 possible.\n")
    summary = "2.6.2 to 3.3.1, 2 files: 1 certain, 0 possible."
    assert scan({"b.py": GONE}) == (1, f"b.py:2:1: {MESSAGE}\n\n{summary}\n")


def test_possible_findings_are_grouped_after_the_certain(tmp_path):
    source = IMPORTS + "paddle.round(x)\n" * 5 + "paddle.uniform([2])"
    result = scanned(tmp_path, {"a.py": source})
    page = scan_as_text(result, every_line=False).replace(f"{tmp_path}/", "")
    assert page.split("\n")[:12] == [
        "a.py:7:1: uniform The title of uniform",
        "",
        "Possible, depending on what the source does not show:",
        "",
        "round (5 places, no error): The title of round",
        "  With some values.",
        "  Way round: Do this.",
        "  a.py:2:1: round paddle.round(x)",
        "  a.py:3:1: round paddle.round(x)",
        "  a.py:4:1: round paddle.round(x)",
        "  and 2 more",
        "",
    ]
    assert scan_as_text(result, every_line=True).count(": round paddle.round(x)") == 5
    assert scan_as_annotations(result, every_line=False).count("::warning ") == 3
    assert scan_as_annotations(result, every_line=True).count("::warning ") == 5


def test_json(scan):
    code, output = scan({"a.py": GONE, "b.py": "def"}, ".", "--format", "json")
    document = json.loads(output)
    assert (code, document["from"], document["to"], document["files"]) == (1, "2.6.2", "3.3.1", 1)
    assert document["findings"] == [
        {
            "file": "a.py",
            "line": 2,
            "column": 1,
            "id": "name-is-gone",
            "message": MESSAGE.partition(" ")[2],
            "level": "certain",
            "code": "paddle.no_such_name",
        }
    ]
    assert list(document["causes"]) == ["name-is-gone"]
    assert [one["file"] for one in document["unreadable"]] == ["b.py"]


def test_a_file_name_stays_text(scan):
    name = "a,b:c%\n::error::\x1b[2J.py"
    annotation = scan({name: GONE}, ".", "--format", "github")[1].split("\n")[0]
    assert annotation == (
        "::error file=a%2Cb%3Ac%25%0A%3A%3Aerror%3A%3A\\x1b[2J.py,line=2,col=1,title=name-is-gone::"
        + MESSAGE.partition(" ")[2]
    )
    assert scan({})[1].startswith("a,b:c%\\n::error::\\x1b[2J.py:2:1: ")


def test_only_a_real_comment_silences(tmp_path):
    source = """\
        import paddle
        paddle.uniform([2])  # paddlegrid: ignore
        paddle.uniform([2])  # noqa: E501  # paddlegrid:ignore[round, uniform] as it should
        paddle.uniform(
            [2],  # paddlegrid: ignore[uniform]
        )
        paddle.no_such_name(
            [2],
        )  # paddlegrid: ignore
        paddle.uniform([2])  # paddlegrid: ignore[round]
        paddle.uniform([2], name="# paddlegrid: ignore")
        paddle.uniform([2])  # paddlegrid: ignored
        paddle.uniform([2])  # paddlegrid: ignore[round
        """
    result = scanned(tmp_path, {"a.py": source})
    assert ([one.line for one in result.findings], result.silenced_count) == ([10, 11, 12, 13], 4)


@pytest.mark.parametrize(
    ("opening", "encoding", "ending"),
    [
        ("", "utf-8", "\n"),
        ("", "utf-8-sig", "\r\n"),
        ("\f", "utf-8", "\r"),
        ("# coding: gbk", "gbk", "\n"),
    ],
)
def test_a_column_counts_characters(scan, opening, encoding, ending):
    lines = [opening, "import paddle", "x = '模型\\d', paddle.no_such_name", ""]
    output = scan({"a.py": ending.join(lines).encode(encoding)})[1]
    assert output.startswith(f"a.py:3:13: {MESSAGE}\n")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"\n\nprint 'x'", "3:1: not-scanned Missing parentheses"),
        ("x = 1".encode("utf-16"), "1:1: not-scanned it has null bytes"),
        (b"x = '\xff'", "not-scanned"),
        (b"# coding: nothing\n", "not-scanned unknown encoding"),
        (b"x = " + b"(" * 500, "not-scanned too many nested"),
        (b"x = " + b"-" * 100_000 + b"1", "not-scanned it is nested too deeply"),
        (b"x" + b".y()" * 1000, "not-scanned it is nested too deeply"),
        (b"#" * (LIMIT_BYTES + 1), "not-scanned it is over the limit of 4 MiB"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_named_and_the_rest_go_on(scan, content, reason):
    code, output = scan({"a.py": content, "b.py": "from a import x\nx()"})
    assert (code, output[:5]) == (2, "a.py:")
    assert reason in output
    assert output.endswith("1 file: 0 certain, 0 possible. 1 more file could not be scanned.\n")
    assert scan({"b.py": GONE})[0] == 1


def test_long_chains_are_read(scan):
    chains = "x = 1" + " + 1" * 900 + "\nif x: pass\n" + "elif x: pass\n" * 900
    assert scan({"a.py": chains + GONE})[0] == 1


def test_which_files_are_read(scan, tmp_path):
    skipped = [".git/a.py", "env/a.py", "lib/site-packages/a.py", "._a.py", "script"]
    files = dict.fromkeys([*skipped, "src/a.py"], GONE) | {"env/pyvenv.cfg": ""}
    (tmp_path / "loop").symlink_to(tmp_path)
    assert "1 file: 1 certain" in scan(files, ".", "src", "./src/a.py")[1]
    assert "5 files: 5 certain" in scan({}, *skipped)[1]
    os.mkfifo(tmp_path / "pipe.py")
    (tmp_path / "dangling.py").symlink_to("nothing")
    assert "2 more files could not be scanned" in scan({})[1]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("nothing", *RELEASES), "no such file or folder: nothing"),
        ((".", *RELEASES), "no Python file in ."),
        ((".", "--from", "3.3", "--to", "3.0"), "--from 3.3.1 is later than --to 3.0.0"),
        (
            (".", "--from", "2.5.2", "--to", "3.0"),
            "--from 2.5.2: scan knows only the releases 2.6.2",
        ),
        ((".", "--from", "2.6", "--to", "3.3.99"), "--to 3.3.99: scan knows only"),
        ((".", "--from", "2.6", "--to", "nightly"), "--to nightly: scan knows only"),
    ],
)
def test_wrong_use(command, tmp_path, monkeypatch, words, complaint):
    monkeypatch.chdir(tmp_path)
    code, output = command("scan", *words)
    assert code == 2
    assert output.startswith(f"paddlegrid: {complaint}")


@pytest.mark.parametrize("old", ["2.6", "2.6.0", "2.6.x", "v2.6.2"])
def test_a_series_stands_for_its_newest_release(old):
    upgrade = upgrade_between(old, "3.2")
    assert (upgrade.old, upgrade.new) == ("2.6.2", "3.2.2")


def test_traps_are_shown_on_request_and_only_where_they_hold(scan, command):
    source = """\
        import paddle
        @paddle.jit.to_static
        def f(x):
            for i in range(3):
                x = x + 1  # paddlegrid: ignore
            else:
                x = x * 2
            return min(x.sum(), x.max())
        """
    assert "loop-else" not in scan({"a.py": source})[1]
    code, output = scan({}, ".", "--converted")
    assert code == 0
    assert "loop-else-is-dropped (1 place, also on 2.6.2): " in output
    assert "  a.py:4:5: loop-else-is-dropped for i in range(3):\n" in output
    assert "static-tensor-has-no-bool (1 place, new since 2.6.2): " in output
    on_the_old = command("scan", ".", "--from", "2.6", "--to", "2.6", "--converted")[1]
    assert "loop-else-is-dropped" in on_the_old
    assert "static-tensor-has-no-bool" not in on_the_old
    silenced = source.replace("range(3):", "range(3):  # paddlegrid: ignore")
    assert "loop-else" not in scan({"a.py": silenced}, ".", "--converted")[1]


def test_the_hook_runs_none_of_the_code_and_needs_no_paddle(tmp_path):
    [hook] = yaml.safe_load((Path(__file__).parents[1] / ".pre-commit-hooks.yaml").read_text())
    write(tmp_path, {"a.py": "import b\nb.x\n" + GONE, "b.py": "open('ran', 'w')"})
    words = [*hook["entry"].split(), *RELEASES, "--converted", "a.py"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, imported & {"paddle", "numpy", "pytest"}) == (1, set())
    assert not (tmp_path / "ran").exists()
