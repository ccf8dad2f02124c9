"""Runs a compiler on a file, chunk by chunk, and pairs what goes in with what comes out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tosa_verify.checking.pairing import Pair, pair_module, unreadable
from tosa_verify.errors import InputError, Location
from tosa_verify.mlir import Chunk, Module, OptResult, parse, read_text, run_opt, split_chunks, split_pipeline
from tosa_verify.mlir.attributes import UNPARSED
from tosa_verify.results import Result

_GENERIC = "--mlir-print-op-generic"
_MESSAGE_LINES = 8
_NESTING_HINT = "\nA pass on functions is written --pass-pipeline='builtin.module(func.func(PASS))'"


def _message(run: OptResult, file: str) -> str:
    lines = [line[:300] for line in run.stderr.replace("<stdin>", file).strip().splitlines()]
    return "\n".join(lines[:_MESSAGE_LINES]) or f"it printed nothing and ended with status {run.returncode}"


def _has_unparsed_ops(module: Module) -> bool:
    ops = (inner for graph in module.functions.values() for op in graph.ops for inner in op.walk())
    return any(UNPARSED in op.attributes for op in ops)


@dataclass(frozen=True, slots=True)
class Compiler:
    opt: str | Path
    flags: Sequence[str]
    each_pass: bool
    timeout: float

    def _run(self, text: str, flags: Sequence[str]) -> OptResult:
        return run_opt(self.opt, text, flags, self.timeout)

    def pairs(self, path: str | Path, spec: str) -> list[Pair | Result]:
        file, text = read_text(path)
        chunks = split_chunks(text)
        items: list[Pair | Result] = []
        for group, chunk in enumerate(chunks):
            try:
                items += self._chunk(chunk, file, group, allow_empty=len(chunks) > 1)
            except _BadFlags:
                raise
            except InputError as error:
                if len(chunks) == 1:
                    raise
                items.append(unreadable(error, spec))
        if not items:
            raise InputError("there is no func.func with a body", Location(file, 1))
        return items

    def _source(self, text: str, chunk: Chunk, file: str, allow_empty: bool) -> tuple[Module, list[str]]:
        """The chunk, and the flags that make the compiler print ops in the form in which they were read."""
        try:
            module = parse(chunk.text, file, chunk.first_line, allow_empty=allow_empty)
        except InputError as error:
            module, failure = None, error
        if module is not None and not _has_unparsed_ops(module):
            return module, []
        # Only the compiler knows the custom form of this dialect.
        generic = self._run(text, [_GENERIC])
        if generic.outcome == "ok" and (module is not None or "func" in generic.output):
            return parse(generic.output, f"<{file} in generic form>", allow_empty=allow_empty), [_GENERIC]
        if module is None:
            raise failure
        return module, []

    def _chunk(self, chunk: Chunk, file: str, group: int, allow_empty: bool) -> list[Pair]:
        # With its own line numbers, so that the compiler's messages point into the file.
        text = "\n" * (chunk.first_line - 1) + chunk.text
        before, printing = self._source(text, chunk, file, allow_empty)
        printing = [flag for flag in printing if flag not in self.flags]
        stages = (split_pipeline(self.flags) if self.each_pass else []) or [list(self.flags)]
        pairs, shown = [], file
        for step, flags in enumerate(stages if before.functions else ()):
            stage = " ".join(flags)
            run, remark = self._run(text, [*flags, *printing]), None
            if run.outcome != "ok":
                remark = self._failure(run, text, flags, shown)
                # A pass whose output fails the verifier has a fault that can be shown.
                run = (
                    self._run(text, [*flags, *printing, "--verify-each=false"])
                    if run.outcome == "failed"
                    else run
                )
            shown = f"<{file} after {stage}>"
            after = parse(run.output, shown, allow_empty=True) if run.outcome == "ok" else Module({}, ())
            for pair in pair_module(before, after, group):
                named = stage if self.each_pass else None
                pairs.append(replace(pair, remark=remark or pair.remark, stage=named, step=step))
            if remark:
                break
            before, text = after, run.output
        return pairs

    def _failure(self, run: OptResult, text: str, flags: Sequence[str], shown: str) -> str:
        name = Path(self.opt).name
        bare = self._run("", flags)
        if run.outcome == bare.outcome == "failed" and self._run("", []).outcome == "ok":
            hint = _NESTING_HINT if "unable to schedule pass" in bare.stderr else ""
            raise _BadFlags(f"{name} does not take these flags:\n{_message(bare, shown)}{hint}")
        return f"{name} {run.outcome}:\n{_message(run, shown)}"


class _BadFlags(InputError):
    pass
