"""MOVED"""

from pdlime_widgets.analyses.realism.unrealistic_rows import NearRows, Realism  # noqa: F401
