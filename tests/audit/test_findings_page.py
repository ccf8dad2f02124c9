"""What docs/findings.md says beyond its reproducers' RUN lines."""

import re
import subprocess
from pathlib import Path

from tosa_verify import check

DOCS = Path(__file__).parents[2] / "docs"
CALLER = """func.func @call() -> i32 {
  %x = arith.constant dense<20> : tensor<1xi8>
  %multiplier = arith.constant dense<1073741824> : tensor<1xi32>
  %result = call @main(%x, %multiplier) : (tensor<1xi8>, tensor<1xi32>) -> tensor<1xi8>
  %first = arith.constant 0 : index
  %element = tensor.extract %result[%first] : tensor<1xi8>
  %wide = arith.extsi %element : i8 to i32
  return %wide : i32
}"""
TO_LLVM = """--pass-pipeline=builtin.module(func.func(tosa-to-arith{include-apply-rescale=true}),
one-shot-bufferize{bufferize-function-boundaries},convert-linalg-to-loops,convert-scf-to-cf,
expand-strided-metadata,lower-affine,convert-to-llvm,reconcile-unrealized-casts)"""


def test_the_command_of_rescale_half_constant_gives_a_wrong_value_on_llvms_runner(tool):
    text = (DOCS / "findings/rescale-half-constant.mlir").read_text()
    lowering = re.search(r"// Command: .* '(.*)'", text)[1]
    text = text.rstrip().removesuffix("}") + CALLER + "}"
    for command in (
        [tool("mlir-opt-22"), lowering],
        [tool("mlir-opt-22"), TO_LLVM],
        [tool("mlir-runner-22"), "-e", "call", "--entry-point-result=i32"],
    ):
        text = subprocess.check_output(command, input=text, text=True)
    assert int(text) != 20  # which wrong value it is depends on what lies next in memory


def test_the_page_counts_its_rows_and_links_every_reproducer():
    page = (DOCS / "findings.md").read_text("utf-8")
    counted = page.split("## Not counted")[0]
    assert f"these {len(re.findall(r'^[|].*[(]findings/', counted, re.MULTILINE))} faults" in page
    assert set(re.findall(r"[(]findings/(.*?)[)]", page)) == {
        file.name for file in DOCS.glob("findings/*.mlir")
    }


def test_a_source_whose_parallel_loop_races_accuses_no_target(tool, tmp_path):
    plain, fused = DOCS / "findings/fuse-accumulates-twice.mlir", tmp_path / "fused.mlir"
    subprocess.run([tool("mlir-opt-22"), plain, "--linalg-fuse-elementwise-ops", "-o", fused], check=True)
    assert check(fused, plain, jobs=1)[0].verdict == "unsupported"
