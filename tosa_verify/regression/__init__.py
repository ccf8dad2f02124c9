"""Counterexamples as folders of files, and their replay. Nothing here imports a solver."""
