"""Times `paddlegrid report` and the page on made-up results."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import sync_playwright

from tests.folders import entry, session

MODES = ("ast", "sot", "static", "saved", "predictor", "onednn")
ENVIRONMENTS = 10


def write_results(out: Path, rows: int) -> None:
    """One row in five fails everywhere, with a text and a traceback of its own, and is known."""

    def cell(number: int) -> dict[str, Any]:
        if number % 5:
            return {"status": "pass"}
        output = "".join(f"  line {number * line % 9973} of the traceback\n" for line in range(20))
        return {"status": "error", "message": f"call 1: {number}", "details": {"output": output}}

    ids = [f"test_{number % 25}.py::test_case[{number}]" for number in range(rows)]
    results = {row: dict.fromkeys(MODES, cell(number)) for number, row in enumerate(ids)}
    known = "".join(
        entry(ids[start : start + 50 : 5], "error", f"cause {start}", message="call 1")
        for start in range(0, rows, 50)
    )
    for minor in range(ENVIRONMENTS):
        session(out, results, f"3.{minor}.0", known=known)


def time_report(out: Path) -> str:
    start = time.perf_counter()
    command = [sys.executable, "-m", "paddlegrid", "report", str(out)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("the report failed")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss // 1024} MiB"


def time_page(file: Path) -> str:
    cell = "row=test_0.py::test_case[0]&column=cpu-3.0.0-pir-ast"
    steps = {
        "opens": ("", "tbody td"),
        "searches": ("view=tests&q=case", "[role=status]"),
        "searches again": ("view=tests&q=traceback", "mark:text('traceback')"),
        "finds a log": (
            "view=tests&q=E0301 line 0 of the traceback (at a.cc:7)",
            "#found-causes b:text('similar')",
        ),
        "shows a cell": (f"view=tests&q=case&{cell}", "dialog h2"),
        "shows an upgrade": ("view=upgrade", ".tiles"),
    }
    said = [f"{file.stat().st_size / 2**20:.1f} MiB"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name, (view, shown) in steps.items():
            start = time.perf_counter()
            page.goto(f"{file.as_uri()}#{view}")
            page.wait_for_selector(shown)
            said.append(f"{name} in {time.perf_counter() - start:.2f} s")
    return ", ".join(said)


def large_reports(folder: Path) -> None:
    for rows in (1_000, 10_000, 25_000):
        with TemporaryDirectory(dir=folder) as name:
            write_results(out := Path(name), rows)
            cells = rows * ENVIRONMENTS * len(MODES)
            print(f"{rows} rows, {cells} cells: report {time_report(out)}")
            print(f"  the page: {time_page(out / 'grid.html')}")
