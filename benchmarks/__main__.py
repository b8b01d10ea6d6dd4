"""`nox -s bench -- [PART ...]`. docs/speed.md has the figures."""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import check, diagnosis, reading, scan
from benchmarks.fuzzing import fuzzer
from benchmarks.reports import large_reports
from benchmarks.small_cases import small_cases
from benchmarks.speed import one_case, scaling, spawned, warm_up, whole_suite

_OF_THE_SUITE = (whole_suite, small_cases, one_case, scaling, spawned)
_OF_COMMANDS = (check, diagnosis, reading, scan, large_reports, fuzzer)
PARTS = {part.__name__: part for part in (*_OF_THE_SUITE, *_OF_COMMANDS)}


def main() -> None:
    parser = argparse.ArgumentParser("nox -s bench --")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    names = parser.parse_args().parts
    if unknown := set(names) - PARTS.keys():
        parser.error(f"unknown part {min(unknown)!r}: choose from {', '.join(PARTS)}")
    print(f"On {len(os.sched_getaffinity(0))} cores", flush=True)
    for part in (warm_up, *(PARTS[name] for name in names or PARTS)):
        with TemporaryDirectory() as folder:
            part(Path(folder))


main()
