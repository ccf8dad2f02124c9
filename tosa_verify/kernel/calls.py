"""From proofs of single functions to a proof of a module.

The prover looks at one function. To it, a call or a read of a global is an opaque op: the same op on equal operands
gives equal results. That is true only if the callee or the global has kept its meaning as well. So the proof of a
function gives a `Kept`, which lists the symbols that it depends on. `link` then checks those lists all at once.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from tosa_verify.ir import Graph
from tosa_verify.kernel.identity import Identities, hides_content
from tosa_verify.kernel.rule import Rejected, require, rule
from tosa_verify.kernel.uses import Modules, Uses, reached_from, uses_of_function, uses_of_symbol
from tosa_verify.mlir.symbols import Symbol
from tosa_verify.results import (
    FINITE_OPERAND,
    INTERPOLATION,
    REAL_ARITHMETIC,
    REGROUPED_SUMS,
    SMALL_SIZES,
    WRAPPING_MAPS,
    WRAPPING_SUM,
    ZERO_SUM,
    Result,
    kind_of,
)

# The reliances that still hold when a function is called by another, since they are about values inside it. The
# others are about its arguments or results: a caller may pass an infinity, or divide by a zero of the other sign.
_SAFE_UNDER_A_CALL = frozenset(
    [
        REAL_ARITHMETIC,
        REGROUPED_SUMS,
        INTERPOLATION,
        FINITE_OPERAND,
        WRAPPING_SUM,
        WRAPPING_MAPS,
        SMALL_SIZES,
        ZERO_SUM,
    ]
)

# Attributes that only name or describe, or give the compiler a hint. No run depends on them.
_DESCRIPTIVE = frozenset(
    [
        "ml_program.identifier",
        "no_inline",
        "tf.entry_function",
        "tf.versions",
        "tf_saved_model.exported_names",
        "tf_saved_model.index_path",
        "tf_saved_model.semantics",
        "tfl.description",
        "tfl.metadata",
        "tfl.schema_version",
        "torch.debug_module_name",
        "tosa.description",
        "tosa.fbs_version",
        "tosa.target_env",
        "transform.with_named_sequence",
    ]
)
_ADDS_A_WRAPPER = "llvm.emit_c_interface"  # a second way to call the function, which callers may come to need


class Kept(NamedTuple):
    """The target's symbol `name` may replace the source's, if the same is true of all that it `uses`."""

    name: str
    uses: Uses
    relies_on: tuple[str, ...] = ()
    is_for_plain_values: bool = (
        False  # the proof does not cover poison, or the bits of a NaN, that go in or out
    )


def meaningful_attributes(symbol: Symbol) -> dict[tuple[str, str], str]:
    """Its attributes, and those of its arguments and results, on which a run may depend."""
    harmless = _DESCRIPTIVE | {_ADDS_A_WRAPPER}
    return {(place, key): text for (place, key), text in symbol.attributes.items() if key not in harmless}


@rule
def same_interface(old: Symbol, new: Symbol) -> None:
    """Other code may use `new` in the ways that it could use `old`.

    A public symbol stays public, and keeps its C wrapper. Each attribute stays as it is, unless it is known to be
    only descriptive: nothing here knows what `llvm.noundef` or a data layout means.
    """
    require(old.is_private or not new.is_private, "it was public, and is now private")
    wrapper = ("", _ADDS_A_WRAPPER)
    require(wrapper in new.attributes or wrapper not in old.attributes, f"it has lost {_ADDS_A_WRAPPER}")
    before, after = meaningful_attributes(old), meaningful_attributes(new)
    for place, key in sorted({*before, *after}):
        attribute = f"the attribute {key}" + (f" of {place}" if place else "")
        change = "added" if (place, key) not in before else "changed" if (place, key) in after else "dropped"
        require(
            before.get((place, key)) == after.get((place, key)),
            f"{attribute} was {change}, and what it means is not modelled",
        )


@rule
def same_symbol(modules: Modules, name: str, same_weights: bool) -> Kept:
    """A global, a declaration, a module's attributes or any other op is kept if its text is the same in both.

    All of its content must be in that text. With `same_weights`, constants whose elements are not in the file are
    known to be equal if their names are.
    """
    old, new = modules.source.symbols.get(name), modules.target.symbols.get(name)
    kind = (old or new or modules.source.symbol(name)).kind
    if kind == "builtin.module":  # it is not listed if it has no attributes
        old, new = old or Symbol(kind), new or Symbol(kind)
    require(old is not None, f"this {kind} is new, and what it does is not modelled")
    require(new is not None, f"the result has no {kind} of this name")
    assert old is not None and new is not None
    is_hidden = any(map(hides_content, (old.text, *meaningful_attributes(old).values())))
    require(same_weights or not is_hidden, f"this {kind} cannot be compared: its content is not in the file")
    require((old.kind, old.text) == (new.kind, new.text), f"this {kind} changed, and it is not modelled")
    same_interface(old, new)
    return Kept(name, uses_of_symbol(modules, name))


@rule
def proved_function(modules: Modules, source: Graph, target: Graph, result: Result) -> Kept:
    """A function is kept if the prover's `result` on its two bodies is a proof, and its interface is the same.

    The proof does not follow poison, or the bits of a NaN, through a call. So if the module may make poison or read
    such bits, a function that has changed must not use another function of the module.
    """
    require(result.verdict == "proved", "it is not proved")
    name, uses = source.name, uses_of_function(modules, source)
    same_interface(modules.source.symbol(name), modules.target.symbol(name))
    is_for_plain_values = modules.has_poison_or_nan_bits and Identities().of_graph(
        source
    ) != Identities().of_graph(target)
    calls_by_name = any(used in modules.source.functions for used in uses.names)
    may_call_another = uses.any_public and not modules.public_functions <= {name}
    require(
        not (is_for_plain_values and (calls_by_name or may_call_another)),
        "poison or the bits of a NaN may pass through a call, and that is not modelled",
    )
    return Kept(name, uses, result.relies_on, is_for_plain_values)


@rule
def usable(kept: Kept) -> None:
    """The proof of a symbol also holds inside the functions that use it.

    Each of its reliances must be one that is known to be safe under a call, and poison must not matter to it.
    """
    for reliance in kept.relies_on:
        require(kind_of(reliance) in _SAFE_UNDER_A_CALL, f"is proved only with the reliance that {reliance}")
    require(not kept.is_for_plain_values, "is not proved for poison, or for the bits of a NaN")


def why_unusable(kept: Kept) -> str | None:
    try:
        usable(kept)
    except Rejected as rejected:
        return rejected.reason
    return None


@rule
def link(modules: Modules, kept: Sequence[Kept]) -> dict[str, tuple[str, ...]]:
    """All the symbols in `kept` keep their meaning, if each uses only symbols that are in `kept` and `usable`.

    They may be recursive: by induction on the depth of calls, each run that returns gives the same result. Returns,
    for each symbol, its own reliances and those of all the symbols that it uses.
    """
    fit = {each.name for each in kept if why_unusable(each) is None}
    unfit_public = modules.public - fit
    for each in kept:
        require(each.uses.names <= fit, f"{each.name} uses a symbol that is not kept")
        require(
            not each.uses.any_public or unfit_public <= {each.name},
            f"{each.name} may use any public symbol, and one is not kept",
        )
    return _with_inherited_reliances(modules, kept)


def _with_inherited_reliances(modules: Modules, kept: Sequence[Kept]) -> dict[str, tuple[str, ...]]:
    # `users` is a graph along which reliances spread. None is a hub between the public symbols and the symbols that
    # may use any of them, which avoids an edge for each such pair.
    users: dict[str | None, list[str | None]] = {None: [each.name for each in kept if each.uses.any_public]}
    users |= {each.name: [None] if each.name in modules.public else [] for each in kept}
    for each in kept:
        for used in each.uses.names:
            users[used].append(each.name)
    found: dict[str | None, dict[str, None]] = {name: {} for name in users}
    found |= {each.name: dict.fromkeys(each.relies_on) for each in kept}
    for each in kept:
        waiting = [(user, reliance) for reliance in reversed(each.relies_on) for user in users[each.name]]
        while waiting:
            name, reliance = waiting.pop()
            if reliance not in found[name]:
                found[name][reliance] = None
                waiting += [(user, reliance) for user in users[name]]
    return {each.name: tuple(found[each.name]) for each in kept}


@rule
def hidden_by_callers(modules: Modules, linked: Mapping[str, object], names: Collection[str]) -> None:
    """The functions in `names` may be changed in any way, or dropped, since no run of the module can show it.

    They must be private, and each public symbol that reaches one must be proved, that is, in `linked`. The module
    must also have a public function. A module without one is a set of samples, as in a lit test, and each sample
    matters.
    """
    require(not names or bool(modules.public_functions), "the module has no public function")
    require(modules.public.isdisjoint(names), "a function is public")
    doubted = [name for name in modules.source.names if name in modules.public and name not in linked]
    require(reached_from(modules, doubted).keys().isdisjoint(names), "a caller is not proved")
