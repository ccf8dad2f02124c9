"""What the translation knows at one op of a function, and the checks that each read and write of a buffer passes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.memref.layouts import Placement
from tosa_verify.dialects.memref.views import Allocation, Memory, Origin, View, element_bytes
from tosa_verify.ir import ElementType, Graph, Op, UnsupportedOp, Value, element_type
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.types import MemRefType


class Promises(NamedTuple):
    """What the callers of a function count on, beyond its signature. Breaking one is a fault.

    It never writes the arguments at the positions `read_only`. `results` has some results of another function, whose
    alignment its own must have.
    """

    read_only: frozenset[int] = frozenset()
    results: Mapping[int, View] = {}


def described(op: Op) -> str:
    return f"the {op.label} at line {op.location.line}" if op.location else f"a {op.label}"


def memref_type(op: Op, value: Value) -> MemRefType:
    if not isinstance(value.type, MemRefType):
        raise UnsupportedOp(op, f"the type {value.type} is not modelled")
    return value.type


def contents(op: Op, value: Value) -> Value:
    """A new value for what a memref holds."""
    return Value(memref_type(op, value).tensor, value.name)


class State:
    """`translate` appends the translation of some ops to the `memory`. The ops with regions call it for their bodies.

    `views` has the view that each memref names, and `replaced` the new value for a tensor or a scalar of the function.
    """

    def __init__(
        self, graph: Graph, promises: Promises, translate: Callable[[State, Sequence[Op]], None]
    ) -> None:
        self.graph, self.promises, self.translate = graph, promises, translate
        self.read_only = {value for n, value in enumerate(graph.inputs) if n in promises.read_only}
        self.function = Op("func.func", (), (), location=graph.location)
        self.memory = Memory(self.function)
        self.views: dict[Value, View] = {}
        self.replaced: dict[Value, Value] = {}
        self.of_tensors: dict[Value, View] = {}  # what `to_buffer` has made of each
        self.only_in_buffers: set[Allocation] = set()  # those of arguments that nothing reads as a tensor
        # Views that are made alike are one View, so that an op is seen to work in place.
        self.made: dict[Hashable, View] = {}
        self.equal: dict[Value, Value] = {}  # the first index that was computed in the same way
        self.first: dict[Hashable, Value] = {}
        self.faults: list[UnsupportedOp] = []
        self.overlaps: list[UnsupportedOp] = []
        ops = [inner for op in graph.ops for inner in op.walk() if BUILT_IN.role(inner) is not Role.SIZE]
        # A writable `to_buffer` outside all regions is the one use of a tensor that follows later writes to its buffer.
        sharing = {
            op
            for op in graph.ops
            if op.name == "bufferization.to_buffer" and "read_only" not in op.attributes
        }
        yielded = [value for op in ops for block in op.regions for value in block.results]
        self.used = {*(value for op in ops for value in op.operands), *yielded, *graph.outputs}
        taken = [value for op in ops if op not in sharing for value in op.operands]
        self.read_as_tensors = {*taken, *yielded, *graph.outputs}

    def value(self, value: Value) -> Value:
        return self.replaced.get(value, value)

    def values(self, values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(map(self.value, values))

    def returns_only_scalars(self) -> bool:
        return all(isinstance(value.type, ElementType) for value in self.graph.outputs)

    def fault(self, op: Op, condition: str) -> None:
        """`op` breaks the condition whenever it runs."""
        self.faults.append(UnsupportedOp(op, f"it breaks the condition that {condition}"))
        never = self.memory.emit("arith.constant", (), Value(element_type("i1")), {"value": 0})
        self.memory.ops.append(Op("cf.assert", (never,), (), {"msg": condition}, (), op.location, op.label))

    def check_alive(self, op: Op, view: View) -> None:
        if freeing := view.allocation.freed_by:
            self.fault(op, f"a buffer is not used after {described(freeing)} has freed it")

    def check_unshared(self, op: Op, allocation: Allocation) -> None:
        if sharing := allocation.shared_by or allocation.cloned_by:
            raise UnsupportedOp(op, f"a write after {described(sharing)} is not modelled")

    def read(self, op: Op, view: View) -> Value:
        self.check_alive(op, view)
        if view.allocation.given_away_by:
            raise UnsupportedOp(
                view.allocation.given_away_by, "a later use of a writable buffer is not modelled"
            )
        return self.memory.read(view)

    def read_all(self, op: Op, view: View) -> Value:
        self.read(op, view)
        return self.memory.read_all(view)

    def write(self, op: Op, view: View, tensor: Value) -> None:
        allocation = view.allocation
        self.check_alive(op, view)
        self.check_unshared(op, allocation)
        if allocation.origin is Origin.GLOBAL:
            self.fault(op, "a constant global is not written")
        if allocation.is_read_only:
            self.fault(op, "an argument with bufferization.writable = false is not written")
        if allocation.origin is Origin.TENSOR and allocation not in self.only_in_buffers:
            raise UnsupportedOp(
                op, "a write to the buffer of a tensor that is read-only, or has other uses, is not modelled"
            )
        allocation.written_by = op
        self.memory.write(view, tensor)

    def write_all(self, op: Op, view: View, tensor: Value) -> None:
        self.write(op, view, self.memory.to_write_all(view, tensor))

    def allocate(self, op: Op, value: Value, origin: Origin, tensor: Value) -> View:
        declared = memref_type(op, value)
        if declared.layout is not None and op.name in ("memref.alloc", "memref.alloca", "memref.get_global"):
            raise UnsupportedOp(op, "a new buffer with a layout is not modelled")
        alignment = op.attributes.get("alignment") or element_bytes(declared.tensor.element)
        view = View(Allocation(origin, self.memory.depth, alignment), tensor, Placement.declared_by(declared))
        if view.placement.repeats_elements():
            raise UnsupportedOp(op, f"the layout of a {declared} overlaps itself, which is not modelled")
        self.memory.assume(view, tensor)
        self.views[value] = view
        return view
