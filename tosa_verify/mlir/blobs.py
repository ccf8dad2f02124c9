"""Keeps a model's large constants out of its text, so that memory follows the weights and not their spelling.

Within `holding_blobs`, each long hexadecimal constant is decoded as the text streams in, from a file or a compiler. The
text keeps a *stub* in its place: a NUL, which no MLIR file has, and the digest of the bytes. Equal constants are held
once, however many stages of a pipeline have them. The digits are written out again only on the way to a compiler.
"""

from __future__ import annotations

import binascii
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tosa_verify.mlir.scanner import LazyPattern

STUB = LazyPattern("\0([0-9a-f]{64})")
_FEWEST_DIGITS = 1 << 14
_PIECE_BYTES = 1 << 20
_OPENING = b'"0x'
# What precedes the string of a dense constant, and that of a resource. Any other string stays as it is.
_CONTEXTS = (b"dense<", b": ")
_held: ContextVar[dict[str, bytes] | None] = ContextVar("held", default=None)


@contextmanager
def holding_blobs() -> Iterator[None]:
    """Text that is read within this block must also be parsed within it."""
    token = _held.set({})
    try:
        yield
    finally:
        _held.reset(token)


def blob(digits: str) -> bytes | None:
    """The bytes that these stand for, if they are a stub."""
    return (_held.get() or {}).get(digits[1:]) if digits.startswith("\0") else None


def pieces(text: str) -> Iterator[bytes]:
    """The text in UTF-8, with the digits of each stub."""
    for position, part in enumerate(STUB.compiled.split(text) if "\0" in text else [text]):
        if position % 2 == 0:
            yield part.encode(errors="replace")
            continue
        data = memoryview(blob(f"\0{part}") or b"")
        for start in range(0, len(data), _PIECE_BYTES):
            yield binascii.b2a_hex(data[start : start + _PIECE_BYTES]).upper()


def spelled_out(text: str) -> str:
    return b"".join(pieces(text)).decode() if "\0" in text else text


class Condenser:
    """Collects the pieces of a text in `data`. `size` counts all that it was given."""

    def __init__(self) -> None:
        self.data, self.size, self.has_nul = bytearray(), 0, False
        self._held = _held.get()
        self._start = 0  # no constant starts before this
        self._searched = 0  # the constant at `_start` does not end before this

    def add(self, piece: bytes) -> None:
        self.data += piece
        self.size, self.has_nul = self.size + len(piece), self.has_nul or b"\0" in piece
        if self._held is None or self.has_nul:  # a binary file is left as it is
            return
        while (start := self.data.find(_OPENING, self._start)) >= 0:
            first = start + len(_OPENING)
            if (end := self.data.find(b'"', max(first, self._searched))) < 0:
                self._start, self._searched = start, len(self.data)
                return
            if end - first >= _FEWEST_DIGITS and self.data.endswith(_CONTEXTS, 0, start):
                end = self._replace(first, end, self._held)
            self._start, self._searched = end + 1, 0
        self._start = max(self._start, len(self.data) - len(_OPENING))

    def _replace(self, first: int, end: int, held: dict[str, bytes]) -> int:
        """Where the digits, or their stub, now end."""
        import hashlib  # slow to import, and a small check has no such constant

        try:
            with memoryview(self.data) as view:
                decoded = binascii.a2b_hex(view[first:end])
        except ValueError:  # the parser says what is wrong, and where
            return end
        digest = hashlib.sha256(decoded).hexdigest()
        held.setdefault(digest, decoded)
        self.data[first:end] = stub = f"\0{digest}".encode()
        return first + len(stub)
