"""`paddlegrid run`."""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from paddlegrid.grid.terminal import summary
from paddlegrid.matrix.campaign import Campaign
from paddlegrid.matrix.environments import Environment, environment, releases
from paddlegrid.matrix.nox_sessions import run_in_nox
from paddlegrid.matrix.options import run_settings
from paddlegrid.matrix.request import Request, suite_paths


def main(options: Namespace) -> int:
    peers = default_ir_environments(options) if options.full else ()
    words = ["run", *options.paths, *(["--full"] if options.full else [])]
    paths = suite_paths(options.paths)
    requests = build_requests(options, words, paths=paths, full=options.full, peers=peers)
    campaign = Campaign((options.out or Path("reports")).resolve())
    try:
        campaign.plan(requests)
        code = run_in_nox(campaign, requests)
    finally:
        if finished := campaign.finish():
            print(summary(finished[0], campaign.out, finished[1]))
    return exit_code(campaign, code)


def exit_code(campaign: Campaign, nox_code: int) -> int:
    broken = any(record.broken for record in campaign.records.values())
    return 2 if broken and nox_code != 130 else nox_code


def _environments(options: Namespace, irs: list[str]) -> tuple[Environment, ...]:
    found = (
        environment(paddle, ir, options.device, options.python, tuple(options.extras))
        for paddle in options.paddle or releases()[-1:]
        for ir in irs
    )
    return tuple(dict.fromkeys(found))


def default_ir_environments(options: Namespace) -> tuple[Environment, ...]:
    """Each chosen release on its own IR, in the order given."""
    return _environments(options, [""])


def build_requests(options: Namespace, words: list[str], **fields: Any) -> list[Request]:
    """One request for each release and IR. `words` start the command that reruns it."""
    settings = run_settings(options) | fields | {"pytest_args": options.pytest_args}
    requests = []
    for env in _environments(options, options.ir or [""]):
        # Rows that compare releases exist only when all of them are named again.
        builds = [peer.wheel or peer.paddle for peer in fields.get("peers") or [env]]
        flags = [
            *(("--paddle", build) for build in builds),
            *([("--ir", env.ir)] if options.ir else []),
            *([("--device", env.device)] if options.device else []),
            *([("--python", env.python)] if options.python else []),
            *(("--with", extra) for extra in env.extras),
            *(("--mode", mode) for mode in options.mode or ()),
            *([("--timeout", f"{options.timeout:g}")] if options.timeout else []),
        ]
        rerun = shlex.join(["paddlegrid", *words, *(word for flag in flags for word in flag), "--"])
        requests.append(Request(env.id, env, rerun, **settings))
    return requests
