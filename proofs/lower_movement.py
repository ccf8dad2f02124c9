"""LLVM 22's lowerings of the ops that move data, to the tensor dialect and to Linalg."""

from __future__ import annotations

from tosa_verify import PerAxis, RuleBuilder, Tensor, arith, linalg, rule, tensor, tosa
from tosa_verify.proofs.lowering import Maps, identity, like
from tosa_verify.proofs.operands import Pair, any_tensor, interleaved


@rule("lower/slice")
def slice_(r: RuleBuilder) -> Pair:
    """extract_slice with unit strides."""
    x, start, size = any_tensor(r, "f32"), r.per_axis("start"), r.per_axis("size")
    return tosa.slice(x, start, size), tensor.extract_slice(x, start, size)


@rule("lower/pad")
def pad(r: RuleBuilder) -> Pair:
    """The amounts are parted into low and high."""
    x, low, high, zp = (
        any_tensor(r, "i8"),
        r.per_axis("low"),
        r.per_axis("high"),
        r.zero_point("pad_const", "i8"),
    )
    return tosa.pad(x, interleaved(low, high), zp), tensor.pad(x, low, high, zp)


@rule("lower/concat")
def concat(r: RuleBuilder) -> Pair:
    """Each input is inserted into an empty tensor, after those before it. Up to rank 4."""
    shape, axis = r.shape(rank=r.rank(1, 4)), r.axis()
    inputs = [r.tensor(name, shape.replace(axis, r.integer(f"{name}_length", 1)), "f32") for name in "abc"]
    source = tosa.concat(inputs, axis)
    result, offsets = tensor.empty(source.shape, "f32"), PerAxis([0] * r.rank())
    for input in inputs:
        result = tensor.insert_slice(input, result, offsets)
        offsets = offsets.replace(axis, offsets[axis] + input.shape[axis])
    return source, result


@rule("lower/reshape")
def reshape(r: RuleBuilder) -> Pair:
    """Where no axes line up: collapse to one, then expand. Between ranks 2 and 3."""
    old, new = r.shape("old", r.rank(2, 3)), r.shape("new", r.rank(2, 3, "new_rank"))
    x = r.tensor("x", old, "f32")
    flat = tensor.collapse_shape(x, [range(len(old))])
    return tosa.reshape(x, new), tensor.expand_shape(flat, [range(len(new))], new)


@rule("lower/reverse")
def reverse(r: RuleBuilder) -> Pair:
    """Each element is extracted from the mirrored index. Up to rank 4."""
    x, axis = r.tensor("x", r.per_axis("dim", 1, 2**62, r.rank(1, 4)), "f32"), r.axis()

    def body(_: Tensor) -> Tensor:
        index, size = [linalg.index(each) for each in range(r.rank())], tensor.dim(x, axis)
        index[axis] = arith.subi(arith.subi(size, like(size, 1)), index[axis])
        return tensor.extract(x, index)

    return tosa.reverse(x, axis), linalg.generic([], tensor.empty(x.shape, "f32"), [identity], body)


@rule("lower/tile")
def tile(r: RuleBuilder) -> Pair:
    """A broadcast with an axis for each multiple, then a reshape. Up to rank 3."""
    x, multiples = r.tensor("x", r.shape(rank=r.rank(1, 3)), "f32"), r.per_axis("multiple", 1)
    source, init = tosa.tile(x, multiples), tensor.empty(interleaved(multiples, x.shape), "f32")
    copies = linalg.generic([x], init, [lambda *loops: loops[1::2], identity], lambda value, _: value)
    return source, tosa.reshape(copies, source.shape)


@rule("lower/gather")
def gather(r: RuleBuilder) -> Pair:
    """Each element is extracted from the row that its index names."""
    n, k, c, w = r.sizes("N K C W")
    values, indices = r.tensor("values", [n, k, c], "f32"), r.tensor("indices", [n, w], "i32")

    def body(row: Tensor, _: Tensor) -> Tensor:
        return tensor.extract(values, [linalg.index(0), arith.index_cast(row, "index"), linalg.index(2)])

    maps: Maps = [lambda batch, position, _: [batch, position], identity]
    return tosa.gather(values, indices), linalg.generic([indices], tensor.empty([n, w, c], "f32"), maps, body)
