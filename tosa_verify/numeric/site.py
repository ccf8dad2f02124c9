"""What planning one op starts from: a `Site`, with the checks that many ops share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NoReturn

import numpy as np

from tosa_verify.ir import (
    ElementType,
    IllegalOp,
    Op,
    TensorType,
    UnsupportedOp,
    Value,
    element_type,
)
from tosa_verify.ir.opdefs import AttributeKind
from tosa_verify.ir.shapes import INFERRED, split_operands
from tosa_verify.numeric.bounding import Unsettled
from tosa_verify.numeric.bounds import causes_of
from tosa_verify.numeric.declared_types import admits, stored_element
from tosa_verify.numeric.kernel import Kernel, Step, pointwise
from tosa_verify.numeric.leeway import UNKNOWN, Arithmetic, Leeway
from tosa_verify.numeric.modes import Choices
from tosa_verify.numeric.numerics import Array, Numerics, Shape, UndefinedResult
from tosa_verify.numeric.planning import OpenSize, Planning
from tosa_verify.numeric.poison import OPEN, compress, is_marked, mark, split, spread, worst

LEVEL_8K_LIMIT = 8192


class Site:
    """One op with its operands' shapes and types, and the checks that many ops share."""

    __slots__ = (
        "attributes",
        "context",
        "elements",
        "leeway",
        "numerics",
        "op",
        "operands",
        "result",
        "shapes",
    )

    def __init__(self, context: Planning, op: Op) -> None:
        self.context = context
        mode = context.mode
        wraps = mode.wrapping if isinstance(mode.wrapping, bool) else op in mode.wrapping
        self.numerics = Numerics(mode.exact, wraps, mode.choices.order)
        self.op = op
        self.attributes = op.attributes
        self.operands, computed = split_operands(op)
        for name, shape in computed.items():
            may_be_open = context.dialects[op.name].attributes[name].kind is AttributeKind.SIZES
            sizes = tuple(None if may_be_open and n == INFERRED else n for n in self.known_sizes(shape))
            self.attributes = {**self.attributes, name: sizes}
        self.shapes = [context.shapes[operand] for operand in self.operands]
        self.elements = [stored_element(operand) for operand in self.operands]
        self.result = stored_element(op.results[0]) if op.results else element_type("i1")
        self.leeway: Leeway | None = None
        if mode.bounding is not None:
            may_be_folded = (
                self.follows_tosa and self.operands and context.constants.issuperset(self.operands)
            )
            self.leeway = Leeway(mode.bounding, self.result, self.elements[0] if may_be_folded else None)

    @property
    def follows_tosa(self) -> bool:
        return self.context.dialects.follows_tosa(self.op)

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

    def poison(self, condition: str) -> Callable[[Array, Any], Array]:
        """A function that makes values poison where `condition` does not hold."""
        self.context.causes.append((self.op, condition))
        cause = np.uint32(len(self.context.causes))
        return lambda values, holds: (
            values if np.all(holds) else mark(values, np.where(holds, np.uint32(0), cause))
        )

    def sound(self, operand: Array, what: str) -> Array:
        """An operand in which poison makes the whole run undefined."""
        if not is_marked(operand):
            return operand
        values, causes = split(operand)
        if cause := causes.max():
            if cause == OPEN:
                raise Unsettled
            origin, condition = self.context.causes[cause - 1]
            raise UndefinedResult(self.op, f"{what} is poison, which {origin.label} gives unless {condition}")
        return values

    def whole(self, operands: Sequence[Array]) -> tuple[list[Array], Array]:
        """The values of operands on which every element of the result depends, and the cause of their poison."""
        parts = [split(operand) for operand in operands]
        if any(causes.any() and not causes.all() for _, causes in parts):
            self.unsupported("poison in a part of this op's table is not modelled")
        return [values for values, _ in parts], worst(*(causes.max() for _, causes in parts))

    def must_be_settled(self, causes: Array) -> None:
        """For operands on which the op has a REQUIRE: one that may be anything may also break it."""
        if self.leeway is not None and causes.max() == OPEN:
            raise Unsettled

    def meets(self, choice: str) -> Choices:
        """Notes that the field of this name matters to the run."""
        self.context.state.choices_met.add(choice)
        return self.context.mode.choices

    def either_zero(self, result: Array, where: Any = True, choice: str = "zero") -> Array:
        """A result whose zeros have the sign that this run chooses, in that field of `Choices`."""
        if result.dtype.kind != "f" or result.all() or (zero := getattr(self.meets(choice), choice)) is None:
            return result
        return np.where((result == 0) & where, result.dtype.type(zero), result)

    def elementwise(
        self,
        shape: Shape,
        function: Callable[..., Array],
        shapes: Sequence[Shape | None],
        result: ElementType | None = None,
        arithmetic: Arithmetic = UNKNOWN,
    ) -> Kernel:
        """As `pointwise`, for an op whose result is poison wherever an operand is. `function` sees none."""
        element = result or self.result
        leeway = self.leeway and self.leeway.for_type(element)
        broadcasts = [each is not None for each in shapes]
        is_tosa_integer = self.follows_tosa and element.is_integer and element.bits > 1

        def apply(*operands: Array) -> Array:
            if leeway is not None:
                return leeway.elementwise(function, operands, broadcasts, arithmetic)
            return np.asarray(function(*operands))

        def around_poison(*operands: Array) -> Array:
            if not any(map(is_marked, operands)):
                return apply(*operands)
            pairs = list(zip(operands, broadcasts, strict=True))
            _, everywhere = self.whole([x for x, varies in pairs if not varies])
            causes = worst(everywhere, *(causes_of(x) for x, varies in pairs if varies))
            if is_tosa_integer or arithmetic.requires:
                self.must_be_settled(causes)
            pairs = [(x if varies and leeway else split(x)[0], varies) for x, varies in pairs]
            if not causes.any():
                return apply(*(x for x, _ in pairs))
            extent = np.broadcast_shapes(*(x.shape for x, varies in pairs if varies))
            lanes = np.broadcast_to(causes == 0, extent)
            if not lanes.any():
                return mark(np.zeros(extent, self.numerics.dtype(element)), causes)
            sound = (compress(lanes, x) if varies else x for x, varies in pairs)
            return mark(spread(lanes, apply(*sound)), causes)

        return pointwise(shape, around_poison, shapes)

    def declares(self, value: Value, shape: Shape) -> None:
        if not admits(value.type, shape):
            what, computed = (
                "the result" if value in self.op.results else "an argument",
                stored_element(value),
            )
            self.illegal(
                f"{what} must have the type {TensorType(computed, shape)}", f"it is declared as {value.type}"
            )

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

    def extremum(self, *, largest: bool) -> np.ufunc:
        """The maximum or minimum that `nan_mode` asks for."""
        if self.attributes["nan_mode"] == "IGNORE":
            return np.fmax if largest else np.fmin
        return np.maximum if largest else np.minimum

    def types_hold(self, holds: bool, condition: str) -> None:
        if not holds:
            operands = ", ".join(element.name for element in self.elements)
            self.illegal(condition, f"the types are ({operands}) -> {self.result.name}")

    def no_unsigned(self) -> None:
        for element in (*self.elements, self.result):
            if element.kind == "uint":
                self.unsupported(f"arithmetic on the unsigned type {element.name} is not modelled")

    def single(self, position: int, name: str) -> None:
        if prod(self.shapes[position]) != 1:
            self.illegal(f"{name} has one element", f"its shape is {list(self.shapes[position])}")

    def known(self, position: int) -> Array | None:
        return self.context.known.get(self.operands[position])

    def known_sizes(self, shape: Value) -> list[int]:
        """The entries of a value that is a shape."""
        if shape not in self.context.known:
            self.unsupported("a size that does not follow from the inputs' shapes is not modelled")
        return list(self.context.known[shape].tolist())

    def known_integer(self, position: int) -> int:
        """An operand on which a shape depends."""
        value = self.known(position)
        if value is None:
            reason = "a size that does not follow from the inputs' shapes is not modelled"
            raise OpenSize(self.op, reason, self.operands[position])
        return int(value.item())

    def zero_point(self, position: int, name: str, element: ElementType) -> Callable[[Array], int]:
        """Check a zero point as far as it is known. The result checks and reads it when the op runs."""
        self.single(position, name)

        def read(operand: Array) -> int:
            value = operand.item()
            if value != 0 and (element.bits != 8 or element.is_float):
                self.illegal(f"{name} == 0 unless the type is i8", f"{name} = {value} for {element.name}")
            return int(value)

        if (known := self.known(position)) is not None:
            read(known)
        return read


# A kernel for each result. Steps before them are those of ops that take this one's place.
Planner = Callable[[Site], Kernel | Sequence[Kernel | Step]]


def check_division(site: Site, left: Array, right: Array) -> None:
    site.require(right != 0, "a divisor is not 0", right)
    lowest = -(1 << (site.result.bits - 1))
    site.require((left != lowest) | (right != -1), f"a dividend over -1 is not {lowest}", left)
