"""Formulas over sizes and indices, kept in a polynomial normal form."""
