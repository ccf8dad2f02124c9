"""How far a proof has got: the values that both programs are proved to share, and the ops just after them.

The next cut is looked for among those ops.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Op, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.programs import Program
from tosa_verify.kernel.refinement import is_reshaped
from tosa_verify.search.proof import Proof

# A value that is more than this many ops past the last cuts is matched only if it has to be: if it is the result of a
# reduction, or the operand of a reduction or of an opaque op.
NEAR = 24


class Cone(NamedTuple):
    """The ops that compute a value from the cuts before it.

    `leaves` are those cuts, `size` counts the ops, and `depth` counts the reductions on the longest path.
    """

    leaves: frozenset[Value] = frozenset()
    size: int = 0
    depth: int = 0


def _inline(program: Program) -> set[Value]:
    """The values that follow from constants and sizes alone. They are never cut, since proofs need their formulas."""
    found: set[Value] = set()
    for op in program.orders:
        if BUILT_IN.role(op) is Role.SIZE or found.issuperset(program.needs[op]):
            found.update(op.results)
    return found


def computing_ops(program: Program) -> list[Op]:
    """The ops that a report counts: all that depend on an argument."""
    inline = _inline(program)
    return [op for op in program.keys if not inline.issuperset(op.results)]


def _consumers(uses: Mapping[Op, tuple[Value, ...]]) -> dict[Value, list[Op]]:
    found = defaultdict(list)
    for op, values in uses.items():
        for value in dict.fromkeys(values):
            found[value].append(op)
    return found


class Frontier:
    def __init__(self, proof: Proof) -> None:
        self._proof = proof
        self._source, self._target = source, target = proof.source, proof.target
        self.inline = {source: _inline(source), target: _inline(target)}
        self.consumers = {source: _consumers(source.needs), target: _consumers(target.needs)}
        self._users = _consumers(target.uses)
        # For each value of the source that both programs have, the target's values that are read as it.
        self.holders: dict[Value, list[Value]] = {}
        self.ages: dict[Value, int] = {}
        self.resolved: set[Value] = set()
        self.matched: set[Op] = set()
        self.seen: dict[Hashable, Op] = {}
        self.waiting: dict[Hashable, list[Op]] = defaultdict(list)
        self._pending = {op: {v for v in target.uses[op] if not target.is_unwritten(v)} for op in target.keys}
        self.cones: dict[Value, Cone] = {}

    def start(self) -> None:
        self.share(self._target.graph.inputs, [op for op, missing in self._pending.items() if not missing])

    def signature(self, program: Program, op: Op) -> Hashable:
        """The op's key and its operands, after links. Two ops are worth pairing only if their signatures are equal."""

        def token(value: Value) -> Hashable:
            shape, base = program.shapes.get(value, ()), self._proof.base(value)
            if program.is_unwritten(value):
                return shape
            return (base, shape) if is_reshaped(shape, self._source.shapes.get(base, shape)) else base

        return (program.keys[op], *map(token, program.uses[op]))

    def share(self, values: tuple[Value, ...], ready: list[Op] | None = None) -> None:
        """Records that these values of the target are proved equal to values of the source, and cuts there.

        Each op of the target whose operands are now all shared is then paired with the same op of the source. If the
        source has not reached such an op yet, it waits.
        """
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
            if value in self.resolved:
                continue
            base = self._proof.base(value)
            self.resolved.add(value)
            self.holders.setdefault(base, []).append(value)
            self.ages.setdefault(base, len(self.ages))
            if base not in self.inline[source]:
                self._proof.cut(base)
            for op in self._users[value]:
                self._pending[op].discard(value)
                if not self._pending[op]:
                    ready.append(op)

    def joined(self, program: Program, op: Op, cone_of: Callable[[Value], Cone | None]) -> Cone:
        parts = []
        for value in dict.fromkeys(program.needs[op]):
            base = self._proof.base(value)
            if value not in self.inline[program]:
                parts.append(Cone(frozenset([base])) if base in self.holders else cone_of(value) or Cone())
        depth = max((part.depth for part in parts), default=0) + (op in program.reducing)
        size = min(1 + sum(part.size for part in parts), 1 << 20)
        return Cone(frozenset().union(*(part.leaves for part in parts)), size, depth)

    def ops_behind(self, program: Program, value: Value) -> list[Op]:
        """The ops that compute a value from the cuts before it, in program order."""
        found: dict[Op, None] = {}
        pending = [value]
        while pending:
            current = pending.pop()
            op = program.producers.get(current)
            is_cut = (
                current is not value and self._proof.is_cut(current) and current not in self.inline[program]
            )
            if op is not None and op not in found and not is_cut:
                found[op] = None
                pending += program.needs[op] if op in program.orders else ()
        return sorted(found, key=program.numbers.__getitem__)

    def downstream(self, cone: Cone) -> Iterator[Value]:
        """The target's unmatched values that are computed from exactly the cone's leaves, nearest first.

        These are the values that may equal the one at the cone's tip.
        """
        target, cones = self._target, dict[Value, Cone | None]()

        def cone_of(value: Value) -> Cone | None:
            """The value's own cone. None if it has other leaves than `cone`, more reductions, or far more ops."""
            if value not in cones:
                op, cones[value] = target.producers.get(value), None
                if op and op in target.orders and len(cones) + len(target.uses[op]) < 8 * (cone.size + NEAR):
                    open_ = (
                        v for v in target.needs[op] if v not in self.resolved and v not in self.inline[target]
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
        return any(op in program.opaque or op in program.reducing for op in self.consumers[program][value])

    def cone(self, value: Value) -> Cone:
        base = self._proof.base(value)
        return Cone(frozenset([base])) if base in self.holders else self.cones.get(base, Cone())
