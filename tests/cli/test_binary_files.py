"""Bytecode and flatbuffers, made by the real tools."""

import gzip
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.cli.samples import reversing

X = np.arange(6, dtype=np.int8).reshape(2, 3)


@pytest.fixture
def opt(tool, project):
    opt = tool("mlir-opt-22")
    for name in ("before", "after"):
        subprocess.run([opt, f"{name}.mlir", "--emit-bytecode", "-o", f"{name}.mlirbc"], check=True)
    return opt


def test_bytecode_goes_through_the_compiler(cli, opt):
    assert cli("check", "before.mlirbc", "--opt", opt, "--", "--canonicalize").status == 0
    done = cli("check", "before.mlirbc", "after.mlirbc", "--opt", opt)
    assert done.status == 1 and "<before.mlirbc as text>:" in done.out and "layer 7" in done.out
    assert "| %0 = tosa.reverse" in done.out
    np.save("x.npy", X)
    assert cli("run", "before.mlirbc", "x.npy", "-o", "y.npy", "--opt", opt).status == 0
    np.testing.assert_array_equal(np.load("y.npy"), X[::-1])


def test_bytecode_without_a_compiler_or_cut_short_is_explained(cli, opt):
    done = cli("check", "before.mlirbc", "after.mlir")
    assert done.status == 2 and "--opt mlir-opt" in done.err
    Path("cut.mlirbc").write_bytes(Path("before.mlirbc").read_bytes()[:40])
    done = cli("check", "cut.mlirbc", "--opt", opt, "--", "--cse")
    assert done.status == 2 and "cannot turn cut.mlirbc into text" in done.err


def test_a_flatbuffer_goes_through_arms_translator(cli, tool):
    Path("main.mlir").write_text(reversing(0, name="main"))
    Path("wrong.mlir").write_text(reversing(1, name="main"))
    subprocess.run([tool("tosa-translate"), "--serialize", "main.mlir", "-o", "my model.tosa"], check=True)
    assert cli("check", "my model.tosa", "--opt", tool("mlir-opt-22"), "--", "--canonicalize").status == 0
    assert cli("check", "my model.tosa", "wrong.mlir").status == 1
    os.environ["PATH"] = ""
    done = cli("check", "my model.tosa", "main.mlir")
    assert (
        done.status == 2
        and "tosa-translate --deserialize --mlir-print-op-generic 'my model.tosa'" in done.err
    )


def test_a_compressed_file_is_named_as_such(cli):
    Path("a.mlir.gz").write_bytes(gzip.compress(reversing(0).encode()))
    assert "gunzip" in cli("check", "a.mlir.gz", "after.mlir").err
