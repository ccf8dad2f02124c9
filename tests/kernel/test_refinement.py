"""Values that refine one another, and how a reader then reads them."""

import pytest

from tests.kernel.steps import (
    a,
    both,
    context_of,
    element_proofs,
    named,
    refines,
    reflexive,
    rejects,
    searched,
    solved,
)
from tosa_verify.kernel import reading, refinement
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.refinement import linked, same_elements, same_garbage, within_tolerance
from tosa_verify.kernel.statements import Refines
from tosa_verify.results import UNWRITTEN, WITHIN_TOLERANCE, kind_of
from tosa_verify.scalar.terms import YES

T = "tensor<4xi8>"
TWO_INPUTS = f"%x: {T}, %y: {T}"


def arith(name, operands="%x, %y", result="%r", flags=""):
    return f"{result} = arith.{name} {operands} {flags} : {T}\n"


def pair(source, target=None, **options):
    return context_of(TWO_INPUTS, source, target, T, takes_poison=False, **options)


def test_equal_elements_refine():
    context = pair(arith("addi"), arith("addi", "%y, %x"))
    assert refines(context, *both(context)).statement == Refines(*both(context))


def test_the_premise_is_about_these_elements():
    context = pair(arith("addi"), arith("subi"))
    rejects(same_elements, Reader(context), *both(context), reflexive(context, a), reflexive(context, YES))


def test_poison_may_go_but_not_come():
    plain, flagged = arith("addi"), arith("addi", flags="overflow<nsw>")
    context = pair(flagged, plain)
    assert refines(context, *both(context)).statement == Refines(*both(context))
    context = pair(plain, flagged)
    reader = Reader(context)
    equal = searched(reader, refinement.element_goals(reader, *both(context)).equal)
    rejects(same_elements, reader, *both(context), equal, reflexive(context, YES))


def test_a_value_of_the_source_does_not_lose_its_poison_to_an_earlier_one():
    context = pair(arith("addi", result="%plain") + arith("addi", flags="overflow<nsw>"))
    rejects(refines, context, named(context.source, "r"), named(context.source, "plain"))


def test_a_value_reads_only_as_an_earlier_one_of_the_source():
    context = pair(arith("addi", result="%early") + arith("addi"))
    early, late = named(context.source, "early"), named(context.source, "r")
    assert refines(context, late, early).statement == Refines(late, early)
    rejects(refines, context, early, late)
    rejects(refines, context, named(context.target, "r"), late)


def test_a_part_of_a_tensor_does_not_refine_it():
    context = pair(f"%part = tensor.extract_slice %x[0] [2] [1] : {T} to tensor<2xi8>\n" + arith("addi"))
    rejects(
        refinement.element_goals, Reader(context), named(context.source, "x"), named(context.target, "part")
    )


@pytest.mark.parametrize("names", [("unranked", "r"), ("r", "unranked")])
def test_a_value_without_a_rank_has_no_elements_to_compare(names):
    context = context_of(f"%r: {T}, %unranked: tensor<*xi8>", "", results=T)
    rejects(refines, context, named(context.source, names[0]), named(context.target, names[1]))


def empty(kind=T, result="%r", attributes=""):
    return f'{result} = "tensor.empty"() {attributes} : () -> {kind}\n'


def test_only_a_result_may_have_any_value_where_none_was_written():
    context = pair(empty(), arith("addi"))
    link = refines(context, *both(context), is_result=True)
    assert link.statement.skips_unwritten and link.hypotheses == (UNWRITTEN,)
    rejects(Reader, context, [link])
    rejects(same_elements, Reader(context), *both(context), *link.premises)


def test_garbage_may_follow_other_garbage_as_a_choice():
    context = pair(empty())
    proof = same_garbage(context, *both(context))
    assert proof.statement.same_bits and [each.way for each in proof.hypotheses] == [both(context)[1]]


OTHER_GARBAGE = {
    "of an op of the source": (arith("addi", result="%e"), empty(result="%e")),
    "of an op of the target": (empty(result="%e"), arith("addi", result="%e")),
    "of an op that is not understood": (empty(result="%e"), empty(result="%e", attributes="{npu.fill}")),
    "of another shape": (empty(result="%e"), empty("tensor<2xi8>", "%e")),
    "of another type": (empty(result="%e"), empty("tensor<4xi16>", "%e")),
}


@pytest.mark.parametrize("name", OTHER_GARBAGE)
def test_garbage_follows_only_its_like(name):
    context = pair(*(body + arith("addi") for body in OTHER_GARBAGE[name]))
    rejects(same_garbage, context, *both(context, "e"))


def test_an_input_is_no_garbage():
    context = pair(empty())
    rejects(same_garbage, context, named(context.source, "r"), named(context.target, "x"))


def test_values_are_linked_only_if_they_read_as_one():
    context = pair(arith("addi"), arith("addi", "%y, %x"))
    reader = Reader(context, [refines(context, *both(context))])
    assert linked(reader, *both(context)).statement == Refines(*both(context))
    assert linked(reader, *both(context, "x")).statement.same_bits
    rejects(linked, Reader(context), *both(context))


def test_linked_values_are_one_of_each_program():
    context = pair(arith("addi"))
    for value in both(context, "x"):
        rejects(linked, Reader(context), value, value)


def reshape(operand, before, after, element, result):
    old, new = (f"tensor<{'x'.join(map(str, shape))}x{element}>" for shape in (before, after))
    rank, name = len(after), f"%shape_{result[1:]}"
    sizes = f"dense<{list(after)}> : tensor<{rank}xindex>"
    return f"""{name} = tosa.const_shape {{values = {sizes}}} : () -> !tosa.shape<{rank}>
        {result} = tosa.reshape {operand}, {name} : ({old}, !tosa.shape<{rank}>) -> {new}
    """


@pytest.mark.parametrize("shape", [(3, 2), (2, 3, 1)])
def test_a_reshaped_value_refines_but_is_not_linked(shape):
    target = reshape("%r", (2, 3), shape, "i8", "%other")
    context = context_of("%r: tensor<2x3xi8>", "", target, "tensor<2x3xi8>", takes_poison=False)
    old, new = named(context.source, "r"), named(context.target, "other")
    rejects(linked, Reader(context, [refines(context, old, new)]), old, new)


def inverse_after_a_reshaped_cut(zero):
    """The source adds `zero` to `%x`. The target's `%flat` is `%x` in another shape. Both then take `1 / v`."""
    square, row = "tensor<2x2xf16>", "tensor<4xf16>"
    source = f"""%zero = arith.constant dense<{zero}> : {square}
        %sum = arith.addf %x, %zero : {square}
        %r = tosa.reciprocal %sum : ({square}) -> {square}"""
    target = reshape("%x", (2, 2), (4,), "f16", "%flat")
    target += f"%inverse = tosa.reciprocal %flat : ({row}) -> {row}\n"
    context = context_of(
        f"%x: {square}", source, target + reshape("%inverse", (4,), (2, 2), "f16", "%r"), square
    )
    link = refines(context, named(context.source, "sum"), named(context.target, "flat"))
    cut = reading.cut(Reader(context), named(context.source, "sum"))
    return link, Reader(context, [link], [cut])


def test_an_exact_cut_may_be_reshaped():
    link, reader = inverse_after_a_reshaped_cut("-0.0")
    old, new = both(reader.context)
    assert not link.statement.up_to_zero_sign
    assert same_elements(reader, old, new, *element_proofs(reader, old, new)).statement == Refines(old, new)


def test_a_zero_may_have_either_sign_across_a_reshaped_cut():
    """At x = -0 the source gives +inf and the target -inf."""
    link, reader = inverse_after_a_reshaped_cut("0.0")
    assert link.statement.up_to_zero_sign and reader.resolve(link.statement.new).up_to_zero_sign
    goal = refinement.element_goals(reader, *both(reader.context)).equal
    rejects(solved, reader.context, goal._replace(up_to_zero_sign=True))


def test_a_cut_keeps_only_the_range_and_the_poison_of_a_value():
    source = f"%seven = arith.constant dense<7> : {T}\n" + arith("andi", "%x, %seven", "%low")
    context = pair(source + arith("shli", "%low, %y"))
    low, shifted = (reading.cut(Reader(context), named(context.source, name)) for name in ("low", "r"))
    assert (low.statement.elements.limits, low.statement.poison) == ((0, 7), None)
    assert shifted.statement.poison is not None


def test_only_a_value_of_the_source_is_cut():
    context = pair(arith("addi"))
    rejects(reading.cut, Reader(context), both(context)[1])


def tolerant(target=None, *, name="r"):
    """The source's `%r` is `%x` with its lowest bit set, and so is `%inner`, which is no result."""
    one = f"%one = arith.constant dense<1> : {T}\n"
    source = one + arith("ori", "%x, %one", "%inner") + arith("ori", "%x, %one")
    target = one + (target or arith("andi", "%x, %x", "%inner") + arith("andi", "%x, %x"))
    context = pair(source, target, tolerance=1)
    return Reader(context), *both(context, name)


def near_proofs(reader, old, new):
    goals = refinement.element_goals(reader, old, new)
    return solved(reader.context, refinement.nearness(reader.context, old, goals.equal)), reflexive(
        reader.context, YES
    )


def test_a_result_may_be_within_the_tolerance_with_a_reliance():
    step = tolerant()
    assert list(map(kind_of, within_tolerance(*step, *near_proofs(*step)).hypotheses)) == [WITHIN_TOLERANCE]


def test_another_value_may_not():
    step = tolerant(name="inner")
    rejects(within_tolerance, *step, *near_proofs(*step))


def test_an_input_that_is_returned_has_no_op_to_be_inexact():
    context = pair(f"return %x : {T}", tolerance=1)
    step = Reader(context), *both(context, "x")
    rejects(within_tolerance, *step, *near_proofs(*step))


def test_the_premise_is_that_these_elements_are_near():
    reader, old, new = tolerant(arith("addi"))
    rejects(within_tolerance, reader, old, new, *[reflexive(reader.context, YES)] * 2)


def test_poison_is_not_near_any_value():
    step = tolerant(arith("addi", "%x, %one", "%more", "overflow<nsw>") + arith("subi", "%more, %one"))
    rejects(within_tolerance, *step, *near_proofs(*step))
