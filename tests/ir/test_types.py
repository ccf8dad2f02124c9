import math
from fractions import Fraction

import numpy as np
import pytest

from tosa_verify.ir import element_type

NARROW = ["f8E4M3FN", "f8E5M2", "bf16", "f16"]


def positive_values(element):
    with np.errstate(invalid="ignore"):
        bits = np.arange(1 << (element.bits - 1), dtype=f"u{element.bits // 8}")
        values = bits.view(element.packed_dtype).astype(np.float64)
    return values[np.isfinite(values)]


@pytest.mark.parametrize("name", NARROW)
def test_rounding_is_to_nearest_even_and_happens_once(name):
    element = element_type(name)
    values = positive_values(element)
    below, above = values[:-1], values[1:]
    middle = (below + above) / 2
    even = np.where(np.arange(middle.size) % 2, above, below)
    for sign in (1, -1):
        for given, wanted in (
            (np.nextafter(middle, 0), below),
            (middle, even),
            (np.nextafter(middle, np.inf), above),
        ):
            rounded = element.round(sign * given)
            assert rounded.dtype == element.dtype
            assert np.array_equal(rounded, sign * wanted)
    assert element.limits == (-Fraction(values[-1]), Fraction(values[-1]))


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_wide_integers_are_rounded_once(dtype):
    tie = 2**62 + 2**54
    given = np.array([tie - 1, tie, tie + 1, 257], dtype)
    assert element_type("bf16").round(given).tolist() == [2**62, 2**62, 2**62 + 2**55, 256]
    assert element_type("bf16").round(np.int64(-tie - 1)) == -(2**62 + 2**55)


def test_what_overflows():
    assert np.isnan(element_type("f8E4M3FN").round([465.0, math.inf, -1e300])).all()
    assert element_type("f8E4M3FN").round(464.0) == 448
    assert element_type("f8E5M2").round([61440.0, -1e300]).tolist() == [math.inf, -math.inf]
    assert np.signbit(element_type("bf16").round(-1e-300))
