"""`by_error_bounds`, through `check`. Each pair that it proves has a twin that fails on very few inputs."""

import numpy as np
import pytest

import tosa_verify
from tosa_verify import rule, tosa


def verdict(build):
    return tosa_verify.prove(rule("bounds")(build), jobs=1, timeout=20)[0].verdict


def rescaled(total, multiplier):
    return (np.asarray(total) * multiplier + (1 << 37) >> 38).clip(-128, 127)


@pytest.mark.parametrize("other", [1672946072, 1672952562, 1672952563])
def test_two_multipliers_are_equal_exactly_when_no_value_tells_them_apart(other):
    def build(r):
        x = r.tensor("x", [1], "i32")
        return tosa.rescale(x, 1672946130, 38, "i8"), tosa.rescale(x, other, 38, "i8")

    totals = np.arange(-30000, 30000)  # beyond these, both saturate
    are_equal = np.array_equal(rescaled(totals, 1672946130), rescaled(totals, other))
    assert are_equal == (other < 1672952563)
    assert verdict(build) == ("proved" if are_equal else "refuted")


@pytest.mark.parametrize(("shift", "is_right"), [(14, True), (28, False)])
def test_terms_that_are_rounded_before_they_are_added(shift, is_right):
    """With 16 bits to spare, the rounding of five terms never shows. With two, it does."""

    def build(r):
        x = r.tensor("x", [5], "i8")
        total = tosa.reduce_sum(tosa.rescale(x, 1 << 30, 30, "i32"), 0)
        fine = tosa.reduce_sum(tosa.rescale(x, 1478559104, shift, "i32"), 0)
        return tosa.rescale(total, 1478559104, 31, "i8"), tosa.rescale(fine, 1 << 30, 61 - shift, "i8")

    assert verdict(build) == ("proved" if is_right else "refuted")
