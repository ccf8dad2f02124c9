"""The pass flags of `mlir-opt`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tosa_verify.errors import InputError

# Options of the driver. Nothing in a flag's form tells a pass from an option, so any other flag is a pass.
_WITH_VALUE = (
    "pass-pipeline|p|o|load-pass-plugin|load-dialect-plugin|irdl-file|debug-only|log-actions-to"
    "|output-split-marker|mlir-elide-elementsattrs-if-larger|mlir-elide-resource-strings-if-larger"
    "|mlir-print-elementsattrs-with-hex-if-larger|mlir-pass-pipeline-crash-reproducer"
    "|mlir-print-ir-after|mlir-print-ir-before|mlir-print-ir-tree-dir|mlir-diagnostic-verbosity-level"
)
_OPTION = (
    rf"{_WITH_VALUE}|mlir-.*|allow-unregistered-dialect|verify-(?:each|diagnostics|roundtrip)"
    r"|split-input-file|no-implicit-module|dump-pass-pipeline|emit-bytecode.*|color|debug|stats"
    r"|disable-(?:auto-upgrade-debug-info|i2p-p2i-opt|symbolication)|remarks?-.*"
)
_LOADS_SCRIPTS, _RUNS_SCRIPTS = "transform-preload-library", "transform-interpreter"
_PIPELINE_TOKEN = r"""\s*+("[^"]*+"|'[^']*+'|[^\s(){},"']++|\S)"""


def pipeline_flags(pass_name: str, llvm: int) -> list[str]:
    """The flags that run one pass, which may carry `{options}`, on each function."""
    nested = f"func.func({pass_name})"
    return [f"--pass-pipeline={nested if llvm < 16 else f'builtin.module({nested})'}"]


def dialect_flags(flags: Sequence[str]) -> list[str]:
    """Those of `flags` that the compiler needs merely to read a program."""
    needed = []
    for flag, following in zip(flags, [*flags[1:], ""], strict=False):
        name, equals, _ = flag.lstrip("-").partition("=")
        if name in ("allow-unregistered-dialect", "load-dialect-plugin", "irdl-file"):
            needed += [flag] if equals or not re.fullmatch(_WITH_VALUE, name) else [flag, following]
    return needed


def split_pipeline(flags: Sequence[str]) -> list[list[str]]:
    """For each pass in turn, the flags that run it alone: the pass first, then every other option."""
    passes: list[str] = []
    options: list[str] = []
    remaining = iter(flags)
    for flag in remaining:
        name, equals, value = flag.lstrip("-").partition("=")
        words = [flag]
        if not equals and re.fullmatch(_WITH_VALUE, name):
            value = next(remaining, "")
            words.append(value)
        if not flag.startswith("-"):  # the value of an option that is not listed above
            options.append(flag)
        elif name in ("pass-pipeline", "p"):
            passes += [f"--pass-pipeline={single}" for single in _single_passes(value)]
        elif not name or re.fullmatch(_OPTION, name):
            options += words
        else:
            passes.append(flag)
    return [[*stage, *options] for stage in _with_their_libraries(passes)]


def _with_their_libraries(passes: Sequence[str]) -> Iterator[list[str]]:
    """A pass that loads transform scripts changes no program, and must run together with each that interprets them."""
    loaders: list[str] = []
    for single in passes:
        if _LOADS_SCRIPTS in single:
            loaders.append(single)
        elif _RUNS_SCRIPTS not in single:
            yield [single]
        elif single.startswith("--pass-pipeline="):
            anchor, _, rest = single.partition("(")
            yield [f"{anchor}({''.join(each.partition('(')[2][:-1] + ',' for each in loaders)}{rest}"]
        else:
            yield [*loaders, single]


def _single_passes(pipeline: str) -> Iterator[str]:
    """`a(b, c(d))` gives `a(b)` and `a(c(d))`."""
    anchors: list[str] = []
    start = braces = 0
    for found in re.finditer(_PIPELINE_TOKEN, pipeline + ","):
        mark = found[1]
        braces += (mark == "{") - (mark == "}")
        if braces or mark not in ("(", ")", ","):
            continue
        name, start = pipeline[start : found.start(1)].strip(), found.end()
        if mark == "(":
            anchors.append(name)
        elif name:
            yield "(".join([*anchors, name]) + ")" * len(anchors)
        if mark == ")":
            if not anchors:
                break
            anchors.pop()
    if anchors or braces or start <= len(pipeline):
        raise InputError(f"the brackets of this pass pipeline do not balance: {pipeline}")
