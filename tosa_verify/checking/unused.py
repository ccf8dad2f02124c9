"""Treats the values that a function never uses as results."""

from __future__ import annotations

from dataclasses import replace

from tosa_verify.checking.pairing import Pair
from tosa_verify.ir import TensorType, Type
from tosa_verify.mlir.unused import returning_kept, unused_values
from tosa_verify.results import Result


def with_kept_results(pair: Pair) -> Pair:
    """Where the compiler was made to keep them, each pairs off with what the compiler put in its place."""
    source, counts = returning_kept(pair.source)
    pair = replace(pair, source=source, unused=sum(counts))
    if pair.target is None:
        return pair
    target, found = returning_kept(pair.target)
    if found != counts:
        return replace(
            pair, target=None, remark=pair.remark or "the compiler did not keep the unused values apart"
        )
    return replace(pair, target=target)


def naming_unused(pair: Pair, result: Result) -> Result:
    """Says what a faulty result is, if the function as it was written has no such result."""
    output = result.counterexample.output if result.counterexample else None
    if output is None or not len(pair.source.outputs) - pair.unused <= output < len(pair.source.outputs):
        return result
    op = next((op for op in pair.source.ops if pair.source.outputs[output] in op.results), None)
    origin = f" of {op.label} at {op.location}" if op else ""
    return replace(result, notes=(*result.notes, f"result {output} is the unused value{origin}"))


def _may_be_alike(old: Type, new: Type) -> bool:
    if not isinstance(old, TensorType) or not isinstance(new, TensorType):
        return old == new
    if old.shape is None or new.shape is None:
        return old.element == new.element
    sizes = zip(old.shape, new.shape, strict=False)
    same_rank = len(old.shape) == len(new.shape)
    return old.element == new.element and same_rank and all(a == b or None in (a, b) for a, b in sizes)


def guess(pair: Pair) -> tuple[Pair, int]:
    """Pairs the unused values of two files by their order and types. Also gives how many found no partner."""
    assert pair.target is not None
    wanted = unused_values(pair.source.ops, pair.source.outputs)
    offered = list(unused_values(pair.target.ops, pair.target.outputs))
    partners = {}
    for old in wanted:
        position = next((n for n, new in enumerate(offered) if _may_be_alike(old.type, new.type)), None)
        if position is not None:
            partners[old], offered = offered[position], offered[position + 1 :]
    source = replace(pair.source, outputs=(*pair.source.outputs, *partners))
    target = replace(pair.target, outputs=(*pair.target.outputs, *partners.values()))
    return replace(pair, source=source, target=target, unused=len(partners)), len(wanted) - len(partners)


def after_guess(plain: Result, guessed: Result | None, missing: int) -> Result:
    """The verdict on a function whose own results are proved. A guess can prove, but never refute."""
    result = replace(guessed, seconds=plain.seconds + guessed.seconds) if guessed else plain
    if result.verdict != "proved":
        found = result.counterexample
        why = "; ".join([found.message, *result.notes]) if found else result.reason
        reason = (
            f"its results are proved, but not its unused values: {why}\n"
            "These were paired by their order and types, which is a guess. With --opt they are paired exactly."
        )
        return Result(
            plain.name,
            "unknown",
            seconds=result.seconds,
            reason=reason,
            location=result.location,
            spec=plain.spec,
        )
    note = f"unused values that the second file does not have, and that were not compared: {missing}"
    return replace(result, notes=(*result.notes, note)) if missing else result
