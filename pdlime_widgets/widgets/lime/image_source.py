"""Images as instances."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.lime.image.mosaic import as_shown, batch_rows
from pdlime_widgets.lime.image.pixels import as_rgb, black_and_white, read_image, shrink
from pdlime_widgets.views.image import THUMBNAIL_SIDE, picture_uri, thumbnail
from pdlime_widgets.views.instances import Cell, Header
from pdlime_widgets.widgets.lime.list_source import ListSource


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

    def least_bytes(self, position: int) -> int:
        image = read_image(self.items[position])
        return len(picture_uri(as_shown(image, image)))

    def holdings(self) -> str:
        return "as pictures"
