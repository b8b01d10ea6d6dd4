"""Makes a model of some of a saved model's operators.

A *step* is an operator that depends on an input and gives a tensor. The others only make constants
or pack tensors into lists, and a cut takes along those that its steps need. Whatever else the steps
read is fed. Whatever they give that the rest of the model reads is fetched.
"""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from paddlegrid.parity.compat.saved_programs import Node, read_program, read_weights
from paddlegrid.schema.cuts import Operator


class Part(NamedTuple):
    nodes: list[Node]
    feeds: list[str]
    fetches: list[str]


class Cutter:
    def __init__(self, prefix: str) -> None:
        self.program = program = read_program(prefix)
        self.weights = read_weights(prefix, program)
        self.nodes = dict(enumerate(program.nodes, 1))
        self.steps: set[int] = set()
        #: The values that depend on an input, and those that depend on more than its shape.
        self._varying, self.data = set(program.inputs), set(program.inputs)
        # A loop, or the old format, can write to one name many times.
        self._writers: dict[str, list[int]] = defaultdict(list)
        for number, node in self.nodes.items():
            for value in node.writes:
                self._writers[value].append(number)
            if self._varying.intersection(node.reads):
                self._varying.update(node.writes)
                if program.tensors.intersection(node.writes):
                    self.steps.add(number)
            if self.data.intersection(node.reads) and not node.gives_sizes:
                self.data.update(node.writes)

    def operators(self) -> list[Operator]:
        used = {*self.program.fetched, *(v for node in self.nodes.values() for v in node.reads)}
        found = []
        for number in sorted(self.steps):
            node, names = self.nodes[number], self.program.parameters
            reads = [v for n in sorted(self._with_support([number])) for v in self.nodes[n].reads]
            after = {n for value in reads for n in self._writers[value] if n < number} & self.steps
            outputs = tuple(value for value in node.writes if value in used)
            parameters = tuple(dict.fromkeys(names[value] for value in reads if value in names))
            place = node.layer, node.frame
            found.append(
                Operator(number, node.type, outputs, parameters, *place, tuple(sorted(after)))
            )
        return found

    def _with_support(self, steps: Collection[int]) -> set[int]:
        kept, pending = set(steps), list(steps)
        while pending:
            reader = pending.pop()
            for value in self.nodes[reader].reads:
                new = {n for n in self._writers[value] if n < reader} - kept
                if value in self.program.tensors:
                    new -= self.steps
                kept |= new
                pending += new
        return kept

    def part(self, steps: Collection[int]) -> Part:
        """With no steps, it returns an input as it is."""
        if not steps:
            first = list(self.program.inputs)[:1]
            return Part([], first, first)
        kept = self._with_support(steps)
        nodes = [self.nodes[number] for number in sorted(kept)]
        feeds: dict[str, None] = {}
        made: dict[str, None] = {}
        for node in nodes:
            feeds |= dict.fromkeys(v for v in node.reads if v in self._varying and v not in made)
            made |= dict.fromkeys(node.writes)
        outside = (node for number, node in self.nodes.items() if number not in kept)
        wanted = {*self.program.fetched, *(value for node in outside for value in node.reads)}
        wanted &= self._varying & self.program.tensors
        return Part(nodes, list(feeds), self.program.in_fetch_order(v for v in made if v in wanted))

    def part_giving(self, values: list[str]) -> Part:
        """The start of the model, as far as it takes to compute these."""
        last = max(self._writers[value][0] for value in values)
        return self.part([n for n in self.steps | {last} if n <= last])._replace(fetches=values)

    def parameters_of(self, part: Part) -> list[str]:
        names = self.program.parameters
        return sorted({names[v] for node in part.nodes for v in node.reads if v in names})

    def save(self, part: Part, prefix: Path) -> bytes:
        """Returns the program."""
        prefix.parent.mkdir(parents=True, exist_ok=True)
        program = self.program.written(*part)
        prefix.with_suffix(self.program.suffix).write_bytes(program)
        if names := self.parameters_of(part):
            with prefix.with_suffix(".pdiparams").open("wb") as file:
                file.writelines(self.weights[name].entry for name in names)
        return program
