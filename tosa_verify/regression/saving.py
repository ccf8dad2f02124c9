"""Writes counterexamples as files that need no tosa-verify to run."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tosa_verify.errors import InputError
from tosa_verify.executor import execute, infer_shapes
from tosa_verify.ir import Graph, OpFault
from tosa_verify.prover.differences import DENSE_LIMIT
from tosa_verify.regression.manifest import AFTER, BEFORE, MANIFEST, SEGMENT, Input, Manifest
from tosa_verify.regression.programs import as_mlir
from tosa_verify.regression.replaying import replay_manifest
from tosa_verify.report import records
from tosa_verify.report.files import writing
from tosa_verify.results import Counterexample, Report, Reproducer


class _Writer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.notes: list[str] = []
        self.written: list[Path] = []

    def file(self, name: str, content: Any) -> str:
        with (self.folder / name).open("xb") as stream:
            self.written.append(self.folder / name)
            if isinstance(content, str):
                stream.write(content.encode())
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
        if isinstance(after, str):
            self.file(AFTER, after)
        else:
            self.notes.append(f"there is no {AFTER}, as MLIR cannot express the replacement: {after}")
        arrays = [p.array() if math.prod(p.shape) <= DENSE_LIMIT else None for p in case.inputs]
        inputs = tuple(
            Input.of(pattern, None if array is None else self.file(f"input_{n}.npy", array))
            for n, (pattern, array) in enumerate(zip(case.inputs, arrays, strict=True))
        )
        expected = self.results("expected", case.source, case, arrays)
        actual = () if found.kind == "illegal" else self.results("actual", case.target, case, arrays)
        manifest = Manifest(case.source.name, case.spec, found, inputs, expected, actual, llvm)
        if isinstance(after, str):
            manifest = self.confirmed(manifest)
        manifest = replace(manifest, notes=tuple(self.notes))
        self.file(MANIFEST, records.dumps(**records.plain(manifest)) + "\n")
        return manifest

    def confirmed(self, manifest: Manifest) -> Manifest:
        """A case that does not fail from its own files would guard nothing."""
        for candidate in (manifest, replace(manifest, narrowed=True)):
            with suppress(InputError):
                if replay_manifest(candidate, self.folder):
                    return candidate
        self.notes.append("these files do not replay the fault")
        return manifest


def _save(found: Counterexample, folder: Path) -> Manifest:
    if found.reproducer is None:
        raise InputError("this counterexample comes without its programs, so there is nothing to save")
    with writing(folder):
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


def save_report(report: Report, parent: Path) -> Iterator[str]:
    """Saves each result's counterexamples in a new folder of `parent`, and says what became of them."""
    for result in report:
        if not (result.counterexample or result.local_counterexample):
            continue
        folder = _new_folder(parent, result.name)
        for found, place in (
            (result.counterexample, folder),
            (result.local_counterexample, folder / SEGMENT),
        ):
            if found is not None:
                try:
                    yield "; ".join([f"saved {place}", *_save(found, place).notes])
                except InputError as error:
                    if isinstance(error.__context__, OSError):
                        raise
                    yield f"did not save {place}: {error}"
        for place in (folder / SEGMENT, folder):
            with suppress(OSError):
                place.rmdir()  # only if it is empty
