"""Syntax that is kept as text: aliases, resources, debug locations and whatever a dialect alone can parse."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable

from tosa_verify.ir import Opaque
from tosa_verify.mlir import blobs, limits, numbers
from tosa_verify.mlir.attributes import ELIDED, Attribute, quote
from tosa_verify.mlir.numbers import Elements
from tosa_verify.mlir.scanner import IDENTIFIER, QUOTED, SPACE, STRING, VALUE_NAME, WORD, LazyPattern, Scanner

LOCATION = LazyPattern(rf"loc{SPACE}(?=\()", re.ASCII)
SIGIL_NAME = r"[#!][\w$.-]++"

_TOKEN = LazyPattern(
    rf"(?P<blank>\s++|//[^\n]*+)|{STRING}|(?P<value>{VALUE_NAME}(?:#[0-9]++)?)|(?P<alias>{SIGIL_NAME})"
    rf"|(?P<location>{LOCATION.pattern})|dense_resource\s*+<\s*+(?P<resource>{IDENTIFIER}|{STRING})\s*+>"
    rf"|(?P<list>{blobs.STUB.pattern})|[@^]?[\w$.]++|.",
    re.ASCII,
)
_BLANKS_BESIDE_A_MARK = r" (?![\w.])|(?<![\w.]) "  # a blank between two words keeps them apart
_LOCATION_PIECE = LazyPattern(rf'{STRING}|#[\w$.-]++|[^"#]++')
_LONGEST_LOCATION = 1000
_OLD_ELIDED = '"elided_large_const"'
_STRING_OR_COMMENT = LazyPattern(rf"{STRING}|//.*|(\{{-#)")


class TextParser(Scanner):
    def __init__(self, text: str, file: str, first_line: int) -> None:
        super().__init__(text, file, first_line)
        self.aliases: dict[str, Attribute] = {}
        self.expansion = 0
        self.resources: dict[str, tuple[int, int]] = {}  # where each blob's digits are
        self.dialect_resources: set[str] = set()  # the text of those that only their dialect can read
        self._digests: dict[str, str] = {}
        self._alias_lengths: dict[str, int] = {}

    def alias(self, name: str, position: int) -> Attribute:
        value = self.aliases.get(name)
        if value is None:
            raise self.error(f"the alias {name} is not defined", position)
        if name not in self._alias_lengths:
            self._alias_lengths[name] = len(str(value))
        self.charge(self._alias_lengths[name], position)
        return value

    def charge(self, characters: int, position: int) -> None:
        self.expansion += characters
        if self.expansion > limits.MAX_ALIAS_EXPANSION:
            limit = f"{limits.MAX_ALIAS_EXPANSION:,}"
            raise self.error(f"aliases expand past the limit of {limit} characters", position)

    def canonical(
        self,
        start: int,
        end: int,
        rename: Callable[[str, int], str] | None = None,
        *,
        keep_stubs: bool = False,
    ) -> str:
        """The text in this span, free of layout, comments, locations and aliases.

        With `keep_stubs` it has no long hexadecimal constants, and is then only good for comparing.
        """
        pieces = [""]
        spaced = False
        while start < end and (found := _TOKEN.compiled.match(self.text, start, end)):
            kind, piece, here, start = found.lastgroup, found[0], start, found.end()
            if kind in ("blank", "location"):
                spaced = True
                start = self.group_end(start) if kind == "location" else start
                continue
            if kind == "value" and rename:
                piece = rename(piece, here)
            elif kind == "alias" and piece in self.aliases:
                piece = str(self.aliases[piece])
                self.charge(len(piece), here)
            elif piece == _OLD_ELIDED:
                piece = self.resource_text(ELIDED, here)
            elif kind == "resource":
                piece = self.resource_text(found["resource"].strip('"'), here)
            elif kind == "list":
                piece = re.sub(_BLANKS_BESIDE_A_MARK, "", " ".join(blobs.spelled_out(piece).split())).replace(
                    ",", ", "
                )
            last = pieces[-1][-1:]
            if last == "," or (spaced and _is_wordlike(last) and _is_wordlike(piece[0])):
                pieces.append(" ")
            pieces.append(piece if keep_stubs else blobs.spelled_out(piece))
            spaced = False
        return "".join(pieces)

    def resource_text(self, name: str, position: int) -> str:
        """Stands for a resource's content. Nothing says that two elided ones are equal, so they never are."""
        if name == ELIDED:
            return f"dense_resource<{ELIDED} at {self.location(position)}>"
        if name in self.resources and name not in self._digests:
            import hashlib  # rarely needed, and slow to import

            start, end = self.resources[name]
            self._digests[name] = f"sha256_{hashlib.sha256(self.text[start:end].encode()).hexdigest()}"
        return f"dense_resource<{self._digests.get(name) or quote(name)}>"

    def skip_location(self) -> tuple[int, int] | None:
        """The span inside a `loc(...)`, if there is one here. Its aliases may be defined later."""
        if not self.match(LOCATION):
            return None
        return self.position + 1, self.skip_group() - 1

    def location_text(self, start: int, end: int) -> str:
        """Call sites can double at each alias, so long locations are clipped."""
        text = ""
        for found in _LOCATION_PIECE.compiled.finditer(self.text, start, end):
            piece = found[0]
            if piece[0] == "#" and "." not in piece:
                value = self.aliases.get(piece)
                if value is None:
                    raise self.error(f"the alias {piece} is not defined", found.start())
                is_location = isinstance(value, Opaque) and value.text.startswith("loc(")
                piece = str(value)[4:-1] if is_location else piece
            text += piece
            if len(text) > _LONGEST_LOCATION:
                return text[:_LONGEST_LOCATION] + "..."
        return text.strip()

    def find_resources(self) -> None:
        """Read the `{-# ... #-}` sections ahead of the constants that refer to them."""
        resume, searched = self.position, 0
        while (start := self.text.find("{-#", searched)) >= 0:
            line_start = max(searched, self.text.rfind("\n", searched, start))
            line_end = self.text.find("\n", start)
            searched = len(self.text) if line_end < 0 else line_end
            for found in _STRING_OR_COMMENT.compiled.finditer(self.text, line_start, searched):
                if found[1]:
                    self.position = found.start()
                    self.metadata()
                    searched = self.position
                    break
        self.position = resume

    def metadata(self) -> None:
        self.expect("{-#")
        if not self.at("#-}"):
            self.separated(lambda: self._metadata_entry(()))
        self.expect("#-}")

    def _metadata_entry(self, parents: tuple[str, ...]) -> None:
        key = self.string() if self.at('"') else self.require(WORD, "a key")[1]
        self.expect(":")
        start = self.position
        if self.at("{"):
            self.bracketed("{", lambda: self._metadata_entry((*parents, key)))
            if parents == ("dialect_resources",) and key != "builtin":
                self.dialect_resources.add(key + self.canonical(start, self.position))
        elif self.at('"0x'):
            span = self.hex_string()
            if parents == ("dialect_resources", "builtin") and self.resources.setdefault(key, span) != span:
                raise self.error(f"the resource {key!r} is defined twice", span[0])
        elif not self.match(QUOTED):
            self.require(WORD, "a resource")

    def hex_data(self, span: tuple[int, int]) -> memoryview:
        """The bytes of a span that `hex_string` gave. Raises ValueError."""
        digits = self.text[span[0] : span[1]]
        held = blobs.blob(digits)
        return memoryview(held.data if held else numbers.hex_bytes(digits)).toreadonly()

    def shared(self, span: tuple[int, int], kind: Hashable, read: Callable[[], Elements]) -> Elements:
        """What `read` makes of that span. A large constant is read only once as each `kind`."""
        held = blobs.blob(self.text[span[0] : span[1]])
        return held.read_as(kind, read) if held else read()

    def hex_string(self) -> tuple[int, int]:
        """The span of the digits in `"0x..."`, found without a look at each."""
        start, end = self.position + 3, self.text.find('"', self.position + 1)
        if end < 0 or self.text.find("\n", start, end) >= 0:
            raise self.error("this string never ends; is the file cut short?")
        self.move_to(end + 1)
        return start, end


def _is_wordlike(character: str) -> bool:
    return character.isalnum() or (character != "" and character in '_$.%#!@^"')
