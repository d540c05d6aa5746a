"""The fewest and smallest changes to a row that take the model to a goal."""
