"""Runs a compiler on a file, chunk by chunk, and pairs what goes in with what comes out."""

from __future__ import annotations

import gc
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from tosa_verify.checking.backlog import Backlog, Step
from tosa_verify.checking.pairing import ModulePair, pair_module, unreadable
from tosa_verify.checking.unused import with_kept_results
from tosa_verify.checking.weights import naming_elided
from tosa_verify.errors import InputError, Location
from tosa_verify.kernel.calls import meaningful_attributes
from tosa_verify.mlir import Chunk, Module, OptResult, parse, run_opt, split_chunks, split_pipeline
from tosa_verify.mlir.attributes import UNPARSED
from tosa_verify.mlir.blobs import keep_only
from tosa_verify.mlir.opt import complaint
from tosa_verify.mlir.parse_ops import FUNCTION, MODULE
from tosa_verify.mlir.pipeline import dialect_flags
from tosa_verify.mlir.symbols import Symbol
from tosa_verify.mlir.unused import KEEPER_FLAG, keeping_unused
from tosa_verify.mlir.versions import VARIABLE
from tosa_verify.results import Result
from tosa_verify.workers import pass_on_interrupt

_GENERIC = "--mlir-print-op-generic"
_PRINTING = ("mlir-print-op-generic", "mlir-print-elementsattrs-with-hex-if-larger=")
_NESTING_HINT = "\nA pass on functions is written --pass-pipeline='builtin.module(func.func(PASS))'"
_LONGEST_STAGE = 60  # characters of flags in the name of an output


class _BadFlags(InputError):
    pass


def _has_unparsed_ops(module: Module) -> bool:
    ops = (inner for graph in module.functions.values() for op in graph.ops for inner in op.walk())
    return any(UNPARSED in op.attributes for op in ops)


def _is_known_by_text(symbol: Symbol) -> bool:
    return bool(meaningful_attributes(symbol)) or symbol.kind not in (FUNCTION, MODULE, VARIABLE)


def _not_compiled(chunk: Chunk, file: str, spec: str) -> list[Result]:
    try:
        functions = parse(chunk.text, file, chunk.first_line, allow_empty=True).functions
        places = {name: graph.location for name, graph in functions.items()}
    except InputError:  # the compiler might have read it
        places = {f"the text at line {chunk.first_line}": Location(file, chunk.first_line)}
    return [
        Result(name, "unknown", reason="interrupted", location=at, spec=spec) for name, at in places.items()
    ]


def _read_output(text: str, shown: str, remark: str | None) -> tuple[Module, str | None]:
    try:
        return parse(text, shown, allow_empty=True, is_output=True), remark
    except InputError as error:
        return Module({}), remark or f"the compiler's output cannot be read: {error}"


class Compiler:
    """After Ctrl-C it is `interrupted`, and the functions that it had not compiled are `unknown`."""

    def __init__(
        self, opt: str | Path, flags: Sequence[str], timeout: float, *, each_pass: bool, keep_unused: bool
    ) -> None:
        self._opt, self._flags, self._timeout = opt, flags, timeout
        self._each_pass, self._keep_unused = each_pass, keep_unused
        self.interrupted = False

    def _run(self, text: str, flags: Sequence[str]) -> OptResult:
        return run_opt(self._opt, text, flags, self._timeout)

    @cached_property
    def _own_passes(self) -> int | None:
        """How many passes it runs without being asked, as a script around the compiler may. None if it does not say.

        What such a script prints must never be taken for another spelling of its input.
        """
        count = re.search(
            r"Pass Manager with ([0-9]+) passes", self._run("", ["--dump-pass-pipeline"]).stderr
        )
        return int(count[1]) if count else None

    def steps(self, file: str, text: str, backlog: Backlog) -> list[Step | Result]:
        """Adds each stage of each chunk to `backlog`, and has that checked whenever it is full."""
        chunks = split_chunks(naming_elided(text))
        items: list[Step | Result] = []

        def make_room(next_input: str, group: int) -> None:
            if backlog.is_full:
                backlog.check_waiting()
                keep_only(next_input, *(later.text for later in chunks[group + 1 :]))
                gc.collect()  # a graph's weights must not wait for the collector's next round
            if backlog.is_interrupted:
                raise KeyboardInterrupt

        for group, chunk in enumerate(chunks):
            if self.interrupted:
                items += _not_compiled(chunk, file, backlog.spec)
                continue
            stages = self._chunk(chunk, file, group, len(chunks) > 1, partial(make_room, group=group))
            try:
                items += list(map(backlog.add, stages))
            except KeyboardInterrupt:
                pass_on_interrupt()
                self.interrupted = True
                items += _not_compiled(chunk, file, backlog.spec)
            except InputError as error:
                if len(chunks) == 1 or isinstance(error, _BadFlags):
                    raise
                items.append(unreadable(error, backlog.spec))
        if not self.interrupted and not any(isinstance(item, Result) or item.has_functions for item in items):
            raise InputError("there is no func.func with a body", Location(file, 1))
        return items

    def _source(self, chunk: Chunk, file: str, allow_empty: bool) -> tuple[Module, str, str, list[str]]:
        """The chunk, the name and text that it was read from, and the flags that print ops in that form."""
        # With its own line numbers, so that the compiler's messages point into the file.
        text = "\n" * (chunk.first_line - 1) + chunk.text
        try:
            module = parse(chunk.text, file, chunk.first_line, allow_empty=allow_empty)
        except InputError as error:
            module, failure = None, error
        if module is not None and not _has_unparsed_ops(module):
            return module, file, text, []
        # Only the compiler knows the custom form of this dialect.
        only_prints = self._own_passes == 0 or (self._own_passes is None and bool(self._flags))
        generic = self._run(text, [_GENERIC, *dialect_flags(self._flags)]) if only_prints else None
        if generic and generic.outcome == "ok" and (module is not None or "func" in generic.output):
            name = f"<{file} in generic form>"
            return parse(generic.output, name, allow_empty=allow_empty), name, generic.output, [_GENERIC]
        if module is None:
            raise failure
        return module, file, text, []

    def _respelled(self, module: Module, text: str, extra: Sequence[str]) -> Module:
        """With its symbols as the compiler prints them, since those that are not modelled are compared as text."""
        if not any(_is_known_by_text(symbol) for symbol in module.symbols.values()) or self._own_passes != 0:
            return module
        printing = [flag for flag in self._flags if flag.lstrip("-").startswith(_PRINTING)]
        run = self._run(text, list(dict.fromkeys([*dialect_flags(self._flags), *printing, *extra])))
        if run.outcome != "ok":
            return module
        printed = parse(run.output, "<the compiler's output>", allow_empty=True).symbols
        symbols = {
            name: replace(printed.get(name, symbol), location=symbol.location)
            for name, symbol in module.symbols.items()
        }
        return replace(module, symbols=symbols)

    def _chunk(
        self, chunk: Chunk, file: str, group: int, allow_empty: bool, make_room: Callable[[str], None]
    ) -> Iterator[ModulePair]:
        """`make_room` is given the input of each stage, before that is compiled."""
        before, shown, text, extra = self._source(chunk, file, allow_empty)
        listings = {} if shown == file else {shown: text}
        if self._keep_unused and (kept := keeping_unused(text, shown)) != text:
            before, text, extra = parse(kept, shown), kept, [*extra, KEEPER_FLAG]
        elif shown != file:
            shown, text = file, "\n" * (chunk.first_line - 1) + chunk.text
        extra = [flag for flag in extra if flag.lstrip("-") not in {own.lstrip("-") for own in self._flags}]
        before = self._respelled(before, text, extra)
        stages = (split_pipeline(self._flags) if self._each_pass else []) or [list(self._flags)]
        names: set[str] = set()
        for step, flags in enumerate(stages if before.names else ()):
            stage = " ".join(flags)
            try:
                make_room(text)
                text, remark = self._compiled(text, flags, extra, shown)
                shown = f"<{file} after {stage}>"
                if len(stage) > _LONGEST_STAGE or not stage or shown in names:
                    shown = f"<{file} after {f'pass {step + 1}' if self._each_pass else 'the compiler'}>"
                after, remark = _read_output(text, shown, remark)
            except KeyboardInterrupt:  # the stages that are checked already keep their verdicts
                pass_on_interrupt()
                self.interrupted = True
                yield pair_module(before, Module({}), group, failure="interrupted")
                return
            names.add(shown)
            named = stage if self._each_pass else None
            yield self._paired(before, after, group, named, remark)._replace(
                listings=listings | {shown: text}
            )
            if remark:
                return
            before, listings = after, {shown: text}

    def _compiled(
        self, text: str, flags: Sequence[str], extra: Sequence[str], shown: str
    ) -> tuple[str, str | None]:
        """The output, which is empty if there is none, and the compiler's complaint, if it has one."""
        run = self._run(text, [*flags, *extra])
        if run.outcome == "ok":
            return run.output, None
        remark = self._failure(run, flags, shown)
        if run.outcome == "failed":  # a pass whose output fails the verifier has a fault that can be shown
            run = self._run(text, [*flags, *extra, "--verify-each=false"])
        return run.output if run.outcome == "ok" else "", remark

    def _paired(
        self, before: Module, after: Module, group: int, stage: str | None, remark: str | None
    ) -> ModulePair:
        modules = pair_module(before, after, group, stage=stage, same_weights=True, failure=remark)
        if self._keep_unused:
            return modules._replace(pairs=[with_kept_results(pair) for pair in modules.pairs])
        return modules

    def _failure(self, run: OptResult, flags: Sequence[str], shown: str) -> str:
        name = Path(self._opt).name
        if run.outcome == "failed":
            bare = self._run("", flags)
            if bare.outcome == "failed" and self._run("", []).outcome == "ok":
                hint = _NESTING_HINT if "unable to schedule pass" in bare.stderr else ""
                raise _BadFlags(f"{name} does not take these flags:\n{complaint(bare, shown)}{hint}")
        return f"{name} {run.outcome}:\n{complaint(run, shown)}"
