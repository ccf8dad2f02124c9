"""Runs a pass on many programs at once, and tells apart the ways in which it can fail on each."""

from __future__ import annotations

import re
import signal
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from tosa_verify.ir.dialect import Dialect
from tosa_verify.mlir import OptResult, run_opt, split_chunks
from tosa_verify.mlir.pipeline import dialect_flags

_HANGS_IN_A_BATCH = 2  # more would take too long
_SEPARATOR = "// -----\n"
# Threads would only compete with the other workers, and symbols make a crash take seconds.
_DRIVER = (
    "--split-input-file",
    "--mlir-print-op-generic",
    "--mlir-disable-threading",
    "--disable-symbolication",
)
# It tells which programs were read and how far the compiler got, but it is slow.
_TRACING = "--mlir-print-ir-before-all"
# Older releases give the line at which the chunk starts, and then an offset into it.
_ERROR = re.compile(r":([0-9]+)(?: offset :[0-9]+)?:[0-9]+: error: (.*)")
_FUNCTION = re.compile(r'(?:sym_name = "|func\.func @)(\w+)')
_DUMP = "IR Dump Before"

Outcome = Literal[
    "ok", "inexpressible", "rejected", "refused", "malformed", "crashed", "timed out", "skipped"
]


@dataclass(frozen=True, slots=True)
class Compiled:
    """`rejected`: the build does not read the program. `refused`: the pass gives up with an error.

    `malformed`: what the pass makes fails the verifier.
    """

    outcome: Outcome
    output: str = ""
    message: str = ""


def _program_in(text: str, programs: Mapping[str, str]) -> str | None:
    """A pass may have put other symbols, such as globals, before the function."""
    return next((found[1] for found in _FUNCTION.finditer(text) if found[1] in programs), None)


def _begun(result: OptResult, programs: Mapping[str, str]) -> list[str]:
    """The programs that a pass was started on, in order."""
    return [name for dump in result.stderr.split(_DUMP)[1:] if (name := _program_in(dump, programs))]


def _errors(result: OptResult, programs: Mapping[str, str]) -> dict[str, str]:
    names = list(programs)
    separators = list(accumulate(text.count("\n") + 1 for text in programs.values()))[:-1]
    errors: dict[str, str] = {}
    for line, message in _ERROR.findall(result.stderr):
        errors.setdefault(names[bisect_right(separators, int(line))], message)
    return errors


def _outcomes(result: OptResult, programs: Mapping[str, str], cut_short: bool) -> dict[str, Compiled]:
    """Of a run that was `cut_short`, only those that are certain."""
    chunks = [chunk.text for chunk in split_chunks(result.output)]
    named = ((_program_in(text, programs), text) for text in chunks[: len(chunks) - cut_short])
    outputs = {name: Compiled("ok", text) for name, text in named if name}
    errors, begun = _errors(result, programs), _begun(result, programs)
    failed = [name for name in programs if name not in outputs]
    if cut_short:
        failed = [name for name in failed if name in errors and name in begun[:-1]]
    read = set(begun)
    return outputs | {
        name: Compiled(
            "refused" if name in read else "rejected", message=errors.get(name, "it gave no reason")
        )
        for name in failed
    }


@dataclass(slots=True)
class Compiler:
    """`timeout` is for one run of `opt`. Once it `has_hung`, a run gets only a part of that.

    `dialects` define the ops of its own that it emits; `dialect_files` are the files that they came from.
    """

    opt: str
    llvm: int
    timeout: float
    has_hung: bool = False
    dialects: tuple[Dialect, ...] = ()
    dialect_files: tuple[str, ...] = ()

    def compile(self, flags: Sequence[str], programs: Mapping[str, str]) -> dict[str, Compiled]:
        """`programs` are modules, by the name of the one function in each."""
        compiled = self._run(flags, programs)
        failed = {
            name: text for name, text in programs.items() if compiled[name].outcome in ("rejected", "refused")
        }
        for name, unverified in self._run([*flags, "--verify-each=false"], failed, tracing=True).items():
            outcome: Outcome = "rejected" if unverified.outcome == "rejected" else "refused"
            outcome = "malformed" if unverified.outcome == "ok" else outcome
            compiled[name] = Compiled(outcome, unverified.output, compiled[name].message)
        return compiled

    def unreadable(self, flags: Sequence[str], outputs: Mapping[str, str]) -> dict[str, str]:
        """What the compiler says of those of its own outputs that it cannot read back."""
        again = self._run(dialect_flags(flags), {name: f"{text.strip()}\n" for name, text in outputs.items()})
        return {name: each.message for name, each in again.items() if each.outcome == "rejected"}

    def _limit(self, programs: int) -> float:
        return self.timeout * min(1, 0.05 + programs / 500) if self.has_hung else self.timeout

    def _death(self, result: OptResult) -> Compiled:
        if result.outcome == "timed out":
            return Compiled("timed out", message=f"the compiler ran for more than {self.timeout:g} s")
        said = re.search(r"(?:Assertion |LLVM ERROR: |UNREACHABLE |what\(\): ).*", result.stderr)
        cause = signal.strsignal(-result.returncode) or f"signal {-result.returncode}"
        return Compiled("crashed", message=f"{cause}: {said[0]}" if said else cause)

    def _run(
        self, flags: Sequence[str], programs: Mapping[str, str], tracing: bool = False
    ) -> dict[str, Compiled]:
        """After a death, the program that the compiler was at runs alone, and the unfinished ones in two halves."""
        compiled: dict[str, Compiled] = {}
        pending = [list(programs)]
        while pending:
            part = {name: programs[name] for name in pending.pop() if name not in compiled}
            if sum(each.outcome == "timed out" for each in compiled.values()) >= _HANGS_IN_A_BATCH:
                compiled |= dict.fromkeys(
                    part, Compiled("skipped", message="the compiler hung on others like it")
                )
            elif part:
                options = [*flags, *_DRIVER, *[_TRACING] * tracing]
                result = run_opt(self.opt, _SEPARATOR.join(part.values()), options, self._limit(len(part)))
                self.has_hung |= result.outcome == "timed out"
                died = result.outcome not in ("ok", "failed")
                compiled |= dict.fromkeys(part, self._death(result)) if died and len(part) == 1 else {}
                compiled = _outcomes(result, part, died) | compiled
                left = [name for name in part if name not in compiled]
                suspect = [name for name in _begun(result, part)[-1:] if name in left]
                tracing |= died
                pending += [left[len(left) // 2 :], left[: len(left) // 2], suspect]
        return {name: compiled[name] for name in programs}
