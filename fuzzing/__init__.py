"""Holds the verdicts of `check` on random pairs against judges that share nothing with the prover."""
