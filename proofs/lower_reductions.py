"""LLVM 22's lowerings of the reductions and argmax to Linalg, up to rank 3."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, nan
from typing import Any

from tosa_verify import RuleBuilder, Tensor, arith, linalg, rule, tosa
from tosa_verify.proofs.lowering import filled, identity, is_nan, pointwise
from tosa_verify.proofs.operands import LOWEST_FINITE, Pair, Pairs, limits


def any_axis(r: RuleBuilder, dtype: str) -> tuple[Tensor, int]:
    return r.tensor("x", r.shape(rank=r.rank(1, 3)), dtype), r.axis()


def reduced(x: Tensor, axis: int, body: Callable[..., Any], *starts: tuple[float, str]) -> list[Tensor]:
    """A generic that folds `body` along the axis. Each of `starts` is a state's first value and its type."""
    inits = [filled(value, [*x.shape[:axis], *x.shape[axis + 1 :]], dtype) for value, dtype in starts]
    maps = [identity, *[lambda *loops: [*loops[:axis], *loops[axis + 1 :]]] * len(inits)]
    kinds = ["reduction" if each == axis else "parallel" for each in range(len(x.shape))]
    return linalg.generic([x], inits, maps, body, kinds)


def lower(x: Tensor, axis: int, body: Callable[..., Tensor], start: float) -> Tensor:
    return tosa.reshape(reduced(x, axis, body, (start, x.dtype))[0], x.shape.replace(axis, 1))


@rule("lower/reduce_sum", cases={"dtype": ("f32", "i32")})
def reduce_sum(r: RuleBuilder, dtype: str) -> Pair:
    """From 0."""
    x, axis = any_axis(r, dtype)
    return tosa.reduce_sum(x, axis), lower(x, axis, arith.addf if dtype == "f32" else arith.addi, 0)


@rule("lower/reduce_sum-of-bf16")
def reduce_sum_of_bf16(r: RuleBuilder) -> Pair:
    """The sum is kept in f32, and rounded once."""
    x, axis = any_axis(r, "bf16")
    (wide,) = reduced(x, axis, lambda value, total: arith.addf(arith.extf(value, "f32"), total), (0, "f32"))
    rounded = pointwise(lambda total: arith.truncf(total, "bf16"), "bf16", wide)
    return tosa.reduce_sum(x, axis), tosa.reshape(rounded, x.shape.replace(axis, 1))


@rule("lower/reduce_product")
def reduce_product(r: RuleBuilder) -> Pair:
    """From 1."""
    x, axis = any_axis(r, "f32")
    return tosa.reduce_product(x, axis), lower(x, axis, arith.mulf, 1)


@rule("lower/reduce_all-and-any")
def reduce_all_and_any(r: RuleBuilder) -> Pairs:
    """From true with and; from false with or."""
    x, axis = any_axis(r, "i1")
    return [tosa.reduce_all(x, axis), tosa.reduce_any(x, axis)], [
        lower(x, axis, arith.andi, 1),
        lower(x, axis, arith.ori, 0),
    ]


@rule("lower/extremum-of-integers")
def extremum_of_integers(r: RuleBuilder) -> Pairs:
    """From the type's other end."""
    (x, axis), (low, high) = any_axis(r, "i8"), limits("i8")
    lowered = [lower(x, axis, arith.maxsi, low), lower(x, axis, arith.minsi, high)]
    return [tosa.reduce_max(x, axis), tosa.reduce_min(x, axis)], lowered


def float_extrema(r: RuleBuilder, lowest: float) -> Pairs:
    x, axis = any_axis(r, "f32")
    r.assume(x.shape[axis] > 1)  # otherwise the op is folded away first
    lowered = [lower(x, axis, arith.maximumf, lowest), lower(x, axis, arith.minimumf, -lowest)]
    return [tosa.reduce_max(x, axis), tosa.reduce_min(x, axis)], lowered


@rule("lower/extremum-of-floats")
def extremum_of_floats(r: RuleBuilder) -> Pairs:
    """From an infinity."""
    return float_extrema(r, -inf)


@rule("lower/extremum-from-finite", expect="refuted")
def extremum_from_finite(r: RuleBuilder) -> Pairs:
    """LLVM 22 starts from the farthest finite value, which then beats an infinity."""
    return float_extrema(r, LOWEST_FINITE["f32"])


@rule("lower/extremum-of-finite-inputs", assume_finite=True)
def extremum_of_finite_inputs(r: RuleBuilder) -> Pairs:
    """That is right on finite inputs."""
    return float_extrema(r, LOWEST_FINITE["f32"])


@rule("lower/reduce_max-ignoring-nan", expect="unknown")
def reduce_max_ignoring_nan(r: RuleBuilder) -> Pair:
    """NaNs are skipped, and a second state tells if there was nothing else. From -inf, unlike LLVM 22."""
    x, axis = r.tensor("x", r.sizes("N"), "f32"), 0

    def body(value: Tensor, best: Tensor, all_nan: Tensor) -> list[Tensor]:
        return [
            arith.select(is_nan(value), best, arith.maximumf(value, best)),
            arith.andi(all_nan, is_nan(value)),
        ]

    best, all_nan = reduced(x, axis, body, (-inf, "f32"), (1, "i1"))
    result = pointwise(arith.select, "f32", all_nan, filled(nan, best.shape, "f32"), best)
    return tosa.reduce_max(x, axis, "IGNORE"), tosa.reshape(result, x.shape.replace(axis, 1))


def lower_argmax(r: RuleBuilder, dtype: str, start: float, nan_mode: str = "PROPAGATE") -> Pair:
    x, axis = any_axis(r, dtype)
    r.assume(x.shape[axis] < 2**31)

    def body(value: Tensor, index: Tensor, best: Tensor) -> list[Tensor]:
        if dtype != "f32":
            wins = arith.cmpi("sgt", value, best)
        elif nan_mode == "IGNORE":
            wins = arith.cmpf("ogt", value, best)
        else:
            wins = arith.andi(arith.cmpf("ugt", value, best), arith.cmpf("ord", best, best))
        return [
            arith.select(wins, arith.index_cast(linalg.index(axis), "i32"), index),
            arith.select(wins, value, best),
        ]

    return tosa.argmax(x, axis, nan_mode), reduced(x, axis, body, (0, "i32"), (start, dtype))[0]


@rule("lower/argmax-of-integers")
def argmax_of_integers(r: RuleBuilder) -> Pair:
    """Only a greater value wins, so a tie goes to the first."""
    return lower_argmax(r, "i8", -128)


@rule("lower/argmax-of-floats")
def argmax_of_floats(r: RuleBuilder) -> Pair:
    """From -inf. The first NaN wins, and stays."""
    return lower_argmax(r, "f32", -inf)


@rule("lower/argmax-from-finite", expect="refuted", cases={"nan_mode": ("PROPAGATE", "IGNORE")})
def argmax_from_finite(r: RuleBuilder, nan_mode: str) -> Pair:
    """LLVM 22 starts from the lowest finite value, so an element of that value never wins."""
    return lower_argmax(r, "f32", LOWEST_FINITE["f32"], nan_mode)


@rule("lower/argmax-of-finite-inputs", assume_finite=True, cases={"nan_mode": ("PROPAGATE", "IGNORE")})
def argmax_of_finite_inputs(r: RuleBuilder, nan_mode: str) -> Pair:
    """That is right on finite inputs."""
    return lower_argmax(r, "f32", LOWEST_FINITE["f32"], nan_mode)
