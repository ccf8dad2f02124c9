"""Finds the denominator of a softmax.

Its cut must record that it is positive. Otherwise it might be 0, and no later value is known to be
finite.
"""

from __future__ import annotations

from collections.abc import Callable

from tosa_verify.ir import Value
from tosa_verify.kernel.programs import Program

_LONGEST_CHAIN = 10


def values_inside(source: Program, base: Callable[[Value], Value], total: Value) -> set[Value]:
    """If `total` has the form `sum(f(x - g(x)))`, the values between it and `x`. Otherwise an empty set."""

    def operands(value: Value) -> list[Value]:
        op = source.producers.get(value)
        uses = source.uses[op] if op is not None and op in source.orders else ()
        return [base(each) for each in uses if source.sorts[each].is_float]

    def chain(value: Value) -> list[Value]:
        """The value and those before it, for as long as each is computed from a single float operand."""
        found = [value]
        while len(found) < _LONGEST_CHAIN and len(before := operands(found[-1])) == 1:
            found += before
        return found

    outer = chain(total)
    sides = [chain(each) for each in operands(outer[-1])]
    if len(sides) != 2 or set(sides[0]).isdisjoint(sides[1]):
        return set()
    return set(outer).union(set(sides[0]).symmetric_difference(sides[1]))
