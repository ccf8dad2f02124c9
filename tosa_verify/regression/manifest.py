"""What a saved counterexample's folder holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tosa_verify.errors import InputError
from tosa_verify.executor import Pattern
from tosa_verify.ir import Spec, element_type
from tosa_verify.kernel.problem import Floats
from tosa_verify.report import records
from tosa_verify.results import Counterexample

MANIFEST, BEFORE, AFTER, SEGMENT = "case.json", "before.mlir", "after.mlir", "segment"
_NUMBER_BITS = 256
_HIGHEST_RANK = 32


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
        planted = {each.index: each.value for each in self.planted}
        return Pattern(element_type(self.element), self.shape, self.seed, self.palette, planted)

    def defects(self) -> Iterator[str]:
        element = element_type(self.element)
        if element.kind == "other":
            yield f"has the unknown element type {self.element[:40]!r}"
        if len(self.shape) > _HIGHEST_RANK or not all(0 <= size < 2**63 for size in self.shape):
            yield "has a shape that no tensor can have"
        if self.palette == ():
            yield "has an empty palette"
        if not all(_is_inside(each.index, self.shape) for each in self.planted):
            yield "has a planted element outside its shape"
        values = [*(self.palette or ()), *(each.value for each in self.planted)]
        if element.is_integer and not all(isinstance(value, int) and abs(value) < 2**64 for value in values):
            yield f"has a value that is no {element}"


def _is_inside(index: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    return len(index) == len(shape) and all(0 <= i < size for i, size in zip(index, shape, strict=True))


@dataclass(frozen=True)
class SavedRule:
    """`file` is relative to the case's folder, and `file_from_cwd` to where the case was saved from.

    They tell the user where the rule was; no replay runs them. A rule with neither is the catalogue's, or was made
    in a notebook. `assume_finite` and `floats` are the options of the run that found the case.
    """

    name: str
    arguments: Mapping[str, str]
    catalogue: bool = False
    file: str | None = None
    file_from_cwd: str | None = None
    assume_finite: bool = False
    floats: Floats = "ieee"


@dataclass(frozen=True)
class Manifest:
    """`notes` says what is missing, and why. `narrowed` is part of the format, but a replay no longer needs it."""

    function: str
    spec: Spec
    counterexample: Counterexample
    inputs: tuple[Input, ...]
    expected: tuple[str, ...] = ()
    actual: tuple[str, ...] = ()
    llvm: int = 22
    narrowed: bool = False
    notes: tuple[str, ...] = ()
    rule: SavedRule | None = None
    any_types: bool = True  # a case without this field is from a release that did not enforce the type tables
    alone: bool = False  # the case is from `validate`: the target must be defined, and no values are compared


def _huge_numbers(item: Any, where: str) -> Iterator[str]:
    if isinstance(item, dict | list):
        for key, part in item.items() if isinstance(item, dict) else enumerate(item):
            yield from _huge_numbers(part, f"{where}.{key}" if isinstance(item, dict) else f"{where}[{key}]")
    elif isinstance(item, int) and item.bit_length() > _NUMBER_BITS:
        yield f"{where.lstrip('.')} is a number of more than {_NUMBER_BITS} bits"


def _defects(manifest: Manifest) -> Iterator[str]:
    yield from _huge_numbers(records.plain(manifest), "")
    for position, saved in enumerate(manifest.inputs):
        yield from (f"inputs[{position}] {defect}" for defect in saved.defects())
    if not all(0 <= i < 2**63 for i in manifest.counterexample.index or ()):
        yield "counterexample.index is that of no element"


def load_manifest(folder: Path) -> Manifest:
    manifest = records.load(Manifest, folder / MANIFEST, "saved counterexample")
    if defect := next(_defects(manifest), None):
        raise InputError(f"{folder / MANIFEST} is damaged: {defect}")
    return manifest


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
