"""Finds the checks on values that a proof assumed of the source, such as `x >= 0` for a `pow`.

They become notes in the report. If one of them fails on every input, the proof says nothing and is `vacuous`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tosa_verify.ir import Op, UnsupportedOp
from tosa_verify.kernel.constants import elements
from tosa_verify.kernel.reading import Reader
from tosa_verify.kernel.statements import holds_given
from tosa_verify.ops.tensors import anywhere
from tosa_verify.scalar import build
from tosa_verify.scalar.terms import NO, YES, Check, Term
from tosa_verify.scalar.undefined import checks_in, conjuncts
from tosa_verify.search import scalars
from tosa_verify.search.proof import Proof
from tosa_verify.symbolic.terms import TRUE


class Assumed(NamedTuple):
    """A check of the source, and the condition under which an element passes it."""

    check: Check
    condition: Term


def _own_checks(proof: Proof, reader: Reader, op: Op) -> Iterator[Assumed]:
    simplify = proof.context.simplify
    for position, shape in enumerate(reader.computed_shapes(op)):
        try:
            element = reader.computed(op, position, anywhere(shape))
        except UnsupportedOp:
            continue
        for check, path, node, _, _ in checks_in(element, simplify, proof.source.orders[op]):
            condition = simplify(build.or_(build.not_(path), node.args[0]))
            if condition is not YES and not check.is_disputed:
                yield Assumed(check, condition)


def assumed_checks(proof: Proof) -> list[Assumed]:
    """The source's checks that may fail, in order. Those that always pass, by ranges or on constants, are left out."""
    reader = Reader(proof.context, proof.links.values(), proof.cuts.values())
    found = [each for op in proof.source.orders for each in _own_checks(proof, reader, op)]
    return [
        each for each in found if (values := elements([each.condition], TRUE)) is None or not values[0].all()
    ]


def notes(assumed: list[Assumed]) -> list[str]:
    """The report's notes on the assumed checks: one for each kind of op."""
    ops: dict[str, dict[Op, None]] = {}
    texts: dict[str, dict[str, None]] = {}
    for check, _ in assumed:
        ops.setdefault(check.op.label, {})[check.op] = None
        texts.setdefault(check.op.label, {})[check.text] = None
    return [
        f"assumed of the source's {label}{f' ({len(each)} ops)' * (len(each) > 1)}: {'; '.join(texts[label])}"
        for label, each in ops.items()
    ]


def never_passed(proof: Proof, assumed: list[Assumed]) -> Check | None:
    """A check that fails on every input, by itself or given the checks before it."""
    for check, condition in assumed:
        values = elements([condition], TRUE)
        if condition is NO or (values is not None and not values[0].all()):
            return check
    tactics, given = proof.tactics, list[Term]()
    tactics.is_guessing = True
    try:
        for check, condition in assumed:
            failing = tactics.simplify(build.not_(condition))
            if scalars.proved(tactics, holds_given(failing, TRUE, tuple(given)), check.text):
                return check
            given += conjuncts(condition)
    finally:
        tactics.is_guessing = False
    return None
