"""Running `mlir-opt`."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tosa_verify.errors import InputError

_VERSION_TIMEOUT = 30.0


@dataclass(frozen=True, slots=True)
class OptResult:
    """`returncode` is minus the signal's number after a crash or a time-out."""

    outcome: Literal["ok", "failed", "crashed", "timed out"]
    output: str
    stderr: str
    returncode: int


def run_opt(opt: str | Path, text: str, flags: Sequence[str], timeout: float) -> OptResult:
    """Give `text` to `opt` on standard input. Nothing that it starts outlives a time-out or Ctrl-C."""
    try:
        process = subprocess.Popen(
            [opt, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            process_group=0,
        )
    except OSError as error:
        raise InputError(f"cannot run {opt}: {error.strerror}") from None
    with process:
        try:
            output, stderr = process.communicate(text, timeout)
        except BaseException as error:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            if not isinstance(error, subprocess.TimeoutExpired):
                raise
            return OptResult("timed out", "", (error.stderr or b"").decode(errors="replace"), -signal.SIGKILL)
    code = process.returncode
    if code == 0:
        return OptResult("ok", output, stderr, code)
    # A wrapper script reports the signal that ended its child as 128 more than its number.
    code = 128 - code if code - 128 in signal.valid_signals() else code
    return OptResult("crashed" if code < 0 else "failed", output, stderr, code)


def llvm_version(opt: str | Path) -> int:
    """The major version that `opt --version` prints."""
    result = run_opt(opt, "", ["--version"], _VERSION_TIMEOUT)
    version = re.search(r"LLVM version ([0-9]{1,4})\b", result.output + result.stderr)
    if not version:
        raise InputError(f"`{opt} --version` names no LLVM version; is it an mlir-opt?")
    return int(version[1])
