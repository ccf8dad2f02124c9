"""Drives Arm's tosa-tools. It runs in their Python environment, which need not hold this project.

arm_driver.py generate DIR SEED PER_GROUP OP...   writes tests, each with a test.mlir where MLIR can hold it
arm_driver.py sample DIR SEED EVERY GROUP...      the same for one in EVERY of the draft's tests; a GROUP is options
arm_driver.py judge DIR                           prints, as JSON, whether each actual.npz conforms
"""

import json
import re
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import ml_dtypes
import numpy as np
import tosa_tools
from tosa_tools.checker.verifier import VerifierLibrary
from tosa_tools.generator.tosa_verif_build_tests import main as build_tests

PACKAGE = Path(next(iter(tosa_tools.__path__)))
LIBRARIES = PACKAGE / "tosa_reference_model"
EXTENSIONS = [
    f"tosa-ext-{name}"
    for name in ["bf16", "controlflow", "doubleround", "fft", "fp8e4m3", "fp8e5m2", "int16", "int4"]
]
PACKED = {"BF16": ml_dtypes.bfloat16, "FP8E4M3": ml_dtypes.float8_e4m3fn, "FP8E5M2": ml_dtypes.float8_e5m2}
# The generator makes a floating-point dot-product test only if it has 1,000 outputs.
DOT_PRODUCT_SHAPES = {
    "avg_pool2d": "1,13,11,10",
    "conv2d": "1,19,17,4",
    "conv3d": "1,7,9,7,3",
    "depthwise_conv2d": "1,13,11,9",
    "fft2d": "2,16,32",
    "matmul": "6,40,9",
    "reduce_sum": "32,33,34",
    "rfft2d": "2,32,32",
    "transpose_conv2d": "1,19,17,4",
}


def generate(folder, seed, per_group, *ops):
    def build(names, *options):
        common = ["-o", folder, "--seed", seed, "--tosa-version", "1.0.2", "--extension", *EXTENSIONS]
        common += ["--generate-lib-path", str(LIBRARIES / "libtosa_reference_generate_lib.so")]
        common += ["--test-selection-criteria", "default", "--maximum-tests", per_group]
        common += ["--tensor-dim-range", "1,10", "--max-resize-output-dim", "40"]
        with redirect_stdout(sys.stderr):
            if build_tests([*common, "--filter", f"({'|'.join(names)})(_const|_binary)?$", *options]):
                sys.exit("the generator failed")

    build(ops)
    build(ops, "--test-type", "negative", "--target-dtype", "int8", "int32", "fp32", "bool")
    for op in sorted(DOT_PRODUCT_SHAPES.keys() & ops):
        floats = [
            "--target-dtype",
            "fp16",
            "bf16",
            "fp32",
            "fp8e4m3",
            "fp8e5m2",
            "--maximum-tests",
            "1",
            "--no-special-tests",
        ]
        build([op], "--target-shape", DOT_PRODUCT_SHAPES[op], *floats)
    for description in Path(folder).glob("*/*/desc.json"):
        _translate(description.parent, json.loads(description.read_text()))


def sample(folder, seed, every, *groups):
    """Each test also gets the reference model's results."""
    common = ["-o", folder, "--seed", seed, "--test-selection-criteria", "default", "--maximum-tests", "1"]
    common += ["--generate-lib-path", str(LIBRARIES / "libtosa_reference_generate_lib.so")]
    for group in groups:
        with redirect_stdout(sys.stderr):
            if build_tests([*common, "--tensor-dim-range", "1,8", *group.split()]):
                sys.exit("the generator failed")
    for op in Path(folder).iterdir():
        for description in sorted(op.glob("*/desc.json"))[:: int(every)]:
            _translate(description.parent, json.loads(description.read_text()))
            subprocess.run(
                [PACKAGE / "bin/tosa_reference_model", f"--test_desc={description}"],
                capture_output=True,
                check=False,
            )


def _translate(test, description):
    command = [PACKAGE / "bin/tosa-translate", "--deserialize", test / "test.tosa", "-o", test / "test.mlir"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    failed = done.returncode != 0
    text = _around_rejected_op(done.stderr, description) if failed else (test / "test.mlir").read_text()
    if text:
        (test / "test.mlir").write_text(text)


def _around_rejected_op(diagnostic, description):
    """The translator shows an op that its verifier rejects, and the description has its constant operands."""
    shown = re.search(
        r'current operation: %\d+(?::2)? = ("tosa\.\w+")\((.*?)\)(.*) : \((.*)\) -> (.+)\n', diagnostic
    )
    if not shown:
        return None
    name, _, attributes, operand_types, result = shown.groups()
    tensors = description["meta"]["data_gen"]["tensors"].values()
    fixed = {
        each["input_pos"]: each["fixed_data_info"]["data"] for each in tensors if "fixed_data_info" in each
    }
    types = operand_types.split(", ") if operand_types else []
    arguments, lines = [], []
    for position, declared in enumerate(types):
        data = fixed.get(position)
        if declared.startswith("!tosa.shape") and data is not None:
            values = f"dense<{[int(size) for size in data] or ''}> : tensor<{len(data)}xindex>"
            lines.append(f'%v{position} = "tosa.const_shape"() <{{values = {values}}}> : () -> {declared}')
        elif declared.startswith("tensor<1x") and data is not None and len(data) == 1:
            number = f"{data[0]:.6e}" if "f" in declared else int(data[0])
            values = f"dense<{number}> : {declared}"
            lines.append(f'%v{position} = "tosa.const"() <{{values = {values}}}> : () -> {declared}')
        else:
            arguments.append(f"%v{position}: {declared}")
    operands = ", ".join(f"%v{position}" for position in range(len(types)))
    results = "%r, %s" if result.startswith("(") else "%r"
    lines.append(f"{results} = {name}({operands}){attributes} : ({operand_types}) -> {result}")
    lines.append(f"return {results} : {result.strip('()')}")
    return "\n".join([f"func.func @main({', '.join(arguments)}) -> {result} {{", *lines, "}\n"])


def judge(folder):
    verifier = VerifierLibrary(LIBRARIES / "libtosa_reference_verify_lib.so")
    tests = sorted(path.parent for path in Path(folder).glob("*/*/actual.npz"))
    print(json.dumps({test.name: _conforms(test, verifier) for test in tests}))


def _conforms(test, verifier):
    """Integers must equal the reference model's. Arm's verifier holds floats to the spec's tolerance."""
    description, actuals = (
        json.loads((test / "desc.json").read_text()),
        [*np.load(test / "actual.npz").values()],
    )
    command = [PACKAGE / "bin/tosa_reference_model", f"--test_desc={test / 'desc.json'}"]
    is_float = actuals[0].dtype.kind == "f"
    subprocess.run([*command, f"--precise_mode={int(is_float)}"], capture_output=True, check=True)

    def conforms(name, file, actual):
        expected = np.load(test / file)
        if not is_float:
            return np.array_equal(actual, expected)
        compliance = description["meta"]["compliance"]
        if packed := PACKED.get(compliance["tensors"][name]["data_type"]):
            rounded = actual.astype(packed)
            if not np.array_equal(rounded.astype(np.float32), actual, equal_nan=True):
                return False
            actual = rounded.view(f"V{rounded.itemsize}")
        bounds = test / f"bounds_{file}"
        return verifier.verify_data(
            name, compliance, actual, expected, np.load(bounds) if bounds.exists() else None
        )

    return all(
        conforms(*each)
        for each in zip(description["ofm_name"], description["ofm_file"], actuals, strict=True)
    )


if __name__ == "__main__":
    {"generate": generate, "sample": sample, "judge": judge}[sys.argv[1]](*sys.argv[2:])
