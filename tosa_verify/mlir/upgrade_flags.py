"""Reads the flags of `arith` and `math` ops. One that the op does not declare stays, and makes it unsupported."""

from __future__ import annotations

import re
from collections.abc import Callable

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Opaque
from tosa_verify.mlir.attributes import UNIT, Attribute
from tosa_verify.mlir.draft import Draft, integer
from tosa_verify.mlir.versions import ROUNDING_MODES, UNIT_FLAGS


def _flags_among(mnemonic: str, known: tuple[str, ...]) -> Callable[[Attribute], tuple[str, ...] | None]:
    """Reads `#arith.mnemonic<a, b>`, if each flag is `known`."""

    def read(attribute: Attribute) -> tuple[str, ...] | None:
        found = isinstance(attribute, Opaque) and re.fullmatch(rf"#arith\.{mnemonic}<(.*)>", attribute.text)
        if not found:
            return None
        flags = {flag.strip() for flag in found[1].split(",")} - {"none"}
        if mnemonic == "fastmath" and "fast" in flags:
            flags = flags - {"fast"} | set(known)
        return tuple(flag for flag in known if flag in flags) if flags.issubset(known) else None

    return read


_OVERFLOW = _flags_among("overflow", ("nsw", "nuw"))
_FASTMATH = _flags_among("fastmath", ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"))


def read_flags(draft: Draft) -> None:
    declared = BUILT_IN[draft.op.name].attributes if draft.written.keys() - {"fastmath"} else {}
    if flags := draft.take("fastmath", _FASTMATH):
        draft.attributes["fastmath"] = flags
    if flags := draft.take("overflowFlags", _OVERFLOW):
        draft.attributes["overflow"] = flags
    for flag, written in UNIT_FLAGS.items():
        if flag in declared and draft.take(written, lambda attribute: attribute == UNIT or None):
            draft.attributes[flag] = True
    if "rounding" in declared:
        modes: dict[int | None, str] = dict(enumerate(ROUNDING_MODES))
        mode = draft.take("roundingmode", lambda attribute: modes.get(integer(attribute)))
        if mode not in (None, ROUNDING_MODES[0]):
            draft.attributes["rounding"] = mode
