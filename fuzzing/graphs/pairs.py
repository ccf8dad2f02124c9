"""A random graph, and a target made by a law, by damage or by a compiler."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from fuzzing.graphs.editing import damaged
from fuzzing.graphs.laws import LAWS, Splice
from fuzzing.graphs.runs import Runs, all_ops
from fuzzing.pair import Arrays, Pair, Unsure
from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import InputError
from tosa_verify.executor import UndefinedResult, infer_shapes
from tosa_verify.generating.builder import Style, element_of
from tosa_verify.generating.choices import DYNAMIC, TAME, TYPE, Misfit, plainest
from tosa_verify.generating.inputs import edge_inputs, other_shapes
from tosa_verify.generating.recipes import OPS, RECIPES, TOSA_OPS
from tosa_verify.generating.samples import Sample, generate, random_graph, type_rows, varied
from tosa_verify.ir import Graph, OpFault, TensorType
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
_QUICK = tuple(
    op for op in OPS if len(RECIPES[op].ranks) > 1 and not (op in BUILT_IN and BUILT_IN[op].regions)
)
_QUICK_TOSA = tuple(op for op in _QUICK if op in TOSA_OPS)
_REVERSED_SHARE = 0.3
_INPUT_ROUNDS = 4
_COMPILER_SECONDS = 60


@dataclass
class GraphPair(Pair):
    """The graph of `sample` is the source."""

    origin: str
    sample: Sample
    target: Graph
    equal: bool = False

    @cached_property
    def _texts(self) -> tuple[str, str]:
        return write(self.sample.graph), write(replace(self.target, name="main"))

    @cached_property
    def _runs(self) -> Runs:
        source, target = (parse(text, "pair.mlir").functions["main"] for text in self._texts)
        return Runs(source, target, STYLE.spec)

    def texts(self) -> tuple[str, str]:
        return self._texts

    def inputs(self, chance: random.Random) -> Iterator[Arrays]:
        sample, seed = self.sample, chance.getrandbits(32)
        others = [next(edge_inputs(sample, shapes, seed)) for shapes in other_shapes(sample)]
        for patterns in (*edge_inputs(sample, sample.shapes, seed, _INPUT_ROUNDS), *others):
            yield [pattern.array() for pattern in patterns]

    def fault(self, function: str, inputs: Arrays, reliances: Sequence[str]) -> str | None:
        difference = self._runs.difference(inputs, reliances)
        if difference and not self._runs.is_free_of_choices(inputs):
            raise Unsure
        return difference

    def is_right(self, function: str, inputs: Arrays) -> bool:
        # A counterexample may take a negative base to a whole power, as LLVM's lowering of `pow` does.
        return self._runs.difference(inputs, whole_powers=True) is None and not self._runs.has_choices


def prepare() -> None:
    """Fills the generator's caches, which takes a second."""
    for op in OPS:
        type_rows(op, STYLE.spec, STYLE.listed)


def _may_give_poison(graph: Graph) -> bool:
    flags = ("overflow", "fastmath", "isExact", "nonNeg")
    return any(
        op.name not in BUILT_IN or BUILT_IN[op.name].traits.makes_poison or any(map(op.attributes.get, flags))
        for op in all_ops(graph)
    )


def _sample(chance: random.Random, ops: Sequence[str]) -> Sample:
    while True:
        if sample := random_graph(chance, ops, STYLE, rates=_RATES, most=chance.choice((1, 1, 2, 2, 3, 4))):
            return sample


def _by_law(sample: Sample, chance: random.Random) -> GraphPair:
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
    holds = element.kind in law.holds and element.bits > 1 and not _may_give_poison(graph)
    holds &= not (element.is_float and "maximum" in law.right)  # which may give either zero
    return GraphPair(f"law {law.left} = {law.right}", sample, target, holds)


def _regenerated(sample: Sample, chance: random.Random) -> GraphPair:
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
    return GraphPair("other choices", sample, other.graph)


def _damaged(pair: GraphPair, chance: random.Random) -> GraphPair:
    """Few damaged programs are let through that are illegal, as those are easy."""
    how, target = damaged(pair.target, chance)
    if chance.random() < 0.9:
        infer_shapes(target, pair.sample.shapes, STYLE.spec)
    return GraphPair(f"{pair.origin}, then {how}" if pair.origin else how, pair.sample, target)


def _checked(pair: GraphPair) -> GraphPair:
    infer_shapes(pair.sample.graph, pair.sample.shapes, STYLE.spec)
    pair.texts()
    return pair


def edited(chance: random.Random) -> GraphPair:
    way = chance.choice(("law", "law", "law", "law", "damage", "damage", "both", "choices"))
    while True:
        sample = _sample(chance, chance.choices((_QUICK_TOSA, _QUICK, TOSA_OPS, OPS), (5, 3, 1, 1))[0])
        for _ in range(4):
            with suppress(Misfit, OpFault, UndefinedResult):
                if way == "choices":
                    return _checked(_regenerated(sample, chance))
                pair = GraphPair("", sample, sample.graph) if way == "damage" else _by_law(sample, chance)
                return _checked(pair if way == "law" else _damaged(pair, chance))


def _outputs(opt: str, passes: str, samples: dict[int, Sample]) -> dict[int, Graph]:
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
            n: g for half in halves for n, g in _outputs(opt, passes, {n: samples[n] for n in half}).items()
        }
    outputs = {}
    for chunk in split_chunks(result.output):
        with suppress(InputError):
            outputs.update(
                {int(name[1:]): graph for name, graph in parse(chunk.text, "output").functions.items()}
            )
    return outputs


def compiled(opt: str, chances: Mapping[int, random.Random]) -> dict[int, GraphPair]:
    """The compiler's output, as it is or damaged, for those of the numbered draws that it gets through."""
    waiting: dict[str, dict[int, Sample]] = {}
    for number, chance in chances.items():
        sample = _sample(chance, chance.choice((_QUICK_TOSA, _QUICK_TOSA, TOSA_OPS)))
        waiting.setdefault(chance.choice(_PIPELINES), {})[number] = sample
    made = {}
    for passes, samples in waiting.items():
        for number, output in _outputs(opt, passes, samples).items():
            with suppress(OpFault):
                made[number] = _checked(GraphPair("compiled", samples[number], output))
                for _ in range(chances[number].choice((0, 4))):
                    with suppress(Misfit, OpFault, UndefinedResult):
                        made[number] = _checked(_damaged(made[number], chances[number]))
                        break
    return made
