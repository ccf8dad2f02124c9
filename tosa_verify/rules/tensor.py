"""The ops of the tensor dialect that a rule can build. A size computed at run time is written as a formula."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tosa_verify.errors import InputError
from tosa_verify.ir import TensorType
from tosa_verify.ir.opdefs.declared import declared_element
from tosa_verify.rules import arith
from tosa_verify.rules.builder import Tensor, current_builder, formulas, known_element, number_or_formula
from tosa_verify.rules.formula import DYNAMIC, Integer

__all__ = [
    "bitcast",
    "cast",
    "collapse_shape",
    "concat",
    "dim",
    "empty",
    "expand_shape",
    "extract",
    "extract_slice",
    "from_elements",
    "generate",
    "insert",
    "insert_slice",
    "pad",
    "rank",
    "reshape",
    "splat",
]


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
    sizes = tuple(None if isinstance(size, int) and size == DYNAMIC else size for size in formulas(shape))
    return current_builder()._op("tensor.cast", [source], TensorType(_like(source).element, sizes))


def pad(source: Tensor, low: Sequence[Integer], high: Sequence[Integer], value: Integer | float) -> Tensor:
    builder, kind = current_builder(), _like(source)
    body = builder._block(["index"] * len(source.shape), lambda *_: arith.constant(value, source.dtype))
    return builder._op("tensor.pad", [source], kind, {"low": formulas(low), "high": formulas(high)}, (body,))


def collapse_shape(source: Tensor, reassociation: Sequence[Sequence[int]]) -> Tensor:
    groups = tuple(map(formulas, reassociation))
    return current_builder()._op("tensor.collapse_shape", [source], _like(source), {"reassociation": groups})


def expand_shape(source: Tensor, reassociation: Sequence[Sequence[int]], shape: Sequence[Integer]) -> Tensor:
    if None in formulas(shape):
        raise InputError("expand_shape infers no size; give a formula for each, such as n // 2")
    attributes = {"reassociation": tuple(map(formulas, reassociation)), "output_shape": formulas(shape)}
    return current_builder()._op("tensor.expand_shape", [source], _like(source, shape), attributes)


def as_index(value: Tensor | Integer) -> Tensor:
    return value if isinstance(value, Tensor) else arith.constant(value, "index")


def dim(source: Tensor, axis: int) -> Tensor:
    """A size as a scalar. `source.shape` has it as a formula."""
    return current_builder()._op("tensor.dim", [source, as_index(axis)], known_element("index"))


def rank(source: Tensor) -> Tensor:
    return current_builder()._op("tensor.rank", [source], known_element("index"))


def reshape(source: Tensor, shape: Sequence[Integer]) -> Tensor:
    sizes = from_elements(list(map(as_index, shape)))
    return current_builder()._op("tensor.reshape", [source, sizes], _like(source, shape))


def bitcast(source: Tensor, dtype: str) -> Tensor:
    return current_builder()._op("tensor.bitcast", [source], TensorType(known_element(dtype), None))


def extract(source: Tensor, indices: Sequence[Tensor | Integer]) -> Tensor:
    """Each index is a scalar of type `index`, or a formula."""
    return current_builder()._op("tensor.extract", [source, *map(as_index, indices)], _like(source).element)


def insert(scalar: Tensor, dest: Tensor, indices: Sequence[Tensor | Integer]) -> Tensor:
    builder = current_builder()
    return builder._op("tensor.insert", [scalar, dest, *map(as_index, indices)], builder._value_of(dest).type)


def splat(scalar: Tensor, shape: Sequence[Integer]) -> Tensor:
    return current_builder()._op("tensor.splat", [scalar], _like(scalar, shape))


def generate(shape: Sequence[Integer], body: Callable[..., Tensor]) -> Tensor:
    """`body` takes a scalar of type `index` for each axis, and gives the element there."""
    builder = current_builder()
    block = builder._block(["index"] * len(shape), body)
    kind = TensorType(declared_element(block.results[0].type), formulas(shape))
    return builder._op("tensor.generate", (), kind, {}, (block,))


def from_elements(elements: Sequence[Tensor], shape: Sequence[int] | None = None) -> Tensor:
    """Without `shape`, a vector."""
    kind = _like(elements[0], [len(elements)] if shape is None else shape)
    return current_builder()._op("tensor.from_elements", elements, kind)


def concat(inputs: Sequence[Tensor], axis: int) -> Tensor:
    return current_builder()._op("tensor.concat", inputs, _like(inputs[0]), {"axis": number_or_formula(axis)})


def _slicing(
    offsets: Sequence[Tensor | Integer], sizes: Sequence[Integer], strides: Sequence[Integer] | None
) -> tuple[list[Tensor], dict[str, Any]]:
    fixed = formulas([None if isinstance(offset, Tensor) else offset for offset in offsets])
    steps = formulas([1] * len(sizes) if strides is None else strides)
    computed = [offset for offset in offsets if isinstance(offset, Tensor)]
    return computed, {"offsets": fixed, "sizes": formulas(sizes), "strides": steps}


def extract_slice(
    source: Tensor,
    offsets: Sequence[Tensor | Integer],
    sizes: Sequence[Integer],
    strides: Sequence[Integer] | None = None,
) -> Tensor:
    """The result keeps every axis."""
    computed, attributes = _slicing(offsets, sizes, strides)
    return current_builder()._op(
        "tensor.extract_slice", [source, *computed], _like(source, sizes), attributes
    )


def insert_slice(
    source: Tensor,
    dest: Tensor,
    offsets: Sequence[Tensor | Integer],
    strides: Sequence[Integer] | None = None,
) -> Tensor:
    builder, (computed, attributes) = current_builder(), _slicing(offsets, source.shape, strides)
    operands = [cast(source, source.shape), dest, *computed]  # the op reads its sizes from the source's type
    return builder._op("tensor.insert_slice", operands, builder._value_of(dest).type, attributes)
