"""A tensor of small, fixed sizes as an array of solver terms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tosa_verify.ir import ElementType, TensorType, Value
from tosa_verify.rechecking.terms import FALSE, Term, Unencodable

Cells = NDArray[Any]  # of Cell
Index = tuple[int, ...]


class TooMuch(Exception):
    """The sizes are too large to write everything out."""


@dataclass(frozen=True, slots=True)
class Cell:
    """One element, when it is poison, and the conditions without which computing it is undefined."""

    value: Term
    poison: Term = FALSE
    required: tuple[Term, ...] = ()


def element_of(value: Value) -> ElementType:
    element = value.type.element if isinstance(value.type, TensorType) else value.type
    if not isinstance(element, ElementType):
        raise Unencodable(f"it has no encoding of {element}")
    return element


def tabulate(shape: Sequence[int], cell: Callable[[Index], Cell]) -> Cells:
    cells = np.empty(shape, object)
    for index in np.ndindex(*shape):
        cells[index] = cell(index)
    return cells
