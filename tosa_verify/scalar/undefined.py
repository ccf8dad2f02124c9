"""When a term is poison, and which checks computing it passes."""

from __future__ import annotations

from typing import NamedTuple

from tosa_verify.scalar import build
from tosa_verify.scalar.simplify import SUMS, Simplifier
from tosa_verify.scalar.terms import LEAVES, NO, REDUCTIONS, YES, Check, Kind, Term
from tosa_verify.symbolic.integers import index_variable
from tosa_verify.symbolic.terms import POISONS


class Poison:
    """`surely` leaves out what a reduction's body may add. Otherwise the body is taken at any one point."""

    def __init__(self, simplify: Simplifier, *, surely: bool) -> None:
        self._simplify, self._surely = simplify, surely
        self._done: dict[Term, Term] = {}

    def __call__(self, node: Term) -> Term:
        if not node.holds & POISONS or node.kind in LEAVES:
            return NO
        if node not in self._done:
            self._done[node] = self._simplify(self._of(node))
        return self._done[node]

    def _of(self, node: Term) -> Term:
        args = node.args
        match node.kind:
            case Kind.AFTER | Kind.CHECKED:
                return self(args[1])
            case Kind.POISON:
                return build.some([args[0], self(args[0]), self(args[1])])
            case Kind.SELECT | Kind.BRANCH:
                return build.or_(self(args[0]), build.select(args[0], self(args[1]), self(args[2])))
        if node.kind not in REDUCTIONS:
            return build.some([self(arg) for arg in args])
        if self._surely:
            return NO
        inside = build.some([self(arg) for arg in args if isinstance(arg, Term)])
        anywhere = {v: index_variable(f"#poison{len(self._done)}{v.data}", v.args[0]) for v in node.box}
        return self._simplify.at(self._simplify(inside), anywhere)


class Passed(NamedTuple):
    """Where `path` holds, the run is undefined unless `node`'s condition does.

    It is `carried` in a fold's step, and `compared` if the nearest reduction around it is no sum.
    """

    check: Check
    path: Term
    node: Term
    carried: bool
    compared: bool


def checks_in(root: Term, simplify: Simplifier, since: int = 1) -> list[Passed]:
    """The checks of that order or later. One in a reduction stands for every point of it."""
    found: list[Passed] = []
    pending, seen = [(root, YES, False, False)], set()
    while pending:
        node, path, carried, compared = item = pending.pop()
        if node.latest < since or path is NO or item in seen:
            continue
        seen.add(item)
        if node.kind is Kind.BRANCH:
            condition, *arms = node.args
            paths = (build.and_(path, condition), build.and_(path, build.not_(condition)))
            pending += [(arm, simplify(way), carried, compared) for arm, way in zip(arms, paths, strict=True)]
            pending.append((condition, path, carried, compared))
            continue
        if node.kind is Kind.CHECKED and node.data.order >= since:
            found.append(Passed(node.data, path, node, carried, compared))
        carried = carried or node.kind is Kind.FOLD
        compared = node.data not in SUMS if node.kind in REDUCTIONS else compared
        pending += [(arg, path, carried, compared) for arg in node.args if isinstance(arg, Term)]
    return found


def conjuncts(node: Term) -> list[Term]:
    """The conditions of which a simplified one is made."""
    found, pending, seen = [], [node], {YES}
    while pending:
        current = pending.pop()
        if current in seen:
            continue
        seen.add(current)
        if current.kind is Kind.AND:
            pending += current.args
        elif current.kind is Kind.XOR and current.args[1] is YES and current.args[0].kind is Kind.OR:
            for arg in current.args[0].args:
                is_negated = arg.kind is Kind.XOR and arg.args[1] is YES
                pending.append(arg.args[0] if is_negated else build.not_(arg))
        else:
            found.append(current)
    return found
