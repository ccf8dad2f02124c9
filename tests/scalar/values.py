"""Values to try, and terms evaluated on them."""

import math

import numpy as np

from tosa_verify.ir.types import FLOAT_FORMATS
from tosa_verify.scalar.numeric import stored
from tosa_verify.scalar.sampling import evaluated
from tosa_verify.scalar.terms import sort_named

I1, I4, I8, I16, I32, I48, I64, INDEX = map(
    sort_named, ("i1", "i4", "i8", "i16", "i32", "i48", "i64", "index")
)
E4M3, E5M2, F16, BF16, F32, F64 = map(sort_named, ("f8E4M3FN", "f8E5M2", "f16", "bf16", "f32", "f64"))


def kept(values, sort):
    with np.errstate(all="ignore"):
        return stored(values, sort)


def edges(sort):
    """Zeros, ends, ties and their neighbours."""
    if not sort.is_float:
        low, high = sort.limits
        near = [low, low + 1, high - 1, high, high // 2 + 1, high // 3, sort.bits - 1, sort.bits]
        return np.unique(kept([-7, -2, -1, 0, 1, 2, 3, *near], sort))
    exponent, fraction = FLOAT_FORMATS[sort.name]
    least, step = math.ldexp(1, 2 - (1 << exponent - 1) - fraction), 2.0**-fraction
    sizes = [0, least, 3 * least, step / 2, 0.5 - step / 4, 0.5, 1, 1 + step, 2.5, 3, 1 / step + 1]
    sizes = np.array([*sizes, float(sort.element.limits[1]), math.inf])
    return kept([*sizes, *-sizes, math.nan], sort)


def every(sort):
    """From the bit patterns, for a sort of at most 16 bits."""
    patterns = np.arange(1 << sort.bits)
    if sort.is_float:
        with np.errstate(all="ignore"):
            return patterns.astype(f"uint{sort.bits}").view(sort.element.packed_dtype).astype(np.float64)
    return kept(patterns, sort)


def combinations(*columns):
    return [axis.ravel() for axis in np.meshgrid(*columns, indexing="ij")]


def value(node, given):
    return evaluated([node], given)[node]


def assert_same(expected, actual, context=None, where=True):
    """Bit for bit, but with one NaN. It shares no code with the product's comparison."""
    expected, actual, where = np.broadcast_arrays(expected, actual, where)
    differs = expected != actual
    if expected.dtype.kind == "f":
        differs = (differs | (np.signbit(expected) != np.signbit(actual))) & ~(
            np.isnan(expected) & np.isnan(actual)
        )
    at = np.flatnonzero(differs & where)[:1]
    assert not at.size, (context, f"at {at}", expected.flat[at], actual.flat[at])
