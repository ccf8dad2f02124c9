"""Values for the variables of terms: a fixed mix of edge values and random ones, or all there are."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from tosa_verify.ir.edges import edges
from tosa_verify.ir.types import FLOAT_FORMATS
from tosa_verify.scalar.enumeration import Values
from tosa_verify.scalar.numeric import FUNCTIONS, Array, stored
from tosa_verify.scalar.ranges import Span, span
from tosa_verify.scalar.terms import OPAQUE, Kind, Sort, Term, subterms

SAMPLES = 512


def _noise(seed: int) -> Array:
    """Random bits. numpy's generators take longer to import than a small check takes."""
    state = (np.arange(SAMPLES, dtype=np.uint64) + np.uint64(seed * SAMPLES + 1)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(state ^ state >> np.uint64(31)).astype(np.int64)


@lru_cache(1024)
def _samples(sort: Sort, limits: Span, seed: int) -> Array:
    """The first are small, since they are the easiest to read in a counterexample."""
    style, pick, bits = (np.abs(_noise(3 * seed + n) >> 1) for n in range(3))
    style = np.where(np.arange(SAMPLES) < 16, 0, style % 5)
    sign = np.where(pick & 1 << 40, -1, 1)
    if sort.is_float:
        exponent_bits, _ = FLOAT_FORMATS[sort.name]
        # The first ten, with the zeros, the infinities and NaN, are drawn as often as all the others.
        special = np.array([*edges(sort.element), *edges(sort.element)[:10] * 2])
        anywhere = np.ldexp(1 + bits / 2.0**62, pick % (1 << exponent_bits) - (1 << exponent_bits - 1))
        styles = [
            pick % 5 + 1.0,
            special[pick % len(special)],
            pick % 41 / 4,
            anywhere,
            np.ldexp(bits / 2.0**62, pick % 34),
        ]
        return stored(np.choose(style, styles) * sign, sort)
    low, high = limits
    ends = np.array([low, min(low + 1, high), 0, -1, 1, max(high - 1, low), high])
    styles = [
        pick % 9 - 2,
        ends[pick % len(ends)],
        pick % 66,
        sign * bits >> pick % 62,
        sign * (1 << pick % 63) - bits % 2,
    ]
    values = stored(np.choose(style, styles), sort)
    inside = low + bits % (high - low + 1) if high - low < 1 << 62 else np.clip(values, low, high)
    return np.where((values < low) | (values > high), inside, values)


def variables_of(roots: Sequence[Term]) -> list[Term]:
    return [node for node in subterms(roots) if node.kind in OPAQUE and node.kind is not Kind.CONSTANT]


def sampled(variables: Sequence[Term]) -> dict[Term, Array]:
    with np.errstate(all="ignore"):
        return {
            v: _samples(v.sort, (0, 0) if v.sort.is_float else span(v), n) for n, v in enumerate(variables)
        }


def corners(variables: Sequence[Term]) -> dict[Term, Array]:
    """Every combination of edge values for the first three integers. The other variables keep one sample."""
    integers = [v for v in variables if not v.sort.is_float][:3]
    ends = (
        np.clip([low, low + 1, -2, -1, 0, 1, 2, high - 1, high], low, high)
        for low, high in map(span, integers)
    )
    axes = np.meshgrid(*ends, indexing="ij")
    given = {v: np.full(9 ** len(integers), values[0]) for v, values in sampled(variables).items()}
    return given | {variable: axis.ravel() for variable, axis in zip(integers, axes, strict=True)}


def _every_value(sort: Sort) -> Array:
    if not sort.is_float:
        return np.arange(sort.limits[0], sort.limits[1] + 1)
    exponent_bits, fraction_bits = FLOAT_FORMATS[sort.name]
    exponent, fraction = np.divmod(np.arange(1 << sort.bits - 1), 1 << fraction_bits)
    digits = fraction + np.where(exponent, 1 << fraction_bits, 0)
    sizes = np.ldexp(
        digits.astype(np.float64), np.maximum(exponent, 1) - (1 << exponent_bits - 1) + 1 - fraction_bits
    )
    return stored(np.concatenate([sizes, -sizes, [math.inf, -math.inf, math.nan]]), sort)


def exhausted(variables: Sequence[Term]) -> dict[Term, Array]:
    """Every combination of values, for variables of few bits."""
    with np.errstate(all="ignore"):
        axes = np.meshgrid(*(_every_value(v.sort) for v in variables), indexing="ij")
    return {variable: axis.ravel() for variable, axis in zip(variables, axes, strict=True)}


class _Distorted(Values):
    """Takes `tanh` and the like for other functions, which agree with them only at zeros, infinities and NaN."""

    def _term(self, node: Term) -> Any:
        value = super()._term(node)
        if node.kind is not Kind.FUNCTION or node.data not in FUNCTIONS:
            return value
        argument = self(node.args[0])
        is_ordinary = np.isfinite(argument) & (argument != 0)
        return stored(np.where(is_ordinary, value * (1 + np.sin(argument + 1) / 4), value), node.sort)


def evaluated(
    roots: Sequence[Term], given: Mapping[Term, Array], *, distorted: bool = False
) -> dict[Term, Array]:
    """The value of every term under `roots`. If `distorted`, functions keep only what the solver knows of them."""
    values = (_Distorted if distorted else Values)(given, with_stand_ins=True)
    return {node: values(node) for node in (*given, *subterms(roots))}
