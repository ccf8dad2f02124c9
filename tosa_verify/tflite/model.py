"""One subgraph of a TFLite model. Tensors and operators compare by identity."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DTYPES = ("float32", "float16", "int8", "uint8", "int16", "int32", "int64", "bool")


@dataclass(frozen=True, slots=True)
class Quantization:
    """An element q stands for `scale * (q - zero_point)`. Several scales lie along `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int = 0

    def __str__(self) -> str:
        if len(self.scales) > 1:
            return f"{len(self.scales)} scales on axis {self.axis}"
        return f"scale {np.float32(self.scales[0])!s}, zero point {self.zero_points[0]}"


@dataclass(frozen=True, slots=True, eq=False)
class Tensor:
    """`dtype` is the schema's name in lower case. A constant has `data`.

    The sizes on `dynamic_axes` may be changed before a run. `unmodelled` says what else is unusual about it.
    """

    name: str
    dtype: str
    shape: tuple[int, ...]
    quantization: Quantization | None = None
    data: Array | None = None
    dynamic_axes: tuple[int, ...] = ()
    unmodelled: str | None = None

    def __str__(self) -> str:
        sizes = ["?" if axis in self.dynamic_axes else str(size) for axis, size in enumerate(self.shape)]
        details = ["x".join([*sizes, self.dtype])]
        if self.quantization:
            details.append(str(self.quantization))
        if self.data is not None and self.data.size <= 8:
            details.append(f"= {self.data.tolist()}")
        return f"{self.name!r} ({', '.join(details)})"


@dataclass(frozen=True, slots=True, eq=False)
class Operator:
    """`name` is the builtin's, such as `CONV_2D`. An input that is left out is None.

    `options` holds the fields of the schema's table `options_table`, in snake case, with enums by their names.
    """

    name: str
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    options_table: str | None = None
    version: int = 1
    unmodelled: str | None = None

    @property
    def variable_inputs(self) -> tuple[Tensor, ...]:
        """The distinct inputs that are not constants."""
        return tuple(dict.fromkeys(each for each in self.inputs if each is not None and each.data is None))

    def describe(self) -> str:
        """Its options and its tensors, a line for each."""
        options = ", ".join(f"{name}={value}" for name, value in self.options.items())
        lines = [options] if options else []
        lines += [f"input {tensor}" for tensor in self.inputs if tensor is not None]
        return "\n".join([*lines, *(f"output {tensor}" for tensor in self.outputs)])


@dataclass(frozen=True, slots=True, eq=False)
class Model:
    """`file` is the name to show. Each operator comes after those that compute its inputs."""

    file: str
    inputs: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    outputs: tuple[Tensor, ...]
    subgraph_names: tuple[str, ...] = ()  # of all those in its file


def one_op_model(file: str, operator: Operator, arrays: Mapping[Tensor, Array] | None = None) -> Model:
    """`operator` by itself. Each of its tensors that is in `arrays` gets the static shape of that array."""
    fixed = {
        tensor: replace(tensor, shape=array.shape, dynamic_axes=())
        for tensor, array in (arrays or {}).items()
    }
    alone = replace(
        operator,
        inputs=tuple(tensor and fixed.get(tensor, tensor) for tensor in operator.inputs),
        outputs=tuple(fixed.get(tensor, tensor) for tensor in operator.outputs),
    )
    return Model(file, alone.variable_inputs, (alone,), alone.outputs)
