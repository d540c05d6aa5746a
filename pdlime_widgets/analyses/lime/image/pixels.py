"""MOVED"""

from pdlime_widgets.analyses.attribution.pixels import as_rgb, black_and_white, read_image, shrink  # noqa: F401
