"""Counterfactuals: the fewest and smallest changes to a row that take the model to a goal.

`search.py` states the problem and holds the whole algorithm. `finder.py` runs it for a row, has the
model confirm the answers, and builds the result.
"""
