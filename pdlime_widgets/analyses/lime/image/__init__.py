"""LIME for images."""
