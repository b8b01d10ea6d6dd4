"""Watches Paddle convert and run graphs: the proof that a mode really ran."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import paddle
from paddle.jit import sot
from paddle.jit.dy2static import partial_program, pir_partial_program, program_translator

from paddlegrid.parity.compat.freed_memory import guard_block_arguments

StaticFunction = program_translator.StaticFunction


@dataclass
class ConvertedCall:
    """One call of converted code, with all that it called in turn."""

    #: "ast" or "sot".
    front_end: str
    #: The graphs that it started: "pir" or "legacy" by their IR, and "cinn" for those compiled.
    graphs: Counter[str] = field(default_factory=Counter)
    raised: bool = False
    #: False where code was converted and not called, as by `jit.save`.
    runs: bool = True

    @property
    def graph_count(self) -> int:
        return self.graphs["pir"] + self.graphs["legacy"]

    @property
    def fell_back(self) -> bool:
        """AST has no way back to eager: it may only raise before its graph starts."""
        return self.runs and not self.graph_count and not (self.raised and self.front_end == "ast")


@dataclass
class Evidence:
    calls: list[ConvertedCall] = field(default_factory=list)
    #: How often an Executor ran a Program.
    programs: int = 0
    #: Whether Paddle was left with a pointer to freed memory.
    freed_memory: bool = False
    #: Told of the first call in each front end. It may raise to end the case.
    on_front_end: Callable[[], None] = lambda: None


# Paddle's classes are patched once, so the watchers cannot be passed along.
_watchers: list[Evidence] = []
_running: list[ConvertedCall] = []


@contextmanager
def watching(evidence: Evidence | None = None) -> Iterator[Evidence]:
    _watchers.append(evidence or Evidence())
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


def _as_converted_call(original: Any, front_end: str, *, runs: bool = True) -> Any:
    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        if _running:
            return original(*args, **kwargs)
        _running.append(call := ConvertedCall(front_end, runs=runs))
        try:
            for evidence in _watchers:
                is_first = all(one.front_end != front_end for one in reversed(evidence.calls))
                evidence.calls.append(call)
                if is_first:
                    evidence.on_front_end()
            return original(*args, **kwargs)
        except BaseException:
            call.raised = True
            raise
        finally:
            _running.clear()

    return watched


def _as_graph(original: Any, ir: str) -> Any:
    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        for call in _running:
            call.graphs[ir] += 1
            call.graphs["cinn"] += "CINN" in str(vars(args[0]).get("_backend"))
        return original(*args, **kwargs)

    return watched


def _as_program(original: Any) -> Any:
    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        for evidence in _watchers:
            evidence.programs += 1
        return original(*args, **kwargs)

    return watched


def _as_translation(original: Any) -> Any:
    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        translated = original(*args, **kwargs)
        return translated if _running else _as_converted_call(translated, "sot")

    return watched


def _note_freed_memory() -> None:
    for evidence in _watchers:
        evidence.freed_memory = True


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
    setattr(owner, name, wrapper(getattr(owner, name), *args, **kwargs))


for _name in ("__call__", "sot_call"):
    _wrap(partial_program.PartialProgramLayer, _name, _as_graph, "legacy")
    _wrap(pir_partial_program.PartialProgramLayer, _name, _as_graph, "pir")
_wrap(program_translator.ASTStaticFunction, "_perform_call", _as_converted_call, "ast")
_wrap(program_translator.ProgramCache, "_build_once", _as_converted_call, "ast", runs=False)
_wrap(program_translator.SymbolicStaticFunction, "_perform_call", _as_converted_call, "sot")
_wrap(sot.translate, "symbolic_translate", _as_translation)
sot.symbolic_translate = sot.translate.symbolic_translate
_wrap(paddle.static.Executor, "run", _as_program)
guard_block_arguments(_note_freed_memory)
# SOT would take the wrappers for the user's code, and translate them.
paddle.framework.core.eval_frame_skip_file_prefix((str(Path(__file__).parent),))
