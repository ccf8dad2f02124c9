"""The control flow that a rule can build. A body is a function that returns a value or a list of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tosa_verify.ir import TensorType, Type, element_type
from tosa_verify.rules.builder import Tensor, current_builder
from tosa_verify.rules.formula import Integer
from tosa_verify.rules.tensor import as_index

__all__ = ["for_", "if_"]


def _without_sizes(kind: Type) -> Type:
    """Declared sizes would be assumed of the other branch, or of each trip."""
    return TensorType(kind.element, None) if isinstance(kind, TensorType) else kind


def if_(condition: Tensor, then: Callable[[], Any], otherwise: Callable[[], Any]) -> list[Tensor]:
    """`condition` is a scalar."""
    builder = current_builder()
    regions = builder._region((), then), builder._region((), otherwise)
    return builder._results(
        "scf.if", [condition], [_without_sizes(value.type) for value in regions[0].results], {}, regions
    )


def for_(
    lower: Integer, upper: Integer, step: Integer, inits: Sequence[Tensor], body: Callable[..., Any]
) -> list[Tensor]:
    """`body` takes the counter, then the carried values. Only a constant number of trips is proved."""
    builder = current_builder()
    operands = [*map(as_index, (lower, upper, step)), *inits]
    kinds = [_without_sizes(builder._value_of(init).type) for init in inits]
    return builder._results(
        "scf.for", operands, kinds, {}, (builder._region([element_type("index"), *kinds], body),)
    )
