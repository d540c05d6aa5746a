"""Tree ensembles read into one flat format, and the exact walks over it."""
