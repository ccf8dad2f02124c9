"""The same op on equal operands gives equal results. That needs no meaning, so it covers ops of any dialect."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_verify.ir import Op, Value
from tosa_verify.kernel.context import Context
from tosa_verify.kernel.identity import makes_garbage, reads_bits_of_nans, tells_zeros_apart
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.refinement import resolved_alike
from tosa_verify.kernel.rule import Derivation, Judgement, require, rule
from tosa_verify.kernel.statements import Chosen, Refines, SameOp, stated
from tosa_verify.kernel.stopping import Stop, may_stop, prefix_problem, repeat_problem

_AS_IN_THE_TARGET, _AS_EARLIER = "as the same op of the target does", "as the same op did earlier"


def before_a_stop(
    context: Context, old: Op, new: Op, operands: Sequence[tuple[Value, Value]]
) -> list[Problem]:
    """The problems that are left to prove if `old` may stop the run, and `new` replaces it on equal `operands`.

    `stopping.py` explains why they are needed.
    """
    source, other, assumptions = context.source, context.program_of(new), context.assumptions
    is_needed = other is source or (
        source.numbers[old] in context.stops_that_narrow and not context.problem.is_prefix
    )
    if not may_stop(source, old) or not is_needed:
        return []
    old_position, new_position = source.graph.ops.index(old), other.graph.ops.index(new)
    takes_poison = None if source.poisoned.intersection(source.graph.inputs) else False
    if other is source:
        return [repeat_problem(assumptions, old_position, new_position, takes_poison)]
    stops = (
        Stop(old_position, tuple(source.places[a] for a, _ in operands)),
        Stop(new_position, tuple(other.places[b] for _, b in operands)),
    )
    return [prefix_problem(assumptions, *stops, takes_poison)]


@rule
def same_op(reader: Reader, old: Op, new: Op) -> Derivation[SameOp]:
    """`new` does what `old` does if it is the same op on equal operands.

    `new` is an op of the target, or an earlier op of the source. Two ops are the same if their keys are equal. An
    effect's key includes its position among the effects, so effects keep their order. If the op has a choice, `old`
    makes it as `new` does.
    """
    context, source = reader.context, reader.context.source
    other = context.program_of(new)
    require(old in source.keys and source.keys[old] == other.keys[new], "it is the same op")
    is_earlier = not old.results or source.places.get(new.results[0], -1) < source.places[old.results[0]]
    require(is_earlier and old is not new, "an op of the source stands only for a later one")
    operands = list(zip(source.uses[old], other.uses[new], strict=True))
    up_to_zero_sign, same_bits = resolved_alike(reader, operands)
    is_modelled = old in source.orders
    require(not up_to_zero_sign or (is_modelled and not tells_zeros_apart(old)), "it cannot tell zeros apart")
    require(same_bits or not reads_bits_of_nans(old), "it reads the bits of no NaN that may have changed")
    # Within one program, the same op on the same operands gives the same values, as MLIR assumes when it merges two.
    # So `old` may be paired with several ops. Two `tensor.empty` may differ, though, so an op with one in it records
    # its partner, and cannot be paired with a second.
    way = new if makes_garbage(old) else _AS_EARLIER if other is source else _AS_IN_THE_TARGET
    hypotheses: list[Chosen | Problem] = [Chosen(source.numbers[old], None, way)] if old.results else []
    hypotheses += before_a_stop(context, old, new, operands)
    return Derivation(SameOp(old, new, up_to_zero_sign, same_bits), tuple(hypotheses))


@rule
def same_result(context: Context, proof: Judgement[SameOp], position: int) -> Derivation[Refines]:
    """If two ops do the same, each result of the new one refines that of the old one."""
    old, new, up_to_zero_sign, same_bits = stated(proof, SameOp)
    is_float = context.source.sorts[old.results[position]].is_float
    return Derivation(
        Refines(old.results[position], new.results[position], up_to_zero_sign and is_float, same_bits)
    )
