"""MOVED"""

from pdlime_widgets.analyses.attribution.method import Evidence  # noqa: F401
from pdlime_widgets.engines.explainer import Explainer  # noqa: F401
