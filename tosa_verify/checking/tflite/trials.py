"""Inputs on which to run a model and its conversion."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from tosa_verify.dialects.tflite.graphs import declared_type
from tosa_verify.executor import Pattern
from tosa_verify.tflite.model import Model, Tensor

Trial = tuple[Pattern, ...]
Palette = tuple[int | float, ...] | None  # None is all of an integer type, or the floats from -2 to 2

_IRREGULAR = tuple(round(math.sin(n * n), 3) for n in range(1, 200))
_ORDINARY_FLOATS: list[Palette] = [
    None,
    tuple(8 * x for x in _IRREGULAR),
    tuple(4 * abs(x) + 0.01 for x in _IRREGULAR),
    tuple(round(300 * x, 1) + 0.013 for x in _IRREGULAR),
]
# Ties and exact quotients, at which a float op that is right over the reals may still jump.
_ROUND_FLOATS: list[Palette] = [tuple(n / 2 for n in range(-7, 8)), (0.0, 1.0)]
_HUGE_FLOATS: Palette = (-1e10, 1e10, -1e5, 1e5)  # beyond the integer types


def _palettes(tensor: Tensor, *, with_edges: bool) -> Sequence[Palette]:
    element = declared_type(tensor).element
    if element.is_float:
        return [*_ROUND_FLOATS, *_ORDINARY_FLOATS, _HUGE_FLOATS] if with_edges else _ORDINARY_FLOATS
    if element.bits == 1:
        return [None]
    if element.bits > 16:  # 0 and 1 are likely to be valid indices
        return [tuple(range(-99, 100)), (0, 1), (0,), tuple(range(-40000, 40000, 997))]
    low, high = element.limits
    centre = tensor.quantization.zero_points[0] if tensor.quantization else 0

    def around(reach: int) -> Palette:
        return tuple(min(high, max(low, centre + n)) for n in range(-reach, reach + 1, 1 + reach // 128))

    return [None, around((high - low) // 8), (low, high), None, around(3), (low, low, low, low, low, high)]


def trials(model: Model, shapes: Sequence[Sequence[int | None]], *, with_edges: bool) -> Iterator[Trial]:
    """An endless, repeatable series. An open size is the model's own, and 2 in each third trial."""
    palettes = [_palettes(tensor, with_edges=with_edges) for tensor in model.inputs]
    for number in itertools.count():
        patterns = []
        for position, (tensor, shape, own) in enumerate(zip(model.inputs, shapes, palettes, strict=True)):
            sizes = [
                size or (2 if number % 3 == 2 else usual)
                for size, usual in zip(shape, tensor.shape, strict=True)
            ]
            seed = (2 * number + with_edges) * len(shapes) + position
            patterns.append(
                Pattern(declared_type(tensor).element, tuple(sizes), seed, own[number % len(own)])
            )
        yield tuple(patterns)
