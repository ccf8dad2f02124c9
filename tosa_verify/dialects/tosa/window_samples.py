"""Fits convolutions, pools and resizing to an image."""

from __future__ import annotations

from tosa_verify.generating.builder import Builder
from tosa_verify.generating.choices import KERNEL
from tosa_verify.generating.declared import Parts
from tosa_verify.ir import ElementType, element_type
from tosa_verify.ir.spec import CROPPING_OUT_PAD, WHOLE_BIAS


def _dividing(b: Builder, name: str, axis: int, travel: int) -> int:
    return b.attribute(name, axis, [step for step in b.up_to(1) if travel % step == 0])


def _weight_type(b: Builder) -> ElementType:
    return element_type("i8") if b.element.is_integer and b.element.bits == 16 else b.element


def _weighted(b: Builder, kernel: list[int], depthwise: bool = False) -> Parts:
    channels, taps, filters = b.shape[-1], ["kernel"] * len(kernel), b.size("filters")
    if depthwise:
        shape, axes = (*kernel, channels, filters), [*taps, "channels", "multiplier"]
    else:
        shape, axes = (filters, *kernel, channels), ["filters", *taps, "channels"]
    biases = filters * channels if depthwise else filters
    if not b.style.spec.has(WHOLE_BIAS) and biases > 1 and b.choices.flag("broadcast_bias", "broadcast_bias"):
        biases = 1
    return {
        "weight": b.operand("weight", shape, _weight_type(b), axes),
        "bias": b.operand("bias", (biases,), b.types.result, ["channels"]),
    }


def _sliding(b: Builder) -> tuple[list[int], Parts]:
    kernel, pad, stride, dilation = [], [], [], []
    for axis, size in enumerate(b.shape[1:-1]):
        sides = [b.attribute("pad", 2 * axis + side, b.up_to(0, 3)) for side in (0, 1)]
        room = size + sum(sides) - 1
        kernel.append(b.pick(f"kernel_{axis}", b.up_to(1, room + 1), KERNEL))
        dilation.append(b.attribute("dilation", axis, b.up_to(1, room // max(1, kernel[-1] - 1))))
        stride.append(_dividing(b, "stride", axis, room - (kernel[-1] - 1) * dilation[-1]))
        pad += sides
    return kernel, {"pad": tuple(pad), "stride": tuple(stride), "dilation": tuple(dilation)}


def convolution(b: Builder) -> Parts:
    kernel, window = _sliding(b)
    return {**_weighted(b, kernel), **window}


def depthwise_convolution(b: Builder) -> Parts:
    kernel, window = _sliding(b)
    return {**_weighted(b, kernel, depthwise=True), **window}


def fully_connected(b: Builder) -> Parts:
    return _weighted(b, [])


def transposed_convolution(b: Builder) -> Parts:
    kernel = [b.pick(f"kernel_{axis}", b.up_to(1), KERNEL) for axis in (0, 1)]
    stride = tuple(b.attribute("stride", axis, b.up_to(1, 4)) for axis in (0, 1))
    out_pad = []
    for axis, taps in enumerate(kernel):
        spare = (b.shape[1 + axis] - 1) * stride[axis] + taps - 1
        for side in (0, 1):
            least = 0 if b.style.spec.has(CROPPING_OUT_PAD) else -min(taps - 1, spare)
            options = sorted(range(least, min(3, b.style.max_size) + 1), key=lambda pad: (abs(pad), pad < 0))
            out_pad.append(b.attribute("out_pad", 2 * axis + side, options))
            spare += out_pad[-1]
    return {**_weighted(b, kernel), "stride": stride, "out_pad": tuple(out_pad)}


def pool(b: Builder) -> Parts:
    kernel, pad, stride = [], [], []
    for axis, size in enumerate(b.shape[1:-1]):
        taps = b.pick(f"kernel_{axis}", b.up_to(1), KERNEL)
        sides = [b.attribute("pad", 2 * axis + side, range(taps)) for side in (0, 1)]
        kernel.append(min(taps, size + sum(sides)))
        stride.append(_dividing(b, "stride", axis, size + sum(sides) - kernel[-1]))
        pad += sides
    return {"kernel": tuple(kernel), "pad": tuple(pad), "stride": tuple(stride)}


def resize(b: Builder) -> Parts:
    scale, offset, border = [], [], []
    for axis, size in enumerate(b.shape[1:-1]):
        numerator = b.attribute("scale", 2 * axis, b.up_to(1, 4))
        travel = (size - 1) * numerator
        offset.append(b.attribute("offset", axis, sorted(range(-numerator, min(travel, 4) + 1), key=abs)))
        travel -= offset[-1]
        border.append(b.attribute("border", axis, sorted(range(-min(travel, 4), numerator), key=abs)))
        scale += [numerator, _dividing(b, "scale", 2 * axis + 1, travel + border[-1])]
    parts: Parts = {"scale": tuple(scale), "offset": tuple(offset), "border": tuple(border)}
    if b.element.is_integer:  # the result's type tells the mode
        parts["mode"] = "NEAREST_NEIGHBOR" if b.types.result == b.element else "BILINEAR"
    return parts
