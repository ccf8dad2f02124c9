"""Audits of real builds, and of wrappers that spoil one."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tosa_verify import audit
from tosa_verify.auditing.judging import general

REPRODUCERS = sorted((Path(__file__).parents[2] / "docs/findings").glob("*.mlir"))


def run_line(file, opt=None):
    """Runs the RUN line as lit does. `opt` takes the place of the audited build."""
    command = Path(file).read_text().splitlines()[0].removeprefix("// RUN: ")
    if opt:
        command = command.replace(shlex.split(command)[0], opt, 1)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command.replace("%s", shlex.quote(str(file)))],
        env={**os.environ, "PATH": path, "LLVM_DISABLE_SYMBOLIZATION": "1"},
        capture_output=True,
        text=True,
    )


def run_line_fails(finding, opt=None):
    done = run_line(finding.file, opt)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode == 1


@pytest.mark.parametrize("file", REPRODUCERS, ids=lambda file: file.stem)
def test_a_documented_fault_shows_as_its_reproducer_says(tool, file):
    done = run_line(file, tool("mlir-opt-22"))
    text, output = file.read_text(), " ".join((done.stdout + done.stderr).split())
    if "tosa-verify check" in text:
        assert done.returncode == 1 and "refuted" in output
    elif ": crash" in text:
        assert "Stack dump" in output
    else:
        assert done.returncode == 1 and general(re.search(r"// LLVM 22: (.*)", text)[1]) in general(output)


@pytest.mark.parametrize(
    ("llvm", "subject", "kind", "needs"),
    [
        (22, "shape/conv2d", "illegal op", {"broadcast_bias", "dynamic weight filters"}),
        (22, "canonicalize/slice-of-pad", "illegal op", {"open size", "padding"}),
        (22, "canonicalize/max_pool2d-of-pad", "wrong value", {"padding"}),
        (
            22,
            "canonicalize/sub",
            "wrong shape",
            {"constant input2", "dynamic input1 size", "dynamic result size"},
        ),
        (22, "generic/clamp", "wrong value", {"ui8"}),
        (22, "canonicalize/negate-of-negate", "wrong value", {"i8"}),
        (19, "canonicalize/exp-of-log", "wrong value", set()),
        (19, "shape/tensor.collapse_shape-of-abs", "verifier failure", {"operand returned"}),
        (16, "linalg/avg_pool2d", "wrong value", {"pad", "stride"}),
        (16, "canonicalize/clamp", "wrong value", set()),
        (15, "decompose/conv2d", "illegal op", {"pad"}),
    ],
)
def test_a_known_fault_is_found_once_and_replays(tool, tmp_path, llvm, subject, kind, needs):
    report = audit(tool(f"mlir-opt-{llvm}"), tmp_path, subjects=[subject], jobs=1)
    (fault,) = [fault for fault in report.faults if (fault.kind, set(fault.needs)) == (kind, needs)]
    assert report.exit_status == 1
    assert kind == "verifier failure" or fault.counterexample.replayed
    assert max(abs(size) for name, size in fault.parameters.items() if "value" not in name) <= 4
    assert run_line_fails(fault)


def test_a_reproducer_has_what_a_bug_report_needs(tool, tmp_path):
    (fault,) = audit(tool("mlir-opt-22"), tmp_path, subjects=["linalg/max_pool2d"], jobs=1).faults
    assert Path(fault.file).read_text().splitlines()[4:8] == [
        f"// Command:  {tool('mlir-opt-22')} this-file.mlir "
        "'--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named))'",
        "// Input:    %arg0 = [[[[-inf]]]] : tensor<1x1x1x1xf32>",
        "// Expected: [[[[-inf]]]] : tensor<1x1x1x1xf32>",
        "// Got:      [[[[-3.4028235e+38]]]] : tensor<1x1x1x1xf32>",
    ]


def test_one_mistake_in_several_ops_is_one_finding(tool, tmp_path):
    report = audit(tool("mlir-opt-22"), tmp_path, subjects=["canonicalize/add", "canonicalize/sub"], jobs=1)
    assert sorted(fault.kind for fault in report.faults) == ["verifier failure", "wrong shape"]
    assert all(any(key.startswith("canonicalize/sub") for key in fault.also) for fault in report.faults)


def test_the_transposed_convolution_has_not_drifted(tool, tmp_path):
    report = audit(tool("mlir-opt-22"), tmp_path, subjects=["decompose/transpose_conv2d"], jobs=1)
    (coverage,) = report.coverage
    assert not report.drift
    assert min(coverage.rules[f"transpose_conv2d/{rule}"] for rule in ("strided", "unit-stride")) > 10
    assert all("i16" in fault.needs for fault in report.faults)


def test_a_fault_that_needs_a_kernel_which_the_stride_does_not_divide_is_caught(wrapped, tmp_path):
    opt = wrapped(r"""
        kernel = re.search(r"transpose_conv2d.* : \(tensor<[^>]*>, tensor<[^x]+x(\d+)x", source)
        stride = int(re.search(r"stride = array<i64: (\d+)", source)[1]) if kernel else 1
        if kernel and int(kernel[1]) % stride:
            output = output.replace("axis = 1 :", "axis = 2 :")
    """)
    report = audit(opt, tmp_path / "out", subjects=["decompose/transpose_conv2d"], jobs=1)
    (fault,) = [fault for fault in report.faults if fault.kind == "wrong value"]
    assert fault.key == "decompose/transpose_conv2d: wrong value [stride]"
    assert fault.parameters["weight_1"] % fault.parameters["stride_0"]
    assert run_line_fails(fault) and not run_line_fails(fault, "mlir-opt-22")


def test_a_correct_output_that_is_not_the_rules_is_drift(wrapped, tmp_path):
    opt = wrapped(r"""
        if output.count("tosa.reverse") == 2:
            output = re.sub(r"axis = ([12]) :", lambda axis: f"axis = {3 - int(axis[1])} :", output)
    """)
    report = audit(opt, tmp_path / "out", subjects=["decompose/transpose_conv2d"], jobs=1)
    assert all("i16" in fault.needs for fault in report.faults)
    assert {drift.rule for drift in report.drift} == {
        "transpose_conv2d/strided",
        "transpose_conv2d/unit-stride",
    }
    assert {drift.message for drift in report.drift} == {"axis of tosa.reverse is 2, where the rule has 1"}


def test_a_crash_is_shrunk_to_what_it_needs(wrapped, tmp_path):
    opt = wrapped("""if re.search(r"%arg0: tensor<\\?x[0-9x?]*bf16", source): os.abort()""")
    (fault,) = audit(opt, tmp_path / "out", subjects=["generic/ceil"], jobs=1).faults
    assert fault.key == "generic/ceil: crash [bf16, dynamic input size]"
    assert set(fault.parameters.values()) == {1}


def test_a_fault_that_does_not_come_again_alone_is_not_reported(wrapped, tmp_path):
    opt = wrapped("""if len(sources) > 1 and "xbf16" in source: output = output.replace("ceil", "floor")""")
    report = audit(opt, tmp_path / "out", subjects=["generic/ceil"], jobs=1)
    assert not report.faults
    assert any("not seen again" in gap for gap in report.coverage[0].gaps)


def test_a_users_own_pipeline_is_audited_and_a_test_is_not_counted_as_a_proof(wrapped, tmp_path):
    opt = wrapped("""if "xf16" in source: output = output.replace("math.ceil", "math.floor")""")
    pipeline = "tosa-to-linalg,cse"
    report = audit(opt, tmp_path / "out", passes=[pipeline], subjects=["pipeline/ceil"], jobs=1)
    assert [fault.key for fault in report.faults] == ["pipeline/ceil: wrong value [f16]"]
    (coverage,) = report.coverage
    assert coverage.pass_name == pipeline and 0 < coverage.cases["proved"] < coverage.cases["tested"]


def test_an_audit_that_covers_nothing_does_not_pass(tool, tmp_path):
    report = audit(tool("mlir-opt-22"), tmp_path, subjects=["linalg/fully_connected"], jobs=1)
    (coverage,) = report.coverage
    assert (report.exit_status, list(coverage.cases)) == (3, ["inexpressible"])
    assert len(coverage.missed) == coverage.targets > 0
