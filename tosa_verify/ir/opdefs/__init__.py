"""What the declaration of an op consists of, and how an op is held to it. `dialects` has the declarations."""

from tosa_verify.ir.opdefs.checks import MALFORMED, UNMODELLED, check_computed_ranks
from tosa_verify.ir.opdefs.model import Attribute, AttributeKind, Elements, Form, OpDef, Port, Role, Table

__all__ = [
    "MALFORMED",
    "UNMODELLED",
    "Attribute",
    "AttributeKind",
    "Elements",
    "Form",
    "OpDef",
    "Port",
    "Role",
    "Table",
    "check_computed_ranks",
]
