"""Linalg's named elementwise ops mean what LLVM makes of them."""

import pytest

from tosa_verify import check
from tosa_verify.dialects.linalg.named import ELEMENTWISE_OPS

ON_INTEGERS = ["add", "sub", "mul", "div", "div_unsigned", "max", "min", "select"]
CASES = [
    *((name, "f32") for name in ELEMENTWISE_OPS if name != "linalg.div_unsigned"),
    *((f"linalg.{name}", "i8") for name in ON_INTEGERS),
    *((f"linalg.{name}", "i1") for name in ("add", "mul", "max", "min")),
]


def function(name, element, called="f"):
    kind = f"tensor<2x3x{element}>"
    types = [kind] * ELEMENTWISE_OPS[name][0]
    if name == "linalg.select":
        types[0] = "tensor<2x3xi1>"
    names = [f"%a{n}" for n in range(len(types))]
    return f"""func.func @{called}({", ".join(map(": ".join, zip(names, types, strict=True)))}) -> {kind} {{
      %e = tensor.empty() : {kind}
      %r = {name} ins({", ".join(names)} : {", ".join(types)}) outs(%e : {kind}) -> {kind}
      return %r : {kind}
    }}\n"""


@pytest.mark.parametrize("printing", [[], ["--mlir-print-op-generic"]])
@pytest.mark.parametrize("flags", [[], ["--linalg-generalize-named-ops"]])
def test_each_equals_its_generic(tool, tmp_path, flags, printing):
    path = tmp_path / "named.mlir"
    path.write_text("".join(function(*case, called=f"f{n}") for n, case in enumerate(CASES)))
    report = check(path, opt=tool("mlir-opt-22"), flags=[*flags, *printing], jobs=1)
    assert [case for case, result in zip(CASES, report, strict=True) if result.verdict != "proved"] == []


def test_another_op_is_refuted(tmp_path):
    for name in ("max", "min"):
        (tmp_path / name).write_text(function(f"linalg.{name}", "i8"))
    assert check(tmp_path / "max", tmp_path / "min", jobs=1)[0].verdict == "refuted"
