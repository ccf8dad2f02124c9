"""Random graphs of all ops, judged by the plain executor."""
