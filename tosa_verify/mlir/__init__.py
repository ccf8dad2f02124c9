"""MLIR text and `mlir-opt`. No other package knows how LLVM's versions differ."""

from tosa_verify.mlir.opt import OptResult, llvm_version, run_opt
from tosa_verify.mlir.pipeline import pipeline_flags, split_pipeline
from tosa_verify.mlir.reader import Module, parse, read
from tosa_verify.mlir.source import Chunk, read_text, split_chunks
from tosa_verify.mlir.writer import write

__all__ = [
    "Chunk",
    "Module",
    "OptResult",
    "llvm_version",
    "parse",
    "pipeline_flags",
    "read",
    "read_text",
    "run_opt",
    "split_chunks",
    "split_pipeline",
    "write",
]
