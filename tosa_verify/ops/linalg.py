"""`linalg.generic`, through which every named Linalg op is defined."""

from __future__ import annotations

from tosa_verify.ir import AffineConstant, AffineDim, AffineExpr, AffineMap
from tosa_verify.ops.context import Context, defines
from tosa_verify.ops.elaborate import is_scalar_op, run_body
from tosa_verify.ops.movement import is_plain_constant
from tosa_verify.ops.tensors import Index, Tensor, box, scalar
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import INDEX, Term, formula, variable
from tosa_verify.symbolic.integers import ceil_div, floor_div, floor_mod, index_variable
from tosa_verify.symbolic.logic import all_of, below, eq, ge, implies
from tosa_verify.symbolic.terms import Expr, lift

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


@defines("linalg.generic")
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
    written = [
        [e.position for e in indexing.results if isinstance(e, AffineDim)] for indexing in maps[-count:]
    ]
    reduced = [position for position, kind in enumerate(iterators) if kind == "reduction"]
    for init, axes in zip(inits, written, strict=True):
        if len(axes) != init.rank or sorted(axes + reduced) != list(range(len(iterators))):
            context.unsupported("only a result that is indexed by exactly the parallel loops is modelled")
    lengths = context.reducing([extents[position] for position in reduced]) if reduced else ()
    if not all(is_scalar_op(op) or is_plain_constant(op) for op in block.ops):
        # What is not modelled must show now, even if nothing reads the result.
        run_body(context, block, [variable(f"any {t.sort}", t.sort) for t in context.operands], any_point)
    used = {*block.results, *(value for op in block.ops for value in op.uses())}

    def result(position: int) -> Tensor:
        def element(index: Index) -> Term:
            along = box(lengths, index)
            point = dict(zip([*written[position], *reduced], [*index, *along], strict=True))
            loop = tuple(point[n] for n in range(len(iterators)))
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


@defines("linalg.index")
def loop_index(context: Context) -> Tensor:
    loop, position = context.loop, context.attributes["dim"]
    if loop is None or not isinstance(position, int):
        context.unsupported("this op is modelled only inside a Linalg op")
    context.expect("the loop exists", 0 <= position < len(loop))
    return scalar(context.element, formula(loop[position], INDEX))
