"""Whether an op keeps to the element types that the specification lists for it."""

from __future__ import annotations

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import ElementType, Op, Spec
from tosa_verify.ir.microscaling import listed_name
from tosa_verify.ir.opdefs import Elements
from tosa_verify.ir.opdefs.declared import declared_element
from tosa_verify.ir.spec import VERSIONS

_NEWEST = Spec(VERSIONS[-1])
_MOST_ROWS_SHOWN = 64


def outside_tables(op: Op, spec: Spec = Spec()) -> str | None:  # noqa: B008  (it is immutable)
    """Why the specification does not list the element types of `op`, which has passed `check_declaration`."""
    opdef = BUILT_IN[op.name].under(spec) if op.name in BUILT_IN else None
    table = opdef and opdef.table
    if opdef is None or not table or not table.binding:
        return None
    found: dict[str | None, tuple[str, ElementType]] = {}
    for port, value in opdef.ports(op):
        found.setdefault(port.variable, (port.name, declared_element(value.type)))
    for name, attribute in opdef.attributes.items():
        if attribute.variable:
            found[attribute.variable] = name, op.attributes[name]
    names, elements = zip(*(found[variable] for variable in table.variables), strict=True)
    row = tuple(_listed_name(element, op) for element in elements)
    if row in table.rows or row in table.tolerated:
        return None
    is_short = len(table.rows) <= _MOST_ROWS_SHOWN
    listed = f"one of ({', '.join(map('/'.join, table.rows))})" if is_short else "in the op's table"
    is_new = opdef is not BUILT_IN[op.name].newest and not outside_tables(op, _NEWEST)
    later = f", which is new in spec {_NEWEST.version}" * is_new
    return f"the types of {'/'.join(names)} are {listed}, but they are {'/'.join(row)}{later}"


def counts_booleans(op: Op) -> bool:
    """Whether an op that is as declared takes an i1 for a number, which may be 1 or -1. A cast gives 1."""
    if op.name in ("tosa.cast", "tosa.select") or not outside_tables(op, _NEWEST):
        return False
    numbers = (value for port, value in BUILT_IN[op.name].ports(op) if port.elements is not Elements.BOOL)
    return any(declared_element(value.type).bits == 1 for value in numbers)


def _listed_name(element: ElementType, op: Op) -> str:
    signless = element.kind == "int" or (element.kind == "uint" and op.name == "tosa.rescale")
    return f"i{element.bits}" if signless and element.name != "index" else listed_name(element)
