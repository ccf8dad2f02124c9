"""What a module holds besides the bodies of its functions, and the names by which ops refer to it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import field

from tosa_verify.errors import Location
from tosa_verify.frozen import frozen
from tosa_verify.mlir.scanner import STRING, unescaped

# What has no name of its own gets one in angle brackets.
THE_MODULE, THE_RESOURCES = "<module>", "<dialect resources>"
_DECIMAL = r"(?<![\w.])[0-9]++\.[0-9]*+(?:[eE][-+]?[0-9]++)?"
SYMBOL_NAME = rf"@(?:[\w$.-]++|{STRING})"


@frozen
class Symbol:
    """A module, or an op directly in one. `kind` is the op's name.

    A module and a `func.func` have `attributes`, by where they stand ("" or, say, "argument 0") and their name.
    Of any other op only its canonical `text` is known; a function without a body has its type there.
    `scope` is the prefix of the names in its module.
    """

    kind: str
    scope: str = ""
    is_private: bool = False
    attributes: Mapping[tuple[str, str], str] = field(default_factory=dict)
    text: str = ""
    location: Location | None = field(default=None, compare=False)


def shown(name: str) -> str:
    """A symbol's name as reports give it, with an escape for each byte that is not UTF-8."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def _name(spelling: str) -> str:
    spelling = spelling.removeprefix("@")
    try:
        return shown(unescaped(spelling[1:-1])) if spelling.startswith('"') else spelling
    except KeyError:  # an escape that MLIR does not have, so this names nothing
        return spelling


def name_of(reference: str) -> str | None:
    """The name in a reference such as `@f` or `@"a b"`. None for any other text, `@module::@f` included."""
    return _name(reference) if re.fullmatch(SYMBOL_NAME, reference) else None


def names_in(text: str) -> set[str]:
    """Each name that MLIR text may refer to: what follows an `@`, and the content of each string."""
    return {_name(spelling) for spelling in re.findall(f"{SYMBOL_NAME}|{STRING}", text)}


def with_plain_floats(text: str) -> str:
    """With one spelling for the floats of each dense constant, so that `dense<1.0>` equals `dense<1.000000e+00>`.

    MLIR reads each of them as a double first, so this merges no two values.
    """

    def respelled(found: re.Match[str]) -> str:
        return (
            re.sub(_DECIMAL, lambda number: repr(float(number[0])), found[0]) if found["dense"] else found[0]
        )

    return re.sub(rf'{STRING}|(?P<dense>\bdense<[^<>"]*+>)', respelled, text)
