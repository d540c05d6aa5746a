"""MOVED"""

from pdlime_widgets.analyses.diagnostics.splitter import Splitter  # noqa: F401
from pdlime_widgets.data.conditions import Rule, redactions  # noqa: F401
