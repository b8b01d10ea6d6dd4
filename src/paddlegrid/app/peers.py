"""Has other releases build, run and export a model, and keeps what they leave for each other."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from paddlegrid.grid.merge import merge
from paddlegrid.grid.records import Record
from paddlegrid.matrix.installs import installed
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import Venv
from paddlegrid.schema.cases import PeerArtifacts, PeerStep, PeerStepName, Target
from paddlegrid.schema.errors import InstallError, UsageError
from paddlegrid.schema.events import Answer, ArtifactsWanted, Event, MachineFault, RunCase
from paddlegrid.schema.messages import headline
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Kind, Result, Stage, Status
from paddlegrid.system.children import Child
from paddlegrid.system.digests import digest
from paddlegrid.system.machine import require_room


@dataclass
class Exchange:
    """What the releases have left so far. All the sessions of a run share one."""

    folder: Path
    made: dict[tuple[Target, str, Mode], PeerArtifacts] = field(default_factory=dict)
    #: Those of `made` for which an export has been tried.
    exported: set[tuple[Target, str, Mode]] = field(default_factory=set)
    #: The folders of those that have been asked for their noise.
    noise_tried: set[str] = field(default_factory=set)
    #: For a model and a release whose `jit.save` has hung in a cell, what that cell says.
    hangs: dict[tuple[Target, str], str] = field(default_factory=dict)
    #: For each test that never converts, a digest of its last trace.
    traces: dict[str, str] = field(default_factory=dict)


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
        found = self.attempts(wanted.target)[-1]
        if wanted.release:
            found = self._artifacts(wanted.target, wanted.release, Mode.EAGER, wanted.needs_export)
        if wanted.needs_noise and found.folder not in self.exchange.noise_tried:
            self.exchange.noise_tried.add(found.folder)
            if isinstance(venv := self.venvs[found.release], Venv):
                self._produce(venv, wanted.target, found, ["build", "noise"])
        return Answer(artifacts=found)

    def note_hanging_export(self, record: Record) -> None:
        """A `jit.save` that has hung in this session is not waited for again in a later one."""
        target, own = self.request.target, self.request.environment
        if target is None or own not in self.request.peers:
            return
        for _, _, cell in merge([record], partial=True).cells():
            if any((f.stage, f.kind) == (Stage.SAVE, Kind.TIMEOUT) for f in cell.failures):
                self.exchange.hangs[target, own.build] = cell.headline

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

    def _artifacts(
        self, target: Target, release: str, mode: Mode, export: bool = False
    ) -> PeerArtifacts:
        """A check exports and measures noise on demand. A suite does it all in one process."""
        folder = self.exchange.folder / digest([target]) / f"{release}-{mode}"
        blank = PeerArtifacts(release, mode, str(folder))
        if isinstance(venv := self.venvs[release], InstallError):
            return replace(blank, build_error=str(venv), is_installed=False)
        key, made = (target, release, mode), self.exchange.made
        export = (export or not self.request.target) and not target.saved
        export = export and key not in self.exchange.exported
        hang = self.exchange.hangs.get((target, release), "") if export else ""
        if key not in made:
            folder.mkdir(parents=True, exist_ok=True)
            steps: list[PeerStepName] = ["build", "run"]
            if not self.request.target:
                steps.append("noise")
                self.exchange.noise_tried.add(blank.folder)
            steps += ["train"] if target.train else []
            steps += ["export"] if export and not hang else []
            made[key] = self._produce(venv, target, blank, steps)
        elif export and not hang and not made[key].error:
            late = self._produce(venv, target, blank, ["build", "export"])
            error = late.error or late.export_error
            made[key] = replace(made[key], export_error=error, timed_out=late.timed_out)
        if hang:
            made[key] = replace(made[key], export_error=hang)
        if export:
            self.exchange.exported.add(key)
        return made[key]

    def _produce(
        self, venv: Venv, target: Target, blank: PeerArtifacts, steps: list[PeerStepName]
    ) -> PeerArtifacts:
        command = [venv.python, "-m", "paddlegrid.parity.sandbox", venv.environment.ir]
        variables = venv.variables(Mode.AST, self.exchange.folder, bundled=self.request.bundled)
        child = Child(command, _stop_for_a_fault, variables=variables, cwd=self.request.cwd)
        seconds = 0.0
        try:
            for step in steps:
                request = RunCase(PeerStep(target, step, blank.folder), blank.mode)
                result = child.run(request, self.request.peer_time_limit)
                failure = next(iter(result.failures), None)
                if result.status is Status.PASS:
                    seconds += child.seconds if step != "export" else 0
                elif result.status is Status.MISSING and child.cases:
                    # The kernel killed it for lack of memory, which says nothing of the release.
                    raise UsageError(f"{blank.release}: {_in_one_line(result)}")
                elif step == "train":
                    # A crash or a hang is for the cells to report.
                    is_refused = result.status is Status.ERROR
                    blank = replace(blank, train_failure=failure if is_refused else None)
                    if not child.is_usable:
                        return self._produce(venv, target, blank, [s for s in steps if s != step])
                else:
                    require_room(self.exchange.folder)
                    stage = "run" if step == "noise" else step
                    error = {f"{stage}_error": _in_one_line(result), "failure": failure}
                    timed_out = result.status is Status.TIMEOUT
                    return replace(blank, started=bool(child.cases), timed_out=timed_out, **error)
        finally:
            child.close()
        return replace(blank, seconds=seconds)


def _stop_for_a_fault(event: Event) -> None:
    if isinstance(event, MachineFault):
        raise UsageError(event.reason)


def _in_one_line(result: Result) -> str:
    if not result.failures:
        return "; ".join(result.notes) or "it has no export"
    failure = result.failures[0]
    place = f" ({failure.frame.file}, line {failure.frame.line})" if failure.frame else ""
    return ": ".join([headline(failure) + place, *failure.remarks[-1:]])
