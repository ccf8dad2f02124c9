"""Holds an op to its declaration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tosa_verify.ir.affine import AffineMap
from tosa_verify.ir.faults import IllegalOp, MeaninglessOp, UnsupportedOp
from tosa_verify.ir.graph import Op, Opaque, Value
from tosa_verify.ir.opdefs import scalars, structured, tosa
from tosa_verify.ir.opdefs.declared import element_of, elements_agree, illegal, rank_of, shapes_may_agree
from tosa_verify.ir.opdefs.model import Attribute, AttributeKind, Elements, Form, OpDef, Port
from tosa_verify.ir.spec import Spec
from tosa_verify.ir.types import ElementType, TensorType, Type

OPDEFS: Mapping[str, OpDef] = {
    opdef.name: opdef for dialect in (tosa, structured, scalars) for opdef in dialect.DECLARED
}
# An op with this attribute is illegal for the reason that it holds, which only the reader could see.
MALFORMED = "tosa_verify.malformed"
# An op with this attribute has a definition, which does not cover it for the reason that it holds.
UNMODELLED = "tosa_verify.unmodelled"
LEVEL_8K_LIST = 64
LEVEL_8K_NESTING = 6

_TOSA = frozenset(opdef.name for opdef in tosa.DECLARED)


def check_declaration(op: Op, spec: Spec) -> None:
    """Raise UnsupportedOp or IllegalOp unless `op` has its declared form, so that nothing is ever ignored.

    This looks at declared types and attributes alone, and not at the ops in `op`'s regions.
    """
    if MALFORMED in op.attributes:
        raise IllegalOp(op, op.attributes[MALFORMED])
    opdef = OPDEFS.get(op.name)
    if opdef is None:
        raise UnsupportedOp(op, op.attributes.get(UNMODELLED, "this op is not modelled"))
    _check_modelled(op, opdef)
    _check_count(op, "takes", "operand", opdef.operands, op.operands)
    _check_count(op, "gives", "result", opdef.results, op.results)
    _check_ports(op, opdef, spec)
    for name, attribute in opdef.attributes.items():
        if name in op.attributes:
            _check_length(op, name, attribute)
        elif attribute.required:
            raise IllegalOp(op, f"the attribute '{name}' is missing")
    if spec.level and op.name in _TOSA:
        _check_lists(op, opdef, spec)
        if (depth := _nesting(op)) > LEVEL_8K_NESTING:
            condition = f"control flow nests at most {LEVEL_8K_NESTING} deep at level {spec.level}"
            illegal(op, condition, f"its depth is {depth}")
    if opdef.type_rule:
        opdef.type_rule(op)


def check_computed_ranks(op: Op, ranks: Sequence[int], spec: Spec) -> None:
    """For operands whose types declare none."""
    for (port, value), rank in zip(OPDEFS[op.name].ports(op), ranks, strict=False):
        if rank == 0 and isinstance(value.type, TensorType) and value.type.shape is None:
            _check_rank(op, port, TensorType(value.type.element, ()), (), spec)


def _nesting(op: Op) -> int:
    inside = max((_nesting(inner) for block in op.regions for inner in block.ops), default=0)
    return inside + (op.name in _TOSA and bool(op.regions))


def _check_modelled(op: Op, opdef: OpDef) -> None:
    for value in (*op.operands, *op.results):
        if (element := element_of(value.type)).kind == "other":
            raise UnsupportedOp(op, f"the type {element} is not modelled")
    for name, value in op.attributes.items():
        attribute = opdef.attributes.get(name)
        if attribute is None:
            raise UnsupportedOp(op, f"the attribute '{name}' is not modelled")
        if isinstance(value, Opaque) or not _is_of_kind(value, attribute):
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
    if wanted is not None and len(op.attributes[name]) != wanted:
        illegal(op, f"{name} has {wanted} entries", f"{name} = {list(op.attributes[name])}")


def _check_ports(op: Op, opdef: OpDef, spec: Spec) -> None:
    bound: dict[str, tuple[Port, ElementType]] = {}
    mapped: list[Type] = []
    for port, value in opdef.ports(op):
        declared, element = value.type, element_of(value.type)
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
        if len(shape) < lowest and spec.version != "0.30":  # which set no such bound
            illegal(op, f"{port.name} has rank >= {lowest}", f"its type is {declared}")
    elif not lowest <= len(shape) <= highest:
        ranks = str(lowest) if lowest == highest else f"{lowest} to {highest}"
        illegal(op, f"{port.name} has rank {ranks}", f"its type is {declared}")


def _types(op: Op, *, whole: bool = False) -> str:
    operands, results = (
        ", ".join(str(value.type) if whole else element_of(value.type).name for value in values)
        for values in (op.operands, op.results)
    )
    return f"the types are ({operands}) -> {results if len(op.results) == 1 else f'({results})'}"


def _check_lists(op: Op, opdef: OpDef, spec: Spec) -> None:
    for ports, values in ((opdef.operands, op.operands), (opdef.results, op.results)):
        if (length := len(values) - len(ports) + 1) > LEVEL_8K_LIST:
            condition = f"a list has at most {LEVEL_8K_LIST} tensors at level {spec.level}"
            illegal(op, condition, f"{ports[-1].name} has {length}")


def outside_tables(op: Op) -> str | None:
    """Why the specification does not list the element types of `op`, which has passed `check_declaration`."""
    opdef = OPDEFS.get(op.name)
    table = opdef and opdef.table
    if opdef is None or not table or not table.binding:
        return None
    found: dict[str | None, tuple[str, ElementType]] = {}
    for port, value in opdef.ports(op):
        found.setdefault(port.variable, (port.name, element_of(value.type)))
    for name, attribute in opdef.attributes.items():
        if attribute.variable:
            found[attribute.variable] = name, op.attributes[name]
    names, elements = zip(*(found[variable] for variable in table.variables), strict=True)
    row = tuple(_listed_name(element, op) for element in elements)
    if row in table.rows or row in table.tolerated:
        return None
    listed = ", ".join(map("/".join, table.rows))
    return f"the types of {'/'.join(names)} are one of ({listed}), but they are {'/'.join(row)}"


def counts_booleans(op: Op) -> bool:
    """Whether an op that is as declared takes an i1 for a number, which may be 1 or -1. A cast gives 1."""
    if op.name in ("tosa.cast", "tosa.select") or not outside_tables(op):
        return False
    numbers = (value for port, value in OPDEFS[op.name].ports(op) if port.elements is not Elements.BOOL)
    return any(element_of(value.type).bits == 1 for value in numbers)


def _listed_name(element: ElementType, op: Op) -> str:
    signless = element.kind == "int" or (element.kind == "uint" and op.name == "tosa.rescale")
    return f"i{element.bits}" if signless and element.name != "index" else element.name
