"""TFLite's schema, as LiteRT ships it."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module
from typing import Any

from tosa_verify.errors import InputError

# The options that hold an enum, and the enum's name in the schema.
ENUM_OPTIONS = {
    "fused_activation_function": "ActivationFunctionType",
    "in_data_type": "TensorType",
    "mode": "MirrorPadMode",
    "out_data_type": "TensorType",
    "output_type": "TensorType",
    "padding": "Padding",
    "quantized_bias_type": "TensorType",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
}


def litert(module: str = "schema_py_generated") -> Any:
    try:
        return import_module(f"ai_edge_litert.{module}")
    except ImportError as error:
        raise InputError(
            f"TFLite models need LiteRT, which cannot be imported ({error}). "
            "Install tosa-verify with its extra `tflite`, or run `pip install ai-edge-litert`"
        ) from None


@cache
def enum_names(enum: str) -> dict[int, str]:
    return {number: name for name, number in vars(getattr(litert(), enum)).items() if name[0] != "_"}


def enum_name(enum: str, number: int) -> str:
    return enum_names(enum).get(number, f"{enum} {number}")


def enum_number(enum: str, name: str) -> int:
    return int(getattr(getattr(litert(), enum), name))


def snake_case(field: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), field)
