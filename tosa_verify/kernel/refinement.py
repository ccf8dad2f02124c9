"""Rules that relate a value of the target to one of the source by their elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tosa_verify.ir import Value
from tosa_verify.kernel.context import Context, described
from tosa_verify.kernel.definedness import passed_in, with_facts
from tosa_verify.kernel.domains import real_number_goal
from tosa_verify.kernel.programs import element_of
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, require, rule
from tosa_verify.kernel.statements import (
    Chosen,
    Claim,
    Equal,
    Refines,
    StaysReal,
    Unproved,
    holds_given,
    settles,
    stated,
)
from tosa_verify.ops.tensors import Index, anywhere
from tosa_verify.results import UNWRITTEN, WITHIN_TOLERANCE
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import I64, NO, YES, Kind, Term
from tosa_verify.scalar.undefined import Poison, conjuncts
from tosa_verify.symbolic.logic import all_of, eq
from tosa_verify.symbolic.terms import FALSE, product

_SAME_SHAPE = "the shapes are equal"


def is_reshaped(old_shape: Index, new_shape: Index) -> bool:
    """Whether the two shapes surely differ, but have as many elements.

    After fusion, the target often has a value of the source only in such another shape.
    """
    differ = len(old_shape) != len(new_shape) or any(
        eq(a, b) is FALSE for a, b in zip(old_shape, new_shape, strict=True)
    )
    return differ and product(old_shape) is product(new_shape)


def _require_comparable(context: Context, old: Value, new: Value) -> None:
    source = context.source
    require(old in source.places, "the old value is the source's")
    require(
        source.places.get(new, -1) < source.places[old], "the new value is the target's, or an earlier one"
    )
    require(source.sorts[old] is context.program_of(new).sorts[new], "both have one element type")


def elements(reader: Reader, old: Value, new: Value) -> tuple[Index, Term, Term]:
    """An index that stands for every element, and the element of each value there."""
    old_shape, new_shape = reader.shape(old), reader.shape(new)
    require(old_shape is not None and new_shape is not None, "both have a rank")
    assert old_shape is not None and new_shape is not None
    if is_reshaped(old_shape, new_shape):
        # Use the shape with more axes. An index of the other shape is then mostly a sum of products, without
        # divisions.
        shape = max(new_shape, old_shape, key=lambda sizes: sum(size.value != 1 for size in sizes))
        index = anywhere(shape)
        return index, reader.element(old, shape, index), reader.element(new, shape, index)
    same_shape = all_of(map(eq, old_shape, new_shape)) if len(old_shape) == len(new_shape) else FALSE
    reader.context.require_proved(Goal(_SAME_SHAPE, same_shape))
    index = anywhere(old_shape)
    return index, reader.element(old, old_shape, index), reader.element(new, new_shape, index)


def _is_unwritten(node: Term) -> Term:
    """Where a simplified term is nothing but an element of a `tensor.empty`."""
    if node.chooses_by_index:
        return build.select(node.args[0], *map(_is_unwritten, node.args[1:]))
    return YES if node.kind is Kind.READ and node.data.garbage else NO


class ElementGoals(NamedTuple):
    """The two goals that show one value to refine another.

    `equal` says that their elements are equal, and `is_sound` that the new element is not poison. Neither has to hold
    where the old element is poison.
    """

    equal: Equal
    is_sound: Equal
    skips_unwritten: bool
    may_be_poison: bool  # whether the old value may be poison


def element_goals(reader: Reader, old: Value, new: Value, *, is_result: bool = False) -> ElementGoals:
    """The goals that show `new` to refine `old`.

    Where `old` is poison, `new` may be anything. Where a function's result was never written, `new` may be anything
    but poison.
    """
    context, simplify = reader.context, reader.context.simplify
    _require_comparable(context, old, new)
    index, source, target = elements(reader, old, new)
    guard = context.not_empty(at.atoms[0].args[0] for at in index if at.atoms)
    passes = [passed_in(context, source, guard, context.horizon(context.target.producers.get(new)))]
    is_poison, may_be_poison = Poison(simplify, surely=True)(source), Poison(simplify, surely=False)
    is_unwritten = (
        simplify(_is_unwritten(simplify(source))) if is_result and not context.problem.is_inner else NO
    )
    matters = tuple(conjuncts(simplify(build.not_(build.or_(is_poison, is_unwritten)))))
    is_sound = holds_given(
        simplify(build.not_(may_be_poison(target))), guard, tuple(conjuncts(simplify(build.not_(is_poison))))
    )
    return ElementGoals(
        with_facts(Equal(simplify(source), simplify(target), guard, matters), passes),
        with_facts(is_sound, passes),
        is_unwritten is not NO,
        may_be_poison(source) is not NO,
    )


def _require_sound(context: Context, new: Value, goals: ElementGoals, is_sound: Judgement[Equal]) -> None:
    require(settles(is_sound, goals.is_sound), Claim.NO_POISON)
    require(
        new not in context.source.places or not goals.may_be_poison,
        "a value of the source stands only for its equal",
    )


def _require_real(
    context: Context, goal: Equal, compared: Judgement[Equal], is_real: Judgement[StaysReal] | None
) -> None:
    shown = None if is_real is None else stated(is_real, StaysReal)
    require(shown == real_number_goal(context, goal, compared), Claim.REAL_NUMBER)


@rule
def same_elements(
    reader: Reader,
    old: Value,
    new: Value,
    equal: Judgement[Equal],
    is_sound: Judgement[Equal],
    is_real: Judgement[StaysReal] | None = None,
    *,
    is_result: bool = False,
) -> Derivation[Refines]:
    """`new` refines `old` if both of their `element_goals` are proved: the elements are equal, and not poison.

    If `equal` takes floats as reals, `is_real` must show that the new element is a number wherever the old one is.
    """
    goals = element_goals(reader, old, new, is_result=is_result)
    require(settles(equal, goals.equal), Claim.SAME_ELEMENT)
    _require_sound(reader.context, new, goals, is_sound)
    _require_real(reader.context, goals.equal, equal, is_real)
    statement = Refines(old, new, equal.statement.up_to_zero_sign, False, goals.skips_unwritten)
    shown = (Claim.SAME_ELEMENT, *([Claim.NO_POISON] if goals.is_sound.target is not YES else []))
    return Derivation(statement, (UNWRITTEN,) if goals.skips_unwritten else (), shown)


def may_be_inexact(context: Context, old: Value) -> bool:
    """Whether the problem's tolerance applies to this value of the source: one that it lists, or else a result."""
    problem, sort, place = context.problem, context.source.sorts[old], context.source.places[old]
    if not problem.tolerance or sort.is_float or sort.bits > 32:
        return False
    # The context's graph may be a copy of the problem's.
    places = context.assumptions.source.places
    return any(places.get(value) == place for value in problem.inexact_values or problem.source.outputs)


def nearness(context: Context, old: Value, equal: Equal) -> Equal:
    """The goal that two integers differ by no more than the tolerance."""
    element = element_of(old.type)
    signed, steps = element is None or element.storage.limits[0] < 0, context.problem.tolerance
    old_element, new_element = (
        build.convert(side, I64, signed=signed) for side in (equal.source, equal.target)
    )
    claim = context.simplify(build.between(-steps, build.sub(new_element, old_element), steps))
    return holds_given(claim, equal.guard, equal.given)


@rule
def within_tolerance(
    reader: Reader,
    old: Value,
    new: Value,
    is_near: Judgement[Equal],
    is_sound: Judgement[Equal],
    is_real: Judgement[StaysReal] | None = None,
) -> Derivation[Refines]:
    """Under `--tolerance`, two values count as equal if each element is within the tolerance. A reliance names the
    op.

    Later ops are then compared as if their operands were equal. So the theorem bounds the error of each op by itself,
    and not the error of the whole program.
    """
    context, goals = reader.context, element_goals(reader, old, new)
    require(may_be_inexact(context, old) and old in context.source.producers, "the value may be inexact")
    require(settles(is_near, nearness(context, old, goals.equal)), Claim.TOLERANCE)
    _require_sound(context, new, goals, is_sound)
    _require_real(context, goals.equal, is_near, is_real)
    reliance = f"{WITHIN_TOLERANCE}: {described(context.source.producers[old])}"
    return Derivation(Refines(old, new), (reliance,), (Claim.TOLERANCE,))


@rule
def assumed(context: Context, old: Value, new: Value) -> Derivation[Refines]:
    """Assumes, without a proof, that `new` refines `old`, so that the ops after `old` can still be judged.

    The judgement has an `Unproved` hypothesis, which `theorem.conclude` rejects. So no theorem can rest on it.
    """
    return Derivation(Refines(old, new), (Unproved(old, new),))


@rule
def same_garbage(context: Context, old: Value, new: Value) -> Derivation[Refines]:
    """A `tensor.empty` of the source may hold what another `tensor.empty` of its shape and type holds."""
    _require_comparable(context, old, new)
    source, other = context.source, context.program_of(new)
    require(source.is_unwritten(old) and other.is_unwritten(new), "both come from tensor.empty")
    require(source.shapes[old] == other.shapes[new], _SAME_SHAPE)
    return Derivation(
        Refines(old, new, same_bits=True), (Chosen(source.orders[source.producers[old]], None, new),)
    )


def resolved_alike(reader: Reader, pairs: Sequence[tuple[Value, Value]]) -> tuple[bool, bool]:
    """Requires that the links make the two values of each pair read as the same value, and that they have one shape.

    Returns two flags for all the pairs together: `up_to_zero_sign` and `same_bits`, as in `Refines`.
    """
    resolved = [(reader.resolve(old), reader.resolve(new)) for old, new in pairs]
    require(all(old_end.base is new_end.base for old_end, new_end in resolved), "both are read as one value")
    require(all(reader.have_one_shape(old, new) for old, new in pairs), _SAME_SHAPE)
    both = [each for pair in resolved for each in pair]
    return any(each.up_to_zero_sign for each in both), all(each.same_bits for each in both)


@rule
def linked(reader: Reader, old: Value, new: Value) -> Derivation[Refines]:
    """`new` refines `old` if earlier links make both read as the same value, and they have one shape."""
    context = reader.context
    require(old in context.source.places and new in context.target.places, "one value is of each program")
    return Derivation(Refines(old, new, *resolved_alike(reader, [(old, new)])))
