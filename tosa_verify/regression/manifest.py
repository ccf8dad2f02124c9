"""What a saved counterexample's folder holds."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from tosa_verify.errors import InputError
from tosa_verify.executor import Pattern
from tosa_verify.ir import Spec, element_type
from tosa_verify.report import records
from tosa_verify.results import Counterexample

MANIFEST, BEFORE, AFTER, SEGMENT = "case.json", "before.mlir", "after.mlir", "segment"


@dataclass(frozen=True)
class Planted:
    index: tuple[int, ...]
    value: int | float


@dataclass(frozen=True)
class Input:
    """A Pattern, which stands in for the `file` of a tensor that is too large to write."""

    file: str | None
    element: str
    shape: tuple[int, ...]
    seed: int
    palette: tuple[int | float, ...] | None = None
    planted: tuple[Planted, ...] = ()

    @classmethod
    def of(cls, pattern: Pattern, file: str | None) -> Input:
        planted = tuple(Planted(index, value) for index, value in pattern.planted.items())
        return cls(file, pattern.element.name, pattern.shape, pattern.seed, pattern.palette, planted)

    def pattern(self) -> Pattern:
        element, planted = element_type(self.element), {each.index: each.value for each in self.planted}
        if self.palette == () or any(len(index) != len(self.shape) for index in planted):
            raise InputError(f"{MANIFEST} has an empty palette, or a planted element of the wrong rank")
        return Pattern(element, self.shape, self.seed, self.palette, planted)


@dataclass(frozen=True)
class Manifest:
    """`narrowed` says that the fault is a loss of float precision. `notes` says what is missing, and why."""

    function: str
    spec: Spec
    counterexample: Counterexample
    inputs: tuple[Input, ...]
    expected: tuple[str, ...] = ()
    actual: tuple[str, ...] = ()
    llvm: int = 22
    narrowed: bool = False
    notes: tuple[str, ...] = ()


def load_manifest(folder: Path) -> Manifest:
    return records.load(Manifest, folder / MANIFEST, "saved counterexample")


def find_cases(folder: Path) -> list[Path]:
    """`folder` if it is a case, or else the outermost cases below it."""
    if (folder / MANIFEST).exists():
        return [folder]
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found = {manifest.parent for manifest in folder.rglob(MANIFEST)}
    if not found:
        raise InputError(f"{folder} holds no saved counterexample: there is no {MANIFEST}")
    return sorted(case for case in found if found.isdisjoint(case.parents))
