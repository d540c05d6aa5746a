"""Every kind of segmenter, as one function from an image to a segment id for each pixel."""

import math
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from pdlime_widgets.analyses.lime.image.pixels import as_rgb, black_and_white, resample, shrink
from pdlime_widgets.core.errors import InputError, import_extra
from pdlime_widgets.core.options import check_choice

Segmenter = Callable[[np.ndarray], np.ndarray]

_LONGEST_SIDE = 512
"""Superpixels are found at this size at most: their cost grows faster than their detail."""


def read_segmenter(segmenter: Any, n_segments: int) -> Segmenter:
    if segmenter is None or isinstance(segmenter, str):
        name = check_choice("segmenter", "slic" if segmenter is None else segmenter, (*_METHODS,))
        if name != "grid":
            _skimage()
        return partial(_built_in, name, n_segments)
    return partial(_users, segmenter if callable(segmenter) else _as_ids(segmenter))


def _skimage() -> ModuleType:
    return import_extra("skimage.segmentation", extra="image", package="scikit-image")


def _built_in(name: str, n_segments: int, image: np.ndarray) -> np.ndarray:
    count = min(n_segments, max(4, image.shape[0] * image.shape[1] // 4))
    # Superpixels of just a few pixels cannot follow edges, and merge into meaningless blots.
    if name != "grid" and _side(image, count) >= 3:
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
            rgb, count, compactness, sigma=min(1, _side(rgb, count) / 16), start_label=0
        )
        if ids.max() + 1 >= count / 2:
            break
    return ids


def _quickshift(rgb: np.ndarray, count: int) -> np.ndarray:
    """At 224 × 224 pixels and 50 segments, these are the settings of the `lime` package."""
    small = shrink(rgb, 256)
    size = max(1, round(_side(small, count) / 8))
    ids = _skimage().quickshift(small, ratio=0.2, kernel_size=size, max_dist=200, rng=0)
    return resample(ids, rgb.shape)


def _felzenszwalb(rgb: np.ndarray, count: int) -> np.ndarray:
    side = _side(rgb, count)
    return _skimage().felzenszwalb(
        rgb, scale=50, sigma=min(0.8, side / 16), min_size=max(2, round(side**2 / 4))
    )


def _side(image: np.ndarray, count: int) -> float:
    """The side of a square segment, if there were ``count`` of them."""
    return math.sqrt(image.shape[0] * image.shape[1] / count)


_METHODS = {"slic": _slic, "quickshift": _quickshift, "felzenszwalb": _felzenszwalb, "grid": _grid}


def _users(segmenter: Any, image: np.ndarray) -> np.ndarray:
    ids = _as_ids(segmenter(image.copy())) if callable(segmenter) else segmenter
    if ids.shape != image.shape[:2]:
        raise InputError(
            f"The segments have shape {ids.shape}, but the image is {image.shape[:2]}. "
            "The segmenter must give one id for each pixel."
        )
    return ids


def _as_ids(segments: Any) -> np.ndarray:
    ids = np.asarray(segments)
    ids = ids[..., 0] if ids.shape[2:] == (1,) else ids
    whole = ids.dtype.kind in "bui" or (
        ids.dtype.kind == "f" and np.isfinite(ids).all() and (ids == ids.round()).all()
    )
    if ids.ndim != 2 or not whole:
        raise InputError(
            f"The segments have shape {ids.shape} and dtype {ids.dtype}. A segmenter is a name, "
            "an array of whole numbers of shape (height, width), or a function that returns one."
        )
    return ids.astype(np.int64)
