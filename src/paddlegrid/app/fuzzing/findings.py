"""Makes a finding of a studied failure: its name, its cause and its confirmed script."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from paddlegrid.app.fuzzing.plan import Plan
from paddlegrid.app.lab import Laboratory
from paddlegrid.app.scripts import confirmed_script
from paddlegrid.causes.evidence import Evidence
from paddlegrid.causes.recognition import Recognition, recognise
from paddlegrid.diagnose.generated import Study
from paddlegrid.diagnose.reproducing import NoTestError, own_part
from paddlegrid.grid.known.reach import bundled_reach
from paddlegrid.grid.model import Column, Row
from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.matrix.variables import paddle_variables
from paddlegrid.programs.features import features_of, operators_among
from paddlegrid.schema.messages import headline
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure, Status
from paddlegrid.system.digests import digest


class FuzzFinding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One distinct fault. See docs/fuzz.md for the fields."""

    name: str
    mode: Mode
    status: Status
    headline: str
    signature: str
    operators: tuple[str, ...]
    guilty: str = ""
    passing: tuple[Mode, ...] = ()
    cause: str = ""
    related: tuple[str, ...] = ()
    source: str
    #: Why its script does not count. It is then no finding, and is only listed.
    doubt: str = ""

    @property
    def is_new(self) -> bool:
        return not (self.cause or self.doubt)

    def covers(self, other: "FuzzFinding") -> bool:
        """Whether the other is this fault, perhaps with operators that it could not shed."""
        if self.cause or other.cause or self.name == other.name:
            return self.name == other.name
        is_alike = (self.mode, self.signature, self.guilty) == (
            other.mode,
            other.signature,
            other.guilty,
        )
        return is_alike and set(self.operators) <= set(other.operators)

    def first_covering(self, findings: Iterable["FuzzFinding"]) -> "FuzzFinding | None":
        """The one among `findings` that this repeats."""
        return next((one for one in findings if one.covers(self)), None)


@dataclass(frozen=True)
class Sighting:
    finding: FuzzFinding
    #: Empty for a finding that has one already, or gets none.
    script: str = ""


def sighting_of(study: Study, lab: Laboratory, plan: Plan, seen: Iterable[FuzzFinding]) -> Sighting:
    """One that repeats a finding of `seen` gets its name."""
    failure, recognition = study.result.failures[0], _recognition(study, lab, plan)
    operators = tuple(operators_among(features_of(study.program)))
    cause = recognition.entry.id if recognition.entry else ""
    finding = FuzzFinding(
        name=cause or _name(study, failure, operators),
        mode=study.fault.place.mode,
        status=failure.status,
        headline=headline(failure),
        signature=failure.signature(),
        operators=operators,
        guilty=study.guilty,
        passing=study.passing,
        cause=cause,
        related=tuple(entry.id for entry in recognition.related),
        source=study.program.source,
    )
    if earlier := finding.first_covering(seen):
        return Sighting(replace(finding, name=earlier.name))
    if cause and not plan.includes_known:
        return Sighting(finding)
    try:
        return Sighting(finding, _confirmed_script(study, finding.name, lab))
    except NotAloneError as error:
        return Sighting(replace(finding, doubt=str(error)))


def _name(study: Study, failure: Failure, operators: tuple[str, ...]) -> str:
    """The same in any run. One fault has many errors, so its pass or its operators name it."""
    # Without the placement pass oneDNN is off, which mends every fault of its kernels.
    if study.guilty and "placement" not in study.guilty:
        parts: tuple[str, ...] = (study.guilty,)
    elif study.program.graph is None and failure.error:
        parts = ("python", failure.signature())
    else:
        parts = operators
    mode = study.fault.place.mode
    words = re.sub(r"[^a-z0-9]+", "-", " ".join((mode, failure.status, *parts)).lower())
    return f"{words[:60].rstrip('-')}-{digest(parts)[:4]}"


def _recognition(study: Study, lab: Laboratory, plan: Plan) -> Recognition:
    mode, graph = study.fault.place.mode, study.program.graph
    earlier = lab.setup(plan.earlier(mode).environment).venv
    later = lab.setup(plan.later(mode).environment).venv
    settings = {one: (later.paddle, later.environment.ir, one) for one in Mode}
    # A cause may need a dtype or a dynamic size, which only the inputs show.
    inputs = []
    for value in (one.value for one in graph.inputs) if graph else ():
        shape = [
            sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*value.shapes, strict=True)
        ]
        inputs.append(f'# {value.name}: shape={shape}, dtype="{value.dtype}"')
    evidence = Evidence(
        study.result.failures[:1],
        failing={settings[mode]},
        passing={settings[one] for one in study.passing},
        code="\n".join([own_part(study.program.source), *inputs]),
        passes=(study.guilty,) if study.guilty else (),
        changes_eager=mode is Mode.EAGER,
        earlier=(earlier.paddle,) if mode is Mode.EAGER else (),
    )
    return recognise(evidence, bundled_reach)


def _confirmed_script(study: Study, name: str, lab: Laboratory) -> str:
    """Raises `NotAloneError` unless it fails in the same way, in a Python with no paddlegrid."""
    place, reference = study.fault.place, study.fault.reference
    setup = lab.setup(place.environment)
    venv, environment = setup.venv, setup.venv.environment
    variables = paddle_variables(environment.device, environment.ir, place.mode)
    column = Column(
        environment.id,
        environment.device,
        venv.paddle,
        environment.ir,
        place.mode,
        environment.python,
        venv.version("numpy"),
        env=tuple(map("=".join, environment.variables)),
        facts={"variables": " ".join(map("=".join, variables.items()))},
    )
    try:
        return confirmed_script(
            Row(f"fuzz::{name}", {}, study.program.source),
            column,
            study.result,
            venv,
            other_release=lab.setup(reference.environment).venv.paddle if reference else "",
            hang_limit=setup.request.time_limit,
        )
    except NoTestError as error:
        raise NotAloneError(str(error)) from None
