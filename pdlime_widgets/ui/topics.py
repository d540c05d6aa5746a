"""What a view contributes to a report: a few topics, each of which becomes one section."""

from dataclasses import KW_ONLY, dataclass

from pdlime_widgets.ui.blocks import Pane


@dataclass(frozen=True)
class Topic:
    """One section of a report: a heading, a sentence and a chart, and the method as a footnote.

    The ``blocks`` may be the screen's own, since the report takes their static forms. Draw them
    from results that have passed through ``redact``.
    """

    heading: str
    blocks: Pane
    _: KW_ONLY
    summary: str = ""  # What the report's opening summary says of it, if it matters that much.
    method: str = ""  # How it was computed, in the method's own terms.
