"""Reads and rewrites the files of a saved model: `.json`, `.pdmodel` and `.pdiparams`."""

import json
import math
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from paddle.base.proto import framework_pb2

from paddlegrid.parity.compat.exports import model_file
from paddlegrid.schema.results import Frame
from paddlegrid.system.source import is_users_file

#: Values of `VarType.Type`, whose names differ between releases.
_TENSOR, _FEED, _FETCH = 7, 9, 10
_DTYPES = {0: "bool", 1: "int16", 2: "int32", 3: "int64", 4: "float16", 5: "float32"}
_DTYPES |= {6: "float64", 20: "uint8", 21: "int8", 22: "uint16", 23: "complex64", 24: "complex128"}
_FRAME = re.compile(r'File "(.*)", line (\d+), in (\S+)')
_IN_PADDLE = re.compile(r"(?:-packages|python)[/\\]paddle[/\\]")
#: An error has other words for an operator with no call stack, so a cut keeps this one.
_NO_STACK = ['  File "<model>", line 1, in forward', "    pass"]
#: A constant with more numbers than this is data, and no shape or axis.
_FEW = 8


@dataclass
class Node:
    """An operator of the outer block. A branch or a loop is one, with all that is inside it."""

    type: str
    reads: list[str]
    writes: list[str]
    #: The operator as its file has it, and those that only unpack its results.
    entries: list[Any]
    layer: str = ""
    frame: Frame | None = None

    @property
    def gives_sizes(self) -> bool:
        return self.type in ("shape", "shape64")


@dataclass
class SavedProgram:
    """What both formats have. Values go by name."""

    suffix: str
    nodes: list[Node] = field(default_factory=list)
    fetched: list[str] = field(default_factory=list)
    #: The name by which a user knows each input and each parameter.
    inputs: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)
    #: The values that can be fed and fetched.
    tensors: set[str] = field(default_factory=set)

    def written(self, nodes: list[Node], feeds: list[str], fetches: list[str]) -> bytes:
        """A program of these nodes, with no path or layer name in it."""
        raise NotImplementedError

    def holds_values(self, nodes: list[Node]) -> bool:
        """Whether an attribute of these nodes is a table of the user's."""
        raise NotImplementedError

    def feed_names(self, feeds: list[str]) -> list[str]:
        return [f"feed{number}" for number in range(len(feeds))]

    def in_fetch_order(self, values: Iterable[str]) -> list[str]:
        """`jit.load` returns these results of a `.pdmodel` first, whatever their columns."""
        return sorted(values, key=lambda name: not name.startswith("save_infer_model/scale_"))


def read_program(prefix: str) -> SavedProgram:
    file = Path(model_file(prefix))
    return (_Json if file.suffix == ".json" else _Proto)(file.read_bytes())


class _Json(SavedProgram):
    def __init__(self, data: bytes) -> None:
        super().__init__(".json")
        self._file = json.loads(data)
        self._block = self._file["program"]["regions"][0]["blocks"][0]
        self._types: dict[str, Any] = {}
        self._parameter_entries: dict[str, Any] = {}
        writers: dict[str, Node] = {}
        for op in self._block["ops"]:
            results = [op["O"]] if op["#"] == "p" else op["O"]
            made = {f"%{one['%']}": one["TT"] for one in results if one["%"]}
            self._types |= made
            if op["#"] == "p":
                (value,) = made
                self.parameters[value], self._parameter_entries[value] = op["A"][3], op
                continue
            attributes = {one["N"]: one["AT"].get("D") for one in op["A"]}
            reads = [f"%{one['%']}" for part in _nested(op) for one in part["I"]]
            reads = [value for value in reads if value in self._types and value not in made]
            if op["#"] == "1.data":
                self.inputs |= dict.fromkeys(made, attributes["name"])
            elif op["#"] == "1.fetch":
                self.fetched += reads
            elif op["#"] == "0.split" and reads[0] in writers:
                writers[reads[0]].entries.append(op)
                writers[reads[0]].writes += made
            else:
                layer = attributes.get("struct_name", "")
                writes = [*made, *(value for value in _overwritten(op) if value in reads)]
                self.nodes.append(Node(op["#"].partition(".")[2], reads, writes, [op], layer))
                writers |= dict.fromkeys(made, self.nodes[-1])
        self.tensors = {name for name, kind in self._types.items() if kind["#"] == "0.t_dtensor"}

    def written(self, nodes: list[Node], feeds: list[str], fetches: list[str]) -> bytes:
        reads = {value for node in nodes for value in node.reads}
        ops = [entry for value, entry in self._parameter_entries.items() if value in reads]
        ops += map(self._feed, feeds, self.feed_names(feeds))
        for entry in (json.loads(json.dumps(one)) for node in nodes for one in node.entries):
            for part in _nested(entry):
                part["A"] = [one for one in part["A"] if one["N"] != "struct_name"]
            ops.append(entry)
        ops += (self._fetch(value, column) for column, value in enumerate(fetches))
        region = self._file["program"]["regions"][0] | {"blocks": [self._block | {"ops": ops}]}
        whole = self._file | {"program": {"regions": [region]}}
        return json.dumps(whole, separators=(",", ":")).encode()

    def _feed(self, value: str, name: str) -> Any:
        kind = self._types[value]
        short = kind["D"][0]["#"].removeprefix("0.t_")
        words = {"f": "float", "i": "int", "ui": "uint", "bf": "bfloat", "c": "complex"}
        dtype = re.sub(r"^[a-z]+(?=\d)", lambda found: words[found[0]], short)
        attributes = [
            _attribute("name", "0.a_str", name),
            _attribute("shape", "1.a_intarray", kind["D"][1]),
            _attribute("dtype", "1.a_dtype", dtype),
            _attribute("place", "1.a_place", [0, 0, ""]),
        ]
        result = {"%": int(value[1:]), "TT": kind}
        return {
            "#": "1.data",
            "A": attributes,
            "I": [],
            "O": [result],
            "OA": _true("stop_gradient"),
        }

    def _fetch(self, value: str, column: int) -> Any:
        name = _attribute("name", "0.a_str", f"fetch_name_{column}")
        return {
            "#": "1.fetch",
            "A": [name, _attribute("col", "0.a_i32", column)],
            "I": [{"%": int(value[1:])}],
            "O": [{"%": 10**8 + column, "TT": self._types[value]}],
            "OA": _true("persistable", "stop_gradient"),
        }

    def holds_values(self, nodes: list[Node]) -> bool:
        parts = (part for node in nodes for part in _nested(node.entries[0]))
        held = (one["AT"].get("D") for part in parts for one in part["A"])
        return any(isinstance(values, list) and len(values) > _FEW for values in held)


def _nested(op: Any) -> Iterator[Any]:
    yield op
    for block in (block for region in op.get("regions", ()) for block in region.get("blocks", ())):
        for inner in block["ops"]:
            yield from _nested(inner)


def _overwritten(op: Any) -> list[str]:
    """A loop may have no result, and write to values from outside it instead."""
    targets = {"1.array_write_": 0, "1.increment_": 0, "1.assign_out_": 1}
    return [f"%{one['I'][targets[one['#']]]['%']}" for one in _nested(op) if one["#"] in targets]


def _attribute(name: str, kind: str, value: Any) -> Any:
    return {"AT": {"#": kind, "D": value}, "N": name}


def _true(*names: str) -> list[Any]:
    return [_attribute(name, "0.a_array", [{"#": "0.a_bool", "D": True}]) for name in names]


class _Proto(SavedProgram):
    def __init__(self, data: bytes) -> None:
        super().__init__(".pdmodel")
        self._program = framework_pb2.ProgramDesc.FromString(data)
        blocks = self._program.blocks
        self.tensors = {var.name for var in blocks[0].vars if var.type.type == _TENSOR}
        for var in (var for block in blocks for var in block.vars):
            if var.persistable and var.type.type == _TENSOR:
                self.parameters[var.name] = var.name
        outer = {var.name for var in blocks[0].vars} | self.parameters.keys()
        for op in blocks[0].ops:
            slots = (slot for part in self._nested(op) for slot in part.inputs)
            reads = [name for slot in slots for name in slot.arguments if name in outer]
            writes = [name for slot in op.outputs for name in slot.arguments]
            if op.type == "feed":
                self.inputs[writes[0]] = writes[0]
            elif op.type == "fetch":
                self.fetched += reads
            else:
                if op.type == "conditional_block":  # A branch that is not taken gives no values.
                    self.tensors -= set(writes)
                kind = "if" if op.type == "select_input" else op.type
                writes = [name for name in writes if name not in self.parameters]
                self.nodes.append(Node(kind, reads, writes, [op], frame=_users_frame(op)))

    def _nested(self, op: Any) -> Iterator[Any]:
        yield op
        for index in _blocks_of(op):
            for inner in self._program.blocks[index].ops:
                yield from self._nested(inner)

    def feed_names(self, feeds: list[str]) -> list[str]:
        return feeds

    def written(self, nodes: list[Node], feeds: list[str], fetches: list[str]) -> bytes:
        cut = framework_pb2.ProgramDesc()
        cut.CopyFrom(self._program)
        parts = [part for node in nodes for part in self._nested(node.entries[0])]
        slots = (slot for part in parts for slot in (*part.inputs, *part.outputs))
        names = {*feeds, *(name for slot in slots for name in slot.arguments)}
        inner = {index for part in parts for index in _blocks_of(part)}
        for block, whole in zip(cut.blocks, self._program.blocks, strict=True):
            del block.vars[:]
            block.vars.extend(var for var in whole.vars if var.name in names)
            if block.idx not in inner:
                del block.ops[:]
        block = cut.blocks[0]
        for name, kind in (("feed", _FEED), ("fetch", _FETCH)):
            block.vars.add(name=name, persistable=True).type.type = kind
        # `jit.load` ignores the columns, and takes the last feed first.
        block.ops.extend([_port("feed", "feed", name, n) for n, name in enumerate(feeds)][::-1])
        block.ops.extend(node.entries[0] for node in nodes)
        block.ops.extend(_port("fetch", name, "fetch", n) for n, name in enumerate(fetches))
        for attribute in (one for block in cut.blocks for op in block.ops for one in op.attrs):
            if attribute.name == "op_callstack" and attribute.strings:
                attribute.strings[:] = _NO_STACK
            elif attribute.name == "op_namescope":
                attribute.s = "/"
        kinds = {part.type for part in parts}
        del cut.op_version_map.pair[:]
        pairs = self._program.op_version_map.pair
        cut.op_version_map.pair.extend(pair for pair in pairs if pair.op_name in kinds)
        return bytes(cut.SerializeToString())

    def holds_values(self, nodes: list[Node]) -> bool:
        parts = (part for node in nodes for part in self._nested(node.entries[0]))
        held = (one for part in parts for one in part.attrs if one.name != "op_callstack")
        lists = (value for one in held for _, value in one.ListFields())
        return any(hasattr(values, "append") and len(values) > _FEW for values in lists)


def _blocks_of(op: Any) -> list[int]:
    return [one.block_idx for one in op.attrs if one.HasField("block_idx")]


def _port(kind: str, source: str, target: str, column: int) -> Any:
    op = framework_pb2.OpDesc(type=kind)
    op.inputs.add(parameter="X", arguments=[source])
    op.outputs.add(parameter="Out", arguments=[target])
    op.attrs.add(name="col", type=framework_pb2.INT, i=column)
    return op


def _users_frame(op: Any) -> Frame | None:
    stack = "\n".join(
        line for one in op.attrs if one.name == "op_callstack" for line in one.strings
    )
    frames = [Frame(file, int(line), name) for file, line, name in _FRAME.findall(stack)]
    for frame in reversed(frames):
        # Further out is only the line that exports the model.
        if _IN_PADDLE.search(frame.file) and frame.function in ("save", "save_inference_model"):
            break
        if is_users_file(frame.file) and not _IN_PADDLE.search(frame.file):
            return frame
    return None


class Weight(NamedTuple):
    array: Any
    #: As the file has it, with its header.
    entry: memoryview


def read_weights(prefix: str, program: SavedProgram) -> dict[str, Weight]:
    """The file holds no names. Its tensors are in the order of the program's sorted parameters."""
    if not program.parameters:
        return {}
    data, at = memoryview(np.memmap(f"{prefix}.pdiparams", mode="r").data), 0
    weights = {}
    for name in sorted(set(program.parameters.values())):
        _, levels, _, size = struct.unpack_from("<IQIi", data, at)
        if levels:
            raise ValueError(f"the parameter {name} is no plain tensor")
        start = at + struct.calcsize("<IQIi") + size
        header = framework_pb2.VarType.TensorDesc.FromString(bytes(data[start - size : start]))
        array = np.frombuffer(data, _DTYPES[header.data_type], math.prod(header.dims), start)
        end = start + array.nbytes
        weights[name], at = Weight(array.reshape(tuple(header.dims)), data[at:end]), end
    if at != len(data):
        raise ValueError("the file of weights holds more than the program's parameters")
    return weights
