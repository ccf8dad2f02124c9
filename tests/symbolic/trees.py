"""Random expression trees, each with two readings: through the simplifying constructors, and as plain Python."""

import operator

from hypothesis import strategies as st

from tosa_verify.symbolic import integers, logic
from tosa_verify.symbolic.terms import lift

VARIABLES = {
    "a": integers.variable("a"),
    "b": integers.variable("b"),
    "n": integers.variable("n", 1),
    "s": integers.variable("s", 1, 5),
    "p": integers.variable("p", 0),
    "m": integers.variable("m", high=-1),
    "z": integers.variable("z", -3, 4),
}
VARIABLES["i"] = integers.index_variable("i", VARIABLES["n"])
VARIABLES["j"] = integers.index_variable("j", VARIABLES["s"])
PARAMETERS = [name for name in VARIABLES if name not in "ij"]


def trunc_div(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def euclid_div(a, b):
    return (a - a % abs(b)) // b


def wrapping(bits, signed):
    def plain(value):
        kept = value & ((1 << bits) - 1)
        return kept - (1 << bits) if signed and kept >> (bits - 1) else kept

    return lambda value: integers.wrap(value, bits, signed), plain


BINARY = {
    "+": (operator.add,) * 2,
    "-": (operator.sub,) * 2,
    "*": (operator.mul,) * 2,
    "floor_div": (integers.floor_div, operator.floordiv),
    "floor_mod": (integers.floor_mod, operator.mod),
    "ceil_div": (integers.ceil_div, lambda a, b: -(-a // b)),
    "trunc_div": (integers.trunc_div, trunc_div),
    "trunc_rem": (integers.trunc_rem, lambda a, b: a - b * trunc_div(a, b)),
    "euclid_div": (integers.euclid_div, euclid_div),
    "max": (integers.maximum, max),
    "min": (integers.minimum, min),
}
UNARY = {
    "neg": (operator.neg,) * 2,
    "whole": (integers.whole, int),
    "i3": wrapping(3, True),
    "u3": wrapping(3, False),
    "i5": wrapping(5, True),
    "u1": wrapping(1, False),
}
RELATIONS = {
    name: (getattr(logic, name), getattr(operator, name)) for name in ("lt", "le", "gt", "ge", "eq", "ne")
}
CONNECTIVES = {
    "and": (lambda *parts: logic.all_of(parts), operator.and_),
    "or": (lambda *parts: logic.any_of(parts), operator.or_),
    "implies": (logic.implies, lambda a, b: not a or b),
}
OPERATIONS = {
    **BINARY,
    **UNARY,
    **RELATIONS,
    **CONNECTIVES,
    "not": (logic.negate, operator.not_),
    "ite": (logic.ite, lambda test, a, b: a if test else b),
}


def symbolic(tree):
    if isinstance(tree, tuple):
        return OPERATIONS[tree[0]][0](*map(symbolic, tree[1:]))
    return VARIABLES[tree] if isinstance(tree, str) else lift(tree)


def _plain(tree, point):
    if isinstance(tree, tuple):
        return OPERATIONS[tree[0]][1](*(_plain(part, point) for part in tree[1:]))
    return point[tree] if isinstance(tree, str) else tree


def plain(tree, point):
    """None where any part of the tree divides by zero."""
    try:
        return _plain(tree, point)
    except ZeroDivisionError:
        return None


def formula(chance, depth=3, names=tuple(VARIABLES)):
    roll = chance.random()
    if depth == 0 or roll < 0.12:
        return chance.choice(names) if chance.random() < 0.75 else chance.randint(-4, 8)
    if roll < 0.22:
        return chance.choice(list(UNARY)), formula(chance, depth - 1, names)
    if roll < 0.30:
        return (
            "ite",
            condition(chance, depth - 1, names),
            *(formula(chance, depth - 1, names) for _ in range(2)),
        )
    left, right = formula(chance, depth - 1, names), formula(chance, chance.randrange(depth), names)
    name = chance.choice([*BINARY, "+", "-", "*"])
    if (
        roll < 0.45
    ):  # a multiple of the other operand and a little more, which is what simplifications look for
        left = ("+", ("*", left, right), formula(chance, min(1, depth - 1), names))
    return name, left, right


def condition(chance, depth=3, names=tuple(VARIABLES)):
    roll = chance.random()
    if depth < 2 or roll < 0.6:
        return (
            chance.choice(list(RELATIONS)),
            formula(chance, depth, names),
            formula(chance, depth // 2, names),
        )
    if roll < 0.7:
        return "not", condition(chance, depth - 1, names)
    return chance.choice(list(CONNECTIVES)), *(condition(chance, depth - 1, names) for _ in range(2))


def point(chance):
    reach = chance.choice((1, 3, 9, 40))
    values = {}
    for name, variable in VARIABLES.items():
        low, high = variable.range
        high = values[variable.atom.args[0].atom.data] - 1 if variable.atom.args else high
        values[name] = chance.randint(int(max(low, -reach)), int(min(high, reach)))
    return values


def points(chance, count=8):
    return [point(chance) for _ in range(count)]


# One seed gives many trees, as drawing each node through Hypothesis would cost more than testing it.
chances = st.randoms(use_true_random=True)
