"""Groups symptoms by cause, and writes one reproducer for each cause."""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from tosa_verify.auditing.cases import Case
from tosa_verify.auditing.compiler import Compiler
from tosa_verify.auditing.judging import SOURCE_FILE, Symptom, general
from tosa_verify.auditing.outcome import Finding
from tosa_verify.auditing.shrinking import Witness
from tosa_verify.ir import Spec
from tosa_verify.mlir import pipeline_flags
from tosa_verify.report.files import writing
from tosa_verify.report.wording import printable

_LONGEST_STEM = 120
_ILL_FORMED = {"illegal op", "wrong shape", "verifier failure"}


def _needs(witness: Witness) -> frozenset[str]:
    """The same op or attribute is the same drift, whichever cases show it."""
    return frozenset() if witness.symptom.kind == "drift" else witness.case.features


@dataclass
class Group:
    """The cases of one subject that show one symptom.

    A shrunk case accounts for every case that has its features. Each that is left is shrunk in its turn.
    """

    shown: list[tuple[Case, Symptom]] = field(default_factory=list)
    witnesses: list[Witness] = field(default_factory=list)
    _tried: set[object] = field(default_factory=set)

    def take_unexplained(self) -> tuple[Case, Symptom] | None:
        left = [
            (case, symptom)
            for case, symptom in self.shown
            if case.identity not in self._tried and not self.explains(case)
        ]
        if not left:
            return None
        # Attributes come off quickly. Among equals, the earlier case has fewer coincidences.
        chosen = min(left, key=lambda pair: (len(pair[0].open_axes), len(pair[0].variant.lineage)))
        self._tried.add(chosen[0].identity)
        return chosen

    def explains(self, case: Case) -> bool:
        return any(_needs(witness) <= case.features for witness in self.witnesses)

    def add(self, witness: Witness) -> None:
        if not any(_needs(known) <= _needs(witness) for known in self.witnesses):
            self.witnesses = [
                *(known for known in self.witnesses if not _needs(witness) < _needs(known)),
                witness,
            ]


def _is_consequence(witness: Witness, of: Witness) -> bool:
    """A wrong size shows in several ways, by which other sizes are static or broadcast.

    Other attributes may lead to other code, so they must be the same. What the verifier rejects is often a
    fault that stands in front of another, so there the same op must break the same condition.
    """
    kinds = {witness.symptom.kind, of.symptom.kind}
    broken = {
        found and (found.op, general(found.message))
        for found in (witness.symptom.counterexample, of.symptom.counterexample)
    }
    attributes = [
        {feature for feature in case.attribute_features if feature not in case.template.flags}
        for case in (witness.case, of.case)
    ]
    return (
        witness.case.subject == of.case.subject
        and kinds <= _ILL_FORMED
        and ("verifier failure" not in kinds or (len(broken) == 1 and None not in broken))
        and _needs(of) <= _needs(witness)
        and attributes[0] == attributes[1]
    )


@dataclass
class Cause:
    """`witnesses` has several where any one of several dynamic sizes brings the same symptom about."""

    witnesses: list[Witness]
    cases: set[object]

    def absorb(self, witness: Witness, cases: set[object]) -> bool:
        if not any(_is_consequence(witness, known) for known in self.witnesses):
            if not _is_alternative(witness, self.witnesses[0]):
                return False
            self.witnesses.append(witness)
        self.cases |= cases
        return True

    @property
    def needs(self) -> tuple[str, ...]:
        first = self.witnesses[0]
        if len(self.witnesses) == 1:
            return first.case.description if _needs(first) else ()
        any_one = _either(feature for each in self.witnesses for feature in _open(each))
        return (any_one, *(feature for feature in first.case.description if feature not in _open(first)))

    @property
    def key(self) -> str:
        first = self.witnesses[0]
        needs = f" [{', '.join(self.needs)}]" if self.needs else ""
        return f"{first.case.subject.name}: {first.symptom.cause}{needs}"


def _open(witness: Witness) -> set[str]:
    return set(map(witness.case.axis_feature, witness.case.open_axes))


def _either(features: Iterable[str]) -> str:
    """Such as "dynamic input batch/channels or dynamic result batch"."""
    split = sorted(feature.rsplit(" ", 1) for feature in features)
    by_tensor = itertools.groupby(split, key=lambda words: words[0])
    return " or ".join(f"{tensor} {'/'.join(axis for _, axis in axes)}" for tensor, axes in by_tensor)


def _is_alternative(witness: Witness, to: Witness) -> bool:
    traits = [
        (each.case.subject, each.symptom.cause, _needs(each) - _open(each), len(_open(each)))
        for each in (witness, to)
    ]
    return traits[0] == traits[1] and len(_open(witness)) == 1


def causes(groups: Iterable[Group]) -> list[Cause]:
    found = [(witness, group) for group in groups for witness in group.witnesses]
    found.sort(key=lambda pair: (len(_needs(pair[0])), pair[0].symptom.cause, pair[0].case.description))
    known: list[Cause] = []
    for witness, group in found:
        cases: set[object] = {case.identity for case, _ in group.shown if _needs(witness) <= case.features}
        if not any(cause.absorb(witness, cases) for cause in known):
            known.append(Cause([witness], cases))
    return known


def _header(cause: Cause, compiler: Compiler) -> list[str]:
    """The RUN line fails for as long as the fault is there."""
    case, symptom = cause.witnesses[0].case, cause.witnesses[0].symptom
    opt, *flags = (
        shlex.quote(word).replace("%", "%%")
        for word in (compiler.opt, *pipeline_flags(case.subject.pass_name, compiler.llvm))
    )
    run = f"RUN: {opt} %s {' '.join(flags)}"
    if symptom.kind in ("wrong value", "wrong shape", "illegal op"):
        spec = "" if case.spec == Spec() else f" --spec {case.spec.version}"
        run += f" --mlir-print-op-generic | tosa-verify check{spec} %s -"
    return [
        f"// {printable(line)}\n" for line in (run, cause.key, f"LLVM {compiler.llvm}: {symptom.message}")
    ]


def _save(folder: Path, stem: str, text: str) -> Path:
    """A file that already holds the text serves. No other is overwritten."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            path = folder / f"{stem}{f'-{number}' * (number > 1)}.mlir"
            try:
                with path.open("xb") as stream:
                    stream.write(text.encode())
            except FileExistsError:
                if not path.is_file() or path.read_bytes() != text.encode():
                    continue
            break
    return path


def save_finding(cause: Cause, compiler: Compiler, folder: Path) -> Finding:
    witness, header = cause.witnesses[0], _header(cause, compiler)
    case, symptom = witness.case, witness.symptom
    words = re.findall(r"\w+", " ".join([case.subject.name, symptom.kind, *sorted(_needs(witness))]))
    path = _save(folder, "-".join(words)[:_LONGEST_STEM], "".join([*header, witness.source]))
    found = symptom.counterexample
    if found and found.location and found.location.file == SOURCE_FILE:
        location = replace(found.location, file=str(path), line=found.location.line + len(header))
        found = replace(found, location=location)
    return Finding(
        cause.key,
        case.subject.name,
        symptom.kind,
        symptom.message,
        cause.needs,
        case.point,
        len(cause.cases),
        str(path),
        rule=symptom.rule,
        counterexample=found,
    )
