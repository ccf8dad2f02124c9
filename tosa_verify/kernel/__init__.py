"""The trusted rules of a proof. A rule checks a step that it is handed, and never looks for one.

Start at `rule.py`, which says what a judgement is, and `statements.py`, which lists what one can say. The rules are
listed in docs/proofs.md.
"""
