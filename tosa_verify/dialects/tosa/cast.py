"""`cast`."""

from __future__ import annotations

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import (
    BLOCKS,
    DRAFT,
    FLOATS,
    FP8,
    INTEGERS,
    combinations,
    distinct_pairs,
    type_table,
)
from tosa_verify.ir import Op
from tosa_verify.ir.microscaling import value_type
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import declared_element, illegal
from tosa_verify.ir.opdefs.model import FLAG, PLAIN, tensor_port
from tosa_verify.numeric.broadcasting import broadcasting_kernel
from tosa_verify.numeric.kernel import Kernel
from tosa_verify.numeric.leeway import MONOTONE, UNKNOWN, Arithmetic
from tosa_verify.numeric.microscaling import quantised, scale_shape, scaled_products, value_name
from tosa_verify.numeric.numerics import Array, saturate, zero_extend
from tosa_verify.numeric.site import Site
from tosa_verify.ops.broadcasting import broadcast
from tosa_verify.ops.context import Context
from tosa_verify.ops.scalar import rounding, truth
from tosa_verify.ops.tensors import Tensor
from tosa_verify.scalar import build
from tosa_verify.scalar.build import convert, select
from tosa_verify.scalar.terms import BOOL, Kind, Term, constant, term

family = Family("tosa")


# --- Signatures


def _check_unsigned_input(op: Op) -> None:
    source = declared_element(op.operands[0].type)
    if op.attributes.get("input_unsigned") and (not source.is_integer or source.bits == 1):
        illegal(op, "input_unsigned needs an integer input", f"its type is {source}")


_CASTS = (
    f"{distinct_pairs(INTEGERS, f'i1 {INTEGERS} {FLOATS}')} {distinct_pairs(f'i1 {FLOATS}', INTEGERS)} "
    f"f16,f32 bf16,f32 f32,f16 f32,bf16 {distinct_pairs(FLOATS, FP8)} {distinct_pairs(FP8, FLOATS)}"
)
family.declare(
    "cast",
    [tensor_port("input", "in_t")],
    [tensor_port("output", "out_t")],
    PLAIN,
    type_table("in_t out_t", _CASTS),
)
family.revise(
    DRAFT,
    "cast",
    [
        *combinations("i1 i32", "i64"),
        *combinations("i64", "i1 i32"),
        ("i1", "f32"),
        ("f32", "i1"),
        *combinations(f"{FP8} {FLOATS}", BLOCKS),
        *combinations(BLOCKS, f"{FP8} {FLOATS}"),
    ],
    attributes={"input_unsigned": FLAG.optional},
    type_rule=_check_unsigned_input,
)
family.mark("cast", no_arithmetic=True)
family.mark("cast", Role.CONVERSION)


# --- Symbolic meanings


@family.meaning("tosa.cast")
def cast(context: Context) -> Tensor:
    (source,) = context.operands
    sort, (low, high) = context.sort, context.element.limits

    def converted(value: Term) -> Term:
        if sort is BOOL:
            return truth(value)
        if sort.is_float or not value.sort.is_float:
            is_signed = source.element.limits[0] < 0 and not context.attributes.get("input_unsigned")
            return convert(value, sort, signed=is_signed)
        whole = rounding("RNE")(value)
        exact = term(Kind.FPTOSI if low else Kind.FPTOUI, sort, (whole,))
        nearest_end = select(build.less(whole, 0), constant(low, sort), high)
        result = select(build.within_integers(whole, low, high), exact, nearest_end)
        return context.checked(
            "a float that becomes an integer is a number", build.not_(build.is_nan(value)), result
        )

    return broadcast(context, [source], converted)


# --- Numpy kernels


@family.kernel("tosa.cast")
def plan_cast(site: Site) -> Kernel:
    if gives_blocks(site):
        return cast_to_blocks(site)

    def cast(values: Array) -> Array:
        if site.attributes.get("input_unsigned"):
            values = zero_extend(values, site.elements[0].bits)
        if site.result.bits == 1:
            return np.asarray(values != 0)
        if site.elements[0].is_float and site.result.is_integer:
            site.require(~np.isnan(values), "a float that becomes an integer is a number", values)
            return saturate(np.rint(values.astype(np.float64)), site.result)
        return site.store(values)

    if site.elements[0] == site.result:
        return broadcasting_kernel(site, cast, None, MONOTONE)
    # A cast between integers may wrap.
    is_monotone = site.elements[0].is_float or (
        site.result.is_float and not site.attributes.get("input_unsigned")
    )
    return broadcasting_kernel(
        site, cast, None, Arithmetic("monotone", operation="convert") if is_monotone else UNKNOWN
    )


def gives_blocks(site: Site) -> bool:
    return value_type(declared_element(site.op.results[0].type)) is not None


def cast_to_blocks(site: Site) -> Kernel:
    """`tosa.cast` to a block-scaled type."""
    site.types_hold(site.elements[0].is_float, "only a float is cast to a block-scaled type")
    scale_shape(site, site.shapes[0])
    name = value_name(site, site.op.results[0])
    return Kernel(
        site.shapes[0],
        lambda numbers: site.store(scaled_products(site, *quantised(site.sound(numbers, "a value"), name))),
        None,
    )
