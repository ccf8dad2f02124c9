"""Pairs the functions of two files by name, and weighs what a function's verdict owes to others."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tosa_verify.checking.identity import hides_content, is_pure
from tosa_verify.errors import InputError
from tosa_verify.ir import Graph, Op, Opaque
from tosa_verify.mlir import Module
from tosa_verify.results import FINITE_INPUTS, Result

# A plain name, or a quoted one.
_SYMBOL = re.compile(r'@"[^"]*+"|[\w$.]++')


@dataclass(frozen=True, slots=True)
class Pair:
    """One function to check. Without a `target`, `remark` says why there is none.

    `group` is shared by the functions that can call each other, and `strangers` names what else they could
    refer to that is not the same in both programs; None if that is anything at all. `relayed` names the
    functions that the module's other ops refer to, and that it may reach through those.
    """

    source: Graph
    target: Graph | None
    group: int
    remark: str | None = None
    strangers: frozenset[str] | None = frozenset()
    relayed: str = ""
    stage: str | None = None
    step: int = 0  # the position of `stage`, since a pipeline may repeat a pass


def unreadable(error: InputError, spec: str) -> Result:
    name = f"the text at line {error.location.line}" if error.location else "unreadable text"
    return Result(name, "invalid", reason=str(error), location=error.location, spec=spec)


def pair_module(before: Module, after: Module, group: int) -> list[Pair]:
    added = frozenset(after.functions) - frozenset(before.functions)
    around = " ".join(before.surroundings)
    is_same = sorted(before.surroundings) == sorted(after.surroundings) and not hides_content(around)
    strangers = added if is_same else None
    names = {name.rpartition("::")[2] for name in (*before.functions, *added)}
    relayed = " ".join(word for word in set(_SYMBOL.findall(around)) if word in names or word[0] == "@")
    return [
        Pair(
            graph,
            after.functions.get(name),
            group,
            None if name in after.functions else "the result has no function of this name",
            strangers,
            relayed,
        )
        for name, graph in before.functions.items()
    ]


def pair_files(
    before: Sequence[Module | InputError], after: Sequence[Module | InputError], spec: str
) -> list[Pair | Result]:
    """Chunk by chunk where both have as many; else each function with the next one of its name."""
    items: list[Pair | Result] = []
    if len(before) == len(after):
        for group, (old, new) in enumerate(zip(before, after, strict=True)):
            if isinstance(old, Module) and isinstance(new, Module):
                items += pair_module(old, new, group)
            else:
                items += [unreadable(error, spec) for error in (old, new) if isinstance(error, InputError)][
                    :1
                ]
        return items
    homes: dict[str, deque[tuple[Module, str]]] = defaultdict(deque)
    for module in after:
        for name in module.functions if isinstance(module, Module) else ():
            assert isinstance(module, Module)
            # Older tools print the chunks' modules one after the other, which numbers their functions.
            homes[re.sub(r"^\d+::", "", name)].append((module, name))
    for group, old in enumerate(before):
        if isinstance(old, InputError):
            items.append(unreadable(old, spec))
            continue
        found = {name: homes[name].popleft() for name in old.functions if homes[name]}
        modules = {id(module): module for module, _ in found.values()}
        surroundings = tuple(text for module in modules.values() for text in module.surroundings)
        functions = {
            name: graph
            for module in modules.values()
            for name, graph in module.functions.items()
            if name not in old.functions
        }
        functions |= {name: module.functions[own] for name, (module, own) in found.items()}
        pairs = pair_module(old, Module(functions, surroundings), group)
        # Spread over several modules, a function may call a namesake of the one that was checked.
        items += [replace(pair, strangers=None) for pair in pairs] if len(modules) > 1 else pairs
    return items + [unreadable(error, spec) for error in after if isinstance(error, InputError)]


def _references(pair: Pair) -> str | None:
    """The text in which its ops could name a function, a global or a resource; None if none of them can."""
    referring = [inner for op in pair.source.ops if _may_refer(op) for inner in op.walk()]
    texts = (str(value) for op in referring for value in op.attributes.values())
    return " ".join([pair.relayed, *texts]) if referring else None


def _may_refer(op: Op) -> bool:
    values = (value for inner in op.walk() for value in inner.attributes.values())
    return not is_pure(op) or any(isinstance(value, Opaque) and "#" in value.text for value in values)


def _with_callees(pair: Pair, text: str, result: Result, others: Mapping[str, Result]) -> Result:
    """A proved function's result, given those of the functions that `text` may name."""
    callees = {name: other for name, other in others.items() if _mentions(text, name)}
    doubted = [name for name, other in callees.items() if other.verdict != "proved"]
    doubted += [name for name in sorted(pair.strangers or ()) if _mentions(text, name)]
    # The function's own inputs are finite, but what it passes on need not be.
    finite = [name for name, other in callees.items() if FINITE_INPUTS in other.relies_on]
    if doubted:
        reason = f"it refers to @{doubted[0]}, which is not proved"
    elif pair.strangers is None:
        reason = "the module's globals changed, or their content is not in the file"
    elif finite:
        reason = f"it refers to @{finite[0]}, which is proved only for finite inputs"
    else:
        relied = (reliance for each in (result, *callees.values()) for reliance in each.relies_on)
        return replace(result, relies_on=tuple(dict.fromkeys(relied)))
    return replace(result, verdict="unknown", reason=reason, relies_on=())


def weigh_calls(pairs: Sequence[Pair], results: Sequence[Result]) -> list[Result]:
    """An unchanged call proves nothing unless the function called is proved too."""
    weighed = list(results)
    texts = [_references(pair) for pair in pairs]
    changed = True
    while changed:
        changed = False
        groups: dict[tuple[int, int], dict[str, Result]] = defaultdict(dict)
        for pair, result in zip(pairs, weighed, strict=True):
            if result.verdict != "proved" or result.relies_on:
                groups[pair.group, pair.step][pair.source.name] = result
        for position, (pair, text) in enumerate(zip(pairs, texts, strict=True)):
            result = weighed[position]
            if text is not None and result.verdict == "proved":
                weighed[position] = _with_callees(pair, text, result, groups[pair.group, pair.step])
                changed |= weighed[position] != result
    return weighed


def _mentions(text: str, function: str) -> bool:
    name = function.rpartition("::")[2]
    if not re.fullmatch(r"[A-Za-z_][\w$.]*", name, re.ASCII):
        return '@"' in text  # a quoted name may be spelt in many ways
    if re.search(r'@"[^"\\]*+\\', text):  # with an escape, it may spell any name
        return True
    return re.search(rf"(?<![\w$.]){re.escape(name)}(?![\w$.])", text) is not None


def with_distinct_names(results: Sequence[Result], lines: Sequence[int]) -> list[Result]:
    """Chunks may reuse a function's name."""
    counts = Counter(result.name for result in results)
    return [
        replace(r, name=f"{r.name} (line {line})") if counts[r.name] > 1 else r
        for r, line in zip(results, lines, strict=True)
    ]
