"""MOVED"""

from pdlime_widgets.analyses.diagnostics.builtin_importance import builtin_importance

own_importance = builtin_importance  # MOVED
