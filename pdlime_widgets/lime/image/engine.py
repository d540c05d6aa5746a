"""The LIME engine for images."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy.stats import binom

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice, check_count
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.lime.ablation import AblationLime, cosine_distance
from pdlime_widgets.lime.image.hiding import read_hide
from pdlime_widgets.lime.image.mosaic import Mosaic
from pdlime_widgets.lime.image.segmenters import read_segmenter
from pdlime_widgets.lime.shells import Draw, draw
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.image import ImagePick

_WIDTHS = {"cosine": 0.25 * math.sqrt(2), "l2": 4.0}
"""At 50 segments, the two kernels fall about as fast."""


class ImageLime(AblationLime):
    """Explains single predictions of a model on images, by hiding segments.

    An image is a PIL image, or an array of shape (H, W) or (H, W, channels).

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of images to numbers
        A batch is one array: several images, each with the instance's shape and dtype.
    segmenter : {"slic", "quickshift", "felzenszwalb", "grid"}, array or function, optional
        By default "slic". The first three need scikit-image. Your own segments are whole numbers
        of shape (H, W), or a function from an image to those.
    n_segments : int
        Roughly how many segments a named segmenter makes.
    hide : {"grey", "mean"}, number, or a number for each channel
        What a hidden segment shows: mid-grey, its mean colour, or this colour in the image's units.
    distance : {"cosine", "l2"}
        D, between the vectors that say which segments are kept.
    kernel_width : float, optional
        σ in exp(−D² / σ²). By default √2 × 0.25, or 4 for "l2".
    n_samples : int, optional
        The most images to score; by default 1,000. If that covers every variant, the weights
        are exact.
    selection, ridge, target, response, class_names, batch_size, n_jobs, progress, random_state
        As for `TabularLime`.

    Notes
    -----
    Segment ids mean nothing across images, so `pick` covers kinds of evidence instead: the class
    explained, a segment's colour, and the ninth of the image where it lies.
    """

    _default_samples = 1_000

    def __init__(
        self,
        model: Any,
        *,
        segmenter: Any = None,
        n_segments: int = 50,
        hide: Any = "grey",
        distance: str = "cosine",
        kernel_width: float | None = None,
        n_samples: int | None = None,
        selection: str = "lasso_path",
        ridge: float = 0.0,
        target: Any = None,
        response: str = "auto",
        class_names: Sequence[str] | None = None,
        batch_size: int | None = None,
        n_jobs: int | None = None,
        progress: Progress = None,
        random_state: Any = 0,
    ) -> None:
        self._segmenter = read_segmenter(segmenter, check_count("n_segments", n_segments, least=2))
        self._hide = read_hide(hide)
        self._distance = check_choice("distance", distance, tuple(_WIDTHS))
        super().__init__(
            model,
            kernel_width=_WIDTHS[distance] if kernel_width is None else kernel_width,
            n_samples=n_samples,
            selection=selection,
            ridge=ridge,
            target=target,
            response=response,
            class_names=class_names,
            batch_size=batch_size,
            n_jobs=n_jobs,
            progress=progress,
            random_state=random_state,
        )

    def _read(self, instance: Any) -> Mosaic:
        return Mosaic(instance, self._segmenter, self._hide)

    def _draw(self, parts: int, n: int, rng: np.random.Generator) -> Draw:
        """Toss a fair coin for each segment."""
        return draw(binom.pmf(np.arange(parts + 1), parts, 0.5), n, rng)

    def _distances(self, removed: np.ndarray, parts: int) -> np.ndarray:
        return np.sqrt(removed) if self._distance == "l2" else cosine_distance(removed, parts)

    def _split(self, instances: Any) -> list[Any]:
        shape = tuple(getattr(instances, "shape", ()))
        if len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4) and shape[1] > 4):
            raise InputError(
                f"An array of shape {shape} is a single image, or flattened ones. Pass a list of "
                "images, or an array of shape (images, height, width[, channels])."
            )
        return super()._split(instances)

    def _kinds(self, explanation: Explanation) -> Sequence[Hashable]:
        return [(explanation.target, looks) for looks in explanation._values]

    def _pick_among(self, *args: Any, **kwargs: Any) -> ImagePick:
        return ImagePick(**vars(super()._pick_among(*args, **kwargs)))
