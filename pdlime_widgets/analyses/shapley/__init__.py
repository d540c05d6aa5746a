"""Shapley values. `values` has the formula and the estimators; `tables` applies them to rows."""
