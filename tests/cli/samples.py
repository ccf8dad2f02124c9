"""Small rules and programs with known verdicts."""

import sys
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("tosa-verify"))
DATA = Path(__file__).parent.parent / "data"

HEADER = "from tosa_verify import rule, tosa\n"


def reversal(name, times, arguments=""):
    """A rule that replaces a tensor by its reversal, `times` over: right where that is even."""
    return f"""
@rule({name!r}, {arguments})
def reversal(r):
    "Reversing changes nothing."
    (n,) = r.sizes("N")
    x = y = r.tensor("x", [n], "i8")
    r.formula("last", n - 1)
    for _ in range({times}):
        y = tosa.reverse(y, axis=0)
    return tosa.reverse(tosa.reverse(x, axis=0), axis=0), y
"""


def reversing(axis, shape="2x3", name="f", element="i8", op="tosa.reverse"):
    kind = f"tensor<{shape}x{element}>"
    return f"""func.func @{name}(%x: {kind}) -> {kind} {{
  %0 = "{op}"(%x) {{axis = {axis} : i32}} : ({kind}) -> {kind} loc("layer 7")
  return %0 : {kind}
}}
"""


def script(path, body):
    """An executable Python script, to stand for a compiler."""
    path.write_text(f"#!{sys.executable}\nimport sys, time\n{body}\n")
    path.chmod(0o755)
    return str(path.resolve())
