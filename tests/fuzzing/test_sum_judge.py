"""The judge of sums allows what the laws allow, and no more."""

import itertools
import math
import random
from dataclasses import replace
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from fuzzing.families import pairs
from fuzzing.pair import Undefined
from fuzzing.sums.allowed import integer_results
from fuzzing.sums.arithmetic import FORMATS, added, formats_from, rounded, totals
from fuzzing.sums.pairs import SumPair
from fuzzing.sums.recipes import Recipe, Task
from tosa_verify.executor import UndefinedResult, execute
from tosa_verify.ir import Spec
from tosa_verify.mlir import parse
from tosa_verify.results import WRAPPING_SUM

DTYPES = {"f8E5M2": ml_dtypes.float8_e5m2, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
SUM = Task(
    "f16", "f16", rows=1, size=3, function=None, has_y=False, weights=None, scale=None, addends=0, use="plain"
)
DOT = replace(SUM, weights="argument")
REDUCE, MATMUL, WIDE_CONVOLUTION = Recipe("reduce", "f16"), Recipe("matmul", "f16"), Recipe("width", "f32")


def has_fault(task, source, target, reliances=()):
    pair = SumPair(task, source, target)
    for seed in range(8):
        for inputs in pair.inputs(random.Random(seed)):
            try:
                if pair.fault("main", inputs, reliances):
                    return True
            except Undefined:
                continue
    return False


@pytest.mark.parametrize("element", DTYPES)
def test_rounding_agrees_with_numpy(element):
    values = np.random.default_rng(0).integers(0, 1 << 20, 4000, np.uint32) << 12
    with np.errstate(all="ignore"):
        expected = values.view(np.float32).astype(DTYPES[element]).astype(float)
    assert np.array_equal(
        [rounded(value, element) for value in values.view(np.float32).tolist()], expected, True
    )


def test_a_fused_product_is_rounded_once():
    just_past_a_tie = added(1 + 2.0**-24, 2.0**-80, "f32")
    assert Fraction(just_past_a_tie) == 1 + Fraction(1, 2**23)


def test_the_totals_are_those_of_every_order_and_grouping():
    def by_pairs(values):
        if len(values) == 1:
            return {repr(float(values[0]) + 0)}
        rests = (
            [*values[:i], *values[i + 1 : j], *values[j + 1 :], values[i] + values[j]]
            for i, j in itertools.combinations(range(len(values)), 2)
        )
        return set().union(*map(by_pairs, rests))

    chance, palette = random.Random(0), (1, -1, 1.25, 7, 8, -8, 0.375, 57344, -57344, math.inf)
    for _ in range(200):
        values = [float(value) for value in chance.choices(palette, k=4)]
        with np.errstate(all="ignore"):
            expected = by_pairs([ml_dtypes.float8_e5m2(value) for value in values])
        assert {
            repr(total + 0) for total in totals([frozenset({v}) for v in values], ("f8E5M2",))
        } == expected


def test_a_wider_format_gives_more_totals():
    terms = [frozenset({value}) for value in (FORMATS["f16"].largest, 1.0, -FORMATS["f16"].largest, 2.0**-11)]
    assert 1 + 2.0**-11 in totals(terms, formats_from("f16")) - totals(terms, ("f16",))
    assert formats_from("bf16") == ("bf16", "f32", "f64")


def test_the_executor_gives_one_of_the_allowed_results():
    """The text of a program and its terms are written side by side, and this shows that they agree."""
    compared = 0
    for _, pair in pairs(1, range(120), ["sums"]).values():
        cook, graph = pair._target, parse(pair.texts()[1], "pair.mlir").functions["main"]
        for inputs in itertools.islice(pair.inputs(random.Random(0)), 4):
            arrays = [
                each.reshape(tensor.shape)
                for each, tensor in zip(inputs, cook.function.arguments, strict=True)
            ]
            values, outputs = (
                [each.tolist() for each in inputs],
                [t for r in cook.results for t in r.terms.flat],
            )
            try:
                given = {
                    tuple(value for each in execute(graph, arrays, Spec()) for value in each.ravel().tolist())
                }
            except UndefinedResult:
                given = set()
            if not pair._task.is_float:
                try:
                    assert given == integer_results(cook.function.computed, outputs, values, lambda _: False)
                except Undefined:
                    assert not given
            elif pair._task.function != "exp":
                allowed = pair._floats(cook, values, is_source=False, generous=True)
                assert {tuple(math.nan if value != value else value for value in given.pop())} <= allowed
            compared += 1
    assert compared == 480


LAWFUL = {
    "reindexed": (SUM, REDUCE, replace(REDUCE, order="rotated")),
    "split": (SUM, REDUCE, replace(REDUCE, split="add")),
    "widened": (SUM, REDUCE, replace(REDUCE, accumulator="f32")),
    "unrolled": (SUM, REDUCE, replace(REDUCE, op="adds")),
    "fused": (DOT, REDUCE, MATMUL),
    "padded with zeros": (DOT, MATMUL, replace(MATMUL, padding="zeros")),
    "one addend joins": (replace(SUM, addends=1), REDUCE, Recipe("generic", "f16", b="start")),
    "bias early": (replace(DOT, addends=1), replace(WIDE_CONVOLUTION, b="start"), Recipe("matmul", "f32")),
    "bias late": (
        replace(DOT, addends=1),
        replace(WIDE_CONVOLUTION, b="start"),
        Recipe("matmul", "f32", b="narrowed"),
    ),
    "one value twice": (replace(SUM, use="sub"), REDUCE, replace(REDUCE, order="reversed")),
}
UNLAWFUL = {
    "a term dropped": (SUM, REDUCE, replace(REDUCE, order="short")),
    "narrowed": (SUM, replace(REDUCE, accumulator="f32"), REDUCE),
    "a partial sum in bf16": (SUM, REDUCE, replace(REDUCE, split="add", partial="bf16")),
    "additions become a sum": (SUM, replace(REDUCE, op="adds"), REDUCE),
    "two addends join": (replace(SUM, addends=2), REDUCE, replace(REDUCE, b="term", c="term")),
    "a bias that may come late": (
        replace(DOT, addends=1),
        Recipe("matmul", "f32"),
        replace(WIDE_CONVOLUTION, b="start"),
    ),
    "scaled terms": (replace(SUM, scale=2), REDUCE, replace(REDUCE, scale="x")),
    "distributed": (replace(DOT, size=2, has_y=True), MATMUL, replace(MATMUL, y="apart")),
    "padded before exp": (replace(SUM, function="exp"), REDUCE, replace(REDUCE, padding="early zeros")),
    "two values": (replace(SUM, use="equal"), REDUCE, replace(REDUCE, second="reversed")),
}


@pytest.mark.parametrize("name", [*LAWFUL, *UNLAWFUL])
def test_the_laws(name):
    assert has_fault(*(LAWFUL | UNLAWFUL)[name]) == (name in UNLAWFUL)


def test_a_zero_weight_needs_a_finite_operand():
    finite = ["%x is finite"]
    assert has_fault(DOT, MATMUL, replace(MATMUL, padding="zero weight"))
    assert not has_fault(DOT, MATMUL, replace(MATMUL, padding="zero weight"), finite)
    assert has_fault(DOT, MATMUL, replace(MATMUL, padding="stranger"), finite)


def test_a_reordered_integer_sum_needs_the_reliance_only_in_tosa():
    task, source = replace(SUM, element="i32", result="i32"), Recipe("reduce", "i32")
    assert has_fault(task, source, replace(source, order="reversed"))
    assert not has_fault(task, source, replace(source, order="reversed"), [WRAPPING_SUM])
    assert not has_fault(task, source, replace(source, op="generic", order="reversed"))


def test_an_input_on_which_every_order_agrees_refutes_nothing():
    pair = SumPair(SUM, replace(REDUCE, op="adds"), REDUCE)
    assert pair.is_right("main", [np.array([1.0, 2, 3]), np.zeros(1)])
    assert not pair.is_right("main", [np.array([2048.0, 1, 1]), np.zeros(1)])
