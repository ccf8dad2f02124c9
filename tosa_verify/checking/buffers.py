"""Pairs two functions of which one has buffers, as two functions on tensors. This is trusted.

A tensor pairs with a memref of its shape, at any layout. What the caller finds in an argument afterwards is one more
result, unless bufferisation was free to overwrite it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tosa_verify.checking.unchanged import is_unchanged
from tosa_verify.dialects.memref import UNWRITTEN_MEMORY, is_buffer
from tosa_verify.dialects.memref.aliasing import mixes_tensors_and_buffers
from tosa_verify.dialects.memref.state import Promises
from tosa_verify.dialects.memref.translation import OnTensors, on_tensors
from tosa_verify.dialects.memref.views import Origin
from tosa_verify.ir import Graph, Op, TensorType, UnsupportedOp, Value
from tosa_verify.results import SEPARATE_BUFFERS, Result


def _about_signature(target: Graph, reason: str) -> UnsupportedOp:
    return UnsupportedOp(Op("func.func", (), (), location=target.location), reason)


def _signature(graph: Graph) -> list[list[object]]:
    return [[value.type for value in values] for values in (graph.inputs, graph.outputs)]


def _check_memrefs_stay(source: Graph, target: Graph) -> None:
    """The callers of a function on memrefs count on their layouts."""
    for what, old, new in (
        ("argument", source.inputs, target.inputs),
        ("result", source.outputs, target.outputs),
    ):
        for position, (before, after) in enumerate(zip(old, new, strict=False)):
            if is_buffer(before) and before.type != after.type:
                raise _about_signature(
                    target, f"{what} {position} was a {before.type}, and a change is not modelled"
                )


def _sharing(function: OnTensors, position: int) -> object:
    """What a caller can find out about a result, beyond its elements: whose memory it is, and where in it."""
    view = function.results[position]
    arguments = [n for n, each in function.arguments.items() if each.allocation is view.allocation]
    results = [n for n, each in function.results.items() if each.allocation is view.allocation]
    is_shared = arguments or len(results) > 1
    if is_shared and not all(function.results[n].is_whole for n in results):
        return object()  # equal to nothing
    return view.allocation.origin, arguments, results


def _possible_sharing(function: OnTensors, position: int, source: Graph, promised: set[int]) -> set[str]:
    """What a result may share its memory with, where the callers of `source` hold one of the two as a memref.

    `promised` has the positions of the results that they hold so.
    """
    memories, is_promised = function.memories[position], position in promised
    found = {
        f"argument {n}"
        for n, value in enumerate(source.inputs)
        if (is_promised or is_buffer(value))
        and n in function.arguments
        and function.arguments[n].allocation in memories
    }
    found |= {f"result {n}" for n in promised - {position} if function.memories[n] & memories}
    if is_promised and any(each.origin is not Origin.HEAP for each in memories):
        found.add("something that the function has not allocated")
    return found


def _check_no_new_sharing(source: Graph, target: Graph, old: OnTensors, new: OnTensors) -> None:
    """A target may make a real copy where the source has a clone or `to_tensor`, but not the reverse."""
    promised = {n for n, view in old.results.items() if view.allocation.origin is not Origin.TENSOR}
    for position in range(len(source.outputs)):
        before, after = (_possible_sharing(each, position, source, promised) for each in (old, new))
        if added := after - before:
            raise _about_signature(
                target, f"result {position} may now share memory with {min(added)}, which is not modelled"
            )


def _check_stated_access(source: Graph, target: Graph, old: OnTensors, new: OnTensors) -> None:
    """Callers are bufferised as `bufferization.access` says, but the body is not, so a write refutes nothing."""
    for position in sorted(source.stated_unwritten | target.stated_unwritten):
        if position in new.overwritten and position not in old.overwritten:
            raise _about_signature(
                target, f"a write to argument {position}, against its bufferization.access, is not modelled"
            )


def _with_results_returned(source: Graph, target: Graph, new: OnTensors) -> Graph:
    """The target's graph, in which results that it leaves in further arguments are results again."""
    count = len(source.inputs)
    if (len(target.inputs), len(target.outputs)) == (count, len(source.outputs)):
        return new.graph
    if not any(map(is_buffer, (*target.inputs, *target.outputs, *source.inputs, *source.outputs))):
        return new.graph  # the prover says what is wrong
    moved = [is_buffer(value) or isinstance(value.type, TensorType) for value in source.outputs]
    extra = new.graph.inputs[count:]
    are_static = all(isinstance(value.type, TensorType) and value.type.is_static for value in extra)
    fits = len(target.inputs) == count + sum(moved) and len(target.outputs) == moved.count(False)
    if not (fits and are_static and all(map(is_buffer, target.inputs[count:]))):
        raise _about_signature(target, "this change in the number of arguments or results is not modelled")
    garbage = [
        Op("tensor.empty", (), (value,), UNWRITTEN_MEMORY, (), target.location, "an argument for a result")
        for value in extra
    ]
    left = (new.overwritten.get(position, value) for position, value in enumerate(extra, count))
    returned = iter(new.graph.outputs)
    outputs = tuple(next(left) if is_moved else next(returned) for is_moved in moved)
    return replace(
        new.graph, inputs=new.graph.inputs[:count], ops=(*garbage, *new.graph.ops), outputs=outputs
    )


def in_place_of(saved: Graph, target: Graph) -> Graph:
    """`target` on tensors, for the replay of a counterexample whose source is `saved`.

    That source does not say which argument each of its further results stands for.
    """
    if len(saved.inputs) == len(target.inputs) and len(saved.outputs) > len(target.outputs):
        raise _about_signature(
            target, "what another function leaves in its arguments is compared only by `check`"
        )
    return _with_results_returned(saved, target, on_tensors(target))


def _kept_arguments(source: Graph, target: Graph, old: OnTensors, new: OnTensors) -> list[int]:
    """Those that one of the two writes, and that the caller may read afterwards."""
    shared = range(min(len(source.inputs), len(target.inputs)))
    return [
        n
        for n in shared
        if (n in old.overwritten or n in new.overwritten)
        and (is_buffer(source.inputs[n]) or not is_buffer(target.inputs[n]) or n in old.overwritten)
    ]


def _also_returning(graph: Graph, function: OnTensors, arguments: list[int]) -> Graph:
    ends: list[Value] = [function.overwritten.get(position, graph.inputs[position]) for position in arguments]
    return replace(graph, outputs=(*graph.outputs, *ends))


def _promises(source: Graph, target: Graph, old: OnTensors) -> Promises:
    """Those that the source keeps. The alignment of a result that moves to an argument is the caller's choice."""
    returned = old.results if len(target.outputs) == len(source.outputs) else {}
    return Promises(source.read_only.difference(old.overwritten), returned)


def _unsupported(source: Graph, fault: UnsupportedOp, spec: str) -> Result:
    return Result(source.name, "unsupported", reason=str(fault), location=fault.op.location, spec=spec)


def _translated_verdict(source: Graph, target: Graph, judge: Callable[[Graph, Graph], Result]) -> Result:
    old = on_tensors(source)
    new = on_tensors(target, _promises(source, target, old))
    for fault in (*old.faults, *old.overlaps):
        raise fault
    _check_memrefs_stay(source, target)
    returning = _with_results_returned(source, target, new)
    kept = _kept_arguments(source, target, old, new)
    result = judge(_also_returning(old.graph, old, kept), _also_returning(returning, new, kept))
    if result.verdict != "proved":
        names, first = source.input_names, len(source.outputs)
        notes = [
            f"result {n} is what {names[position]} holds at the end" for n, position in enumerate(kept, first)
        ]
        return replace(result, notes=(*result.notes, *notes))
    for fault in new.overlaps:
        raise fault
    for position, view in old.results.items():
        is_returned = returning.inputs == new.graph.inputs
        is_promised = view.allocation.origin is not Origin.TENSOR
        was_fresh = _sharing(old, position) == (Origin.HEAP, [], [position])
        if is_promised and not (
            _sharing(old, position) == _sharing(new, position) if is_returned else was_fresh
        ):
            raise _about_signature(
                target, f"result {position} may share other memory than it did, which is not modelled"
            )
    if len(target.outputs) == len(source.outputs):
        _check_no_new_sharing(source, target, old, new)
    _check_stated_access(source, target, old, new)
    if any(map(is_buffer, target.inputs)):
        return replace(result, relies_on=(*result.relies_on, SEPARATE_BUFFERS))
    return result


def check_with_buffers(
    source: Graph, target: Graph, judge: Callable[[Graph, Graph], Result], spec: str
) -> Result:
    """`judge` decides a pair of functions on tensors."""
    try:
        result = _translated_verdict(source, target, judge)
    except UnsupportedOp as fault:
        result = _unsupported(source, fault, spec)
        # The retry below does not see which memory a tensor lies in.
        may_share_more = mixes_tensors_and_buffers(target) and not is_unchanged(source, target)
        worth_retrying = _signature(source) == _signature(target) and not may_share_more
    else:
        worth_retrying = result.verdict in ("unknown", "unsupported") and is_unchanged(source, target)
    # Untranslated, each op on buffers is an effect without a model. That is enough where the pass left them alone.
    if worth_retrying and (untranslated := judge(source, target)).verdict == "proved":
        return untranslated
    return result
