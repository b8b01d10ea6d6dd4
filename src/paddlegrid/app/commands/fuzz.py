"""`paddlegrid fuzz`."""

import math
import os
import re
import secrets
from argparse import Namespace
from contextlib import ExitStack

from paddlegrid.app.commands.run import chosen_environments, require_platform_for
from paddlegrid.app.complaints import INTERRUPTED
from paddlegrid.app.fuzzing.environments import call_folder, laboratory
from paddlegrid.app.fuzzing.ledger import Ledger, Summary
from paddlegrid.app.fuzzing.loop import MOST_BARREN, MOST_WORKERS, Loop
from paddlegrid.app.fuzzing.plan import Plan
from paddlegrid.app.fuzzing.wording import closing_lines
from paddlegrid.app.options import chosen_modes, require_positive
from paddlegrid.matrix.environments import Environment
from paddlegrid.matrix.venvs import scratch_folder
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode, default_modes
from paddlegrid.schema.releases import release_order

_MINUTES, _TIMEOUT = 10, 5


def main(options: Namespace) -> int:
    """Returns 1 only if there is a finding that the catalogue lacks."""
    require_platform_for(options)
    for name, unit in (("minutes", "minutes"), ("programs", "programs"), ("timeout", "seconds")):
        require_positive(f"--{name}", getattr(options, name), unit)
    if options.workers is not None and not 1 <= options.workers <= MOST_WORKERS:
        raise UsageError(f"--workers {options.workers}: give a number from 1 to {MOST_WORKERS}")
    environments = _environments(options)
    modes, ids = _modes(options, environments), tuple(one.id for one in environments)
    seed = str(secrets.randbelow(10**6)) if options.seed is None else options.seed.strip()
    if not re.fullmatch(r"[\w.-]{1,64}", seed):
        raise UsageError(f"--seed {seed[:70]!a}: give a number or a word, of at most 64 characters")
    ledger = Ledger(
        options.out, Summary(seed=seed, environments=ids, judged=dict.fromkeys(modes, 0))
    )
    with ExitStack() as stack:
        scratch, timeout = stack.enter_context(scratch_folder()), options.timeout or _TIMEOUT
        labs = [
            stack.enter_context(laboratory(environments, modes, scratch, timeout=timeout))
            for _ in range(options.workers or min(MOST_WORKERS, len(os.sched_getaffinity(0))))
        ]
        plan = Plan(
            ids,
            modes,
            seed,
            seconds=60 * (options.minutes or (math.inf if options.programs else _MINUTES)),
            programs=options.programs or math.inf,
            only=options.only,
            includes_known=options.all,
            call_folder=call_folder(labs[0].setup(ids[0]).venv),
        )
        loop, is_interrupted = Loop(plan, labs, ledger), False
        print(f"Fuzzing {' against '.join(reversed(ids))} with --seed {seed}\n", flush=True)
        try:
            loop.run()
        except KeyboardInterrupt:
            is_interrupted = True
    print(*closing_lines(ledger.summary), sep="\n")
    if is_interrupted:
        return INTERRUPTED
    if not any(ledger.summary.judged.values()):
        raise UsageError(
            f"no program could be judged in {', '.join(modes)}\n{loop.trouble}".strip()
        )
    if loop.gave_up:
        reason = f"{MOST_BARREN} batches in a row had no program that could be judged"
        raise UsageError(f"stopped early: {reason}\n{loop.trouble}".strip())
    return int(bool(ledger.new))


def _environments(options: Namespace) -> list[Environment]:
    """The earlier first. Of two builds of one release, that is the one that was named first."""
    found = chosen_environments(options, options.ir or [""])
    if len(found) > 2:
        raise UsageError(
            "fuzz takes one environment, or two to compare: give fewer --paddle or --ir"
        )
    return sorted(found, key=lambda one: release_order(one.paddle))


def _modes(options: Namespace, environments: list[Environment]) -> tuple[Mode, ...]:
    device, named = environments[-1].device, chosen_modes(options)
    unfit = {
        mode: f"does not run on the {device.upper()}"
        for mode in Mode
        if device not in mode.spec.devices
    }
    if len(environments) == 1:
        unfit[Mode.EAGER] = "compares two releases: give --paddle twice"
    if options.only == "python":
        unfit[Mode.STATIC] = "takes no control flow on tensors, and so no Python program"
    for mode in named:
        if mode in unfit:
            raise UsageError(f"the mode {mode} {unfit[mode]}")
    wanted = named or (*default_modes(device), Mode.ONNX)
    return tuple(mode for mode in Mode if mode in wanted and mode not in unfit)
