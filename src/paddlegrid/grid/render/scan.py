"""The findings of `paddlegrid scan`, as text, as JSON and as GitHub's annotations."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from paddlegrid.causes.scan.findings import SURFACE_TOPICS, Finding, Level, Scan, Topic
from paddlegrid.system.escape import one_line

_WIDTH = 100
#: How many lines of a cause are shown, and how many once there are more causes than fit a page.
_FIRST_LINES, _FEWER_LINES, _MANY_CAUSES = 3, 2, 10
_UNREADABLE = "not-scanned"
_SEVERITIES = {Level.CERTAIN: "error", Level.POSSIBLE: "warning", Level.CONVERTED: "notice"}


def scan_as_text(scan: Scan, *, every_line: bool) -> str:
    headings = {
        Level.POSSIBLE: "Possible, depending on what the source does not show:",
        Level.CONVERTED: f"If this code is converted by to_static or exported, on {scan.new}:",
    }
    parts = ["\n".join(_line(finding, finding.message) for finding in scan.at(Level.CERTAIN))]
    is_cut = False
    for level, heading in headings.items():
        groups = _groups(scan, level)
        parts += [heading] if groups else []
        for findings in groups:
            shown = findings if every_line else _first(findings, len(groups))
            is_cut |= len(shown) < len(findings)
            parts.append("\n".join(_group(scan, findings, shown)))
    unreadable = (
        one_line(f"{one.file}:{one.line}:{one.column}: {_UNREADABLE} {one.reason}")
        for one in scan.unreadable
    )
    parts += ["\n".join(unreadable), "\n".join([_summary(scan), *_hints(scan, is_cut)])]
    return "\n\n".join(filter(None, parts))


def scan_as_json(scan: Scan) -> str:
    levels = list(Level)
    document = {
        "from": scan.old,
        "to": scan.new,
        "files": scan.file_count,
        "findings": sorted(scan.findings, key=lambda finding: levels.index(finding.level)),
        "causes": scan.topics,
        "unreadable": scan.unreadable,
        "silenced": scan.silenced_count,
    }
    return json.dumps(msgspec.to_builtins(document), indent=2)


def scan_as_annotations(scan: Scan, *, every_line: bool) -> str:
    lines = [_annotation(scan, finding, "") for finding in scan.at(Level.CERTAIN)]
    lines += [
        _command("error", one.file, one.line, one.column, _UNREADABLE, one.reason)
        for one in scan.unreadable
    ]
    for level in (Level.POSSIBLE, Level.CONVERTED):
        groups = _groups(scan, level)
        for findings in groups:
            shown = findings if every_line else _first(findings, len(groups))
            more = f"One of {len(findings)} places." if len(shown) < len(findings) else ""
            lines += [_annotation(scan, finding, more) for finding in shown]
    return "\n".join([*lines, _summary(scan)])


def _groups(scan: Scan, level: Level) -> list[list[Finding]]:
    """What changes with no error comes first, then what is new, and the rarer before the rest."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in scan.at(level):
        groups[finding.id].append(finding)

    def order(cause_id: str) -> tuple[bool, bool, int, str]:
        topic = scan.topics[cause_id]
        return not topic.is_silent, not topic.is_new, len(groups[cause_id]), cause_id

    return [groups[cause_id] for cause_id in sorted(groups, key=order)]


def _first(findings: list[Finding], cause_count: int) -> list[Finding]:
    return findings[: _FIRST_LINES if cause_count <= _MANY_CAUSES else _FEWER_LINES]


def _group(scan: Scan, findings: list[Finding], shown: list[Finding]) -> Iterator[str]:
    first = findings[0]
    topic = scan.topics[first.id]
    notes = [_counted(len(findings), "place")]
    notes += ["no error"] if topic.is_silent else []
    if first.level is Level.CONVERTED and topic.is_new is not None:
        notes.append(f"new since {scan.old}" if topic.is_new else f"also on {scan.old}")
    yield _wrapped(f"{first.id} ({', '.join(notes)}): {topic.title}", "")
    yield from (_wrapped(text, "  ") for text in _advice(topic, first.level))
    for finding in shown:
        # The title would only repeat the heading.
        yield "  " + _line(
            finding, finding.code if finding.message == topic.title else finding.message
        )
    if rest := len(findings) - len(shown):
        yield f"  and {rest} more"


def _advice(topic: Topic, level: Level) -> Iterator[str]:
    if topic.condition and level is Level.POSSIBLE:
        yield f"With {topic.condition.removesuffix('.')}."
    if topic.rewrite:
        first_sentence = re.split(r"(?<=[.!?])\s+(?=[A-Z`])|\n\n", topic.rewrite.strip())[0]
        yield f"Way round: {' '.join(first_sentence.split())}"


def _line(finding: Finding, message: str) -> str:
    return one_line(f"{finding.file}:{finding.line}:{finding.column}: {finding.id} {message}")


def _wrapped(text: str, indent: str) -> str:
    wrapper = textwrap.TextWrapper(
        _WIDTH, indent, "    ", break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(" ".join(text.split()))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _summary(scan: Scan) -> str:
    counts = [f"{len(scan.at(level)):,} {level}" for level in (Level.CERTAIN, Level.POSSIBLE)]
    if converted := scan.at(Level.CONVERTED):
        counts.append(f"{len(converted):,} if converted")
    counts += [f"{scan.silenced_count:,} silenced"] if scan.silenced_count else []
    text = f"{scan.old} to {scan.new}, {_counted(scan.file_count, 'file')}: {', '.join(counts)}."
    if scan.unreadable:
        text += f" {_counted(len(scan.unreadable), 'more file')} could not be scanned."
    return text


def _hints(scan: Scan, is_cut: bool) -> Iterator[str]:
    if is_cut:
        yield "--all lists every line."
    if scan.topics.keys() - SURFACE_TOPICS.keys():
        yield "`paddlegrid explain ID` gives a cause in full, with an example and its way round."


def _annotation(scan: Scan, finding: Finding, more: str) -> str:
    sentences = [finding.message, *_advice(scan.topics[finding.id], finding.level), more]
    place = finding.file, finding.line, finding.column
    return _command(_SEVERITIES[finding.level], *place, finding.id, *filter(None, sentences))


def _command(severity: str, file: str, line: int, column: int, title: str, *lines: str) -> str:
    def data(text: str) -> str:
        return one_line(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))

    def value(text: str) -> str:
        return data(text).replace(":", "%3A").replace(",", "%2C")

    properties = f"file={value(file)},line={line},col={column},title={value(title)}"
    return f"::{severity} {properties}::{'%0A'.join(map(data, lines))}"
