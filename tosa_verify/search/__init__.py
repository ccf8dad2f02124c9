"""Looks for a proof that one graph may replace another, or for a counterexample.

No step of a proof here is trusted. The kernel checks each one, and the executor replays each counterexample, so a bad
guess can only cost time or lead to `unknown`. `kernel/__init__.py` defines the words that both packages use.

Read `engine.py` first, which turns a problem into a verdict. `cutting.py` then splits a long function into small
proofs, `proof.py` keeps the judgements, and `comparison.py` proves two elements equal.
"""
