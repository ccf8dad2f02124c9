"""From a function with buffers to one on tensors that does the same. This is trusted.

It raises UnsupportedOp for whatever it cannot translate exactly. Which view a memref is must be evident from the
text, so a branch or a loop may not choose between buffers.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.memref import LINALG_ON_BUFFERS, TRANSLATED, UNWRITTEN_MEMORY, is_buffer
from tosa_verify.dialects.memref.layouts import Placement
from tosa_verify.dialects.memref.overlap import are_apart, ignores_old_contents, may_read_own_writes
from tosa_verify.dialects.memref.reuse import without_reuse
from tosa_verify.dialects.memref.signatures import check_signature
from tosa_verify.dialects.memref.views import (
    CAST,
    COLLAPSE,
    EXPAND,
    INDEX,
    SLICE,
    Allocation,
    Memory,
    Origin,
    View,
    kept_axes,
    window,
)
from tosa_verify.dialects.memref.writes import accesses
from tosa_verify.ir import (
    Block,
    ElementType,
    Graph,
    IllegalOp,
    Op,
    Spec,
    TensorType,
    UnsupportedOp,
    Value,
    element_type,
)
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.types import MemRefType

_STEPS = {
    "memref.cast": CAST,
    "memref.subview": SLICE,
    "memref.collapse_shape": COLLAPSE,
    "memref.expand_shape": EXPAND,
}


class OnTensors(NamedTuple):
    """A translated function. Each memref among its inputs and results has become the tensor that it holds.

    `faults` are the ops that are undefined wherever they run, such as a use after a free. Each has become a failing
    assertion. `overlaps` are the ops that may read what they write. Each reads all its operands first, which is only
    one of the things that it may do.
    """

    graph: Graph
    overwritten: dict[int, Value]  # what each argument that may be written holds at the end, by its position
    arguments: dict[int, View]
    results: dict[int, View]
    faults: list[UnsupportedOp]
    overlaps: list[UnsupportedOp]


class Promises(NamedTuple):
    """What the callers of a function count on, beyond its signature. Breaking one is a fault.

    It never writes the arguments at the positions `read_only`. `alignments` has the least one of some of its results.
    """

    read_only: frozenset[int] = frozenset()
    alignments: Mapping[int, int] = {}


def on_tensors(graph: Graph, promises: Promises | None = None) -> OnTensors:
    return _Translation(graph, promises or Promises()).translated()


def for_a_run(graph: Graph) -> Graph:
    """The function on tensors. After its own results, it returns each memref argument that it may write."""
    function = on_tensors(graph)
    for fault in function.overlaps:
        raise fault
    left = [tensor for position, tensor in function.overwritten.items() if is_buffer(graph.inputs[position])]
    return replace(function.graph, outputs=(*function.graph.outputs, *left))


def _line(op: Op) -> str:
    return f"the {op.label} at line {op.location.line}" if op.location else f"a {op.label}"


def _memref_type(op: Op, value: Value) -> MemRefType:
    if not isinstance(value.type, MemRefType):
        raise UnsupportedOp(op, f"the type {value.type} is not modelled")
    return value.type


def _natural_alignment(declared: MemRefType) -> int:
    """That of one element, which a buffer has if it states none."""
    size = -(-declared.tensor.element.bits // 8)
    return 1 << max(size - 1, 0).bit_length()


def _contents(op: Op, value: Value) -> Value:
    """A new value for what a memref holds."""
    return Value(_memref_type(op, value).tensor, value.name)


class _Translation:
    def __init__(self, graph: Graph, promises: Promises) -> None:
        self._graph, self._promises = graph, promises
        self._read_only = {value for n, value in enumerate(graph.inputs) if n in promises.read_only}
        self._function = Op("func.func", (), (), location=graph.location)
        self._memory = Memory(self._function)
        self._views: dict[Value, View] = {}
        self._replaced: dict[Value, Value] = {}
        self._of_tensors: dict[Value, View] = {}  # what `to_buffer` has made of each
        self._only_in_buffers: set[Allocation] = set()  # those of arguments that nothing reads as a tensor
        # Views that are made alike are one View, so that an op is seen to work in place.
        self._made: dict[Hashable, View] = {}
        self._equal: dict[Value, Value] = {}  # the first index that was computed in the same way
        self._first: dict[Hashable, Value] = {}
        self._faults: list[UnsupportedOp] = []
        self._overlaps: list[UnsupportedOp] = []
        ops = [inner for op in graph.ops for inner in op.walk() if BUILT_IN.role(inner) is not Role.SIZE]
        # A writable `to_buffer` outside all regions is the one use of a tensor that follows later writes to its buffer.
        sharing = {
            op
            for op in graph.ops
            if op.name == "bufferization.to_buffer" and "read_only" not in op.attributes
        }
        yielded = [value for op in ops for block in op.regions for value in block.results]
        self._used = {*(value for op in ops for value in op.operands), *yielded, *graph.outputs}
        taken = [value for op in ops if op not in sharing for value in op.operands]
        self._read_as_tensors = {*taken, *yielded, *graph.outputs}

    def translated(self) -> OnTensors:
        graph, function = self._graph, self._function
        inputs = tuple(_contents(function, value) if is_buffer(value) else value for value in graph.inputs)
        for value, tensor in zip(graph.inputs, inputs, strict=True):
            if is_buffer(value):
                allocation = self._allocate(function, value, Origin.ARGUMENT, tensor).allocation
                allocation.is_read_only = value in self._read_only
        self._translate(graph.ops)
        self._memory.cause = ending = Op("func.return", (), (), location=graph.location)
        outputs = tuple(self._returned(ending, n, value) for n, value in enumerate(graph.outputs))
        arguments = {
            position: view
            for position, value in enumerate(graph.inputs)
            if (view := self._views.get(value) or self._of_tensors.get(value))
        }
        overwritten = {
            position: self._read(ending, view)
            for position, view in arguments.items()
            if view.allocation.written_by or view.allocation.given_away_by
        }
        results = {n: self._views[value] for n, value in enumerate(graph.outputs) if is_buffer(value)}
        graph = replace(graph, inputs=inputs, ops=without_reuse(self._memory.ops), outputs=outputs)
        return OnTensors(graph, overwritten, arguments, results, self._faults, self._overlaps)

    def _returned(self, ending: Op, position: int, value: Value) -> Value:
        if not is_buffer(value):
            return self._value(value)
        view = self._views[value]
        if view.allocation.origin is Origin.STACK:
            self._fault(ending, "a result is not on the stack")
        # Of other memory the alignment is not known. The signatures' pairing rejects such a change of origin.
        is_known = view.allocation.origin in (Origin.HEAP, Origin.GLOBAL)
        if is_known and view.allocation.alignment % (promised := self._promises.alignments.get(position, 1)):
            self._fault(ending, f"result {position} is aligned to {promised} bytes, as it was")
        return self._read(ending, view)

    def _returns_only_scalars(self) -> bool:
        return all(isinstance(value.type, ElementType) for value in self._graph.outputs)

    def _value(self, value: Value) -> Value:
        return self._replaced.get(value, value)

    def _values(self, values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(map(self._value, values))

    def _translate(self, ops: Sequence[Op]) -> None:
        for op in ops:
            self._memory.cause = op
            if op.name in TRANSLATED:
                check_signature(op)
                _HANDLERS[op.name](self, op)
            elif op.name == "scf.for":
                self._loop(op)
            elif op.name == "scf.if":
                self._branch(op)
            else:
                self._other(op)

    # --- Lifetimes and permissions

    def _fault(self, op: Op, condition: str) -> None:
        """`op` breaks the condition whenever it runs."""
        self._faults.append(UnsupportedOp(op, f"it breaks the condition that {condition}"))
        never = self._memory.emit("arith.constant", (), Value(element_type("i1")), {"value": 0})
        self._memory.ops.append(Op("cf.assert", (never,), (), {"msg": condition}, (), op.location, op.label))

    def _check_alive(self, op: Op, view: View) -> None:
        if freeing := view.allocation.freed_by:
            self._fault(op, f"a buffer is not used after {_line(freeing)} has freed it")

    def _read_all(self, op: Op, view: View) -> Value:
        self._read(op, view)
        return self._memory.read_all(view)

    def _write_all(self, op: Op, view: View, tensor: Value) -> None:
        self._write(op, view, self._memory.to_write_all(view, tensor))

    def _check_unshared(self, op: Op, allocation: Allocation) -> None:
        if sharing := allocation.shared_by or allocation.cloned_by:
            raise UnsupportedOp(op, f"a write after {_line(sharing)} is not modelled")

    def _read(self, op: Op, view: View) -> Value:
        self._check_alive(op, view)
        if view.allocation.given_away_by:
            raise UnsupportedOp(
                view.allocation.given_away_by, "a later use of a writable buffer is not modelled"
            )
        return self._memory.read(view)

    def _write(self, op: Op, view: View, tensor: Value) -> None:
        allocation = view.allocation
        self._check_alive(op, view)
        self._check_unshared(op, allocation)
        if allocation.origin is Origin.GLOBAL:
            self._fault(op, "a constant global is not written")
        if allocation.is_read_only:
            self._fault(op, "an argument with bufferization.writable = false is not written")
        if allocation.origin is Origin.TENSOR and allocation not in self._only_in_buffers:
            raise UnsupportedOp(
                op, "a write to the buffer of a tensor that is read-only, or has other uses, is not modelled"
            )
        allocation.written_by = op
        self._memory.write(view, tensor)

    def _allocate(self, op: Op, value: Value, origin: Origin, tensor: Value) -> View:
        declared = _memref_type(op, value)
        if declared.layout is not None and op.name in ("memref.alloc", "memref.alloca", "memref.get_global"):
            raise UnsupportedOp(op, "a new buffer with a layout is not modelled")
        alignment = op.attributes.get("alignment") or _natural_alignment(declared)
        view = View(
            Allocation(origin, self._memory.depth, alignment), tensor, Placement.declared_by(declared)
        )
        if view.placement.repeats_elements():
            raise UnsupportedOp(op, f"the layout of a {declared} overlaps itself, which is not modelled")
        self._memory.assume(view, tensor)
        self._views[value] = view
        return view

    def _alloc(self, op: Op) -> None:
        garbage = self._memory.emit(
            "tensor.empty", self._values(op.operands), _contents(op, op.results[0]), UNWRITTEN_MEMORY
        )
        self._allocate(op, op.results[0], Origin.HEAP if op.name == "memref.alloc" else Origin.STACK, garbage)

    def _get_global(self, op: Op) -> None:
        self._allocate(op, op.results[0], Origin.GLOBAL, self._value(op.operands[0]))

    def _clone(self, op: Op) -> None:
        source = self._views[op.operands[0]]
        tensor = self._memory.cast(self._read_all(op, source), _memref_type(op, op.results[0]).tensor)
        clone = self._allocate(op, op.results[0], Origin.HEAP, tensor)
        source.allocation.cloned_by = clone.allocation.cloned_by = op

    def _dealloc(self, op: Op) -> None:
        view = self._views[op.operands[0]]
        allocation = view.allocation
        if allocation.origin is not Origin.HEAP:
            self._fault(
                op, f"the function frees only what it has allocated, and not {allocation.origin.value}"
            )
        elif allocation.depth != self._memory.depth or not view.is_whole:
            raise UnsupportedOp(
                op, "only a free of a whole buffer, in the block that allocates it, is modelled"
            )
        elif allocation.shared_by:
            raise UnsupportedOp(op, f"a free after {_line(allocation.shared_by)} is not modelled")
        else:
            self._check_alive(op, view)
            allocation.freed_by = op

    # --- Between tensors and buffers

    def _to_buffer(self, op: Op) -> None:
        tensor, declared = self._value(op.operands[0]), _memref_type(op, op.results[0])
        if tensor.type != declared.tensor:
            raise UnsupportedOp(op, "it is not modelled with a change of shape or element type")
        (original,), (result,) = op.operands, op.results
        if earlier := self._of_tensors.get(original):
            if not earlier.placement.has_type(declared):
                raise UnsupportedOp(op, "two layouts for the buffer of one tensor are not modelled")
            self._views[result] = earlier
            return
        view = self._allocate(op, result, Origin.TENSOR, tensor)
        view.allocation.is_read_only = original in self._read_only
        if not self._memory.depth:
            self._of_tensors[original] = view
            if original in self._graph.inputs and original not in self._read_as_tensors:
                self._only_in_buffers.add(view.allocation)

    def _to_tensor(self, op: Op) -> None:
        view, (result,) = self._views[op.operands[0]], op.results
        self._replaced[result] = self._memory.cast(self._read_all(op, view), result.type)
        if result in self._used:
            if view.allocation.origin is Origin.STACK and not self._returns_only_scalars():
                raise UnsupportedOp(
                    op, "a tensor on the stack, which the function may return, is not modelled"
                )
            view.allocation.shared_by = op
            if "writable" in op.attributes:
                if view.allocation.origin in (Origin.GLOBAL, Origin.TENSOR):
                    raise UnsupportedOp(op, f"making {view.allocation.origin.value} writable is not modelled")
                if view.allocation.is_read_only:
                    raise UnsupportedOp(op, "making a read-only argument writable is not modelled")
                view.allocation.given_away_by = op

    def _materialize(self, op: Op) -> None:
        tensor, destination = self._values(op.operands)
        if op.results:
            self._replaced[op.results[0]] = self._memory.cast(
                self._memory.overwritten(destination, tensor), op.results[0].type
            )
            return
        view = self._views[destination]
        # After the last op of a function that returns no tensor, no tensor is left that could share the buffer.
        if op is self._graph.ops[-1] and self._returns_only_scalars() and view.is_whole:
            view.allocation.shared_by = view.allocation.given_away_by = None
        self._write_all(op, view, self._memory.overwritten(view.outline, tensor))

    # --- Views

    def _view(self, op: Op) -> None:
        parent, (result,) = self._views[op.operands[0]], op.results
        declared, name, operands = _memref_type(op, result), _STEPS[op.name], self._values(op.operands[1:])
        outline = _contents(op, result)
        step = Op(name, (parent.outline, *operands), (outline,), op.attributes, (), op.location, op.label)
        try:
            BUILT_IN.check(step, Spec())
        except IllegalOp as fault:
            raise UnsupportedOp(op, fault.reason) from None
        placement = self._placement(op, parent, step, declared.tensor)
        if not placement.has_type(declared):
            raise UnsupportedOp(op, f"its result is not known to have the layout of a {declared}")
        if name == CAST and declared.tensor == parent.type:
            self._views[result] = parent
            return
        key = parent, name, tuple(op.attributes.items()), self._firsts(operands), declared.tensor
        if key not in self._made:
            self._memory.ops.append(step)  # which makes the run undefined if the view does not fit its parent
            self._made[key] = View(parent.allocation, outline, placement, parent, step)
        self._views[result] = self._made[key]

    def _placement(self, op: Op, parent: View, step: Op, made: TensorType) -> Placement:
        shape = made.shape or ()
        if step.name == CAST:
            return parent.placement
        if step.name == SLICE:
            kept = kept_axes(window(step)[1], shape)
            assert kept is not None  # the step is as declared
            offsets, sizes, strides = (step.attributes[name] for name in ("offsets", "sizes", "strides"))
            return parent.placement.sliced(offsets, sizes, strides, kept)
        if step.name == EXPAND:
            return parent.placement.expanded(step.attributes["reassociation"], shape)
        collapsed = parent.placement.collapsed(step.attributes["reassociation"])
        if collapsed is None:
            raise UnsupportedOp(op, "it merges axes that may have gaps between them, which is not modelled")
        return collapsed

    def _firsts(self, values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(self._equal.get(value, value) for value in values)

    def _dim(self, op: Op) -> None:
        operands = [self._views[op.operands[0]].outline, self._value(op.operands[1])]
        self._memory.emit("tensor.dim", operands, op.results[0])
        self._note_index(self._memory.ops[-1])

    def _note_index(self, op: Op) -> None:
        """The same op on the same operands gives the same index."""
        is_plain = op.name in BUILT_IN and BUILT_IN[op.name].traits.pure and not op.regions
        if is_plain and op.name != "linalg.index" and [value.type for value in op.results] == [INDEX]:
            key = op.name, repr(op.attributes), self._firsts(op.operands)
            self._equal[op.results[0]] = self._first.setdefault(key, op.results[0])

    # --- Reads and writes

    def _place(self, op: Op, view: View, index: Sequence[Value]) -> list[Value]:
        if len(index) != len(view.shape):
            raise UnsupportedOp(op, f"it has {len(index)} indices for {len(view.shape)} axes")
        return self._memory.place(view, self._values(index))

    def _load(self, op: Op) -> None:
        view = self._views[op.operands[0]]
        index = self._place(op, view, op.operands[1:])
        self._memory.emit("tensor.extract", [self._read(op, view.frame), *index], op.results[0])

    def _store(self, op: Op) -> None:
        scalar, view = self._value(op.operands[0]), self._views[op.operands[1]]
        index, frame = self._place(op, view, op.operands[2:]), view.frame
        operands = [scalar, self._read(op, frame), *index]
        self._write(
            op, frame, self._memory.emit("tensor.insert", operands, Value(frame.type, frame.outline.name))
        )

    def _copy(self, op: Op) -> None:
        source, destination = (self._views[value] for value in op.operands)
        if source.uncast is destination.uncast:
            self._check_alive(op, source)
            return
        if not are_apart(source, destination):
            self._overlaps.append(UnsupportedOp(op, "a copy between views that may overlap is not modelled"))
        tensor = self._read_all(op, source)
        if destination.kind == SLICE:  # `insert_slice` compares the sizes
            self._write(op, destination, self._memory.cast(tensor, destination.type))
        else:
            self._write_all(op, destination, self._memory.overwritten(destination.outline, tensor))

    def _linalg(self, op: Op) -> None:
        (body,), views = op.regions, [self._views.get(value) for value in op.operands]
        outs = [self._views[value] for value in op.operands[-len(body.results) :]]
        loaded = [self._views[value] for value in op.uses()[len(op.operands) :] if is_buffer(value)]
        loads_an_out = any(not are_apart(view, out) for view in loaded for out in outs)
        if loads_an_out or may_read_own_writes(body, views):
            self._overlaps.append(UnsupportedOp(op, "an operand that may overlap an output is not modelled"))
        for argument, value, view in zip(body.arguments, op.operands, views, strict=True):
            self._replaced[argument] = self._read_all(op, view) if view else self._value(value)
        for position, view in enumerate(views):
            # Otherwise the result would seem to depend on all that a reused buffer has held, which hides cuts.
            if view and view.is_whole and ignores_old_contents(body, position):
                self._replaced[body.arguments[position]] = view.outline
        self._translate(body.ops)
        self._memory.cause = op
        for view, tensor in zip(outs, body.results, strict=True):
            self._write_all(op, view, self._value(tensor))

    # --- Regions

    def _prepare(self, op: Op) -> list[View]:
        """A whole view of each allocation that the regions of `op` write. It has the shape in which they do so."""
        found = accesses(op)
        carried: dict[Allocation, View] = {}
        for view in (self._views[value] for value in found.written if value in self._views):
            carried.setdefault(view.allocation, next(v for v in view.frame.lineage() if v.is_whole).frame)
        # A reshape of what they only read is done once, out here.
        for view in (self._views[value] for value in found.loaded if value in self._views):
            if view.allocation not in carried:
                self._memory.read(view.frame)
        return list(carried.values())

    def _region(
        self, op: Op, block: Block, carried: Sequence[View], starts: Sequence[Value] = ()
    ) -> tuple[Memory, list[Value]]:
        """The block's ops, and what the `carried` views hold after them. Any `starts` are what they hold before."""
        outer, made = self._memory, len(self._made)
        self._memory = inner = Memory(op, outer)
        if op.attributes.get("parallel"):
            inner.contested |= {view.allocation for view in carried}
        for view, start in zip(carried, starts, strict=False):
            inner.assume(view, start)
        self._translate(block.ops)
        inner.cause = op
        ends = [inner.read(view) for view in carried]
        self._memory = outer
        while len(self._made) > made:  # those views go out of scope
            self._made.popitem()
        allowed = {view.allocation for view in carried}
        if any(each.depth <= outer.depth and each not in allowed for each in inner.changed):
            raise UnsupportedOp(op, "a write to a buffer inside this region is not modelled")
        return inner, ends

    def _finish(self, op: Op, made: Op, carried: Sequence[View]) -> None:
        """`made` gets a further result for each of the `carried` views."""
        ends = [Value(view.type, view.outline.name) for view in carried]
        self._memory.ops.append(replace(made, results=(*made.results, *ends)))
        for view, end in zip(carried, ends, strict=True):
            self._check_unshared(op, view.allocation)  # the next trip would write it again
            self._memory.write(view, end)

    def _plain(self, values: Sequence[Value]) -> tuple[Value, ...]:
        return self._values([value for value in values if not is_buffer(value)])

    def _loop(self, op: Op) -> None:
        """It carries the contents of what it writes. A memref that it carries must stay the same view."""
        if len(op.regions) != 1 or not any(map(is_buffer, (*op.uses(), *op.results))):
            self._other(op)
            return
        (body,) = op.regions
        lists = op.operands[3:], body.arguments[1:], body.results, op.results
        if len({tuple(value.type for value in values) for values in lists}) != 1:
            raise UnsupportedOp(op, "the values that it carries do not keep their types")
        memrefs = [row for row in zip(*lists, strict=True) if is_buffer(row[0])]
        for init, argument, _, result in memrefs:
            self._views[argument] = self._views[result] = self._views[init]
        carried = self._prepare(op)
        inits = [self._memory.read(view) for view in carried]
        starts = [Value(view.type, view.outline.name) for view in carried]
        inner, ends = self._region(op, body, carried, starts)
        if any(self._views[init].uncast is not self._views[last].uncast for init, _, last, _ in memrefs):
            raise UnsupportedOp(op, "a loop that passes another buffer to its next trip is not modelled")
        block = Block(
            (*self._plain(body.arguments), *starts), tuple(inner.ops), (*self._plain(body.results), *ends)
        )
        operands = (*self._plain(op.operands), *inits)
        self._finish(
            op, replace(op, operands=operands, results=self._plain(op.results), regions=(block,)), carried
        )

    def _branch(self, op: Op) -> None:
        """It yields the contents of what it writes. Its arms must yield the same view, or each a new buffer."""
        if not any(map(is_buffer, (*op.uses(), *op.results))):
            self._other(op)
            return
        types = {
            tuple(value.type for value in values) for values in (op.results, *(b.results for b in op.regions))
        }
        if len(op.regions) != 2 or len(types) != 1 or any(map(is_buffer, op.operands)):
            raise UnsupportedOp(op, "its two regions do not yield the types of its results")
        carried = self._prepare(op)
        arms = [self._region(op, block, carried) for block in op.regions]
        yields = [list(self._plain(block.results)) for block in op.regions]
        results, fresh, taken = list(self._plain(op.results)), {}, set[Allocation]()
        alignments: dict[Value, int] = {}
        for result, *yielded in zip(op.results, *(block.results for block in op.regions), strict=True):
            views = [self._views[value] for value in yielded if is_buffer(value)]
            if views and views[0] is views[1]:
                self._views[result] = views[0]
            elif views:
                if not all(self._is_new(view) and view.allocation not in taken for view in views):
                    raise UnsupportedOp(op, "a branch that chooses between buffers is not modelled")
                taken.update(view.allocation for view in views)
                fresh[result] = _contents(op, result)
                alignments[result] = min(view.allocation.alignment for view in views)
                for values, (inner, _), view in zip(yields, arms, views, strict=True):
                    values.append(inner.read(view))
        regions = tuple(
            Block(block.arguments, tuple(inner.ops), (*values, *ends))
            for block, (inner, ends), values in zip(op.regions, arms, yields, strict=True)
        )
        made = replace(
            op, operands=self._values(op.operands), results=(*results, *fresh.values()), regions=regions
        )
        self._finish(op, made, carried)
        for result, tensor in fresh.items():
            self._allocate(op, result, Origin.HEAP, tensor).allocation.alignment = alignments[result]

    def _is_new(self, view: View) -> bool:
        """Whether it is all of a buffer that a region has just allocated, and that nothing else has."""
        allocation = view.allocation
        is_untouched = not (allocation.freed_by or allocation.shared_by or allocation.cloned_by)
        is_inner = allocation.origin is Origin.HEAP and allocation.depth > self._memory.depth
        return is_inner and is_untouched and view.is_whole

    def _other(self, op: Op) -> None:
        """It has no memref among its operands and results. The regions of a modelled op may read buffers."""
        own = (*op.operands, *op.results, *(v for b in op.regions for v in (*b.arguments, *b.results)))
        if any(map(is_buffer, own)):
            raise UnsupportedOp(op, "it is not modelled on buffers")
        regions = []
        if op.regions:
            if op.name not in BUILT_IN and any(inner.name in TRANSLATED for inner in op.walk()):
                raise UnsupportedOp(op, "it is not modelled on buffers")
            self._prepare(op)
        for block in op.regions:
            inner, _ = self._region(op, block, ())
            regions.append(Block(block.arguments, tuple(inner.ops), self._values(block.results)))
        made = replace(op, operands=self._values(op.operands), regions=tuple(regions))
        if BUILT_IN.role(op) is Role.UNWRITTEN:
            made = replace(made, attributes={**op.attributes, **UNWRITTEN_MEMORY})
        self._memory.ops.append(made)
        self._note_index(made)


_HANDLERS: dict[str, Callable[[_Translation, Op], None]] = {
    "memref.alloc": _Translation._alloc,
    "memref.alloca": _Translation._alloc,
    "memref.dealloc": _Translation._dealloc,
    "memref.get_global": _Translation._get_global,
    **dict.fromkeys(_STEPS, _Translation._view),
    "memref.dim": _Translation._dim,
    "memref.load": _Translation._load,
    "memref.store": _Translation._store,
    "memref.copy": _Translation._copy,
    "bufferization.clone": _Translation._clone,
    "bufferization.to_buffer": _Translation._to_buffer,
    "bufferization.to_tensor": _Translation._to_tensor,
    "bufferization.materialize_in_destination": _Translation._materialize,
    LINALG_ON_BUFFERS: _Translation._linalg,
}
