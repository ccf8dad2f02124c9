"""Rewrites of one function whose rightness turns on an empty tensor, or on where the source is undefined."""

from __future__ import annotations

import random

from fuzzing.plain.language import BYTE, LIST, Expression, Function, parsed, substituted
from fuzzing.plain.pairs import PlainPair, damaged


def _expressions(text: str) -> list[Expression]:
    return [parsed(line) for line in text.strip().splitlines()]


def _rewrites(text: str) -> list[tuple[str, Expression, Expression]]:
    sides = ((line.strip(), *line.split(" = ")) for line in text.strip().splitlines())
    return [(line, parsed(left), parsed(right)) for line, left, right in sides]


# In these `t` is a list, `k` a size that may be 0, `m` a small positive size, and `c` a byte.
_AROUND_EMPTY_TENSORS = _rewrites("""
    concat(t, fill(k, c)) = pad(t, 0, k, c)
    concat(fill(k, c), t) = pad(t, k, 0, c)
    concat(t, fill(k, c)) = pad(t, 0, most(k, 1), c)
    concat(t, fill(modulo(minus(m, modulo(length(t), m)), m), c)) = pad(t, 0, minus(m, modulo(length(t), m)), c)
    concat(t, fill(0, c)) = t
    concat(t, y) = insert(y, pad(t, 0, length(y), c), length(t))
    pad(t, k, m, c) = insert(t, fill(plus(plus(length(t), k), m), c), k)
    pad(pad(t, k, 0, c), m, k, c) = pad(t, plus(k, m), k, c)
    slice(concat(t, y), 0, length(t)) = t
    slice(concat(t, y), length(t), length(y)) = y
    slice(t, 0, least(length(t), m)) = slice(t, 0, most(least(length(t), m), 1))
    slice(t, 0, least(length(t), 1)) = fill(1, at(t, 0))
    t = concat(slice(t, 0, least(k, length(t))), slice(t, least(k, length(t)), minus(length(t), least(k, length(t)))))
    t = concat(slice(t, 0, 1), slice(t, 1, minus(length(t), 1)))
    t = insert(slice(t, 0, least(k, length(t))), t, 0)
    shifted(concat(t, y), c) = concat(shifted(t, c), shifted(y, c))
    shifted(fill(k, c), 1) = fill(k, add(c, 1))
    fill(length(t), c) = fill(most(length(t), 1), c)
    at(concat(t, fill(1, c)), 0) = at(t, 0)
    at(pad(t, k, 1, c), 0) = c
    at(pad(t, 0, 1, c), length(t)) = c
    largest(t, -128) = largest(t, at(t, 0))
    largest(fill(k, c), -128) = c
    largest(fill(k, c), -128) = pick(below(0, k), c, -128)
    largest(concat(t, y), c) = largest(t, largest(y, c))
    total(concat(t, y), c) = total(t, total(y, c))
    total(pad(t, k, 0, 0), c) = total(t, c)
    total(t, 0) = total(slice(t, 1, minus(length(t), 1)), at(t, 0))
    length(concat(t, y)) = plus(length(t), length(y))
    over(length(t), most(length(t), 1)) = over(length(t), length(t))
    below(0, length(t)) = below(0, 1)
    below(0, length(fill(k, c))) = below(0, 1)
""")
_SIZES = _expressions("""
    length(y)
    modulo(length(x), m)
    over(length(x), m)
    least(length(x), length(y))
    most(minus(length(x), m), 0)
    minus(length(x), length(y))
    plus(length(y), 1)
""")
_LISTS = _expressions("""
    shifted(x, 1)
    concat(x, y)
    pad(x, 0, 1, 0)
    slice(x, 0, over(length(x), 2))
""")

# In these `d` is a divisor, which may be zero on some inputs or on all.
_AROUND_DIVISIONS = _rewrites("""
    divui(x, d) = 7
    divui(x, d) = divui(x, maxui(d, 1))
    divsi(x, d) = divsi(x, pick(same(d, 0), 1, d))
    divui(d, d) = 1
    mask(divui(x, d), 0) = 0
    remui(x, d) = sub(x, mul(divui(x, d), d))
    pick(same(d, 0), c, divui(x, d)) = divui(x, d)
    add(divsi(c, d), x) = add(x, divsi(c, d))
    divsi(x, d) = divui(x, d)
    divui(x, d) = divui(x, y)
""")
_SOMETIMES_ZERO = _expressions("y\n mask(y, 3)\n sub(x, y)\n ori(y, 1)\n maxsi(y, 0)\n mask(y, -128)")
_ALWAYS_ZERO = _expressions("0\n mask(y, 0)\n xor(y, y)\n mask(mask(y, 5), 2)\n sub(add(x, y), add(y, x))")


def _pair(
    rewrite: tuple[str, Expression, Expression],
    values: dict[str, Expression],
    kind: str,
    chance: random.Random,
) -> PlainPair:
    origin, source, target = rewrite[0], substituted(rewrite[1], values), substituted(rewrite[2], values)
    if chance.random() < 0.3:
        origin, source, target = f"undo {origin}", target, source
    if chance.random() < 0.25 and isinstance(target, tuple):
        origin, target = f"{origin}, damaged", damaged(target, chance)
    before, after = ({"main": Function({"x": kind, "y": kind}, body)} for body in (source, target))
    return PlainPair(origin, before, after)


def around_an_empty_tensor(chance: random.Random) -> PlainPair:
    values: dict[str, Expression] = {"m": chance.randint(1, 4), "c": chance.choice((0, 1, 5, -128))}
    values["k"] = substituted(chance.choice(_SIZES), values)
    values["t"] = chance.choice(_LISTS) if chance.random() < 0.3 else "x"
    return _pair(chance.choice(_AROUND_EMPTY_TENSORS), values, LIST, chance)


def _contains(expression: Expression, op: str, last_operand: Expression) -> bool:
    if not isinstance(expression, tuple):
        return False
    is_here = expression[0] == op and expression[-1] == last_operand
    return is_here or any(_contains(operand, op, last_operand) for operand in expression[1:])


def around_a_division(chance: random.Random) -> PlainPair:
    divisor = chance.choice(_ALWAYS_ZERO if chance.random() < 0.3 else _SOMETIMES_ZERO)
    pair = _pair(
        chance.choice(_AROUND_DIVISIONS), {"d": divisor, "c": chance.choice((0, 5, -128))}, BYTE, chance
    )
    divides = any(_contains(pair.source["main"].body, op, divisor) for op in ("divui", "divsi", "remui"))
    pair.never_defined = divides and divisor in _ALWAYS_ZERO
    return pair
