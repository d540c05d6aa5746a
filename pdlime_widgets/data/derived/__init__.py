"""Columns that are computed from other columns, such as a square, a ratio or a lookup.

The model is treated as a function of the source columns: every synthetic row has its derived
columns computed again before the model sees it. ``columns`` does that. ``declared`` reads the
functions that a user gives, and ``search`` finds them in X with the help of ``formulas``.
"""
