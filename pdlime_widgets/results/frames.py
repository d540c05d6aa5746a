"""MOVED"""

from pdlime_widgets.results.base import with_quantity  # noqa: F401
