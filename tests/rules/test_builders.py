"""A rule can build every TOSA op that the prover models."""

import inspect

import pytest

from tosa_verify import InputError, prove, rule, tosa
from tosa_verify.ops import SEMANTICS, SHAPE_ONLY

POINTWISE = {
    "f32": "abs ceil cos erf exp floor log negate pow reciprocal rsqrt sigmoid sin tanh equal greater greater_equal",
    "i32": "clz bitwise_not bitwise_and bitwise_or bitwise_xor intdiv arithmetic_right_shift logical_left_shift "
    "logical_right_shift",
    "i1": "logical_not logical_and logical_or logical_xor",
}


def test_each_proved_op_has_a_builder():
    proved = {op.removeprefix("tosa.") for op in SEMANTICS if op.startswith("tosa.") and op not in SHAPE_ONLY}
    assert proved == set(tosa.__all__)


def verdict_on_moving_a_reverse(apply, dtype, axis):
    @rule("test/reverse")
    def moved(r):
        x = r.tensor("x", r.sizes("m n"), dtype)
        return apply(tosa.reverse(x, 0)), tosa.reverse(apply(x), axis)

    return prove(moved, jobs=1)[0].verdict


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for dtype, names in POINTWISE.items() for name in names.split()]
)
def test_a_pointwise_op_commutes_with_a_reverse(name, dtype):
    build = getattr(tosa, name)
    second = {"f32": 2, "i32": 3, "i1": name == "logical_and"}[dtype]

    def apply(x):
        if "input2" in inspect.signature(build).parameters:
            return build(x, tosa.const(int(second), [1, 1], dtype))
        return build(x)

    assert verdict_on_moving_a_reverse(apply, dtype, axis=0) == "proved"
    assert verdict_on_moving_a_reverse(apply, dtype, axis=1) == "refuted"


@pytest.mark.parametrize(("swapped", "verdict"), [(True, "proved"), (False, "refuted")])
def test_a_negated_condition_swaps_the_choices(swapped, verdict):
    @rule("test/select")
    def select(r):
        shape = r.sizes("n")
        test, a, b = r.tensor("test", shape, "i1"), r.tensor("a", shape, "f32"), r.tensor("b", shape, "f32")
        return tosa.select(tosa.logical_not(test), a, b), tosa.select(test, *((b, a) if swapped else (a, b)))

    assert prove(select, jobs=1)[0].verdict == verdict


@pytest.mark.parametrize("other", ["reduce_all", "reduce_any"])
@pytest.mark.parametrize("name", ["reduce_all", "reduce_any"])
def test_the_order_of_a_boolean_reduction_is_free(name, other):
    @rule("test/all")
    def reversed_first(r):
        x = r.tensor("x", r.sizes("n"), "i1")
        return getattr(tosa, name)(tosa.reverse(x, 0), 0), getattr(tosa, other)(x, 0)

    assert prove(reversed_first, jobs=1)[0].verdict == ("proved" if name == other else "refuted")


@pytest.mark.parametrize(("swapped", "verdict"), [(False, "refuted"), (True, "proved")])
def test_a_negation_adds_its_zero_points(swapped, verdict):
    @rule("test/negate")
    def negate(r):
        x, a, b = r.tensor("x", [1], "i8"), r.zero_point("a", "i8"), r.zero_point("b", "i8")
        return tosa.negate(x, input_zp=a, output_zp=b), tosa.negate(
            x, input_zp=b, output_zp=a if swapped else 0
        )

    assert prove(negate, jobs=1)[0].verdict == verdict


@pytest.mark.parametrize(("rounds", "verdict"), [(True, "proved"), (False, "refuted")])
def test_a_rounding_shift_is_no_plain_one(rounds, verdict):
    @rule("test/shift")
    def shift(r):
        x, one = r.tensor("x", [4], "i32"), tosa.const(1, [1], "i32")
        return tosa.arithmetic_right_shift(x, one, round=True), tosa.arithmetic_right_shift(
            x, one, round=rounds
        )

    assert prove(shift, jobs=1)[0].verdict == verdict


def test_a_broken_requirement_is_not_worded_as_a_fact():
    @rule("test/pad")
    def short_padding(r):
        x = r.tensor("x", [1, 1], "i32")
        return tosa.pad(x, [0, 0]), x

    result = prove(short_padding, jobs=1)[0]
    assert result.verdict == "invalid" and "padding has 4 entries, but padding = [0, 0]" in result.reason


def test_two_inputs_may_not_share_a_name():
    @rule("test/names")
    def namesakes(r):
        return r.tensor("x", [1], "i32"), r.tensor("x", [1], "i32")

    with pytest.raises(InputError, match="the input x is declared twice"):
        prove(namesakes)
