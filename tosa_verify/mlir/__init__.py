"""MLIR text and `mlir-opt`. No other package knows how LLVM's versions differ."""

from tosa_verify.mlir.reader import Module, parse, read
from tosa_verify.mlir.source import Chunk, read_text, split_chunks

__all__ = ["Chunk", "Module", "parse", "read", "read_text", "split_chunks"]
