"""Decides whether one graph may replace another: obligations, their solver, and counterexamples."""
