"""LIME for texts and lists of tokens."""

from pdlime_widgets.lime.text.engine import TextLime

__all__ = ["TextLime"]
