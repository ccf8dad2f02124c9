"""What planning an op starts from, a `Site`, and what it gives, a `Kernel`."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from math import prod
from types import EllipsisType
from typing import Any, NoReturn

import numpy as np

from tosa_verify.executor.limits import CHUNK
from tosa_verify.executor.numerics import Array, Index, Numerics, Shape, UndefinedResult
from tosa_verify.ir import ElementType, IllegalOp, Op, Spec, TensorType, UnsupportedOp, Value, element_type

LEVEL_8K_LIMIT = 8192

# What an op needs of one operand: the elements at an index, all of it (`...`) or nothing (None).
Request = Index | EllipsisType | None
Pull = Generator[Sequence[Request], Sequence[Array], Array]


@dataclass(slots=True)
class Kernel:
    """A legal op, ready to run in two ways.

    `dense` maps whole operands to the whole result. `pull` computes the elements at an index: it yields a
    request for each operand and is sent the answers. An op that combines `terms` operand elements into each
    of its own is pulled with flat, distinct points. `reads` replaces the operands where the op reads others.
    """

    shape: Shape
    dense: Callable[..., Array]
    pull: Callable[[Index], Pull]
    terms: int | None = None
    reads: tuple[Value, ...] | None = None


@dataclass(slots=True)
class Context:
    """What is known of a graph before it runs. `known` holds the single elements that need no input."""

    spec: Spec
    numerics: Numerics
    strict_types: bool
    plan: Callable[[Context, Op], Kernel]
    shapes: dict[Value, Shape] = field(default_factory=dict)
    known: dict[Value, Array] = field(default_factory=dict)


def element_of(value: Value) -> ElementType:
    element = value.type.element if isinstance(value.type, TensorType) else value.type
    return element.storage if isinstance(element, ElementType) else element_type(element.text)


class Site:
    """One op with its operands' shapes and types, and the checks that many ops share."""

    __slots__ = ("attributes", "context", "elements", "numerics", "op", "result", "shapes")

    def __init__(self, context: Context, op: Op) -> None:
        self.context = context
        self.numerics = context.numerics
        self.op = op
        self.attributes = op.attributes
        self.shapes = [context.shapes[operand] for operand in op.operands]
        self.elements = [element_of(operand) for operand in op.operands]
        self.result = element_of(op.results[0])

    @property
    def mnemonic(self) -> str:
        return self.op.name.partition(".")[2]

    def store(self, values: Any) -> Array:
        return self.numerics.store(values, self.result)

    def illegal(self, condition: str, found: str) -> NoReturn:
        raise IllegalOp(self.op, f"{condition}, but {found}")

    def unsupported(self, reason: str) -> NoReturn:
        raise UnsupportedOp(self.op, reason)

    def require(self, holds: Any, condition: str, values: Any) -> None:
        """A REQUIRE of the spec, on every element. `values` are shown where it fails."""
        if not np.asarray(holds).all():
            failed, shown = np.broadcast_arrays(np.logical_not(holds), values)
            raise UndefinedResult(self.op, f"{condition}, but one is {shown[failed][0]}")

    def at_least(self, name: str, value: int, lowest: int) -> None:
        if value < lowest:
            self.illegal(f"{name} >= {lowest}", f"{name} = {value}")

    def equal(self, name: str, value: object, other_name: str, other: object) -> None:
        if value != other:
            self.illegal(f"{name} == {other_name}", f"{name} = {value} and {other_name} = {other}")

    def level_check(self, name: str, value: int, limit: int = LEVEL_8K_LIMIT) -> None:
        if self.context.spec.level and value > limit:
            self.illegal(f"{name} <= {limit} at level {self.context.spec.level}", f"{name} = {value}")

    def ranked(self, position: int, name: str, rank: int) -> Shape:
        shape = self.shapes[position]
        if len(shape) != rank:
            self.illegal(f"{name} has rank {rank}", f"its shape is {list(shape)}")
        return shape

    def integers(self, name: str, length: int) -> tuple[Any, ...]:
        values = tuple(self.attributes[name])
        if len(values) != length:
            self.illegal(f"{name} has {length} entries", f"{name} = {list(values)}")
        return values

    def axis(self) -> int:
        axis, rank = self.attributes["axis"], len(self.shapes[0])
        if not 0 <= axis < rank:
            self.illegal("0 <= axis < rank", f"axis = {axis} and rank = {rank}")
        return int(axis)

    def choice(self, name: str, *known: str) -> str:
        value = self.attributes[name]
        if value not in known:
            self.unsupported(f"{name} = {value} is not modelled")
        return str(value)

    def extremum(self, *, largest: bool) -> np.ufunc:
        """The maximum or minimum that `nan_mode` asks for."""
        if self.choice("nan_mode", "PROPAGATE", "IGNORE") == "IGNORE":
            return np.fmax if largest else np.fmin
        return np.maximum if largest else np.minimum

    def types_hold(self, holds: bool, condition: str) -> None:
        if not holds:
            operands = ", ".join(element.name for element in self.elements)
            self.illegal(condition, f"the types are ({operands}) -> {self.result.name}")

    def same_types(self, *positions: int) -> None:
        same = all(self.elements[position] == self.result for position in positions)
        self.types_hold(same, "operands and result have one element type")

    def no_unsigned(self) -> None:
        for element in (*self.elements, self.result):
            if element.kind == "uint":
                self.unsupported(f"arithmetic on the unsigned type {element.name} is not modelled")

    def single(self, position: int, name: str, element: ElementType | None = None) -> None:
        if prod(self.shapes[position]) != 1:
            self.illegal(f"{name} has one element", f"its shape is {list(self.shapes[position])}")
        if self.context.strict_types and name != "pad_const":  # that one had rank 0 before spec 1.0
            self.ranked(position, name, 1)
        if element is not None and self.elements[position] != element:
            self.illegal(f"{name} has type {element.name}", f"its type is {self.elements[position].name}")

    def known(self, position: int) -> Array | None:
        return self.context.known.get(self.op.operands[position])

    def known_integer(self, position: int) -> int:
        """An operand on which a shape depends."""
        self.types_hold(
            self.elements[position].name == "index" and not self.shapes[position], "a size is an index"
        )
        value = self.known(position)
        if value is None:
            self.unsupported("a size that does not follow from the inputs' shapes is not modelled")
        return int(value.item())

    def zero_point(self, position: int, name: str, element: ElementType) -> Callable[[Array], int]:
        """Check a zero point as far as it is known. The result checks and reads it when the op runs."""
        self.single(position, name, element)

        def read(operand: Array) -> int:
            value = operand.item()
            if value != 0 and element.bits != 8:
                self.illegal(f"{name} == 0 unless the type is i8", f"{name} = {value} for {element.name}")
            return int(value)

        if (known := self.known(position)) is not None:
            read(known)
        return read


Planner = Callable[[Site], Kernel]


def dense_by_pulling(kernel: Kernel, operands: Sequence[Array]) -> Array:
    """The whole result of an op that has no faster way, a bounded number of points at a time."""
    size, step = prod(kernel.shape), max(1, CHUNK // (kernel.terms or 1))
    pieces = []
    for start in range(0, size, step):
        offsets = np.arange(start, min(start + step, size))
        pull = kernel.pull(np.unravel_index(offsets, kernel.shape))
        requests = next(pull)
        try:
            while True:
                pairs = zip(operands, requests, strict=True)
                requests = pull.send([operand if at is None else operand[at] for operand, at in pairs])
        except StopIteration as finished:
            pieces.append(finished.value)
    return np.concatenate(pieces).reshape(kernel.shape)


def moved(shape: Shape, dense: Callable[[Array], Array], source: Callable[[Index], Index]) -> Kernel:
    """The kernel of an op whose every element is one element of its operand."""

    def pull(index: Index) -> Pull:
        return (yield [source(index)])[0]

    return Kernel(shape, dense, pull)


def generated(shape: Shape, dense: Callable[[], Array], at: Callable[[Index], Array]) -> Kernel:
    """The kernel of an op that reads no operand's elements."""

    def pull(index: Index) -> Pull:
        yield []
        return at(index)

    return Kernel(shape, dense, pull, reads=())


def pointwise(shape: Shape, function: Callable[..., Array], shapes: Sequence[Shape | None]) -> Kernel:
    """The kernel of `function` on operands that broadcast. One whose shape is None is passed whole."""

    def request(index: Index, operand: Shape | None) -> Request:
        if operand is None:
            return ...
        aligned = zip(index[len(index) - len(operand) :], operand, strict=True)
        return tuple(axis if size > 1 else np.zeros((), np.int64) for axis, size in aligned)

    def pull(index: Index) -> Pull:
        return function(*(yield [request(index, operand) for operand in shapes]))

    return Kernel(shape, function, pull)
