"""The value of a formula at given numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from tosa_verify.symbolic.integers import width_range
from tosa_verify.symbolic.terms import Atom, Cond, Expr, Node


class Unevaluable(Exception):
    """The formula divides by zero there, or needs a value that was not given."""


def _trunc_div(a: int, b: int) -> int:
    return math.trunc(Fraction(a, b))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "div": lambda a, b: a // b,
    "mod": lambda a, b: a % b,
    "trunc_div": _trunc_div,
    "trunc_rem": lambda a, b: a - b * _trunc_div(a, b),
    "max": max,
    "min": min,
    "whole": lambda a: a,
}


class Evaluator:
    """Evaluates with variables given by name."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._done: dict[Node, Any] = {}

    def __call__(self, node: Node) -> Any:
        if node not in self._done:
            try:
                self._done[node] = self._compute(node)
            except ZeroDivisionError:
                raise Unevaluable("a formula divides by zero") from None
        return self._done[node]

    def _compute(self, node: Node) -> Any:
        if isinstance(node, Expr):
            return sum(math.prod(map(self, monomial), start=weight) for monomial, weight in node.terms)
        if isinstance(node, Cond):
            if node.kind in ("and", "or"):
                return self._junction(node.kind == "or", node.args)
            value = self(node.args[0])
            return not value if node.kind == "not" else value >= 0 if node.kind == "ge" else value == 0
        assert isinstance(node, Atom)
        if node.kind == "var":
            if node.data not in self._values:
                raise Unevaluable(f"{node.data} has no value")
            return self._values[node.data]
        if node.kind == "ite":
            return self(node.args[1 if self(node.args[0]) else 2])
        if node.kind == "value":
            raise Unevaluable("the elements of tensors have no value")
        return self._operate(node, [self(arg) for arg in node.args])

    def _junction(self, decisive: bool, conds: tuple[Cond, ...]) -> bool:
        """One decisive operand settles it, so `b != 0 and a / b > 1` is defined whatever their order."""
        failure = None
        for cond in conds:
            try:
                if self(cond) == decisive:
                    return decisive
            except Unevaluable as error:
                failure = error
        if failure:
            raise failure
        return not decisive

    def _operate(self, atom: Atom, args: list[Any]) -> Any:
        if atom.kind in _OPERATIONS:
            return _OPERATIONS[atom.kind](*args)
        low = width_range(*atom.data)[0]
        return (args[0] - low) % (1 << atom.data[0]) + low
