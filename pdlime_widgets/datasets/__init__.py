"""The bundled example data. Nothing is downloaded."""

from pdlime_widgets.datasets.synthetic import make_api_traces, make_credit, make_reviews
from pdlime_widgets.datasets.tables import load_churn, load_penguins

__all__ = ["load_churn", "load_penguins", "make_api_traces", "make_credit", "make_reviews"]
