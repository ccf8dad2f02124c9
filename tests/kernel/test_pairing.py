"""The same op on equal operands, and two loops in lockstep."""

import pytest

from tests.kernel.steps import both, both_ops, context_of, named, refines, rejects
from tosa_verify.kernel.loops import in_lockstep
from tosa_verify.kernel.pairing import same_op, same_result
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.rule import Rejected
from tosa_verify.kernel.statements import Refines, SameOp

ARGUMENTS = "%x: f16, %y: f16, %p: i1"
PLUS_ZERO = "%zero = arith.constant 0.0 : f16\n%v = arith.addf %x, %zero : f16\n"
COPY = "%minus = arith.negf %x : f16\n%v = arith.negf %minus : f16\n"


def paired(source, target=None, arguments=ARGUMENTS, results="f16"):
    context = context_of(arguments, source, target, results, takes_poison=False)
    return Reader(context), *both_ops(context)


def after_equal_values(source, target, user):
    """Both programs have the op `user`, whose operand `%v` has been proved equal by its elements."""
    reader, old, new = paired(source + user, target + user)
    return Reader(reader.context, [refines(reader.context, *both(reader.context, "v"))]), old, new


def test_an_op_without_a_meaning_equals_itself_on_equal_operands():
    reader, old, new = paired('%r = "npu.blend"(%x, %y) : (f16, f16) -> f16')
    proof = same_op(reader, old, new)
    assert proof.statement == SameOp(old, new, same_bits=True)
    assert same_result(reader.context, proof, 0).statement == Refines(*both(reader.context), same_bits=True)


@pytest.mark.parametrize("target", ["%r = arith.addf %x, %y : f16", "%r = arith.subf %y, %x : f16"])
def test_another_op_or_other_operands_are_not_the_same(target):
    rejects(same_op, *paired("%r = arith.subf %x, %y : f16", target))


def test_the_old_op_is_the_sources():
    reader, old, new = paired("%r = arith.negf %x : f16")
    rejects(same_op, reader, new, old)


def test_an_op_of_the_source_stands_only_for_a_later_one():
    reader, late, _ = paired('%early = arith.negf %x : f16\n%r = arith.negf %x : f16\ncf.assert %p, "p"')
    early, _, assertion = reader.context.source.graph.ops
    assert same_op(reader, late, early).statement.new is early
    rejects(same_op, reader, early, late)
    rejects(same_op, reader, assertion, assertion)


def test_effects_keep_their_order():
    first, second = '"npu.first"() : () -> ()\n', '"npu.second"() : () -> ()\n'
    context = context_of("%r: f16", first + second, second + first, "f16")
    rejects(same_op, Reader(context), context.source.graph.ops[0], context.target.graph.ops[1])


def test_a_zero_of_the_other_sign_passes_through_the_same_op():
    step = after_equal_values(PLUS_ZERO, COPY, "%r = arith.mulf %v, %y : f16")
    assert same_result(step[0].context, same_op(*step), 0).statement.up_to_zero_sign


@pytest.mark.parametrize("user", ["%r = arith.divf %y, %v : f16", "%r = arith.negf %v {npu.mode = 1} : f16"])
def test_but_not_through_one_that_may_tell_zeros_apart(user):
    rejects(same_op, *after_equal_values(PLUS_ZERO, COPY, user))


SUM, COMMUTED = "%v = arith.addf %x, %y : f16\n", "%v = arith.addf %y, %x : f16\n"


def test_equal_values_may_be_nans_with_other_bits():
    rejects(same_op, *after_equal_values(SUM, COMMUTED, "%r = math.copysign %y, %v : f16"))


def loop(start="%x", step="arith.negf %held : f16", kind="f16", attributes="", passed="%now"):
    return f"""%r = scf.while (%now = {start}) : ({kind}) -> {kind} {{
          scf.condition(%p) {passed} : {kind}
        }} do {{
        ^bb0(%held: {kind}):
          %next = {step}
          scf.yield %next : {kind}
        }} {attributes}
    """


def test_loops_in_lockstep_leave_their_tests_and_bodies_to_be_proved():
    reader, old, new = paired(loop(), loop(step="arith.mulf %held, %y : f16"))
    proof = in_lockstep(reader, old, new)
    test, body = proof.hypotheses
    assert proof.statement == SameOp(old, new) and isinstance(test, Problem) and test.is_inner
    assert [[op.name for op in graph.ops] for graph in (body.source, body.target)] == [
        ["arith.negf"],
        ["arith.mulf"],
    ]


TWO_CARRIED = """%r, %other = scf.while (%now = %x, %more = %y) : (f16, f16) -> (f16, f16) {
      scf.condition(%p) %now, %more : f16, f16
    } do {
    ^bb0(%held: f16, %also: f16):
      scf.yield %also, %held : f16, f16
    }"""
EFFECT = '"npu.log"() : () -> ()\n'
UNLIKE_LOOPS = {
    "another start": (loop(), loop("%y")),
    "an attribute that is not understood": (loop(), loop(attributes="attributes {npu.trips = 3}")),
    "after another effect": (loop() + EFFECT, EFFECT + loop()),
    "more values carried": (loop(), TWO_CARRIED),
    "a test that passes on another value": (loop(), loop(passed="%y")),
}


@pytest.mark.parametrize("name", UNLIKE_LOOPS)
def test_loops_that_are_not_in_lockstep(name):
    rejects(in_lockstep, *paired(*UNLIKE_LOOPS[name]))


def test_each_program_has_one_of_the_loops():
    reader, old, new = paired(loop())
    rejects(in_lockstep, reader, new, new)
    rejects(in_lockstep, reader, old, old)


def test_a_branch_with_an_effect_is_no_loop():
    branch = f"%r = scf.if %p -> f16 {{\n{EFFECT}scf.yield %x : f16\n}} else {{\nscf.yield %y : f16\n}}"
    with pytest.raises(Rejected, match="one of the loops"):
        in_lockstep(*paired(branch))


def test_loops_start_with_the_same_zeros():
    rejects(in_lockstep, *after_equal_values(PLUS_ZERO, COPY, loop("%v")))


def test_neither_loop_reads_the_bits_of_a_nan():
    reading = loop(step="math.copysign %y, %held : f16")
    rejects(in_lockstep, *paired(reading, loop()))
    rejects(in_lockstep, *paired(loop(), reading))


def tosa_loop(start, result, held=None, operand="%x"):
    held = held or result
    return f"""%r = "tosa.while_loop"({operand}) ({{
        ^bb0(%now: {held}):
          tosa.yield %more : tensor<i1>
        }}, {{
        ^bb0(%held: {held}):
          tosa.yield %held : {held}
        }}) : ({start}) -> {result}
        return %p : i1"""


def tensor_loops(start, source, target):
    return paired(source, target, f"%x: {start}, %p: i1, %more: tensor<i1>")


FOUR, SOME, UNRANKED = "tensor<4xi8>", "tensor<?xi8>", "tensor<*xi8>"


def test_a_loop_may_get_a_rank():
    assert in_lockstep(*tensor_loops(FOUR, tosa_loop(FOUR, UNRANKED), tosa_loop(FOUR, FOUR))).hypotheses


def scf_loop(kind):
    not_empty = f"%unused = tosa.bitwise_not %x : ({kind}) -> {kind}\n"
    return not_empty + loop(step=f"arith.addi %held, %held : {kind}", kind=kind) + "return %p : i1"


UNLIKE_TYPES = {
    "a start that may have another size": (SOME, tosa_loop(SOME, SOME), tosa_loop(SOME, FOUR)),
    "a region that takes fewer sizes": (SOME, tosa_loop(SOME, SOME), tosa_loop(SOME, SOME, FOUR)),
    "a start without a rank": (UNRANKED, tosa_loop(UNRANKED, FOUR), tosa_loop(UNRANKED, FOUR)),
    "a carried value without a rank": (FOUR, tosa_loop(FOUR, UNRANKED), tosa_loop(FOUR, UNRANKED)),
    "a size that only the source may change": (SOME, scf_loop(SOME), tosa_loop(SOME, SOME)),
}


@pytest.mark.parametrize("name", UNLIKE_TYPES)
def test_the_types_of_the_targets_loop_fit_what_it_carries(name):
    rejects(in_lockstep, *tensor_loops(*UNLIKE_TYPES[name]))


def test_the_results_of_both_loops_have_one_rank():
    square = "tensor<2x2xi8>"
    loops = (
        f"%v = tosa.bitwise_not %x : ({square}) -> {start}\n" + tosa_loop(start, result, operand="%v")
        for start, result in ((UNRANKED, FOUR), (square, square))
    )
    reader, old, new = tensor_loops(square, *loops)
    link = refines(reader.context, *both(reader.context, "v"))
    rejects(in_lockstep, Reader(reader.context, [link]), old, new)


def test_a_scalar_and_a_tensor_with_its_value_are_not_carried_alike():
    boxed = "%v = tensor.from_elements %x : tensor<f16>\n"
    boxed += loop("%v", "arith.negf %held : tensor<f16>", "tensor<f16>")
    reader, old, new = paired(*(f"{body}return %p : i1" for body in (boxed, loop())))
    context = reader.context
    link = refines(context, named(context.source, "v"), named(context.source, "x"))
    rejects(in_lockstep, Reader(context, [link]), old, new)
