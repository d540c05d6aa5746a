"""The partial dependence widget and its parts."""

from pdlime_widgets.widgets.dependence.widget import PDWidget

__all__ = ["PDWidget"]
