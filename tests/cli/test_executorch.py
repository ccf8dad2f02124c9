"""Flatbuffers as ExecuTorch 1.6 writes them, each with an input and PyTorch's output."""

from pathlib import Path

import numpy as np
import pytest

MODELS = Path(__file__).parents[1] / "data/executorch"


@pytest.fixture(autouse=True)
def translator(tool):
    tool("tosa-translate")


@pytest.mark.parametrize("name", ["fp8", "dyn", "mxfp"])
def test_a_model_computes_what_pytorch_does(cli, name):
    done = cli("run", MODELS / f"{name}.tosa", MODELS / f"{name}.input.npy", "-o", "y.npy")
    assert done.status == 0, done.err
    np.testing.assert_allclose(np.load("y.npy"), np.load(MODELS / f"{name}.torch.npy"), atol=1e-5)


def test_a_translated_cast_reaches_a_compiler_from_before_its_sign_flag(cli, tool):
    done = cli("check", MODELS / "fp8.tosa", "--opt", tool("mlir-opt-22"), "--", "--canonicalize")
    assert done.status == 0, done.out


def test_an_attention_block_is_proved_through_its_lowering(cli, tool):
    """It repeats ops on one operand, and the lowering merges a reshape that other ops still use."""
    passes = "tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,tosa-to-arith{include-apply-rescale=true}"
    pipeline = f"--pass-pipeline=builtin.module(func.func({passes}))"
    done = cli("check", MODELS / "block_int.tosa", "--opt", tool("mlir-opt-22"), "--", pipeline)
    assert done.status == 0, done.out
