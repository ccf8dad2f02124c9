"""What planning an op starts from, a `Site`, and what it gives, a `Kernel`."""

from __future__ import annotations

from collections.abc import Callable, Container, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from types import EllipsisType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from tosa_verify.ir import (
    ElementType,
    IllegalOp,
    Op,
    Spec,
    TensorType,
    Type,
    UnsupportedOp,
    Value,
    element_type,
)
from tosa_verify.ir.dialect import Dialects
from tosa_verify.ir.microscaling import held_as
from tosa_verify.ir.opdefs import AttributeKind
from tosa_verify.ir.shapes import INFERRED, split_operands
from tosa_verify.numeric.bounds import causes_of
from tosa_verify.numeric.leeway import UNKNOWN, Arithmetic, Bounding, Leeway, Unsettled
from tosa_verify.numeric.limits import CHUNK, LOOP_WORK_LIMIT, TRIP_LIMIT, TooLarge
from tosa_verify.numeric.numerics import Array, ArrayIndex, Numerics, Shape, UndefinedResult
from tosa_verify.numeric.poison import OPEN, alike, compress, is_marked, mark, split, spread, worst
from tosa_verify.numeric.races import Accesses

LEVEL_8K_LIMIT = 8192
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
    """

    shape: Shape
    dense: Callable[..., Array]
    pull: Callable[[ArrayIndex], Pull] | None
    terms: int | None = None
    reads: tuple[Value, ...] | None = None
    may_fail: bool = False
    has_effect: bool = False

    @property
    def work(self) -> int:
        """What `dense` costs, in elements. The terms of a sum are much cheaper than that."""
        return prod(self.shape) * (1 + (self.terms or 0) // 16)


class OpenSize(UnsupportedOp):
    """A shape depends on a scalar `value` that is not known before the run. In a loop it can wait for the run."""

    def __init__(self, op: Op, reason: str, value: Value) -> None:
        super().__init__(op, reason)
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenSize, (self.op, self.reason, self.value)


class Step(NamedTuple):
    """How one result of an op is computed. An op without results has one that nothing reads."""

    op: Op
    kernel: Kernel
    reads: tuple[Value, ...]
    result: Value


class Choices(NamedTuple):
    """One way to settle what the specification leaves open. A real implementation may behave so.

    `zero` is what a maximum, minimum or clamp gives if that is zero. With `early_bias`, a convolution adds its bias
    before it narrows the sum. `order` is that of float sums, as in `Numerics`. With `nan_garbage`, a float
    `tensor.empty` holds NaN.
    """

    zero: float | None = None
    early_bias: bool = False
    order: int = 0
    nan_garbage: bool = False


class Mode(NamedTuple):
    """How a graph runs.

    With `exact`, floats are float64 and are never rounded to their type. `wrapping` says in which ops, or
    whether in all, an integer sum that overflows wraps. With `strict_types`, element types must be among those
    that the spec lists. `trips` limits the loops whose length depends on the inputs' values, and
    `loop_work` what one `scf.for` may cost with the loops in it, as `Kernel.work` counts. With
    `whole_powers`, tosa.pow takes a negative base to a whole exponent, as LLVM's lowering does. With
    `bounding`, each result holds all that the program may give, and not only what it gives under `choices`.
    `watch` may put a kernel of its own around each op's.
    Without `microscaling`, an op on such a type is unsupported, since no leeway models its accuracy.
    """

    exact: bool = False
    wrapping: bool | Container[Op] = False
    strict_types: bool = False
    bounding: Bounding | None = None
    trips: int = TRIP_LIMIT
    whole_powers: bool = False
    microscaling: bool = False
    choices: Choices = Choices()
    watch: Callable[[Op, Kernel], Kernel] | None = None
    loop_work: int = LOOP_WORK_LIMIT


class State:
    """What changes during one run. `choices_met` names the fields of `Choices` that have mattered to any run.

    `loop_work` is what the loops of all runs have cost. The code that runs now will run about `repeats` times.
    """

    def __init__(self) -> None:
        self.loop_work, self.repeats = 0, 1.0
        self.choices_met: set[str] = set()
        self.clear()

    def clear(self) -> None:
        self.variables: dict[str, Array] = {}
        self.unforeseen_trips = 0


@dataclass(slots=True)
class Planning:
    """What is known of a graph before it runs. `known` holds the shapes and single elements that need no input.

    `constants` are the values of any size that need none, in a run that computes bounds.
    `causes` has each op and condition that may make poison. In a `conditional` region an op may never run.
    `in_place` has the versions of each tensor that a loop carries in one array, which an insertion overwrites. With
    each go the records of the parallel loops that are now running on it, which must hear of every access.
    """

    spec: Spec
    dialects: Dialects
    mode: Mode
    variables: Mapping[str, tuple[TensorType, Any]]
    plan: Callable[[Planning, Op], list[Step]]
    shapes: dict[Value, Shape] = field(default_factory=dict)
    known: dict[Value, Array] = field(default_factory=dict)
    constants: set[Value] = field(default_factory=set)
    causes: list[tuple[Op, str]] = field(default_factory=list)
    state: State = field(default_factory=State)
    conditional: bool = False
    depth: int = 0
    in_loop: bool = False
    in_place: dict[Value, list[Accesses]] = field(default_factory=dict)

    @contextmanager
    def repeated(self, times: float) -> Iterator[None]:
        """For a part of a loop, whose cost is to be taken that many times."""
        before = self.state.repeats
        self.state.repeats *= times
        try:
            yield
        finally:
            self.state.repeats = before

    def charge(self, loop: Op, work: int) -> None:
        """Comes before the work. So a loop that is too long is declined on its first trip."""
        self.state.loop_work += work
        if (total := work * self.state.repeats) > self.mode.loop_work:
            raise TooLarge(
                f"{loop.label} would take about {total:.1e} operations on elements; "
                f"the executor's limit is {self.mode.loop_work:.1e}",
                loop.location,
            )


def admits(declared: Type, shape: Shape) -> bool:
    if not isinstance(declared, TensorType):
        return not shape
    if declared.shape is None or declared.shape == shape:
        return True
    return len(declared.shape) == len(shape) and all(
        size in (None, actual) for size, actual in zip(declared.shape, shape, strict=True)
    )


def stored_element(value: Value) -> ElementType:
    element = value.type.element if isinstance(value.type, TensorType) else value.type
    return held_as(element.storage) if isinstance(element, ElementType) else element_type(element.text)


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

    def either_zero(self, result: Array, where: Any = True) -> Array:
        """A result whose zeros have the sign that this run chooses."""
        if result.dtype.kind != "f" or result.all() or (zero := self.meets("zero").zero) is None:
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


def check_division(site: Site, left: Array, right: Array) -> None:
    site.require(right != 0, "a divisor is not 0", right)
    lowest = -(1 << (site.result.bits - 1))
    site.require((left != lowest) | (right != -1), f"a dividend over -1 is not {lowest}", left)


DONE = np.ones((), np.bool_)


def effect_kernel(shape: Shape, run: Callable[..., Array]) -> Kernel:
    return Kernel(shape, run, None, has_effect=True)
