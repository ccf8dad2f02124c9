"""What MLIR's verifier asks of conversions and of ops with regions. Where its versions differ, an op passes."""

from __future__ import annotations

from dataclasses import replace

from tosa_verify.ir.affine import AffineDim
from tosa_verify.ir.faults import UnsupportedOp
from tosa_verify.ir.graph import Op
from tosa_verify.ir.opdefs.declared import (
    element_of,
    expect_types,
    illegal,
    listed,
    rank_of,
    same,
    shapes_may_agree,
    sizes_of,
    types_of,
)
from tosa_verify.ir.types import ElementType, TensorType, element_type

_I1 = element_type("i1")


def _ends(op: Op) -> tuple[ElementType, ElementType]:
    return element_of(op.operands[0].type), element_of(op.results[0].type)


def _converts(op: Op, holds: bool, condition: str) -> None:
    if not holds:
        illegal(op, condition, "it casts {} to {}".format(*_ends(op)))


def widens(op: Op) -> None:
    source, target = _ends(op)
    _converts(op, target.bits > source.bits, "it widens")


def narrows(op: Op) -> None:
    source, target = _ends(op)
    _converts(op, target.bits < source.bits, "it narrows")


def index_cast(op: Op) -> None:
    source, target = _ends(op)
    _converts(op, (source.name == "index") != (target.name == "index"), "exactly one side is an index")


def bitcast(op: Op) -> None:
    source, target = _ends(op)
    _converts(op, target.bits == source.bits, "it keeps the width")


def conversion_cast(op: Op) -> None:
    """MLIR accepts any types here, so the others are not illegal."""
    if len(op.operands) == len(op.results) == 1:
        before, after = op.operands[0].type, op.results[0].type
        source, target = _ends(op)
        integers = source.is_integer and target.is_integer and source.bits == target.bits
        if integers and shapes_may_agree(before, after):
            return
    cast = f"{listed(types_of(op.operands))} to {listed(types_of(op.results))}"
    raise UnsupportedOp(op, f"a cast from {cast} is not modelled")


def constant(op: Op) -> None:
    declared = op.results[0].type
    if isinstance(declared, ElementType) and not (declared.is_float or declared.is_signless):
        illegal(op, "the type is a float, a signless integer or an index", f"it is {declared}")


def select(op: Op) -> None:
    condition, result = op.operands[0].type, op.results[0].type
    expect_types(op, "the choices are", op.operands[1:], [result, result])
    if isinstance(condition, TensorType) and not same(replace(condition, element=element_of(result)), result):
        illegal(op, f"the condition is a scalar or has the shape of {result}", f"it is a {condition}")


def rescale(op: Op) -> None:
    source, multiplier, _, input_zp, output_zp = (element_of(value.type) for value in op.operands)
    wanted, flag = ("i32", "true") if op.attributes["scale32"] else ("i16", "false")
    if multiplier.name != wanted:
        illegal(op, f"multiplier has type {wanted} with scale32 = {flag}", f"its type is {multiplier}")
    for name, zero_point, element in (("input_zp", input_zp, source), ("output_zp", output_zp, _ends(op)[1])):
        if zero_point.bits != element.bits:
            illegal(op, f"{name} has its tensor's width", f"it is {zero_point} for {element}")


def generic(op: Op) -> None:
    if not op.results:
        raise UnsupportedOp(op, "it is not modelled without a result")
    maps, loops = op.attributes["indexing_maps"], len(op.attributes["iterator_types"])
    inits, body = op.operands[-len(op.results) :], op.regions[0]
    expect_types(op, "the results have the types of the outs,", op.results, types_of(inits))
    if len(maps) != len(op.operands):
        illegal(
            op, f"there is an indexing map for each of {len(op.operands)} operands", f"there are {len(maps)}"
        )
    for position, (indexing, operand) in enumerate(zip(maps, op.operands, strict=True)):
        if indexing.dimensions != loops:
            illegal(
                op, f"each indexing map takes {loops} loops", f"map {position} takes {indexing.dimensions}"
            )
        if rank_of(operand) not in (None, len(indexing.results)):
            found = f"it gives {len(indexing.results)} for a {operand.type}"
            illegal(op, f"map {position} gives an index for each axis of its operand", found)
    alone = {index.position for each in maps for index in each.results if isinstance(index, AffineDim)}
    for loop in range(loops):
        if loop not in alone:
            illegal(op, "each loop is by itself the index of some axis", f"d{loop} is not")
    _no_empty_operand(op)
    expect_types(op, "the body takes", body.arguments, [element_of(value.type) for value in op.operands])
    expect_types(op, "the body yields", body.results, [element_of(value.type) for value in inits])


def _no_empty_operand(op: Op) -> None:
    """Beside one that makes the loop run. An empty tensor has no model, so only its type can show this."""
    extents: dict[int, list[int]] = {}
    for indexing, operand in zip(op.attributes["indexing_maps"], op.operands, strict=True):
        for index, size in zip(indexing.results, sizes_of(operand.type) or (), strict=False):
            if isinstance(index, AffineDim) and isinstance(size, int):
                extents.setdefault(index.position, []).append(size)
    for loop, sizes in extents.items():
        if 0 in sizes and any(sizes):
            illegal(op, f"the operands have one size along d{loop}", "one of them is empty")


def scf_if(op: Op) -> None:
    for name, block in zip(("then", "else"), op.regions, strict=True):
        expect_types(op, f"the {name} region takes", block.arguments, [])
        expect_types(op, f"the {name} region yields", block.results, types_of(op.results))


def scf_for(op: Op) -> None:
    carried, body = types_of(op.operands[3:]), op.regions[0]
    expect_types(op, "the results are", op.results, carried)
    expect_types(op, "the body takes", body.arguments, [op.operands[0].type, *carried])
    expect_types(op, "the body yields", body.results, carried)


def scf_while(op: Op) -> None:
    (before, after), inits, results = op.regions, types_of(op.operands), types_of(op.results)
    expect_types(op, "the before region takes", before.arguments, inits)
    expect_types(op, "the before region yields", before.results, [_I1, *results])
    expect_types(op, "the after region takes", after.arguments, results)
    expect_types(op, "the after region yields", after.results, inits)


def cond_if(op: Op) -> None:
    for name, block in zip(("then", "else"), op.regions, strict=True):
        if block.arguments:
            expect_types(
                op, f"the {name} region takes", block.arguments, types_of(op.operands[1:]), exactly=False
            )
        expect_types(op, f"the {name} region yields", block.results, types_of(op.results), exactly=False)


def while_loop(op: Op) -> None:
    (cond, body), carried = op.regions, types_of(op.operands)
    for what, values in (
        ("the results are", op.results),
        ("the cond region takes", cond.arguments),
        ("the body takes", body.arguments),
        ("the body yields", body.results),
    ):
        expect_types(op, what, values, carried, exactly=False)
    expect_types(op, "the cond region yields", cond.results, [TensorType(_I1, None)], exactly=False)
    if any(size not in (1, None) for size in sizes_of(cond.results[0].type) or ()):
        illegal(op, "the condition has one element", f"it is a {cond.results[0].type}")
