"""Small changes to a formula or to the value of an attribute, each with the words for it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tosa_verify.ir import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    ElementType,
    element_type,
)
from tosa_verify.symbolic import integers
from tosa_verify.symbolic.graphs import DYNAMIC
from tosa_verify.symbolic.logic import ite
from tosa_verify.symbolic.rewrite import rebuild
from tosa_verify.symbolic.terms import Atom, Expr, lift, polynomial

Variants = Iterator[tuple[str, Any]]

# A longer formula is made of others, whose signs are flipped where they stand alone.
_MOST_TERMS = 4
_NARROWER = {"f64": "f32", "f32": "f16", "i48": "i32", "i32": "i16"}
_CHOICES = (
    ("PROPAGATE", "IGNORE"),
    ("SINGLE_ROUND", "DOUBLE_ROUND"),
    ("eq", "ne"),
    ("ord", "uno"),
    ("oeq", "one"),
    ("ueq", "une"),
    *((f"{kind}{a}", f"{kind}{b}") for kind in "suo" for a, b in (("lt", "le"), ("gt", "ge"), ("lt", "gt"))),
)
_OPERAND_NAMES = {
    "ite": ("", "the first branch", "the second branch"),
    "wrap": ("the wrapped value",),
    **dict.fromkeys(("div", "mod", "trunc_div", "trunc_rem"), ("the dividend", "the divisor")),
}


def _plain(formula: Expr) -> Expr | int:
    return formula if formula.value is None else int(formula.value)


def of_integer(name: str, value: int | Expr) -> Variants:
    yield f"{name} + 1", value + 1
    if value != 0:
        yield f"{name} - 1", value - 1
    if isinstance(value, Expr) and len(value.terms) <= _MOST_TERMS and not is_conditionally_dynamic(value):
        for monomial, weight in value.terms:
            if monomial:
                term = polynomial([(monomial, -weight if weight < 0 else weight)])
                flipped = value - polynomial([(monomial, 2 * weight)])
                yield f"{name} with the sign of {short(term)} flipped", _plain(flipped)


def is_conditionally_dynamic(formula: Expr) -> bool:
    atom = formula.atom
    branches = atom.args[1:] if atom is not None and atom.kind == "ite" else ()
    return formula.value == DYNAMIC or any(map(is_conditionally_dynamic, branches))


def short(formula: Expr) -> str:
    text = str(formula).replace(str(DYNAMIC), "?")
    return text if len(text) <= 48 else f"{text[:45]}..."


def of_atom(atom: Atom) -> Variants:
    """Changes inside a minimum, a maximum, a division, a conditional or a fixed width."""
    if atom.kind == "max":
        yield "min for max", integers.minimum(*atom.args)
    elif atom.kind == "min":
        yield "max for min", integers.maximum(*atom.args)
    elif atom.kind in ("div", "trunc_div"):
        yield "rounded up", integers.ceil_div(*atom.args)
    elif atom.kind == "ite":
        yield "the branches swapped", ite(atom.args[0], atom.args[2], atom.args[1])
    elif atom.kind == "wrap":
        yield "half the width", integers.wrap(atom.args[0], max(1, atom.data[0] // 2), atom.data[1])
    for position, arg in enumerate(atom.args):
        if isinstance(arg, Expr) and not is_conditionally_dynamic(arg):
            name = _OPERAND_NAMES[atom.kind][position] if atom.kind in _OPERAND_NAMES else short(arg)
            yield f"{name} + 1", rebuild(atom, _with(atom.args, position, arg + 1))


def _with(items: tuple[Any, ...], position: int, *new: Any) -> tuple[Any, ...]:
    return (*items[:position], *new, *items[position + len(new) :])


def _swaps(name: str, items: tuple[Any, ...]) -> Variants:
    for n in range(len(items) - 1):
        if items[n] != items[n + 1]:
            yield f"{name}[{n}] and {name}[{n + 1}] swapped", _with(items, n, items[n + 1], items[n])


def _of_index(name: str, index: AffineExpr, loops: int) -> Variants:
    if isinstance(index, AffineDim):
        if loops > 1:
            other = AffineDim((index.position + 1) % loops)
            yield f"{name} with {other} for {index}", other
    elif isinstance(index, AffineConstant):
        yield f"{name} with {short(lift(index.value))} + 1", AffineConstant(index.value + 1)
    else:
        for words, left in _of_index(name, index.left, loops):
            yield words, AffineBinary(index.operator, left, index.right)
        for words, right in _of_index(name, index.right, loops):
            yield words, AffineBinary(index.operator, index.left, right)


def _of_map(name: str, indexing: AffineMap) -> Variants:
    results = indexing.results
    for words, swapped in _swaps(name, results):
        yield words, replace(indexing, results=swapped)
    for axis, index in enumerate(results):
        # A swap already moves a loop that stands alone, unless it has no neighbour.
        if len(results) == 1 or not isinstance(index, AffineDim):
            for words, changed in _of_index(f"{name}[{axis}]", index, indexing.dimensions):
                yield words, replace(indexing, results=_with(results, axis, changed))


def _of_groups(name: str, groups: tuple[tuple[int, ...], ...]) -> Variants:
    for n in range(len(groups) - 1):
        left, right = groups[n : n + 2]
        if len(left) > 1:
            yield (
                f"{name} with axis {left[-1]} in the next group",
                _with(groups, n, left[:-1], left[-1:] + right),
            )
        if len(right) > 1:
            yield (
                f"{name} with axis {right[0]} in the group before",
                _with(groups, n, left + right[:1], right[1:]),
            )


def _of_float(name: str, value: float) -> Variants:
    # Next to a large number, one more or less would be rounded away.
    for other in (value + 1, value - 1) if abs(value) < 100 else (0.0, -value):
        if not math.isnan(other):
            yield f"{name} = {other} for {value}", other


def of_attribute(name: str, value: Any) -> Variants:
    """`iterator_types` has no variants, as the indexing map of the result already decides it."""
    if isinstance(value, bool):
        yield f"{name} = {not value}", not value
    elif isinstance(value, int | Expr):
        yield from of_integer(name, value)
    elif isinstance(value, float):
        yield from _of_float(name, value)
    elif isinstance(value, str):
        for other in (choice for pair in _CHOICES if value in pair for choice in pair if choice != value):
            yield f"{name} = {other} for {value}", other
    elif isinstance(value, ElementType) and value.name in _NARROWER:
        yield f"{name} = {_NARROWER[value.name]} for {value}", element_type(_NARROWER[value.name])
    elif isinstance(value, AffineMap):
        yield from _of_map(name, value)
    elif name == "reassociation":
        yield from _of_groups(name, value)
    elif isinstance(value, tuple) and name != "iterator_types":
        if name != "indexing_maps":
            yield from _swaps(name, value)
        for position, item in enumerate(() if name == "perms" else value):
            for words, changed in of_attribute(f"{name}[{position}]", item):
                yield words, _with(value, position, changed)
