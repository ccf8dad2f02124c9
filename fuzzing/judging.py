"""Puts a pair to `check`, and holds the verdict against the pair's own judge."""

from __future__ import annotations

import random
import tempfile
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from fuzzing.pair import Arrays, Pair, Undefined, Unsure
from tosa_verify import Result, check
from tosa_verify.checking.function import check_function
from tosa_verify.ir import Spec
from tosa_verify.mlir import parse
from tosa_verify.results import worst
from tosa_verify.smt.options import Options


class Trouble(Enum):
    WRONG_PROOF = "wrong-proof"
    WRONG_REFUTATION = "wrong-refutation"
    WRONGLY_INVALID = "wrongly-invalid"
    WITHDRAWN_PROOF = "withdrawn-proof"
    CRASH = "crash"
    # These are shortcomings, and no failures.
    EQUAL_UNDECIDED = "equal-undecided"
    WRONG_UNDECIDED = "wrong-undecided"
    SLOW = "slow"


SHORTCOMINGS = (Trouble.EQUAL_UNDECIDED, Trouble.WRONG_UNDECIDED, Trouble.SLOW)
FAILURES = tuple(trouble for trouble in Trouble if trouble not in SHORTCOMINGS)
_Finding = tuple[Trouble | None, str]


@dataclass(frozen=True, slots=True)
class Outcome:
    """`runs` counts those that the verdict was held against. Only a pair with `trouble` keeps its `texts`."""

    origin: str
    verdict: str
    runs: int = 0
    trouble: Trouble | None = None
    detail: str = ""
    texts: tuple[str, ...] = ()


def _check_modules(texts: Sequence[str], timeout: float) -> Sequence[Result]:
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before.mlir"), Path(folder, "after.mlir")
        before.write_text(texts[0])
        after.write_text(texts[1])
        return check(before, after, timeout=timeout, jobs=1).results


def _listed(inputs: Arrays) -> str:
    return str([array.tolist() for array in inputs])


class _Judge:
    def __init__(self, pair: Pair, seed: int) -> None:
        self._pair, self._seed = pair, seed
        self.runs = 0

    def _search(self, functions: Sequence[str], reliances: Sequence[str] = ()) -> str | None:
        """The first fault on the pair's own inputs."""
        for function in functions:
            for inputs in self._pair.inputs(random.Random(self._seed)):
                with suppress(Undefined, Unsure):
                    fault = self._pair.fault(function, inputs, reliances)
                    self.runs += 1
                    if fault:
                        return f"@{function} on {_listed(inputs)}: {fault}"
        return None

    def _refutation(self, result: Result) -> str | None:
        """What is wrong with it."""
        pair, found = self._pair, result.counterexample
        if found is None:
            return "there is no counterexample"
        if pair.equal:
            return f"the target is right, but the report says: {found.message}"
        if result.name not in pair.public:
            return None if self._search(pair.public) else f"no public function differs: {found.message}"
        if found.reproducer is None:
            return f"there is nothing to run: {found.message}"
        inputs = [pattern.array() for pattern in found.reproducer.inputs]
        try:
            is_right = pair.is_right(result.name, inputs)
        except Undefined as fault:
            # A fault of legality or shape needs no values, so its inputs were not chosen to suit the source.
            return f"on {_listed(inputs)} the source is undefined: {fault}" if found.kind == "value" else None
        except Unsure:
            return None
        self.runs += 1
        if is_right and (found.kind == "value" or not self._search([result.name])):
            return f"on {_listed(inputs)} the target is right, but the report says: {found.message}"
        return None

    def finding(self, result: Result) -> _Finding:
        pair, reason = self._pair, result.reason or ""
        if "bug" in reason and "tosa-verify" in reason:
            return Trouble.WITHDRAWN_PROOF, reason
        if "internal error" in reason:
            return Trouble.CRASH, reason
        if result.verdict == "refuted":
            wrong = self._refutation(result)
            return (Trouble.WRONG_REFUTATION, wrong) if wrong else (None, "")
        if result.name not in pair.public:
            return None, reason
        if result.verdict == "proved" and pair.never_defined:
            return Trouble.WRONG_PROOF, "the source is never defined"
        runs, fault = self.runs, self._search([result.name], result.relies_on)
        if result.verdict == "proved":
            return (Trouble.WRONG_PROOF, fault) if fault else (None, "")
        if result.verdict in ("invalid", "vacuous"):
            return (Trouble.WRONGLY_INVALID, reason) if self.runs > runs else (None, "")
        if fault:
            return Trouble.WRONG_UNDECIDED, f"{reason}; {fault}"
        return Trouble.EQUAL_UNDECIDED if pair.equal else None, reason


def _results(pair: Pair, timeout: float) -> Sequence[Result]:
    """Any element types are allowed, since no run shows that a target has left the specification's tables."""
    if pair.is_module:
        return _check_modules(pair.texts(), timeout)
    source, target = (parse(text, "pair.mlir").functions["main"] for text in pair.texts())
    return [check_function(source, target, Spec(), Options(timeout), any_types=True)]


def judge(pair: Pair, timeout: float, seed: int = 0) -> Outcome:
    texts, start, own = pair.texts(), time.monotonic(), _Judge(pair, seed)
    try:
        results = _results(pair, timeout)
        seconds, verdict = time.monotonic() - start, worst(results).verdict
        findings = list(map(own.finding, results))
    except Exception:
        return Outcome(pair.origin, "crash", 0, Trouble.CRASH, traceback.format_exc(), texts)
    trouble, detail = min(findings, key=lambda each: ([*Trouble, None].index(each[0]), not each[1]))
    if trouble is None and not detail and seconds > timeout / 2:
        trouble, detail = Trouble.SLOW, f"{verdict} after {seconds:.1f} s"
    return Outcome(pair.origin, verdict, own.runs, trouble, detail, texts if trouble else ())
