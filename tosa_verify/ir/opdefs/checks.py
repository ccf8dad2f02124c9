"""Holds an op to its declaration."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tosa_verify.ir.affine import AffineMap
from tosa_verify.ir.faults import IllegalOp, MeaninglessOp, UnsupportedOp
from tosa_verify.ir.graph import Op, Opaque, Value
from tosa_verify.ir.microscaling import held_as, is_microscaling, listed_name
from tosa_verify.ir.opdefs.declared import (
    declared_element,
    elements_agree,
    illegal,
    rank_of,
    shapes_may_agree,
)
from tosa_verify.ir.opdefs.model import Attribute, AttributeKind, Elements, Form, OpDef, Port
from tosa_verify.ir.shapes import is_computed, shape_length, split_operands
from tosa_verify.ir.spec import ANY_LOWEST_RANK, Spec
from tosa_verify.ir.types import SIZE, ElementType, TensorType, Type

# Each op as the first version of the specification that has it declares it. See `declaration`.
# An op with this attribute is illegal for the reason that it holds, which only the reader could see.
MALFORMED = "tosa_verify.malformed"
# An op with this attribute has a definition, which does not cover it for the reason that it holds.
UNMODELLED = "tosa_verify.unmodelled"
LEVEL_8K_LIST = 64
LEVEL_8K_NESTING = 6


def check_declaration(
    op: Op, spec: Spec, opdefs: Mapping[str, OpDef], follows_tosa: Callable[[Op], bool]
) -> None:
    """Raise UnsupportedOp or IllegalOp unless `op` has its declared form, so that nothing is ever ignored.

    This looks at declared types and attributes alone, and not at the ops in `op`'s regions.
    """
    if MALFORMED in op.attributes:
        raise IllegalOp(op, op.attributes[MALFORMED])
    if op.name not in opdefs:
        raise UnsupportedOp(op, op.attributes.get(UNMODELLED, "this op is not modelled"))
    _check_version(op, opdefs[op.name], spec)
    opdef = opdefs[op.name].under(spec)
    _check_modelled(op, opdef)
    _check_count(op, "takes", "operand", opdef.operands, split_operands(op)[0])
    _check_count(op, "gives", "result", opdef.results, op.results)
    _check_ports(op, opdef, spec)
    for name, attribute in opdef.attributes.items():
        if name in op.attributes:
            _check_length(op, name, attribute)
        elif attribute.required:
            raise IllegalOp(op, f"the attribute '{name}' is missing")
    if spec.level and follows_tosa(op):
        _check_lists(op, opdef, spec)
        if (depth := _nesting(op, follows_tosa)) > LEVEL_8K_NESTING:
            condition = f"control flow nests at most {LEVEL_8K_NESTING} deep at level {spec.level}"
            illegal(op, condition, f"its depth is {depth}")
    if opdef.type_rule:
        opdef.type_rule(op)


def check_computed_ranks(op: Op, opdef: OpDef, ranks: Sequence[int], spec: Spec) -> None:
    """For operands whose types declare none."""
    for (port, value), rank in zip(opdef.under(spec).ports(op), ranks, strict=False):
        if rank == 0 and isinstance(value.type, TensorType) and value.type.shape is None:
            _check_rank(op, port, TensorType(value.type.element, ()), (), spec)


def _nesting(op: Op, follows_tosa: Callable[[Op], bool]) -> int:
    inside = max((_nesting(inner, follows_tosa) for block in op.regions for inner in block.ops), default=0)
    return inside + (follows_tosa(op) and bool(op.regions))


def _check_version(op: Op, first: OpDef, spec: Spec) -> None:
    """Raises for an op, an attribute or a type that only a later version has."""
    if first.since and not spec.reaches(first.since):
        illegal(op, f"spec {spec.version} has the op", f"it is new in spec {first.since}")
    opdef, newest = first.under(spec), first.newest
    if newest is opdef:
        return
    for name in op.attributes:
        if name in newest.attributes and name not in opdef.attributes:
            illegal(
                op, f"spec {spec.version} has the attribute '{name}'", f"it is new in spec {newest.since}"
            )
    for value in (*op.operands, *op.results):
        if is_microscaling(element := declared_element(value.type)) and _lists(newest, element):
            illegal(op, f"spec {spec.version} has the type {element}", f"it is new in spec {newest.since}")


def _lists(opdef: OpDef, element: ElementType) -> bool:
    """Whether the op takes or gives this microscaling type anywhere."""
    has_scales = any(port.elements is Elements.SCALE for port in (*opdef.operands, *opdef.results))
    if has_scales and Elements.SCALE.admits(element):
        return True
    return opdef.table is not None and any(listed_name(element) in row for row in opdef.table.rows)


def _check_modelled(op: Op, opdef: OpDef) -> None:
    takes_shapes = any(port.elements is Elements.SIZE for port in (*opdef.operands, *opdef.results))
    for value in (*split_operands(op)[0], *op.results):
        element = declared_element(value.type)
        if element.kind == "other" and not (is_microscaling(element) and _lists(opdef, element)):
            raise UnsupportedOp(op, f"the type {element} is not modelled")
        if element == SIZE and not (takes_shapes and shape_length(value)):
            raise UnsupportedOp(op, f"the type {value.type} is not modelled")
    for name, value in op.attributes.items():
        attribute = opdef.attributes.get(name)
        if attribute is None:
            raise UnsupportedOp(op, f"the attribute '{name}' is not modelled")
        if not is_computed(value) and (isinstance(value, Opaque) or not _is_of_kind(value, attribute)):
            raise UnsupportedOp(op, f"the value of '{name}' is not modelled: {str(value)[:60]}")
    if len(op.regions) != len(opdef.regions):
        raise UnsupportedOp(op, f"it is not modelled with {len(op.regions)} regions")


def _is_number(value: Any) -> bool:
    """Or a formula, whose class lies in a higher layer."""
    return not (value is None or isinstance(value, (str, tuple, list, ElementType)))


def _is_integer(value: Any) -> bool:
    return _is_number(value) and not isinstance(value, float)


def _is_of_kind(value: Any, attribute: Attribute) -> bool:
    is_list = isinstance(value, (tuple, list))
    match attribute.kind:
        case AttributeKind.NUMBER | AttributeKind.ELEMENTS:
            return _is_number(value)
        case AttributeKind.INTEGER:
            return _is_integer(value)
        case AttributeKind.BOOL:
            return isinstance(value, bool)
        case AttributeKind.INTEGERS:
            return is_list and all(map(_is_integer, value))
        case AttributeKind.SIZES:
            return is_list and all(size is None or _is_integer(size) for size in value)
        case AttributeKind.GROUPS:
            return is_list and all(isinstance(group, (tuple, list)) for group in value)
        case AttributeKind.TYPE:
            return isinstance(value, ElementType) and value.kind != "other"
        case AttributeKind.STRING:
            return isinstance(value, str)
        case AttributeKind.ENUM:
            return isinstance(value, str) and value in attribute.cases
        case AttributeKind.ENUMS:
            return is_list and all(case in attribute.cases for case in value)
        case AttributeKind.MAPS:
            return is_list and all(isinstance(each, AffineMap) for each in value)


def _check_count(op: Op, verb: str, noun: str, ports: Sequence[Port], values: Sequence[Value]) -> None:
    is_open = bool(ports) and ports[-1].variadic
    fixed = len(ports) - is_open
    if len(values) < fixed or (len(values) > fixed and not is_open):
        raise IllegalOp(
            op, f"{verb} {'at least ' * is_open}{fixed} {noun}{'s' * (fixed != 1)}, not {len(values)}"
        )


def _check_length(op: Op, name: str, attribute: Attribute) -> None:
    wanted = attribute.length
    if attribute.per_axis and (rank := rank_of(op.operands[0])) is not None:
        wanted = attribute.per_axis * rank
    if wanted is None:
        return
    if is_computed(op.attributes[name]):
        if shape_length(shape := split_operands(op)[1][name]) != wanted:
            illegal(op, f"{name} has {wanted} entries", f"it is a {shape.type}")
    elif len(op.attributes[name]) != wanted:
        illegal(op, f"{name} has {wanted} entries", f"{name} = {list(op.attributes[name])}")


def _check_ports(op: Op, opdef: OpDef, spec: Spec) -> None:
    bound: dict[str, tuple[Port, ElementType]] = {}
    mapped: list[Type] = []
    for port, value in opdef.ports(op):
        declared, element = value.type, declared_element(value.type)
        is_tensor = isinstance(declared, TensorType)
        if port.form is (Form.SCALAR if is_tensor else Form.TENSOR):
            illegal(op, f"{port.name} is {port.form.value}", f"its type is {declared}")
        if port.form is Form.MAPPED:
            if not all(shapes_may_agree(other, declared) for other in mapped):
                illegal(op, "operands and results have one shape", _types(op, whole=True))
            if is_tensor or not mapped:
                mapped.append(declared)
        if not port.elements.admits(element):
            if not port.verified:
                raise MeaninglessOp(op, f"it has no meaning on {element}")
            illegal(op, f"the type is {port.elements.value} for {port.name}", _types(op))
        if port.variable is not None:
            first, earlier = bound.setdefault(port.variable, (port, element))
            if port.single:  # the zero point of a block-scaled tensor is an f32
                earlier = held_as(earlier)
            if earlier is not element and not elements_agree(earlier, element):
                names = f"the {port.name}" if first is port else f"{first.name} and {port.name}"
                illegal(op, f"{names} have one element type", _types(op))
        if isinstance(declared, TensorType) and declared.shape is not None:
            _check_rank(op, port, declared, declared.shape, spec)


def _check_rank(op: Op, port: Port, declared: TensorType, shape: tuple[Any, ...], spec: Spec) -> None:
    lowest, highest = port.ranks
    if port.single and any(isinstance(size, int) and size != 1 for size in shape):
        illegal(op, f"{port.name} has one element", f"its type is {declared}")
    if highest is None:
        if len(shape) < lowest and not spec.has(ANY_LOWEST_RANK):
            illegal(op, f"{port.name} has rank >= {lowest}", f"its type is {declared}")
    elif not lowest <= len(shape) <= highest:
        ranks = str(lowest) if lowest == highest else f"{lowest} to {highest}"
        illegal(op, f"{port.name} has rank {ranks}", f"its type is {declared}")


def _types(op: Op, *, whole: bool = False) -> str:
    operands, results = (
        ", ".join(str(value.type) if whole else declared_element(value.type).name for value in values)
        for values in (op.operands, op.results)
    )
    return f"the types are ({operands}) -> {results if len(op.results) == 1 else f'({results})'}"


def _check_lists(op: Op, opdef: OpDef, spec: Spec) -> None:
    for ports, values in ((opdef.operands, op.operands), (opdef.results, op.results)):
        if (length := len(values) - len(ports) + 1) > LEVEL_8K_LIST:
            condition = f"a list has at most {LEVEL_8K_LIST} tensors at level {spec.level}"
            illegal(op, condition, f"{ports[-1].name} has {length}")
