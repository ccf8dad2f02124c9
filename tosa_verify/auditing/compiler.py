"""Runs a pass on many programs at once, and tells apart the ways in which it can fail on each."""

from __future__ import annotations

import re
import signal
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from tosa_verify.mlir import OptResult, pipeline_flags, run_opt, split_chunks

_HANGS_IN_A_BATCH = 2  # each costs the whole time limit, several times over
_SEPARATOR = "// -----\n"
# Threads would only compete with the other workers, and symbols make a crash take seconds.
_DRIVER = (
    "--split-input-file",
    "--mlir-print-op-generic",
    "--mlir-disable-threading",
    "--disable-symbolication",
)
# Older releases give the line at which the chunk starts, and then an offset into it.
_ERROR = re.compile(r":([0-9]+)(?: offset :[0-9]+)?:[0-9]+: error: (.*)")
_FUNCTION = re.compile(r'(?:sym_name = "|func\.func @)(\w+)')

Outcome = Literal["ok", "rejected", "refused", "malformed", "crashed", "timed out", "skipped"]


@dataclass(frozen=True, slots=True)
class Compiled:
    """`rejected`: the build does not read the program. `refused`: the pass gives up with an error.

    `malformed`: the pass makes `output`, which fails the verifier.
    """

    outcome: Outcome
    output: str = ""
    message: str = ""


class _Died(Exception):
    def __init__(self, result: OptResult) -> None:
        self.result = result


@dataclass(frozen=True, slots=True)
class Compiler:
    """`timeout` is for one run of `opt`."""

    opt: str
    llvm: int
    timeout: float

    def compile(self, pass_name: str, programs: Mapping[str, str]) -> dict[str, Compiled]:
        """`programs` are modules, by the name of the one function in each."""
        try:
            return self._together(pipeline_flags(pass_name, self.llvm), programs)
        except _Died as died:
            names = list(programs)
            if len(names) == 1:
                return {names[0]: self._death(died.result)}
        step = 1 if len(names) <= 4 else len(names) // 4
        compiled: dict[str, Compiled] = {}
        for start in range(0, len(names), step):
            part = {name: programs[name] for name in names[start : start + step]}
            if sum(each.outcome == "timed out" for each in compiled.values()) < _HANGS_IN_A_BATCH:
                compiled |= self.compile(pass_name, part)
            else:
                compiled |= dict.fromkeys(
                    part, Compiled("skipped", message="the compiler hung on others like it")
                )
        return compiled

    def _death(self, result: OptResult) -> Compiled:
        if result.outcome == "timed out":
            return Compiled("timed out", message=f"the compiler ran for more than {self.timeout:g} s")
        said = re.search(r"(?:Assertion |LLVM ERROR: |UNREACHABLE |what\(\): ).*", result.stderr)
        cause = signal.strsignal(-result.returncode) or f"signal {-result.returncode}"
        return Compiled("crashed", message=f"{cause}: {said[0]}" if said else cause)

    def _together(self, flags: Sequence[str], programs: Mapping[str, str]) -> dict[str, Compiled]:
        good, errors = self._run(flags, programs)
        failed = {name: programs[name] for name in errors}
        unverified, errors_of_pass = self._run([*flags, "--verify-each=false"], failed)
        _, errors_of_input = self._run([], {name: programs[name] for name in errors_of_pass})
        return {
            **{name: Compiled("ok", output) for name, output in good.items()},
            **{name: Compiled("malformed", output, errors[name]) for name, output in unverified.items()},
            **{name: Compiled("refused", message=message) for name, message in errors_of_pass.items()},
            **{name: Compiled("rejected", message=message) for name, message in errors_of_input.items()},
        }

    def _run(
        self, flags: Sequence[str], programs: Mapping[str, str]
    ) -> tuple[dict[str, str], dict[str, str]]:
        """The output for each program that has one, and the first error for each of the others."""
        if not programs:
            return {}, {}
        result = run_opt(self.opt, _SEPARATOR.join(programs.values()), [*flags, *_DRIVER], self.timeout)
        if result.outcome not in ("ok", "failed"):
            raise _Died(result)
        chunks = [(_FUNCTION.search(chunk.text), chunk.text) for chunk in split_chunks(result.output)]
        outputs = {found[1]: text for found, text in chunks if found and found[1] in programs}
        names = list(programs)
        separators = list(accumulate(text.count("\n") + 1 for text in programs.values()))[:-1]
        errors: dict[str, str] = {}
        for line, message in _ERROR.findall(result.stderr):
            errors.setdefault(names[bisect_right(separators, int(line))], message)
        # Where nothing came out, the first message, such as that of an unknown pass, is about them all.
        first = next(iter(errors.values()), result.stderr.strip().partition("\n")[0])
        otherwise = "" if outputs and errors else first
        missing = [name for name in names if name not in outputs]
        return outputs, {
            name: errors.get(name) or otherwise or "the compiler printed nothing" for name in missing
        }
