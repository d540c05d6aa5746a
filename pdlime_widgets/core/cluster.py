"""MOVED"""

from pdlime_widgets.core.workers import off_cluster  # noqa: F401
