"""`linalg.pack` and `linalg.unpack`, each defined by the ops that pad, reshape, transpose and slice.

Take a 5x3 matrix whose rows are put in tiles of 2. It is *padded* to 6x3, *split* into 3x2x3, and the axis
inside a tile is then moved to the end, which gives the *packed* 3x3x2. `unpack` takes the same steps backwards.
The conditions of those ops are the conditions of these two.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tosa_verify.dialects.linalg.named import expand_transpose
from tosa_verify.ir import Block, Op, TensorType, Value, element_type

Size = int | Value
_INDEX = element_type("index")
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "arith.muli": operator.mul,
    "arith.subi": operator.sub,
    "arith.ceildivsi": lambda size, tile: -(-size // tile),
}


class Layout(NamedTuple):
    """`tiles` has the tile size of each tiled axis, in the order of the packed tensor's last axes.

    Its axis `i` counts the tiles of axis `outer[i]`. With `spare_tiles` it may have more than the elements need.
    """

    tiles: dict[int, Size]
    outer: Sequence[int]
    spare_tiles: bool

    @property
    def groups(self) -> tuple[tuple[int, ...], ...]:
        """For each axis, the one or two axes of the split tensor that it becomes."""
        groups, start = [], 0
        for axis in range(len(self.outer)):
            groups.append((start, start + 1) if axis in self.tiles else (start,))
            start += len(groups[-1])
        return tuple(groups)

    @property
    def order(self) -> list[int]:
        """For each axis of the packed tensor, that of the split one."""
        groups = self.groups
        return [groups[axis][0] for axis in self.outer] + [groups[axis][1] for axis in self.tiles]


def _static(sizes: Sequence[Size]) -> tuple[int | None, ...]:
    return tuple(size if isinstance(size, int) else None for size in sizes)


def _dynamic(sizes: Sequence[Size]) -> list[Value]:
    return [size for size in sizes if isinstance(size, Value)]


def _type(value: Value) -> TensorType:
    assert isinstance(value.type, TensorType)
    return value.type


class _Steps:
    """The ops that stand for `op`. Sizes that the types give are computed at once."""

    def __init__(self, op: Op, layout: Layout) -> None:
        self.ops: list[Op] = []
        self._op, self._layout = op, layout

    def tensor(
        self, name: str, operands: Sequence[Value], shape: Sequence[Size], *body: Block, **attributes: Any
    ) -> Value:
        result = Value(TensorType(_type(self._op.operands[0]).element, _static(shape)))
        op = self._op
        self.ops.append(Op(name, tuple(operands), (result,), attributes, body, op.location, op.label))
        return result

    def transpose(self, source: Value, init: Value, result: Value, order: Sequence[int]) -> Value:
        self.ops.append(expand_transpose(source, init, result, order, self._op.location))
        self.ops[-1].spelling = self._op.label
        return result

    def _index(self, name: str, *operands: Size, **attributes: Any) -> Value:
        values = tuple(
            each if isinstance(each, Value) else self._index("arith.constant", value=each)
            for each in operands
        )
        self.ops.append(Op(name, values, (Value(_INDEX),), attributes, (), self._op.location, self._op.label))
        return self.ops[-1].results[0]

    def computed(self, name: str, left: Size, right: Size) -> Size:
        if isinstance(left, int) and isinstance(right, int):
            return _FOLDS[name](left, right)
        return self._index(name, left, right)

    def size(self, tensor: Value, axis: int) -> Size:
        declared = (_type(tensor).shape or ())[axis]
        return self._index("tensor.dim", tensor, axis) if declared is None else int(declared)

    def shapes(self, plain: Value, packed: Value) -> tuple[list[Size], list[Size], list[Size]]:
        """That of the plain tensor, of the padded one and of the split one."""
        layout, padded, split = self._layout, list[Size](), list[Size]()
        sizes = [self.size(plain, axis) for axis in range(len(layout.outer))]
        for axis, size in enumerate(sizes):
            if (tile := layout.tiles.get(axis)) is None:
                padded.append(size)
                split.append(size)
                continue
            if layout.spare_tiles:
                count = self.size(packed, layout.outer.index(axis))
            else:
                count = self.computed("arith.ceildivsi", size, tile)
            padded.append(self.computed("arith.muli", count, tile))
            split += count, tile
        return sizes, padded, split


def expand_pack(op: Op, layout: Layout, padding: Value | None) -> list[Op]:
    """Without `padding`, each tile size must divide the size of its axis."""
    steps, (source, dest) = _Steps(op, layout), op.operands[:2]
    sizes, padded, split = steps.shapes(source, dest)
    rank = len(sizes)
    if padding is not None:
        high = [
            steps.computed("arith.subi", padded[axis], sizes[axis]) if axis in layout.tiles else 0
            for axis in range(rank)
        ]
        body = Block(tuple(Value(_INDEX) for _ in range(rank)), (), (padding,))
        operands = [source, *_dynamic(high)]
        source = steps.tensor("tensor.pad", operands, padded, body, low=(0,) * rank, high=_static(high))
    # A reshape must declare a size open on both sides or on neither.
    declared = [
        None if None in _static([split[axis] for axis in group]) else size
        for group, size in zip(layout.groups, _type(source).shape or (), strict=True)
    ]
    open_source = Value(TensorType(_type(source).element, tuple(declared)))
    if open_source.type != source.type:
        steps.ops.append(Op("tensor.cast", (source,), (open_source,), {}, (), op.location, op.label))
        source = open_source
    source = steps.tensor(
        "tensor.expand_shape",
        [source, *_dynamic(split)],
        split,
        reassociation=layout.groups,
        output_shape=_static(split),
    )
    steps.transpose(source, dest, op.results[0], layout.order)
    return steps.ops


def expand_unpack(op: Op, layout: Layout) -> list[Op]:
    steps, (source, dest) = _Steps(op, layout), op.operands[:2]
    sizes, padded, split = steps.shapes(dest, source)
    rank, order = len(sizes), layout.order
    init = steps.tensor("tensor.empty", _dynamic(split), split)
    source = steps.transpose(source, init, Value(init.type), [order.index(axis) for axis in sorted(order)])
    source = steps.tensor("tensor.collapse_shape", [source], padded, reassociation=layout.groups)
    steps.tensor(
        "tensor.extract_slice",
        [source, *_dynamic(sizes)],
        sizes,
        offsets=(0,) * rank,
        sizes=_static(sizes),
        strides=(1,) * rank,
    )
    steps.ops[-1].results = op.results
    return steps.ops
