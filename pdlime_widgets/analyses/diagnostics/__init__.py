"""Checks of a model: regions, weak spots, leaks, observed outcomes and monotonicity.

`findings.py` collects the most notable results of these checks, and `wording.py` words them.
"""
