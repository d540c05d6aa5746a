"""The parts of the three LIME widgets."""
