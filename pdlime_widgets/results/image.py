"""The results of LIME for images."""

from dataclasses import dataclass, replace

import numpy as np

from pdlime_widgets.charts import html
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.overlay import image_chart
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.pick import Pick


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

    @property
    def baseline_name(self) -> str:
        return "all hidden"

    def _charts(self) -> list[Chart]:
        return [image_chart(self)]

    def _picture_html(self) -> str:
        return super()._picture_html() + html.picture(super()._charts(), "The segments' weights")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ImagePick(Pick):
    """A `Pick` that draws its images, since their segment ids cannot be set side by side."""

    explanations: tuple[ImageExplanation, ...]

    def _charts(self) -> list[Chart]:
        pairs = zip(self.positions, self.explanations, strict=True)
        return [replace(image_chart(one), title=f"{at}: {one.quantity}") for at, one in pairs]
