"""Makes the function with which a rule builds an op, from the op's declaration alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from inspect import Parameter, Signature
from typing import Any

from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import InputError
from tosa_verify.ir import ElementType, TensorType, Type, element_type
from tosa_verify.ir.opdefs import Attribute, AttributeKind, Elements, Form, OpDef, Port
from tosa_verify.ir.opdefs.declared import declared_element
from tosa_verify.rules.builder import Tensor, current_builder, known_element, number_or_formula
from tosa_verify.rules.constants import element_value
from tosa_verify.rules.tosa_base import const, sizes_or_shape, with_computed_shapes

_FIXED = {
    Elements.BOOL: element_type("i1"),
    Elements.I8: element_type("i8"),
    Elements.I32: element_type("i32"),
}
_NOT_TENSORS_OF_NUMBERS = (Elements.SIZE, Elements.SCALE)
Bound = Mapping[str | None, ElementType]  # the element type that each variable of a declaration stands for


def is_derivable(opdef: OpDef) -> bool:
    """Whether its results follow from its operands and attributes, and it takes no body."""
    if any(port.elements in _NOT_TENSORS_OF_NUMBERS for port in (*opdef.operands, *opdef.results)):
        return False
    return bool(opdef.operands) and opdef.traits.pure and not opdef.regions


def _default(attribute: Attribute) -> Any:
    match attribute.kind:
        case AttributeKind.ENUMS:
            return ()
        case AttributeKind.BOOL:
            return False
        case AttributeKind.ENUM if not attribute.leads:
            return attribute.cases[0]
    return Parameter.empty if attribute.default is None else attribute.default


def _table_rows(opdef: OpDef) -> list[dict[str | None, str]]:
    table = opdef.table
    return [dict(zip(table.variables, row, strict=True)) for row in table.rows] if table else []


def _needs_dtype(opdef: OpDef) -> bool:
    """Whether operands of the same types may give results of several, as in a cast."""
    result, given = opdef.results[0], [port.variable for port in opdef.operands if port.variable]
    if result.elements in _FIXED or result.variable in given:
        return False
    rows = _table_rows(opdef)
    return not rows or len({tuple(row.get(variable) for variable in given) for row in rows}) < len(rows)


def _signature(opdef: OpDef) -> Signature:
    """Tensors, then what has no default, then the operands of one element and the attributes that have one."""
    attributes = {
        name: attribute
        for name, attribute in opdef.attributes.items()
        if attribute.required or attribute.kind is AttributeKind.ENUMS
    }
    defaults: dict[str, Any] = {name: Parameter.empty for name in attributes if attributes[name].leads}
    defaults |= {port.name: 0 if port.single else Parameter.empty for port in opdef.operands}
    defaults |= {"dtype": Parameter.empty} if _needs_dtype(opdef) else {}
    defaults |= {name: _default(attribute) for name, attribute in attributes.items()}
    names = sorted(defaults, key=lambda name: defaults[name] is not Parameter.empty)
    return Signature([Parameter(n, Parameter.POSITIONAL_OR_KEYWORD, default=defaults[n]) for n in names])


def _operands(opdef: OpDef, given: Mapping[str, Any]) -> tuple[list[Tensor], Bound]:
    operands: list[Tensor] = []
    bound: dict[str | None, ElementType] = {}
    for port in opdef.operands:
        tensors = given[port.name] if port.variadic else [given[port.name]]
        if not isinstance(tensors, Sequence) or not tensors:
            raise InputError(f"{opdef.name} needs a list of at least one input")
        if port.single and not isinstance(tensors[0], Tensor):
            tensors = [const(tensors[0], [1], (_FIXED.get(port.elements) or bound[port.variable]).name)]
        bound.setdefault(
            port.variable, declared_element(current_builder()._value_of(tensors[0]).type).storage
        )
        operands += tensors
    return operands, bound


def _attribute(value: Any, declared: Attribute, element: ElementType) -> Any:
    match declared.kind:
        case AttributeKind.INTEGER:
            return number_or_formula(value)
        case AttributeKind.INTEGERS | AttributeKind.SIZES:
            return sizes_or_shape(value)
        case AttributeKind.NUMBER:
            return element_value(value, element)
        case AttributeKind.TYPE:
            return known_element(value)
        case AttributeKind.ENUMS:
            return (value,) if isinstance(value, str) else tuple(value)
    return value


def _result_element(opdef: OpDef, port: Port, bound: Bound, dtype: str | None) -> ElementType:
    if port.elements in _FIXED:
        return _FIXED[port.elements]
    if dtype is not None:
        return known_element(dtype)
    if port.variable in bound:
        return bound[port.variable]
    rows = _table_rows(opdef)
    fitting = [row for row in rows if all(row.get(v, each.name) == each.name for v, each in bound.items())]
    listed = {row[port.variable] for row in fitting or rows}
    # Outside the table, a result is like the first operand.
    return element_type(listed.pop()) if len(listed) == 1 else bound[opdef.operands[0].variable]


def _result_type(port: Port, element: ElementType, last_operand: Tensor) -> Type:
    if port.form is Form.TENSOR:
        return TensorType(element, None)
    like = last_operand._value.type
    return replace(like, element=element) if isinstance(like, TensorType) else element


def derived_builder(opdef: OpDef) -> Callable[..., Any]:
    """It returns a tensor, or a list of them if the op has several results."""
    signature = _signature(opdef)

    def build(*arguments: Any, **keywords: Any) -> Tensor | list[Tensor]:
        try:
            call = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise InputError(f"{opdef.name} takes {signature}: {error}") from None
        call.apply_defaults()
        operands, bound = _operands(opdef, call.arguments)
        elements = [
            _result_element(opdef, port, bound, call.arguments.get("dtype")) for port in opdef.results
        ]
        attributes = {
            name: _attribute(call.arguments[name], declared, elements[0])
            for name, declared in opdef.attributes.items()
            if name in call.arguments and (declared.required or call.arguments[name])
        }
        kinds = [_result_type(*pair, operands[-1]) for pair in zip(opdef.results, elements, strict=True)]
        operands, attributes = with_computed_shapes(operands, attributes)
        results = current_builder()._results(opdef.name, operands, kinds, attributes)
        return results[0] if len(results) == 1 else results

    build.__name__ = build.__qualname__ = opdef.name.partition(".")[2]
    build.__doc__ = f"Builds `{opdef.name}`."
    build.__signature__ = signature  # type: ignore[attr-defined]
    return build


def derived_builders(dialect: str) -> dict[str, Callable[..., Any]]:
    """For each op of a built-in dialect that has one, by its name after the dot."""
    return {
        name.partition(".")[2]: derived_builder(opdef)
        for name, opdef in BUILT_IN.items()
        if name.partition(".")[0] == dialect and is_derivable(opdef)
    }
