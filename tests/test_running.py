import io
from pathlib import Path

import numpy as np
import pytest

from tosa_verify.errors import InputError
from tosa_verify.running import UnsupportedProgram, run

MODELS = Path(__file__).parent / "data/models"
X = np.array([1, -2, 3], np.int32)
TRANSPOSED = """func.func @main(%x: tensor<1x3x1x1xf32>, %w: tensor<1x1x1x1xf32>, %b: tensor<1xf32>)
    -> tensor<1xROWSx1x1xf32> {
  %0 = "tosa.transpose_conv2d"(%x, %w, %b) {out_pad = [1, 0, 0, 0], stride = [1, 1], out_shape = [-1, -1, -1, -1]}
    : (tensor<1x3x1x1xf32>, tensor<1x1x1x1xf32>, tensor<1xf32>) -> tensor<1xROWSx1x1xf32>
  return %0 : tensor<1xROWSx1x1xf32>
}"""


def binary(name, op="add", tensor="tensor<3xi32>"):
    return f"""func.func @{name}(%x: {tensor}) -> {tensor} {{
      %0 = "tosa.{op}"(%x, %x) : ({tensor}, {tensor}) -> {tensor}
      return %0 : {tensor}
    }}\n"""


def saved(save, array, **options):
    buffer = io.BytesIO()
    save(buffer, array, **options)
    return buffer.getvalue()


@pytest.fixture
def program(tmp_path):
    def write(*parts):
        (tmp_path / "program.mlir").write_text("".join(parts))
        return tmp_path / "program.mlir"

    return write


def test_a_network_runs_from_files():
    (output,) = run(MODELS / "unet_int8.mlir", [MODELS / "unet_int8.input.npy"])
    np.testing.assert_array_equal(output, np.load(MODELS / "unet_int8.output.npy"), strict=True)


def test_the_function_is_the_only_one_or_main_or_the_one_named(program):
    assert run(program(binary("double")), [X])[0].tolist() == [2, -4, 6]
    both = program(binary("double"), "// -----\n", binary("main", "sub"))
    assert run(both, [X])[0].tolist() == [0, 0, 0]
    assert run(both, [X], function="double")[0].tolist() == [2, -4, 6]


@pytest.mark.parametrize(
    ("parts", "function", "message"),
    [
        ((binary("a"), binary("b")), None, "no function @main; choose one with --function: a, b"),
        ((binary("a"),), "c", "no function @c"),
        ((binary("main"), "// -----\n", binary("main")), None, "2 parts of the file have a function @main"),
        ((binary("a"), "// -----\n", binary("main")[:60]), None, r"program\.mlir:\d"),
    ],
)
def test_an_unclear_function_is_an_error(program, parts, function, message):
    with pytest.raises(InputError, match=message):
        run(program(*parts), [X], function=function)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([], r"takes 1 input \(tensor<3xi32>\), but got 0"),
        ([X[:2]], r"is tensor<3xi32>, but its shape is \[2\]"),
        ([X.astype(np.int64)], "needs int32, but the array holds int64"),
        (["absent.npy"], "cannot read absent.npy: No such file"),
        ([X * 2**29], r"mlir:2:\d+: tosa.add has no defined result .* a sum fits i32"),
    ],
)
def test_unusable_inputs(program, inputs, message):
    with pytest.raises(InputError, match=message):
        run(program(binary("main")), inputs)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"1, 2, 3",
        saved(np.save, X)[:-2],
        saved(np.save, X)[:40],
        saved(np.save, X).replace(b"(3,)", b"(3, "),
        saved(np.savez, X),
        saved(np.save, np.array([{}, 1, 2], object), allow_pickle=True),
    ],
    ids=["empty", "text", "short data", "short header", "broken header", "npz", "pickle"],
)
def test_a_file_that_is_no_plain_array(program, tmp_path, content):
    (tmp_path / "x.npy").write_bytes(content)
    with pytest.raises(InputError, match=r"x\.npy is not a complete \.npy file"):
        run(program(binary("main")), [tmp_path / "x.npy"])


def test_byte_order_layout_and_dynamic_sizes_do_not_matter(program, tmp_path):
    matrix = np.arange(6).reshape(2, 3)
    np.save(tmp_path / "x.npy", np.asfortranarray(matrix.astype(">i4")))
    (output,) = run(program(binary("main", tensor="tensor<?x?xi32>")), [str(tmp_path / "x.npy")])
    np.testing.assert_array_equal(output, 2 * matrix.astype(np.int32), strict=True)


def test_a_program_of_spec_0_30_gets_a_hint(program):
    inputs = [np.ones(shape, np.float32) for shape in ((1, 3, 1, 1), (1, 1, 1, 1), (1,))]
    cropping = program(TRANSPOSED.replace("ROWS", "2"))
    assert run(cropping, inputs, spec="0.30")[0].ravel().tolist() == [2, 2]
    with pytest.raises(InputError, match=r"tosa.transpose_conv2d is invalid .* try --spec 0.30") as caught:
        run(cropping, inputs)
    assert caught.value.location.line == 3
    with pytest.raises(InputError, match=r"declared as tensor<1x3x1x1xf32>$"):
        run(program(TRANSPOSED.replace("ROWS", "3")), inputs)


def test_an_unsupported_op_is_told_apart(program):
    with pytest.raises(UnsupportedProgram, match=r"mlir:2:\d+: tosa.novel is unsupported"):
        run(program(binary("main", "novel")), [X])
