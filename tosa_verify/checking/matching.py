"""Cuts two programs into segments at values that should be equal.

Values that are equal share a number. The same op on equal operands needs no proof. Any other pairing is a
guess, made by shape, by what consumes the value and by running a few elements, and it becomes a segment to
prove. A segment's leaves were numbered before it, so proving all segments proves the function.
"""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator

from tosa_verify.checking.identity import has_hidden_content
from tosa_verify.checking.outline import Outline
from tosa_verify.checking.segments import Cone, Segment
from tosa_verify.ir import Op, UnsupportedOp, Value
from tosa_verify.prover.replay import element_of

# No rewrite of a few ops is looked for further than this many ops away.
_REACH = 64


class Matcher:
    """`fits` says whether two values have one shape, and `seems_equal` whether a segment passes a few probes.

    No guess is made for the source values in `banned`, and no cone ends at those in `transparent`.
    """

    def __init__(
        self,
        source: Outline,
        target: Outline,
        fits: Callable[[Value, Value], bool],
        seems_equal: Callable[[Segment], bool],
        banned: set[Value],
        transparent: set[Value],
    ) -> None:
        self._source, self._target = source, target
        self._fits, self._seems_equal = fits, seems_equal
        self._banned, self._transparent = banned, transparent
        self._numbers: dict[Value, int] = {}
        self._interned: dict[Hashable, int] = {}
        # For each number that both programs have: a source value, and the target's values.
        self._shared: dict[int, Value] = {}
        self._holders: dict[int, list[Value]] = defaultdict(list)
        self._consumers: dict[Value, list[Op]] = defaultdict(list)
        self._by_key: dict[Hashable, list[Op]] = defaultdict(list)
        self._positions = {op: n for program in (source, target) for n, op in enumerate(program.graph.ops)}
        self._source_ops = source.live_ops()
        self._source_keys = set(source.keys.values())
        self._matched: set[Op] = set()
        self._segments: list[Segment] = []
        self._live = dict.fromkeys(target.live_ops())
        for program, ops in ((source, self._source_ops), (target, list(self._live))):
            for op in ops:
                for value in dict.fromkeys(program.uses(op)):
                    self._consumers[value].append(op)
                if program is target:
                    self._by_key[target.keys[op]].append(op)

    def segments(self) -> list[Segment]:
        """Raises UnsupportedOp if ops that may have effects, or unused ones without a meaning, were changed."""
        source, target = self._source, self._target
        for position, (old, new) in enumerate(zip(source.graph.inputs, target.graph.inputs, strict=True)):
            self._numbers[old] = self._intern(("argument", position))
            self._share(old, new)
        for op in self._source_ops:
            if not source.inline.issuperset(op.results) or not op.results:
                self._visit(op)
        for old, new in zip(source.graph.outputs, target.graph.outputs, strict=True):
            self._equate(source.resolve(old), target.resolve(new), None)
        for program in (source, target):
            for op in program.effects:
                if op not in self._matched:
                    hidden = has_hidden_content(op)
                    why = "its content is not in the file" if hidden else "the pass changed it or its order"
                    raise UnsupportedOp(op, f"{program.opaque[op].reason}, and {why}")
        self._check_unused()
        return self._segments

    def _check_unused(self) -> None:
        """Nothing shows an unused op without a meaning to be legal, but that the source has it too."""

        def with_constants(program: Outline) -> dict[Hashable, Op]:
            return {
                (
                    program.keys[op],
                    *(self._number(program, v) for v in program.uses(op) if v in program.inline),
                ): op
                for op in program.graph.ops
                if not program.has_meaning(op) and not (program is self._target and op in self._live)
            }

        unused = with_constants(self._target)
        known = with_constants(self._source) if unused else {}
        for key, op in unused.items():
            if key not in known:
                raise UnsupportedOp(op, "the pass changed this unused op, which is not modelled")

    def _intern(self, key: Hashable) -> int:
        return self._interned.setdefault(key, len(self._interned))

    def _number(self, program: Outline, value: Value) -> int | None:
        if value not in self._numbers and value in program.inline:
            pending = [value]
            while pending:
                op = program.producers[pending[-1]]
                missing = [used for used in program.uses(op) if used not in self._numbers]
                if not program.inline.issuperset(missing):
                    return None
                if missing:
                    pending += missing
                else:
                    operands = tuple(self._numbers[used] for used in program.uses(op))
                    self._numbers[pending.pop()] = self._intern((program.keys[op], operands, 0))
        return self._numbers.get(value)

    def _operands(self, program: Outline, op: Op) -> tuple[int | None, ...]:
        return tuple(self._number(program, value) for value in program.uses(op))

    def _share(self, old: Value, new: Value) -> None:
        number = self._numbers[new] = self._numbers[old]
        self._shared.setdefault(number, old)
        self._holders[number].append(new)

    def _visit(self, op: Op) -> None:
        source = self._source
        operands = self._operands(source, op)
        for position, value in enumerate(op.results):
            self._numbers[value] = self._intern((source.keys[op], operands, position))
        if self._match_unchanged(op) or (op.results and self._numbers[op.results[0]] in self._shared):
            return
        if not source.has_meaning(op) and (twin := self._twin(op)) is not None:
            for old, new in zip(source.uses(op), self._target.uses(twin), strict=True):
                self._equate(old, new, op)
            self._pair_ops(op, twin)
        elif len(op.results) == 1 and op.results[0] not in self._banned:
            self._guess(op)

    def _pair_ops(self, op: Op, twin: Op) -> None:
        self._matched.update((op, twin))
        for old, new in zip(op.results, twin.results, strict=True):
            self._share(old, new)

    def _match_unchanged(self, op: Op) -> bool:
        key, operands = self._source.keys[op], self._operands(self._source, op)
        computed = [value for value in self._source.uses(op) if value not in self._source.inline]
        rivals = self._by_key.get(key, [])
        if computed:
            holders = self._holders.get(self._numbers[computed[0]], [])
            rivals = [rival for holder in holders for rival in self._consumers[holder]]
        twins = [
            rival
            for rival in dict.fromkeys(rivals)
            if self._is_open(rival)
            and self._target.keys[rival] == key
            and self._operands(self._target, rival) == operands
        ]
        for twin in twins:
            self._pair_ops(op, twin)
        return bool(twins)

    def _is_open(self, op: Op) -> bool:
        return op not in self._matched and not any(value in self._numbers for value in op.results)

    def _cone(
        self, program: Outline, value: Value, limit: int | None = None, *, own: bool = False
    ) -> Cone | None:
        """None if it has more than `limit` ops. With `own`, the value is computed even if it is shared."""
        ops: dict[Op, None] = {}
        leaves: dict[Value, int] = {}
        pending, count = [value], 0
        while pending:
            current = pending.pop()
            number, op = self._numbers.get(current), program.producers.get(current)
            is_cut = (
                number in self._shared and current not in program.inline and not (own and current is value)
            )
            if op is None or (
                is_cut and number is not None and self._shared[number] not in self._transparent
            ):
                leaves[current] = self._numbers[current]
            elif op not in ops:
                ops[op] = None
                count += current not in program.inline
                if limit is not None and count > limit:
                    return None
                pending += reversed(program.uses(op))
        return Cone(value, tuple(sorted(ops, key=self._positions.__getitem__)), leaves)

    def _segment(self, old: Cone, new: Cone, consumer: Op | None = None) -> Segment:
        inputs = {number: self._shared[number] for number in (*old.leaves.values(), *new.leaves.values())}
        kept = {self._target.keys[op] for op in new.ops}
        steps = [op for op in old.ops if not self._source.inline.issuperset(op.results)]
        changed = [op for op in steps if self._source.keys[op] not in kept]
        main = [op for op in changed if op in self._source.reducing] or changed or steps
        return Segment(old, new, inputs, main[-1] if main else consumer or next(reversed(old.ops), None))

    def _equate(self, old: Value, new: Value, consumer: Op | None) -> None:
        """These two must be equal, whatever they look like."""
        number = self._number(self._target, new)
        if number is None or number != self._number(self._source, old):
            cones = self._cone(self._source, old), self._cone(self._target, new)
            assert cones[0] is not None and cones[1] is not None
            self._segments.append(self._segment(cones[0], cones[1], consumer))
            if number is None and old not in self._source.inline and new not in self._target.inline:
                self._share(old, new)

    def _downstream(self, cone: Cone) -> Iterator[tuple[Op, Cone]]:
        """The open target ops that follow the cone's leaves closely enough to stand for it, nearest first."""
        target = self._target
        sums = max(1, sum(op in self._source.reducing for op in cone.ops))
        blind = sum(not self._source.has_meaning(op) for op in cone.ops)
        queue = deque(holder for number in cone.leaves.values() for holder in self._holders[number])
        seen: set[Op] = set()
        while queue and len(seen) < 4 * _REACH:
            for op in self._consumers[queue.popleft()]:
                if op in seen or not op.results or op.results[0] in target.inline:
                    continue
                seen.add(op)
                if not self._is_open(op):
                    queue += [
                        v for v in op.results if self._shared.get(self._numbers[v]) in self._transparent
                    ]
                    continue
                rival = self._cone(target, op.results[0], _REACH)
                if rival is None or sum(not target.has_meaning(step) for step in rival.ops) > blind:
                    continue
                if _longest_chain(target, rival) <= sums:
                    queue += op.results
                    yield op, rival

    def _twin(self, op: Op) -> Op | None:
        """For an op without a meaning: the same op in the target, although its operands are not yet equal."""
        key = self._source.keys[op]
        if op in self._source.effects:
            return next(filter(self._is_open, self._by_key.get(key, [])), None)
        cone = self._cone(self._source, op.results[0], _REACH, own=True)
        twins = (
            [rival for rival, _ in self._downstream(cone) if self._target.keys[rival] == key] if cone else []
        )
        operands = self._operands(self._source, op)

        def agreement(rival: Op) -> int:
            return sum(a == b for a, b in zip(operands, self._operands(self._target, rival), strict=True))

        return max(twins, key=agreement, default=None)

    def _roles(self, program: Outline, value: Value) -> set[Hashable]:
        """What is done with a value next."""
        outputs = (n for n, output in enumerate(program.graph.outputs) if program.resolve(output) is value)
        return {*outputs, *(program.keys[op] for op in self._consumers[value])}

    def _guess(self, op: Op) -> None:
        (value,) = op.results
        source, target = self._source, self._target
        cone = self._cone(source, value, _REACH)
        if cone is None or value not in source.shapes:
            return
        roles, storage = self._roles(source, value), element_of(value.type).storage
        unchanged = (
            Cone(holder, (), {holder: n}) for n in cone.leaves.values() for holder in self._holders[n][:1]
        )
        rivals = [
            rival
            for rival in itertools.chain(unchanged, (found for _, found in self._downstream(cone)))
            if rival.value in target.shapes
            and element_of(rival.value.type).storage == storage
            and self._fits(value, rival.value)
        ]
        constants = {source.keys[step] for step in cone.ops if step.name == "tosa.const"}

        def likeness(rival: Cone) -> tuple[bool, bool, int]:
            same_leaves = set(rival.leaves.values()) == set(cone.leaves.values())
            shared = sum(target.keys[step] in constants for step in rival.ops)
            return same_leaves, not roles.isdisjoint(self._roles(target, rival.value)), shared

        rivals.sort(key=likeness, reverse=True)
        # Cutting after a sum, or where this op or the next is of the same kind, keeps a fault in its own layer.
        must_cut = op in source.reducing or not source.has_meaning(op)
        kinds = _kinds(source, cone)
        likely = [
            r
            for r in rivals
            if r.ops and likeness(r)[0] and (must_cut or likeness(r)[1] or _kinds(target, r) == kinds)
        ]
        clear = must_cut and likely and (len(likely) == 1 or likeness(likely[0]) > likeness(likely[1]))
        passing = (rival for rival in rivals if self._seems_equal(self._segment(cone, rival)))
        best = likely[0] if clear and likeness(likely[0])[1] else next(passing, None)
        if best is not None and not best.ops:
            # An op that does nothing may have become one of its kind that does something.
            changed = (
                r
                for r in likely
                if _kinds(target, r) == kinds and target.keys[r.ops[-1]] not in self._source_keys
            )
            best = next(changed, best)
        if best is None and likely:
            best = [rival for rival in likely if likeness(rival) == likeness(likely[0])][-1]
        if best is None:
            return
        self._segments.append(self._segment(cone, best))
        if best.ops:
            self._share(value, best.value)
        else:
            self._numbers[value] = self._numbers[best.value]


def _kinds(program: Outline, cone: Cone) -> list[str]:
    return [op.name for op in cone.ops if not program.inline.issuperset(op.results)]


def _longest_chain(program: Outline, cone: Cone) -> int:
    """The most reductions that an element passes through."""
    depth: dict[Value, int] = {}
    for op in cone.ops:
        before = max((depth.get(value, 0) for value in program.uses(op)), default=0)
        depth.update(dict.fromkeys(op.results, before + (op in program.reducing)))
    return depth.get(cone.value, 0)
