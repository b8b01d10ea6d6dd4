"""Times paddlegrid against the other ways to run the same cases."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import mean, median
from typing import Any
from xml.etree import ElementTree

from paddlegrid.app.peers import Exchange
from paddlegrid.app.session import plan_record, run_side_by_side, session_steps
from paddlegrid.grid.journal import PROPERTY
from paddlegrid.grid.merge import merge
from paddlegrid.grid.model import Grid
from paddlegrid.grid.records import find_records
from paddlegrid.matrix.environments import environment, releases
from paddlegrid.matrix.installs import installed
from paddlegrid.matrix.request import Request
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status
from paddlegrid.system.bundle import SUITE

CORES = len(os.sched_getaffinity(0))
BASE = Request("bench", environment(releases()[-1]), "", workers=CORES)
FRESH_SAMPLE, REPEATS = 12, 5
SCALING = """
import os, pathlib, numpy as np, pytest

def case(x):
    return x * 2 if x.sum() > 0 else x - 1

@pytest.mark.parametrize("number", range({count}))
def test_case(parity, number):
    parity(case, np.full(3, number, "float32"))
    status = pathlib.Path(f"/proc/{{os.getppid()}}/status").read_text().split()
    parity.note(" ".join(status[status.index(key) + 1] for key in ("VmRSS:", "Threads:")))
"""


def session_seconds(request: Request, out: Path, *, may_be_empty: bool = False) -> float:
    """Runs one session, which writes no grid."""
    start = time.perf_counter()
    record = plan_record(request, out)
    record.save()
    run_side_by_side({request.name: session_steps(request, record, Exchange(out), earlier=())})
    if record.broken and not may_be_empty:
        sys.exit(next(front.note for front in record.fronts.values() if front.broken))
    return time.perf_counter() - start


def timed(request: Request, out: Path) -> tuple[float, Grid]:
    return session_seconds(request, out), merge(find_records(out))


def reported(out: Path) -> list[tuple[float, dict[str, Any]]]:
    """The seconds of each test case of the JUnit files, and its cell by its mode."""
    return [
        (float(case.get("time", 0)), json.loads(found.get("value", ""))["cells"])
        for file in sorted(out.glob("junit/*.xml"))
        for case in ElementTree.parse(file).iter("testcase")
        for found in case.iterfind(f"properties/property[@name='{PROPERTY}']")
    ]


def warm_up(folder: Path) -> None:
    """Installs the wheel and compiles its bytecode, so that no timed run pays for that."""
    timed(replace(BASE, paths=(str(SUITE / "test_views.py"),)), folder)


def whole_suite(folder: Path) -> None:
    whole, grid = timed(BASE, folder / "whole")
    # With no isolation, one crash or hang would end the run.
    fatal = {row.id for row, _, c in grid.cells() if c.status in (Status.CRASH, Status.TIMEOUT)}
    rows = tuple(row.id for row in grid.rows if row.id not in fatal)
    same = replace(BASE, pytest_args=tuple(f"--deselect={row}" for row in sorted(fatal)))
    ours, isolated = timed(same, folder / "ours")
    plain, shared = timed(replace(same, isolation="none"), folder / "plain")
    cells = [cell for _, row in reported(folder / "ours") for cell in row.values() if cell]
    floor = sum(cell.get("seconds", 0) for cell in cells) / CORES
    sample = rows[:: len(rows) // FRESH_SAMPLE][:FRESH_SAMPLE]
    with ThreadPoolExecutor(CORES) as pool:
        each = mean(pool.map(lambda row: _in_fresh_processes(row, folder), sample))
    fresh = each * len(isolated.rows) / CORES
    statuses = {(row.id, column.id): cell.status for row, column, cell in shared.cells()}
    moved = sum(statuses.get((r.id, c.id)) is not cell.status for r, c, cell in isolated.cells())
    print(f"the default suite, {len(grid.rows)} rows: {whole:.1f} s")
    print(f"the {len(isolated.rows)} rows that neither crash nor hang, {len(cells)} cells:")
    print(f"  paddlegrid       {ours:7.1f} s")
    print(f"  plain xdist      {plain:7.1f} s  {plain / ours:.2f} times ours; {moved} cells differ")
    print(f"  fresh processes  {fresh:7.1f} s  {fresh / ours:.1f} times ours")
    print(f"  the floor        {floor:7.1f} s  ours is {ours / floor:.2f} times this")


def _in_fresh_processes(row: str, folder: Path) -> float:
    """One process for each front end, as the two need different variables."""
    one = replace(BASE, paths=(str(SUITE / row),), isolation="none", workers=0)
    seconds = 0.0
    for modes in BASE.fronts():
        request, out = replace(one, modes=tuple(modes)), folder / f"{hash(row)}{modes[0]}"
        seconds += session_seconds(request, out, may_be_empty=True)
    return seconds


def spawned(folder: Path) -> None:
    """The GPU's isolation has to give the grid that forks give."""
    cells = []
    for isolation in ("fork", "spawn"):
        seconds, grid = timed(replace(BASE, isolation=isolation), folder / isolation)
        cells.append({(r.id, c.id): (cell.status, cell.labels) for r, c, cell in grid.cells()})
        print(f"the default suite under {isolation}: {seconds:.1f} s")
    forked, others = cells
    moved = [key for key in forked | others if forked.get(key) != others.get(key)]
    print(f"  {len(moved)} of {len(forked)} cells differ", *moved[:20], sep="\n  ")


def one_case(folder: Path) -> None:
    def seconds(command: list[str], variables: dict[str, str]) -> float:
        start = time.perf_counter()
        subprocess.run(command, env=variables, check=True, capture_output=True)
        return time.perf_counter() - start

    case = "test_else_runs_after_the_loop"
    nox = [sys.executable, "-m", "nox", "-s", "cpu_pir", "--", "--out", str(folder / "one")]
    offline = os.environ | {"UV_OFFLINE": "1"}
    with installed(BASE.environment) as venv:
        commands = {
            "import paddle": (
                [venv.python, "-c", "import paddle"],
                venv.variables(Mode.AST, folder),
            ),
            "one case by its id": ([*nox, f"suite/test_loops.py::{case}"], offline),
            "one case by -k": ([*nox, "-k", case], offline),
        }
        rounds = [[seconds(*command) for command in commands.values()] for _ in range(REPEATS)]
    medians = [median(times) for times in zip(*rounds, strict=True)]
    for name, time_taken in zip(commands, medians, strict=True):
        print(f"{name:19}{time_taken:7.2f} s  {time_taken / medians[0]:.2f} times the import")


def scaling(folder: Path) -> None:
    for count in (40, 400):
        (file := folder / f"test_{count}.py").write_text(SCALING.format(count=count))
        _, grid = timed(replace(BASE, paths=(str(file),)), out := folder / str(count))
        notes = [
            list(map(int, cell.message.splitlines()[-1].split())) for _, _, cell in grid.cells()
        ]
        memory, threads = map(max, zip(*notes, strict=True))
        each = sum(seconds for seconds, _ in reported(out)) / count
        print(f"{count} cases: {each * 1000:.0f} ms each; a worker has at most", end=" ")
        print(f"{memory // 1024} MiB and {threads} threads")
