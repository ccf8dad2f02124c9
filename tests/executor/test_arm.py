"""The executor on tests that Arm's generator makes now, judged by Arm's reference model and verifier.

ARM_TESTS_SEED and ARM_TESTS_PER_GROUP (tests for each op, rank and type) give another or a wider sweep.
"""

import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tosa_verify.dialects import BUILT_IN
from tosa_verify.errors import InputError
from tosa_verify.mlir import read
from tosa_verify.running import run

# Spec 1.0 has no fully_connected, and apply_scale is only a step in LLVM's lowering.
OPS = {name[5:] for name in BUILT_IN if name.startswith("tosa.")} - {"fully_connected", "apply_scale"}
OPS -= {
    name[5:] for name in BUILT_IN if BUILT_IN[name].since or name == "tosa.const_shape"
}  # test_arm_draft.py has these
OPS -= {"variable_read", "variable_write"}  # the generator has no tests of these


@pytest.fixture(scope="module")
def arm(tool):
    python = Path(tool("tosa_verif_build_tests")).resolve().with_name("python")

    def drive(*arguments):
        command = [python, "-P", Path(__file__).with_name("arm_driver.py"), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout

    return drive


@pytest.fixture(scope="module")
def suite(arm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    sweep = [os.environ.get(name, "1") for name in ("ARM_TESTS_SEED", "ARM_TESTS_PER_GROUP")]
    arm("generate", folder, *sweep, *sorted(OPS))
    yield folder, {path.parent: json.loads(path.read_text()) for path in sorted(folder.glob("*/*/desc.json"))}
    shutil.rmtree(folder)


def inputs_of(test):
    (module,) = read(test / "test.mlir")
    assert not isinstance(module, InputError), module
    return module.functions["main"].inputs


def load(path, element):
    array = np.load(path)
    return (
        array
        if element.packed_dtype == element.dtype
        else array.view(element.packed_dtype).astype(element.dtype)
    )


# One test, so that parallel workers do not each generate a suite.
def test_results_conform_and_error_if_tests_are_rejected(arm, suite):
    folder, tests = suite
    valid = {test: about for test, about in tests.items() if not about["expected_failure"]}
    assert {about["test_details"]["operator"].lower() for about in valid.values()} == OPS
    for test, about in valid.items():
        pairs = zip(about["ifm_file"], inputs_of(test), strict=True)
        np.savez(
            test / "actual.npz", *run(test / "test.mlir", [load(test / f, x.type.element) for f, x in pairs])
        )
    spoiled = [spoil_a_copy(valid, kind) for kind in "if"]
    verdicts = json.loads(arm("judge", folder).splitlines()[-1])
    assert len(verdicts) == len(valid) + len(spoiled) >= 1000
    assert sorted(name for name, conforms in verdicts.items() if not conforms) == sorted(spoiled)

    invalid = tests.keys() - valid.keys()
    written = sorted(test for test in invalid if (test / "test.mlir").exists())
    # Of an op with regions that it rejects, the translator shows too little to write it again.
    details = [tests[test]["test_details"] for test in invalid.difference(written)]
    unwritten = {
        each["ERRORIF"] for each in details if each["operator"].lower() not in ("cond_if", "while_loop")
    }
    assert unwritten <= {"WrongInputList", "WrongOutputList"}  # these name tensors that do not exist
    assert len(written) >= 150
    # MLIR takes a loop's result types from its body, so that fault is lost in translation.
    written = [
        test for test in written if tests[test]["test_details"]["ERRORIF"] != "InputListOutputListMismatch"
    ]
    assert [test.name for test in written if "is invalid under spec 1.0" not in complaint(test)] == []
    print(Counter(about["test_details"]["operator"].lower() for about in valid.values()))
    print(
        f"{len(valid)} results conform; {len(written)} of {len(invalid)} ERROR_IF tests are MLIR, all rejected"
    )


def spoil_a_copy(tests, kind):
    """A convolution's result with one wrong element, to show that the judge can say no."""
    for test in tests:
        actual = np.load(test / "actual.npz")["arr_0"]
        if test.name.startswith("conv2d") and test.name.endswith("_s1") and actual.dtype.kind == kind:
            copy = shutil.copytree(test, test.with_name(f"spoiled_{kind}"))
            actual.flat[0] = 0 if actual.flat[0] else 1
            np.savez(copy / "actual.npz", actual)
            return copy.name
    raise AssertionError("the generator made no convolution")


def complaint(test):
    inputs = [np.zeros(x.type.shape, x.type.element.dtype) for x in inputs_of(test)]
    try:
        run(test / "test.mlir", inputs)
    except InputError as error:
        return error.message
    return ""
