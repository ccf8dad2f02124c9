"""The kernel believes nothing that the search says."""

import itertools
import random

import pytest

from tests.checking.test_kernel import TWINS, graph, same
from tosa_verify.checking.function import function_problem
from tosa_verify.ir import Spec
from tosa_verify.kernel.goals import Keyed, Undecided
from tosa_verify.kernel.refinement import Refinement, Subject, Theorem, Unmatched
from tosa_verify.search.cutting import Cutter
from tosa_verify.search.witness import GUESSES
from tosa_verify.smt.options import Options
from tosa_verify.smt.solver import Solver
from tosa_verify.symbolic.integers import variable
from tosa_verify.symbolic.terms import ZERO, lift


def refinement(inputs, source, target, guesses=GUESSES):
    problem = function_problem(graph(inputs, source), graph(inputs, target), Spec())
    proof = Refinement(problem, Solver(Options()), guesses)
    proof.check_legality()
    return proof


def concludes(finish):
    try:
        return isinstance(finish(), Theorem)
    except (Undecided, Unmatched):
        return False


def one_key(box, body, by_constants):
    return Keyed("all", [ZERO], [variable("#key0").atom], dict.fromkeys(box, ZERO))


def by_position(box, body, by_constants):
    unknowns = [variable(f"#key{n}") for n in range(len(box))]
    return Keyed(
        len(box), list(map(lift, box)), [u.atom for u in unknowns], dict(zip(box, unknowns, strict=True))
    )


def altered(change):
    return lambda *asked: change(GUESSES.keyed(*asked))


LIES = {
    "one key for all": one_key,
    "keys by position": by_position,
    "a way back that is off by one": altered(
        lambda k: k._replace(point={v: at + 1 for v, at in k.point.items()})
    ),
    "no way back": altered(lambda k: k._replace(point=dict.fromkeys(k.point, ZERO))),
    "each in a group of its own": altered(lambda k: k._replace(group=object())),
    "an empty key": altered(lambda k: Keyed("all", [], [], dict.fromkeys(k.point, ZERO))),
}


def columns(b, x, start, count):
    return b.slice(x, start=(0, start), size=(2, count))


def first_repeated(b, x, times):
    return b.tile(columns(b, x, 0, 1), multiples=(1, times))


# What a sum or a maximum runs over in the source, and in a wrong target.
CANDIDATES = {
    "shifted": (lambda b, x: columns(b, x, 0, 99), lambda b, x: columns(b, x, 1, 99)),
    "one short": (same, lambda b, x: columns(b, x, 0, 99)),
    "one more": (lambda b, x: columns(b, x, 1, 99), same),
    "only the first": (same, lambda b, x: first_repeated(b, x, 100)),
    "each twice": (same, lambda b, x: b.tile(x, multiples=(1, 2))),
    "the first more often": (lambda b, x: first_repeated(b, x, 100), lambda b, x: first_repeated(b, x, 101)),
}


@pytest.mark.parametrize("lie", LIES)
@pytest.mark.parametrize(
    ("reduction", "name"),
    [
        *(("reduce_sum", name) for name in CANDIDATES),
        *(("reduce_max", name) for name in list(CANDIDATES)[:4]),
    ],
)
def test_no_pairing_of_terms_proves_unequal_reductions_equal(reduction, name, lie):
    sides = (lambda b, x, side=side: getattr(b, reduction)(side(b, x), axis=1) for side in CANDIDATES[name])
    proof = refinement("2x100xf32", *sides, GUESSES._replace(keyed=LIES[lie]))
    assert not concludes(Cutter(proof).finish)


def test_the_same_pairing_is_accepted_where_it_is_right():
    def total(b, x):
        return b.sum(b.transpose(x, perms=(1, 0)), axis=0)

    sides = (
        lambda b, x: b.reshape(b.sum(b.mul(x, 2.0)), new_shape=(1, 2)),
        lambda b, x: b.mul(total(b, x), 2.0),
    )
    assert concludes(Cutter(refinement("2x100xf32", *sides, GUESSES._replace(keyed=by_position))).finish)
    assert not concludes(Cutter(refinement("2x100xf32", *sides, GUESSES._replace(keyed=one_key))).finish)


def test_a_check_of_the_source_says_nothing_of_a_point_outside_its_tensor():
    def dividing(count):
        return lambda b, x: columns(b, b.intdiv(*[columns(b, x, 0, count)] * 2), 0, 1)

    def anywhere(box, fact, claim):
        own = [lift(v) for v in claim.variables]
        return (dict(zip(box, point, strict=True)) for point in itertools.product(own, repeat=len(box)))

    guesses = GUESSES._replace(instances=anywhere)
    assert concludes(Cutter(refinement("2x9xi32", dividing(5), dividing(4), guesses)).finish)
    assert not concludes(Cutter(refinement("2x9xi32", dividing(4), dividing(5), guesses)).finish)


def propose_anything(proof, chance):
    old, new = (list(program.graph.ops) for program in (proof.source, proof.target))
    olds, news = (list(program.tensors) for program in (proof.source, proof.target))
    nearby = chance.sample(old + new, chance.randint(0, len(old + new)))
    match chance.randrange(6):
        case 0:
            proof.pair(chance.choice(old), chance.choice(new))
        case 1:
            proof.merge(chance.choice(old), chance.choice(old))
        case 2:
            proof.cut(chance.choice(olds))
        case 3:
            proof.look_through([t for t in proof.unfolding.cut if chance.random() < 0.5])
        case _:
            value = chance.choice(olds)
            proof.equate(
                value, chance.choice([v for v in news if v.type == value.type] or news), Subject(), nearby
            )


@pytest.mark.parametrize("name", TWINS)
def test_no_steps_in_any_order_prove_a_broken_twin(name):
    inputs, source, _, wrong, _ = TWINS[name]
    for seed in range(3):
        proof, chance = refinement(inputs, source, wrong), random.Random(seed)
        for _ in range(25):
            propose_anything(proof, chance)
        proof.check_result(0, Subject(), [*proof.source.graph.ops, *proof.target.graph.ops])
        assert not concludes(proof.conclude), seed


def test_a_cut_that_fails_changes_nothing():
    proof = refinement("2x3xi8", lambda b, x: b.reverse(b.reverse(x, axis=0), axis=0), same)
    (first, _), (x,) = proof.source.graph.ops, proof.target.graph.inputs
    assert not proof.equate(first.results[0], x, Subject(), [])
    assert not proof.pair(first, proof.target.graph.ops[0])
    assert proof.check_result(0, Subject(), [])
    assert concludes(proof.conclude)


def test_nothing_is_concluded_before_every_result_is_checked():
    proof = refinement("2x3xi8", same, same)
    assert not concludes(proof.conclude)
    with pytest.raises(AssertionError):
        Theorem(object(), proof.problem, [])
