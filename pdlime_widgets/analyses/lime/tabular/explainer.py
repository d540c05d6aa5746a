"""MOVED"""

from pdlime_widgets.engines.explainer import TabularExplainer  # noqa: F401
