"""Checks pairs of modules in batches, so that a long pipeline's stages are never all in memory at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tosa_verify.checking.linking import Linker
from tosa_verify.checking.pairing import ModulePair, Pair
from tosa_verify.checking.quoting import with_quoted_lines
from tosa_verify.checking.unchanged import is_unchanged
from tosa_verify.checking.unused import after_guess, guess, naming_unused
from tosa_verify.checking.weights import check_with_weights
from tosa_verify.errors import Location
from tosa_verify.ir import Graph, Spec
from tosa_verify.ir.spec import chosen_version
from tosa_verify.mlir.blobs import held_bytes
from tosa_verify.results import Result
from tosa_verify.workers import Lost, Workers

# Small modules are checked together, to keep the workers busy, until they take about this much memory.
_BATCH_BYTES = 1 << 26
_GRAPH_BYTES_FOR_A_CHARACTER = 10
_LARGE_ARRAY_BYTES = 1 << 12


class Step:
    """What is kept of a pair of modules. `results` is filled when the pair's batch is checked."""

    def __init__(self, modules: ModulePair) -> None:
        self.group, self.has_functions = modules.group, bool(modules.pairs)
        self.results: dict[str, Result] = {}
        self.places: dict[str, Location | None] = {}  # of each function, before the step


class Backlog:
    """The pairs of modules that wait to be checked.

    `judge` takes two graphs and a `spec`. That is the `given_spec`, or else the newest that a module has stated so far.
    """

    def __init__(
        self, judge: Callable[..., Result], workers: Workers, given_spec: str | None, *, guess_unused: bool
    ) -> None:
        self._judge, self._workers, self._guess_unused = judge, workers, guess_unused
        self._given_spec, self.spec = given_spec, chosen_version(given_spec)
        self.listings: Mapping[str, str] = {}  # texts to quote lines from, besides each pair's own
        self._waiting: list[tuple[ModulePair, Step]] = []
        self._waiting_bytes = 0
        self._refuted: dict[tuple[int, str], Step] = {}

    @property
    def is_full(self) -> bool:
        return self._waiting_bytes > _BATCH_BYTES

    @property
    def is_interrupted(self) -> bool:
        return self._workers.interrupted

    def add(self, modules: ModulePair) -> Step:
        self._waiting.append((modules, step := Step(modules)))
        for text in modules.listings.values():
            self._waiting_bytes += held_bytes(text) + _GRAPH_BYTES_FOR_A_CHARACTER * len(text)
        return step

    def check_waiting(self) -> None:
        batch = self._waiting
        pairs = [pair for modules, _ in batch for pair in modules.pairs]
        stated = (graph.spec for pair in pairs for graph in (pair.source, pair.target) if graph)
        self.spec = chosen_version(self._given_spec, self.spec, *stated)
        judge = partial(self._judge, spec=Spec(self.spec))
        verdicts = partial(_verdicts, judge=judge, workers=self._workers, spec=self.spec)
        if self._guess_unused:
            verdicts = partial(_with_guessed_unused, verdicts=verdicts)
        checked = _linked([modules for modules, _ in batch], verdicts, self.spec)
        for (modules, step), results in zip(batch, checked, strict=True):
            self._fill(step, modules, results)
        self._waiting, self._waiting_bytes = [], 0  # only now, so that Ctrl-C leaves no step without results

    def _fill(self, step: Step, modules: ModulePair, results: Mapping[str, Result]) -> None:
        texts = {**self.listings, **modules.listings}
        for name, result in results.items():
            step.places[name] = (modules.before.functions.get(name) or result).location
            result = replace(result, notes=(*result.notes, *modules.notes.get(name, ())))
            if self._refuted.get((step.group, name), step) is not step:
                # Only the first pass that breaks a function is reported, and a counterexample holds its graphs.
                result = replace(result, counterexample=None, local_counterexample=None)
            elif result.verdict == "refuted":
                self._refuted[step.group, name] = step
            step.results[name] = with_quoted_lines(result, texts)


def _large_arrays(graph: Graph) -> Iterator[object]:
    for op in graph.ops:
        for value in op.attributes.values():
            if isinstance(value, np.ndarray) and value.nbytes >= _LARGE_ARRAY_BYTES:
                yield value


def _with_remark(pair: Pair, result: Result) -> Result:
    """Without a target, or with one that the compiler itself rejects, nothing is proved."""
    if pair.remark is None or result.verdict == "invalid":
        return result
    if result.verdict == "refuted":
        return replace(result, reason="\n".join(filter(None, (result.reason, pair.remark))))
    return Result(result.name, "unknown", reason=pair.remark, location=pair.source.location, spec=result.spec)


def _verdicts(
    pairs: Sequence[Pair], judge: Callable[..., Result], workers: Workers, spec: str
) -> list[Result]:
    # Checked against itself, a function without a target is still found to be invalid.
    questions = [(pair.source, pair.target or pair.source, pair.same_weights) for pair in pairs]
    distinct = list(dict.fromkeys(questions))  # in a dump, a function may stay as it is over many passes
    work = [(question[0].name, (judge, *question)) for question in distinct]
    weights = [
        array
        for source, target, _ in distinct
        for graph in (source, target)
        for array in _large_arrays(graph)
    ]
    found = workers.map(check_with_weights, work, with_progress=True, inherited=weights)
    outcomes = dict(zip(distinct, found, strict=True))
    results = []
    for pair, question in zip(pairs, questions, strict=True):
        source, outcome = pair.source, outcomes[question]
        if isinstance(outcome, Lost):
            outcome = Result(
                source.name,
                "unknown",
                seconds=outcome.seconds,
                reason=outcome.reason,
                location=source.location,
                spec=spec,
            )
        outcomes[question] = replace(outcome, seconds=0.0, obligations=())
        results.append(
            replace(
                naming_unused(pair, _with_remark(pair, outcome)),
                stage=pair.stage,
                unchanged=pair.target is not None and is_unchanged(source, pair.target),
                returns_nothing=not source.outputs,
            )
        )
    return results


def _with_guessed_unused(
    pairs: Sequence[Pair], verdicts: Callable[[Sequence[Pair]], list[Result]]
) -> list[Result]:
    results = verdicts(pairs)
    guesses = {n: guess(pair) for n, pair in enumerate(pairs) if results[n].verdict == "proved"}
    wider = {n: pair for n, (pair, _) in guesses.items() if pair.unused}
    guessed = dict(zip(wider, verdicts(list(wider.values())), strict=True))
    return [
        after_guess(result, guessed.get(n), guesses[n][1]) if n in guesses else result
        for n, result in enumerate(results)
    ]


def _linked(
    steps: Sequence[ModulePair],
    verdicts: Callable[[Sequence[Pair]], list[Result]],
    spec: str,
) -> list[dict[str, Result]]:
    """The verdicts on each module. The functions of all modules are proved together, to keep the workers busy."""
    alone = iter(verdicts([pair for step in steps for pair in step.pairs]))
    linkers = [Linker(step, {pair.source.name: next(alone) for pair in step.pairs}, spec) for step in steps]
    retried = [linker.inlined_pairs() for linker in linkers]
    inlined = iter(verdicts([pair for pairs in retried for pair in pairs.values()]))
    for linker, pairs in zip(linkers, retried, strict=True):
        linker.take_inlined(pairs, {name: next(inlined) for name in pairs})
    return [linker.results() for linker in linkers]
