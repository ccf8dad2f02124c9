"""From the verdicts on single functions to those on a module.

This file only finds out which rules of `kernel/calls.py` apply, and words the reasons. It is not trusted.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from tosa_verify.checking.pairing import ModulePair, Pair
from tosa_verify.kernel import calls
from tosa_verify.kernel.calls import Kept
from tosa_verify.kernel.rule import Rejected
from tosa_verify.kernel.uses import Uses, both_modules, reached_from, uses_of_symbol
from tosa_verify.mlir.parse_ops import FUNCTION
from tosa_verify.results import Result

_INLINED = "it was checked with its calls inlined"
_TOO_LARGE = "with its calls inlined it would be too large to check"
_SCATTERED = "the functions of its module are spread over several modules in the result"
_RESPELLED = "If only its spelling differs, give the first file alone and the compiler (--opt)"


def _dependents(uses: Mapping[str, Uses], public: Collection[str], faulty: Collection[str]) -> dict[str, str]:
    """The symbols of `uses` that use a `faulty` one, directly or not. Each comes with the next on its way there."""
    users = defaultdict(list)
    for name, used in uses.items():
        for each in used.names:
            users[each].append(name)
    using_any_public = [name for name, used in uses.items() if used.any_public]
    found: dict[str, str] = {}
    waiting = list(faulty)
    for name in waiting:  # which grows
        affected = users.pop(name, [])
        if name in public:
            affected += [user for user in using_any_public if user != name]
            using_any_public = [user for user in using_any_public if user == name]
        for user in affected:
            if user not in found:
                found[user] = name
                waiting.append(user)
    return found


def _reference(name: str) -> str:
    return name if name.endswith(">") else f"@{name}"


def _withdrawn(result: Result, pair: Pair, reason: str, *, is_unsupported: bool = False) -> Result:
    return replace(
        result,
        verdict="unsupported" if is_unsupported else "unknown",
        reason=reason,
        relies_on=(),
        location=pair.source.location,
    )


class Linker:
    """The verdicts on one module. `results` has the prover's on each of its functions, taken alone."""

    def __init__(self, modules: ModulePair, results: Mapping[str, Result], spec: str) -> None:
        self._pair, self._spec = modules, spec
        self._modules = both_modules(modules.before, modules.after)
        self._pairs = {pair.source.name: pair for pair in modules.pairs}
        self._results = dict(results)
        self._too_large: Collection[str] = ()
        self._link()

    def _link(self) -> None:
        self._kept: dict[str, Kept] = {}
        self._doubts: dict[str, str] = {}  # why a symbol is not kept, where the prover's result does not say
        self._changed_interfaces: set[str] = set()
        names = list(dict.fromkeys([*self._pair.before.names, *self._pair.after.names]))
        for name in names:
            try:
                self._kept[name] = self._judgement(name)
            except Rejected as rejected:
                self._doubts[name] = rejected.reason
        faults = {name: fault for name in names if (fault := self._fault(name))}
        uses = {name: kept.uses for name, kept in self._kept.items()}
        for name, used in _dependents(uses, self._modules.public, faults).items():
            if used not in uses[name].names:
                verb = "has an op without a model, which may use"
            else:
                verb = "calls" if used in self._pairs else "uses"
            self._doubts[name] = f"it {verb} {_reference(used)}, which {faults.get(used, 'is not proved')}"
        sound = [kept for name, kept in self._kept.items() if name not in self._doubts]
        self._linked = calls.link(self._modules, sound)

    def _judgement(self, name: str) -> Kept:
        pair = self._pairs.get(name)
        if pair is None:
            return calls.same_symbol(self._modules, name, self._pair.same_weights)
        if pair.target is None:
            raise Rejected("the result has no function of this name")
        try:
            calls.same_interface(self._pair.before.symbol(name), self._pair.after.symbol(name))
        except Rejected:
            self._changed_interfaces.add(name)
            raise
        kept = calls.proved_function(self._modules, pair.source, pair.target, self._results[name])
        if self._pair.is_scattered and (kept.uses.names or kept.uses.any_public):
            raise Rejected(_SCATTERED)
        return kept

    def _fault(self, name: str) -> str | None:
        """What keeps others from using this symbol."""
        if name in self._kept:
            return calls.why_unusable(self._kept[name])
        if name in self._pairs:
            return "is not proved"
        is_new = name not in self._pair.before.symbols
        return "is new" if is_new else "changed, or cannot be compared"

    def inlined_pairs(self) -> dict[str, Pair]:
        """The public functions that may yet be decided with their calls inlined."""
        public = [name for name in self._pairs if name in self._modules.public and name not in self._linked]
        undecided = [
            name
            for name in public
            if self._results[name].verdict in ("proved", "unknown", "unsupported")
            and self._pairs[name].remark is None
            and name not in self._changed_interfaces
        ]
        if not undecided or self._pair.is_scattered:
            return {}
        from tosa_verify.search.inlining import Inliner  # most checks need none, and should start quickly

        inliner = Inliner(self._pair.before, self._pair.after)
        wanted = {name: self._pairs[name] for name in undecided if inliner.changes(name)}
        # A public function that fails is reported as it is. Its callers would only fail again, each more slowly.
        failed = [name for name in public if name not in wanted and self._results[name].verdict != "proved"]
        uses = {name: Uses(uses_of_symbol(self._modules, name).names) for name in self._pairs}
        for name in _dependents(uses, (), failed):
            wanted.pop(name, None)
        found = {}
        for name in sorted(wanted, key=inliner.size):
            pair = wanted[name]
            if pair.target and (both := inliner.inlined(pair.source, pair.target)):
                found[name] = replace(pair, source=both[0], target=both[1])
        self._too_large = wanted.keys() - found.keys()
        return found

    def take_inlined(self, pairs: Mapping[str, Pair], results: Mapping[str, Result]) -> None:
        """`results` are the prover's on the `inlined_pairs`."""
        for name, result in results.items():
            alone = self._results[name]
            self._pairs[name] = pairs[name]
            self._results[name] = replace(
                result,
                seconds=alone.seconds + result.seconds,
                notes=(*result.notes, _INLINED),
                unchanged=alone.unchanged and result.unchanged,
            )
        if results:
            self._link()

    def results(self) -> dict[str, Result]:
        """One for each function of the source, then one for each other symbol that is not known to be kept."""
        found = {name: self._with_calls(name) for name in self._pairs}
        if not self._doubts:
            return found
        roots = [name for name in self._pair.before.names if name in self._modules.public]
        used = reached_from(self._modules, roots)
        doubted = reached_from(self._modules, [name for name in roots if name not in self._linked])
        private = [name for name in found if name not in self._modules.public and name not in self._linked]
        found |= {name: self._private(name, found[name], used, doubted) for name in private}
        hidden = [name for name in private if found[name].verdict == "proved"]
        calls.hidden_by_callers(self._modules, self._linked, hidden)
        others = [name for name in self._doubts if name not in found and self._is_reported(name, used)]
        return found | {name: self._other(name) for name in others}

    def _with_calls(self, name: str) -> Result:
        result = self._results[name]
        if name in self._linked:
            return replace(result, relies_on=self._linked[name])
        if name in self._too_large:
            result = replace(result, notes=(*result.notes, _TOO_LARGE))
        if result.verdict != "proved":
            return result
        is_unsupported = name in self._changed_interfaces
        return _withdrawn(result, self._pairs[name], self._doubts[name], is_unsupported=is_unsupported)

    def _private(
        self, name: str, result: Result, used: Collection[str], doubted: Mapping[str, str]
    ) -> Result:
        """A pass may fit a private function to its callers, so only they can prove or refute it."""
        pair, found = self._pairs[name], result.counterexample
        if found is not None:
            result = replace(
                _withdrawn(result, pair, "taken alone it differs"),
                counterexample=None,
                local_counterexample=found,
                obligations=tuple(
                    replace(each, verdict="unknown") if each.verdict == "refuted" else each
                    for each in result.obligations
                ),
            )
        if self._pair.failure:
            return replace(result, reason=self._pair.failure) if found else result
        if result.verdict in ("invalid", "vacuous"):
            return result
        if not self._modules.public_functions:
            why = "the module has no public function. Make it public to have it judged by itself"
        elif name in doubted:
            why = f"{_reference(doubted[name])}, which leads to it, is not proved"
        elif name not in used and found is not None and found.kind == "illegal":
            why = "no public function calls it"  # an illegal op may keep the whole module from compiling
        else:
            change = "taken alone it differs" if found else "taken alone it is not proved"
            change = "it is gone" if pair.target is None else change
            callers = "each one that leads to it is proved" if name in used else "none leads to it"
            note = f"{change}, but a private function is judged through the public ones, and {callers}"
            return Result(
                name, "proved", seconds=result.seconds, spec=self._spec, stage=result.stage, notes=(note,)
            )
        if found is None:
            return result
        return replace(
            result, reason=f"{result.reason}, but a pass may fit a private function to its callers, and {why}"
        )

    def _is_reported(self, name: str, used: Collection[str]) -> bool:
        """Whether a symbol that is no function of the source, and is not linked, gets a result of its own."""
        old, new = self._pair.before.symbols.get(name), self._pair.after.symbols.get(name)
        if name in self._kept or (self._pair.failure and self._pairs):
            return False  # another result has the cause
        if old is None:  # what has a name does nothing until it is used, and its users have results
            return name.endswith(">") and not self._pair.is_scattered
        if name in used or not old.is_private:
            return True
        # A pass may drop a private symbol that nothing uses, and a declaration does nothing by itself.
        return new is not None and old.kind != FUNCTION and old.text != new.text

    def _other(self, name: str) -> Result:
        symbol = self._pair.before.symbols.get(name) or self._pair.after.symbols[name]
        reason, new = self._pair.failure or self._doubts[name], self._pair.after.symbols.get(name)
        if self._pair.may_be_respelled and new is not None and new.text != symbol.text:
            reason = f"{reason}. {_RESPELLED}"
        return Result(
            name,
            "unknown" if self._pair.failure else "unsupported",
            reason=reason,
            location=symbol.location,
            spec=self._spec,
            stage=self._pair.stage,
        )
