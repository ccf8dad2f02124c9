"""MLIR text and `mlir-opt`. No other package knows how LLVM's versions differ."""

from tosa_verify.ir import Graph
from tosa_verify.mlir.opt import OptResult, llvm_version, run_opt
from tosa_verify.mlir.pipeline import pipeline_flags, split_pipeline
from tosa_verify.mlir.reader import Module, parse, read
from tosa_verify.mlir.source import Chunk, read_text, split_chunks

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


def write(graph: Graph, llvm: int = 22) -> str:
    """A module that holds `graph`, for the `mlir-opt` of that LLVM. Versions after 22 get 22's text.

    Raises UnsupportedOp for an op that the version cannot express, or that still holds a formula.
    """
    from tosa_verify.mlir.writer import module_text  # a check writes nothing, and should start quickly

    return module_text(graph, llvm)
