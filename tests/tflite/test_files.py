"""Reading `.tflite` files: what is refused, and what is named as not modelled."""

import copy
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tosa_verify
from tests.tflite.networks import NETWORK, one_op, saved, small_cnn, tensor
from tosa_verify import InputError, UnsupportedProgram
from tosa_verify.dialects.tflite import DECLARATIONS
from tosa_verify.dialects.tflite.drawing import integers
from tosa_verify.tflite.interpreter import interpret
from tosa_verify.tflite.reader import parse_model
from tosa_verify.tflite.writer import model_bytes

ROOT = NETWORK.parents[2]
X, Y = tensor("x", [2]), tensor("y", [2])
ONES = [np.ones(2, np.float32)]


def edited(model, change):
    stored = schema.ModelT.InitFromPackedBuf(model_bytes(model), 0)
    change(stored)
    builder = schema.flatbuffers.Builder()
    builder.Finish(stored.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def test_the_stored_network_is_the_one_that_the_tests_build():
    assert model_bytes(parse_model(NETWORK.read_bytes(), "")) == model_bytes(
        parse_model(model_bytes(small_cnn()), "")
    )


def test_run_gives_what_litert_gives(tmp_path):
    image = np.random.default_rng(1).integers(-128, 128, (3, 16, 16, 3), np.int8)
    np.save(tmp_path / "in.npy", image)
    command = [
        sys.executable,
        "-m",
        "tosa_verify",
        "run",
        NETWORK,
        tmp_path / "in.npy",
        "-o",
        tmp_path / "out.npy",
    ]
    subprocess.run(command, check=True, capture_output=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), interpret(NETWORK.read_bytes(), [image])[0])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([], "takes 1 input"),
        ([np.zeros((1, 16, 16, 3), np.float32)], "needs int8"),
        ([np.zeros((1, 18, 16, 3), np.int8)], "18"),
    ],
)
def test_run_refuses_inputs_that_do_not_fit(inputs, message):
    with pytest.raises(InputError, match=message):
        tosa_verify.run(NETWORK, inputs)


def test_a_file_that_is_cut_off_is_refused():
    data = NETWORK.read_bytes()
    for length in [*range(0, len(data) - 16, 97), 7, 8, 9]:
        with pytest.raises(InputError, match=r"^net is (cut off or damaged|damaged|not a TFLite model)"):
            parse_model(data[:length], "net")


def test_a_changed_byte_gives_an_answer_or_a_clear_error(tmp_path):
    pad = one_op(
        "PAD", [tensor("x", [2], "int8", 0.5), integers("p", [[1, 1]])], tensor("y", [4], "int8", 0.5)
    )
    data, path, outcomes = model_bytes(pad), tmp_path / "m.tflite", set()
    for position in range(len(data)):
        path.write_bytes(data[:position] + bytes([data[position] ^ 0x85]) + data[position + 1 :])
        try:
            outcomes.add(type(tosa_verify.run(path, [np.zeros(2, np.int8)])))
        except InputError as error:
            assert "in the definition" not in str(error)
            outcomes.add(type(error))
    assert outcomes == {list, InputError, UnsupportedProgram}


def custom(stored):
    stored.operatorCodes[0].builtinCode = stored.operatorCodes[0].deprecatedBuiltinCode = 32
    stored.operatorCodes[0].customCode = "MyOp"


def sparse(stored):
    stored.subgraphs[0].tensors[0].sparsity = schema.SparsityParametersT()


def other_options(stored):
    stored.subgraphs[0].operators[0].builtinOptionsType = schema.BuiltinOptions.MulOptions
    stored.subgraphs[0].operators[0].builtinOptions = schema.MulOptionsT()


def tanh_activation(stored):
    stored.subgraphs[0].operators[0].builtinOptions.fusedActivationFunction = 4


def newer_options(stored):
    class Newer:
        def Pack(self, builder):
            builder.StartObject(5)
            builder.PrependInt32Slot(4, 7, 0)
            return builder.EndObject()

    stored.subgraphs[0].operators[0].builtinOptions = Newer()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (custom, r"op 0 \(CUSTOM\): the custom op 'MyOp'"),
        (sparse, "'x' is sparse"),
        (other_options, "MulOptions"),
        (tanh_activation, "fused activation TANH"),
        (newer_options, "a field that the installed LiteRT does not know"),
    ],
)
def test_what_is_not_modelled_is_named(tmp_path, change, message):
    (tmp_path / "m.tflite").write_bytes(edited(one_op("ADD", [X, X], Y), change))
    with pytest.raises(UnsupportedProgram, match=message):
        tosa_verify.run(tmp_path / "m.tflite", ONES)


def test_an_op_or_a_type_without_a_definition_is_named(tmp_path):
    with pytest.raises(UnsupportedProgram, match=r"op 0 \(L2_NORMALIZATION\): this op is not modelled"):
        tosa_verify.run(saved(one_op("L2_NORMALIZATION", [X], Y), tmp_path), ONES)
    weights = tensor("w", [2, 2], "int8", 0.1, data=np.ones((2, 2), np.int8))
    with pytest.raises(UnsupportedProgram, match="int8 weights for float32"):
        tosa_verify.run(saved(one_op("FULLY_CONNECTED", [X, weights], Y), tmp_path), ONES)


def test_a_tensor_that_nothing_computes_is_damage():
    with pytest.raises(InputError, match="op 0 reads the tensor 'x', which has no value yet"):
        parse_model(model_bytes(replace(one_op("ABS", [X], Y), inputs=())), "m")


def test_another_subgraph_gets_a_result_of_its_own(tmp_path, convert):
    def second(stored):
        stored.subgraphs.append(schema.SubGraphT())
        stored.subgraphs[1].name = "body"

    model = one_op("ABS", [X], Y)
    (tmp_path / "m.tflite").write_bytes(edited(model, second))
    (tmp_path / "m.mlir").write_text(convert(model))
    report = tosa_verify.check(tmp_path / "m.tflite", tmp_path / "m.mlir")
    assert [(each.name, each.verdict) for each in report] == [
        ("main", "proved"),
        ("subgraph 1 'body'", "unsupported"),
    ]


def test_each_signature_is_checked_against_the_function_of_its_name(tmp_path, convert):
    def second(stored):
        stored.subgraphs.append(copy.deepcopy(stored.subgraphs[0]))
        stored.subgraphs[0].name = "first"
        stored.subgraphs[1].operators[0].builtinOptions.fusedActivationFunction = 1

    def function(name, activation):
        text = convert(one_op("ADD", [X, X], Y, fused_activation_function=activation))
        return text[text.index("func.func") : text.rindex("}")].replace("@main", f"@{name}")

    def verdicts(*functions):
        (tmp_path / "m.mlir").write_text("".join(functions))
        report = tosa_verify.check(tmp_path / "m.tflite", tmp_path / "m.mlir")
        return {each.name: each.verdict for each in report}

    (tmp_path / "m.tflite").write_bytes(edited(one_op("ADD", [X, X], Y), second))
    first, relu = function("first", "NONE"), function("main", "RELU")
    assert verdicts(relu, first) == {"first": "proved", "main": "proved"}
    others = (first.replace("@first", name) for name in ("@main", "@more"))
    assert verdicts(first, *others) == {"first": "proved", "main": "refuted", "more": "unsupported"}


def test_bytes_that_change_their_sign_are_not_modelled(tmp_path):
    """LiteRT copies the bits, though the two types are held with an offset between them."""
    model = one_op("SQUEEZE", [tensor("x", [2], "int8")], tensor("y", [2], "uint8"))
    with pytest.raises(UnsupportedProgram, match="it mixes int8 and uint8"):
        tosa_verify.run(saved(model, tmp_path), [np.ones(2, np.int8)])


def test_without_litert_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert.schema_py_generated", None)
    with pytest.raises(InputError, match="extra `tflite`"):
        tosa_verify.run(NETWORK, [])


def test_the_manual_lists_each_op_with_its_types():
    rows = re.findall(r"^\| ([a-z0-9, ]+) \| (`.*) \|$", (ROOT / "docs/tflite.md").read_text(), re.MULTILINE)
    listed = {name: types for types, names in rows for name in re.findall(r"`(\w+)`", names)}
    assert listed == {name: ", ".join(each.dtypes) for name, each in DECLARATIONS.items()}
