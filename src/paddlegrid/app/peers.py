"""Has other releases build, run and export a model, and keeps what they leave for each other."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from paddlegrid.matrix.installs import installed
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import Venv
from paddlegrid.schema.cases import MODEL_TIME_FACTOR, PeerArtifacts, PeerStep, PeerStepName, Target
from paddlegrid.schema.errors import InstallError, UsageError
from paddlegrid.schema.events import Answer, ArtifactsWanted, Event, MachineFault, RunCase
from paddlegrid.schema.messages import headline
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Result, Status
from paddlegrid.system.children import Child
from paddlegrid.system.digests import digest
from paddlegrid.system.machine import require_room


@dataclass
class Exchange:
    """What the releases have left so far. All the sessions of a run share one."""

    folder: Path
    made: dict[tuple[Target, str, Mode], PeerArtifacts] = field(default_factory=dict)


@dataclass
class Peers:
    """The releases that one session compares with, in the order given."""

    request: Request
    #: For each, its environment or why it has none.
    venvs: dict[str, Venv | InstallError]
    exchange: Exchange

    @classmethod
    def install(cls, request: Request, exchange: Exchange, stack: ExitStack) -> "Peers":
        venvs: dict[str, Venv | InstallError] = {}
        for peer in request.peers:
            try:
                venvs[peer.build] = stack.enter_context(installed(peer))
            except InstallError as error:
                venvs[peer.build] = error
        return cls(request, venvs, exchange)

    def answer(self, wanted: ArtifactsWanted) -> Answer:
        if not self.venvs or wanted.release not in ("", *self.venvs):
            return Answer()
        # The reference comes first, as the others start from its weights.
        reference = self.attempts(wanted.target)[-1]
        if not wanted.release:
            return Answer(artifacts=reference)
        return Answer(artifacts=self._artifacts(wanted.target, wanted.release, Mode.EAGER))

    def attempts(self, target: Target) -> list[PeerArtifacts]:
        """Tries the releases in order, up to the first that runs the model: the reference."""
        tried = []
        # A saved model has no eager. Some releases open it only in a Predictor.
        for mode in (Mode.SAVED, Mode.PREDICTOR) if target.saved else (Mode.EAGER,):
            for release in self.venvs:
                tried.append(self._artifacts(target, release, mode))
                if not tried[-1].error:
                    return tried
        return tried

    def of_each(self, target: Target) -> Iterator[PeerArtifacts]:
        """What each release makes of a model's code, in order."""
        return (self._artifacts(target, release, Mode.EAGER) for release in self.venvs)

    def _artifacts(self, target: Target, release: str, mode: Mode) -> PeerArtifacts:
        folder = self.exchange.folder / digest([target]) / f"{release}-{mode}"
        blank = PeerArtifacts(release, mode, str(folder))
        if isinstance(venv := self.venvs[release], InstallError):
            return msgspec.structs.replace(blank, build_error=str(venv), is_installed=False)
        if (target, release, mode) not in self.exchange.made:
            folder.mkdir(parents=True, exist_ok=True)
            made = self._produce(venv, target, blank, _steps(target))
            self.exchange.made[target, release, mode] = made
        return self.exchange.made[target, release, mode]

    def _produce(
        self, venv: Venv, target: Target, blank: PeerArtifacts, steps: list[PeerStepName]
    ) -> PeerArtifacts:
        command = [venv.python, "-m", "paddlegrid.parity.sandbox", venv.environment.ir]
        variables = venv.variables(Mode.AST, self.exchange.folder, bundled=self.request.bundled)
        child = Child(command, _stop_for_a_fault, variables=variables, cwd=self.request.cwd)
        try:
            for step in steps:
                request = RunCase(PeerStep(target, step, blank.folder), blank.mode)
                result = child.run(request, self.request.time_limit * MODEL_TIME_FACTOR)
                failure = next(iter(result.failures), None)
                if step == "train" and result.status is Status.ERROR:
                    blank = msgspec.structs.replace(blank, train_failure=failure)
                elif step == "train" and result.status is not Status.PASS:
                    # A crash or a hang is for the cells to report. The export is still due.
                    return self._produce(venv, target, blank, ["build", "run", "export"])
                elif result.status is not Status.PASS:
                    require_room(self.exchange.folder)
                    error = {f"{step}_error": _in_one_line(result), "failure": failure}
                    return msgspec.structs.replace(blank, started=bool(child.cases), **error)
        finally:
            child.close()
        return blank


def _steps(target: Target) -> list[PeerStepName]:
    if target.saved:
        return ["build", "run"]
    return ["build", "run", "train", "export"] if target.train else ["build", "run", "export"]


def _stop_for_a_fault(event: Event) -> None:
    if isinstance(event, MachineFault):
        raise UsageError(event.reason)


def _in_one_line(result: Result) -> str:
    if not result.failures:
        return "; ".join(result.notes) or "it has no export"
    failure = result.failures[0]
    place = f" ({failure.frame.file}, line {failure.frame.line})" if failure.frame else ""
    return ": ".join([headline(failure) + place, *failure.remarks[-1:]])
