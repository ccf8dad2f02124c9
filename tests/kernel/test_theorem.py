"""The first step of a proof, which shows the target to be legal, and the last."""

import pytest

from tests.kernel.steps import both, both_ops, context_of, named, refines, rejects
from tests.kernel.test_pairing import ARGUMENTS, COPY, PLUS_ZERO, loop
from tests.kernel.test_refinement import reshape
from tosa_verify.kernel.definedness import defined
from tosa_verify.kernel.loops import in_lockstep
from tosa_verify.kernel.pairing import same_op, same_result
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.refinement import assumed, linked, same_garbage
from tosa_verify.kernel.statements import Replaces
from tosa_verify.kernel.theorem import conclude
from tosa_verify.ops.tensors import anywhere
from tosa_verify.results import ONE_ZERO
from tosa_verify.search.attempt import Attempt

T, HALF = "tensor<4xi8>", "tensor<2xi8>"
RETURN = f"return %x : {T}"
ILLEGAL_TARGETS = {
    "a slice out of bounds": f"%part = tensor.extract_slice %x[3] [2] [1] : {T} to {HALF}\n{RETURN}",
    "a result of another size": f"%r = tensor.extract_slice %x[0] [2] [1] : {T} to {HALF}\nreturn %r : {HALF}",
    "a type outside the tables": f"%sum = tosa.add %x, %x : ({T}, {T}) -> {T}\n{RETURN}",
}


@pytest.mark.parametrize("name", ILLEGAL_TARGETS)
def test_an_illegal_target_has_no_context(name):
    rejects(context_of, f"%x: {T}", RETURN, ILLEGAL_TARGETS[name])


def without_checks(context):
    """That each op of the target which has a meaning is defined."""
    reader = Reader(context)
    return [
        defined(reader, op, list(map(anywhere, reader.computed_shapes(op))), [], [])
        for op in context.target.orders
    ]


def results(context):
    outputs = zip(context.source.graph.outputs, context.target.graph.outputs, strict=True)
    return [refines(context, old, new) for old, new in outputs]


def plus_zero(**options):
    bodies = (f"{body}return %v : f16" for body in (PLUS_ZERO, COPY))
    return context_of(ARGUMENTS, *bodies, takes_poison=False, **options)


def test_a_theorem_stands_alone_and_lists_its_reliances():
    context = plus_zero()
    theorem = conclude(context, results(context), without_checks(context))
    assert theorem.statement == Replaces(context.problem, (ONE_ZERO,))
    assert (theorem.context, theorem.premises, theorem.hypotheses) == (None, (), ())


def test_a_result_that_is_used_further_keeps_the_sign_of_a_zero():
    context = plus_zero(is_inner=True)
    rejects(conclude, context, results(context), without_checks(context))


def test_each_result_is_proved():
    context = context_of(f"%x: {T}, %y: {T}", RETURN, f"return %y : {T}")
    rejects(conclude, context, [], [])
    rejects(conclude, context, [linked(Reader(context), *both(context, "x"))], [])


def test_each_op_of_the_target_is_defined():
    context = context_of(f"%x: {T}", RETURN, f"%unused = arith.divui %x, %x : {T}\n{RETURN}")
    rejects(conclude, context, results(context), [])


EFFECT = '"npu.log"() : () -> ()\n'


@pytest.mark.parametrize("dropped", [EFFECT, 'cf.assert %p, "p"\n'], ids=["effect", "assertion"])
def test_each_effect_and_assertion_is_kept(dropped):
    context = context_of(f"%x: {T}, %p: i1", dropped + RETURN, RETURN)
    rejects(conclude, context, results(context), [])


DIVISION, FIRST, SECOND = "%r = arith.divui %x, %x : i8\n", 'cf.assert %p, "a"\n', 'cf.assert %q, "a"\n'


def reordered(source, target):
    """The step that concludes from the same ops, each a line of its own, in another order."""
    context = context_of("%x: i8, %p: i1, %q: i1", "".join(source), "".join(target), "i8")
    olds, news = context.source.graph.ops, context.target.graph.ops
    pairs = {
        line: same_op(Reader(context), olds[n], news[target.index(line)]) for n, line in enumerate(source)
    }
    return context, [same_result(context, pairs[DIVISION], 0)], list(pairs.values())


def test_an_op_may_move_behind_an_assertion_but_not_ahead_of_one():
    assert conclude(*reordered([DIVISION, FIRST], [FIRST, DIVISION])).statement.reliances == ()
    rejects(conclude, *reordered([FIRST, DIVISION], [DIVISION, FIRST]))


def test_nor_may_two_assertions_change_places_around_it():
    rejects(conclude, *reordered([FIRST, DIVISION, SECOND], [SECOND, DIVISION, FIRST]))


def test_a_result_keeps_its_shape_even_beside_an_op_without_a_meaning():
    target = EFFECT + reshape("%x", (4,), (2, 2), "i8", "%r") + "return %r : tensor<2x2xi8>"
    context = context_of(f"%x: {T}", EFFECT + RETURN, target, takes_poison=False)
    effects = same_op(Reader(context), context.source.graph.ops[0], context.target.graph.ops[0])
    rejects(conclude, context, results(context), [effects, *without_checks(context)])


def test_garbage_that_is_returned_twice_does_not_follow_two_tensors():
    first, second = (f"%{name} = tensor.empty() : {T}\n" for name in ("first", "second"))
    source, target = (
        f"{first}return %first, %first : {T}, {T}",
        f"{first}{second}return %first, %second : {T}, {T}",
    )
    context = context_of("", source, target)
    outputs = [
        same_garbage(context, named(context.source, "first"), new) for new in context.target.graph.outputs
    ]
    rejects(conclude, context, outputs, without_checks(context))


def loops(step):
    context = context_of(ARGUMENTS, loop(), loop(step=step), "f16")
    proof = in_lockstep(Reader(context), *both_ops(context))
    return context, [same_result(context, proof, 0)], [proof]


def test_each_inner_problem_has_a_theorem_of_its_own():
    context, outputs, ops = loops("arith.negf %held : f16")
    theorems = [Attempt(problem, context.facts.solver).prove() for problem in ops[0].hypotheses]
    assert conclude(context, outputs, ops, theorems).statement.problem is context.problem
    rejects(conclude, *loops("arith.addf %held, %y : f16"), theorems)


def test_an_assumed_value_gives_no_theorem():
    context = context_of("%x: i8", "%r = arith.xori %x, %x : i8", "%r = arith.andi %x, %x : i8", "i8")
    link = assumed(context, *both(context))
    rejects(conclude, context, [link], without_checks(context))
    rejects(conclude, context, [linked(Reader(context, [link]), *both(context))], without_checks(context))


@pytest.mark.parametrize(("guess", "wrong"), [("_horizons", {}), ("stops_that_narrow", frozenset([0]))])
def test_a_wrong_guess_at_which_assertions_pair_off_gives_no_theorem(guess, wrong):
    body = '%unused = arith.constant 1 : i8\ncf.assert %c, "holds"\nreturn %x : i8'
    context = context_of("%x: i8, %c: i1", body, takes_poison=False)
    ops = zip(context.source.graph.ops, context.target.graph.ops, strict=True)
    pairs, outputs = [same_op(Reader(context), old, new) for old, new in ops], results(context)
    assert conclude(context, outputs, pairs).statement == Replaces(context.problem, ())
    object.__setattr__(context, guess, wrong)
    rejects(conclude, context, outputs, pairs)
