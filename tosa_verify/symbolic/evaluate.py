"""The value of a formula at given numbers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from tosa_verify.symbolic.elements import KNOWN_FUNCTIONS, Source
from tosa_verify.symbolic.integers import width_range
from tosa_verify.symbolic.terms import REDUCTIONS, Atom, Cond, Expr, Node

Reader = Callable[[Source, tuple[int, ...]], Any]


class Unevaluable(Exception):
    """The formula divides by zero there, or needs a value that was not given."""


def _trunc_div(a: int, b: int) -> int:
    return math.trunc(Fraction(a, b))


def _select(kind: str, a: Any, b: Any) -> Any:
    if a != a or b != b:
        return (b if a != a else a) if kind.endswith("num") else math.nan
    return max(a, b) if kind.startswith("max") else min(a, b)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "div": lambda a, b: a // b,
    "mod": lambda a, b: a % b,
    "trunc_div": _trunc_div,
    "trunc_rem": lambda a, b: a - b * _trunc_div(a, b),
    "max": max,
    "min": min,
    "whole": lambda a: a,
    "round": lambda a: a,
}


class Evaluator:
    """Evaluates with variables given by name. Floats are exact: nothing is rounded."""

    def __init__(self, values: Mapping[str, Any], reader: Reader | None = None) -> None:
        self._values = values
        self._reader = reader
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
        if node.kind in REDUCTIONS:
            return self._reduce(node)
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
        if atom.kind == "special":
            return float(atom.data)
        if atom.kind == "select":
            return _select(atom.data, *args)
        if atom.kind == "wrap":
            low = width_range(*atom.data)[0]
            return (args[0] - low) % (1 << atom.data[0]) + low
        if atom.kind == "read" and atom.data.table:
            return self(atom.data.table[self(atom.data.offset(atom.args))])
        if atom.kind == "read" and self._reader:
            return self._reader(atom.data, tuple(args))
        value = KNOWN_FUNCTIONS[atom.data](*args) if atom.data in KNOWN_FUNCTIONS else None
        if value is None:
            raise Unevaluable(f"{atom.data} has no known value")
        return value

    def _reduce(self, atom: Atom) -> Any:
        names = [index.data for index in atom.box]
        result = 0 if atom.kind == "sum" else self(atom.args[1])
        for point in itertools.product(*(range(self(index.args[0])) for index in atom.box)):
            term = Evaluator({**self._values, **dict(zip(names, point, strict=True))}, self._reader)(
                atom.args[0]
            )
            result = result + term if atom.kind == "sum" else _select(atom.data[0], result, term)
        return result
