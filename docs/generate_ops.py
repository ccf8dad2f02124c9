"""Writes docs/ops.md from the tables in the code: `python docs/generate_ops.py`."""

from __future__ import annotations

from pathlib import Path

from tosa_verify.executor import EXECUTED_OPS
from tosa_verify.ir.linalg import NAMED_OPS
from tosa_verify.ir.opdefs import OPDEFS
from tosa_verify.ops import SEMANTICS, SHAPE_ONLY

PAGE = Path(__file__).with_name("ops.md")
_INTRODUCTION = """\
# Supported ops

<!-- Written by generate_ops.py. Change that script, not this page. -->

Every op below is **read**: its operands and attributes are understood in each LLVM version's spelling (see
[mlir.md](mlir.md)). Any other op or attribute is never given a meaning.

| Column | Meaning |
|---|---|
| Proved: yes | The prover knows when the op is legal, its shape and its elements. |
| Proved: shape | The prover knows its shape, but not its elements. |
| Executed | `tosa-verify run` and the replay of a counterexample compute it. |
| Attributes | Those that are understood, with the optional ones in brackets. |

`check` needs no meaning for an op that a pass left alone. Limits on the ops that are proved:

- Float functions such as `exp` and `abs`, casts from float to integer, bitwise ops wider than `i1` and rounding
  shifts are known only to give equal results on equal operands.
- An integer division by a tensor element that may be zero is `unsupported`.
- A Linalg reduction must be a sum, a maximum or a minimum.
"""


def _table(title: str, last_column: str, rows: list[tuple[str, str, bool, str]]) -> list[str]:
    header = ["", f"## {title}", "", f"| Op | Proved | Executed | {last_column} |", "|---|---|---|---|"]
    return header + [
        f"| `{op}` | {proved} | {'yes' if run else 'no'} | {last} |" for op, proved, run, last in rows
    ]


def _row(op: str) -> tuple[str, str, bool, str]:
    signature = OPDEFS[op]
    names = [f"`{name}`" if each.required else f"[`{name}`]" for name, each in signature.attributes.items()]
    proved = "shape" if op in SHAPE_ONLY else "yes" if op in SEMANTICS else "no"
    return op, proved, op in EXECUTED_OPS, " ".join(names)


def page() -> str:
    lines = _INTRODUCTION.splitlines()
    for title, dialects in (
        ("TOSA", "tosa"),
        ("Tensor", "tensor"),
        ("Scalars", "arith math"),
        ("Linalg", "linalg"),
        ("Control flow and casts", "scf cf builtin"),
    ):
        ops = sorted(op for op in OPDEFS if op.partition(".")[0] in dialects.split())
        lines += _table(title, "Attributes", list(map(_row, ops)))
    _, proved, run, _ = _row("linalg.generic")
    named = [
        (op, proved if form.signed else "no", run, "[`strides`] [`dilations`]" if form.windows else "")
        for op, form in NAMED_OPS.items()
    ]
    named += [
        ("linalg.broadcast", proved, run, "`dimensions`"),
        ("linalg.transpose", proved, run, "`permutation`"),
    ]
    lines += _table("Named Linalg ops, each read as a `linalg.generic`", "Attributes", sorted(named))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
