"""LLVM 22's folders of the ops that move or reduce elements, and --tosa-layerwise-constant-fold."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations
from math import prod

from tosa_verify import Formula, RuleBuilder, Tensor, linalg, rule, tensor, tosa
from tosa_verify.proofs.lowering import identity
from tosa_verify.proofs.operands import Pair, Pairs, any_tensor, any_value


def with_unit_axis(r: RuleBuilder, dtype: str) -> tuple[Tensor, int]:
    shape, axis = r.shape(), r.axis()
    return r.tensor("x", shape.replace(axis, 1), dtype), axis


def any_splat(r: RuleBuilder) -> tuple[Tensor, Formula]:
    value = any_value(r, "value", "i32")
    return tosa.const(value, r.shape(), "i32"), value


def strides(shape: Sequence[Formula]) -> list[Formula | int]:
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]


@rule("fold/argmax-of-one")
def argmax_of_one(r: RuleBuilder) -> Pair:
    """Along an axis of size 1 it is 0."""
    source = tosa.argmax(*with_unit_axis(r, "f32"))
    return source, tosa.const(0, source.shape, "i32")


@rule("fold/sum-or-product-of-one")
def sum_or_product_of_one(r: RuleBuilder) -> Pairs:
    """Along an axis of size 1 it is the input."""
    x, axis = with_unit_axis(r, "f32")
    return [tosa.reduce_sum(x, axis), tosa.reduce_product(x, axis)], [x, x]


@rule("fold/extremum-of-one")
def extremum_of_one(r: RuleBuilder) -> Pairs:
    """Along an axis of size 1 it is the input, even a NaN that is to be ignored."""
    x, axis = with_unit_axis(r, "f32")
    return [tosa.reduce_max(x, axis), tosa.reduce_min(x, axis, "IGNORE")], [x, x]


@rule("fold/all-or-any-of-one")
def all_or_any_of_one(r: RuleBuilder) -> Pairs:
    """Along an axis of size 1 it is the input."""
    x, axis = with_unit_axis(r, "i1")
    return [tosa.reduce_all(x, axis), tosa.reduce_any(x, axis)], [x, x]


@rule("fold/reverse-of-one")
def reverse_of_one(r: RuleBuilder) -> Pair:
    """Along an axis of size 1 it is the input."""
    x, axis = with_unit_axis(r, "f32")
    return tosa.reverse(x, axis), x


@rule("fold/reverse-splat")
def reverse_splat(r: RuleBuilder) -> Pair:
    """A splat is its own reverse."""
    splat, _ = any_splat(r)
    return tosa.reverse(splat, r.axis()), splat


@rule("fold/reshape-to-its-own-type")
def reshape_to_its_own_type(r: RuleBuilder) -> Pair:
    """Equal types have equal shapes if at most one size is dynamic."""
    x, dynamic = any_tensor(r, "f32"), r.axis("dynamic_axis")
    return tosa.reshape(x, [None if axis == dynamic else size for axis, size in enumerate(x.shape)]), x


@rule("fold/reshape-of-reshape")
def reshape_of_reshape(r: RuleBuilder) -> Pair:
    """Only the last shape counts. Each of the three has rank 1 or 2."""
    first, middle, last = (
        r.shape(name, r.choice(f"{name}_rank", (1, 2))) for name in ("first", "middle", "last")
    )
    x = r.tensor("x", first, "f32")
    return tosa.reshape(tosa.reshape(x, middle), last), tosa.reshape(x, last)


@rule("fold/reshape-splat")
def reshape_splat(r: RuleBuilder) -> Pair:
    """A splat of the new shape."""
    value, shape = any_value(r, "value", "i32"), r.shape()
    return tosa.reshape(tosa.const(value, [prod(shape)], "i32"), shape), tosa.const(value, shape, "i32")


@rule("fold/reshape-constant")
def reshape_constant(r: RuleBuilder) -> Pair:
    """The constant's data stays as it is, in row-major order."""
    shape = r.shape(rank=r.rank(1, 4))
    data = r.tensor("data", [prod(shape)], "f32")
    return tosa.reshape(data, shape), strided_copy(data, shape, strides(shape))


def strided_copy(data: Tensor, shape: Sequence[Formula], steps: Sequence[Formula | int]) -> Tensor:
    """How a folder walks a constant's flat data. That is an input here, so that it may hold anything."""
    maps = [lambda *index: [sum(i * step for i, step in zip(index, steps, strict=True))], identity]
    return linalg.generic([data], tensor.empty(shape, data.dtype), maps, lambda value, _: value)


@rule("fold/transpose-constant")
def transpose_constant(r: RuleBuilder) -> Pair:
    """The data is read with permuted strides, here and in --tosa-reduce-transposes. Up to rank 3."""
    shape = r.shape(rank=r.rank(1, 3))
    data, perms = r.tensor("data", [prod(shape)], "f32"), r.choice("perms", permutations(range(r.rank())))
    source = tosa.transpose(tosa.reshape(data, shape), perms)
    return source, strided_copy(data, source.shape, [strides(shape)[axis] for axis in perms])


@rule("fold/reduce-constant")
def reduce_constant(r: RuleBuilder) -> Pair:
    """The elements that are reduced lie one stride apart in the data. Up to rank 3."""
    x, axis = r.tensor("x", r.shape(rank=r.rank(1, 3)), "f32"), r.axis()
    walked = tosa.reshape(x, [prod(x.shape[:axis]), x.shape[axis], strides(x.shape)[axis]])
    return tosa.reduce_sum(x, axis), tosa.reshape(tosa.reduce_sum(walked, 1), x.shape.replace(axis, 1))


@rule("fold/pad-by-nothing")
def pad_by_nothing(r: RuleBuilder) -> Pair:
    """All amounts are 0."""
    x = any_tensor(r, "f32")
    return tosa.pad(x, [0, 0] * r.rank(), r.tensor("pad_const", [1], "f32")), x


def resize_to_scale_one(r: RuleBuilder, dtype: str, mode: str) -> Pair:
    x, (y_scale, x_scale) = r.tensor("x", r.sizes("N H W C"), dtype), r.sizes("scale_y scale_x")
    return tosa.resize(x, scale=[y_scale, y_scale, x_scale, x_scale], mode=mode), x


@rule("fold/resize-nearest-by-one")
def resize_nearest_by_one(r: RuleBuilder) -> Pair:
    """Each numerator equals its denominator, and there is no offset or border."""
    return resize_to_scale_one(r, "i8", "NEAREST_NEIGHBOR")


@rule("fold/resize-bilinear-by-one", assume_finite=True)
def resize_bilinear_by_one(r: RuleBuilder) -> Pair:
    """The same when interpolating floats. A neighbour has the weight 0, so it must be finite."""
    return resize_to_scale_one(r, "f32", "BILINEAR")


@rule("fold/slice-of-everything")
def slice_of_everything(r: RuleBuilder) -> Pair:
    """A slice of the input's own shape can only start at 0."""
    x = any_tensor(r, "f32")
    return tosa.slice(x, r.per_axis("start"), x.shape), x


@rule("fold/slice-splat")
def slice_splat(r: RuleBuilder) -> Pair:
    """A splat of the slice's size."""
    (splat, value), size = any_splat(r), r.per_axis("size")
    return tosa.slice(splat, r.per_axis("start"), size), tosa.const(value, size, "i32")


@rule("fold/slice-of-one-element")
def slice_of_one_element(r: RuleBuilder) -> Pair:
    """A splat of the constant's element at the start."""
    x, start, ones = any_tensor(r, "f32"), r.per_axis("start", 0, 2**62), [1] * r.rank()
    return tosa.slice(x, start, ones), tensor.splat(tensor.extract(x, start), ones)


@rule("fold/tile-once")
def tile_once(r: RuleBuilder) -> Pair:
    """All multiples are 1."""
    x = any_tensor(r, "f32")
    return tosa.tile(x, [1] * r.rank()), x


@rule("fold/transpose-in-place")
def transpose_in_place(r: RuleBuilder) -> Pair:
    """The permutation moves no axis."""
    x = any_tensor(r, "f32")
    return tosa.transpose(x, range(r.rank())), x


@rule("fold/transpose-splat")
def transpose_splat(r: RuleBuilder) -> Pair:
    """A splat of the permuted shape."""
    (splat, value), perms = any_splat(r), r.permutation()
    return tosa.transpose(splat, perms), tosa.const(value, [splat.shape[axis] for axis in perms], "i32")


@rule("fold/concat-of-concat")
def concat_of_concat(r: RuleBuilder) -> Pair:
    """An operand that is a concat on the same axis gives way to its own operands."""
    shape, axis = r.shape(), r.axis()
    a, b, c = (r.tensor(name, shape.replace(axis, r.integer(f"{name}_length", 1)), "f32") for name in "abc")
    return tosa.concat([a, tosa.concat([b, c], axis)], axis), tosa.concat([a, b, c], axis)
