"""What a proof is made of, and what it asks of the search."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from tosa_verify import results
from tosa_verify.errors import Location
from tosa_verify.ir import Op
from tosa_verify.scalar.terms import Term
from tosa_verify.symbolic.terms import TRUE, Atom, Cond, Expr, Node


class Claim(StrEnum):
    """The obligations about values, as reports name them."""

    SAME_ELEMENT = "the elements are equal"
    SAME_INDEX = "both read the same element"
    NO_POISON = "the result is not poison"
    SOURCE_TERMS = "each term of the source's sum is in the result's"
    TARGET_TERMS = "each term of the result's sum is in the source's"
    SOURCE_ONCE = "no term occurs twice in the source's sum"
    TARGET_ONCE = "no term occurs twice in the result's sum"
    ACCUMULATOR = "the accumulator is as wide as the source's"
    SOURCE_CANDIDATES = "each candidate for the source's maximum or minimum counts in the other"
    TARGET_CANDIDATES = "each candidate for the result's maximum or minimum counts in the other"
    WRITTEN_OUT = "the elements are equal with sums written out"
    SAME_STEPS = "both reductions start alike and take the same steps"
    LATE_BIAS = "one bias is added after the sum is rounded"
    FEW_CASES = "the element has few enough cases to go through"


class Reliance(StrEnum):
    REAL_ARITHMETIC = results.REAL_ARITHMETIC
    REAL_SUMS = results.REAL_SUMS
    WRAPPING_SUMS = results.NO_OVERFLOW
    ONE_ZERO = results.ONE_ZERO
    SMALL_SIZES = results.SMALL_SIZES
    NO_EMPTY_TENSORS = results.NO_EMPTY_TENSORS
    UNWRITTEN = results.UNWRITTEN
    FINITE_INPUTS = results.FINITE_INPUTS


class Excused(NamedTuple):
    """This op computed this part of a matched sum, so it may wrap."""

    op: Op
    part: Term


class Goal(NamedTuple):
    """`claim` was to hold wherever `guard` does. `values` are elements on which it may fail."""

    name: str
    claim: Cond
    guard: Cond = TRUE
    values: Mapping[Term, int | float] = {}


class Keyed(NamedTuple):
    """A guess at how to tell the points of a box apart: by a `key`, from which `point` finds them again.

    `point` is written in the `unknowns`, which stand for the key. Only boxes of one `group` are compared.
    """

    group: object
    key: Sequence[Expr]
    unknowns: Sequence[Atom]
    point: Mapping[Atom, Expr]


class Guesses(NamedTuple):
    """The search's part. Whatever these return, the kernel proves nothing false.

    `keyed` takes a box, what is computed at its points, and whether constants count towards the key.
    `instances` takes a box, a fact about its points and a claim, and gives points at which the fact may help.
    """

    keyed: Callable[[Sequence[Atom], Node, bool], Keyed]
    instances: Callable[[Sequence[Atom], Term, Term], Iterable[Mapping[Atom, Expr]]]


class Undecided(Exception):
    """An obligation was not proved. The `goals` say where it may fail."""

    def __init__(self, name: str, location: Location | None, goals: Sequence[Goal]) -> None:
        super().__init__(name)
        self.name, self.location, self.goals = name, location, goals
