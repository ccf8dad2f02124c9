"""Guesses which point of a reduction reads given elements, by solving equations between indices.

If a sum over `k` reads `x[y + k]`, for example, it reads `x[i]` at `k = i - y`. Nothing here is trusted: the kernel
checks each guess.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence

from tosa_verify.kernel.balance import Keyed
from tosa_verify.scalar.terms import Kind, Term
from tosa_verify.symbolic.integers import divide, quotient_of, variable
from tosa_verify.symbolic.rewrite import Substitution
from tosa_verify.symbolic.terms import ZERO, Atom, Expr, Node, lift, split_by

Linear = tuple[dict[Atom, Expr], Expr]


def _without_remainders(expr: Expr, box: set[Atom]) -> Expr:
    """Writes `a mod b` as `a - b * (a div b)`, so that `b * (a div b) + a mod b` simplifies to `a`."""
    while remainders := [a for a in expr.atoms if a.kind == "mod" and not box.isdisjoint(a.variables)]:
        parts = split_by(expr, {remainders[0]})
        dividend, divisor = remainders[0].args
        if any(len(monomial) > 1 for monomial in parts):
            break
        expr = parts.get((), ZERO) + parts[remainders[0],] * (dividend - divisor * quotient_of(remainders[0]))
    return expr


def _linear(equation: Expr, box: set[Atom]) -> Linear | None:
    """Splits a linear equation into the coefficient of each unknown, and the rest. None if it is not linear.

    A quotient of a box variable, such as `k div 2`, counts as an unknown of its own.
    """
    parts = split_by(equation, {atom for atom in equation.atoms if not box.isdisjoint(atom.variables)})
    rest = parts.pop((), ZERO)
    if not parts or any(len(monomial) > 1 for monomial in parts):
        return None
    return {monomial[0]: coefficient for monomial, coefficient in parts.items()}, rest


def _step(equations: list[Linear]) -> tuple[Atom, Expr] | None:
    alone = [(*next(iter(unknowns.items())), rest) for unknowns, rest in equations if len(unknowns) == 1]
    for unknown, coefficient, rest in sorted(alone, key=lambda row: row[1].value not in (1, -1)):
        sign = -1 if coefficient.range[1] < 0 else 1
        # Taking the remainder off a number does not change its quotient.
        dividend, divisor = -rest * sign, coefficient * sign
        lows = (lift(a) for a in dividend.atoms if a.kind == "mod" and a.args[1] is divisor)
        whole = (dividend + low for low in lows if divide(dividend + low, divisor)[1] is low)
        return unknown, divide(next(whole, dividend), divisor)[0]
    # In `n = radix * high + low`, guess that `low` is `n mod radix`.
    for unknowns, rest in equations:
        for unknown, coefficient in unknowns.items():
            others = [other for atom, other in unknowns.items() if atom is not unknown]
            if coefficient.value in (1, -1) and all(other.value not in (1, -1) for other in others):
                radix = min(others, key=lambda other: (len(other.terms[-1][0]), abs(other.terms[-1][1])))
                return unknown, divide(-rest * coefficient, -radix if radix.range[1] < 0 else radix)[1]
    return None


def _solved(box: Sequence[Atom], equations: list[Expr]) -> dict[Atom, Expr]:
    bound, solved = set(box), dict[Atom, Expr]()
    while step := _step([linear for linear in (_linear(e, bound) for e in equations) if linear]):
        unknown, value = step
        solved[unknown] = value
        equations = list(map(Substitution({unknown: value}), equations))
        # Once both `a div b` and `a mod b` are solved, `a = b * (a div b) + a mod b` is a new equation.
        for low in [atom for atom in solved if atom.kind == "mod"]:
            high = quotient_of(low).atom
            if high is not None and high in solved and unknown in (low, high):
                equations.append(low.args[0] - low.args[1] * solved[high] - solved[low])
    found = {each: solved.get(each, ZERO) for each in box}
    return {each: formula if bound.isdisjoint(formula.variables) else ZERO for each, formula in found.items()}


def _finds_the_last_point(
    point: Mapping[Atom, Expr], indices: Sequence[Expr], wanted: Sequence[Expr]
) -> bool:
    """A quick test of a guess: does it recover the last point of the box, with all sizes 3 and all other indices 0?"""
    free = {v for each in (*indices, *(v.args[0] for v in point)) for v in each.variables} - set(point)
    sized = Substitution({v: lift(0 if v.args else 3) for v in free})
    last = {v: sized(v.args[0]) - 1 for v in point}
    at_last = Substitution(last)
    key = Substitution(
        {w.atom: sized(at_last(i)) for w, i in zip(wanted, indices, strict=True) if w.atom is not None}
    )
    return all(sized(key(formula)) is last[v] for v, formula in point.items())


def solve(box: Sequence[Atom], indices: Sequence[Expr], wanted: Sequence[Expr]) -> dict[Atom, Expr]:
    """Guesses the point of `box` at which `indices` equal `wanted`: a formula for each variable, using none of the
    box's.
    """
    equations = [index - goal for index, goal in zip(indices, wanted, strict=True)]
    plain = [_without_remainders(equation, set(box)) for equation in equations]
    point = _solved(box, plain)
    if any(a is not b for a, b in zip(plain, equations, strict=True)):
        guesses = point, _solved(box, equations)
        return next((each for each in guesses if _finds_the_last_point(each, indices, wanted)), point)
    return point


def reads_in(root: Node) -> list[Term]:
    """The elements that a node reads outside of reductions, including those that serve as indices."""
    found, pending, seen = [], [root], set()
    while pending:
        node = pending.pop()
        if node.reads and node not in seen:
            seen.add(node)
            if isinstance(node, Term) and node.kind is Kind.READ:
                found.append(node)
            pending += () if node.bound else node.children()
    return found


def keyed(box: Sequence[Atom], body: Node, by_constants: bool) -> Keyed:
    """Guesses a key for the points of a sum, and the way back from a key to its point.

    The key is the indices that a point reads, in an order that both programs are likely to share. Reads of constants
    count only with `by_constants`.
    """

    def order(read: Term) -> tuple[str, list[list[str]]]:
        return read.data.name, [
            sorted(v.data for v in i.variables if v.args and v not in box) for i in read.args
        ]

    def counts(read: Term) -> bool:
        is_plain = not read.data.single and not any(index.reads for index in read.args)
        return is_plain and (by_constants or read.data.values is None)

    reads = sorted(filter(counts, reads_in(body)), key=order)
    key = [index for read in reads for index in read.args] if reads else list(map(lift, box))
    unknowns = [variable(f"#key{position}") for position in range(len(key))]
    group = (len(key), *(read.data for read in reads))
    point = tuple(solve(box, key, unknowns).values())
    return Keyed(group, tuple(key), tuple(unknown.atoms[0] for unknown in unknowns), point)


def instances(box: Sequence[Atom], fact: Term, claim: Term) -> Iterator[Mapping[Atom, Expr]]:
    """Guesses the points of `box` at which `fact` reads the same elements as `claim`, and so may help to prove it."""
    fact_reads, claim_reads = reads_in(fact), reads_in(claim)
    partners = [(read, [other for other in claim_reads if other.data == read.data]) for read in fact_reads]
    partners = [(read, others) for read, others in partners if others]
    for choice in itertools.islice(
        itertools.product(*(others for _, others in partners)), 8 * bool(partners)
    ):
        indices, wanted = (
            [i for read in side for i in read.args] for side in ([r for r, _ in partners], choice)
        )
        yield solve(box, indices, wanted)
