"""Shapes, broadcasting and elementwise maps, as several definitions need them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tosa_verify.dialects.tflite.declaring import Call, Way, require
from tosa_verify.rules import arith, linalg, tensor, tosa
from tosa_verify.rules.builder import Tensor, number_or_formula
from tosa_verify.rules.formula import Integer, maximum
from tosa_verify.tflite.model import Array


def sizes(x: Tensor) -> list[Integer]:
    """Its shape, with a plain number for each static size."""
    return [int(size) if isinstance(number_or_formula(size), int) else size for size in x.shape]


def is_one(size: Integer) -> bool:
    return isinstance(size, int) and size == 1


def axis_of(number: int, rank: int) -> int:
    """A negative axis counts from the end."""
    require(-rank <= number < rank, f"there is no axis {number} at rank {rank}")
    return int(number) % rank


def require_rank(x: Tensor, rank: int, what: str = "input") -> None:
    require(len(x.shape) == rank, f"its {what} has rank {len(x.shape)}, not {rank}")


def splat(value: float, like: Tensor, dtype: str | None = None) -> Tensor:
    """A constant that broadcasts against `like`."""
    return tosa.const(value, [1] * len(like.shape), dtype or like.dtype)


def with_rank(x: Tensor, rank: int) -> Tensor:
    return x if len(x.shape) == rank else tosa.reshape(x, [1] * (rank - len(x.shape)) + sizes(x))


def same_rank(*operands: Tensor) -> list[Tensor]:
    """TFLite broadcasts as numpy does, and TOSA only between tensors of one rank."""
    rank = max(len(x.shape) for x in operands)
    return [with_rank(x, rank) for x in operands]


def part(x: Tensor, axis: int, start: Integer, size: Integer) -> Tensor:
    shape = sizes(x)
    if isinstance(shape[axis], int) and size == shape[axis]:
        return x
    starts = [start if each == axis else 0 for each in range(len(shape))]
    return tosa.slice(x, starts, [*shape[:axis], size, *shape[axis + 1 :]])


def each(body: Callable[..., Tensor], dtype: str, *operands: Tensor) -> Tensor:
    """`body` on the scalars of `operands`, where a static size of 1 broadcasts."""
    aligned = same_rank(*operands)
    shapes = [sizes(x) for x in aligned]
    shape = [maximum(*column) for column in zip(*shapes, strict=True)]

    def reading(own: Sequence[Integer]) -> Callable[..., list[Integer]]:
        return lambda *loops: [0 if is_one(size) else loop for loop, size in zip(loops, own, strict=True)]

    maps = [*map(reading, shapes), lambda *loops: list(loops)]
    return linalg.generic(aligned, tensor.empty(shape, dtype), maps, lambda *scalars: body(*scalars[:-1]))


def take(x: Tensor, axis: int, indices: Tensor) -> Tensor:
    """As `numpy.take`. An index outside the axis leaves the result undefined."""
    count, shape = len(indices.shape), sizes(x)
    result = [*shape[:axis], *sizes(indices), *shape[axis + 1 :]]

    def element(index: Tensor, _: Tensor) -> Tensor:
        before = [linalg.index(loop) for loop in range(axis)]
        after = [linalg.index(loop) for loop in range(axis + count, len(result))]
        return tensor.extract(x, [*before, arith.index_cast(index, "index"), *after])

    maps: list[Callable[..., Any]] = [lambda *loops: loops[axis : axis + count], lambda *loops: loops]
    return linalg.generic([indices], tensor.empty(result, x.dtype), maps, element)


def all_values(dtype: str) -> Array:
    """Each value of `i8` or `i16`, in the order that `tabulated` wants."""
    half = 1 << (int(dtype[1:]) - 1)
    return np.arange(-half, half)


def tabulated(x: Tensor, results: Array) -> Tensor:
    """The function that gives `results` on `all_values`, saturated to the type of `x`."""
    half = len(results) // 2
    table = tosa.const(np.clip(results, -half, half - 1).astype(np.int64), dtype=x.dtype)
    if x.dtype == "i8":
        return tosa.table(x, table)
    return take(table, 0, tosa.add(tosa.cast(x, "i32"), splat(half, x, "i32")))


def divided(x: Tensor, divisor: int, call: Call) -> Tensor:
    """A float divided by a constant, whose reciprocal may be rounded first."""
    is_power_of_two = divisor.bit_count() == 1
    if is_power_of_two or call.choose(Way.EXACT_CONSTANT, Way.ROUNDED_CONSTANT) is Way.ROUNDED_CONSTANT:
        return tosa.mul(x, splat(1 / divisor, x))
    return each(lambda value: arith.divf(value, arith.constant(divisor, "f32")), "f32", x)
