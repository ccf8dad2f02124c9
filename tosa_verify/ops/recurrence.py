"""What a loop leaves in one element of a tensor that it carries, without going through its trips.

The body is read once, at a symbolic trip, with an unknown tensor as the carried one. That gives the element after
a trip in terms of the elements before it. One law covers tiles, reductions and loops of loads and stores:

    If each trip makes an element from that same element alone, the element is a fold over the trips.

Where at most one trip writes the element, that trip is its *owner*, and the fold is that one step. An owner is
guessed, and used only if the solver proves it.

The elements at one index of several tensors may also be made from one another, as the maximum and the position of an
argmax are. The law then holds for them as a group: the fold has a state for each, and an owner must be that of all.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from tosa_verify.scalar import build
from tosa_verify.scalar.indexing import as_condition, with_values_changed
from tosa_verify.scalar.simplify import Simplifier
from tosa_verify.scalar.terms import LEAVES, NO, REDUCTIONS, Kind, Source, Term, sources_in, test
from tosa_verify.scalar.undefined import Poison
from tosa_verify.symbolic.integers import floor_div, index_variable
from tosa_verify.symbolic.logic import all_of, any_of, below, conjuncts, eq, ge, implies, lt, negate
from tosa_verify.symbolic.rewrite import Substitution, substitute
from tosa_verify.symbolic.terms import FALSE, TRUE, ZERO, Atom, Cond, Expr, atoms_in, lift, split_by

_CHOICES = (Kind.BRANCH, Kind.SELECT)


class NoSummary(Exception):
    """The law does not cover the loop. The message says why."""


class Write(NamedTuple):
    """Where `cond` holds, a trip sets the element to `value`."""

    cond: Cond
    value: Term


class Member(NamedTuple):
    """One of a group of elements that are made from one another, with what it is before the loop."""

    recurrence: Recurrence
    writes: list[Write]
    start: Term


class Recurrence:
    """One element, over the values of `trip`.

    `before` is the term for that element before a trip. It reads one of the `carried` unknown tensors.
    """

    def __init__(
        self,
        trip: Atom,
        before: Term,
        carried: Collection[Source],
        simplify: Simplifier,
        holds: Callable[[Cond], bool],
        may_race: bool,
    ) -> None:
        self._may_race = may_race
        self._trip, self._before, self._carried = trip, before, carried
        self._simplify, self._holds = simplify, holds
        self._group: Sequence[
            tuple[Recurrence, Term]
        ] = ()  # each element that a step may read, and its old value

    def _reads_carried(self, node: Term) -> bool:
        return not sources_in(node).isdisjoint(self._carried)

    def _follows(self, cond: Cond, path: Cond) -> bool:
        missing = set(conjuncts(cond)) - set(conjuncts(path))
        return all(self._holds(implies(path, part)) for part in conjuncts(all_of(missing)))

    def _is_before(self, node: Term, path: Cond) -> bool:
        """Whether it is this very element before the trip. Inside an index, an element has no poison around it."""
        carried_read, read = self._before.args[1], node.args[1] if node.kind is Kind.POISON else node
        if read.kind is not Kind.READ or read.data != carried_read.data:
            return False
        return self._follows(all_of(map(eq, carried_read.args, read.args)), path)

    def _test_of(self, node: Term) -> Cond | None:
        """The condition by which it chooses, if that is one on indices alone."""
        if node.kind not in _CHOICES or sources_in(node.args[0]) or node.args[0].reads:
            return None
        condition = self._simplify(node.args[0])
        is_sound = Poison(self._simplify, surely=False)(node.args[0]) is NO
        is_plain = condition.kind in (Kind.TEST, Kind.CONSTANT) and is_sound
        return as_condition(condition) if is_plain else None

    def writes(self, after: Term, path: Cond = TRUE) -> list[Write]:
        """Takes apart the element after a trip. An op that inserts keeps the old element in its second arm.

        Inside a parallel loop, all that an op inserts counts as written, even the old element. That matters to a race.
        """
        if path is FALSE or self._is_before(after, path):
            return []
        if not self._reads_carried(after):
            return [Write(path, after)]
        if after.kind is Kind.BRANCH and after.args[0].kind is Kind.TEST and after.args[0].reads:
            raise NoSummary("the data decides which element a trip writes")
        cond = self._test_of(after)
        if cond is None:
            return [Write(path, after)]
        is_sure = self._follows(cond, path)
        inside, outside = (path, FALSE) if is_sure else (all_of([path, cond]), all_of([path, negate(cond)]))
        # An op that inserts tests the index itself. An `scf.if` tests a scalar, and either arm may keep the element.
        is_whole = self._may_race and inside is not FALSE and after.args[0].kind is Kind.TEST
        first = [Write(inside, after.args[1])] if is_whole else self.writes(after.args[1], inside)
        return [*first, *self.writes(after.args[2], outside)]

    def _from(self, old: Term, node: Term, path: Cond, done: dict[tuple[Term, Cond], Term]) -> Term:
        """`node`, with `old` for the element before the trip. It must read no other that the loop carries."""
        if not self._reads_carried(node):
            return node
        if (node, path) not in done:
            if self._is_before(node, path):
                made = old
            elif others := [value for other, value in self._group if other._is_before(node, path)]:
                made = others[0]
            elif node.kind in LEAVES:
                made = self._indexed_from(old, node, path, done)
            elif (cond := self._test_of(node)) is None:
                parts = (self._from(old, a, path, done) if isinstance(a, Term) else a for a in node.args)
                made = node.with_children(tuple(parts))
            else:
                ways = zip(node.args[1:], (cond, negate(cond)), strict=True)
                arms = [(arm, way) for arm, way in ways if not self._follows(negate(way), path)]
                values = [self._from(old, arm, all_of([path, way]), done) for arm, way in arms]
                made = node.with_children((node.args[0], *values)) if len(values) == 2 else [*values, old][0]
            done[node, path] = made
        return done[node, path]

    def _indexed_from(self, old: Term, leaf: Term, path: Cond, done: dict[tuple[Term, Cond], Term]) -> Term:
        """The same for a leaf that uses the element as an index, as a table lookup in place does."""
        if leaf.kind is Kind.READ and leaf.data in self._carried:
            raise NoSummary("a trip reads an element that another trip may have written")
        if old.kind is Kind.STATE:
            raise NoSummary("an element that several trips update serves as an index")

        def changed(value: Term) -> Term:
            return self._simplify(self._from(old, value, path, done))

        return leaf.with_children(tuple(with_values_changed(arg, changed) for arg in leaf.args))

    def _step(self, writes: list[Write], old: Term, known: Cond) -> Term:
        """The element after a trip, if it was `old` before. The conjuncts of `known` need no test."""
        value = old
        for cond, written in reversed(writes):
            new, rest = self._from(old, written, cond, {}), set(conjuncts(cond)) - set(conjuncts(known))
            if new is not value:
                value = new if all_of(rest) is TRUE else build.branch(test(all_of(rest)), new, value)
        return self._with_fixed_extents(value, {})

    def _with_fixed_extents(self, node: Term, done: dict[Term, Term]) -> Term:
        """A reduction over a partial tile runs over a whole one instead, and skips the points that are too many.

        The rules for sums and maxima need each extent to be free of the other variables that are reduced over.
        """
        if node.kind in LEAVES or not node.reduces or self._trip not in node.variables:
            return node
        if node not in done:
            parts = (self._with_fixed_extents(a, done) if isinstance(a, Term) else a for a in node.args)
            made = node.with_children(tuple(parts))
            for variable in made.box if made.kind in REDUCTIONS else ():
                if self._trip in variable.args[0].variables:
                    made = self._over_a_whole_tile(made, variable)
            done[node] = made
        return done[node]

    def _is_at_least(self, size: Expr, extent: Expr) -> bool:
        """The source is first read without a solver, so two maxima are also compared part by part."""
        size_bounds, extent_bounds = (
            e.atom.args if e.atom is not None and e.atom.kind == "max" else (e,) for e in (size, extent)
        )
        return self._holds(ge(size, extent)) or all(
            any(self._holds(ge(a, b)) for a in size_bounds) for b in extent_bounds
        )

    def _over_a_whole_tile(self, fold: Term, variable: Atom) -> Term:
        extent = variable.args[0]
        fitting = (size for size in _upper_bounds(extent, self._trip) if self._is_at_least(size, extent))
        whole = next(fitting, None)
        if whole is None or fold.kind is not Kind.FOLD:
            raise NoSummary("the length of a reduction changes from trip to trip, and has no evident bound")
        wider = index_variable(variable.data, whole)
        move, (steps, starts, states) = Substitution({variable: wider}), fold.fold
        guarded = (
            build.branch(test(lt(wider, extent)), move(s), old) for s, old in zip(steps, states, strict=True)
        )
        box = [move(lift(each)) for each in fold.box]
        return build.fold(box, states, starts, list(guarded), fold.data[0])

    def owner(self, writes: list[Write]) -> Expr | None:
        """A formula for the only trip that can write the element."""
        trip = lift(self._trip)
        about_trip = [[c for c in conjuncts(w.cond) if self._trip in c.variables] for w in writes]
        for guess in dict.fromkeys(g for conds in about_trip for g in _guesses(conds, self._trip)):
            if all(self._follows(eq(trip, guess), all_of(conds)) for conds in about_trip):
                return guess
        return None

    def has_one_writer(self, writes: list[Write]) -> Cond:
        """The condition that no two trips write the element."""
        other, written = (
            index_variable(f"{self._trip.data}'", self._trip.args[0]),
            any_of(w.cond for w in writes),
        )
        both = all_of([written, substitute(written, {self._trip: other})])
        return implies(both, eq(lift(self._trip), other))

    def by_owner(self, writes: list[Write], owner: Expr, start: Term) -> Term:
        """The element after the loop, if it was `start` before."""
        known, at_owner = _in_common(writes), Substitution({self._trip: owner})
        runs = all_of([below(owner, self._trip.args[0]), at_owner(known)])
        return self._where(runs, at_owner(self._step(writes, start, known)), start)

    def by_fold(self, writes: list[Write], state: Term, start: Term, finish: Callable[[Term], Term]) -> Term:
        """The same, where several trips may write it. `finish` is applied to the fold."""
        always = all_of(cond for cond in conjuncts(_in_common(writes)) if self._trip not in cond.variables)
        fold = build.fold([lift(self._trip)], [state], [start], [self._step(writes, state, always)], 0)
        return self._where(always, finish(fold), start)

    def by_owner_of(self, group: Sequence[Member], owner: Expr) -> Term:
        """As `by_owner`, for the first of a group. This is its recurrence."""
        self._group = [(each.recurrence, each.start) for each in group]
        return self.by_owner(group[0].writes, owner, group[0].start)

    def by_fold_of(self, group: Sequence[Member], states: Sequence[Term]) -> Term:
        """As `by_fold`, for the first of a group."""
        common = _in_common([write for each in group for write in each.writes])
        always = all_of(cond for cond in conjuncts(common) if self._trip not in cond.variables)
        olds, steps = [(each.recurrence, state) for each, state in zip(group, states, strict=True)], []
        for (recurrence, writes, _), state in zip(group, states, strict=True):
            recurrence._group = olds
            steps.append(recurrence._step(writes, state, always))
        if any(step.reduces for step in steps):  # no rule matches a fold of folds, but one can be unrolled
            raise NoSummary("each trip reduces into tensors that depend on one another")
        starts = [each.start for each in group]
        return self._where(always, build.fold([lift(self._trip)], states, starts, steps, 0), starts[0])

    def _where(self, cond: Cond, value: Term, otherwise: Term) -> Term:
        open_parts = all_of(part for part in conjuncts(cond) if not self._holds(part))
        # The branch tells a parallel loop around this one what has been written.
        return (
            value
            if open_parts is TRUE and not self._may_race
            else build.branch(test(open_parts), value, otherwise)
        )


def _in_common(writes: list[Write]) -> Cond:
    first, *others = (set(conjuncts(write.cond)) for write in writes)
    return all_of(first.intersection(*others))


def _guesses(conds: list[Cond], trip: Atom) -> Iterator[Expr]:
    """The trip that meets an equation, or the last one whose tile starts at or before the element."""
    for cond in sorted((c for c in conds if c.kind in ("eq", "ge")), key=lambda c: c.kind):
        parts = split_by(cond.args[0], {trip})
        rest, weight = parts.pop((), ZERO), parts.pop((trip,), ZERO)
        if not parts and weight is not ZERO and trip not in rest.variables | weight.variables:
            yield floor_div(-rest, weight) if cond.kind == "eq" else floor_div(rest, -weight)


def _upper_bounds(extent: Expr, trip: Atom) -> Iterator[Expr]:
    """Guesses: the extent without each `min` that cuts the last tile short, its range, and its first value."""
    minima = (atom for atom in atoms_in(extent) if atom.kind == "min")
    whole = {atom: arg for atom in minima for arg in atom.args if trip not in arg.variables}
    guesses = [substitute(extent, whole), substitute(extent, {trip: ZERO})]
    if isinstance(extent.range[1], int):
        guesses.insert(0, lift(extent.range[1]))
    return (guess for guess in guesses if trip not in guess.variables)
