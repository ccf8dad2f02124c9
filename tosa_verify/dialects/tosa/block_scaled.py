"""The ops that take a tensor's values and its scales apart. No proof knows their values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa import lookup
from tosa_verify.dialects.tosa.lookup import gathered_rows
from tosa_verify.dialects.tosa.signatures import (
    DRAFT,
    INPUT,
    MOVED_IN_DRAFT,
    OUTPUT,
    SCALED_VALUES,
    combinations,
    integer_list,
    type_table,
    with_an_axis,
)
from tosa_verify.ir import Op
from tosa_verify.ir.microscaling import MXINT8, SCALE, VALUE_TYPES
from tosa_verify.ir.opdefs.declared import declared_element, illegal
from tosa_verify.ir.opdefs.model import (
    INEXACT,
    PLAIN,
    REDUCES,
    SIZES,
    Elements,
    Form,
    Port,
    enum,
    tensor_port,
    variadic,
)
from tosa_verify.ir.shapes import split_operands
from tosa_verify.numeric.kernel import Kernel, together
from tosa_verify.numeric.microscaling import quantised, scale_shape, scaled_products, value_name
from tosa_verify.numeric.movement import complete_sizes, reshaping_kernel
from tosa_verify.numeric.numerics import Array, Shape
from tosa_verify.numeric.site import Site
from tosa_verify.numeric.windows import sliding_window
from tosa_verify.ops.context import Context
from tosa_verify.ops.tensors import Tensor

family = Family("tosa")


# --- Signatures


def _check_optional_scale(op: Op) -> None:
    """A tensor_port of values is moved alone in blocks of 1, or else together with its scales."""
    operands, _ = split_operands(op)
    scales = sum(declared_element(value.type).name == SCALE for value in operands[1:])
    wanted = int(op.attributes["block_size"] != "BLOCK_SIZE_1")
    if (scales, len(op.results) - 1) != (wanted, wanted):
        found = f"it takes {scales} and gives {len(op.results) - 1}"
        illegal(op, f"it takes and gives {wanted} tensors of scales with this block size", found)
    values = declared_element(operands[0].type).name
    if values not in (SCALED_VALUES if scales else MOVED_IN_DRAFT).split():
        illegal(op, "the narrow types come with scales, and only they do", f"the values are {values}")


def _scaled_ports(name: str, variable: str, rank: int | None = None) -> list[Port]:
    ranks = (rank or 1, rank)
    return [
        Port(f"{name}_data", Form.TENSOR, variable, Elements.ANY, ranks),
        Port(f"{name}_scale", Form.TENSOR, None, Elements.SCALE, ranks),
    ]


_BLOCK_SIZE = enum("BLOCK_SIZE_1 BLOCK_SIZE_32")
_PRODUCTS = [(name, name, "f32") for name in VALUE_TYPES]
_SCALES = variadic(tensor_port("scale", None, Elements.SCALE))
_MOVABLE = f"{MOVED_IN_DRAFT} {' '.join(name for name in VALUE_TYPES if name not in MOVED_IN_DRAFT)}"
family.declare(
    "cast_to_block_scaled",
    [with_an_axis("input", "in_t")],
    _scaled_ports("output", "out_t"),
    REDUCES._replace(inexact=True),
    type_table("in_t out_t", combinations("bf16 f32", SCALED_VALUES)),
    since=DRAFT,
    block_size=_BLOCK_SIZE,
)
family.declare(
    "cast_from_block_scaled",
    _scaled_ports("input", "in_t"),
    [tensor_port("output", "out_t")],
    INEXACT,
    type_table("in_t out_t", combinations(SCALED_VALUES, "bf16 f32")),
    since=DRAFT,
    block_size=_BLOCK_SIZE,
)
family.declare(
    "matmul_t_block_scaled",
    [*_scaled_ports("a", "a_t", 3), *_scaled_ports("b", "b_t", 3)],
    [tensor_port("output", "out_t", Elements.FLOAT, rank=3)],
    REDUCES._replace(inexact=True),
    type_table("a_t b_t out_t", _PRODUCTS),
    since=DRAFT,
    block_size=_BLOCK_SIZE,
)
family.declare(
    "conv2d_block_scaled",
    [
        *_scaled_ports("input", "in_t", 4),
        *_scaled_ports("weight", "weight_t", 4),
        tensor_port("bias", "out_t", rank=1),
    ],
    [tensor_port("output", "out_t", Elements.FLOAT, rank=4)],
    REDUCES._replace(inexact=True),
    type_table("in_t weight_t out_t", [row for row in _PRODUCTS if row[0] != MXINT8]),
    since=DRAFT,
    block_size=_BLOCK_SIZE,
    pad=integer_list(4),
    stride=integer_list(2),
    dilation=integer_list(2),
)
family.declare(
    "reshape_block_scaled",
    [INPUT, _SCALES],
    [OUTPUT, _SCALES],
    PLAIN,
    type_table("in_out_t", _MOVABLE),
    rule=_check_optional_scale,
    since=DRAFT,
    block_size=_BLOCK_SIZE,
    new_shape=SIZES,
)
# In MLIR the scales follow the values.
family.declare(
    "row_gather_block_scaled",
    [*lookup.family.ops["tosa.row_gather"].operands, _SCALES],
    [tensor_port("output", "in_out_t", rank=3), _SCALES],
    PLAIN,
    type_table("index_t in_out_t", combinations("i32 i64", _MOVABLE)),
    rule=_check_optional_scale,
    since=DRAFT,
    block_size=_BLOCK_SIZE,
)


# --- Symbolic meanings


_OPS = ("cast_from", "cast_to", "conv2d", "matmul_t", "reshape", "row_gather")


@family.meaning(*(f"tosa.{name}_block_scaled" for name in _OPS))
def block_scaled(context: Context) -> Tensor:
    context.unsupported("proofs do not model the values of a block-scaled op")


# --- Numpy kernels


def _scaled_shape(site: Site, values: int, scales: int) -> Shape:
    """The shape of the operand `values`, which the operand `scales` must suit."""
    wanted = scale_shape(site, site.shapes[values])
    site.equal("the shape of the scales", list(site.shapes[scales]), "one for each block", list(wanted))
    return site.shapes[values]


@family.kernel("tosa.cast_to_block_scaled")
def plan_cast_to(site: Site) -> Sequence[Kernel]:
    site.types_hold(site.elements[0].is_float, "the input is a float")
    shapes = site.shapes[0], scale_shape(site, site.shapes[0])
    name = value_name(site, site.op.results[0])
    return together(
        shapes, lambda numbers: quantised(site.sound(numbers, "a value"), name), site.operands, False
    )


@family.kernel("tosa.cast_from_block_scaled")
def plan_cast_from(site: Site) -> Kernel:
    value_name(site, site.operands[0])
    site.types_hold(site.result.is_float, "the result is a float")
    return Kernel(_scaled_shape(site, 0, 1), lambda *parts: site.store(scaled_products(site, *parts)), None)


def _factor_shape(site: Site, position: int, name: str, rank: int) -> Shape:
    value_name(site, site.operands[position])
    site.ranked(position, name, rank)
    return _scaled_shape(site, position, position + 1)


@family.kernel("tosa.matmul_t_block_scaled")
def plan_matmul(site: Site) -> Kernel:
    batch, rows, depth = _factor_shape(site, 0, "a_data", 3)
    other_batch, columns, other_depth = _factor_shape(site, 2, "b_data", 3)
    site.equal("a's C", depth, "b's C", other_depth)
    if other_batch not in (1, batch):
        site.illegal("D == N or D == 1", f"D = {other_batch} and N = {batch}")

    def dense(*operands: Array) -> Array:
        return site.store(
            scaled_products(site, *operands[:2]) @ scaled_products(site, *operands[2:]).swapaxes(1, 2)
        )

    return Kernel((batch, rows, columns), dense, None)


@family.kernel("tosa.conv2d_block_scaled")
def plan_convolution(site: Site) -> Kernel:
    batch, height, width, channels = _factor_shape(site, 0, "input_data", 4)
    filters, *kernel, weight_channels = _factor_shape(site, 2, "weight_data", 4)
    (biases,) = site.ranked(4, "bias", 1)
    site.equal("the weight's input channels", weight_channels, "the input's", channels)
    if biases not in (1, filters):
        site.illegal("BC == OC or BC == 1", f"BC = {biases} and OC = {filters}")
    window = sliding_window(site, (height, width), tuple(kernel))
    shape = (batch, *window.outputs, filters)

    def dense(*operands: Array) -> Array:
        image, weight = scaled_products(site, *operands[:2]), scaled_products(site, *operands[2:4])
        total, matrices = np.zeros(shape), weight.transpose(1, 2, 3, 0)
        for tap, outputs, inputs in window.slices():
            total[outputs] += image[inputs] @ matrices[tap]
        return site.store(total + site.sound(operands[4], "a bias"))

    return Kernel(shape, dense, None)


@family.kernel("tosa.reshape_block_scaled")
def plan_reshape(site: Site) -> Sequence[Kernel]:
    source = site.shapes[0]
    shape = complete_sizes(site, tuple(site.attributes["new_shape"]), prod(source))
    kernels = [reshaping_kernel(source, shape)]
    if site.operands[1:]:
        _scaled_shape(site, 0, 1)
        kernels.append(reshaping_kernel(site.shapes[1], scale_shape(site, shape)))
    return [replace(each, reads=(operand,)) for each, operand in zip(kernels, site.operands, strict=True)]


@family.kernel("tosa.row_gather_block_scaled")
def plan_row_gather(site: Site) -> Sequence[Kernel]:
    values, indices, count, *scales = site.operands
    site.ranked(0, "values", 3)
    if scales:
        _scaled_shape(site, 0, 3)
    return [
        replace(gathered_rows(site, site.context.shapes[source]), reads=(source, indices, count))
        for source in (values, *scales)
    ]
