"""MOVED"""

from pdlime_widgets.data.table import Feature  # noqa: F401
