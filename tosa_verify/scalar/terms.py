"""Scalar terms. They are interned, and building one never simplifies it.

Each operation is total, so that a term always has a value. What a program leaves undefined is said by the
`CHECKED` and `POISON` terms around it.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from enum import IntEnum, StrEnum, auto
from functools import cache, lru_cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from tosa_verify.ir import ElementType, Op, element_type
from tosa_verify.ir.types import SIZE
from tosa_verify.ir.walking import post_order
from tosa_verify.symbolic.terms import (
    CHOOSES,
    OPEN_ZEROS,
    POISONS,
    READS,
    REDUCES,
    VARIES,
    Atom,
    Cond,
    Expr,
    Node,
)


class Sort:
    """A float format, or a width. An integer has no sign of its own; its value is kept as a signed one."""

    __slots__ = ("bits", "element", "is_float", "limits", "name")

    def __init__(self, name: str) -> None:
        self.name, self.element = name, element_type(name)
        self.bits, self.is_float = self.element.bits, self.element.is_float
        self.limits = (-(1 << self.bits - 1), (1 << self.bits - 1) - 1)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return sort_named, (self.name,)


sort_named = cache(Sort)
BOOL, I8, I32, I64, INDEX, F32 = map(sort_named, ("i1", "i8", "i32", "i64", "index", "f32"))


def sort_of(element: ElementType) -> Sort:
    if element == SIZE:
        return sort_named("index")
    return sort_named(element.name if element.is_float or element.name == "index" else f"i{element.bits}")


class Kind(StrEnum):
    CONSTANT = auto()  # data: an int, or the hex text of a float, which tells the zeros apart
    VARIABLE = auto()  # data: a name
    READ = auto()  # data: a Source; arguments: the index
    FORMULA = auto()  # an index formula, wrapped to the sort
    TEST = auto()  # a condition on indices
    STATE = auto()  # what a fold carries; its argument is the variable that names it
    CHOICE = auto()  # data: a Freedom; arguments: the index of the element for which the op chooses

    ADD = auto()
    SUB = auto()
    MUL = auto()
    SMULHI = auto()
    UMULHI = auto()
    SDIV = auto()
    UDIV = auto()
    FLOORDIV = auto()
    SREM = auto()
    UREM = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()
    LSHR = auto()
    ASHR = auto()
    SMAX = auto()
    SMIN = auto()
    UMAX = auto()
    UMIN = auto()
    CLZ = auto()
    POPCOUNT = auto()
    EQ = auto()  # also of floats, where it tells the zeros apart and takes NaN for itself
    SLT = auto()
    ULT = auto()
    ADD_FITS = auto()  # the signed sum does not overflow
    SUB_FITS = auto()

    SEXT = auto()  # also between `index` and i64
    ZEXT = auto()
    TRUNC = auto()
    SITOFP = auto()
    UITOFP = auto()
    FPTOSI = auto()  # nothing may depend on its value out of range
    FPTOUI = auto()
    FCONVERT = auto()

    FADD = auto()
    FSUB = auto()
    FMUL = auto()
    FDIV = auto()
    FNEG = auto()
    FABS = auto()
    FROUND = auto()  # data: SMT-LIB's name for the direction
    FMAX = auto()  # NaN wins, and -0 is below +0
    FMIN = auto()
    FMAXNUM = auto()  # NaN loses
    FMINNUM = auto()
    FEQ = auto()
    FLT = auto()
    ISNAN = auto()
    FUNCTION = auto()  # data: its name; only its special values are known

    SELECT = auto()  # both arms are computed
    REDUCE = auto()  # data: the combining Kind; arguments: body, start, *box
    FOLD = auto()  # data: (which state is the result, how many); arguments: *steps, *starts, *states, *box
    ACCUMULATES = auto()  # no partial sum on the way to its argument, an integer, overflows

    OPEN = auto()  # arguments: a sum or an interpolation, and the CHOICE among the values that it may have
    EITHER_ZERO = (
        auto()
    )  # arguments: a float, the CHOICE of -0 for its zero, and whether there is that choice

    BRANCH = auto()  # as SELECT, but only one arm is computed
    POISON = auto()  # arguments: the condition under which it is poison, the value
    CHECKED = auto()  # data: a Check; arguments: the condition without which the run is undefined, the value
    AFTER = auto()  # arguments: a term that is computed too, the value


class Check(NamedTuple):
    """`order` grows from op to op. An `overflow` is one that a regrouped sum may be allowed.

    A check that `is_disputed` must be passed by the target, but says nothing of the source's values.
    """

    op: Op
    text: str
    order: int
    overflow: bool
    is_disputed: bool = False

    def __str__(self) -> str:
        return self.text


class Open(StrEnum):
    """What the specification leaves to an op."""

    SUM = auto()  # the order and the grouping of a float sum
    TILED_SUM = auto()  # the order within each tile of a float sum. Once simplified, its term has a `Tiling`.
    LATE_BIAS = auto()  # whether a bias is added after the sum is narrowed
    INTERPOLATION = auto()  # how a bilinear float resize rounds
    ZERO_SIGN = auto()
    NAN_BITS = auto()  # the sign and the payload of a NaN, which no term keeps


class Tiling(NamedTuple):
    """Of the `loops` variables that a tiled sum adds over, it goes through the outermost `ordered` ones in order."""

    ordered: int
    loops: int


class Freedom(NamedTuple):
    """One kind of choice that an op makes for each element.

    `order` is that of the op, or of the outermost op around it. `part` tells its freedoms of one kind apart.
    """

    what: Open
    order: int
    part: tuple[int, ...]


class Sign(IntEnum):
    """Of a float, unless it is NaN."""

    ANY = 0
    NOT_NEGATIVE = 1
    POSITIVE = 2


class Source:
    """A tensor that is read. `values` are those of a constant, whose name must then stand for its content.

    A `finite` one holds no infinity or NaN, a `single` one has one element, and `garbage` was never written.
    `sign` is that of its floats, and `limits` are those of its integers.
    """

    __slots__ = ("_key", "finite", "garbage", "limits", "name", "sign", "single", "sort", "values")

    def __init__(
        self,
        name: str,
        sort: Sort,
        *,
        finite: bool = False,
        single: bool = False,
        garbage: bool = False,
        sign: Sign = Sign.ANY,
        limits: tuple[int, int] | None = None,
        values: Any = None,
    ) -> None:
        self.name, self.sort, self.values = name, sort, values
        self.finite, self.single, self.garbage = finite, single, garbage
        self.sign, self.limits = sign, limits or sort.limits
        self._key = (name, sort.name, finite, single, garbage, sign, self.limits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return self.name


class Term(Node):
    """`latest` is the highest order of a check inside, or 0."""

    __slots__ = ("args", "data", "kind", "latest", "sort")
    kind: Kind
    sort: Sort
    args: tuple[Any, ...]
    data: Any
    latest: int

    def children(self) -> tuple[Node, ...]:
        return self.args

    @property
    def reduces(self) -> bool:
        return bool(self.holds & REDUCES)

    @property
    def chooses_by_index(self) -> bool:
        """Whether it is a `select` on a condition about indices, as padding and concatenation make."""
        return self.kind is Kind.SELECT and self.args[0].kind is Kind.TEST

    @property
    def box(self) -> tuple[Atom, ...]:
        """The index variables of a reduction or a fold. One whose extent is 1 has gone."""
        indices = self.args[2 if self.kind is Kind.REDUCE else 3 * self.data[1] :]
        return tuple(index.atom for index in indices if index.value is None)

    @property
    def bound(self) -> tuple[Atom, ...]:
        if self.kind is Kind.FOLD:
            return (*(state.args[0].atom for state in self.fold[2]), *self.box)
        return self.box if self.kind is Kind.REDUCE else ()

    @property
    def fold(self) -> tuple[tuple[Term, ...], ...]:
        """The steps, the starts and the states."""
        count = self.data[1]
        return tuple(self.args[n * count : (n + 1) * count] for n in range(3))

    @property
    def number(self) -> Any:
        """The constant that this is, or None."""
        if self.kind is not Kind.CONSTANT:
            return None
        return float.fromhex(self.data) if self.sort.is_float else self.data

    def with_children(self, children: tuple[Any, ...]) -> Term:
        return term(self.kind, self.sort, children, self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return term, (self.kind, self.sort, self.args, self.data)

    def __repr__(self) -> str:
        if self.kind in (Kind.CONSTANT, Kind.VARIABLE):
            return str(self.data if self.number is None else self.number)
        name = self.data if self.kind in (Kind.READ, Kind.FUNCTION) else self.kind
        return f"{name}({', '.join(map(repr, self.args))})"


_interned: WeakValueDictionary[Hashable, Term] = WeakValueDictionary()
_FLAGS = {
    Kind.VARIABLE: READS | VARIES,
    Kind.STATE: READS | VARIES,
    Kind.REDUCE: REDUCES,
    Kind.FOLD: REDUCES | READS | VARIES,
    Kind.POISON: POISONS,
    Kind.CHOICE: READS | VARIES | CHOOSES,
    Kind.ACCUMULATES: READS | VARIES,
    Kind.OPEN: REDUCES,
    Kind.EITHER_ZERO: OPEN_ZEROS,
}
# Their arguments are formulas, if they have any.
LEAVES = frozenset(
    (Kind.CONSTANT, Kind.VARIABLE, Kind.READ, Kind.FORMULA, Kind.TEST, Kind.STATE, Kind.CHOICE)
)
REDUCTIONS = frozenset((Kind.REDUCE, Kind.FOLD))
# What is a variable to a solver for scalars.
OPAQUE = LEAVES | REDUCTIONS | {Kind.OPEN, Kind.ACCUMULATES}


def term(kind: Kind, sort: Sort, args: tuple[Any, ...], data: Any = None) -> Term:
    key = (kind, sort, args, data)
    made = _interned.get(key)
    if made is None:
        made = _interned[key] = Term()
        made.kind, made.sort, made.args, made.data = key
        made.digest = hash((zlib.crc32(f"{kind}{sort.name}{data}".encode()), *[arg.digest for arg in args]))
        made._inherit(args)
        made.latest = 0 if kind in LEAVES else max([getattr(arg, "latest", 0) for arg in args], default=0)
        if kind is Kind.READ:
            made.holds |= READS if data.values is not None else READS | VARIES
        elif kind is Kind.CHECKED:
            made.latest = max(made.latest, data.order)
        elif kind in _FLAGS:
            made.holds |= _FLAGS[kind]
            made.variables = made.variables.difference(made.bound)
    return made


def constant(value: float, sort: Sort) -> Term:
    """An integer wraps to its width. A float must be one of its format."""
    if sort.is_float:
        return term(Kind.CONSTANT, sort, (), float(value).hex())
    return term(Kind.CONSTANT, sort, (), (int(value) - sort.limits[0]) % (1 << sort.bits) + sort.limits[0])


YES, NO = constant(1, BOOL), constant(0, BOOL)


def variable(name: str, sort: Sort) -> Term:
    return term(Kind.VARIABLE, sort, (), name)


def read(source: Source, index: Sequence[Expr]) -> Term:
    return term(Kind.READ, source.sort, tuple(index), source)


def formula(value: Expr, sort: Sort) -> Term:
    return term(Kind.FORMULA, sort, (value,))


def test(cond: Cond) -> Term:
    return term(Kind.TEST, BOOL, (cond,))


def choice(freedom: Freedom, index: Sequence[Expr]) -> Term:
    return term(Kind.CHOICE, BOOL, tuple(index), freedom)


def subterms(roots: Iterable[Term], stop: Callable[[Term], bool] | None = None) -> list[Term]:
    """Every term, once, after its arguments. It enters no reduction, and nothing at which it is told to stop."""
    return post_order(roots, lambda node: () if node.kind in OPAQUE or (stop and stop(node)) else node.args)


def replacing(replacements: Mapping[Term, Term]) -> Callable[[Term], Term]:
    """Puts other terms for some of those that stand outside of reductions and indices."""
    done = dict(replacements)

    def visit(node: Term) -> Term:
        if node not in done:
            done[node] = (
                node if node.kind in OPAQUE else node.with_children(tuple([visit(a) for a in node.args]))
            )
        return done[node]

    return visit


@lru_cache(1 << 16)
def sources_in(node: Node) -> frozenset[Source]:
    """The tensors that it reads anywhere, constants aside."""
    if not node.holds & VARIES:
        return frozenset()
    own = (
        [node.data] if isinstance(node, Term) and node.kind is Kind.READ and node.data.values is None else []
    )
    return frozenset(own).union(*[sources_in(child) for child in node.children()])


@lru_cache(1 << 14)
def freedoms_in(node: Node) -> frozenset[Freedom]:
    """Those on which it depends anywhere."""
    if not node.holds & CHOOSES:
        return frozenset()
    own = [node.data] if isinstance(node, Term) and node.kind is Kind.CHOICE else []
    return frozenset(own).union(*[freedoms_in(child) for child in node.children()])


@lru_cache(1 << 14)
def variables_in(node: Node) -> frozenset[Term]:
    """The terms anywhere inside that stand for an arbitrary value."""
    if not node.holds & VARIES:
        return frozenset()
    own = [node] if isinstance(node, Term) and node.kind is Kind.VARIABLE else []
    return frozenset(own).union(*[variables_in(child) for child in node.children()])
