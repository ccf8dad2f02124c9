"""The symbolic meanings of the ops of TOSA 1.1 against the executor, on legal and illegal operands."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops import comparing
from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir import Graph, IllegalOp, Op, Spec, TensorType, Value, element_type
from tosa_verify.ir.shapes import shape_type

I8, I32 = element_type("i8"), element_type("i32")
OF_EACH_ENTRY = sorted(
    {name for name in BUILT_IN if BUILT_IN[name].since and name.endswith("_shape")}
    - {"tosa.concat_shape", "tosa.slice_shape"}
)


@pytest.fixture(autouse=True)
def draft(monkeypatch):
    monkeypatch.setattr(comparing, "SPEC", Spec("1.1"))


def agree(ops, arrays, inputs=()):
    graph = Graph("main", tuple(inputs), tuple(ops), ops[-1].results)
    try:
        return comparing.assert_agree(graph, arrays)
    except IllegalOp:
        assert comparing.executed(graph, arrays) is None
        return False


def constant(value, element):
    return Op("tosa.const", (), (Value(TensorType(element, (1,))),), {"values": value})


@settings(max_examples=200)
@given(
    st.sampled_from(OF_EACH_ENTRY),
    st.lists(st.integers(-2, 9) | st.sampled_from([32, 33]), min_size=4, max_size=4),
    st.booleans(),
)
def test_ops_on_shapes(name, sizes, flag):
    opdef = BUILT_IN[name]
    parts = [
        Op("tosa.const_shape", (), (Value(shape_type(2)),), {"values": tuple(sizes[n::2])}) for n in (0, 1)
    ]
    operands = tuple(each.results[0] for each in parts[: len(opdef.operands)])
    agree([*parts, Op(name, operands, (Value(shape_type(2)),), dict.fromkeys(opdef.attributes, flag))], [])


def tensors(*shapes, element=I8):
    chance = np.random.default_rng(0)
    arrays = [chance.integers(-9, 9, shape).astype(element.dtype) for shape in shapes]
    return arrays, [Value(TensorType(element, tuple(shape))) for shape in shapes]


BATCHES = st.lists(st.integers(1, 3), max_size=2)


@given(st.sampled_from(["tosa.matmul", "tosa.matmul_t"]), BATCHES, BATCHES)
def test_matrix_products_broadcast(name, left, right):
    arrays, inputs = tensors([*left, 2, 3], [*right, *((3, 4) if name == "tosa.matmul" else (4, 3))])
    zeros = [constant(1, I8), constant(-2, I8)]
    product = Op(name, (*inputs, *(each.results[0] for each in zeros)), (Value(TensorType(I32, None)),))
    broadcasts = all(a == b or 1 in (a, b) for a, b in zip(left[::-1], right[::-1], strict=False))
    assert agree([*zeros, product], arrays, inputs) == broadcasts


@given(st.integers(0, 4), st.lists(st.integers(-1, 4), min_size=2, max_size=2))
def test_row_gather(count, rows):
    ((values,), (source,)), indices = tensors([1, 4, 2]), Value(TensorType(I32, (1, 2)))
    counted = constant(count, I32)
    gather = Op("tosa.row_gather", (source, indices, *counted.results), (Value(TensorType(I8, None)),))
    is_defined = count >= 1 and all(0 <= row <= 4 - count for row in rows)
    assert agree([counted, gather], [values, np.array([rows], np.int32)], [source, indices]) == is_defined
