"""The results of LIME for images."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.pick import Pick

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OUTLINED = 40
_PER_ROW = 4


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ImageExplanation(Explanation):
    """An `Explanation` whose features are segment ids.

    Attributes
    ----------
    segments : ndarray of int, shape (H, W)
        Each pixel's segment id.
    """

    segments: np.ndarray
    picture: np.ndarray
    """The image as RGB, reduced if it is large."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the image, with the segments for the class in orange and those against in blue."""
        from pdlime_widgets.plots.overlay import draw_overlay

        clear = np.flatnonzero(self.clear)[:_OUTLINED]
        return draw_overlay(
            self._axes(ax),
            picture=self.picture,
            segments=self.segments,
            weights={self.features[rank]: self.weights[rank] for rank in clear},
            title=self.quantity,
        )

    def _picture_html(self) -> str:
        from pdlime_widgets.plots.canvas import image_tag

        bars = image_tag(super().plot, super()._figure_size(), alt="The segments' weights")
        return super()._picture_html() + bars

    def _figure_size(self) -> tuple[float, float]:
        return 4.5, 4.5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ImagePick(Pick):
    """A `Pick` that draws its images, since their segment ids cannot be set side by side."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from pdlime_widgets.plots.overlay import panels

        ax = self._axes(ax)
        cells = panels(ax, len(self.positions), _PER_ROW)
        for cell, position, explanation in zip(
            cells, self.positions, self.explanations, strict=True
        ):
            explanation.plot(cell)
            cell.title.set(text=f"{position}: {cell.get_title()}", fontsize=8)
        return ax

    def _figure_size(self) -> tuple[float, float]:
        return 8.0, 2.4 * math.ceil(len(self.positions) / _PER_ROW)
