"""The rows of `suite/test_edges.py`."""

import itertools
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import paddle

from paddlegrid.parity.api import catalog
from paddlegrid.parity.api.cases import Table, call_code, example_calls
from paddlegrid.parity.api.edges import learning
from paddlegrid.parity.api.edges.options import options_of
from paddlegrid.parity.api.edges.probes import Probe, around_example, on_every_operand, pilots
from paddlegrid.parity.api.edges.running import Prober
from paddlegrid.parity.api.recorder import Call
from paddlegrid.parity.api.surface import surface_of
from paddlegrid.parity.comparer import Parity
from paddlegrid.parity.compat.settings import device_in_use
from paddlegrid.parity.engine.errors import NotApplicableError
from paddlegrid.schema.releases import default_ir
from paddlegrid.schema.results import Stage
from paddlegrid.schema.surface import ApiKind, ApiSignature, ParameterKind
from paddlegrid.schema.traces import EagerObservation, Sketch


@dataclass(frozen=True, eq=False)
class Sweep:
    """See `suite/edges.toml` for the fields."""

    api: Table
    options: dict[str, list[str]]
    operators: list[str]
    calls: dict[str, list[str]]
    random: dict[str, list[str]]
    layers: dict[str, str]
    schedules: dict[str, str]
    left_out: list[str]

    @classmethod
    def read(cls, file: Path, api: Table) -> "Sweep":
        return cls(api, **tomllib.loads(file.read_text(encoding="utf-8")))

    def names(self) -> list[str]:
        barred = {*self.api.left_out, *self.api.random}
        return [name for name in self.api.names() if name not in barred]

    def function(self, parity: Parity, name: str) -> None:
        """A function, a method or a layer."""
        with self._probing(parity, name) as prober:
            options = list(options_of(catalog.resolve(name), self.options))
            calls = self._examples(parity, prober, name)
            grad, is_layer = name not in self.api.forward_only, catalog.is_layer(name)
            owner, _, last = name.rpartition(".")
            forms = [f"{name}({{}})", f"{name}({{}}, {{}})"]
            if owner == catalog.METHODS:
                forms = [f"{{}}.{last}()", f"{{}}.{last}({{}})"]
            elif is_layer:
                forms = [f"{name}()({{}})", f"{name}()({{}}, {{}})"]
            # Where one tensor will do, a second would be taken for an option.
            for code in forms:
                if prober.run(pilots(code), grad=grad):
                    prober.run(on_every_operand(code, () if is_layer else options), grad=grad)
                    break
            for call in calls:
                code = call_code(name, call).replace("self.layer", _escaped(call.layer))
                arrays = [eval(source, {"np": np}) for source in call.arguments.arrays]
                prober.run(around_example(code, arrays, options, is_layer=is_layer), grad=grad)

    def _examples(self, parity: Parity, prober: Prober, name: str) -> list[Call]:
        if not prober.can_record_examples:
            return []
        parity.trial.enter(Stage.EAGER, "in the docstring's example, in eager")
        calls = next(filter(None, example_calls(self.api, name)), [])
        return [calls[0], calls[-1]] if calls else []

    def operator(self, parity: Parity, code: str) -> None:
        with self._probing(parity) as prober:
            prober.run(on_every_operand(re.sub(r"\b[xy]\b", "{}", code)))

    def listed_calls(self, parity: Parity, topic: str) -> None:
        with self._probing(parity) as prober:
            prober.run(map(_listed, self.calls[topic]))

    def distribution(self, parity: Parity, name: str) -> None:
        with self._probing(parity, name) as prober:
            prober.run(map(_listed, self.random[name]), random=True)

    def first_weights(self, parity: Parity, name: str) -> None:
        with self._probing(parity, name) as prober:
            code = f"first_weights(lambda: {name}({self.layers[name]}))"
            prober.run([_listed(code)], random=True)

    def optimizer(self, parity: Parity, name: str) -> None:
        with self._probing(parity, name) as prober:
            base = Probe(f"steps({name})")
            options = options_of(catalog.resolve(name), self.options)
            prober.run([base, *(base.with_option(*option) for option in options)])

    def schedule(self, parity: Parity, name: str) -> None:
        with self._probing(parity, name) as prober:
            base = _listed(f"{name}({self.schedules[name]})")
            options = options_of(catalog.resolve(name), self.options)
            varied = [base, *(base.with_option(*option) for option in options)]
            prober.run(Probe(f"rates({one.code})") for one in varied)

    def public_names(self, parity: Parity, owner: str) -> None:
        """The names of a module or a class, and the parameters of each."""
        with self._probing(parity):
            tracer, found = parity.trial.tracer, surface_of(owner, declared_only=True)
            found = found or surface_of(owner)
            # A name may leave `__all__` and still be there. Which modules are attributes depends
            # on what has been imported.
            names = surface_of(owner).items()
            present = {
                name: Sketch("name") for name, one in names if one.kind is not ApiKind.MODULE
            }
            tracer.add(EagerObservation(owner, parts=present, may_grow=True))
            for name, signature in found.items():
                if signature.parameters is not None:
                    parts = _parameters(signature)
                    is_open = signature.is_lenient or signature.has(ParameterKind.DOUBLE_STAR)
                    tracer.add(
                        EagerObservation(
                            f"{owner}.{name}", parts=parts, may_grow=True, may_lack=is_open
                        )
                    )

    @contextmanager
    def _probing(self, parity: Parity, name: str = "") -> Iterator[Prober]:
        """The IR has next to no part in eager, so only a release's default one is swept."""
        if parity.trial.ir != default_ir(paddle.__version__) or device_in_use() != "cpu":
            raise NotApplicableError("the sweep runs on the CPU, on a release's default IR")
        if name and catalog.resolve(name) is None:
            parity.unsupported(f"this release has no {name}")
        with parity.trial.comparing():
            # The row leaves only a trace, and has no cell on its own release.
            parity.trial.inapplicable += 1
            yield Prober(parity.trial, learning.NAMES, self.left_out)


def _escaped(code: str) -> str:
    return code.replace("{", "{{").replace("}", "}}")


def _listed(code: str) -> Probe:
    return Probe(_escaped(code))


def _parameters(signature: ApiSignature) -> dict[str, Sketch]:
    parts = {}
    for one in (one for one in signature.parameters or () if not one.is_starred):
        parts[one.name] = Sketch("parameter")
        if one.default is not None:
            parts[f"{one.name}.default"] = Sketch("default", exact=one.default)
        # Nobody gives an operator's name by position.
        if one.name != "name":
            order = dict(zip(signature.positional, itertools.count(1), strict=False))
            position = str(order.get(one.name, "none: it is keyword-only"))
            parts[f"{one.name}.position"] = Sketch("position", exact=position)
    return parts
