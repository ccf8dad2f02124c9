"""Whether two programs differ over the reals too, judged from runs in float64 that round nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import Dense, Pattern
from tosa_verify.ir import ElementType, Graph
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import REARRANGING
from tosa_verify.numeric.declared_types import stored_element
from tosa_verify.numeric.numerics import Array, epsilon
from tosa_verify.numeric.poison import split
from tosa_verify.replays.trials import constants_in

_NEAR_OVERFLOW = 1e100  # with noise above this, an infinity may be float64's own
_ROUNDINGS_OF_A_FOLD = 4
_AS_INFINITY = 1e37  # a constant this large stands for an infinity, in a maximum or a mask
_WITHOUT_ARITHMETIC = REARRANGING | {Role.LOOKUP, Role.PACKING, Role.CONSTANT, Role.SIZE, Role.UNWRITTEN}


def _does_arithmetic(name: str) -> bool:
    """If not, then over the reals the op treats infinities and NaN as it does in IEEE 754."""
    traits = BUILT_IN[name].traits if name in BUILT_IN else None
    return traits is None or not (traits.no_arithmetic or traits.role in _WITHOUT_ARITHMETIC)


def unequal(expected: Any, actual: Any) -> Any:
    """-0 equals +0, and there is one NaN."""
    return (expected != actual) & ((expected == expected) | (actual == actual))


def _largest_float(tensor: Pattern | Dense) -> float:
    if isinstance(tensor, Dense):
        values = tensor.values
    else:
        chosen = [*(tensor.palette or ()), *tensor.planted.values()] if tensor.element.is_float else []
        values = np.array(chosen, np.float64)
    return float(np.abs(values[np.isfinite(values)]).max(initial=0)) if values.dtype.kind == "f" else 0.0


def _float_constants(graph: Graph) -> Iterator[tuple[ElementType, Array]]:
    for op in (inner for outer in graph.ops for inner in outer.walk()):
        given = op.attributes.get("values", op.attributes.get("value"))
        if isinstance(given, float | np.ndarray) and op.results and stored_element(op.results[0]).is_float:
            yield stored_element(op.results[0]), np.ravel(given).astype(np.float64)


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
        known = np.concatenate([np.empty(0), *(values for _, values in _float_constants(self._source))])
        relative = absolute = 0.0
        for element, values in _float_constants(self._target):
            new = values[(np.abs(values) < _AS_INFINITY) & ~np.isin(np.abs(values), np.abs(known))]
            rounded = new[np.frexp(new)[0] / epsilon(element) % 16 != 0]
            if rounded.size:
                error = _ROUNDINGS_OF_A_FOLD * epsilon(element)
                relative, absolute = max(relative, error), max(absolute, error * np.abs(rounded).max())
        return relative, absolute

    def differences(self, inputs: Sequence[Pattern | Dense], expected: Array, actual: Array) -> Array:
        """Where two results that were computed without rounding differ by more than noise."""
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
            # Over the reals 0 * inf is not NaN, so a NaN from arithmetic shows nothing.
            differs = np.where(finite, apart, np.isinf(gap) & (floor < _NEAR_OVERFLOW))
        return np.asarray(differs | (poison != 0))
