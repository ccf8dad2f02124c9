"""`linalg.generic`, through which every named Linalg op is defined. `loop_nests` runs its loops."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.linalg.body import Body
from tosa_verify.dialects.linalg.indexing import loop_extents
from tosa_verify.dialects.linalg.loop_nests import LoopResult
from tosa_verify.dialects.linalg.races import in_order, racing_loop
from tosa_verify.ir import AffineConstant, AffineDim, AffineExpr, AffineMap, Op, TensorType, UnsupportedOp
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.declared import (
    declared_element,
    expect_types,
    illegal,
    rank_of,
    sizes_of,
    types_of,
)
from tosa_verify.ir.opdefs.model import (
    INTEGER,
    PLAIN,
    REDUCES,
    Attribute,
    AttributeKind,
    Elements,
    scalar_port,
    tensor_port,
    value_ports,
    variadic,
)
from tosa_verify.numeric.kernel import Kernel, unchanged
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import Context, element_of
from tosa_verify.ops.elaborate import run_body, scalar_meaning_of
from tosa_verify.ops.tensors import Index, Tensor, box, scalar
from tosa_verify.scalar import build
from tosa_verify.scalar.simplify import EXTREMA
from tosa_verify.scalar.terms import INDEX, REDUCTIONS, Kind, Term, formula, subterms, variable
from tosa_verify.symbolic.integers import ceil_div, floor_div, floor_mod, index_variable
from tosa_verify.symbolic.logic import all_of, below, eq, ge, implies
from tosa_verify.symbolic.terms import ZERO, Expr, lift

family = Family("linalg")


# --- Signatures


def _check_generic(op: Op) -> None:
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
    expect_types(
        op, "the body takes", body.arguments, [declared_element(value.type) for value in op.operands]
    )
    expect_types(op, "the body yields", body.results, [declared_element(value.type) for value in inits])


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


# Named ops become this one. The last operands are the initial values, one for each result.
family.declare(
    "generic",
    [value_ports("operands")],
    [variadic(tensor_port("results", None))],
    REDUCES,
    regions=("body",),
    rule=_check_generic,
    indexing_maps=Attribute(AttributeKind.MAPS),
    iterator_types=Attribute(AttributeKind.ENUMS, cases=("parallel", "reduction")),
)
family.declare("index", [], [scalar_port("result", None, Elements.INDEX)], PLAIN, dim=INTEGER)
family.mark("generic", no_arithmetic=True)
family.mark("generic", Role.LOOP_NEST)


# --- Symbolic meanings


def is_plain_constant(op: Op) -> bool:
    """A scalar constant that is surely legal."""
    value = op.attributes.get("value")
    if op.name != "arith.constant" or isinstance(op.results[0].type, TensorType):
        return False
    element = element_of(op.results[0])
    return isinstance(value, int) and not element.is_float and element.limits[0] <= value <= element.limits[1]


_DIVISIONS = {"floordiv": floor_div, "ceildiv": ceil_div, "mod": floor_mod}


def _affine(context: Context, expr: AffineExpr, loop: Index) -> Expr:
    if isinstance(expr, AffineDim):
        context.expect("an indexing map names only loops that exist", 0 <= expr.position < len(loop))
        return loop[expr.position]
    if isinstance(expr, AffineConstant):
        return lift(expr.value)
    left, right = _affine(context, expr.left, loop), _affine(context, expr.right, loop)
    if expr.operator in _DIVISIONS:
        if not context.setting.holds(ge(right, 1)):
            context.unsupported("an indexing map divides by a number that may not be positive")
        return _DIVISIONS[expr.operator](left, right)
    return left + right if expr.operator == "+" else left * right


def _loops(context: Context, maps: tuple[AffineMap, ...], count: int) -> tuple[list[Expr], Index]:
    """Each loop runs over the first operand axis that it indexes alone. Every access must stay in bounds."""
    accesses = [
        (f"operand {position}, axis {axis}", expr, size)
        for position, (operand, indexing) in enumerate(zip(context.operands, maps, strict=True))
        for axis, (expr, size) in enumerate(zip(indexing.results, operand.shape, strict=True))
    ]
    extents: dict[int, Expr] = {}
    for place, expr, size in accesses:
        if isinstance(expr, AffineDim) and extents.setdefault(expr.position, size) is not size:
            context.require(f"size == loop extent ({place})", eq(size, extents[expr.position]))
    context.expect("each loop takes its extent from an operand", sorted(extents) == list(range(count)))
    loop = tuple(index_variable(f"#loop{position}", extents[position]) for position in range(count))
    runs = all_of(ge(extent, 1) for extent in extents.values())
    for place, expr, size in accesses:
        if not isinstance(expr, AffineDim):
            inside = below(_affine(context, expr, loop), size)
            context.require(f"the access is in bounds ({place})", implies(runs, inside))
    return [extents[position] for position in range(count)], loop


def _written_loops(
    context: Context, indexing: AffineMap, init: Tensor, extents: Sequence[Expr], reduced: Sequence[int]
) -> dict[int, int]:
    """The axis of a result that each parallel loop indexes.

    Each element must be written at exactly one point of the parallel loops. So any other axis has one element, as
    one that a reduction keeps does, and any other parallel loop runs once.
    """
    axes: dict[int, int] = {}
    singles = []
    for axis, index in enumerate(indexing.results):
        if isinstance(index, AffineDim) and index.position not in (*axes, *reduced):
            axes[index.position] = axis
        else:
            singles.append(init.shape[axis])
    singles += (extent for loop, extent in enumerate(extents) if loop not in (*axes, *reduced))
    if not all(context.setting.holds(eq(size, 1)) for size in singles):
        context.unsupported("only a result that is indexed by exactly the parallel loops is modelled")
    return axes


@family.meaning("linalg.generic")
def generic(context: Context) -> list[Tensor]:
    maps, iterators = context.attributes["indexing_maps"], context.attributes["iterator_types"]
    (block,), count = context.op.regions, len(context.op.results)
    if not 0 < count <= len(context.operands):
        context.unsupported("only a tensor can be the result")
    inputs, inits = context.operands[:-count], context.operands[-count:]
    context.expect("there is one indexing map for each operand", len(maps) == len(context.operands))
    for operand, indexing in zip(context.operands, maps, strict=True):
        context.expect(
            "an indexing map has one dimension for each loop", indexing.dimensions == len(iterators)
        )
        context.expect("an indexing map has one result for each axis", len(indexing.results) == operand.rank)
    extents, any_point = _loops(context, maps, len(iterators))
    reduced = [position for position, kind in enumerate(iterators) if kind == "reduction"]
    written = [
        _written_loops(context, indexing, init, extents, reduced)
        for indexing, init in zip(maps[-count:], inits, strict=True)
    ]
    lengths = context.reducing([extents[position] for position in reduced]) if reduced else ()
    has_nsz = any("nsz" in op.attributes.get("fastmath", ()) for op in block.ops)
    if has_nsz or not all(scalar_meaning_of(context, op) or is_plain_constant(op) for op in block.ops):
        # What is not modelled must show now, even if nothing reads the result.
        totals = context.states([init.sort for init in inits]) if reduced else []
        others = context.operands[: len(context.operands) - len(totals)]
        anything = [variable(f"any operand {n}", each.sort) for n, each in enumerate(others)]
        yielded = run_body(context, block, [*anything, *totals], any_point)
        for total, step in zip(totals, yielded, strict=False):
            _check_order_is_modelled(context, total, step)
    used = {*block.results, *(value for op in block.ops for value in op.uses())}

    def result(position: int) -> Tensor:
        def element(index: Index) -> Term:
            along = box(lengths, index)
            point = {loop: index[axis] for loop, axis in written[position].items()}
            point.update(zip(reduced, along, strict=True))
            loop = tuple(point.get(n, ZERO) for n in range(len(iterators)))
            values = [
                operand.at(*[_affine(context, e, loop) for e in indexing.results])
                if argument in used or (reduced and n >= len(inputs))
                else variable("unused", operand.sort)
                for n, (operand, indexing, argument) in enumerate(
                    zip(context.operands, maps, block.arguments, strict=True)
                )
            ]
            if not reduced:
                return run_body(context, block, values, loop)[position]
            states = context.states([init.sort for init in inits])
            steps = run_body(context, block, [*values[:-count], *states], loop)
            return context.in_any_order(build.fold(along, states, values[-count:], steps, position), position)

        return context.result(inits[position].shape, element, position)

    return list(map(result, range(count)))


def _check_order_is_modelled(context: Context, total: Term, step: Term) -> None:
    """Refuses a float sum for whose freedom of order there is no term. Fixing its order would be wrong for a target."""
    if not total.sort.is_float:
        return
    for node in subterms([context.simplify(step)]):
        if total.args[0].atom not in node.variables:
            continue
        if node.kind in REDUCTIONS and node.box and node.data not in EXTREMA:
            context.unsupported("a float that it reduces into goes through a loop in its body")
        if node.kind is Kind.EITHER_ZERO and _is_addition(node.args[0]):
            context.unsupported("it adds to a float total with nsz")


def _is_addition(node: Term) -> bool:
    return node.kind in (Kind.FADD, Kind.FSUB) or (node.kind, node.data) == (Kind.FUNCTION, "fma")


@family.meaning("linalg.index")
def loop_index(context: Context) -> Tensor:
    loop, position = context.loop, context.attributes["dim"]
    if loop is None or not isinstance(position, int):
        context.unsupported("this op is modelled only inside a Linalg op")
    context.expect("the loop exists", 0 <= position < len(loop))
    return scalar(context.element, formula(loop[position], INDEX))


# --- Numpy kernels


@family.kernel("linalg.generic")
def plan_generic(site: Site) -> Sequence[Kernel]:
    loops = len(site.attributes["iterator_types"])
    extents, body = (
        loop_extents(site, site.attributes["indexing_maps"], loops),
        Body(site, loops),
    )
    if 0 in extents:  # the body never runs
        inits = site.op.operands[len(site.shapes) - len(site.op.results) :]
        return [unchanged(site.context.shapes[init], init) for init in inits]
    if (loop := racing_loop(site, body, extents)) is not None:
        return in_order(site, body, extents, loop)
    return [LoopResult(site, body, extents, number).kernel() for number in range(len(site.op.results))]


@family.kernel("linalg.index")
def plan_index(site: Site) -> Sequence[Kernel]:
    if site.op.results[0] not in site.context.shapes:
        site.illegal("it is inside a Linalg op", "it is not")
    return ()  # the body is given its value
