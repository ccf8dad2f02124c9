"""Writes counterexamples as files that need no tosa-verify to run."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.executor import execute, infer_shapes
from tosa_verify.ir import Graph, OpFault
from tosa_verify.regression.manifest import AFTER, BEFORE, MANIFEST, SEGMENT, Input, Manifest, SavedRule
from tosa_verify.regression.programs import as_mlir
from tosa_verify.regression.replaying import replay_manifest
from tosa_verify.replays.differences import DENSE_LIMIT
from tosa_verify.report import records
from tosa_verify.report.files import writing
from tosa_verify.results import Counterexample, Report, Reproducer, Result
from tosa_verify.rules.origin import Home, RuleReproducer


def _saved_rule(case: Reproducer, folder: Path) -> SavedRule | None:
    if not isinstance(case, RuleReproducer):
        return None
    file = case.home and case.home.file
    paths = [os.path.relpath(file, start.resolve()) if file else None for start in (folder, Path.cwd())]
    return SavedRule(
        case.rule, case.arguments, case.home == Home(), paths[0], paths[1], case.assume_finite, case.floats
    )


class _Writer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.notes: list[str] = []
        self.written: list[Path] = []

    def file(self, name: str, content: Any) -> str:
        with (self.folder / name).open("xb") as stream:
            self.written.append(self.folder / name)
            if isinstance(content, str | bytes):
                stream.write(content.encode() if isinstance(content, str) else content)
            else:
                np.save(stream, content)
        return name

    def results(self, stem: str, graph: Graph, case: Reproducer, arrays: Sequence[Any]) -> tuple[str, ...]:
        try:
            shapes = infer_shapes(graph, [pattern.shape for pattern in case.inputs], case.spec)
            if max(map(math.prod, shapes.values()), default=0) > DENSE_LIMIT:
                raise InputError(f"a tensor has more than {DENSE_LIMIT:,} elements")
            results = execute(graph, arrays, case.spec, wrapping=stem == "actual")
        except (OpFault, InputError) as error:
            self.notes.append(f"there is no {stem} result: {error}")
            return ()
        return tuple(self.file(f"{stem}_{n}.npy", array) for n, array in enumerate(results))

    def case(self, found: Counterexample, case: Reproducer) -> Manifest:
        llvm, before, after = as_mlir(case)
        self.file(BEFORE, before)
        for name, content in case.attachments.items():
            self.file(name, content)
        if isinstance(after, str):
            self.file(AFTER, after)
        else:
            self.notes.append(f"there is no {AFTER}, as MLIR cannot express the target: {after}")
        arrays = [p.array() if math.prod(p.shape) <= DENSE_LIMIT else None for p in case.inputs]
        inputs = tuple(
            Input.of(pattern, None if array is None else self.file(f"input_{n}.npy", array))
            for n, (pattern, array) in enumerate(zip(case.inputs, arrays, strict=True))
        )
        expected = () if case.alone else self.results("expected", case.source, case, arrays)
        actual = () if found.kind == "illegal" else self.results("actual", case.target, case, arrays)
        manifest = Manifest(
            case.source.name,
            case.spec,
            found,
            inputs,
            expected,
            actual,
            llvm,
            any_types=case.any_types,
            alone=case.alone,
        )
        if isinstance(after, str):
            manifest = self.confirmed(manifest)
        manifest = replace(manifest, notes=tuple(self.notes), rule=_saved_rule(case, self.folder))
        self.file(MANIFEST, records.dumps(**records.plain(manifest)) + "\n")
        return manifest

    def confirmed(self, manifest: Manifest) -> Manifest:
        """A case that does not fail from its own files would guard nothing."""
        with suppress(InputError):
            if replay_manifest(manifest, self.folder):
                return manifest
        self.notes.append("these files do not replay the fault")
        return manifest


@contextmanager
def _kept_only_if_used(folder: Path) -> Iterator[None]:
    """Afterwards removes `folder` and those above it, where they are new and empty."""
    new = [place for place in (folder, *folder.parents) if not os.path.lexists(place)]
    try:
        yield
    finally:
        for place in new:
            with suppress(OSError):
                place.rmdir()


def _save(found: Counterexample, folder: Path) -> Manifest:
    if found.reproducer is None:
        raise InputError("this counterexample comes without its programs, so there is nothing to save")
    with writing(folder), _kept_only_if_used(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty, and nothing is overwritten")
        writer = _Writer(folder)
        try:
            return writer.case(found, found.reproducer)
        except BaseException:
            for path in writer.written:
                path.unlink()
            raise


def save_counterexample(counterexample: Counterexample, folder: str | Path) -> None:
    """Writes both programs, the inputs and the results to `folder`, which must be new or empty."""
    _save(counterexample, Path(folder))


def _new_folder(parent: Path, name: str) -> Path:
    stem = re.sub(r"[^A-Za-z0-9_.]+", "-", name)[:80].strip("-.") or "case"
    with writing(parent):
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            folder = parent / (stem if number == 1 else f"{stem}-{number}")
            with suppress(FileExistsError):
                folder.mkdir()
                break
    return folder


def _save_result(result: Result, folder: Path) -> Iterator[str]:
    for found, place in ((result.counterexample, folder), (result.local_counterexample, folder / SEGMENT)):
        if found is not None:
            try:
                yield "; ".join([f"saved {place}", *_save(found, place).notes])
            except InputError as error:
                if isinstance(error.__context__, OSError):
                    raise
                yield f"did not save {place}: {error}"


def save_report(report: Report, parent: Path) -> Iterator[str]:
    """Saves each result's counterexamples in a new folder of `parent`, and says what became of them."""
    with _kept_only_if_used(parent):
        for result in report:
            if result.counterexample or result.local_counterexample:
                folder = _new_folder(parent, result.name)
                try:
                    yield from _save_result(result, folder)
                finally:
                    with suppress(OSError):
                        folder.rmdir()  # only if it is empty
