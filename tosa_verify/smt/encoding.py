"""Index formulas as SMT-LIB text in linear arithmetic: each atom, and each product of atoms, is a constant."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from tosa_verify.scalar.terms import Kind
from tosa_verify.symbolic.integers import quotient_of, truncated_meaning
from tosa_verify.symbolic.intervals import Interval
from tosa_verify.symbolic.terms import Atom, Cond, Expr, Monomial, Number, lift, monomial_range


def _number(value: Number) -> str:
    assert isinstance(value, int)
    return f"(- {-value})" if value < 0 else str(value)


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
                self._assert(f"(= {name} (* {' '.join(self.expr(lift(atom)) for atom in monomial)}))")

    def _assert(self, text: str) -> None:
        self._commands.append(f"(assert {text})\n")

    def cond(self, cond: Cond) -> str:
        if cond not in self._conds:
            if cond.kind in ("ge", "eq"):
                (expr,) = cond.args
                text = f"({'>=' if cond.kind == 'ge' else '='} {self.expr(expr)} 0)"
            elif cond.args:
                text = f"({cond.kind} {' '.join(map(self.cond, cond.args))})"
            else:
                text = "true" if cond.kind == "and" else "false"
            self._conds[cond] = text
        return self._conds[cond]

    def expr(self, expr: Expr) -> str:
        assert not expr.real
        parts = []
        for monomial, weight in expr.terms:
            text = _number(weight)
            if monomial:
                name = self._monomial(monomial)
                text = name if weight == 1 else f"(* {text} {name})"
            parts.append(text)
        return f"(+ {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else "0"

    def _monomial(self, monomial: Monomial) -> str:
        if monomial not in self.names:
            label = (
                re.sub(r"\W", "_", monomial[0].data, flags=re.ASCII)
                if monomial[0].kind == "var"
                else monomial[0].kind
            )
            name = self.names[monomial] = f"v{len(self.names)}_{label if len(monomial) == 1 else 'product'}"
            self._commands.append(f"(declare-const {name} Int)\n")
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
                self._assert(f"({relation} {name} {_number(end)})")

    def _call(self, key: Any, args: tuple[Expr, ...]) -> str:
        """As a function, so that equal arguments give equal values without any arithmetic."""
        if (key, len(args)) not in self._functions:
            name = self._functions[key, len(args)] = f"f{len(self._functions)}"
            self._commands.append(f"(declare-fun {name} ({' '.join(['Int'] * len(args))}) Int)\n")
        name = self._functions[key, len(args)]
        return f"({name} {' '.join(map(self.expr, args))})" if args else name

    def _axioms(self, atom: Atom, name: str) -> Iterator[str]:
        args = atom.args
        match atom.kind:
            case "var":
                yield from (f"(< {name} {self.expr(extent)})" for extent in args)
            case "value" if args[0].kind is Kind.READ:
                yield f"(= {name} {self._call(args[0].data, args[0].args)})"
            case "ite":
                yield f"(= {name} (ite {self.cond(args[0])} {self.expr(args[1])} {self.expr(args[2])}))"
            case "whole" | "trunc_div" | "trunc_rem":
                yield f"(= {name} {self.expr(args[0] if atom.kind == 'whole' else truncated_meaning(atom))})"
            case "max" | "min":
                left, right = map(self.expr, args)
                yield f"(= {name} (ite ({'>=' if atom.kind == 'max' else '<='} {left} {right}) {left} {right}))"
            case "div" | "mod":
                yield f"(= {name} {self._call(atom.kind, args)})"
                yield from self._division(atom, name)
            case "wrap":
                yield f"(= {name} {self._call(atom.data, args)})"
                # What happens out of range is slow to reason about, so it is left to a lemma.
                value, (low, high) = self.expr(args[0]), (_number(int(end)) for end in atom.range)
                yield f"(=> (<= {low} {value} {high}) (= {name} {value}))"

    def _division(self, atom: Atom, name: str) -> Iterator[str]:
        dividend, divisor = atom.args
        if atom.kind == "mod":
            yield f"(or (= {self.expr(divisor)} 0) (= {name} {self.expr(dividend - divisor * quotient_of(atom))}))"
            return
        rest, size = self.expr(dividend - divisor * lift(atom)), self.expr(divisor)
        yield f"(=> (> {size} 0) (and (<= 0 {rest}) (< {rest} {size})))"
        if divisor.range[0] < 0:
            yield f"(=> (< {size} 0) (and (>= 0 {rest}) (> {rest} {size})))"


def parse_values(text: str) -> list[Any]:
    """The answer to `get-value`, in order: each a token, or a list of what was in brackets."""
    stack: list[list[Any]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return [pair[1] for pair in stack[0][0]]


def parse_integer(item: Any) -> int:
    return int(item) if isinstance(item, str) else -int(item[1])
