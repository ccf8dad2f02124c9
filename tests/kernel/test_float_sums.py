"""The laws of float sums, and what each forbids."""

import pytest

from tests.kernel.steps import (
    F16,
    a,
    balanced,
    both,
    context_of,
    floats,
    i,
    index,
    named,
    nowhere,
    reflexive,
    rejects,
    source_choice,
    target_choice,
    tensor,
)
from tosa_verify.kernel import equality, float_sums
from tosa_verify.kernel.choices import require_one_value
from tosa_verify.kernel.float_sums import Opening, finite_operand, regrouped, same_order
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.refinement import element_goals
from tosa_verify.kernel.statements import Equal, FiniteOperand
from tosa_verify.results import FINITE_OPERAND, REGROUPED_SUMS, kind_of
from tosa_verify.scalar.build import add, convert, either_zero, left_open, mul, summation
from tosa_verify.scalar.terms import F32, Open, freedoms_in, sort_named
from tosa_verify.symbolic.terms import TRUE, ZERO, lift


class TwoSums:
    """The source sums `first` to `%r`, and `%y` to `%s`."""

    def __init__(self, first="%x"):
        sums = "%special = arith.constant dense<[1.0, 0x7F800000]> : tensor<2xf32>\n" + "\n".join(
            f"{result} = tosa.reduce_sum {operand} {{axis = 0 : i32}} : (tensor<2xf32>) -> tensor<1xf32>"
            for result, operand in (("%r", first), ("%s", "%y"))
        )
        self.context = context_of("%x: tensor<2xf32>, %y: tensor<2xf32>", sums, results="tensor<1xf32>")
        self.reader = Reader(self.context)

    def element(self, name, at=0):
        value = named(self.context.source, name)
        return self.context.simplify(
            self.reader.element(value, self.context.source.shapes[value], (lift(at),))
        )

    def operand_step(self, total, value, at):
        (freedom,) = freedoms_in(self.element(total))
        operand = FiniteOperand(freedom, value, TRUE)
        return self.reader, operand, 0, (lift(at),), reflexive(self.context, value)

    def padded(self, value, paddings):
        target = add(add(self.element("x", 1), self.element("x", 0)), mul(value, 0.0))
        return regroup(self.context, self.element("r"), target, paddings)


@pytest.fixture
def sums():
    return TwoSums()


@pytest.fixture
def context(sums):
    sums.element("r")  # a context learns of a choice when it reads an element that has it
    return sums.context


CHOICE = TwoSums().element("r").args[1]
WRITTEN_OUT = Opening(frozenset(), nested=True, pointwise=True)
TWO = index("two", 2)
FIRST, SECOND, BIAS, OTHER = map(floats, range(4))
FORMULA = summation([TWO], floats(TWO))
SUM = left_open(FORMULA, CHOICE)


def same_terms(context, goal, paddings=()):
    sides = float_sums.multisets(context, goal, WRITTEN_OUT)
    return balanced(
        context, float_sums.as_balance(context, sides, TRUE, [each.statement for each in paddings])
    )


def regroup(context, source, target, paddings=()):
    goal = Equal(source, target)
    return regrouped(context, goal, WRITTEN_OUT, paddings, same_terms(context, goal, paddings))


def test_a_sum_of_the_source_may_be_regrouped_with_one_addend(context):
    goal = Equal(add(SUM, BIAS), add(SECOND, add(BIAS, FIRST)))
    proof = regroup(context, goal.source, goal.target)
    assert proof.statement == goal and REGROUPED_SUMS in proof.hypotheses


def test_no_second_addend_joins_it(context):
    rejects(regroup, context, add(add(SUM, BIAS), OTHER), add(add(FIRST, OTHER), add(SECOND, BIAS)))


def test_plain_additions_are_not_regrouped(context):
    rejects(regroup, context, add(add(FIRST, SECOND), BIAS), add(FIRST, add(SECOND, BIAS)))


def test_a_sum_of_the_target_is_not_chosen(context):
    rejects(regroup, context, left_open(FORMULA, target_choice(Open.SUM)), add(SECOND, FIRST))


def test_a_term_that_is_no_sum_keeps_its_value_only_up_to_the_sign_of_a_zero(context):
    assert regroup(context, FIRST, add(FIRST, 0.0)).statement.up_to_zero_sign


def test_a_partial_sum_may_be_wider_but_not_narrower(context):
    halves, wide = tensor("halves", F16), sort_named("f64")
    source = left_open(summation([TWO], convert(halves(TWO), F32)), CHOICE)
    wider = convert(add(convert(halves(0), wide), convert(halves(1), wide)), F32)
    assert regroup(context, source, wider).statement == Equal(source, wider)
    rejects(regroup, context, source, convert(add(halves(0), halves(1)), F32))


def test_a_product_that_was_rounded_narrower_is_another_term(context):
    u, v = tensor("u", F16)(), tensor("v", F16)()
    source = left_open(summation([], mul(convert(u, F32), convert(v, F32))), CHOICE)
    rejects(regroup, context, source, add(convert(mul(u, v), F32), 0.0))


def test_both_sides_are_floats_of_one_format(context):
    wide = sort_named("f64")
    rejects(regroup, context, SUM, add(convert(FIRST, wide), convert(SECOND, wide)))
    rejects(regroup, context, a, a)


def test_the_premise_is_about_these_terms(context):
    proof = same_terms(context, Equal(SUM, add(SECOND, FIRST)))
    rejects(regrouped, context, Equal(SUM, add(FIRST, FIRST)), WRITTEN_OUT, [], proof)


def test_a_sum_has_only_so_many_terms(context, monkeypatch):
    monkeypatch.setattr(float_sums, "_MOST_TERMS", 2)
    rejects(regroup, context, SUM, add(SECOND, FIRST))


def test_one_sum_is_not_regrouped_in_two_ways(context):
    proofs = [regroup(context, SUM, target) for target in (add(SECOND, FIRST), FORMULA)]
    require_one_value(context, proofs[0].hypotheses[:1])
    rejects(require_one_value, context, [proof.hypotheses[0] for proof in proofs])


def test_zero_times_an_operand_may_be_added_with_a_reliance(sums):
    value = sums.element("x", 1)
    finite = finite_operand(*sums.operand_step("r", value, 1))
    assert list(map(kind_of, finite.hypotheses)) == [FINITE_OPERAND]
    assert finite in sums.padded(value, [finite]).premises
    rejects(sums.padded, value, [])


def test_zero_times_the_operand_of_another_sum_may_not(sums):
    value = sums.element("y", 1)
    rejects(sums.padded, value, [finite_operand(*sums.operand_step("s", value, 1))])


def test_the_finite_value_is_that_element_of_the_operand(sums):
    rejects(finite_operand, *sums.operand_step("r", sums.element("y", 1), 1))


def test_an_operand_with_a_constant_infinity_is_not_relied_on_to_be_finite():
    sums = TwoSums("%special")
    rejects(finite_operand, *sums.operand_step("r", sums.element("special", 1), 1))


def test_the_finite_element_is_in_bounds(sums):
    rejects(finite_operand, *sums.operand_step("r", sums.element("x", i), i))


def test_the_finite_element_exists(sums):
    value = sums.element("x", nowhere)
    reader, operand, position, at, _ = sums.operand_step("r", sums.element("x", ZERO), nowhere)
    proof = equality.same_place(sums.context, value, operand.value, TRUE)
    rejects(finite_operand, reader, operand, position, at, proof)


def test_the_source_may_take_its_formula_as_it_stands(context):
    proof = same_order(context, Equal(SUM, FORMULA))
    assert proof.statement == Equal(SUM, FORMULA) and proof.hypotheses[0].freedom == SUM.args[1].data


@pytest.mark.parametrize(
    "goal",
    [
        Equal(SUM, FIRST),
        Equal(left_open(FORMULA, target_choice(Open.SUM)), FORMULA),
        Equal(either_zero(FIRST, source_choice(Open.ZERO_SIGN)), FIRST),
    ],
    ids=["another formula", "a sum of the target", "no sum"],
)
def test_the_same_order_needs_a_sum_of_the_source_and_its_formula(context, goal):
    rejects(same_order, context, goal)


def test_the_source_may_not_choose_the_order_of_a_tiled_sum(context):
    rejects(same_order, context, Equal(left_open(FORMULA, source_choice(Open.TILED_SUM)), FORMULA))


def convolutions(source_bound, target_bound):
    """A context with one convolution on each side, and the goal that their elements are equal."""
    image, one = "tensor<1x1x1x2xf32>", "tensor<1xf32>"
    bodies = (
        f"""%zero = arith.constant dense<0.0> : {one}
        %r = tosa.conv2d %x, %x, %zero, %zero, %zero {{acc_type = f32, local_bound = {bound},
          pad = array<i64: 0, 0, 0, 0>, dilation = array<i64: 1, 1>, stride = array<i64: 1, 1>}}
          : ({image}, {image}, {one}, {one}, {one}) -> tensor<1x1x1x1xf32>"""
        for bound in (source_bound, target_bound)
    )
    context = context_of(f"%x: {image}", *bodies, results="tensor<1x1x1x1xf32>")
    return context, element_goals(Reader(context), *both(context)).equal


def test_a_local_bound_may_come_but_not_go():
    context, goal = convolutions("false", "true")
    assert regroup(context, goal.source, goal.target).statement.source is goal.source
    context, goal = convolutions("true", "false")
    rejects(regroup, context, goal.source, goal.target)
    rejects(same_order, context, goal)
