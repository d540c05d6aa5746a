"""MOVED"""

from pdlime_widgets.core.workers import Workers, check_n_jobs  # noqa: F401
