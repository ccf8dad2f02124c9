"""Constants whose elements are not in the file, as inputs that both programs share."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Block, Graph, IllegalOp, Op, Opaque, TensorType, Value
from tosa_verify.ir.opdefs import Role
from tosa_verify.kernel.identity import has_hidden_content
from tosa_verify.mlir.attributes import ELIDED
from tosa_verify.mlir.scanner import STRING, LazyPattern
from tosa_verify.results import FINITE_INPUTS, Counterexample, Result

_ELIDED = LazyPattern(rf"{STRING}|//[^\n]*|(?P<elided>\bdense_resource\s*<\s*{ELIDED}\s*>)")
_PRINT_THEM = (
    "print the model with its constants: leave out --mlir-elide-elementsattrs-if-larger and "
    "--mlir-elide-resource-strings-if-larger"
)
_NOT_THE_SAME = (
    f"two files cannot show that their elided constants are the same, so {_PRINT_THEM}. "
    "Or give the first file alone and the compiler (--opt), which proves it for any weights"
)

Weight = tuple[str, TensorType]


def naming_elided(text: str) -> str:
    """With a name for each elided constant, so that a compiler keeps them apart and they can be followed."""
    if ELIDED not in text:
        return text
    stem = next(stem for n in itertools.count(1) if (stem := "weights" + "_" * n) not in text)
    numbers = itertools.count()
    return _ELIDED.compiled.sub(
        lambda at: f"dense_resource<{stem}{next(numbers)}>" if at["elided"] else at[0], text
    )


def _weight(op: Op) -> Weight | None:
    """What tells a well-formed constant without elements from all others."""
    if BUILT_IN.role(op) is not Role.CONSTANT or not has_hidden_content(op):
        return None
    if op.operands or op.regions or len(op.results) != 1 or len(op.attributes) != 1:
        return None
    ((key, value),), kind = op.attributes.items(), op.results[0].type
    if key not in ("value", "values") or not isinstance(value, Opaque):
        return None
    if not isinstance(kind, TensorType) or not kind.is_static:
        return None
    types = kind, TensorType(kind.element.storage, kind.shape)
    return (
        (value.text, kind)
        if value.text.replace(" ", "").endswith(tuple(f":{t}".replace(" ", "") for t in types))
        else None
    )


def _with_inputs(graph: Graph, weights: Mapping[Weight, Value]) -> Graph:
    """The constants among `weights` give way to inputs, which follow the graph's own."""
    inputs = {weight: Value(value.type, value.name) for weight, value in weights.items()}
    given = {
        op.results[0]: inputs[weight] for op in graph.ops if (weight := _weight(op)) and weight in inputs
    }

    def used(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(given.get(value, value) for value in values)

    def copied(op: Op) -> Op:
        regions = tuple(Block(b.arguments, tuple(map(copied, b.ops)), used(b.results)) for b in op.regions)
        return replace(op, operands=used(op.operands), regions=regions)

    ops = tuple(copied(op) for op in graph.ops if given.keys().isdisjoint(op.results))
    return replace(graph, inputs=(*graph.inputs, *inputs.values()), ops=ops, outputs=used(graph.outputs))


def _holds_for_any_values(found: Counterexample) -> bool:
    from tosa_verify.executor import infer_shapes

    if found.kind == "illegal" and (case := found.reproducer) is not None:
        try:
            infer_shapes(
                case.target, [given.shape for given in case.inputs], case.spec, skip_unsupported=True
            )
        except IllegalOp:
            return True
    return found.kind == "shape"


def _with_advice(result: Result, advice: str) -> Result:
    return replace(result, reason="\n".join(filter(None, (result.reason, advice))))


def check_with_weights(
    judge: Callable[..., Result], source: Graph, target: Graph, same_weights: bool, **settings: object
) -> Result:
    """With `same_weights`, constants that have one name in both programs are known to be the same."""
    if not any(map(has_hidden_content, (*source.ops, *target.ops))):
        return judge(source, target, **settings)
    weights = {weight: op.results[0] for op in source.ops if (weight := _weight(op))}
    if same_weights and weights and len(source.inputs) == len(target.inputs):
        source, target = _with_inputs(source, weights), _with_inputs(target, weights)
    else:
        weights = {}
    result = judge(source, target, **settings)
    if result.verdict == "unsupported" and any(map(has_hidden_content, (*source.ops, *target.ops))):
        return _with_advice(result, _PRINT_THEM if same_weights else _NOT_THE_SAME)
    if not weights:
        return result
    if result.verdict == "proved":
        values = "finite values" if FINITE_INPUTS in result.relies_on else "values"
        note = f"proved for any {values} of the constants whose elements are not in the file ({len(weights)})"
        return replace(result, notes=(*result.notes, note))
    result = replace(result, local_counterexample=None)
    if result.counterexample and not _holds_for_any_values(result.counterexample):
        result = replace(
            result,
            verdict="unknown",
            reason="the two differ for some values of the elided constants, which need not be the model's",
            counterexample=None,
            obligations=tuple(
                replace(each, verdict="unknown") if each.verdict == "refuted" else each
                for each in result.obligations
            ),
        )
    return _with_advice(result, _PRINT_THEM) if result.verdict == "unknown" else result
