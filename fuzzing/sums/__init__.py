"""Rewrites around short sums, judged by listing every result that each program may give."""
