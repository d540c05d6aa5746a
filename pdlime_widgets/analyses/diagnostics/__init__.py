"""Checks of a model: findings, weak spots, observed outcomes and reversals."""
