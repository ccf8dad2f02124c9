"""The Linalg ops that a rule can build."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, overload

from tosa_verify.dialects.linalg.named import NAMED_OPS, expand_named, expand_transpose, named_op
from tosa_verify.errors import InputError
from tosa_verify.ir import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    Op,
    TensorType,
    Value,
)
from tosa_verify.rules import arith
from tosa_verify.rules.builder import Tensor, caller, current_builder, formulas, known_element
from tosa_verify.rules.formula import Formula, Integer, as_expr
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.terms import split_by

__all__ = ["fill", "generic", "index", "named", "transpose"]


def _result(init: Tensor) -> TensorType:
    current_builder()._value_of(init)
    return TensorType(known_element(init.dtype), None)


def _with_rank(tensor: Tensor) -> Value:
    """A stand-in that declares the rank, which a computed value's own type leaves open."""
    value = current_builder()._value_of(tensor)
    if isinstance(value.type, TensorType) and value.type.shape is None:
        return Value(TensorType(value.type.element, (None,) * len(tensor.shape)))
    return value


def _added(op: Op, operands: Sequence[Tensor]) -> Tensor:
    builder = current_builder()
    return builder._add(replace(op, operands=tuple(map(builder._value_of, operands))))[0]


def _indexing_map(function: Callable[..., Sequence[Integer]], count: int) -> AffineMap:
    loops = [variable(f"#d{position}") for position in range(count)]
    positions = {loop.atoms[0]: position for position, loop in enumerate(loops)}

    def affine(result: Integer) -> AffineExpr:
        parts: list[AffineExpr] = []
        for monomial, weight in split_by(as_expr(result), positions).items():
            if len(monomial) > 1 or not weight.variables.isdisjoint(positions):
                raise InputError("an indexing map must be linear in the loops")
            factor = AffineConstant(formulas([Formula(weight)])[0])
            loop = AffineDim(positions[monomial[0]]) if monomial else None
            parts.append(
                factor if loop is None else loop if weight.value == 1 else AffineBinary("*", loop, factor)
            )
        total, *others = parts or [AffineConstant(0)]
        for part in others:
            total = AffineBinary("+", total, part)
        return total

    return AffineMap(count, tuple(map(affine, function(*map(Formula, loops)))))


Maps = Sequence[Callable[..., Sequence[Integer]]]


@overload
def generic(
    inputs: Sequence[Tensor],
    init: Tensor,
    maps: Maps,
    body: Callable[..., Tensor],
    iterators: Sequence[str] | None = None,
) -> Tensor: ...


@overload
def generic(
    inputs: Sequence[Tensor],
    init: Sequence[Tensor],
    maps: Maps,
    body: Callable[..., Sequence[Tensor]],
    iterators: Sequence[str] | None = None,
) -> list[Tensor]: ...


def generic(
    inputs: Sequence[Tensor],
    init: Any,
    maps: Maps,
    body: Callable[..., Any],
    iterators: Sequence[str] | None = None,
) -> Any:
    """Each of `maps`, the last for `init`, takes the loop indices and returns an operand's index.

    `body` takes one scalar of each operand. Without `iterators`, each axis of `init` is a parallel loop.
    With a list for `init`, the body returns a list, and so does this.
    """
    inits = list(init) if isinstance(init, list | tuple) else [init]
    builder, results, operands = current_builder(), list(map(_result, inits)), [*inputs, *inits]
    kinds = tuple(["parallel"] * len(inits[0].shape) if iterators is None else iterators)
    attributes = {"indexing_maps": tuple(_indexing_map(m, len(kinds)) for m in maps), "iterator_types": kinds}
    block = builder._block([operand.dtype for operand in operands], body)
    made = builder._results("linalg.generic", operands, results, attributes, (block,))
    return made[0] if isinstance(init, Tensor) else made


def index(dim: int) -> Tensor:
    """In a body, the index of that loop."""
    return current_builder()._op("linalg.index", (), known_element("index"), {"dim": dim})


def named(
    name: str,
    inputs: Sequence[Tensor],
    init: Tensor,
    *,
    strides: Sequence[Integer] | None = None,
    dilations: Sequence[Integer] | None = None,
) -> Tensor:
    """A named op, such as `conv_2d_nhwc_fhwc`. A zero point among the inputs is an `arith.constant`."""
    builder, full_name = current_builder(), named_op(name)
    operands = list(
        map(_with_rank if NAMED_OPS[full_name].loops == "*" else builder._value_of, (*inputs, init))
    )
    strides, dilations = (None if sizes is None else formulas(sizes) for sizes in (strides, dilations))
    result = Value(_result(init))
    op = expand_named(full_name, operands, result, strides=strides, dilations=dilations, location=caller())
    return _added(op, (*inputs, init))


def fill(value: Integer | float, init: Tensor) -> Tensor:
    return named("fill", [arith.constant(value, _result(init).element.name)], init)


def transpose(source: Tensor, init: Tensor, permutation: Sequence[int]) -> Tensor:
    operands = current_builder()._value_of(source), _with_rank(init)
    return _added(
        expand_transpose(*operands, Value(_result(init)), tuple(permutation), caller()), (source, init)
    )
