"""`paddlegrid check`."""

from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from paddlegrid.app.commands.run import default_ir_environments, require_platform_for
from paddlegrid.app.gate import gated_requests, measure_limits
from paddlegrid.app.peers import Exchange, Peers
from paddlegrid.app.run import Run
from paddlegrid.app.session import ask_pytest
from paddlegrid.grid.render.advice import advice
from paddlegrid.grid.render.terminal import earlier_cells
from paddlegrid.matrix.gpus import visible_gpus
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import Venv
from paddlegrid.schema.cases import Target
from paddlegrid.schema.errors import InstallError, UsageError
from paddlegrid.schema.inputs import is_file, parse_input
from paddlegrid.schema.modes import Mode, default_modes

_MODEL_SUFFIXES = (".json", ".pdmodel")


def main(options: Namespace) -> int:
    require_platform_for(options)
    target = _target(options)
    words = ["check", options.target]
    words += [word for text in options.input for word in ("--input", text)]
    words += ["--weights", options.weights] * bool(options.weights) + ["--train"] * options.train
    peers = default_ir_environments(options)
    requests = gated_requests(options, words, paths=(), peers=peers, target=target)
    requests = [replace(one, modes=one.modes or _default_modes(one)) for one in requests]
    if requests[0].is_question:
        return ask_pytest(requests[0])
    run = Run((options.out or Path("reports", "check")).resolve(), requests)
    try:
        _try_in_eager(target, requests[0], run.exchange)
        requests = measure_limits(run)
        return run.run_all()
    finally:
        if grids := run.finish():
            cases = [case for request in requests for case in request.model_cases()]
            verdict = advice(options.target, cases, grids.own, run.out)
            print(verdict, *earlier_cells(*grids), sep="\n")


def _default_modes(request: Request) -> tuple[Mode, ...]:
    """`static` suits only code with no control flow on tensors, so it has to be asked for."""
    return tuple(m for m in default_modes(request.environment.device) if m is not Mode.STATIC)


def _existing(file: str) -> str:
    if not Path(file).is_file():
        raise UsageError(f"no such file: {file}")
    return str(Path(file).resolve())


def _target(options: Namespace) -> Target:
    inputs = tuple(_existing(text) if is_file(text) else text for text in options.input)
    for text in inputs:
        if not is_file(text):
            parse_input(text)
    place, colon, name = options.target.rpartition(":")
    if colon and place and not Path(options.target).exists():
        place = _existing(place) if place.endswith(".py") else place
        return Target(
            f"{place}:{name}", inputs, options.weights and _existing(options.weights), options.train
        )
    if options.target.endswith(".py"):
        raise UsageError(f"name the model in the file too, as in {options.target}:build")
    prefix = _saved_prefix(Path(options.target))
    if options.weights or options.train:
        raise UsageError(
            "a saved model has its weights and cannot be trained: drop --weights and --train"
        )
    return Target(prefix, inputs, saved=True)


def _saved_prefix(path: Path) -> str:
    """Takes the prefix that `jit.save` was given, any of its files, or their folder."""
    if path.is_dir() and not any(Path(f"{path}{suffix}").exists() for suffix in _MODEL_SUFFIXES):
        found = {
            file.with_suffix("") for file in (*path.glob("*.pdiparams"), *path.glob("*.pdmodel"))
        }
        found = found or {file.with_suffix("") for file in path.glob("*.json")}
        if len(found) > 1:
            raise UsageError(
                f"{path} holds several models; name one: {', '.join(map(str, sorted(found)))}"
            )
        path = found.pop() if found else path
    elif path.suffix in (*_MODEL_SUFFIXES, ".pdiparams"):
        path = path.with_suffix("")
    if not any(Path(f"{path}{suffix}").is_file() for suffix in _MODEL_SUFFIXES):
        raise UsageError(
            f"no model at {path}: give file.py:name, module:name, or a saved .json or .pdmodel"
        )
    return str(path.resolve())


def _try_in_eager(target: Target, request: Request, exchange: Exchange) -> None:
    """What fails in plain eager on every release is the user's to mend, and is said once."""
    if request.environment.device == "gpu":
        visible_gpus()
    with ExitStack() as stack:
        peers = Peers.install(request, exchange, stack)
        for venv in peers.venvs.values():
            if isinstance(venv, InstallError):
                raise venv
        attempts = peers.attempts(target)
    last = attempts[-1]
    if not last.error:
        return
    # A wheel that cannot be imported is a finding, and no fault of the model's.
    venv = peers.venvs[last.release]
    if isinstance(venv, Venv) and venv.import_error and not last.started:
        return
    if last.timed_out and (last.run_error or not target.saved):
        problem = f"the model did not finish on Paddle {last.release}: {last.error}"
        raise UsageError(f"{problem}; --timeout sets the limit")
    for tried in reversed(attempts):
        if tried.run_error:
            place = f"on Paddle {tried.release}"
            raise UsageError(f"the model rejects its input, {place}: {tried.run_error}")
    # An export that no release opens is what the user came to find out.
    if not target.saved:
        lacks_package = last.build_error.startswith(ModuleNotFoundError.__name__)
        hint = " (--with installs a package)" if lacks_package else ""
        raise UsageError(f"cannot build the model: {last.build_error}{hint}")
