"""Integer scaling, each step at the width that the specification gives it."""

from __future__ import annotations

from tosa_verify.symbolic.elements import apply
from tosa_verify.symbolic.integers import divide, width_range, wrap
from tosa_verify.symbolic.logic import ge, gt, ite
from tosa_verify.symbolic.terms import Expr, lift


def bit_length(value: Expr, bits: int) -> Expr:
    """Of `value` as an unsigned integer of that width."""
    return apply("bit_length", [wrap(value, bits, signed=False)], (0, bits))


def power_of_two(exponent: Expr) -> Expr:
    """Means something only for an exponent in [0, 64)."""
    return apply("power_of_two", [exponent], (1, 1 << 63))


def shift_right(value: Expr, amount: Expr) -> Expr:
    return divide(value, power_of_two(amount))[0]


def reciprocal_scale(count: Expr) -> tuple[Expr, Expr]:
    """The multiplier and the shift that stand for a division by `count`."""
    bits = bit_length(count - 1, 32)
    multiplier = divide(power_of_two(bits) * ((1 << 30) + 1), wrap(count, 32, signed=False))[0]
    return wrap(multiplier, 32), wrap(bits + 30, 8)


def apply_scale(value: Expr, multiplier: Expr, shift: Expr, double_round: bool) -> Expr:
    """`value * multiplier / 2**shift`, rounded half up. The operands are settled.

    With a shift that varies it stays a function, known value by value: both programs call the same one, and
    spelling it out would put a product of unknowns before the solver.
    """
    if shift.value is None or multiplier.value is None or multiplier.value < 0 or not 2 <= shift.value <= 62:
        return apply(
            "apply_scale", [value, multiplier, shift, lift(int(double_round))], width_range(32, True)
        )
    half = power_of_two(shift - 1)
    nudge = ite(gt(shift, 31), ite(ge(value, 0), 1 << 30, -(1 << 30)), 0) if double_round else 0
    return wrap(shift_right(value * multiplier + half + nudge, shift), 32)
