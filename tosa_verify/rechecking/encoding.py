"""Writes out an element of an op's meaning as solver terms, just as the meaning states it.

A reduction is unrolled, and nothing is simplified on the way.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from tosa_verify.rechecking import terms
from tosa_verify.rechecking.cells import Cell, Cells, TooMuch, tabulate
from tosa_verify.rechecking.numbers import Numbers, bit, equals, fits, integer, picked, resized
from tosa_verify.rechecking.operations import FLOAT_SIGNS, floor_quotient, operate, truth
from tosa_verify.rechecking.terms import FALSE, TRUE, Unencodable, both, either, holds, ite, no, same
from tosa_verify.scalar.terms import Kind, Open, Source, Term
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.terms import Atom, Cond, Expr, Node

_INDEX_BITS = 128  # of an index that depends on data: a product of two 64-bit numbers fits


@dataclass(slots=True)
class Run:
    """What the elements of one program share. With `wraps`, integer sums may overflow."""

    numbers: Numbers
    reads_left: int
    is_source: bool
    wraps: bool = False
    tensors: dict[Source, Cells] = field(default_factory=dict)
    garbage: dict[object, Cell] = field(default_factory=dict)


class _DependsOnData(Exception):
    pass


class _Indices(Evaluator):
    """Formulas as plain integers, where the terms inside them come to numbers."""

    def __init__(self, values: Mapping[str, int], encoder: Encoder) -> None:
        super().__init__(values)
        self._encoder = encoder

    def _compute(self, node: Node) -> Any:
        if not (isinstance(node, Atom) and node.kind == "value"):
            return super()._compute(node)
        if (number := self._encoder.cell(node.args[0]).value.number) is None:
            raise _DependsOnData
        return number


def _made_of(value: terms.Term, parts: Sequence[Cell]) -> Cell:
    return Cell(value, either(*(part.poison for part in parts)), _required(parts))


def _required(parts: Iterable[Cell], *more: terms.Term) -> tuple[terms.Term, ...]:
    conds = dict.fromkeys((*(cond for part in parts for cond in part.required), *more))
    return tuple(cond for cond in conds if cond is not TRUE)


class Encoder:
    """At one `point`: a value for each index variable, and a cell for each state of the folds around it."""

    def __init__(self, run: Run, point: Mapping[str, int] = {}, states: Mapping[Term, Cell] = {}) -> None:
        self._run, self._numbers, self._point, self._states = run, run.numbers, point, states
        self._indices, self._done = _Indices(point, self), dict(states)

    def cell(self, node: Term) -> Cell:
        if node not in self._done:
            self._done[node] = self._encode(node)
        return self._done[node]

    def condition(self, cond: Cond) -> terms.Term:
        try:
            return TRUE if self._indices(cond) else FALSE
        except _DependsOnData:
            if cond.kind in ("ge", "eq"):
                relation = "bvsge" if cond.kind == "ge" else "="
                return holds(relation, self._index(cond.args[0]), integer(0, _INDEX_BITS))
            parts = list(map(self.condition, cond.args))
            return (
                no(*parts) if cond.kind == "not" else both(*parts) if cond.kind == "and" else either(*parts)
            )

    def _index(self, formula: Expr) -> terms.Term:
        try:
            return integer(self._indices(formula), _INDEX_BITS)
        except _DependsOnData:
            products = [
                reduce(
                    lambda a, b: same("bvmul", a, b), map(self._factor, atoms), integer(int(n), _INDEX_BITS)
                )
                for atoms, n in formula.terms
            ]
            return reduce(lambda a, b: same("bvadd", a, b), products)

    def _factor(self, atom: Atom) -> terms.Term:
        match atom.kind:
            case "var":
                return integer(self._indices(atom), _INDEX_BITS)
            case "value":
                return resized(self.cell(atom.args[0]).value, _INDEX_BITS)
            case "ite":
                return ite(self.condition(atom.args[0]), *map(self._index, atom.args[1:]))
        left, right = self._index(atom.args[0]), self._index(atom.args[-1])
        match atom.kind:
            case "whole":
                return left
            case "wrap":
                return resized(resized(left, atom.data[0]), _INDEX_BITS, signed=atom.data[1])
            case "max" | "min":
                return picked("bvsge" if atom.kind == "max" else "bvsle", left, right)
            case "div":
                return floor_quotient(left, right)
        return same({"mod": "bvsmod", "trunc_div": "bvsdiv", "trunc_rem": "bvsrem"}[atom.kind], left, right)

    def _encode(self, node: Term) -> Cell:
        args = node.args
        match node.kind:
            case Kind.CONSTANT:
                return Cell(self._numbers.constant(node.number, node.sort.element))
            case Kind.VARIABLE:
                raise Unencodable("an element is not known")
            case Kind.READ:
                return self._read(node)
            case Kind.FORMULA:
                return Cell(resized(self._index(args[0]), node.sort.bits))
            case Kind.TEST:
                return Cell(bit(self.condition(args[0])))
            case Kind.SELECT if args[0].kind is Kind.CHOICE and args[0].data.what is Open.LATE_BIAS:
                early = self.cell(args[2])
                if self._numbers.sums is None:
                    return early
                return replace(early, value=self._numbers.sums.either(early.value, self.cell(args[1]).value))
            case Kind.SELECT | Kind.BRANCH:
                return self._choice(node)
            case Kind.REDUCE:
                bodies = (inner.cell(args[0]) for inner in self._at_each_point(node))
                return self._combined(node, node.data, [self.cell(args[1]), *bodies])
            case Kind.FOLD:
                return self._fold(node)
            case Kind.OPEN | Kind.EITHER_ZERO:  # `Numbers` knows what sums and extrema leave open
                return self.cell(args[0])
            case Kind.CHOICE:
                return Cell(bit(FALSE))
            case Kind.ACCUMULATES:
                return Cell(bit(self._sum_fits(args[0])))
        parts = list(map(self.cell, args))
        first, last = parts[0], parts[-1]
        match node.kind:
            case Kind.POISON:
                return Cell(
                    last.value, either(truth(first.value), first.poison, last.poison), _required(parts)
                )
            case Kind.CHECKED if not (node.data.overflow and self._run.wraps):
                return replace(last, required=_required(parts, no(first.poison), truth(first.value)))
            case Kind.CHECKED | Kind.AFTER:
                return replace(last, required=_required(parts))
        values = [part.value for part in parts]
        return _made_of(operate(self._numbers, node.kind, node.sort, node.data, values), parts)

    def _read(self, node: Term) -> Cell:
        run, source, element = self._run, node.data, node.sort.element
        if source.garbage:  # anything may replace the source's, as it may poison
            key = source, *map(self._index, node.args)
            poison = TRUE if run.is_source else FALSE
            return run.garbage.setdefault(key, Cell(self._numbers.unknown(element), poison))
        if source not in run.tensors:
            values = source.values
            run.tensors[source] = tabulate(
                values.shape, lambda at: Cell(self._numbers.constant(values[at], element))
            )
        return self._looked_up(run.tensors[source], node.args)

    def _looked_up(self, cells: Cells, index: Sequence[Expr]) -> Cell:
        """Nothing depends on what is read out of bounds, so any element will do there."""
        if not index:
            self._run.reads_left -= 1
            if self._run.reads_left < 0:
                raise TooMuch
            cell: Cell = cells.item()
            return cell
        try:
            return self._looked_up(cells[self._indices(index[0]) % len(cells), ...], index[1:])
        except _DependsOnData:
            position = self._index(index[0])
        found, *others = (self._looked_up(cells[row, ...], index[1:]) for row in range(len(cells)))
        for row, other in enumerate(others, start=1):
            is_here = equals(position, row)
            found = Cell(ite(is_here, other.value, found.value), ite(is_here, other.poison, found.poison))
        return found

    def _choice(self, node: Term) -> Cell:
        condition = self.cell(node.args[0])
        taken, is_branch = truth(condition.value), node.kind is Kind.BRANCH
        if is_branch and taken in (TRUE, FALSE):
            arm = self.cell(node.args[1 if taken is TRUE else 2])
            return replace(
                arm, poison=either(condition.poison, arm.poison), required=_required([condition, arm])
            )
        then, otherwise = map(self.cell, node.args[1:])
        required = _required([condition, then, otherwise])
        if is_branch:
            required = _required(
                [condition],
                *(either(no(taken), cond) for cond in then.required),
                *(either(taken, cond) for cond in otherwise.required),
            )
        poison = either(condition.poison, ite(taken, then.poison, otherwise.poison))
        return Cell(ite(taken, then.value, otherwise.value), poison, required)

    def _points(self, node: Term) -> Iterator[Mapping[str, int]]:
        """Those of a reduction's box, in order."""
        names = [variable.data for variable in node.box]
        for point in np.ndindex(*(self._indices(variable.args[0]) for variable in node.box)):
            yield {**self._point, **dict(zip(names, point, strict=True))}

    def _at_each_point(self, node: Term) -> Iterator[Encoder]:
        return (Encoder(self._run, point, self._states) for point in self._points(node))

    def _combined(self, node: Term, kind: Kind, parts: Sequence[Cell]) -> Cell:
        """In no fixed order."""
        values = [part.value for part in parts]
        if kind in FLOAT_SIGNS:
            return _made_of(self._numbers.folded(FLOAT_SIGNS[kind], values, node.sort.element), parts)
        if kind is Kind.ADD:
            return _made_of(same("bvadd", *values), parts)
        return _made_of(
            reduce(lambda *pair: operate(self._numbers, kind, node.sort, None, pair), values), parts
        )

    def _fold(self, node: Term) -> Cell:
        steps, starts, states = node.fold
        carried = list(map(self.cell, starts))
        if len(steps) == 1 and steps[0].kind in (Kind.FADD, Kind.FMUL):
            others = [arg for arg in steps[0].args if arg is not states[0]]
            if len(others) == 1 and states[0].variables.isdisjoint(others[0].variables):
                parts = (inner.cell(others[0]) for inner in self._at_each_point(node))
                return self._combined(node, steps[0].kind, [*carried, *parts])
        self._numbers.has_open_order |= node.sort.is_float
        for point in self._points(node):
            inner = Encoder(self._run, point, {**self._states, **dict(zip(states, carried, strict=True))})
            carried = list(map(inner.cell, steps))
        result: Cell = carried[node.data[0]]
        return replace(result, required=_required(carried))

    def _sum_fits(self, total: Term) -> terms.Term:
        def summands(encoder: Encoder, node: Term) -> list[terms.Term]:
            if node.kind is Kind.REDUCE and node.data is Kind.ADD:
                bodies = (summands(inner, node.args[0]) for inner in encoder._at_each_point(node))
                return [*summands(encoder, node.args[1]), *(each for body in bodies for each in body)]
            if node.kind in (Kind.ADD, Kind.SUB):
                left, right = (summands(encoder, arg) for arg in node.args)
                return [*left, *(same("bvneg", each) if node.kind is Kind.SUB else each for each in right)]
            return [
                resized(encoder.cell(node).value, total.sort.bits + 16)
            ]  # a run has fewer than 2**16 reads

        return fits(same("bvadd", *summands(self, total)), total.sort.bits)
