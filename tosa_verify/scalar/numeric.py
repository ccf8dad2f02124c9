"""What each kind of term computes, on arrays. Integers are signed int64, and floats are float64."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tosa_verify.ir.types import FLOAT_FORMATS
from tosa_verify.scalar.terms import Kind, Sort, Term

Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "cos": np.cos,
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "exp": np.exp,
    "log": np.log,
    "pow": np.power,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sin": np.sin,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
}
# The functions whose value IEEE 754 fixes, at least for operands that are not NaN.
DIRECTED = {f"round_{direction}": direction for direction in ("RTN", "RTP", "RTZ", "RNA")}
EXACT_FUNCTIONS = frozenset(("bitcast", "copysign", "remainder", *DIRECTED))
_ROUNDINGS: dict[str, Callable[[Array], Any]] = {
    "RNE": np.rint,
    "RTP": np.ceil,
    "RTN": np.floor,
    "RTZ": np.trunc,
    "RNA": lambda x: np.where(np.abs(x - np.trunc(x)) == 0.5, x + np.copysign(0.5, x), np.rint(x)),
}
_PLAIN: dict[Kind, Callable[..., Any]] = {
    Kind.ADD: np.add,
    Kind.SUB: np.subtract,
    Kind.MUL: np.multiply,
    Kind.AND: np.bitwise_and,
    Kind.OR: np.bitwise_or,
    Kind.XOR: np.bitwise_xor,
    Kind.SMAX: np.maximum,
    Kind.SMIN: np.minimum,
    Kind.SLT: np.less,
    Kind.SEXT: np.asarray,
    Kind.TRUNC: np.asarray,
    Kind.FCONVERT: np.asarray,
    # float64 is more than twice as precise as any narrower format, so rounding twice does no harm.
    Kind.FADD: np.add,
    Kind.FSUB: np.subtract,
    Kind.FMUL: np.multiply,
    Kind.FDIV: np.divide,
    Kind.FNEG: np.negative,
    Kind.FABS: np.abs,
    Kind.FEQ: np.equal,
    Kind.FLT: np.less,
    Kind.ISNAN: np.isnan,
    Kind.SELECT: np.where,
}


def stored(values: Any, sort: Sort) -> Array:
    """Rounded or wrapped to the sort."""
    array = np.asarray(values)
    if sort.is_float:
        return np.asarray(sort.element.round(array.astype(np.float64, copy=False)), np.float64)
    spare = 64 - sort.bits
    return np.asarray(array.astype(np.int64) << spare >> spare)


def _unsigned(values: Array, sort: Sort) -> Array:
    return np.asarray(np.asarray(values).astype(np.uint64) & np.uint64((1 << sort.bits) - 1))


def _exactly(operation: Callable[[int, int], int], left: Array, right: Array) -> Array:
    """With Python's integers, for what 64 bits do not hold."""
    return np.asarray(np.vectorize(lambda a, b: operation(int(a), int(b)) % 2**64, [np.uint64])(left, right))


def _to_float(magnitude: Array, sort: Sort) -> Array:
    """Bits that float64 would round away are kept as one sticky bit, unless float64 is the aim."""
    if FLOAT_FORMATS[sort.name][1] < 40:
        low = np.uint64(0x7FF)
        sticky = np.where(magnitude & low, magnitude & ~low | np.uint64(0x800), magnitude)
        magnitude = np.where(magnitude >> np.uint64(53), sticky, magnitude)
    return magnitude.astype(np.float64)


def _extreme(kind: Kind, left: Array, right: Array) -> Array:
    larger = kind in (Kind.FMAX, Kind.FMAXNUM)
    if kind in (Kind.FMAX, Kind.FMIN):
        result = (np.maximum if larger else np.minimum)(left, right)
    else:
        result = (np.fmax if larger else np.fmin)(left, right)
    return np.where(left == right, np.where(np.signbit(left) == larger, right, left), result)


def _divided(kind: Kind, left: Array, right: Array, sort: Sort) -> Array:
    """By zero, as SMT-LIB has it."""
    safe = np.where(right == 0, 1, right)
    if kind in (Kind.UDIV, Kind.UREM):
        quotient, rest = (
            part.astype(np.int64) for part in np.divmod(*(_unsigned(x, sort) for x in (left, safe)))
        )
        return np.where(right == 0, -1, quotient) if kind is Kind.UDIV else np.where(right == 0, left, rest)
    rest = np.fmod(left, safe)
    if kind is Kind.SREM:
        return np.where(right == 0, left, rest)
    quotient = (left if kind is Kind.FLOORDIV else left - rest) // safe
    return np.where(right == 0, np.where(left < 0, 1, -1), quotient)


def _bitcast(values: Array, source: Sort, target: Sort) -> Array:
    word = np.dtype(f"int{source.bits}")
    bits = np.asarray(values).astype(source.element.packed_dtype if source.is_float else word)
    return bits.view(target.element.packed_dtype if target.is_float else word)


def _rounded(values: Array, sort: Sort, direction: str) -> Array:
    """To a whole multiple of the format's step at that size. Rounding towards zero never overflows."""
    exponent_bits, fraction_bits = FLOAT_FORMATS[sort.name]
    exponent = np.maximum(np.frexp(values)[1] - 1, 2 - 2 ** (exponent_bits - 1))
    step = np.ldexp(1.0, exponent - fraction_bits)
    result = _ROUNDINGS[direction](values / step) * step
    low, high = sort.element.limits
    inside = np.clip(
        result,
        low if direction in ("RTP", "RTZ") else -math.inf,
        high if direction in ("RTN", "RTZ") else math.inf,
    )
    return np.where(np.isinf(values), values, inside)


def _compute(node: Term, args: Sequence[Array]) -> Any:
    kind, sort = node.kind, node.args[0].sort
    left, right = args[0], args[-1]
    match kind:
        case Kind.SDIV | Kind.UDIV | Kind.FLOORDIV | Kind.SREM | Kind.UREM:
            return _divided(kind, left, right, sort)
        case Kind.EQ:
            return same(left, right)
        case Kind.SMULHI:
            return _exactly(lambda a, b: a * b >> sort.bits, left, right)
        case Kind.UMULHI:
            return _exactly(lambda a, b: a * b >> sort.bits, _unsigned(left, sort), _unsigned(right, sort))
        case Kind.SHL | Kind.LSHR:
            amount = _unsigned(right, sort)
            move = operator.lshift if kind is Kind.SHL else operator.rshift
            return np.where(amount < sort.bits, move(_unsigned(left, sort), amount & np.uint64(63)), 0)
        case Kind.ASHR:
            return left >> np.minimum(_unsigned(right, sort), 63).astype(np.int64)
        case Kind.UMAX | Kind.UMIN | Kind.ULT:
            unsigned = {Kind.UMAX: np.maximum, Kind.UMIN: np.minimum, Kind.ULT: np.less}[kind]
            return unsigned(_unsigned(left, sort), _unsigned(right, sort))
        case Kind.CLZ:
            smeared = _unsigned(left, sort)
            for distance in (1, 2, 4, 8, 16, 32):
                smeared = smeared | smeared >> np.uint64(distance)
            return sort.bits - np.bitwise_count(smeared).astype(np.int64)
        case Kind.POPCOUNT:
            return np.bitwise_count(_unsigned(left, sort))
        case Kind.ADD_FITS:
            return ((left < 0) != (right < 0)) | ((stored(left + right, sort) < 0) == (left < 0))
        case Kind.SUB_FITS:
            return ((left < 0) == (right < 0)) | ((stored(left - right, sort) < 0) == (left < 0))
        case Kind.ZEXT:
            return _unsigned(left, sort)
        case Kind.SITOFP:
            return np.where(left < 0, -1, 1) * _to_float(
                np.asarray(np.abs(left)).astype(np.uint64), node.sort
            )
        case Kind.UITOFP:
            return _to_float(_unsigned(left, sort), node.sort)
        case Kind.FPTOSI:
            return np.where(np.abs(left) <= 2.0**63, left, 0).astype(np.int64)
        case Kind.FPTOUI:
            return np.where((left >= 0) & (left < 2.0**64), left, 0).astype(np.uint64)
        case Kind.EITHER_ZERO:
            return np.where((left == 0) & (right != 0), np.where(args[1] != 0, -0.0, 0.0), left)
        case Kind.FROUND:
            return _ROUNDINGS[node.data](left)
        case Kind.FMAX | Kind.FMIN | Kind.FMAXNUM | Kind.FMINNUM:
            return _extreme(kind, left, right)
        case Kind.FUNCTION if node.data == "bitcast":
            return _bitcast(left, sort, node.sort)
        case Kind.FUNCTION if node.data == "nan_bits":  # those of numpy's NaN are one possible value
            return right
        case Kind.FUNCTION if node.data == "copysign":
            return np.copysign(left, right)
        case Kind.FUNCTION if node.data == "remainder":
            return np.fmod(left, right)
        case Kind.FUNCTION if node.data in DIRECTED:
            return _rounded(left, node.sort, DIRECTED[node.data])
        case Kind.FUNCTION if node.data in FUNCTIONS:
            return FUNCTIONS[node.data](*args)
    # Any function may stand for one of which nothing is known.
    assert kind is Kind.FUNCTION, kind
    return np.nan_to_num(np.sin(sum(arg * (position + 1.5) for position, arg in enumerate(args)))) * 100


def compute(node: Term, args: Sequence[Array]) -> Array:
    """The operation at the top of `node`, on these values of its arguments. Callers silence numpy's warnings."""
    plain = _PLAIN.get(node.kind)
    return stored(plain(*args) if plain else _compute(node, args), node.sort)


def same(left: Array, right: Array, *, one_zero: bool = False) -> Array:
    """Element by element. All NaNs are one value."""
    equal = left == right
    if left.dtype.kind != "f":
        return np.asarray(equal)
    if not one_zero:
        equal = equal & (np.signbit(left) == np.signbit(right))
    return np.asarray(equal | ((left != left) & (right != right)))
