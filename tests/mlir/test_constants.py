import math
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.mlir.helpers import VERSIONS, function, last_op, only_graph, opt
from tosa_verify.errors import InputError
from tosa_verify.ir import Opaque, element_type
from tosa_verify.mlir import write


def constant(attribute):
    return last_op(f"%0 = arith.constant {attribute}").attributes["values"]


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ("dense<0xFF800000> : tensor<1xf32>", -math.inf),
        ("dense<0x7FC00000> : tensor<1xf32>", math.nan),
        ("dense<0x7C00> : tensor<f16>", math.inf),
        ("dense<0xFF80> : tensor<2xbf16>", -math.inf),
        ("dense<-0.0> : tensor<2xf32>", -0.0),
        ("dense<0.1> : tensor<2xf32>", float(np.float32(0.1))),
        ("dense<0.1> : tensor<2xbf16>", 0.10009765625),
        ("dense<65520.0> : tensor<2xf16>", math.inf),
        ("dense<255> : tensor<2xi8>", -1),
        ("dense<255> : tensor<2xui8>", 255),
        ("dense<0xF> : tensor<2xi4>", -1),
        ("dense<true> : tensor<2xi1>", 1),
        ("dense<[[7, 7], [7, 7]]> : tensor<2x2xi48>", 7),
        ('dense<"0x0000803F"> : tensor<1000000x1000000xf32>', 1.0),
        ('dense<"0xFF"> : tensor<1000xi1>', 1),
        ("dense<3> : tensor<1000000x1000000xi8>", 3),
    ],
)
def test_a_splat_is_one_python_number(attribute, expected):
    assert repr(constant(attribute)) == repr(expected)


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ("dense<[0.0, -0.0]> : tensor<2xf32>", np.array([0.0, -0.0], np.float32)),
        ("dense<[1.5, 0xFF800000]> : tensor<2xf32>", np.array([1.5, -np.inf], np.float32)),
        (
            "dense<[[1, 200], // a > b\n [-3, 0x10]]> : tensor<2x2xi8>",
            np.array([[1, -56], [-3, 16]], np.int8),
        ),
        ("dense<[18446744073709551615, 1]> : tensor<2xi64>", np.array([-1, 1], np.int64)),
        ("dense<[true, false]> : tensor<2xi1>", np.array([True, False])),
        ('dense<"0x0501"> : tensor<9xi1>', np.array([1, 0, 1, 0, 0, 0, 0, 0, 1], bool)),
        ('dense<"0x010001"> : tensor<3xi1>', np.array([1, 0, 1], bool)),
        ('dense<"0x0F07"> : tensor<2xi4>', np.array([-1, 7], np.int8)),
        ('dense<"0xFEFFFFFFFFFF010000000000"> : tensor<2xi48>', np.array([-2, 1], np.int64)),
        ('dense<"0x803F00C0"> : tensor<2xbf16>', np.array([1, -2], np.float32)),
        ("dense<> : tensor<0x3xi32>", np.zeros((0, 3), np.int32)),
    ],
)
def test_an_array(attribute, expected):
    values = constant(attribute)
    assert (values.dtype, values.shape, values.tobytes()) == (
        expected.dtype,
        expected.shape,
        expected.tobytes(),
    )


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        ("dense<[1, 2, 3]> : tensor<2xi8>", "does not have the shape"),
        ("dense<[[1, 2, 3], [4]]> : tensor<2x2xi8>", "does not have the shape"),
        ("dense<[[1, 2], [3, ]4]> : tensor<2x2xi8>", "does not have the shape"),
        ("dense<[1 2, 3]> : tensor<2xi8>", "is not a number"),
        ("dense<[1, 256]> : tensor<2xi8>", "256 is out of range"),
        ("dense<-1> : tensor<2xui8>", "out of range"),
        ("dense<1.5> : tensor<2xi8>", "not a value of i8"),
        ('dense<"0x010203"> : tensor<2xi8>', "has 3 bytes"),
        ('dense<"0x01G2"> : tensor<2xi8>', "hexadecimal"),
        ("dense<1> : i8", "static shape"),
        ("dense<[1, 2]> : tensor<1000000x1000000xi8>", "limit"),
    ],
)
def test_a_bad_constant(attribute, message):
    with pytest.raises(InputError, match=message):
        constant(attribute)


def with_resource(digits, op="arith.constant dense_resource<w> : tensor<2xf32>"):
    section = f'{{-#\n dialect_resources: {{ builtin: {{ w: "0x04000000{digits}" }} }}\n#-}}'
    return only_graph(f"// {{-# is no section\nfunc.func @f() {{\n%0 = {op}\nreturn\n}}\n{section}").ops[0]


def test_resources():
    assert with_resource(struct.pack("<2f", 1, -2).hex()).attributes["values"].tolist() == [1, -2]
    with pytest.raises(InputError, match="has 4 bytes, but its type needs 8"):
        with_resource("0000803F")
    assert isinstance(constant("dense_resource<missing> : tensor<2xf32>"), Opaque)


def test_an_unparsed_op_is_compared_by_the_content_of_its_resource():
    op = "x.weights dense_resource<w> : tensor<1xi8>"
    assert with_resource("01", op).attributes == with_resource("01", op).attributes
    assert with_resource("01", op).attributes != with_resource("02", op).attributes


@pytest.mark.parametrize(
    "elided", ["dense_resource<__elided__>", 'opaque<"elided_large_const", "0xDEADBEEF">']
)
def test_two_elided_constants_are_never_equal(elided):
    op = f'"tosa.const"() {{value = {elided} : tensor<9xi8>}} : () -> tensor<9xi8>'
    first, second = function(f"%0 = {op}\n%1 = {op}").ops
    assert isinstance(first.attributes["values"], Opaque)
    assert first.attributes != second.attributes


def test_a_quantized_constant_has_its_storage_type():
    declared = "tensor<2x!quant.uniform<u8:f32, 0.5:128>>"
    op = last_op(f'%0 = "tosa.const"() {{value = dense<[-1, 2]> : tensor<2xi8>}} : () -> {declared}')
    assert op.results[0].type.element.storage == element_type("ui8")
    assert op.attributes["values"].tolist() == [255, 2]


@pytest.mark.parametrize("llvm", VERSIONS)
def test_mlir_packs_and_rounds_as_we_do(tool, llvm):
    random = np.random.default_rng(0)
    lines = []
    for name in ("i1", "i4", "i8", "ui8", "i16", "i32", "i48", "i64", "f16", "bf16", "f32", "f64"):
        element = element_type(name)
        if element.is_float:
            ties = [1 + 2.0**-bits + nudge for bits in (8, 11, 24) for nudge in (0, 2.0**-40)]
            spread = random.standard_normal(299) * 10.0 ** random.integers(-46, 40, 299)
            literals = [f"{value:.17e}" for value in (*ties, *spread)]
        else:
            literals = [str(value) for value in random.integers(*element.limits, 305, endpoint=True)]
        for count in (7, 305):
            listed = ", ".join(literals[:count])
            lines.append(f"%{len(lines)} = arith.constant dense<[{listed}]> : tensor<{count}x{name}>")
    text = "func.func @f() {\n" + "\n".join(lines) + "\nreturn\n}"

    def values(text):
        return [op.attributes["values"].tobytes() for op in only_graph(text).ops]

    printed = opt(tool(f"mlir-opt-{llvm}"), text)
    assert '"0x' in printed
    assert values(printed) == values(text)
    assert opt(tool(f"mlir-opt-{llvm}"), write(only_graph(text), llvm)) == printed


@given(st.lists(st.floats(width=32), min_size=1, max_size=100))
def test_floats_survive_the_writer(values):
    digits = np.array(values, np.float32).tobytes().hex()
    typed = f"tensor<{len(values)}xf32>"
    graph = only_graph(
        f'func.func @f() -> {typed} {{ %0 = arith.constant dense<"0x{digits}"> : {typed} return %0 : {typed} }}'
    )
    again = only_graph(write(graph))
    np.testing.assert_array_equal(again.ops[0].attributes["values"], np.array(values, np.float32))
