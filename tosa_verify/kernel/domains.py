"""Where floats are taken as reals, the target must be a real number wherever the source is.

Polynomials cannot see that: `y + 0 * log(x)` has the polynomial `y`, but is no number if `x` is negative. So each part
of the target that may be no number, a *doubt*, must be one that the source computes as well.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tosa_verify.kernel.context import Context
from tosa_verify.kernel.problem import input_name
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, ancestry, require, rule
from tosa_verify.kernel.statements import Claim, Equal, StaysReal, is_implied, settles
from tosa_verify.results import FINITE_INPUTS, REAL_ARITHMETIC
from tosa_verify.scalar import build
from tosa_verify.scalar.ranges import sign_of
from tosa_verify.scalar.ring import FLOAT_ARITHMETIC, fresh_names, is_sum, renamed_box
from tosa_verify.scalar.terms import REDUCTIONS, Kind, Sign, Source, Term
from tosa_verify.symbolic.logic import all_of, below, negate
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import TRUE, Atom, Cond, Expr, Node

_TOTAL_FUNCTIONS = ("copysign", "cos", "erf", "exp", "fma", "sin", "tanh")
# For a function that is not total, the sign of an operand for which it surely has a value.
_DOMAINS = {"log": Sign.POSITIVE, "pow": Sign.POSITIVE, "rsqrt": Sign.POSITIVE, "sqrt": Sign.NOT_NEGATIVE}
# If an operand of one of these is no number, neither is its result.
_STRICT = FLOAT_ARITHMETIC | {Kind.FCONVERT, Kind.OPEN, Kind.EITHER_ZERO}


class Doubt(NamedTuple):
    """A `part` that may be no real number, and is computed at each point of `box` that meets `guard`.

    It is the value of a partial function, an infinite or NaN constant, or a whole tensor that is not known to be
    finite. It `is_masked` if the result may be a number even so, as `select(x > 0, log(x), 0)` is. It reaches
    the result only where the `conditions` on values hold, such as `x > 0`.
    """

    part: Term | Source
    is_masked: bool = False
    box: tuple[Atom, ...] = ()
    guard: Cond = TRUE
    conditions: frozenset[Term] = frozenset()

    @property
    def has_a_place(self) -> bool:
        return isinstance(self.part, Term) and self.part.kind is not Kind.CONSTANT

    def may_cover(self, other: Doubt) -> bool:
        """A source that masks a part may count on that, so the target must mask it too, on the same conditions."""
        return (other.is_masked or not self.is_masked) and self.conditions <= other.conditions


def _is_never_zero(node: Term) -> bool:
    if node.kind is Kind.READ and node.data.values is not None:
        return bool(node.data.values.all())
    return bool(node.number) or sign_of(node) is Sign.POSITIVE


def _doubtful_part(node: Term) -> Term | Source | None:
    """What may be no number at this node, even if all its operands are numbers."""
    match node.kind:
        case Kind.CONSTANT if not math.isfinite(node.number):
            return node
        case Kind.READ if not node.data.finite and not node.data.garbage:
            return node.data  # type: ignore[no-any-return]
        case Kind.FDIV if not _is_never_zero(node.args[1]):
            return build.divide(1, node.args[1])
        case Kind.FUNCTION if node.data not in _TOTAL_FUNCTIONS:
            is_inside = node.data in _DOMAINS and sign_of(node.args[0]) >= _DOMAINS[node.data]
            return None if is_inside else node
    return None


class _Doubts:
    """Collects the doubts of simplified terms. A term that two of them share gives both the same doubts."""

    def __init__(self, names: Iterator[str]) -> None:
        self._names = names
        self._found: dict[Node, tuple[Doubt, ...]] = {}

    def __call__(self, node: Node) -> tuple[Doubt, ...]:
        if node not in self._found:
            self._found[node] = tuple(dict.fromkeys(self._of(node)))
        return self._found[node]

    def _masked(self, node: Node) -> Iterator[Doubt]:
        return (doubt._replace(is_masked=True) for doubt in self(node))

    def _of(self, node: Node) -> Iterator[Doubt]:
        if not isinstance(node, Term):  # an index formula, which may hold the value of a term
            for child in node.children() if node.reads else ():
                yield from self._masked(child)
            return
        if node.sort.is_float and (part := _doubtful_part(node)) is not None:
            yield Doubt(part)
        if node.kind in REDUCTIONS:
            yield from self._of_reduction(node)
        elif node.chooses_by_index:
            yield from self._of_choice(node)
        elif node.kind is Kind.SELECT and node.sort.is_float:
            condition = node.args[0]
            yield from self._masked(condition)
            for arm, taken in zip(node.args[1:], (condition, build.not_(condition)), strict=True):
                yield from (each._replace(conditions=each.conditions | {taken}) for each in self._masked(arm))
        else:
            for position, operand in enumerate(node.args):
                is_divisor = node.kind is Kind.FDIV and position == 1  # 1 / inf is 0
                if node.kind in _STRICT and not is_divisor:
                    yield from self(operand)
                elif node.sort.is_float or not _is_constant(operand):  # `x < inf` is merely true
                    yield from self._masked(operand)

    def _of_choice(self, node: Term) -> Iterator[Doubt]:
        (cond,) = node.args[0].args
        yield from self._masked(cond)
        for arm, taken in zip(node.args[1:], (cond, negate(cond)), strict=True):
            for doubt in self(arm):
                yield doubt._replace(guard=all_of([taken, doubt.guard])) if doubt.has_a_place else doubt

    def _of_reduction(self, node: Term) -> Iterator[Doubt]:
        steps, starts = node.fold[:2] if node.kind is Kind.FOLD else (node.args[:1], node.args[1:2])
        inside = self if is_sum(node) else self._masked
        box, fresh = renamed_box(node, self._names)
        rename = Substitution(fresh)
        for doubt in (doubt for step in steps for doubt in inside(step)):
            if isinstance(doubt.part, Term) and doubt.has_a_place:
                conditions = frozenset(map(rename, doubt.conditions))
                yield Doubt(
                    rename(doubt.part), doubt.is_masked, box + doubt.box, rename(doubt.guard), conditions
                )
            else:
                yield doubt
        for start in starts:
            if is_sum(node) or not _is_constant(start):  # a maximum may start from -inf
                yield from inside(start)


def _is_constant(node: Node) -> bool:
    return isinstance(node, Term) and node.kind is Kind.CONSTANT


@lru_cache(16)
def doubts(goal: StaysReal) -> tuple[tuple[Doubt, ...], tuple[Doubt, ...]]:
    """The source's doubts, and those of the target that are not plainly among them."""
    collect = _Doubts(fresh_names(*goal))
    in_source: dict[tuple[object, ...], list[Doubt]] = {}
    for doubt in collect(goal.source):
        in_source.setdefault((doubt.part, doubt.box), []).append(doubt)

    def is_covered(doubt: Doubt) -> bool:
        alike = in_source.get((doubt.part, doubt.box), ())
        return any(each.may_cover(doubt) and is_implied(each.guard, doubt.guard) for each in alike)

    return collect(goal.source), tuple(doubt for doubt in collect(goal.target) if not is_covered(doubt))


def is_of_an_input(context: Context, doubt: Doubt) -> bool:
    """Over the reals a function's inputs are numbers. The values that an inner problem gets need not be."""
    names = map(input_name, range(len(context.problem.shapes)))
    return isinstance(doubt.part, Source) and not context.problem.is_inner and doubt.part.name in names


class Covering(NamedTuple):
    """A witness for a doubt of the target: at `point` of its box, this `doubt` of the source is `equal` to it."""

    doubt: Doubt
    point: tuple[Expr, ...]
    equal: Judgement[Equal]


def covering_goals(
    context: Context, goal: StaysReal, doubt: Doubt, cover: Doubt, point: Sequence[Expr]
) -> tuple[Goal, Equal]:
    """That the source computes `cover` at `point` wherever the target computes `doubt`, and that both are equal."""
    assert isinstance(cover.part, Term) and isinstance(doubt.part, Term)
    places = dict(zip(cover.box, point, strict=True))
    move, guard = Substitution(places), all_of([goal.guard, doubt.guard])
    inside = all_of([*(below(at, variable.args[0]) for variable, at in places.items()), move(cover.guard)])
    equal = Equal(context.simplify(move(cover.part)), context.simplify(doubt.part), guard, (), True)
    return Goal(Claim.REAL_NUMBER, inside, guard), equal


@rule
def stays_real(context: Context, goal: StaysReal, coverings: Sequence[Covering]) -> Derivation[StaysReal]:
    """The target is a real number wherever the source is, if each of its doubts is one of the source's.

    A doubt about an input needs no covering. It gives the reliance that the inputs are finite.
    """
    in_source, in_target = doubts(goal)
    needed = [doubt for doubt in in_target if not is_of_an_input(context, doubt)]
    require(len(coverings) == len(needed), Claim.REAL_NUMBER)
    for doubt, (cover, point, equal) in zip(needed, coverings, strict=False):
        require(cover in in_source, "the covering doubt is the source's")
        require(cover.has_a_place and doubt.has_a_place, "both are values of partial functions")
        require(cover.may_cover(doubt), "what the source masks, the target masks too")
        scope = goal.target.variables.union(goal.source.variables, goal.guard.variables, doubt.box)
        require(context.has_values(point, scope, goal.guard), "each index variable has a value")
        is_computed, is_equal = covering_goals(context, goal, doubt, cover, point)
        context.require_proved(is_computed)
        require(settles(equal, is_equal), "both doubts are equal")
    return Derivation(goal, (FINITE_INPUTS,) if len(needed) < len(in_target) else ())


def real_number_goal(context: Context, goal: Equal, proof: Judgement[Equal]) -> StaysReal | None:
    """What else must be proved of two elements, if the proof that compares them takes floats as reals."""
    if context.problem.floats != "real":
        return None
    uses_reals = any(REAL_ARITHMETIC in each.hypotheses for each in ancestry([proof]))
    return StaysReal(goal.source, goal.target, goal.known) if uses_reals else None
