"""Control flow, slices and ops with several results. test_mlir_runner.py runs the same programs through LLVM."""

import numpy as np
import pytest

from tests.executor.programs import SPEC, Builder, function, optimised, patterns
from tosa_verify.executor import (
    Dense,
    Mode,
    Pattern,
    Program,
    TooLarge,
    UndefinedResult,
    execute,
    probe,
    probing,
)
from tosa_verify.ir import IllegalOp, element_type
from tosa_verify.kernel.problem import Problem
from tosa_verify.replays.replaying import replay
from tosa_verify.symbolic.terms import lift

pytestmark = pytest.mark.filterwarnings("error")
INDICES = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(4))


def module(arguments, results, body):
    return f"module {{ func.func @main({arguments}) -> ({results}) {{\n{INDICES}\n{body}\n}}\n}}"


def mapping(body):
    """Each element of the result is %r, made of %a. It may read %x."""
    maps = "affine_map<(i) -> (i)>, affine_map<(i) -> (i)>"
    return module(
        "%x: tensor<6xi32>",
        "tensor<6xi32>",
        f"""%zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %e = tensor.empty() : tensor<6xi32>
        %g = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
            ins(%x : tensor<6xi32>) outs(%e : tensor<6xi32>) {{
        ^bb0(%a: i32, %o: i32):
          {body}
          linalg.yield %r : i32
        }} -> tensor<6xi32>
        return %g : tensor<6xi32>""",
    )


X = np.array([0, 3, -2, 5, 1, 5], np.int32)
PROGRAMS = {
    "a branch that guards a division": (
        mapping("""%ok = arith.cmpi ne, %a, %zero : i32
        %r = scf.if %ok -> i32 { %n = arith.constant 30 : i32
          %q = arith.divsi %n, %a : i32
          scf.yield %q : i32 } else { scf.yield %one : i32 }"""),
        [[1, 10, -15, 6, 30, 6]],
    ),
    "a branch that guards a read": (
        mapping("""%here = linalg.index 0 : index
        %ok = arith.cmpi sge, %a, %zero : i32
        %r = scf.if %ok -> i32 { %i = arith.index_cast %a : i32 to index
          %v = tensor.extract %x[%i] : tensor<6xi32>
          scf.yield %v : i32 } else {
          %v = arith.index_cast %here : index to i32
          scf.yield %v : i32 }"""),
        [[0, 5, 2, 5, 3, 5]],
    ),
    "a loop of another length for each element": (
        mapping("""%r = scf.for %i = %zero to %a step %one iter_args(%s = %zero) -> i32 : i32 {
          %t = arith.addi %s, %i : i32
          scf.yield %t : i32 }"""),
        [[0, 3, 0, 10, 0, 10]],
    ),
    "a while loop for each element": (
        mapping("""%r = scf.while (%p = %one) : (i32) -> i32 { %more = arith.cmpi slt, %p, %a : i32
          scf.condition(%more) %p : i32 } do { ^bb0(%q: i32): %d = arith.addi %q, %q : i32
          scf.yield %d : i32 }"""),
        [[1, 4, 1, 8, 1, 8]],
    ),
    "a loop over slices": (
        module(
            "%x: tensor<6xi32>",
            "tensor<3x2xi32>, tensor<1xi32>",
            """%zero = arith.constant 0 : i32
            %z = tensor.splat %zero : tensor<3x2xi32>
            %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %z, %s = %zero) -> (tensor<3x2xi32>, i32) {
              %row = tensor.extract_slice %x[%i] [2] [3] : tensor<6xi32> to tensor<2xi32>
              %u = tensor.insert_slice %row into %t[%i, 0] [1, 2] [1, 1] : tensor<2xi32> into tensor<3x2xi32>
              %v = tensor.extract %row[%c1] : tensor<2xi32>
              %w = arith.addi %s, %v : i32
              scf.yield %u, %w : tensor<3x2xi32>, i32 }
            %total = tensor.from_elements %r#1 : tensor<1xi32>
            return %r#0, %total : tensor<3x2xi32>, tensor<1xi32>""",
        ),
        [[[0, 5], [3, 1], [-2, 5]], [11]],
    ),
    "slices at an index that is data": (
        module(
            "%x: tensor<6xi32>",
            "tensor<8xi32>, tensor<6xi32>",
            """%a = tensor.extract %x[%c1] : tensor<6xi32>
            %i = arith.index_cast %a : i32 to index
            %part = tensor.extract_slice %x[%i] [2] [2] : tensor<6xi32> to tensor<2xi32>
            %put = tensor.insert %a into %x[%i] : tensor<6xi32>
            %both = tensor.concat dim(0) %part, %put : (tensor<2xi32>, tensor<6xi32>) -> tensor<8xi32>
            %into = tensor.insert_slice %part into %x[0] [2] [%c2] : tensor<2xi32> into tensor<6xi32>
            return %both, %into : tensor<8xi32>, tensor<6xi32>""",
        ),
        [[5, 5, 0, 3, -2, 3, 1, 5], [5, 3, 5, 5, 1, 5]],
    ),
    "a result that is written in one column": (
        module(
            "%x: tensor<6xi32>",
            "tensor<2x3xi32>",
            """%rows = tensor.expand_shape %x [[0, 1]] output_shape [2, 3] : tensor<6xi32> into tensor<2x3xi32>
            %init = arith.constant dense<9> : tensor<2x3xi32>
            %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, 1)>],
                iterator_types = ["parallel", "parallel"]}
                ins(%rows : tensor<2x3xi32>) outs(%init : tensor<2x3xi32>) {
            ^bb0(%a: i32, %o: i32):
              linalg.yield %a : i32
            } -> tensor<2x3xi32>
            return %r : tensor<2x3xi32>""",
        ),
        [[[9, -2, 9], [9, 5, 9]]],
    ),
    "two results that depend on each other": (
        module(
            "%x: tensor<6xi32>",
            "tensor<2xi32>, tensor<2xi32>",
            """%low = arith.constant dense<-9> : tensor<2xi32>
            %rows = tensor.expand_shape %x [[0, 1]] output_shape [2, 3] : tensor<6xi32> into tensor<2x3xi32>
            %r:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>,
                affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
                ins(%rows : tensor<2x3xi32>) outs(%low, %low : tensor<2xi32>, tensor<2xi32>) {
            ^bb0(%a: i32, %place: i32, %best: i32):
              %j = linalg.index 1 : index
              %here = arith.index_cast %j : index to i32
              %wins = arith.cmpi sgt, %a, %best : i32
              %p = arith.select %wins, %here, %place : i32
              %b = arith.maxsi %a, %best : i32
              linalg.yield %p, %b : i32, i32
            } -> (tensor<2xi32>, tensor<2xi32>)
            return %r#0, %r#1 : tensor<2xi32>, tensor<2xi32>""",
        ),
        [[1, 0], [3, 5]],
    ),
}


def assert_probe_equals(graph, inputs, results):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probing, "_SMALL", 0)
        for output, whole in enumerate(results):
            for place in np.ndindex(whole.shape):
                index = tuple(np.array([i]) for i in place)
                assert probe(graph, inputs, output, index, SPEC).item() == pytest.approx(
                    whole[place], abs=1e-5
                )


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    text, expected = PROGRAMS[name]
    results = execute(function(text), [X], SPEC)
    assert [result.tolist() for result in results] == expected
    assert_probe_equals(function(text), [Dense(X)], results)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("a branch that guards a read", [0, 6, 0, 0, 0, 0], "0 <= index < 6, but one is 6"),
        ("slices at an index that is data", [0, 4, 0, 0, 0, 0], "it reaches 6 on axis 0"),
    ],
)
def test_a_read_out_of_bounds_is_undefined(name, values, reason):
    with pytest.raises(UndefinedResult, match=reason):
        execute(function(PROGRAMS[name][0]), [np.array(values, np.int32)], SPEC)


def test_a_loop_that_does_not_end_is_refused():
    graph = function(PROGRAMS["a loop of another length for each element"][0])
    with pytest.raises(TooLarge, match="after 4 trips"):
        Program(graph, [(6,)], SPEC, Mode(trips=4)).run([X])


def test_an_assertion_on_sizes_fails_before_the_run():
    body = """%n = tensor.dim %x, %c0 : tensor<?xi32>
        %ok = arith.cmpi eq, %n, %c2 : index
        cf.assert %ok, "two"
        %a = tensor.extract %x[%c0] : tensor<?xi32>
        %odd = arith.trunci %a : i32 to i1
        cf.assert %odd, "odd"
        return %x : tensor<?xi32>"""
    graph = function(module("%x: tensor<?xi32>", "tensor<?xi32>", body))
    assert execute(graph, [X[1:3]], SPEC)[0].tolist() == [3, -2]
    with pytest.raises(IllegalOp, match="'two'"):
        execute(graph, [X], SPEC)
    with pytest.raises(UndefinedResult, match="'odd'"):
        probe(graph, [Dense(X[:2])], 0, (np.array([1]),), SPEC)


def test_a_dynamic_broadcast_takes_the_branch_of_its_sizes(tool):
    text = """func.func @f(%x: tensor<?xi8>, %y: tensor<?xi8>) -> tensor<?xi8> {
      %r = tosa.bitwise_xor %x, %y : (tensor<?xi8>, tensor<?xi8>) -> tensor<?xi8>
      return %r : tensor<?xi8> }"""
    graphs = function(text), function(optimised(tool("mlir-opt-22"), text, "tosa-to-linalg"))
    for sizes in ((1, 2**40), (2**40, 1), (2**40, 2**40)):
        inputs = [Pattern(element_type("i8"), (size,), seed) for seed, size in enumerate(sizes)]
        expected, actual = (probe(graph, inputs, 0, (np.array([0, 2**39]),), SPEC) for graph in graphs)
        assert actual.tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["scatter", "fft2d", "rfft2d"])
def test_probe_equals_execute(name):
    b = Builder()
    if name == "scatter":
        b.op(name, b.input("i8", 2, 5, 2), b.const("i32", [[4, 0], [1, 2]]), b.input("i8", 2, 2, 2))
    else:
        planes = [b.input("f32", 5, 2, 4) for _ in range(1 + (name == "fft2d"))]
        real = b.op(name, *planes, **({"inverse": True} if name == "fft2d" else {}))
        b.ops[-1].results += (type(real)(real.type),)
    inputs = patterns(b.graph())
    assert_probe_equals(b.graph(), inputs, execute(b.graph(), [each.array() for each in inputs], SPEC))


def test_scatter_may_not_write_a_row_twice():
    b = Builder()
    b.op("scatter", b.input("i8", 1, 2, 1), b.input("i32", 1, 2), b.input("i8", 1, 2, 1))
    assert b.run([1, 2], [1, 0], [3, 4]).ravel().tolist() == [4, 3]
    with pytest.raises(UndefinedResult, match="twice"):
        b.run([1, 2], [1, 1], [3, 4])


STATEFUL = """module {
  tosa.variable @state = dense<7> : tensor<6xi32>
  func.func @main(%x: tensor<6xi32>) -> tensor<6xi32> {
    %old = tosa.variable_read @state : tensor<6xi32>
    tosa.variable_write @state, %x : tensor<6xi32>
    %new = tosa.variable_read @state : tensor<6xi32>
    %r = tosa.sub %new, %old : (tensor<6xi32>, tensor<6xi32>) -> tensor<6xi32>
    tosa.variable_write @state, %r : tensor<6xi32>
    return %r : tensor<6xi32>
  }
}"""


def test_variables_start_afresh_on_each_run():
    program = Program(function(STATEFUL), [(6,)], SPEC, Mode())
    assert [program.run([X])[0].tolist() for _ in range(2)] == [(X - 7).tolist()] * 2
    assert_probe_equals(function(STATEFUL), [Dense(X)], [X - 7])
    with pytest.raises(UndefinedResult, match="written before it is read"):
        execute(function(STATEFUL.replace("= dense<7> ", "")), [X], SPEC)


def test_what_a_variable_is_left_with_is_compared():
    def judged(text):
        return replay(
            Problem("pair", function(STATEFUL), function(text), ((lift(6),),), SPEC), {}, effort=0.1
        )

    assert judged(STATEFUL) is None
    assert "the variable 'state' at [0]" in judged(STATEFUL.replace("@state, %r", "@state, %x")).message
