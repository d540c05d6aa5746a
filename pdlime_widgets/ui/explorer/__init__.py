"""The linked view of a whole model."""
