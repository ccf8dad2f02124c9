"""MLIR bytecode and TOSA flatbuffers, which only their own tools can turn into text."""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from tosa_verify.errors import InputError
from tosa_verify.mlir.opt import OptResult, complaint, run_into_file, run_opt
from tosa_verify.mlir.pipeline import dialect_flags

_TRANSLATOR = "tosa-translate"
# Its custom forms are those of a later LLVM than most compilers have. All of them read the generic form.
_TRANSLATOR_FLAGS = ("--deserialize", "--mlir-print-op-generic")
# It also spells out this default, which a compiler from before the flag rejects as an unknown property.
_SIGNED_CAST = re.compile(r'("tosa\.cast"\([^()]*\)) <\{input_unsigned = false\}>')


def _output(run: OptResult, tool: str | Path, name: str) -> str:
    if run.outcome != "ok":
        raise InputError(
            f"cannot turn {name} into text, since {Path(tool).name} {run.outcome}:\n{complaint(run, name)}"
        )
    return run.output


def bytecode_text(
    name: str, data: bytearray, opt: str | Path | None, flags: Sequence[str], timeout: float
) -> str:
    if opt is None:
        raise InputError(
            f"{name} is MLIR bytecode; turn it into text with `mlir-opt {shlex.quote(name)} -o text.mlir`, "
            "or give check or run a compiler that reads it: --opt mlir-opt"
        )
    # A converter puts the names of a network's layers in the debug locations.
    return _output(run_opt(opt, data, [*dialect_flags(flags), "--mlir-print-debuginfo"], timeout), opt, name)


def flatbuffer_text(name: str, data: bytearray, timeout: float) -> str:
    if (tool := shutil.which(_TRANSLATOR)) is None:
        command = shlex.join([_TRANSLATOR, *_TRANSLATOR_FLAGS, name, "-o", "text.mlir"])
        raise InputError(
            f"{name} is a TOSA flatbuffer, and {_TRANSLATOR} is not on PATH. "
            f"Get it with `pip install tosa-tools`, or turn the file into text with `{command}`"
        )
    text = _output(run_into_file(tool, data, _TRANSLATOR_FLAGS, timeout), tool, name)
    return _SIGNED_CAST.sub(r"\1", text)
