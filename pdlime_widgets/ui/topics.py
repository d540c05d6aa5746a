"""What a view contributes to a report: a few topics, each of which becomes one section."""

from dataclasses import KW_ONLY, dataclass

from pdlime_widgets.ui.blocks import Pane

HOW_GOOD = "How good is it?"


@dataclass(frozen=True)
class Topic:
    """One section of a report: a heading, a sentence and a chart, and the method as a footnote.

    The ``blocks`` may be the screen's own, since the report takes their static forms. Draw them
    from results that have passed through ``redact``. Those of a top-level view show no single rows.
    """

    heading: str
    blocks: Pane
    _: KW_ONLY
    summary: str = ""  # What the report's opening summary says of it, if it matters that much.
    question: str = ""  # What that sentence answers there, if it is not the heading.
    method: str = ""  # How it was computed, in the method's own terms.
