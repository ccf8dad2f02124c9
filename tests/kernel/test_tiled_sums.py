"""A loop fixes the order of its tiles, and leaves open the order within each."""

import pytest

from tests.kernel.steps import (
    floats,
    index,
    reflexive,
    rejects,
    searched,
    source_choice,
    target_choice,
    tensor,
)
from tosa_verify.kernel.choices import require_one_value
from tosa_verify.kernel.float_sums import same_order
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.statements import Equal
from tosa_verify.kernel.tiled_sums import tile_by_tile, tile_goals
from tosa_verify.scalar.build import add, left_open
from tosa_verify.scalar.terms import F32, Kind, Open, Tiling, term

START = tensor("start", F32)()
t, k, u = index("t", 3), index("k", 4), index("u", 2)


def in_order(body, *box, start=START):
    return term(Kind.REDUCE, F32, (body, start, *box), Kind.FADD)


def tiled(body, *box, ordered=1, loops=None, choice=source_choice):
    tiling = Tiling(ordered, loops or len(box))
    return term(Kind.OPEN, F32, (in_order(body, *box), choice(Open.TILED_SUM)), tiling)


def in_any_order(body, *box, start=START):
    return left_open(in_order(body, *box, start=start), target_choice(Open.SUM))


TILED = tiled(floats(t, k), t, k)


def test_each_tile_starts_from_one_unknown_total(context):
    start, tile = tile_goals(context, Equal(TILED, in_order(floats(t, 3 - k), t, k)), 1)
    assert start == Equal(START, START)
    assert tile.source.data == Tiling(0, 1) and tile.source.args[0].args[1] is tile.target.args[1]


def test_a_peeled_tile_is_the_last_one(context):
    peeled = in_any_order(floats(2, k), k, start=in_order(floats(u, k), u, k))
    *_, last = tile_goals(context, Equal(TILED, peeled), 2)
    assert last.source.args[0] is last.target.args[0]


def test_two_loops_over_scalars_are_equal_term_by_term(context):
    goal = Equal(in_order(floats(t), t), in_order(floats(other := index("other", 3)), other))
    proofs = [searched(Reader(context), step) for step in tile_goals(context, goal, 1)]
    proof = tile_by_tile(context, goal, 1, proofs)
    assert proof.statement == goal
    require_one_value(context, proof.hypotheses)
    rejects(tile_by_tile, context, goal, 1, proofs[:1])
    rejects(tile_by_tile, context, goal, 1, [reflexive(context, START)] * 2)


def test_only_a_single_tile_may_take_any_order(context):
    one_tile = tiled(floats(k), k, ordered=0)
    assert same_order(context, Equal(one_tile, one_tile.args[0])).statement.source is one_tile
    rejects(same_order, context, Equal(TILED, TILED.args[0]))


NEGATIVE, LONG = index("negative", -1), index("long", 4)
REJECTED = {
    "no sum": (TILED, add(START, floats(0)), 1),
    "integers": (term(Kind.REDUCE, tensor("x")().sort, (tensor("x")(t), tensor("x")(0), t), Kind.ADD),) * 2
    + (1,),
    "a source without a loop": (tiled(floats(k), k, ordered=0), in_order(floats(k), k), 1),
    "a tiling that has lost a loop": (TILED, tiled(floats(t, k), t, k, loops=3, choice=target_choice), 1),
    "a triangle": (TILED, in_order(floats(t, inner := index("inner", t + 1)), t, inner), 1),
    "a target with fewer loops in order": (
        tiled(floats(t, u, k), t, u, k, ordered=2),
        tiled(floats(t, u, k), t, u, k, choice=target_choice),
        1,
    ),
    "one tile for a whole inner loop": (
        tiled(floats(u, t, k), u, t, k, ordered=2),
        in_any_order(floats(1, t, k), t, k, start=in_any_order(floats(0, t, k), t, k)),
        2,
    ),
    "a captured index": (
        tiled(floats(t, u), t, u, choice=lambda what: source_choice(what, k)),
        in_order(floats(t, k), t, k),
        1,
    ),
    "too few tiles": (TILED, in_order(floats(u, k), u, k), 1),
    "an inner loop of another length": (in_order(floats(t, k), t, k), in_order(floats(t, u), t, u), 1),
    "a length below zero": (
        in_order(floats(t), t),
        in_order(floats(NEGATIVE), NEGATIVE, start=in_order(floats(LONG), LONG)),
        2,
    ),
    "a target that may fuse": (in_order(floats(t), t), tiled(floats(t), t, choice=target_choice), 1),
    "a target that adds each term twice": (in_order(floats(t), t), in_order(floats(t), t, u), 1),
}


@pytest.mark.parametrize("name", REJECTED)
def test_a_step_is_rejected(context, name):
    source, target, count = REJECTED[name]
    rejects(tile_goals, context, Equal(source, target), count)
