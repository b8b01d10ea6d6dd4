"""Settles what a check's exit code depends on: its known failures, rows and time limits."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from paddlegrid.app.commands.run import build_requests
from paddlegrid.app.options import path_word
from paddlegrid.app.run import Run
from paddlegrid.grid.known.reader import read_known
from paddlegrid.matrix.request import Request
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.releases import release_order


def gated_requests(options: Namespace, words: list[str], **fields: Any) -> list[Request]:
    """The oldest release comes first, so that the others know whether its export hangs."""
    words = [*words, "--downgrade"] if options.downgrade else words
    known = None
    if options.known:
        if not options.known.is_file():
            raise UsageError(f"--known {options.known}: no such file")
        known = options.known.resolve()
        words = [*words, "--known", path_word(options.known)]
    requests = build_requests(options, words, downgrade=options.downgrade, known=known, **fields)
    # A mistake in the file is said before the model is built.
    read_known(requests[0].known_place)
    return sorted(requests, key=lambda request: release_order(request.environment.paddle))


def fit_time_limits(run: Run) -> list[Request]:
    """Fits the time limits to the model, once the reference has run it. Returns the requests."""
    times = [made.seconds for made in run.exchange.made.values() if not made.error]
    seconds = max(times, default=None)
    run.requests = {name: replace(one, eager_seconds=seconds) for name, one in run.requests.items()}
    return list(run.requests.values())
