"""The fewest and smallest changes to a row that take the model to a goal."""

from pdlime_widgets.counterfactuals.engine import Counterfactuals

__all__ = ["Counterfactuals"]
