import re

import pytest

from tests.mlir.helpers import last_op
from tosa_verify import prove, rule, tosa
from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.tables import outside_tables
from tosa_verify.ir import IllegalOp, Op, Spec, TensorType, UnsupportedOp, Value, element_type
from tosa_verify.ir.opdefs.model import Traits


def tensor(element, *shape):
    return Value(TensorType(element_type(element), shape))


def rescale(multiplier, scale32):
    operands = tensor("i8", 4), tensor(multiplier, 1), *(tensor("i8", 1) for _ in range(3))
    flags = dict.fromkeys(["per_channel", "input_unsigned", "output_unsigned"], False)
    attributes = {"scale32": scale32, "rounding_mode": "SINGLE_ROUND", **flags}
    return Op("tosa.rescale", operands, (tensor("i8", 4),), attributes)


def concat(count):
    return Op("tosa.concat", (tensor("i8", 1),) * count, (tensor("i8", count),), {"axis": 0})


def test_no_trait_that_a_proof_rests_on_has_a_default():
    assert Traits._field_defaults.keys() == {
        "role",
        "reads_bits",
        "no_arithmetic",
        "mistaken_for",
        "swappable",
    }


@pytest.mark.parametrize(
    "opdef", [each for each in BUILT_IN.values() if each.table], ids=lambda each: each.name
)
def test_each_row_of_a_table_suits_the_ports(opdef):
    ports = (*opdef.operands, *opdef.results)
    named = {each.variable for each in (*ports, *opdef.attributes.values())} - {None}
    assert named == set(opdef.table.variables)
    for row in (*opdef.table.rows, *opdef.table.tolerated):
        types = dict(zip(opdef.table.variables, map(element_type, row), strict=True))
        assert all(port.elements.admits(types[port.variable]) for port in ports if port.variable)


def test_a_multiplier_has_the_width_that_scale32_says():
    BUILT_IN.check(rescale("i16", False), Spec())
    BUILT_IN.check(rescale("i32", True), Spec())
    with pytest.raises(IllegalOp, match="multiplier has type i16 with scale32 = false"):
        BUILT_IN.check(rescale("i32", False), Spec())


def test_level_8k_limits_nesting():
    def verdict(depth):
        @rule("test/nesting", level="8K")
        def nesting(r):
            x, flag = r.tensor("x", [4], "i32"), r.tensor("flag", [1], "i1")

            def nested(n):
                return tosa.cond_if(flag, lambda: nested(n - 1), lambda: x)[0] if n else x

            return x, nested(depth)

        return prove(nesting, jobs=1)[0].verdict

    assert [verdict(6), verdict(7)] == ["proved", "refuted"]


def test_level_8k_limits_a_list():
    BUILT_IN.check(concat(65), Spec())
    BUILT_IN.check(concat(64), Spec(level="8K"))
    with pytest.raises(IllegalOp, match="at most 64 tensors at level 8K, but inputs has 65"):
        BUILT_IN.check(concat(65), Spec(level="8K"))


def test_only_spec_1_wants_an_axis_to_transpose():
    op = Op("tosa.transpose", (tensor("f32"),), (tensor("f32"),), {"perms": ()})
    BUILT_IN.check(op, Spec("0.30"))
    with pytest.raises(IllegalOp, match="rank >= 1"):
        BUILT_IN.check(op, Spec())


def test_types_outside_the_tables_are_legal_and_named():
    def add(element):
        return Op("tosa.add", (tensor(element, 2),) * 2, (tensor(element, 2),))

    BUILT_IN.check(add("i8"), Spec())
    assert outside_tables(add("i8")).endswith("(i32, f16, bf16, f32), but they are i8")
    assert outside_tables(add("i32")) is None


@pytest.mark.parametrize(
    ("body", "fault", "reason"),
    [
        ("tosa.ceil %t : (tensor<2xi32>) -> tensor<2xi32>", UnsupportedOp, "no meaning on i32"),
        ("tosa.logical_not %t : (tensor<2xi32>) -> tensor<2xi32>", IllegalOp, "the type is i1"),
        ("arith.addi %u, %u : ui8", IllegalOp, "signless"),
        ("builtin.unrealized_conversion_cast %u : ui8 to i16", UnsupportedOp, "from (ui8) to (i16)"),
        ("linalg.fill ins(%u : ui8) outs(%m : memref<2xui8>)", UnsupportedOp, "not modelled"),
        (
            "linalg.copy outs(%t, %t : tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>",
            IllegalOp,
            "as many outs",
        ),
    ],
)
def test_only_what_mlir_rejects_is_illegal(body, fault, reason):
    with pytest.raises(fault, match=re.escape(reason)):
        BUILT_IN.check(last_op(body, "%t: tensor<2xi32>, %u: ui8, %m: memref<2xui8>"), Spec())
