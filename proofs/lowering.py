"""The steps that LLVM's lowerings to Linalg share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tosa_verify import Formula, RuleBuilder, Tensor, arith, linalg, tensor, where

Maps = list[Callable[..., Sequence[Formula | int]]]


def identity(*loops: Formula) -> Sequence[Formula]:
    return loops


def apply_pad(r: RuleBuilder, input: Tensor, pad: Sequence[Formula], value: Formula | float) -> Tensor:
    """Pads the spatial axes. Their padded sizes are values of type index, so they are below 2**63."""
    padded = tensor.pad(input, [0, *pad[0::2], 0], [0, *pad[1::2], 0], value)
    r.assume(*(size < 2**63 for size in padded.shape[1:-1]))
    return padded


def result_sizes(r: RuleBuilder, result: Tensor, at_run_time: Sequence[Formula]) -> list[Formula]:
    """Each size comes from the result's type or, where that has a `?`, from code that the lowering emits."""
    return [
        where(r.flag(f"result_{axis}_static"), declared, computed)
        for axis, (declared, computed) in enumerate(zip(result.shape, at_run_time, strict=True))
    ]


def filled(value: Formula | float, shape: Sequence[Formula], dtype: str) -> Tensor:
    return linalg.fill(value, tensor.empty(shape, dtype))


def bias_index(bias: Tensor, channel: Formula) -> list[Formula]:
    """A bias of size 1 is read at 0."""
    return [where(bias.shape[0] == 1, 0, 1) * channel]


def broadcast_bias(bias: Tensor, shape: Sequence[Formula]) -> Tensor:
    maps = [lambda *loops: bias_index(bias, loops[-1]), identity]
    return linalg.generic([bias], tensor.empty(shape, bias.dtype), maps, lambda value, _: value)


def zero_point_operands(r: RuleBuilder, quantised: bool, *zero_points: Formula | int) -> list[Tensor]:
    """The extra operands of a quantised named op. The plain op serves only if the zero points are 0."""
    if quantised:
        return [arith.constant(zero_point, "i32") for zero_point in zero_points]
    r.assume(*(zero_point == 0 for zero_point in zero_points))
    return []


def pointwise(body: Callable[..., Tensor], dtype: str, *inputs: Tensor) -> Tensor:
    """A generic that applies `body` to the elements of inputs of one shape."""
    maps = [identity] * (len(inputs) + 1)
    return linalg.generic(
        inputs, tensor.empty(inputs[0].shape, dtype), maps, lambda *values: body(*values[:-1])
    )


def like(value: Tensor, number: Formula | float) -> Tensor:
    return arith.constant(number, value.dtype)


def clamped(value: Tensor, low: Formula | int, high: Formula | int) -> Tensor:
    return arith.minsi(like(value, high), arith.maxsi(like(value, low), value))


def is_nan(value: Tensor) -> Tensor:
    return arith.cmpf("uno", value, value)
