"""Compares cohorts of rows. `split` says which rows form each, and `predictions` predicts them.

From those, with no further call of the model, `metrics` gives each cohort's means and rates, and
`decisions` counts the rows at any threshold. `gap` splits a difference among the features.
"""
