"""`linalg.generic`, through which every named Linalg op is defined."""

from __future__ import annotations

from tosa_verify.ir import AffineConstant, AffineDim, AffineExpr, AffineMap, TensorType, UnsupportedOp
from tosa_verify.ops.context import Context, Index, Tensor, defines
from tosa_verify.ops.elaborate import run_block, scalar
from tosa_verify.symbolic.elements import Source, read
from tosa_verify.symbolic.integers import ceil_div, floor_div, floor_mod, index_variable
from tosa_verify.symbolic.logic import below, eq, ge
from tosa_verify.symbolic.terms import ZERO, Expr, atoms_in, lift

_DIVISIONS = {"floordiv": floor_div, "ceildiv": ceil_div, "mod": floor_mod}


def _affine(context: Context, expr: AffineExpr, loop: Index) -> Expr:
    if isinstance(expr, AffineDim):
        context.insist("an indexing map names only loops that exist", 0 <= expr.position < len(loop))
        return loop[expr.position]
    if isinstance(expr, AffineConstant):
        return lift(expr.value)
    left, right = _affine(context, expr.left, loop), _affine(context, expr.right, loop)
    if expr.operator in _DIVISIONS:
        if not context.setting.holds(ge(right, 1)):
            context.unsupported("an indexing map divides by a number that may not be positive")
        return _DIVISIONS[expr.operator](left, right)
    return left + right if expr.operator == "+" else left * right


def _loop_extents(context: Context, maps: tuple[AffineMap, ...], count: int) -> list[Expr]:
    """Each loop runs over the first operand axis that it indexes alone. Every access must stay in bounds."""
    accesses = [
        (f"operand {position}, axis {axis}", expr, size)
        for position, (operand, indexing) in enumerate(zip(context.operands, maps, strict=True))
        for axis, (expr, size) in enumerate(zip(indexing.results, operand.shape, strict=True))
    ]
    extents: dict[int, Expr] = {}
    for place, expr, size in accesses:
        if isinstance(expr, AffineDim):
            context.require(
                f"size == loop extent ({place})", eq(size, extents.setdefault(expr.position, size))
            )
    context.insist("each loop takes its extent from an operand", sorted(extents) == list(range(count)))
    loop = tuple(index_variable(f"#loop{position}", extents[position]) for position in range(count))
    for place, expr, size in accesses:
        if not isinstance(expr, AffineDim):
            context.require(f"the access is in bounds ({place})", below(_affine(context, expr, loop), size))
    return [extents[position] for position in range(count)]


def _accumulate(context: Context, box: Index, start: Expr, running: Expr, step: Expr) -> Expr:
    """The outcome of applying `step`, a formula in `running`, at every point of `box`."""
    arithmetic, combined = context.arithmetic(), step.atom

    def independent(term: Expr) -> bool:
        return running.atom not in set(atoms_in(term))

    if independent(step - running):
        return arithmetic.add(start, arithmetic.sum(box, step - running))
    if combined is not None and combined.kind in ("max", "min", "select") and running in combined.args:
        (candidate,) = (arg for arg in combined.args if arg is not running)
        # A wider candidate is compared before it wraps, which is no maximum in this type.
        if independent(candidate) and arithmetic.settle(candidate) is candidate:
            return arithmetic.extremum(combined.data or combined.kind, box, candidate, start)
    context.unsupported("a reduction that is no sum, maximum or minimum is not modelled")


@defines("linalg.generic")
def generic(context: Context) -> Tensor:
    op = context.op
    maps, iterators = op.attributes["indexing_maps"], op.attributes["iterator_types"]
    if not isinstance(maps, tuple) or not all(isinstance(indexing, AffineMap) for indexing in maps):
        context.unsupported("these indexing maps are not modelled")
    if not isinstance(iterators, tuple) or not set(iterators) <= {"parallel", "reduction"}:
        context.unsupported("these iterator types are not modelled")
    if not op.operands or not all(
        isinstance(value.type, TensorType) for value in (op.operands[-1], *op.results)
    ):
        context.unsupported("only a tensor can be the result")
    *inputs, init = context.operands
    context.insist("the result has the element type of the initial value", init.element == context.element)
    context.insist("there is one indexing map for each operand", len(maps) == len(context.operands))
    for operand, indexing in zip(context.operands, maps, strict=True):
        context.insist(
            "an indexing map has one dimension for each loop", indexing.dimensions == len(iterators)
        )
        context.insist("an indexing map has one result for each axis", len(indexing.results) == operand.rank)
    extents = _loop_extents(context, maps, len(iterators))
    written = [expr.position for expr in maps[-1].results if isinstance(expr, AffineDim)]
    reduced = [position for position, kind in enumerate(iterators) if kind == "reduction"]
    if len(written) != init.rank or sorted(written + reduced) != list(range(len(iterators))):
        context.unsupported("only a result that is indexed by exactly the parallel loops is modelled")
    box = context.box([extents[position] for position in reduced]) if reduced else ()
    running = read(Source(f"running {context.depth}", context.element), ())

    def step(index: Index, current: Expr) -> Expr:
        point = dict(zip([*written, *reduced], [*index, *box], strict=True))
        loop = tuple(point[position] for position in range(len(iterators)))

        def argument(operand: Tensor, indexing: AffineMap) -> Tensor:
            return Tensor(
                (),
                operand.element,
                lambda _: operand.at(*(_affine(context, e, loop) for e in indexing.results)),
            )

        arguments = [*map(argument, inputs, maps), scalar(init.element, current)]
        return run_block(context, op.regions[0], arguments, loop).only()

    def element(index: Index) -> Expr:
        start = init.at(*index)
        if not reduced:
            return step(index, start)
        try:
            return _accumulate(context, box, start, running, step(index, running))
        except UnsupportedOp:
            if any(position is not ZERO for position in box):
                raise
            return step(index, start)

    # The body's types are checked even if nothing reads the result; its ops compute only when asked.
    run_block(
        context, op.regions[0], [scalar(t.element, ZERO) for t in context.operands], (ZERO,) * len(iterators)
    )
    return context.result(init.shape, element)
