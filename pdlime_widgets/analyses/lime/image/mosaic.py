"""An image cut into segments, and rebuilt with some of them hidden."""

from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.analyses.lime.ablation import Whole
from pdlime_widgets.analyses.lime.image.hiding import hidden_image
from pdlime_widgets.analyses.lime.image.naming import describe
from pdlime_widgets.analyses.lime.image.pixels import (
    as_rgb,
    black_and_white,
    in_layout_of,
    read_image,
    shrink,
)
from pdlime_widgets.analyses.lime.image.segmenters import Segmenter
from pdlime_widgets.analyses.lime.surrogate import Part
from pdlime_widgets.core.limits import rows_per_batch
from pdlime_widgets.results.image import ImageExplanation

_SHOWN_SIDE = 512
_BYTES_PER_VALUE = 16
"""A network's first layers take many times the memory of its input."""


def batch_rows(image: np.ndarray) -> int:
    return min(256, rows_per_batch(_BYTES_PER_VALUE * image.size, None))


def as_shown(variant: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return an image, or a variant of it, as RGB no larger than a screen needs."""
    return as_rgb(shrink(variant, _SHOWN_SIDE), black_and_white(image))


class Mosaic(Whole):
    """
    Attributes
    ----------
    image, hidden : ndarray
        With the channels last: the instance, and the same with every segment hidden.
    segments : ndarray of int, shape (H, W)
        The segmenter's own ids.
    ids : ndarray of int, shape (parts,)
    part_of_pixel : ndarray of int, shape (H, W)
    """

    def __init__(self, image: Any, segmenter: Segmenter, hide: Any) -> None:
        self._given, self.image = image, read_image(image)
        self.segments = segmenter(self.image)
        self.ids, parts = np.unique(self.segments, return_inverse=True)
        self.part_of_pixel = parts.reshape(self.segments.shape)
        self.hidden = hidden_image(self.image, self.part_of_pixel, hide)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def batch_rows(self) -> int:
        return batch_rows(self.image)

    def build(self, kept: np.ndarray) -> Any:
        return in_layout_of(self._given, self.variants(kept))

    def variants(self, kept: np.ndarray) -> np.ndarray:
        parts = self.part_of_pixel.ravel()
        batch = np.repeat(self.image[None], len(kept), axis=0)
        # With a whole pixel as one item, each run of hidden pixels is a single copy.
        pixel = np.dtype((np.void, self.image.nbytes // len(parts)))
        cover = self.hidden.ravel().view(pixel)
        for variant, hide in zip(batch.reshape(len(kept), -1).view(pixel), ~kept, strict=True):
            np.copyto(variant, cover, where=hide.take(parts))
        return batch

    @cached_property
    def picture(self) -> np.ndarray:
        return as_shown(self.image, self.image)

    @cached_property
    def _descriptions(self) -> list[str]:
        return describe(as_rgb(self.image), self.part_of_pixel)

    def part(self, index: int) -> Part:
        name, looks = f"segment {self.ids[index]}", self._descriptions[index]
        return Part(int(self.ids[index]), f"{name} ({looks})", name, looks)

    def explanation(self, chosen: np.ndarray, fields: dict[str, Any]) -> ImageExplanation:
        return ImageExplanation(**fields, segments=self.segments, picture=self.picture)
