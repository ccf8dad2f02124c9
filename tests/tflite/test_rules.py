"""The catalogue's rules about the converter state the formulas that the real converter uses."""

import numpy as np
import pytest

from tests.tflite.networks import one_op, tensor, window
from tosa_verify.checking.tflite.files import main_function
from tosa_verify.dialects.tflite.drawing import integers
from tosa_verify.proofs.tflite_converter import Scaling, Window, converter_offset, halved_out_pad


def attributes(text):
    return {name: value for op in main_function(text, "").ops for name, value in op.attributes.items()}


def ones(name, *shape):
    return tensor(name, shape, data=np.ones(shape))


@pytest.mark.parametrize("name", ["CONV_2D", "MAX_POOL_2D", "AVERAGE_POOL_2D"])
@pytest.mark.parametrize(
    ("size", "kernel", "stride", "padding"), [(8, 3, 2, "VALID"), (8, 2, 4, "SAME"), (7, 4, 2, "SAME")]
)
def test_padding_and_slice(convert, name, size, kernel, stride, padding):
    rows = Window(size, kernel, stride, padding)
    inputs, options = [tensor("x", [1, size, 1, 1])], window(padding, stride, "NONE")
    if name == "CONV_2D":
        inputs += [ones("weights", 1, kernel, 1, 1), ones("bias", 1)]
    else:
        options |= {"filter_height": kernel, "filter_width": 1}
    found = attributes(convert(one_op(name, inputs, tensor("y", [1, int(rows.outputs), 1, 1]), **options)))
    assert list(found["pad"][:2]) == list(map(int, rows.pads))
    assert found.get("size", (1, size))[1] == int(rows.read)


@pytest.mark.parametrize(("kernel", "stride"), [(1, 4), (2, 4), (5, 2)])
def test_out_pad(convert, kernel, stride):
    shape = [1, 3 * stride, 1, 1]
    inputs = [integers("shape", shape), ones("weights", 1, kernel, 1, 1), tensor("x", [1, 3, 1, 1])]
    options = window("SAME", stride, "NONE") | {"stride_w": 1}
    found = attributes(convert(one_op("TRANSPOSE_CONV", inputs, tensor("y", shape), **options)))
    assert list(found["out_pad"][:2]) == list(map(int, halved_out_pad(kernel - stride)))


@pytest.mark.parametrize("name", ["RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"])
@pytest.mark.parametrize(
    ("centres", "step", "unit"), [("neither", 2, 5), ("half_pixel_centers", 2, 5), ("align_corners", 1, 3)]
)
def test_resize(convert, name, centres, step, unit):
    options = {each: centres == each for each in ("half_pixel_centers", "align_corners")}
    inputs = [tensor("x", [1, 4, 4, 1]), integers("size", [10, 10])]
    found = attributes(convert(one_op(name, inputs, tensor("y", [1, 10, 10, 1]), **options)))
    stated = Scaling(4, 10, step, unit).parameters(converter_offset(step, unit, centres))
    assert found["scale"][:2] == tuple(stated["scale"][:2])
    assert (found["offset"][0], found["border"][0]) == (stated["offset"][0], stated["border"][0])
