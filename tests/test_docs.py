"""Runs what the manual shows. "The manual" in docs/maintaining.md says what gets which check."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from itertools import takewhile

import manual
import pytest
import yaml
from nox import _options as nox_options
from nox_runs import ROOT

from paddlegrid.app.cli import build_parser
from paddlegrid.app.options import add_run_options, chosen_modes
from paddlegrid.grid.known.reader import parse_known
from paddlegrid.grid.model import load_grid
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.installs import installed
from paddlegrid.schema.modes import Mode

#: Added to a command, to save time. They change only the figures that are masked anyway.
CHEAPER = {
    "run": ["--workers", "0"],
    "check": ["--workers", "0", "--no-measure"],
    "fuzz": ["--workers", "1"],
}
#: The options that the manual passes on to pytest.
PYTEST_OPTIONS = {"-k"}
#: Runs the files that it is given in one process, and prints what each printed or raised.
RUN_EXAMPLES = """
import contextlib, io, json, runpy, sys, pytest

outputs = {}
for file in sys.argv[1:]:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            if file.startswith("test_"):
                code = pytest.main(["-q", "-p", "paddlegrid.pytest_plugin", file])
                print("exit code", int(code))
            else:
                runpy.run_path(file)
        except AssertionError as error:
            print("AssertionError:", error)
    outputs[file] = output.getvalue()
print(json.dumps(outputs))
"""


class Terminal:
    """Runs the commands of `console` blocks. One that several pages show runs only once."""

    def __init__(self, folder):
        self.folder, self.done = folder, {}

    def follow(self, page):
        cwd, code = self.folder, 0
        for step in manual.steps(page):
            if step.command.startswith("cd "):
                cwd, output = cwd / step.command.removeprefix("cd "), ""
            elif step.command == "echo $?":
                output = str(code)
            else:
                code, output = self._run(step.command, cwd)
            shown = "\n".join(step.shown)
            assert manual.is_shown_truly(step.shown, output), (
                f"{page}: $ {step.command}\nThe page shows:\n{shown}\nIt prints:\n{output}"
            )

    def _run(self, command, cwd):
        if (command, cwd) not in self.done:
            words = shlex.split(command)
            assert words[0] == "paddlegrid"
            words[2:2] = CHEAPER.get(words[1], [])
            done = subprocess.run(
                [sys.executable, "-m", *words],
                cwd=cwd,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            self.done[command, cwd] = done.returncode, done.stdout
        return self.done[command, cwd]


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    left_by_a_reader = shutil.ignore_patterns("reports", "*known.toml", "__pycache__")
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=left_by_a_reader)
    (folder / "suite").symlink_to(ROOT / "suite")
    (folder / "train.py").write_text(manual.blocks("docs/scan.md", "python")[0])
    return Terminal(folder)


@pytest.mark.parametrize("page", [page for page in manual.PAGES if manual.steps(page)])
def test_a_command_prints_what_its_page_shows(terminal, page):
    terminal.follow(page)


def test_only_measured_figures_and_marked_gaps_may_differ():
    output = "start\nok   0.3 ms, 4 MiB\n2 rows: /tmp/a/grid.html\n"
    assert manual.is_shown_truly(["...", "ok 12 ms, 5 MiB", "2 rows: .../grid.html"], output)
    assert not manual.is_shown_truly(["...", "3 rows: .../grid.html"], output)
    assert not manual.is_shown_truly(["start", "2 rows: .../grid.html"], output)
    assert not manual.is_shown_truly(["start"], output)


@pytest.fixture(scope="module")
def sessions():
    """The tags of each of nox's sessions, by its name."""
    every = ["-k", "not nothing"]
    command = [sys.executable, "-m", "nox", "--list", "--json", "--script-mode", "none", *every]
    listing = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    return {session["session"]: session["tags"] for session in json.loads(listing)}


def split_at_dashes(words):
    at = words.index("--") if "--" in words else len(words)
    return words[:at], words[at + 1 :]


def parse_paddlegrid(words):
    """Returns the words that go to pytest."""
    own, rest = split_at_dashes(words)
    options = build_parser().parse_args(own)
    if "mode" in options and options.mode != ["MODE"]:
        chosen_modes(options)
    return rest


def parse_nox(words, sessions):
    """Returns the words that go to pytest."""
    own, rest = split_at_dashes(words)
    options = nox_options.options.parse_args(own)
    assert set(options.sessions or ()) <= set(sessions)
    assert set(options.tags or ()) <= {tag for tags in sessions.values() for tag in tags}
    if options.sessions == ["fuzz"]:
        return parse_paddlegrid(["fuzz", *rest])
    parser = argparse.ArgumentParser(allow_abbrev=False)
    add_run_options(parser)
    options, rest = parser.parse_known_args(rest)
    chosen_modes(options)
    assert all((ROOT / word).exists() for word in rest if word.endswith(".py"))
    return rest


@pytest.mark.parametrize("page", manual.PAGES)
def test_every_command_is_one_that_the_parser_takes(page, sessions):
    for line in manual.block_commands(page) + manual.prose_commands(page):
        print(*line)
        words = list(takewhile(lambda word: word != ">", line))
        if "paddlegrid" in words:
            rest = parse_paddlegrid(words[words.index("paddlegrid") + 1 :])
        elif "nox" in words:
            rest = parse_nox(words[words.index("nox") + 1 :], sessions)
        else:
            assert words[0] in ("cd", "echo", "pipx")
            continue
        assert {word for word in rest if word.startswith("-")} <= PYTEST_OPTIONS


@pytest.mark.parametrize("page", manual.GUIDES)
def test_a_guide_quotes_the_examples_as_they_are(page):
    sources = [file.read_text() for file in ROOT.glob("examples/**/*.py")]
    for block in manual.blocks(page, "python"):
        assert any(block in source for source in sources), block


def test_the_python_examples_of_the_reference_do_what_it_says(tmp_path):
    # The sandbox comes first, since it forks, and a process that has run a graph must not.
    pages = {
        "sandbox.py": "docs/maintaining.md",
        "loop.py": "docs/running.md",
        "script.py": "docs/your-project.md",
        "bug.py": "docs/repro.md",
        "test_examples.py": "docs/writing-tests.md",
    }
    with_python = {page for page in manual.REFERENCE if manual.blocks(page, "python")}
    assert with_python == {*pages.values(), "docs/scan.md"}
    for file, page in pages.items():
        (tmp_path / file).write_text("\n".join(manual.blocks(page, "python")))
    with installed(environment("3.3.1")) as venv:
        done = subprocess.run(
            [venv.python, "-c", RUN_EXAMPLES, *pages],
            cwd=tmp_path,
            env=venv.variables(Mode.AST, tmp_path),
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    outputs = json.loads(done.stdout.splitlines()[-1])
    assert (tmp_path / "sandbox.py").read_text().endswith(f"On 3.3.1: {outputs['sandbox.py']}")
    assert outputs["loop.py"] == ""
    assert [outputs["script.py"]] == manual.blocks("docs/your-project.md", "text")
    assert "Not equal to tolerance" in outputs["bug.py"]
    assert outputs["test_examples.py"].endswith("exit code 0\n"), outputs["test_examples.py"]


def test_the_comments_that_silence_a_scan_do_so(command, tmp_path):
    imports = "import paddle\nfrom paddle import nn\n"
    (tmp_path / "a.py").write_text(imports + manual.blocks("docs/scan.md", "python")[1])
    code, output = command("scan", tmp_path, "--from", "2.6.2", "--to", "3.3.1", "--format", "json")
    assert (code, json.loads(output)["silenced"]) == (0, 2)


def test_the_examples_of_files_are_read_by_their_readers(tmp_path):
    texts = [text for page in manual.PAGES for text in manual.blocks(page, "toml")]
    assert texts
    for text in texts:
        assert parse_known({"known.toml": text}).rules

    (text,) = manual.blocks("docs/formats.md", "json")
    (tmp_path / "grid.json").write_text(text, encoding="utf-8")
    assert [cell.status for _, _, cell in load_grid(tmp_path).cells()] == ["mismatch"]

    (text,) = manual.blocks("docs/scan.md", "yaml")
    (used,) = yaml.safe_load(text)["repos"][0]["hooks"]
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert used["id"] == hook["id"]
    parse_paddlegrid([*hook["entry"].split()[1:], *used["args"], "a.py"])


@pytest.mark.parametrize("page", [*manual.PAGES, "reports/published.md", "reports/upgrade.md"])
def test_every_link_and_anchor_resolves(page):
    for link in manual.links(page):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in manual.anchors(target), link


def test_the_readme_lists_every_page():
    assert {*manual.GUIDES, *manual.REFERENCE, "README.zh.md"} <= set(manual.links("README.md"))


def test_the_chinese_readme_has_the_same_commands_and_guides():
    assert manual.block_commands("README.zh.md") == manual.block_commands("README.md")
    assert set(manual.GUIDES) <= set(manual.links("README.zh.md"))
