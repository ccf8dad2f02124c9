"""Follows a program through the listings of an IR dump, and pairs each state of it with the next."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from tosa_verify.checking.pairing import ModulePair, pair_module, unreadable
from tosa_verify.errors import InputError, Location
from tosa_verify.ir import Graph
from tosa_verify.kernel.identity import Identities
from tosa_verify.mlir import Module, parse
from tosa_verify.mlir.dumps import Listing, blobs, with_blobs
from tosa_verify.mlir.reader import parse_part
from tosa_verify.results import Result

_SEE_ITS_INPUT = "give the compiler's input before the dump, or add --mlir-print-ir-before-all"
_USE_MODULE_SCOPE = (
    "this dump does not say which nested module each listing is from; "
    "print it with --mlir-print-ir-module-scope --mlir-disable-threading"
)

Entry = tuple[Listing, Module]


def _read(
    file: str, listings: Sequence[Listing], start: Module | None, known: dict[str, str]
) -> Iterator[Entry]:
    """A function that is listed alone gets its variables and resources from the nearest listing of the module.

    What a pass that failed has left behind is not read, and nor is anything after it.
    """
    first = next((each for each in listings if each.is_module and not each.has_failed), None)
    if start is None and first is not None and first is not listings[0]:
        with suppress(InputError):  # which is reported in its turn
            start, known = parse(first.text, file, first.first_line, allow_empty=True), blobs(first.text)
    for listing in listings:
        if listing.has_failed:
            yield listing, Module({})
            return
        if listing.is_module:
            start = parse(listing.text, file, listing.first_line, allow_empty=True, is_output=True)
            known = known | blobs(listing.text)
            yield listing, start
        else:
            yield listing, parse_part(with_blobs(listing.text, known), file, listing.first_line, start)


def _check_scopes(file: str, entries: Sequence[Entry], start: Module | None) -> None:
    def is_nested(module: Module) -> bool:
        return any(module.symbol(name).scope for name in module.functions)

    if is_nested(start or Module({})) or any(is_nested(module) for _, module in entries):
        for listing, module in entries:
            if not (listing.at_module_scope or listing.has_failed or is_nested(module)):
                raise InputError(_USE_MODULE_SCOPE, Location(file, listing.first_line))


def _overlaid(module: Module, parts: Sequence[Module]) -> Module:
    functions, symbols = dict(module.functions), dict(module.symbols)
    for part in parts:
        for name in part.symbols.keys() - part.functions.keys():
            functions.pop(name, None)
        functions |= part.functions
        symbols |= part.symbols
    return Module(functions, symbols)


def _stage(previous: Listing | None, listing: Listing) -> str:
    """The pass that ran between two listings of one op."""
    if listing.is_after:
        return listing.name
    if previous is None:
        return f"before {listing.name}"
    return f"between {previous.name} and {listing.name}" if previous.is_after else previous.name


class _History:
    """`steps` grows as listings are added. Each step starts from the state that the one before has left."""

    def __init__(self, start: Module | None) -> None:
        self.steps: list[ModulePair] = []
        self._state, self._has_input = start or Module({}), start is not None
        self._last_module: Listing | None = None
        self._last_alone: dict[str, Listing] = {}  # of each op that was listed alone since then
        self._first: dict[str, Listing] = {}  # for each op that the dump starts without
        self._compared: set[str] = set()

    def _step(self, after: Module, stage: str, failure: str | None = None) -> None:
        before, identities = self._state, Identities()

        def shared(name: str, new: Graph) -> Graph:
            """A function that a pass left alone stays one object, so that it is checked once."""
            old = before.functions.get(name, new)
            return old if old is new or identities.of_graph(old) == identities.of_graph(new) else new

        self._state = Module(
            {name: shared(name, new) for name, new in after.functions.items()}, after.symbols
        )
        if self._state != before or not self.steps:
            # Within one run of the compiler, a resource's name stands for its content.
            one_run = bool(self.steps) or not self._has_input
            self.steps.append(
                pair_module(before, self._state, 0, stage=stage, same_weights=one_run, failure=failure)
            )

    def _take_unseen(self, entries: Sequence[Entry]) -> None:
        """An op that has not been seen before is taken as its first listing has it."""
        functions, symbols = dict(self._state.functions), dict(self._state.symbols)
        for listing, module in entries:
            for name in [name for name in module.names if name not in symbols]:
                self._first[name], symbols[name] = listing, module.symbol(name)
                if name in module.functions:
                    functions[name] = module.functions[name]
        self._state = Module(functions, symbols)

    def add_module(self, listing: Listing, module: Module) -> None:
        previous = next(reversed(self._last_alone.values()), self._last_module)
        if listing.has_failed:
            self._step(module, listing.name, "the pass failed")
            return
        is_first = self._last_module is None and not self._has_input
        self._compared.update(self._state.names)
        if is_first:
            self._take_unseen([(listing, module)])
        if not is_first or previous is not None:
            self._step(module, _stage(previous, listing))
        self._last_module, self._last_alone = listing, {}

    def add_parts(self, entries: Sequence[Entry]) -> None:
        """Listings of single functions. Passes on different ones do not affect each other, so they share steps."""
        turns: Counter[str] = Counter()
        steps: dict[tuple[int, str], list[Module]] = defaultdict(list)
        self._take_unseen(entries)
        for listing, part in entries:
            for name in part.names[:1]:
                previous = self._last_alone.pop(name, self._last_module)
                self._last_alone[name] = listing
                turns[name] += 1
                if self._first.get(name) is not listing:
                    self._compared.add(name)
                    steps[turns[name], _stage(previous, listing)].append(part)
        if self._last_module is not None and steps:  # a function that is not listed again was not changed
            self._compared.update(name for name, first in self._first.items() if first.is_module)
        for turn, stage in sorted(steps, key=lambda step: step[0]):
            self._step(_overlaid(self._state, steps[turn, stage]), stage)

    def with_gaps(self) -> list[ModulePair]:
        """The steps, with a word on each pass that the dump has no listing before, or none after."""
        told: set[str] = set()
        steps = []
        for step in self.steps:
            notes = {name: tuple(self._gaps(name)) for name in step.before.functions if name not in told}
            told.update(notes)
            pairs = [
                pair
                if pair.source.name in self._compared or pair.source.name not in self._first or pair.remark
                else replace(pair, remark=f"the dump lists it only once; {_SEE_ITS_INPUT}")
                for pair in step.pairs
            ]
            steps.append(step._replace(pairs=pairs, notes=notes))
        return steps

    def _gaps(self, name: str) -> Iterator[str]:
        first, last = self._first.get(name), self._last_alone.get(name, self._last_module)
        if first is not None and first.is_after:
            yield f"the dump starts after {first.name}, which is not checked; {_SEE_ITS_INPUT}"
        if last is not None and not last.is_after:
            yield f"the dump ends before {last.name}, which is not checked; add --mlir-print-ir-after-all"


def pair_listings(
    file: str, listings: Sequence[Listing], spec: str, given: tuple[str, str] | None = None
) -> list[ModulePair | Result]:
    """`given` is the name and the text of the compiler's input, if that is known."""
    start = parse(given[1], given[0]) if given else None
    entries: list[Entry] = []
    errors: list[InputError] = []
    try:
        entries.extend(_read(file, listings, start, blobs(given[1]) if given else {}))
    except InputError as error:  # as when the compiler crashed while it printed
        errors.append(error)
    _check_scopes(file, entries, start)
    history = _History(start)
    for is_module, run in groupby(entries, lambda entry: entry[0].is_module or entry[0].has_failed):
        if is_module:
            for entry in run:
                history.add_module(*entry)
        else:
            history.add_parts(list(run))
    steps = history.with_gaps()
    if not any(step.pairs for step in steps):
        nothing = f"this dump has no two listings of a func.func to compare; {_SEE_ITS_INPUT}"
        raise errors[0] if errors else InputError(nothing, Location(file, listings[0].first_line))
    return [*steps, *(unreadable(error, spec) for error in errors)]
