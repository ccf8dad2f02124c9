"""The most general form of each op: its ranks and kinds of attribute, with a parameter for every number.

Nothing here says which numbers are legal. That comes from the conditions that `ops` gives the op.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tosa_verify.ir import TensorType, Value, element_type
from tosa_verify.ir.linalg import NAMED_OPS, expand_broadcast
from tosa_verify.ir.opdefs import OPDEFS
from tosa_verify.ops import SEMANTICS
from tosa_verify.rules import arith, linalg, tensor, tosa
from tosa_verify.rules.builder import RuleBuilder, Tensor, formulas, number_or_formula
from tosa_verify.rules.formula import Formula

# An unsigned maximum or minimum over a window has no symbolic meaning.
_LINALG = (
    *(name for name, named in NAMED_OPS.items() if named.signed),
    "linalg.broadcast",
    "linalg.transpose",
)
SCALAR_DIALECTS = ("arith.", "math.", "linalg.index", "tensor.dim", "tosa.apply_scale")
WITHOUT_RECIPE = {
    "math.ctpop",
    "arith.ceildivui",
    "math.cos",
    "math.absf",
    "math.erf",
    "tensor.extract_slice",
    "math.roundeven",
    "tensor.insert_slice",
    "tosa.scatter",
    "math.sqrt",
    "math.floor",
    "tosa.variable_read",
    "math.log",
    "tosa.cond_if",
    "tensor.concat",
    "math.sin",
    "arith.fptoui",
    "math.copysign",
    "math.rsqrt",
    "tensor.from_elements",
    "math.ceil",
    "math.cttz",
    "scf.if",
    "arith.mului_extended",
    "builtin.unrealized_conversion_cast",
    "arith.remf",
    "tensor.extract",
    "tensor.insert",
    "tosa.while_loop",
    "arith.bitcast",
    "math.powf",
    "arith.mulsi_extended",
    "math.round",
    "scf.for",
    "math.absi",
    "math.fma",
    "scf.while",
    "arith.index_castui",
    "tensor.splat",
    "tosa.rfft2d",
    "tosa.fft2d",
    "math.trunc",
    "math.tanh",
    "tosa.variable_write",
    "cf.assert",
    "arith.addui_extended",
    "math.exp",
}
OPS = tuple(sorted({*SEMANTICS, *_LINALG} - WITHOUT_RECIPE))
# The parameters that stand for an element, not for a size or an offset, start with this.
VALUE = "value_"

_CONVOLUTIONS = {"conv2d": 4, "conv3d": 5, "depthwise_conv2d": 4, "transpose_conv2d": 4, "fully_connected": 2}
_RANKS = {**_CONVOLUTIONS, "avg_pool2d": 4, "max_pool2d": 4, "resize": 4, "matmul": 3, "gather": 3}
_RETYPING = {*_CONVOLUTIONS, "matmul", "mul", "cast", "rescale", "resize", "argmax", "table"}
_COMPARISONS = {"equal", "greater", "greater_equal", "cmpi", "cmpf"}
_CASTS = {"extsi", "extui", "trunci", "index_cast", "sitofp", "uitofp", "fptosi", "extf", "truncf"}
_DIVISIONS = {"intdiv", "divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi"}
_ORDERS = ("lt", "le", "gt", "ge")
_ENUMS: dict[str, Sequence[Any]] = {
    "nan_mode": ("PROPAGATE", "IGNORE"),
    "rounding_mode": ("SINGLE_ROUND", "DOUBLE_ROUND"),
    "mode": ("NEAREST_NEIGHBOR", "BILINEAR"),
    "round": (False, True),
    "scale32": (True,),
    **dict.fromkeys(("per_channel", "input_unsigned", "output_unsigned"), (False,)),
    "cmpi": ("eq", "ne", *(sign + order for sign in "su" for order in _ORDERS)),
    "cmpf": ("ord", "uno", *(nan + order for nan in "ou" for order in ("eq", "ne", *_ORDERS))),
}
_FLOATS = (0.0, 1.5, -2.0, 6.0, float("inf"), float("-inf"))


@dataclass(frozen=True, slots=True)
class Types:
    operand: str
    result: str
    accumulator: str | None = None


def candidate_types(name: str) -> list[Types]:
    """Every combination that could be legal, and many that are not."""
    dialect, _, short = name.partition(".")
    known = ["f32", "i8", "i32", "i16", "f16", "bf16", "i1", *(["index"] if dialect == "arith" else [])]
    sums = ("f32", "i32", "f16", "i48")
    if name in NAMED_OPS and NAMED_OPS[name].combine == "dot":
        floats = [] if "" in NAMED_OPS[name].operands else [Types("f32", "f32"), Types("f16", "f32")]
        return [*floats, Types("i8", "i32"), Types("i16", "i48")]
    if short.startswith("pooling"):
        known.remove("i1")
    if short in _COMPARISONS:
        return [Types(operand, "i1") for operand in known]
    if name in ("linalg.index", "tensor.dim", "tosa.apply_scale"):
        return [Types("i32", "i32" if dialect == "tosa" else "index")]
    retypes = short in _CASTS or (dialect == "tosa" and short in _RETYPING)
    accumulates = name in OPDEFS and "acc_type" in OPDEFS[name].required
    return [
        Types(operand, result, accumulator)
        for operand in known
        for result in ([*known, "i48"] if retypes else [operand])
        for accumulator in (sums if accumulates else [None])
        if short != "index_cast" or [operand, result].count("index") == 1
        if short == "index_cast" or not retypes or "index" not in (operand, result)
    ]


class Template:
    """Builds one op. `pick` makes each choice that is not a number: a rank, an axis, a mode."""

    def __init__(self, r: RuleBuilder, name: str, types: Types, pick: Callable[[Sequence[Any]], Any]) -> None:
        self.r, self.name, self.types, self.pick = r, name, types, pick
        self.short = name.partition(".")[2]

    def build(self) -> Tensor:
        if self.name in NAMED_OPS:
            return self._named()
        if self.name.startswith(SCALAR_DIALECTS):
            return self._scalar()
        if self.name.startswith("tosa."):
            return self._tosa()
        build: Callable[[Tensor], Tensor] = getattr(self, f"_{self.name.replace('.', '_')}")
        return build(self._input("input", self.pick((2, 1, 3))))

    def _sizes(self, name: str, count: int) -> list[Formula]:
        return [self.r.integer(f"{name}_{n}", 1) for n in range(count)]

    def _integers(self, name: str, count: int) -> list[Formula]:
        return [self.r.integer(f"{name}_{n}") for n in range(count)]

    def _input(self, name: str, rank: int, dtype: str | None = None) -> Tensor:
        return self.r.tensor(name, self._sizes(name, rank), dtype or self.types.operand)

    def _value(self, name: str, dtype: str, floats: Sequence[float] = _FLOATS) -> Any:
        element = element_type(dtype)
        return self.pick(floats) if element.is_float else self.r.integer(VALUE + name, *element.limits)

    def _divisor(self) -> Formula:
        """A constant, as only a divisor that cannot be zero has a symbolic meaning."""
        low, high = element_type(self.types.operand).limits
        return self.r.integer(f"{VALUE}divisor", *(self.pick(((1, high), (low, -1))) if low else (1, high)))

    def _permutation(self, rank: int) -> list[int]:
        axes = list(range(rank))
        return [axes.pop(self.pick(range(len(axes)))) for _ in range(rank)]

    def _tosa(self) -> Tensor:
        if self.short == "const":
            shape = self._sizes("shape", self.pick((1, 2, 3)))
            return tosa.const(self._value("splat", self.types.result), shape, self.types.result)
        signature, rank = OPDEFS[self.name], _RANKS.get(self.short) or self.pick((2, 1, 3))
        names = (
            ["input1", "input2", "input3"][: self.pick((2, 3))]
            if self.short == "concat"
            else [port.name for port in signature.operands]
        )
        operands = [self._operand(name, rank) for name in names]
        attributes = {name: self._attribute(name, rank) for name in signature.required}
        return self.r._op(self.name, operands, TensorType(element_type(self.types.result), None), attributes)

    def _operand(self, name: str, rank: int) -> Tensor:
        operand, result = self.types.operand, self.types.result
        if name.startswith("weight") and operand == "i16":
            operand = "i8"
        if self.short == "rescale" and name != "input":
            fixed = {"multiplier": (1 << 30, "i32"), "shift": (31, "i8"), "output_zp": (0, result)}
            value, dtype = fixed.get(name, (0, operand))
            return tosa.const(value, [1], dtype)
        if name.endswith("_zp"):
            return tosa.const(self._value(name, operand, (0.0,)), [1], operand)
        if name in ("pad_const", "shift"):
            dtype = "i8" if name == "shift" else operand
            return tosa.const(self._value(name, dtype), [1], dtype)
        if self.short in _DIVISIONS and name == "input2":
            return tosa.const(self._divisor(), [1] * rank, operand)
        if name == "table":
            return self.r.tensor(name, [256 if operand == "i8" else 513], operand)
        others = {"bias": (1, result), "condition": (rank, "i1"), "indices": (2, "i32")}
        return self._input(name, *others.get(name, (rank, operand)))

    def _attribute(self, name: str, rank: int) -> Any:
        if name == "mode":
            return "NEAREST_NEIGHBOR" if self.types.result == self.types.operand else "BILINEAR"
        if name in _ENUMS:
            return self.pick(_ENUMS[name])
        if name == "acc_type":
            return element_type(self.types.accumulator or self.types.result)
        if name == "axis":
            return self.pick(range(rank))
        if name == "perms":
            return tuple(self._permutation(rank))
        if name in ("min_val", "max_val"):
            value = self._value(
                name, self.types.result, (-2.0, 0.0, -1024.0) if name == "min_val" else (6.0, 0.0)
            )
            return number_or_formula(value) if isinstance(value, Formula) else value
        if name == "new_shape":
            return formulas(self._integers(name, self.pick((3, 1, 2, 4))))
        spatial = rank - 2
        counts = {"pad": 2 * spatial, "out_pad": 4, "scale": 4, "padding": 2 * rank}
        whole = name in ("start", "size", "multiples")
        return formulas(self._integers(name, counts.get(name, rank if whole else spatial)))

    def _scalar(self) -> Tensor:
        """The op in the body of an elementwise `linalg.generic`."""
        shape, result = self._sizes("size", 2), self.types.result
        dtypes = {"condition": "i1", **({"shift": "i8"} if self.short == "apply_scale" else {})}
        signature = OPDEFS[self.name]
        if self.name == "tensor.dim":
            operands = [self._input("source", 3), arith.constant(self.pick(range(3)), "index")]
            size = self.r._op(self.name, operands, element_type(result))
            return linalg.named("fill", [size], tensor.empty(shape, result))
        names = [port.name for port in signature.operands[: 1 if self.short in _DIVISIONS else None]]
        inputs = [self.r.tensor(name, shape, dtypes.get(name, self.types.operand)) for name in names]

        def body(*arguments: Tensor) -> Tensor:
            if self.short == "constant":
                return arith.constant(self._value("constant", result), result)
            operands = list(arguments[:-1])
            if self.short in _DIVISIONS:
                operands.append(arith.constant(self._divisor(), result))
            options = {**_ENUMS, "predicate": _ENUMS.get(self.short, ()), "dim": (0, 1)}
            attributes = {name: self.pick(options[name]) for name in signature.required}
            return self.r._op(self.name, operands, element_type(result), attributes)

        maps = [lambda *loops: loops] * (len(inputs) + 1)
        return linalg.generic(inputs, tensor.empty(shape, result), maps, body)

    def _named(self) -> Tensor:
        named, rank = NAMED_OPS[self.name], self.pick((2, 1, 3))

        def operand(position: int, letters: str) -> Tensor:
            dtype = self.types.result if position == len(named.operands) - 1 else self.types.operand
            if letters:
                return self._input(f"operand{position}", rank if letters == "*" else len(letters), dtype)
            return arith.constant(self._value(f"operand{position}", dtype, _FLOATS[:4]), dtype)

        *inputs, init = (operand(position, letters) for position, letters in enumerate(named.operands))
        strides, dilations = (self._sizes(name, len(named.windows)) for name in ("stride", "dilation"))
        return linalg.named(self.short, inputs, init, strides=strides, dilations=dilations)

    def _linalg_generic(self, source: Tensor) -> Tensor:
        """A reduction along some axes of a permuted input."""
        rank, is_float = len(source.shape), element_type(source.dtype).is_float
        order, kept = self._permutation(rank), self.pick(range(rank + 1))
        floats, integers = (
            (arith.addf, arith.maximumf, arith.minimumf),
            (arith.addi, arith.maxsi, arith.minsi),
        )
        combine = arith.addi if source.dtype == "i1" else self.pick(floats if is_float else integers)
        maps = [lambda *loops: [loops[axis] for axis in order], lambda *loops: loops[:kept]]
        iterators = ["parallel"] * kept + ["reduction"] * (rank - kept)
        return linalg.generic([source], self._input("init", kept), maps, combine, iterators)

    def _linalg_transpose(self, source: Tensor) -> Tensor:
        rank = len(source.shape)
        return linalg.transpose(source, self._input("init", rank), self._permutation(rank))

    def _linalg_broadcast(self, source: Tensor) -> Tensor:
        rank = len(source.shape) + 1
        result = Value(TensorType(element_type(source.dtype), None))
        init = self._input("init", rank)._value
        return self.r._add(expand_broadcast(source._value, init, result, [self.pick(range(rank))]))[0]

    def _tensor_cast(self, source: Tensor) -> Tensor:
        return tensor.cast(source, self._sizes("shape", len(source.shape)))

    def _tensor_empty(self, source: Tensor) -> Tensor:
        """Overwritten, as its own elements are garbage."""
        return linalg.named(
            "copy", [source], tensor.empty(self._sizes("shape", len(source.shape)), source.dtype)
        )

    def _tensor_pad(self, source: Tensor) -> Tensor:
        low, high = (self._integers(name, len(source.shape)) for name in ("low", "high"))
        return tensor.pad(source, low, high, self._value("padding", source.dtype))

    def _groups(self, rank: int, count: int) -> list[list[int]]:
        """`rank` axes in `count` runs, of which one takes all that are left over."""
        long, axes = self.pick(range(count)), iter(range(rank))
        return [[next(axes) for _ in range(1 + (rank - count) * (run == long))] for run in range(count)]

    def _tensor_collapse_shape(self, source: Tensor) -> Tensor:
        rank = len(source.shape)
        return tensor.collapse_shape(
            source, self._groups(rank, self.pick(range(1, rank))) if rank > 1 else []
        )

    def _tensor_expand_shape(self, source: Tensor) -> Tensor:
        rank = len(source.shape) + self.pick((1, 2))
        return tensor.expand_shape(source, self._groups(rank, len(source.shape)), self._sizes("shape", rank))
