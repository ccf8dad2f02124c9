"""The `arith` and `math` ops, and tosa.apply_scale. Each works alike on scalars and on arrays of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tosa_verify.executor.elementwise import saturate, shift_function, truncating_divide
from tosa_verify.executor.kernel import Kernel, Planner, Site, pointwise
from tosa_verify.executor.movement import constant
from tosa_verify.executor.numerics import Array, leading_zeros, wide, zero_extend
from tosa_verify.executor.scaling import apply_scale_16, apply_scale_32, doubles_rounding

Function = Callable[..., Array]

# Ops that are one numpy function on the stored values; the result is then wrapped or rounded.
UFUNCS: dict[str, np.ufunc] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "maxsi": np.maximum,
    "minsi": np.minimum,
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "negf": np.negative,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
}
_UNSIGNED_UFUNCS: dict[str, np.ufunc] = {
    "maxui": np.maximum,
    "minui": np.minimum,
    "divui": np.floor_divide,
    "remui": np.remainder,
}
_SHIFTS = {"shli": "left", "shrui": "logical", "shrsi": "arithmetic"}
_RELATIONS: dict[str, np.ufunc] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_ORDERINGS = ("lt", "le", "gt", "ge")
# The kinds that a cast maps between, and the sign of its change in width if that is fixed.
_CASTS = {
    "extsi": ("int", "int", 1),
    "extui": ("int", "int", 1),
    "trunci": ("int", "int", -1),
    "index_cast": ("int", "int", None),
    "sitofp": ("int", "float", None),
    "uitofp": ("int", "float", None),
    "fptosi": ("float", "int", None),
    "extf": ("float", "float", 1),
    "truncf": ("float", "float", -1),
}


def _signed(values: Array) -> Array:
    """A set i1 is -1 to a signed op."""
    return -values.astype(np.int8) if values.dtype == np.bool_ else values


def _uniform(site: Site) -> None:
    site.same_types(*range(len(site.elements)))
    for_floats = site.mnemonic.endswith("f")
    site.types_hold(
        site.result.is_float == for_floats, "the type is " + ("a float" if for_floats else "an integer")
    )


def _plain(site: Site) -> Function:
    _uniform(site)
    function = UFUNCS[site.mnemonic]
    return lambda *operands: site.store(function(*map(_signed, operands)))


def _unsigned(site: Site) -> Function:
    _uniform(site)
    function, bits = _UNSIGNED_UFUNCS[site.mnemonic], site.result.bits

    def apply(left: Array, right: Array) -> Array:
        if site.mnemonic in ("divui", "remui"):
            site.require(right != 0, "a divisor is not 0", right)
        return site.store(function(zero_extend(left, bits), zero_extend(right, bits)))

    return apply


def _signed_division(site: Site) -> Function:
    _uniform(site)

    def divide(dividend: Array, divisor: Array) -> Array:
        left, right = wide(_signed(dividend)), wide(_signed(divisor))
        quotient = truncating_divide(site, left, right)
        remainder = left - quotient * right
        if site.mnemonic == "floordivsi":
            return site.store(left // right)
        if site.mnemonic == "ceildivsi":
            return site.store(left // right + (remainder != 0))
        return site.store(remainder if site.mnemonic == "remsi" else quotient)

    return divide


def _shift(site: Site) -> Function:
    _uniform(site)
    return shift_function(site, _SHIFTS[site.mnemonic])


def _count_leading_zeros(site: Site) -> Function:
    _uniform(site)
    return lambda values: site.store(leading_zeros(values, site.result.bits))


def _compare(site: Site) -> Function:
    source = site.elements[0]
    matches = source == site.elements[1] and source.is_float == (site.mnemonic == "cmpf")
    site.types_hold(
        matches and site.result.bits == 1, "the operands have one type of the op's kind and give i1"
    )
    if source.is_float:
        return _compare_floats(site)
    predicate = site.choice("predicate", "eq", "ne", *(sign + name for sign in "su" for name in _ORDERINGS))
    relation = _RELATIONS[predicate[-2:]]
    if predicate.startswith("u"):
        return lambda left, right: relation(zero_extend(left, source.bits), zero_extend(right, source.bits))
    return lambda left, right: relation(_signed(left), _signed(right))


def _compare_floats(site: Site) -> Function:
    relational = (order + name for order in "ou" for name in _RELATIONS)
    predicate = site.choice("predicate", "true", "false", "ord", "uno", *relational)

    def compare(left: Array, right: Array) -> Array:
        relation = _RELATIONS.get(predicate[1:])
        if_ordered = relation(left, right) if relation else predicate in ("true", "ord")
        return np.where(np.isnan(left) | np.isnan(right), predicate[0] in "ut", if_ordered)

    return compare


def _select(site: Site) -> Function:
    site.same_types(1, 2)
    site.types_hold(site.elements[0].bits == 1, "the condition is i1")
    return np.where


def _cast(site: Site) -> Function:
    source, target, name = site.elements[0], site.result, site.mnemonic
    from_kind, to_kind, growth = _CASTS[name]
    site.types_hold((source.kind, target.kind) == (from_kind, to_kind), f"it casts {from_kind} to {to_kind}")
    if growth is not None:
        site.types_hold((target.bits - source.bits) * growth > 0, "it widens" if growth > 0 else "it narrows")
    if name in ("extui", "uitofp"):
        return lambda values: site.store(zero_extend(values, source.bits))
    if name != "fptosi":
        return lambda values: site.store(_signed(values))

    def truncate(values: Array) -> Array:
        whole, bound = np.trunc(values.astype(np.float64)), 2.0 ** (target.bits - 1)
        site.require((whole >= -bound) & (whole < bound), f"a float fits {target.name}", values)
        return saturate(np.abs(whole) if target.bits == 1 else whole, target)

    return truncate


def _apply_scale(site: Site) -> Function:
    site.types_hold(
        all(each.is_integer for each in (*site.elements, site.result)), "every type is an integer"
    )
    double = doubles_rounding(site)
    if site.elements[0].bits <= 32:
        return lambda value, by, shift: site.store(
            apply_scale_32(site, wide(value), wide(by), wide(shift), double)
        )
    if double:
        site.illegal("DOUBLE_ROUND takes a value of at most 32 bits", f"it is {site.elements[0].name}")
    return lambda *operands: site.store(apply_scale_16(site, *map(wide, operands)))


def _planner(build: Callable[[Site], Function]) -> Planner:
    def plan(site: Site) -> Kernel:
        if build is not _select:
            site.no_unsigned()
        shape = site.shapes[-1]
        for position, other in enumerate(site.shapes):
            if other or position or build is not _select:  # one condition may choose between whole tensors
                site.equal("an operand's shape", list(other), "the last operand's", list(shape))
        return pointwise(shape, build(site), site.shapes)

    return plan


_BUILDERS: dict[str, Any] = {
    **dict.fromkeys(UFUNCS, _plain),
    **dict.fromkeys(_UNSIGNED_UFUNCS, _unsigned),
    **dict.fromkeys(("divsi", "remsi", "floordivsi", "ceildivsi"), _signed_division),
    **dict.fromkeys(_SHIFTS, _shift),
    **dict.fromkeys(("cmpi", "cmpf"), _compare),
    **dict.fromkeys(_CASTS, _cast),
    "select": _select,
}
PLANNERS: dict[str, Planner] = {
    **{f"arith.{name}": _planner(build) for name, build in _BUILDERS.items()},
    "arith.constant": lambda site: constant(site, site.attributes["value"]),
    "math.ctlz": _planner(_count_leading_zeros),
    "tosa.apply_scale": _planner(_apply_scale),
}
