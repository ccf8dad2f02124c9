"""Writes docs/ops.md from the ops' declarations: `python docs/generate_ops.py`."""

from __future__ import annotations

from pathlib import Path

from tosa_verify.dialects import BUILT_IN
from tosa_verify.ir.opdefs import Elements, OpDef, Port
from tosa_verify.mlir.versions import NAMED_LINALG, PACKING, SOFTMAX

PAGE = Path(__file__).with_name("ops.md")
_INTRODUCTION = """\
# Supported ops

<!-- Written by generate_ops.py. Change that script, not this page. -->

These ops are understood in each LLVM version's [spelling](mlir.md), within [the prover's limits](checking.md#limits).
Any other op or attribute is `unsupported`, unless a pass left it alone or you [define the op](dialects.md).

| Notation | Meaning |
|---|---|
| `input`:4, `input`:1+ | The operand has rank 4, or at least 1. |
| `inputs`... | Any number of operands; for TOSA at level 8K, at most 64. |
| [`local_bound`] | The attribute is optional. |
| ints, floats, fp8 | `i8` `i16` `i32`; `f16` `bf16` `f32`; `f8E4M3FN` `f8E5M2`. |
| `i8/i32` | The specification allows these types for the values named before the colon. |
| `i32` `i64`; ints | For an op of TOSA 1.1: the types of each of those values. Not every combination is allowed. |

An op is illegal if its types disagree with each other, or if every version of MLIR's verifier rejects it. LLVM
also accepts TOSA ops on types outside the specification's tables, such as an `add` of i8. `check` takes those in a
source, but refutes a pass that brings them into a program which had none. `run` refuses them. `--any-types` allows
both.
"""
_HEADINGS = ("Ops", "Operands", "Attributes", "Element types")
_GROUPS = {"ints": "`i8` `i16` `i32`", "floats": "`f16` `bf16` `f32`", "fp8": "`f8E4M3FN` `f8E5M2`"}
# The reader's own mark for an old LLVM's broadcasting, which no user writes.
_INTERNAL = {"broadcast_ranks"}
_SECTIONS = (
    ("TOSA", "tosa"),
    ("New in [TOSA 1.1](tosa-1.1.md)", "1.1"),
    ("Tensor", "tensor"),
    ("Scalars, and each element of tensors", "arith math ub"),
    ("Control flow and casts", "scf cf builtin"),
    ("Linalg", "linalg"),
)


def _port(port: Port) -> str:
    lowest, highest = port.ranks
    rank = f":{lowest}" if lowest == highest else f":{lowest}+" if lowest else ""
    rank = ":shape" if port.elements is Elements.SIZE else rank
    return f"`{port.name}`{rank}{'...' * port.variadic}"


def _types(opdef: OpDef) -> str:
    table = opdef.table
    if table is None:
        ends = [ports[0].elements for ports in (opdef.operands, opdef.results) if ports and ports[0].variable]
        return " to ".join(each.value for each in dict.fromkeys(ends) if each is not Elements.ANY)
    if not table.binding:
        return "any"
    names = {each.variable: name for name, each in opdef.attributes.items()}
    names |= {port.variable: port.name for port in reversed((*opdef.operands, *opdef.results))}
    head = "/".join(names[variable] for variable in table.variables) + ": " if table.variables[1:] else ""
    if BUILT_IN[opdef.name].since:
        columns = (
            " ".join(f"`{name}`" for name in dict.fromkeys(each)) for each in zip(*table.rows, strict=True)
        )
        rows = "; ".join(columns)
    else:
        rows = " ".join(f"`{'/'.join(row)}`" for row in table.rows)
    for group, members in _GROUPS.items():
        rows = rows.replace(members, group)
    return head + rows


def _cells(opdef: OpDef) -> tuple[str, str, str]:
    written = {name: each for name, each in opdef.attributes.items() if name not in _INTERNAL}
    attributes = (f"`{name}`" if each.required else f"[`{name}`]" for name, each in written.items())
    return " ".join(map(_port, opdef.operands)), " ".join(attributes), _types(opdef)


def _names(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(rows: list[tuple[str, ...]]) -> list[str]:
    used = [column for column in range(len(_HEADINGS)) if any(row[column] for row in rows)]
    head, *body = (f"| {' | '.join(row[column] for column in used)} |" for row in (_HEADINGS, *rows))
    return [head, "|---" * len(used) + "|", *body]


def page() -> str:
    lines = _INTRODUCTION.splitlines()
    for title, dialects in _SECTIONS:
        alike: dict[tuple[str, str, str], list[str]] = {}
        for name in sorted(BUILT_IN):
            if (BUILT_IN[name].since or name.partition(".")[0]) in dialects.split():
                alike.setdefault(_cells(BUILT_IN[name]), []).append(name)
        lines += ["", f"## {title}", "", *_table([(_names(names), *cells) for cells, names in alike.items()])]
    named = sorted([*NAMED_LINALG, "linalg.map", "linalg.reduce"])
    lines += [
        "",
        f"Each of these is read as a `linalg.generic`: {_names(named)}.",
        "",
        f"Each of these is read as the ops that pad, reshape, transpose and slice: {_names(list(PACKING))}.",
        "",
        f"`{SOFTMAX}` on tensors is read as a maximum, `exp(x - maximum)`, a sum and a division.",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
