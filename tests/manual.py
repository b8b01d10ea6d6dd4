"""Reads the code blocks, commands and links out of the Markdown pages."""

import re
import shlex
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt
from nox_runs import ROOT

READMES = ["README.md", "README.zh.md"]
GUIDES = sorted(str(file.relative_to(ROOT)) for file in ROOT.glob("docs/guides/*.md"))
REFERENCE = sorted(str(file.relative_to(ROOT)) for file in ROOT.glob("docs/*.md"))
PAGES = [*READMES, *GUIDES, *REFERENCE, "CHANGELOG.md"]

#: Dates, and the time and memory that a run measures.
_MEASURED = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d|,? -?[\d.]+ (?:ms|s|MiB|CPU-seconds)\b")


@dataclass
class Step:
    """A `$ command` of a `console` block, and the lines that are shown below it."""

    command: str
    shown: list[str]


@cache
def _tokens(page):
    parser = MarkdownIt("commonmark").enable("table")
    return parser.parse((ROOT / page).read_text(encoding="utf-8"))


def _inline_tokens(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page, language):
    fences = (token for token in _tokens(page) if token.type == "fence")
    return [fence.content for fence in fences if fence.info == language]


def steps(page):
    found = []
    for line in "".join(blocks(page, "console")).splitlines():
        if line.startswith("$ "):
            found.append(Step(line.removeprefix("$ "), []))
        else:
            found[-1].shown.append(line)
    return found


def block_commands(page):
    """The words of each command in a code block, without comments."""
    lines = "".join(blocks(page, "sh")).splitlines() + [step.command for step in steps(page)]
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def prose_commands(page):
    """The words of each command in a sentence, unless it is only a name or has a <placeholder>."""
    spans = (token.content for token in _inline_tokens(page) if token.type == "code_inline")
    whole = re.compile(r"(?:paddlegrid \w+|nox) [^<]+")
    return [shlex.split(span) for span in spans if whole.fullmatch(span)]


def links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in _inline_tokens(page))
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """The anchor that GitHub gives each heading."""
    tokens = _tokens(page)
    titles = (tokens[at + 1].content for at, one in enumerate(tokens) if one.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def is_shown_truly(shown, output):
    """Whether `shown` is all of `output`, apart from measured figures and the width of spaces.

    A line `...` stands for any lines, and `.../` for the start of a path.
    """
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.escape(_steady(line)).replace(r"\.\.\./", r"\S*/")
        for line in shown
    )
    return bool(re.fullmatch(pattern, "".join(map(_steady, output.splitlines()))))


def _steady(line):
    return " ".join(_MEASURED.sub("", line).split()) + "\n"
