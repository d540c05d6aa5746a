"""Images as instances. A part is a segment, and it is taken away by painting over it."""

import colorsys
from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.analyses.attribution.media import MediaInstance, MediaMasker
from pdlime_widgets.analyses.attribution.method import Part
from pdlime_widgets.analyses.attribution.pixels import (
    as_rgb,
    as_shown,
    black_and_white,
    has_alpha,
    in_layout_of,
    read_image,
    with_channel_axis,
)
from pdlime_widgets.analyses.attribution.segmenters import read_segmenter
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import rows_per_batch
from pdlime_widgets.core.options import check_choice, check_count
from pdlime_widgets.results.image import ImageExplanation

_LARGEST_BATCH = 256
_BYTES_PER_VALUE = 16
"""A network's first layers take many times the memory of its input."""

_HUE_BOUNDS = (15, 45, 70, 170, 255, 290, 345)
_HUES = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "red")
_LOCATIONS = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)
_ORDERS = (("highest", "top", "lowest"), ("leftmost", "left", "rightmost"))


def images_per_batch(image: np.ndarray) -> int:
    """Return how many images as large as this one fit into one model call."""
    return min(_LARGEST_BATCH, rows_per_batch(_BYTES_PER_VALUE * image.size, None))


class ImageMasker(MediaMasker):
    """Cuts images into segments. The options are those of `ImageLime`."""

    default_samples = 1_000

    def __init__(self, model: Any, options: Mapping[str, Any]) -> None:
        n_segments = check_count("n_segments", options["n_segments"], least=2)
        self.segment = read_segmenter(options["segmenter"], n_segments)
        self.hide = _read_hide(options["hide"])
        super().__init__(model, options)

    def describe(self, noun: str) -> str:
        hide = self.hide
        color = hide if isinstance(hide, str) else ", ".join(f"{value:g}" for value in hide)
        return f"hidden segments ({color})"

    def read(self, item: Any) -> "SegmentedImage":
        return SegmentedImage(self, item)

    def split(self, items: Any) -> list[Any]:
        shape = tuple(getattr(items, "shape", ()))
        if len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4) and shape[1] > 4):
            raise InputError(
                f"An array of shape {shape} is a single image, or flattened ones. Pass a list of "
                "images, or an array of shape (images, height, width[, channels])."
            )
        return super().split(items)


class SegmentedImage(MediaInstance):
    """The image to explain. ``segments`` has each pixel's segment id, and ``ids`` each part's."""

    def __init__(self, masker: ImageMasker, item: Any) -> None:
        self._item, self.image = item, read_image(item)
        super().__init__(masker.model, masker.batch_size or images_per_batch(self.image))
        self.segments = masker.segment(self.image)
        self.ids, part_of_pixel = np.unique(self.segments, return_inverse=True)
        self._part_of_pixel = part_of_pixel.reshape(self.segments.shape)
        self._all_hidden = _hide_all(self.image, self._part_of_pixel, masker.hide)

    def __len__(self) -> int:
        return len(self.ids)

    def build(self, kept: np.ndarray) -> Any:
        return in_layout_of(self._item, self.variants(kept))

    def variants(self, kept: np.ndarray) -> np.ndarray:
        """Return an image, with the channels last, for each row of ``kept``."""
        part_of_pixel = self._part_of_pixel.ravel()
        batch = np.repeat(self.image[None], len(kept), axis=0)
        # Viewing a whole pixel as one item lets NumPy copy each run of hidden pixels at once.
        pixel = np.dtype((np.void, self.image.nbytes // len(part_of_pixel)))
        all_hidden = self._all_hidden.ravel().view(pixel)
        for variant, hidden in zip(batch.reshape(len(kept), -1).view(pixel), ~kept, strict=True):
            np.copyto(variant, all_hidden, where=hidden.take(part_of_pixel))
        return batch

    def part(self, index: int) -> Part:
        name, appearance = f"segment {self.ids[index]}", self._appearances[index]
        return Part(int(self.ids[index]), f"{name} ({appearance})", name, appearance)

    def build_explanation(self, parts: np.ndarray, fields: dict[str, Any]) -> ImageExplanation:
        fields["notices"] += self.model.notices
        return ImageExplanation(**fields, segments=self.segments, picture=self._picture)

    @cached_property
    def _picture(self) -> np.ndarray:
        return as_shown(self.image, self.image)

    @cached_property
    def _appearances(self) -> list[str]:
        """Each segment's color and location in words, such as "orange, top left". All differ."""
        shape = self.segments.shape
        coordinates = np.moveaxis(np.indices(shape, np.int32), 0, -1)
        centers = _segment_means(coordinates, self._part_of_pixel)
        thirds = (3 * (centers + 0.5) / shape).astype(int)
        colors = _segment_means(as_rgb(self.image), self._part_of_pixel) / 255
        words = [
            f"{_color_name(*color)}, {_LOCATIONS[row][column]}"
            for color, (row, column) in zip(colors, thirds, strict=True)
        ]
        return _told_apart(words, centers)


def _told_apart(descriptions: list[str], centers: np.ndarray) -> list[str]:
    """Add to each repeated description its place among those like it, such as "2nd from top"."""
    parts_by_description, distinct = defaultdict(list), list(descriptions)
    for part, description in enumerate(descriptions):
        parts_by_description[description].append(part)
    for description, parts in parts_by_description.items():
        if len(parts) > 1:
            axis = int(np.ptp(centers[parts], axis=0).argmax())
            first, side, last = _ORDERS[axis]
            middle = (f"{_ordinal(k)} from {side}" for k in range(2, len(parts)))
            for k, place in zip(
                centers[parts, axis].argsort(), [first, *middle, last], strict=True
            ):
                distinct[parts[k]] = f"{description}, {place}"
    return distinct


def _ordinal(n: int) -> str:
    last_digit = 0 if n % 100 in (11, 12, 13) else n % 10
    return str(n) + {1: "st", 2: "nd", 3: "rd"}.get(last_digit, "th")


def _segment_means(image: np.ndarray, part_of_pixel: np.ndarray) -> np.ndarray:
    """Return the mean of each channel over each segment, shape (segments, channels)."""
    parts = part_of_pixel.ravel()
    sums = [np.bincount(parts, channel) for channel in image.reshape(len(parts), -1).T]
    return np.column_stack(sums) / np.bincount(parts)[:, None]


def _color_name(red: float, green: float, blue: float) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
    if value < 0.2:
        return "black"
    if saturation < 0.15:
        return "white" if value > 0.8 else "grey"
    name = _HUES[bisect(_HUE_BOUNDS, 360 * hue)]
    return "brown" if name == "orange" and value < 0.7 else name


def _read_hide(hide: Any) -> str | np.ndarray:
    """Return the ``hide`` option as "grey", "mean" or a color, or raise `InputError`."""
    if isinstance(hide, str):
        return check_choice("hide", "grey" if hide == "gray" else hide, ("grey", "mean"))
    color = np.asarray(hide)
    if color.dtype.kind not in "buif" or color.ndim > 1 or not np.isfinite(color).all():
        raise InputError(
            f"hide must be 'grey', 'mean', a number or one number for each channel, not {hide!r}."
        )
    return color.astype(float).ravel()


def _hide_all(image: np.ndarray, part_of_pixel: np.ndarray, hide: str | np.ndarray) -> np.ndarray:
    """Return the image with every segment hidden, in its own shape and dtype."""
    if isinstance(hide, str) and hide == "mean":
        colors = _cast_colors(_segment_means(image, part_of_pixel), image.dtype)
        return colors[part_of_pixel].reshape(image.shape)
    color = np.array([sum(black_and_white(image)) / 2]) if isinstance(hide, str) else hide
    color = _cast_colors(_for_each_channel(color, image), image.dtype)
    return np.tile(color, part_of_pixel.size).reshape(image.shape)


def _for_each_channel(color: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return the color with one number for each of the image's channels."""
    pixels = with_channel_axis(image)
    n_channels = pixels.shape[2]
    if len(color) == n_channels:
        return color
    needs_alpha = has_alpha(image) or (len(color), n_channels) == (3, 4)
    if len(color) not in (1, n_channels - needs_alpha):
        raise InputError(
            f"hide has {len(color)} numbers, but the image has {n_channels} channels. "
            "Pass one number, or one for each channel."
        )
    # The paint must be opaque, or a shape drawn in the alpha channel would show through it.
    alpha = [pixels[..., -1].max()] if needs_alpha else []
    return np.append(np.broadcast_to(color, n_channels - len(alpha)), alpha)


def _cast_colors(colors: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        return colors.astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if colors.min() < low or colors.max() > high:
        raise InputError(
            f"hide does not fit an image of {dtype}. Pass numbers from {low} to {high}."
        )
    return colors.round().astype(dtype)
