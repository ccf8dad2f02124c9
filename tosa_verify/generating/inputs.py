"""Inputs for a sample, at the edges of their types."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator

from tosa_verify.executor import Pattern
from tosa_verify.generating.builder import Domain, Shape, declared_shape, element_of
from tosa_verify.generating.elements import finite_edges, small
from tosa_verify.generating.samples import Sample
from tosa_verify.ir import ElementType
from tosa_verify.ir.edges import within

Inputs = tuple[Pattern, ...]


def _finite_palettes(element: ElementType, chance: random.Random, rounds: int) -> Iterator[Domain | None]:
    """One overflow leaves a whole run undefined, so most runs have only a few of the edges. None is any value."""
    values = finite_edges(element)
    yield small(element)
    yield small(element, signed=False) if chance.random() < 0.5 else None
    yield values
    yield (*element.limits, *within(element, 0, -1))
    for _ in range(rounds):
        yield chance.choice((small(element), *[tuple(chance.choices(values, k=3))] * 3))


def _special_palettes(element: ElementType, chance: random.Random, rounds: int) -> Iterator[Domain]:
    ordinary = small(element)
    if not element.is_float:
        yield from [ordinary] * (3 + rounds // 2)
        return
    yield within(element, -math.inf)
    yield within(element, math.inf, -math.inf, *element.limits, 1, -0.0)
    yield (math.nan, *within(element, 1, 2, -3))
    for _ in range(rounds // 2):
        yield (
            *within(element, chance.choice((math.inf, -math.inf, math.nan))),
            *chance.choices(finite_edges(element), k=2),
        )


def edge_inputs(sample: Sample, shapes: tuple[Shape, ...], seed: int, rounds: int = 2) -> Iterator[Inputs]:
    """The easiest to read come first, and those with infinities and NaN last."""
    chance, elements = random.Random(seed), [element_of(value) for value in sample.graph.inputs]
    if not elements:
        yield ()
    has_floats = any(element.is_float for element in elements)
    for palettes in (_finite_palettes, _special_palettes)[: 1 + has_floats]:
        for row in zip(*(palettes(element, chance, rounds) for element in elements), strict=True):
            yield tuple(
                Pattern(element, shape, chance.getrandbits(32), domain or palette)
                for element, shape, domain, palette in zip(elements, shapes, sample.domains, row, strict=True)
            )


def other_shapes(sample: Sample) -> Iterator[tuple[Shape, ...]]:
    """The sample's own input shapes, with the dynamic sizes of one input at 1. They need not be legal."""
    for position, (value, shape) in enumerate(zip(sample.graph.inputs, sample.shapes, strict=True)):
        least = tuple(size or 1 for size in declared_shape(value))
        if least != shape and not any(sample.domains):
            yield (*sample.shapes[:position], least, *sample.shapes[position + 1 :])
