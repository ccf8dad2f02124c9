"""The source's checks are facts, and the target's must follow from them."""

import pytest

from tests.kernel.steps import (
    both_ops,
    context_of,
    i,
    index,
    nowhere,
    reflexive,
    rejects,
    solved,
)
from tosa_verify.kernel import definedness
from tosa_verify.kernel.definedness import defined, instance, source_checks, target_checks
from tosa_verify.kernel.programs import TARGET_START
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.statements import Defined
from tosa_verify.ops.tensors import anywhere
from tosa_verify.scalar.build import not_
from tosa_verify.scalar.terms import YES
from tosa_verify.symbolic.integers import floor_mod, variable, wrap
from tosa_verify.symbolic.logic import ge, lt
from tosa_verify.symbolic.terms import TRUE, ZERO, lift


def dividing(source="%x, %y", target="%x, %y", kind="tensor<4xi8>"):
    bodies = (f"%r = arith.divui {operands} : {kind}" for operands in (source, target))
    context = context_of(f"%x: {kind}, %y: {kind}", *bodies, kind, takes_poison=False)
    return Reader(context), *both_ops(context)


def test_the_source_passes_its_checks_at_an_index_in_bounds():
    reader, old, _ = dividing()
    (fact,) = source_checks(reader, old, 0, (i + 1,), lt(i, 3), TARGET_START).statement.facts
    assert fact.variables == i.variables
    rejects(source_checks, reader, old, 0, (i + 1,), TRUE, TARGET_START)


def test_the_checks_of_the_target_are_no_facts():
    reader, _, new = dividing()
    rejects(source_checks, reader, new, 0, (i,), TRUE, TARGET_START)


def test_nothing_is_checked_for_an_element_that_does_not_exist():
    reader, old, _ = dividing()
    rejects(source_checks, reader, old, 0, (nowhere,), TRUE, TARGET_START)


def fact_at(at, guard=TRUE):
    reader, old, _ = dividing()
    passes = source_checks(reader, old, 0, (at,), guard, TARGET_START)
    return reader.context, passes, passes.statement.facts[0]


def test_a_fact_holds_at_each_point_in_bounds():
    context, passes, fact = fact_at(i)
    moved = instance(context, passes, fact, {i.atom: lift(3)}, TRUE)
    assert moved.statement.facts == (context.simplify.at(fact, {i.atom: lift(3)}),)
    rejects(instance, context, passes, fact, {i.atom: lift(4)}, TRUE)
    rejects(instance, context, passes, fact, {i.atom: nowhere}, TRUE)


def test_only_a_fact_of_the_premise_has_instances():
    context, passes, fact = fact_at(i)
    rejects(instance, context, passes, not_(fact), {i.atom: ZERO}, TRUE)


def test_an_instance_keeps_the_guard_of_its_fact():
    step = fact_at(i + 1, lt(i, 3))
    rejects(instance, *step, {}, TRUE)
    rejects(instance, *step, {i.atom: lift(3)}, lt(i, 3))


def test_only_an_index_variable_is_given_a_value():
    rejects(instance, *fact_at(i), {variable("size").atom: ZERO}, TRUE)
    wide = index("wide", 100)
    remainder = floor_mod(wide, lift(4))
    rejects(instance, *fact_at(remainder, ge(i, 0)), {remainder.atom: wide - 1}, ge(wide, 1))


def definition(reader, old, new):
    """The step that shows `new` to be defined by the checks of `old`, without its proofs, and their goals."""
    indices = list(map(anywhere, reader.computed_shapes(new)))
    passes = source_checks(reader, old, 0, indices[0], TRUE, TARGET_START)
    checks = target_checks(reader, new, indices)
    return (reader, new, indices, [passes]), [
        definedness.with_facts(c.goal, [passes.statement]) for c in checks
    ]


def test_a_check_of_the_target_follows_from_that_of_the_source():
    reader, old, new = dividing()
    step, goals = definition(reader, old, new)
    assert defined(*step, [solved(reader.context, goal) for goal in goals]).statement == Defined(new)


def test_each_check_needs_its_own_premise():
    reader, old, new = dividing(target="%y, %x")
    step, goals = definition(reader, old, new)
    rejects(defined, *step, [reflexive(reader.context, YES)] * len(goals))
    rejects(defined, *step, [])


def test_a_check_after_an_assertion_does_not_help_an_op_before_it():
    division, assertion = "%r = arith.divui %x, %x : tensor<4xi8>\n", 'cf.assert %p, "p"\n'
    bodies = assertion + division, division + assertion
    context = context_of("%x: tensor<4xi8>, %p: i1", *bodies, "tensor<4xi8>", takes_poison=False)
    step, goals = definition(Reader(context), *both_ops(context))
    rejects(defined, *step, [solved(context, goal) for goal in goals])


def test_each_tensor_of_the_op_is_looked_at():
    reader, _, new = dividing(target="%y, %x")
    rejects(defined, reader, new, [], [], [])


def test_only_an_op_of_the_target_is_shown_to_be_defined():
    reader, old, _ = dividing()
    rejects(defined, reader, old, [(i,)], [], [])


@pytest.mark.parametrize(
    "place",
    [(i, ZERO), (i, i), (i, index("short", 3)), (i, 3 - i)],
    ids=["one column", "the diagonal", "too few columns", "the other diagonal"],
)
def test_the_index_stands_for_every_element(place):
    reader, _, new = dividing(kind="tensor<4x4xi8>")
    rejects(target_checks, reader, new, [place])


def test_a_formula_of_the_size_is_no_index_variable():
    reader, _, new = dividing("%x, %x", "%x, %x", "tensor<?xi8>")
    ((size,),) = reader.computed_shapes(new)
    rejects(target_checks, reader, new, [(wrap(size, 8),)])
