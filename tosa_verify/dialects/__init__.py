"""Dialects as values, and the replacement of their ops by what they are defined to compute."""

from tosa_verify.dialects.dialect import Definition, Dialect
from tosa_verify.dialects.expanding import Expanded, expand, expand_problem

__all__ = ["Definition", "Dialect", "Expanded", "expand", "expand_problem"]
