"""The run that follows a proof."""

import time

import pytest

from tests.executor.programs import SPEC, Builder
from tosa_verify.kernel.problem import Problem
from tosa_verify.replays.confirming import confirm
from tosa_verify.replays.replaying import Hints
from tosa_verify.symbolic.terms import lift


def problem(before, after, element="f32", shape=(2, 3)):
    graphs = []
    for build in (before, after):
        b = Builder()
        graphs.append(b.typed(build(b, b.input(element, *shape))))
    return Problem("pair", *graphs, (tuple(map(lift, shape)),), SPEC)


def same(b, x):
    return b.op("identity", x)


def absolute(b, x):
    return b.op("abs", x)


@pytest.mark.parametrize("shape", [(2, 3), (2**20, 2**20)])
def test_a_run_confirms_a_right_rewrite_and_shows_a_wrong_one(shape):
    assert confirm(problem(absolute, absolute, shape=shape), {}) == (True, True, None, None)
    assert confirm(problem(absolute, same, shape=shape), {}).fault.kind == "value"


def test_edge_values_are_run():
    def zero(b, x):
        return b.const("f32", 0.0, (2, 3))

    assert "nan" in confirm(problem(lambda b, x: b.op("sub", x, x), zero), {}).fault.message


def test_a_source_that_is_never_defined_names_its_op():
    def divided(b, x):
        return b.op("intdiv", x, b.op("sub", x, x))

    found = confirm(problem(divided, same, "i32"), {})
    assert (found.ran, found.is_defined, found.undefined.op.name) == (True, False, "tosa.intdiv")
    assert not confirm(problem(divided, same, "i32"), {}, deadline=time.monotonic() - 1).ran


def test_more_inputs_are_tried_until_the_source_is_defined():
    def shifted_by(offset):
        return lambda b, x: b.op("logical_left_shift", x, b.op("sub", x, b.const("i32", offset, (1, 1))))

    assert confirm(problem(shifted_by(1), shifted_by(1), "i32"), {}).is_defined
    assert confirm(
        problem(shifted_by(77777), shifted_by(77777), "i32"), {}, Hints(fills={0: 77780})
    ).is_defined


def test_an_op_without_a_model_is_not_run():
    def unknown(b, x):
        return b.op("other.op", x, shape=(2, 3))

    b = Builder()
    graph = b.graph(unknown(b, b.input("f32", 2, 3)))
    assert not confirm(Problem("pair", graph, graph, ((lift(2), lift(3)),), SPEC), {}).ran


def test_a_source_that_squares_negative_numbers_counts_as_defined_if_the_target_agrees():
    def squared(b, x):
        negative = b.op("clamp", x, min_val=-9.0, max_val=-1.0, nan_mode="IGNORE")
        return b.op("pow", negative, b.const("f32", 2, (1, 1)))

    assert confirm(problem(squared, squared), {}) == (True, True, None, None)
    found = confirm(problem(squared, lambda b, x: b.op("exp", squared(b, x))), {})
    assert (found.is_defined, found.undefined.op.name, found.fault) == (False, "tosa.pow", None)
