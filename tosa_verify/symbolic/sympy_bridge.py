"""Formulas to and from SymPy. Importing this module is slow, so others import it only when they need it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import sympy

from tosa_verify.errors import InputError
from tosa_verify.symbolic import integers, logic
from tosa_verify.symbolic.terms import FALSE, ONE, TRUE, Atom, Cond, Expr, Node, lift, product, total


def _trunc_div(a: Any, b: Any) -> Any:
    return sympy.sign(a) * sympy.sign(b) * sympy.floor(abs(a) / abs(b))


_TO_SYMPY: dict[str, Callable[..., Any]] = {
    "div": lambda a, b: sympy.floor(a / b),
    "mod": lambda a, b: sympy.Mod(a, b, evaluate=not a.has(sympy.Mod)),  # SymPy would square the inner one
    "trunc_div": _trunc_div,
    "trunc_rem": lambda a, b: a - b * _trunc_div(a, b),
    "max": sympy.Max,
    "min": sympy.Min,
    "whole": lambda a: a,
    "ite": lambda test, a, b: sympy.Piecewise((a, test), (b, True)),
    "not": sympy.Not,
    "and": sympy.And,
    "or": sympy.Or,
}
# SymPy has no rounding towards zero, and what spells it out is hard to read.
_trunc = sympy.Function("trunc")
_FOR_READING: dict[str, Callable[..., Any]] = {
    **_TO_SYMPY,
    "trunc_div": lambda a, b: _trunc(a / b),
    "trunc_rem": lambda a, b: a - b * _trunc(a / b),
}


def to_sympy(node: Node, for_reading: bool = False) -> Any:
    """Each variable becomes `Symbol(name, integer=True)`. What is `for_reading` may not evaluate."""
    convert = partial(to_sympy, for_reading=for_reading)
    if isinstance(node, Expr):
        return sympy.Add(*(sympy.Mul(weight, *map(convert, monomial)) for monomial, weight in node.terms))
    assert isinstance(node, Atom | Cond)
    if node.kind in ("ge", "eq"):
        terms = node.args[0].terms
        left = total(product(map(lift, m)) * c for m, c in terms if c > 0)
        return (sympy.Ge if node.kind == "ge" else sympy.Eq)(convert(left), convert(left - node.args[0]))
    if isinstance(node, Atom) and node.kind == "var":
        return sympy.Symbol(node.data, integer=True)
    args = [convert(arg) for arg in node.args]
    if isinstance(node, Atom) and node.kind == "wrap":
        low = integers.width_range(*node.data)[0]
        return sympy.Mod(args[0] - low, 1 << node.data[0], evaluate=False) + low
    return (_FOR_READING if for_reading else _TO_SYMPY)[node.kind](*args)


_RELATIONS = {"==": logic.eq, "!=": logic.ne, "<": logic.lt, "<=": logic.le, ">": logic.gt, ">=": logic.ge}


def from_sympy(expression: Any, variables: Mapping[str, Expr]) -> Expr | Cond:
    """The formula or condition that a SymPy expression states, with symbols looked up by name."""

    def condition(node: Any) -> Cond:
        if node is sympy.true or node is sympy.false:
            return TRUE if node is sympy.true else FALSE
        if node.is_Relational:
            # SymPy divides a comparison by a coefficient. The content is positive, so it keeps the direction.
            difference = (node.lhs - node.rhs).as_content_primitive()[1]
            return _RELATIONS[node.rel_op](formula(difference), 0)
        if isinstance(node, sympy.And | sympy.Or):
            return (logic.all_of if isinstance(node, sympy.And) else logic.any_of)(map(condition, node.args))
        if isinstance(node, sympy.Not):
            return logic.negate(condition(node.args[0]))
        if isinstance(node, sympy.ITE | sympy.Implies | sympy.Xor | sympy.Equivalent):
            return condition(node.to_nnf())
        raise InputError(f"SymPy's {node} is not a condition that can be proved about")

    def ratio(node: Any) -> tuple[Expr, Expr]:
        numerator, denominator = sympy.fraction(sympy.together(node))
        return formula(numerator), formula(denominator)

    def formula(node: Any) -> Expr:
        if node.is_Integer:
            return lift(int(node))
        if node.is_Symbol:
            if node.name not in variables:
                raise InputError(f"the SymPy symbol {node.name} is not a declared parameter")
            return variables[node.name]
        if node.is_Add or node.is_Mul:
            return (total if node.is_Add else product)(map(formula, node.args))
        if node.is_Pow and node.exp.is_Integer and node.exp >= 0:
            return product([formula(node.base)] * int(node.exp))
        if isinstance(node, sympy.floor | sympy.ceiling) and node.has(sympy.Piecewise):
            return formula(sympy.piecewise_fold(node))  # SymPy moves a division into the pieces
        if isinstance(node, sympy.floor | sympy.ceiling):
            return (integers.floor_div if isinstance(node, sympy.floor) else integers.ceil_div)(
                *ratio(node.args[0])
            )
        if isinstance(node, sympy.Mod):
            return integers.floor_mod(*map(formula, node.args))
        if isinstance(node, sympy.Max | sympy.Min):
            return reduce(
                integers.maximum if isinstance(node, sympy.Max) else integers.minimum, map(formula, node.args)
            )
        if isinstance(node, sympy.Abs):
            return integers.maximum(formula(node.args[0]), -formula(node.args[0]))
        if isinstance(node, sympy.sign):
            return integers.maximum(-ONE, integers.minimum(ONE, formula(node.args[0])))
        if isinstance(node, sympy.Piecewise) and node.args[-1].cond is sympy.true:
            result = formula(node.args[-1].expr)
            for piece in reversed(node.args[:-1]):
                result = logic.ite(condition(piece.cond), formula(piece.expr), result)
            return result
        raise InputError(
            f"SymPy's {node} is not an integer formula; put a quotient in floor() or ceiling(), "
            "and end a Piecewise with a True condition"
        )

    is_condition = isinstance(expression, sympy.logic.boolalg.Boolean) and not expression.is_Symbol
    return condition(expression) if is_condition else formula(expression)
