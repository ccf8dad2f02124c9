"""Tests the prover and a rule together, by asking for proofs of rules with one small thing changed."""
