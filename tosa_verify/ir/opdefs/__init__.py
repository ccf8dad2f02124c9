"""One declaration for each op that has a meaning, in the one form that all LLVM versions map to.

Zero points, pad values and shifts are operands of shape [1], as in spec 1.0. Shapes and permutations are
attributes: tuples of ints, or in a rule of formulas; `ir.shapes` has those that ops compute.
Enums are strings, and `acc_type` is an ElementType.
Required attributes are always present, also where the text leaves out a default.
"""

from tosa_verify.ir.opdefs.checks import (
    MALFORMED,
    OPDEFS,
    SINCE,
    UNMODELLED,
    check_computed_ranks,
    check_declaration,
    counts_booleans,
    declaration,
    outside_tables,
)
from tosa_verify.ir.opdefs.model import Attribute, AttributeKind, Elements, Form, OpDef, Port, Table

__all__ = [
    "MALFORMED",
    "OPDEFS",
    "SINCE",
    "UNMODELLED",
    "Attribute",
    "AttributeKind",
    "Elements",
    "Form",
    "OpDef",
    "Port",
    "Table",
    "check_computed_ranks",
    "check_declaration",
    "counts_booleans",
    "declaration",
    "outside_tables",
]
