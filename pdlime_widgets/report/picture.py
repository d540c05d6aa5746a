"""Draws any screen as a picture: as HTML with no script, or as one Matplotlib figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pdlime_widgets.charts import html
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.ui.blocks import (
    ChartBlock,
    Pane,
    Screen,
    every_block,
    pane_as_html,
    static_screen,
)
from pdlime_widgets.ui.markup import side_by_side

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANES = ("head", "main", "side", "foot", "list", "body")
_MOST_THUMBNAILS = 24


def figure_of(screen: Screen) -> "Figure":
    """Return the screen's charts, above a caption that says what state they are in."""
    from pdlime_widgets.charts import matplotlib  # Matplotlib is slow to import.

    panes = static_screen(screen)
    blocks = [block for name in _PANES for block in panes.get(name, ()) if block]
    charts = [chart for block in blocks for chart in block.figure_charts()]
    thumbnails = [chart for block in every_block(blocks) for chart in block.figure_thumbnails()]
    figure = matplotlib.figure_of(charts, thumbnails[:_MOST_THUMBNAILS])
    lines = (" ".join(line).strip() for block in every_block(blocks) for line in block.caption())
    if caption := "\n".join(lines):
        matplotlib.add_caption(figure, caption)
    return figure


class Picture:
    """Draws screens as HTML with no script.

    A chart is slow to draw, so each is a step of its own, and those of the last screen are cached.
    """

    def __init__(self) -> None:
        self._images: dict[Chart, str] = {}

    def steps(self, screen: Screen) -> Steps[str]:
        """Draw a live screen."""
        panes = static_screen(screen)
        head, main, side, foot, features, body = yield from self.steps_for_static(
            [panes.get(name, ()) for name in _PANES]
        )
        return html.document(head, side_by_side(main, side), side_by_side(foot, features), body)

    def steps_for_static(self, panes: Sequence[Pane]) -> Steps[list[str]]:
        """Draw each of some panes whose blocks are in their static forms already."""
        charts = [b.chart for pane in panes for b in every_block(pane) if isinstance(b, ChartBlock)]
        self._images = {chart: self._images[chart] for chart in charts if chart in self._images}
        for done, chart in enumerate(charts):
            if chart not in self._images:
                self._images[chart] = html.picture([chart], chart.summary)
                yield done / len(charts)
        return [pane_as_html(pane, self._images) for pane in panes]
