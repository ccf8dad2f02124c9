"""Formulas as SMT-LIB text in linear arithmetic: each atom, and each product of atoms, is a constant."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from tosa_verify.ir import ElementType, element_type
from tosa_verify.symbolic.integers import quotient_of, truncated_meaning
from tosa_verify.symbolic.intervals import Interval
from tosa_verify.symbolic.terms import REDUCTIONS, Atom, Cond, Expr, Monomial, Number, lift, monomial_range

# The floats that are no rational number stand for numbers beyond every finite float, in their own order.
# They are powers of different odd primes, so that no float times one of them is another.
SPECIAL_VALUES = {"-inf": -(3**700), "inf": 3**700, "nan": 5**480, "-0": 7**400}


def _number(value: Number, real: bool) -> str:
    size = abs(Fraction(value))
    text = f"{size.numerator}.0" if real else str(size.numerator)
    if size.denominator != 1:
        text = f"(/ {text} {size.denominator}.0)"
    return f"(- {text})" if value < 0 else text


def _special(name: str) -> str:
    return _number(SPECIAL_VALUES[name], True)


class Encoding:
    """One query. `take` hands over the commands that have piled up since it was last called."""

    def __init__(self) -> None:
        self.names: dict[Monomial, str] = {}
        self._functions: dict[Any, str] = {}
        self._conds: dict[Cond, str] = {}
        self._commands: list[str] = []

    def take(self) -> str:
        text, self._commands = "".join(self._commands), []
        return text

    def add(self, cond: Cond) -> None:
        self._assert(self.cond(cond))

    def define_products(self) -> None:
        """Leave linear arithmetic: say what each product stands for."""
        for monomial, name in list(self.names.items()):
            if len(monomial) > 1:
                real = any(atom.real for atom in monomial)
                self._assert(f"(= {name} (* {' '.join(self.expr(lift(atom), real) for atom in monomial)}))")

    def _assert(self, text: str) -> None:
        self._commands.append(f"(assert {text})\n")

    def cond(self, cond: Cond) -> str:
        if cond not in self._conds:
            if cond.kind in ("ge", "eq"):
                (expr,) = cond.args
                text = f"({'>=' if cond.kind == 'ge' else '='} {self.expr(expr)} {_number(0, expr.real)})"
            elif cond.args:
                text = f"({cond.kind} {' '.join(map(self.cond, cond.args))})"
            else:
                text = "true" if cond.kind == "and" else "false"
            self._conds[cond] = text
        return self._conds[cond]

    def expr(self, expr: Expr, real: bool = False) -> str:
        real = real or expr.real
        parts = []
        for monomial, weight in expr.terms:
            text = _number(weight, real)
            if monomial:
                name = self._monomial(monomial)
                if real and not any(atom.real for atom in monomial):
                    name = f"(to_real {name})"
                text = name if weight == 1 else f"(* {text} {name})"
            parts.append(text)
        return f"(+ {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else _number(0, real)

    def _monomial(self, monomial: Monomial) -> str:
        if monomial not in self.names:
            real = any(atom.real for atom in monomial)
            label = (
                re.sub(r"\W", "_", monomial[0].data, flags=re.ASCII)
                if monomial[0].kind == "var"
                else monomial[0].kind
            )
            name = self.names[monomial] = f"v{len(self.names)}_{label if len(monomial) == 1 else 'product'}"
            self._commands.append(f"(declare-const {name} {'Real' if real else 'Int'})\n")
            if not real:
                self._bound(name, monomial_range(monomial))
            if len(monomial) == 1:
                for axiom in list(self._axioms(monomial[0], name)):
                    self._assert(axiom)
            else:
                # Lemmas speak of a product as one factor times the rest.
                for position in range(len(monomial)):
                    self._monomial(monomial[:position] + monomial[position + 1 :])
        return self.names[monomial]

    def _bound(self, name: str, limits: Interval) -> None:
        for relation, end in zip((">=", "<="), limits, strict=True):
            if isinstance(end, int):
                self._assert(f"({relation} {name} {_number(end, False)})")

    def _call(self, key: Any, args: tuple[Expr, ...], real_args: bool, real: bool) -> str:
        key = (key, len(args), real_args, real)
        if key not in self._functions:
            self._functions[key] = f"f{len(self._functions)}"
            sorts = " ".join(["Real" if real_args else "Int"] * len(args))
            self._commands.append(
                f"(declare-fun {self._functions[key]} ({sorts}) {'Real' if real else 'Int'})\n"
            )
        texts = [self.expr(arg, real_args) for arg in args]
        return f"({self._functions[key]} {' '.join(texts)})" if args else self._functions[key]

    def _axioms(self, atom: Atom, name: str) -> Iterator[str]:
        kind, args, real = atom.kind, atom.args, atom.real
        if kind in REDUCTIONS:
            return
        if kind == "var":
            yield from (f"(< {name} {self.expr(extent)})" for extent in args)
        elif kind == "special":
            yield f"(= {name} {_special(atom.data)})"
        elif kind == "ite":
            yield f"(= {name} (ite {self.cond(args[0])} {self.expr(args[1], real)} {self.expr(args[2], real)}))"
        elif kind in ("whole", "trunc_div", "trunc_rem"):
            yield f"(= {name} {self.expr(args[0] if kind == 'whole' else truncated_meaning(atom))})"
        elif kind in ("max", "min", "select"):
            yield f"(= {name} {self._selection(atom.data or kind, *(self.expr(arg, real) for arg in args), real=real)})"
        else:
            # As a function, so that equal arguments give equal values without any arithmetic.
            key = atom.data[:2] if kind == "round" else atom.data
            real_args = kind != "read" and (real or any(arg.real for arg in args))
            yield f"(= {name} {self._call((kind, key), args, real_args, real)})"
            yield from self._properties(atom, name)

    @staticmethod
    def _selection(kind: str, left: str, right: str, *, real: bool) -> str:
        text = f"(ite ({'>=' if kind.startswith('max') else '<='} {left} {right}) {left} {right})"
        if real:
            for this, other in ((left, right), (right, left)):
                text = f"(ite (= {this} {_special('nan')}) {other if kind.endswith('num') else this} {text})"
        return text

    def _properties(self, atom: Atom, name: str) -> Iterator[str]:
        if atom.kind in ("div", "mod"):
            yield from self._division(atom, name)
        elif atom.kind == "wrap":
            # What happens out of range is slow to reason about, so it is left to a lemma.
            value, (low, high) = self.expr(atom.args[0]), (_number(int(end), False) for end in atom.range)
            yield f"(=> (<= {low} {value} {high}) (= {name} {value}))"
        elif atom.kind == "read" and atom.data.table:
            offset = self.expr(atom.data.offset(atom.args))
            for position, value in enumerate(atom.data.table):
                yield f"(=> (= {offset} {position}) (= {name} {self.expr(value, atom.real)}))"
        elif atom.kind == "read" and atom.real:
            yield self._float_domain(name, atom.data.element, atom.data.finite)
        elif atom.kind == "round":
            yield self._float_domain(name, element_type(atom.data[0]), atom.data[2])
        elif atom.real:
            yield self._float_domain(name, element_type("f64"), False)

    def _division(self, atom: Atom, name: str) -> Iterator[str]:
        dividend, divisor = atom.args
        if atom.kind == "mod":
            yield f"(or (= {self.expr(divisor)} 0) (= {name} {self.expr(dividend - divisor * quotient_of(atom))}))"
            return
        rest, size = self.expr(dividend - divisor * lift(atom)), self.expr(divisor)
        yield f"(=> (> {size} 0) (and (<= 0 {rest}) (< {rest} {size})))"
        if divisor.range[0] < 0:
            yield f"(=> (< {size} 0) (and (>= 0 {rest}) (> {rest} {size})))"

    @staticmethod
    def _float_domain(name: str, element: ElementType, finite: bool) -> str:
        low, high = (_number(end, True) for end in element.limits)
        others = (
            ""
            if finite
            else " ".join(f"(= {name} {_special(special)})" for special in ("-inf", "inf", "nan"))
        )
        return f"(or false (<= {low} {name} {high}) {others})"


def parse_values(text: str) -> list[Number] | None:
    """The answer to `get-value`, in order. None if it holds an irrational number."""
    stack: list[list[Any]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)

    def value(item: Any) -> Number:
        if isinstance(item, str):
            return Fraction(item) if "." in item else int(item)
        if item[0] not in ("-", "/"):
            raise ValueError(item)
        return -value(item[1]) if item[0] == "-" else Fraction(value(item[1]), value(item[2]))

    try:
        return [value(pair[1]) for pair in stack[0][0]]
    except ValueError:
        return None
