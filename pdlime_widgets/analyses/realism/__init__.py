"""Keeps synthetic rows like real rows, and measures where they are not."""
