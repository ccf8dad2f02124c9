"""Proves a rule again at small concrete sizes, with none of the prover's simplification."""
