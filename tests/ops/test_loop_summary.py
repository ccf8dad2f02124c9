"""The summary of a loop gives what running its trips gives."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.mlir.helpers import opt
from tests.ops.comparing import assert_agree
from tosa_verify import check
from tosa_verify.dialects.scf import control
from tosa_verify.mlir import read

ROW = "tensor<24xi32>"
BOUNDS = st.tuples(st.integers(0, 2), st.integers(0, 5), st.integers(1, 3))
PLACES = st.tuples(st.integers(0, 3), st.integers(0, 1), st.integers(0, 2))


def index(name, place):
    return (
        f"%{name} = affine.apply affine_map<(i, j) -> (i * {place[0]} + j * {place[1]} + {place[2]})>(%i, %j)"
    )


def nest(outer, inner, body):
    return f"""func.func @main(%x: {ROW}, %y: {ROW}) -> {ROW} {{
      %r = affine.for %i = {outer[0]} to {outer[1]} step {outer[2]} iter_args(%a = %y) -> {ROW} {{
        %s = affine.for %j = {inner[0]} to {inner[1]} step {inner[2]} iter_args(%b = %a) -> {ROW} {{
          {body}
          affine.yield %c : {ROW}
        }}
        affine.yield %s : {ROW}
      }}
      return %r : {ROW}
    }}"""


def on_elements(read_at, old_at, written_at, op, width):
    return f"""{index("p", read_at)} {index("q", old_at)} {index("w", written_at)}
      %v = tensor.extract %x[%p] : {ROW}
      %old = tensor.extract %b[%q] : {ROW}
      %new = arith.{op} %old, %v : i32
      %c = tensor.insert %new into %b[%w] : {ROW}"""


def on_tiles(read_at, old_at, written_at, op, width):
    tile = f"tensor<{width}xi32>"
    return f"""{index("p", read_at)} {index("q", old_at)} {index("w", written_at)}
      %v = tensor.extract_slice %x[%p] [{width}] [1] : {ROW} to {tile}
      %old = tensor.extract_slice %b[%q] [{width}] [1] : {ROW} to {tile}
      %new = arith.{op} %old, %v : {tile}
      %c = tensor.insert_slice %new into %b[%w] [{width}] [1] : {tile} into {ROW}"""


@settings(max_examples=120)
@given(
    outer=BOUNDS,
    inner=BOUNDS,
    body=st.sampled_from([on_elements, on_tiles]),
    places=st.tuples(PLACES, PLACES, PLACES),
    in_place=st.sampled_from([True, True, True, False]),
    op=st.sampled_from(["addi", "subi", "maxsi", "minui", "muli", "andi"]),
    width=st.integers(1, 3),
)
def test_a_summary_agrees_with_the_executor(
    tmp_path_factory, outer, inner, body, places, in_place, op, width
):
    read_at, old_at, written_at = places
    path = tmp_path_factory.getbasetemp() / "nest.mlir"
    path.write_text(
        nest(outer, inner, body(read_at, written_at if in_place else old_at, written_at, op, width))
    )
    graph = read(path)[0].functions["main"]
    arrays = list(np.random.default_rng(0).integers(-9, 9, (2, 24), np.int32))
    assume(assert_agree(graph, arrays))


def tiled_sum(size, tile, limit="s0 - d0", kind="f32", add="addf"):
    return f"""func.func @main(%x: tensor<{size}x{kind}>, %start: tensor<{kind}>) -> tensor<{kind}> {{
      %zero = arith.constant 0 : index
      %tile = arith.constant {tile} : index
      %n = tensor.dim %x, %zero : tensor<{size}x{kind}>
      %r = scf.for %i = %zero to %n step %tile iter_args(%sum = %start) -> tensor<{kind}> {{
        %length = affine.min affine_map<(d0)[s0] -> ({limit}, {tile})>(%i)[%n]
        %part = tensor.extract_slice %x[%i] [%length] [1] : tensor<{size}x{kind}> to tensor<?x{kind}>
        %new = linalg.reduce {{ arith.{add} }} ins(%part : tensor<?x{kind}>)
          outs(%sum : tensor<{kind}>) dimensions = [0]
        scf.yield %new : tensor<{kind}>
      }}
      return %r : tensor<{kind}>
    }}"""


def whole_sum(size, kind="f32", add="addf"):
    return f"""func.func @main(%x: tensor<{size}x{kind}>, %start: tensor<{kind}>) -> tensor<{kind}> {{
      %r = linalg.reduce {{ arith.{add} }} ins(%x : tensor<{size}x{kind}>)
        outs(%start : tensor<{kind}>) dimensions = [0]
      return %r : tensor<{kind}>
    }}"""


@pytest.fixture
def verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(control, "MOST_TRIPS", 1)  # so that nothing is proved by unrolling

    def of(before, after):
        for name, text in (("before", before), ("after", after)):
            (tmp_path / f"{name}.mlir").write_text(text)
        return check(tmp_path / "before.mlir", tmp_path / "after.mlir", jobs=1)[0].verdict

    return of


@pytest.mark.parametrize("size", ["?", 10, 10**9 + 1])
@pytest.mark.parametrize(("kind", "add"), [("f32", "addf"), ("i8", "addi"), ("f32", "maximumf")])
def test_a_reduction_in_partial_tiles_is_proved_at_any_size(verdict, size, kind, add):
    assert verdict(whole_sum(size, kind, add), tiled_sum(size, 4, kind=kind, add=add)) == "proved"


def test_a_last_tile_that_is_too_short_is_refuted(verdict):
    assert verdict(whole_sum("?"), tiled_sum("?", 4, "s0 - d0 - 1")) == "refuted"


def test_a_tiled_float_sum_does_not_allow_every_order(verdict):
    assert verdict(tiled_sum(10, 4), whole_sum(10)) != "proved"
    assert verdict(tiled_sum(10, 4, kind="i8", add="addi"), whole_sum(10, "i8", "addi")) == "proved"


def in_loops(size, place="i + j", tile=4):
    """What lowering makes of `tiled_sum`, if it reads each term at that `place`."""
    return f"""func.func @main(%x: tensor<{size}xf32>, %start: tensor<f32>) -> tensor<f32> {{
      %zero = arith.constant 0 : index
      %n = tensor.dim %x, %zero : tensor<{size}xf32>
      %r = affine.for %i = 0 to %n step {tile} iter_args(%sum = %start) -> tensor<f32> {{
        %length = affine.min affine_map<(i)[n] -> (n - i, {tile})>(%i)[%n]
        %s = affine.for %j = 0 to %length iter_args(%part = %sum) -> tensor<f32> {{
          %at = affine.apply affine_map<(i, j)[n, length] -> ({place})>(%i, %j)[%n, %length]
          %v = tensor.extract %x[%at] : tensor<{size}xf32>
          %old = tensor.extract %part[] : tensor<f32>
          %new = arith.addf %old, %v : f32
          %next = tensor.insert %new into %part[] : tensor<f32>
          affine.yield %next : tensor<f32>
        }}
        affine.yield %s : tensor<f32>
      }}
      return %r : tensor<f32>
    }}"""


@pytest.mark.parametrize("size", ["?", 12])
def test_a_tiled_float_sum_allows_any_order_within_each_tile(verdict, size):
    source = tiled_sum(size, 4)
    assert verdict(source, in_loops(size)) == "proved"
    assert verdict(source, in_loops(size, "i + length - 1 - j")) == "proved"
    assert verdict(source, in_loops(size, "i + j floordiv 2")) == "refuted"


def test_no_term_may_move_to_another_tile(verdict):
    """A replay takes a loop's total as one sum, so it cannot show these to be wrong."""
    assert verdict(tiled_sum(12, 4), in_loops(12, "8 - i + j")) == "unknown"
    assert verdict(tiled_sum(12, 4), tiled_sum(12, 6)) == "unknown"


def test_a_loop_over_scalars_allows_only_its_own_order(verdict):
    assert verdict(in_loops("?"), in_loops("?", "j + i")) == "proved"
    assert verdict(in_loops(12), in_loops(12, "i + 3 - j")) == "unknown"
    assert verdict(in_loops(12), tiled_sum(12, 4)) == "unknown"


@settings(max_examples=40)
@given(outer=BOUNDS, inner=BOUNDS, read_at=PLACES, places=st.tuples(PLACES, PLACES), together=st.booleans())
def test_tensors_that_are_made_from_each_other_agree_with_the_executor(
    tmp_path_factory, outer, inner, read_at, places, together
):
    rows = f"{ROW}, {ROW}"
    path = tmp_path_factory.getbasetemp() / "pair.mlir"
    path.write_text(f"""func.func @main(%x: {ROW}, %y: {ROW}) -> ({rows}) {{
      %r:2 = affine.for %i = {outer[0]} to {outer[1]} step {outer[2]} iter_args(%a = %x, %b = %y) -> ({rows}) {{
        %s:2 = affine.for %j = {inner[0]} to {inner[1]} step {inner[2]} iter_args(%c = %a, %d = %b) -> ({rows}) {{
          {index("p", read_at)} {index("q", places[0])} {index("w", places[not together])}
          %v = tensor.extract %x[%p] : {ROW}
          %first = tensor.extract %c[%q] : {ROW}
          %second = tensor.extract %d[%q] : {ROW}
          %sum = arith.addi %second, %v : i32
          %difference = arith.subi %first, %second : i32
          %e = tensor.insert %sum into %c[%q] : {ROW}
          %f = tensor.insert %difference into %d[%w] : {ROW}
          affine.yield %e, %f : {rows}
        }}
        affine.yield %s#0, %s#1 : {rows}
      }}
      return %r#0, %r#1 : {rows}
    }}""")
    arrays = list(np.random.default_rng(0).integers(-9, 9, (2, 24), np.int32))
    assume(assert_agree(read(path)[0].functions["main"], arrays))


def test_the_loops_of_an_argmax_are_proved_at_any_size(verdict):
    source = """func.func @main(%x: tensor<?x?xi32>) -> tensor<?xi32> {
      %r = tosa.argmax %x {axis = 1 : i32} : (tensor<?x?xi32>) -> tensor<?xi32>
      return %r : tensor<?xi32>
    }"""
    linalg = opt("mlir-opt-22", source, "--pass-pipeline=builtin.module(func.func(tosa-to-linalg))")
    loops = opt("mlir-opt-22", linalg, "--one-shot-bufferize", "--convert-linalg-to-loops")
    assert verdict(linalg, loops) == "proved"
    assert verdict(linalg, loops.replace("sgt", "sge")) == "refuted"


@pytest.mark.parametrize(("padding", "expected"), [("false", "proved"), ("true", "refuted")])
def test_an_or_may_be_padded_only_with_false(verdict, padding, expected):
    def any_of(prepared, tensor, axes):
        return f"""func.func @main(%x: tensor<101xi1>, %start: tensor<i1>) -> tensor<i1> {{
          {prepared}
          %r = linalg.reduce {{ arith.ori }} ins({tensor}) outs(%start : tensor<i1>) dimensions = {axes}
          return %r : tensor<i1>
        }}"""

    packing = f"""%padding = arith.constant {padding}
      %empty = tensor.empty() : tensor<21x5xi1>
      %p = linalg.pack %x padding_value(%padding : i1) inner_dims_pos = [0] inner_tiles = [5] into %empty
        : tensor<101xi1> -> tensor<21x5xi1>"""
    whole, packed = any_of("", "%x : tensor<101xi1>", [0]), any_of(packing, "%p : tensor<21x5xi1>", [0, 1])
    assert verdict(whole, packed) == expected


def test_a_thread_with_an_empty_tile_races_with_no_other(verdict):
    def copying(body):
        return f"""func.func @main(%x: tensor<1xi8>, %y: tensor<1xi8>) -> tensor<1xi8> {{
          %r = {body}
          return %r : tensor<1xi8>
        }}"""

    whole = copying("linalg.copy ins(%x : tensor<1xi8>) outs(%y : tensor<1xi8>) -> tensor<1xi8>")
    threads = copying("""scf.forall (%i) in (2) shared_outs(%shared = %y) -> tensor<1xi8> {
      %n = affine.apply affine_map<(i) -> (1 - i)>(%i)
      %a = tensor.extract_slice %x[%i] [%n] [1] : tensor<1xi8> to tensor<?xi8>
      %b = tensor.extract_slice %shared[%i] [%n] [1] : tensor<1xi8> to tensor<?xi8>
      %c = linalg.copy ins(%a : tensor<?xi8>) outs(%b : tensor<?xi8>) -> tensor<?xi8>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %c into %shared[%i] [%n] [1] : tensor<?xi8> into tensor<1xi8>
      }
    }""")
    assert verdict(whole, threads) == "proved"
    assert verdict(whole, threads.replace("[%i] [%n]", "[0] [%n]").replace("1 - i", "1")) == "refuted"


def test_rows_may_be_peeled_off_a_float_sum_that_is_tiled_along_both_axes(verdict):
    def function(body):
        return f"""func.func @main(%x: tensor<6x9xf32>, %y: tensor<6xf32>) -> tensor<6xf32> {{
          %zero = arith.constant 0.0 : f32
          %start = linalg.fill ins(%zero : f32) outs(%y : tensor<6xf32>) -> tensor<6xf32>
          {body}
          %result = arith.negf %r : tensor<6xf32>
          return %result : tensor<6xf32>
        }}"""

    def rows(lower, upper, start):
        return f"""affine.for %i = {lower} to {upper} step 2 iter_args(%a = {start}) -> tensor<6xf32> {{
          %s = affine.for %j = 0 to 9 step 3 iter_args(%b = %a) -> tensor<6xf32> {{
            %p = tensor.extract_slice %x[%i, %j] [2, 3] [1, 1] : tensor<6x9xf32> to tensor<2x3xf32>
            %q = tensor.extract_slice %b[%i] [2] [1] : tensor<6xf32> to tensor<2xf32>
            %t = linalg.reduce {{ arith.addf }} ins(%p : tensor<2x3xf32>) outs(%q : tensor<2xf32>) dimensions = [1]
            %c = tensor.insert_slice %t into %b[%i] [2] [1] : tensor<2xf32> into tensor<6xf32>
            affine.yield %c : tensor<6xf32>
          }}
          affine.yield %s : tensor<6xf32>
        }}"""

    whole = function(
        "%r = linalg.reduce { arith.addf } ins(%x : tensor<6x9xf32>) outs(%start : tensor<6xf32>) dimensions = [1]"
    )
    for second, expected in ((2, "proved"), (0, "refuted")):
        peeled = function(f"%first = {rows(0, 2, '%start')}\n%r = {rows(second, 6, '%first')}")
        assert verdict(whole, peeled) == expected
