"""MOVED"""

from pdlime_widgets.analyses.attribution.instance_sets import Images, Texts, as_line  # noqa: F401
