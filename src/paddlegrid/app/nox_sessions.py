"""The matrix as nox sessions. Those that one `nox` command runs share one `Run`."""

import argparse
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import nox

from paddlegrid.app.complaints import complain
from paddlegrid.app.options import add_run_options, rerun_words, run_settings, with_variables
from paddlegrid.app.run import Ending, Run
from paddlegrid.app.session import ask_pytest
from paddlegrid.matrix.environments import (
    environment,
    full_environments,
    matrix,
    named_environments,
    releases,
)
from paddlegrid.matrix.request import Request
from paddlegrid.schema.errors import UsageError
from paddlegrid.system.machine import require_platform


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
    sessions = _Sessions(matrix_requests())
    for name, request in sessions.requests.items():

        def run(session: nox.Session) -> None:
            sessions.run(session)

        env = request.environment
        run.__doc__ = f"Paddle {env.build} on the {env.device.upper()}, {env.ir} IR."
        tags = ["full"] if request.full else [env.device]
        # Sessions share their venvs, which nox cannot do.
        nox.session(name=name, python=False, tags=tags, default=name in matrix()["default"])(run)


@dataclass
class _Sessions:
    requests: dict[str, Request]
    shared: Run | None = None

    def run(self, session: nox.Session) -> None:
        try:
            outcome, reason = self._run(session)
        except (UsageError, OSError) as error:
            # nox would print a traceback, and go on to a session that cannot work either.
            raise SystemExit(complain(error)) from None
        if outcome == "skipped":
            session.skip(reason)
        if outcome != "passed":
            session.error(reason)

    def _run(self, session: nox.Session) -> Ending:
        """The last session to run also writes the grid, be it after Ctrl-C or a first error."""
        is_first, is_last = self.shared is None, True
        run = self.shared = self.shared or self._start(session)
        try:
            if is_first:
                run.plan()
            ending = run.run_session(session.name)
            stops = session._runner.global_config.stop_on_first_error
            failed = ending.outcome in ("failed", "broken")
            is_last = session.name == list(run.requests)[-1] or (stops and failed)
        finally:
            if is_last:
                run.finish_with_summary()
        return ending

    def _start(self, session: nox.Session) -> Run:
        """A run of every session of the matrix that nox has selected."""
        parser = argparse.ArgumentParser("nox -s SESSION --", add_help=False, allow_abbrev=False)
        add_run_options(parser)
        options, rest = parser.parse_known_args(session.posargs)
        require_platform()
        cwd = Path(session.invoked_from)
        settings = run_settings(options)
        settings.update(pytest_args=tuple(word for word in rest if word != "--"), cwd=cwd)
        # nox has no public list of the sessions still to come.
        names = [session.name, *(runner.name for runner in session._runner.manifest._queue)]
        flags = rerun_words(options)
        chosen = [
            replace(
                request,
                rerun=shlex.join(["nox", "-s", request.name, "--", *flags]),
                environment=with_variables(request.environment, options),
                peers=tuple(with_variables(peer, options) for peer in request.peers),
                **settings,
            )
            for request in filter(None, map(self.requests.get, dict.fromkeys(names)))
        ]
        if chosen[0].is_question:
            if {"-h", "--help"} & set(rest):
                print(f"{parser.format_help()}\nEvery other argument is pytest's:\n", flush=True)
            raise SystemExit(ask_pytest(chosen[0]))
        return Run(cwd / options.out if options.out else Path("reports").resolve(), chosen)
