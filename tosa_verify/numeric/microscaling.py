"""The conditions on block-scaled tensors, which are held as their float32 products, and how values are scaled."""

from __future__ import annotations

import numpy as np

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
from tosa_verify.ir.opdefs.declared import declared_element as declared_element
from tosa_verify.numeric.numerics import Array, Shape
from tosa_verify.numeric.site import Site


def check_blocks(site: Site) -> None:
    """Holds any op that has been planned to the conditions on its block-scaled operands and results."""
    for value in (*site.operands, *site.op.results):
        element = declared_element(value.type)
        if is_microscaling(element) and not site.context.mode.microscaling:
            site.unsupported(f"values of type {element} are not compared")
        if value_type(element):
            scale_shape(site, site.context.shapes[value])
            _check_blocks_stay_whole(site, len(site.context.shapes[value]))


def _check_blocks_stay_whole(site: Site, rank: int) -> None:
    attributes = site.attributes
    if "start" in attributes and attributes["start"][-1] % BLOCK:
        site.illegal("a slice starts where a block does", f"start = {list(attributes['start'])}")
    if "perms" in attributes and attributes["perms"][-1] != rank - 1:
        site.illegal("the axis of the blocks stays last", f"perms = {list(attributes['perms'])}")
    if attributes.get("mode") == "BILINEAR":
        site.illegal("a block-scaled tensor is resized by NEAREST_NEIGHBOR", "mode = BILINEAR")


def scale_shape(site: Site, shape: Shape) -> Shape:
    if site.attributes.get("block_size") == "BLOCK_SIZE_1":
        site.illegal("block_size > 1", "it is 1")
    if not shape or shape[-1] % BLOCK:
        site.illegal(f"the last axis holds whole blocks of {BLOCK}", f"the shape is {list(shape)}")
    return (*shape[:-1], shape[-1] // BLOCK)


def scaled_products(site: Site, values: Array, scales: Array) -> Array:
    values, scales = site.sound(values, "a value"), site.sound(scales, "a scale")
    return np.asarray(values.astype(np.float64) * scales.repeat(BLOCK, axis=-1))


def quantised(numbers: Array, name: str) -> tuple[Array, Array]:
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


def value_name(site: Site, value: Value) -> str:
    element = declared_element(value.type)
    name = value_type(element) or element.name
    if name not in VALUE_TYPES:
        site.illegal(f"a block's values are one of {', '.join(VALUE_TYPES)}", f"they are {name}")
    return name
