"""Evaluates formulas and terms at every point of a box of small, fixed ranges."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from tosa_verify.scalar.numeric import FUNCTIONS, Array, compute, stored
from tosa_verify.scalar.ranges import span
from tosa_verify.scalar.terms import OPAQUE, Kind, Source, Term, term
from tosa_verify.symbolic.integers import width_range
from tosa_verify.symbolic.terms import Atom, Cond, Expr, Node, by_digest

_SAFE = 1 << 62
_MOST_STEPS = 1 << 14


class NotEnumerable(Exception):
    """A range is open or too wide, a value is not known, or int64 might overflow."""


def grid(variables: Iterable[Atom], most: int) -> dict[Atom, Array]:
    """Every combination of the variables' values, one axis each."""
    ordered = sorted(variables, key=by_digest)
    if len(ordered) > 24 or any(v.args and v.args[0].value is None for v in ordered):
        raise NotEnumerable
    if any(max(-v.range[0], v.range[1]) > _SAFE for v in ordered):
        raise NotEnumerable
    if math.prod(v.range[1] - v.range[0] + 1 for v in ordered) > most:
        raise NotEnumerable
    axes = np.ix_(*(np.arange(int(v.range[0]), int(v.range[1]) + 1) for v in ordered))
    return dict(zip(ordered, axes, strict=True))


def independent_leaves(root: Term, hidden: Container[Term]) -> dict[Node, tuple[int, int]]:
    """The range of each integer from which `root` can be computed: unknown terms, `hidden` ones, and variables."""
    found: dict[Node, tuple[int, int]] = {}
    pending: list[Node] = [root]
    seen: set[Node] = set()
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, Atom) and node.kind == "var":
            if max(map(abs, node.range)) > _SAFE:
                raise NotEnumerable
            found[node] = int(node.range[0]), int(node.range[1])
        elif isinstance(node, Term) and (node in hidden or _is_unknown(node)):
            if node.sort.is_float:
                raise NotEnumerable
            found[node] = span(node)
        else:
            pending += node.children()
    return found


def _is_unknown(node: Term) -> bool:
    if node.kind is Kind.READ:
        return node.data.values is None
    return node.kind in OPAQUE and node.kind not in (Kind.CONSTANT, Kind.FORMULA, Kind.TEST)


class Values:
    """`given` has the values of variables, and of any other nodes. `contents` has those of unknown tensors.

    `with_stand_ins` lets some fixed function stand for each one of which nothing is known, as a sample may.
    """

    def __init__(
        self,
        given: Mapping[Any, Array],
        contents: Callable[[Source], Array] | None = None,
        *,
        with_functions: bool = True,
        with_stand_ins: bool = False,
    ) -> None:
        """Only `with_functions` does `exp`, say, have a value, which is then numpy's."""
        self._given, self._contents, self._with_functions = given, contents, with_functions
        self._with_stand_ins = with_stand_ins
        self._done: dict[Node, Array] = dict(given)

    def __call__(self, node: Node) -> Array:
        if node not in self._done:
            with np.errstate(all="ignore"):
                self._done[node] = np.asarray(self._compute(node))
        return self._done[node]

    def if_known(self, node: Node) -> Array | None:
        try:
            return self(node)
        except NotEnumerable:
            return None

    def _compute(self, node: Node) -> Any:
        match node:
            case Term():
                return self._term(node)
            case Expr():
                return self._polynomial(node)
            case Cond(kind="and" | "or"):
                join = np.logical_and if node.kind == "and" else np.logical_or
                return reduce(join, map(self, node.args), np.array(node.kind == "and"))
            case Cond():
                value = self(node.args[0])
                return ~value if node.kind == "not" else value >= 0 if node.kind == "ge" else value == 0
        assert isinstance(node, Atom)
        return self._atom(node)

    def _polynomial(self, expr: Expr) -> Any:
        if expr.real:
            raise NotEnumerable
        total: Any = 0
        largest = 0
        for monomial, weight in expr.terms:
            largest += abs(int(weight)) * math.prod(map(self._peak, monomial))
            if largest > _SAFE:
                raise NotEnumerable
            total = total + math.prod(map(self, monomial), start=np.int64(weight))
        return total

    def _peak(self, atom: Atom) -> int:
        size = max(1, -atom.range[0], atom.range[1])
        return (
            int(size)
            if size < 1 << 24 and atom.kind == "var"
            else max(1, -int(self(atom).min()), int(self(atom).max()))
        )

    def _atom(self, atom: Atom) -> Any:
        if atom.kind == "var":
            raise NotEnumerable
        args = [self(arg) for arg in atom.args]
        match atom.kind:
            case "value" | "whole":
                return args[0]
            case "ite":
                return np.where(*args)
            case "max" | "min":
                return (np.maximum if atom.kind == "max" else np.minimum)(*args)
            case "wrap" if atom.data[0] < 62:
                low = width_range(*atom.data)[0]
                return (args[0] - low) % (1 << atom.data[0]) + low
            case "div" | "mod" if args[1].all():
                return np.divmod(*args)[atom.kind == "mod"]
            case "trunc_div" | "trunc_rem" if args[1].all():
                rest = np.fmod(*args)
                return rest if atom.kind == "trunc_rem" else (args[0] - rest) // args[1]
        raise NotEnumerable

    def _term(self, node: Term) -> Any:
        match node.kind:
            case Kind.CONSTANT:
                return node.number
            case Kind.FORMULA | Kind.TEST:
                return stored(self(node.args[0]), node.sort)
            case Kind.READ:
                return self._read(node)
            case Kind.REDUCE | Kind.FOLD:
                return self._reduced(node)
            case Kind.VARIABLE | Kind.STATE | Kind.CHOICE | Kind.OPEN | Kind.ACCUMULATES:
                raise NotEnumerable
            case Kind.FUNCTION if self._with_stand_ins:
                pass
            case Kind.FUNCTION if node.data not in FUNCTIONS or not self._with_functions:
                raise NotEnumerable
        return compute(node, [self(arg) for arg in node.args])

    def _read(self, node: Term) -> Array:
        values = node.data.values
        if values is None:
            if self._contents is None:
                raise NotEnumerable
            values = self._contents(node.data)
        # Nothing depends on what is read out of bounds.
        index = tuple(np.clip(self(i), 0, n - 1) for i, n in zip(node.args, values.shape, strict=True))
        return stored(values[index], node.sort)

    def _reduced(self, node: Term) -> Array:
        extents = [self(index.args[0]) for index in node.box]
        if any(extent.ndim for extent in extents) or math.prod(map(int, extents)) > _MOST_STEPS:
            raise NotEnumerable
        steps, starts, states = node.fold if node.kind is Kind.FOLD else (node.args[:1], node.args[1:2], ())
        carried = [self(start) for start in starts]
        for point in np.ndindex(*map(int, extents)):
            bound = {**dict(zip(node.box, map(np.array, point), strict=True))}
            inner = Values(
                {**self._given, **bound, **dict(zip(states, carried, strict=False))},
                self._contents,
                with_functions=self._with_functions,
            )
            if node.kind is Kind.FOLD:
                carried = [inner(step) for step in steps]
            else:
                carried = [compute(term(node.data, node.sort, node.args[:2]), [carried[0], inner(steps[0])])]
        return carried[node.data[0] if node.kind is Kind.FOLD else 0]
