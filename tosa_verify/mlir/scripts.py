"""Scripts of MLIR's `transform` dialect, which is the only way to ask `mlir-opt` for tiles of given sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

Script = Literal["tile_using_for", "tile_using_forall", "pack"]
_HANDLE = "!transform.any_op"


def _step(script: Script, sizes: Sequence[int]) -> str:
    if script == "pack":
        return f"transform.structured.pack %op packed_sizes = {list(sizes)} : ({_HANDLE}) -> {_HANDLE}"
    loops = sum(map(bool, sizes)) if script == "tile_using_for" else 1
    handles = ", ".join([_HANDLE] * (1 + loops))
    return f"transform.structured.{script} %op tile_sizes {list(sizes)} : ({_HANDLE}) -> ({handles})"


def with_script(module: str, script: Script, sizes: Sequence[int]) -> str:
    """The module, with a script that tiles its one Linalg op. There is a size for each loop; 0 leaves it whole."""
    steps = [
        f'%op = transform.structured.match ops{{["linalg.generic"]}} in %root : ({_HANDLE}) -> {_HANDLE}',
        *([_step(script, sizes)] if any(sizes) else []),
        "transform.yield",
    ]
    lines = [
        module.rstrip().removesuffix("}").rstrip(),
        "  module attributes {transform.with_named_sequence} {",
        f"    transform.named_sequence @__transform_main(%root: {_HANDLE} {{transform.readonly}}) {{",
        *(f"      {step}" for step in steps),
        "    }",
        "  }",
        "}",
    ]
    return "\n".join(lines) + "\n"
