"""`audit --converter`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import tosa_verify
from tosa_verify.tflite.reader import read_model


def script(folder, body):
    path = folder / "converter"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_a_fault_is_shrunk_saved_and_accepted_by_a_baseline(tmp_path, converter):
    out, baseline = tmp_path / "out", tmp_path / "known.json"
    report = tosa_verify.audit_converter(converter, out, subjects=["round", "abs"], jobs=1)
    (fault,) = report.faults
    assert (fault.key, report.exit_status) == ("round: wrong value", 1)
    assert {each.subject: dict(each.cases) for each in report.coverage} == {
        "abs": {"proved": 3},
        "round": {"faulty": 3},
    }
    assert read_model(fault.file).inputs[0].shape == (1,)
    assert tosa_verify.check(fault.file, Path(fault.file).with_name("converted.mlir"))[0].verdict == "refuted"

    baseline.write_text(
        json.dumps({"format_version": 1, "accepted": [fault.key, "round: crash", "add: crash"]})
    )
    command = [sys.executable, "-m", "tosa_verify", "audit", "--converter", converter, "--out", out, "round"]
    done = subprocess.run(
        [*command, "--baseline", baseline, "--format", "json"], capture_output=True, text=True
    )
    assert done.returncode == 0
    assert json.loads(done.stdout)["stale"] == ["round: crash"]
    assert len(list(out.iterdir())) == 1  # the folder of the first run serves


def test_a_planted_fault_is_named_by_the_feature_that_it_needs(tmp_path, converter):
    faulty = script(tmp_path, f'"{converter}" "$@" && sed -i "s/max_val = 6.0/max_val = 5.0/" "$3"')
    baseline = tmp_path / "known.json"
    options = {"subjects": ["div"], "baseline": baseline, "update_baseline": True, "jobs": 1}
    report = tosa_verify.audit_converter(faulty, tmp_path / "out", **options)
    assert json.loads(baseline.read_text())["accepted"] == ["div: wrong value [fused_activation_function]"]
    assert report.exit_status == 0


@pytest.mark.parametrize(
    ("body", "keys", "status"), [("kill -ABRT $$", ["abs: crash"], 1), ("exit 1", [], 3)]
)
def test_a_crash_is_a_fault_and_a_refusal_covers_nothing(tmp_path, body, keys, status):
    report = tosa_verify.audit_converter(script(tmp_path, body), tmp_path / "out", subjects=["abs"], jobs=1)
    assert ([each.key for each in report.faults], report.exit_status) == (keys, status)


def test_an_unknown_op_or_tool_is_refused(tmp_path):
    with pytest.raises(tosa_verify.InputError, match="no op's name starts with 'pool'"):
        tosa_verify.audit_converter(sys.executable, tmp_path, subjects=["pool"])
    with pytest.raises(tosa_verify.InputError, match="no such program"):
        tosa_verify.audit_converter(tmp_path / "missing", tmp_path)
