"""Whatever is simplified, bounded or respelt, a term keeps its value."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings

from tests.scalar.test_bits import COUNTS, FLOAT, FLOAT_TESTS, INTEGER, INTEGER_TESTS, kinds
from tests.scalar.values import (
    BF16,
    E4M3,
    E5M2,
    F16,
    F32,
    F64,
    I1,
    I4,
    I8,
    I16,
    I32,
    I64,
    INDEX,
    assert_same,
    combinations,
    edges,
    every,
    kept,
    value,
)
from tests.symbolic.trees import chances
from tosa_verify.ops.context import evident
from tosa_verify.scalar import build, terms
from tosa_verify.scalar.enumeration import NotEnumerable, Values
from tosa_verify.scalar.grounding import Grounding
from tosa_verify.scalar.indexing import IndexArithmetic, as_formula
from tosa_verify.scalar.ranges import is_finite, span
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import Kind, Source, constant, formula, read, subterms, term, variable
from tosa_verify.symbolic import integers, logic
from tosa_verify.symbolic.evaluate import Evaluator
from tosa_verify.symbolic.rewrite import substitute
from tosa_verify.symbolic.terms import ONE, atoms_in, lift

ROWS = 200
INTEGERS, FLOATS = (I1, I4, I8, I8, I16, I32, I64, INDEX), (E4M3, E5M2, F16, F16, BF16, F32, F32, F64)
PARAMETERS = [integers.variable("p", -9, 200), integers.variable("q", 0, 7), integers.variable("r", 1, 300)]
ROW = integers.index_variable("row", lift(ROWS))
# What the simplifier has rules for comes up more often.
ON_INTEGERS = INTEGER + 2 * kinds("ADD SUB SMAX SMIN AND XOR ASHR")
ON_FLOATS = FLOAT + kinds("FMAX FMIN")


def simplifier():
    return Simplifier(IndexArithmetic(evident))


class Terms:
    """Random terms, and ROWS values for their leaves. Without `data`, the leaves are formulas and constants."""

    def __init__(self, chance, data=True):
        self.chance, self.data, self.made = chance, data, {}
        self.numbers = np.random.default_rng(chance.getrandbits(32))
        self.given = {p.atom: self.numbers.integers(p.range[0], p.range[1] + 1, ROWS) for p in PARAMETERS}
        self.given[ROW.atom] = np.arange(ROWS)
        self.contents = {}

    def values(self):
        return Values(self.given, self.contents.__getitem__)

    def formula(self):
        a, b = self.chance.choices(PARAMETERS, k=2)
        return self.chance.choice(
            [a, a, a - b, a * b, 3 * a - 5, integers.maximum(a, b - 4), logic.ite(logic.lt(a, b), a, 7)]
        )

    def leaf(self, sort):
        chance, roll = self.chance, self.chance.random()
        if roll < 0.35 or (sort.is_float and not self.data):
            neutral = [0.0, -0.0, 1.0] if sort.is_float else [0, 1, -1]
            return constant(chance.choice(chance.choice([neutral, edges(sort).tolist()])), sort)
        if not sort.is_float and (roll < 0.5 or not self.data):
            return (
                terms.test(logic.lt(self.formula(), self.formula()))
                if sort is I1
                else formula(self.formula(), sort)
            )
        finite = sort.is_float and roll > 0.8
        source = Source(chance.choice("xy"), sort, finite=finite)
        if source not in self.contents:
            spread = (
                self.numbers.normal(0, 40, ROWS) if sort.is_float else self.numbers.integers(-128, 128, ROWS)
            )
            drawn = kept(
                np.where(self.numbers.random(ROWS) < 0.6, self.numbers.choice(edges(sort), ROWS), spread),
                sort,
            )
            self.contents[source] = np.where(np.isfinite(drawn), drawn, 1) if finite else drawn
        return read(source, [chance.choice([ROW, ROW, ROWS - 1 - ROW])])

    def __call__(self, sort, depth):
        made = self.made.setdefault(sort, [])
        if made and self.chance.random() < 0.15:
            return self.chance.choice(made[-3:])
        made.append(
            self.leaf(sort) if depth == 0 or self.chance.random() < 0.15 else self.operation(sort, depth - 1)
        )
        return made[-1]

    def operation(self, sort, depth):
        pick, roll = self.chance.choice, self.chance.random()
        other = pick(INTEGERS + FLOATS * self.data)

        def pair(sort):
            return self(sort, depth), self(sort, pick([0, depth]))

        if roll < 0.12:
            arms = pair(sort)
            ordered = build.less(*self.chance.sample(arms, 2))
            return pick([build.select, build.branch])(pick([self(I1, depth), ordered]), *arms)
        if sort is I1 and roll < 0.7:
            if other.is_float and roll < 0.3:
                return build.is_nan(self(other, depth))
            return term(pick(FLOAT_TESTS if other.is_float else INTEGER_TESTS), I1, pair(other))
        if roll < 0.4 and (sort.is_float or not other.is_float):
            other = pick(FLOATS) if sort.is_float and roll < 0.33 else other
            return build.convert(self(other, depth), sort, signed=pick([True, False]))
        if not sort.is_float:
            return (
                build.unary(pick(COUNTS), self(sort, depth))
                if roll < 0.44
                else term(pick(ON_INTEGERS), sort, pair(sort))
            )
        if roll < 0.5:
            kind, data = pick(
                [
                    (Kind.FNEG, None),
                    (Kind.FNEG, None),
                    (Kind.FABS, None),
                    (Kind.FROUND, "RNE"),
                    (Kind.FUNCTION, "exp"),
                ]
            )
            return build.unary(kind, self(sort, depth), data)
        return term(pick(ON_FLOATS), sort, pair(sort))


def without_branches(node):
    if node.kind in terms.LEAVES:
        return node
    return term(
        Kind.SELECT if node.kind is Kind.BRANCH else node.kind,
        node.sort,
        tuple(map(without_branches, node.args)),
        node.data,
    )


def samples(chance, data):
    """Simplified terms that are not too large for numpy's integers, each with the value of the original."""
    grow, simplify = Terms(chance, data), simplifier()
    values = grow.values()
    for _ in range(30):
        node = grow(chance.choice(INTEGERS + FLOATS * data), 3)
        # The quotient of two sizes is that of a formula, which has no value if the divisor is 0.
        divisors = [
            n.args[1]
            for n in subterms([without_branches(node)])
            if n.kind in kinds("SDIV UDIV FLOORDIV SREM UREM")
        ]
        if all(
            values(d).all() or simplify(d).kind not in (Kind.FORMULA, Kind.TEST, Kind.CONSTANT)
            for d in divisors
        ):
            yield node, simplify(node), values(without_branches(node)), grow


@settings(max_examples=120)
@given(chances)
def test_a_simplified_term_has_the_same_value_and_lies_within_its_bounds(chance):
    for node, simple, expected, grow in samples(chance, data=True):
        values = grow.values()
        try:
            assert_same(expected, values(simple), (node, simple))
        except NotEnumerable:
            continue
        assert simple.sort is node.sort
        for part in subterms([simple]):
            if not part.sort.is_float:
                assert span(part)[0] <= values(part).min() <= values(part).max() <= span(part)[1], part
            elif is_finite(part, False):
                assert np.isfinite(values(part)).all(), part


def at_row(grow, row):
    return {p.atom: lift(int(grow.given[p.atom][row])) for p in PARAMETERS}


@settings(max_examples=60)
@given(chances)
def test_arithmetic_on_sizes_becomes_a_formula_of_the_same_value(chance):
    """The formulas are evaluated with Python's integers, so that those beyond 64 bits count too."""
    for node, simple, expected, grow in samples(chance, data=False):
        for row in range(4):
            wanted = np.broadcast_to(expected, ROWS)[row]
            point = at_row(grow, row)
            assert simplifier().at(simple, point).number == wanted, (node, simple, point)
            index = as_formula(simple)
            if all(atom.kind != "value" for atom in atoms_in(index)):
                assert Evaluator({atom.data: n.value for atom, n in point.items()})(index) == wanted, (
                    node,
                    index,
                    point,
                )


@settings(max_examples=30)
@given(chances)
def test_a_formula_spelt_in_bits_has_the_same_value(chance):
    for node, simple, expected, grow in samples(chance, data=False):
        grounding, values = Grounding(), grow.values()
        (spelt,) = grounding.terms([simple])
        try:
            atoms = {
                name: values(atom) for atom, name in grounding.atoms.items() if name.kind is Kind.VARIABLE
            }
            in_bits = Values({**grow.given, **atoms})
            assert_same(expected, in_bits(spelt), (node, spelt))
        except NotEnumerable:
            continue
        assert all(in_bits(fact).all() for fact in grounding.facts)


@pytest.mark.parametrize("sort", [I8, F16], ids=repr)
def test_a_clamp_in_either_order_keeps_its_value(sort):
    x, simplify = variable("x", sort), simplifier()
    bounds = [-math.inf, -1.0, -0.0, 0.0, 2.5, math.inf, math.nan] if sort.is_float else [-128, -1, 0, 5, 127]
    for (outer, inner), a, b in itertools.product(
        itertools.permutations([build.maximum, build.minimum]), bounds, bounds
    ):
        node = outer(inner(x, a), b)
        assert_same(value(node, {x: edges(sort)}), value(simplify(node), {x: edges(sort)}), node)


@pytest.mark.parametrize("narrow", [E4M3, E5M2], ids=repr)
@pytest.mark.parametrize("wide", [E5M2, F16, BF16, F32], ids=repr)
@pytest.mark.parametrize("kind", kinds("FADD FSUB FMUL FDIV"))
def test_an_operation_in_a_wider_format_is_narrowed_only_if_no_pair_tells(kind, wide, narrow):
    x, y = variable("x", narrow), variable("y", narrow)
    node = build.convert(term(kind, wide, (build.convert(x, wide), build.convert(y, wide))), narrow)
    simple, pairs = (
        simplifier()(node),
        dict(zip((x, y), combinations(every(narrow), every(narrow)), strict=True)),
    )
    assert_same(value(node, pairs), value(simple, pairs))
    assert wide is not F32 or set(simple.args) == {x, y}


def test_a_second_rounding_that_tells_is_kept():
    x, y = variable("x", F16), variable("y", F16)
    node = build.convert(build.add(build.convert(x, BF16), build.convert(y, BF16)), F16)
    assert simplifier()(node).kind is Kind.FCONVERT
    z = variable("z", F32)
    twice, near_a_tie = build.convert(build.convert(z, F16), E5M2), {z: np.array([1.125 + 2.0**-20])}
    assert value(simplifier()(twice), near_a_tie) == 1 != value(build.convert(z, E5M2), near_a_tie)


@pytest.mark.parametrize("kind", kinds("ADD MUL SMAX UMIN AND OR XOR FADD FMUL FMAX FMINNUM"))
@pytest.mark.parametrize("extent", [1, 3])
def test_a_reduction_and_a_fold_keep_their_value(kind, extent):
    sort = F32 if kind in FLOAT else I8
    source, k = Source("x", sort), integers.index_variable("k", lift(extent))
    data = np.array([2, -0.0, math.nan, 7, -3]) if sort.is_float else np.array([2, -128, 5, 7, -3])
    i, (state,) = integers.index_variable("i", lift(3)), build.states([sort], 1)
    values, start = Values({i.atom: np.arange(3)}, lambda _: data), constant(3, sort)
    for body in (read(source, [i + k]), read(source, [i])):
        expected = start
        for point in range(extent):
            expected = term(
                kind, sort, (expected, substitute(body, {k.atom: lift(point)}) if extent > 1 else body)
            )
        fold = build.fold([k], [state], [start], [term(kind, sort, (state, body))], 0)
        for node in (build.reduction(kind, [k], body, start), fold):
            assert_same(values(expected), values(node), node)
            assert_same(values(expected), values(simplifier()(node)), node)


def test_a_fold_whose_step_uses_its_state_twice_is_no_sum():
    k, (state,) = integers.index_variable("k", lift(4)), build.states([I32], 1)
    node = build.fold([k], [state], [constant(1, I32)], [build.add(state, build.mul(state, 2))], 0)
    assert Values({})(simplifier()(node)) == 81


def test_substitution_respects_the_variables_that_a_sum_binds():
    a, n = integers.variable("a"), integers.variable("n", 1)
    i = integers.index_variable("i", n)
    summed, values = build.summation([i], formula(i * a, I32)), Values({a.atom: np.array(2)})
    assert substitute(summed, {i.atom: lift(7)}) is summed
    assert values(substitute(summed, {n.atom: lift(4)})) == 2 * (0 + 1 + 2 + 3)
    assert values(substitute(summed, {n.atom: ONE})) == 0
    with pytest.raises(ValueError, match="capture"):
        substitute(summed, {a.atom: i})


def test_taking_sizes_as_small_is_recorded_and_never_done_for_data():
    size, indices = integers.variable("n", 1), IndexArithmetic(evident)
    data = build.convert(variable("x", I64), INDEX)
    assert Simplifier(indices)(build.less(data, build.add(data, 1))).number is None
    assert not indices.took_sizes_as_small
    assert Simplifier(indices).integer(build.add(formula(size, INDEX), 1)) is size + 1
    assert indices.took_sizes_as_small
    assert Simplifier(indices).integer(build.mul(formula(size, INDEX), 2**40)) is not size * 2**40


@pytest.mark.parametrize("exponent", [-2.0, -0.5, 0.0, 0.5, 2.0, 3.0])
@pytest.mark.parametrize("of_magnitude", [False, True])
def test_a_power_counts_as_finite_just_if_it_is_for_each_base(exponent, of_magnitude):
    base = read(Source("base", terms.F32, finite=True), [])
    base = term(Kind.FABS, terms.F32, (base,)) if of_magnitude else base
    power = term(Kind.FUNCTION, terms.F32, (base, constant(exponent, terms.F32)), "pow")
    bases = np.array([-1.5, 0, 1.5])
    with np.errstate(all="ignore"):
        powers = (np.abs(bases) if of_magnitude else bases) ** exponent
    assert is_finite(power, True) == np.isfinite(powers).all()


def test_a_sum_that_starts_from_a_zero_of_open_sign_may_be_minus_zero():
    def ignores_a_sign(start):
        k, sign = integers.index_variable("k", lift(100)), terms.Freedom(terms.Open.ZERO_SIGN, 1, (0,))
        element = build.either_zero(read(Source("x", terms.F32), [k]), terms.choice(sign, [k]))
        total = term(Kind.REDUCE, terms.F32, (element, start(terms.choice(sign, [ONE])), k), Kind.FADD)
        simplify = simplifier()
        simplify(
            term(Kind.OPEN, terms.F32, (total, terms.choice(terms.Freedom(terms.Open.SUM, 2, (0,)), [])))
        )
        return simplify.ignored_signs_in_a_sum

    zero = constant(0.0, terms.F32)
    assert not ignores_a_sign(lambda _: zero)
    assert ignores_a_sign(lambda is_negative: build.either_zero(zero, is_negative))
