"""The patterns of --canonicalize in LLVM 22, but for those on pads. Each docstring names the C++."""

from __future__ import annotations

from itertools import combinations, permutations
from math import inf

from tosa_verify import Formula, RuleBuilder, maximum, minimum, rule, tosa
from tosa_verify.proofs.operands import (
    FLOAT_AND_QUANTISED,
    Pair,
    alike,
    any_pool,
    any_tensor,
    any_value,
    limits,
    vectors,
)

NAN_MODES = ("PROPAGATE", "IGNORE")


@rule("canonicalize/max_pool2d-of-one-pixel", cases=FLOAT_AND_QUANTISED)
def max_pool2d_of_one_pixel(r: RuleBuilder, dtype: str) -> Pair:
    """MaxPool2dIsNoOp: from one pixel to one pixel, whatever the kernel."""
    pool = any_pool(r, dtype)
    source = tosa.max_pool2d(pool.input, **pool.window)
    r.assume(*(size == 1 for size in (*pool.input.shape[1:3], *source.shape[1:3])))
    return source, pool.input


@rule("canonicalize/concat-of-one")
def concat_of_one(r: RuleBuilder) -> Pair:
    """ConcatOptimization: a concat of one tensor is that tensor."""
    x = any_tensor(r, "f32")
    return tosa.concat([x], r.axis()), x


@rule("canonicalize/select-of-not")
def select_of_not(r: RuleBuilder) -> Pair:
    """SelectOp::canonicalize: drop the negation, and swap the choices."""
    a, b = alike(r, "a b", "f32")
    test = r.tensor("test", a.shape, "i1")
    return tosa.select(tosa.logical_not(test), a, b), tosa.select(test, b, a)


@rule("canonicalize/transpose-of-transpose")
def transpose_of_transpose(r: RuleBuilder) -> Pair:
    """ConsolidateTransposeOptimization, for any two permutations."""
    x, inner, outer = any_tensor(r, "f32"), r.permutation("inner"), r.permutation("outer")
    return tosa.transpose(tosa.transpose(x, inner), outer), tosa.transpose(x, [inner[a] for a in outer])


@rule("canonicalize/transpose-is-reshape")
def transpose_is_reshape(r: RuleBuilder) -> Pair:
    """TransposeIsReshape: the axes that are not of size 1 keep their order. Up to rank 3."""
    axes = range(r.rank(1, 3))
    perms = r.choice("perms", permutations(axes))
    long = r.choice("long_axes", [chosen for count in axes for chosen in combinations(axes, count + 1)])
    r.assume(tuple(axis for axis in perms if axis in long) == long)
    x = r.tensor("x", [r.integer(f"dim_{axis}", 1) if axis in long else 1 for axis in axes], "f32")
    return tosa.transpose(x, perms), tosa.reshape(x, [x.shape[axis] for axis in perms])


@rule("canonicalize/clamp-to-the-whole-type", cases={"dtype": ("i8", "i16")})
def clamp_to_the_whole_type(r: RuleBuilder, dtype: str) -> Pair:
    """ClampIsNoOp, on integers."""
    x = any_tensor(r, dtype)
    return tosa.clamp(x, *limits(dtype)), x


@rule("canonicalize/clamp-to-infinities")
def clamp_to_infinities(r: RuleBuilder, nan_mode: str = "PROPAGATE") -> Pair:
    """ClampIsNoOp, on floats, if NaN propagates."""
    x = any_tensor(r, "f32")
    return tosa.clamp(x, -inf, inf, nan_mode), x


@rule("canonicalize/clamp-to-infinities-ignoring-nan", expect="refuted")
def clamp_to_infinities_ignoring_nan(r: RuleBuilder) -> Pair:
    """ClampIsNoOp does not look at nan_mode, though IGNORE turns NaN into the lower bound."""
    source, target = clamp_to_infinities.function(r, "IGNORE")
    return source, target


@rule("canonicalize/clamp-of-clamp")
def clamp_of_clamp(r: RuleBuilder) -> Pair:
    """ClampClampOptimization: ranges that overlap make one."""
    (x,) = vectors(r, "x", "i8")
    a, b, c, d = (any_value(r, name, "i8") for name in ("inner_min", "inner_max", "outer_min", "outer_max"))
    r.assume(c < b, a < d)
    return tosa.clamp(tosa.clamp(x, a, b), c, d), tosa.clamp(x, maximum(a, c), minimum(b, d))


@rule(
    "canonicalize/clamp-of-clamp-with-nan", cases={"inner": NAN_MODES, "low": (-1.5, 0.5), "high": (2.5, inf)}
)
def clamp_of_clamp_with_nan(r: RuleBuilder, inner: str, low: float, high: float) -> Pair:
    """The merged clamp has the inner nan_mode. The outer one may ignore NaN only if the inner one does."""
    (x,) = vectors(r, "x", "f32")
    outer = r.choice("outer", dict.fromkeys(["PROPAGATE", inner]))
    source = tosa.clamp(tosa.clamp(x, 0, 6, inner), low, high, outer)
    return source, tosa.clamp(x, max(low, 0), min(high, 6), inner)


def slice_one_input(r: RuleBuilder, size: Formula | None, counted: Formula | int | None = None) -> Pair:
    """Slices the chosen one of two inputs, if `counted` elements from the start lie inside it."""
    shape, axis, chosen = r.shape(rank=r.rank(1, 4)), r.axis(), r.choice("input", (0, 1))
    parts = [r.tensor("a", shape, "f32"), r.tensor("b", shape.replace(axis, r.integer("length", 1)), "f32")]
    start, sizes = (
        r.per_axis("start"),
        [size if a == axis else r.integer(f"size_{a}") for a in range(r.rank())],
    )
    source = tosa.slice(tosa.concat(parts, axis), start, sizes)
    inside = start[axis] - chosen * shape[axis]
    r.assume(
        inside >= 0,
        inside + (source.shape[axis] if counted is None else counted) <= parts[chosen].shape[axis],
    )
    return source, tosa.slice(parts[chosen], start.replace(axis, inside), sizes)


@rule("canonicalize/slice-of-concat")
def slice_of_concat(r: RuleBuilder) -> Pair:
    """ConcatSliceOptimization: a slice that lies in one input reads that input. Up to rank 4."""
    return slice_one_input(r, r.integer("size"))


@rule("canonicalize/slice-of-concat-minus-one", expect="refuted")
def slice_of_concat_minus_one(r: RuleBuilder) -> Pair:
    """LLVM 22 counts a size of -1, which means "to the end", as a number, and so stops at the first input's end."""
    return slice_one_input(r, None, counted=-1)


@rule("canonicalize/slice-of-concat-to-the-end")
def slice_of_concat_to_the_end(r: RuleBuilder) -> Pair:
    """The same with -1 resolved first."""
    return slice_one_input(r, None)


@rule("canonicalize/slice-size-from-type")
def slice_size_from_type(r: RuleBuilder) -> Pair:
    """SliceDynamicSizeCanonicalization: a size of -1 becomes the result's static size."""
    x, start = any_tensor(r, "f32"), r.per_axis("start")
    source = tosa.slice(x, start, [None] * r.rank())
    return source, tosa.slice(x, start, source.shape)
