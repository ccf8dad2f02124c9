"""An op in a custom form that only its dialect can parse. It keeps all its text, so it equals only itself."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tosa_verify.errors import InputError
from tosa_verify.ir import Opaque, OpaqueType, Type, Value
from tosa_verify.mlir.attributes import UNPARSED
from tosa_verify.mlir.parse_ops import OpParser, Parts, renumbered
from tosa_verify.mlir.parse_text import LOCATION, SIGIL_NAME
from tosa_verify.mlir.scanner import CLOSERS, STRING, VALUE_NAME, token

_ADVICE = "print the file with --mlir-print-op-generic"
_PIECE = token(rf"({STRING}|->|[%#!@^]?[\w$.]++|\S)")
_RESULT = rf"{VALUE_NAME}(?::[0-9]++)?"
_NEXT_STATEMENT = re.compile(
    rf"(?:{_RESULT}(?:\s*+,\s*+{_RESULT})*\s*+=\s*+)?(?:{STRING}\s*+\(|[A-Za-z_]\w*+\.[A-Za-z_]"
    rf"|(?:return|call|call_indirect|constant|module)\b)|\^|{SIGIL_NAME}\s*+=|\{{-#"
)
_UNFINISHED = (",", ":", "=", "->")
_BEFORE_RESULT_TYPES = (":", "->", "to", "into")


def unknown_op(parser: OpParser, result_count: int) -> Parts:
    start = parser.position
    type_start = _skip_op(parser)
    end = parser.position
    operands: dict[Value, int] = {}
    local_names: dict[str, int] = {}
    has_region = parser.text.find("{", start, end) >= 0

    def blank(name: str, position: int) -> str:
        value = parser.lookup(name)
        if value:
            return f"%{operands.setdefault(value, len(operands))}"
        if not has_region:
            raise parser.error(f"{name} is not defined; if this op defines it, {_ADVICE}", position)
        return renumbered(name, "%local", local_names)

    text = parser.canonical(start, end, blank)
    types = _evident_types(parser, type_start, end) if result_count else ()
    if len(types) != result_count:
        types = [OpaqueType("unknown")] * result_count
    return Parts(list(operands), types, {UNPARSED: Opaque(text)}, types_guessed=True)


def _skip_op(parser: OpParser) -> int | None:
    """An op runs until a line starts another. Returns where its result types may start."""
    text = parser.text
    type_start = None
    previous, previous_end = "", parser.name_end
    while (first := parser.peek()) not in ("", "}") and not LOCATION.compiled.match(text, parser.position):
        start = parser.position
        on_new_line = text.find("\n", previous_end, start) >= 0
        if on_new_line and previous not in _UNFINISHED and _NEXT_STATEMENT.match(text, start):
            break
        if first in CLOSERS:
            previous, previous_end = first, parser.skip_group()
            continue
        piece = parser.require(_PIECE, "an op")
        previous, previous_end = piece[1], piece.end(1)
        if previous in (")", "]", '"'):
            raise parser.error(f"cannot tell where this op ends; {_ADVICE}", start)
        if previous in _BEFORE_RESULT_TYPES:
            type_start = parser.position
    return type_start


def _evident_types(parser: OpParser, start: int | None, end: int) -> Sequence[Type]:
    """Only a guess: the first use that names a type overrules it."""
    if start is None:
        return ()
    depth, parser.position = parser.depth, start
    try:
        return parser.result_types()
    except InputError:
        return ()
    finally:
        parser.depth, parser.position = depth, end
