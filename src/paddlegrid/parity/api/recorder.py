"""Runs an example, and records the calls that it makes to one API."""

import ast
import contextlib
import io
import re
import sys
import tempfile
import textwrap
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from unittest import mock

import paddle

from paddlegrid.parity.api import catalog
from paddlegrid.parity.api.literals import UnwritableError, Written, write_arguments
from paddlegrid.parity.compat.settings import seed_everything
from paddlegrid.parity.sandbox.reset import Settings

_REACHES_OUT = re.compile(
    r"download|https?:|urllib|requests|socket|pretrained|datasets|\bhub\b|distributed|launch|spawn"
    r"|subprocess|multiprocessing|os\.system|cpp_extension|DataLoader"
)
_BARRED_EVENTS = ("socket.", "subprocess.", "os.system", "os.exec", "os.fork", "os.posix_spawn")
_OTHER_DEVICE = re.compile(r"(?i)set_device|cuda|gpu|xpu")
_OWNERS = (*catalog.FUNCTION_MODULES, catalog.METHODS, "paddle.tensor")
_barred: list[bool] = []


@dataclass
class Call:
    arguments: Written
    #: For a layer, the source that builds it.
    layer: str = ""


def examples_in(docstring: str) -> list[str]:
    """The code of each example that downloads and launches nothing."""
    blocks = []
    for block in docstring.split("code-block::"):
        lines = re.findall(r"(?m)^[ \t]*(?:>>>|\.\.\.)(?: (.*))?$", block)
        code = "\n".join(lines)
        if code and not _REACHES_OUT.search(_without_comments(code)):
            blocks.append(code)
    return blocks


def record(name: str, example: str) -> list[Call]:
    """The example's own calls to the function, method or layer with this dotted name."""
    calls: list[Call] = []
    watch = _watch_layer if catalog.is_layer(name) else _watch_function
    settings = Settings()
    seed_everything()
    # An unset tensor would make each run's input another.
    example = (
        example if name == "paddle.empty" else example.replace("paddle.empty(", "paddle.ones(")
    )
    scope = {"__name__": "example", "paddle": paddle, "print": lambda *_, **__: None}
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(settings.restore)
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(_offline())
        for owner, attribute, wrapper in watch(name, example, calls):
            stack.enter_context(mock.patch.object(owner, attribute, wrapper))
        for statement in _statements(example):
            if _OTHER_DEVICE.search(_without_comments(statement)):
                continue
            # Many examples have a line that fails, on purpose or not. The rest is still of use.
            with contextlib.suppress(Exception):
                exec(statement, scope)
    return calls


def _statements(example: str) -> Iterator[str]:
    pending = ""
    for line in textwrap.dedent(example).splitlines():
        if (
            line[:1] not in " \t)]"
            and not line.startswith(("else", "elif", "except"))
            and _parses(pending)
        ):
            yield pending
            pending = ""
        pending += line + "\n"
    yield pending


def _without_comments(code: str) -> str:
    return re.sub(r"#.*", "", code)


def _parses(code: str) -> bool:
    try:
        ast.parse(code)
    except SyntaxError:
        return False
    return True


@contextlib.contextmanager
def _offline() -> Iterator[None]:
    """Stops what the search of the text missed. Python cannot remove an audit hook."""

    def refuse(event: str, _: Any) -> None:
        if _barred[0] and event.startswith(_BARRED_EVENTS):
            raise PermissionError(f"an example may not use {event}")

    if not _barred:
        _barred.append(False)
        sys.addaudithook(refuse)
    _barred[0] = True
    try:
        yield
    finally:
        _barred[0] = False


_Patches = Iterator[tuple[Any, str, Any]]


def _outermost(original: Any, note: Callable[..., Any], depth: list[int]) -> Any:
    """Wraps a function so that `note` sees the calls that no watched function made."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        depth.append(1)
        try:
            if len(depth) == 1 and paddle.in_dynamic_mode():
                with contextlib.suppress(UnwritableError):
                    note(*args, **kwargs)
            return original(*args, **kwargs)
        finally:
            depth.pop()

    return wrapper


def _watch_function(name: str, example: str, calls: list[Call]) -> _Patches:
    original, depth = catalog.resolve(name), list[int]()
    wrapper = _outermost(
        original, lambda *a, **k: calls.append(Call(write_arguments(a, k, {}))), depth
    )
    # An example may reach its function as a method, through another module, or by an alias.
    words = set(re.findall(r"\w+", example))
    owners = [*map(catalog.resolve, _OWNERS), sys.modules.get(getattr(original, "__module__", ""))]
    for owner in filter(None, owners):
        yield from (
            (owner, word, wrapper) for word in words if getattr(owner, word, None) is original
        )


def _watch_layer(name: str, example: str, calls: list[Call]) -> _Patches:
    wanted, depth = catalog.resolve(name), list[int]()
    built: dict[int, str] = {}
    alive = []

    def note_building(dotted: str) -> Callable[..., None]:
        def note(layer: Any, /, *args: Any, **kwargs: Any) -> None:
            written = write_arguments(args, kwargs, built)
            if type(layer) is catalog.resolve(dotted):
                tensors = (f"paddle.to_tensor({array})" for array in written.arrays)
                arguments = ", ".join(written.parts).format(*tensors)
                built[id(layer)] = f"{name if type(layer) is wanted else dotted}({arguments})"
                alive.append(layer)

        return note

    def note_call(layer: Any, /, *args: Any, **kwargs: Any) -> None:
        if type(layer) is wanted and id(layer) in built:
            calls.append(Call(write_arguments(args, kwargs, {}), built[id(layer)]))

    named = filter(
        catalog.is_layer, (f"paddle.nn.{word}" for word in sorted(set(re.findall(r"\w+", example))))
    )
    for kind, dotted in {catalog.resolve(dotted): dotted for dotted in named}.items():
        yield kind, "__init__", _outermost(kind.__init__, note_building(dotted), depth)
    yield paddle.nn.Layer, "__call__", _outermost(paddle.nn.Layer.__call__, note_call, depth)
