"""MOVED"""

from pdlime_widgets.analyses.lime.global_summary import GlobalSummary  # noqa: F401
from pdlime_widgets.analyses.lime.global_summary import global_summary_steps as summarize  # noqa: F401
