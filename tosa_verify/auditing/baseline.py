"""The file that lists the findings which a project knows of."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tosa_verify.report import records
from tosa_verify.report.files import write_text


@dataclass(frozen=True)
class _Baseline:
    accepted: tuple[str, ...]


def read_baseline(path: Path) -> frozenset[str]:
    return frozenset(records.load(_Baseline, path, "baseline").accepted)


def write_baseline(path: Path, keys: Iterable[str]) -> None:
    write_text(path, records.dumps(accepted=sorted(keys)) + "\n")


def subject_of(key: str) -> str:
    return key.partition(":")[0]
