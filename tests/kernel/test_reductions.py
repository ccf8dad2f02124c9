"""Reductions that are written out, folds that step alike, and maxima."""

import pytest

from tests.kernel.steps import F16, a, b, i, index, j, k, nowhere, reflexive, rejects, solved, tensor, x, y
from tosa_verify.kernel import equality, reductions
from tosa_verify.kernel.reductions import Rival, moved_inside, same_extremum, same_fold, written_out
from tosa_verify.kernel.statements import Equal
from tosa_verify.scalar import build
from tosa_verify.scalar.build import add, maximum, mul, not_, reduction, shl, sub
from tosa_verify.scalar.indexing import value_of
from tosa_verify.scalar.terms import I8, I32, Kind, constant
from tosa_verify.symbolic.terms import TRUE, lift

TWO, THREE = index("two", 2), index("three", 3)
STATE, SECOND_STATE = build.states([I8, I8], 1)


def fold(step, box=(i,), start=a):
    return build.fold(box, [STATE], [start], [step], 0)


def largest(box, body, start=a):
    return reduction(Kind.SMAX, box, body, start)


def test_a_short_reduction_is_written_out_in_order(context):
    plain = written_out(context, largest([TWO], x(TWO))).statement.source
    assert plain is context.simplify(maximum(maximum(a, x(0)), x(1)))
    stepped = written_out(context, fold(sub(x(TWO), STATE), [TWO])).statement.source
    assert stepped is sub(x(1), sub(x(0), a))


def test_a_long_reduction_is_not_taken_for_its_start(context):
    long = index("long", 1000)
    rejects(written_out, context, largest([long], x(long)))


def test_a_fold_whose_state_is_an_index_is_not_written_out(context):
    rejects(written_out, context, fold(x(value_of(STATE))))


def induct(context, source, target, order=(0,)):
    goal = Equal(source, target)
    proofs = [solved(context, each) for each in reductions.induction(context, goal, order)]
    return same_fold(context, goal, order, proofs)


DOUBLING = fold(add(STATE, STATE))
ZERO, ONE = constant(0, I8), constant(1, I8)


def two_states(result, starts=(a, b), steps=(STATE, SECOND_STATE), states=(STATE, SECOND_STATE)):
    return build.fold([i], states, starts, steps, result)


def test_folds_that_start_and_step_alike_are_equal(context):
    shifting = fold(shl(STATE, 1), [j])
    assert induct(context, DOUBLING, shifting).statement == Equal(DOUBLING, shifting)
    swapped = two_states(1, (b, a))
    assert induct(context, two_states(0), swapped, (1, 0)).statement == Equal(two_states(0), swapped)


(WIDE_STATE,) = build.states([I32], 2)
UNLIKE_FOLDS = {
    "no fold": (DOUBLING, a, (0,)),
    "fewer trips": (DOUBLING, fold(add(STATE, STATE), [THREE]), (0,)),
    "another loop inside": (DOUBLING, fold(add(STATE, STATE), [i, j]), (0,)),
    "another state as the result": (two_states(0), two_states(1), (0, 1)),
    "a state that is left out": (
        two_states(0, (a, a), (SECOND_STATE, ONE)),
        two_states(0, (a, a), (STATE, STATE)),
        (0, 0),
    ),
    "a state too many": (fold(STATE), two_states(1), (0,)),
    "a state of another type": (
        fold(ZERO, start=ZERO),
        build.fold([i], [WIDE_STATE], [constant(0, I32)], [constant(0, I32)], 0),
        (0,),
    ),
    "a state of the source as an index": (fold(x(value_of(STATE))), DOUBLING, (0,)),
    "a state of the target as an index": (DOUBLING, fold(x(value_of(STATE))), (0,)),
}


@pytest.mark.parametrize("name", UNLIKE_FOLDS)
def test_an_induction_needs_folds_of_one_form(context, name):
    source, target, order = UNLIKE_FOLDS[name]
    rejects(reductions.induction, context, Equal(source, target), order)


def test_the_start_and_the_step_each_need_a_premise(context):
    goal, start = Equal(DOUBLING, fold(mul(STATE, 3))), reflexive(context, a)
    rejects(same_fold, context, goal, (0,), [start])
    rejects(same_fold, context, goal, (0,), [start, start])


def test_a_step_must_keep_the_sign_of_a_zero(context):
    (state,), start = build.states([F16], 1), tensor("start", F16)()
    goal = Equal(*(build.fold([i], [state], [start], [step], 0) for step in (add(state, 0.0), state)))
    steps = reductions.induction(context, goal, (0,))
    proofs = [reflexive(context, start), solved(context, steps[1]._replace(up_to_zero_sign=True))]
    rejects(same_fold, context, goal, (0,), proofs)


LARGEST = largest([i], x(i))


def move_inside(context, outer, inner, kind):
    proof = solved(context, reductions.monotonicity(context, outer, inner, kind, TRUE))
    return moved_inside(context, outer, inner, kind, TRUE, proof)


def test_the_complement_of_a_maximum_is_a_minimum(context):
    moved = move_inside(context, not_(LARGEST), LARGEST, Kind.SMIN).statement
    assert moved == Equal(reduction(Kind.SMIN, [i], not_(x(i)), not_(a)), not_(LARGEST))


def test_the_premise_is_that_this_function_is_monotone(context):
    proof = solved(context, reductions.monotonicity(context, not_(LARGEST), LARGEST, Kind.SMIN, TRUE))
    rejects(moved_inside, context, not_(LARGEST), LARGEST, Kind.SMAX, TRUE, proof)


def test_the_function_is_the_same_for_every_candidate(context):
    rejects(move_inside, context, build.minimum(LARGEST, y(i)), LARGEST, Kind.SMAX)


def test_only_a_maximum_or_its_like_is_entered(context):
    total = build.summation([i], x(i), a)
    rejects(move_inside, context, shl(total, 1), total, Kind.ADD)
    impostor = build.term(Kind.FUNCTION, I8, (a, b), Kind.SMAX)
    rejects(move_inside, context, not_(impostor), impostor, Kind.SMIN)


def contests(context, goal, rivals, kind=Kind.SMAX, prove=solved):
    """`rivals` takes the box of a candidate, and gives the point of its rival. The starts are each other's rivals."""
    source, target = reductions.candidates(context, goal, kind, ())
    entries = []
    for own, others in [(each, target) for each in source] + [(each, source) for each in target]:
        rival = Rival(len(others) - 1, rivals(lift(own.box[0]))) if own.box else Rival(0, ())
        wins = reductions.contest(context, kind, TRUE, own, others[rival.position], rival.point)[1]
        entries.append([(rival, prove(context, wins))])
    return context, goal, kind, (), entries


BACKWARDS = Equal(LARGEST, largest([j], x(3 - j)))


def test_a_maximum_may_be_taken_backwards(context):
    assert same_extremum(*contests(context, BACKWARDS, lambda at: (3 - at,))).statement == BACKWARDS


def test_each_candidate_has_a_rival_in_bounds(context):
    rejects(same_extremum, *contests(context, Equal(LARGEST, largest([THREE], x(THREE))), lambda at: (at,)))


def test_each_candidate_has_an_entry_and_a_premise_of_its_own(context):
    entries, other = contests(context, BACKWARDS, lambda at: (3 - at,))[-1], largest([j], y(3 - j))
    rejects(same_extremum, context, Equal(LARGEST, other), Kind.SMAX, (), entries)
    rejects(same_extremum, context, Equal(LARGEST, other), Kind.SMAX, (), entries[:1])


def test_the_point_of_a_rival_exists(context):
    def repeated(box):
        return largest([box], b)

    rejects(same_extremum, *contests(context, Equal(repeated(i), repeated(k)), lambda _: (nowhere,)))


def test_a_sum_is_no_maximum(context):
    goal = Equal(ZERO, ZERO)
    rejects(same_extremum, *contests(context, goal, None, Kind.ADD, equality.identical))
