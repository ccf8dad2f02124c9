"""For each thing that the kernel accepts, a rewrite that it proves and a twin that is refuted."""

import math

import pytest

from tests.executor.programs import Builder
from tosa_verify.checking.function import check_function
from tosa_verify.ir import Spec, element_type
from tosa_verify.report.text import to_text
from tosa_verify.results import (
    ONE_ZERO,
    REAL_ARITHMETIC,
    REGROUPED_SUMS,
    UNWRITTEN,
    WRAPPING_SUM,
    Report,
    kind_of,
)
from tosa_verify.smt.options import Options


class Ops(Builder):
    """`b.add(x, y)` adds a TOSA op. A number among the operands becomes a constant."""

    def __getattr__(self, name):
        def add(*operands, **attributes):
            like = next(x for x in reversed(operands) if not isinstance(x, int | float))
            ones = (1,) * len(self.shapes()[like])
            operands = [
                self.const(like.type.element.name, x, ones) if isinstance(x, int | float) else x
                for x in operands
            ]
            if name in ("maximum", "minimum", "clamp", "reduce_max", "reduce_min", "argmax"):
                attributes.setdefault("nan_mode", "PROPAGATE")
            return self.op(name, *operands, *([self.const("i8", 0)] if name == "mul" else []), **attributes)

        return add

    def shapes(self):
        return super().shapes() if self.ops else {x: x.type.shape for x in self.inputs}

    def sum(self, x, axis=1):
        return self.reduce_sum(x, axis=axis)

    def halves(self, x):
        """Of the columns."""
        rows, columns = self.shapes()[x]
        return [self.slice(x, start=(0, at), size=(rows, columns // 2)) for at in (0, columns // 2)]

    def dense(self, x, weights, bias, acc=None):
        x, weights = (self.reshape(v, new_shape=(None, 1, 1, self.shapes()[v][1])) for v in (x, weights))
        return self.convolution("conv2d", x, weights, bias, acc=acc)


def graph(inputs, build):
    b = Ops()
    values = (kind.split("x") for kind in inputs.split())
    return b.typed(build(b, *(b.input(element, *map(int, sizes)) for *sizes, element in values)))


def verdict(inputs, source, target, **options):
    return check_function(graph(inputs, source), graph(inputs, target), Spec(), Options(), **options)


def split_sum(combine):
    return lambda b, x: getattr(b, combine)(*map(b.sum, b.halves(x)))


def biased(combine, element):
    return lambda b, x, w, c: getattr(b, combine)(
        b.dense(x, w, b.const(element, 0)), b.reshape(c, new_shape=(1, 1, 1, 3))
    )


def inverse(b, x):
    return b.reciprocal(x)


def scattered(indices):
    return lambda b, x, y: b.scatter(x, b.const("i32", [indices]), y)


def rescaled(b, x, shift=33):
    constants = [b.const(*pair) for pair in (("i32", 1518500250), ("i8", shift), ("i32", 0), ("i8", -3))]
    flags = {"per_channel": False, "input_unsigned": False, "output_unsigned": False}
    return b.op("rescale", x, *constants, result="i8", scale32=True, rounding_mode="DOUBLE_ROUND", **flags)


def same(b, x, *_):
    return b.identity(x)


# The inputs, the source, what may replace it, what may not, and what the proof relies on.
TWINS = {
    "regrouped float sum": ("2x200xf32", Ops.sum, split_sum("add"), split_sum("sub"), {REGROUPED_SUMS}),
    "regrouped integer sum": ("2x200xi32", Ops.sum, split_sum("add"), split_sum("sub"), {WRAPPING_SUM}),
    "float bias afterwards": (
        "2x70xf32 3x70xf32 3xf32",
        Ops.dense,
        biased("add", "f32"),
        biased("sub", "f32"),
        {REGROUPED_SUMS},
    ),
    "integer bias afterwards": (
        "2x70xi8 3x70xi8 3xi32",
        Ops.dense,
        biased("add", "i32"),
        biased("sub", "i32"),
        {WRAPPING_SUM},
    ),
    "a scale stays on its side of a sum": (
        "2x70xf32",
        lambda b, x: b.mul(b.sum(x), 3.0),
        lambda b, x: b.mul(split_sum("add")(b, x), 3.0),
        lambda b, x: b.sum(b.mul(x, 3.0)),
        {REGROUPED_SUMS},
    ),
    "opposite terms do not cancel in a sum": (
        "2x70xf32 2x70xf32",
        lambda b, x, y: b.sum(x),
        lambda b, x, y: b.sum(b.reverse(x, axis=1)),
        lambda b, x, y: b.sum(b.sub(b.add(x, y), y)),
        {REGROUPED_SUMS},
    ),
    "what is done with a shared sum stays exact": (
        "2x70xf32",
        lambda b, x: b.add(b.add(b.sum(x), 2.0**24), 1.0),
        lambda b, x: b.add(1.0, b.add(2.0**24, b.sum(x))),
        lambda b, x: b.add(b.add(b.sum(x), 1.0), 2.0**24),
        set(),
    ),
    "no accumulator is narrowed": (
        "2x70xf16",
        lambda b, x: b.cast(b.sum(b.cast(x, result="f32")), result="f16"),
        lambda b, x: b.cast(split_sum("add")(b, b.cast(x, result="f32")), result="f16"),
        lambda b, x: b.add(
            *(b.cast(b.sum(b.cast(half, result="f32")), result="f16") for half in b.halves(x))
        ),
        {REGROUPED_SUMS},
    ),
    "folded constants": (
        "3xf32",
        lambda b, x: b.add(x, b.mul(b.const("f32", [1, 2, 3]), b.const("f32", [0.5, 4, -1]))),
        lambda b, x: b.add(x, b.const("f32", [0.5, 8, -3])),
        lambda b, x: b.add(x, b.const("f32", [0.5, 8, 3])),
        set(),
    ),
    "a zero's sign in a result": (
        "4xf32",
        lambda b, x: b.add(x, 0.0),
        same,
        lambda b, x: b.add(x, 2.0**-149),
        {ONE_ZERO},
    ),
    "a zero's sign that a later op tells": (
        "4xf32",
        inverse,
        lambda b, x: inverse(b, b.add(x, -0.0)),
        lambda b, x: inverse(b, b.add(x, 0.0)),
        set(),
    ),
    "a zero's sign that an op tells much later": (
        "2x4xf32",
        lambda b, x: b.rsqrt(b.reverse(b.tanh(b.mul(x, 3.0)), axis=1)),
        lambda b, x: b.rsqrt(b.reverse(b.tanh(b.mul(b.sub(x, 0.0), 3.0)), axis=1)),
        lambda b, x: b.rsqrt(b.reverse(b.tanh(b.mul(b.add(x, 0.0), 3.0)), axis=1)),
        set(),
    ),
    "a maximum in halves": (
        "2x200xi32",
        lambda b, x: b.reduce_max(x, axis=1),
        lambda b, x: b.reduce_max(b.maximum(*b.halves(x)), axis=1),
        lambda b, x: b.reduce_max(b.minimum(*b.halves(x)), axis=1),
        set(),
    ),
    "a monotone function through a maximum": (
        "2x200xi8",
        lambda b, x: b.bitwise_not(b.reduce_max(x, axis=1)),
        lambda b, x: b.reduce_min(b.bitwise_not(x), axis=1),
        lambda b, x: b.reduce_max(b.bitwise_not(x), axis=1),
        set(),
    ),
    "a cast through a maximum": (
        "2x200xi16",
        lambda b, x: b.cast(b.cast(b.reduce_max(x, axis=1), result="i32"), result="i16"),
        lambda b, x: b.cast(b.reduce_max(b.cast(x, result="i32"), axis=1), result="i16"),
        lambda b, x: b.cast(b.reduce_max(b.cast(x, result="i8"), axis=1), result="i16"),
        set(),
    ),
    "argmax keeps its order": (
        "2x200xi8",
        lambda b, x: b.argmax(x, axis=1, result="i32"),
        lambda b, x: b.argmax(b.transpose(x, perms=(1, 0)), axis=0, result="i32"),
        lambda b, x: b.sub(199, b.argmax(b.reverse(x, axis=1), axis=1, result="i32")),
        set(),
    ),
    "scatter": (
        "1x4x2xi8 1x2x2xi8",
        scattered([3, 1]),
        lambda b, x, y: scattered([1, 3])(b, x, b.reverse(y, axis=1)),
        scattered([1, 3]),
        set(),
    ),
    "an overflow that the source rules out": (
        "4xi32 4xi32",
        lambda b, x, y: b.sub(b.add(x, y), y),
        lambda b, x, y: b.sub(b.add(y, x), y),
        lambda b, x, y: b.add(b.sub(x, y), y),
        set(),
    ),
    "a check that moves with its elements": (
        "2x3xi32 2x3xi32",
        lambda b, x, y: b.slice(b.intdiv(x, y), start=(0, 1), size=(2, 2)),
        lambda b, x, y: b.intdiv(*(b.slice(v, start=(0, 1), size=(2, 2)) for v in (x, y))),
        lambda b, x, y: b.slice(
            b.intdiv(*(b.pad(v, b.const("i32", 0), padding=(0, 0, 0, 1)) for v in (x, y))),
            start=(0, 1),
            size=(2, 2),
        ),
        set(),
    ),
    "no overflow is excused beside a matched sum": (
        "2x70xi32 2x1xi32",
        lambda b, x, y: b.bitwise_xor(b.sum(x), y),
        lambda b, x, y: b.bitwise_xor(split_sum("add")(b, x), y),
        lambda b, x, y: b.bitwise_xor(split_sum("add")(b, x), b.sub(b.add(y, y), y)),
        {WRAPPING_SUM},
    ),
    "no overflow is excused after a shared sum": (
        "2x70xi32",
        Ops.sum,
        lambda b, x: b.add(b.sum(x), 0),
        lambda b, x: b.sub(b.add(b.sum(x), 2**31 - 1), 2**31 - 1),
        set(),
    ),
    "garbage": (
        "2xi8",
        lambda b, x: b.concat(x, b.op("tensor.empty", result="i8", shape=(2,)), axis=0),
        lambda b, x: b.concat(x, x, axis=0),
        lambda b, x: b.concat(b.op("tensor.empty", result="i8", shape=(2,)), x, axis=0),
        {UNWRITTEN},
    ),
    "a clamp that a rescale has done": (
        "4xi32",
        lambda b, x: b.clamp(rescaled(b, x), min_val=-128, max_val=127),
        rescaled,
        lambda b, x: rescaled(b, x, 34),
        set(),
    ),
    "a cast under abs": (
        "4xi32",
        lambda b, x: b.abs(b.cast(b.cast(x, result="i8"), result="i32")),
        lambda b, x: b.abs(b.cast(b.cast(b.bitwise_and(x, 255), result="i8"), result="i32")),
        lambda b, x: b.cast(b.cast(b.abs(x), result="i8"), result="i32"),
        set(),
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_the_right_rewrite_is_proved(name):
    inputs, source, right, _, reliances = TWINS[name]
    result = verdict(inputs, source, right)
    assert (result.verdict, set(map(kind_of, result.relies_on))) == ("proved", reliances), result.reason


@pytest.mark.parametrize("name", TWINS)
def test_its_twin_is_refuted(name):
    inputs, source, _, wrong, _ = TWINS[name]
    result = verdict(inputs, source, wrong)
    assert result.verdict == "refuted", result.reason


# Each holds over the reals and in no float format.
IDENTITIES = {
    "times zero": (lambda b, x, y: b.mul(x, 0.0), lambda b, x, y: b.const(x.type.element.name, 0.0, (4,))),
    "mean": (lambda b, x, y: b.add(b.mul(x, 0.5), b.mul(y, 0.5)), lambda b, x, y: b.mul(b.add(x, y), 0.5)),
    "rounding by a constant": (lambda b, x, y: b.sub(b.add(x, 1536.0), 1536.0), same),
    "difference with itself": (lambda b, x, y: b.add(y, b.sub(x, x)), lambda b, x, y: b.identity(y)),
    "distribution": (lambda b, x, y: b.mul(b.add(x, y), x), lambda b, x, y: b.add(b.mul(x, x), b.mul(y, x))),
}


@pytest.mark.parametrize("element", ["f16", "bf16"])
@pytest.mark.parametrize("name", IDENTITIES)
def test_an_identity_of_the_reals_is_refuted_unless_reals_are_asked_for(name, element):
    inputs, (source, target) = f"4x{element} 4x{element}", IDENTITIES[name]
    assert verdict(inputs, source, target).verdict == "refuted"
    result = verdict(inputs, source, target, floats="real")
    assert (result.verdict, result.relies_on) == ("proved", (REAL_ARITHMETIC,)), result.reason
    assert (
        verdict(inputs, source, lambda b, x, y: b.add(target(b, x, y), 1.0), floats="real").verdict
        == "refuted"
    )


def test_a_refutation_that_the_reals_would_excuse_names_the_option():
    result = verdict("4xf32 4xf32", *IDENTITIES["distribution"])
    assert "--floats real" in to_text(Report([result]))
    result = verdict("4xf32 4xf32", lambda b, x, y: b.add(x, y), lambda b, x, y: b.sub(x, y))
    assert "--floats real" not in to_text(Report([result]))


@pytest.mark.parametrize(("name", "function"), [("exp", math.exp), ("tanh", math.tanh), ("log", math.log)])
def test_a_constant_that_is_folded_within_the_accuracy_of_its_op_is_not_refuted(name, function):
    def folded(error):
        value = float(element_type("f32").round(function(3.0) * (1 + error)))
        source = lambda b, x: b.add(x, getattr(b, name)(b.const("f32", [3.0, 3.0])))  # noqa: E731
        return verdict("2xf32", source, lambda b, x: b.add(x, value)).verdict

    assert (folded(0), folded(0.01)) == ("proved", "refuted")
    assert folded(2.0**-23) in ("proved", "unknown")
