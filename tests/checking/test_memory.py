"""Memory follows one stage's weights, and running out of it is a clear error."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from tests.cli.samples import reversing, script
from tosa_verify import check
from tosa_verify.workers import keeping_partial_results

COUNT = 1 << 19
KIND = f"tensor<{COUNT}xi8>"
# Each pass rewrites the first four bytes of the constant, of which the function returns only the last.
REWRITES = """import re, sys
text, name = sys.stdin.read(), sys.argv[1].lstrip("-")
if name == "stop":
    import os, time; os.kill(os.getppid(), 2); time.sleep(30)
if name.startswith("wrong"):
    text = re.sub('..">', 'FF">', text)
print(text.replace(text[text.find('"0x') :][:11], '"0x' + name[-4:].encode().hex()))
"""


@pytest.fixture
def pipeline(tmp_path, monkeypatch):
    """Checks the passes of these names one by one, each as a batch of its own."""
    monkeypatch.setattr("tosa_verify.checking.backlog._BATCH_BYTES", COUNT)
    (path := tmp_path / "model.mlir").write_text(f"""func.func @f() -> tensor<1xi8> {{
      %c = arith.constant dense<"0x{np.random.default_rng(0).bytes(COUNT - 1).hex()}00"> : {KIND}
      %r = tensor.extract_slice %c[{COUNT - 1}] [1] [1] : {KIND} to tensor<1xi8>
      return %r : tensor<1xi8>
    }}""")
    opt = script(tmp_path / "opt", REWRITES)
    return lambda *names: check(path, opt=opt, flags=[f"--{name}" for name in names], each_pass=True, jobs=1)


def test_more_passes_take_no_more_memory(pipeline):
    peaks = []
    for count in (3, 7):
        tracemalloc.start()
        report = pipeline(*(f"pass{n}" for n in range(count)))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert report[0].verdict == "proved"
    assert peaks[1] < peaks[0] + COUNT


def test_a_fault_in_an_early_batch_is_reported_with_its_line(pipeline):
    (result,) = pipeline("pass0", "wrong1", "pass2")
    assert (result.verdict, result.stage) == ("refuted", "--wrong1")
    assert result.counterexample.replacement_location.text


@pytest.mark.parametrize(("first", "verdict"), [("pass0", "unknown"), ("wrong0", "refuted")])
def test_an_interrupted_pipeline_keeps_a_fault_and_is_never_proved(pipeline, first, verdict):
    with keeping_partial_results():
        report = pipeline(first, "stop", "pass2")
    assert report.interrupted and report[0].verdict == verdict


def limited(kilobytes, *arguments, **environment):
    command = ["sh", "-c", f'ulimit -v {kilobytes} && exec "$@"', "sh", sys.executable, "-m", "tosa_verify"]
    return subprocess.run(
        [*command, *arguments], capture_output=True, text=True, env=os.environ | environment, timeout=60
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_a_small_check_runs_in_a_gigabyte_of_address_space(tmp_path):
    for axis in (0, 1):
        (tmp_path / f"{axis}.mlir").write_text(reversing(axis))
    run = limited(1_000_000, "check", tmp_path / "0.mlir", tmp_path / "1.mlir", OPENBLAS_NUM_THREADS="64")
    assert run.returncode == 1 and "refuted" in run.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_running_out_of_memory_while_reading_is_a_clear_error(tmp_path):
    with open(path := tmp_path / "huge.mlir", "wb") as file:
        file.truncate(1 << 29)  # a sparse file
    run = limited(300_000, "check", path, path)
    assert run.returncode == 2 and "ran out of memory" in run.stderr and "Traceback" not in run.stderr
