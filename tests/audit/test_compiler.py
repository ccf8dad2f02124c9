from dataclasses import replace

import pytest

from tosa_verify.auditing.compiler import Compiler
from tosa_verify.generating.builder import Style
from tosa_verify.generating.choices import plainest
from tosa_verify.generating.samples import Step, generate
from tosa_verify.mlir import pipeline_flags, write

PASS = "tosa-to-linalg-named"
FLAGS = pipeline_flags(PASS, 22)


def pool(name, llvm, *open_axes):
    step = Step("tosa.avg_pool2d", {f"{tensor}_{axis}_dynamic": 1 for tensor, axis in open_axes})
    return write(replace(generate([step], plainest, Style()).graph, name=name), llvm)


@pytest.mark.parametrize("llvm", [15, 16, 19, 22])
def test_each_program_of_a_batch_gets_its_own_outcome_and_message(tool, llvm):
    programs = {
        "rejected": pool("rejected", llvm).replace("kernel", "colonel"),
        "ok": pool("ok", llvm),
        "malformed": pool("malformed", llvm, ("input", 0)),
        "refused": pool("refused", llvm, ("input", 3)),
    }
    compiled = Compiler(tool(f"mlir-opt-{llvm}"), llvm, 60).compile(pipeline_flags(PASS, llvm), programs)
    assert {name: each.outcome for name, each in compiled.items()} == {name: name for name in programs}
    assert "kernel" in compiled["rejected"].message
    assert "dynamic size" in compiled["malformed"].message
    assert "failed to legalize" in compiled["refused"].message
    assert "pooling_nhwc_sum" in compiled["ok"].output and "pooling_nhwc_sum" in compiled["malformed"].output


def test_a_crash_is_traced_to_its_program(wrapped):
    opt = wrapped("""if "@p4(" in source: os.abort()""")
    compiled = Compiler(opt, 22, 60).compile(FLAGS, {f"p{n}": pool(f"p{n}", 22) for n in range(9)})
    assert [each.outcome for each in compiled.values()] == ["ok"] * 4 + ["crashed"] + ["ok"] * 4


def test_a_compiler_that_always_hangs_is_not_waited_for_on_every_program(wrapped):
    compiled = Compiler(wrapped("time.sleep(60)"), 22, 0.3).compile(FLAGS, {n: pool(n, 22) for n in "abcd"})
    assert [each.outcome for each in compiled.values()] == ["timed out", "timed out", "skipped", "skipped"]
