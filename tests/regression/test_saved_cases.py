import contextlib
import importlib
import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.cli.samples import DATA, reversing
from tosa_verify import InputError, Report, check, load_rules, prove, replay, run, save_counterexample
from tosa_verify.mlir import run_opt
from tosa_verify.regression.manifest import find_cases
from tosa_verify.regression.saving import save_report


@pytest.fixture
def checked(tmp_path):
    def result(before, after):
        (tmp_path / "a.mlir").write_text(before)
        (tmp_path / "b.mlir").write_text(after)
        return check(tmp_path / "a.mlir", tmp_path / "b.mlir")[0]

    return result


@pytest.fixture
def case(tmp_path):
    return tmp_path / "case"


def manifest(folder):
    return json.loads((folder / "case.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_saved_files_run_by_themselves(checked, case, tmp_path):
    found = checked(reversing(0, "?x3"), reversing(1, "?x3")).counterexample
    save_counterexample(found, case)
    given = np.load(case / "input_0.npy")
    for program, result, axis in (("before", "expected", 0), ("after", "actual", 1)):
        assert "?" not in (case / f"{program}.mlir").read_text()
        np.testing.assert_array_equal(np.load(case / f"{result}_0.npy"), np.flip(given, axis))
        np.testing.assert_array_equal(run(case / f"{program}.mlir", [given])[0], np.flip(given, axis))
    again = replay(case)
    assert (again.index, again.expected, again.actual) == (found.index, found.expected, found.actual)
    (tmp_path / "mended.mlir").write_text(reversing(1, name="main") + reversing(0, "?x3"))
    assert replay(case, tmp_path / "mended.mlir") is None


@pytest.mark.parametrize(
    ("after", "kind"),
    [(reversing(2), "illegal"), (reversing(0, "3x2"), "shape"), (reversing(0, element="i16"), "shape")],
)
def test_faults_that_need_no_values(checked, case, tmp_path, after, kind):
    save_counterexample(checked(reversing(0), after).counterexample, case)
    assert replay(case).kind == kind and replay(case, tmp_path / "a.mlir") is None
    assert (case / "expected_0.npy").exists()
    assert kind != "illegal" or not (case / "actual_0.npy").exists()


def test_a_huge_tensor_is_described_not_written(checked, case, tmp_path):
    found = checked(reversing(0, "90000x90000"), reversing(1, "90000x90000")).counterexample
    save_counterexample(found, case)
    assert not list(case.glob("*.npy")) and manifest(case)["inputs"][0]["shape"] == [90000, 90000]
    assert replay(case).index == found.index and replay(case, tmp_path / "a.mlir") is None


@pytest.mark.parametrize(
    "pair",
    [
        "decompose/013-transpose_conv2d-f32-llvm16",
        "decompose/015-transpose_conv2d-i8-llvm19",
        "reports/conv-f16-acc-type",
        "reports/conv1x1-drops-pad",
        "reports/conv2d-dynamic-channels",
        "reports/depthwise1x1-i8-pad-type",
        "reports/maxpool-neg-inf",
    ],
)
def test_real_faults_survive_the_trip(case, tool, pair):
    before = DATA / f"cases/{pair}.before.mlir"
    save_counterexample(check(before, DATA / f"cases/{pair}.after.mlir")[0].counterexample, case)
    assert replay(case) is not None and replay(case, before) is None
    saved = manifest(case)
    for program in ["before", "after"] if saved["actual"] else ["before"]:
        parsed = run_opt(tool(f"mlir-opt-{saved['llvm']}"), (case / f"{program}.mlir").read_text(), [], 60)
        assert parsed.outcome == "ok", parsed.stderr


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("level/unit-stride", {"level": "8K"}),
        ("history/spec-0.30/unit-stride", {"version": "0.30"}),
        ("linalg/avg_pool2d-inexact-division", {"extensions": ["inexact-division"]}),
    ],
)
def test_the_spec_survives_the_trip(case, name, spec):
    found = prove(*load_rules(name))[name].counterexample
    save_counterexample(found, case)
    assert manifest(case)["spec"].items() >= spec.items()
    assert replay(case).message == found.message


def test_commuted_adds_are_no_fault_but_reassociated_ones_are(checked, case, tmp_path):
    def adding(op, *order):
        kind = "tensor<64xf32>"
        types = f": ({kind}, {kind}) -> {kind}"
        return f"""func.func @f(%a: {kind}, %b: {kind}, %c: {kind}) -> {kind} {{
          %0 = tosa.add %{order[0]}, %{order[1]} {types}
          %1 = tosa.{op} %0, %{order[2]} {types}
          return %1 : {kind} }}"""

    save_counterexample(checked(adding("add", *"abc"), adding("sub", *"abc")).counterexample, case)
    for n, values in enumerate(np.random.default_rng(0).normal(size=(3, 64))):
        np.save(case / f"input_{n}.npy", values.astype(np.float32))
    (tmp_path / "mended.mlir").write_text(adding("add", *"bac"))
    (tmp_path / "rounded.mlir").write_text(adding("add", *"cba"))
    assert "rounding alone" in replay(case, tmp_path / "rounded.mlir").message
    assert replay(case) is not None and replay(case, tmp_path / "mended.mlir") is None


def test_nothing_is_overwritten_and_names_stay_inside(checked, tmp_path):
    result, parent = checked(reversing(0), reversing(1)), tmp_path / "out"
    report = Report([replace(result, name=name) for name in ("../a/b", "a b", "..", "x" * 999)])
    list(save_report(report, parent))
    assert sorted(path.name for path in parent.iterdir()) == ["a-b", "a-b-2", "case", "x" * 80]
    first = contents(parent)
    list(save_report(report, parent))
    with pytest.raises(InputError, match="not empty"):
        save_counterexample(result.counterexample, parent / "a-b")
    assert len(find_cases(parent)) == 8 and first.items() <= contents(parent).items()


def test_a_segment_is_saved_beside_its_function_or_alone(checked, tmp_path):
    result = checked(reversing(0), reversing(1))
    refuted = replace(result, local_counterexample=result.counterexample)
    unknown = replace(refuted, name="g", verdict="unknown", counterexample=None)
    bare = replace(result, name="h", counterexample=replace(result.counterexample, reproducer=None))
    *_, last = save_report(Report([refuted, unknown, bare]), tmp_path / "out")
    assert find_cases(tmp_path / "out") == [tmp_path / "out/f", tmp_path / "out/g/segment"]
    assert replay(tmp_path / "out/f/segment") is not None
    assert last.startswith("did not save") and not (tmp_path / "out/h").exists()


def test_the_subpackage_of_the_same_name_does_not_hide_the_function():
    importlib.import_module("tosa_verify.replays.differences")
    assert callable(importlib.import_module("tosa_verify").replay)


def test_a_released_case_still_replays():
    found = replay(DATA / "formats/case-1")
    assert (found.kind, found.expected) == ("value", -math.inf)


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("case.json", b'"format_version": 1', b'"format_version": 2', "upgrade"),
        ("case.json", b"input_0", b"../input_0", "outside its folder"),
        ("case.json", b'"1.0"', b'"9"', "unknown spec version"),
        ("case.json", b'"seed": 9', b'"seed": ' + b"9" * 400, r"inputs\[0\].seed is a number of more than"),
        ("case.json", b'"-inf"\n', b"9" * 400, r"palette\[0\] is a number of more than"),
        ("case.json", b'"f32"', b'"f33"', "unknown element type 'f33'"),
        ("case.json", b'"f32"', b'"f16"', "not those of before.mlir"),
        ("case.json", b" 2,\n        1,", b" -2, 1,", "a shape that no tensor can have"),
        ("case.json", b" 2,\n        1,", b" 3, 1,", "input_0.npy does not have the shape"),
        ("input_0.npy", b"NUMPY", b"NIMPY", "input_0.npy"),
        ("before.mlir", b"stride = array<i64: ", b"stride = array<i64: -", "source is invalid"),
        ("after.mlir", b"func.func", b"func.func (", "after.mlir:2"),
    ],
)
def test_a_damaged_case_is_an_error_and_no_pass(case, file, old, new, words):
    shutil.copytree(DATA / "formats/case-1", case)
    (case / file).write_bytes((case / file).read_bytes().replace(old, new))
    with pytest.raises(InputError, match=words):
        replay(case)


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), InputError("cannot be written")])
def test_a_failed_save_leaves_no_folder(checked, tmp_path, monkeypatch, error):
    def fail(*_):
        raise error

    result = checked(reversing(0), reversing(1))
    monkeypatch.setattr(np, "save", fail)
    with pytest.raises(InputError):
        save_counterexample(result.counterexample, tmp_path / "new/case")
    with contextlib.suppress(InputError):
        list(save_report(Report([result]), tmp_path / "new/faults"))
    assert not (tmp_path / "new").exists()
