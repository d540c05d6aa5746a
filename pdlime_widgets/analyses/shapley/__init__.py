"""Shapley values: weights that add up from the mean prediction to an instance's own."""
