"""Running `mlir-opt` and tools like it."""

from __future__ import annotations

import contextlib
import os
import re
import selectors
import signal
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal, NamedTuple

from tosa_verify.errors import InputError
from tosa_verify.lifeline import Lifeline
from tosa_verify.mlir import limits
from tosa_verify.mlir.blobs import Condenser, pieces
from tosa_verify.mlir.scanner import LazyPattern

if TYPE_CHECKING:
    from subprocess import Popen

Bytes = bytes | bytearray

_VERSION_TIMEOUT = 30.0
_PIECE_BYTES = 1 << 16
_MESSAGE_BYTES = 1 << 24  # what is kept of standard error, at least
_SHORT_MESSAGE, _MOST_ERRORS, _LINES_OF_AN_ERROR = 12, 8, 6
_HALF_A_LINE = 300
# A line of a dumped program is indented, or is an alias or a comment, so a string in it does not count.
_ERROR = (
    r"(?![\s#!]|//)(?:.*?\berror:|LLVM ERROR|.*?Assertion .* failed|UNREACHABLE|terminate called|Stack dump:)"
)
_NO_ERROR = r"// -----// IR Dump|(?!\s).*?\b(?:warning|remark):"
# MLIR's printer indents all lines but those of aliases, comments, resources and the outermost ops.
_NOT_MLIR = LazyPattern(
    r'^(?!\s|$|[#!][\w.$-]+ = |//|[}^]|\{-#|#-\}|module\b|"?(?:builtin|func)\.)', re.MULTILINE
)


class OptResult(NamedTuple):
    """`returncode` is minus the signal's number if the tool crashed or was stopped."""

    outcome: Literal["ok", "failed", "crashed", "timed out", "printed too much"]
    output: str
    stderr: str
    returncode: int


class _TooMuchOutput(Exception):
    pass


def _exchange(
    process: Popen[bytes], data: Iterator[Bytes], deadline: float, output: Condenser, stderr: bytearray
) -> None:
    """As `communicate`, but with a limit on what is kept."""
    assert process.stdin and process.stdout and process.stderr
    unsent = memoryview(b"")
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.PollSelector() as selector:

        def finish(stream: IO[bytes] | None) -> None:
            assert stream
            selector.unregister(stream)
            stream.close()

        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ)
        selector.register(process.stderr, selectors.EVENT_READ)
        while selector.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            for key, _ in selector.select(left):
                if key.fileobj is process.stdin:
                    unsent = unsent or memoryview(next(filter(None, data), b""))
                    try:
                        sent = os.write(key.fd, unsent[:_PIECE_BYTES]) if unsent else 0
                    except BrokenPipeError:
                        sent = 0
                    unsent = unsent[sent:]
                    if not sent:
                        finish(process.stdin)
                elif not (piece := os.read(key.fd, _PIECE_BYTES)):
                    finish(process.stdout if key.fileobj is process.stdout else process.stderr)
                elif key.fileobj is process.stderr:
                    stderr += piece
                    if (
                        len(stderr) > 2 * _MESSAGE_BYTES
                    ):  # the error tends to come first, or last after a dump
                        del stderr[_MESSAGE_BYTES // 2 : -_MESSAGE_BYTES // 2]
                elif output.size + len(piece) > limits.MAX_FILE_BYTES:
                    raise _TooMuchOutput
                else:
                    output.add(piece)


def _text(data: Bytes) -> str:
    return data.decode(errors="replace").replace("\r\n", "\n")


def _too_much_output() -> OptResult:
    limit = f"its output is larger than the limit of {limits.MAX_FILE_BYTES:,} bytes"
    return OptResult("printed too much", "", limit, -signal.SIGKILL)


def run_opt(opt: str | Path, text: str | Bytes, flags: Sequence[str], timeout: float) -> OptResult:
    """What `opt` makes of `text`, without the notices that it prints around that on standard output.

    The output is read from there and not from a file, since `opt` may be a script that filters it or runs in
    a container. Only if some line is no MLIR does a second run, with `-o`, show which part is the output.
    """
    run = _run(opt, text, flags, timeout)
    if run.outcome == "ok" and text and _NOT_MLIR.compiled.search(run.output):
        alone = run_into_file(opt, text, flags, timeout).output.strip()
        if alone and alone in run.output:
            return run._replace(output=alone + "\n")
    return run


def run_into_file(tool: str | Path, text: str | Bytes, flags: Sequence[str], timeout: float) -> OptResult:
    """The output is what `tool` writes to the file that `-o` names. What it prints is dropped."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        file = Path(folder, "output.mlir")
        run = _run(tool, text, [*flags, "-o", str(file)], timeout)
        if run.outcome != "ok" or not file.exists():
            return run._replace(output="")
        if file.stat().st_size > limits.MAX_FILE_BYTES:
            return _too_much_output()
        output = Condenser()
        with file.open("rb") as stream:
            while piece := stream.read(_PIECE_BYTES):
                output.add(piece)
        return run._replace(output=_text(output.finish()))


def _run(opt: str | Path, text: str | Bytes, flags: Sequence[str], timeout: float) -> OptResult:
    """Give `text` to `opt` on standard input. Nothing in its process group outlives the call, or this process."""
    from subprocess import PIPE, Popen, TimeoutExpired

    data = (each.encode(errors="replace") for each in pieces(text)) if isinstance(text, str) else iter([text])
    output, stderr, deadline = Condenser(), bytearray(), time.monotonic() + timeout
    with contextlib.closing(Lifeline()) as lifeline:
        try:
            process = Popen(
                [opt, *flags],
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                process_group=0,
                pass_fds=[lifeline.far_end],
            )
        except OSError as error:
            raise InputError(f"cannot run {opt}: {error.strerror}") from None
        with process:
            try:
                lifeline.tie(-process.pid)
                _exchange(process, data, deadline, output, stderr)
                code = process.wait(deadline - time.monotonic())
            except (TimeoutError, TimeoutExpired):
                return OptResult("timed out", "", _text(stderr), -signal.SIGKILL)
            except _TooMuchOutput:
                return _too_much_output()
            finally:
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
    # A wrapper script reports the signal that ended its child as 128 more than its number.
    code = 128 - code if code - 128 in signal.valid_signals() else code
    return OptResult(
        "ok" if code == 0 else "crashed" if code < 0 else "failed",
        _text(output.finish()),
        _text(stderr),
        code,
    )


def complaint(run: OptResult, file: str) -> str:
    """What a tool said about its input, which is to be called `file`.

    Of a long message only the errors are shown, each with the lines that belong to it, or else its end.
    """
    lines = run.stderr.strip().splitlines()
    shown: Sequence[int] = range(len(lines))
    if len(lines) > _SHORT_MESSAGE:
        errors = [number for number, line in enumerate(lines) if re.match(_ERROR, line)]
        belonging = (_lines_of_error(lines, number) for number in errors[:_MOST_ERRORS])
        shown = sorted(set().union(*belonging)) or shown[-_SHORT_MESSAGE:]
    kept = [_clipped(lines[number].replace("<stdin>", file)) for number in shown]
    if len(kept) < len(lines):
        kept.append(f"({len(lines) - len(kept):,} more lines of its standard error are not shown)")
    return "\n".join(kept) or f"it printed nothing and ended with status {run.returncode}"


def _lines_of_error(lines: Sequence[str], start: int) -> range:
    """MLIR follows an error with the line at fault, a caret and notes; LLVM follows a crash with its stack."""
    end = start + 1
    while end < min(len(lines), start + _LINES_OF_AN_ERROR) and not re.match(_NO_ERROR, lines[end]):
        end += 1
    return range(start, end)


def _clipped(line: str) -> str:
    """The location before an error's own words may be long, so the start and the end are kept."""
    return line if len(line) <= 2 * _HALF_A_LINE else f"{line[:_HALF_A_LINE]} ... {line[-_HALF_A_LINE:]}"


def llvm_version(opt: str | Path) -> int:
    """The major version that `opt --version` prints."""
    result = run_opt(opt, "", ["--version"], _VERSION_TIMEOUT)
    version = re.search(r"LLVM version ([0-9]{1,4})\b", result.output + result.stderr)
    if not version:
        raise InputError(f"`{opt} --version` names no LLVM version; is it an mlir-opt?")
    return int(version[1])
