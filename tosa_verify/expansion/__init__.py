"""Replaces the ops that a dialect defines by what their definitions build."""

from tosa_verify.expansion.expanding import Expanded, expand, expand_problem

__all__ = ["Expanded", "expand", "expand_problem"]
