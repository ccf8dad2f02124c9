"""When a term is poison, and which checks computing it passes."""

from __future__ import annotations

from typing import NamedTuple

from tosa_verify.scalar import build
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import LEAVES, NO, REDUCTIONS, YES, Check, Kind, Term
from tosa_verify.symbolic.terms import POISONS, Atom, lift


class Poison:
    """The condition under which a term is poison.

    It is exact but for a fold in which a later step may drop the poison of an earlier one.
    With `surely`, such a fold counts as no poison. Without, it counts as poison if any step makes some.
    """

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
            case Kind.REDUCE:
                return build.reduction(Kind.OR, args[2:], self(args[0]), self(args[1]))
            case Kind.FOLD:
                return self._of_fold(node)
        return build.some([self(arg) for arg in args])

    def _of_fold(self, node: Term) -> Term:
        steps, starts, states = node.fold
        names = {state.args[0].atom for state in states}
        in_a_step = self._simplify(build.some([self(step) for step in steps]))
        depends_on_states = not names.isdisjoint(in_a_step.variables)
        is_plain = len(states) == 1 and not depends_on_states
        if self._surely and not (is_plain and _carries_poison(steps[0], states[0])):
            return NO
        at_the_start = build.some([self(start) for start in starts])
        # A condition on the states is left to stand for any value of them.
        return build.reduction(Kind.OR, list(map(lift, node.box)), in_a_step, at_the_start)


def _carries_poison(step: Term, state: Term) -> bool:
    """Whether a step is poison whenever the state is, as `state + x` is and `select(c, state, x)` is not."""
    if step.kind in (Kind.POISON, Kind.CHECKED, Kind.AFTER):
        return _carries_poison(step.args[1], state)
    if step.kind is Kind.OPEN:
        return _carries_poison(step.args[0], state)
    if step.kind in (Kind.SELECT, Kind.BRANCH):
        return all(_carries_poison(arm, state) for arm in step.args[1:])
    if step.kind is Kind.FOLD:
        steps, starts, states = step.fold
        return len(states) == 1 and _carries_poison(starts[0], state) and _carries_poison(steps[0], states[0])
    return step is state or (step.kind is not Kind.REDUCE and state in step.args)


class Passed(NamedTuple):
    """At each point of `box` where `path` holds, the run is undefined unless `node`'s condition does.

    `box` has the variables of the reductions around it. It is `carried` if one of those is a fold.
    """

    check: Check
    path: Term
    node: Term
    carried: bool
    box: tuple[Atom, ...]


def checks_in(root: Term, simplify: Simplifier, since: int = 1) -> list[Passed]:
    """The checks of that order or later."""
    found: list[Passed] = []
    pending: list[tuple[Term, Term, bool, tuple[Atom, ...]]] = [(root, YES, False, ())]
    seen = set()
    while pending:
        node, path, carried, box = item = pending.pop()
        if node.latest < since or path is NO or item in seen:
            continue
        seen.add(item)
        if node.kind is Kind.BRANCH:
            condition, *arms = node.args
            paths = (build.and_(path, condition), build.and_(path, build.not_(condition)))
            pending += [(arm, simplify(way), carried, box) for arm, way in zip(arms, paths, strict=True)]
            pending.append((condition, path, carried, box))
        elif node.kind in REDUCTIONS:
            is_fold = node.kind is Kind.FOLD
            steps, starts = node.fold[:2] if is_fold else (node.args[:1], node.args[1:2])
            pending += [(step, path, carried or is_fold, box + node.box) for step in steps]
            pending += [(start, path, carried, box) for start in starts]
        else:
            if node.kind is Kind.CHECKED and node.data.order >= since:
                found.append(Passed(node.data, path, node, carried, box))
            pending += [(arg, path, carried, box) for arg in node.args if isinstance(arg, Term)]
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
