"""Looks for values that the two programs share, so that a long function becomes many small proofs.

It goes through the source in order. For each value, it picks a few *rivals*, values of the target that may be equal
to it, and tries to prove one equal. A proved pair becomes a *cut*, which later proofs treat as an input. If no rival
is proved equal, that is a *miss*. The proof goes on, since a later pair may still match.

Nothing here is trusted: the kernel checks each proposal, and a bad one costs only time.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from tosa_verify.ir import Op, UnsupportedOp, Value
from tosa_verify.kernel.loops import is_loop
from tosa_verify.kernel.programs import Program
from tosa_verify.kernel.refinement import is_reshaped
from tosa_verify.kernel.rule import Goal
from tosa_verify.kernel.statements import Theorem
from tosa_verify.search.frontier import NEAR, Cone, Frontier, computing_ops
from tosa_verify.search.proof import Proof, Subject, Undecided
from tosa_verify.smt.scalars import GUESS_EFFORT

if TYPE_CHECKING:
    from tosa_verify.replays.agreement import Agreement

_RIVALS = 4
# A value is not matched if more reductions than this lie between it and the last cuts.
_DEEPEST = 3
# In steps of the search, as `Solver` counts them.
STEPS_FOR_AN_OP = 15_000


class Patience(NamedTuple):
    """How many steps of the search one op may take, and how many may follow a miss. None sets no limit.

    `for_a_query` is the solver's effort after which one query about scalars stalls the attempt.
    """

    for_an_op: int | None
    after_a_miss: int
    for_a_query: int | None


IMPATIENT = Patience(STEPS_FOR_AN_OP, 500, GUESS_EFFORT)
FORGIVING = Patience(STEPS_FOR_AN_OP, STEPS_FOR_AN_OP, GUESS_EFFORT)
PATIENT = Patience(None, 10_000, None)


class Miss(NamedTuple):
    """A value of the source, and the one of the target that was most like it but not proved equal."""

    old: Value
    new: Value


class Cutter:
    """Goes through the source, and looks for each of its values in the target.

    If it has a `patience`, it raises Stalled once that is used up, so that the engine can look for a counterexample.
    If it has the `agreement` of a run, it also tries the rivals that the run suggests.
    """

    def __init__(
        self,
        proof: Proof,
        progress: Callable[[int, int, str], None] | None = None,
        *,
        patience: Patience | None = None,
        agreement: Agreement | None = None,
    ) -> None:
        self.proof, self._progress, self._patience, self._agreement = proof, progress, patience, agreement
        self._source, self._target, self.frontier = proof.source, proof.target, Frontier(proof)
        self._source_keys = set(proof.source.keys.values())
        self.proved: set[Op] = set()
        self.misses: dict[Value, Miss] = {}
        self.failed: list[Goal] = []
        self.suspects: list[Goal] = []  # the failed goals of the first miss
        self.blocked: set[Op] = set()  # ops that have a counterpart, whose operands are not proved equal

    def is_inline(self, op: Op) -> bool:
        """Whether an op of the source computes with constants and sizes alone."""
        return self.frontier.inline[self._source].issuperset(op.results)

    @cached_property
    def computing(self) -> list[Op]:
        return computing_ops(self._source)

    def is_in_the_way(self, op: Op) -> bool:
        """Whether a miss depends on a result of this opaque op of the source, and the op has no counterpart."""
        results = set(map(self.proof.base, op.results)) - self.frontier.holders.keys()
        return any(
            not results.isdisjoint(self.frontier.cone(miss.old).leaves) for miss in self.misses.values()
        )

    def match(self) -> None:
        """Goes through the source's ops in order, and pairs or cuts wherever it can."""
        ops, solver = list(self._source.keys), self.proof.context.facts.solver
        self.frontier.start()
        for done, op in enumerate(ops):
            solver.check_time()
            if self._progress:
                self._progress(done, len(ops), op.label)
            if not (op.results and self._source.is_unwritten(op.results[0])):
                self._visit(op)
            if self._patience is None:
                continue
            if self.misses:
                solver.hurry(self._patience.after_a_miss, anew=False)
            elif self._patience.for_an_op is None:
                solver.relax()
            else:
                solver.hurry(self._patience.for_an_op, anew=True)

    def _visit(self, op: Op) -> None:
        source, proof, frontier = self._source, self.proof, self.frontier
        signature = frontier.signature(source, op)
        if signature in frontier.seen and proof.pair(op, frontier.seen[signature]):
            self.proved.add(op)
            self._match_repeat(op)
            return
        frontier.seen[signature] = op
        twins = [twin for twin in frontier.waiting.pop(signature, ()) if proof.pair(op, twin)]
        if not twins and (op in source.opaque or proof.must_stay(op)):
            twins = list(self._counterpart(op))
        frontier.matched.update(twins)
        if twins:
            self.proved.add(op)
        frontier.share(tuple(value for twin in twins for value in twin.results))
        if twins or op in source.opaque:
            frontier.cones.update((value, Cone(frozenset([value]))) for value in op.results)
            return
        cone = frontier.joined(source, op, lambda value: frontier.cones.get(proof.base(value)))
        for value in op.results:
            frontier.cones[value] = cone
            if value not in frontier.inline[source] and not self._follow_the_run(op, value, cone):
                self._guess(op, value, cone)

    @cached_property
    def _positions(self) -> dict[Op, int]:
        return {op: position for position, op in enumerate(self._source.graph.ops)}

    def _agreeing(self, op: Op, value: Value) -> list[Value]:
        """The unmatched values of the target that agreed with this one in the run."""
        source, target, frontier = self._source, self._target, self.frontier
        if self._agreement is None or not frontier.consumers[source][value]:
            return []
        places = self._agreement.rivals((self._positions[op], op.results.index(value)))
        agreeing = (target.graph.ops[position].results[result] for position, result in places)
        unmatched = (
            rival
            for rival in agreeing
            if rival not in frontier.resolved
            and rival not in frontier.inline[target]
            and rival in target.shapes
            and target.sorts[rival] is source.sorts[value]
        )

        def reductions_behind(program: Program, end: Value) -> int:
            return len(program.reducing.intersection(frontier.ops_behind(program, end)))

        # A saturated value, such as a tanh that is 1 or -1, may agree by chance with one of a later layer.
        return [
            rival
            for rival in itertools.islice(unmatched, _RIVALS)
            if reductions_behind(target, rival) <= 2 * reductions_behind(source, value)
        ]

    def _follow_the_run(self, op: Op, value: Value, cone: Cone) -> bool:
        """Tries the rivals that the run suggests, and says whether one of them became a cut."""
        rivals = self._agreeing(op, value) if cone.depth <= _DEEPEST else []
        return any(self._equate(value, rival, is_guess=True) for rival in rivals)

    def _match_repeat(self, op: Op) -> None:
        """Handles an op that repeats an earlier op of the source.

        The target may have lowered both copies in the same way, so this looks for a repeat of the first copy's
        counterpart.
        """
        target, frontier, proof = self._target, self.frontier, self.proof
        cone = frontier.joined(self._source, op, lambda value: frontier.cones.get(proof.base(value)))
        for first in map(proof.base, op.results if cone.leaves else ()):
            made = (target.producers.get(holder) for holder in frontier.holders.get(first, ()))
            keys = {target.keys[each] for each in made if each}
            following = frontier.downstream(cone) if keys else ()
            repeats = [rival for rival in following if target.keys[target.producers[rival]] in keys]
            self._equate_through(first, first, repeats)

    def _guess(self, op: Op, value: Value, cone: Cone) -> None:
        source, target = self._source, self._target
        shape, sort = source.shapes[value], source.sorts[value]
        is_needed = self.frontier.is_needed(source, value)
        is_anchor = is_needed or op in source.reducing
        if not cone.leaves or cone.depth > _DEEPEST or (cone.size > NEAR and not is_anchor):
            return
        if not self.frontier.consumers[source][value] and value in source.graph.outputs:
            return

        def fits(rival: Value) -> bool:
            other = target.shapes.get(rival)
            if other is None or target.sorts[rival] is not sort or len(other) != len(shape):
                return False
            return all(a is b or None in (a.value, b.value) for a, b in zip(shape, other, strict=True))

        def is_new(rival: Value) -> bool:
            return target.keys[target.producers[rival]] not in self._source_keys

        following = list(self.frontier.downstream(cone))
        rivals = list(filter(fits, following))
        views = [r for r in following if target.sorts[r] is sort and is_reshaped(shape, target.shapes[r])]
        # A value that many ops need must be cut, even if the target has it only in another shape.
        if len(self.frontier.consumers[source][value]) > 1:
            views = [view for view in views if len(self.frontier.consumers[target][view]) > 1][:2]
        else:
            views = views[:2] if is_anchor and not rivals else []
        fans_out = len(self.frontier.consumers[source][value]) > 1
        rivals.sort(
            key=lambda rival: (
                is_needed and not self.frontier.is_needed(target, rival),
                fans_out and len(self.frontier.consumers[target][rival]) < 2,
                not is_new(rival),
            )
        )
        leaves = sorted(cone.leaves, key=lambda leaf: self.frontier.ages.get(leaf, -1))
        unchanged = [
            h
            for leaf in leaves[-2:]
            for h in self.frontier.holders.get(leaf, ())[:1]
            if cone.size <= 4 and fits(h)
        ]
        # The source's op may do nothing, as `x + 0` does, so its `unchanged` inputs are tried too. Rivals from a new
        # kind of op come first, since they are the likeliest replacements.
        first = list(itertools.takewhile(is_new, rivals[:2]))
        for rival in dict.fromkeys([*views, *first, *unchanged, *rivals[: _RIVALS if is_anchor else 2]]):
            if self._equate(
                value, rival, is_guess=not is_anchor or rival not in rivals[:1] or len(rivals) > 1
            ):
                return
        rivals = rivals or views
        if not rivals:
            self._guess_past_reshape(value, cone, fits)
            return
        again = partial(self._equate, value, rivals[0])
        if not (is_needed and (again() or self._opened(again, cone))):
            self.suspects = self.suspects if self.misses else self.proof.tactics.failed
            self.misses[value] = Miss(value, rivals[0])

    def _guess_past_reshape(self, value: Value, cone: Cone, fits: Callable[[Value], bool]) -> None:
        """Looks for rivals that start from the operand of the reshape just before `value`.

        The target may have merged that reshape into the next op, and then does not use the cut at the reshape's
        result.
        """
        source, proof = self._source, self.proof
        cut = next(iter(cone.leaves))
        op = source.producers.get(cut)
        if len(cone.leaves) > 1 or op is None or cut not in proof.cuts or len(source.uses[op]) != 1:
            return
        before = proof.base(source.uses[op][0])
        if before in self.frontier.holders and is_reshaped(source.shapes[cut], source.shapes.get(before, ())):
            following = self.frontier.downstream(cone._replace(leaves=frozenset([before])))
            self._equate_through(cut, value, list(filter(fits, following)))

    def _equate_through(self, cut: Value, old: Value, rivals: list[Value]) -> None:
        """Tries to prove `old` equal to one of the first two `rivals`, using the formula of `cut` and not just its
        range.
        """
        self.proof.looked_through = (cut,)
        try:
            for rival in rivals[:2]:
                if self._equate(old, rival, is_guess=True):
                    break
        finally:
            self.proof.looked_through = ()

    def _subject(self, value: Value) -> Subject:
        op = self._source.producers.get(value)
        if op is None or op.location is None or (value in self._source.graph.outputs and not self.proof.cuts):
            outputs = self._source.graph.outputs
            return Subject(
                f"result {outputs.index(value)}: " if len(outputs) > 1 and value in outputs else ""
            )
        return Subject(f"{op.label} at line {op.location.line}: ", op.location)

    def _nearby(self, old: Value, new: Value) -> list[Op]:
        return [*self.frontier.ops_behind(self._source, old), *self.frontier.ops_behind(self._target, new)]

    def _equate(self, old: Value, new: Value, *, is_guess: bool = False) -> bool:
        self.proof.tactics.is_guessing = is_guess
        nearby = self._nearby(old, new)
        try:
            if not self.proof.equate(old, new, self._subject(old), nearby):
                return False
        except UnsupportedOp:
            return False
        finally:
            self.proof.tactics.is_guessing = False
        self._cleared(nearby)
        self.frontier.share((new,))
        return True

    def _cleared(self, ops: list[Op]) -> None:
        self.proved.update(ops)
        for value in (value for op in ops for value in op.results) if self.misses else ():
            self.misses.pop(value, None)

    def _opened(self, attempt: Callable[[], bool], cone: Cone, *, fully: bool = False) -> bool:
        """Repeats a failed `attempt`, now with the formulas of the cuts before the cone.

        A cut forgets how its value is computed, and the proof may need that. The nearest cuts are opened first. The
        result of a reduction is opened only with `fully`.
        """
        source, proof, opened = self._source, self.proof, set[Value]()
        layer, tried = set(cone.leaves), 0
        try:
            for level in range(1, 4 * NEAR):
                cuts = [value for value in layer - opened if value in proof.cuts]
                cuts = [value for value in cuts if fully or source.producers[value] not in source.reducing]
                opened.update(cuts)
                ops = (op for value in cuts for op in self.frontier.ops_behind(source, value))
                layer = {proof.base(value) for op in ops for value in source.uses[op]}
                is_last = not cuts or len(opened) > (4 * NEAR if fully else NEAR)
                if (level == 1 or is_last) and len(opened) > tried:
                    tried, proof.looked_through = len(opened), frozenset(opened)
                    if attempt():
                        return True
                if is_last:
                    break
            return False
        finally:
            proof.looked_through = ()

    def _counterpart(self, op: Op) -> Iterator[Op]:
        """Finds the target's copy of an op that must be kept, proves their operands equal, and yields it if that
        works.
        """
        source, target, proof = self._source, self._target, self.proof

        def is_like(rival: Op) -> bool:
            if is_loop(op) and is_loop(rival):
                return source.effects.get(op) == target.effects.get(rival) and len(op.operands) == len(
                    rival.operands
                )
            return target.keys[rival] == source.keys[op]

        def operands(rival: Op) -> list[tuple[Value, Value]]:
            pairs = (
                zip(op.operands, rival.operands, strict=True)
                if is_loop(op)
                else zip(source.uses[op], target.uses[rival], strict=True)
            )
            return [
                (a, b) for a, b in pairs if proof.base(a) is not proof.base(b) and not source.is_unwritten(a)
            ]

        candidates = target.opaque if op in source.opaque else target.orders
        rivals = sorted(
            (r for r in candidates if r not in self.frontier.matched and is_like(r)),
            key=lambda r: len(operands(r)),
        )
        for rival in rivals[:2]:
            for old, new in operands(rival):
                is_deep = self.frontier.cone(old).depth > _DEEPEST
                if is_deep or not (
                    self._equate(old, new)
                    or self._opened(partial(self._equate, old, new), self.frontier.cone(old))
                ):
                    self.misses.setdefault(old, Miss(old, new))
                    self.failed = self.failed or proof.tactics.failed
                    self.blocked.update((op, rival))
                    break
            else:
                if proof.pair(op, rival) or (is_loop(op) and proof.pair_loops(op, rival)):
                    yield rival
                    return

    def _check_result(self, position: int) -> bool:
        old, new = self._source.graph.outputs[position], self._target.graph.outputs[position]
        cone, nearby = self.frontier.cone(old), self._nearby(old, new)
        read_by_target = (
            self.proof.base(v)
            for op in nearby
            for v in self._target.uses.get(op, ())
            if v in self.frontier.resolved
        )
        cone = cone._replace(leaves=cone.leaves.union(read_by_target, [self.proof.base(new)]))

        def attempt() -> bool:
            proved = self.proof.check_result(position, self._subject(old), nearby)
            self.failed = [] if proved else self.proof.tactics.failed
            return proved

        is_small = len(self._source.reducing) <= _DEEPEST
        if cone.depth <= _DEEPEST + 1 and (attempt() or self._opened(attempt, cone, fully=is_small)):
            self._cleared(nearby)
            return True
        self.misses.pop(old, None)
        self.misses[old] = Miss(old, new)
        return False

    def finish(self) -> Theorem:
        """Raises Undecided or Unmatched if the proof does not go through."""
        self.match()
        if not self.proof.unmatched():
            outputs = self._source.graph.outputs
            for position in range(len(outputs)):
                if not self._check_result(position):
                    prefix = f"result {position}: " * (len(outputs) > 1)
                    name = self.failed[0].name if self.failed else "the values are equal"
                    raise Undecided(f"{prefix}{name}", None, self.failed)
        return self.proof.conclude()
