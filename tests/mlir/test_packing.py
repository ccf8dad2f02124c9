"""`pack` and `unpack` put each element where MLIR's manual says, and what LLVM lowers them to."""

import numpy as np
import pytest

from tests.mlir.helpers import only_graph, opt
from tosa_verify import check
from tosa_verify.executor import execute
from tosa_verify.ir import IllegalOp, Spec

LAYOUT = "outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] inner_tiles = [3, 2]"
PLAIN, PACKED = "tensor<5x2x7xi32>", "tensor<2x3x3x3x2xi32>"


def pack(plain=PLAIN, packed=PACKED, layout=LAYOUT, padding="padding_value(%p : i32)", dialect="linalg"):
    return f"""func.func @pack(%x: {plain}, %d: {packed}, %p: i32) -> {packed} {{
      %r = {dialect}.pack %x {padding} {layout} into %d : {plain} -> {packed}
      return %r : {packed}
    }}\n"""


def unpack(plain=PLAIN, packed=PACKED, layout=LAYOUT, dialect="linalg"):
    return f"""func.func @unpack(%x: {packed}, %d: {plain}) -> {plain} {{
      %r = {dialect}.unpack %x {layout} into %d : {packed} -> {plain}
      return %r : {plain}
    }}\n"""


def run(text, *arrays):
    return execute(only_graph(text), [np.asarray(each, np.int32) for each in arrays], Spec())[0]


def verdicts(tmp_path, before, after):
    for name, text in (("before", before), ("after", after)):
        (tmp_path / name).write_text(text)
    return [result.verdict for result in check(tmp_path / "before", tmp_path / "after", jobs=1)]


@pytest.mark.parametrize("dialect", ["linalg", "tensor"])
@pytest.mark.parametrize("types", [(PLAIN, PACKED), ("tensor<?x?x?xi32>", "tensor<?x?x?x3x2xi32>")])
def test_each_element_goes_to_its_tile_and_back(dialect, types):
    plain, packed = np.arange(70).reshape(5, 2, 7), np.full((2, 3, 3, 3, 2), -1)
    for (i, j, k), value in np.ndenumerate(plain):
        packed[j, k // 3, i // 2, k % 3, i % 2] = value
    assert np.array_equal(run(pack(*types, dialect=dialect), plain, 0 * packed, -1), packed)
    assert np.array_equal(run(unpack(*types, dialect=dialect), packed, 0 * plain), plain)


def test_a_tile_size_may_be_a_value():
    text = pack("tensor<5xi32>", "tensor<?x?xi32>", "inner_dims_pos = [0] inner_tiles = [%t]")
    text = text.replace("%r = ", "%t = arith.constant 3 : index\n%r = ")
    assert run(text, range(5), np.zeros((2, 3)), 9).tolist() == [[0, 1, 2], [3, 4, 9]]


def test_only_older_releases_allow_a_whole_tile_of_padding():
    layout, arrays = "inner_dims_pos = [0] inner_tiles = [2]", ([1], np.zeros((2, 2)), 9)
    types = "tensor<?xi32>", "tensor<?x2xi32>"
    assert run(pack(*types, layout, dialect="tensor"), *arrays).tolist() == [[1, 9], [9, 9]]
    with pytest.raises(IllegalOp):
        run(pack(*types, layout), *arrays)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (pack(padding=""), "linalg.pack"),
        (pack(layout=LAYOUT.replace("[2, 0]", "[2, 2]")), "not distinct axes"),
        (pack(layout=LAYOUT.replace("[1, 2, 0]", "[1, 0]")), "not a permutation"),
        (pack(layout=LAYOUT.replace("[3, 2]", "[3, 0]")), "positive tile size"),
    ],
)
def test_a_layout_that_does_not_fit_is_illegal(text, reason):
    with pytest.raises(IllegalOp, match=reason):
        run(text, np.zeros((5, 2, 7)), np.zeros((2, 3, 3, 3, 2)), 0)


LOWER = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%m: !transform.any_op {transform.readonly}) {
    %p = transform.structured.match ops{["linalg.pack"]} in %m : (!transform.any_op) -> !transform.op<"linalg.pack">
    transform.structured.lower_pack %p : (!transform.op<"linalg.pack">)
      -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
    transform.yield
  }
}"""


def test_llvm_lowers_it_to_the_same(tool, tmp_path):
    (tmp_path / "script.mlir").write_text(LOWER)
    library = f"--transform-preload-library=transform-library-paths={tmp_path / 'script.mlir'}"
    before = opt(tool("mlir-opt-22"), pack(), "--mlir-print-op-generic")
    lowered = opt(tool("mlir-opt-22"), before, library, "--transform-interpreter")
    assert "linalg.pack" not in lowered
    assert verdicts(tmp_path, before, lowered) == ["proved"]
    assert verdicts(tmp_path, before, pack(layout=LAYOUT.replace("[1, 2, 0]", "[1, 0, 2]"))) == ["refuted"]
