"""The named Linalg ops, each defined as a `linalg.generic`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tosa_verify.errors import InputError, Location
from tosa_verify.ir.affine import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap
from tosa_verify.ir.graph import Block, Op, Value
from tosa_verify.ir.opdefs import MALFORMED
from tosa_verify.ir.types import ElementType, TensorType, element_type


class NamedOp(NamedTuple):
    """Loops are letters, in MLIR's order, and each operand lists the loops that index it, the init last.

    A capital slides a window: `H` is `h * stride + y * dilation`. `*` is every loop of an op of any rank.
    """

    loops: str
    operands: tuple[str, ...]
    combine: str
    signed: bool = True
    strided: bool = True  # whether the op has attributes for its strides and dilations

    @property
    def windows(self) -> str:
        """The axes that have a stride and a dilation."""
        return "".join(letter for letter in self.operands[0] if letter.isupper())


_KERNEL_LOOP = {"D": "z", "H": "y", "W": "x"}

NAMED_OPS: dict[str, NamedOp] = {
    "linalg.fill": NamedOp("*", ("", "*"), "copy"),
    "linalg.copy": NamedOp("*", ("*", "*"), "copy"),
    "linalg.pooling_nhwc_sum": NamedOp("nhwcyx", ("nHWc", "yx", "nhwc"), "add"),
    "linalg.pooling_nhwc_max": NamedOp("nhwcyx", ("nHWc", "yx", "nhwc"), "max"),
    "linalg.pooling_nhwc_min": NamedOp("nhwcyx", ("nHWc", "yx", "nhwc"), "min"),
    "linalg.pooling_nhwc_max_unsigned": NamedOp("nhwcyx", ("nHWc", "yx", "nhwc"), "max", signed=False),
    "linalg.pooling_nhwc_min_unsigned": NamedOp("nhwcyx", ("nHWc", "yx", "nhwc"), "min", signed=False),
}
# A quantised op takes the zero points of its two factors as scalars.
for _plain, _quantized, _loops, _left, _right, _init in (
    ("conv_2d_nhwc_fhwc", "{}_q", "nhwfyxc", "nHWc", "fyxc", "nhwf"),
    ("conv_2d_nhwc_hwcf", "{}_q", "nhwfyxc", "nHWc", "yxcf", "nhwf"),
    ("conv_3d_ndhwc_dhwcf", "{}_q", "ndhwfzyxc", "nDHWc", "zyxcf", "ndhwf"),
    ("depthwise_conv_2d_nhwc_hwcm", "{}_q", "nhwcmyx", "nHWc", "yxcm", "nhwcm"),
    ("depthwise_conv_2d_nhwc_hwc", "{}_q", "nhwcyx", "nHWc", "yxc", "nhwc"),
    ("matmul", "quantized_{}", "mnk", "mk", "kn", "mn"),
    ("batch_matmul", "quantized_{}", "bmnk", "bmk", "bkn", "bmn"),
):
    NAMED_OPS[f"linalg.{_plain}"] = NamedOp(_loops, (_left, _right, _init), "dot")
    NAMED_OPS[f"linalg.{_quantized.format(_plain)}"] = NamedOp(_loops, (_left, _right, "", "", _init), "dot")
# The ops up to here are those that TOSA is lowered to.
LOWERING_OPS = tuple(NAMED_OPS)

for _name, _loops, _left, _right, _init in (
    ("matvec", "mk", "mk", "k", "m"),
    ("vecmat", "nk", "k", "kn", "n"),
    ("batch_matvec", "bmk", "bmk", "bk", "bm"),
    ("batch_vecmat", "bnk", "bk", "bkn", "bn"),
    ("batch_reduce_matmul", "bmnk", "bmk", "bkn", "mn"),
    ("mmt4d", "mnkijl", "mkil", "nkjl", "mnij"),
    ("batch_mmt4d", "bmnkijl", "bmkil", "bnkjl", "bmnij"),
    ("matmul_transpose_a", "mnk", "km", "kn", "mn"),
    ("matmul_transpose_b", "mnk", "mk", "nk", "mn"),
    ("batch_matmul_transpose_a", "bmnk", "bkm", "bkn", "bmn"),
    ("batch_matmul_transpose_b", "bmnk", "bmk", "bnk", "bmn"),
    ("conv_1d_nwc_wcf", "nwfxc", "nWc", "xcf", "nwf"),
    ("conv_1d_ncw_fcw", "nfwcx", "ncW", "fcx", "nfw"),
    ("conv_2d_nchw_fchw", "nfhwcyx", "ncHW", "fcyx", "nfhw"),
    ("conv_2d_ngchw_fgchw", "ngfhwcyx", "ngcHW", "fgcyx", "ngfhw"),
    ("conv_2d_ngchw_gfchw", "ngfhwcyx", "ngcHW", "gfcyx", "ngfhw"),
    ("conv_2d_nhwgc_gfhwc", "nhwgfyxc", "nHWgc", "gfyxc", "nhwgf"),
    ("conv_3d_ncdhw_fcdhw", "nfdhwczyx", "ncDHW", "fczyx", "nfdhw"),
    ("depthwise_conv_1d_nwc_wc", "nwcx", "nWc", "xc", "nwc"),
    ("depthwise_conv_1d_ncw_cw", "nwcx", "ncW", "cx", "ncw"),
    ("depthwise_conv_1d_nwc_wcm", "nwcmx", "nWc", "xcm", "nwcm"),
    ("depthwise_conv_2d_nchw_chw", "nhwcyx", "ncHW", "cyx", "nchw"),
    ("depthwise_conv_3d_ndhwc_dhwc", "ndhwzyxc", "nDHWc", "zyxc", "ndhwc"),
    ("depthwise_conv_3d_ncdhw_cdhw", "ndhwzyxc", "ncDHW", "czyx", "ncdhw"),
    ("depthwise_conv_3d_ndhwc_dhwcm", "ndhwmzyxc", "nDHWc", "zyxcm", "ndhwcm"),
):
    NAMED_OPS[f"linalg.{_name}"] = NamedOp(_loops, (_left, _right, _init), "dot")
    if _name in ("conv_2d_nchw_fchw", "conv_2d_ngchw_gfchw", "conv_2d_nhwgc_gfhwc"):
        NAMED_OPS[f"linalg.{_name}_q"] = NamedOp(_loops, (_left, _right, "", "", _init), "dot")
NAMED_OPS["linalg.matmul_unsigned"] = NAMED_OPS["linalg.matmul"]._replace(signed=False)
for _name, _image, _window in (("conv_1d", "w", "x"), ("conv_2d", "hw", "yx"), ("conv_3d", "dhw", "zyx")):
    _operands = (_image.upper(), _window, _image)
    NAMED_OPS[f"linalg.{_name}"] = NamedOp(_image + _window, _operands, "dot", strided=False)
for _image, _window, _kinds in (
    ("nWc", "x", "sum max min max_unsigned min_unsigned"),
    ("ncW", "x", "sum max"),
    ("ncHW", "yx", "sum max"),
    ("nDHWc", "zyx", "sum max min"),
):
    for _kind in _kinds.split():
        NAMED_OPS[f"linalg.pooling_{_image.lower()}_{_kind}"] = NamedOp(
            _image.lower() + _window,
            (_image, _window, _image.lower()),
            "add" if _kind == "sum" else _kind.removesuffix("_unsigned"),
            signed=not _kind.endswith("_unsigned"),
        )

# The arith op for floats, for signed integers, for unsigned ones and for i1.
_ARITHMETIC = {
    "add": ("addf", "addi", "addi", "ori"),
    "sub": ("subf", "subi", "subi", "subi"),
    "mul": ("mulf", "muli", "muli", "andi"),
    "max": ("maximumf", "maxsi", "maxui", None),
    "min": ("minimumf", "minsi", "minui", None),
}

# The named ops that apply one scalar op: how many inputs each takes, and that op for floats and for integers.
ELEMENTWISE_OPS: dict[str, tuple[int, str, str]] = {
    **{f"linalg.{name}": (2, f"arith.{ops[0]}", f"arith.{ops[1]}") for name, ops in _ARITHMETIC.items()},
    **{
        f"linalg.{name}": (1, f"math.{name}", f"math.{name}")
        for name in ("ceil", "erf", "exp", "floor", "log", "round", "rsqrt", "sqrt", "tanh")
    },
    "linalg.abs": (1, "math.absf", "math.absf"),
    "linalg.div": (2, "arith.divf", "arith.divsi"),
    "linalg.div_unsigned": (2, "arith.divui", "arith.divui"),
    "linalg.negf": (1, "arith.negf", "arith.negf"),
    "linalg.powf": (2, "math.powf", "math.powf"),
    "linalg.reciprocal": (1, "arith.divf", "arith.divf"),
    "linalg.select": (3, "arith.select", "arith.select"),
    "linalg.square": (1, "arith.mulf", "arith.mulf"),
}
# The same for each `kind` of `linalg.elementwise`.
ELEMENTWISE_KINDS: dict[str, tuple[int, str, str]] = {
    **{
        name.removeprefix("linalg.") + ("_signed" if name in ("linalg.max", "linalg.min") else ""): row
        for name, row in ELEMENTWISE_OPS.items()
    },
    "max_unsigned": (2, "arith.maximumf", "arith.maxui"),
    "min_unsigned": (2, "arith.minimumf", "arith.minui"),
    "sin": (1, "math.sin", "math.sin"),
    "cos": (1, "math.cos", "math.cos"),
}
_ON_BOOLEANS = {"add": "arith.ori", "mul": "arith.andi"}


def _like_the_init(operands: Sequence[Value]) -> list[tuple[AffineExpr, ...]]:
    """Only an operand of rank 0 is broadcast."""
    return [_dims(range(_rank(operands[-1]) if _rank(operand) else 0)) for operand in operands]


def expand_elementwise(
    name: str,
    operands: Sequence[Value],
    result: Value,
    location: Location | None = None,
    *,
    kind: str | None = None,
    cast_signed: bool | None = None,
) -> Op:
    """One of ELEMENTWISE_OPS, or an op that names one of ELEMENTWISE_KINDS.

    With `cast_signed`, which is True or False, the inputs are first cast to the type of the init.
    """
    count, for_floats, for_integers = ELEMENTWISE_KINDS[kind] if kind else ELEMENTWISE_OPS[name]
    kind = kind or name.removeprefix("linalg.")
    if len(operands) != count + 1:
        return _malformed(
            name, operands, result, f"takes {count + 1} operands, not {len(operands)}", location
        )
    arguments = tuple(Value(_element(operand)) for operand in operands)
    inputs, element, ops = arguments[:-1], _element(operands[-1]), list[Op]()
    if cast_signed is not None:
        inputs = tuple(_cast(each, element, cast_signed, ops, location) for each in inputs)
    if kind == "square":
        inputs *= 2
    elif kind == "reciprocal":
        one = 1.0 if element.is_float else 1
        ops.append(Op("arith.constant", (), (Value(element),), {"value": one}, location=location))
        inputs = (*ops[-1].results, *inputs)
    if element.bits == 1:
        for_integers = _ON_BOOLEANS.get(kind, for_integers)
    ops.append(
        Op(for_floats if element.is_float else for_integers, inputs, (Value(element),), location=location)
    )
    rank, body = _rank(operands[-1]), Block(arguments, tuple(ops), ops[-1].results)
    indices = _like_the_init(operands)
    return _generic(name, operands, [result], indices, ("parallel",) * rank, body, location)


def expand_named(
    name: str,
    operands: Sequence[Value],
    result: Value,
    *,
    strides: Sequence[Any] | None = None,
    dilations: Sequence[Any] | None = None,
    body: Block | None = None,
    unsigned: bool = False,
    location: Location | None = None,
) -> Op:
    """The `linalg.generic` that the op `name`, with or without its dialect, stands for.

    `operands` are the ins and then the init. Strides and dilations may be formulas. `unsigned` is
    MLIR's `cast = cast_unsigned`.
    """
    name = name if name.startswith("linalg.") else f"linalg.{name}"
    named = NAMED_OPS[name]._replace(signed=False) if unsigned else NAMED_OPS[name]
    ones = (1,) * len(named.windows)
    strides, dilations = ones if strides is None else strides, ones if dilations is None else dilations
    if len(operands) != len(named.operands):
        reason = f"takes {len(named.operands)} operands, not {len(operands)}"
        return _malformed(name, operands, result, reason, location)
    if len(strides) != len(ones) or len(dilations) != len(ones):
        return _malformed(name, operands, result, f"takes {len(ones)} strides and dilations", location)

    def loop(letter: str) -> AffineDim:
        return AffineDim(named.loops.index(letter))

    def index(letter: str) -> AffineExpr:
        if letter.islower():
            return loop(letter)
        axis = named.windows.index(letter)
        start = AffineBinary("*", loop(letter.lower()), AffineConstant(strides[axis]))
        tap = AffineBinary("*", loop(_KERNEL_LOOP[letter]), AffineConstant(dilations[axis]))
        return AffineBinary("+", start, tap)

    if named.loops == "*":
        iterators = ("parallel",) * _rank(operands[-1])
        indices = _like_the_init(operands)
    else:
        iterators = tuple("parallel" if x in named.operands[-1] else "reduction" for x in named.loops)
        indices = [tuple(map(index, letters)) for letters in named.operands]
    body = body or _scalar_body(named, operands, location)
    return _generic(name, operands, [result], indices, iterators, body, location)


def expand_transpose(
    source: Value, init: Value, result: Value, permutation: Sequence[int], location: Location | None = None
) -> Op:
    """`linalg.transpose`: axis `i` of the result is axis `permutation[i]` of the source."""
    rank = _rank(init)
    if sorted(permutation) != list(range(rank)):
        reason = f"{list(permutation)} is not a permutation of {rank} axes"
        return _malformed("linalg.transpose", (source, init), result, reason, location)
    return _move(
        "linalg.transpose", source, init, result, map(list(permutation).index, range(rank)), location
    )


def expand_broadcast(
    source: Value, init: Value, result: Value, dimensions: Sequence[int], location: Location | None = None
) -> Op:
    """`linalg.broadcast`: `dimensions` are the axes of the result that the source lacks."""
    rank = _rank(init)
    kept = [axis for axis in range(rank) if axis not in dimensions]
    if len(kept) + len(dimensions) != rank:
        reason = f"{list(dimensions)} are not distinct axes of a result of rank {rank}"
        return _malformed("linalg.broadcast", (source, init), result, reason, location)
    return _move("linalg.broadcast", source, init, result, kept, location)


def expand_dot(operands: Sequence[Value], result: Value, location: Location | None = None) -> Op:
    """`linalg.dot`: two vectors, and an init of rank 0."""
    if len(operands) != 3:
        return _malformed("linalg.dot", operands, result, f"takes 3 operands, not {len(operands)}", location)
    body = _scalar_body(NamedOp("k", ("k", "k", ""), "dot"), operands, location)
    return _generic(
        "linalg.dot", operands, [result], [_dims([0]), _dims([0]), ()], ("reduction",), body, location
    )


def expand_contract(
    operands: Sequence[Value],
    result: Value,
    maps: Sequence[AffineMap],
    location: Location | None = None,
    *,
    unsigned: bool = False,
) -> Op:
    """`linalg.contract`: a sum of products over each loop that does not index the init."""
    name = "linalg.contract"
    if len(operands) != 3 or len(maps) != 3 or len({each.dimensions for each in maps}) > 1:
        return _malformed(name, operands, result, "takes 3 operands, and 3 maps of the same loops", location)
    loops = _dims(range(maps[0].dimensions))
    if not all(index in loops for each in maps for index in each.results):
        return _malformed(name, operands, result, "each index is one loop", location)
    iterators = tuple("parallel" if loop in maps[-1].results else "reduction" for loop in loops)
    body = _scalar_body(NamedOp("", (), "dot", signed=not unsigned), operands, location)
    return _generic(name, operands, [result], [each.results for each in maps], iterators, body, location)


def expand_random_fill(operands: Sequence[Value], result: Value, location: Location | None = None) -> Op:
    """`linalg.fill_rng_2d`: a linear congruential generator takes a step for each index, and its state is scaled."""
    name, f64, i32 = "linalg.fill_rng_2d", element_type("f64"), element_type("i32")
    if len(operands) != 4:
        return _malformed(name, operands, result, f"takes 4 operands, not {len(operands)}", location)
    arguments = tuple(Value(_element(operand)) for operand in operands)
    ops: list[Op] = []

    def emit(op: str, element: ElementType, *inputs: Value, **attributes: Any) -> Value:
        ops.append(Op(op, inputs, (Value(element),), attributes, location=location))
        return ops[-1].results[0]

    low, high, state, _ = arguments
    for loop in (0, 1):
        index = emit("arith.index_cast", i32, emit("linalg.index", element_type("index"), dim=loop))
        state = emit("arith.addi", i32, index, state)
        state = emit("arith.muli", i32, state, emit("arith.constant", i32, value=1103515245))
        state = emit("arith.addi", i32, state, emit("arith.constant", i32, value=12345))
    offset = emit("arith.constant", f64, value=2.0**31 - 1)
    drawn = emit("arith.addf", f64, offset, emit("arith.sitofp", f64, state))
    span = emit("arith.subf", f64, high, low)
    scale = emit("arith.mulf", f64, span, emit("arith.constant", f64, value=2.3283064e-10))
    value = emit("arith.addf", f64, emit("arith.mulf", f64, drawn, scale), low)
    value = _cast(value, _element(operands[-1]), True, ops, location)
    body, indices = Block(arguments, tuple(ops), (value,)), [(), (), (), _dims([0, 1])]
    return _generic(name, operands, [result], indices, ("parallel",) * 2, body, location)


def expand_map(
    operands: Sequence[Value], results: Sequence[Value], body: Block, location: Location | None = None
) -> Op:
    """`linalg.map`. Before LLVM 22, its body has no argument for the init."""
    rank = _rank(operands[-1])
    if len(body.arguments) == len(operands) - 1:
        body = Block((*body.arguments, Value(_element(operands[-1]))), body.ops, body.results)
    indices = [_dims(range(rank))] * len(operands)
    return _generic("linalg.map", operands, results, indices, ("parallel",) * rank, body, location)


def expand_reduce(
    operands: Sequence[Value],
    results: Sequence[Value],
    dimensions: Sequence[int],
    body: Block,
    location: Location | None = None,
) -> Op:
    """`linalg.reduce`: `operands` are the inputs and then an init for each, which lacks `dimensions`."""
    axes = range(_rank(operands[0]))
    kept = [axis for axis in axes if axis not in dimensions]
    if len(operands) != 2 * len(results):
        return _malformed("linalg.reduce", operands, results[0], "takes an init for each input", location)
    if list(dimensions) != [axis for axis in axes if axis in dimensions]:
        reason = f"{list(dimensions)} are not ascending axes of an input of rank {len(axes)}"
        return _malformed("linalg.reduce", operands, results[0], reason, location)
    indices = [_dims(axes)] * len(results) + [_dims(kept)] * len(results)
    iterators = tuple("parallel" if axis in kept else "reduction" for axis in axes)
    return _generic("linalg.reduce", operands, results, indices, iterators, body, location)


def _move(
    name: str, source: Value, init: Value, result: Value, axes: Iterable[int], location: Location | None
) -> Op:
    arguments = (Value(_element(source)), Value(_element(init)))
    indices = [_dims(axes), _dims(range(_rank(init)))]
    body = Block(arguments, (), arguments[:1])
    return _generic(name, (source, init), [result], indices, ("parallel",) * _rank(init), body, location)


def _generic(
    name: str,
    operands: Sequence[Value],
    results: Sequence[Value],
    indices: Sequence[tuple[AffineExpr, ...]],
    iterators: tuple[str, ...],
    body: Block,
    location: Location | None,
) -> Op:
    maps = tuple(AffineMap(len(iterators), index) for index in indices)
    attributes = {"indexing_maps": maps, "iterator_types": iterators}
    return Op("linalg.generic", tuple(operands), tuple(results), attributes, (body,), location, name)


def _malformed(
    name: str, operands: Sequence[Value], result: Value, reason: str, location: Location | None
) -> Op:
    return Op("linalg.generic", tuple(operands), (result,), {MALFORMED: reason}, (), location, name)


def _dims(positions: Iterable[int]) -> tuple[AffineExpr, ...]:
    return tuple(map(AffineDim, positions))


def _rank(value: Value) -> int:
    return len(value.type.shape or ()) if isinstance(value.type, TensorType) else 0


def _element(value: Value) -> ElementType:
    if isinstance(value.type, TensorType):
        return value.type.element
    return value.type if isinstance(value.type, ElementType) else element_type(value.type.text)


def _scalar_body(named: NamedOp, operands: Sequence[Value], location: Location | None) -> Block:
    arguments = tuple(Value(_element(operand)) for operand in operands)
    accumulator = _element(operands[-1])
    ops: list[Op] = []

    def emit(name: str, *inputs: Value) -> Value:
        ops.append(Op(f"arith.{name}", inputs, (Value(accumulator),), location=location))
        return ops[-1].results[0]

    def cast(value: Value) -> Value:
        return _cast(value, accumulator, named.signed, ops, location)

    def apply(function: str, left: Value, right: Value) -> Value:
        for_float, for_signed, for_unsigned, for_bool = _ARITHMETIC[function]
        for_integer = for_signed if named.signed else for_unsigned
        if accumulator.bits == 1:
            for_integer = for_bool or for_integer
        return emit(for_float if accumulator.is_float else for_integer, left, right)

    def factor(position: int) -> Value:
        value = cast(arguments[position])
        return apply("sub", value, cast(arguments[position + 2])) if len(arguments) == 5 else value

    if named.combine == "copy":
        yielded = cast(arguments[0])
    elif named.combine == "dot":
        yielded = apply("add", arguments[-1], apply("mul", factor(0), factor(1)))
    else:
        yielded = apply(named.combine, arguments[-1], cast(arguments[0]))
    return Block(arguments, tuple(ops), (yielded,))


def _cast(value: Value, target: ElementType, signed: bool, ops: list[Op], location: Location | None) -> Value:
    """Appends the cast to `ops`, if one is needed."""
    if value.type == target:
        return value
    name = f"arith.{_cast_name(_element(value), target, signed)}"
    ops.append(Op(name, (value,), (Value(target),), location=location))
    return ops[-1].results[0]


def _cast_name(source: ElementType, target: ElementType, signed: bool) -> str:
    sign = "s" if signed else "u"
    if source.is_float != target.is_float:
        return f"{sign}itofp" if target.is_float else f"fpto{sign}i"
    if "index" in (source.name, target.name):
        return "index_cast"
    if source.bits == target.bits:
        return "convert"  # MLIR has no such cast (f16 to bf16, say), so it stays unsupported
    if source.is_float:
        return "extf" if target.bits > source.bits else "truncf"
    return f"ext{sign}i" if target.bits > source.bits else "trunci"


def is_fill(op: Op) -> bool:
    return op.label == "linalg.fill"


def permutation_of(op: Op) -> tuple[int, ...] | None:
    """That of a `linalg.transpose`, and None for any other op."""
    if op.label != "linalg.transpose":
        return None
    loops = [index.position for index in op.attributes["indexing_maps"][0].results]
    return tuple(map(loops.index, range(len(loops))))


def named_op(mnemonic: str) -> str:
    """The full name of the op that is called so after the dot."""
    if f"linalg.{mnemonic}" not in NAMED_OPS:
        known = ", ".join(sorted(name.removeprefix("linalg.") for name in NAMED_OPS))
        raise InputError(f"unknown Linalg op {mnemonic!r}; known are {known}")
    return f"linalg.{mnemonic}"
