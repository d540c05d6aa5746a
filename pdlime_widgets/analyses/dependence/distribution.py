"""MOVED"""

from pdlime_widgets.analyses.dependence.grids import Distribution  # noqa: F401
