"""What an op's encoding works with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tosa_verify.ir import ElementType, Op, Spec, TensorType, Value
from tosa_verify.rechecking.numbers import Numbers, exactly, fits, resized
from tosa_verify.rechecking.terms import FALSE, TRUE, Term, Unencodable, either, in_order, ite, no, same

Cells = NDArray[Any]  # of Cell
Index = tuple[int, ...]


class TooMuch(Exception):
    """The sizes are too large to write everything out."""


@dataclass(frozen=True, slots=True)
class Cell:
    """One element, and when it is poison."""

    value: Term
    poison: Term = FALSE


def chosen(cond: Term, then: Cell, otherwise: Cell) -> Cell:
    return Cell(ite(cond, then.value, otherwise.value), ite(cond, then.poison, otherwise.poison))


def element_of(value: Value) -> ElementType:
    element = value.type.element if isinstance(value.type, TensorType) else value.type
    if not isinstance(element, ElementType):
        raise Unencodable(f"it has no encoding of {element}")
    return element


def tabulate(shape: Sequence[int], cell: Callable[[Index], Cell]) -> Cells:
    cells = np.empty(shape, object)
    for index in np.ndindex(*shape):
        cells[index] = cell(index)
    return cells


@dataclass(slots=True)
class Run:
    """One program's run. It is defined if all of `required` hold. With `wraps`, integer sums may overflow."""

    numbers: Numbers
    spec: Spec
    steps_left: int
    is_source: bool
    wraps: bool = False
    required: dict[Term, Op] = field(default_factory=dict)


class Site:
    """An op in a run. `poison` gathers that of all that is read for the element in hand."""

    def __init__(self, run: Run, op: Op) -> None:
        self.run, self.op, self.numbers, self.attributes = run, op, run.numbers, op.attributes
        self.poison: list[Term] = []

    @property
    def source(self) -> ElementType:
        return element_of(self.op.operands[0])

    @property
    def result(self) -> ElementType:
        return element_of(self.op.results[0])

    def step(self) -> None:
        self.run.steps_left -= 1
        if self.run.steps_left < 0:
            raise TooMuch

    def read(self, cell: Cell) -> Term:
        self.step()
        self.poison.append(cell.poison)
        return cell.value

    def cell(self, value: Term) -> Cell:
        made, self.poison = Cell(value, either(*self.poison)), []
        return made

    def each(self, shape: Sequence[int], element: Callable[[Index], Term]) -> Cells:
        return tabulate(shape, lambda index: self.cell(element(index)))

    def require(self, cond: Term) -> None:
        if cond is not TRUE:
            self.run.required.setdefault(cond, self.op)

    def sound(self, cell: Cell) -> Term:
        """An index or a divisor."""
        self.require(no(cell.poison))
        return cell.value

    def added(self, head: str, left: Term, right: Term) -> Term:
        if not self.run.wraps:
            self.require(fits(exactly(head, left, right), left.bits))
        return same(head, left, right)

    def total(self, values: Iterable[Term], element: ElementType) -> Term:
        """A sum in any order. That of integers must fit."""
        summands = in_order(values) or [self.numbers.constant(0, element)]
        if element.is_float:
            return self.numbers.folded("+", summands, element)
        if len(summands) == 1:
            return summands[0]
        if not self.run.wraps:
            bits = element.bits + len(summands).bit_length()
            self.require(fits(same("bvadd", *(resized(value, bits) for value in summands)), element.bits))
        return same("bvadd", *summands)
