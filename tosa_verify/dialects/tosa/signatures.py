"""The pieces of which the signatures and type tables of TOSA's ops are made."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from tosa_verify.ir import microscaling
from tosa_verify.ir.opdefs import Attribute, AttributeKind, Elements, Form, Port, Table
from tosa_verify.ir.opdefs.model import FLAG, enum, tensor_port

Row = tuple[str, ...]
DRAFT = "1.1"

FLOATS = "f16 bf16 f32"
INTEGERS = "i8 i16 i32"
FP8 = "f8E4M3FN f8E5M2"
MOVED = f"{INTEGERS} {FP8} {FLOATS}"
# The draft's.
SCALED_VALUES = " ".join(microscaling.VALUE_TYPES)
NARROW = " ".join(microscaling.NARROW_TYPES)
BLOCKS = " ".join(f"block_scaled<{name}>" for name in microscaling.VALUE_TYPES)
MOVED_IN_DRAFT = f"i1 i8 i16 i32 i64 {FP8} {FLOATS}"
UP_TO_16_BITS = f"{FP8} f16 bf16 {BLOCKS}"
ANY_FLOATS = f"{UP_TO_16_BITS} f32"


def type_table(
    variables: str, rows: str | Sequence[Row], tolerated: str = "", *, binding: bool = True
) -> Table:
    """In a text, spaces separate the rows, and commas the types of a row."""
    listed, older = (
        tuple(tuple(row.split(",")) for row in given.split()) if isinstance(given, str) else tuple(given)
        for given in (rows, tolerated)
    )
    return Table(tuple(variables.split()), listed, older, binding)


def for_each(types: str, row: str) -> str:
    """The row with each of `types` in place of its `*`."""
    return " ".join(row.replace("*", name) for name in types.split())


def distinct_pairs(sources: str, targets: str) -> str:
    return " ".join(f"{a},{b}" for a in sources.split() for b in targets.split() if a != b)


def combinations(*columns: str) -> list[Row]:
    """Each choice of one type from every column."""
    return list(product(*(column.split() for column in columns)))


def single_port(name: str, variable: str | None, elements: Elements = Elements.ANY) -> Port:
    return Port(name, Form.TENSOR, variable, elements, (1, 1), single=True)


def shape_port(name: str) -> Port:
    return tensor_port(name, None, Elements.SIZE, rank=1)


def with_an_axis(name: str, variable: str = "in_out_t", elements: Elements = Elements.ANY) -> Port:
    return Port(name, Form.TENSOR, variable, elements, (1, None))


def integer_list(length: int) -> Attribute:
    return Attribute(AttributeKind.INTEGERS, length=length)


PER_AXIS = Attribute(AttributeKind.INTEGERS, per_axis=1)
ACC_TYPE = Attribute(AttributeKind.TYPE, variable="acc_t")
NAN_MODE = enum("PROPAGATE IGNORE")
# With this, an operand of lower rank gains leading axes of size 1, as it did up to LLVM 16.
BROADCAST_RANKS = FLAG.optional
INPUT, OUTPUT = tensor_port("input", "in_out_t"), tensor_port("output", "in_out_t")
ZERO_POINTS = single_port("input_zp", "in_out_t"), single_port("output_zp", "in_out_t")
EVERY_TYPE = type_table("in_out_t", f"i1 i4 i48 {MOVED}")
