"""Compares the ops and attributes of a compiler's output with those of a rule's target.

Both are first reduced to a tree without the ops that MLIR's drivers fold away: those that change nothing, and
those on constants. Scalar bodies of Linalg ops are no part of the tree; the prover sees to their meaning.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_verify.auditing.models import Match, match, models_of, producer
from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.linalg.named import permutation_of
from tosa_verify.executor import infer_shapes
from tosa_verify.generating.builder import declared_shape, element_of
from tosa_verify.generating.samples import Sample
from tosa_verify.ir import (
    AffineConstant,
    AffineDim,
    AffineExpr,
    Graph,
    Op,
    Spec,
    TensorType,
    Value,
)
from tosa_verify.ir.opdefs import Role
from tosa_verify.ir.opdefs.model import REARRANGING
from tosa_verify.mlir.passes import Stage

Shape = tuple[int, ...]
_CONSTANT = "a constant"


@dataclass(frozen=True, slots=True)
class _Tree:
    label: str
    attributes: Mapping[str, Any]
    operands: tuple[_Tree, ...] = ()

    @property
    def labels(self) -> set[str]:
        return {self.label}.union(*(operand.labels for operand in self.operands))


@dataclass(frozen=True, slots=True)
class Drift:
    """`where` names the op or attribute without any number, and `detail` gives both sides."""

    rule: str
    where: str
    detail: str


@dataclass(frozen=True, slots=True)
class Comparison:
    """There is drift only if rules apply and the output matches none of them."""

    matched: tuple[str, ...] = ()
    drift: Drift | None = None


def _linear(index: AffineExpr) -> dict[str, int]:
    """The weight of each loop, and under "" the constant."""
    if isinstance(index, AffineDim):
        return {str(index): 1}
    if isinstance(index, AffineConstant):
        return {"": index.value}
    left, right = _linear(index.left), _linear(index.right)
    if index.operator == "+":
        return {loop: left.get(loop, 0) + right.get(loop, 0) for loop in {*left, *right}}
    for factor, other in ((left, right), (right, left)):
        if index.operator == "*" and factor.keys() == {""}:
            return {loop: weight * factor[""] for loop, weight in other.items()}
    return {str(index): 1}


def _index_text(index: AffineExpr) -> str:
    terms = sorted((loop, weight) for loop, weight in _linear(index).items() if weight)
    return (
        " + ".join(
            loop if weight == 1 and loop else f"{weight}{loop and '*'}{loop}" for loop, weight in terms
        )
        or "0"
    )


class _Reducer:
    def __init__(self, graph: Graph, names: Sequence[str], shapes: Mapping[str, Shape], spec: Spec) -> None:
        self._graph = graph
        self._shapes = infer_shapes(graph, [shapes[name] for name in names], spec)
        self._trees = {
            value: _Tree(f"the {name}", {}) for value, name in zip(graph.inputs, names, strict=True)
        }
        self._bases: dict[Value, Value] = {}

    def tree(self, value: Value) -> _Tree:
        if value not in self._trees:
            ops = (inner for op in self._graph.ops for inner in op.walk())
            op = next((op for op in ops if value in op.results), None)
            self._trees[value] = self._reduce(op) if op else _Tree("an index", {})
        return self._trees[value]

    def _node(self, label: str, op: Op, operands: Sequence[Value], **attributes: Any) -> _Tree:
        result = op.results[0]
        kind = TensorType(element_of(result), self._shapes.get(result, ()))
        return _Tree(label, {**attributes, "type": str(kind)}, tuple(map(self.tree, operands)))

    def _reduce(self, op: Op) -> _Tree:
        result, role = op.results[0], BUILT_IN.role(op)
        if role is Role.CONSTANT:
            values = np.unique(op.attributes.get("values", op.attributes.get("value")))
            return _Tree(_CONSTANT, {"value": values[0].item() if values.size == 1 else values.tolist()})
        source = op.operands[0] if op.operands else result
        if role is Role.RESHAPE:
            source = self._bases[result] = self._before_reshapes(source)
        if op.operands and self._changes_nothing(op, source):
            self._bases[result] = self._before_reshapes(source)
            return self.tree(source)
        if role is Role.RESHAPE:
            is_constant = self.tree(source).label == _CONSTANT
            return self.tree(source) if is_constant else self._node(op.label, op, [source])
        if role is Role.MOVE and op.regions:  # its body gives the padding
            sides = {side: op.attributes[side] for side in ("low", "high")}
            return self._node(op.label, op, [source, *op.regions[0].results], **sides)
        if role is Role.UNWRITTEN:
            return self._node(op.name, op, [])
        if (permutation := _permutation(op)) is not None:
            return self._node("transpose", op, [source], perms=permutation)
        if role is Role.LOOP_NEST:
            return self._node(op.label, op, op.operands, indexing_maps=self._maps(op))
        # A false local_bound is the default, which some releases print. broadcast_ranks is the reader's own mark.
        kept = {name: value for name, value in op.attributes.items() if name != "local_bound" or value}
        kept.pop("broadcast_ranks", None)
        return self._node(op.label, op, op.operands, **kept)

    def _before_reshapes(self, value: Value) -> Value:
        self.tree(value)
        return self._bases.get(value, value)

    def _changes_nothing(self, op: Op, source: Value) -> bool:
        before, after = self._shapes.get(source), self._shapes.get(op.results[0])
        role = BUILT_IN.role(op)
        if (permutation := _permutation(op)) is not None:
            moved = [axis for axis in permutation if before and before[axis] != 1]
            return before == after and moved == sorted(moved)
        if role is Role.CONVERSION:
            return bool(element_of(source) == element_of(op.results[0]))
        if role in (Role.ADDITION, Role.SUBTRACTION) and BUILT_IN.follows_tosa(op):
            return before == after and self.tree(op.operands[1]) == _Tree(_CONSTANT, {"value": 0})
        if role is Role.MOVE and "axis" in op.attributes:  # it moves elements along that axis
            return before is not None and before[op.attributes["axis"]] == 1
        return role in REARRANGING - {Role.JOIN} and before == after

    def _maps(self, op: Op) -> str:
        """An axis of size 1 is read at 0, however that is written."""
        maps = [
            ", ".join(
                "0" if size == 1 else _index_text(index)
                for index, size in zip(each.results, self._shapes.get(operand, ()), strict=True)
            )
            for each, operand in zip(op.attributes["indexing_maps"], op.operands, strict=True)
        ]
        return " ".join(f"({each})" for each in maps)


def _permutation(op: Op) -> tuple[int, ...] | None:
    return tuple(op.attributes["perms"]) if BUILT_IN.role(op) is Role.TRANSPOSE else permutation_of(op)


def _difference(built: _Tree, ruled: _Tree, place: str) -> tuple[str, str] | None:
    """The difference nearest to the inputs, since those further on tend to follow from it."""
    if built.label != ruled.label or len(built.operands) != len(ruled.operands):
        return place, f"{place} is {built.label}, where the rule has {ruled.label}"
    for position, pair in enumerate(zip(built.operands, ruled.operands, strict=True)):
        if found := _difference(*pair, f"operand {position} of {built.label}"):
            return found
    for name in dict.fromkeys([*ruled.attributes, *built.attributes]):
        compiled, modelled = built.attributes.get(name, "none"), ruled.attributes.get(name, "none")
        if compiled != modelled:
            where = place if built.label == _CONSTANT else f"{name} of {built.label}"
            return where, f"{where} is {compiled}, where the rule has {modelled}"
    return None


def _inferred(graph: Graph, through_casts: bool) -> _Tree:
    """The type that shape inference gave. A pass casts it back to the function's, and a rule casts to it."""
    value = graph.outputs[0]
    while through_casts and (op := producer(graph, value)) and BUILT_IN.role(op) is Role.TYPE_CAST:
        value = op.operands[0]
    return _Tree("the result", {"type": str(value.type)})


def _trees(found: Match, stage: Stage, sample: Sample, output: Graph) -> tuple[_Tree, _Tree]:
    target, spec = found.target, sample.style.spec
    if stage.infers:
        return _inferred(output, through_casts=True), _inferred(target, through_casts=False)
    by_value = {in_sample: in_rule.name for in_rule, in_sample in found.inputs.items()}
    names = [by_value[value] for value in sample.graph.inputs]
    shapes = dict(zip(names, sample.shapes, strict=True))
    return (
        _Reducer(output, names, shapes, spec).tree(output.outputs[0]),
        _Reducer(target, [value.name for value in target.inputs], shapes, spec).tree(target.outputs[0]),
    )


def compare(stage: Stage, sample: Sample, output: Graph) -> Comparison:
    """`output` is legal. A rule states run-time sizes as formulas, not as ops, so only static samples compare."""
    graph, spec = sample.graph, sample.style.spec
    values = (*graph.inputs, *(result for op in graph.ops for result in op.results))
    if not stage.infers and any(None in declared_shape(value) for value in values):
        return Comparison()
    matched, drifts = [], []
    for model in models_of(stage.families, sample.ops, spec):
        found = match(model, sample)
        if found.distance:
            continue
        built, ruled = _trees(found, stage, sample, output)
        difference = _difference(built, ruled, "the result")
        if difference is None:
            matched.append(model.rule)
        # Where the pass has gone on to rewrite an op of the target, the output tells nothing of this rule.
        elif not any(
            models_of(stage.families, (op,), spec) for op in ruled.labels - built.labels - {*sample.ops}
        ):
            drifts.append(Drift(model.rule, *difference))
    return Comparison(tuple(matched), drifts[0] if drifts and not matched else None)
