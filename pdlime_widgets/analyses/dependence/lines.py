"""MOVED"""

from pdlime_widgets.analyses.dependence.partial_dependence import curve_for_lines  # noqa: F401
