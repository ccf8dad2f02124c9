"""Dialects as values, and the replacement of their ops by what they are defined to compute."""

from tosa_verify.dialects.expanding import Expanded, expand, expand_problem
from tosa_verify.rules.dialect import Definition, Dialect

__all__ = ["Definition", "Dialect", "Expanded", "expand", "expand_problem"]
