"""Each division into layers that is rejected here could prove a wrong target."""

from dataclasses import replace

import pytest

from tests.kernel.steps import context_of, named, problem_of, refines, rejects
from tosa_verify.kernel import reading, theorem
from tosa_verify.kernel.assumptions import Assumptions
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.layers import Layers, layer_by_layer
from tosa_verify.kernel.pairing import same_op
from tosa_verify.kernel.reading import Reader
from tosa_verify.results import ONE_ZERO, ZERO_SUM
from tosa_verify.search.attempt import Attempt
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver

TWO_STEPS = "%a = arith.addi %x, %y : i8\n%b = arith.addi %a, %y : i8\n%r = arith.addi %b, %y : i8"
SWAPPED = "%a = arith.addi %y, %x : i8\n%b = arith.addi %y, %a : i8\n%r = arith.addi %y, %b : i8"


def pair_of(source=TWO_STEPS, target=SWAPPED, arguments="%x: i8, %y: i8", results="i8", **options):
    return problem_of(arguments, source, target, results, **{"takes_poison": False, **options})


def layers_of(problem, *boundaries):
    """A boundary is written as `a b=c`: the two values called `a`, and the source's `b` with the target's `c`."""

    def value(graph, name):
        made = (*graph.inputs, *(result for op in graph.ops for result in op.results))
        return next(each for each in made if each.name.lstrip("%") == name)

    def pair(names):
        old, _, new = names.partition("=")
        return value(problem.source, old), value(problem.target, new or old)

    assumptions = Assumptions(problem, Solver(Options()))
    return Layers(assumptions, [list(map(pair, boundary.split())) for boundary in boundaries])


def theorems(layers):
    return [Attempt(each, Solver(Options())).prove() for each in dict.fromkeys(layers.first_like.values())]


def numbers_of_firsts(layers):
    order = list(layers.first_like)
    return [order.index(first) for first in layers.first_like.values()]


def test_a_repeated_layer_needs_one_theorem():
    layers = layers_of(pair_of(), "a", "b", "r")
    assert numbers_of_firsts(layers) == [0, 0, 0, 3]
    assert layer_by_layer(layers, theorems(layers)).statement == (layers.problem, ())


def test_each_kind_of_layer_needs_its_theorem():
    layers = layers_of(pair_of(), "a", "b", "r")
    for missing in range(2):
        rejects(layer_by_layer, layers, [each for n, each in enumerate(theorems(layers)) if n != missing])


@pytest.mark.parametrize("change", ["arith.subi %y, %a", "arith.addi %a, %a", "arith.addi %y, %x"])
def test_a_layer_with_another_op_or_operand_is_no_repeat(change):
    layers = layers_of(pair_of(target=SWAPPED.replace("arith.addi %y, %a", change)), "a", "b", "r")
    assert numbers_of_firsts(layers)[:2] == [0, 1]


def test_an_op_that_no_result_needs_is_in_the_last_layer():
    layers = layers_of(pair_of(target=f"%d = arith.divui %x, %y : i8\n{SWAPPED}"), "a", "b", "r")
    assert [op.name for op in list(layers.first_like)[-1].target.ops] == ["arith.divui"]


def test_the_boundaries_cover_the_results_in_order():
    rejects(layers_of, pair_of(), "a", "b")
    rejects(layers_of, pair_of(), "a", "r=b")
    rejects(layers_of, pair_of(target=f"{SWAPPED}\nreturn %r, %a : i8, i8"), "a", "b", "r")


def test_both_programs_have_the_same_arguments():
    more = pair_of(arguments="%x: i8, %y: i8, %z: i8").target
    rejects(layers_of, replace(pair_of(), target=more), "a", "b", "r")


@pytest.mark.parametrize("second", ["a=b", "b=a"])
def test_a_value_has_one_partner(second):
    rejects(layers_of, pair_of(), "a", second, "r")


def test_a_pair_has_one_fixed_type():
    cast = "%a = arith.extsi %x : i8 to {0}\n%r = arith.trunci %a : {0} to i8"
    rejects(layers_of, pair_of(cast.format("i16"), cast.format("i32")), "a", "r")
    body = "%a = arith.addi %x, %x : tensor<?xi8>\n%r = arith.addi %a, %a : tensor<?xi8>"
    rejects(layers_of, pair_of(body, body, "%x: tensor<?xi8>", "tensor<?xi8>"), "a", "r")


def test_only_an_op_without_a_choice_may_be_in_two_layers_of_the_source():
    uses = "%a = arith.addf %x, %c : f32\n%r = arith.addf %a, %c : f32"
    constant, choice = (f"%c = {op} : f32\n{uses}" for op in ("arith.constant 1.0", "arith.maxnumf %x, %x"))
    assert len(layers_of(pair_of(constant, choice, "%x: f32", "f32"), "a", "r").first_like) == 3
    rejects(layers_of, pair_of(choice, constant, "%x: f32", "f32"), "a", "r")


@pytest.mark.parametrize(("op", "kind", "has_a_choice"), [("maxnumf", "f32", True), ("maxsi", "i8", False)])
def test_equal_ops_on_equal_operands_choose_in_one_layer(op, kind, has_a_choice):
    body = f"%a = arith.{op} %x, %y : {kind}\n%b = arith.{op} %x, %y : {kind}\nreturn %a, %b : {kind}, {kind}"
    problem = pair_of(body, body, f"%x: {kind}, %y: {kind}")
    assert len(layers_of(problem, "a b").first_like) == 2
    if has_a_choice:
        rejects(layers_of, problem, "a", "b")
    else:
        assert len(layers_of(problem, "a", "b").first_like) == 3


@pytest.mark.parametrize(
    "boundaries", [("a b", "r"), ("a", "r")], ids=["two inputs", "an input and a constant"]
)
def test_a_layer_does_not_take_equal_values_for_unrelated(boundaries):
    def problem(second):
        body = (
            f"%a = arith.constant 1.0 : f32\n%b = arith.constant {second} : f32\n%r = arith.subf %a, %b : f32"
        )
        return pair_of(body, body, "%x: f32", "f32")

    assert len(layers_of(problem(2.0), *boundaries).first_like) == 3
    rejects(layers_of, problem(1.0), *boundaries)


def test_one_unwritten_tensor_is_not_in_two_layers():
    kind = "tensor<2xi8>"
    body = f"%e = tensor.empty() : {kind}\n%a = arith.addi %x, %e : {kind}\n%r = arith.addi %a, %e : {kind}"
    rejects(layers_of, pair_of(body, body, f"%x: {kind}", kind), "a", "r")


def test_a_pair_has_a_rank():
    kind = "tensor<2xi8>"
    body = f"%a = tensor.cast %x : {kind} to tensor<*xi8>\n%r = tensor.cast %a : tensor<*xi8> to {kind}"
    rejects(layers_of, pair_of(body, body, f"%x: {kind}", kind), "a", "r")


def test_an_assertion_is_not_left_out():
    rejects(
        layers_of, pair_of(f'cf.assert %p, "p"\n{TWO_STEPS}', SWAPPED, "%x: i8, %y: i8, %p: i1"), "a", "r"
    )


def test_no_layer_reads_the_bits_of_a_nan():
    body = "%a = arith.addf %x, %x : f32\n%r = arith.bitcast %a : f32 to i32"
    rejects(layers_of, pair_of(body, body, "%x: f32", "i32"), "a", "r")


def test_poison_stays_inside_a_layer():
    body = "%a = arith.shli %x, %y : i8\n%r = arith.addi %a, %y : i8"
    rejects(layers_of, pair_of(body, body), "a", "r")
    assert [each.takes_poison for each in layers_of(pair_of(takes_poison=True), "r").first_like] == [
        True,
        False,
    ]


def test_a_tolerance_is_not_divided():
    rejects(layers_of, pair_of(tolerance=1), "a", "b", "r")


def test_a_value_that_is_handed_on_keeps_its_zeros_and_is_finite_if_inputs_are_taken_to_be():
    body = "%a = arith.addf %x, %x : f32\n%r = arith.addf %a, %a : f32"
    first, second, _ = layers_of(
        pair_of(body, body, "%x: f32", "f32", assume_finite=True), "a", "r"
    ).first_like
    assert (first.is_inner, first.finite_results) == (True, set(first.source.outputs))
    assert (second.is_inner, second.finite_results) == (True, set())


def test_layers_do_not_show_that_the_results_of_the_whole_are_finite():
    problem = pair_of()
    layers = layers_of(replace(problem, finite_results=frozenset(problem.source.outputs)), "a", "b", "r")
    rejects(layer_by_layer, layers, theorems(layers))


def test_a_reliance_that_names_an_op_would_not_name_its_repeats():
    def total(first, second):
        kind = "tensor<2xi32>"
        return f"""%j = tosa.concat {first}, {second} {{axis = 0 : i32}} : ({kind}, {kind}) -> tensor<4xi32>
        %r = tosa.reduce_sum %j {{axis = 0 : i32}} : (tensor<4xi32>) -> tensor<1xi32>"""

    arguments = "%x: tensor<2xi32>, %y: tensor<2xi32>"
    layers = layers_of(pair_of(total("%x", "%y"), total("%y", "%x"), arguments, "tensor<1xi32>"), "r")
    rejects(layer_by_layer, layers, theorems(layers))


@pytest.mark.parametrize(("op", "is_finite"), [("arith.negf", True), ("math.log", False)])
def test_a_result_that_must_be_finite_is_shown_to_be(op, is_finite):
    problem = problem_of("%x: f32", f"%r = {op} %x : f32", None, "f32", assume_finite=True)
    problem = replace(problem, finite_results=frozenset(problem.source.outputs))
    context = Context(Assumptions(problem, Solver(Options())))
    old, new = (named(program, "r") for program in (context.source, context.target))
    steps = (
        [refines(context, old, new)],
        [same_op(Reader(context), *context.source.keys, *context.target.keys)],
    )
    rejects(theorem.conclude, context, *steps)
    cuts = [reading.cut(Reader(context), old)]
    if is_finite:
        assert theorem.conclude(context, *steps, cuts=cuts).statement.problem is problem
    else:
        rejects(theorem.conclude, context, *steps, cuts=cuts)


def test_an_op_after_a_layer_may_tell_the_zeros_of_its_sums_apart():
    contexts = (context_of("%r: f32", "", results="f32", is_inner=is_inner) for is_inner in (False, True))
    assert [each.reliance_on_zero_sums for each in contexts] == [ONE_ZERO, ZERO_SUM]
