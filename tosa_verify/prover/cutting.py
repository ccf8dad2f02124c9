"""Looks for values that the two programs share, so that a long function becomes many small proofs.

Nothing here is trusted: the kernel checks each proposal, and a bad one costs only time.
"""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import NamedTuple

from tosa_verify.ir import Op, UnsupportedOp, Value
from tosa_verify.kernel.goals import Goal, Undecided
from tosa_verify.kernel.loops import LOOPS
from tosa_verify.kernel.programs import Program
from tosa_verify.kernel.refinement import Refinement, Subject, Theorem, Unmatched
from tosa_verify.ops.tensors import Tensor

# A value this many ops past the last cut is matched only if a reduction or an op without a meaning needs it.
_NEAR = 24
_RIVALS = 4
# Through more reductions than this, no element is followed.
_DEEPEST = 3
_AFTER_A_MISS = 0.5  # seconds


class Cone(NamedTuple):
    """What lies between a value and the cuts before it. `depth` counts the reductions on its longest path."""

    leaves: frozenset[Tensor] = frozenset()
    size: int = 0
    depth: int = 0


class Miss(NamedTuple):
    """A value of the source, and the one of the target that was most like it but not proved equal."""

    old: Value
    new: Value


def _inline(program: Program) -> set[Value]:
    """The values that follow from constants and sizes alone. They are no place to cut."""
    found: set[Value] = set()
    for op in program.meanings:
        if op.name == "tensor.dim" or found.issuperset(program.uses[op]):
            found.update(op.results)
    return found


def _consumers(program: Program) -> dict[Value, list[Op]]:
    found = defaultdict(list)
    for op in program.keys:
        for value in dict.fromkeys(program.uses[op]):
            found[value].append(op)
    return found


class Cutter:
    """If it `is_impatient`, the time runs out early: soon after a miss, or when one step takes a quarter of it."""

    def __init__(
        self,
        proof: Refinement,
        progress: Callable[[int, int, str], None] | None = None,
        *,
        is_impatient: bool = False,
    ) -> None:
        self._proof, self._progress, self._is_impatient = proof, progress, is_impatient
        self._source, self._target = source, target = proof.source, proof.target
        self._inline = {source: _inline(source), target: _inline(target)}
        self._consumers = {source: _consumers(source), target: _consumers(target)}
        self._source_keys = set(source.keys.values())
        # For each value that both programs have, the target's values that stand for it, in the order found.
        self._holders: dict[Tensor, list[Value]] = {}
        self._ages: dict[Tensor, int] = {}
        self._resolved: set[Value] = set()
        self._matched: set[Op] = set()
        self._seen: dict[Hashable, Op] = {}
        self._waiting: dict[Hashable, list[Op]] = defaultdict(list)
        self._pending = {op: {v for v in target.uses[op] if not target.is_empty(v)} for op in target.keys}
        self._cones: dict[Tensor, Cone] = {}
        self._origins = {tensor: value for value, tensor in source.handles.items()}
        self.misses: dict[Value, Miss] = {}
        self.failed: list[Goal] = []
        self.suspects: list[Goal] = []  # those of the first miss
        self.blocked: set[Op] = set()  # ops that have a counterpart, whose operands are not proved equal

    def _one(self, program: Program, value: Value) -> Tensor:
        """The tensor that stands for the value, or of which it is a view."""
        tensor = self._proof.unfolding.representative(program.handles[value])
        return self._proof.viewed.get(tensor, tensor)

    def is_inline(self, op: Op) -> bool:
        """Whether an op of the source computes with constants and sizes alone."""
        return self._inline[self._source].issuperset(op.results)

    def is_in_the_way(self, op: Op) -> bool:
        """Whether a miss rests on this op of the source, which has no meaning and no counterpart."""
        results = {self._one(self._source, value) for value in op.results} - self._holders.keys()
        return any(not results.isdisjoint(self._cone(miss.old).leaves) for miss in self.misses.values())

    def _signature(self, program: Program, op: Op) -> Hashable:
        tokens = (
            program.handles[v].shape if program.is_empty(v) else self._one(program, v)
            for v in program.uses[op]
        )
        return (program.keys[op], *tokens)

    def _share(self, values: tuple[Value, ...], ready: list[Op] | None = None) -> None:
        """These values of the target now stand for ones of the source. So may what is computed from them."""
        source, target, fresh, ready = self._source, self._target, list(values), ready or []
        while fresh or ready:
            if ready:
                op = ready.pop()
                signature = self._signature(target, op)
                if signature in self._seen and self._proof.pair(self._seen[signature], op):
                    self._matched.add(op)
                    fresh += op.results
                else:
                    self._waiting[signature].append(op)
                continue
            value = fresh.pop()
            tensor = self._one(target, value)
            if value in self._resolved or tensor not in self._origins:
                continue
            self._resolved.add(value)
            self._holders.setdefault(tensor, []).append(value)
            self._ages.setdefault(tensor, len(self._ages))
            if (
                self._origins[tensor] in source.producers
                and self._origins[tensor] not in self._inline[source]
            ):
                self._proof.cut(self._origins[tensor])
            for op in self._consumers[target][value]:
                self._pending[op].discard(value)
                ready += [op] * (not self._pending[op])

    def match(self) -> None:
        """Goes through the source's ops in order."""
        ops, solver = list(self._source.keys), self._proof.facts.solver
        self._share(self._target.graph.inputs, [op for op, missing in self._pending.items() if not missing])
        for done, op in enumerate(ops):
            solver.check_time()
            if self._progress:
                self._progress(done, len(ops), op.label)
            if not (op.results and self._source.is_empty(op.results[0])):
                self._visit(op)
            if self._is_impatient:
                solver.hurry(
                    _AFTER_A_MISS if self.misses else max(1, solver.options.timeout / 4), anew=not self.misses
                )

    def _visit(self, op: Op) -> None:
        source, proof, signature = self._source, self._proof, self._signature(self._source, op)
        if signature in self._seen and proof.merge(op, self._seen[signature]):
            return
        self._seen[signature] = op
        twins = [twin for twin in self._waiting.pop(signature, ()) if proof.pair(op, twin)]
        if not twins and (op in source.opaque or source.must_stay(op)):
            twins = list(self._counterpart(op))
        self._matched.update(twins)
        self._share(tuple(value for twin in twins for value in twin.results))
        if twins or op in source.opaque:
            self._cones.update((source.handles[v], Cone(frozenset([source.handles[v]]))) for v in op.results)
            return
        cone = self._joined(source, op, lambda value: self._cones.get(self._one(source, value)))
        for value in op.results:
            self._cones[source.handles[value]] = cone
            if value not in self._inline[source]:
                self._guess(op, value, cone)

    def _joined(self, program: Program, op: Op, cone_of: Callable[[Value], Cone | None]) -> Cone:
        parts = []
        for value in dict.fromkeys(program.uses[op]):
            tensor = self._one(program, value)
            if value not in self._inline[program]:
                parts.append(
                    Cone(frozenset([tensor])) if tensor in self._holders else cone_of(value) or Cone()
                )
        depth = max((part.depth for part in parts), default=0) + program.meanings[op].reduces
        return Cone(
            frozenset().union(*(p.leaves for p in parts)), min(1 + sum(p.size for p in parts), 1 << 20), depth
        )

    def ops_behind(self, program: Program, value: Value) -> list[Op]:
        """Those that compute it from the cuts, in order."""
        found: dict[Op, None] = {}
        pending = [value]
        while pending:
            current = pending.pop()
            op = program.producers.get(current)
            tensor = self._one(program, current)
            is_cut = (
                current is not value and self._proof.is_cut(tensor) and current not in self._inline[program]
            )
            if op is not None and op not in found and not is_cut:
                found[op] = None
                pending += program.uses[op] if op in program.meanings else ()
        order = {op: program.meanings[op].order if op in program.meanings else 0 for op in found}
        return sorted(found, key=order.__getitem__)

    def _downstream(self, cone: Cone) -> Iterator[Value]:
        """The open values of the target that are computed from just the cone's leaves, nearest first."""
        target, cones = self._target, dict[Value, Cone | None]()

        def cone_of(value: Value) -> Cone | None:
            """None if it needs anything else."""
            if value not in cones:
                op, cones[value] = target.producers.get(value), None
                if op in target.meanings and len(cones) + len(target.uses[op]) < 8 * (cone.size + _NEAR):
                    open_ = (
                        v
                        for v in target.uses[op]
                        if v not in self._resolved and v not in self._inline[target]
                    )
                    if all(cone_of(v) is not None for v in open_):
                        found = self._joined(target, op, cone_of)
                        if found.leaves <= cone.leaves and found.depth <= cone.depth:
                            cones[value] = found
            return cones[value]

        youngest = max(cone.leaves, key=lambda leaf: self._ages.get(leaf, -1))
        queue, seen = deque(self._holders.get(youngest, ())), set[Op]()
        while queue and len(seen) < cone.size + _NEAR:
            for op in self._consumers[target][queue.popleft()]:
                for value in op.results if op not in seen else ():
                    if (
                        value not in self._resolved
                        and value not in self._inline[target]
                        and (found := cone_of(value))
                    ):
                        seen.add(op)
                        queue.append(value)
                        if found.leaves == cone.leaves:
                            yield value

    def _is_needed(self, program: Program, value: Value) -> bool:
        return any(
            op not in program.meanings or program.meanings[op].reduces
            for op in self._consumers[program][value]
        )

    def _guess(self, op: Op, value: Value, cone: Cone) -> None:
        source, target, tensor = self._source, self._target, self._source.handles[value]
        is_needed = self._is_needed(source, value)
        is_anchor = is_needed or source.meanings[op].reduces
        if not cone.leaves or cone.depth > _DEEPEST or (cone.size > _NEAR and not is_anchor):
            return
        if not self._consumers[source][value] and value in source.graph.outputs:
            return

        def fits(rival: Value) -> bool:
            other = target.handles[rival]
            if other.sort is not tensor.sort or other.rank != tensor.rank:
                return False
            return all(
                a is b or None in (a.value, b.value) for a, b in zip(tensor.shape, other.shape, strict=True)
            )

        def is_new(rival: Value) -> bool:
            return target.keys[target.producers[rival]] not in self._source_keys

        following = list(self._downstream(cone))
        rivals = list(filter(fits, following))
        views = [
            r
            for r in following
            if target.handles[r].sort is tensor.sort and self._proof.is_reshaped(tensor, target.handles[r])
        ]
        # A value that many ops need must be cut, even if the target has it only in another shape.
        if len(self._consumers[source][value]) > 1:
            views = [view for view in views if len(self._consumers[target][view]) > 1][:2]
        else:
            views = views[:2] if is_anchor and not rivals else []
        rivals.sort(key=lambda rival: (is_needed and not self._is_needed(target, rival), not is_new(rival)))
        leaves = sorted(cone.leaves, key=lambda leaf: self._ages.get(leaf, -1))
        unchanged = [
            h for leaf in leaves[-2:] for h in self._holders.get(leaf, ())[:1] if cone.size <= 4 and fits(h)
        ]
        # An op that the target lacks may have done nothing.
        first = list(itertools.takewhile(is_new, rivals[:2]))
        for rival in dict.fromkeys([*views, *first, *unchanged, *rivals[: _RIVALS if is_anchor else 2]]):
            if self._equate(
                value, rival, is_guess=not is_anchor or rival not in rivals[:1] or len(rivals) > 1
            ):
                return
        rivals = rivals or views
        if not rivals:
            return
        again = partial(self._equate, value, rivals[0])
        if not (is_needed and (again() or self._opened(again, cone))):
            self.suspects = self.suspects if self.misses else self._proof.comparison.failed
            self.misses[value] = Miss(value, rivals[0])

    def _subject(self, value: Value) -> Subject:
        op = self._source.producers.get(value)
        if (
            op is None
            or op.location is None
            or (value in self._source.graph.outputs and not self._proof.unfolding.cut)
        ):
            outputs = self._source.graph.outputs
            return Subject(
                f"result {outputs.index(value)}: " if len(outputs) > 1 and value in outputs else ""
            )
        return Subject(f"{op.label} at line {op.location.line}: ", op.location)

    def _nearby(self, old: Value, new: Value) -> list[Op]:
        return [*self.ops_behind(self._source, old), *self.ops_behind(self._target, new)]

    def _equate(self, old: Value, new: Value, *, is_guess: bool = False) -> bool:
        self._proof.comparison.is_guessing = is_guess
        nearby = self._nearby(old, new)
        try:
            if not self._proof.equate(old, new, self._subject(old), nearby):
                return False
        except UnsupportedOp:
            return False
        finally:
            self._proof.comparison.is_guessing = False
        self._cleared(nearby)
        self._share((new,))
        return True

    def _cleared(self, ops: list[Op]) -> None:
        for value in (value for op in ops for value in op.results) if self.misses else ():
            self.misses.pop(value, None)

    def _opened(self, attempt: Callable[[], bool], cone: Cone, *, fully: bool = False) -> bool:
        """Tries again through the cuts before the cone, since they may hide what it relies on."""
        source, cuts, opened = self._source, self._proof.unfolding.cut, set[Tensor]()
        layer, tried = set(cone.leaves), 0
        try:
            for level in range(1, 4 * _NEAR):
                ops = {t: source.producers[self._origins[t]] for t in layer - opened if t in cuts}
                ops = {t: op for t, op in ops.items() if fully or not source.meanings[op].reduces}
                opened.update(ops)
                layer = {
                    self._one(source, v)
                    for t in ops
                    for op in self.ops_behind(source, self._origins[t])
                    for v in source.uses[op]
                }
                is_last = not ops or len(opened) > (4 * _NEAR if fully else _NEAR)
                if (level == 1 or is_last) and len(opened) > tried:
                    tried = len(opened)
                    self._proof.look_through(opened)
                    if attempt():
                        return True
                if is_last:
                    break
            return False
        finally:
            self._proof.look_through(())

    def _cone(self, value: Value) -> Cone:
        tensor = self._one(self._source, value)
        return Cone(frozenset([tensor])) if tensor in self._holders else self._cones.get(tensor, Cone())

    def _counterpart(self, op: Op) -> Iterator[Op]:
        """For an op that has to stay: the same op in the target, once its operands are proved equal."""
        source, target, proof = self._source, self._target, self._proof
        is_loop = op.name in LOOPS

        def is_like(rival: Op) -> bool:
            if is_loop and rival.name in LOOPS:
                return source.effects.get(op) == target.effects.get(rival) and len(op.operands) == len(
                    rival.operands
                )
            return target.keys[rival] == source.keys[op]

        def operands(rival: Op) -> list[tuple[Value, Value]]:
            pairs = (
                zip(op.operands, rival.operands, strict=True)
                if is_loop
                else zip(source.uses[op], target.uses[rival], strict=True)
            )
            return [
                (a, b)
                for a, b in pairs
                if self._one(source, a) is not self._one(target, b) and not source.is_empty(a)
            ]

        candidates = target.opaque if op in source.opaque else target.meanings
        rivals = sorted(
            (r for r in candidates if r not in self._matched and is_like(r)), key=lambda r: len(operands(r))
        )
        for rival in rivals[:2]:
            for old, new in operands(rival):
                is_deep = self._cone(old).depth > _DEEPEST
                if is_deep or not (
                    self._equate(old, new) or self._opened(partial(self._equate, old, new), self._cone(old))
                ):
                    self.misses.setdefault(old, Miss(old, new))
                    self.failed = self.failed or proof.comparison.failed
                    self.blocked.update((op, rival))
                    break
            else:
                if proof.pair(op, rival) or (is_loop and proof.pair_loops(op, rival, _prove_region)):
                    yield rival
                    return

    def _check_result(self, position: int) -> bool:
        old, new = self._source.graph.outputs[position], self._target.graph.outputs[position]
        cone, nearby = self._cone(old), self._nearby(old, new)
        theirs = (
            self._one(self._target, v)
            for op in nearby
            for v in self._target.uses.get(op, ())
            if v in self._resolved
        )
        cone = cone._replace(leaves=cone.leaves.union(theirs, [self._one(self._target, new)]))

        def attempt() -> bool:
            proved = self._proof.check_result(position, self._subject(old), nearby)
            self.failed = [] if proved else self._proof.comparison.failed
            return proved

        is_small = sum(meaning.reduces for meaning in self._source.meanings.values()) <= _DEEPEST
        if cone.depth <= _DEEPEST + 1 and (attempt() or self._opened(attempt, cone, fully=is_small)):
            self._cleared(nearby)
            return True
        self.misses.pop(old, None)
        self.misses[old] = Miss(old, new)
        return False

    def finish(self) -> Theorem:
        """Raises Undecided or Unmatched if the proof does not go through."""
        self.match()
        if not self._proof.unmatched():
            outputs = self._source.graph.outputs
            for position in range(len(outputs)):
                if not self._check_result(position):
                    prefix = f"result {position}: " * (len(outputs) > 1)
                    name = self.failed[0].name if self.failed else "the values are equal"
                    raise Undecided(f"{prefix}{name}", None, self.failed)
        return self._proof.conclude()


def _prove_region(proof: Refinement) -> Theorem | None:
    try:
        proof.check_legality()
        return Cutter(proof).finish()
    except (Undecided, Unmatched, UnsupportedOp):
        return None
