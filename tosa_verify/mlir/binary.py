"""MLIR bytecode and TOSA flatbuffers, which only their own tools can turn into text."""

from __future__ import annotations

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from tosa_verify.errors import InputError
from tosa_verify.mlir.opt import complaint, run_opt
from tosa_verify.mlir.pipeline import dialect_flags

_TRANSLATOR = "tosa-translate"
# Its custom forms are those of a later LLVM than most compilers have. All of them read the generic form.
_TRANSLATOR_FLAGS = ("--deserialize", "--mlir-print-op-generic")


def _converted(tool: str | Path, flags: Sequence[str], name: str, data: bytes, timeout: float) -> str:
    run = run_opt(tool, data, flags, timeout)
    if run.outcome != "ok":
        raise InputError(
            f"cannot turn {name} into text, since {Path(tool).name} {run.outcome}:\n{complaint(run, name)}"
        )
    return run.output


def bytecode_text(
    name: str, data: bytes, opt: str | Path | None, flags: Sequence[str], timeout: float
) -> str:
    if opt is None:
        raise InputError(
            f"{name} is MLIR bytecode; turn it into text with `mlir-opt {shlex.quote(name)} -o text.mlir`, "
            "or give check or run a compiler that reads it: --opt mlir-opt"
        )
    # A converter puts the names of a network's layers in the debug locations.
    return _converted(opt, [*dialect_flags(flags), "--mlir-print-debuginfo"], name, data, timeout)


def flatbuffer_text(name: str, data: bytes, timeout: float) -> str:
    if (tool := shutil.which(_TRANSLATOR)) is None:
        command = shlex.join([_TRANSLATOR, *_TRANSLATOR_FLAGS, name, "-o", "text.mlir"])
        raise InputError(
            f"{name} is a TOSA flatbuffer, and {_TRANSLATOR} is not on PATH. "
            f"Get it with `pip install tosa-tools`, or turn the file into text with `{command}`"
        )
    return _converted(tool, _TRANSLATOR_FLAGS, name, data, timeout)
