"""What a judgement can say.

Each statement is about every run in which the source is defined, at all parameters that make the source legal. If a
statement has index variables, it holds for all their values.

Some ops have a choice, such as the order of a sum. A statement holds whichever choices the target's ops make. For the
source's ops, it may need particular choices, which the judgement then has as `Chosen` hypotheses.
"""

from __future__ import annotations

from collections.abc import Hashable
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from tosa_verify.ir import Op, Value
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.rule import Judgement
from tosa_verify.scalar.ring import Summand
from tosa_verify.scalar.terms import YES, Freedom, Kind, Sort, Source, Term
from tosa_verify.symbolic.logic import all_of, conjuncts
from tosa_verify.symbolic.terms import FALSE, TRUE, Atom, Cond, Expr, Node

Expected = TypeVar("Expected")


class Claim(StrEnum):
    """The obligations about values, as reports name them."""

    SAME_ELEMENT = "the elements are equal"
    SAME_INDEX = "both read the same element"
    NO_POISON = "the result is not poison"
    REAL_NUMBER = "the result is a real number wherever the source's is"
    SOURCE_TERMS = "each term of the source's sum is in the result's"
    TARGET_TERMS = "each term of the result's sum is in the source's"
    SOURCE_ONCE = "no term occurs twice in the source's sum"
    TARGET_ONCE = "no term occurs twice in the result's sum"
    ACCUMULATOR = "the accumulator is as wide as the source's"
    LOCAL_BOUND = "a convolution keeps its local_bound"
    ONE_ADDEND = "at most one addend joins the source's sum"
    OPERAND = "what meets the zero padding is an element of an operand"
    ONE_VALUE = "each choice of the source is made once"
    SOURCE_CANDIDATES = "each candidate for the source's maximum or minimum counts in the other"
    TARGET_CANDIDATES = "each candidate for the result's maximum or minimum counts in the other"
    SAME_STEPS = "both reductions start alike and take the same steps"
    WEIGHTS = "each element has a weight from -1 to 1"
    FEW_CASES = "the element has few enough cases to go through"
    TOLERANCE = "the elements are within the tolerance"


class Equal(NamedTuple):
    """The two terms are equal wherever `guard` and all the `given` facts hold.

    With `up_to_zero_sign`, one term may be -0 where the other is +0. To state that a condition holds, use the true
    term YES as the `source` and the condition as the `target`, as `holds_given` does.
    """

    source: Term
    target: Term
    guard: Cond = TRUE
    given: tuple[Term, ...] = ()
    up_to_zero_sign: bool = False

    @property
    def known(self) -> Cond:
        """The guard, together with those given facts that are conditions on indices."""
        if not self.given:
            return self.guard
        return all_of([self.guard, *(fact.args[0] for fact in self.given if fact.kind is Kind.TEST)])

    @property
    def variables(self) -> frozenset[Atom]:
        return self.guard.variables.union(
            *(term.variables for term in (self.source, self.target, *self.given))
        )

    def assumes_no_more_than(self, other: Equal) -> bool:
        return is_implied(self.guard, other.known) and set(self.given) <= set(other.given)


def holds_given(claim: Term, guard: Cond = TRUE, given: tuple[Term, ...] = ()) -> Equal:
    return Equal(YES, claim, guard, given)


class Vanishes(NamedTuple):
    """A polynomial is zero wherever `guard` holds. Its variables stand for the values of terms.

    `ring` says which arithmetic is meant. For an integer sort it is modulo 2 to the sort's width, and for a float
    sort it is that of the reals. None is used for IEEE float sums. Each monomial then stands for one term of a sum
    and its coefficient counts that term, so a zero polynomial says that both sums have each term equally often.
    """

    polynomial: Expr
    guard: Cond
    ring: Sort | None


class Balanced(NamedTuple):
    """The `source` summands add up to the `target` summands wherever `guard` holds. See `Vanishes` for `ring`."""

    source: tuple[Summand, ...]
    target: tuple[Summand, ...]
    guard: Cond
    ring: Sort | None


class StaysReal(NamedTuple):
    """Where `guard` holds and the source computes only real numbers, so does the term `target`.

    A float `Equal` that takes floats as reals speaks only of the places where both of its terms are numbers.
    """

    source: Term
    target: Term
    guard: Cond


class FiniteOperand(NamedTuple):
    """Where `guard` holds, `value` is an element of an operand of a float sum, and is relied on to be finite.

    `freedom` identifies the op that forms the sum.
    """

    freedom: Freedom
    value: Term
    guard: Cond


class Passes(NamedTuple):
    """Where `guard` holds, so do the `facts`, since the source checks them and is assumed to be defined.

    The `disputed` conditions come from checks on which MLIR's documentation and its lowering disagree. They may be
    used only to prove a disputed check of the target.
    """

    facts: tuple[Term, ...]
    disputed: tuple[Term, ...]
    guard: Cond
    horizon: int  # the facts come only from ops with a lower number; see `stopping.py`


class Refines(NamedTuple):
    """The value `new` may replace the source's value `old`: their elements are equal, wherever `old` is not poison.

    Elements are compared in row-major order, so the two may differ by a reshape. `new` is a value of the target, or
    an earlier value of the source. In the second case, the two are also poison in the same places.

    With `up_to_zero_sign`, a zero may have the other sign. With `same_bits`, both come from the same ops, so even the
    bits of a NaN agree. With `skips_unwritten`, nothing is said of the elements that `old` takes straight from
    `tensor.empty`.
    """

    old: Value
    new: Value
    up_to_zero_sign: bool = False
    same_bits: bool = False
    skips_unwritten: bool = False


class SameOp(NamedTuple):
    """The op `new` does what the source's op `old` does. So it is defined, and its results refine those of `old`."""

    old: Op
    new: Op
    up_to_zero_sign: bool = False
    same_bits: bool = False


class Cut(NamedTuple):
    """The source's `value` may be read as the unknown tensor `elements`, in place of its formula.

    If the value may hold poison, `poison` is a second unknown tensor that says which elements do.
    """

    value: Value
    elements: Source
    poison: Source | None


class Defined(NamedTuple):
    """This op of the target passes all its checks."""

    op: Op


class MayWrap(NamedTuple):
    """This op of the target computes part of a regrouped integer sum, so its overflow is taken to wrap."""

    op: Op


class Replaces(NamedTuple):
    """The problem's target may replace its source, given the `reliances`."""

    problem: Problem
    reliances: tuple[str, ...]


Theorem = Judgement[Replaces]


class Chosen(NamedTuple):
    """A hypothesis: an op of the source, whose number is `order`, makes a choice in a particular `way`.

    With a `place`, the choice is for the element at that index, where `guard` holds, and `way` lists the nodes that
    determine the element's value. Without a `place`, it is for every element. Without a `freedom`, it settles all the
    freedoms of the op.
    """

    order: int
    freedom: Freedom | None
    way: Hashable | tuple[Node, ...]
    place: tuple[Expr, ...] | None = None
    guard: Cond = TRUE


class Unproved(NamedTuple):
    """A hypothesis that the target's value `new` refines the source's value `old`. No theorem may have one."""

    old: Value
    new: Value


def is_implied(cond: Cond, known: Cond) -> bool:
    """A quick test, without a solver, that `known` implies `cond`: each conjunct of `cond` is one of `known`."""
    return cond is known or cond is TRUE or known is FALSE or set(conjuncts(cond)) <= set(conjuncts(known))


def stated(judgement: Judgement[Any], kind: type[Expected]) -> Expected:
    """The statement of a premise, which must be of that kind."""
    if not isinstance(judgement, Judgement) or not isinstance(judgement.statement, kind):
        raise TypeError(f"the rule takes a judgement that states a {kind.__name__}")
    return judgement.statement


def settles(proof: Judgement[object], goal: Equal) -> bool:
    """Whether `proof` equates the goal's two terms, and assumes no more than the goal does.

    The proof may hold only up to the sign of a zero. `settles_exactly` rules that out.
    """
    shown = stated(proof, Equal)
    return shown.source is goal.source and shown.target is goal.target and shown.assumes_no_more_than(goal)


def settles_exactly(proof: Judgement[Equal], goal: Equal) -> bool:
    return settles(proof, goal) and not proof.statement.up_to_zero_sign
