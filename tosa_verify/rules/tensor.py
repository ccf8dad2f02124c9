"""The ops of the tensor dialect that a rule can build. A size computed at run time is written as a formula."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.ir import TensorType
from tosa_verify.rules import arith
from tosa_verify.rules.builder import Tensor, current_builder, formulas, known_element
from tosa_verify.rules.formula import Integer

__all__ = ["cast", "collapse_shape", "empty", "expand_shape", "pad"]


def _like(source: Tensor, shape: Sequence[Integer] | None = None) -> TensorType:
    current_builder()._value_of(source)
    return TensorType(known_element(source.dtype), None if shape is None else formulas(shape))


def empty(shape: Sequence[Integer], dtype: str) -> Tensor:
    """A tensor of garbage. A result that depends on its elements is a fault."""
    return current_builder()._op("tensor.empty", (), TensorType(known_element(dtype), formulas(shape)))


def cast(source: Tensor, shape: Sequence[Integer]) -> Tensor:
    """Declares the shape of `source`, which is legal only if it is right. This is how to check an inferred shape.

    A size of None or DYNAMIC is `?`, and `where(known, size, DYNAMIC)` is static only under that condition.
    """
    return current_builder()._op("tensor.cast", [source], _like(source, shape))


def pad(source: Tensor, low: Sequence[Integer], high: Sequence[Integer], value: Integer | float) -> Tensor:
    builder, kind = current_builder(), _like(source)
    body = builder._block(["index"] * len(source.shape), lambda *_: arith.constant(value, source.dtype))
    return builder._op("tensor.pad", [source], kind, {"low": formulas(low), "high": formulas(high)}, (body,))


def collapse_shape(source: Tensor, reassociation: Sequence[Sequence[int]]) -> Tensor:
    groups = tuple(map(formulas, reassociation))
    return current_builder()._op("tensor.collapse_shape", [source], _like(source), {"reassociation": groups})


def expand_shape(source: Tensor, reassociation: Sequence[Sequence[int]], shape: Sequence[Integer]) -> Tensor:
    attributes = {"reassociation": tuple(map(formulas, reassociation)), "output_shape": formulas(shape)}
    return current_builder()._op("tensor.expand_shape", [source], _like(source, shape), attributes)
