"""What the definition of an op works with: its operands as index functions, and a list of its conditions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from tosa_verify.ir import ElementType, IllegalOp, Op, Spec, TensorType, UnsupportedOp, Value, element_type
from tosa_verify.ir.dialect import Dialects
from tosa_verify.ir.opdefs import AttributeKind
from tosa_verify.ir.shapes import INFERRED, split_operands
from tosa_verify.ops.filling import Filling
from tosa_verify.ops.tensors import Index, Tensor, Unfolding
from tosa_verify.scalar import build
from tosa_verify.scalar.indexing import IndexArithmetic, as_condition
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import (
    YES,
    Check,
    Freedom,
    Kind,
    Open,
    Sort,
    Term,
    choice,
    constant,
    sort_of,
    subterms,
    term,
    test,
)
from tosa_verify.symbolic.logic import eq, ge, le
from tosa_verify.symbolic.terms import ONE, POISONS, TRUE, Cond, Expr, lift

LEVEL_8K_LIMIT = 8192
BOOLEAN = element_type("i1")


class Requirement(NamedTuple):
    """A condition on sizes and attributes, without which the op is illegal."""

    op: Op
    text: str
    cond: Cond
    is_assertion: bool = False

    @property
    def name(self) -> str:
        return f"{self.op.label.removeprefix('tosa.')}: {self.text}"


class BrokenCondition(IllegalOp):
    """An op that no choice of sizes makes legal."""

    def __init__(self, op: Op, condition: str) -> None:
        super().__init__(op, f"it breaks the condition: {condition}")
        self.args, self.condition = (op, condition), condition


class Meaning(NamedTuple):
    """`computed` has every tensor that running the op computes. Its own checks have the `order`.

    `ignored` are values that it uses, but on whose elements no result depends. That is only a hint for the search.
    """

    results: list[Tensor]
    requirements: list[Requirement]
    computed: list[Tensor]
    order: int
    reduces: bool
    ignored: frozenset[Value] = frozenset()


class SumOp(NamedTuple):
    """An op that forms a float sum. It may multiply the operand at the position `padded` by zero padding."""

    op: Op
    operands: Sequence[Tensor]
    padded: int | None


def evident(cond: Cond) -> bool:
    return cond is TRUE


class Setting:
    """What holds for whole graphs. `holds` answers True only for conditions that are proved.

    `counts` are the numbers of elements of the inputs. `with_freedoms` makes each choice that the specification
    leaves to an op a part of its terms. Without it, every op makes the plainest choice.
    """

    def __init__(
        self,
        spec: Spec,
        dialects: Dialects,
        assume_finite: bool = False,
        holds: Callable[[Cond], bool] = evident,
        counts: Sequence[Expr] = (),
        *,
        with_freedoms: bool = False,
    ) -> None:
        self.dialects = dialects
        self.spec, self.holds, self.with_freedoms = spec, holds, with_freedoms
        self.simplify = Simplifier(IndexArithmetic(holds, counts), assume_finite)
        self.unfolding = Unfolding()
        self.constants: dict[str, Tensor] = {}
        self.fillings: dict[Tensor, Filling] = {}
        self.sums: dict[Freedom, SumOp] = {}
        # For the trip of each parallel loop, the tensors that the loops inside it compute.
        self.parallel_bodies: dict[Expr, list[Tensor]] = {}
        # The names of the index variables that belong to one summarised loop.
        self.loop_variables: set[str] = set()
        self.serial = itertools.count(1)


def element_of(value: Value) -> ElementType:
    element = value.type.element if isinstance(value.type, TensorType) else value.type
    assert isinstance(element, ElementType)
    return element.storage


class ScalarSite:
    """An op, as far as the meaning of one element needs it.

    `part` tells it from the other ops of that order, and is None if ops have no freedoms. `point` is the index
    of the element that it is computing.
    """

    def __init__(self, op: Op, order: int, part: tuple[int, ...] | None = None, point: Index = ()) -> None:
        self.op, self.order, self.attributes = op, order, op.attributes
        self.part, self.point = part, point
        self.element = element_of(op.results[0]) if op.results else BOOLEAN
        self.sort: Sort = sort_of(self.element)

    def checked(self, text: str, condition: Term, value: Term, *, overflow: bool = False) -> Term:
        """`value`, in a run that is undefined if the condition fails or is poison."""
        return term(Kind.CHECKED, value.sort, (condition, value), Check(self.op, text, self.order, overflow))

    def disputed(self, text: str, condition: Term, value: Term) -> Term:
        """As `checked`, where the dialect's docs and its lowering disagree on whether the condition is needed."""
        return term(
            Kind.CHECKED, value.sort, (condition, value), Check(self.op, text, self.order, False, True)
        )

    def choice(self, what: Open, number: int = 0) -> Term | None:
        """What the op chooses for this element. `number` tells several choices of one kind apart."""
        return (
            None if self.part is None else choice(Freedom(what, self.order, (*self.part, number)), self.point)
        )

    def either_zero(self, value: Term, is_open: Term = YES, number: int = 0) -> Term:
        """`value`, of which a zero may have either sign. `number` tells several such values of one op apart."""
        is_negative = self.choice(Open.ZERO_SIGN, number) if value.sort.is_float else None
        return value if is_negative is None else build.either_zero(value, is_negative, is_open)

    def expect(self, text: str, holds: bool) -> None:
        """A condition on ranks or types, without which the op has no meaning at all."""
        if not holds:
            raise BrokenCondition(self.op, text)

    def unsupported(self, reason: str) -> NoReturn:
        raise UnsupportedOp(self.op, reason)


def provided(values: Sequence[Term], condition: Term = YES) -> Term:
    """`condition`, but poison if one of the `values` is."""
    for value in values:
        if value.holds & POISONS or value.latest:
            is_any = build.is_nan(value) if value.sort.is_float else build.equal(value, value)
            condition = build.select(is_any, condition, condition)
    return condition


class Context(ScalarSite):
    """One op while it is being given its meaning.

    `loop` is the point of the enclosing Linalg op, and `trips` has the trip of each enclosing loop that is summarised.
    """

    def __init__(
        self,
        op: Op,
        values: Mapping[Value, Tensor],
        setting: Setting,
        order: int,
        loop: Index | None,
        trips: Index = (),
    ) -> None:
        self.number, self.trips = (
            next(setting.serial),
            trips,
        )  # the ops of a region share their order, but not this
        super().__init__(
            op, order, (self.number,) if setting.with_freedoms else None, (*trips, *(loop or ()))
        )
        self.values, self.setting, self.spec, self.loop = values, setting, setting.spec, loop
        self.simplify = setting.simplify
        operands, self._computed = split_operands(op)
        self.operands = [values[value] for value in operands]
        self.requirements: list[Requirement] = []
        self.also_computed: list[Tensor] = []
        self.reduces = False
        self.ignored: frozenset[Value] = frozenset()

    def states(self, sorts: Sequence[Sort]) -> list[Term]:
        return build.states(sorts, self.number)

    def result(self, shape: Sequence[Expr], function: Callable[[Index], Term], position: int = 0) -> Tensor:
        def element(index: Index) -> Term:
            outer, self.point = self.point, (*self.trips, *(self.loop or ()), *index)
            try:
                return function(index)
            finally:
                self.point = outer

        return Tensor(shape, element_of(self.op.results[position]), element, self.setting.unfolding)

    def in_any_order(
        self, total: Term, number: int = 0, *, padded: int | None = None, what: Open = Open.SUM
    ) -> Term:
        """A sum, whose order the op may choose if it is one of floats. See `SumOp` for `padded`."""
        order = self.choice(what, number) if total.sort.is_float else None
        if order is None:
            return total
        self.setting.sums[order.data] = SumOp(self.op, self.operands, padded)
        return build.left_open(total, order)

    def reducing(self, extents: Sequence[Expr]) -> Index:
        """The extents of the op's reduction."""
        self.reduces = True
        return tuple(ONE if self.setting.holds(eq(extent, 1)) else extent for extent in extents)

    def require(self, text: str, cond: Cond, *, is_assertion: bool = False) -> None:
        self.requirements.append(Requirement(self.op, text, cond, is_assertion=is_assertion))

    def check_each(self, text: str, shape: Sequence[Expr], condition: Callable[[Index], Term]) -> None:
        """A check that belongs to no element of a result."""
        self.also_computed.append(Tensor(shape, BOOLEAN, lambda at: self.checked(text, condition(at), YES)))

    def demand(self, text: str, cond: Cond) -> None:
        """A condition that may depend on data."""
        if cond.reads:
            self.check_each(text, (), lambda _: test(cond))
        else:
            self.require(text, cond)

    def may_be_poison(self, value: Term) -> bool:
        """What a reduction carries does not show whether it is."""
        inside = subterms([value], lambda part: not part.variables) if self.loop is not None else ()
        return bool(value.holds & POISONS) or any(part.kind is Kind.STATE for part in inside)

    def integer(self, operand: Tensor) -> Expr:
        """A scalar that serves as a size or an index."""
        value = operand.only()
        if self.may_be_poison(value):
            self.check_each("an index or a size is not poison", (), lambda _: provided([value]))
        return self.simplify.integer(value)

    def limit(self, name: str, value: Expr, most: int = LEVEL_8K_LIMIT) -> None:
        if self.spec.level:
            self.require(f"{name} <= {most} (level {self.spec.level})", le(value, most))

    def ranks(self, **expected: tuple[Tensor, int]) -> None:
        for name, (tensor, rank) in expected.items():
            self.expect(f"{name} has rank {rank}", tensor.rank == rank)

    def same_element(self, *tensors: Tensor) -> None:
        self.expect(
            "operands and result have one element type", all(t.element == self.element for t in tensors)
        )

    def signed(self, *elements: ElementType) -> None:
        for element in elements:
            if element.kind == "uint" or element.bits == 1:
                self.unsupported(f"arithmetic on {element} is not modelled")

    def entries(self, shape: Tensor) -> list[Expr]:
        """Those of a value that is a shape."""
        sizes = [self.simplify.integer(shape.at(lift(n))) for n in range(int(shape.shape[0].value or 0))]
        if any(size.reads for size in sizes):
            self.unsupported("a size that depends on data is not modelled")
        return sizes

    def open_sizes(self, name: str, length: int | None = None) -> list[Expr | None]:
        """An attribute that lists integers, of which some may be left open."""
        items = self.attributes[name]
        if name in self._computed:
            may_be_open = self.setting.dialects[self.op.name].attributes[name].kind is AttributeKind.SIZES
            sizes = self.entries(self.values[self._computed[name]])
            items = [None if may_be_open and size.value == INFERRED else size for size in sizes]
        if not all(isinstance(item, int | Expr | None) for item in items):
            self.unsupported(f"the value of '{name}' is not a list of integers")
        self.expect(f"{name} has {length} entries", length is None or len(items) == length)
        return [None if item is None else lift(item) for item in items]

    def sizes(self, name: str, length: int | None = None) -> list[Expr]:
        items = self.open_sizes(name, length)
        self.expect(f"{name} leaves no entry open", None not in items)
        return [item for item in items if item is not None]

    def axis(self, rank: int) -> int:
        axis: Any = self.attributes["axis"]
        if not isinstance(axis, int):
            self.unsupported("the axis is not a number")
        self.expect("0 <= axis < rank", 0 <= axis < rank)
        return axis

    def single(self, name: str, tensor: Tensor) -> Tensor:
        """An operand that holds one element, such as a zero point."""
        self.expect(f"{name} has rank 1", tensor.rank <= 1)
        for size in tensor.shape:
            self.require(f"{name} has one element", eq(size, 1))
        return tensor

    def require_size(self, what: str, axis: int, size: Expr) -> None:
        least = self.setting.dialects.least_size(self.op)
        if size.range[0] < least:
            self.require(f"{what} >= {least} (axis {axis})", ge(size, least))

    def require_value(self, text: str, condition: Term) -> None:
        """A condition on an operand that holds one element."""
        self.require(text, as_condition(self.simplify(condition)))
        if condition.holds & POISONS:
            self.check_each(text, (), lambda _: condition)

    def zero_point(self, name: str, tensor: Tensor, element: ElementType) -> Callable[[], Term]:
        self.expect(f"{name} has type {element}", tensor.element == element)
        if self.single(name, tensor).element.name == "i8":
            return tensor.only
        self.require_value(f"{name} == 0 unless the type is i8", build.equal(tensor.only(), 0))
        return lambda: constant(0, tensor.sort)


Semantics = Callable[[Context], Tensor | list[Tensor]]
# Takes the site and a term for each operand, and gives a term, or a tuple of one for each result.
ScalarSemantics = Callable[..., Any]
