"""What `paddlegrid fuzz` prints."""

import textwrap
from collections.abc import Iterator

from paddlegrid.app.fuzzing.ledger import Entry, Summary
from paddlegrid.schema.results import Status
from paddlegrid.system.escape import one_line


def finding_text(entry: Entry) -> str:
    finding = entry.finding
    what = "wrong result" if finding.status is Status.MISMATCH else finding.status
    related = f"; perhaps like {', '.join(finding.related)}" if finding.related else ""
    remedy = "{}=0" if finding.guilty.startswith("FLAGS_") else 'config.delete_pass("{}")'
    lines = {
        "where": ", ".join(finding.operators),
        "cause": finding.cause or f"not in the catalogue{related}",
        "fix": finding.guilty and f"{remedy.format(finding.guilty)}  tried: right",
        "script": entry.script,
    }
    headline = textwrap.shorten(finding.headline, 160, placeholder=" …")
    labelled = (f"  {label:<7} {one_line(text)}\n" for label, text in lines.items() if text)
    return f"{what} in {finding.mode}: {one_line(headline)}\n{''.join(labelled)}"


def progress_text(summary: Summary) -> str:
    findings = [entry.finding for entry in summary.entries]
    new, known = sum(one.is_new for one in findings), sum(bool(one.cause) for one in findings)
    counts = {"program": summary.programs, "new finding": new, "known cause": known}
    return ", ".join(f"{count} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items())


def closing_lines(summary: Summary) -> Iterator[str]:
    cost = f"{summary.cpu_seconds:.0f} CPU-seconds"
    yield f"Seed {summary.seed}: {progress_text(summary)}, {cost}."
    yield f"Judged: {', '.join(f'{count} in {mode}' for mode, count in summary.judged.items())}."
    if summary.fusions:
        fired = sum(map(bool, summary.fusions.values()))
        yield f"{fired} of the Predictor's {len(summary.fusions)} fusion passes fired."
    doubts = sum(bool(entry.finding.doubt) for entry in summary.entries)
    if doubts or summary.unrepeated:
        yield (
            f"Not counted: {summary.unrepeated} failures that did not come again,"
            f" and {doubts} that no script confirms."
        )
