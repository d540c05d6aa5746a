"""How LIME cuts an image into segments, and samples them."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy.stats import binom

from pdlime_widgets.analyses.lime.ablation import AblationExplainer, cosine_distance
from pdlime_widgets.analyses.lime.coalitions import Draw, draw
from pdlime_widgets.analyses.lime.image.hiding import read_hide
from pdlime_widgets.analyses.lime.image.mosaic import Mosaic
from pdlime_widgets.analyses.lime.image.segmenters import read_segmenter
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice, check_count
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.image import ImagePick

_WIDTHS = {"cosine": 0.25 * math.sqrt(2), "l2": 4.0}
"""At 50 segments, the two kernels fall about as fast."""


class ImageExplainer(AblationExplainer):
    default_samples = 1_000

    def __init__(
        self,
        model: Any,
        *,
        segmenter: Any,
        n_segments: int,
        hide: Any,
        distance: str,
        kernel_width: float | None,
        **options: Any,
    ) -> None:
        self._segmenter = read_segmenter(segmenter, check_count("n_segments", n_segments, least=2))
        self._hide = read_hide(hide)
        self._distance = check_choice("distance", distance, tuple(_WIDTHS))
        width = _WIDTHS[distance] if kernel_width is None else kernel_width
        super().__init__(model, kernel_width=width, **options)

    @property
    def description(self) -> str:
        hide = self._hide
        cover = hide if isinstance(hide, str) else ", ".join(f"{value:g}" for value in hide)
        return f"hidden segments ({cover}), {self._distance} distance"

    def read(self, instance: Any) -> Mosaic:
        return Mosaic(instance, self._segmenter, self._hide)

    def _draw(self, parts: int, n: int, rng: np.random.Generator) -> Draw:
        """Toss a fair coin for each segment."""
        return draw(binom.pmf(np.arange(parts + 1), parts, 0.5), n, rng)

    def _distances(self, removed: np.ndarray, parts: int) -> np.ndarray:
        return np.sqrt(removed) if self._distance == "l2" else cosine_distance(removed, parts)

    def split(self, instances: Any) -> list[Any]:
        shape = tuple(getattr(instances, "shape", ()))
        if len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4) and shape[1] > 4):
            raise InputError(
                f"An array of shape {shape} is a single image, or flattened ones. Pass a list of "
                "images, or an array of shape (images, height, width[, channels])."
            )
        return super().split(instances)

    def _kinds(self, explanation: Explanation) -> Sequence[Hashable]:
        return [(explanation.target, looks) for looks in explanation.values]

    def pick_among(self, *args: Any, **kwargs: Any) -> ImagePick:
        return ImagePick(**vars(super().pick_among(*args, **kwargs)))
