"""The model that `paddlegrid check` is given: reads its options, and tries it in eager."""

import os
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from paddlegrid.app.peers import Exchange, Peers
from paddlegrid.grid.render.check.findings import line_of
from paddlegrid.matrix.gpus import visible_gpus
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import Venv
from paddlegrid.schema.cases import PeerArtifacts, Target
from paddlegrid.schema.errors import InstallError, UsageError
from paddlegrid.schema.inputs import is_file, parse_input, split_name
from paddlegrid.schema.messages import headline
from paddlegrid.schema.results import Failure

_MODEL_SUFFIXES = (".json", ".pdmodel")
_SAVED_MODEL = "a saved .json or .pdmodel"


def target_of(options: Namespace) -> Target:
    inputs = tuple(map(_input, options.input))
    place, colon, name = options.target.rpartition(":")
    if colon and place and not Path(options.target).exists():
        place = _existing(place) if place.endswith(".py") else place
        weights = options.weights and _existing(options.weights)
        export = options.export and _saved_prefix(Path(options.export), f"--export {_SAVED_MODEL}")
        return Target(f"{place}:{name}", inputs, weights, options.train, export=export)
    if options.target.endswith(".py"):
        raise UsageError(f"name the model in the file too, as in {options.target}:build")
    prefix = _saved_prefix(Path(options.target), f"file.py:name, module:name, or {_SAVED_MODEL}")
    if options.export:
        raise UsageError("--export is held against code: the target must be file.py:name")
    if options.weights or options.train:
        raise UsageError(
            "a saved model has its weights and cannot be trained: drop --weights and --train"
        )
    return Target(prefix, inputs, saved=True)


def target_words(options: Namespace) -> list[str]:
    """The start of the command that checks the same model again."""
    words = ["check", options.target]
    words += [word for text in options.input for word in ("--input", text)]
    words += ["--weights", options.weights] if options.weights else []
    words += ["--export", options.export] if options.export else []
    return [*words, "--train"] if options.train else words


def _input(text: str) -> str:
    """Checks it, and makes its path absolute. A path may have `=` in it, as in `lr=0.1/x.npy`."""
    name, value = ("", text) if is_file(text) and Path(text).is_file() else split_name(text)
    if is_file(value):
        # A shell does not expand the tilde in `x=~/batch.npy`.
        value = _existing(os.path.expanduser(value))  # noqa: PTH111
    else:
        parse_input(value)
    return f"{name}={value}" if name else value


def _existing(file: str) -> str:
    if not Path(file).is_file():
        raise UsageError(f"no such file: {file}")
    return str(Path(file).resolve())


def _saved_prefix(path: Path, wanted: str) -> str:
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
        raise UsageError(f"no model at {path}: give {wanted}")
    return str(path.resolve())


def try_in_eager(target: Target, request: Request, exchange: Exchange) -> None:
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
        untrained = (one.train_failure or one.error for one in peers.of_each(target))
        if last.train_failure and all(untrained):
            problem = f"the model rejects its input in train mode, on Paddle {last.release}"
            raise _mistake(problem, last.train_failure)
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
            raise _error_of(f"the model rejects its input, on Paddle {tried.release}", tried)
    # An export that no release opens is what the user came to find out.
    if not target.saved:
        raise _error_of("cannot build the model", last)


def _error_of(problem: str, tried: PeerArtifacts) -> UsageError:
    if tried.failure:
        return _mistake(problem, tried.failure)
    return UsageError(f"{problem}: {tried.error}")


def _mistake(problem: str, failure: Failure) -> UsageError:
    """A failure that says where it is, such as in `inputs()`, needs no other heading."""
    lines = [headline(failure) if failure.where else f"{problem}: {headline(failure)}"]
    if failure.error.startswith(ModuleNotFoundError.__name__):
        lines[0] += " (--with installs a package)"
    if failure.frame:
        lines.append(line_of(failure.frame))
    return UsageError("\n  ".join([*lines, *failure.remarks]))
