"""What TOSA 1.1 adds, on tests that Arm's generator makes now, against Arm's reference model and verifier.

ARM_TESTS_WIDE=1 runs all of a wider sweep, with the products and the new types of the older ops.
"""

import json
import os
from collections import Counter
from math import prod

import numpy as np

from tests.executor.test_arm import arm, load  # noqa: F401  (a fixture)
from tosa_verify.ir import microscaling
from tosa_verify.mlir import read
from tosa_verify.running import run

QUICK = [
    r"--no-special-tests --target-rank 1 3 4 --filter "
    r"(dim|\w+_shape|\w+_adaptive|matmul_t|row_gather\w*|(cast_\w+|reshape)_block_scaled\w*)$"
]
WIDE = [
    *QUICK,
    "--no-special-tests --target-rank 2 --filter (cast|slice|transpose|reverse|concat|tile|reshape|identity)$",
    "--target-rank 2 --filter cast_(to|from)_block_scaled$",
    "--no-special-tests --target-dtype int64 --target-rank 2 3 --filter (?!argmin|cond_if|while).*",
    "--no-special-tests --target-shape 4,40,64 --filter matmul(_t(_block_scaled)?)?$",
    "--no-special-tests --target-shape 1,19,17,32 --filter (conv2d_block_scaled|avg_pool2d_adaptive)",
    "--no-special-tests --target-shape 1,19,17,32 --target-dtype fp8e4m3 bs32_fp8ue8m0_mxint8 --filter conv2d$",
]


def unpacked(path, name, count):
    """Arm packs the bits of narrow values, the first into the lowest."""
    table = microscaling.values_by_code(name)
    width = len(table).bit_length() - 1
    bits = np.unpackbits(np.load(path).view(np.uint8).ravel(), bitorder="little")[: count * width]
    return table[bits.reshape(count, width) @ (1 << np.arange(width))]


def array_in(path, declared):
    element, count = declared.element, prod(declared.shape)
    if not microscaling.is_microscaling(element):
        return load(path, element)
    values = unpacked(path, microscaling.value_type(element) or element.name, count)
    if microscaling.value_type(element):
        scales = unpacked(path.with_stem(f"{path.stem}_scale"), microscaling.SCALE, count // 32)
        values = values * scales.repeat(32)
    return values.reshape(declared.shape)


def test_results_conform(arm, tmp_path):  # noqa: F811
    is_wide = bool(os.environ.get("ARM_TESTS_WIDE"))
    arm(
        "sample",
        tmp_path,
        os.environ.get("ARM_TESTS_SEED", "1"),
        "1" if is_wide else "9",
        *(WIDE if is_wide else QUICK),
    )
    tests, differing = sorted(path.parent for path in tmp_path.glob("*/*/test.mlir")), []
    for test in tests:
        about, graph = (
            json.loads((test / "desc.json").read_text()),
            read(test / "test.mlir")[0].functions["main"],
        )
        inputs = [array_in(test / f, x.type) for f, x in zip(about["ifm_file"], graph.inputs, strict=True)]
        results = run(test / "test.mlir", inputs)
        if not any(microscaling.is_microscaling(each.type.element) for each in graph.outputs):
            np.savez(test / "actual.npz", *results)
            continue
        for file, value, result in zip(about["ofm_file"], graph.outputs, results, strict=True):
            if not np.array_equal(result, array_in(test / file, value.type), equal_nan=True):
                differing.append(test.name)
    verdicts = json.loads(arm("judge", tmp_path).splitlines()[-1])
    print(len(tests), Counter(test.parent.name for test in tests))
    assert len(tests) >= 30
    assert [*differing, *(name for name, conforms in verdicts.items() if not conforms)] == []
