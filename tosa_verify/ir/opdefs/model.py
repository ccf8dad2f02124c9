"""What the declaration of an op consists of."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from tosa_verify.ir.graph import Op, Value
from tosa_verify.ir.microscaling import SCALE
from tosa_verify.ir.shapes import split_operands
from tosa_verify.ir.spec import Spec
from tosa_verify.ir.types import SIZE, ElementType


class Form(Enum):
    TENSOR = "a tensor"
    SCALAR = "a scalar"
    MAPPED = "a scalar, or a tensor of the shape that the op's other values have"
    EITHER = "a scalar or a tensor"


class Elements(Enum):
    """The element types that a type variable may stand for."""

    ANY = "any type"
    FLOAT = "a float"
    INTEGER = "an integer"
    SIGNLESS = "a signless integer or an index"
    FIXED_WIDTH = "a signless integer"
    BITS = "a float or a signless integer"
    BOOL = "i1"
    I8 = "i8"
    I32 = "i32"
    INDEX = "an index"
    SIZE = "a shape"
    SCALE = "f8E8M0FNU"

    def admits(self, element: ElementType) -> bool:
        return _ADMITS[self](element)


_ADMITS: dict[Elements, Callable[[ElementType], bool]] = {
    Elements.ANY: lambda element: True,
    Elements.FLOAT: lambda element: element.is_float,
    Elements.INTEGER: lambda element: element.is_integer,
    Elements.SIGNLESS: lambda element: element.is_signless,
    Elements.FIXED_WIDTH: lambda element: element.is_signless and element.name != "index",
    Elements.BITS: lambda element: element.is_float or (element.is_signless and element.name != "index"),
    Elements.BOOL: lambda element: element.name == "i1",
    Elements.I8: lambda element: element.name == "i8",
    Elements.I32: lambda element: element.name == "i32",
    Elements.INDEX: lambda element: element.name == "index",
    Elements.SIZE: lambda element: element == SIZE,
    Elements.SCALE: lambda element: element.name == SCALE,
}


class Port(NamedTuple):
    """An operand or a result. Ports with one `variable` have one element type; None ties it to no other.

    `ranks` are the lowest and the highest, None for no limit. A `single` tensor has one element. A `variadic`
    port is the last, and stands for any number of values. Unless `elements` are `verified` by MLIR, other
    types are not illegal, but have no meaning.
    """

    name: str
    form: Form
    variable: str | None
    elements: Elements
    ranks: tuple[int, int | None] = (0, None)
    single: bool = False
    variadic: bool = False
    verified: bool = True


class AttributeKind(Enum):
    """In a rule, a formula may stand for any number."""

    BOOL = "a boolean"
    INTEGER = "an integer"
    NUMBER = "a number"
    INTEGERS = "a list of integers"
    SIZES = "a list of integers, some left open"  # by None
    GROUPS = "a list of lists of axes"
    ELEMENTS = "a number or an array"
    TYPE = "an element type"
    STRING = "a string"
    ENUM = "one of its cases"
    ENUMS = "a list of its cases"
    MAPS = "a list of affine maps"


class Attribute(NamedTuple):
    """A list has `length` entries, or `per_axis` for each axis of the first operand, where either is given.

    A TYPE is the `variable` of the op's table. A rule may leave out one with a `default`, and writes one that
    `leads` before the operands, as MLIR does.
    """

    kind: AttributeKind
    required: bool = True
    cases: tuple[str, ...] = ()
    length: int | None = None
    per_axis: int | None = None
    variable: str | None = None
    default: tuple[int, ...] | None = None
    leads: bool = False

    @property
    def optional(self) -> Attribute:
        return self._replace(required=False)


class Table(NamedTuple):
    """The element types that the specification lists: each row names a type for each of `variables`.

    `tolerated` rows are those of other editions. A table that is not `binding` is no limit at all.
    """

    variables: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    tolerated: tuple[tuple[str, ...], ...]
    binding: bool


class Role(Enum):
    """What kind of thing an op does, for the tools that treat some kinds apart. Most ops have no role."""

    CONSTANT = auto()
    UNWRITTEN = auto()  # its elements are garbage
    SIZE = auto()  # it gives a size of its operand, and reads no element
    LOOP_NEST = auto()  # its body runs at each point of its `iterator_types`

    # Each element of the result is an element of an operand.
    COPY = auto()
    TYPE_CAST = auto()  # a copy that declares other sizes
    RESHAPE = auto()
    TRANSPOSE = auto()
    MOVE = auto()  # to other places, which no element decides
    JOIN = auto()  # a move of all its operands alike
    LOOKUP = auto()  # from the rows that another operand names
    PACKING = auto()  # between scalars and a tensor

    CONVERSION = auto()  # to another element type
    ADDITION = auto()
    SUBTRACTION = auto()
    SCALING = auto()  # a product, or a negation
    SIGNED_DIVISION = auto()  # of integers, which traps for the lowest value over -1
    POWER = auto()
    SUM = auto()  # of elements or of products, in an order that is left open
    CONVOLUTION = auto()  # a sum whose weights have the output channel first
    DEPTHWISE_CONVOLUTION = auto()  # a sum whose weights have the kernel first
    INTERPOLATION = auto()  # a sum, if its `mode` is bilinear

    ASSERTION = auto()
    WHILE_LOOP = auto()
    COUNTED_LOOP = auto()
    VARIABLE_WRITE = auto()


# Of the ops that only rearrange the elements of their tensors. The first operand is one of those.
REARRANGING = frozenset((Role.COPY, Role.TYPE_CAST, Role.RESHAPE, Role.TRANSPOSE, Role.MOVE, Role.JOIN))
CONVOLVING = frozenset((Role.CONVOLUTION, Role.DEPTHWISE_CONVOLUTION))


class Traits(NamedTuple):
    """What tools may take for granted of the op itself, not of the ops in its regions.

    The first six have no default, since each wrong one allows a wrong proof.
    """

    pure: bool  # it ends, and has no effect but its results
    shaped_by_type: bool  # its declared shape does not follow from its operands and attributes
    makes_poison: bool  # from operands that are none, even without an overflow flag
    tells_zeros_apart: bool  # the sign of an operand's zero may change more than the sign of a result's zero
    reduces: bool  # an element may combine a number of elements that depends on sizes
    inexact: bool  # it may be further from the true value than one rounding
    role: Role | None = None
    reads_bits: bool = False  # it may tell one NaN from another
    no_arithmetic: bool = False  # it only compares, chooses or converts floats. Some roles imply that too.
    # Slips that a pattern's author may make, which `mutate` tries.
    mistaken_for: str | None = None
    swappable: int | None = None  # the first of two neighbouring operands whose order matters


class Domain(NamedTuple):
    """Values of an operand for which an op is likely to be defined. It only guides the choice of inputs.

    They are `among` some, or those that it `accepts`, or in each row `distinct` integers below a number.
    """

    among: Sequence[float] = ()
    accepts: Callable[[float], bool] | None = None
    distinct: int | None = None


class OpDef(NamedTuple):
    """All that is known of an op. `dialects.family` says how one is made."""

    name: str
    operands: tuple[Port, ...]
    results: tuple[Port, ...]
    attributes: Mapping[str, Attribute]
    regions: tuple[str, ...]
    table: Table | None
    type_rule: Callable[[Op], None] | None  # raises for what the ports cannot say
    traits: Traits
    since: str | None = None  # the version of the specification that adds the op, or this revision of it
    revisions: tuple[OpDef, ...] = ()  # its signatures in later versions, the oldest first
    meaning: Callable[..., Any] | None = None
    scalar_meaning: Callable[..., Any] | None = None
    plan: Callable[..., Any] | None = None  # makes its numpy kernel
    domains: Callable[..., Mapping[int, Domain]] | None = (
        None  # by operand, from the op and the shapes of values
    )

    @property
    def newest(self) -> OpDef:
        return self.revisions[-1] if self.revisions else self

    def under(self, spec: Spec) -> OpDef:
        """Its signature and type table in that version."""
        reached = [each for each in self.revisions if each.since and spec.reaches(each.since)]
        return reached[-1] if reached else self

    @property
    def required(self) -> tuple[str, ...]:
        """The names of the attributes that it always has."""
        return tuple(name for name, attribute in self.attributes.items() if attribute.required)

    def ports(self, op: Op) -> Iterator[tuple[Port, Value]]:
        """Each operand and then each result of an op that has the right number of them, with its port."""
        for ports, values in ((self.operands, split_operands(op)[0]), (self.results, op.results)):
            for position, value in enumerate(values):
                yield ports[min(position, len(ports) - 1)], value


PLAIN = Traits(
    pure=True,
    shaped_by_type=False,
    makes_poison=False,
    tells_zeros_apart=False,
    reduces=False,
    inexact=False,
)
SHAPED_BY_TYPE = PLAIN._replace(shaped_by_type=True)
REDUCES = PLAIN._replace(reduces=True)
POISONS = PLAIN._replace(makes_poison=True)
EFFECT = PLAIN._replace(pure=False)
SEES_ZERO_SIGNS = PLAIN._replace(tells_zeros_apart=True)
INEXACT = PLAIN._replace(inexact=True)
INEXACT_WITH_POLE = INEXACT._replace(tells_zeros_apart=True)

FLAG = Attribute(AttributeKind.BOOL)
INTEGER = Attribute(AttributeKind.INTEGER)
NUMBER = Attribute(AttributeKind.NUMBER)
STRING = Attribute(AttributeKind.STRING)
ELEMENTS = Attribute(AttributeKind.ELEMENTS)
SIZES = Attribute(AttributeKind.SIZES)


def enum(cases: str) -> Attribute:
    return Attribute(AttributeKind.ENUM, cases=tuple(cases.split()))


def tensor_port(
    name: str, variable: str | None, elements: Elements = Elements.ANY, *, rank: int | None = None
) -> Port:
    return Port(name, Form.TENSOR, variable, elements, (rank or 0, rank))


def scalar_port(name: str, variable: str | None, elements: Elements = Elements.ANY) -> Port:
    return Port(name, Form.SCALAR, variable, elements)


def variadic(port: Port) -> Port:
    return port._replace(variadic=True)


def index_ports(name: str) -> Port:
    return variadic(scalar_port(name, None, Elements.INDEX))


def value_ports(name: str) -> Port:
    return variadic(Port(name, Form.EITHER, None, Elements.ANY))
