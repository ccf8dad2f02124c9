"""What the executor alone refutes, and what it must never refute."""

import time

import numpy as np
import pytest

from tests.executor.programs import SPEC, Builder, function, optimised
from tosa_verify.kernel.problem import Problem
from tosa_verify.mlir import write
from tosa_verify.replays.replaying import Hints, replay
from tosa_verify.symbolic.terms import lift

pytestmark = pytest.mark.filterwarnings("error")
KEEP = {"nan_mode": "PROPAGATE"}


class Sketch(Builder):
    """Inputs x and w for a convolution of four terms, and a, b and c of one element."""

    def __init__(self, element, accumulator=None):
        super().__init__()
        self.element, self.accumulator = element, accumulator or ("i32" if element == "i32" else "f32")
        self.x, self.w = self.input(element, 1, 1, 6, 4), self.input(element, 1, 1, 1, 4)
        self.a, self.b, self.c = (self.input(element, 1, 1, 1, 1) for _ in "abc")

    def number(self, value):
        return self.const(self.element, value, (1, 1, 1, 1))

    def add(self, left, right):
        return self.op("add", left, right)

    def sub(self, left, right):
        return self.op("sub", left, right)

    def mul(self, left, right):
        return self.op("mul", left, right, self.const("i8", 0))

    def conv(self, x=None, w=None, bias=None, acc=None, **attributes):
        bias = self.op("reshape", bias, new_shape=(1,)) if bias else self.const(self.element, 0)
        operands = x or self.x, w or self.w, bias
        return self.convolution("conv2d", *operands, acc=acc or self.accumulator, **attributes)

    def half(self, start):
        return self.conv(
            *(
                self.op("slice", each, start=(0, 0, 0, start), size=(1, 1, None, 2))
                for each in (self.x, self.w)
            )
        )

    def column(self, value):
        return self.op("slice", value, start=(0,) * 4, size=(1, 1, None, 1))

    def padded(self, value):
        return self.op("pad", value, self.const(self.element, 0), padding=(0, 0, 0, 0, 1, 0, 0, 0))

    def filled(self, value):
        return self.op("tile", value, multiples=(1, 1, 1, 4))

    def backwards(self):
        return self.conv(*(self.op("reverse", each, axis=3) for each in (self.x, self.w)))

    def through(self, value, element):
        return self.op("cast", self.op("cast", value, result=element), result=self.element)


def judge(
    element, before, after, hints=None, accumulator=None, effort=1, deadline=None, powers=False, **options
):
    graphs = []
    for build in (before, after):
        sketch = Sketch(element, accumulator)
        graphs.append(sketch.typed(build(sketch)))
    shapes = tuple(tuple(map(lift, value.type.shape)) for value in graphs[0].inputs)
    return replay(
        Problem("pair", *graphs, shapes, SPEC, **{"any_types": True, **options}),
        {},
        hints,
        effort=effort,
        deadline=deadline,
        whole_powers=powers,
    )


REGROUPINGS = {
    "another order": (lambda s: s.conv(), lambda s: s.backwards()),
    "a bias added afterwards": (lambda s: s.conv(bias=s.a), lambda s: s.add(s.conv(), s.a)),
    "padding that is multiplied": (
        lambda s: s.conv(pad=(0, 0, 1, 0)),
        lambda s: s.conv(x=s.padded(s.x)),
    ),
    "a padded kernel of one term as a product": (
        lambda s: s.conv(s.column(s.x), s.column(s.w), pad=(0, 0, 1, 0)),
        lambda s: s.mul(s.padded(s.column(s.x)), s.column(s.w)),
    ),
    "a comparison of a sum": (
        lambda s: s.op("greater", s.conv(), s.a, result="i1"),
        lambda s: s.op("greater", s.backwards(), s.a, result="i1"),
    ),
    "the largest of some sums": (
        lambda s: s.op("argmax", s.conv(), axis=2, result="i32", **KEEP),
        lambda s: s.op("argmax", s.backwards(), axis=2, result="i32", **KEEP),
    ),
}
RESCALINGS = {
    "a scale folded into weights": (lambda s: s.mul(s.conv(), s.a), lambda s: s.conv(w=s.mul(s.w, s.a))),
    "a batch norm folded in": (
        lambda s: s.add(s.mul(s.sub(s.conv(), s.a), s.b), s.c),
        lambda s: s.conv(w=s.mul(s.w, s.b), bias=s.sub(s.c, s.mul(s.a, s.b))),
    ),
    "a product distributed": (
        lambda s: s.conv(w=s.add(s.w, s.a)),
        lambda s: s.add(s.conv(), s.conv(w=s.filled(s.a))),
    ),
}


@pytest.mark.parametrize(
    "types", [("f32", "f32"), ("f16", "f32"), ("f16", "f16"), ("bf16", "f32"), ("i32", "i32")]
)
@pytest.mark.parametrize("name", REGROUPINGS)
def test_a_regrouped_sum_is_never_refuted(name, types):
    assert judge(types[0], *REGROUPINGS[name], accumulator=types[1], effort=0.25) is None


@pytest.mark.parametrize("element", ["f32", "f16"])
@pytest.mark.parametrize("name", RESCALINGS)
def test_a_rescaled_sum_is_right_only_for_integers_and_over_the_reals(name, element):
    assert "--floats real" in judge(element, *RESCALINGS[name]).message
    assert judge(element, *RESCALINGS[name], floats="real", effort=0.1) is None
    assert judge("i32", *RESCALINGS[name], effort=0.1) is None


def test_one_addend_may_join_a_sum_in_its_own_format():
    joined = (lambda s: s.add(s.conv(bias=s.a), s.b), lambda s: s.conv(bias=s.add(s.a, s.b)))
    assert judge("f32", *joined, effort=0.25) is None
    assert judge("f16", *joined, accumulator="f32")
    assert judge("f32", lambda s: s.add(s.add(s.conv(), s.a), s.b), joined[1])


def test_a_target_must_be_right_with_its_bias_before_and_after_the_narrowing():
    found = judge("f16", lambda s: s.add(s.conv(), s.a), lambda s: s.conv(bias=s.a))
    assert "adds its bias before it narrows" in found.message


def test_a_product_may_be_fused_into_its_sum():
    def unfused(s):
        return s.op("reduce_sum", s.mul(s.x, s.w), axis=3)

    for element in ("f32", "f16"):
        for pair in ((unfused, Sketch.conv), (Sketch.conv, unfused)):
            assert judge(element, *pair, accumulator=element, effort=0.25) is None


@pytest.mark.parametrize("name", REGROUPINGS)
@pytest.mark.parametrize("element", ["f32", "f16", "i32"])
def test_each_regrouping_has_a_twin_that_is_refuted(name, element):
    before, after = REGROUPINGS[name]

    def broken(s):
        s.w = s.op("reverse", s.w, axis=3)
        return after(s)

    assert judge(element, before, broken).kind == "value"


def test_a_split_sum_is_refuted_only_if_it_narrows_the_accumulator():
    pair = (lambda s: s.conv(), lambda s: s.add(s.half(0), s.half(2)))
    assert judge("f32", *pair, effort=0.25) is None and judge("i32", *pair, effort=0.25) is None
    assert judge("f16", *pair, accumulator="f16", effort=0.25) is None
    assert judge("f16", *pair) and judge("bf16", *pair)


ROUNDINGS = {
    "times zero": ("f32", lambda s: s.mul(s.a, s.number(0)), lambda s: s.number(0)),
    "reassociated": ("f32", lambda s: s.add(s.add(s.a, s.b), s.c), lambda s: s.add(s.a, s.add(s.b, s.c))),
    "a mean": (
        "f16",
        lambda s: s.add(s.mul(s.a, s.number(0.5)), s.mul(s.b, s.number(0.5))),
        lambda s: s.mul(s.add(s.a, s.b), s.number(0.5)),
    ),
    "a rounded sum": (
        "f32",
        lambda s: s.sub(s.add(s.conv(), s.number(12582912)), s.number(12582912)),
        Sketch.conv,
    ),
    "a sum through f16": ("f32", Sketch.conv, lambda s: s.through(s.conv(), "f16")),
    "a narrower accumulator": ("f16", Sketch.conv, lambda s: s.conv(acc="f16")),
}


@pytest.mark.parametrize("name", ROUNDINGS)
def test_rounding_is_a_fault_but_not_over_the_reals(name):
    assert "alone, which --floats real leaves out" in judge(*ROUNDINGS[name]).message
    assert judge(*ROUNDINGS[name], floats="real", effort=0.2) is None


def test_a_fault_over_the_reals_does_not_name_the_option():
    for floats in ("ieee", "real"):
        found = judge("f32", lambda s: s.add(s.a, s.b), lambda s: s.sub(s.a, s.b), floats=floats)
        assert "--floats" not in found.message and found.replacement_op == "tosa.sub"
        a, b = (pattern.array().item() for pattern in found.reproducer.inputs[2:4])
        assert found.inputs == (f"arg2 at [0, 0, 0, 0] is {a}", f"arg3 at [0, 0, 0, 0] is {b}")


def test_assume_finite_leaves_out_infinities_and_overflow():
    doubled = (lambda s: s.mul(s.mul(s.a, s.number(2)), s.number(0.5)), lambda s: s.op("identity", s.a))
    for pair in (doubled, doubled[::-1], ROUNDINGS["times zero"][1:]):
        assert judge("f16", *pair) and judge("f16", *pair, assume_finite=True, effort=0.2) is None
    assert judge(*ROUNDINGS["reassociated"], assume_finite=True)


@pytest.mark.parametrize(("name", "exact"), [("reciprocal", 1 / 3), ("exp", np.exp(3)), ("rsqrt", 3**-0.5)])
def test_a_constant_may_be_folded_within_the_ops_accuracy(name, exact):
    def folded(ulps):
        value = (np.float32(exact).view(np.int32) + ulps).view(np.float32).item()
        return judge("f32", lambda s: s.op(name, s.number(3)), lambda s: s.number(value), effort=0.01)

    assert folded(1) is None and folded(-1) is None
    assert folded(np.int32(200)).kind == "value"


def test_the_sign_of_a_zero_counts_only_where_it_is_fixed_and_shows():
    assert judge("f32", lambda s: s.add(s.a, s.number(0)), lambda s: s.op("identity", s.a)) is None
    assert judge(
        "f32", lambda s: s.op("reciprocal", s.add(s.a, s.number(0))), lambda s: s.op("reciprocal", s.a)
    )
    assert not judge(
        "f32",
        lambda s: s.op("reciprocal", s.op("maximum", s.a, s.b, **KEEP)),
        lambda s: s.op("reciprocal", s.op("maximum", s.b, s.a, **KEEP)),
        effort=0.2,
    )


def test_a_target_must_be_right_for_either_sign_of_a_zero_maximum():
    def inverted(s, magnitude):
        return s.op("reciprocal", s.op("maximum", magnitude, magnitude, **KEEP))

    found = judge(
        "f32", lambda s: s.op("reciprocal", s.op("abs", s.a)), lambda s: inverted(s, s.op("abs", s.a))
    )
    assert "that is zero gives -0" in found.message


@pytest.mark.parametrize(
    ("source", "allowed", "wrong"),
    [
        (lambda s: s.through(s.number(1.0009), "f16"), (1.0, 1.0009765625), (0.99951171875, 1.001953125)),
        (lambda s: s.add(s.number(1e-40), s.number(1e-40)), (0.0, 2 * float(np.float32(1e-40))), (1e-37,)),
        (lambda s: s.add(s.number(2.0**24), s.number(1)), (2.0**24, 2.0**24 + 2), (2.0**24 + 4, 2.0**24 - 1)),
    ],
)
def test_a_folded_constant_may_be_any_value_that_the_op_may_give(source, allowed, wrong):
    for value in (*allowed, *wrong):
        found = judge("f32", source, lambda s, value=value: s.number(value), effort=0.003)
        assert bool(found) == (value in wrong), value


def test_only_constants_may_be_flushed():
    def flushed(s):
        is_normal = s.op("greater_equal", s.op("abs", s.a), s.number(2.0**-126), result="i1")
        return s.op("select", is_normal, s.a, s.mul(s.a, s.number(0)), result="f32")

    assert judge("f32", lambda s: s.mul(s.a, s.number(1)), flushed)


def test_a_target_must_stay_inside_the_type_tables_if_the_source_does():
    def narrow(s):
        byte = s.op("cast", s.a, result="i8")
        return s.op("cast", s.op("maximum", byte, byte, **KEEP), result="i32")

    def inside(s):
        return s.through(s.a, "i8")

    found = judge("i32", inside, narrow, any_types=False)
    assert (found.kind, found.op) == ("illegal", "tosa.maximum") and "--any-types" in found.message
    assert judge("i32", inside, narrow, effort=0.01) is None
    assert judge("i32", narrow, narrow, any_types=False, effort=0.01) is None


def test_a_fault_shows_through_more_layers_than_bounds_can_follow():
    def network(damaged):
        b, weights = Builder(), np.random.default_rng(0).normal(0, 0.18, (14, 1, 32, 32))
        value, zero = b.input("f32", 1, 4, 32), b.const("f32", 0)
        weights[0, 0, 3] *= -1 if damaged == "weight" else 1
        for weight in weights:
            order = slice(None, None, -1 if damaged == "order" else 1)
            value = b.op("reverse", value, axis=2) if damaged == "order" else value
            value = b.op("matmul", value, b.const("f32", weight[:, order].copy()), zero, zero)
        return b.typed(value)

    def found(damaged):
        shapes = (tuple(map(lift, (1, 4, 32))),)
        return replay(Problem("pair", network(None), network(damaged), shapes, SPEC), {}, effort=0.05)

    assert found("weight") and not found("order")


def test_overflow_is_a_fault_of_the_target_unless_it_regroups_a_sum():
    for first in (lambda s: s.a, Sketch.conv):
        found = judge(
            "i32",
            lambda s, f=first: s.add(s.sub(f(s), s.b), s.c),
            lambda s, f=first: s.sub(s.add(f(s), s.c), s.b),
        )
        assert (found.kind, found.op) == ("illegal", "tosa.add")


def test_anything_may_replace_poison_and_garbage_but_they_replace_nothing():
    def poison(s):
        return s.op("arith.shli", s.a, s.number(32))

    def garbage(s):
        return s.add(s.op("tensor.empty", result="i32", shape=(1, 1, 1, 1)), s.number(1))

    for undefined in (poison, garbage):
        assert judge("i32", undefined, lambda s: s.number(9)) is None
        assert judge("i32", lambda s: s.number(9), undefined)


def test_hints_are_tried_first_and_a_deadline_stops_the_trials():
    def rare(s):
        return s.op("equal", s.op("bitwise_xor", s.a, s.b), s.number(123456789), result="i1")

    pair = (rare, lambda s: s.const("i1", 0, (1, 1, 1, 1)))
    filled, planted = (
        Hints(fills={2: 1, 3: 123456788}),
        Hints(fills={3: 2}, planted={2: {(0,) * 4: 123456791}}),
    )
    assert judge("i32", *pair, effort=0) is None
    assert judge("i32", *pair, filled, effort=0) and judge("i32", *pair, planted, effort=0)
    assert judge("i32", *pair, filled, deadline=time.monotonic() - 1) is None


def test_a_source_that_squares_negative_numbers_is_judged_only_on_request():
    def square(s):
        return s.op("pow", s.op("clamp", s.a, min_val=-9.0, max_val=-1.0, **KEEP), s.number(2))

    def doubled(s):
        return s.mul(square(s), s.number(2))

    assert judge("f32", square, doubled, effort=0.1) is None
    assert "as LLVM lowers it" in judge("f32", square, doubled, effort=0.1, powers=True).message
    assert judge("f32", square, lambda s: s.number(0), effort=0.1, powers=True) is None


def test_only_what_follows_a_sum_linearly_regroups_with_it(tool):
    def build(s, rounded):
        value = s.op("abs", s.conv())
        return s.typed(s.sub(s.add(value, s.number(12582912.0)), s.number(12582912.0)) if rounded else value)

    source, shapes = (
        build(Sketch("f32"), False),
        tuple(tuple(map(lift, x.type.shape)) for x in Sketch("f32").inputs),
    )
    for rounded in (False, True):
        text = write(build(Sketch("f32"), rounded))
        lowered = function(optimised(tool("mlir-opt-22"), text, "tosa-to-linalg-named,tosa-to-linalg"))
        assert bool(replay(Problem("pair", source, lowered, shapes, SPEC), {}, effort=0.2)) == rounded


def test_trials_keep_the_source_defined():
    def scattered(twisted):
        b = Builder()
        values, indices, rows, amounts = (
            b.input("i32", *s) for s in ((2, 9, 2), (2, 8), (2, 8, 2), (2, 9, 2))
        )
        rows = b.op("reverse", rows, axis=1) if twisted else rows
        return b.typed(b.op("logical_left_shift", b.op("scatter", values, indices, rows), amounts))

    shapes = tuple(tuple(map(lift, value.type.shape)) for value in scattered(False).inputs)
    assert replay(Problem("pair", scattered(False), scattered(True), shapes, SPEC), {}, effort=0.001)


@pytest.mark.parametrize(("rows", "refuted"), [(2**29, True), (2**30, False)])
def test_nothing_is_refuted_where_a_tensor_cannot_exist(rows, refuted):
    graphs = []
    for name in ("identity", "abs"):
        b = Builder()
        graphs.append(b.typed(b.op(name, b.input("f32", rows, 2**31))))
    assert bool(replay(Problem("pair", *graphs, ((lift(rows), lift(2**31)),), SPEC), {})) == refuted


def test_inexact_round_allows_either_side_of_a_tie():
    def halved(mode, offset):
        def build(s):
            scale = s.const("i32", 2**30 + offset), s.const("i8", 31), s.const("i32", 0), s.const("i32", 0)
            flags = dict.fromkeys(("per_channel", "input_unsigned", "output_unsigned"), False)
            narrow = s.through(s.x, "i8")
            return s.op("rescale", narrow, *scale, scale32=True, rounding_mode=mode, **flags)

        return build

    # One less in the multiplier moves only the ties.
    assert judge("i32", halved("INEXACT_ROUND", 0), halved("SINGLE_ROUND", -1)) is None
    assert judge("i32", halved("SINGLE_ROUND", 0), halved("SINGLE_ROUND", -1))
