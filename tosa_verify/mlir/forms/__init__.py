"""Custom forms. Each gives the operands and attributes that the op's generic form would."""

from __future__ import annotations

from importlib import import_module

from tosa_verify.dialects.memref import BUFFER_OPS
from tosa_verify.mlir.attributes import Attribute
from tosa_verify.mlir.forms import arith, builtin, control, linalg, loops, tensor  # noqa: F401  (they fill FORMS)
from tosa_verify.mlir.forms.syntax import FORMS
from tosa_verify.mlir.parse_attributes import tosa_enum
from tosa_verify.mlir.parse_ops import OpParser, Parts
from tosa_verify.mlir.scanner import WORD


def custom_form(parser: OpParser, name: str, result_count: int) -> Parts:
    is_tosa = name.startswith("tosa.")
    parser.after_llvm_16 |= is_tosa
    if name.startswith(BUFFER_OPS):
        import_module("tosa_verify.mlir.forms.memref")  # most files have none, and should be read quickly
    if name in FORMS:
        return FORMS[name](parser, name)
    if is_tosa:
        return _tosa(parser)
    from tosa_verify.mlir.parse_unknown import unknown_op  # rarely needed, and slow to import

    return unknown_op(parser, result_count)


def _tosa(parser: OpParser) -> Parts:
    operands = parser.operands()
    attributes: dict[str, Attribute] = {}
    while parser.peek() not in "{:":  # LLVM 24 writes `kernel([2, 2]) nan_mode<IGNORE>`
        key = parser.require(WORD, "an attribute or ':'")[1]
        if parser.accept("<"):
            value: Attribute = tosa_enum(key, parser.require(WORD, "a case of an enum")[1])
            parser.expect(">")
        else:
            parser.expect("(")
            value = parser.attribute()
            parser.expect(")")
        if attributes.setdefault(key, value) is not value:
            raise parser.error(f"the attribute {key!r} is given twice")
    attributes = parser.merged(attributes, parser.optional_dictionary())
    return Parts(operands, parser.signature(operands).results, attributes)
