"""How an op is generated, and on which ranks and element types. The `samples` of each dialect has its recipes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from tosa_verify.generating.builder import Builder, Types
from tosa_verify.generating.declared import main_port
from tosa_verify.generating.elements import ELEMENTS
from tosa_verify.ir import ElementType, Op, element_type
from tosa_verify.ir.opdefs import AttributeKind, Elements, OpDef

RANKS = (1, 2, 3, 4, 0, 5)
# TOSA has these only where its tables list them.
_RARE = ("i4", "i48", "f8E4M3FN", "f8E5M2")
_SUMS = ("f16", "i48")  # the accumulators besides f32 and i32


@dataclass(frozen=True, slots=True)
class Recipe:
    """`port` names the first operand. An op that is not `fed` has none, and only takes its shape from it.

    One that is `dynamic` takes operands of dynamic sizes, and one that is `wrapped` comes inside a Linalg op. With
    `powers_of_two`, all sizes but the first are such. With `takes_condition`, booleans may be its condition.
    """

    build: Callable[[Builder], Op]
    port: str
    ranks: tuple[int, ...]
    candidates: Callable[[], Iterator[Types]]
    fed: bool = True
    dynamic: bool = False
    wrapped: bool = False
    powers_of_two: bool = False
    takes_condition: bool = False


def _elements(opdef: OpDef, kind: Elements, variable: str | None, is_tosa: bool) -> Iterator[ElementType]:
    table = opdef.table
    listed = {row[table.variables.index(variable)] for row in table.rows} if table and variable else set()
    for element in filter(kind.admits, ELEMENTS):
        if is_tosa:
            if element.name != "index" and (element.name not in _RARE or element.name in listed):
                yield element
        elif not element.quantization and (element.kind != "uint" or kind is Elements.INTEGER):
            yield element


def declared_types(opdef: OpDef, is_tosa: bool) -> Iterator[Types]:
    """All that the ports allow. Many are illegal all the same."""
    first, result = main_port(opdef), opdef.results[0]
    accumulates = any(attribute.kind is AttributeKind.TYPE for attribute in opdef.attributes.values())
    for operand in _elements(opdef, first.elements, first.variable, is_tosa):
        results = [operand]
        if result.variable != first.variable:
            results = list(_elements(opdef, result.elements, result.variable, is_tosa))
        for each in results:
            widest = "f32" if each.is_float else "i32"
            sums = [
                element_type(name) for name in dict.fromkeys([widest, each.name]) if name in (widest, *_SUMS)
            ]
            yield from (Types(operand, each, total) for total in (sums if accumulates else [None]))


def keeping_type(*kinds: Elements) -> Callable[[], Iterator[Types]]:
    plain = [element for element in ELEMENTS if not element.quantization]
    return lambda: (Types(each, each) for each in plain if any(kind.admits(each) for kind in kinds))


def ranks_of(opdef: OpDef) -> tuple[int, ...]:
    lowest, highest = main_port(opdef).ranks
    return (lowest,) if lowest == highest else tuple(rank for rank in RANKS if rank >= lowest)


def on_any_bits(build: Callable[[Builder], Op], **traits: Any) -> Recipe:
    """For an op outside TOSA that takes a tensor of any floats or signless integers."""
    return Recipe(build, "input", RANKS[:4], keeping_type(Elements.BITS), **traits)
