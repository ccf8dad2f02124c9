"""Finds where one build of `mlir-opt` is wrong, and where the catalogue no longer describes it."""
