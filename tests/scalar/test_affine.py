"""Affine bounds hold at every point of their box, as the plain evaluation of the term gives it."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tosa_verify.scalar.affine import Bounding, Boxes
from tosa_verify.scalar.enumeration import Values
from tosa_verify.scalar.terms import BOOL, I8, I32, I64, Kind, constant, subterms, term, variable

X, Y = variable("x", I64), variable("y", I64)
NUMBERS = st.sampled_from([0, 1, -1, 3, 255, -77, 1 << 30, 1672946130, -(1 << 31), 1 << 37, (1 << 62) + 5])


def binary(kinds, left, right, sort=I64):
    return st.builds(lambda kind, a, b: term(kind, sort, (a, b)), st.sampled_from(kinds), left, right)


def narrowed(value, sort, back):
    return term(back, I64, (term(Kind.TRUNC, sort, (value,)),))


def larger(values):
    amounts = st.sampled_from([0, 1, 7, 20, 31, 38, 62, 63, 64]).map(lambda n: constant(n, I64))
    comparisons = binary([Kind.EQ, Kind.SLT, Kind.ULT], values, values, BOOL)
    conditions = comparisons | binary([Kind.AND, Kind.OR, Kind.XOR], comparisons, comparisons, BOOL)
    return st.one_of(
        binary([Kind.ADD, Kind.SUB, Kind.MUL, Kind.SMAX, Kind.SMIN, Kind.AND], values, values),
        binary([Kind.SHL, Kind.ASHR, Kind.LSHR], values, amounts),
        st.builds(lambda *args: term(Kind.SELECT, I64, args), conditions, values, values),
        st.builds(narrowed, values, st.sampled_from([I8, I32]), st.sampled_from([Kind.SEXT, Kind.ZEXT])),
        st.builds(lambda kind, c: term(kind, I64, (c,)), st.sampled_from([Kind.SEXT, Kind.ZEXT]), conditions),
    )


TERMS = st.recursive(st.sampled_from([X, Y]) | NUMBERS.map(lambda n: constant(n, I64)), larger, max_leaves=10)
STARTS = np.array([[-9, -3, 0, 120, -130, 1 << 30, -(1 << 33)], [-2, 5, -15, 120, 3, -7, 1 << 20]])


@settings(max_examples=400)
@given(TERMS, st.integers(0, 12), st.integers(0, 12))
def test_bounds_and_forms_hold_on_the_whole_box(root, width, height):
    count, sizes = STARTS.shape[1], np.array([[width], [height]])
    boxes = Boxes(STARTS, STARTS + sizes, np.repeat([[0], [1]], count, axis=1), {})
    bounding = Bounding([X, Y], {}, boxes)
    x, y = STARTS[0] + np.arange(width + 1)[:, None, None], STARTS[1] + np.arange(height + 1)[:, None]
    values = Values({X: x, Y: y})
    for node in subterms([root]):
        low, high, (offset, slopes, radius) = bounding(node)
        value = values(node)
        assert np.all((low <= value) & (value <= high)), node
        assert np.all(np.abs(value - (offset + slopes[0] * x + slopes[1] * y)) <= radius), node
        assert width or height or np.all(low == high)


def test_the_halves_of_a_box_cover_it():
    boxes = Boxes(np.array([[-3], [5]]), np.array([[4], [6]]), np.array([[0], [1]]), {}).halved()
    assert (boxes.low.tolist(), boxes.high.tolist()) == ([[-3, 1], [5, 5]], [[0, 4], [6, 6]])
