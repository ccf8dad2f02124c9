"""What the definition of an op works with: its operands as index functions, and a list of its conditions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from tosa_verify.ir import ElementType, IllegalOp, Op, Spec, TensorType, UnsupportedOp, Value
from tosa_verify.ops.arithmetic import Arithmetic
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.logic import eq, le, ne
from tosa_verify.symbolic.terms import TRUE, ZERO, Cond, Expr, lift

Index = tuple[Expr, ...]
LEVEL_8K_LIMIT = 8192
LEVEL_8K_RANK = 6
# Turns the text of a condition into the reason why an op is illegal.
DENIAL = "it is not so that "


@dataclass(eq=False, slots=True)
class Tensor:
    """A shape and a function from an index to the element there. A scalar is a tensor of rank 0.

    The function means something only for indices in bounds. `depth` counts the reductions nested in it.
    """

    shape: Index
    element: ElementType
    function: Callable[[Index], Expr]
    depth: int = 0
    _known: dict[Index, Expr] = field(default_factory=dict)

    @property
    def rank(self) -> int:
        return len(self.shape)

    def at(self, *index: Expr) -> Expr:
        index = tuple(ZERO if size.value == 1 else i for i, size in zip(index, self.shape, strict=True))
        if index not in self._known:
            self._known[index] = self.function(index)
        return self._known[index]

    def only(self) -> Expr:
        """The element of a tensor that has just one."""
        return self.at(*[ZERO] * self.rank)


@dataclass(frozen=True, slots=True)
class Requirement:
    op: Op
    text: str
    cond: Cond

    @property
    def name(self) -> str:
        return f"{self.op.label.removeprefix('tosa.')}: {self.text}"


def evident(cond: Cond) -> bool:
    return cond is TRUE


@dataclass(slots=True)
class Setting:
    """What holds for a whole graph. `holds` answers True only for conditions that are proved."""

    spec: Spec
    assume_finite: bool = False
    holds: Callable[[Cond], bool] = evident
    # Dense constants by content, so that equal ones in two graphs are one unknown.
    constants: dict[Any, Tensor] = field(default_factory=dict)


class Context:
    """One op while it is being given its meaning."""

    def __init__(
        self, op: Op, values: Mapping[Value, Tensor], setting: Setting, loop: Index | None = None
    ) -> None:
        """`loop` is the point of the enclosing `linalg.generic`, for an op in its body."""
        self.op = op
        self.values = values
        self.setting = setting
        self.spec = setting.spec
        self.loop = loop
        self.operands = [values[value] for value in op.operands]
        self.requirements: list[Requirement] = []
        self.depth = max((values[value].depth for value in op.uses()), default=0)
        self.declared = op.results[0].type
        element = self.declared.element if isinstance(self.declared, TensorType) else self.declared
        assert isinstance(element, ElementType)
        self.element = element.storage

    def arithmetic(self, element: ElementType | None = None) -> Arithmetic:
        return Arithmetic(element or self.element, self.setting.assume_finite, self.setting.holds)

    def result(self, shape: Sequence[Expr], function: Callable[[Index], Expr]) -> Tensor:
        return Tensor(tuple(shape), self.element, function, self.depth)

    def box(self, extents: Sequence[Expr]) -> Index:
        """Variables to reduce over. Naming them by depth keeps nested reductions from sharing one."""
        self.depth += 1
        return tuple(
            ZERO if self.is_one(extent) else index_variable(f"#k{self.depth}.{axis}", extent)
            for axis, extent in enumerate(extents)
        )

    def is_one(self, size: Expr) -> bool:
        return self.setting.holds(eq(size, 1))

    def require(self, text: str, cond: Cond) -> None:
        self.requirements.append(Requirement(self.op, text, cond))

    def limit(self, name: str, value: Expr) -> None:
        if self.spec.level:
            self.require(f"{name} <= {LEVEL_8K_LIMIT} (level {self.spec.level})", le(value, LEVEL_8K_LIMIT))

    def insist(self, text: str, holds: bool) -> None:
        """A condition on ranks or types, without which the op has no meaning at all."""
        if not holds:
            raise IllegalOp(self.op, DENIAL + text)

    def unsupported(self, reason: str) -> NoReturn:
        raise UnsupportedOp(self.op, reason)

    def ranks(self, **expected: tuple[Tensor, int]) -> None:
        for name, (tensor, rank) in expected.items():
            self.insist(f"{name} has rank {rank}", tensor.rank == rank)

    def same_element(self, *tensors: Tensor) -> None:
        self.insist(
            "operands and result have one element type", all(t.element == self.element for t in tensors)
        )

    def divisor(self, value: Expr) -> Expr:
        """Dividing an integer by zero is undefined even if the quotient is never used, which is not modelled."""
        if value.range[0] <= 0 <= value.range[1] and (value.reads or not self.setting.holds(ne(value, 0))):
            self.unsupported("a division by a value that may be zero is not modelled")
        return value

    def signed(self, *elements: ElementType) -> None:
        for element in elements:
            if element.kind == "uint" or element.bits == 1:
                self.unsupported(f"arithmetic on {element} is not modelled")

    def open_sizes(self, name: str, length: int | None = None) -> list[Expr | None]:
        """An attribute that lists integers, of which some may be left open."""
        items = self.op.attributes[name]
        if not isinstance(items, tuple) or not all(isinstance(item, int | Expr | None) for item in items):
            self.unsupported(f"the value of '{name}' is not a list of integers")
        self.insist(f"{name} has {length} entries", length is None or len(items) == length)
        return [None if item is None else lift(item) for item in items]

    def sizes(self, name: str, length: int | None = None) -> list[Expr]:
        items = self.open_sizes(name, length)
        self.insist(f"{name} leaves no entry open", None not in items)
        return [item for item in items if item is not None]

    def choice(self, name: str, *known: Any) -> Any:
        value = self.op.attributes[name]
        if not any(type(value) is type(option) and value == option for option in known):
            self.unsupported(f"{name} = {value} is not modelled")
        return value

    def axis(self, rank: int) -> int:
        axis = self.op.attributes["axis"]
        if not isinstance(axis, int):
            self.unsupported("the axis is not a number")
        self.insist("0 <= axis < rank", 0 <= axis < rank)
        return axis

    def single(self, name: str, tensor: Tensor, element: ElementType) -> Expr:
        """The value of an operand that holds one element, such as a zero point."""
        self.insist(f"{name} has type {element}", tensor.element == element)
        self.insist(f"{name} has rank 1", tensor.rank <= 1)
        for size in tensor.shape:
            self.require(f"{name} has one element", eq(size, 1))
        return tensor.only()

    def zero_point(self, name: str, tensor: Tensor, element: ElementType) -> Expr:
        value = self.arithmetic(element).operand(self.single(name, tensor, element))
        if element.name == "i8":
            return value
        self.require(f"{name} == 0 unless the type is i8", eq(value, 0))
        return ZERO


Semantics = Callable[[Context], Tensor]
SEMANTICS: dict[str, Semantics] = {}


def defines(*names: str) -> Callable[[Semantics], Semantics]:
    def register(function: Semantics) -> Semantics:
        SEMANTICS.update(dict.fromkeys(names, function))
        return function

    return register
