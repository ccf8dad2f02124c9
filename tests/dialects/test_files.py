"""Dialects that are given as files or values, to each command and in each report."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import tosa_verify
from tosa_verify import Dialect, InputError, tosa
from tosa_verify.cli.app import invoke

NPU = """from tosa_verify import Dialect, tosa
npu = Dialect("npu")
@npu.op
def flip(x, *, axis):
    return tosa.reverse(x, axis)
"""
RULE = """from npu import npu
from tosa_verify import rule, tosa
@rule("flip")
def flip(r):
    x = r.tensor("x", r.sizes("h w"), "i8")
    return tosa.reverse(x, 1), npu.flip(x, axis=AXIS)
"""
TRUSTED = "npu.flip means what its definition at lib/npu.py:3 says"
KIND = "tensor<2x3xi8>"


def program(file, op):
    Path(file).write_text(f"func.func @main(%a: {KIND}) -> {KIND} {{\n%r = {op}\nreturn %r : {KIND}\n}}")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lib").mkdir()
    Path("lib/npu.py").write_text(NPU)
    program("tosa.mlir", f"tosa.reverse %a {{axis = 1 : i32}} : ({KIND}) -> {KIND}")
    for file, axis in (("right.mlir", 1), ("wrong.mlir", 0)):
        program(file, f'"npu.flip"(%a) <{{axis = {axis} : i64}}> : ({KIND}) -> {KIND}')


def command(text):
    return invoke([*text.split(), "--dialect", "lib/npu.py"])


def test_each_report_lists_the_definitions_that_a_proof_trusted(capfd):
    assert command("check tosa.mlir right.mlir -j2 --format json --junit j.xml --html p.html") == 0
    assert json.loads(capfd.readouterr().out)["results"][0]["relies_on"] == [TRUSTED]
    assert TRUSTED in Path("j.xml").read_text()
    assert TRUSTED in Path("p.html").read_text()
    assert invoke(["check", "tosa.mlir", "right.mlir"]) == 3


def test_a_dialect_may_be_a_value():
    npu = Dialect("npu")
    npu.op(name="flip")(lambda x, *, axis: tosa.reverse(x, axis))
    verdicts = [
        tosa_verify.check("tosa.mlir", f, dialects=[npu])[0].verdict for f in ("right.mlir", "wrong.mlir")
    ]
    assert verdicts == ["proved", "refuted"]


def test_run():
    values = np.arange(6, dtype=np.int8).reshape(2, 3)
    np.save("a.npy", values)
    assert command("run right.mlir a.npy -o out.npy") == 0
    assert np.array_equal(np.load("out.npy"), values[:, ::-1])


def test_a_rule_imports_the_file_and_its_fault_names_the_op():
    for file, axis in (("right.py", "1"), ("wrong.py", "0")):
        Path(file).write_text(RULE.replace("AXIS", axis))
    assert tosa_verify.prove("right.py", dialects=["lib/npu.py"])[0].relies_on == (TRUSTED,)
    found = tosa_verify.prove("wrong.py", dialects=["lib/npu.py"])[0].counterexample
    assert (found.replacement_op, str(found.replacement_location)) == ("npu.flip", "wrong.py:6")
    assert "npu" not in sys.modules
    tosa_verify.save_counterexample(found, "case")
    assert [command(f"replay case --rule {file}") for file in ("right.py", "wrong.py")] == [0, 1]


def test_a_saved_counterexample_needs_no_file():
    assert command("check tosa.mlir wrong.mlir --save faults") == 1
    assert [command(f"replay faults/main --after {file}.mlir") for file in ("right", "wrong")] == [0, 1]
    Path("lib/npu.py").write_text("open('ran', 'w')")
    assert tosa_verify.replay("faults/main").kind == "value"
    assert not Path("ran").exists()


def test_no_report_overwrites_the_file():
    assert command("check tosa.mlir right.mlir --junit lib/npu.py") == 2
    assert Path("lib/npu.py").read_text() == NPU


@pytest.mark.parametrize(
    ("syntax", "verdict"),
    [
        (f"%a {{axis = 1}} : ({KIND}) -> {KIND}", "proved"),
        (f"(%a) <{{axis = 1}}> : {KIND} -> {KIND}", "proved"),
        (f"%a {{axis = 0}} : ({KIND}) -> {KIND}", "refuted"),
        (f"%a negated {{axis = 1}} : ({KIND}) -> {KIND}", "unsupported"),
        (f"%a {{axis = 1}} : ({KIND}) -> {KIND} negated", "unsupported"),
    ],
)
def test_custom_syntax_is_read_only_if_all_of_it_is_understood(syntax, verdict):
    program("custom.mlir", f"npu.flip {syntax}")
    assert tosa_verify.check("tosa.mlir", "custom.mlir", dialects=["lib/npu.py"])[0].verdict == verdict


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("axis):", "axis)", "lib/npu.py:4"),
        ("@npu.op\n", "", "defines no op"),
        ('"npu"', '"npu.x"', "lib/npu.py:2"),
        ("*, axis", "**attributes", "would ignore an attribute"),
        ("@npu.op", '@npu.op("flip")', '@npu.op(name="...")'),
        ("@npu.op", '@npu.op(name="flip")(lambda x: x)', "lib/npu.py:3"),
        ('"npu")\n@npu.op', '"tosa")\n@npu.op(name="add")', "tosa.add is built in"),
        ("tosa.reverse", "tosa.revers", "Did you mean reverse?"),
        ("return ", "", "it returns nothing"),
        ("tosa.reverse(x, axis)", "axis", "expected a tensor, not int"),
    ],
)
def test_a_bad_definition_is_a_clear_error(old, new, message, capfd):
    Path("lib/npu.py").write_text(NPU.replace(old, new))
    assert command("check tosa.mlir right.mlir") == 2
    error = capfd.readouterr().err
    assert message in error
    assert "Traceback" not in error


@pytest.mark.parametrize(
    ("dialects", "message"),
    [
        (["missing.py"], "no such file"),
        (["tosa.mlir"], "not a Python file"),
        ("lib/npu.py", "is a list"),
        (["lib/npu.py", "again.py"], "npu.flip is already defined at lib/npu.py:3"),
    ],
)
def test_bad_arguments(dialects, message):
    Path("again.py").write_text(NPU)
    with pytest.raises(InputError, match=message):
        tosa_verify.check("tosa.mlir", "right.mlir", dialects=dialects)
