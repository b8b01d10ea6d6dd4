"""`paddlegrid check`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from paddlegrid.app.commands.run import (
    build_requests,
    default_ir_environments,
    require_platform_for,
)
from paddlegrid.app.model_target import target_of, target_words, try_in_eager
from paddlegrid.app.run import Run
from paddlegrid.app.session import ask_pytest
from paddlegrid.grid.render.advice import advice
from paddlegrid.grid.render.terminal import earlier_cells
from paddlegrid.matrix.request import Request
from paddlegrid.schema.modes import Mode, default_modes


def main(options: Namespace) -> int:
    require_platform_for(options)
    target, words = target_of(options), target_words(options)
    peers = default_ir_environments(options)
    requests = build_requests(options, words, paths=(), peers=peers, target=target)
    requests = [replace(one, modes=one.modes or _default_modes(one)) for one in requests]
    if requests[0].is_question:
        return ask_pytest(requests[0])
    run = Run((options.out or Path("reports", "check")).resolve(), requests)
    try:
        try_in_eager(target, requests[0], run.exchange)
        return run.run_all()
    finally:
        if grids := run.finish():
            cases = [case for request in requests for case in request.model_cases()]
            verdict = advice(options.target, cases, grids.own, run.out)
            print(verdict, *earlier_cells(*grids), sep="\n")


def _default_modes(request: Request) -> tuple[Mode, ...]:
    """`static` suits only code with no control flow on tensors, so it has to be asked for."""
    return tuple(m for m in default_modes(request.environment.device) if m is not Mode.STATIC)
