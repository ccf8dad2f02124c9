"""Lexing: a cursor that matches tokens on demand and always rests on the start of one."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from tosa_verify.errors import InputError, Location
from tosa_verify.mlir import limits

T = TypeVar("T")

# No pattern here can match the same text in two ways, so none backtracks far.
SPACE = r"\s*+(?://[^\n]*+\s*+)*"
STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*"'
IDENTIFIER = r"[A-Za-z_][\w$.]*+"
VALUE_NAME = r"%[\w$.-]++"
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class IllTyped(InputError):
    """The syntax is right, but the types contradict each other. `op` names the op at fault, once that is known."""

    op: str | None = None


class LazyPattern:
    """A regular expression that is compiled when it is first used.

    Most files need few of the parser's patterns, and compiling all of them would slow every start.
    """

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self.pattern, self._flags = pattern, flags

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, self._flags)


def token(pattern: str) -> LazyPattern:
    """`pattern` and the blanks and comments after it."""
    return LazyPattern(f"(?:{pattern}){SPACE}", re.ASCII)


WORD = token(f"({IDENTIFIER})")
QUOTED = token(f"({STRING})")
_SPACE = token("")
_PUNCTUATION = LazyPattern(rf'{STRING}|//[^\n]*+|->|[][(){{}}<>"]')
_NEXT = LazyPattern(r"[%#!@^]?[\w$.]{1,30}|.", re.DOTALL)
_ESCAPE = rb"\\([0-9A-Fa-f]{2}|.)"
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_EXCERPT_REACH = 60
_UNSEEN = {"\xa0": "a no-break space", "\x1b": "a terminal's colour code", "\ufeff": "a byte order mark"}


def unescaped(body: str) -> str:
    """The value of a string that has `body` between its quotes. An unknown escape raises KeyError."""
    if "\\" not in body:
        return body
    data = re.sub(_ESCAPE, _unescape, body.encode("utf-8", "surrogateescape"))
    return data.decode("utf-8", "surrogateescape")


class Scanner:
    def __init__(self, text: str, file: str, first_line: int) -> None:
        self.text = text
        self.file = file
        self.position = 0
        self.depth = 0
        self._counted = (0, first_line, 0)  # a position, its line and where that line starts
        self.move_to(1 if text.startswith("\ufeff") else 0)

    def move_to(self, position: int) -> None:
        found = _SPACE.compiled.match(self.text, position)
        self.position = found.end() if found else position

    def peek(self) -> str:
        """The next character, or nothing at the end."""
        return self.text[self.position : self.position + 1]

    def at(self, literal: str) -> bool:
        return self.text.startswith(literal, self.position)

    def match(self, pattern: LazyPattern) -> re.Match[str] | None:
        found = pattern.compiled.match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def require(self, pattern: LazyPattern, what: str) -> re.Match[str]:
        found = self.match(pattern)
        if not found:
            raise self.expected(what)
        return found

    def accept(self, literal: str) -> bool:
        if not self.text.startswith(literal, self.position):
            return False
        self.move_to(self.position + len(literal))
        return True

    def expect(self, literal: str) -> None:
        if not self.accept(literal):
            raise self.expected(f"'{literal}'")

    def accept_word(self, word: str) -> bool:
        found = self.at(word) and WORD.compiled.match(self.text, self.position)
        if not found or found[1] != word:
            return False
        self.position = found.end()
        return True

    def expect_word(self, word: str) -> None:
        if not self.accept_word(word):
            raise self.expected(f"'{word}'")

    def enter(self, opener: str) -> None:
        if self.depth >= limits.MAX_NESTING:
            raise self.too_deep()
        self.expect(opener)
        self.depth += 1

    def leave(self, closer: str) -> None:
        self.expect(closer)
        self.depth -= 1

    def separated(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def bracketed(self, opener: str, item: Callable[[], T]) -> list[T]:
        """Any number of items, between commas and in brackets."""
        self.enter(opener)
        items = [] if self.at(CLOSERS[opener]) else self.separated(item)
        self.leave(CLOSERS[opener])
        return items

    def string(self) -> str:
        """Bytes that are not UTF-8 become lone surrogates, so that no two strings merge."""
        start = self.position
        if self.at('"') and not QUOTED.compiled.match(self.text, start):
            raise self.error("this string never ends")
        body = self.require(QUOTED, "a string")[1][1:-1]
        try:
            return unescaped(body)
        except KeyError:
            raise self.error("this string has an unknown escape", start) from None

    def group_end(self, start: int) -> int:
        """Where the bracket at `start` closes. An angle may be a comparison, so other brackets win."""
        open_at: list[int] = []
        for found in _PUNCTUATION.compiled.finditer(self.text, start):
            here = found.start()
            mark = self.text[here]
            if mark in CLOSERS:
                open_at.append(here)
                if len(open_at) > limits.MAX_NESTING:
                    raise self.too_deep(here)
            elif mark in ")]}":
                while len(open_at) > 1 and self.text[open_at[-1]] == "<":
                    open_at.pop()
                closer = CLOSERS[self.text[open_at.pop()]]
                if closer != mark:
                    raise self.error(f"expected '{closer}', found '{mark}'", here)
            elif mark == ">" and self.text[open_at[-1]] == "<":
                open_at.pop()
            elif mark == '"' and found.end() == here + 1:
                raise self.error("this string never ends", here)
            if not open_at:
                return found.end()
        raise self.error(f"the file ends before this '{self.text[start]}' is closed", start)

    def skip_group(self) -> int:
        """Pass the bracket here and all that it holds. Returns where it ends."""
        end = self.group_end(self.position)
        self.move_to(end)
        return end

    def location(self, position: int) -> Location:
        counted, line, line_start = self._counted
        if position < counted:
            line -= self.text.count("\n", position, counted)
            counted = position
            if position < line_start:
                line_start = self.text.rfind("\n", 0, position) + 1
        newlines = self.text.count("\n", counted, position)
        if newlines:
            line += newlines
            line_start = self.text.rfind("\n", counted, position) + 1
        self._counted = (position, line, line_start)
        return Location(self.file, line, position - line_start + 1)

    def error(self, message: str, position: int | None = None) -> InputError:
        position = self.position if position is None else position
        if position >= len(self.text):
            position = len(self.text.rstrip())
        location = self.location(position)
        reach = min(location.column - 1, _EXCERPT_REACH)
        before = ("..." if reach < location.column - 1 else "") + self.text[position - reach : position]
        after = self.text[position : position + _EXCERPT_REACH + 1].partition("\n")[0].rstrip("\r")
        after = after[:_EXCERPT_REACH] + ("..." if len(after) > _EXCERPT_REACH else "")
        line = "".join(character if character.isprintable() else " " for character in before + after)
        return InputError(message, location, f"{line}\n{' ' * len(before)}^")

    def ill_typed(self, message: str, position: int) -> IllTyped:
        return IllTyped(*self.error(message, position).args)

    def expected(self, what: str) -> InputError:
        found = _NEXT.compiled.match(self.text, self.position)
        if not found:
            return self.error(f"the file ends where {what} was expected; is it cut short?")
        return self.error(f"expected {what}, found {_UNSEEN.get(found[0]) or repr(found[0])}")

    def too_deep(self, position: int | None = None) -> InputError:
        return self.error(f"nesting is deeper than the limit of {limits.MAX_NESTING} levels", position)


def _unescape(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 16)]) if len(escape[1]) == 2 else _ESCAPED[escape[1]]
