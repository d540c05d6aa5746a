"""LIME for texts and lists of tokens."""
