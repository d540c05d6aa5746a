"""What stands in for a model whose insides can be read: its trees, its linear terms, its link."""

from pdlime_widgets.routes.ensemble import Ensemble
from pdlime_widgets.routes.linear import Linear
from pdlime_widgets.routes.route import Route
from pdlime_widgets.routes.trees import Trees

__all__ = ["Ensemble", "Linear", "Route", "Trees"]
