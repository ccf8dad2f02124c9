"""The frameworks' definitions agree with the frameworks, and the mappings' preconditions are necessary."""

from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from onnx import helper
from onnx.reference import ReferenceEvaluator

from tosa_verify import load_rules, rule
from tosa_verify.executor import execute
from tosa_verify.proofs import frontend
from tosa_verify.search.engine import decide
from tosa_verify.smt.options import Options
from tosa_verify.symbolic.graphs import instantiate


@st.composite
def layers(draw):
    at = {name: draw(st.integers(1, 2)) for name in ("N", "IC", "OC")}
    at |= {name: draw(st.integers(1, 4)) for name in ("IH", "IW", "KH", "KW", "stride_y", "stride_x")}
    return at | {f"output_padding_{a}": draw(st.integers(0, at[f"stride_{a}"] - 1)) for a in "yx"}


def pair(at, name):
    return [at[f"{name}_y"], at[f"{name}_x"]]


def extended_size(at):
    return [
        (at[f"I{size}"] - 1) * at[f"stride_{a}"] + at[f"K{size}"] + at[f"output_padding_{a}"]
        for size, a in ("Hy", "Wx")
    ]


def defined(name, at, label=""):
    """Small whole numbers for the inputs of the rule's source, and what it computes from them."""
    problem = next(case.problem for case in load_rules(name)[0]._build() if label in case.label)
    graph, random = instantiate(problem.source, at), np.random.default_rng(0)
    inputs = [random.integers(-9, 10, value.type.shape).astype(np.float32) for value in graph.inputs]
    return inputs, execute(graph, inputs, problem.spec)[0]


def onnx_reference(inputs, at, **attributes):
    attributes |= {"strides": pair(at, "stride"), "output_padding": pair(at, "output_padding")}
    node = helper.make_node("ConvTranspose", list("XWB"), ["Y"], **attributes)
    return ReferenceEvaluator(node).run(None, dict(zip("XWB", inputs, strict=True)))[0]


@given(layers(), st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_onnx_with_explicit_pads(at, pads):
    assume(all(size > pads[a] + pads[2 + a] for a, size in enumerate(extended_size(at))))
    named = dict(zip(["y_begin", "x_begin", "y_end", "x_end"], pads, strict=True))
    inputs, ours = defined("frontend/onnx-slice", at | named)
    np.testing.assert_array_equal(ours, onnx_reference(inputs, at, pads=pads), strict=True)


@given(layers(), st.sampled_from(["SAME_UPPER", "SAME_LOWER"]))
def test_onnx_with_auto_pad(at, auto_pad):
    inputs, ours = defined("frontend/onnx-same", at, auto_pad)
    np.testing.assert_array_equal(ours, onnx_reference(inputs, at, auto_pad=auto_pad), strict=True)


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@given(layers(), st.integers(0, 4), st.integers(0, 4))
def test_pytorch(torch, at, y, x):
    assume(all(size > 2 * crop for size, crop in zip(extended_size(at), (y, x), strict=True)))
    inputs, ours = defined("frontend/pytorch-slice", at | {"padding_y": y, "padding_x": x})
    theirs = torch.nn.functional.conv_transpose2d(
        *map(torch.from_numpy, inputs), pair(at, "stride"), (y, x), pair(at, "output_padding")
    )
    np.testing.assert_array_equal(ours, theirs.numpy(), strict=True)


@pytest.fixture(scope="module")
def run_tflite():
    schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
    import flatbuffers
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    def table(kind, **fields):
        made = getattr(schema, f"{kind}T")()
        vars(made).update(fields)
        return made

    def run(inputs, shape, stride, padding):
        input, weight, bias = inputs
        constants = [np.array(shape, np.int32), weight, input, bias]
        tensors = [
            table("Tensor", shape=c.shape, type=getattr(schema.TensorType, c.dtype.name.upper()), buffer=n)
            for n, c in enumerate(constants, 1)
        ]
        options = table(
            "TransposeConvOptions",
            padding=getattr(schema.Padding, padding),
            strideH=stride[0],
            strideW=stride[1],
        )
        op = table("Operator", inputs=[0, 1, 2, 3], outputs=[4], builtinOptions=options)
        op.builtinOptionsType = schema.BuiltinOptions.TransposeConvOptions
        graph = table(
            "SubGraph", tensors=[*tensors, table("Tensor", shape=shape)], outputs=[4], operators=[op]
        )
        code = schema.BuiltinOperator.TRANSPOSE_CONV
        model = table("Model", version=3, subgraphs=[graph])
        model.operatorCodes = [table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code, version=3)]
        model.buffers = [table("Buffer"), *(table("Buffer", data=list(c.tobytes())) for c in constants)]
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        interpreter = Interpreter(
            model_content=bytes(builder.Output()), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        )
        interpreter.allocate_tensors()
        interpreter.invoke()
        return interpreter.get_tensor(4)

    return run


@given(layers(), st.integers(1, 12), st.integers(1, 12), st.sampled_from(["SAME", "VALID"]))
def test_tflite(run_tflite, at, height, width, padding):
    # LiteRT refuses an input of any other size than the forward convolution gives.
    for size, axis, output in (("H", "y", height), ("W", "x", width)):
        reach = 1 if padding == "SAME" else at[f"K{size}"]
        assume(output >= reach)
        at = at | {f"I{size}": (output - reach) // at[f"stride_{axis}"] + 1}
    inputs, ours = defined("frontend/tflite-slice", at | {"OH": height, "OW": width}, padding)
    theirs = run_tflite(inputs, [at["N"], height, width, at["OC"]], pair(at, "stride"), padding)
    np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize(
    "mapping_of",
    [
        frontend.from_pytorch,
        frontend.from_onnx,
        partial(frontend.from_tflite, padding="SAME"),
        partial(frontend.from_tflite, padding="VALID"),
    ],
    ids=["pytorch", "onnx", "tflite-same", "tflite-valid"],
)
@pytest.mark.parametrize(("mapped_is_legal", "verdict"), [(False, "refuted"), (True, "vacuous")])
def test_the_precondition_is_necessary(mapping_of, mapped_is_legal, verdict):
    """The framework allows layers that break it, and for none of them is the mapped op legal."""

    @rule("outside")
    def outside(r):
        mapping = mapping_of(r)
        r.assume(~mapping.precondition)
        mapped = frontend.in_one_op(r, mapping.layer, mapping.out_pad)
        return mapped if mapped_is_legal else mapping.result, mapped

    assert decide(outside._build()[0].problem, Options()).verdict == verdict
