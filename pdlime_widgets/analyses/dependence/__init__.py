"""Partial dependence, ICE lines, surfaces, accumulated local effects and interactions."""
