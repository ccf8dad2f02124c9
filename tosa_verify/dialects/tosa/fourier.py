"""`fft2d` and `rfft2d`. Proofs know only their shapes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tosa_verify.dialects.family import Family
from tosa_verify.dialects.tosa.signatures import type_table
from tosa_verify.ir.opdefs.model import FLAG, REDUCES, Elements, tensor_port
from tosa_verify.numeric.kernel import Kernel, Pull, dense_by_pulling
from tosa_verify.numeric.numerics import Array, ArrayIndex, epsilon, least_normal
from tosa_verify.numeric.poison import is_marked, mark, split, worst
from tosa_verify.numeric.site import Site
from tosa_verify.ops.context import Context
from tosa_verify.ops.tensors import Index, Tensor
from tosa_verify.scalar.terms import Term
from tosa_verify.symbolic.integers import floor_div
from tosa_verify.symbolic.logic import any_of, eq
from tosa_verify.symbolic.terms import lift

family = Family("tosa")


# --- Signatures


_REAL, _IMAGINARY, *_SPECTRUM = (
    tensor_port(name, "in_out_t", Elements.FLOAT, rank=3)
    for name in ("input_real", "input_imag", "output_real", "output_imag")
)
_TRANSFORM = REDUCES._replace(inexact=True), type_table("in_out_t", "f32")
family.declare("fft2d", [_REAL, _IMAGINARY], _SPECTRUM, *_TRANSFORM, inverse=FLAG, local_bound=FLAG.optional)
family.declare("rfft2d", [_REAL], _SPECTRUM, *_TRANSFORM, local_bound=FLAG.optional)


# --- Symbolic meanings


@family.meaning("tosa.fft2d", "tosa.rfft2d")
def fourier(context: Context) -> list[Tensor]:
    """Only the shapes are modelled."""
    first = context.operands[0]
    context.same_element(*context.operands)
    for operand in context.operands:
        context.ranks(input=(operand, 3))
        for axis, sizes in enumerate(zip(first.shape, operand.shape, strict=True)):
            context.require(f"both inputs have one size (axis {axis})", eq(*sizes))
    for name, size in zip("HW", first.shape[1:], strict=True):
        context.require(f"{name} is a power of two", any_of(eq(size, 1 << bits) for bits in range(63)))
        context.limit(name, size)
    width = floor_div(first.shape[2], lift(2)) + 1 if context.op.name == "tosa.rfft2d" else first.shape[2]

    def element(_: Index) -> Term:
        context.unsupported("the values of a Fourier transform are not modelled")

    context.reduces = True
    return [context.result((*first.shape[:2], width), element, position) for position in (0, 1)]


# --- Numpy kernels


_HUGE = 1e300  # an error that passes every format of the op


@family.kernel("tosa.fft2d", "tosa.rfft2d")
def plan_transform(site: Site) -> Sequence[Kernel]:
    batch, height, width = site.ranked(0, "input", 3)
    site.equal("the real part's shape", list(site.shapes[0]), "the imaginary part's", list(site.shapes[-1]))
    for name, size in (("H", height), ("W", width)):
        site.level_check(name, size)
        if size & (size - 1):
            site.illegal(f"{name} is a power of two", f"{name} = {size}")
    from_reals = len(site.shapes) == 1
    shape = (batch, height, width // 2 + 1 if from_reals else width)
    inverse = bool(site.attributes.get("inverse"))
    rows, columns = np.arange(height)[:, None], np.arange(width)

    def finish(total: Array, planes: Sequence[Array], *, keepdims: bool) -> Array:
        if site.leeway is None:
            return site.store(total)
        # Each term has a rounded sine or cosine, of an angle that is rounded too.
        sizes = np.abs(np.asarray(planes, np.float64)).sum(axis=0).sum(axis=(1, 2), keepdims=keepdims)
        steps = 2 * height * width + 16
        error = steps * epsilon(site.result) * (sizes + least_normal(site.result))
        may_overflow = ~(sizes + error <= float(site.result.limits[1]))
        return site.leeway.approximately(total, np.where(may_overflow & np.isfinite(sizes), _HUGE, error))

    def part(imaginary: bool) -> Kernel:
        def dense(*planes: Array) -> Array:
            if any(is_marked(plane) or not np.isfinite(plane).all() for plane in planes):
                return dense_by_pulling(kernel, planes)
            signal = planes[0].astype(np.complex128) + (
                0 if from_reals else 1j * planes[1].astype(np.float64)
            )
            spectrum = np.fft.ifft2(signal, norm="forward") if inverse else np.fft.fft2(signal)
            total = (spectrum.imag if imaginary else spectrum.real)[..., : shape[2]]
            return finish(total, planes, keepdims=True)

        def pull(index: ArrayIndex) -> Pull:
            matrix, y, x = (axis[:, None, None] for axis in index)
            answers = yield [(matrix, rows, columns)] * len(site.shapes)
            planes = [split(answer)[0].astype(np.float64) for answer in answers]
            turns_y, turns_x = rows * y % height / height, columns * x % width / width
            angle = (-2 if inverse else 2) * np.pi * (turns_y + turns_x)
            terms = planes[0] * (-np.sin(angle) if imaginary else np.cos(angle))
            if not from_reals:
                terms = terms + planes[1] * (np.cos(angle) if imaginary else np.sin(angle))
            elif imaginary:  # the specification leaves out the terms whose sine is 0 on both axes
                terms = np.where((turns_y % 0.5 > 0) | (turns_x % 0.5 > 0), terms, 0)
            causes = np.broadcast_to(worst(*(split(answer)[1] for answer in answers)), terms.shape)
            return mark(finish(terms.sum(axis=(1, 2)), planes, keepdims=False), causes.max(axis=(1, 2)))

        kernel = Kernel(shape, dense, pull, height * width)
        return kernel

    return part(imaginary=False), part(imaginary=True)
