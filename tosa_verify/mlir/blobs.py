"""Keeps a model's large constants out of its text, so that memory follows the weights and not their spelling.

Within `holding_blobs`, each long constant is taken out of the text as that streams in, from a file or a compiler.
Hexadecimal digits are decoded, and a list of numbers is compressed, since its type only follows it. The text keeps a
*stub* in its place: a NUL, which no MLIR file has, and a digest. Equal constants are held once, however many stages of
a pipeline have them. They are written out again only on the way to a compiler.
"""

from __future__ import annotations

import binascii
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from tosa_verify.mlir.scanner import LazyPattern

T = TypeVar("T")

STUB = LazyPattern("\0[0-9a-f]{64}")
_FEWEST_CHARACTERS = 2048
_PIECE_BYTES = 1 << 20
_DIGIT = "[0-9A-Fa-f]"
_IN_A_LIST = r"[-+.,0-9A-Fa-fxtruls\[\] \t\r\n]"  # with the letters of `true` and `false`
# Only the string of a dense constant or of a resource is taken out. Any other string stays as it is.
_OPENING = LazyPattern(
    rf'(?P<hex>dense<"0x|(?P<resource>: "0x))(?={_DIGIT}{{{_FEWEST_CHARACTERS}}})'
    rf"|dense<(?=\[{_IN_A_LIST}{{{_FEWEST_CHARACTERS}}})"
)
_LONGEST_OPENING = len('dense<"0x') + _FEWEST_CHARACTERS
# A comment, a string that may be unclosed, or a bracket of the section of resources.
_LANDMARK = rb'//[^\n]*+|"(?:[^"\\\n]++|\\.?)*+(?P<closed>")?|(?P<section>\{-#|#-\})'
_DIGIT_PAIRS = LazyPattern(f"(?:{_DIGIT}{{2}})*+")
_LIST = LazyPattern(f"{_IN_A_LIST}*+")
# While it is searched, the text is decoded as Latin-1, which has one character for each byte.
_BYTEWISE = "latin-1"
_held: ContextVar[dict[str, Blob] | None] = ContextVar("held", default=None)


class Blob(ABC):
    """A constant that was taken out of the text. It is filled by `take`, and then closed."""

    closer: str  # what follows it in the text

    def __init__(self) -> None:
        import hashlib  # slow to import, and a small check has no such constant

        self.data = bytearray()
        self.line_breaks = 0  # they stay in the text, so that later lines keep their numbers
        self._hash = hashlib.sha256(type(self).__name__.encode())
        self._readings: dict[Hashable, Any] = {}

    @abstractmethod
    def take(self, text: str, start: int) -> tuple[int, bool]:
        """Takes what belongs to it from `start` on. Returns where that ends, and whether more may follow `text`."""

    @abstractmethod
    def __iter__(self) -> Iterator[str]:
        """Its text on one line, in pieces."""

    def as_written(self) -> Iterator[str]:
        """Its text with the line breaks in their places."""
        return iter(self)

    def close(self) -> str:
        """Returns its stub."""
        return f"\0{self._hash.hexdigest()}"

    def read_as(self, kind: Hashable, read: Callable[[], T]) -> T:
        """`read` runs once for each `kind`, so the stages of a pipeline share one array."""
        if kind not in self._readings:
            self._readings[kind] = read()
        reading: T = self._readings[kind]
        return reading


class HexBlob(Blob):
    """`data` is what the digits stand for."""

    closer = '"'

    def take(self, text: str, start: int) -> tuple[int, bool]:
        quote = text.find('"', start)
        end = quote if quote >= 0 else len(text)
        end -= (end - start) % 2
        try:
            decoded, goes_on = binascii.a2b_hex(text[start:end]), quote < 0
        except ValueError:  # what is no digit stays in the text, and the parser says where it is
            end = _end_of(_DIGIT_PAIRS, text, start)
            decoded, goes_on = binascii.a2b_hex(text[start:end]), False
        self.data += decoded
        self._hash.update(decoded)
        return end, goes_on

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self.data), _PIECE_BYTES):
            yield self.data[start : start + _PIECE_BYTES].hex().upper()


class ListBlob(Blob):
    """`data` is the list's text, compressed."""

    closer = ">"

    def __init__(self) -> None:
        import zlib

        super().__init__()
        # A list has few different characters, and seldom repeats itself.
        self._compressor = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)

    def take(self, text: str, start: int) -> tuple[int, bool]:
        end = _end_of(_LIST, text, start)
        self.line_breaks += text.count("\n", start, end)
        taken = text[start:end].encode()
        self.data += self._compressor.compress(taken)
        self._hash.update(taken)
        return end, end == len(text)

    def close(self) -> str:
        self.data += self._compressor.flush()
        del self._compressor  # its buffers are larger than many a list
        return super().close()

    def __iter__(self) -> Iterator[str]:
        return (piece.replace("\r", " ").replace("\n", " ") for piece in self.as_written())

    def as_written(self) -> Iterator[str]:
        import zlib

        decompressor = zlib.decompressobj()
        for start in range(0, len(self.data), _PIECE_BYTES // 2):
            yield decompressor.decompress(self.data[start : start + _PIECE_BYTES // 2]).decode()


def _end_of(pattern: LazyPattern, text: str, start: int) -> int:
    found = pattern.compiled.match(text, start)
    return found.end() if found else start


@contextmanager
def holding_blobs() -> Iterator[None]:
    """Text that is read within this block must also be parsed within it."""
    token = _held.set({})
    try:
        yield
    finally:
        _held.reset(token)


def keep_only(*texts: str) -> None:
    """Lets go of the constants that none of `texts` has. Graphs that were already read keep theirs."""
    if held := _held.get():
        for stub in held.keys() - {stub for text in texts for stub in STUB.compiled.findall(text)}:
            del held[stub]


def blob(text: str) -> Blob | None:
    """What `text` stands for, if it is a stub."""
    return (_held.get() or {}).get(text) if text.startswith("\0") else None


def held_bytes(text: str) -> int:
    """The size of the constants whose stubs are in `text`."""
    stubs = set(STUB.compiled.findall(text)) if "\0" in text else ()
    return sum(len(found.data) for found in map(blob, stubs) if found)


def pieces(text: str) -> Iterator[str]:
    """The text, with each stub written out."""
    position = 0
    for stub in STUB.compiled.finditer(text) if "\0" in text else ():
        yield text[position : stub.start()]
        yield from blob(stub[0]) or [stub[0]]
        position = stub.end()
    yield text[position:]


def spelled_out(text: str) -> str:
    return "".join(pieces(text)) if "\0" in text else text


class _Surroundings:
    """Follows a growing text just far enough to say whether its end is in a comment, a string or the resources."""

    def __init__(self) -> None:
        self.in_resources = False
        self._read = 0  # this position is in no comment or string

    def ends_in_code(self, text: bytearray, end: int) -> bool:
        """Whether `text[:end]` does. No call may give an earlier `end` than the one before."""
        for found in re.compile(_LANDMARK).finditer(text, self._read, end):
            if found["section"]:
                self.in_resources = found["section"] == b"{-#"
            elif found.end() == end and not found["closed"]:
                self._read = found.start()
                return False
        self._read = end
        return True


class Condenser:
    """Collects the pieces of a text. `size` counts all that it was given."""

    def __init__(self) -> None:
        self.size, self.has_nul = 0, False
        self._held = _held.get()
        self._data = bytearray()
        self._undecided = ""  # the end of what was given, which may yet prove to be part of a constant
        self._open: Blob | None = None
        self._surroundings = _Surroundings()

    def add(self, piece: bytes) -> None:
        self.size += len(piece)
        if not self.has_nul and b"\0" in piece:
            self.finish()
            self.has_nul = True
        if self._held is None or self.has_nul:  # a binary file is left as it is
            self._data += piece
            return
        text, position = self._undecided + piece.decode(_BYTEWISE), 0
        while True:
            if self._open is not None:
                position, goes_on = self._open.take(text, position)
                if goes_on:
                    break
                self._close(is_whole=text.startswith(self._open.closer, position))
            found = _OPENING.compiled.search(text, position) if len(text) > _FEWEST_CHARACTERS else None
            end = found.end() if found else max(position, len(text) - _LONGEST_OPENING)
            self._data += text[position:end].encode(_BYTEWISE)
            position = end
            if not found:
                break
            if not self._surroundings.ends_in_code(self._data, len(self._data) - len(found[0])):
                # It only looks like a constant. The rest of its line is passed over, to keep the time linear.
                position = line_end if (line_end := text.find("\n", end)) >= 0 else len(text)
                self._data += text[end:position].encode(_BYTEWISE)
            elif self._surroundings.in_resources or not found["resource"]:
                self._open = HexBlob() if found["hex"] else ListBlob()
        self._undecided = text[position:]

    def finish(self) -> bytearray:
        """All that it was given, with stubs."""
        self._close(is_whole=False)
        self._data += self._undecided.encode(_BYTEWISE)
        self._undecided = ""
        return self._data

    def _close(self, *, is_whole: bool) -> None:
        if self._open is None or self._held is None:
            return
        stub = self._open.close()
        if is_whole:
            self._held.setdefault(stub, self._open)
            self._data += stub.encode() + b"\n" * self._open.line_breaks
        else:  # a comment or a fault has cut it short, so it goes back into the text for the parser
            for piece in self._open.as_written():
                self._data += piece.encode()
        self._open = None
