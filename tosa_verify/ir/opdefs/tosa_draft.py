"""What the draft of TOSA 1.1 adds: ops, and wider signatures for those of 1.0."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from tosa_verify.ir import microscaling
from tosa_verify.ir.graph import Op
from tosa_verify.ir.opdefs import tosa
from tosa_verify.ir.opdefs.declared import element_of, illegal
from tosa_verify.ir.opdefs.model import (
    BOOL,
    INTEGER,
    PLAIN,
    REDUCES,
    SIZES,
    Attribute,
    Elements,
    Form,
    OpDef,
    Port,
    Table,
    Traits,
    declare,
    enum,
    tensor,
    variadic,
)
from tosa_verify.ir.shapes import split_operands

VERSION = "1.1"

Row = tuple[str, ...]
_RELEASED = {opdef.name.removeprefix("tosa."): opdef for opdef in tosa.DECLARED}
_FP8 = "f8E4M3FN f8E5M2"
_VALUES = " ".join(microscaling.VALUE_TYPES)
_BLOCKS = " ".join(f"block_scaled<{name}>" for name in microscaling.VALUE_TYPES)
_MOVED = f"i1 i8 i16 i32 i64 {_FP8} f16 bf16 f32"
_UP_TO_16_BITS = f"{_FP8} f16 bf16 {_BLOCKS}"
_FLOATS = f"{_UP_TO_16_BITS} f32"


def _rows(*columns: str) -> list[Row]:
    """Each choice of one type from every column."""
    return list(product(*(column.split() for column in columns)))


def _table(variables: str, rows: Sequence[Row]) -> Table:
    return Table(tuple(variables.split()), tuple(rows), (), True)


def _revised(name: str, rows: Sequence[Row], tolerated: Sequence[Row] = ()) -> OpDef:
    opdef = _RELEASED[name]
    assert opdef.table
    listed = tuple(dict.fromkeys([*opdef.table.rows, *rows]))
    return opdef._replace(
        table=opdef.table._replace(rows=listed, tolerated=(*opdef.table.tolerated, *tolerated))
    )


def _matrix_product(name: str, rows: Sequence[Row]) -> list[OpDef]:
    a, b, output = (
        Port(port, Form.TENSOR, variable, Elements.ANY, (2, None))
        for port, variable in (("a", "a_t"), ("b", "b_t"), ("output", "out_t"))
    )
    operands = [a, b, tosa.single("a_zp", "a_t"), tosa.single("b_zp", "b_t")]
    table = _table("a_t b_t out_t", [("i8", "i8", "i32"), ("i16", "i16", "i48"), ("f16",) * 3, *rows])
    return declare("tosa", name, operands, [output], REDUCES, table)


def _unsigned_input(op: Op) -> None:
    source = element_of(op.operands[0].type)
    if op.attributes.get("input_unsigned") and (not source.is_integer or source.bits == 1):
        illegal(op, "input_unsigned needs an integer input", f"its type is {source}")


def _revisions() -> list[OpDef]:
    with_i64 = (
        "abs add arithmetic_right_shift bitwise_and bitwise_not bitwise_or bitwise_xor clz equal greater "
        "greater_equal intdiv logical_left_shift logical_right_shift maximum minimum negate pad reduce_max "
        "reduce_min reduce_sum select sub"
    )
    convolutions = [
        *_rows(_UP_TO_16_BITS, _UP_TO_16_BITS, "f16", "f16", "bf16 f32"),
        *_rows(_FLOATS, _FLOATS, "f32", "f32", "f32"),
    ]
    in_arms_tools = [
        *_rows(_UP_TO_16_BITS, _UP_TO_16_BITS, "bf16", "bf16", "bf16 f32"),
        *_rows(_UP_TO_16_BITS, _UP_TO_16_BITS, "f16", "f16", "f16"),
    ]
    casts = [
        *_rows("i1 i32", "i64"),
        *_rows("i64", "i1 i32"),
        ("i1", "f32"),
        ("f32", "i1"),
        *_rows(f"{_FP8} f16 bf16 f32", _BLOCKS),
        *_rows(_BLOCKS, f"{_FP8} f16 bf16 f32"),
    ]
    return [
        *(_revised(name, _rows("i64")) for name in with_i64.split()),
        *(
            _revised(name, _rows(f"i64 {_BLOCKS}"))
            for name in ("concat", "identity", "reshape", "reverse", "slice", "tile", "transpose")
        ),
        _revised("const", _rows(f"i64 {' '.join(microscaling.NARROW_TYPES)} {_BLOCKS}")),
        _revised("mul", _rows("i64", "i64")),
        _revised("argmax", _rows(f"i8 i16 i32 i64 {_FP8} f16 bf16 f32", "i64")),
        *(_revised(name, [*_rows("i64", _MOVED), ("i32", "i1")]) for name in ("gather", "scatter")),
        _revised("resize", [(name, name) for name in f"{_FP8} {_BLOCKS}".split()]),
        *(_revised(name, convolutions, in_arms_tools) for name in ("conv2d", "conv3d", "transpose_conv2d")),
        _revised("depthwise_conv2d", [(name, name, "f32", "f32", "f32") for name in _FP8.split()]),
        *_matrix_product(
            "matmul",
            [*_rows(_FP8, _FP8, "f16 f32"), *((name, name, "f32") for name in ("f16", "bf16", "f32"))],
        ),
        _revised("cast", casts)._replace(
            attributes={"input_unsigned": BOOL.optional}, type_rule=_unsigned_input
        ),
    ]


def _shapes() -> list[OpDef]:
    source, first, second, output = map(tosa.shape, ("input", "input1", "input2", "output"))
    measured = tensor("input", "in_t")._replace(ranks=(1, None))
    anything = _table("in_t", _rows(f"{_MOVED} {' '.join(microscaling.NARROW_TYPES)} {_BLOCKS}"))
    start, size = (tosa.single(name, None, Elements.I32) for name in ("start", "size"))
    pairwise = "add_shape div_ceil_shape div_floor_shape max_shape min_shape mod_shape mul_shape sub_shape"
    return [
        *declare("tosa", "dim", [measured], [output], PLAIN, anything, axis=INTEGER),
        *declare("tosa", pairwise, [first, second], [output], PLAIN),
        *declare("tosa", "exp2_shape log2_ceil_shape log2_floor_shape", [source], [output], PLAIN),
        *declare("tosa", "concat_shape", [variadic(tosa.shape("inputs"))], [output], PLAIN),
        *declare("tosa", "slice_shape", [source, start, size], [output], PLAIN),
        # In MLIR it has no result. Here it gives `input1`, so that it is an op like any other that has a
        # condition on sizes: a pass may drop it, but may not add one that fails.
        *declare("tosa", "assert_equal_shape", [first, second], [output], PLAIN, allow_broadcast=BOOL),
    ]


_ROW_GATHER = [
    tensor("values", "in_out_t", rank=3),
    tensor("indices", "index_t", Elements.INTEGER, rank=2),
    tosa.single("row_count", None, Elements.I32),
]
_ROWS = tensor("output", "in_out_t", rank=3)


def _tensors() -> list[OpDef]:
    into_bf16 = [row for row in _rows(_UP_TO_16_BITS, _UP_TO_16_BITS, "bf16") if row[:2] != ("f16", "f16")]
    gathered = _table("index_t in_out_t", _rows("i32 i64", f"{_MOVED} {_BLOCKS}"))
    return [
        *(_RELEASED[name]._replace(name=f"tosa.{name}_adaptive") for name in ("avg_pool2d", "max_pool2d")),
        *_matrix_product("matmul_t", [*into_bf16, *_rows(_FLOATS, _FLOATS, "f32")]),
        *declare("tosa", "row_gather", _ROW_GATHER, [_ROWS], PLAIN, gathered),
    ]


def _with_optional_scale(op: Op) -> None:
    """A tensor of values is moved alone in blocks of 1, or else together with its scales."""
    operands, _ = split_operands(op)
    scales = sum(element_of(value.type).name == microscaling.SCALE for value in operands[1:])
    wanted = int(op.attributes["block_size"] != "BLOCK_SIZE_1")
    if (scales, len(op.results) - 1) != (wanted, wanted):
        found = f"it takes {scales} and gives {len(op.results) - 1}"
        illegal(op, f"it takes and gives {wanted} tensors of scales with this block size", found)
    values = element_of(operands[0].type).name
    if values not in (_VALUES if scales else _MOVED).split():
        illegal(op, "the narrow types come with scales, and only they do", f"the values are {values}")


def _block_scaled() -> list[OpDef]:
    """The ops that take a tensor's values and its scales apart."""

    def scaled(name: str, variable: str, rank: int | None = None) -> list[Port]:
        ranks = (rank or 1, rank)
        return [
            Port(f"{name}_data", Form.TENSOR, variable, Elements.ANY, ranks),
            Port(f"{name}_scale", Form.TENSOR, None, Elements.SCALE, ranks),
        ]

    size: dict[str, Attribute] = {"block_size": enum("BLOCK_SIZE_1 BLOCK_SIZE_32")}
    window = {name: _RELEASED["conv2d"].attributes[name] for name in ("pad", "stride", "dilation")}
    products = [(name, name, "f32") for name in microscaling.VALUE_TYPES]
    scales = variadic(tensor("scale", None, Elements.SCALE))
    movable = f"{_MOVED} {' '.join(name for name in microscaling.VALUE_TYPES if name not in _MOVED)}"
    lossy = PLAIN._replace(inexact=True, makes_infinities=True)
    sums = lossy._replace(reduces=True)
    signatures: Sequence[tuple[str, list[Port], list[Port], Traits, Table, dict[str, Attribute]]] = (
        (
            "cast_to_block_scaled",
            [tensor("input", "in_t")._replace(ranks=(1, None))],
            scaled("output", "out_t"),
            sums,
            _table("in_t out_t", _rows("bf16 f32", _VALUES)),
            {},
        ),
        (
            "cast_from_block_scaled",
            scaled("input", "in_t"),
            [tensor("output", "out_t")],
            lossy,
            _table("in_t out_t", _rows(_VALUES, "bf16 f32")),
            {},
        ),
        (
            "matmul_t_block_scaled",
            [*scaled("a", "a_t", 3), *scaled("b", "b_t", 3)],
            [tensor("output", "out_t", Elements.FLOAT, rank=3)],
            sums,
            _table("a_t b_t out_t", products),
            {},
        ),
        (
            "conv2d_block_scaled",
            [*scaled("input", "in_t", 4), *scaled("weight", "weight_t", 4), tensor("bias", "out_t", rank=1)],
            [tensor("output", "out_t", Elements.FLOAT, rank=4)],
            sums,
            _table("in_t weight_t out_t", [row for row in products if row[0] != microscaling.MXINT8]),
            window,
        ),
        (
            "reshape_block_scaled",
            [tensor("input", "in_out_t"), scales],
            [tensor("output", "in_out_t"), scales],
            PLAIN,
            _table("in_out_t", _rows(movable)),
            {"new_shape": SIZES},
        ),
        (
            # In MLIR the scales follow the values.
            "row_gather_block_scaled",
            [*_ROW_GATHER, scales],
            [_ROWS, scales],
            PLAIN,
            _table("index_t in_out_t", _rows("i32 i64", movable)),
            {},
        ),
    )
    return [
        opdef._replace(type_rule=_with_optional_scale if scales in operands else None)
        for name, operands, results, traits, table, attributes in signatures
        for opdef in declare(
            "tosa", name, operands, results, traits, table, regions=(), rule=None, **size, **attributes
        )
    ]


DECLARED = [*_shapes(), *_tensors(), *_block_scaled()]
REVISED = _revisions()
