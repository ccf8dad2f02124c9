"""Groups witnesses, so that one mistake is one finding. It goes by symptoms, and never sees the compiler's source."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tosa_verify.auditing.baseline import Baseline
from tosa_verify.auditing.explaining import type_features
from tosa_verify.auditing.outcome import ILL_FORMED, MISCOMPILED, Kind
from tosa_verify.auditing.shrinking import Witness, conversion
from tosa_verify.dialects import BUILT_IN
from tosa_verify.generating.builder import ARRANGEMENT, element_of
from tosa_verify.generating.choices import DYNAMIC, RARE, SOURCE, TYPE
from tosa_verify.ir import ElementType
from tosa_verify.ir.opdefs import OpDef
from tosa_verify.mlir.passes import FOLDING

_ODD_TYPES = frozenset({"quantised", "unsigned"})


@dataclass
class Cause:
    """`witness` is the simplest. `keys` has its key, and then those of the other witnesses."""

    witness: Witness
    accepted: bool
    keys: list[str]


def _class_of(element: ElementType) -> str:
    return "quantised" if element.quantization else "unsigned" if element.kind == "uint" else element.name


def _declaration(opdef: OpDef, kind: Kind) -> object:
    """Ops that are declared alike tend to share their code. A crash seldom depends on an attribute's name."""
    operands = tuple(port.name for port in opdef.operands)
    return (operands, opdef.required) if kind != "crash" else bool(opdef.regions) or operands


@dataclass(frozen=True, slots=True)
class _Traits:
    """What is left of a witness without the names of its ops, operands and axes."""

    witness: Witness
    signature: str
    needs: frozenset[str]
    rare: frozenset[str]
    declarations: tuple[object, ...]

    @classmethod
    def of(cls, witness: Witness) -> _Traits:
        sample, signature = witness.sample, witness.symptom.signature
        values = (value for op in sample.graph.ops for value in (*op.operands, *op.results))
        odd = _ODD_TYPES & {_class_of(element_of(value)) for value in values}
        needs, rare = set(odd), set()
        for step in sample.steps if witness.needs else ():
            signature = signature.replace(step.op, "the op")
            for choice, feature in step.features.items():
                topic = step.topics.get(choice)
                rare.update([feature] * (topic == RARE))
                if topic != ARRANGEMENT and not (topic == TYPE and odd):
                    needs.add(topic if topic in (DYNAMIC, RARE, SOURCE) else feature)
        declarations = tuple(
            _declaration(BUILT_IN[op], witness.symptom.kind) if op in BUILT_IN else op for op in sample.ops
        )
        return cls(witness, re.sub(r"[0-9]+", "", signature), frozenset(needs), frozenset(rare), declarations)

    def accounts_for(self, other: _Traits) -> bool:
        witness, other_witness = self.witness, other.witness
        kind, kinds = witness.symptom.kind, {witness.symptom.kind, other_witness.symptom.kind}
        is_alike = len(kinds) == 1 and self.signature == other.signature
        is_alike &= conversion(witness.sample, witness.symptom) == conversion(
            other_witness.sample, other_witness.symptom
        )
        if (
            witness.stage.pass_name != other_witness.stage.pass_name
        ):  # most passes run the ops' folders on the way
            is_same = (
                is_alike and witness.sample.ops == other_witness.sample.ops and self.needs <= other.needs
            )
            return is_same and witness.stage.passes == FOLDING.passes
        if witness.stage.drops_signs and kinds == {"wrong value"}:  # it does the same to each op
            return True
        # A wrong size trips one check or another, by which other sizes are static or broadcast.
        follows = is_alike or (kinds <= ILL_FORMED and witness.needs <= other_witness.needs)
        if follows and witness.sample.ops == other_witness.sample.ops and self.needs <= other.needs:
            return True
        # Building a malformed op may also crash.
        is_broken = bool(self.needs) and kinds <= {"crash", "verifier failure"}
        shares_needs = self.needs <= other.needs or self.needs & other.needs & _ODD_TYPES
        if is_broken and shares_needs and witness.sample.ops == other_witness.sample.ops:
            return True
        # So may one rare feature, or one message of the verifier, whatever else brings it out.
        is_one_path = self.rare & other.rare or (is_alike and kind == "verifier failure")
        if is_one_path and witness.sample.ops == other_witness.sample.ops and kinds <= ILL_FORMED | {"crash"}:
            return True
        # The fault of one op may surface in the op that follows it.
        is_inside = len(witness.sample.ops) < len(other_witness.sample.ops) and {*witness.sample.ops} <= {
            *other_witness.sample.ops
        }
        if is_inside and kinds <= MISCOMPILED and self.needs and self.needs <= other.needs:
            return True
        # A malformed op may crash whichever op reads it.
        if (
            kinds == {"crash"}
            and len(witness.sample.ops) > 1
            and witness.sample.ops[0] in other_witness.sample.ops
        ):
            return bool(self.needs) and self.needs <= other.needs
        # The same branch may be wrong for several types.
        if (
            is_alike
            and witness.sample.ops == other_witness.sample.ops
            and all(map(type_features, (witness.sample, other_witness.sample)))
        ):
            untyped = [each.needs - type_features(each.sample) for each in (witness, other_witness)]
            if untyped[0] == untyped[1]:
                return True
        # One rewrite deals with a chain of ops, so its faults with a feature in common are one.
        if (
            witness.sample.ops == other_witness.sample.ops
            and len(witness.sample.ops) > 1
            and kinds <= MISCOMPILED
        ):
            return bool(witness.needs & other_witness.needs)
        if len(kinds) > 1 or kind == "drift" or self.needs != other.needs:
            return False
        if kind in ("wrong value", "crash", "hang"):
            return is_alike and (self.declarations == other.declarations or bool(self.needs & _ODD_TYPES))
        return (
            is_alike or bool(self.needs & _ODD_TYPES) or (kind == "verifier failure" and len(self.needs) > 1)
        )


def without_consequent_drift(witnesses: Mapping[str, Witness]) -> dict[str, Witness]:
    """A pass that mistakes a dynamic size also departs from its rule where the mistake happens to do no harm."""
    mistaken = {
        (each.subject, feature)
        for each in witnesses.values()
        if each.symptom.kind in ILL_FORMED
        for step in each.sample.steps
        for choice, feature in step.features.items()
        if step.topics.get(choice) == DYNAMIC
    }
    return {
        key: each
        for key, each in witnesses.items()
        if each.symptom.kind != "drift"
        or not any((each.subject, feature) in mistaken for feature in each.sample.features)
    }


def _rank(witness: Witness) -> tuple[int, ...]:
    stage = witness.stage
    has_options = stage.passes != stage.pass_name
    return stage.passes != FOLDING.passes, len(witness.sample.steps), has_options, len(witness.needs)


def causes(witnesses: Mapping[str, Witness], baseline: Baseline) -> list[Cause]:
    """What the baseline accepts is kept apart from what it does not, so that it hides nothing new."""
    traits = {key: _Traits.of(witness) for key, witness in witnesses.items()}
    found: list[Cause] = []
    for key in sorted(witnesses, key=lambda key: (*_rank(witnesses[key]), key)):
        accepted = bool(baseline.accepting(witnesses[key]))
        for cause in found:
            if cause.accepted == accepted and any(
                traits[each].accounts_for(traits[key]) for each in cause.keys
            ):
                cause.keys.append(key)
                break
        else:
            found.append(Cause(witnesses[key], accepted, [key]))
    return found
