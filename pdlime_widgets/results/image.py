"""The results of LIME and of Shapley values for images."""

from dataclasses import dataclass

import numpy as np

from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.pick import Pick


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ImageExplanation(Explanation):
    """An `Explanation` of an image, whose features are the ids of its segments.

    Attributes
    ----------
    segments : ndarray of int, shape (height, width)
        The id of the segment that each pixel belongs to.
    picture : ndarray of uint8
        The image as RGB for display, scaled down if it is large.
    """

    segments: np.ndarray
    picture: np.ndarray

    @property
    def baseline_name(self) -> str:
        """What a waterfall chart calls the prediction for the image with every segment hidden."""
        return "all hidden"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ImagePick(Pick):
    """A `Pick` of images.

    It plots the images themselves, because a segment id means something else in each of them.
    """

    explanations: tuple[ImageExplanation, ...]
