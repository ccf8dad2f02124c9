"""The executor on what real compilers wrote: labelled pairs, and whole networks."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from tosa_verify.executor import Dense, Pattern, execute, probe
from tosa_verify.ir import IllegalOp, Spec
from tosa_verify.mlir import parse, read

DATA = Path(__file__).parent.parent / "data"
PAIRS = [line.split("\t")[:2] for line in (DATA / "cases/expected.tsv").read_text().splitlines()[1:]]
EXECUTED_PAIRS = [pair for pair in PAIRS if pair[0].startswith(("decompose/", "lower/"))]
DECOMPOSE = "func.func(tosa-optional-decompositions)"
PIPELINES = {"decomposed": DECOMPOSE, "lowered": f"{DECOMPOSE},func.func(tosa-to-linalg-named)"}


def only_function(path):
    (module,) = read(path)
    (graph,) = module.functions.values()
    return graph


def agree(left, right):
    if left.dtype.kind != "f":
        return left.dtype == right.dtype and np.array_equal(left, right)
    return left.shape == right.shape and np.allclose(left, right, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("pair", "verdict"), EXECUTED_PAIRS)
def test_a_pair_differs_exactly_if_real_runs_did(pair, verdict):
    before, after = (only_function(DATA / f"cases/{pair}.{side}.mlir") for side in ("before", "after"))

    def same_on(seed):
        inputs = [Pattern(x.type.element, x.type.shape, seed + i) for i, x in enumerate(before.inputs)]
        arrays = [pattern.array() for pattern in inputs]
        (expected,) = execute(before, arrays, Spec())
        try:
            (actual,) = execute(after, arrays, Spec())
        except IllegalOp:
            return False
        everywhere = tuple(np.indices(actual.shape))
        assert agree(probe(after, inputs, 0, everywhere, Spec()), actual)
        return agree(expected, actual)

    assert all(same_on(seed) for seed in range(0, 40, 10)) == (verdict == "proved")


@pytest.mark.parametrize("stage", ["source", *PIPELINES])
@pytest.mark.parametrize("model", ["mobilenet_v2_int8", "unet_int8", "unet_f32"])
def test_a_network_gives_the_output_of_arms_reference_model(model, stage, tool):
    path = DATA / f"models/{model}.mlir"
    if stage == "source":
        graph = only_function(path)
    else:
        command = [tool("mlir-opt-22"), path, f"--pass-pipeline=builtin.module({PIPELINES[stage]})"]
        text = subprocess.run(
            [*command, "--mlir-print-op-generic"], capture_output=True, text=True, check=True
        )
        (graph,) = parse(text.stdout, model).functions.values()
        assert any(op.name == "linalg.generic" for op in graph.ops) == (stage == "lowered")
    image, expected = (np.load(DATA / f"models/{model}.{part}.npy") for part in ("input", "output"))
    (actual,) = execute(graph, [image], Spec(), strict_types=True)
    assert agree(actual, expected)
    points = np.unravel_index([0, expected.size // 2, expected.size - 1], expected.shape)
    assert agree(probe(graph, [Dense(image)], 0, points, Spec()), expected[points])
