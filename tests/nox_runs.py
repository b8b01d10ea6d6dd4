"""Runs nox, and requires that it finds nothing unexpected."""

import subprocess
import sys
from pathlib import Path

from paddlegrid.grid.model import load_grid

ROOT = Path(__file__).parents[1]


def nox(out, *words, python=sys.executable, **settings):
    split = words.index("--") if "--" in words else len(words)
    command = [python, "-m", "nox", *words[:split], "--", "--out", out, *words[split + 1 :]]
    done = subprocess.run(command, capture_output=True, text=True, **{"cwd": ROOT} | settings)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Nothing unexpected" in done.stdout
    return load_grid(out)
