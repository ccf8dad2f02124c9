"""Makes an op on tensors from its declaration.

A fitter supplies the operands and attributes whose sizes depend on one another. All else comes from the OpDef,
so an elementwise op or a reduction needs no code of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any

from tosa_verify.dialects import BUILT_IN
from tosa_verify.generating.builder import Builder, Domain, Shape, element_of
from tosa_verify.generating.choices import RANK, Misfit
from tosa_verify.ir import ElementType, Op, Value, element_type
from tosa_verify.ir.edges import edges, within
from tosa_verify.ir.opdefs import Attribute, AttributeKind, Elements, OpDef, Port

Parts = dict[str, Any]


def image_axes(rank: int) -> list[str]:
    return ["batch", *["spatial"] * (rank - 2), "channels"]


I1, I8, I16, I32 = map(element_type, ("i1", "i8", "i16", "i32"))
MATRICES = ("batch", "rows", "columns")
# Gives the operands and attributes whose sizes depend on one another, by name.
Fitter = Callable[[Builder], Parts]
# Gives the values that the second operand may have.
Limit = Callable[[ElementType], Domain]


def shift_amounts(element: ElementType) -> Domain:
    return within(
        element, *(n for n in (0, 1, element.bits - 1, 2, 3, element.bits // 2) if n < element.bits)
    )


def divisors(element: ElementType) -> Domain:
    return tuple(value for value in edges(element) if value)


def main_port(opdef: OpDef) -> Port:
    """The first operand whose type is free, or else the first operand, or else the result."""
    free = [port for port in opdef.operands if port.variable]
    return (*free, *opdef.operands, *opdef.results)[0]


def axes_of(name: str, rank: int) -> Sequence[str]:
    """The names of the axes of the first operand and of the result."""
    lowest, highest = main_port(BUILT_IN[name]).ranks
    return () if lowest != highest else MATRICES if rank == 3 else image_axes(rank)


def permutation(b: Builder, name: str = "perms") -> tuple[int, ...]:
    """One that undoes the last transposition is as likely as all others together."""
    rank = len(b.shape)
    earlier = [op.attributes["perms"] for op in b.draft.ops if len(op.attributes.get("perms", ())) == rank]
    if earlier and b.choices.flag("inverse", "inverse"):
        return tuple(map(earlier[-1].index, range(rank)))
    # The first after the identity moves every axis, and from rank 3 on is not its own inverse.
    orders = sorted(
        permutations(range(rank)), key=lambda p: sum(n == axis for n, axis in enumerate(p)) % rank
    )
    return b.pick(name, orders, RANK)


def factors(b: Builder, name: str, count: int, rank: int) -> Shape:
    """`rank` sizes whose product is `count`."""
    sizes = []
    for axis in range(rank - 1):
        sizes.append(b.pick(f"{name}_{axis}", [n for n in range(1, count + 1) if count % n == 0], name))
        count //= sizes[-1]
    if not rank and count > 1:
        raise Misfit
    return (*sizes, count)[:rank]


def joined(b: Builder) -> Parts:
    axis, inputs = b.pick("axis", range(len(b.shape))), [b.main]
    for number in range(2, 1 + b.pick("count", (2, 3, 1))):
        differs = b.pick(f"differs_{number}", (False, True), RANK)
        size = b.size(f"input{number}_{axis}") if differs else b.shape[axis]
        inputs.append(b.operand(f"input{number}", (*b.shape[:axis], size, *b.shape[axis + 1 :])))
    inputs.insert(b.pick("place", range(len(inputs))), inputs.pop(0))
    return {"inputs": inputs, "axis": axis}


def _zero_points(element: ElementType) -> Domain:
    return (
        within(element, 0, -7, 5, *element.limits, 128) if element.bits == 8 and element.is_integer else (0,)
    )


def zero_point(b: Builder, name: str, element: ElementType, options: Domain = ()) -> Value:
    options = within(element, *(options or _zero_points(element)))
    return b.setting(name, element.storage, options, "zp")


def broadcast_operand(b: Builder, name: str, element: ElementType, domain: Domain = ()) -> Value:
    """On an axis that is broadcast, whichever of this and the first operand can be smaller has size 1."""
    shape = [
        (1 if size > 1 else 1 + b.size(f"{name}_{axis}"))
        if b.pick(
            f"{name}_{axis}_broadcast", (False, size > 1 or b.style.max_size > 1), "broadcast", "broadcast"
        )
        else size
        for axis, size in enumerate(b.shape)
    ]
    if b.style.lower_ranks:
        shape = shape[b.pick(f"{name}_lower", range(len(shape) + 1), "lower rank", "lower rank") :]
    return b.operand(
        name, tuple(min(size, max(b.style.max_size, *b.shape)) for size in shape), element, (), domain
    )


def _operand(b: Builder, port: Port, bound: dict[str | None, ElementType], limit: Limit | None) -> Value:
    element = I1 if port.elements is Elements.BOOL else bound[port.variable]
    if not port.single:
        return broadcast_operand(b, port.name, element, limit(element) if limit else ())
    if port.name == "pad_const":
        return b.setting(port.name, element, edges(element))
    return zero_point(b, port.name, element)


def attribute(b: Builder, name: str, declared: Attribute) -> Any:
    match declared.kind:
        case AttributeKind.BOOL:
            return b.choices.flag(name, name)
        case AttributeKind.ENUM:
            return b.pick(name, declared.cases, label=lambda case: f"{name} {case}")
        case AttributeKind.TYPE:
            return b.types.accumulator
        case AttributeKind.INTEGER:
            return b.pick(name, range(len(b.shape)))
    raise NotImplementedError(f"{b.name} needs a fitter for its attribute {name}")


def build(b: Builder, fitter: Fitter | None = None, limit: Limit | None = None) -> Op:
    opdef = BUILT_IN[b.name]
    first = main_port(opdef)
    parts = {first.name: b.main, **(fitter(b) if fitter else {})}
    bound = {first.variable: b.element}
    operands: list[Value] = []
    for port in opdef.operands:
        made: Any = parts[port.name] if port.name in parts else _operand(b, port, bound, limit)
        operands += made if port.variadic else [made]
        bound.setdefault(port.variable, element_of(operands[-1]))
    attributes = {
        name: parts[name] if name in parts else attribute(b, name, opdef.attributes[name])
        for name in opdef.required
    }
    if "broadcast_ranks" in opdef.attributes:
        if (
            len(
                {
                    len(b.draft.shapes[v])
                    for v, p in zip(operands, opdef.operands, strict=True)
                    if not p.single
                }
            )
            > 1
        ):
            attributes["broadcast_ranks"] = True
        left, right = [n for n, port in enumerate(opdef.operands) if port.variable == first.variable][-2:]
        is_free = not (b.style.plain or limit)
        if (
            is_free
            and (b.inherited or operands[left] is not operands[right])
            and b.pick("swapped", (False, True))
        ):
            operands[left], operands[right] = operands[right], operands[left]
    results = [b.types.result] * len(opdef.results)
    return b.emit(operands, attributes, results, axes_of(b.name, len(b.shape)))
