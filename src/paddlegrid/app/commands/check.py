"""`paddlegrid check`."""

import math
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from paddlegrid.app.check_report import CheckReport
from paddlegrid.app.commands.run import default_ir_environments, require_platform_for
from paddlegrid.app.complaints import INTERRUPTED
from paddlegrid.app.costs import Limits
from paddlegrid.app.gate import fit_time_limits, gated_requests
from paddlegrid.app.lab import Laboratory
from paddlegrid.app.model_target import target_of, target_words, try_in_eager
from paddlegrid.app.peers import Exchange
from paddlegrid.app.run import Run
from paddlegrid.app.session import ask_pytest
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import scratch_folder
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode, default_modes

#: The diagnosis gets these seconds, or this many times what the cells took if that is more.
_BUDGET, _BUDGET_FACTOR = 120, 3


def main(options: Namespace) -> int:
    require_platform_for(options)
    target, peers = target_of(options), default_ir_environments(options)
    limits = Limits(options.max_slowdown, options.max_memory_growth)
    limits.validate(releases=len(peers), measuring=not options.no_measure)
    if options.budget is not None and not 0 <= options.budget < math.inf:
        raise UsageError(f"--budget {options.budget:g}: give a number of seconds, or 0")
    requests = gated_requests(options, target_words(options), paths=(), peers=peers, target=target)
    requests = [replace(one, modes=one.modes or _default_modes(one)) for one in requests]
    if not (options.ir or target.saved):
        requests = [part for request in requests for part in _as_shipped(request)]
    if requests[0].is_question:
        return ask_pytest(requests[0])
    with scratch_folder() as scratch:
        out = (options.out or Path("reports", "check")).resolve()
        run = Run(out, requests, Exchange(scratch))
        is_interrupted, code, start = False, 0, time.monotonic()
        try:
            try_in_eager(target, requests[0], run.exchange)
            start, requests = time.monotonic(), fit_time_limits(run)
            code = run.run_all()
        except KeyboardInterrupt:
            is_interrupted = True
        finally:
            grids = run.finish()
        seconds = time.monotonic() - start
        budget = max(_BUDGET, _BUDGET_FACTOR * seconds)
        if grids is None:
            return INTERRUPTED if is_interrupted else code or 2
        with Laboratory(requests, run.exchange, as_shipped=not options.ir) as lab:
            report = CheckReport(lab, grids, out, names_ir=len(set(options.ir or ())) > 1)
            try:
                if is_interrupted:
                    report.give_up()
                    return INTERRUPTED
                report.diagnose(budget if options.budget is None else options.budget)
                costs_too_much = not options.no_measure and report.measure(limits, seconds)
            finally:
                report.finish()
    return code or int(costs_too_much)


def _default_modes(request: Request) -> tuple[Mode, ...]:
    """`static` suits only code with no control flow on tensors, so it has to be asked for."""
    return tuple(m for m in default_modes(request.environment.device) if m is not Mode.STATIC)


def _as_shipped(request: Request) -> list[Request]:
    """A request for each IR that its modes have when no flag is set."""
    parts: dict[str, Request] = {}
    for mode in sorted(request.modes, key=lambda mode: mode.front_end == "sot"):
        own = request.as_shipped(mode)
        earlier = parts[own.name].modes if own.name in parts else ()
        parts[own.name] = replace(own, modes=(*earlier, mode))
    return list(parts.values())
