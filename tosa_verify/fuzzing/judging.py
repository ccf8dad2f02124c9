"""Puts a pair to `check_function`, and then runs it."""

from __future__ import annotations

import time
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from tosa_verify.checking.function import check_function
from tosa_verify.executor import Mode, Program, TooLarge, UndefinedResult
from tosa_verify.executor.numerics import Array, Shape
from tosa_verify.executor.poison import split
from tosa_verify.fuzzing.pairs import STYLE, Pair, pairs
from tosa_verify.generating.builder import element_of
from tosa_verify.generating.inputs import Inputs, edge_inputs, other_shapes
from tosa_verify.ir import Graph, IllegalOp, Op, UnsupportedOp
from tosa_verify.ir.opdefs import OPDEFS
from tosa_verify.kernel.problem import Problem
from tosa_verify.mlir import parse
from tosa_verify.replay.differences import unequal
from tosa_verify.replay.replaying import Hints, replay
from tosa_verify.results import Result
from tosa_verify.smt.options import Options
from tosa_verify.symbolic.terms import lift

_ROUNDS = 6
_EITHER_ZERO = ("tosa.clamp", "tosa.maximum", "tosa.minimum", "arith.maxnumf", "arith.minnumf")
_READING_A_NAN = ("math.copysign", "arith.bitcast")  # whose sign is left open


class Trouble(Enum):
    WRONG_PROOF = "wrong-proof"
    WRONG_REFUTATION = "wrong-refutation"
    WRONGLY_INVALID = "wrongly-invalid"
    CRASH = "crash"
    # These are shortcomings, and no failures.
    EQUAL_UNDECIDED = "equal-undecided"
    WRONG_UNDECIDED = "wrong-undecided"
    SLOW = "slow"


FAILURES = (Trouble.WRONG_PROOF, Trouble.WRONG_REFUTATION, Trouble.WRONGLY_INVALID, Trouble.CRASH)


@dataclass(frozen=True, slots=True)
class Outcome:
    """`runs` counts those that a proof was held against. Only a pair with `trouble` keeps its `texts`."""

    number: int
    origin: str
    verdict: str
    runs: int = 0
    trouble: Trouble | None = None
    detail: str = ""
    texts: tuple[str, ...] = ()


def _leaves_a_choice(op: Op) -> bool:
    """Whether the specification allows more than one result, or either sign of a zero."""
    if op.attributes.get("rounding_mode") == "INEXACT_ROUND" or op.name in _READING_A_NAN:
        return True
    if op.name not in OPDEFS or not any(element_of(value).is_float for value in op.results):
        return False
    if "iterator_types" in op.attributes:
        return "reduction" in op.attributes["iterator_types"]
    return OPDEFS[op.name].reduces or OPDEFS[op.name].inexact or op.name in (*_EITHER_ZERO, "tosa.resize")


class _Runs:
    def __init__(self, source: Graph, target: Graph, relaxed: bool) -> None:
        self._source, self._target, self._relaxed = source, target, relaxed
        ops = [inner for graph in (source, target) for op in graph.ops for inner in op.walk()]
        self._is_exact = not relaxed and not any(map(_leaves_a_choice, ops))
        self._programs: dict[tuple[Graph, Mode, tuple[Shape, ...]], Program] = {}
        self.count = 0

    def _run(self, graph: Graph, arrays: list[Array], mode: Mode) -> list[tuple[Array, Array]]:
        """Each result, and where it is poison."""
        key = graph, mode, tuple(array.shape for array in arrays)
        if key not in self._programs:
            self._programs[key] = Program(graph, key[2], STYLE.spec, mode)
        return [(values, causes != 0) for values, causes in map(split, self._programs[key].run(arrays))]

    def difference(self, inputs: Inputs, *, as_replayed: bool = False) -> str | None:
        """Bit for bit, but for the sign of a zero, the kind of a NaN, and the source's poison."""
        arrays, mode = [pattern.array() for pattern in inputs], Mode(whole_powers=as_replayed)
        try:
            expected = self._run(self._source, arrays, mode)
        except (IllegalOp, UndefinedResult):
            return None
        self.count += 1
        try:
            actual = self._run(self._target, arrays, replace(mode, wrapping=self._relaxed or as_replayed))
        except (IllegalOp, UndefinedResult) as fault:
            if any(
                free.any() for _, free in expected
            ):  # the source may fail too, on what its poison stands for
                return None
            return f"on {[a.tolist() for a in arrays]} the target is undefined: {fault}"
        for (wanted, free), (got, poisoned) in zip(expected, actual, strict=True):
            if wanted.shape != got.shape or np.any((unequal(wanted, got) | poisoned) & ~free):
                seen = np.where(poisoned, "poison", got.astype(object)).tolist()
                return f"on {[a.tolist() for a in arrays]} the result is {seen}, not {wanted.tolist()}"
        return None

    def fault(self, inputs: Inputs) -> str | None:
        """Where several results are right, a difference counts only if it is more than they allow."""
        difference = self.difference(inputs)
        if difference is None or self._is_exact:
            return difference
        shapes = tuple(tuple(map(lift, pattern.shape)) for pattern in inputs)
        problem = Problem("main", self._source, self._target, shapes, STYLE.spec)
        return difference if replay(problem, {}, Hints(inputs=dict(enumerate(inputs))), effort=0) else None


def _all_inputs(pair: Pair, seed: int) -> Iterator[Inputs]:
    yield from edge_inputs(pair.sample, pair.sample.shapes, seed, _ROUNDS)
    for shapes in other_shapes(pair.sample):
        yield next(edge_inputs(pair.sample, shapes, seed))


def _trouble(pair: Pair, result: Result, runs: _Runs, seed: int) -> tuple[Trouble | None, str]:
    found = result.counterexample
    if result.verdict == "refuted":
        if pair.equal or not (found and found.reproducer):
            return Trouble.WRONG_REFUTATION, found.message if found else "there is no counterexample"
        if found.kind == "value" and not runs.difference(found.reproducer.inputs, as_replayed=True):
            return Trouble.WRONG_REFUTATION, f"this does not show in a run: {found.message}"
        return None, ""
    fault = next(filter(None, map(runs.fault, _all_inputs(pair, seed))), None)
    if result.verdict == "proved":
        return (Trouble.WRONG_PROOF, fault) if fault else (None, "")
    if result.verdict in ("invalid", "vacuous"):
        return (Trouble.WRONGLY_INVALID, result.reason or "") if runs.count else (None, "")
    if fault:
        return Trouble.WRONG_UNDECIDED, f"{result.reason}; {fault}"
    return Trouble.EQUAL_UNDECIDED if pair.equal else None, result.reason or ""


def judge(number: int, pair: Pair, options: Options) -> Outcome:
    texts, start = pair.texts(), time.process_time()
    try:
        source, target = (parse(text, "pair.mlir").functions["main"] for text in texts)
        result = check_function(source, target, STYLE.spec, options)
        seconds, runs = time.process_time() - start, _Runs(source, target, bool(result.relies_on))
        try:
            trouble, detail = _trouble(pair, result, runs, number)
        except (UnsupportedOp, TooLarge):
            trouble, detail = None, ""
    except Exception:
        return Outcome(number, pair.origin, "crash", 0, Trouble.CRASH, traceback.format_exc(), texts)
    if trouble is None and seconds > options.timeout / 2:
        trouble, detail = Trouble.SLOW, f"{result.verdict} after {seconds:.1f} s"
    return Outcome(number, pair.origin, result.verdict, runs.count, trouble, detail, texts if trouble else ())


def fuzz(seed: int, numbers: Sequence[int], options: Options, opt: str | None = None) -> list[Outcome]:
    return [judge(number, pair, options) for number, pair in pairs(seed, numbers, opt).items()]
