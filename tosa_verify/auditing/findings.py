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
from tosa_verify.auditing.judging import SOURCE_FILE, Symptom
from tosa_verify.auditing.outcome import Finding
from tosa_verify.auditing.shrinking import Witness
from tosa_verify.ir import Spec
from tosa_verify.mlir import pipeline_flags
from tosa_verify.report.files import writing
from tosa_verify.report.wording import printable

_LONGEST_STEM = 120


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

    def counted(self) -> Iterable[tuple[Witness, int]]:
        return ((w, sum(_needs(w) <= case.features for case, _ in self.shown)) for w in self.witnesses)


def _key(witness: Witness) -> str:
    needs = f" [{', '.join(witness.case.description)}]" if _needs(witness) else ""
    return f"{witness.case.subject.name}: {witness.symptom.cause}{needs}"


def _header(witness: Witness, compiler: Compiler) -> list[str]:
    """The RUN line fails for as long as the fault is there."""
    case, symptom = witness.case, witness.symptom
    opt, *flags = (
        shlex.quote(word).replace("%", "%%")
        for word in (compiler.opt, *pipeline_flags(case.subject.pass_name, compiler.llvm))
    )
    run = f"RUN: {opt} %s {' '.join(flags)}"
    if symptom.kind in ("wrong value", "wrong shape", "illegal op"):
        spec = "" if case.spec == Spec() else f" --spec {case.spec.version}"
        run += f" --mlir-print-op-generic | tosa-verify check{spec} %s -"
    return [
        f"// {printable(line)}\n" for line in (run, _key(witness), f"LLVM {compiler.llvm}: {symptom.message}")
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


def save_finding(witness: Witness, cases: int, compiler: Compiler, folder: Path) -> Finding:
    case, symptom, header = witness.case, witness.symptom, _header(witness, compiler)
    needs = case.description if _needs(witness) else ()
    words = " ".join([case.subject.name, symptom.kind, *needs])
    path = _save(
        folder, "-".join(re.findall(r"\w+", words))[:_LONGEST_STEM], "".join([*header, witness.source])
    )
    found = symptom.result and symptom.result.counterexample
    if found and found.location and found.location.file == SOURCE_FILE:
        location = replace(found.location, file=str(path), line=found.location.line + len(header))
        found = replace(found, location=location)
    return Finding(
        _key(witness),
        case.subject.name,
        symptom.kind,
        symptom.message,
        needs,
        case.point,
        cases,
        str(path),
        rule=symptom.rule,
        counterexample=found,
    )
