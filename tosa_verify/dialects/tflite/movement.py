"""Ops that only move stored values. Most of their kernels do not look at scales or zero points."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from tosa_verify.dialects.tflite.building import axis_of, part, require_rank, sizes, take
from tosa_verify.dialects.tflite.declaring import (
    ANY,
    NUMBERS,
    QUANTISED,
    Call,
    builtin,
    require,
    zero_point,
)
from tosa_verify.rules import tensor, tosa
from tosa_verify.rules.builder import Tensor
from tosa_verify.rules.formula import Integer

_NOT_BOOL = (*NUMBERS, "int32", "int64")


def _one_axis(call: Call, position: int, rank: int) -> int:
    given = call.integers(position, "axis")
    require(given.size == 1, "it does not have one axis")
    return axis_of(given.item(), rank)


def _for_each_axis(x: Tensor, call: Call, position: int, what: str) -> list[int]:
    given = call.integers(position, what)
    require(given.shape == (len(x.shape),), f"its {what} does not have one entry for each axis")
    return list(given.tolist())


@builtin("RESHAPE", ANY, "Reshape")
def reshape(x: Tensor, shape: Tensor | None = None, *, call: Call, new_shape: Sequence[int] = ()) -> Tensor:
    """The second input counts if it is a vector of int32. Otherwise the option does, where [0] means a scalar."""
    if shape is not None and len(shape.shape) == 1 and shape.dtype == "i32":
        new_shape = call.integers(1, "shape").tolist()
    elif tuple(new_shape) == (0,):
        new_shape = ()
    return tosa.reshape(x, [None if size == -1 else size for size in new_shape])


@builtin("SQUEEZE", ANY, "Squeeze")
def squeeze(x: Tensor, *, call: Call, squeeze_dims: Sequence[int] = ()) -> Tensor:
    named = {axis_of(axis, len(x.shape)) for axis in squeeze_dims}
    dropped = named or {axis for axis, size in enumerate(x.shape) if int(size) == 1}
    return tosa.reshape(x, [size for axis, size in enumerate(sizes(x)) if axis not in dropped])


def _with_new_axis(x: Tensor, axis: int) -> Tensor:
    return tosa.reshape(x, [*sizes(x)[:axis], 1, *sizes(x)[axis:]])


@builtin("EXPAND_DIMS", ANY, "ExpandDims")
def expand_dims(x: Tensor, _: Tensor, *, call: Call) -> Tensor:
    return _with_new_axis(x, _one_axis(call, 1, len(x.shape) + 1))


@builtin("TRANSPOSE", ANY, "Transpose")
def transpose(x: Tensor, _: Tensor, *, call: Call) -> Tensor:
    return tosa.transpose(
        x, [axis_of(axis, len(x.shape)) for axis in _for_each_axis(x, call, 1, "permutation")]
    )


@builtin("TILE", ANY, "Tile")
def tile(x: Tensor, _: Tensor, *, call: Call) -> Tensor:
    return tosa.tile(x, _for_each_axis(x, call, 1, "multiples"))


@builtin("REVERSE_V2", ANY, "ReverseV2")
def reverse_v2(x: Tensor, _: Tensor, *, call: Call) -> Tensor:
    return tosa.reverse(x, _one_axis(call, 1, len(x.shape)))


@builtin("SLICE", ANY, "Slice")
def slice_(x: Tensor, begin: Tensor, size: Tensor, *, call: Call) -> Tensor:
    counts = [None if count == -1 else count for count in _for_each_axis(x, call, 2, "size")]
    return tosa.slice(x, _for_each_axis(x, call, 1, "begin"), counts)


@builtin("STRIDED_SLICE", ANY, "StridedSlice")
def strided_slice(
    x: Tensor,
    begin: Tensor,
    end: Tensor,
    strides: Tensor,
    *,
    call: Call,
    begin_mask: int = 0,
    end_mask: int = 0,
    shrink_axis_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    offset: bool = False,
) -> Tensor:
    """As Python slices. A masked bound is left out, and a shrunk axis is indexed."""
    require(
        not (ellipsis_mask or new_axis_mask or offset), "an ellipsis, a new axis or `offset` is not modelled"
    )
    bounds = [_for_each_axis(x, call, n, what) for n, what in enumerate(("begin", "end", "strides"), start=1)]
    starts: list[Integer] = []
    counts: list[Integer] = []
    steps, kept = [], []
    for axis, (first, last, step) in enumerate(zip(*bounds, strict=True)):
        require(step != 0, "a stride is 0")
        chosen = slice(
            None if begin_mask >> axis & 1 else first, None if end_mask >> axis & 1 else last, step
        )
        start, count = 0, sizes(x)[axis]
        if shrink_axis_mask >> axis & 1:
            require(step > 0, "a shrunk axis has a negative stride")
            start, count, step = chosen.indices(int(count))[0], 1, 1
        elif chosen.start not in (None, 0) or chosen.stop is not None or step != 1:
            indices = range(int(count))[chosen]
            require(indices, "its result has no elements")
            start, count = indices[0] if step > 0 else int(count) - 1 - indices[0], len(indices)
            x = x if step > 0 else tosa.reverse(x, axis)
        starts.append(start)
        counts.append(count)
        steps.append(abs(step))
        kept += [] if shrink_axis_mask >> axis & 1 else [count]
    return tosa.reshape(tensor.extract_slice(x, starts, counts, steps), kept)


def _pieces(x: Tensor, axis: int, counts: Sequence[int]) -> list[Tensor]:
    require(sum(counts) == int(x.shape[axis]), "its pieces do not add up to the axis")
    starts = itertools.accumulate(counts, initial=0)
    return [part(x, axis, start, count) for start, count in zip(starts, counts, strict=False)]


def _require_outputs(call: Call, count: int) -> None:
    require(1 <= count == len(call.operator.outputs), f"it does not have the {count} outputs that it names")


@builtin("SPLIT", (*NUMBERS, "int32"), "Split", main=1)
def split(_: Tensor, x: Tensor, *, call: Call, num_splits: int) -> list[Tensor]:
    _require_outputs(call, num_splits)
    axis = _one_axis(call, 0, len(x.shape))
    return _pieces(x, axis, [int(x.shape[axis]) // num_splits] * num_splits)


@builtin("SPLIT_V", _NOT_BOOL, "SplitV")
def split_v(
    x: Tensor, size_splits: Tensor, split_axis: Tensor, *, call: Call, num_splits: int
) -> list[Tensor]:
    _require_outputs(call, num_splits)
    axis, counts = _one_axis(call, 2, len(x.shape)), call.integers(1, "sizes").ravel().tolist()
    rest = int(x.shape[axis]) - sum(count for count in counts if count != -1)
    return _pieces(x, axis, [rest if count == -1 else count for count in counts])


@builtin("UNPACK", (*NUMBERS, "int32", "bool"), "Unpack")
def unpack(x: Tensor, *, call: Call, num: int, axis: int) -> list[Tensor]:
    _require_outputs(call, num)
    axis = axis_of(axis, len(x.shape))
    shape = [size for other, size in enumerate(sizes(x)) if other != axis]
    return [tosa.reshape(piece, shape) for piece in _pieces(x, axis, [1] * num)]


@builtin("CONCATENATION", ANY, "Concatenation")
def concatenation(
    *inputs: Tensor, call: Call, axis: int = 0, fused_activation_function: str = "NONE"
) -> Tensor:
    require(fused_activation_function == "NONE", "LiteRT refuses a fused activation here")
    call.require_same_quantization(*range(len(inputs)))
    return tosa.concat(inputs, axis_of(axis, len(inputs[0].shape)))


@builtin("PACK", _NOT_BOOL, "Pack")
def pack(*inputs: Tensor, call: Call, values_count: int, axis: int) -> Tensor:
    require(values_count == len(inputs), f"it does not have the {values_count} inputs that it names")
    call.require_same_quantization(*range(len(inputs)))
    axis = axis_of(axis, len(inputs[0].shape) + 1)
    return tosa.concat([_with_new_axis(x, axis) for x in inputs], axis)


@builtin("GATHER", ANY, "Gather")
def gather(x: Tensor, indices: Tensor, *, call: Call, axis: int = 0, batch_dims: int = 0) -> Tensor:
    """LiteRT gives an error for an index outside the axis."""
    require(batch_dims == 0, "batch_dims is not modelled")
    require(indices.dtype in ("i16", "i32", "i64"), f"its indices are {call.input(1).dtype}")
    return take(x, axis_of(axis, len(x.shape)), indices)


def _paddings(x: Tensor, call: Call) -> list[list[int]]:
    given = call.integers(1, "paddings")
    require(given.shape == (len(x.shape), 2) and given.min() >= 0, f"its paddings are {given.tolist()}")
    return list(given.tolist())


@builtin("PAD", _NOT_BOOL, "Pad")
@builtin("PADV2", _NOT_BOOL, "PadV2")
def pad(x: Tensor, paddings: Tensor, value: Tensor | None = None, *, call: Call) -> Tensor:
    amounts = [amount for pair in _paddings(x, call) for amount in pair]
    if value is not None:
        call.require_same_quantization(2)
        return tosa.pad(x, amounts, tosa.reshape(value, [1]))
    return tosa.pad(x, amounts, zero_point(call.output) if call.output.dtype in QUANTISED else 0)


@builtin("MIRROR_PAD", _NOT_BOOL, "MirrorPad")
def mirror_pad(x: Tensor, _: Tensor, *, call: Call, mode: str) -> Tensor:
    require(mode in ("REFLECT", "SYMMETRIC"), f"the mode {mode} is not known")
    skipped = int(mode == "REFLECT")  # the edge itself is not repeated
    for axis, (before, after) in enumerate(_paddings(x, call)):
        if before or after:
            size = int(x.shape[axis])
            require(max(before, after) + skipped <= size, "a padding is larger than what it mirrors")
            first = [tosa.reverse(part(x, axis, skipped, before), axis)] if before else []
            last = [tosa.reverse(part(x, axis, size - skipped - after, after), axis)] if after else []
            x = tosa.concat([*first, x, *last], axis)
    return x


@builtin("SPACE_TO_DEPTH", ("float32", "int8", "uint8", "int32"), "SpaceToDepth")
def space_to_depth(x: Tensor, *, call: Call, block_size: int) -> Tensor:
    require_rank(x, 4)
    require(block_size >= 1, f"its block size is {block_size}")
    batch, height, width, depth = sizes(x)
    rows, columns = height // block_size, width // block_size
    blocks = tosa.reshape(x, [batch, rows, block_size, columns, block_size, depth])
    return tosa.reshape(
        tosa.transpose(blocks, [0, 1, 3, 2, 4, 5]), [batch, rows, columns, depth * block_size**2]
    )


@builtin("DEPTH_TO_SPACE", ("float32", "int8", "uint8", "int32"), "DepthToSpace")
def depth_to_space(x: Tensor, *, call: Call, block_size: int) -> Tensor:
    require_rank(x, 4)
    require(block_size >= 1, f"its block size is {block_size}")
    batch, height, width, depth = sizes(x)
    channels = depth // block_size**2
    blocks = tosa.reshape(x, [batch, height, width, block_size, block_size, channels])
    spread = tosa.transpose(blocks, [0, 1, 3, 2, 4, 5])
    return tosa.reshape(spread, [batch, height * block_size, width * block_size, channels])
