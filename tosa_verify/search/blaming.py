"""Says which op of each program a confirmed fault lies in. It decides no verdict."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.ir import Op, TensorType, UnsupportedOp, Value
from tosa_verify.kernel.loops import subgraph
from tosa_verify.kernel.problem import Problem
from tosa_verify.kernel.programs import Program
from tosa_verify.kernel.refinement import element_goals, is_reshaped
from tosa_verify.ops.tensors import Index
from tosa_verify.scalar.terms import Kind, Term, freedoms_in, subterms
from tosa_verify.scalar.zeros import with_ieee_zeros
from tosa_verify.search.cutting import Cutter, Miss
from tosa_verify.search.proof import Proof
from tosa_verify.search.scalars import fingerprints
from tosa_verify.smt.solver import Stalled

_SECOND_LOOK = 1000  # steps of the search


class Culprits(NamedTuple):
    """An op of the source, the op that replaces it wrongly, and the two values that differ."""

    old: Op | None
    new: Op | None
    miss: Miss


def _main(program: Program, ops: Sequence[Op]) -> Op | None:
    """The op to name for a group of ops: the last reduction, or else the last op that computes anything."""
    computing = [op for op in ops if op in program.orders and program.uses[op]]
    reducing = [op for op in computing if op in program.reducing]
    return next(reversed(reducing or computing or ops), None)


def _chosen_by_index(root: Term) -> list[Term]:
    choices = (node for node in subterms([root]) if node.kind in (Kind.SELECT, Kind.BRANCH))
    return [arm for node in choices if node.args[0].kind is Kind.TEST for arm in node.args[1:]]


def _lacking(proof: Proof, cutter: Cutter, miss: Miss) -> Culprits | None:
    """Blames the first source op behind the miss whose value the target never computes, even in a fused body."""
    source, target, tactics = proof.source, proof.target, proof.tactics
    tactics.reader = reader = proof.reader(miss)
    goals = tactics.trying(element_goals, reader, *miss)
    if goals is None:
        return None

    def plain(node: Term) -> Term:
        """The term with IEEE's zeros, so that a sign that an op leaves open is not taken for the fault."""
        return tactics.simplify(with_ieee_zeros(node, freedoms_in(node)))

    goal = goals.equal._replace(source=plain(goals.equal.source), target=plain(goals.equal.target))
    aligned = tactics.aligned(goal).goal
    prints = fingerprints([aligned.source, aligned.target], aligned.given, up_to_zero_sign=True)
    others = {prints.get(node, node) for node in subterms([aligned.target])}
    own = set(subterms([aligned.source]))
    # A loop that stops short computes the right value, but only at some indices.
    source_arms, target_arms = (
        {prints.get(arm, arm) for arm in _chosen_by_index(side)} for side in (aligned.source, aligned.target)
    )
    others -= target_arms - source_arms

    def elements(op: Op) -> list[Term]:
        read = (reader.elements_read(op, n) for n in range(len(op.results) if op in source.orders else 0))
        return [node for each in read for node in map(plain, each.values()) if node.reads]

    replacements = cutter.frontier.ops_behind(target, miss.new)
    for op in cutter.frontier.ops_behind(source, miss.old):
        if any(node in own and prints.get(node, node) not in others for node in elements(op)):
            changed = [
                each for each in replacements if target.keys[each] not in source.keys.values()
            ] or replacements
            if op not in source.reducing:
                changed = [each for each in changed if each not in target.reducing] or changed
            return Culprits(op, _main(target, [each for each in changed if each.regions] or changed), miss)
    return None


def _if_fused(proof: Proof, cutter: Cutter, found: Culprits, later: Miss | None) -> Culprits | None:
    """A better culprit from the `later` miss, if the op that was `found` only seemed to be missing.

    That happens to a sum whose last step the target has fused with the ops that follow.
    """
    behind = cutter.frontier.ops_behind(proof.source, later.old) if later else []
    sums = [op for op in behind if op in proof.source.reducing]
    if later is None or found.old not in behind or any(op is not found.old for op in sums):
        return None
    proof.context.facts.solver.hurry(_SECOND_LOOK, anew=True)
    try:
        return _lacking(proof, cutter, later)
    except (UnsupportedOp, Stalled):
        return None
    finally:
        proof.context.facts.solver.relax()


def culprits(proof: Proof, cutter: Cutter) -> Culprits | None:
    misses = list(cutter.misses.values())
    for miss, later in itertools.zip_longest(misses[:8], misses[1:9]):
        try:
            found = _lacking(proof, cutter, miss)
        except UnsupportedOp:
            found = None
        if found is not None:
            return _if_fused(proof, cutter, found, later) or found
    if not misses:
        return None
    behind = (
        cutter.frontier.ops_behind(p, value)
        for p, value in zip((proof.source, proof.target), misses[0], strict=True)
    )
    return Culprits(_main(proof.source, next(behind)), _main(proof.target, next(behind)), misses[0])


def first_unmatched(proof: Proof, cutter: Cutter) -> Op | None:
    """The source op that an illegal op of the target was meant to replace.

    The proof's target ends just before the illegal op, so this is one of the first source ops that find no match.
    """
    cutter.match()
    source = proof.source
    shared = [value for value in source.shapes if value in source.producers and proof.is_cut(value)]
    done = {op for value in shared for op in cutter.frontier.ops_behind(source, value)}
    left = [op for op in source.orders if op not in done and not cutter.is_inline(op)]
    return next((op for op in left[:4] if op in source.reducing), next(iter(left), None))


def segment(proof: Proof, cutter: Cutter, miss: Miss) -> Problem | None:
    """The ops behind a miss as a problem of their own. None if that is the whole problem."""
    inputs: dict[tuple[Value, Index], Value] = {}
    sides = []
    for program, output in zip((proof.source, proof.target), miss, strict=True):
        ops, renamed = cutter.frontier.ops_behind(program, output), {}
        if output not in program.shapes or not all(op in program.orders for op in ops):
            return None
        made = {value for op in ops for value in op.results}
        # A loop that overwrites a reused buffer may as well start from an empty one.
        needed = made.union(*(program.needs[op] for op in ops))
        overwritten = dict.fromkeys(v for op in ops for v in program.uses[op] if v not in needed)
        blank = [v for v in overwritten if isinstance(v.type, TensorType) and v.type.is_static]
        ops = [*(Op("tensor.empty", (), (value,)) for value in blank), *ops]
        made.update(blank)
        for value in (v for v in (*(v for op in ops for v in op.uses()), output) if v not in made):
            base, shape = proof.base(value), program.shapes[value]
            if not is_reshaped(shape, proof.source.shapes.get(base, shape)):
                shape = proof.source.shapes.get(base, shape)
            sizes = tuple(size.value for size in shape)
            kind = TensorType(value.type.element, sizes) if isinstance(value.type, TensorType) else value.type
            renamed[value] = inputs.setdefault((base, shape), Value(kind, value.name))
        sides.append((ops, [output], renamed))
    source_reads, target_reads = (set(renamed.values()) for _, _, renamed in sides)
    if (
        not target_reads <= source_reads
    ):  # inputs that are related in the whole would be unrelated in the part
        return None
    graph, facts = proof.source.graph, proof.context.facts
    if all(base in graph.inputs for base, _ in inputs) and graph.outputs == (miss.old,):
        return None
    source, target = (subgraph(graph.name, list(inputs.values()), *side) for side in sides)
    return replace(
        proof.context.problem,
        source=source,
        target=target,
        shapes=tuple(shape for _, shape in inputs),
        parameters=tuple(formula for formula in facts.parameters if formula.atom is not None),
        assumptions=tuple(cond for cond in facts.conds if not cond.reads),
    )
