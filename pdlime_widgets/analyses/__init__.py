"""One package for each method of explaining or checking a model."""
