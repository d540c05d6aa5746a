"""LIME for tables."""

from pdlime_widgets.lime.tabular.engine import TabularLime

__all__ = ["TabularLime"]
