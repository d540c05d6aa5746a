"""Grids, partial dependence, ICE, surfaces, ALE and their diagnostics."""

from pdlime_widgets.dependence.engine import PartialDependence

__all__ = ["PartialDependence"]
