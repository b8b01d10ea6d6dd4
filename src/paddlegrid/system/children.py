"""A process that runs cases, seen from outside: a crash, an exit or a hang becomes a result."""

import os
import re
import select
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from paddlegrid.schema.events import Drafted, Entered, Event, Finished, Ready, RunCase
from paddlegrid.schema.messages import COLOUR, tail
from paddlegrid.schema.results import Failure, Frame, Kind, Result, Stage, Status
from paddlegrid.system.channel import Receiver, send
from paddlegrid.system.machine import memory_kills
from paddlegrid.system.processes import Process
from paddlegrid.system.source import is_users_file

#: Tells a spawned child the descriptors of its two pipes.
PIPES_VARIABLE = "PADDLEGRID_SERVE"
_STARTUP_SECONDS = 600
#: How faulthandler starts to say where a process hangs.
STACK_OPENING = "Stack (most recent call first):"
_STACK_LINE = re.compile(r'File "(.*)", line (\d+) in (.*)')


class Child:
    def __init__(
        self,
        start: Sequence[str] | Callable[[int, int], object],
        pass_on: Callable[[Event], None],
        *,
        variables: Mapping[str, str] = os.environ,
        cwd: Path | None = None,
    ) -> None:
        """Starts a command that serves cases, or forks to call such a function with its pipes.

        `pass_on` gets the child's events that are meant for the session.
        """
        their_requests, self._requests = os.pipe()
        replies, their_replies = os.pipe()
        self._replies, self._pass_on = Receiver(replies), pass_on
        self._memory_kills = memory_kills()
        self._ready = callable(start)
        #: How many cases it has been given.
        self.cases = 0
        #: How long the last case took that it finished, without the start of the process.
        self.seconds = 0.0
        if callable(start):

            def in_fork() -> None:
                os.close(self._requests)
                start(their_requests, their_replies)

            self.process = Process(in_fork)
        else:
            pipes = {PIPES_VARIABLE: f"{their_requests} {their_replies}"}
            self.process = Process(
                start,
                variables={**variables, **pipes},
                cwd=cwd,
                pass_fds=(their_requests, their_replies),
            )
        os.close(their_requests)
        os.close(their_replies)
        self.is_usable = True

    def run(self, request: RunCase, limit: float) -> Result:
        entered, draft = Entered(Stage.TEST, "in the test"), Result(Status.PASS)
        if not (self._ready or any(isinstance(e, Ready) for e in self._events(_STARTUP_SECONDS))):
            ending = self._ending(Entered(Stage.TEST, "as it started"), _STARTUP_SECONDS)
            problem = f"no process for the case: {ending.problem}"
            return draft.with_failures(
                msgspec.structs.replace(ending, status=Status.MISSING, problem=problem)
            )
        self._ready, self.cases = True, self.cases + 1
        self.process.forget_output()
        with suppress(BrokenPipeError):
            send(self._requests, request)
        start = time.monotonic()
        for event in self._events(limit):
            if isinstance(event, Finished):
                self.seconds = time.monotonic() - start
                return event.result
            if isinstance(event, Entered):
                entered = event
            elif isinstance(event, Drafted):
                draft = event.result
            else:
                self._pass_on(event)
        return draft.with_failures(self._ending(entered, limit))

    def _events(self, seconds: float) -> Iterator[Event]:
        checked = time.monotonic()
        deadline = checked + seconds
        while (now := time.monotonic()) < deadline:
            # The pipe alone cannot tell of a death: a grandchild may hold it open.
            pipes = [] if self._replies.closed else [self._replies]
            if select.select(pipes, [], [], min(deadline - now, 0.25 if pipes else 0.005))[0]:
                events, start = self._replies.read(), time.monotonic()
                yield from events
                # Passing an event on may have to wait for the session. That is not the case's time.
                deadline += time.monotonic() - start
                if now < checked + 0.25:
                    continue
            elif self.process.has_ended():
                return
            checked = now
            if self.process.is_bloated():
                return

    def _ending(self, entered: Entered, limit: float) -> Failure:
        """Why no answer came."""
        self.is_usable = False
        code, status, kind = self.process.code, Status.CRASH, Kind.SIGNAL
        if code is None:
            os.kill(self.process.pid, signal.SIGUSR1)
            time.sleep(0.1)
        if code is None and self.process.is_bloated():
            problem = "killed for using 40% of the memory"
        elif code is None:
            status, kind, problem = Status.TIMEOUT, Kind.TIMEOUT, f"stopped after {limit:g} s,"
        elif code == -signal.SIGKILL and memory_kills() > self._memory_kills:
            status, problem = Status.MISSING, "the machine ran out of memory"
        elif code == -signal.SIGPROF:
            status, kind, problem = (
                Status.TIMEOUT,
                Kind.TIMEOUT,
                "stopped at its limit of CPU time,",
            )
        elif code >= 0:
            problem = f"exited with code {code}"
        else:
            names = {member.value: member.name for member in signal.Signals}
            problem = f"killed by {names.get(-code, f'signal {-code}')}"
        last, *stacks = self.process.output(49152).split(STACK_OPENING)
        stack = stacks[-1] if stacks else ""
        innermost = "".join(f"\n{line}" for line in stack.splitlines()[1:9])
        frames = (Frame(file, int(line), name) for file, line, name in _STACK_LINE.findall(stack))
        users = tuple(frame for frame in frames if is_users_file(frame.file))
        return Failure(
            status,
            entered.stage,
            kind,
            f"{problem} {entered.doing}",
            comparison=entered.comparison,
            call=entered.call,
            frame=users[0] if users else None,
            callers=users[1:9],
            remarks=_last_words(last),
            output=tail(last + (stack and f"\n{STACK_OPENING}{innermost}")),
        )

    def close(self) -> None:
        self.process.close()
        os.close(self._requests)
        os.close(self._replies.pipe)


def _last_words(output: str) -> tuple[str, ...]:
    """The last complaint of a library, and the last lines that say something.

    The frame of Paddle's own crash report and of our greenlet say nothing.
    """
    frame = ("---", "[Time", "[Signal", "Error Message Summary", "C++ Traceback", "FatalError")
    lines = [line.strip()[:200] for line in COLOUR.sub("", output).splitlines()]
    lines = [x for x in lines if x and not x.startswith(frame) and "greenlet::" not in x]
    complaints = [line for line in lines if line.startswith("[ERROR]")]
    return tuple(dict.fromkeys([*complaints[-2:], *lines[-3:]]))
