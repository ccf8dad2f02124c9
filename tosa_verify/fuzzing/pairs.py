"""Numbered pairs of programs. The seed and the number alone decide each."""

from __future__ import annotations

import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tosa_verify.errors import InputError
from tosa_verify.executor import UndefinedResult, infer_shapes
from tosa_verify.fuzzing.editing import damaged
from tosa_verify.fuzzing.laws import LAWS, Splice
from tosa_verify.generating.builder import Style, element_of
from tosa_verify.generating.choices import DYNAMIC, TAME, TYPE, Misfit, plainest
from tosa_verify.generating.recipes import OPS, RECIPES, TOSA_OPS
from tosa_verify.generating.samples import Sample, generate, random_graph, varied
from tosa_verify.ir import Graph, OpFault, TensorType
from tosa_verify.ir.opdefs import OPDEFS
from tosa_verify.kernel.identity import makes_poison
from tosa_verify.mlir import llvm_version, parse, pipeline_flags, run_opt, split_chunks, write

STYLE = Style(max_size=3)
_RATES = {**TAME, TYPE: (0.3, 0.9, 0.9), DYNAMIC: (*[0.0] * 14, 0.3, 1.0)}
_LOWERING = "tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,tosa-to-arith{include-apply-rescale=true}"
_PIPELINES = (
    "canonicalize,tosa-layerwise-constant-fold",
    f"tosa-optional-decompositions,{_LOWERING}",
    f"{_LOWERING},linalg-fuse-elementwise-ops,canonicalize,cse",
)
# Windows and loops cost tens of times as much to check as the other ops, so they come in few programs.
_QUICK = tuple(op for op in OPS if len(RECIPES[op].ranks) > 1 and not (op in OPDEFS and OPDEFS[op].regions))
_QUICK_TOSA = tuple(op for op in _QUICK if op in TOSA_OPS)
_COMPILED_SHARE, _REVERSED_SHARE = 0.25, 0.3
_COMPILER_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Pair:
    """The graph of `sample` is the source. `equal` is set if the target is right by construction."""

    origin: str
    sample: Sample
    target: Graph
    equal: bool = False

    def texts(self) -> tuple[str, str]:
        return write(self.sample.graph), write(replace(self.target, name="main"))


def _sample(chance: random.Random, ops: Sequence[str]) -> Sample:
    while True:
        if sample := random_graph(chance, ops, STYLE, rates=_RATES, most=chance.choice((1, 1, 2, 2, 3, 4))):
            return sample


def _by_law(sample: Sample, chance: random.Random) -> Pair:
    graph, law = sample.graph, chance.choice(LAWS)
    values = [
        value
        for value in (*graph.inputs, *graph.outputs, *(op.results[0] for op in graph.ops if op.operands))
        if isinstance(value.type, TensorType) and value.type.is_static and not value.type.element.quantization
    ]
    if not values:
        raise Misfit
    value = chance.choice(values)
    splice, element = Splice(graph, value, chance), element_of(value)
    source, target = splice.sides(law)
    if chance.random() < _REVERSED_SHARE:
        source, target = target, source
    added = tuple(getattr(argument.type, "shape", ()) for argument in splice.arguments.values())
    sample = replace(
        sample, graph=source, shapes=sample.shapes + added, domains=sample.domains + ((),) * len(added)
    )
    infer_shapes(target, sample.shapes, STYLE.spec)
    # As a signed number, an i1 is 0 or -1. No law holds for poison.
    holds = element.kind in law.holds and element.bits > 1 and not any(map(makes_poison, graph.ops))
    return Pair(f"law {law.left} = {law.right}", sample, target, holds)


def _regenerated(sample: Sample, chance: random.Random) -> Pair:
    """With other choices, or with the ops in another order."""
    if len(sample.steps) > 1 and chance.random() < 0.5:
        other = generate(chance.sample(sample.steps, len(sample.steps)), plainest, STYLE)
    else:
        other = varied(sample, chance, _RATES)
    if other is None or other.identity == sample.identity or other.shapes != sample.shapes:
        raise Misfit
    signatures = [
        [value.type for value in (*each.graph.inputs, *each.graph.outputs)] for each in (sample, other)
    ]
    if signatures[0] != signatures[1]:
        raise Misfit
    return Pair("other choices", sample, other.graph)


def _damaged(pair: Pair, chance: random.Random) -> Pair:
    """Few damaged programs are let through that are illegal, as those are easy."""
    how, target = damaged(pair.target, chance)
    if chance.random() < 0.9:
        infer_shapes(target, pair.sample.shapes, STYLE.spec)
    return Pair(f"{pair.origin}, then {how}" if pair.origin else how, pair.sample, target)


def _checked(pair: Pair) -> Pair:
    infer_shapes(pair.sample.graph, pair.sample.shapes, STYLE.spec)
    pair.texts()
    return pair


def _edited(chance: random.Random) -> Pair:
    way = chance.choice(("law", "law", "law", "law", "damage", "damage", "both", "choices"))
    while True:
        sample = _sample(chance, chance.choices((_QUICK_TOSA, _QUICK, TOSA_OPS, OPS), (5, 3, 1, 1))[0])
        for _ in range(4):
            with suppress(Misfit, OpFault, UndefinedResult):
                if way == "choices":
                    return _checked(_regenerated(sample, chance))
                pair = Pair("", sample, sample.graph) if way == "damage" else _by_law(sample, chance)
                return _checked(pair if way == "law" else _damaged(pair, chance))


def _compiled(opt: str, passes: str, samples: dict[int, Sample]) -> dict[int, Graph]:
    """Those that the compiler gets through."""
    llvm, texts = llvm_version(opt), []
    for number, sample in samples.items():
        with suppress(OpFault):
            texts.append(write(replace(sample.graph, name=f"f{number}"), llvm))
    flags = [
        *pipeline_flags(passes, llvm),
        "--split-input-file",
        "--mlir-print-op-generic",
        "--mlir-disable-threading",
    ]
    result = run_opt(opt, "// -----\n".join(texts), [*flags, "--disable-symbolication"], _COMPILER_SECONDS)
    if result.outcome not in ("ok", "failed"):
        numbers = list(samples)
        halves = [numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]] if len(numbers) > 1 else []
        return {
            n: g for half in halves for n, g in _compiled(opt, passes, {n: samples[n] for n in half}).items()
        }
    outputs = {}
    for chunk in split_chunks(result.output):
        with suppress(InputError):
            outputs.update(
                {int(name[1:]): graph for name, graph in parse(chunk.text, "output").functions.items()}
            )
    return outputs


def pairs(seed: int, numbers: Sequence[int], opt: str | None = None) -> dict[int, Pair]:
    """With `opt`, some targets are its output, as it is or damaged."""
    chances = {number: random.Random(f"{seed} {number}") for number in numbers}
    waiting: dict[str, dict[int, Sample]] = {passes: {} for passes in _PIPELINES}
    for number, chance in chances.items():
        if chance.random() < _COMPILED_SHARE and opt:
            waiting[chance.choice(_PIPELINES)][number] = _sample(
                chance, chance.choice((_QUICK_TOSA, _QUICK_TOSA, TOSA_OPS))
            )
    made = {}
    for passes, samples in waiting.items():
        for number, output in (_compiled(opt, passes, samples) if opt and samples else {}).items():
            with suppress(OpFault):
                made[number] = _checked(Pair("compiled", samples[number], output))
                for _ in range(chances[number].choice((0, 4))):
                    with suppress(Misfit, OpFault, UndefinedResult):
                        made[number] = _checked(_damaged(made[number], chances[number]))
                        break
    return {number: made.get(number) or _edited(chance) for number, chance in chances.items()}
