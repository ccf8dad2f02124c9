"""Models for the tests. Run this file to write the small network that the README and a notebook use."""

from pathlib import Path

import numpy as np

from tosa_verify.dialects.tflite import DECLARATIONS
from tosa_verify.dialects.tflite.drawing import integers
from tosa_verify.dialects.tflite.fixed_point import float32
from tosa_verify.tflite.model import Model, Operator, Quantization, Tensor, one_op_model
from tosa_verify.tflite.writer import model_bytes

NETWORK = Path(__file__).parents[2] / "tosa_verify/examples/small_cnn_int8.tflite"


def tensor(name, shape, dtype="float32", scale=None, zero_point=0, **more):
    quantization = None if scale is None else Quantization((float32(scale),), (zero_point,))
    return Tensor(name, dtype, tuple(shape), quantization, **more)


def operator(name, inputs, outputs, **options):
    table = DECLARATIONS[name].table if name in DECLARATIONS else None
    return Operator(name, tuple(inputs), tuple(outputs), options, table)


def one_op(name, inputs, output, **options):
    return one_op_model("model.tflite", operator(name, inputs, [output], **options))


def saved(model, folder, name="model.tflite"):
    path = folder / name
    path.write_bytes(model_bytes(model))
    return path


def window(padding="SAME", stride=1, activation="RELU"):
    return {
        "padding": padding,
        "stride_h": stride,
        "stride_w": stride,
        "fused_activation_function": activation,
    }


def small_cnn(pool_activation="NONE"):
    """An int8 classifier with random weights and a dynamic batch: a residual block, two pools and a softmax."""
    chance, operators = np.random.default_rng(0), []

    def feature_map(name, shape, scale, zero_point):
        return tensor(name, [1, *shape], "int8", scale, zero_point, dynamic_axes=(0,))

    def add(name, inputs, output, **options):
        operators.append(operator(name, inputs, [output], **options))
        return output

    def layer(name, x, shape, axis, output, **options):
        channels = shape[axis]
        scales = [
            float32(each)
            for each in chance.uniform(0.8, 1.6, channels) / 74 / np.sqrt(np.prod(shape) / channels)
        ]
        products = tuple(float32(each * x.quantization.scales[0]) for each in scales)
        weights = (
            Quantization(tuple(scales), (0,) * channels, axis),
            chance.integers(-127, 128, shape, np.int8),
        )
        bias = Quantization(products, (0,) * channels), chance.integers(-900, 900, channels, np.int32)
        constants = [
            Tensor(f"{output.name}/weights", "int8", tuple(shape), *weights),
            Tensor(f"{output.name}/bias", "int32", (channels,), *bias),
        ]
        return add(name, [x, *constants], output, **options)

    dense = {"dilation_h_factor": 1, "dilation_w_factor": 1}
    image = feature_map("image", [16, 16, 3], 1 / 64, 0)
    stem = layer(
        "CONV_2D",
        image,
        [8, 3, 3, 3],
        0,
        feature_map("stem", [8, 8, 8], 0.017, -128),
        **window(stride=2),
        **dense,
    )
    output = feature_map("depthwise", [8, 8, 8], 0.021, -128)
    x = layer("DEPTHWISE_CONV_2D", stem, [1, 3, 3, 8], 3, output, **window(), **dense, depth_multiplier=1)
    output = feature_map("pointwise", [8, 8, 8], 0.037, 5)
    x = layer("CONV_2D", x, [8, 1, 1, 8], 0, output, **window(activation="NONE"), **dense)
    x = add("ADD", [stem, x], feature_map("residual", [8, 8, 8], 0.045, -9), fused_activation_function="NONE")
    options = window("VALID", 2, pool_activation) | {"filter_height": 2, "filter_width": 2}
    x = add("MAX_POOL_2D", [x], feature_map("max_pool", [4, 4, 8], 0.045, -9), **options)
    options = window("VALID", 2, "NONE") | {"filter_height": 2, "filter_width": 2}
    x = add("AVERAGE_POOL_2D", [x], feature_map("average_pool", [2, 2, 8], 0.045, -9), **options)
    x = add("RESHAPE", [x, integers("shape", [-1, 32])], feature_map("flat", [32], 0.045, -9))
    x = layer("FULLY_CONNECTED", x, [10, 32], 0, feature_map("logits", [10], 0.043, 3))
    scores = add("SOFTMAX", [x], feature_map("scores", [10], 1 / 256, -128), beta=1.0)
    return Model(NETWORK.name, (image,), tuple(operators), (scores,))


if __name__ == "__main__":
    saved(small_cnn(), NETWORK.parent, NETWORK.name)
    saved(small_cnn(pool_activation="RELU"), NETWORK.parent, "small_cnn_relu_pool_int8.tflite")
