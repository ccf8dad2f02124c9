"""The `tosa` ops that read many elements for one, as the specification's loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce

import numpy as np

from tosa_verify.ir import ElementType, element_type
from tosa_verify.rechecking.numbers import between, clipped, equals, fits, integer, resized
from tosa_verify.rechecking.scalars import add, checked_scale, extreme, zero_point
from tosa_verify.rechecking.site import Cell, Cells, Index, Site, chosen
from tosa_verify.rechecking.terms import Term, both, either, holds, in_order, ite, no, same

# Takes the site, the index of an element of the result, and the operands.
Loop = Callable[..., Term]


def looked_up(site: Site, cells: Cells, indices: Sequence[Term]) -> Cell:
    """The element at computed indices, which must be in bounds."""
    if not indices:
        cell: Cell = cells.item()
        return cell
    index, rest = resized(indices[0], 64), indices[1:]
    site.require(between(0, index, len(cells) - 1))
    if len(cells) == 0:
        return Cell(site.numbers.unknown(site.result))
    if index.number is not None:
        return looked_up(site, cells[index.number % len(cells), ...], rest)
    found = looked_up(site, cells[0, ...], rest)
    for position in range(1, len(cells)):
        site.step()
        found = chosen(equals(index, position), looked_up(site, cells[position, ...], rest), found)
    return found


def _centred(site: Site, cell: Cell, zero: Cells, accumulator: ElementType) -> Term:
    value, offset = site.read(cell), zero_point(site, site.read(zero.item()), is_float=accumulator.is_float)
    if accumulator.is_float:
        return site.numbers.converted(value, accumulator)
    value = resized(value, accumulator.bits)
    return value if offset.number == 0 else same("bvsub", value, resized(offset, accumulator.bits))


def _dot(
    site: Site, pairs: Iterator[tuple[Cell, Cell]], zeros: Sequence[Cells], bias: Cell | None = None
) -> Term:
    numbers, result, accumulator = site.numbers, site.result, site.attributes.get("acc_type", site.result)
    times = partial(numbers.arithmetic, "*") if accumulator.is_float else partial(same, "bvmul")
    products = [
        times(*(_centred(site, cell, zero, accumulator) for cell, zero in zip(pair, zeros, strict=True)))
        for pair in pairs
    ]
    if accumulator.is_integer:
        total = resized(site.total(products, accumulator), result.bits)
        return add(site, total, site.read(bias)) if bias else total

    def narrowed_sum(terms: list[Term]) -> Term:
        return numbers.converted(site.total(terms, accumulator), result)

    if bias is None:
        return narrowed_sum(products)
    early = narrowed_sum([*products, numbers.converted(site.read(bias), accumulator)])
    if result.storage == accumulator.storage or numbers.sums is None:
        return early
    return numbers.sums.either(early, add(site, narrowed_sum(products), site.read(bias)))


def _bias(biases: Cells, channel: int) -> Cell:
    cell: Cell = biases[channel if len(biases) > 1 else 0]
    return cell


def _window(site: Site, at: Index, sizes: Index, kernel: Index) -> Iterator[tuple[Index, Index]]:
    """Each tap that is not on padding, with the position under it."""
    pad, stride = site.attributes["pad"], site.attributes["stride"]
    dilation = site.attributes.get("dilation", (1,) * len(kernel))
    for tap in np.ndindex(*kernel):
        site.step()
        under = tuple(at[a] * stride[a] - pad[2 * a] + tap[a] * dilation[a] for a in range(len(kernel)))
        if all(0 <= position < size for position, size in zip(under, sizes, strict=True)):
            yield tap, under


def _convolution(site: Site, at: Index, image: Cells, weight: Cells, bias: Cells, *zeros: Cells) -> Term:
    pairs = (
        (image[at[0], *under, channel], weight[at[-1], *tap, channel])
        for tap, under in _window(site, at[1:-1], image.shape[1:-1], weight.shape[1:-1])
        for channel in range(image.shape[-1])
    )
    return _dot(site, pairs, zeros, _bias(bias, at[-1]))


def _depthwise(site: Site, at: Index, image: Cells, weight: Cells, bias: Cells, *zeros: Cells) -> Term:
    channel, copy = divmod(at[3], weight.shape[3])
    pairs = (
        (image[at[0], *under, channel], weight[*tap, channel, copy])
        for tap, under in _window(site, at[1:3], image.shape[1:3], weight.shape[:2])
    )
    return _dot(site, pairs, zeros, _bias(bias, at[3]))


def _transposed(site: Site, at: Index, image: Cells, weight: Cells, bias: Cells, *zeros: Cells) -> Term:
    pad, stride = site.attributes["out_pad"], site.attributes["stride"]
    dilation = site.attributes.get("dilation", (1, 1))
    sign = -1 if site.run.spec.version == "0.30" else 1  # there, out_pad counts what is taken away

    def taps(axis: int) -> list[tuple[int, int]]:
        return [
            (tap, position)
            for tap, position in np.ndindex(weight.shape[1 + axis], image.shape[1 + axis])
            if position * stride[axis] + sign * pad[2 * axis] + tap * dilation[axis] == at[1 + axis]
        ]

    pairs = (
        (image[at[0], y, x, channel], weight[at[3], ky, kx, channel])
        for ky, y in taps(0)
        for kx, x in taps(1)
        for channel in range(image.shape[3])
    )
    return _dot(site, pairs, zeros, _bias(bias, at[3]))


def _fully_connected(site: Site, at: Index, rows: Cells, weight: Cells, bias: Cells, *zeros: Cells) -> Term:
    return _dot(site, zip(rows[at[0]], weight[at[1]], strict=True), zeros, _bias(bias, at[1]))


def _matmul(site: Site, at: Index, left: Cells, right: Cells, *zeros: Cells) -> Term:
    return _dot(site, zip(left[at[0], at[1]], right[at[0], :, at[2]], strict=True), zeros)


def _pooled(site: Site, at: Index, image: Cells) -> list[Cell]:
    window = _window(site, at[1:3], image.shape[1:3], site.attributes["kernel"])
    return [image[at[0], *under, at[3]] for _, under in window]


def _max_pool(site: Site, at: Index, image: Cells) -> Term:
    return reduce(partial(extreme, True, site), in_order(map(site.read, _pooled(site, at, image))))


def _average_pool(site: Site, at: Index, image: Cells, before: Cells, after: Cells) -> Term:
    numbers, accumulator, cells = site.numbers, site.attributes["acc_type"], _pooled(site, at, image)
    total = site.total([_centred(site, cell, before, accumulator) for cell in cells], accumulator)
    offset = zero_point(site, site.read(after.item()), is_float=accumulator.is_float)
    if accumulator.is_float:
        mean = numbers.arithmetic("/", total, numbers.constant(len(cells), accumulator))
        return numbers.converted(mean, site.result)
    bits = (len(cells) - 1).bit_length()
    multiplier = integer((((1 << 30) + 1) << bits) // len(cells), 32)
    mean = site.added(
        "bvadd", checked_scale(site, total, multiplier, integer(30 + bits, 8)), resized(offset, 32)
    )
    return resized(clipped(mean, *site.result.limits), site.result.bits)


def _reduction(combine: Callable[[Site, list[Term]], Term], site: Site, at: Index, cells: Cells) -> Term:
    axis = site.attributes["axis"]
    return combine(site, in_order(map(site.read, np.moveaxis(cells, axis, -1)[at[:axis] + at[axis + 1 :]])))


def _sum(site: Site, values: list[Term]) -> Term:
    if site.result.name != "bf16":
        return site.total(values, site.result)
    numbers, wide = site.numbers, element_type("f32")
    return numbers.converted(
        site.total([numbers.converted(value, wide) for value in values], wide), site.result
    )


def _product(site: Site, values: list[Term]) -> Term:
    return (
        site.numbers.folded("*", values, site.result)
        if site.result.is_float
        else reduce(partial(same, "bvmul"), values)
    )


def _argmax(site: Site, at: Index, cells: Cells) -> Term:
    numbers, axis, bits = site.numbers, site.attributes["axis"], site.result.bits
    best, *others = map(site.read, np.moveaxis(cells, axis, -1)[at])
    found = integer(0, bits)
    for position, value in enumerate(others, start=1):
        if site.source.is_float:
            wins, loses = (best, value) if site.attributes["nan_mode"] == "IGNORE" else (value, best)
            by_nan = both(numbers.is_nan(wins), no(numbers.is_nan(loses)))
            is_better = either(numbers.compare("<", best, value), by_nan)
        else:
            is_better = holds("bvslt", best, value)
        best, found = ite(is_better, value, best), ite(is_better, integer(position, bits), found)
    return found


def _gather(site: Site, at: Index, values: Cells, indices: Cells) -> Term:
    return site.read(looked_up(site, values[at[0], :, at[2]], [site.sound(indices[at[:2]])]))


def _table(site: Site, at: Index, values: Cells, table: Cells) -> Term:
    value = resized(site.sound(values[at]), 64)

    def entry(index: Term, offset: int) -> Term:
        return site.read(looked_up(site, table, [same("bvadd", index, integer(offset, 64))]))

    if site.source.bits == 8:
        return entry(value, 128)
    index = same("bvashr", value, integer(7, 64))
    base, following = (resized(entry(index, offset), 32) for offset in (256, 257))
    slope, fraction = same("bvsub", following, base), resized(same("bvand", value, integer(127, 64)), 32)
    site.require(fits(slope, 16))
    return same("bvadd", same("bvshl", base, integer(7, 32)), same("bvmul", slope, fraction))


def _resize(site: Site, at: Index, image: Cells) -> Term:
    numbers, result, scale = site.numbers, site.result, site.attributes["scale"]

    def neighbours(axis: int) -> list[tuple[int, int]]:
        """The two positions, each with its weight out of the scale's numerator."""
        unit, last = scale[2 * axis], image.shape[1 + axis] - 1
        before, far = divmod(at[1 + axis] * scale[2 * axis + 1] + site.attributes["offset"][axis], unit)
        return [(min(max(before, 0), last), unit - far), (max(min(before + 1, last), 0), far)]

    rows, columns = neighbours(0), neighbours(1)
    if site.attributes["mode"] != "BILINEAR":
        y, x = (second[0] if second[1] >= first[1] else first[0] for first, second in (rows, columns))
        return site.read(image[at[0], y, x, at[3]])

    def weighted(value: Term, weight: int, unit: int) -> Term:
        if result.is_integer:
            return same("bvmul", resized(value, result.bits), integer(weight, result.bits))
        share = numbers.arithmetic("/", numbers.constant(weight, result), numbers.constant(unit, result))
        return numbers.arithmetic("*", value, share)

    corners = [
        weighted(weighted(site.read(image[at[0], y, x, at[3]]), down, scale[0]), across, scale[2])
        for y, down in rows
        for x, across in columns
    ]
    if result.is_integer:
        return same("bvadd", *corners)
    if numbers.reals:
        return numbers.folded("+", corners, result)
    return numbers.function("interpolation", corners[0].sort, *corners)  # which has no prescribed formula


LOOPS: dict[str, Loop] = {
    "tosa.conv2d": _convolution,
    "tosa.conv3d": _convolution,
    "tosa.depthwise_conv2d": _depthwise,
    "tosa.transpose_conv2d": _transposed,
    "tosa.fully_connected": _fully_connected,
    "tosa.matmul": _matmul,
    "tosa.max_pool2d": _max_pool,
    "tosa.avg_pool2d": _average_pool,
    "tosa.reduce_sum": partial(_reduction, _sum),
    "tosa.reduce_product": partial(_reduction, _product),
    "tosa.reduce_max": partial(_reduction, lambda site, values: reduce(partial(extreme, True, site), values)),
    "tosa.reduce_min": partial(
        _reduction, lambda site, values: reduce(partial(extreme, False, site), values)
    ),
    "tosa.reduce_all": partial(_reduction, lambda site, values: reduce(partial(same, "bvand"), values)),
    "tosa.reduce_any": partial(_reduction, lambda site, values: reduce(partial(same, "bvor"), values)),
    "tosa.argmax": _argmax,
    "tosa.gather": _gather,
    "tosa.table": _table,
    "tosa.resize": _resize,
}
