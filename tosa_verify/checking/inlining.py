"""Chooses the functions whose calls are inlined, so that the work stays in step with the size of the file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.checking.pairing import ModulePair, Pair
from tosa_verify.ir import Op
from tosa_verify.kernel.inlining import body_if_inlinable, inlined
from tosa_verify.mlir import Module
from tosa_verify.mlir.limits import MAX_NESTING

# All the inlined functions of a module, before and after the pass, may together have this many ops, and as many
# more as four copies of both modules have.
SPARE_OPS, _COPIES = 20_000, 4


class _Extent(NamedTuple):
    """A function once it is inlined. A call counts as an op, since following it is work too."""

    ops: int
    depth: int  # of regions in regions
    has_calls: bool


def _with_depths(ops: Sequence[Op], depth: int = 0) -> Iterator[tuple[Op, int]]:
    for op in ops:
        yield op, depth
        for region in op.regions:
            yield from _with_depths(region.ops, depth + 1)


class _Plan:
    """`callees` are the functions of one module that can be inlined: those that lead to no recursion."""

    def __init__(self, module: Module) -> None:
        self._own: dict[str, _Extent] = {}
        self._calls: dict[str, list[tuple[str, int]]] = {}  # each callee, with the depth of the call
        callers = defaultdict(list)
        for name, function in module.functions.items():
            ops, scope = list(_with_depths(function.ops)), module.symbol(name).scope
            bodies = ((body_if_inlinable(op, module, scope), depth) for op, depth in ops)
            self._calls[name] = [(body.name, depth) for body, depth in bodies if body]
            self._own[name] = _Extent(len(ops), max((depth for _, depth in ops), default=0), False)
            for callee, _ in self._calls[name]:
                callers[callee].append(name)
        self.ops = sum(extent.ops for extent in self._own.values())
        self.callees: dict[str, _Extent] = {}
        unmeasured = {name: len(calls) for name, calls in self._calls.items()}
        ready = [name for name, count in unmeasured.items() if not count]
        while ready:
            name = ready.pop()
            self.callees[name] = self.extent(name)
            for caller in callers[name]:
                unmeasured[caller] -= 1
                ready += [] if unmeasured[caller] else [caller]

    def extent(self, name: str) -> _Extent:
        own = self._own[name]
        calls = [
            (self.callees[callee], depth) for callee, depth in self._calls[name] if callee in self.callees
        ]
        return _Extent(
            own.ops + sum(callee.ops for callee, _ in calls),
            max([own.depth, *(callee.depth + depth for callee, depth in calls)]),
            bool(calls),
        )


class Inliner:
    def __init__(self, modules: ModulePair) -> None:
        self._before, self._after = modules.before, modules.after
        self._old, self._new = _Plan(modules.before), _Plan(modules.after)

    def _extent(self, name: str) -> _Extent:
        old, new = self._old.extent(name), self._new.extent(name)
        return _Extent(old.ops + new.ops, max(old.depth, new.depth), old.has_calls or new.has_calls)

    def changes(self, pair: Pair) -> bool:
        """Whether either side has a call that can be inlined."""
        return pair.target is not None and self._extent(pair.source.name).has_calls

    def pairs(self, wanted: Mapping[str, Pair]) -> dict[str, Pair]:
        """As many of `wanted` as the limit allows, the smallest first, with their calls inlined."""
        found, left = {}, SPARE_OPS + _COPIES * (self._old.ops + self._new.ops)
        for extent, name in sorted((self._extent(name), name) for name in wanted):
            pair = wanted[name]
            if pair.target is not None and extent.ops <= left and extent.depth <= MAX_NESTING:
                left -= extent.ops
                found[name] = replace(
                    pair,
                    source=inlined(pair.source, self._before, self._old.callees),
                    target=inlined(pair.target, self._after, self._new.callees),
                )
        return found
