"""What the `fastmath` flags add to the meaning and to the kernel of one op. They follow LLVM's language reference.

| Flag | The op |
|---|---|
| `nnan`, `ninf` | Gives poison if an operand or the result is NaN, or is infinite. |
| `nsz` | May take a zero operand to have either sign, and may give a zero result either sign. |
| `reassoc`, `arcp`, `contract`, `afn` | May be rewritten along with its neighbours. See `rewrites.py`. |
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tosa_verify.dialects.arith.rewrites import FREEDOMS, REWRITE_FLAGS
from tosa_verify.ir.opdefs.model import Traits
from tosa_verify.numeric.broadcasting import Function, one_shape
from tosa_verify.numeric.kernel import Kernel
from tosa_verify.numeric.leeway import Arithmetic, opened
from tosa_verify.numeric.numerics import Array
from tosa_verify.numeric.poison import split
from tosa_verify.numeric.site import Planner, Site
from tosa_verify.ops.context import ScalarSemantics, ScalarSite
from tosa_verify.scalar import build
from tosa_verify.scalar.rewritable import ADDITION, rewritable
from tosa_verify.scalar.terms import Kind, Term

FASTMATH_FLAGS = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")
_COMMUTATIVE = (
    "arith.addf",
    "arith.mulf",
    "arith.maximumf",
    "arith.minimumf",
    "arith.maxnumf",
    "arith.minnumf",
)


# --- Symbolic meanings


def flagged_meaning(meaning: ScalarSemantics, traits: Traits) -> ScalarSemantics:
    def flagged(site: ScalarSite, *operands: Term) -> Term:
        flags = site.attributes.get("fastmath", ())
        if not REWRITE_FLAGS.isdisjoint(flags):
            details = [str(value) for name, value in sorted(site.attributes.items()) if name != "fastmath"]
            # The operands alone do not tell one NaN from another.
            given = (*operands, meaning(site, *operands)) if traits.reads_bits else operands
            name = ADDITION if site.op.name == "arith.addf" else site.op.name
            named_by = [*details, *sorted(FREEDOMS.intersection(flags))]
            if traits.tells_zeros_apart:  # with nsz it may ignore the sign of a zero, but need not
                named_by = ["any_zero" if each == "nsz" else each for each in named_by]
            result = rewritable(name, named_by, given, site.sort, commutes=site.op.name in _COMMUTATIVE)
        elif "nsz" in flags:
            if traits.tells_zeros_apart:
                operands = tuple(site.either_zero(each, number=n) for n, each in enumerate(operands, 1))
            result = site.either_zero(meaning(site, *operands))
        else:
            result = meaning(site, *operands)
        floats = [each for each in (*operands, result) if each.sort.is_float]
        if "nnan" in flags:
            result = build.poison_if(build.some(map(build.is_nan, floats)), result)
        if "ninf" in flags:
            sizes = (build.unary(Kind.FABS, each) for each in floats if each.sort.element.has_infinity)
            result = build.poison_if(build.some(build.equal(size, math.inf) for size in sizes), result)
        return result

    return flagged


# --- Numpy kernels


_ROUNDINGS_OF_A_REWRITE = 4
_RULED_OUT = {"nnan": np.isnan, "ninf": np.isinf}


def _with_leeway(site: Site, arithmetic: Arithmetic, flags: tuple[str, ...]) -> Arithmetic:
    """An op that may be rewritten gets room for a few more roundings, of each term if it is a sum.

    No bound on one op covers every rewrite, so a replay also asks that two such programs differ over the reals.
    """
    if "nsz" in flags and site.result.is_float:
        arithmetic = arithmetic._replace(either_zero=True, either_zero_operand=True)
    rounds = arithmetic.operation is not None or site.mnemonic in ("divf", "sqrt")
    if REWRITE_FLAGS.isdisjoint(flags) or not rounds:
        return arithmetic
    is_sum = arithmetic.operation in ("add", "subtract", "multiply and add")

    def error(size: Array, *operands: Array) -> Any:
        return _ROUNDINGS_OF_A_REWRITE * (size + (operands[-1] if is_sum else 0))

    return arithmetic._replace(error=error)


def _with_flags(site: Site, function: Function, flags: tuple[str, ...]) -> Function:
    promises = [flag for flag in flags if flag in _RULED_OUT]
    unless = site.poison(f"its values meet fastmath<{','.join(promises)}>")
    is_a_function = site.context.dialects[site.op.name].traits.inexact or site.mnemonic == "sqrt"
    may_be_anything = site.leeway is not None and "afn" in flags and is_a_function

    def with_chosen_zeros(values: Array) -> Array:
        return site.either_zero(values, choice="signless_zero") if "nsz" in flags else values

    def flagged(*operands: Array) -> Array:
        result = with_chosen_zeros(np.asarray(function(*map(with_chosen_zeros, operands))))
        for values in (*operands, split(result)[0]):
            for flag in promises:
                result = unless(result, ~_RULED_OUT[flag](values))
        return opened(result) if may_be_anything else result

    return flagged


def flagged_kernel(plan: Callable[[Site], Function], arithmetic: Arithmetic) -> Planner:
    """The planner of a float op on operands of one shape, which passes poison on."""

    def planner(site: Site) -> Kernel:
        function, bounded_as = plan(site), arithmetic
        if flags := site.attributes.get("fastmath"):
            function, bounded_as = _with_flags(site, function, flags), _with_leeway(site, arithmetic, flags)
        return site.elementwise(one_shape(site, site.shapes), function, site.shapes, None, bounded_as)

    return planner
