"""The set of results that a program may give on one input.

A program is a graph of scalar terms. The laws of docs/proofs.md leave a few points open, so there are two
readings of them. The generous one gives the larger set, as it also lets

- a sum that is zero have either sign;
- two sums that are written alike have different values;
- any product that reaches a sum unchanged be fused with it;
- the source's sums of sums be merged into one, also through a cast to a wider format and back, and a
  subtracted addend join a sum.

A verdict is only contradicted if it is wrong under the reading that is kindest to it.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from fuzzing.pair import Undefined
from fuzzing.sums.arithmetic import NAN, added, formats_from, holds_all_of, rounded, totals

Number = float  # or an int, in an integer program
Inputs = Sequence[Sequence[Number]]
Results = set[tuple[Number, ...]]


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    """One element of a tensor. Two uses of one object are two uses of one value.

    A `sum` adds its operands in `accumulator`, and then narrows the total to `element`. A `product` is an
    operand of a sum that the same op computes, so no rounding of it is prescribed.
    """

    kind: str
    element: str
    operands: tuple[Term, ...] = ()
    op: str = ""
    value: Number = 0  # of a constant
    place: tuple[int, int] = (0, 0)  # of an input: the argument, and the position in it
    accumulator: str = ""
    has_bias: bool = False  # whether the last operand of a sum is a convolution's bias


def in_order(roots: Iterable[Term]) -> list[Term]:
    """The roots and all that they are made of, each after its operands."""
    seen: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in seen:
            for operand in term.operands:
                visit(operand)
            seen[term] = None

    for root in roots:
        visit(root)
    return list(seen)


def _with_alike_terms_merged(outputs: Sequence[Term]) -> list[Term]:
    merged: dict[Term, Term] = {}
    first: dict[object, Term] = {}
    for term in in_order(outputs):
        operands = tuple(merged[operand] for operand in term.operands)
        key = (
            term.kind,
            term.element,
            operands,
            repr(term.value),
            term.place,
            term.accumulator,
            term.has_bias,
        )
        merged[term] = first.setdefault(key, replace(term, operands=operands))
    return [merged[output] for output in outputs]


def _without_exact_round_trips(outputs: Sequence[Term]) -> list[Term]:
    """A cast to a wider format and back changes no value."""
    plain: dict[Term, Term] = {}
    for term in in_order(outputs):
        plain[term] = cast = replace(term, operands=tuple(plain[operand] for operand in term.operands))
        if cast.kind == "cast" and (wide := cast.operands[0]).kind == "cast":
            (original,) = wide.operands
            if original.element == cast.element and holds_all_of(wide.element, cast.element):
                plain[term] = original
    return [plain[output] for output in outputs]


def _reciprocal(value: float) -> float:
    return 1 / value if value else math.copysign(math.inf, value)


_EXACT: dict[str, Callable[..., Number]] = {
    "cast": lambda value: value,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "product": operator.mul,
    "negate": operator.neg,
    "abs": abs,
    "exp": lambda value: math.inf if value > 700 else math.exp(value),
    "reciprocal": _reciprocal,
    "equal": lambda left, right: int(left == right),
    "maximum": max,
}


def _float_op(term: Term, operands: Sequence[float]) -> list[float]:
    if term.kind == "maximum":
        left, right = operands
        if math.isnan(left) or math.isnan(right):
            return [NAN]
        return [0.0, -0.0] if max(left, right) == 0 else [max(left, right)]
    if term.kind in ("add", "sub"):
        return [added(operands[0], operands[1] if term.kind == "add" else -operands[1], term.element)]
    exact = _EXACT[term.kind](*operands)
    return [
        exact if term.kind == "equal" else rounded(exact, "f64" if term.kind == "product" else term.element)
    ]


def _distinct(values: list[float]) -> list[float]:
    return list({repr(value): value for value in values}.values()) if len(values) > 1 else values


class FloatProgram:
    """One reading of a program. Only a source may widen its partial sums, or let an addend join a sum."""

    def __init__(self, outputs: Sequence[Term], *, is_source: bool, generous: bool) -> None:
        self._is_source, self._generous = is_source, generous
        self._outputs = _without_exact_round_trips(outputs) if generous else _with_alike_terms_merged(outputs)
        terms = in_order(self._outputs)
        self._uses = Counter([*self._outputs, *(operand for term in terms for operand in term.operands)])
        self._shared = [term for term in terms if self._uses[term] > 1 and term.operands]
        self._inputs: Inputs = ()
        self._chosen: dict[Term, float] = {}

    def results(self, inputs: Inputs) -> Results:
        """Each has a value for every output. Among them -0 equals +0, and all NaNs are equal."""
        self._inputs, self._chosen = inputs, {}
        return set(self._results(self._shared))

    def _results(self, shared: Sequence[Term]) -> Iterator[tuple[float, ...]]:
        """A term with several uses gets one value for all of them. The choices of the others are independent."""
        if not shared:
            yield from itertools.product(*map(self._values, self._outputs))
            return
        for value in self._values(shared[0]):
            self._chosen[shared[0]] = value
            yield from self._results(shared[1:])
        del self._chosen[shared[0]]

    def _values(self, term: Term) -> list[float]:
        if term in self._chosen:
            return [self._chosen[term]]
        if term.kind == "input":
            value = self._inputs[term.place[0]][term.place[1]]
            return [NAN if math.isnan(value) else value]
        if term.kind == "constant":
            return [term.value]
        if term.kind == "sum":
            return self._sum(term)
        if joined := self._with_addend(term):
            return _distinct([value for terms in joined for value in self._total(terms, term.element)])
        choices = itertools.product(*map(self._values, term.operands))
        return _distinct([value for operands in choices for value in _float_op(term, operands)])

    def _sum(self, term: Term) -> list[float]:
        element, accumulator = term.element, term.accumulator
        values = [rounded(total, element) for total in self._total(term.operands, accumulator)]
        if term.has_bias and element != accumulator:
            *others, bias = term.operands
            narrowed = [rounded(total, element) for total in self._total(others, accumulator)]
            values += [added(total, late, element) for total in narrowed for late in self._values(bias)]
        return _distinct(values)

    def _is_open_sum(self, term: Term, element: str) -> bool:
        """Whether its one use, in `element`, may be regrouped with it."""
        return term.kind == "sum" and term.element == term.accumulator == element and self._uses[term] == 1

    def _with_addend(self, term: Term) -> list[tuple[Term, ...]]:
        """Each way to read an addition as a sum that one addend has joined."""
        if not self._is_source or term.kind not in ("add", "sub"):
            return []
        left, right = term.operands
        if term.kind == "add":
            ways = [(left, right), (right, left)]
        else:
            ways = [(left, Term("negate", term.element, (right,)))] if self._generous else []
        return [(*total.operands, addend) for total, addend in ways if self._is_open_sum(total, term.element)]

    def _merged(self, terms: Iterable[Term], accumulator: str) -> Iterator[Term]:
        for term in terms:
            if self._is_open_sum(term, accumulator):
                yield from self._merged(term.operands, accumulator)
            elif self._uses[term] == 1 and term.element == accumulator and (ways := self._with_addend(term)):
                yield from self._merged(ways[0], accumulator)
            else:
                yield term

    def _fused(self, term: Term, accumulator: str) -> list[float]:
        """The values of a separate multiplication before its rounding, where the sum may take those."""
        if self._generous:
            while term.kind == "cast" and holds_all_of(term.element, term.operands[0].element):
                term = term.operands[0]
        elif not (self._is_source and term.element == accumulator and self._uses[term] == 1):
            return []
        return self._values(replace(term, kind="product")) if term.kind == "mul" else []

    def _total(self, terms: Iterable[Term], accumulator: str) -> list[float]:
        if self._is_source and self._generous:
            terms = self._merged(terms, accumulator)
        choices = [[*self._values(term), *self._fused(term, accumulator)] for term in terms]
        formats = formats_from(accumulator) if self._is_source else (accumulator,)
        found = {rounded(total, accumulator) for total in totals(map(frozenset, choices), formats)}
        values = [value for value in found if value != 0]
        if 0 in found and self._generous:
            values += [0.0, -0.0]
        elif 0 in found:
            values.append(-0.0 if all(math.copysign(1, choice[0]) < 0 for choice in choices) else 0.0)
        return values


def integer_results(
    terms: Sequence[Term], outputs: Sequence[Term], inputs: Inputs, may_wrap: Callable[[str], bool]
) -> Results:
    """The one result of an integer program. `terms` are all that it computes, used or not."""
    values: dict[Term, Number] = {}

    def stored(exact: Number, term: Term) -> Number:
        half = 1 << (int(term.element[1:]) - 1)
        if term.kind == "equal" or -half <= exact < half:
            return exact
        if term.op.startswith("tosa.") and term.kind not in ("mul", "cast") and not may_wrap(term.op):
            raise Undefined(f"{term.op} overflows")
        return (exact + half) % (2 * half) - half

    for term in in_order([*terms, *outputs]):
        operands = [values[operand] for operand in term.operands]
        if term.kind == "input":
            values[term] = inputs[term.place[0]][term.place[1]]
        elif term.kind == "constant":
            values[term] = term.value
        elif term.kind == "sum":
            values[term] = 0
            for operand in operands:
                values[term] = stored(values[term] + operand, term)
        else:
            values[term] = stored(_EXACT[term.kind](*operands), term)
    return {tuple(values[output] for output in outputs)}
