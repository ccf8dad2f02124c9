"""The rule for a float sum that a loop of the source adds up.

Such a loop fixes the order of its tiles, and each tile is a sum of one op that starts from the total so far. So the
five laws of `float_sums` apply within a tile, and no term may move from one tile to another. A loop over
scalars adds one term on each trip, and so allows no other order at all.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tosa_verify.kernel.context import Context
from tosa_verify.kernel.equality import as_exact_as
from tosa_verify.kernel.rule import Derivation, Goal, Judgement, require, rule
from tosa_verify.kernel.statements import Claim, Equal, settles
from tosa_verify.scalar.ring import fresh_names, is_sum
from tosa_verify.scalar.terms import Kind, Source, Term, Tiling, choice, read, term
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.logic import all_of, eq, ge
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import ONE, ZERO, Atom, Expr, lift


class _Loops(NamedTuple):
    """A sum and its `formula`. It goes through the outermost `ordered` variables of its box in order."""

    sum: Term
    formula: Term
    ordered: int

    @property
    def start(self) -> Term:
        return self.formula.args[1]  # type: ignore[no-any-return]


def _loops(node: Term) -> _Loops:
    require(is_sum(node) and node.sort.is_float, "it is a float sum")
    formula = node.args[0] if node.kind is Kind.OPEN else node
    box = formula.box
    require(
        all(each.args[0].variables.isdisjoint(box) for each in box), "no loop's length depends on another"
    )
    tiling = (node.data or Tiling(0, len(box))) if node.kind is Kind.OPEN else Tiling(len(box), len(box))
    require(tiling.loops == len(box), "it is known which of its loops are in order")
    return _Loops(node, formula, tiling.ordered)


def _tile(context: Context, loops: _Loops, trips: Mapping[Atom, Expr], total: Term) -> Term:
    """What the sum makes of `total` in one tile. `trips` has the values of its outermost variables."""
    rest = loops.formula.box[len(trips) :]
    require(total.variables.isdisjoint(rest), "the tile's loops do not capture an index of the element")
    tile = term(
        Kind.REDUCE,
        total.sort,
        (substitute(loops.formula.args[0], trips), total, *map(lift, rest)),
        Kind.FADD,
    )
    if loops.sum.kind is Kind.OPEN:
        whole = loops.sum.args[1]
        own_choice = choice(whole.data, (*whole.args, *trips.values()))
        tiling = loops.sum.data and Tiling(loops.ordered - len(trips), len(rest))
        tile = term(Kind.OPEN, total.sort, (tile, own_choice), tiling)
    return context.simplify(tile)


def _same_step(
    context: Context, source: _Loops, old: Mapping[Atom, Expr], target: _Loops, new: Mapping[Atom, Expr]
) -> tuple[Term, Term]:
    """Two terms that are equal only if the source's trip `old` does to any total what the target's trip `new` does."""
    if source.sum.kind is Kind.OPEN:
        # An unknown stands for whatever the earlier tiles have added up, for this element.
        element = source.sum.args[1]
        total = read(Source(f"total of {element.data}", source.sum.sort), (*element.args, *old.values()))
        return _tile(context, source, old, total), _tile(context, target, new, total)
    is_one_addition = target.sum.kind is not Kind.OPEN and len(target.formula.box) == len(new)
    require(is_one_addition, "the target adds one term on each trip too")
    return context.simplify.at(source.formula.args[0], old), context.simplify.at(target.formula.args[0], new)


def tile_goals(context: Context, goal: Equal, count: int) -> list[Equal]:
    """The goals of an induction over the tiles of the source: both start equal, and each tile keeps them equal.

    The target is a chain of `count` sums, each of which starts from the one before, as peeling a loop makes. Each takes
    the next trips of the source's outermost loop. One that has no loop in order takes a single tile.
    """
    source, guard, names = _loops(goal.source), goal.known, fresh_names(goal.source, goal.target, goal.known)
    require(source.ordered > 0, "a loop of the source fixes an order")
    chain, start = list[_Loops](), goal.target
    for _ in range(count):
        chain.insert(0, _loops(start))
        start = chain[0].start
    outermost, *inner = source_loops = source.formula.box[: source.ordered]
    goals, taken = [Equal(source.start, start, guard)], ZERO
    for target in chain:
        target_loops = target.formula.box[: min(target.ordered, source.ordered)]
        require(
            len(target_loops) == len(source_loops) or not inner, "the target keeps the order of the tiles"
        )
        length = target_loops[0].args[0] if target_loops else ONE
        same_lengths = (eq(a.args[0], b.args[0]) for a, b in zip(inner, target_loops[1:], strict=False))
        context.require_proved(Goal(Claim.SAME_STEPS, all_of([ge(length, 0), *same_lengths]), guard))
        first, *others = (index_variable(next(names), size) for size in (length, *(v.args[0] for v in inner)))
        old = dict(zip(source_loops, (taken + first, *others), strict=True))
        new = dict(zip(target_loops, (first, *others), strict=False))
        goals.append(Equal(*_same_step(context, source, old, target, new), guard))
        taken += length
    context.require_proved(Goal(Claim.SAME_STEPS, eq(taken, outermost.args[0]), guard))
    return goals


@rule
def tile_by_tile(
    context: Context, goal: Equal, count: int, proofs: Sequence[Judgement[Equal]]
) -> Derivation[Equal]:
    """A tiled sum may take the target's value if the target adds the same tiles in the same order.

    With the tiles `(a, b)` and `(c, d)`, the source may give `((s + b) + a) + (c + d)`. It may not give
    `((s + c) + d) + (a + b)`.
    """
    goals = tile_goals(context, goal, count)
    are_proved = len(proofs) == len(goals) and all(map(settles, proofs, goals))
    require(are_proved, "there is a premise for the start and for each tile")
    return Derivation(as_exact_as(goal, *proofs), obligations=(Claim.SAME_STEPS,))
