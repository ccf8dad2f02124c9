"""For each op that can be generated: how it is built, and on which ranks and element types."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.named import NAMED_OPS
from tosa_verify.generating import lowered, tosa
from tosa_verify.generating.builder import Builder, Types
from tosa_verify.generating.elements import ELEMENTS
from tosa_verify.ir import ElementType, Op, TensorType, Value, element_type
from tosa_verify.ir.opdefs import AttributeKind, Elements, Form, OpDef

_RANKS = (1, 2, 3, 4, 0, 5)
# These stand in no function by themselves, or need declarations outside it.
_NOT_MADE: tuple[str, ...] = ("cf.assert", "scf.while", "tosa.variable_read", "tosa.variable_write")
_NOT_MADE += (
    "tosa.const_shape",
    *(name for name in BUILT_IN if BUILT_IN[name].since),
)  # and the programs are those of spec 1.0
# TOSA has these only where its tables list them.
_RARE = ("i4", "i48", "f8E4M3FN", "f8E5M2")
_SUMS = ("f16", "i48")  # the accumulators besides f32 and i32
_WIDENED = {"i8": "i32", "i16": "i48", "f16": "f32"}


@dataclass(frozen=True, slots=True)
class Recipe:
    """`port` names the first operand. An op that is not `fed` has none, and only takes its shape from it."""

    build: Callable[[Builder], Op]
    port: str
    ranks: tuple[int, ...]
    candidates: Callable[[], Iterator[Types]]
    fed: bool = True
    dynamic: bool = False


def _elements(opdef: OpDef, kind: Elements, variable: str | None, is_tosa: bool) -> Iterator[ElementType]:
    table = opdef.table
    listed = {row[table.variables.index(variable)] for row in table.rows} if table and variable else set()
    for element in filter(kind.admits, ELEMENTS):
        if is_tosa:
            if element.name != "index" and (element.name not in _RARE or element.name in listed):
                yield element
        elif not element.quantization and (element.kind != "uint" or kind is Elements.INTEGER):
            yield element


def _declared_types(opdef: OpDef, is_tosa: bool) -> Iterator[Types]:
    """All that the ports allow. Many are illegal all the same."""
    first, result = tosa.main_port(opdef), opdef.results[0]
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


def _kept(*kinds: Elements) -> Callable[[], Iterator[Types]]:
    plain = [element for element in ELEMENTS if not element.quantization]
    return lambda: (Types(each, each) for each in plain if any(kind.admits(each) for kind in kinds))


def _named_types(name: str) -> Iterator[Types]:
    form = NAMED_OPS[name]
    for types in _kept(Elements.BITS)():
        element = types.operand
        if form.combine == "copy" or element.name in ("f32", "f16", "bf16", "i8", "i16", "i32"):
            needs_integers = not form.signed or (form.combine == "dot" and "" in form.operands)
            if element.is_integer or not needs_integers:
                if form.combine == "dot" and element.name in _WIDENED:
                    yield Types(element, element_type(_WIDENED[element.name]))
                yield types


def _constant(b: Builder) -> Op:
    values = b.values("splat", b.shape, b.element)
    return b.add(Op(b.name, (), (Value(TensorType(b.element, b.shape)),), {"values": values}))


def _from_declaration(opdef: OpDef) -> Recipe:
    name, first = opdef.name, tosa.main_port(opdef)
    lowest, highest = first.ranks
    ranks = (lowest,) if lowest == highest else tuple(rank for rank in _RANKS if rank >= lowest)
    if name == "tosa.apply_scale":
        i32 = element_type("i32")
        scaled = [Types(element_type(each), i32) for each in ("i32", "i48")]
        return Recipe(lowered.scalar, first.name, ranks, lambda: iter(scaled))
    if name in lowered.RECIPES:
        kinds = (Elements.INTEGER,) if name.startswith("builtin.") else (Elements.BITS,)
        return Recipe(
            lowered.RECIPES[name],
            "input",
            _RANKS[:4],
            _kept(*((Elements.INDEX,) if name == "linalg.index" else kinds)),
            fed=bool(opdef.operands),
            dynamic=name in lowered.TAKE_DYNAMIC,
        )
    if first.form is not Form.TENSOR:
        return Recipe(lowered.scalar, first.name, ranks, lambda: _declared_types(opdef, is_tosa=False))
    if control := {"tosa.cond_if": tosa.cond_if, "tosa.while_loop": tosa.while_loop}.get(name):
        return Recipe(control, "input", ranks, _kept(Elements.BITS), dynamic=True)
    build, port = tosa.build if opdef.operands else _constant, "input1" if first.variadic else first.name
    return Recipe(
        build, port, ranks, lambda: _declared_types(opdef, is_tosa=True), bool(opdef.operands), True
    )


def _named(name: str) -> Recipe:
    letters = NAMED_OPS[name].operands[0]
    ranks = _RANKS[:5] if letters in ("", "*") else (len(letters),)
    return Recipe(lowered.named, "operand0" if letters else "operand1", ranks, lambda: _named_types(name))


RECIPES: dict[str, Recipe] = {
    **{name: _from_declaration(opdef) for name, opdef in BUILT_IN.items() if name not in _NOT_MADE},
    **{name: _named(name) for name in NAMED_OPS},
    **{
        name: Recipe(lowered.RECIPES[name], "input", _RANKS[:4], _kept(Elements.BITS))
        for name in ("linalg.broadcast", "linalg.transpose")
    },
}
OPS = tuple(sorted(RECIPES))
TOSA_OPS = tuple(name for name in OPS if name.startswith("tosa."))
