"""The source's checks are assumed, and the target's are proved from them.

A *check* is a condition on values without which a run is undefined, such as a `REQUIRE` of the specification.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tosa_verify.ir import Op
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.programs import SOURCE_START, TARGET_START
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, require, rule
from tosa_verify.kernel.statements import (
    Claim,
    Defined,
    Equal,
    MayWrap,
    Passes,
    holds_given,
    is_implied,
    settles,
    stated,
)
from tosa_verify.ops.tensors import Index
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import Check, Term
from tosa_verify.scalar.undefined import Poison, checks_in, conjuncts
from tosa_verify.symbolic.logic import all_of, below
from tosa_verify.symbolic.terms import Atom, Cond, Expr


def passed_in(
    context: Context, element: Term, guard: Cond, horizon: int, since: int = SOURCE_START
) -> Passes:
    """The facts that follow from the source passing each check on the way to `element`, where `guard` holds.

    The element's index must be in bounds. Only the checks of ops numbered from `since` up to `horizon` count. A check
    inside a reduction that may be empty is left out, since it may never run. So is one that depends on a fold's
    state.
    """
    facts: dict[bool, dict[Term, None]] = {False: {}, True: {}}
    poison = Poison(context.simplify, surely=True)
    for check, path, node, carried, box in checks_in(element, context.simplify, since):
        is_run = not carried and context.has_a_point(box, guard)
        if is_run and check.order < horizon:
            for holds in (node.args[0], build.not_(poison(node.args[0]))):
                fact = context.simplify(build.or_(build.not_(path), holds))
                facts[check.is_disputed].update(dict.fromkeys(conjuncts(fact)))
    return Passes(tuple(facts[False]), tuple(facts[True]), guard, horizon)


@rule
def source_checks(
    reader: Reader, op: Op, position: int, index: Index, guard: Cond, horizon: int, *, own_only: bool = False
) -> Derivation[Passes]:
    """The source passes each check on the way to an element that one of its ops computes.

    For example, if the source computes `x[i] / y[i]`, then `y[i] != 0`. With `own_only`, the checks of earlier ops
    are left out.
    """
    context = reader.context
    require(op in context.source.orders, "the op is the source's")
    shape = reader.computed_shapes(op)[position]
    inside = all_of(below(at, size) for at, size in zip(index, shape, strict=True))
    context.require_proved(Goal(Claim.SAME_INDEX, inside, guard))
    require(context.has_values(index, guard.variables, guard), "each index variable has a value")
    since = context.source.orders[op] if own_only else SOURCE_START
    return Derivation(
        passed_in(context, reader.computed(op, position, index), guard, min(horizon, TARGET_START), since)
    )


@rule
def instance(
    context: Context, passes: Judgement[Passes], fact: Term, point: Mapping[Atom, Expr], guard: Cond
) -> Derivation[Passes]:
    """A fact about all values of some index variables holds at any `point` in their bounds."""
    shown = stated(passes, Passes)
    require(fact in shown.facts or fact in shown.disputed, "the fact is one of the premise's")
    require(is_implied(shown.guard, guard), "the premise assumes no more than the guard")
    are_indices = all(
        variable.kind == "var" and variable.args and variable not in shown.guard.variables
        for variable in point
    )
    require(are_indices, "the point gives values to index variables that the premise leaves free")
    inside = all_of(below(at, variable.args[0]) for variable, at in point.items())
    context.require_proved(Goal(Claim.SAME_INDEX, inside, guard))
    require(context.has_values(point.values(), guard.variables, guard), "each index variable has a value")
    moved = tuple(conjuncts(context.simplify.at(fact, point)))
    facts, disputed = (moved, ()) if fact in shown.facts else ((), moved)
    return Derivation(Passes(facts, disputed, guard, shown.horizon))


def with_facts(goal: Equal, passes: Iterable[Passes], *, disputed: bool = False) -> Equal:
    """The goal, given also those facts of the source that hold under its guard."""
    usable = [each for each in passes if is_implied(each.guard, goal.known)]
    facts = [fact for each in usable for fact in (*each.facts, *(each.disputed if disputed else ()))]
    return goal._replace(given=tuple(dict.fromkeys((*facts, *goal.given))))


def stands_for_all(shape: Index, index: Index) -> bool:
    """Whether the index covers every element: each axis has a variable of its own, which runs over the whole axis."""
    variables = [
        (at.atom, size) for at, size in zip(index, shape, strict=True) if size.value != 1 or at.value != 0
    ]
    are_whole = all(
        atom is not None and atom.kind == "var" and atom.args == (size,) for atom, size in variables
    )
    return are_whole and len({atom for atom, _ in variables}) == len(variables)


class Demanded(NamedTuple):
    """A check of the target, as a goal."""

    check: Check
    goal: Equal

    @property
    def name(self) -> str:
        return f"{self.check.op.label.removeprefix('tosa.')}: {self.check.text}"


def target_checks(reader: Reader, op: Op, indices: Sequence[Index]) -> list[Demanded]:
    """The checks that an op of the target makes, as goals. `indices` has an index for each tensor that it computes."""
    context, simplify, found = reader.context, reader.context.simplify, []
    poison = Poison(simplify, surely=False)
    shapes = reader.computed_shapes(op)
    require(len(indices) == len(shapes), "there is an index for each tensor")
    for position, (shape, index) in enumerate(zip(shapes, indices, strict=False)):
        require(stands_for_all(shape, index), "the index stands for every element")
        element = reader.computed(op, position, index)
        for check, path, node, carried, box in checks_in(element, simplify, context.target.orders[op]):
            # A check on poison fails. A fold's state does not record whether it is poison, so a check on a state also
            # requires that the whole element is not poison.
            spoilt = build.or_(poison(node.args[0]), poison(element)) if carried else poison(node.args[0])
            claim = simplify(build.and_(node.args[0], build.not_(spoilt)))
            guard = context.not_empty([*shape, *(variable.args[0] for variable in box)])
            found.append(Demanded(check, holds_given(claim, guard, tuple(conjuncts(path)))))
    return found


@rule
def defined(
    reader: Reader,
    op: Op,
    indices: Sequence[Index],
    passes: Sequence[Judgement[Passes]],
    proofs: Sequence[Judgement[Equal | MayWrap]],
) -> Derivation[Defined]:
    """An op of the target is defined if each of its checks follows from those that the source passes.

    A check for overflow is also satisfied by a `MayWrap` judgement for that op.
    """
    require(op in reader.context.target.orders, "the op is the target's")
    facts, checks = [stated(each, Passes) for each in passes], target_checks(reader, op, indices)
    horizon, shown = reader.context.horizon(op), []
    require(
        all(each.horizon <= horizon for each in facts), "the source makes those checks whenever the op runs"
    )
    require(len(proofs) == len(checks), "there is a premise for each check")
    for demanded, proof in zip(checks, proofs, strict=False):
        (check, goal), premise = demanded, stated(proof, object)
        if isinstance(premise, MayWrap):
            require(check.overflow and premise.op is check.op, "only that op's overflow may wrap")
        else:
            allowed = with_facts(goal, facts, disputed=check.is_disputed)
            require(settles(proof, allowed), "the check follows from those of the source")
            shown.append(demanded.name)
    return Derivation(Defined(op), obligations=tuple(shown))
