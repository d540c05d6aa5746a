"""Turns the ``segmenter`` option into a function from an image to a segment id for each pixel."""

import math
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from pdlime_widgets.analyses.attribution.pixels import as_rgb, black_and_white, resample, shrink
from pdlime_widgets.core.errors import InputError, import_extra
from pdlime_widgets.core.options import check_choice

Segmenter = Callable[[np.ndarray], np.ndarray]

_LONGEST_SIDE = 512
"""A larger image is scaled down to this size to find its superpixels, which would be slow."""


def read_segmenter(segmenter: Any, n_segments: int) -> Segmenter:
    if segmenter is None or isinstance(segmenter, str):
        name = check_choice("segmenter", "slic" if segmenter is None else segmenter, (*_METHODS,))
        if name != "grid":
            _skimage()  # A missing scikit-image is reported now, and not at the first image.
        return partial(_named_segments, name, n_segments)
    return partial(_user_segments, segmenter if callable(segmenter) else _as_ids(segmenter))


def _skimage() -> ModuleType:
    return import_extra("skimage.segmentation", extra="image", package="scikit-image")


def _named_segments(name: str, n_segments: int, image: np.ndarray) -> np.ndarray:
    """Return the named method's segments, or a grid where superpixels would be useless."""
    count = min(n_segments, max(4, image.shape[0] * image.shape[1] // 4))
    # Superpixels of just a few pixels cannot follow edges, and merge into meaningless blots.
    if name != "grid" and _segment_side(image, count) >= 3:
        rgb = as_rgb(shrink(image, _LONGEST_SIDE), black_and_white(image))
        ids = _METHODS[name](rgb, count)
        # Noise, or a flat image, can melt into one or two superpixels.
        if len(np.unique(ids)) >= max(2, min(4, count / 2)):
            return resample(ids, image.shape)
    return _grid(image, count)


def _grid(image: np.ndarray, count: int) -> np.ndarray:
    height, width = image.shape[:2]
    rows = min(height, count, max(1, round(math.sqrt(count * height / width))))
    columns = min(width, max(1, round(count / rows)))
    return resample(np.arange(rows * columns).reshape(rows, columns), image.shape)


def _slic(rgb: np.ndarray, count: int) -> np.ndarray:
    for compactness in (10, 40, 160):  # Fine texture needs more, or the segments merge.
        ids = _skimage().slic(
            rgb, count, compactness, sigma=min(1, _segment_side(rgb, count) / 16), start_label=0
        )
        if ids.max() + 1 >= count / 2:
            break
    return ids


def _quickshift(rgb: np.ndarray, count: int) -> np.ndarray:
    """At 224 × 224 pixels and 50 segments, these are the settings of the `lime` package."""
    small = shrink(rgb, 256)
    size = max(1, round(_segment_side(small, count) / 8))
    ids = _skimage().quickshift(small, ratio=0.2, kernel_size=size, max_dist=200, rng=0)
    return resample(ids, rgb.shape)


def _felzenszwalb(rgb: np.ndarray, count: int) -> np.ndarray:
    side = _segment_side(rgb, count)
    return _skimage().felzenszwalb(
        rgb, scale=50, sigma=min(0.8, side / 16), min_size=max(2, round(side**2 / 4))
    )


def _segment_side(image: np.ndarray, count: int) -> float:
    """Return the side of a segment, in pixels, if the image were cut into ``count`` squares."""
    return math.sqrt(image.shape[0] * image.shape[1] / count)


_METHODS = {"slic": _slic, "quickshift": _quickshift, "felzenszwalb": _felzenszwalb, "grid": _grid}


def _user_segments(segmenter: Any, image: np.ndarray) -> np.ndarray:
    ids = _as_ids(segmenter(image.copy())) if callable(segmenter) else segmenter
    if ids.shape != image.shape[:2]:
        raise InputError(
            f"The segments have shape {ids.shape}, but the image is {image.shape[:2]}. "
            "The segmenter must give one id for each pixel."
        )
    return ids


def _as_ids(segments: Any) -> np.ndarray:
    """Return the user's segments as integers of shape (H, W), or raise `InputError`."""
    ids = np.asarray(segments)
    ids = ids[..., 0] if ids.shape[2:] == (1,) else ids
    is_whole = ids.dtype.kind in "bui" or (
        ids.dtype.kind == "f" and np.isfinite(ids).all() and (ids == ids.round()).all()
    )
    if ids.ndim != 2 or not is_whole:
        raise InputError(
            f"The segments have shape {ids.shape} and dtype {ids.dtype}. A segmenter is a name, "
            "an array of whole numbers of shape (height, width), or a function that returns one."
        )
    return ids.astype(np.int64)
