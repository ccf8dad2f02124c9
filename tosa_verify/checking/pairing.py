"""Pairs the modules of two files, and their functions by name."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tosa_verify.errors import InputError
from tosa_verify.frozen import frozen
from tosa_verify.ir import Graph
from tosa_verify.mlir import Module
from tosa_verify.mlir.symbols import Symbol
from tosa_verify.results import Result


@frozen
class Pair:
    """One function to check. Without a `target`, `remark` says why there is none."""

    source: Graph
    target: Graph | None
    remark: str | None = None
    same_weights: bool = False  # whether elided constants of one name are known to be the same
    stage: str | None = None
    unused: int = 0  # how many of the results, at the end, are values that the function never used


class ModulePair(NamedTuple):
    """A module, and what a compiler or one of its passes made of it. `pair_module` makes one."""

    before: Module
    after: Module
    pairs: Sequence[Pair]  # one for each function of `before`
    group: int  # shared by the steps that one module takes through a pipeline
    stage: str | None
    same_weights: bool
    failure: str | None  # what the compiler said, if it failed
    listings: Mapping[str, str] = {}  # the compiler's outputs, by their names
    notes: Mapping[str, tuple[str, ...]] = {}  # for the results of some functions
    is_scattered: bool = (
        False  # `after` was put together from several modules, so a call may reach a namesake
    )

    @property
    def may_be_respelled(self) -> bool:
        """Whether the two come from different files, of which a person may have written one."""
        return not self.same_weights


def unreadable(error: InputError, spec: str) -> Result:
    name = f"the text at line {error.location.line}" if error.location else "unreadable text"
    return Result(name, "invalid", reason=str(error), location=error.location, spec=spec)


def pair_module(
    before: Module,
    after: Module,
    group: int,
    *,
    stage: str | None = None,
    same_weights: bool = False,
    failure: str | None = None,
) -> ModulePair:
    pairs = []
    for name, source in before.functions.items():
        target = after.functions.get(name)
        remark = failure or (None if target else "the result has no function of this name")
        pairs.append(Pair(source, target, remark, same_weights, stage))
    return ModulePair(before, after, pairs, group, stage, same_weights, failure)


def pair_files(
    before: Sequence[Module | InputError],
    after: Sequence[Module | InputError],
    spec: str,
    *,
    same_weights: bool = False,
) -> list[ModulePair | Result]:
    """Chunk by chunk where both have as many; else each function with the next one of its name."""
    if len(before) != len(after):
        return _pair_by_names(before, after, spec)
    items: list[ModulePair | Result] = []
    for group, (old, new) in enumerate(zip(before, after, strict=True)):
        if isinstance(old, InputError):
            items.append(unreadable(old, spec))
        elif isinstance(new, InputError):
            fault = unreadable(new, spec)
            items += [replace(fault, name=name) for name in old.functions] or [fault]
        else:
            items.append(pair_module(old, new, group, same_weights=same_weights))
    return items


def _numbered_parts(module: Module) -> list[Module]:
    """Older tools print the chunks' modules one after the other, which reads as one module that holds them."""
    functions: dict[str, dict[str, Graph]] = defaultdict(dict)
    symbols: dict[str, dict[str, Symbol]] = defaultdict(dict)
    for name in module.names:
        symbol = module.symbol(name)
        number = symbol.scope.partition("::")[0]
        prefix = f"{number}::" if number.isdigit() else ""
        own = name.removeprefix(prefix)
        symbols[prefix][own] = replace(symbol, scope=symbol.scope.removeprefix(prefix))
        if name in module.functions:
            functions[prefix][own] = replace(module.functions[name], name=own)
    return [Module(functions[prefix], symbols[prefix]) for prefix in symbols]


def _pair_by_names(
    before: Sequence[Module | InputError], after: Sequence[Module | InputError], spec: str
) -> list[ModulePair | Result]:
    homes: dict[str, deque[Module]] = defaultdict(deque)
    for part in (part for module in after if isinstance(module, Module) for part in _numbered_parts(module)):
        for name in part.names:
            homes[name].append(part)
    items: list[ModulePair | Result] = []
    for group, old in enumerate(before):
        if isinstance(old, InputError):
            items.append(unreadable(old, spec))
            continue
        found = {name: homes[name].popleft() for name in old.functions or old.names if homes[name]}
        parts = list({id(part): part for part in found.values()}.values())
        # Its own functions are the ones that were found for it, and no namesakes of them.
        places = {name: part for part in parts for name in part.names if name not in old.functions} | found
        new = Module(
            {name: part.functions[name] for name, part in places.items() if name in part.functions},
            {name: part.symbol(name) for name, part in places.items()},
        )
        items.append(pair_module(old, new, group)._replace(is_scattered=len(parts) > 1))
    return items + [unreadable(error, spec) for error in after if isinstance(error, InputError)]


def with_distinct_names(results: Sequence[Result], lines: Sequence[int]) -> list[Result]:
    """Chunks may reuse a function's name."""
    counts = Counter(result.name for result in results)
    return [
        replace(r, name=f"{r.name} (line {line})") if counts[r.name] > 1 else r
        for r, line in zip(results, lines, strict=True)
    ]
