"""The file that lists the findings which a project knows of."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from tosa_verify.auditing.judging import NOT_FINITE, ON_NAN
from tosa_verify.auditing.outcome import ILL_FORMED, MISCOMPILED
from tosa_verify.auditing.shrinking import Witness
from tosa_verify.auditing.subjects import Subject
from tosa_verify.errors import InputError
from tosa_verify.mlir.passes import FOLDING
from tosa_verify.report import records
from tosa_verify.report.files import check_destinations, write_text

_KEY = re.compile(r"[^:]*: (?P<cause>(?P<kind>[a-z ]*[a-z]).*?)(?: \[(?P<needs>[^\[\]]*)\])?")


@dataclass(frozen=True)
class _Baseline:
    accepted: tuple[str, ...]


def read_baseline(path: Path) -> frozenset[str]:
    return frozenset(records.load(_Baseline, path, "baseline").accepted)


def write_baseline(path: Path, keys: Iterable[str]) -> None:
    write_text(path, records.dumps(accepted=sorted(keys)) + "\n")


def accepted_keys(baseline: Path | None, update: bool, opt: str, folder: Path) -> frozenset[str]:
    if baseline is None:
        if update:
            raise InputError("there is no baseline to update; name its file")
        return frozenset()
    if update:
        check_destinations([baseline], [opt], [folder])
    return frozenset() if update and not baseline.exists() else read_baseline(baseline)


def parse_key(key: str) -> tuple[str, frozenset[str]]:
    """Its cause, and the features that it needs."""
    parts = _KEY.fullmatch(key)
    return (
        (parts["cause"], frozenset(filter(None, (parts["needs"] or "").split(", "))))
        if parts
        else ("", frozenset())
    )


def subject_of(key: str) -> str:
    return key.partition(":")[0]


def _alternatives(need: str) -> set[str]:
    """The first release wrote such needs as "dynamic input batch/channels or dynamic result batch"."""
    split = (each.rpartition(" ") for each in need.split(" or "))
    return {start + space + last for start, space, lasts in split for last in lasts.split("/")}


def _accepts(key: str, witness: Witness) -> bool:
    """One fault does not always shrink to the same case, and which check it trips first depends on the case."""
    parts, symptom = _KEY.fullmatch(key), witness.symptom
    if parts is None:
        return False
    needs = [_alternatives(need) for need in parts["needs"].split(", ")] if parts["needs"] else []
    related = MISCOMPILED if len(witness.sample.ops) > 1 else ILL_FORMED
    is_alike = parts["cause"] == symptom.cause or (bool(needs) and {parts["kind"], symptom.kind} <= related)
    is_alike |= symptom.signature == ON_NAN and parts["cause"] == f"{symptom.kind}: {NOT_FINITE}"
    return is_alike and all(need & witness.needs for need in needs)


class Baseline:
    """A key accepts each witness of its subject that has its symptom and its features."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys: dict[str, list[str]] = defaultdict(list)
        for key in keys:
            self._keys[subject_of(key)].append(key)

    def accepting(self, witness: Witness) -> list[str]:
        subjects = {
            witness.subject.name,
            Subject(FOLDING, witness.sample.ops).name,
        }  # any pass may run a folder
        return [key for subject in subjects for key in self._keys.get(subject, ()) if _accepts(key, witness)]

    def unused(self, witnesses: Iterable[Witness]) -> list[str]:
        used = {key for witness in witnesses for key in self.accepting(witness)}
        return sorted(key for keys in self._keys.values() for key in keys if key not in used)
