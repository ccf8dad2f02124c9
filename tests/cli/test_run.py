import json
import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.cli.samples import reversing, script
from tosa_verify.mlir import binary, run_opt

X = np.arange(6, dtype=np.int8).reshape(2, 3)
BOTH = """func.func @both(%x: tensor<2x3xi8>) -> (tensor<2x3xi8>, tensor<2x3xi8>) {
  %0 = tosa.reverse %x {axis = 1 : i32} : (tensor<2x3xi8>) -> tensor<2x3xi8>
  return %0, %x : tensor<2x3xi8>, tensor<2x3xi8>
}
"""


@pytest.fixture(autouse=True)
def files(project):
    np.save("x.npy", X)
    Path("two.mlir").write_text(reversing(0) + BOTH)


@pytest.mark.parametrize("options", [[], ["--timeout", "60", "--jobs", "1"]])
def test_result_goes_to_exactly_the_named_file(cli, options):
    done = cli("run", "before.mlir", "x.npy", "-o", "out", "--format", "json", *options)
    assert json.loads(done.out)["outputs"] == [{"file": "out", "dtype": "int8", "shape": [2, 3]}]
    np.testing.assert_array_equal(np.load("out"), X[::-1])


def test_several_results(cli):
    assert cli("run", "two.mlir", "x.npy", "--function", "both", "-o", "a.npy", "-o", "b.npy").status == 0
    np.testing.assert_array_equal(np.load("a.npy"), X[:, ::-1])
    np.testing.assert_array_equal(np.load("b.npy"), X)


def test_too_few_outputs_write_nothing(cli):
    done = cli("run", "two.mlir", "x.npy", "--function", "both", "-o", "a.npy")
    assert done.status == 2 and "2 results" in done.err and not Path("a.npy").exists()


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_safe_under_another_name(cli, link):
    link("x.npy", "y.npy")
    assert cli("run", "before.mlir", "x.npy", "-o", "y.npy").status == 2
    np.testing.assert_array_equal(np.load("x.npy"), X)


@pytest.mark.parametrize(("text", "status"), [(reversing(5), 2), (reversing(0, op="my.op"), 3)])
def test_a_failed_run_keeps_the_old_output(cli, text, status):
    Path("bad.mlir").write_text(text)
    Path("out.npy").write_text("old")
    done = cli("run", "bad.mlir", "x.npy", "-o", "out.npy", "--junit", "r.xml")
    assert done.status == status and "bad.mlir:2" in done.err
    assert Path("out.npy").read_text() == "old"
    assert ElementTree.parse("r.xml").getroot().get("errors") == "1"


def test_time_limit(cli):
    os.mkfifo("never.mlir")
    done = cli("run", "never.mlir", "x.npy", "-o", "out.npy", "--timeout", "0.01")
    assert done.status == 3 and "time limit" in done.err


def test_the_only_time_limit_on_reading_bytecode_is_that_of_the_run(cli, monkeypatch):
    Path("a.mlirbc").write_bytes(b"ML\xefR")
    run = ["run", "a.mlirbc", "x.npy", "-o", "out.npy", "--opt"]
    done = cli(*run, script(Path("hung"), "time.sleep(60)"), "--timeout", "0.1")
    assert done.status == 3 and "time limit of 0.1 s" in done.err

    limits = []
    monkeypatch.setattr(binary, "run_opt", lambda *given: limits.append(given[-1]) or run_opt(*given))
    assert cli(*run, script(Path("opt"), f"print({reversing(0)!r})")).status == 0
    assert min(limits) >= 1e6  # the most that --timeout takes


def test_types_beyond_the_tables_run_on_request(cli):
    Path("wide.mlir").write_text(reversing(0, element="i64"))
    np.save("x.npy", X.astype(np.int64) << 40)
    done = cli("run", "wide.mlir", "x.npy", "-o", "y.npy")
    assert done.status == 2 and "--any-types" in done.err
    assert cli("run", "wide.mlir", "x.npy", "-o", "y.npy", "--any-types").status == 0
    np.testing.assert_array_equal(np.load("y.npy"), np.load("x.npy")[::-1])
