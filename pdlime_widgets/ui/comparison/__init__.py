"""The Explorer for several models."""
