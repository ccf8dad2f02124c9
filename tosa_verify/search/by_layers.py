"""Tries to prove a network whose layers repeat, by proving each kind of layer once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tosa_verify.ir import IllegalOp, Op, UnsupportedOp
from tosa_verify.kernel.layers import Layers, has_no_choice, layer_by_layer, names_no_op
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.rule import Rejected
from tosa_verify.kernel.statements import Theorem
from tosa_verify.results import Obligation, Result
from tosa_verify.search import after_proof, source_checks
from tosa_verify.search.attempt import Attempt, at_line
from tosa_verify.search.cutting import FORGIVING, IMPATIENT
from tosa_verify.search.layering import boundaries
from tosa_verify.search.proof import Undecided, Unmatched
from tosa_verify.smt.solver import Stalled

# If a layer is not proved, the work on the others is lost. So at least this share of the ops must be repeats.
_LEAST_SAVING = 1 / 3


class _Proved(NamedTuple):
    attempt: Attempt
    theorem: Theorem
    assumed: list[source_checks.Assumed]


def _layers(whole: Attempt) -> Layers | None:
    """The problem's layers, if enough of them repeat."""
    try:
        layers = Layers(whole.read_source(), boundaries(whole.problem))
    except Rejected:
        return None
    placed = {op for layer in layers.first_like for op in layer.source.ops}
    if not all(op in placed or has_no_choice(op) or not op.operands for op in whole.problem.source.ops):
        # An op that no result needs may still leave the source undefined, which the report must say.
        return None
    repeats = sum(len(layer.source.ops) for layer, first in layers.first_like.items() if layer is not first)
    return layers if repeats >= _LEAST_SAVING * len(whole.problem.source.ops) else None


def _quick_proof(attempt: Attempt) -> Theorem | None:
    with suppress(IllegalOp, Undecided, Unmatched, UnsupportedOp, Stalled):
        with suppress(Stalled):
            return attempt.prove(IMPATIENT)
        if attempt.cutter and attempt.cutter.misses:
            return attempt.prove(FORGIVING)
    return None


def _last_op(layer: Problem) -> Op:
    return layer.source.ops[-1]


def _name(layer: Problem) -> str:
    if not layer.source.ops:
        return "the ops that no result needs"
    return f"the layer that ends with {_last_op(layer).label}{at_line(_last_op(layer).location)}"


def _obligations(layers: Layers, proved: dict[Problem, _Proved]) -> Iterator[Obligation]:
    for layer, first in layers.first_like.items():
        if layer is first:
            yield from proved[layer].attempt.log.obligations
        elif layer.source.ops:
            yield Obligation(
                f"{_name(layer)} repeats {_name(first)}", "proved", 0.0, _last_op(layer).location
            )


def _assumed(layers: Layers, proved: dict[Problem, _Proved]) -> Iterator[source_checks.Assumed]:
    """The checks that each layer was assumed to pass. Those of a repeat are the first one's, at its own ops."""
    for layer, first in layers.first_like.items():
        walks = ((inner for op in each.source.ops for inner in op.walk()) for each in (first, layer))
        repeat = dict(zip(*walks, strict=True)) if proved[first].assumed else {}
        for check, condition in proved[first].assumed:
            yield source_checks.Assumed(check._replace(op=repeat.get(check.op, check.op)), condition)


def _notes_of_a_run(whole: Attempt, proved: dict[Problem, _Proved]) -> list[str] | None:
    """Runs the whole, or else each kind of layer. None if a run finds a fault, or finds the source never defined."""
    run = after_proof.run_whole(whole)
    if run.ran:
        return [] if run.is_defined and run.fault is None else None
    for attempt, _, assumed in proved.values():
        run, _ = after_proof.run_as_far_as_possible(attempt)
        if run.fault or run.undefined:
            return None
        if not run.is_defined and source_checks.never_passed(attempt.proof, assumed):
            return None
    return ["the network is large, so the run that follows the proof takes each kind of layer by itself"]


def verdict_by_layers(whole: Attempt) -> Result | None:
    """The verdict `proved`, or None. Any other verdict needs the two programs as a whole."""
    layers, proved = _layers(whole), dict[Problem, _Proved]()
    if layers is None:
        return None
    firsts = list(dict.fromkeys(layers.first_like.values()))
    for first in firsts:
        whole.log.working_on = _name(first)
        whole.log.location = _last_op(first).location if first.source.ops else None
        if whole.progress:
            whole.progress(len(proved), len(firsts), whole.log.working_on)
        attempt = Attempt(first, whole.solver)
        theorem = _quick_proof(attempt)
        if theorem is None or not names_no_op(theorem.statement.reliances):
            return None
        proved[first] = _Proved(attempt, theorem, source_checks.assumed_checks(attempt.proof))
    theorem = layer_by_layer(layers, [each.theorem for each in proved.values()])
    if (notes := _notes_of_a_run(whole, proved)) is None:
        return None
    whole.log.obligations += _obligations(layers, proved)
    notes += [*after_proof.type_notes(whole.problem), *source_checks.notes(list(_assumed(layers, proved)))]
    return whole.result("proved", relies_on=theorem.statement.reliances, notes=tuple(notes))
