"""Which symbols of a module a function or a global may use.

MLIR lets only a reference by name reach a private symbol; its own passes delete one that nothing names. A public
symbol can also be reached from outside the module, and so by any op whose effects are not known.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.func import is_call
from tosa_verify.dialects.memref import TRANSLATED
from tosa_verify.ir import Graph, Op, Opaque, OpaqueType
from tosa_verify.kernel.identity import makes_poison, reads_bits_of_nans
from tosa_verify.mlir import Module
from tosa_verify.mlir.attributes import quote
from tosa_verify.mlir.symbols import THE_RESOURCES, name_of, names_in


class Uses(NamedTuple):
    """The symbols in `names`, and with `any_public` also every other public symbol."""

    names: frozenset[str]
    any_public: bool = False


class Modules(NamedTuple):
    """A module and what a compiler made of it. `both_modules` works out the other fields."""

    source: Module
    target: Module
    public: frozenset[str]  # public in the source, or new in the target and public there
    public_functions: frozenset[str]  # those of the source that have a body
    by_short_name: Mapping[str, list[str]]  # `inner::f` is listed under "inner::f" and under "f"
    # Whether a function of the source may make poison, or read the bits of a NaN. No proof follows those across a call.
    has_poison_or_nan_bits: bool


def both_modules(source: Module, target: Module) -> Modules:
    homes = {name: module for module in (target, source) for name in module.names}
    public = frozenset(name for name, module in homes.items() if not module.symbol(name).is_private)
    by_short_name = defaultdict(list)
    for name in homes:
        for short in {name, name.removeprefix(homes[name].symbol(name).scope)}:
            by_short_name[short].append(name)
    ops = (op for function in source.functions.values() for op in function.ops)
    has_poison_or_nan_bits = any(makes_poison(op) or reads_bits_of_nans(op) for op in ops)
    return Modules(
        source,
        target,
        public,
        public.intersection(source.functions),
        dict(by_short_name),
        has_poison_or_nan_bits,
    )


def callee_of(op: Op, module: Module, scope: str) -> str | None:
    """The function that `op` calls, if it is a `func.call` in `scope` and that function has a body."""
    name = name_of(str(op.attributes.get("callee"))) if is_call(op) else None
    if name is None or scope + name not in module.functions or module.symbol(scope + name).scope != scope:
        return None
    return scope + name


def _named(modules: Modules, texts: Iterable[str]) -> Iterator[str]:
    """The symbols, of any scope, that these texts may refer to."""
    for text in texts:
        # Only its dialect knows whether an attribute such as `#test.blob<w>` refers to a resource.
        for name in names_in(text) | ({THE_RESOURCES} if "#" in text else set()):
            yield from modules.by_short_name.get(name, ())


def _texts(op: Op, skipped: str | None) -> Iterator[str]:
    """All in the op that may hold a name: what was not understood, and the name of a variable."""
    for key, value in op.attributes.items():
        if isinstance(value, Opaque) and key != skipped:
            yield value.text
        elif key == "name":
            yield quote(str(value))
    yield from (value.type.text for value in op.results if isinstance(value.type, OpaqueType))


def uses_of_symbol(modules: Modules, name: str) -> Uses:
    """What the source's symbol of this name may use."""
    if name in modules.source.functions:
        return uses_of_function(modules, modules.source.functions[name])
    symbol = modules.source.symbol(name)
    return Uses(frozenset(_named(modules, [symbol.text, *symbol.attributes.values()])) - {name})


def uses_of_function(modules: Modules, function: Graph) -> Uses:
    """`function` is one of the source, or that with its calls inlined."""
    symbol = modules.source.symbol(function.name)
    names = set(_named(modules, symbol.attributes.values())) - {function.name}
    any_public = False
    for op in (inner for outer in function.ops for inner in outer.walk()):
        callee = callee_of(op, modules.source, symbol.scope)
        texts = list(_texts(op, skipped="callee" if callee else None))
        names.update(_named(modules, texts), [callee] if callee else [])
        any_public |= not (op.name in BUILT_IN or op.name in TRANSLATED or callee)
        any_public |= any("@" in text for text in texts)
    return Uses(frozenset(names), any_public)


def reached_from(modules: Modules, roots: Iterable[str]) -> dict[str, str]:
    """The private symbols of the source that `roots` may use, directly or through other private symbols.

    Each comes with one of the roots that leads to it.
    """
    found: dict[str, str] = {}
    waiting = [(root, root) for root in roots]
    while waiting:
        name, root = waiting.pop()
        for used in sorted(uses_of_symbol(modules, name).names - modules.public):
            if used not in found:
                found[used] = root
                waiting.append((used, root))
    return found
