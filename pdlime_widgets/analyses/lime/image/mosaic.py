"""MOVED"""

from pdlime_widgets.analyses.attribution.pixels import as_shown  # noqa: F401
