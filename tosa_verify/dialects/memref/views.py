"""Memory, as tensors.

An *allocation* is a piece of memory that overlaps no other. Its contents are a tensor, and each write makes a new
one. A *view* is a memref: an allocation, or a slice, a reshape or a cast of another view. For example,

    %v = memref.subview %a[2] [4] [1]
    memref.store %x, %v[%i]

gives `%a` the new contents `tensor.insert %x into %a[2 + %i]`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from math import gcd
from typing import Any

from tosa_verify.dialects.memref.layouts import Placement
from tosa_verify.ir import ElementType, Op, TensorType, Type, Value, element_type

INDEX = element_type("index")
SLICE, CAST, COLLAPSE, EXPAND = (
    f"tensor.{name}" for name in ("extract_slice", "cast", "collapse_shape", "expand_shape")
)
Entry = int | Value  # an offset, a size or a stride


def element_bytes(element: ElementType) -> int:
    """The distance between two elements. It is also the alignment of a buffer that states none."""
    size = -(-element.bits // 8)
    return 1 << max(size - 1, 0).bit_length()


class Origin(Enum):
    HEAP = "a new buffer"
    STACK = "a buffer on the stack"
    ARGUMENT = "an argument"
    GLOBAL = "a constant global"
    TENSOR = "the buffer of a tensor"


class Allocation:
    """`depth` counts the regions around the place where it is made. Its address is a multiple of `alignment`."""

    def __init__(self, origin: Origin, depth: int, alignment: int) -> None:
        self.origin, self.depth, self.alignment = origin, depth, alignment
        self.is_read_only = False  # an argument that is marked as not writable
        self.written_by: Op | None = None
        self.freed_by: Op | None = None
        self.shared_by: Op | None = None  # a `to_tensor`, whose result a later write would change
        self.cloned_by: Op | None = None  # a clone and its source may share their memory
        self.given_away_by: Op | None = None  # a `to_tensor` that lets bufferisation overwrite it


class View:
    """`step` is the op on tensors that makes its contents from those of its `parent`.

    `outline` is a tensor of its shape, which answers for its sizes and its bounds. Its elements do not matter.
    """

    def __init__(
        self,
        allocation: Allocation,
        outline: Value,
        placement: Placement,
        parent: View | None = None,
        step: Op | None = None,
    ) -> None:
        assert isinstance(outline.type, TensorType)
        self.allocation, self.outline, self.type, self.placement = (
            allocation,
            outline,
            outline.type,
            placement,
        )
        self.parent, self.step = parent, step
        self.shape: tuple[int | None, ...] = outline.type.shape or ()
        self.kind = step.name if step else None
        self.is_whole: bool = parent is None or (parent.is_whole and self.kind != SLICE)

    @property
    def alignment(self) -> int | None:
        """That of its first element, in bytes. None if its offset is not known."""
        offset = self.placement.offset
        if offset is None:
            return None
        return gcd(self.allocation.alignment, offset * element_bytes(self.type.element))

    def lineage(self) -> Iterator[View]:
        """This view, its parent, and so on."""
        view: View | None = self
        while view is not None:
            yield view
            view = view.parent

    @property
    def frame(self) -> View:
        """The nearest of its lineage that is no slice or cast. An index is followed that far."""
        return next(view for view in self.lineage() if view.kind not in (SLICE, CAST))

    @property
    def uncast(self) -> View:
        return next(view for view in self.lineage() if view.kind != CAST)


def window(step: Op) -> list[list[Entry]]:
    """The offsets, the sizes and the strides of a slice."""
    operands = iter(step.operands[1:])
    lists = (step.attributes[name] for name in ("offsets", "sizes", "strides"))
    return [[next(operands) if entry is None else entry for entry in entries] for entries in lists]


def kept_axes(sizes: Sequence[object], shape: Sequence[int | None]) -> list[int] | None:
    """The axes of a slice that its type, of `shape`, does not drop. None if it drops one that is not of size 1."""
    kept: list[int] = []
    for axis, size in enumerate(sizes):
        if len(kept) < len(shape) and shape[len(kept)] == (size if isinstance(size, int) else None):
            kept.append(axis)
        elif size != 1:
            return None
    return kept if len(kept) == len(shape) else None


class Memory:
    """The contents of all allocations at one point of a block, and the ops on tensors that the block has so far.

    Each new op gets the location and the name of `cause`, the op that is being translated.
    """

    def __init__(self, cause: Op, outer: Memory | None = None) -> None:
        self.cause, self.ops = cause, list[Op]()
        self.depth: int = outer.depth + 1 if outer else 0
        self._outer = outer
        # What the parallel loops around this block write.
        self.contested: frozenset[Allocation] = outer.contested if outer else frozenset()
        # The contents of some views of each allocation. The first view is whole, and gives those of all others.
        self._known: dict[Allocation, dict[View, Value]] = {}
        self.changed: set[Allocation] = set()

    def emit(
        self, name: str, operands: Sequence[Value], result: Value, attributes: Mapping[str, Any] = {}
    ) -> Value:
        self.ops.append(
            Op(name, tuple(operands), (result,), attributes, (), self.cause.location, self.cause.label)
        )
        return result

    def index(self, entry: Entry) -> Value:
        return (
            entry
            if isinstance(entry, Value)
            else self.emit("arith.constant", (), Value(INDEX), {"value": entry})
        )

    def open_sizes(self, outline: Value) -> list[Value]:
        """One for each `?` in the type of a tensor."""
        assert isinstance(outline.type, TensorType)
        axes = [axis for axis, size in enumerate(outline.type.shape or ()) if size is None]
        return [self.emit("tensor.dim", [outline, self.index(axis)], Value(INDEX)) for axis in axes]

    def cast(self, tensor: Value, wanted: Type) -> Value:
        return tensor if tensor.type == wanted else self.emit(CAST, [tensor], Value(wanted, tensor.name))

    def overwritten(self, outline: Value, tensor: Value) -> Value:
        """`tensor`, in a run that is undefined unless it has the shape of `outline`."""
        assert isinstance(outline.type, TensorType)
        tensor = self.cast(tensor, outline.type)
        return (
            tensor if outline.type.is_static else self._whole_slice("tensor.insert_slice", [tensor, outline])
        )

    def _whole_slice(self, name: str, tensors: Sequence[Value]) -> Value:
        """An op on the slice that is all of the last of `tensors`."""
        whole = tensors[-1]
        assert isinstance(whole.type, TensorType)
        shape = whole.type.shape or ()
        everything = {"offsets": (0,) * len(shape), "sizes": shape, "strides": (1,) * len(shape)}
        return self.emit(name, [*tensors, *self.open_sizes(whole)], Value(whole.type, whole.name), everything)

    def read_all(self, view: View) -> Value:
        """For an op that uses every element. Races are found from slices, so in a parallel loop it takes one."""
        if view.is_whole and view.allocation in self.contested:
            return self._whole_slice(SLICE, [self.read(view)])
        return self.read(view)

    def to_write_all(self, view: View, tensor: Value) -> Value:
        """What to `write` for an op that sets every element. In a parallel loop that too is a slice."""
        if view.is_whole and view.allocation in self.contested:
            return self._whole_slice("tensor.insert_slice", [tensor, self.read(view)])
        return tensor

    def _contents_of(self, allocation: Allocation) -> dict[View, Value]:
        if allocation not in self._known:
            assert self._outer is not None
            self._known[allocation] = dict(self._outer._contents_of(allocation))
        return self._known[allocation]

    def assume(self, view: View, tensor: Value) -> None:
        """From here on a whole view holds `tensor`."""
        assert view.is_whole
        self._known[view.allocation] = {view: tensor}

    def home(self, allocation: Allocation) -> View:
        """The whole view in whose shape the contents are kept."""
        return next(iter(self._contents_of(allocation)))

    def read(self, view: View) -> Value:
        known = self._contents_of(view.allocation)
        if view not in known:
            lineage = self.home(view.allocation).lineage()
            if child := next((each for each in lineage if each.parent is view), None):
                known[view] = self._in_parent(child, self.read(child))
            else:
                assert view.parent is not None and view.step is not None
                operands = (self.read(view.parent), *view.step.operands[1:])
                known[view] = self._like_step(view, view.step.name, operands, view, view.step.attributes)
        return known[view]

    def write(self, view: View, tensor: Value) -> None:
        """`tensor` has the view's type. Unless the view is a slice, it must have its sizes too."""
        if view.is_whole:
            self.assume(view, tensor)
            self.changed.add(view.allocation)
        else:
            assert view.parent is not None
            self.write(view.parent, self._in_parent(view, tensor))
            self._known[view.allocation][view] = tensor

    def _like_step(
        self, view: View, name: str, operands: Sequence[Value], made: View, attributes: Mapping[str, Any]
    ) -> Value:
        """An op between `view` and its parent, which gives the contents of `made`."""
        assert view.step is not None
        result = Value(made.type, made.outline.name)
        self.ops.append(
            Op(name, tuple(operands), (result,), attributes, (), view.step.location, view.step.label)
        )
        return result

    def _in_parent(self, view: View, tensor: Value) -> Value:
        """What the parent holds if `view` holds `tensor`."""
        parent, step = view.parent, view.step
        assert parent is not None and step is not None
        if view.kind == SLICE:
            operands = [tensor, self.read(parent), *step.operands[1:]]
            return self.emit(
                "tensor.insert_slice", operands, Value(parent.type, parent.outline.name), step.attributes
            )
        if view.kind == CAST:
            return self._like_step(view, CAST, [tensor], parent, {})
        groups = {"reassociation": step.attributes["reassociation"]}
        if view.kind == EXPAND:
            return self._like_step(view, COLLAPSE, [tensor], parent, groups)
        operands = [tensor, *self.open_sizes(parent.outline)]
        return self._like_step(view, EXPAND, operands, parent, {**groups, "output_shape": parent.shape})

    def place(self, view: View, index: Sequence[Value]) -> list[Value]:
        """The index in `view.frame` of an element of `view`. The run is undefined unless the view has that element."""
        if view is not view.frame and view.uncast is not view.frame:
            self.emit("tensor.extract", [view.outline, *index], Value(view.type.element))
        while view is not view.frame:
            assert view.parent is not None and view.step is not None
            if view.kind == SLICE:
                offsets, sizes, strides = window(view.step)
                steps = dict(zip(kept_axes(sizes, view.shape) or (), index, strict=True))
                index = [self._along(offsets[a], steps.get(a), strides[a]) for a in range(len(offsets))]
            view = view.parent
        return list(index)

    def _along(self, offset: Entry, steps: Value | None, stride: Entry) -> Value:
        if steps is None:
            return self.index(offset)
        if stride != 1:
            steps = self.emit("arith.muli", [steps, self.index(stride)], Value(INDEX))
        return steps if offset == 0 else self.emit("arith.addi", [self.index(offset), steps], Value(INDEX))
