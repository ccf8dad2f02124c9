"""Replays on empty tensors, at failing assertions, and where MLIR's documentation and its lowering disagree."""

import numpy as np
import pytest

import tosa_verify
from tests.executor.programs import SPEC, function
from tosa_verify.executor import Dense, execute, probe
from tosa_verify.kernel.problem import Problem
from tosa_verify.replays.replaying import Hints, replay
from tosa_verify.report.text import to_text
from tosa_verify.results import Report, Result
from tosa_verify.symbolic.terms import lift

V, BYTES = "tensor<?xi32>", "tensor<?xi8>"


def program(body, result=V):
    return function(f"""func.func @main(%x: {V}, %k: i32) -> {result} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %seven = arith.constant 7 : i32
      %pair = arith.constant dense<[1, 2]> : tensor<2xi32>
      %n = tensor.dim %x, %c0 : {V}
      {body}
      return %r : {result}
    }}""")


def judge(before, after, size, result=V):
    graphs = program(before, result), program(after, result)
    return replay(Problem("pair", *graphs, ((lift(size),), ()), SPEC), {}, Hints(fills={1: 7}), effort=0.05)


SAME = f"%r = tensor.cast %x : {V} to {V}"
ON_NOTHING = {
    f"%r = arith.addi %x, %x : {V}": [],
    f"%r = tensor.concat dim(0) %x, %pair, %x : ({V}, tensor<2xi32>, {V}) -> {V}": [1, 2],
    f"%r = tensor.extract_slice %pair[2] [%n] [1] : tensor<2xi32> to {V}": [],
    f"""%r = tensor.pad %x low[%c1] high[%c1] {{
      ^bb0(%i: index):
        %v = arith.index_cast %i : index to i32
        tensor.yield %v : i32
    }} : {V} to {V}""": [0, 1],
    f"""%i = tensor.insert_slice %x into %pair[1] [%n] [1] : {V} into tensor<2xi32>
    %r = tensor.cast %i : tensor<2xi32> to {V}""": [1, 2],
    f"""%e = tensor.expand_shape %x [[0, 1]] output_shape [2, %n] : {V} into tensor<2x?xi32>
    %s = linalg.reduce {{ arith.divsi }} ins(%e : tensor<2x?xi32>) outs(%pair : tensor<2xi32>) dimensions = [1]
    %r = tensor.cast %s : tensor<2xi32> to {V}""": [1, 2],
}


@pytest.mark.parametrize("body", ON_NOTHING)
def test_an_empty_tensor_is_run(body):
    graph, inputs, expected = program(body), [np.zeros(0, np.int32), np.array(1, np.int32)], ON_NOTHING[body]
    assert execute(graph, inputs, SPEC)[0].tolist() == expected
    assert probe(graph, list(map(Dense, inputs)), 0, (np.arange(len(expected)),), SPEC).tolist() == expected
    assert judge(body, body, 0) is None


def test_a_read_or_a_tosa_op_is_a_fault_only_on_an_empty_tensor():
    for more in (f"%v = tensor.extract %x[%c0] : {V}", f"%v = tosa.identity %x : ({V}) -> {V}"):
        assert judge(SAME, f"{more}\n{SAME}", 0).kind == "illegal"
        assert judge(SAME, f"{more}\n{SAME}", 1) is None


def asserting(condition, rest=SAME):
    return f'%ok = {condition}\ncf.assert %ok, "checked"\n{rest}'


def test_an_assertion_on_sizes_must_be_kept():
    strict, weak = (asserting(f"arith.cmpi {name}, %n, %c1 : index") for name in ("eq", "sge"))
    found = judge(strict, weak, 2)
    assert (found.kind, found.op) == (
        "illegal",
        "cf.assert",
    ) and "'checked' stops the source" in found.message
    assert (
        judge(strict, weak, 1) is None and judge(strict, weak, 0) is None and judge(strict, strict, 2) is None
    )


def test_an_assertion_on_values_must_stay_even_if_the_source_is_undefined_without_it():
    condition = "arith.cmpi ne, %k, %seven : i32"
    assert judge(asserting(condition), SAME, 1).inputs[-1] == "%k is 7"
    dividing = f"%d = arith.subi %k, %seven : i32\n%q = arith.divui %k, %d : i32\n{SAME}"
    assert judge(asserting(condition, dividing), SAME, 1).inputs[-1] == "%k is 7"


def test_the_remainder_of_the_lowest_value_by_minus_one_accuses_nobody():
    def remainder(divisor):
        return f"%d = arith.constant {divisor} : i32\n%r = arith.remsi %k, %d : i32"

    zero = "%r = arith.constant 0 : i32"
    assert judge(zero, remainder(-1), 1, "i32") is None and judge(remainder(-1), zero, 1, "i32") is None
    assert judge(zero, remainder(0), 1, "i32").kind == "illegal"


SAVED = {
    "an assertion on sizes": (asserting("arith.cmpi eq, %n, %c1 : index"), SAME, 2),
    "an assertion on values": (asserting("arith.cmpi ne, %k, %seven : i32"), SAME, 2),
    "an empty argument": (SAME, f"%v = tensor.extract %x[%c0] : {V}\n{SAME}", 0),
    "a type table": (
        SAME,
        f"%b = arith.trunci %x : {V} to {BYTES}\n%a = tosa.abs %b : ({BYTES}) -> {BYTES}\n" + SAME,
        2,
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_such_a_counterexample_is_shown_and_saved_and_replays(name, tmp_path):
    found = judge(*SAVED[name])
    result = Result("main", "refuted", counterexample=found)
    assert "refuted" in result._repr_html_() and found.message in to_text(Report([result]), verbose=True)
    tosa_verify.save_counterexample(found, tmp_path / "case")
    assert tosa_verify.replay(tmp_path / "case").message == found.message
