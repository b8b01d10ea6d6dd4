"""`paddlegrid run`."""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from paddlegrid.app.options import rerun_words, run_settings, with_variables
from paddlegrid.app.run import Run
from paddlegrid.app.session import ask_pytest
from paddlegrid.matrix.environments import Environment, environment, is_users_build, releases
from paddlegrid.matrix.installer import full_release
from paddlegrid.matrix.request import Request, suite_paths
from paddlegrid.system.machine import require_platform


def main(options: Namespace) -> int:
    require_platform_for(options)
    peers = default_ir_environments(options) if options.full else ()
    words = ["run", *options.paths, *(["--full"] if options.full else [])]
    paths = suite_paths(options.paths)
    requests = build_requests(options, words, paths=paths, full=options.full, peers=peers)
    if requests[0].is_question:
        return ask_pytest(requests[0])
    run = Run((options.out or Path("reports")).resolve(), requests)
    try:
        return run.run_all()
    finally:
        run.finish_with_summary()


def require_platform_for(options: Namespace) -> None:
    require_platform(own_wheels=all(map(is_users_build, options.paddle or [""])))


def chosen_environments(options: Namespace, irs: list[str]) -> tuple[Environment, ...]:
    python = options.python
    found = (
        environment(full_release(text, python), ir, options.device, python, tuple(options.extras))
        for text in options.paddle or releases()[-1:]
        for ir in irs
    )
    return tuple(dict.fromkeys(with_variables(one, options) for one in found))


def default_ir_environments(options: Namespace) -> tuple[Environment, ...]:
    """Each chosen release on its own IR, in the order given."""
    return chosen_environments(options, [""])


def build_requests(options: Namespace, words: list[str], **fields: Any) -> list[Request]:
    """One request for each release and IR. `words` start the command that reruns it."""
    settings = run_settings(options) | fields | {"pytest_args": options.pytest_args}
    requests = []
    for env in chosen_environments(options, options.ir or [""]):
        # Rows that compare releases exist only when all of them are named again.
        builds = [peer.source for peer in fields.get("peers") or [env]]
        flags = [
            *(("--paddle", build) for build in builds),
            *([("--ir", env.ir)] if options.ir else []),
            *([("--device", env.device)] if options.device else []),
            *([("--python", env.python)] if options.python else []),
            *(("--with", extra) for extra in env.extras),
            rerun_words(options),
        ]
        rerun = shlex.join(["paddlegrid", *words, *(word for flag in flags for word in flag), "--"])
        requests.append(Request(env.id, env, rerun, **settings))
    return requests
