"""The linked view of a whole model."""

from pdlime_widgets.widgets.explorer.widget import Explorer, explore

__all__ = ["Explorer", "explore"]
