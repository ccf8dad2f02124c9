"""LLVM's passes on TOSA and on Linalg, and which programs an audit gives to each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tosa_verify.mlir.scripts import Script

# These rewrite no op that can be generated, or only run passes that are audited one by one.
NOT_AUDITED = (
    *("tosa-attach-target", "tosa-test-quant-utils", "tosa-to-linalg-pipeline", "tosa-to-mlprogram"),
    "tosa-validate",
)


@dataclass(frozen=True, slots=True)
class Stage:
    """`passes` as the user would name them, and the `flags` that run them in the build.

    `effort` scales the number of cases for one op. A `thorough` stage spends it even on an op that the first
    cases leave alone. `pairs` and `graphs` are numbers of cases, for each pair of ops and for random graphs.
    `around` is an op that is also put on both sides of each other one. `ops`, if given, replace those of TOSA.
    `families` are those of the catalogue's rules for the pass. One that `folds` looks at the values of
    constants. One that `infers` gets results of open sizes.
    One that `narrows` a type to another is right only for values that both hold. One that `drops_signs` may
    change the signedness of a function's arguments and results. Only one that `mixes_ranks` gets operands of
    unlike rank, since the other passes count on it to have run. One with a `script` runs that transform, with
    tile sizes that each program draws.
    """

    name: str
    passes: str
    effort: float = 1.0
    thorough: bool = False
    pairs: int = 0
    graphs: int = 0
    around: str | None = None
    ops: tuple[str, ...] = ()
    elements: tuple[str, ...] | None = None
    families: tuple[str, ...] = ()
    folds: bool = False
    infers: bool = False
    narrows: tuple[str, str] | None = None
    drops_signs: bool = False
    mixes_ranks: bool = False
    script: Script | None = None
    flags: tuple[str, ...] = ()

    @property
    def pass_name(self) -> str:
        return self.script or self.passes.partition("{")[0]


_REDUCTIONS = tuple(f"tosa.reduce_{name}" for name in ("all", "any", "max", "min", "product", "sum"))
_SCALE = ("tosa.apply_scale",)
_MOVES = ("linalg.broadcast", "linalg.copy", "linalg.transpose")
_NESTS = ("linalg.generic", "linalg.matmul", "linalg.conv_2d_nhwc_hwcf", "linalg.pooling_nhwc_max")
# The passes after the lowering take floats and integers alike, so a few types are enough.
_FEW_TYPES = ("f32", "f16", "i32", "i8")
_INTERPRETER = "builtin.module(transform-interpreter)"
# The first two lower the TOSA ops with which a generated program writes its constants.
_BUFFERIZE = "func.func(tosa-to-arith,tosa-to-tensor),one-shot-bufferize{bufferize-function-boundaries}"


def _after_linalg(name: str, passes: str, ops: tuple[str, ...], **traits: Any) -> Stage:
    return Stage(name, passes, 0.3, ops=ops, elements=_FEW_TYPES, **traits)


FOLDING = Stage(
    "canonicalize", "canonicalize", thorough=True, folds=True, pairs=2, graphs=600, families=("canonicalize",)
)
STAGES = (
    FOLDING,
    Stage("fold", "tosa-layerwise-constant-fold", effort=1.5, folds=True, graphs=200),
    Stage(
        "fold-aggressive",
        "tosa-layerwise-constant-fold{aggressive-reduce-constant=true}",
        0.5,
        ops=_REDUCTIONS,
    ),
    Stage("transposes", "tosa-reduce-transposes", graphs=600, around="tosa.transpose"),
    Stage("broadcastable", "tosa-make-broadcastable", 0.3, mixes_ranks=True),
    Stage("shape", "tosa-infer-shapes", 0.3, pairs=1, graphs=200, families=("shape",), infers=True),
    Stage("decompose", "tosa-optional-decompositions", 0.8, families=("decompose", "transpose_conv2d")),
    Stage("narrow-i64", "tosa-narrow-i64-to-i32", 0.2, elements=("i64",), narrows=("i64", "i32")),
    Stage("narrow-f64", "tosa-narrow-f64-to-f32", 0.2, elements=("f64",), narrows=("f64", "f32")),
    Stage(
        "signless", "tosa-convert-integer-type-to-signless", 0.1, elements=("ui8", "ui16"), drops_signs=True
    ),
    Stage("constants", "tosa-arith-const-to-tosa-const", ops=("arith.constant",)),
    Stage("linalg", "tosa-to-linalg-named", 0.6, families=("linalg",)),
    Stage(
        "linalg-hwcf",
        "tosa-to-linalg-named{prefer-conv2d-kernel-layout-hwcf=true}",
        0.2,
        ops=("tosa.conv2d",),
        families=("linalg",),
    ),
    Stage("generic", "tosa-to-linalg", 0.7),
    Stage("tensor", "tosa-to-tensor", 2.0),
    Stage("arith", "tosa-to-arith{include-apply-rescale=true}", ops=("tosa.const", *_SCALE)),
    Stage("arith-32", "tosa-to-arith{include-apply-rescale=true use-32-bit=true}", ops=_SCALE),
    Stage("scf", "tosa-to-scf"),
    _after_linalg(
        "specialize",
        "linalg-specialize-generic-ops",
        (*_NESTS, *_MOVES, "linalg.batch_matmul", "linalg.fill", "arith.subf", "arith.divf"),
    ),
    _after_linalg("fuse", "linalg-fuse-elementwise-ops", ("linalg.generic", *_MOVES, "arith.subi"), pairs=2),
    _after_linalg("unit-sizes", "linalg-fold-unit-extent-dims", (*_NESTS, *_MOVES, "linalg.index")),
    _after_linalg("tile", _INTERPRETER, (*_NESTS, "linalg.index"), script="tile_using_for"),
    _after_linalg("tile-forall", _INTERPRETER, _MOVES, script="tile_using_forall"),
    _after_linalg(
        "pack", _INTERPRETER, ("linalg.generic", "linalg.matmul", "linalg.transpose"), script="pack"
    ),
    _after_linalg(
        "bufferize", f"builtin.module({_BUFFERIZE})", ("linalg.generic", "tensor.pad", "tensor.insert_slice")
    ),
    _after_linalg(
        "loops", f"builtin.module({_BUFFERIZE},convert-linalg-to-loops)", ("linalg.generic", "linalg.matmul")
    ),
)
