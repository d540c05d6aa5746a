"""MOVED"""

from pdlime_widgets.engines.explainer import KERNELS  # noqa: F401
