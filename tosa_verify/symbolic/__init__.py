"""Formulas over sizes, indices and tensor elements, kept in a polynomial normal form."""
