"""Audits of real builds, and of wrappers that spoil one."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tosa_verify import audit

REPRODUCERS = sorted((Path(__file__).parents[2] / "docs/findings").glob("*.mlir"))


def run_line(file, opt=None):
    """Runs the RUN line as lit does. `opt` takes the place of the audited build."""
    command = Path(file).read_text().splitlines()[0].removeprefix("// RUN: ")
    if opt:
        command = command.replace(shlex.split(command)[0], opt, 1)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command.replace("%s", shlex.quote(str(file)))],
        env={**os.environ, "PATH": path},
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
    symptom = re.search(r"// LLVM 22: (?:\w+\.\w+: )?(.*)", file.read_text())[1]
    assert done.returncode == 1
    assert symptom in " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(
    ("llvm", "subject", "kind", "needs"),
    [
        (22, "shape/conv2d", "illegal op", ("broadcast_bias", "dynamic weight filters")),
        (22, "linalg/conv2d", "illegal op", ("dynamic result channels",)),
        (22, "linalg/max_pool2d", "wrong value", ()),
        (22, "canonicalize/slice-of-pad", "illegal op", ("open size", "padding")),
        (22, "decompose/depthwise_conv2d", "verifier failure", ("i8", "pad")),
        (16, "linalg/avg_pool2d", "wrong value", ("pad", "stride")),
        (15, "shape/transpose_conv2d", "illegal op", ("out_pad",)),
        (15, "decompose/conv2d", "illegal op", ("pad",)),
    ],
)
def test_a_known_fault_is_found_once_and_replays(tool, tmp_path, llvm, subject, kind, needs):
    report = audit(tool(f"mlir-opt-{llvm}"), tmp_path, subjects=[subject], jobs=1)
    (fault,) = [fault for fault in report.faults if set(needs) <= set(fault.needs)]
    assert (fault.kind, fault.needs, report.exit_status) == (kind, needs, 1)
    assert fault.counterexample.replayed
    assert max(map(abs, fault.parameters.values())) <= 4
    assert run_line_fails(fault)


@pytest.mark.parametrize("llvm", [19, 22])
def test_the_transposed_convolution_has_not_drifted(tool, tmp_path, llvm):
    report = audit(tool(f"mlir-opt-{llvm}"), tmp_path, subjects=["decompose/transpose_conv2d"], jobs=1)
    (coverage,) = report.coverage
    assert not report.drift and not coverage.missed
    assert (
        coverage.rules["transpose_conv2d/strided"] > 10
        and coverage.rules["transpose_conv2d/unit-stride"] > 10
    )
    assert all("i16" in fault.needs for fault in report.faults)


def test_a_fault_that_needs_a_kernel_which_the_stride_does_not_divide_is_caught(wrapped, tmp_path):
    opt = wrapped(r"""
        kernel = re.search(r"%arg1: tensor<[^x]+x(\d+)x", source)
        if kernel and int(kernel[1]) % int(re.search(r"stride = array<i64: (\d+)", source)[1]):
            output = output.replace("axis = 1 :", "axis = 2 :")
    """)
    report = audit(opt, tmp_path / "out", subjects=["decompose/transpose_conv2d"], jobs=1)
    (fault,) = [fault for fault in report.faults if fault.kind == "wrong value"]
    assert fault.key == "decompose/transpose_conv2d: wrong value [stride]"
    assert (fault.parameters["KH"], fault.parameters["stride_y"]) == (3, 2)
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
    opt = wrapped("""if re.search(r"%arg1: tensor<\\d+x\\d+x\\?xi8", source): os.abort()""")
    (fault,) = audit(opt, tmp_path / "out", subjects=["linalg/matmul"], jobs=1).faults
    assert fault.key == "linalg/matmul: crash [dynamic b columns, i8]"
    assert set(fault.parameters.values()) == {0, 1}


def test_a_fault_that_does_not_come_again_alone_is_not_reported(wrapped, tmp_path):
    opt = wrapped("""if len(sources) > 1: output = output.replace("arith.addf", "arith.subf")""")
    report = audit(opt, tmp_path / "out", subjects=["linalg/matmul"], jobs=1)
    assert not report.faults
    assert any("not seen again" in gap for gap in report.coverage[0].gaps)


def test_an_audit_that_covers_nothing_does_not_pass(tool, tmp_path):
    report = audit(tool("mlir-opt-22"), tmp_path, subjects=["linalg/fully_connected"], jobs=1)
    (coverage,) = report.coverage
    assert (report.exit_status, list(coverage.cases)) == (3, ["inexpressible"])
    assert len(coverage.missed) == coverage.targets > 0
