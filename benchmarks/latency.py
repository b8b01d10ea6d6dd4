"""Measures one model again and again, to show how steady the notes of `check` are.

    python benchmarks/latency.py 20 net.py:build --paddle 3.3.1 --paddle venv/bin/python

The first argument is the number of repeats, and the rest are those of `paddlegrid check`. The same
release on both sides must give no note, however busy the machine is.
"""

import sys
import time
from collections import defaultdict
from statistics import median

from paddlegrid.app.cli import build_parser
from paddlegrid.app.commands.run import build_requests, default_ir_environments
from paddlegrid.app.costs import Limits, costs_of, sentences
from paddlegrid.app.lab import Laboratory
from paddlegrid.app.measuring import measure
from paddlegrid.app.model_target import target_of
from paddlegrid.app.peers import Exchange
from paddlegrid.matrix.venvs import scratch_folder
from paddlegrid.schema.measures import format_bytes, format_seconds, lower_bound, ratios_of
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.workloads import Place, Workload


def main(repeats: int, words: list[str]) -> None:
    options = build_parser().parse_args(["check", *words])
    options.pytest_args = ()
    peers = default_ir_environments(options)
    requests = build_requests(options, [], paths=(), peers=peers, target=target_of(options))
    names = {request.environment.id: request.environment.build for request in requests}
    case = requests[0].model_cases()[1 if options.train else 0]
    modes = requests[0].modes or (Mode.SAVED, Mode.PREDICTOR, Mode.ONEDNN)
    workloads = [Workload(case, Place(name, mode)) for mode in modes for name in names]
    factors, bounds, notes = defaultdict(list), defaultdict(list), 0
    with scratch_folder() as folder, Laboratory(requests, Exchange(folder)) as lab:
        # In `check`, the cells have left these.
        for name, release in names.items():
            lab.artifacts(name, case.target, "" if case.target.saved else release)
        for _ in range(repeats):
            start = time.monotonic()
            measures = measure(lab, workloads, memory=True)
            print(f"{time.monotonic() - start:.1f} s")
            for (_, (name, mode), _), one in measures.items():
                figures = format_seconds(one.latency or 0), format_bytes(one.held or 0)
                sizes = len(one.memory.accepted) if one.memory else 0
                counts = f"{len(one.samples)} rounds, {sizes} sizes"
                print(f"  {mode:10} {names[name]:16}", *figures, counts, one.problem, sep="  ")
            for line in sentences(costs_of(measures, list(names), Limits()), names, Limits()):
                notes += 1
                print(f"  {line}", flush=True)
            for mode in modes:
                sides = [one.samples for load, one in measures.items() if load.place.mode is mode]
                if ratios := ratios_of(sides[0], sides[-1]):
                    factors[mode].append(median(ratios))
                    bounds[mode].append(lower_bound(ratios))
    for mode, found in factors.items():
        spread = f"{min(found):.2f} to {max(found):.2f}"
        print(f"{mode}: the factor was {spread}, and its bound at most {max(bounds[mode]):.2f}")
    print(f"{notes} notes in {repeats} repeats")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
