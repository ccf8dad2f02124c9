"""Holds the verdicts of `check` on random pairs against judges of its own. It exits with 1 if any is wrong.

python -m fuzzing --count 100000 --opt mlir-opt-22 --out failures
"""

from __future__ import annotations

import argparse
import os
import pickle
import re
import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fuzzing.families import SHARES, pairs
from fuzzing.graphs.pairs import prepare
from fuzzing.judging import FAILURES, Outcome, Trouble, judge
from tosa_verify.workers import Lost, Workers, keeping_partial_results

_PIECE = 200  # pairs in one piece of work, which starts the compiler three times
_ROUND = 10 * _PIECE  # pairs for each worker between two lines of totals
_SPARE_SECONDS = 1  # for drawing and judging a pair on a busy machine, before a worker counts as stalled
_WARM_UP = range(-30, 0)  # pairs that load what the checker imports lazily, once for all workers


class Judged(NamedTuple):
    number: int
    family: str
    outcome: Outcome


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m fuzzing", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000, help="pairs in all shards together")
    parser.add_argument("--first", type=int, default=0, help="the number of the first pair")
    parser.add_argument("--shard", default="1/1", metavar="I/N")
    parser.add_argument("--families", nargs="+", choices=SHARES, default=list(SHARES))
    parser.add_argument("--opt", metavar="MLIR-OPT", help="also check this compiler's output")
    parser.add_argument("--timeout", type=float, default=0.1, help="seconds for one check")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write each failing pair here")
    parser.add_argument("--keep", type=int, default=0, metavar="N", help="also show N of each shortcoming")
    given = parser.parse_args()
    part, _, parts = given.shard.partition("/")
    if not (part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts)):
        parser.error(f"--shard is I/N with I from 1 to N, not {given.shard}")
    given.numbers = range(given.first, given.first + given.count)[int(part) - 1 :: int(parts)]
    return given


def _fuzz(given: argparse.Namespace, numbers: Sequence[int]) -> Iterator[Judged]:
    for number, (family, pair) in pairs(given.seed, numbers, given.families, given.opt).items():
        yield Judged(number, family, judge(pair, given.timeout, number))


def _fuzz_into(folder: Path, given: argparse.Namespace, numbers: Sequence[int]) -> None:
    """Stores each outcome at once, so that it outlives a worker that is interrupted or killed."""
    for judged in _fuzz(given, numbers):
        draft = folder / f"{judged.number}.draft"
        draft.write_bytes(pickle.dumps(tuple(judged)))
        draft.rename(folder / str(judged.number))


def _in_workers(given: argparse.Namespace, numbers: Sequence[int], together: int) -> Iterator[Judged]:
    """What a lost piece of work left undone is done pair by pair, to find the one that kills or stalls its worker."""
    pieces = [numbers[start : start + together] for start in range(0, len(numbers), together)]
    with (
        TemporaryDirectory() as name,
        keeping_partial_results(),
        Workers(given.jobs, 60 + together * (given.timeout + _SPARE_SECONDS)) as workers,
    ):
        done = workers.map(_fuzz_into, [("pairs", (Path(name), given, piece)) for piece in pieces])
        stored = {
            n: pickle.loads(file.read_bytes()) for n in numbers if (file := Path(name, str(n))).exists()
        }
    yield from map(Judged._make, stored.values())
    if workers.interrupted:
        raise KeyboardInterrupt
    for piece, each in zip(pieces, done, strict=True):
        undone = [number for number in piece if number not in stored]
        if undone and together > 1:
            yield from _in_workers(given, undone, 1)
        elif undone and isinstance(each, Lost):
            family, pair = pairs(given.seed, piece, given.families, given.opt)[piece[0]]
            yield Judged(
                piece[0], family, Outcome(pair.origin, "crash", 0, Trouble.CRASH, each.reason, pair.texts())
            )


def _shares(verdicts: Counter[str]) -> str:
    total = verdicts.total()
    return f"{total} pairs: " + ", ".join(
        f"{name} {n} ({n / total:.1%})" for name, n in verdicts.most_common()
    )


class Tally:
    """Counts the outcomes, and shows and saves those that need a look."""

    def __init__(self, given: argparse.Namespace) -> None:
        self._given, self._start, self._runs = given, time.monotonic(), 0
        self._verdicts: dict[str, Counter[str]] = defaultdict(Counter)
        self._troubles: Counter[Trouble | None] = Counter()
        self._reasons: Counter[str] = Counter()

    @property
    def failures(self) -> int:
        return sum(self._troubles[trouble] for trouble in FAILURES)

    def add(self, number: int, family: str, outcome: Outcome) -> None:
        self._verdicts[family][outcome.verdict] += 1
        self._troubles[outcome.trouble] += 1
        self._runs += outcome.runs if outcome.verdict == "proved" else 0
        if outcome.verdict in ("unknown", "unsupported"):
            self._reasons[re.sub(r"[0-9]+", "N", outcome.detail.partition(";")[0])] += 1
        if outcome.trouble and (
            outcome.trouble in FAILURES or self._troubles[outcome.trouble] <= self._given.keep
        ):
            self._show(f"{outcome.trouble.value}-{self._given.seed}-{number}", outcome)

    def _show(self, name: str, outcome: Outcome) -> None:
        print(f"{name} ({outcome.origin}): {outcome.detail[-400:]}", flush=True)
        if folder := self._given.out:
            folder.mkdir(parents=True, exist_ok=True)
            header = "".join(f"// {line}\n" for line in (outcome.origin, *outcome.detail.splitlines()))
            for side, text in zip(("before", "after"), outcome.texts, strict=True):
                (folder / f"{name}.{side}.mlir").write_text(header + text)

    def totals(self) -> str:
        shares, seconds = _shares(sum(self._verdicts.values(), Counter())), time.monotonic() - self._start
        return f"seed {self._given.seed}, {shares}; {self.failures} failures in {seconds:.0f} s"

    def summary(self) -> Iterator[str]:
        yield from (f"{count} undecided: {why}" for why, count in self._reasons.most_common(self._given.keep))
        yield from (f"{family}, {_shares(verdicts)}" for family, verdicts in sorted(self._verdicts.items()))
        yield f"{self.totals()}; the proofs were held against {self._runs} runs"
        yield ", ".join(f"{trouble.value} {self._troubles[trouble]}" for trouble in Trouble)


def main() -> int:
    given = _arguments()
    tally, status = Tally(given), 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as from `timeout`, or a cancelled CI job
    try:
        if len(given.numbers) > _PIECE:
            prepare()
            list(_fuzz(given, _WARM_UP))
        print(f"drawing {len(given.numbers)} pairs", file=sys.stderr, flush=True)
        together = _ROUND * (given.jobs or os.cpu_count() or 1)
        for start in range(0, len(given.numbers), together):
            for judged in _in_workers(given, given.numbers[start : start + together], _PIECE):
                tally.add(*judged)
            print(tally.totals(), file=sys.stderr, flush=True)
    except KeyboardInterrupt:
        print("interrupted")
        status = 128 + signal.SIGINT
    print(*tally.summary(), sep="\n")
    return 1 if tally.failures else status


if __name__ == "__main__":
    sys.exit(main())
