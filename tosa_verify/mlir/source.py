"""Files as text, and the chunks of a lit test."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tosa_verify.errors import InputError, Location
from tosa_verify.mlir import limits
from tosa_verify.mlir.blobs import Condenser

_BYTECODE_MAGIC = b"ML\xefR"
_FLATBUFFER_IDENTIFIER = b"TOSA"  # after the offset of the root table
_GZIP_MAGIC = b"\x1f\x8b"
_SEPARATOR = re.compile(r"// -----(?:[ \t]++//[^\n]*+|[ \t\r]*+)(?:\n|\Z)")


class Chunk(NamedTuple):
    """The text between two `// -----` lines."""

    text: str
    first_line: int


def shown_name(path: str | Path) -> str:
    return "<stdin>" if str(path) == "-" else str(path)


def read_text(
    path: str | Path, opt: str | Path | None = None, flags: Sequence[str] = (), timeout: float = 60.0
) -> tuple[str, str]:
    """The name to show for `path`, and its text. `-` is standard input.

    Bytecode is read by the compiler `opt`, with those of its `flags` that load dialects.
    """
    name = shown_name(path)
    try:
        if str(path) == "-":
            read = _read_bounded(sys.stdin.buffer, name)
        else:
            _check_size(os.stat(path).st_size, name)
            with open(path, "rb") as stream:
                read = _read_bounded(stream, name)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    data = read.finish()
    if data.startswith(_BYTECODE_MAGIC):
        from tosa_verify.mlir.binary import bytecode_text

        return f"<{name} as text>", bytecode_text(name, data, opt, flags, timeout)
    if data[4:8] == _FLATBUFFER_IDENTIFIER and b"\0" in data[:4]:
        from tosa_verify.mlir.binary import flatbuffer_text

        return f"<{name} as text>", flatbuffer_text(name, data, timeout)
    if data.startswith(_GZIP_MAGIC):
        raise InputError(
            f"{name} is compressed; unpack it with gunzip, or pipe it in and give `-` for its name"
        )
    if read.has_nul:
        raise InputError(f"{name} is not MLIR text: it is a binary file, or is not saved as UTF-8")
    try:
        return name, io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        location = Location(name, error.object.count(b"\n", 0, error.start) + 1)
        raise InputError("this is a binary file, or is not saved as UTF-8", location) from None


def _read_bounded(stream: BinaryIO, name: str) -> Condenser:
    """A pipe has no size to ask for, so it is read until it passes the limit."""
    read = Condenser()
    while piece := stream.read(1 << 20):
        read.add(piece)
        _check_size(read.size, name)
    return read


def _check_size(size: int, name: str) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise InputError(f"{name} is larger than the limit of {limits.MAX_FILE_BYTES:,} bytes")


def split_chunks(text: str) -> list[Chunk]:
    """Split at lines of `// -----` and at most a comment. Empty chunks are kept, as `mlir-opt` keeps them."""
    chunks = []
    start, line = 0, 1
    for separator in _SEPARATOR.finditer(text):
        line_start = text.rfind("\n", 0, separator.start()) + 1
        if not text[line_start : separator.start()].strip():
            chunks.append(Chunk(text[start:line_start], line))
            line += text.count("\n", start, separator.end())
            start = separator.end()
    return [*chunks, Chunk(text[start:], line)]
