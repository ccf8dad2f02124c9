"""Ops that a dialect defines by an expansion, in the prover and in the executor."""

import math

import numpy as np
import pytest

from tosa_verify import InputError, arith, tosa
from tosa_verify.checking.function import check_function
from tosa_verify.executor import execute
from tosa_verify.expansion import expand
from tosa_verify.ir import Spec
from tosa_verify.ir.dialect import Dialect
from tosa_verify.mlir.reader import parse
from tosa_verify.smt.options import Options

npu = Dialect("npu")


@npu.op
def relu(x, *, limit=math.inf):
    return tosa.clamp(x, 0.0, limit)


@npu.op
def add_relu(a, b):
    return relu(tosa.add(a, b))


@npu.op
def flatten(x):
    return tosa.reshape(x, [math.prod(x.shape)])


@npu.op
def halves(x):
    half = x.shape[0] // 2
    return tosa.slice(x, [0], [half]), tosa.slice(x, [half], [x.shape[0] - half])


@npu.op
def convert(x, *, result_dtype):
    return tosa.cast(x, result_dtype)


@npu.op
def copy(x):
    return x


@npu.op
def twice(x):
    return arith.addi(x, x)


@npu.op
def squeeze(x):
    return tosa.reshape(x, [size for size in x.shape if size != 1])


@npu.op
def pool(x, *, mode):
    raise NotImplementedError(f"the mode {mode} is not defined")


@npu.op
def broken(x):
    return tosa.add(x)


def function(arguments, result, *lines):
    body = "\n".join(lines)
    text = f"func.func @f({arguments}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"
    return parse(text, "f.mlir").functions["f"]


def unary(name, before, after, attributes=""):
    return function(f"%a: {before}", after, f'%r = "{name}"(%a) {{{attributes}}} : ({before}) -> {after}')


def check(source, target):
    return check_function(source, target, Spec(), Options(30), dialects=[npu])


F4 = "tensor<4xf32>"
CLAMP = unary("tosa.clamp", F4, F4, "min_val = 0.0 : f32, max_val = 6.0 : f32")


@pytest.mark.parametrize("order", [1, -1])
def test_an_op_is_expanded_on_either_side(order):
    result = check(*[CLAMP, unary("npu.relu", F4, F4, "limit = 6.0 : f32")][::order])
    assert result.verdict == "proved"
    line = relu.location.line
    assert f"npu.relu means what its definition at {__file__}:{line} says" in result.relies_on
    assert check(*[CLAMP, unary("npu.relu", F4, F4, "limit = 5.0 : f32")][::order]).verdict == "refuted"


def test_a_fault_is_reported_at_the_op_that_was_written():
    found = check(CLAMP, unary("npu.relu", F4, F4)).counterexample
    assert (found.op, found.replacement_op) == ("tosa.clamp", "npu.relu")
    assert (found.replacement_location.file, found.replacement_location.line) == ("f.mlir", 2)


def test_a_definition_may_use_another():
    arguments, kind = f"%a: {F4}, %b: {F4}", f"({F4}, {F4}) -> {F4}"
    apart = function(
        arguments, F4, f'%s = "tosa.add"(%a, %b) : {kind}', f'%r = "npu.relu"(%s) : ({F4}) -> {F4}'
    )
    result = check(apart, function(arguments, F4, f'%r = "npu.add_relu"(%b, %a) : {kind}'))
    assert result.verdict == "proved"
    assert [text.split()[0] for text in result.relies_on if "definition" in text] == [
        "npu.relu",
        "npu.add_relu",
    ]


@pytest.mark.parametrize(
    ("name", "declared"), [("relu", "tensor<5xf32>"), ("copy", "tensor<5xf32>"), ("relu", "tensor<4xf16>")]
)
def test_a_declared_result_is_checked(name, declared):
    lines = f'%x = "npu.{name}"(%a) : ({F4}) -> {declared}', f'%r = "tosa.abs"(%a) : ({F4}) -> {F4}'
    wrong = function(f"%a: {F4}", F4, *lines)
    found = check(unary("tosa.abs", F4, F4), wrong).counterexample
    assert (found.kind, found.op) == ("illegal", f"npu.{name}")
    assert check(wrong, wrong).verdict == "invalid"


def test_a_definition_computes_with_dynamic_sizes():
    before, after = "tensor<?x?xf32>", "tensor<?xf32>"
    first = f'%b = "tosa.abs"(%a) : ({before}) -> {before}'
    source = function(
        f"%a: {before}", after, first, f"%r = tensor.collapse_shape %b [[0, 1]] : {before} into {after}"
    )
    last = f'%r = "npu.flatten"(%b) : ({before}) -> {after}'
    assert check(source, function(f"%a: {before}", after, first, last)).verdict == "proved"
    turned = f'%b = "tosa.transpose"(%c) {{perms = array<i32: 1, 0>}} : ({before}) -> {before}'
    wrong = function(f"%a: {before}", after, first.replace("%b", "%c"), turned, last)
    assert check(source, wrong).verdict == "refuted"


def test_a_size_that_no_input_gives_is_not_guessed():
    kind = "tensor<?x2xf32>"
    first = f'%b = "other.op"(%a) : ({F4}) -> {kind}'
    sides = [
        function(f"%a: {F4}", "tensor<?xf32>", first, last)
        for last in (
            f"%r = tensor.collapse_shape %b [[0, 1]] : {kind} into tensor<?xf32>",
            f'%r = "npu.flatten"(%b) : ({kind}) -> tensor<?xf32>',
        )
    ]
    result = check(*sides)
    assert result.verdict == "unsupported"
    assert "a size that does not follow" in result.reason


@pytest.mark.parametrize(
    ("name", "attributes", "reason"),
    [
        ("relu", "limit = 6.0 : f32, leak = 0.5 : f32", "does not take the attribute 'leak'"),
        ("relu", "limit = #npu.limit<6>", "the value of 'limit' is not modelled"),
        ("convert", "result_dtype = f16", "does not take the attribute 'result_dtype'"),
        ("pool", "", "needs the attribute 'mode'"),
        ("pool", 'mode = "max"', "the mode max is not defined"),
        ("add_relu", "", "does not take 1 operand"),
        ("halves", "", "its definition gives 2"),
        ("other", "", "this op is not modelled"),
    ],
)
def test_what_a_definition_does_not_cover_is_unsupported_unless_left_alone(name, attributes, reason):
    result = check(CLAMP, unary(f"npu.{name}", F4, F4, attributes))
    assert result.verdict == "unsupported"
    assert reason in result.reason
    alone = check(*(unary(f"npu.{name}", F4, F4, attributes) for _ in range(2)))
    assert alone.verdict == "proved"
    assert not any("definition" in text for text in alone.relies_on)


def test_python_cannot_branch_on_a_dynamic_size():
    squeezed = unary("npu.squeeze", "tensor<?x1xf32>", "tensor<?xf32>")
    result = check(unary("npu.flatten", "tensor<?x1xf32>", "tensor<?xf32>"), squeezed)
    assert result.verdict == "unsupported"
    assert "needs a static size" in result.reason


def test_an_op_on_scalars_is_expanded_inside_a_region():
    def mapped(line):
        kind = "tensor<3xi8>"
        return function(
            f"%a: {kind}",
            kind,
            "%r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], "
            f'iterator_types = ["parallel"]}} outs(%a : {kind}) {{',
            f"^bb0(%x: i8):\n{line}\nlinalg.yield %y : i8\n}} -> {kind}",
        )

    defined = mapped('%y = "npu.twice"(%x) : (i8) -> i8')
    assert check(mapped("%y = arith.addi %x, %x : i8"), defined).verdict == "proved"
    assert check(mapped("%y = arith.muli %x, %x : i8"), defined).verdict == "refuted"


def test_the_executor_runs_an_expansion():
    lines = (
        '%h:2 = "npu.halves"(%a) : (tensor<?xi8>) -> (tensor<?xi8>, tensor<?xi8>)',
        '%r = "npu.convert"(%h#1) : (tensor<?xi8>) -> tensor<?xi32>',
    )
    graph = expand(function("%a: tensor<?xi8>", "tensor<?xi32>", *lines), [[5]], Spec(), [npu]).graph
    (result,) = execute(graph, [np.arange(5, dtype=np.int8)], Spec())
    assert (result.dtype, result.tolist()) == (np.int32, [2, 3, 4])


def test_a_mistake_in_a_definition_names_its_line_and_the_op():
    with pytest.raises(InputError, match=r"in the definition of npu\.broken, used at f\.mlir:2") as caught:
        check(CLAMP, unary("npu.broken", F4, F4))
    assert (caught.value.location.file, caught.value.location.line) == (__file__, broken.location.line + 2)
