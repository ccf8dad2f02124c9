"""Finds the passes to audit in a build of the compiler."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from tosa_verify.errors import InputError
from tosa_verify.mlir import pipeline_flags, run_opt
from tosa_verify.mlir.passes import NOT_AUDITED, STAGES, Stage
from tosa_verify.mlir.scripts import with_script

_EMPTY = "func.func @main() {\n  return\n}\n"
_LISTED_PASS = re.compile(r"^\s+--(tosa-[\w-]+)\s", re.MULTILINE)


def _unknown(name: str, passes: str) -> Stage:
    """Nothing is known of what it rewrites."""
    return Stage(name, passes, 0.5, thorough=True, folds=True, pairs=1, graphs=400)


def _spellings(passes: str, llvm: int) -> list[list[str]]:
    """The flags that may run it: on each function, or else on the module."""
    if passes.startswith("-"):
        try:
            return [shlex.split(passes)]
        except ValueError as error:
            raise InputError(f"cannot split the flags {passes!r}: {error}") from None
    if passes.startswith("builtin.module("):
        return [[f"--pass-pipeline={passes}"]]
    on_module = passes if llvm < 16 else f"builtin.module({passes})"
    return [pipeline_flags(passes, llvm), [f"--pass-pipeline={on_module}"]]


def in_build(stage: Stage, opt: str, llvm: int, timeout: float) -> Stage | str:
    """The stage with its flags, or what the compiler says if it lacks the pass."""
    complaints = []
    program = with_script(f"module {{\n{_EMPTY}}}", stage.script, [1]) if stage.script else _EMPTY
    for flags in _spellings(stage.passes, llvm):
        result = run_opt(opt, program, flags, timeout)
        if result.outcome != "failed":
            return replace(stage, flags=tuple(flags))
        complaints.append(result.stderr.strip().partition("\n")[0])
    return complaints[0]


def listed_stages(opt: str, timeout: float) -> list[Stage]:
    """Those above, and one for each other TOSA pass in the compiler's `--help`."""
    known = {*(stage.pass_name for stage in STAGES), *NOT_AUDITED}
    listed = dict.fromkeys(_LISTED_PASS.findall(run_opt(opt, "", ["--help"], timeout).output))
    return [*STAGES, *(_unknown(name, name) for name in listed if name not in known)]


def own_stages(pipelines: Sequence[str]) -> list[Stage]:
    """A single pass lends the stage its name."""
    stages: dict[str, Stage] = {}
    for passes in dict.fromkeys(map(str.strip, pipelines)):
        if not passes:
            raise InputError("the pass to audit has no name")
        single = re.fullmatch(r"-*([\w-]+)(\{[^{}]*\})?", passes)
        stage = next((s for s in STAGES if s.passes == passes and not s.script), None)
        stage = stage or _unknown(single[1] if single else "pipeline", passes)
        name = f"{stage.name}-{len(stages) + 1}" if stage.name in stages else stage.name
        stages[name] = replace(stage, name=name)
    return list(stages.values())
