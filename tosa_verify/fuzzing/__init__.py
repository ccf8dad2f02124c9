"""Holds the verdicts of `check` against execution, on random programs and changed copies of them."""
