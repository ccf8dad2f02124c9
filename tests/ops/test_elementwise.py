"""Each op that maps elements, at each type that its declaration lists, against the executor."""

import itertools
import math
import random

import numpy as np
import pytest

from tests.ops.comparing import SPEC, Meaning, assert_agree_on_each
from tests.scalar.values import combinations, edges, every
from tosa_verify.dialects import BUILT_IN
from tosa_verify.dialects.arith.rewrites import REWRITE_FLAGS
from tosa_verify.ir import Graph, Op, OpFault, TensorType, Value, element_type
from tosa_verify.ir.opdefs.model import AttributeKind, Form
from tosa_verify.scalar.terms import Kind, sort_of

TYPES = ["i1", "i8", "i32", "i64", "index", "f8E5M2", "f16", "bf16", "f32"]
MAPPED = [name for name, opdef in BUILT_IN.items() if opdef.results and opdef.results[0].form is Form.MAPPED]
UNARY = "abs bitwise_not clz logical_not ceil floor cos erf exp sigmoid sin tanh log reciprocal rsqrt"
TOSA = [name for name, opdef in BUILT_IN.items() if "broadcast_ranks" in opdef.attributes]
TOSA += [f"tosa.{name}" for name in (*UNARY.split(), "negate", "clamp", "cast", "identity")]
ELEMENTWISE = [*MAPPED, *TOSA, "tosa.rescale"]
# Of these the prover knows only that equal operands give equal results.
UNINTERPRETED = ["arith.remf", "arith.bitcast", "math.copysign", "math.fma"]
SIGNED_DIVISIONS = {"arith.divsi", "arith.remsi", "arith.floordivsi", "arith.ceildivsi"}


def vector(name, size=None):
    return Value(TensorType(element_type(name), (size,)))


def typings(opdef):
    """The element types of the operands and the results."""
    ports = (*opdef.operands, *opdef.results)
    if opdef.name == "tosa.apply_scale":
        yield from (("i32", "i32", "i8", "i32"), ("i48", "i16", "i8", "i32"), ("i16", "i32", "i8", "i32"))
        return
    names = (
        opdef.table.variables
        if opdef.table
        else list({port.variable: None for port in ports if port.variable})
    )
    for row in opdef.table.rows if opdef.table else itertools.product(TYPES, repeat=len(names)):
        chosen = dict(zip(names, row, strict=True))
        yield [chosen.get(port.variable, port.elements.value) for port in ports]


def attribute_choices(opdef, element):
    if opdef.name == "tosa.clamp":
        bounds = [(-0.0, 2.5), (-math.inf, -1.0)] if element.startswith(("f", "b")) else [(-5, 100), (7, 7)]
        return [
            {"min_val": a, "max_val": b, "nan_mode": mode}
            for a, b in bounds
            for mode in ("PROPAGATE", "IGNORE")
        ]
    choices = [{}]
    for name, attribute in opdef.attributes.items():
        if attribute.kind is AttributeKind.ENUMS:
            # A flag that allows a rewrite leaves the value unknown. tests/mlir/test_fastmath.py covers those.
            cases = tuple(case for case in attribute.cases if case not in REWRITE_FLAGS)
            choices += [{name: flags} for flags in (cases, *zip(cases))]
        elif attribute.required:
            cases = [case for case in attribute.cases if case != "INEXACT_ROUND"] or [False, True]
            choices = [{**choice, name: case} for choice in choices for case in cases]
    return choices


def instances(name):
    """Each well-typed op. Its operands that hold one element are the last."""
    opdef = BUILT_IN[name]
    for types in typings(opdef):
        for attributes in attribute_choices(opdef, types[0]):
            ports = zip(types, (*opdef.operands, *opdef.results), strict=True)
            values = tuple(vector(element, 1 if port.single else None) for element, port in ports)
            op = Op(name, values[: len(opdef.operands)], values[len(opdef.operands) :], attributes)
            try:
                BUILT_IN.check(op, SPEC)
            except OpFault:
                continue
            yield op


def alone(op):
    return Graph("f", op.operands, (op,), op.results)


def as_array(numbers, value):
    element = value.type.element
    return np.asarray(numbers).astype(element.dtype)


def columns_for(values):
    """Every combination of values, if that takes at most 16 bits, and otherwise of edge values."""
    sorts = [sort_of(value.type.element) for value in values]
    choose = every if sum(sort.bits for sort in sorts) <= 16 else edges
    more = [2.0**bits + off for bits in (7, 8, 15, 31, 32, 63) for off in (-1, -0.5, 0)] + [1.5, 127.49]
    columns = [choose(sort) for sort in sorts]
    if len(sorts) == 1 and sorts[0].is_float:
        columns = [np.concatenate([columns[0], sorts[0].element.round([*more, *(-x for x in more)])])]
    return list(map(as_array, combinations(*columns), values))


@pytest.mark.parametrize("name", [name for name in MAPPED + TOSA if name not in UNINTERPRETED])
def test_value_poison_and_definedness_are_the_executors(name):
    ops = list(instances(name))
    assert ops
    for op in ops:
        count = sum(not port.single for port in BUILT_IN[name].operands)
        columns, singles = columns_for(op.operands[:count]), op.operands[count:]
        defined = [
            assert_agree_on_each(alone(op), columns, [as_array([number], value) for value in singles])
            for number in ((0, 1, 31, 63, 64, -128) if singles else (0,))
        ]
        assert defined[0], op


@pytest.mark.parametrize("name", UNINTERPRETED)
def test_an_uninterpreted_op_is_a_function_of_all_its_operands(name):
    for op in instances(name):
        meaning = Meaning(alone(op), [np.zeros(1)] * len(op.operands))
        element, operands = (
            meaning.program.tensors[op.results[0]].only(),
            [meaning.program.tensors[v].only() for v in op.operands],
        )
        element = meaning.simplify(element) if op.attributes else element  # a flag only adds poison
        is_copy = [element] == operands and op.results[0].type == op.operands[0].type
        assert is_copy or (element.kind, list(element.args)) == (Kind.FUNCTION, operands)


@pytest.mark.parametrize(("old", "new"), BUILT_IN["tosa.rescale"].table.rows)
def test_rescale(old, new):
    """With a multiplier and a shift for each element, as channels."""
    for scale32, double, signs in itertools.product([True, False], [True, False], ["ss", "us", "su"]):
        if (
            (double and not scale32)
            or (scale32 and old == "i48")
            or ("u" in signs and {old, new} - {"i8", "i16"})
        ):
            continue
        operands = (
            vector(old),
            vector("i32" if scale32 else "i16"),
            vector("i8"),
            vector(old, 1),
            vector(new, 1),
        )
        attributes = {
            "scale32": scale32,
            "rounding_mode": "DOUBLE_ROUND" if double else "SINGLE_ROUND",
            "per_channel": True,
            "input_unsigned": signs[0] == "u",
            "output_unsigned": signs[1] == "u",
        }
        values, multipliers = (edges(sort_of(value.type.element)) for value in operands[:2])
        columns = combinations(values, multipliers, np.array([1, 2, 8, 15, 30, 31, 32, 33, 47, 62, 63]))
        zeros = [
            -7 if t == "i8" else -32768 * (sign == "u") for t, sign in zip((old, new), signs, strict=True)
        ]
        graph = alone(Op("tosa.rescale", operands, (vector(new),), attributes))
        shared = [as_array([zero], value) for zero, value in zip(zeros, operands[3:], strict=True)]
        assert assert_agree_on_each(graph, list(map(as_array, columns, operands)), shared), attributes


@pytest.fixture(scope="module")
def links():
    """The ops on bytes and booleans, and the casts to wider types and back."""
    names = [
        name for name in MAPPED + TOSA if name not in UNINTERPRETED and not BUILT_IN[name].traits.inexact
    ]
    ops = [
        op for name in names for op in instances(name) if not any(p.single for p in BUILT_IN[name].operands)
    ]
    return [
        op
        for op in ops
        if {v.type.element.name for v in (*op.operands, *op.results)} <= {"i1", "i8", "i32", "f16"}
    ]


def chain(chance, links):
    inputs, ops = (vector("i8"), vector("i8")), []
    values = list(inputs)
    for position in range(chance.randint(3, 6)):
        types = {value.type for value in values}
        fitting = [
            op
            for op in links
            if values[-1].type in [v.type for v in op.operands]
            and types.issuperset(v.type for v in op.operands)
        ]
        # As in a program that is half lowered. What a REQUIRE makes of poison is not laid down.
        is_lowered = position >= 2 or (ops and ops[-1].name in MAPPED)
        names = {op.name for op in fitting if op.name in MAPPED or not is_lowered}
        # Poison over -1 is poison to the executor, and the prover fears that it is the lowest value.
        names -= SIGNED_DIVISIONS if any(op.name in MAPPED for op in ops) else set()
        name = chance.choice(sorted(names))
        model = chance.choice([op for op in fitting if op.name == name])
        operands = [
            chance.choice([v for v in values if v.type == operand.type]) for operand in model.operands
        ]
        operands[chance.choice([n for n, v in enumerate(operands) if v.type == values[-1].type])] = values[-1]
        ops.append(Op(name, tuple(operands), tuple(Value(v.type) for v in model.results), model.attributes))
        values += ops[-1].results
    return Graph("f", inputs, tuple(ops), (values[-1],))


@pytest.mark.parametrize("seed", range(6))
def test_chains_of_ops_on_every_pair_of_bytes(seed, links):
    chance = random.Random(seed)
    graphs = [chain(chance, links) for _ in range(20)]
    assert sum(assert_agree_on_each(graph, columns_for(graph.inputs)) > 0 for graph in graphs) > 10
