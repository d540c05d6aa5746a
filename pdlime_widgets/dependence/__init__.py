"""Grids, partial dependence, ICE, surfaces, ALE and their diagnostics."""

from pdlime_widgets.dependence.comparison import Comparison
from pdlime_widgets.dependence.engine import PartialDependence

__all__ = ["Comparison", "PartialDependence"]
