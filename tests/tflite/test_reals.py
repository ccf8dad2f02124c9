"""Float ops are functions of real numbers: which conversions that allows, and which it does not."""

import pytest

from tests.tflite.networks import one_op, tensor
from tosa_verify.checking.tflite.verdict import ROUNDS_BADLY

T = "tensor<4xf32>"


def op(result, name, *operands, gives=T):
    operands, types = list(operands), [T] * len(operands)
    if name == "mul":
        operands, types = [*operands, "%shift"], [*types, "tensor<1xi8>"]
    return f"{result} = tosa.{name} {', '.join(operands)} : ({', '.join(types)}) -> {gives}\n"


def const(result, value, kind=T):
    return f'{result} = "tosa.const"() <{{values = dense<{value}> : {kind}}}> : () -> {kind}\n'


def function(*lines, gives=T):
    start = const("%shift", 0, "tensor<1xi8>") + const("%zero", 0.0) + const("%one", 1.0)
    return f"func.func @main(%x: {T}, %u: {T}) -> {gives} {{\n{start}{''.join(lines)}return %r : {gives}\n}}"


def binary(name, dtype="float32"):
    return one_op(name, [tensor("x", [4]), tensor("u", [4])], tensor("y", [4], dtype))


def sum_plus_zero_times(*lines):
    return function(
        *lines, op("%n", "mul", "%p", "%zero"), op("%s", "add", "%x", "%u"), op("%r", "add", "%s", "%n")
    )


@pytest.mark.parametrize("name", ["log", "rsqrt", "reciprocal"])
def test_a_partial_function_does_not_cancel(check, name):
    """No ordinary input leaves its domain."""
    shifted = const("%far", 5000.0), op("%a", "add", "%x", "%far")
    result = check(binary("ADD"), sum_plus_zero_times(*shifted, op("%p", name, "%a")))
    assert result.verdict in ("refuted", "unknown")


def test_a_logarithm_of_a_negative_number_is_refuted(check):
    shifted = const("%far", 100.0), op("%a", "add", "%x", "%far")
    assert check(binary("ADD"), sum_plus_zero_times(*shifted, op("%p", "log", "%a"))).verdict == "refuted"


def test_a_function_inside_its_domain_cancels(check):
    positive = op("%a", "abs", "%x"), op("%b", "add", "%a", "%one")
    assert check(binary("ADD"), sum_plus_zero_times(*positive, op("%p", "log", "%b"))).verdict == "proved"


def test_the_model_may_divide_by_what_the_tosa_divides_by(check):
    halves = op("%i", "reciprocal", "%u"), op("%a", "add", "%x", "%one"), op("%b", "mul", "%a", "%i")
    assert check(binary("DIV"), function(*halves, op("%r", "sub", "%b", "%i"))).verdict == "proved"


@pytest.mark.parametrize(("name", "is_refuted"), [("greater", False), ("greater_equal", True)])
def test_a_comparison_is_judged_over_the_reals(check, name, is_refuted):
    truths = "tensor<4xi1>"
    lines = (
        op("%a", "add", "%x", "%one"),
        op("%b", "add", "%u", "%one"),
        op("%r", name, "%a", "%b", gives=truths),
    )
    result = check(binary("GREATER", "bool"), function(*lines, gives=truths))
    assert (result.verdict == "refuted") == is_refuted


def test_rounding_that_spoils_ordinary_results_withdraws_the_proof(check):
    lines = const("%far", 1.0e8), op("%a", "add", "%x", "%far"), op("%b", "sub", "%a", "%far")
    result = check(binary("ADD"), function(*lines, op("%r", "add", "%b", "%u")))
    assert result.verdict == "unknown"
    assert ROUNDS_BADLY in result.reason
