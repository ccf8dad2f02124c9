import random
import subprocess

import pytest

from tosa_verify.dialects import BUILT_IN
from tosa_verify.executor import infer_shapes
from tosa_verify.generating.builder import Style, declared_shape, element_of
from tosa_verify.generating.choices import Swarm, Typical, plainest
from tosa_verify.generating.elements import ELEMENTS, name_of
from tosa_verify.generating.inputs import edge_inputs, other_shapes
from tosa_verify.generating.recipes import OPS, TOSA_OPS
from tosa_verify.generating.samples import Step, generate, random_graph, type_rows
from tosa_verify.ir import Spec, element_type
from tosa_verify.ir.edges import edges
from tosa_verify.mlir import parse, write

STYLE = Style()


def some(*ops, count=100, style=STYLE):
    samples = (generate(list(map(Step, ops)), Swarm(random.Random(n)), style) for n in range(count))
    return [sample for sample in samples if sample]


def test_only_ops_that_cannot_stand_alone_are_left_out():
    assert set(BUILT_IN) - set(OPS) - {
        "tosa.const_shape",
        *(name for name in BUILT_IN if BUILT_IN[name].since),
    } == {
        "cf.assert",
        "scf.while",
        "tosa.variable_read",
        "tosa.variable_write",
        "ub.poison",
    }


@pytest.mark.parametrize("op", OPS)
def test_a_sample_is_legal_as_text_and_its_steps_make_it_again(op):
    samples = some(op, count=8)
    assert len(samples) > 2
    for sample in samples:
        again = generate(sample.steps, plainest, STYLE)
        assert (again.identity, again.shapes) == (sample.identity, sample.shapes)
        if op != "tosa.fully_connected":  # which LLVM 22 lacks
            text = write(sample.graph)
            assert write(again.graph) == text
            assert infer_shapes(parse(text, "sample.mlir").functions["main"], sample.shapes, Spec())


def test_llvm_accepts_each_op_with_the_types_that_the_specification_lists(tool):
    style = Style(listed=True, static=True, plain=True)
    texts = [
        write(s.graph) for op in OPS if op != "tosa.fully_connected" for s in some(op, count=4, style=style)
    ]
    command = [tool("mlir-opt-22"), "--split-input-file"]
    done = subprocess.run(
        command, input="// -----\n".join(texts), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr[:3000]


def test_types_outside_the_tables_come_after_those_inside():
    names = [name_of(element) for element in type_rows("tosa.clamp", Spec(), False)]
    assert set(names[:5]) == {"f32", "i8", "i16", "f16", "bf16"}
    assert set(names[5:]) >= {"ui8", "ui32", "i64", "i1", "f64", "quantised i8"}


def test_the_edges_of_a_type_are_its_own_values_and_include_its_ends():
    for element in ELEMENTS:
        values = edges(element)
        assert values[:2] == (0, 1) and set(element.limits) <= set(values)
        assert all(element.limits[0] <= v <= element.limits[1] or element.is_float for v in values)
    assert {"-0.0", "nan", "-inf", "5.960464477539063e-08"} <= set(map(repr, edges(element_type("f16"))))


def test_operands_are_constant_dynamic_and_broadcast():
    features = {feature for sample in some("tosa.add") for feature in sample.features}
    assert features >= {"constant input1", "non-splat input2", "dynamic result size", "broadcast", "rank 0"}


def test_the_boundaries_of_a_pool_and_of_a_resize_are_reached():
    pools = [sample.parameters for sample in some("tosa.avg_pool2d", count=300)]
    assert any(p["pad_0"] == p["kernel_0"] - 1 > 0 for p in pools)
    assert any(p["input_2"] + p["pad_2"] + p["pad_3"] == p["kernel_1"] > 1 for p in pools)
    assert {p.get("value_input_zp") for p in pools} >= {-128, 0, 127}
    resizes = [sample.parameters for sample in some("tosa.resize")]
    assert any(p["offset_0"] == -p["scale_0"] < -1 for p in resizes)
    assert any(p["border_1"] == p["scale_2"] - 1 > 0 for p in resizes)


def test_a_producer_takes_the_type_and_the_rank_that_its_consumer_needs():
    sample = generate([Step("tosa.greater"), Step("tosa.logical_not")], Typical(), STYLE)
    assert [op.name for op in sample.graph.ops] == ["tosa.greater", "tosa.logical_not"]
    for sample in some("tosa.reshape", "tosa.conv3d", count=20):
        assert len(declared_shape(sample.graph.ops[-1].operands[0])) == 5
    assert generate([Step("tosa.greater"), Step("tosa.exp")], Typical(), STYLE) is None


def test_a_consumer_keeps_its_operand_when_the_producer_is_dropped():
    for sample in some("tosa.tile", "tosa.reverse", count=20):
        alone = generate(sample.steps[1:], plainest, STYLE)
        assert alone.graph.ops[-1].operands[0].type == sample.graph.ops[-1].operands[0].type


def test_random_graphs_share_values_and_have_several_results():
    graphs = [sample.graph for n in range(100) if (sample := random_graph(random.Random(n), TOSA_OPS, STYLE))]
    assert any(len(graph.outputs) > 1 for graph in graphs)
    assert any(sum(bool(op.operands) for op in graph.ops) > 3 for graph in graphs)


def test_inputs_keep_to_an_operands_domain_and_dynamic_sizes_shrink_to_one():
    gather = generate([Step("tosa.gather")], Typical(), STYLE)
    for _, indices in edge_inputs(gather, gather.shapes, 0):
        assert 0 <= indices.array().min() <= indices.array().max() < gather.shapes[0][1]
    add = generate([Step("tosa.add", {"input1_0_dynamic": 1})], Typical(), STYLE)
    assert element_of(add.graph.inputs[0]).is_float and list(other_shapes(add)) == [((1, 3), (2, 3))]
