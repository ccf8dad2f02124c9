"""How a back end rewrites pools and reductions."""

from __future__ import annotations

from tosa_verify import RuleBuilder, rule, tosa
from tosa_verify.proofs.back_end_convolution import part
from tosa_verify.proofs.operands import Pair, any_pool, any_value


@rule("back-end/clamp-past-max_pool2d")
def clamp_past_max_pool2d(r: RuleBuilder) -> Pair:
    """A clamp keeps the order of values, so it may wait until there are fewer."""
    pool, low, high = any_pool(r, "i8"), any_value(r, "low", "i8"), any_value(r, "high", "i8")
    source = tosa.max_pool2d(tosa.clamp(pool.input, low, high), **pool.window)
    return source, tosa.clamp(tosa.max_pool2d(pool.input, **pool.window), low, high)


@rule("back-end/separable-max_pool2d")
def separable_max_pool2d(r: RuleBuilder) -> Pair:
    """Down the columns, then along the rows."""
    x, (ky, kx, sy, sx) = (
        r.tensor("x", r.sizes("N H W C"), "i8"),
        r.sizes("kernel_y kernel_x stride_y stride_x"),
    )
    columns = tosa.max_pool2d(x, kernel=[ky, 1], stride=[sy, 1])
    return tosa.max_pool2d(x, kernel=[ky, kx], stride=[sy, sx]), tosa.max_pool2d(
        columns, kernel=[1, kx], stride=[1, sx]
    )


@rule("back-end/max_pool2d-in-stripes")
def max_pool2d_in_stripes(r: RuleBuilder) -> Pair:
    """Two stripes of rows, each with its halo."""
    x, (kernel, stride, rows) = r.tensor("x", r.sizes("N H W C"), "i8"), r.sizes("kernel stride rows")
    stripes = part(x, 1, 0, (rows - 1) * stride + kernel), part(x, 1, rows * stride)
    source, *pooled = (
        tosa.max_pool2d(each, kernel=[kernel] * 2, stride=[stride] * 2) for each in (x, *stripes)
    )
    r.assume(rows < source.shape[1])
    return source, tosa.concat(pooled, 1)


@rule("back-end/reduce_max-as-max_pool2d")
def reduce_max_as_max_pool2d(r: RuleBuilder) -> Pair:
    """A window as high as the image."""
    x = r.tensor("x", r.sizes("N H W C"), "f32")
    return tosa.reduce_max(x, 1), tosa.max_pool2d(x, kernel=[x.shape[1], 1])


@rule("back-end/reduce_sum-as-conv2d")
def reduce_sum_as_conv2d(r: RuleBuilder) -> Pair:
    """A sum over the channels is a 1x1 filter of ones."""
    x = r.tensor("x", r.sizes("N H W C"), "i8")
    ones = tosa.const(1, [1, 1, 1, x.shape[3]], "i8")
    return tosa.reduce_sum(tosa.cast(x, "i32"), 3), tosa.conv2d(x, ones, tosa.const(0, [1], "i32"))


@rule("back-end/mean-as-avg_pool2d")
def mean_as_avg_pool2d(r: RuleBuilder) -> Pair:
    """The two sums and the product that frontends make of a global mean, here over 4x8 pixels."""
    n, c = r.sizes("N C")
    x = r.tensor("x", [n, 4, 8, c], "f32")
    source = tosa.mul(tosa.reduce_sum(tosa.reduce_sum(x, 1), 2), tosa.const(1 / 32, [1] * 4, "f32"))
    return source, tosa.avg_pool2d(x, kernel=[4, 8])


@rule("back-end/merge-sums")
def merge_sums(r: RuleBuilder) -> Pair:
    """Sums over two neighbouring axes are one over both."""
    n, h, w, c = r.sizes("N H W C")
    x = r.tensor("x", [n, h, w, c], "i32")
    return tosa.reduce_sum(tosa.reduce_sum(x, 1), 2), tosa.reduce_sum(tosa.reshape(x, [n, 1, h * w, c]), 2)


@rule("back-end/sum-of-concat")
def sum_of_concat(r: RuleBuilder) -> Pair:
    """Sum each part, and skip the copy. Up to rank 3."""
    shape, axis = r.shape(rank=r.rank(1, 3)), r.axis()
    a, b = r.tensor("a", shape, "f32"), r.tensor("b", shape.replace(axis, r.integer("length", 1)), "f32")
    return tosa.reduce_sum(tosa.concat([a, b], axis), axis), tosa.add(
        tosa.reduce_sum(a, axis), tosa.reduce_sum(b, axis)
    )


@rule("back-end/reduce_min-as-reduce_max")
def reduce_min_as_reduce_max(r: RuleBuilder) -> Pair:
    """Between two bitwise negations, which unlike `negate` lose no value."""
    x = r.tensor("x", r.sizes("rows columns"), "i8")
    return tosa.reduce_min(x, 1), tosa.bitwise_not(tosa.reduce_max(tosa.bitwise_not(x), 1))
