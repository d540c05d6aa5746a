"""The LIME widget for images."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.lime.image import ImageLime
from pdlime_widgets.lime.image.mosaic import batch_rows
from pdlime_widgets.lime.image.pixels import as_rgb, black_and_white, read_image, shrink
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.image import THUMBNAIL_SIDE, image_block, thumbnail
from pdlime_widgets.views.instances import Cell, Header
from pdlime_widgets.widgets.lime.ablation import AblationWidget, ListSource
from pdlime_widgets.widgets.lime.state import LimeState


class ImageSource(ListSource):
    noun = "image"

    @property
    def headers(self) -> Sequence[Header]:
        return [Header("picture", fixed=True)]

    def cells(self, positions: np.ndarray) -> list[list[Cell]]:
        images = (read_image(self.items[position]) for position in positions)
        return [
            [thumbnail(as_rgb(shrink(image, 4 * THUMBNAIL_SIDE), black_and_white(image)))]
            for image in images
        ]

    def batch_rows(self) -> int:
        return batch_rows(read_image(self.items[0]))

    def batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        """Only images of one shape and dtype can share a batch."""
        images = [read_image(self.items[position]) for position in positions]
        alike = defaultdict(list)
        for place, image in enumerate(images):
            alike[image.shape, image.dtype].append(place)
        return [(places, np.stack([images[at] for at in places])) for places in alike.values()]

    def check(self, instance: Any) -> Any:
        return read_image(instance)

    def method(self, engine: Any) -> str:
        hide = engine._hide
        cover = hide if isinstance(hide, str) else ", ".join(f"{value:g}" for value in hide)
        return f"hidden segments ({cover}), {engine._distance} distance"

    def holdings(self) -> str:
        return "as pictures"


class ImageLimeWidget(AblationWidget):
    """Thumbnails with the model's predictions; selecting one shows its segments for and against.

    Clicking a segment hides it and shows the new prediction.

    Parameters
    ----------
    model
        As for `ImageLime`.
    images : list of images, or array of shape (images, H, W) or (images, H, W, channels)
    y : array of shape (images,), optional
        The true labels, with which mistakes can be listed and the model scored.
    instance : int or image
        The position to explain first, or a new image.
    n_features : int or None
    **options
        Passed to `ImageLime`.

    Attributes
    ----------
    instance, target, n_features, kernel_width
        Traits to set and observe. Only a change of ``instance`` calls the model.
    result : Explanation
        A read-only trait.
    """

    _hint = "Click a segment to hide it."

    def __init__(
        self,
        model: Any,
        images: Any,
        y: Any = None,
        *,
        instance: Any = 0,
        n_features: int | None = 10,
        **options: Any,
    ) -> None:
        engine = ImageLime(model, **options)
        super().__init__(engine, ImageSource(engine, images, y), instance, n_features)

    def _instance_block(self, state: LimeState, *, live: bool) -> Block:
        if not live:
            return image_block(state.result)
        mosaic, removal = state.survey.whole, state.detail
        return image_block(
            state.result,
            [mosaic.part(part).label for part in range(len(mosaic))],
            mosaic.shown(mosaic.build(removal.kept)[0]) if removal else None,
        )
