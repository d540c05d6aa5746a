"""Traits, controls and bqplot figures. The maths is elsewhere."""
