"""How a back end merges, reorders and replaces the ops that move data."""

from __future__ import annotations

from tosa_verify import Formula, RuleBuilder, Tensor, rule, tosa
from tosa_verify.proofs.operands import Pair, any_tensor, interleaved


@rule("layout/slice-of-slice")
def slice_of_slice(r: RuleBuilder) -> Pair:
    """The starts add up."""
    x, first, second, size = (
        any_tensor(r, "f32"),
        r.per_axis("first"),
        r.per_axis("second"),
        r.per_axis("size"),
    )
    source = tosa.slice(tosa.slice(x, first, r.per_axis("middle")), second, size)
    return source, tosa.slice(x, [a + b for a, b in zip(first, second, strict=True)], size)


@rule("layout/pad-of-pad")
def pad_of_pad(r: RuleBuilder) -> Pair:
    """With one value, the amounts add up."""
    x, value = any_tensor(r, "f32"), r.tensor("pad_const", [1], "f32")
    inner, outer = (
        interleaved(r.per_axis(f"{pad}_low"), r.per_axis(f"{pad}_high")) for pad in ("inner", "outer")
    )
    both = [a + b for a, b in zip(inner, outer, strict=True)]
    return tosa.pad(tosa.pad(x, inner, value), outer, value), tosa.pad(x, both, value)


@rule("layout/slice-of-reverse")
def slice_of_reverse(r: RuleBuilder) -> Pair:
    """Slice first, from the mirrored start."""
    x, axis, start, size = any_tensor(r, "f32"), r.axis(), r.per_axis("start"), r.per_axis("size")
    mirrored = start.replace(axis, x.shape[axis] - start[axis] - size[axis])
    return tosa.slice(tosa.reverse(x, axis), start, size), tosa.reverse(tosa.slice(x, mirrored, size), axis)


@rule("layout/concat-of-adjacent-slices")
def concat_of_adjacent_slices(r: RuleBuilder) -> Pair:
    """A split that is joined again."""
    x, axis, cut, zeros = any_tensor(r, "f32"), r.axis(), r.integer("cut"), [0] * r.rank()
    head = tosa.slice(x, zeros, x.shape.replace(axis, cut))
    tail = tosa.slice(x, [cut if a == axis else 0 for a in range(r.rank())], [None] * r.rank())
    return tosa.concat([head, tail], axis), x


@rule("layout/pad-as-concat")
def pad_as_concat(r: RuleBuilder) -> Pair:
    """For hardware that only copies: constants on both sides of one axis."""
    x, axis, (low, high), zp = any_tensor(r, "i8"), r.axis(), r.sizes("low high"), r.zero_point("zp", "i8")
    padding = [0, 0] * axis + [low, high] + [0, 0] * (r.rank() - axis - 1)
    before, after = (tosa.const(zp, x.shape.replace(axis, amount), "i8") for amount in (low, high))
    return tosa.pad(x, padding, zp), tosa.concat([before, x, after], axis)


@rule("layout/tile-as-concat")
def tile_as_concat(r: RuleBuilder) -> Pair:
    """Three copies along one axis. Up to rank 4."""
    x, axis = r.tensor("x", r.shape(rank=r.rank(1, 4)), "f32"), r.axis()
    return tosa.tile(x, [3 if a == axis else 1 for a in range(r.rank())]), tosa.concat([x] * 3, axis)


@rule("layout/tile-into-broadcast")
def tile_into_broadcast(r: RuleBuilder) -> Pair:
    """A tile of an axis of size 1 is what an elementwise op does by itself."""
    x, axis = any_tensor(r, "f32"), r.axis()
    y = r.tensor("y", x.shape.replace(axis, 1), "f32")
    tiled = tosa.tile(y, [size if a == axis else 1 for a, size in enumerate(x.shape)])
    return tosa.sub(x, tiled), tosa.sub(x, y)


@rule("layout/slice-before-elementwise")
def slice_before_elementwise(r: RuleBuilder) -> Pair:
    """Compute only the elements that are kept."""
    x, start, size = any_tensor(r, "f32"), r.per_axis("start"), r.per_axis("size")
    y = r.tensor("y", x.shape, "f32")
    return tosa.slice(tosa.mul(x, y), start, size), tosa.mul(
        tosa.slice(x, start, size), tosa.slice(y, start, size)
    )


@rule("layout/elementwise-on-flat-data")
def elementwise_on_flat_data(r: RuleBuilder) -> Pair:
    """Without a broadcast, hardware of one rank serves for any. Up to rank 4."""
    x = r.tensor("x", r.shape(rank=r.rank(0, 4)), "f32")
    y = r.tensor("y", x.shape, "f32")
    return tosa.sub(x, y), tosa.reshape(tosa.sub(tosa.reshape(x, [None]), tosa.reshape(y, [None])), x.shape)


def space_to_depth(input: Tensor, rows: Formula | int, columns: Formula | int) -> Tensor:
    n, h, w, c = input.shape
    blocks = tosa.reshape(input, [n, h // rows, rows, w // columns, columns, c])
    moved = tosa.transpose(blocks, [0, 1, 3, 2, 4, 5])
    return tosa.reshape(moved, [n, h // rows, w // columns, rows * columns * c])


@rule("layout/depth-to-space-undoes-space-to-depth")
def depth_to_space(r: RuleBuilder) -> Pair:
    """Both as TOSA spells them: a reshape, a transpose and a reshape."""
    n, h, w, c = r.sizes("N H W C")
    x = r.tensor("x", [n, 2 * h, 2 * w, c], "f32")
    blocks = tosa.reshape(space_to_depth(x, 2, 2), [n, h, w, 2, 2, c])
    return tosa.reshape(tosa.transpose(blocks, [0, 1, 3, 2, 4, 5]), x.shape), x


@rule("back-end/nearest-resize-as-tile")
def nearest_resize_as_tile(r: RuleBuilder) -> Pair:
    """Upsampling by whole factors with half-pixel centres repeats each pixel."""
    (n, h, w, c), (fy, fx) = r.sizes("N H W C"), r.sizes("factor_y factor_x")
    x = r.tensor("x", [n, h, w, c], "i8")
    source = tosa.resize(x, scale=[2 * fy, 2, 2 * fx, 2], offset=[1 - fy, 1 - fx], border=[fy - 1, fx - 1])
    repeated = tosa.tile(tosa.reshape(x, [n, h, 1, w, 1, c]), [1, 1, fy, 1, fx, 1])
    return source, tosa.reshape(repeated, [n, h * fy, w * fx, c])


@rule("back-end/gather-of-one-index-as-slice")
def gather_as_slice(r: RuleBuilder) -> Pair:
    """An embedding looked up at a constant."""
    (n, k, c), at = r.sizes("N K C"), r.integer("index", 0, 2**31 - 1)
    values = r.tensor("values", [n, k, c], "f32")
    r.assume(at < k)
    return tosa.gather(values, tosa.const(at, [n, 1], "i32")), tosa.slice(values, [0, at, 0], [n, 1, c])


@rule("back-end/gather-before-cast")
def gather_before_cast(r: RuleBuilder) -> Pair:
    """Widen only the rows of an embedding that are looked up."""
    n, k, c, w = r.sizes("N K C W")
    values, indices = r.tensor("values", [n, k, c], "f16"), r.tensor("indices", [n, w], "i32")
    return tosa.gather(tosa.cast(values, "f32"), indices), tosa.cast(tosa.gather(values, indices), "f32")
