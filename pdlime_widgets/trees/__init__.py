"""Tree ensembles read into one flat format, and the exact walks over it."""

from pdlime_widgets.trees.ensemble import Ensemble
from pdlime_widgets.trees.route import Route

__all__ = ["Ensemble", "Route"]
