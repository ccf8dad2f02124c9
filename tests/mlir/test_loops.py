"""Affine and parallel loops are read as nests of `scf.for`."""

import numpy as np
import pytest

from tests.mlir.helpers import function, only_graph, opt, structure
from tosa_verify.executor import UndefinedResult, execute
from tosa_verify.ir import Spec
from tosa_verify.mlir import write

T = "tensor<4x6xindex>"
FORALL = f"""func.func @f(%y: {T}, %n: index) -> {T} {{
  %r = scf.forall (%i, %j) = (1, 0) to (%n, 6) step (2, 3) shared_outs(%a = %y) -> {T} {{
    %least = affine.min affine_map<(d0, d1) -> (d0 + d1, 5)>(%i, %j)
    %v = affine.max affine_map<(d0) -> (d0, 2)>(%least)
    %t = tensor.splat %v : tensor<2xindex>
    scf.forall.in_parallel {{
      tensor.parallel_insert_slice %t into %a[%i, %j] [1, 2] [1, 1] : tensor<2xindex> into {T}
    }}
  }} {{mapping = [#gpu.thread<y>, #gpu.thread<x>]}}
  return %r : {T}
}}"""
AFFINE = """func.func @f(%a: index, %n: index) -> index {
  %r = affine.for %i = max affine_map<()[s0] -> (s0 - 9, -2)>()[%n] to %n step 3 iter_args(%sum = %a) -> index {
    %next = arith.addi %sum, %i : index
    affine.yield %next : index
  }
  return %r : index
}"""
ON_BUFFERS = """func.func @f(%m: memref<4x4xindex>, %n: index) {
  scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {
    scf.forall (%k) in (3) {
      memref.store %k, %m[%i, %j] : memref<4x4xindex>
    }
  }
  return
}"""


def loops(graph):
    ops = (inner for op in graph.ops for inner in op.walk())
    return [(op.label, op.attributes.get("parallel", False)) for op in ops if op.name == "scf.for"]


def spellings(text):
    return [text, opt("mlir-opt-22", text, "--mlir-print-op-generic"), opt("mlir-opt-19", text)]


def test_forall():
    expected = [[0] * 6, [2, 2, 0, 4, 4, 0], [0] * 6, [3, 3, 0, 5, 5, 0]]
    for text in spellings(FORALL):
        graph = only_graph(text)
        assert loops(graph) == [("scf.forall", True)] * 2
        assert execute(graph, [np.zeros((4, 6), np.int64), np.int64(4)], Spec())[0].tolist() == expected


def test_affine_for():
    for text in [*spellings(AFFINE), opt("mlir-opt-16", AFFINE, "--mlir-print-op-generic")]:
        graph = only_graph(text)
        assert loops(graph) == [("affine.for", False)]
        assert execute(graph, [np.int64(100), np.int64(5)], Spec())[0] == 100 - 2 + 1 + 4


def test_loops_that_carry_nothing():
    for text in spellings(ON_BUFFERS):
        assert loops(only_graph(text)) == [("scf.parallel", True)] * 2 + [("scf.forall", True)]


def test_a_parallel_loop_is_written_so_that_it_reads_back():
    graph = only_graph(FORALL)
    text = write(graph)
    assert structure(only_graph(text)) == structure(graph)
    assert loops(only_graph(opt("mlir-opt-22", text))) == [("scf.for", True)] * 2


@pytest.mark.parametrize(
    "body",
    [
        """%r = scf.parallel (%i) = (%n) to (%n) step (%n) init (%n) -> index {
          scf.reduce(%i : index) {
          ^bb0(%a: index, %b: index):
            scf.reduce.return %a : index
          }
        }""",
        "scf.forall (%i) in (3) {} {npu.unroll = 2}",
        f"""%r = scf.forall (%i) in (1) shared_outs(%a = %y) -> {T} {{
          scf.forall.in_parallel {{
            tensor.parallel_insert_slice %y into %a[0, 0] [4, 6] [1, 1] : {T} into {T}
            tensor.parallel_insert_slice %a into %a[0, 0] [4, 6] [1, 1] : {T} into {T}
          }}
        }}""",
    ],
    ids=["a reduction", "an unknown attribute", "two insertions without an order"],
)
def test_what_is_not_modelled_keeps_its_name(body):
    assert function(body, f"%n: index, %y: {T}").ops[-1].name in ("scf.parallel", "scf.forall")


@pytest.mark.parametrize(("operator", "expected"), [("floordiv", -3), ("ceildiv", -2), ("mod", 2)])
def test_a_symbol_that_divides_must_be_positive(operator, expected):
    graph = only_graph(f"""func.func @f(%a: index, %b: index) -> index {{
      %r = affine.apply affine_map<(d0)[s0] -> (d0 {operator} s0)>(%a)[%b]
      return %r : index
    }}""")
    assert execute(graph, [np.int64(-7), np.int64(3)], Spec())[0] == expected
    for divisor in (0, -3):
        with pytest.raises(UndefinedResult, match=r"affine\.apply"):
            execute(graph, [np.int64(-7), np.int64(divisor)], Spec())


def test_an_addition_may_wrap_unless_a_later_map_divides_it():
    """MLIR composes the two maps into `d0 floordiv 4 + 1`."""
    text = """func.func @f(%x: index) -> index {
      %a = affine.apply affine_map<(d0) -> (d0 + 4)>(%x)
      %r = affine.apply affine_map<(d0) -> (d0 floordiv 4)>(%a)
      return %r : index
    }"""
    highest = np.int64(2**63 - 1)
    assert execute(only_graph(text.replace("floordiv", "+")), [highest], Spec())[0] == 7 - 2**63
    with pytest.raises(UndefinedResult, match="does not overflow"):
        execute(only_graph(text), [highest], Spec())
