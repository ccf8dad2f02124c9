"""Each verdict on a small rule, and for each way of proving a broken twin."""

import math

import pytest

from tosa_verify import arith, linalg, rule, tensor, tosa, trunc_div, where
from tosa_verify.ir import Spec
from tosa_verify.kernel.problem import Problem
from tosa_verify.mlir import parse
from tosa_verify.replays.replaying import replay
from tosa_verify.results import FINITE_INPUTS, ONE_ZERO, REGROUPED_SUMS
from tosa_verify.search import engine
from tosa_verify.smt.options import Options
from tosa_verify.symbolic.terms import lift


def decide(function, dtype="f32", **options):
    """`function` takes the builder and an input of shape [m, n], and returns source and replacement."""
    made = rule("test", **options)(lambda r: function(r, r.tensor("x", r.sizes("m n"), dtype)))
    return engine.decide(made._build()[0].problem, Options())


def elementwise(body, *inputs):
    maps = [lambda i, j: [i, j]] * (len(inputs) + 1)
    return linalg.generic(inputs, tensor.empty(inputs[0].shape, inputs[0].dtype), maps, body)


def reduced(x, combine, start):
    init = linalg.fill(start, tensor.empty([x.shape[0], 1], x.dtype))
    maps = [lambda i, _, k: [i, k], lambda i, j, _: [i, j]]
    return linalg.generic([x], init, maps, combine, ["parallel", "parallel", "reduction"])


def through(x, dtype):
    return tosa.cast(tosa.cast(x, dtype), x.dtype)


# An element type, a rule with a hole, and what makes it right and what wrong.
TWINS = {
    "reversal": ("f32", lambda x, axis: (x, tosa.reverse(tosa.reverse(x, 0), axis)), 0, 1),
    "reshape is no transpose": (
        "i8",
        lambda x, step: (x, tosa.reshape(tosa.transpose(x, [0, 1][::step]), x.shape)),
        1,
        -1,
    ),
    "tile": (
        "i8",
        lambda x, f: (tosa.tile(x, [1, 2]), tosa.concat([x, f(x)], 1)),
        tosa.identity,
        lambda x: tosa.reverse(x, 1),
    ),
    "order of a sum": (
        "f32",
        lambda x, axis: (tosa.reduce_sum(x, 1), tosa.reduce_sum(tosa.reverse(x, axis), 1)),
        1,
        0,
    ),
    "zeros in a sum": (
        "i32",
        lambda x, c: (tosa.reduce_sum(x, 1), tosa.reduce_sum(tosa.pad(x, [0, 0, 1, 2], c), 1)),
        0,
        1,
    ),
    "terms counted twice": (
        "i32",
        lambda x, times: (tosa.reduce_sum(x, 1), tosa.reduce_sum(tosa.tile(x, [1, times]), 1)),
        1,
        2,
    ),
    "padding in a maximum": (
        "f32",
        lambda x, c: (tosa.reduce_max(x, 1), tosa.reduce_max(tosa.pad(x, [0, 0, 1, 0], c), 1)),
        -math.inf,
        -3.4028234663852886e38,
    ),
    "start of a maximum": (
        "i8",
        lambda x, c: (tosa.reduce_max(x, 1), reduced(x, arith.maxsi, c)),
        -128,
        -127,
    ),
    "start of a sum": ("f32", lambda x, c: (tosa.reduce_sum(x, 1), reduced(x, arith.addf, c)), 0, 1),
    "nan mode": (
        "f32",
        lambda x, mode: (tosa.reduce_max(x, 1), tosa.reduce_max(tosa.reverse(x, 1), 1, mode)),
        "PROPAGATE",
        "IGNORE",
    ),
    "integer width": ("i16", lambda x, dtype: (x, through(x, dtype)), "i32", "i8"),
    "float width": ("f16", lambda x, dtype: (x, through(x, dtype)), "f32", "bf16"),
    "extension": (
        "i8",
        lambda x, extend: (
            tosa.cast(x, "i32"),
            linalg.generic(
                [x], tensor.empty(x.shape, "i32"), [lambda i, j: [i, j]] * 2, lambda a, _: extend(a, "i32")
            ),
        ),
        arith.extsi,
        arith.extui,
    ),
    "garbage": ("i32", lambda x, f: (x, elementwise(f, x)), lambda a, _: a, arith.addi),
    "clamp": (
        "i8",
        lambda x, high: (tosa.clamp(tosa.clamp(x, -5, 90), -9, 70), tosa.clamp(x, -5, high)),
        70,
        71,
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_right_rule_is_proved_and_its_twin_refuted(name):
    dtype, build, right, wrong = TWINS[name]
    proved = decide(lambda r, x: build(x, right), dtype)
    assert proved.verdict == "proved", proved.reason
    assert {obligation.verdict for obligation in proved.obligations} == {"proved"}
    refuted = decide(lambda r, x: build(x, wrong), dtype)
    assert refuted.verdict == "refuted", refuted.reason
    assert max(refuted.counterexample.parameters.values()) <= 4


@pytest.mark.parametrize("size", [7, 1000, 10**7])
def test_a_fault_at_one_size_is_found_however_large_it_is(size):
    def wrong_once(r, x):
        return x, tosa.add(x, tosa.const(where(x.shape[1] == size, 1, 0), [1, 1], "i32"))

    found = decide(wrong_once, "i32").counterexample
    assert (found.parameters, found.kind, found.actual - found.expected) == ({"m": 1, "n": size}, "value", 1)


def test_an_illegal_op_in_the_replacement_is_named_with_its_line():
    def beyond(r, x):
        return x, tosa.slice(x, [0, 1], x.shape)

    result = decide(beyond)
    found = result.counterexample
    assert (found.kind, found.op, found.location.line) == (
        "illegal",
        "tosa.slice",
        beyond.__code__.co_firstlineno + 1,
    )
    assert found.obligation == result.obligations[-1].name == "slice: start + size <= extent (axis 1)"


def test_another_shape_or_type_is_refuted():
    assert decide(lambda r, x: (x, tosa.transpose(x, [1, 0]))).counterexample.kind == "shape"
    assert decide(lambda r, x: (x, tosa.cast(x, "i32")), "i8").counterexample.kind == "shape"
    assert decide(lambda r, x: ([x, x], [x])).counterexample.kind == "shape"


@pytest.mark.parametrize(
    "assumption",
    [
        lambda m, n: m < 1,
        lambda m, n: (m > n) & (n > m),
        lambda m, n: m * n < m,
        lambda m, n: 2 * m == 4 * n + 1,
    ],
)
def test_assumptions_that_nothing_meets_make_a_wrong_rule_vacuous(assumption):
    def never(r, x):
        r.assume(assumption(*x.shape))
        return x, tosa.reverse(x, 0)

    assert decide(never).verdict == "vacuous"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (lambda x: tosa.reverse(x, 2), "axis"),
        (lambda x: tosa.slice(x, [1, 0], x.shape), "extent"),
        (lambda x: tosa.reshape(x, [x.shape[0] * x.shape[1] + x.shape[0]]), "element count"),
    ],
)
def test_a_source_that_is_never_legal_is_invalid(source, reason):
    result = decide(lambda r, x: (source(x), x))
    assert result.verdict == "invalid"
    assert reason in result.reason
    assert result.location.file == __file__


def test_what_is_not_modelled_is_unsupported():
    def dilated(r, x, same=False):
        image = tosa.reshape(x, [1, *x.shape, 1])
        result = tosa.transpose_conv2d(image, image, tosa.const(0, [1], "f32"), dilation=[2, 2])
        return result, tosa.reverse(tosa.reverse(tosa.identity(result), 1), 1) if same else image

    result = decide(dilated)
    assert (result.verdict, result.location.file) == ("unsupported", __file__)
    assert "dilation" in result.reason
    assert decide(dilated, extensions=["dilation"]).verdict == "refuted"
    assert decide(lambda r, x: dilated(r, x, same=True), extensions=["dilation"]).verdict == "proved"


def test_a_formula_that_may_divide_by_zero_is_refuted_unless_it_is_guarded():
    def dividing(guard):
        def build(r, x):
            k = r.integer("k", 0)
            return x, tosa.slice(x, [0, guard(k, trunc_div(k, k) - 1)], x.shape)

        return decide(build)

    found = dividing(lambda k, start: start).counterexample
    assert (found.kind, found.parameters["k"]) == ("illegal", 0)
    assert "divides by zero" in found.message
    assert dividing(lambda k, start: where(k > 0, start, 0)).verdict == "proved"


def test_an_unused_quotient_of_elements_is_not_proved_away():
    def body(a, _):
        return arith.addi(a, arith.muli(arith.divsi(a, a), arith.constant(0, "i32")))

    assert decide(lambda r, x: (x, elementwise(body, x)), "i32").verdict in ("refuted", "unsupported")


def test_negative_zero_in_a_constant_is_no_large_number():
    def function(body):
        constant = '%c = "tosa.const"() <{values = dense<[-0.0, 0x7F800000]> : !t}> : () -> !t'
        text = f"!t = tensor<2xf32>\nfunc.func @f(%x: !t) -> !t {{\n{constant}\n{body} : !t\n}}"
        return parse(text, "test.mlir").functions["f"]

    source = function("%m = tosa.maximum %x, %c {nan_mode = IGNORE} : (!t, !t) -> !t\nreturn %m")
    problem = Problem("test", source, function("return %c"), ((lift(2),),), Spec())
    assert engine.decide(problem, Options()).verdict == "refuted"


def test_the_order_of_a_float_sum_is_no_counterexample_even_where_the_largest_floats_cancel():
    @rule("test")
    def reordered(r):
        x = r.tensor("x", r.sizes("m n"), "f32")
        return tosa.reduce_sum(x, 1), tosa.reduce_sum(tosa.reverse(x, 1), 1)

    assert replay(reordered._build()[0].problem, {"m": 50, "n": 6}) is None


def test_a_proof_states_what_it_relies_on():
    def lowest_finite(r, x):
        return tosa.reduce_max(x, 1), reduced(x, arith.maximumf, -3.4028234663852886e38)

    def reordered(r, x):
        return tosa.reduce_sum(x, 1), tosa.reduce_sum(tosa.reverse(x, 1), 1)

    assert decide(reordered).relies_on == (REGROUPED_SUMS,)
    assert decide(lambda r, x: (x, tosa.add(x, tosa.const(0, [1, 1], "f32")))).relies_on == (ONE_ZERO,)
    assert decide(lambda r, x: (x, tosa.reverse(tosa.reverse(x, 0), 0))).relies_on == ()
    assert decide(lowest_finite, assume_finite=True).relies_on == (FINITE_INPUTS,)
    assert decide(lowest_finite).counterexample.expected == -math.inf
