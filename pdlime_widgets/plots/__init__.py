"""Matplotlib figures from plain arrays."""
