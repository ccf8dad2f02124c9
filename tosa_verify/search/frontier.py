"""The values that both programs are known to share, and what lies just past them."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from tosa_verify.ir import Op, Value
from tosa_verify.kernel.programs import Program
from tosa_verify.kernel.refinement import Refinement
from tosa_verify.ops.tensors import Tensor

# A value this many ops past the last cut is matched only if a reduction or an op without a meaning needs it.
NEAR = 24


class Cone(NamedTuple):
    """What lies between a value and the cuts before it. `depth` counts the reductions on its longest path."""

    leaves: frozenset[Tensor] = frozenset()
    size: int = 0
    depth: int = 0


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


class Frontier:
    def __init__(self, proof: Refinement) -> None:
        self._proof = proof
        self._source, self._target = source, target = proof.source, proof.target
        self.inline = {source: _inline(source), target: _inline(target)}
        self.consumers = {source: _consumers(source), target: _consumers(target)}
        # For each value that both programs have, the target's values that stand for it, in the order found.
        self.holders: dict[Tensor, list[Value]] = {}
        self.ages: dict[Tensor, int] = {}
        self.resolved: set[Value] = set()
        self.matched: set[Op] = set()
        self.seen: dict[Hashable, Op] = {}
        self.waiting: dict[Hashable, list[Op]] = defaultdict(list)
        self._pending = {op: {v for v in target.uses[op] if not target.is_empty(v)} for op in target.keys}
        self.cones: dict[Tensor, Cone] = {}
        self.origins = {tensor: value for value, tensor in source.handles.items()}

    def start(self) -> None:
        self.share(self._target.graph.inputs, [op for op, missing in self._pending.items() if not missing])

    def one(self, program: Program, value: Value) -> Tensor:
        """The tensor that stands for the value, or of which it is a view."""
        tensor = self._proof.unfolding.representative(program.handles[value])
        return self._proof.viewed.get(tensor, tensor)

    def signature(self, program: Program, op: Op) -> Hashable:
        tokens = (
            program.handles[v].shape if program.is_empty(v) else self.one(program, v)
            for v in program.uses[op]
        )
        return (program.keys[op], *tokens)

    def share(self, values: tuple[Value, ...], ready: list[Op] | None = None) -> None:
        """These values of the target now stand for ones of the source. So may what is computed from them."""
        source, target, fresh, ready = self._source, self._target, list(values), ready or []
        while fresh or ready:
            if ready:
                op = ready.pop()
                signature = self.signature(target, op)
                if signature in self.seen and self._proof.pair(self.seen[signature], op):
                    self.matched.add(op)
                    fresh += op.results
                else:
                    self.waiting[signature].append(op)
                continue
            value = fresh.pop()
            tensor = self.one(target, value)
            if value in self.resolved or tensor not in self.origins:
                continue
            self.resolved.add(value)
            self.holders.setdefault(tensor, []).append(value)
            self.ages.setdefault(tensor, len(self.ages))
            if self.origins[tensor] in source.producers and self.origins[tensor] not in self.inline[source]:
                self._proof.cut(self.origins[tensor])
            for op in self.consumers[target][value]:
                self._pending[op].discard(value)
                ready += [op] * (not self._pending[op])

    def joined(self, program: Program, op: Op, cone_of: Callable[[Value], Cone | None]) -> Cone:
        parts = []
        for value in dict.fromkeys(program.uses[op]):
            tensor = self.one(program, value)
            if value not in self.inline[program]:
                parts.append(
                    Cone(frozenset([tensor])) if tensor in self.holders else cone_of(value) or Cone()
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
            tensor = self.one(program, current)
            is_cut = (
                current is not value and self._proof.is_cut(tensor) and current not in self.inline[program]
            )
            if op is not None and op not in found and not is_cut:
                found[op] = None
                pending += program.uses[op] if op in program.meanings else ()
        order = {op: program.meanings[op].order if op in program.meanings else 0 for op in found}
        return sorted(found, key=order.__getitem__)

    def downstream(self, cone: Cone) -> Iterator[Value]:
        """The open values of the target that are computed from just the cone's leaves, nearest first."""
        target, cones = self._target, dict[Value, Cone | None]()

        def cone_of(value: Value) -> Cone | None:
            """None if it needs anything else."""
            if value not in cones:
                op, cones[value] = target.producers.get(value), None
                if op in target.meanings and len(cones) + len(target.uses[op]) < 8 * (cone.size + NEAR):
                    open_ = (
                        v for v in target.uses[op] if v not in self.resolved and v not in self.inline[target]
                    )
                    if all(cone_of(v) is not None for v in open_):
                        found = self.joined(target, op, cone_of)
                        if found.leaves <= cone.leaves and found.depth <= cone.depth:
                            cones[value] = found
            return cones[value]

        youngest = max(cone.leaves, key=lambda leaf: self.ages.get(leaf, -1))
        queue, seen = deque(self.holders.get(youngest, ())), set[Op]()
        while queue and len(seen) < cone.size + NEAR:
            for op in self.consumers[target][queue.popleft()]:
                for value in op.results if op not in seen else ():
                    if (
                        value not in self.resolved
                        and value not in self.inline[target]
                        and (found := cone_of(value))
                    ):
                        seen.add(op)
                        queue.append(value)
                        if found.leaves == cone.leaves:
                            yield value

    def is_needed(self, program: Program, value: Value) -> bool:
        return any(
            op not in program.meanings or program.meanings[op].reduces
            for op in self.consumers[program][value]
        )

    def cone(self, value: Value) -> Cone:
        tensor = self.one(self._source, value)
        return Cone(frozenset([tensor])) if tensor in self.holders else self.cones.get(tensor, Cone())
