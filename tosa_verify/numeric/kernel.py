"""What planning an op gives, a `Kernel`, and the ways to build the common kinds of kernel."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from tosa_verify.ir import (
    Op,
    Value,
)
from tosa_verify.numeric.limits import CHUNK
from tosa_verify.numeric.numerics import Array, ArrayIndex, Shape
from tosa_verify.numeric.poison import alike

# What an op needs of one operand: the elements at an index, all of it (`...`) or nothing (None).
Request = ArrayIndex | EllipsisType | None
Pull = Generator[Sequence[Request], Sequence[Array], Array]


@dataclass(slots=True)
class Kernel:
    """A legal op, ready to run in two ways.

    `dense` maps whole operands to the whole result. `pull` computes the elements at an index: it yields a
    request for each operand and is sent the answers. An op that combines `terms` operand elements into each
    of its own is pulled with flat, distinct points; one without `pull` is computed whole. `reads` replaces the
    operands where the op reads others. A scalar op that `may_fail` runs even if its result is not used.
    An op without `pull` may have `focused`, which takes an index and the whole operands, and computes only the elements
    at that index. It is for an op that is too slow to compute whole.
    """

    shape: Shape
    dense: Callable[..., Array]
    pull: Callable[[ArrayIndex], Pull] | None
    terms: int | None = None
    reads: tuple[Value, ...] | None = None
    may_fail: bool = False
    has_effect: bool = False
    focused: Callable[..., Array] | None = None

    @property
    def work(self) -> int:
        """What `dense` costs, in elements. The terms of a sum are much cheaper than that."""
        return prod(self.shape) * (1 + (self.terms or 0) // 16)


class Step(NamedTuple):
    """How one result of an op is computed. An op without results has one that nothing reads."""

    op: Op
    kernel: Kernel
    reads: tuple[Value, ...]
    result: Value


def dense_by_pulling(kernel: Kernel, operands: Sequence[Array]) -> Array:
    """The whole result of an op that has no faster way, a bounded number of points at a time."""
    size, step = prod(kernel.shape), max(1, CHUNK // (kernel.terms or 1))
    pieces = []
    assert kernel.pull is not None
    for start in range(0, size, step):
        offsets = np.arange(start, min(start + step, size))
        pull = kernel.pull(np.unravel_index(offsets, kernel.shape) if kernel.shape else ())
        requests = next(pull)
        try:
            while True:
                pairs = zip(operands, requests, strict=True)
                requests = pull.send([operand if at is None else operand[at] for operand, at in pairs])
        except StopIteration as finished:
            pieces.append(finished.value)
    return np.concatenate(alike(*pieces), axis=None).reshape(kernel.shape)


def moved(
    shape: Shape, dense: Callable[[Array], Array], source: Callable[[ArrayIndex], ArrayIndex]
) -> Kernel:
    """The kernel of an op whose every element is one element of its operand."""

    def pull(index: ArrayIndex) -> Pull:
        return (yield [source(index)])[0]

    return Kernel(shape, dense, pull)


def unchanged(shape: Shape, value: Value) -> Kernel:
    """The kernel of a result that is `value`."""
    return replace(moved(shape, lambda values: values, lambda index: index), reads=(value,))


def together(
    shapes: Sequence[Shape], run: Callable[..., Sequence[Array]], reads: tuple[Value, ...], has_effect: bool
) -> list[Kernel]:
    """The kernels of results that `run` computes at once. It runs once for all that get the same operands."""
    waiting: dict[int, Array] = {}
    given: list[Array] = []

    def result(position: int, *operands: Array) -> Array:
        same = has_effect or all(a is b for a, b in zip(given, operands, strict=False))
        if position == 0 or position not in waiting or not same:
            waiting.update(enumerate(run(*operands) or [np.ones((), np.bool_)]))
            given[:] = operands
        values = waiting.pop(position)
        if not waiting:
            given.clear()
        return values

    return [
        Kernel(shape, partial(result, position), None, None, reads, may_fail=True, has_effect=has_effect)
        for position, shape in enumerate(shapes or [()])
    ]


def generated(shape: Shape, dense: Callable[[], Array], at: Callable[[ArrayIndex], Array]) -> Kernel:
    """The kernel of an op that reads no operand's elements."""

    def pull(index: ArrayIndex) -> Pull:
        yield []
        return at(index)

    return Kernel(shape, dense, pull, reads=())


def pointwise(shape: Shape, function: Callable[..., Array], shapes: Sequence[Shape | None]) -> Kernel:
    """The kernel of `function` on operands that broadcast. One whose shape is None is passed whole."""

    def request(index: ArrayIndex, operand: Shape | None) -> Request:
        if operand is None:
            return ...
        aligned = zip(index[len(index) - len(operand) :], operand, strict=True)
        return tuple(axis if size > 1 else np.zeros((), np.int64) for axis, size in aligned)

    def pull(index: ArrayIndex) -> Pull:
        return function(*(yield [request(index, operand) for operand in shapes]))

    return Kernel(shape, function, pull)


DONE = np.ones((), np.bool_)


def effect_kernel(shape: Shape, run: Callable[..., Array]) -> Kernel:
    return Kernel(shape, run, None, has_effect=True)
