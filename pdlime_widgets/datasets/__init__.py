"""The bundled example data. Nothing is downloaded."""

from pdlime_widgets.datasets.tables import load_churn, load_penguins

__all__ = ["load_churn", "load_penguins"]
