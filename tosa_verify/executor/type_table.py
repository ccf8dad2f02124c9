"""The combinations of element types that the spec lists for each op."""

from __future__ import annotations

from tosa_verify.executor.kernel import Site
from tosa_verify.ir import ElementType

_FLOATS = "f16 bf16 f32"
_INTEGERS = "i8 i16 i32"
# Editions before 1.0 gave the accumulator's type to the result.
_CONVOLUTIONS = (
    "i8,i8,i32 i8,i4,i32 i16,i8,i48 f16,f16,f16 f16,f16,f32 bf16,bf16,bf16 bf16,bf16,f32 f32,f32,f32"
)


def _pairs(sources: str, targets: str) -> str:
    return " ".join(f"{a},{b}" for a in sources.split() for b in targets.split() if a != b)


# A row is the types of the listed operands and then of the result. That the other operands agree with these
# is each op's own check. const, reshape and transpose have no rows: LLVM uses them at any type, for the
# shapes of older releases and around its Linalg lowerings.
_TABLE: dict[str, tuple[tuple[int, ...], list[str]]] = {
    f"tosa.{name}": (operands, rows.split())
    for names, operands, rows in (
        ("conv2d conv3d depthwise_conv2d transpose_conv2d fully_connected", (0, 1), _CONVOLUTIONS),
        ("matmul", (0, 1), "i8,i8,i32 i16,i16,i48 f16,f16,f16 f16,f16,f32 bf16,bf16,f32 f32,f32,f32"),
        ("avg_pool2d max_pool2d clamp", (), f"i8 i16 {_FLOATS}"),
        ("argmax", (0,), _pairs(f"i8 i16 {_FLOATS}", "i32")),
        ("ceil cos erf exp floor log pow reciprocal rsqrt sigmoid sin tanh reduce_product", (), _FLOATS),
        ("add sub abs maximum minimum reduce_sum", (), f"i32 {_FLOATS}"),
        ("bitwise_and bitwise_or bitwise_xor bitwise_not", (), _INTEGERS),
        ("arithmetic_right_shift logical_left_shift logical_right_shift", (), _INTEGERS),
        ("intdiv clz", (), "i32"),
        ("mul", (0,), "i8,i32 i16,i32 i32,i32 f16,f16 bf16,bf16 f32,f32"),
        ("negate reduce_max reduce_min", (), f"{_INTEGERS} {_FLOATS}"),
        ("equal greater greater_equal", (0,), _pairs(f"i32 {_FLOATS}", "i1")),
        ("select concat pad reverse slice tile", (), f"i1 {_INTEGERS} {_FLOATS}"),
        ("identity", (), f"i1 i4 i48 {_INTEGERS} {_FLOATS}"),
        ("gather", (1,), " ".join(f"i32,{name}" for name in f"i1 {_INTEGERS} {_FLOATS}".split())),
        ("resize", (0,), "i8,i8 i8,i32 i16,i16 i16,i48 f16,f16 bf16,bf16 f32,f32"),
        (
            "cast",
            (0,),
            f"{_pairs(_INTEGERS, f'i1 {_INTEGERS} {_FLOATS}')} {_pairs(f'i1 {_FLOATS}', _INTEGERS)} "
            "f16,f32 bf16,f32 f32,f16 f32,bf16",
        ),
        ("rescale", (0,), f"{_pairs(f'{_INTEGERS} i48', _INTEGERS)} i8,i8 i16,i16 i32,i32"),
    )
    for name in names.split()
}
_NEED_AN_AXIS = ("tosa.pad", "tosa.slice", "tosa.tile", "tosa.transpose")
_ACCUMULATORS = {"i8": ["i32"], "i16": ["i32", "i48"], "f16": ["f16", "f32"], "bf16": ["f32"], "f32": ["f32"]}


def check_listed_types(site: Site) -> None:
    if site.op.name in _NEED_AN_AXIS and site.context.spec.version != "0.30":
        site.at_least("rank", len(site.shapes[0]), 1)
    if site.op.name not in _TABLE:
        return

    def name(element: ElementType) -> str:
        signless = element.kind == "int" or (element.kind == "uint" and site.mnemonic == "rescale")
        return f"i{element.bits}" if signless and element.name != "index" else element.name

    operands, rows = _TABLE[site.op.name]
    row = ",".join([*(name(site.elements[position]) for position in operands), name(site.result)])
    if row not in rows:
        listed = ", ".join(map(_spelled, rows))
        site.illegal(f"the types are one of ({listed})", f"they are {_spelled(row)}")
    if "acc_type" in site.attributes:
        source, accumulator = name(site.elements[0]), name(site.attributes["acc_type"])
        allowed = ["i32"] if site.mnemonic == "avg_pool2d" and source == "i16" else _ACCUMULATORS[source]
        if accumulator not in allowed:
            site.illegal(f"acc_type is {' or '.join(allowed)} for {source}", f"acc_type = {accumulator}")


def _spelled(row: str) -> str:
    *operands, result = row.split(",")
    return f"{' x '.join(operands)} -> {result}" if operands else result
