"""`when_right` finds a condition that is an equation in several parameters."""

import itertools

import pytest

from tosa_verify import explore, rule, tosa


def slice_through_reverse(r):
    n, h, w, c = r.sizes("N H W C")
    x, (start, size) = r.tensor("x", [n, h, w, c], "f32"), r.integers("start size")
    window = [0, start, 0, 0], [n, size, w, c]
    return tosa.slice(tosa.reverse(x, 1), *window), tosa.reverse(tosa.slice(x, *window), 1)


def shifted(by):
    def one_slice_for_another(r):
        x, (a, b, c) = r.tensor("x", [1000], "i8"), r.integers("a b c", 0, 9)
        return tosa.slice(x, [by(a, b)], [1]), tosa.slice(x, [c], [1])

    return one_slice_for_another


@pytest.mark.parametrize(
    ("function", "names", "truth"),
    [
        (slice_through_reverse, "start size H", lambda start, size, h: 2 * start + size == h),
        (shifted(lambda a, b: a + b + 1), "a b c", lambda a, b, c: a + b + 1 == c),
        (shifted(lambda a, b: 3 * a), "a b c", lambda a, b, c: 3 * a == c),
        (shifted(lambda a, b: a * b), "a b c", lambda a, b, c: a * b == c),
    ],
)
def test_the_condition_is_exact(function, names, truth):
    found = explore.when_right(rule("test/equation")(function))
    assert found.sufficient and found.necessary, str(found)
    for values in itertools.product(range(1, 8), repeat=3):
        assert found.condition.evaluate(dict(zip(names.split(), values, strict=True))) == truth(*values)
