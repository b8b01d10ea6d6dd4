"""Runs single cases in the environments of a run, within a time budget."""

import math
import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Self

from paddlegrid.app.peers import Exchange, Peers
from paddlegrid.app.session import set_up
from paddlegrid.diagnose.lab import OutOfTimeError
from paddlegrid.matrix.launch import Setup
from paddlegrid.matrix.request import Request
from paddlegrid.schema.cases import AnyCase, Measuring, PeerArtifacts, Target
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.events import ArtifactsWanted, Event, MachineFault, RunCase
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Result, Status
from paddlegrid.schema.workloads import Place
from paddlegrid.system.channel import reply
from paddlegrid.system.children import Child

#: What a supervisor gets beyond the limit of its case, to make ready and to clean up.
_GRACE_SECONDS = 120


@dataclass
class _Bench:
    """One environment, and the process that forks its cases."""

    setup: Setup
    peers: Peers
    module: str
    child: Child | None = None

    def started(self) -> Child:
        """It may still be importing Paddle."""
        if self.child is None or not self.child.is_usable:
            self.close()
            setup, venv = self.setup, self.setup.venv
            self.child = Child(
                [venv.python, "-m", self.module, venv.environment.ir],
                self._hear,
                variables=venv.variables(Mode.AST, setup.scratch, bundled=setup.request.bundled),
                cwd=setup.request.cwd,
            )
        return self.child

    def run(self, request: RunCase) -> Result:
        limit = request.limit + request.mode.spec.extra_seconds + _GRACE_SECONDS
        return self.started().run(request, limit)

    def _hear(self, event: Event) -> None:
        if isinstance(event, ArtifactsWanted):
            reply(event, self.peers.answer(event))
        elif isinstance(event, MachineFault):
            raise UsageError(event.reason)

    def close(self) -> None:
        if self.child:
            self.child.close()
            self.child = None


class Laboratory:
    """A `Lab`. An environment starts when its first case comes."""

    def __init__(
        self,
        requests: Iterable[Request],
        exchange: Exchange,
        *,
        as_shipped: bool = False,
        supervisor: str = "paddlegrid.parity.sandbox.lab",
    ) -> None:
        """With `as_shipped`, a front end gets its release's own IR, whichever place is named."""
        self._as_shipped, self._supervisor = as_shipped, supervisor
        self.requests = {request.environment.id: request for request in requests}
        self._exchange, self.scratch = exchange, exchange.folder
        self._benches: dict[str, _Bench] = {}
        self._measuring: dict[str, _Bench] = {}
        self._stack = ExitStack()
        #: On the monotonic clock.
        self.deadline = math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def setup(self, environment: str) -> Setup:
        return self._bench(environment).setup

    def artifacts(self, environment: str, target: Target, release: str) -> PeerArtifacts | None:
        """What one of the environment's peers has left of the model."""
        return self._bench(environment).peers.answer(ArtifactsWanted("", target, release)).artifacts

    def has_tried_export(self, target: Target, release: str) -> bool:
        return (target, release, Mode.EAGER) in self._exchange.exported

    def prepare_to_measure(self, place: Place) -> None:
        """Starts the process that measures there, and does not wait for it."""
        self._live(self._request_at(place).environment.id).started()

    def run(self, case: AnyCase, place: Place, limit: float | None = None) -> Result:
        request = self._request_at(place)
        limit = limit or request.time_limit
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTimeError
        bench = (self._live if isinstance(case, Measuring) else self._bench)(request.environment.id)
        result = bench.run(RunCase(case, place.mode, limit=min(limit, left)))
        if result.status is Status.TIMEOUT and left < limit:
            raise OutOfTimeError
        return result

    def _request_at(self, place: Place) -> Request:
        request = self.requests[place.environment]
        if self._as_shipped and place.mode.front_end:
            request = request.as_shipped(place.mode)
            self.requests.setdefault(request.environment.id, request)
        return request

    def _live(self, environment: str) -> _Bench:
        if environment not in self._measuring:
            bench = self._bench(environment)
            bench = replace(bench, module="paddlegrid.parity.sandbox.live", child=None)
            self._stack.callback(bench.close)
            self._measuring[environment] = bench
        return self._measuring[environment]

    def _bench(self, environment: str) -> _Bench:
        if environment not in self._benches:
            request, stack = self.requests[environment], self._stack
            setup, peers = set_up(request, stack), Peers.install(request, self._exchange, stack)
            bench = _Bench(setup, peers, self._supervisor)
            stack.callback(bench.close)
            self._benches[environment] = bench
        return self._benches[environment]
