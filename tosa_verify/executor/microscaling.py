"""Block-scaled tensors: the ops that take values and scales apart, and the conditions on `!tosa.block_scaled`.

A tensor of that type is held as its float32 products, so the other kernels need not know of it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from tosa_verify.executor.kernel import Kernel, Planner, Site, together
from tosa_verify.executor.movement import complete_sizes, reshaped
from tosa_verify.executor.numerics import Array, Shape
from tosa_verify.executor.row_gather import gathered_rows
from tosa_verify.executor.windows import sliding_window
from tosa_verify.ir import Value
from tosa_verify.ir.microscaling import (
    BLOCK,
    SCALE,
    VALUE_TYPES,
    is_microscaling,
    nearest,
    value_type,
    values_by_code,
)
from tosa_verify.ir.opdefs.declared import element_of as declared_element


def check_blocks(site: Site) -> None:
    """Holds any op that has been planned to the conditions on its block-scaled operands and results."""
    for value in (*site.operands, *site.op.results):
        element = declared_element(value.type)
        if is_microscaling(element) and not site.context.mode.microscaling:
            site.unsupported(f"values of type {element} are not compared")
        if value_type(element):
            _scale_shape(site, site.context.shapes[value])
            _check_blocks_stay_whole(site, len(site.context.shapes[value]))


def _check_blocks_stay_whole(site: Site, rank: int) -> None:
    attributes = site.attributes
    if "start" in attributes and attributes["start"][-1] % BLOCK:
        site.illegal("a slice starts where a block does", f"start = {list(attributes['start'])}")
    if "perms" in attributes and attributes["perms"][-1] != rank - 1:
        site.illegal("the axis of the blocks stays last", f"perms = {list(attributes['perms'])}")
    if attributes.get("mode") == "BILINEAR":
        site.illegal("a block-scaled tensor is resized by NEAREST_NEIGHBOR", "mode = BILINEAR")


def _scale_shape(site: Site, shape: Shape) -> Shape:
    if site.attributes.get("block_size") == "BLOCK_SIZE_1":
        site.illegal("block_size > 1", "it is 1")
    if not shape or shape[-1] % BLOCK:
        site.illegal(f"the last axis holds whole blocks of {BLOCK}", f"the shape is {list(shape)}")
    return (*shape[:-1], shape[-1] // BLOCK)


def _scaled_shape(site: Site, values: int, scales: int) -> Shape:
    """The shape of the operand `values`, which the operand `scales` must suit."""
    wanted = _scale_shape(site, site.shapes[values])
    site.equal("the shape of the scales", list(site.shapes[scales]), "one for each block", list(wanted))
    return site.shapes[values]


def _value_name(site: Site, value: Value) -> str:
    element = declared_element(value.type)
    name = value_type(element) or element.name
    if name not in VALUE_TYPES:
        site.illegal(f"a block's values are one of {', '.join(VALUE_TYPES)}", f"they are {name}")
    return name


def _products(site: Site, values: Array, scales: Array) -> Array:
    values, scales = site.sound(values, "a value"), site.sound(scales, "a scale")
    return np.asarray(values.astype(np.float64) * scales.repeat(BLOCK, axis=-1))


def _quantised(numbers: Array, name: str) -> tuple[Array, Array]:
    """Values of the type `name`, and for each block the least scale with which none of them overflows."""
    table = values_by_code(name)
    second, largest = np.unique(table[np.isfinite(table)])[-2:].astype(np.float64)
    blocks = numbers.astype(np.float64).reshape(*numbers.shape[:-1], -1, BLOCK)
    peak = abs(blocks).max(axis=-1)
    # Up to half a step above the largest value, a number still rounds to it. At the tie it does so only in
    # f8E4M3FN, whose largest value has an even fraction.
    fraction, exponent = np.frexp(peak / (largest + (largest - second) / 2))
    exponent = exponent - ((fraction == 0.5) & (name == "f8E4M3FN"))
    scales = nearest(np.where(peak == 0, 0, np.ldexp(1.0, exponent)), SCALE)
    scales = np.where(np.isfinite(peak), scales, np.float32(np.nan))
    values = nearest(blocks / scales[..., None], name)
    return values.reshape(numbers.shape), scales


def gives_blocks(site: Site) -> bool:
    return value_type(declared_element(site.op.results[0].type)) is not None


def cast_to_blocks(site: Site) -> Kernel:
    """`tosa.cast` to a block-scaled type."""
    site.types_hold(site.elements[0].is_float, "only a float is cast to a block-scaled type")
    _scale_shape(site, site.shapes[0])
    name = _value_name(site, site.op.results[0])
    return Kernel(
        site.shapes[0],
        lambda numbers: site.store(_products(site, *_quantised(site.sound(numbers, "a value"), name))),
        None,
    )


def _cast_to(site: Site) -> Sequence[Kernel]:
    site.types_hold(site.elements[0].is_float, "the input is a float")
    shapes = site.shapes[0], _scale_shape(site, site.shapes[0])
    name = _value_name(site, site.op.results[0])
    return together(
        shapes, lambda numbers: _quantised(site.sound(numbers, "a value"), name), site.operands, False
    )


def _cast_from(site: Site) -> Kernel:
    _value_name(site, site.operands[0])
    site.types_hold(site.result.is_float, "the result is a float")
    return Kernel(_scaled_shape(site, 0, 1), lambda *parts: site.store(_products(site, *parts)), None)


def _factor_shape(site: Site, position: int, name: str, rank: int) -> Shape:
    _value_name(site, site.operands[position])
    site.ranked(position, name, rank)
    return _scaled_shape(site, position, position + 1)


def _matmul(site: Site) -> Kernel:
    batch, rows, depth = _factor_shape(site, 0, "a_data", 3)
    other_batch, columns, other_depth = _factor_shape(site, 2, "b_data", 3)
    site.equal("a's C", depth, "b's C", other_depth)
    if other_batch not in (1, batch):
        site.illegal("D == N or D == 1", f"D = {other_batch} and N = {batch}")

    def dense(*operands: Array) -> Array:
        return site.store(_products(site, *operands[:2]) @ _products(site, *operands[2:]).swapaxes(1, 2))

    return Kernel((batch, rows, columns), dense, None)


def _convolution(site: Site) -> Kernel:
    batch, height, width, channels = _factor_shape(site, 0, "input_data", 4)
    filters, *kernel, weight_channels = _factor_shape(site, 2, "weight_data", 4)
    (biases,) = site.ranked(4, "bias", 1)
    site.equal("the weight's input channels", weight_channels, "the input's", channels)
    if biases not in (1, filters):
        site.illegal("BC == OC or BC == 1", f"BC = {biases} and OC = {filters}")
    window = sliding_window(site, (height, width), tuple(kernel))
    shape = (batch, *window.outputs, filters)

    def dense(*operands: Array) -> Array:
        image, weight = _products(site, *operands[:2]), _products(site, *operands[2:4])
        total, matrices = np.zeros(shape), weight.transpose(1, 2, 3, 0)
        for tap, outputs, inputs in window.slices():
            total[outputs] += image[inputs] @ matrices[tap]
        return site.store(total + site.sound(operands[4], "a bias"))

    return Kernel(shape, dense, None)


def _reshape(site: Site) -> Sequence[Kernel]:
    source = site.shapes[0]
    shape = complete_sizes(site, tuple(site.attributes["new_shape"]), prod(source))
    kernels = [reshaped(source, shape)]
    if site.operands[1:]:
        _scaled_shape(site, 0, 1)
        kernels.append(reshaped(site.shapes[1], _scale_shape(site, shape)))
    return [replace(each, reads=(operand,)) for each, operand in zip(kernels, site.operands, strict=True)]


def _row_gather(site: Site) -> Sequence[Kernel]:
    values, indices, count, *scales = site.operands
    site.ranked(0, "values", 3)
    if scales:
        _scaled_shape(site, 0, 3)
    return [
        replace(gathered_rows(site, site.context.shapes[source]), reads=(source, indices, count))
        for source in (values, *scales)
    ]


PLANNERS: dict[str, Planner] = {
    "tosa.cast_to_block_scaled": _cast_to,
    "tosa.cast_from_block_scaled": _cast_from,
    "tosa.matmul_t_block_scaled": _matmul,
    "tosa.conv2d_block_scaled": _convolution,
    "tosa.reshape_block_scaled": _reshape,
    "tosa.row_gather_block_scaled": _row_gather,
}
