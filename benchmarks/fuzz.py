"""Holds the verdicts of `check` against execution on random pairs. The exit status is 1 if any is contradicted.

python benchmarks/fuzz.py --count 100000 --opt mlir-opt-22 --out failures
"""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path

from tosa_verify.fuzzing.judging import FAILURES, Outcome, Trouble, fuzz
from tosa_verify.fuzzing.pairs import STYLE, pairs
from tosa_verify.generating.recipes import OPS
from tosa_verify.generating.samples import type_rows
from tosa_verify.smt.options import Options
from tosa_verify.workers import Lost, Workers

TOGETHER = 200  # pairs in one piece of work, which starts the compiler three times
PIECES = 20  # between two lines of progress


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000, help="pairs in all shards together")
    parser.add_argument("--first", type=int, default=0, help="the number of the first pair")
    parser.add_argument("--shard", default="1/1", metavar="I/N")
    parser.add_argument("--opt", metavar="MLIR-OPT", help="also check this compiler's output")
    parser.add_argument("--timeout", type=float, default=2, help="seconds for one check")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write each failing pair here")
    parser.add_argument("--keep", type=int, default=0, metavar="N", help="also show N of each shortcoming")
    given = parser.parse_args()
    part, _, parts = given.shard.partition("/")
    if not (part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts)):
        parser.error(f"--shard is I/N with I from 1 to N, not {given.shard}")
    given.numbers = range(given.first, given.first + given.count)[int(part) - 1 :: int(parts)]
    return given


def outcomes(given, numbers, together):
    """A piece of work that is lost is done again pair by pair, to find the one that kills or stalls its worker."""
    pieces = [numbers[start : start + together] for start in range(0, len(numbers), together)]
    work = [("pairs", (given.seed, piece, Options(given.timeout), given.opt)) for piece in pieces]
    with Workers(given.jobs, 30 + together * given.timeout) as workers:
        done = workers.map(fuzz, work)
    for piece, each in zip(pieces, done, strict=True):
        if not isinstance(each, Lost):
            yield from each
        elif not workers.interrupted and together > 1:
            yield from outcomes(given, piece, 1)
        elif not workers.interrupted:
            pair = pairs(given.seed, piece, given.opt)[piece[0]]
            yield Outcome(piece[0], pair.origin, "crash", 0, Trouble.CRASH, each.reason, pair.texts())
    if workers.interrupted:
        raise KeyboardInterrupt


def report(given, outcome):
    name = f"{outcome.trouble.value}-{given.seed}-{outcome.number}"
    print(f"{name} ({outcome.origin}): {outcome.detail[-300:]}", flush=True)
    if given.out:
        given.out.mkdir(parents=True, exist_ok=True)
        header = "".join(f"// {line}\n" for line in (outcome.origin, *outcome.detail.splitlines()))
        for side, text in zip(("before", "after"), outcome.texts, strict=True):
            (given.out / f"{name}.{side}.mlir").write_text(header + text)


def shares(verdicts):
    total = verdicts.total()
    return f"{total} pairs: " + ", ".join(
        f"{name} {n} ({n / total:.1%})" for name, n in verdicts.most_common()
    )


def main():
    given, verdicts, troubles, runs = arguments(), Counter(), Counter(), 0
    reasons = Counter()
    for op in OPS:  # once, for all workers
        type_rows(op, STYLE.spec, STYLE.listed)
    try:
        for start in range(0, len(given.numbers), TOGETHER * PIECES):
            for outcome in outcomes(given, given.numbers[start : start + TOGETHER * PIECES], TOGETHER):
                verdicts[outcome.verdict] += 1
                runs += outcome.runs * (outcome.verdict == "proved")
                troubles[outcome.trouble] += 1
                if outcome.verdict in ("unknown", "unsupported"):
                    reasons[re.sub(r"[0-9]+", "N", outcome.detail.partition(";")[0])] += 1
                if outcome.trouble in FAILURES or (
                    outcome.trouble and troubles[outcome.trouble] <= given.keep
                ):
                    report(given, outcome)
            print(shares(verdicts), file=sys.stderr, flush=True)
    except KeyboardInterrupt:
        print("interrupted")
    for reason, count in reasons.most_common(given.keep):
        print(f"{count} undecided: {reason}")
    print(f"seed {given.seed}, {shares(verdicts)}; the proofs were held against {runs} runs")
    print(", ".join(f"{trouble.value} {troubles[trouble]}" for trouble in Trouble))
    return any(troubles[trouble] for trouble in FAILURES)


if __name__ == "__main__":
    sys.exit(main())
