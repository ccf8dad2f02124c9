"""Proves TOSA compiler rewrites right, or shows the smallest input on which they are wrong."""
