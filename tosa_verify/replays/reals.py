"""Whether two programs differ over the reals too, judged from runs in float64 that round nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import Dense, Pattern
from tosa_verify.ir import ElementType, Graph, Op
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import REARRANGING
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.kernel import Kernel
from tosa_verify.numeric.numerics import Array, epsilon
from tosa_verify.numeric.poison import split
from tosa_verify.replays.trials import constants_in

_NEAR_OVERFLOW = 1e100  # with noise above this, an infinity may be float64's own
_ROUNDINGS_OF_A_FOLD = 4
_BLOCK = 1 << 20  # elements of a constant that are widened at a time
_AS_INFINITY = 1e37  # a constant this large stands for an infinity, in a maximum or a mask
# Float64 adds two float32 numbers exactly if their magnitudes are from 1 / _ORDINARY to _ORDINARY.
_ORDINARY = 2.0**12
_WITHOUT_ARITHMETIC = REARRANGING | {Role.LOOKUP, Role.PACKING, Role.CONSTANT, Role.SIZE, Role.UNWRITTEN}


def _does_arithmetic(name: str) -> bool:
    """If not, then over the reals the op treats infinities and NaN as it does in IEEE 754."""
    traits = BUILT_IN[name].traits if name in BUILT_IN else None
    return traits is None or not (traits.no_arithmetic or traits.role in _WITHOUT_ARITHMETIC)


def unequal(expected: Any, actual: Any) -> Any:
    """-0 equals +0, and there is one NaN."""
    return (expected != actual) & ((expected == expected) | (actual == actual))


def _floats(tensor: Pattern | Dense) -> Array:
    """Those that were chosen for it. A pattern's other values are small, ordinary ones."""
    if isinstance(tensor, Dense):
        values = tensor.values
    else:
        chosen = [*(tensor.palette or ()), *tensor.planted.values()] if tensor.element.is_float else []
        values = np.array(chosen, np.float64)
    return values if values.dtype.kind == "f" else np.empty(0)


def _largest_float(tensor: Pattern | Dense) -> float:
    values = _floats(tensor)
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _is_extreme(tensor: Pattern | Dense) -> bool:
    sizes = np.abs(_floats(tensor))
    return bool(np.any(np.isfinite(sizes) & (sizes != 0) & ((sizes < 1 / _ORDINARY) | (sizes > _ORDINARY))))


class Departures:
    """Watches runs in float64 for the ways in which they depart from the reals. Give `watch` to their `Mode`.

    `left_a_domain` is for `log(-1)` or `1 / 0`, and `left_the_range` for an overflow or an underflow.
    `lost_an_addend` is for a sum such as `1 + 1e-45`, which is 1 in float64.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.left_a_domain = self.left_the_range = self.lost_an_addend = False

    def _hear(self, event: str, _flags: int) -> None:
        if event in ("overflow", "underflow"):
            self.left_the_range = True
        else:
            self.left_a_domain = True

    def watch(self, op: Op, kernel: Kernel) -> Kernel:
        adds = BUILT_IN.role(op) in (Role.ADDITION, Role.SUBTRACTION)

        def dense(*operands: Array) -> Array:
            with np.errstate(all="call", call=self._hear):
                result = kernel.dense(*operands)
            if adds and (left := split(operands[0])[0]).dtype.kind == "f":
                sizes = np.abs(left), np.abs(split(operands[1])[0])
                smaller, larger = np.minimum(*sizes), np.maximum(*sizes)
                self.lost_an_addend |= bool(np.any((smaller != 0) & (smaller < larger / _ORDINARY**2)))
            return result

        return replace(kernel, dense=dense)

    def only_left_a_domain(self, inputs: Sequence[Pattern | Dense]) -> bool:
        """Whether a NaN in a result comes from an op that has no value over the reals either."""
        are_numbers = all(np.isfinite(_floats(tensor)).all() for tensor in inputs)
        return are_numbers and self.left_a_domain and not self.left_the_range

    def may_mislead(self, inputs: Sequence[Pattern | Dense]) -> bool:
        """Whether a comparison may have gone otherwise than over the reals, as `x + 1 > 1` does at `x = 1e-45`.

        On ordinary inputs the run always counts, since many programs add a tiny constant.
        """
        return self.lost_an_addend and any(map(_is_extreme, inputs))


def _float_constants(graph: Graph) -> Iterator[tuple[ElementType, Array]]:
    for op in (inner for outer in graph.ops for inner in outer.walk()):
        given = op.attributes.get("values", op.attributes.get("value"))
        if isinstance(given, float | np.ndarray) and op.results and stored_element(op.results[0]).is_float:
            yield stored_element(op.results[0]), np.asarray(given)


class _Magnitudes:
    """The absolute values in some constants. They are held once and in their own types, since weights are large."""

    def __init__(self, constants: Sequence[Array]) -> None:
        self._sorted = []
        for dtype in {values.dtype for values in constants if values.size}:
            sizes = np.concatenate([values for values in constants if values.dtype == dtype], axis=None)
            np.abs(sizes, out=sizes).sort()
            self._sorted.append(sizes)

    def without(self, sizes: Array) -> Array:
        """Those of `sizes` that are not among these."""
        sizes = np.sort(sizes)  # which makes the search read its memory in order
        for known in self._sorted:
            with np.errstate(over="ignore"):
                places = np.searchsorted(known, sizes.astype(known.dtype))
            sizes = sizes[known.take(places, mode="clip") != sizes]
        return sizes


class OverTheReals:
    def __init__(self, source: Graph, target: Graph) -> None:
        self._source, self._target = source, target
        self._float_ops = {
            op.name
            for outer in (*source.ops, *target.ops)
            for op in outer.walk()
            if any(stored_element(value).is_float for value in (*op.operands, *op.results))
        }

    @property
    def has_floats(self) -> bool:
        return bool(self._float_ops)

    @cached_property
    def _largest_constant(self) -> float:
        sizes = map(abs, constants_in((self._source, self._target)))
        return max((size for size in sizes if size < _AS_INFINITY), default=0)

    @cached_property
    def _folding_errors(self) -> tuple[float, float]:
        """By what fraction, and by how much, the target's own constants may be off for having been rounded.

        A scale that is folded into weights gives such constants. One that has few digits is taken to be exact.
        """
        of_source = {id(values): values for _, values in _float_constants(self._source)}
        own = [
            (element, values)
            for element, values in _float_constants(self._target)
            if id(values) not in of_source
        ]
        # Made only if it is needed: the constants that a lowering adds have few digits.
        known = cache(lambda: _Magnitudes(list(of_source.values())))
        relative = absolute = 0.0
        for element, values in own:
            for start in range(0, values.size, _BLOCK):
                sizes = np.abs(values.flat[start : start + _BLOCK], dtype=np.float64)
                sizes = sizes[sizes < _AS_INFINITY]
                long = sizes[np.frexp(sizes)[0] / epsilon(element) % 16 != 0]
                if long.size and (rounded := known().without(long)).size:
                    error = _ROUNDINGS_OF_A_FOLD * epsilon(element)
                    relative, absolute = max(relative, error), max(absolute, error * rounded.max())
        return relative, absolute

    def differences(
        self, inputs: Sequence[Pattern | Dense], expected: Array, actual: Array, *, nan_counts: bool
    ) -> Array:
        """Where two results that were computed without rounding differ by more than noise.

        A NaN in place of a number mostly shows nothing, since over the reals nothing overflows to give `0 * inf`. It is
        a difference if `nan_counts`.
        """
        (wanted, _), (given, poison) = split(expected), split(actual)
        differs = np.asarray(unequal(wanted, given))
        if wanted.dtype.kind == "f" and differs.any() and any(map(_does_arithmetic, self._float_ops)):
            largest = max(map(_largest_float, inputs), default=0.0)
            # What even float64 may lose when large constants, or the products of the largest inputs, cancel.
            floor = 1e-11 + 1e-14 * (largest * largest + self._largest_constant)
            finite = np.isfinite(wanted) & np.isfinite(given)
            size, gap = np.abs(wanted[finite]).max(initial=0), np.abs(wanted - given)
            apart = gap > 1e-9 * size + floor
            if (apart & finite).any():
                relative, absolute = self._folding_errors
                apart &= gap > relative * size + absolute * max(1, largest)
            differs = np.where(finite, apart, np.isinf(gap) & (floor < _NEAR_OVERFLOW))
            if nan_counts:
                differs |= np.isfinite(wanted) & ~np.isfinite(given)
        return np.asarray(differs | (poison != 0))
