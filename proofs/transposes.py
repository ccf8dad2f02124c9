"""Moving a transpose up through other ops: the steps of --tosa-reduce-transposes, then a back end's own."""

from __future__ import annotations

from collections.abc import Callable
from itertools import permutations
from typing import Any

from tosa_verify import PerAxis, RuleBuilder, Tensor, rule, tosa
from tosa_verify.proofs.operands import Pair, Pairs, alike, any_tensor, any_value, interleaved


def hoisted(r: RuleBuilder, ops: Callable[..., list[Tensor]], *inputs: Tensor) -> Pairs:
    """Transposes of the results of `ops`, against `ops` of the transposed inputs."""
    perms = r.permutation()
    source = [tosa.transpose(result, perms) for result in ops(*inputs)]
    return source, ops(*(tosa.transpose(input, perms) for input in inputs))


@rule("reduce-transposes/inverse-pair")
def inverse_pair(r: RuleBuilder) -> Pair:
    """areInvolutionTransposes: the hoisted transpose meets its inverse, and both go."""
    x, upper, hoisted = any_tensor(r, "f32"), r.permutation("upper"), r.permutation("hoisted")
    r.assume(*(upper[axis] == position for position, axis in enumerate(hoisted)))
    return tosa.transpose(tosa.transpose(x, upper), hoisted), x


@rule("reduce-transposes/through-unary")
def through_unary(r: RuleBuilder) -> Pairs:
    """An op of one operand keeps its attributes."""
    ops = (
        tosa.abs,
        tosa.ceil,
        tosa.floor,
        tosa.exp,
        tosa.log,
        tosa.reciprocal,
        tosa.rsqrt,
        tosa.sigmoid,
        tosa.tanh,
    )
    return hoisted(r, lambda x: [tosa.clamp(x, 0, 6), *(op(x) for op in ops)], any_tensor(r, "f32"))


@rule("reduce-transposes/through-binary")
def through_binary(r: RuleBuilder) -> Pairs:
    """The transpose goes to both operands."""
    ops = tosa.add, tosa.sub, tosa.maximum, tosa.minimum, tosa.pow, tosa.greater
    return hoisted(r, lambda a, b: [op(a, b) for op in ops], *alike(r, "a b", "f32"))


@rule("reduce-transposes/through-broadcast")
def through_broadcast(r: RuleBuilder) -> Pairs:
    """An axis of size 1 moves with the others, so any broadcast stays right."""
    return hoisted(r, lambda a, b: [tosa.sub(a, b)], any_tensor(r, "f32", "a"), any_tensor(r, "f32", "b"))


@rule("reduce-transposes/through-mul")
def through_mul(r: RuleBuilder) -> Pairs:
    """The shift is an operand too, but is not transposed."""
    shift = r.integer("shift", 0, 63)
    return hoisted(r, lambda a, b: [tosa.mul(a, b, shift)], *alike(r, "a b", "i32"))


@rule("reduce-transposes/through-select")
def through_select(r: RuleBuilder) -> Pairs:
    """The transpose goes to the condition and both choices."""
    a, b = alike(r, "a b", "f32")
    return hoisted(r, lambda *operands: [tosa.select(*operands)], r.tensor("test", a.shape, "i1"), a, b)


@rule("reduce-transposes/into-reshape")
def into_reshape(r: RuleBuilder) -> Pair:
    """A vector that is reshaped to 1x...xNx...x1 is reshaped to the permuted sizes. Up to rank 4."""
    (n,), rank = r.sizes("N"), r.rank(1, 4)
    x, shape = r.tensor("x", [n], "f32"), PerAxis([1] * rank).replace(r.axis(), n)
    perms, lands = r.permutation(), r.axis("new_axis")
    r.assume(shape[perms[lands]] == n)
    return tosa.transpose(tosa.reshape(x, shape), perms), tosa.reshape(
        x, PerAxis([1] * rank).replace(lands, n)
    )


@rule("reduce-transposes/batch-norm-in-nchw")
def batch_norm_in_nchw(r: RuleBuilder) -> Pair:
    """The steps together, on what a PyTorch frontend leaves between two convolutions."""
    n, h, w, c = r.sizes("N H W C")
    x, per_channel = r.tensor("x", [n, h, w, c], "f32"), alike(r, "mean scale", "f32", [c])

    def normalised(input: Tensor, shape: list[object]) -> Tensor:
        mean, scale = (tosa.reshape(vector, shape) for vector in per_channel)
        return tosa.clamp(tosa.mul(tosa.sub(input, mean), scale), 0, 6)

    source = tosa.transpose(normalised(tosa.transpose(x, [0, 3, 1, 2]), [1, c, 1, 1]), [0, 2, 3, 1])
    return source, normalised(x, [1, 1, 1, c])


@rule("layout/transpose-of-pad")
def transpose_of_pad(r: RuleBuilder) -> Pair:
    """The amounts are permuted. Up to rank 4, as are the rules below."""
    x = r.tensor("x", r.shape(rank=r.rank(1, 4)), "f32")
    low, high, perms = r.per_axis("low"), r.per_axis("high"), r.permutation()
    padding = interleaved((low[axis] for axis in perms), (high[axis] for axis in perms))
    return tosa.transpose(tosa.pad(x, interleaved(low, high)), perms), tosa.pad(
        tosa.transpose(x, perms), padding
    )


@rule("layout/transpose-of-slice")
def transpose_of_slice(r: RuleBuilder) -> Pair:
    """The starts and sizes are permuted."""
    x = r.tensor("x", r.shape(rank=r.rank(1, 4)), "f32")
    start, size, perms = r.per_axis("start"), r.per_axis("size"), r.permutation()
    moved = tosa.slice(tosa.transpose(x, perms), [start[a] for a in perms], [size[a] for a in perms])
    return tosa.transpose(tosa.slice(x, start, size), perms), moved


@rule("layout/transpose-of-tile")
def transpose_of_tile(r: RuleBuilder) -> Pair:
    """The multiples are permuted. Up to rank 3."""
    x = r.tensor("x", r.shape(rank=r.rank(1, 3)), "f32")
    multiples, perms = r.per_axis("multiple", 1), r.choice("perms", permutations(range(r.rank())))
    moved = tosa.tile(tosa.transpose(x, perms), [multiples[axis] for axis in perms])
    return tosa.transpose(tosa.tile(x, multiples), perms), moved


def along_an_axis(r: RuleBuilder, op: Callable[[list[Tensor], int], Tensor], names: str, dtype: str) -> Pair:
    inputs = alike(r, names, dtype, r.shape(rank=r.rank(1, 4)))
    perms, axis, lands = r.permutation(), r.axis(), r.axis("new_axis")
    r.assume(perms[lands] == axis)
    return tosa.transpose(op(inputs, axis), perms), op([tosa.transpose(x, perms) for x in inputs], lands)


@rule("layout/transpose-of-concat")
def transpose_of_concat(r: RuleBuilder) -> Pair:
    """The axis is the one that the old one becomes."""
    return along_an_axis(r, tosa.concat, "a b", "f32")


@rule("layout/transpose-of-reverse")
def transpose_of_reverse(r: RuleBuilder) -> Pair:
    """The axis is the one that the old one becomes."""
    return along_an_axis(r, lambda inputs, axis: tosa.reverse(inputs[0], axis), "x", "f32")


@rule("layout/transpose-of-reduction")
def transpose_of_reduction(r: RuleBuilder) -> Pair:
    """The axis is the one that the old one becomes. Up to rank 3."""
    x, axis = r.tensor("x", r.shape(rank=r.rank(1, 3)), "f32"), r.axis()
    perms = r.choice("perms", permutations(range(r.rank())))
    return tosa.transpose(tosa.reduce_sum(x, axis), perms), tosa.reduce_sum(
        tosa.transpose(x, perms), perms.index(axis)
    )


@rule("layout/transpose-of-rescale")
def transpose_of_rescale(r: RuleBuilder) -> Pair:
    """A scale for each channel goes with the last axis, so that must stay last."""
    x = r.tensor("x", r.shape(rank=r.rank(1, 4)), "i32")
    scale = r.tensor("multiplier", x.shape[-1:], "i32"), r.tensor("shift", x.shape[-1:], "i8")
    perms = [*r.permutation(rank=r.rank() - 1), r.rank() - 1]
    options: dict[str, Any] = {"per_channel": True, "output_zp": any_value(r, "output_zp", "i8")}
    source = tosa.transpose(tosa.rescale(x, *scale, "i8", **options), perms)
    return source, tosa.rescale(tosa.transpose(x, perms), *scale, "i8", **options)


@rule("layout/transpose-of-matmul")
def transpose_of_matmul(r: RuleBuilder) -> Pair:
    """The transpose of a product is the product of the transposes, in the other order."""
    n, h, c, w = r.sizes("N H C W")
    a, b = r.tensor("a", [n, h, c], "i8"), r.tensor("b", [n, c, w], "i8")
    a_zp, b_zp, flip = r.zero_point("a_zp", "i8"), r.zero_point("b_zp", "i8"), [0, 2, 1]
    source = tosa.transpose(tosa.matmul(a, b, a_zp=a_zp, b_zp=b_zp), flip)
    return source, tosa.matmul(tosa.transpose(b, flip), tosa.transpose(a, flip), a_zp=b_zp, b_zp=a_zp)
