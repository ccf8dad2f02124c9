"""Decides conditions with an SMT solver."""
