"""LIME for images."""

from pdlime_widgets.lime.image.engine import ImageLime

__all__ = ["ImageLime"]
