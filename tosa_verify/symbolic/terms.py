"""The three kinds of node: polynomials, the atoms that they multiply, and conditions.

Nodes are interned, so equal structure means the same object. They are ordered by a digest of their
structure, never by address or age, so that the solver sees the same text on every run.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Hashable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from operator import attrgetter
from typing import Any, Literal
from weakref import WeakValueDictionary

from tosa_verify.symbolic import intervals
from tosa_verify.symbolic.intervals import UNBOUNDED, Interval

Number = int | Fraction
Monomial = tuple["Atom", ...]
AtomKind = Literal[
    "var", "div", "mod", "trunc_div", "trunc_rem", "max", "min", "ite", "whole", "wrap", "value"
]
CondKind = Literal["ge", "eq", "not", "and", "or"]
# The flags for what a node may hold.
READS = 1  # an element of any tensor
VARIES = 2  # a value that is not a constant
REDUCES = 4  # a reduction
POISONS = 8  # a source of poison
CHOOSES = 16  # a choice that the specification leaves to an op
OPEN_ZEROS = 32  # a zero whose sign is such a choice
_NO_VARIABLES: frozenset[Atom] = frozenset()
_REMEMBERED = 8192

_interned: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
by_digest = attrgetter("digest")


class Node:
    """`variables` are the free ones. `holds` has a flag for each kind of thing that is inside."""

    __slots__ = ("__weakref__", "digest", "holds", "variables")
    digest: int
    holds: int
    variables: frozenset[Atom]

    def _inherit(self, children: tuple[Node, ...]) -> None:
        holds, variables = 0, _NO_VARIABLES
        for child in children:
            holds |= child.holds
            if not child.variables <= variables:
                variables = variables | child.variables if variables else child.variables
        self.holds, self.variables = holds, variables

    @property
    def reads(self) -> bool:
        return bool(self.holds & READS)

    @property
    def bound(self) -> tuple[Atom, ...]:
        """The variables that it binds."""
        return ()

    def with_children(self, children: tuple[Any, ...]) -> Node:
        """For the nodes of other packages, which a substitution passes through."""
        raise NotImplementedError

    def children(self) -> tuple[Node, ...]:
        raise NotImplementedError

    def __bool__(self) -> bool:
        raise TypeError("a symbolic node has no truth value")


class Atom(Node):
    """A factor that is not itself a polynomial: a variable, a quotient, the value of a scalar term."""

    __slots__ = ("args", "data", "kind", "range", "real")
    kind: AtomKind
    args: tuple[Any, ...]
    data: Any
    range: Interval
    real: bool

    def children(self) -> tuple[Node, ...]:
        return self.args

    def __reduce__(self) -> tuple[Any, ...]:
        return make_atom, (self.kind, self.args, self.data, self.range, self.real)


def make_atom(kind: AtomKind, args: tuple[Any, ...], data: Any, bounds: Interval, real: bool) -> Atom:
    key = (kind, args, data, bounds, real)
    atom: Atom | None = _interned.get(key)
    if atom is None:
        atom = _interned[key] = Atom()
        atom.kind, atom.args, atom.data, atom.range, atom.real = key
        atom.digest = hash((zlib.crc32(f"{kind}{data}{bounds}".encode()), *map(by_digest, args)))
        atom._inherit(args)
        if kind == "var":
            atom.variables |= {atom}
    return atom


class Expr(Node):
    """A polynomial over atoms with rational coefficients. Unless `real`, its value is an integer."""

    __slots__ = ("range", "real", "terms", "value")
    value: Number | None  # the constant that this is, if it is one
    terms: tuple[tuple[Monomial, Number], ...]
    range: Interval
    real: bool

    def children(self) -> tuple[Node, ...]:
        return self.atoms

    @property
    def atoms(self) -> tuple[Atom, ...]:
        return tuple(dict.fromkeys(atom for monomial, _ in self.terms for atom in monomial))

    @property
    def atom(self) -> Atom | None:
        """The atom that this is, if it is one."""
        if len(self.terms) == 1 and len(self.terms[0][0]) == 1 and self.terms[0][1] == 1:
            return self.terms[0][0][0]
        return None

    def __add__(self, other: Expr | Number) -> Expr:
        return _combine(self, lift(other), 1)

    def __sub__(self, other: Expr | Number) -> Expr:
        return _combine(self, lift(other), -1)

    def __rsub__(self, other: Number) -> Expr:
        return _combine(lift(other), self, -1)

    def __neg__(self) -> Expr:
        return _combine(ZERO, self, -1)

    def __mul__(self, other: Expr | Number) -> Expr:
        return _times(self, lift(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __reduce__(self) -> tuple[Any, ...]:
        return polynomial, (self.terms,)

    def __repr__(self) -> str:
        return _text(self)


# Most arithmetic is repeated: on small constants, and on the indices that layer after layer shares.
@lru_cache(_REMEMBERED)
def _combine(left: Expr, right: Expr, sign: int) -> Expr:
    return polynomial((*left.terms, *((m, sign * c) for m, c in right.terms)))


@lru_cache(_REMEMBERED)
def _times(left: Expr, right: Expr) -> Expr:
    return polynomial((multiply(m, n), c * d) for m, c in left.terms for n, d in right.terms)


@lru_cache(_REMEMBERED)
def _lifted(value: Atom | Number) -> Expr:
    return polynomial((((value,), 1) if isinstance(value, Atom) else ((), value),))


def multiply(left: Monomial, right: Monomial) -> Monomial:
    return tuple(sorted(left + right, key=by_digest)) if left and right else left or right


def monomial_range(monomial: Monomial) -> Interval:
    bounds: Interval = intervals.widened(*monomial[0].range) if monomial else (1, 1)
    for atom in monomial[1:]:
        bounds = intervals.multiply(bounds, atom.range)
    return bounds


def _monomial_order(term: tuple[Monomial, Number]) -> tuple[int, ...]:
    return (len(term[0]), *map(by_digest, term[0]))


def polynomial(terms: Iterable[tuple[Monomial, Number]]) -> Expr:
    """The sum of `terms`, whose monomials are each sorted, in order of rising degree."""
    collected: dict[Monomial, Number] = {}
    for monomial, coefficient in terms:
        collected[monomial] = collected.get(monomial, 0) + coefficient
    kept = ((m, c.numerator if c.denominator == 1 else c) for m, c in collected.items() if c)
    key = tuple(sorted(kept, key=_monomial_order))
    expr: Expr | None = _interned.get(key)
    if expr is None:
        expr = _interned[key] = Expr()
        expr.terms = key
        expr.value = 0 if not key else key[0][1] if len(key) == 1 and not key[0][0] else None
        # Python hashes -1 and -2 alike, which doubling avoids.
        expr.digest = hash(tuple((4 * c, *map(by_digest, m)) for m, c in key))
        atoms = expr.atoms
        expr._inherit(atoms)
        expr.real = any(atom.real for atom in atoms) or any(isinstance(c, Fraction) for _, c in key)
        expr.range = (
            UNBOUNDED if expr.real else intervals.weighted_sum((c, monomial_range(m)) for m, c in key)
        )
    return expr


def lift(value: Expr | Atom | Number) -> Expr:
    return value if isinstance(value, Expr) else _lifted(value)


def total(parts: Iterable[Expr]) -> Expr:
    return polynomial(term for part in parts for term in part.terms)


def product(factors: Iterable[Expr]) -> Expr:
    return math.prod(factors, start=ONE)


class Cond(Node):
    """`kind` is ge (its argument is >= 0), eq (is 0), not, and, or. An empty `and` is true."""

    __slots__ = ("args", "kind")
    kind: CondKind
    args: tuple[Any, ...]

    def children(self) -> tuple[Node, ...]:
        return self.args

    def __reduce__(self) -> tuple[Any, ...]:
        return make_cond, (self.kind, self.args)

    def __repr__(self) -> str:
        return _text(self)


def make_cond(kind: CondKind, args: tuple[Any, ...]) -> Cond:
    cond: Cond | None = _interned.get((kind, args))
    if cond is None:
        cond = _interned[kind, args] = Cond()
        cond.kind, cond.args = kind, args
        cond.digest = hash((zlib.crc32(kind.encode()), *map(by_digest, args)))
        cond._inherit(args)
    return cond


def atoms_in(*roots: Node) -> Iterator[Atom]:
    """Every atom at any depth, once each, inner ones first."""
    seen: set[Node] = set()

    def visit(node: Node) -> Iterator[Atom]:
        seen.add(node)
        for child in node.children():
            if child not in seen:
                yield from visit(child)
        if isinstance(node, Atom):
            yield node

    for root in roots:
        if root not in seen:
            yield from visit(root)


def split_by(expr: Expr, chosen: Mapping[Atom, Any] | set[Atom]) -> dict[Monomial, Expr]:
    """`expr` as a polynomial in the `chosen` atoms: each of their monomials with its coefficient."""
    groups: dict[Monomial, list[tuple[Monomial, Number]]] = {}
    for monomial, coefficient in expr.terms:
        outer = tuple(atom for atom in monomial if atom in chosen)
        groups.setdefault(outer, []).append((tuple(a for a in monomial if a not in chosen), coefficient))
    return {outer: polynomial(terms) for outer, terms in groups.items()}


def _text(node: Node) -> str:
    if isinstance(node, Expr):
        parts = []
        for monomial, coefficient in sorted(node.terms, key=lambda term: (not term[0], term[1] < 0)):
            factors = sorted(map(_text, monomial))
            if abs(coefficient) != 1 or not factors:
                factors.insert(0, str(abs(coefficient)))
            parts.append(("- " if coefficient < 0 else "+ ") + "*".join(factors))
        text = " ".join(parts) or "+ 0"
        return text[2:] if text[0] == "+" else f"-{text[2:]}"
    if isinstance(node, Cond):
        if node.kind in ("ge", "eq"):
            return f"{node.args[0]} {'>=' if node.kind == 'ge' else '=='} 0"
        if node.kind == "not":
            return f"not ({node.args[0]})"
        return f" {node.kind} ".join(f"({arg})" for arg in node.args) or str(node.kind == "and")
    if not isinstance(node, Atom):
        return repr(node)
    if node.kind == "var":
        return str(node.data)
    name = node.kind if node.data is None else f"{node.kind}<{node.data}>"
    return f"{name}({', '.join(map(_text, node.args))})"


ZERO = lift(0)
ONE = lift(1)
TRUE = make_cond("and", ())
FALSE = make_cond("or", ())
