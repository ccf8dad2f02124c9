"""How the generator makes the ops of `arith` and `math`. Each comes inside a `linalg.generic`."""

from __future__ import annotations

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.samples import filled, on_scalars, scalar_constant, single_op
from tosa_verify.dialects.tensor.samples import tensor_op
from tosa_verify.generating.builder import Builder
from tosa_verify.generating.choices import RANK
from tosa_verify.generating.declared import divisors, main_port, shift_amounts
from tosa_verify.generating.recipe import RANKS, Recipe, declared_types, keeping_type, on_any_bits, ranks_of
from tosa_verify.ir import ElementType, Op, TensorType, Value, element_type
from tosa_verify.ir.edges import edges
from tosa_verify.ir.opdefs import Elements, OpDef, Port

_DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")


def _constant(b: Builder) -> Op:
    if b.style.plain or not b.choices.flag("tensor", RANK):
        return filled(b, scalar_constant(b, b.value("constant", edges(b.element)), b.element), b.shape)
    return tensor_op(b, [], b.shape, value=b.values("constant", b.shape, b.element))


def _conversion(b: Builder) -> Op:
    other = element_type(f"{'i' if b.element.kind == 'uint' else 'ui'}{b.element.bits}")
    return b.add(single_op(b.name, [b.main], TensorType(other, b.shape)))


def _arithmetic(b: Builder) -> Op:
    """In a plain program a divisor is a constant, so that any input will do."""
    mnemonic = b.name.partition(".")[2]

    def operand(port: Port, element: ElementType) -> Value | Op:
        if mnemonic in _DIVISIONS and b.style.plain:
            return single_op("arith.constant", [], element, value=b.value("divisor", divisors(element)))
        domain = divisors(element) if mnemonic in _DIVISIONS else ()
        if mnemonic in ("shli", "shrsi", "shrui"):
            domain = shift_amounts(element)
        return b.operand(port.name, b.shape, element, domain=domain)

    return on_scalars(b, operand)


def _recipe(opdef: OpDef) -> Recipe:
    return Recipe(
        _arithmetic,
        main_port(opdef).name,
        ranks_of(opdef),
        lambda: declared_types(opdef, is_tosa=False),
        wrapped=True,
    )


RECIPES = {
    **{name: _recipe(BUILT_IN[name]) for name in BUILT_IN if name.startswith(("arith.", "math."))},
    "arith.constant": on_any_bits(_constant, fed=False),
    "builtin.unrealized_conversion_cast": Recipe(
        _conversion, "input", RANKS[:4], keeping_type(Elements.INTEGER)
    ),
}
