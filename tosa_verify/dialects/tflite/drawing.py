"""Draws one-op models from the ops' declarations. A draw is a list of named choices, so that it can be shrunk."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tosa_verify.dialects.tflite.declaring import QUANTISED, UINT8_OFFSET, Declaration
from tosa_verify.dialects.tflite.fixed_point import float32
from tosa_verify.dialects.tflite.requantising import ACTIVATIONS
from tosa_verify.tflite.model import Quantization, Tensor

Option = TypeVar("Option")
_FLAG = (False, True)
# The values of each option that an op's definition takes, the plainest first. A recipe sets the other options.
OPTION_VALUES: Mapping[str, Sequence[Any]] = {
    "adj_x": _FLAG,
    "adj_y": _FLAG,
    "align_corners": _FLAG,
    "alpha": (0.25, float32(0.2), 1.5, 0.0, -0.5),
    "approximate": _FLAG,
    "beta": (1.0, 1.0, 1.0, 0.5),
    "block_size": (1, 2, 3),
    "dilation_h_factor": (1, 2),
    "dilation_w_factor": (1, 2, 3),
    "filter_height": (1, 2, 3),
    "filter_width": (1, 2, 3, 4),
    "fused_activation_function": tuple(ACTIVATIONS),
    "half_pixel_centers": _FLAG,
    "keep_dims": _FLAG,
    "keep_num_dims": _FLAG,
    "mode": ("SYMMETRIC", "REFLECT"),
    "output_type": ("INT32", "INT64"),
    "padding": ("VALID", "SAME"),
    "stride_h": (1, 2, 3, 4),
    "stride_w": (1, 2, 3, 4),
}
_SCALES = (1 / 16, 0.0547, 0.0213, 0.0861, 0.0397, 0.113)
_ZERO_POINTS = (0, 5, -21, 44, -128)
_WEIGHT_SCALE = 0.0043


class Choice(NamedTuple):
    """A feature sets a case apart in a finding's key. Sizes and scales do not."""

    position: int
    value: Any
    is_feature: bool


class Draw:
    """Makes the choices for one op on `dtype`: at random, or else those at `positions`, and 0 for any other."""

    def __init__(
        self, declaration: Declaration, dtype: str, seed: int, positions: Mapping[str, int] | None = None
    ) -> None:
        self.dtype, self._positions = dtype, positions
        self._subject, self._seed = f"{declaration.name} {dtype}", seed
        self.choices: dict[str, Choice] = {}
        self.features: set[str] = set()  # that it had a choice of
        parameters = declaration.definition.signature.parameters.values()
        taken = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
        self.options = {
            name: self.feature(name, OPTION_VALUES[name]) for name in taken if name in OPTION_VALUES
        }

    def pick(self, name: str, values: Sequence[Option], *, is_feature: bool = False) -> Option:
        if self._positions is None:
            # Each run of as many seeds as there are values has every value once.
            run, place = divmod(self._seed, len(values))
            position = Random(f"{self._subject} {name} {run}").sample(range(len(values)), len(values))[place]
        else:
            position = min(self._positions.get(name, 0), len(values) - 1)
        if is_feature:
            self.features.add(name)
        self.choices[name] = Choice(position, values[position], is_feature and values[position] != values[0])
        return values[position]

    def feature(self, name: str, values: Sequence[Option] = _FLAG) -> Option:  # type: ignore[assignment]
        return self.pick(name, values, is_feature=True)

    def size(self, name: str, most: int = 4, least: int = 1) -> int:
        return self.pick(name, range(least, most + 1))

    def shape(self, least_rank: int = 1) -> list[int]:
        return [self.size(f"size_{axis}", 6) for axis in range(self.size("rank", 4, least_rank))]

    def axis(self, rank: int) -> int:
        axis = self.pick("axis", range(rank))
        return axis - rank if self.feature("negative axis") else axis

    def quantization(self, name: str, dtype: str) -> Quantization | None:
        if dtype not in QUANTISED:
            return None
        scale = self.pick(f"{name}_scale", _SCALES)
        if dtype == "int16":
            return Quantization((float32(scale / 256),), (0,))
        zero_point = self.pick(f"{name}_zero_point", _ZERO_POINTS) + UINT8_OFFSET * (dtype == "uint8")
        return Quantization((float32(scale),), (zero_point,))

    def tensor(self, name: str, shape: Sequence[int] = (), dtype: str | None = None) -> Tensor:
        """With a scale and a zero point of its own."""
        dtype = dtype or self.dtype
        return Tensor(name, dtype, tuple(shape), self.quantization(name, dtype))

    def filled(self, tensor: Tensor, largest: int = 127) -> Tensor:
        """`tensor` as a constant."""
        chance = np.random.default_rng(Random(f"{self._seed} {tensor.name}").getrandbits(32))
        if "float" in tensor.dtype:
            values = chance.integers(1, 9, tensor.shape) * chance.choice((-0.25, 0.25), tensor.shape)
        else:
            values = chance.integers(-largest, largest + 1, tensor.shape) + UINT8_OFFSET * (
                tensor.dtype == "uint8"
            )
        return replace(tensor, data=np.asarray(values).astype(tensor.dtype))

    def weights_and_bias(self, x: Tensor, shape: Sequence[int], channel_axis: int) -> list[Tensor]:
        channels = shape[channel_axis]
        if x.quantization is None:
            return [self.filled(self.tensor("weights", shape)), self.filled(self.tensor("bias", [channels]))]
        count = channels if x.dtype != "uint8" and self.feature("per-channel scales") else 1
        scales = [float32(_WEIGHT_SCALE * (1 + 0.37 * channel)) for channel in range(count)]
        centre = self.pick("weights_zero_point", (128, 119)) if x.dtype == "uint8" else 0
        weights = Quantization(tuple(scales), (centre,) * count, channel_axis if count > 1 else 0)
        bias = Quantization(tuple(float32(x.quantization.scales[0] * each) for each in scales), (0,) * count)
        return [
            self.filled(Tensor("weights", "uint8" if x.dtype == "uint8" else "int8", tuple(shape), weights)),
            self.filled(Tensor("bias", "int64" if x.dtype == "int16" else "int32", (channels,), bias), 3000),
        ]


def integers(name: str, values: Any) -> Tensor:
    array = np.array(values, np.int32)
    return Tensor(name, "int32", array.shape, data=array)


def like(tensor: Tensor, name: str = "output", shape: Sequence[int] = ()) -> Tensor:
    """With the same type, scale and zero point."""
    return Tensor(name, tensor.dtype, tuple(shape), tensor.quantization)


@dataclass(frozen=True, slots=True)
class Operands:
    """What a recipe gives. The shapes of the outputs are computed afterwards."""

    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]


Recipe = Callable[[Draw], Operands]
