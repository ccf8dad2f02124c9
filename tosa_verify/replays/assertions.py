"""A `cf.assert` of the source must be kept: where it stops the source, one must stop the target too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import InputError
from tosa_verify.executor import Bounding, Dense, Mode, Pattern, Program, TooLarge, UndefinedResult, Unsettled
from tosa_verify.ir import Graph, IllegalOp, Op, OpFault, Spec, UnsupportedOp
from tosa_verify.ir.opdefs import Role
from tosa_verify.numeric.numerics import Disputed

_TRIPS = 2048


def is_assertion(op: Op) -> bool:
    return BUILT_IN.role(op) is Role.ASSERTION


def _kept(ops: Sequence[Op]) -> tuple[Op, ...]:
    return tuple(
        replace(op, regions=tuple(replace(block, ops=_kept(block.ops)) for block in op.regions))
        for op in ops
        if not is_assertion(op)
    )


def without_assertions(graph: Graph) -> Graph:
    return replace(graph, ops=_kept(graph.ops))


def _failure(graph: Graph, inputs: Sequence[Pattern | Dense], spec: Spec, mode: Mode) -> OpFault | None:
    try:
        Program(graph, [each.shape for each in inputs], spec, mode).run([each.array() for each in inputs])
    except (IllegalOp, UndefinedResult) as fault:
        return fault
    return None


def _before(graph: Graph, stops: Callable[[Op], bool]) -> Graph:
    """The ops that run before the first one in which such an op stands."""
    ops = takewhile(lambda op: not any(map(stops, op.walk())), graph.ops)
    return replace(graph, ops=tuple(ops), outputs=())


def dropped_assertion(
    source: Graph, target: Graph, inputs: Sequence[Pattern | Dense], spec: Spec
) -> OpFault | None:
    """The assertion that stops the source on these inputs, if the target runs on, or is undefined before any."""
    every_way = Mode(bounding=Bounding(), trips=_TRIPS)
    try:
        stop = _failure(source, inputs, spec, Mode(trips=_TRIPS))
        if stop is None or not is_assertion(stop.op) or _failure(source, inputs, spec, every_way) is None:
            return None
        # A run reports faults of sizes and constants first, wherever they stand, so each start is run by itself.
        start = (
            _before(source, lambda op: op is stop.op) if stop.op in source.ops else without_assertions(source)
        )
        if _failure(start, inputs, spec, every_way) is not None:
            return None
        plainly = Mode(wrapping=True, trips=_TRIPS)
        early = _failure(_before(target, is_assertion), inputs, spec, plainly)
        instead = early or _failure(target, inputs, spec, plainly)
        if instead is not None and (is_assertion(instead.op) or isinstance(instead, Disputed)):
            return None
        is_late = instead is not None and early is None
        if is_late and _failure(without_assertions(source), inputs, spec, every_way) is not None:
            return None  # the source has that fault too, and an assertion of the target may come first
    except (UnsupportedOp, Unsettled, TooLarge, InputError):
        return None
    outcome = "runs on" if instead is None else f"reaches {instead.op.label}, where it is undefined"
    message = stop.op.attributes.get("msg", "")
    return OpFault(stop.op, f"the assertion {message!r} stops the source, but the target {outcome}")
