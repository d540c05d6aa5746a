"""MOVED"""

from pdlime_widgets.analyses.attribution.summary import summary_steps  # noqa: F401
