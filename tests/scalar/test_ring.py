"""A term's polynomial has the term's value."""

import math

import numpy as np
import pytest
from hypothesis import given

from tests.scalar.test_simplify import simplifier
from tests.scalar.values import F32, F64, I8
from tests.symbolic.trees import chances
from tosa_verify.scalar import build, terms
from tosa_verify.scalar.enumeration import Values
from tosa_verify.scalar.ring import Ring, fresh_names
from tosa_verify.scalar.terms import Kind, Source, constant, read
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.logic import lt
from tosa_verify.symbolic.terms import ZERO, lift

CONTENTS = {"x": np.array([3, -2, 5, 1, -4, 7, 2, -6]), "y": np.array([2, -1, 4, 1, -2, 8, -4, 2])}
OUTER = index_variable("i", lift(2))


def values_at(point):
    return Values({atom: np.array(n) for atom, n in point.items()}, lambda source: CONTENTS[source.name])


def polynomial_value(expr, values):
    def factor(atom):
        if atom.kind == "ite":
            return polynomial_value(atom.args[1 if values(atom.args[0]) else 2], values)
        return values(atom).item()

    return sum(weight * math.prod(map(factor, monomial)) for monomial, weight in expr.terms)


def linear_value(linear, point):
    total = polynomial_value(linear.rest, values_at(point))
    for box, guard, body in linear.summands:
        for inner in np.ndindex(*(index.args[0].value for index in box)):
            values = values_at({**point, **dict(zip(box, inner, strict=True))})
            total += polynomial_value(body, values) if values(guard) else 0
    return total


def grown(chance, sort, depth, indices=(OUTER,)):
    """In f64 nothing here rounds: the numbers are small, and the divisors are powers of two."""
    index = chance.choice(indices) + chance.choice([*indices, 0, 3])
    if depth == 0:
        return chance.choice(
            [read(Source(name, sort), [index]) for name in "xxy"] + [constant(chance.randint(-3, 3), sort)]
        )
    left, kind = grown(chance, sort, depth - 1, indices), chance.choice("++--**s?~/")
    if kind == "s":
        k = index_variable(f"k{depth}", lift(chance.randint(2, 3)))
        return build.summation([k], grown(chance, sort, depth - 1, (*indices, k)), left)
    if kind == "~":
        return build.unary(Kind.FNEG, left) if sort.is_float else build.shl(left, chance.randrange(9))
    if kind == "/":
        return build.divide(left, chance.choice([2, -4, read(Source("y", sort), [index])]))
    right = grown(chance, sort, chance.randrange(depth), indices)
    if kind == "?":
        return build.select(terms.test(lt(chance.choice(indices), 1)), left, right)
    return {"+": build.add, "-": build.sub, "*": build.mul}[kind](*chance.sample([left, right], 2))


def opened(node, closed=()):
    return Ring(closed, fresh_names())(simplifier()(node))


@pytest.mark.parametrize("sort", [I8, F64])
@given(chance=chances)
def test_the_polynomial_has_the_value_of_the_term(sort, chance):
    for _ in range(6):
        node = grown(chance, sort, 3)
        linear = opened(node)
        for point in ({OUTER.atom: 0}, {OUTER.atom: 1}):
            error = linear_value(linear, point) - values_at(point)(node).item()
            assert (error if sort.is_float else error % 256) == 0, node


K = index_variable("k", lift(3))
X = read(Source("x", F32), [OUTER])
SUM = build.summation([K], read(Source("x", F32), [K]))


@pytest.mark.parametrize(
    "factor",
    [
        *(constant(n, F32) for n in (math.inf, math.nan)),
        read(Source("empty", F32, garbage=True), []),
    ],
    ids=repr,
)
def test_a_product_with_what_is_no_real_is_not_looked_into(factor):
    linear = opened(build.mul(SUM, factor))
    assert not linear.summands
    assert linear.rest is not ZERO
    assert opened(build.mul(SUM, 2)).summands


def test_a_closed_term_is_not_looked_into():
    assert not opened(build.add(SUM, X), closed={SUM}).summands
    assert opened(build.add(SUM, X)).summands
