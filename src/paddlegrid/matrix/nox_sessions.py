"""Turns requests into nox sessions."""

import argparse
import atexit
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import nox

from paddlegrid.grid.escape import plain
from paddlegrid.grid.merge import merge
from paddlegrid.grid.terminal import summary
from paddlegrid.matrix.campaign import Campaign
from paddlegrid.matrix.environments import (
    environment,
    full_environments,
    matrix,
    named_environments,
    releases,
)
from paddlegrid.matrix.options import add_run_options, run_settings
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import home
from paddlegrid.words import Status, UsageError

#: What `run_in_nox` hands to the noxfile that it has nox load.
handed_over: list[tuple[Campaign, list[Request]]] = []


def matrix_requests() -> dict[str, Request]:
    """Every session of the matrix, by name."""
    peers = tuple(environment(release) for release in releases())
    named = [Request(name, env, f"nox -s {name} --") for name, env in named_environments().items()]
    full = [
        Request(name, env, f"nox -s {name} --", full=True, peers=peers)
        for name, env in full_environments().items()
    ]
    return {request.name: request for request in named + full}


def define_matrix_sessions() -> None:
    """Registers the sessions of the checkout's noxfile."""
    requests = matrix_requests()
    started: list[Campaign] = []

    def start(session: nox.Session) -> Campaign:
        parser = argparse.ArgumentParser("nox -s SESSION --", add_help=False, allow_abbrev=False)
        add_run_options(parser)
        options, rest = parser.parse_known_args(session.posargs)
        cwd = Path(session.invoked_from)
        settings = run_settings(options)
        settings.update(pytest_args=tuple(rest), cwd=cwd)
        # nox has no public list of the sessions still to come. Their old results must go now.
        queue = session._runner.manifest.list_all_sessions()
        names = [session.name, *(runner.name for runner, selected in queue if selected)]
        requests.update({name: replace(request, **settings) for name, request in requests.items()})
        campaign = Campaign(cwd / options.out if options.out else Path("reports").resolve())
        # At exit, the grid comes last, and comes after Ctrl-C or --stop-on-first-error too.
        atexit.register(_print_grid, campaign)
        campaign.plan(requests[name] for name in dict.fromkeys(names) if name in requests)
        return campaign

    def run(session: nox.Session) -> None:
        try:
            if not started:
                started.append(start(session))
            _run(session, started[0], requests[session.name])
        except UsageError as error:
            print(f"paddlegrid: {plain(str(error))}", file=sys.stderr)
            raise SystemExit(2) from None

    for name, request in requests.items():
        _register(request, run, default=name in matrix()["default"])


def define_handed_sessions() -> None:
    """Registers the sessions of `paddlegrid run` or `paddlegrid check`."""
    campaign, requests = handed_over.pop()
    by_name = {request.name: request for request in requests}
    for request in requests:
        _register(request, lambda s: _run(s, campaign, by_name[s.name]), default=True)


def run_in_nox(campaign: Campaign, requests: list[Request]) -> int:
    """Has nox run the requests. Returns its exit code."""
    handed_over.append((campaign, requests))
    noxfile = Path(__file__).with_name("noxfile.py")
    names = [request.name for request in requests]
    before, folder = sys.argv, Path.cwd()
    sys.argv = ["nox", "-f", str(noxfile), "--envdir", str(home() / "nox"), "-s", *names]
    try:
        nox.main()
    except SystemExit as ended:
        return ended.code if isinstance(ended.code, int) else 1
    finally:
        sys.argv = before
        os.chdir(folder)
    return 0


def _register(request: Request, run: Callable[[nox.Session], None], *, default: bool) -> None:
    def session(session: nox.Session) -> None:
        run(session)

    env = request.environment
    session.__doc__ = f"Paddle {env.build} on the {env.device.upper()}, {env.ir} IR."
    tags = ["full"] if request.full else [env.device]
    # Sessions share their venvs, which nox cannot do.
    nox.session(name=request.name, python=False, tags=tags, default=default)(session)


def _run(session: nox.Session, campaign: Campaign, request: Request) -> None:
    record = campaign.run(request)
    fronts = record.fronts.values()
    if record.broken:
        session.error(plain(next(front.note for front in fronts if front.broken)))
    if all(front.status is Status.SKIPPED for front in fronts):
        session.skip(next(iter(fronts)).note)
    if merge([record], partial=True).unexpected:
        session.error("unexpected results")


def _print_grid(campaign: Campaign) -> None:
    if finished := campaign.finish():
        print(summary(finished[0], campaign.out, finished[1]))
