"""Pairs the functions of two files by name, and weighs what a function's verdict owes to others."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from tosa_verify.errors import InputError
from tosa_verify.ir import Graph, Op, Opaque, TensorType
from tosa_verify.ir.opdefs import OPDEFS
from tosa_verify.kernel.identity import Identities, hides_content, is_pure, makes_poison
from tosa_verify.mlir import Module
from tosa_verify.results import FINITE_INPUTS, NO_EMPTY_TENSORS, ONE_ZERO, UNWRITTEN, Result


@dataclass(frozen=True, slots=True)
class Pair:
    """One function to check. Without a `target`, `remark` says why there is none."""

    source: Graph
    target: Graph | None
    group: int  # shared by the functions that can call each other
    remark: str | None = None
    added: frozenset[str] = frozenset()  # the functions that only the second program has
    same_globals: bool = True  # whether all that is not a function is the same in both programs
    same_weights: bool = False  # whether elided constants of one name are known to be the same
    stage: str | None = None
    step: int = 0  # the position of `stage`, since a pipeline may repeat a pass
    unused: int = 0  # how many of the results, at the end, are values that the function never used
    listings: Mapping[str, str] = field(default_factory=dict)  # the compiler's outputs, by their names
    is_private: bool = False


def unreadable(error: InputError, spec: str) -> Result:
    name = f"the text at line {error.location.line}" if error.location else "unreadable text"
    return Result(name, "invalid", reason=str(error), location=error.location, spec=spec)


def pair_module(before: Module, after: Module, group: int) -> list[Pair]:
    added = frozenset(after.functions) - frozenset(before.functions)
    hidden = any(map(hides_content, before.surroundings))
    same_globals = sorted(before.surroundings) == sorted(after.surroundings) and not hidden
    return [
        Pair(
            graph,
            after.functions.get(name),
            group,
            None if name in after.functions else "the result has no function of this name",
            added,
            same_globals,
            is_private=name in before.private,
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
            number, _, rest = name.partition("::")
            homes[rest if rest and number.isdigit() else name].append((module, name))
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
        items += [replace(pair, same_globals=False) for pair in pairs] if len(modules) > 1 else pairs
    return items + [unreadable(error, spec) for error in after if isinstance(error, InputError)]


def _opaque_texts(op: Op) -> Iterator[str]:
    """All that was not understood in its attributes, where a symbol (@) or a dialect's attribute (#) may be."""
    return (value.text for value in op.attributes.values() if isinstance(value, Opaque))


def _looks_outside(op: Op) -> bool:
    """Whether what it does may depend on anything but its operands."""
    texts = (text for inner in op.walk() for text in _opaque_texts(inner))
    return not is_pure(op) or any("@" in text or "#" in text for text in texts)


def _callees(source: Graph, functions: Collection[str]) -> set[str] | None:
    """The `functions` that it calls by name; None if it may reach any of them.

    No text is searched for names. Unless an op is a plain call, or surely calls nothing, it may call all.
    """
    # A quoted name may hold "::" itself, so any of these may be the function's scope.
    scopes = list(itertools.accumulate(["", *(f"{part}::" for part in source.name.split("::")[:-1])]))
    callees: set[str] = set()
    for op in (inner for outer in source.ops if _looks_outside(outer) for inner in outer.walk()):
        symbol = str(op.attributes.get("callee", ""))
        names = [scope + symbol[1:] for scope in scopes]
        if (
            op.name == "func.call"
            and symbol[:1] == "@"
            and symbol[1:].isidentifier()
            and names[-1] in functions
        ):
            callees.update(name for name in names if name in functions)
        elif (op.name not in OPDEFS and not is_pure(op)) or any("@" in text for text in _opaque_texts(op)):
            return None
    return callees


def _may_pass_no_elements(source: Graph) -> bool:
    """A callee is proved only for arguments that have some."""
    calls = (inner for op in source.ops for inner in op.walk() if inner.name == "func.call")
    types = (value.type for call in calls for value in call.operands if value not in source.inputs)
    return any(
        isinstance(kind, TensorType) and (not kind.is_static or 0 in (kind.shape or ())) for kind in types
    )


def _with_callees(
    pair: Pair, callees: set[str] | None, result: Result, others: Mapping[str, Result]
) -> Result:
    """A proved function's result, given those of the module's functions that are not proved outright."""
    reached = {name: other for name, other in others.items() if callees is None or name in callees}
    doubted = [name for name, other in reached.items() if other.verdict != "proved"]
    doubted += sorted(pair.added) if callees is None else []
    # The function's own inputs are finite, but what it passes on need not be.
    finite = [name for name, other in reached.items() if FINITE_INPUTS in other.relies_on]
    # Its results may hold the other zero, which the caller can tell apart by dividing.
    either_zero = [name for name, other in reached.items() if ONE_ZERO in other.relies_on]
    # Two of its results may have held the same garbage.
    unwritten = [name for name, other in reached.items() if UNWRITTEN in other.relies_on]
    calls = "it has an op without a model, which may call" if callees is None else "it calls"
    if doubted:
        reason = f"{calls} @{doubted[0]}, which is not proved"
    elif not pair.same_globals:
        reason = "the module's globals changed, or their content is not in the file"
    elif finite:
        reason = f"{calls} @{finite[0]}, which is proved only for finite inputs"
    elif either_zero:
        reason = f"{calls} @{either_zero[0]}, which is proved only up to the sign of a zero"
    elif unwritten:
        reason = f"{calls} @{unwritten[0]}, which returns elements that it never writes"
    else:
        relied = [reliance for each in (result, *reached.values()) for reliance in each.relies_on]
        relied += [NO_EMPTY_TENSORS] * _may_pass_no_elements(pair.source)
        return replace(result, relies_on=tuple(dict.fromkeys(relied)))
    return replace(result, verdict="unknown", reason=reason, relies_on=(), location=pair.source.location)


def _doubt_poison(
    pairs: Sequence[Pair],
    functions: Mapping[str, int],
    callers: Mapping[int, set[str] | None],
    results: list[Result],
) -> None:
    """Poison may pass through calls, unless the pass left caller and callees as they were."""

    @cache
    def is_changed(n: int) -> bool:
        source, target = pairs[n].source, pairs[n].target
        return target is None or Identities().of_graph(source) != Identities().of_graph(target)

    for n, callees in callers.items():
        reached = {n, *(m for name, m in functions.items() if callees is None or name in callees)}
        has_bodies = len(reached) > 1 or pairs[n].source.name in (callees or ())
        if results[n].verdict == "proved" and has_bodies and any(map(is_changed, reached)):
            reason = "poison may pass through a call, and that is not modelled"
            results[n] = replace(results[n], verdict="unknown", reason=reason, relies_on=())


def _used_inputs(graph: Graph) -> list[bool]:
    used = {*graph.outputs, *(value for op in graph.ops for value in op.uses())}
    return [value in used for value in graph.inputs]


def _unless_specialised(pair: Pair, result: Result) -> Result:
    """For a function that is called. A pass may fit a private one to its callers, which is then no fault."""
    source, target = pair.source, pair.target
    if result.verdict != "refuted" or not pair.is_private or target is None:
        return result
    if (len(source.inputs), len(source.outputs)) == (len(target.inputs), len(target.outputs)) and all(
        new or not old for old, new in zip(_used_inputs(source), _used_inputs(target), strict=True)
    ):
        return result
    reason = "it differs, but it is private and has lost an argument or a result, which its callers may allow"
    local = result.counterexample
    return replace(result, verdict="unknown", reason=reason, counterexample=None, local_counterexample=local)


def weigh_calls(pairs: Sequence[Pair], results: Sequence[Result]) -> list[Result]:
    """An unchanged call proves nothing unless the function called is proved too."""
    weighed = list(results)
    modules: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)
    for position, pair in enumerate(pairs):
        modules[pair.group, pair.step][pair.source.name] = position
    for functions in modules.values():
        callers = {
            n: _callees(pairs[n].source, functions)
            for n in functions.values()
            if any(map(_looks_outside, pairs[n].source.ops))
        }
        for name in set().union(*(functions if callees is None else callees for callees in callers.values())):
            weighed[functions[name]] = _unless_specialised(pairs[functions[name]], weighed[functions[name]])
        # Each function is proved for arguments, and results of calls, that are not poison.
        if any(makes_poison(op) for n in functions.values() for op in pairs[n].source.ops):
            _doubt_poison(pairs, functions, callers, weighed)
        changed = bool(callers)
        while changed:
            now = {name: weighed[n] for name, n in functions.items()}
            others = {
                name: other for name, other in now.items() if other.verdict != "proved" or other.relies_on
            }
            for n, callees in callers.items():
                if weighed[n].verdict == "proved":
                    weighed[n] = _with_callees(pairs[n], callees, weighed[n], others)
            changed = any(weighed[n] != now[name] for name, n in functions.items())
    return weighed


def with_distinct_names(results: Sequence[Result], lines: Sequence[int]) -> list[Result]:
    """Chunks may reuse a function's name."""
    counts = Counter(result.name for result in results)
    return [
        replace(r, name=f"{r.name} (line {line})") if counts[r.name] > 1 else r
        for r, line in zip(results, lines, strict=True)
    ]
