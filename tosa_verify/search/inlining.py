"""Chooses the functions whose calls are inlined, so that the work stays in step with the size of the file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tosa_verify.dialects.func import is_call
from tosa_verify.ir import Graph, Op
from tosa_verify.kernel.inlining import body_if_inlinable, inlined
from tosa_verify.mlir import Module
from tosa_verify.mlir.limits import MAX_NESTING

# The inlined functions may together have this many ops, on top of four times the ops of their modules.
_SPARE_OPS, _COPIES = 20_000, 4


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
    """Inlines functions of some modules, within one limit for all of them."""

    def __init__(self, *modules: Module) -> None:
        self._plans = [(module, _Plan(module)) for module in modules]
        self._ops_left = _SPARE_OPS + _COPIES * sum(plan.ops for _, plan in self._plans)

    def size(self, name: str) -> int:
        """The ops of the function of this name in all the modules, once it is inlined."""
        return sum(plan.extent(name).ops for _, plan in self._plans)

    def changes(self, name: str) -> bool:
        """Whether the function has a call that can be inlined, in any of the modules."""
        return any(plan.extent(name).has_calls for _, plan in self._plans)

    def inlined(self, *functions: Graph) -> list[Graph] | None:
        """`functions` has one for each module, all of one name. None if they would pass the limit."""
        name = functions[0].name
        is_too_deep = any(plan.extent(name).depth > MAX_NESTING for _, plan in self._plans)
        if is_too_deep or self.size(name) > self._ops_left:
            return None
        self._ops_left -= self.size(name)
        pairs = zip(functions, self._plans, strict=True)
        return [inlined(function, module, plan.callees) for function, (module, plan) in pairs]


def with_calls_inlined(function: Graph, module: Module) -> Graph:
    """For the executor, which knows no calls. Those that cannot be inlined stay, and it then names them."""
    if not any(is_call(inner) for op in function.ops for inner in op.walk()):
        return function
    found = Inliner(module).inlined(function)
    return found[0] if found else function
