"""Frozen results, each of which can show itself."""
