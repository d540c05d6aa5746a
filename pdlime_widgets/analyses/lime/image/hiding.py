"""What a hidden segment shows: grey, its own mean colour, or a given colour."""

from typing import Any

import numpy as np

from pdlime_widgets.analyses.lime.image.pixels import black_and_white, channels, has_alpha
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice


def read_hide(hide: Any) -> str | np.ndarray:
    if isinstance(hide, str):
        return check_choice("hide", "grey" if hide == "gray" else hide, ("grey", "mean"))
    colour = np.asarray(hide)
    if colour.dtype.kind not in "buif" or colour.ndim > 1 or not np.isfinite(colour).all():
        raise InputError(
            f"hide must be 'grey', 'mean', a number or one number for each channel, not {hide!r}."
        )
    return colour.astype(float).ravel()


def mean_colours(image: np.ndarray, part_of_pixel: np.ndarray) -> np.ndarray:
    """Return each segment's mean, shape (segments, channels)."""
    parts = part_of_pixel.ravel()
    sums = [np.bincount(parts, band) for band in image.reshape(len(parts), -1).T]
    return np.column_stack(sums) / np.bincount(parts)[:, None]


def hidden_image(image: np.ndarray, part_of_pixel: np.ndarray, hide: Any) -> np.ndarray:
    """Return the image with every segment hidden, in its own shape and dtype."""
    if isinstance(hide, str) and hide == "mean":
        colours = _cast(mean_colours(image, part_of_pixel), image.dtype)
        return colours[part_of_pixel].reshape(image.shape)
    colour = np.array([sum(black_and_white(image)) / 2]) if isinstance(hide, str) else hide
    colour = _cast(_for_each_channel(colour, image), image.dtype)
    return np.tile(colour, part_of_pixel.size).reshape(image.shape)


def _for_each_channel(colour: np.ndarray, image: np.ndarray) -> np.ndarray:
    bands = channels(image)
    n = bands.shape[2]
    if len(colour) == n:
        return colour
    opaque = has_alpha(image) or (len(colour), n) == (3, 4)
    if len(colour) not in (1, n - opaque):
        raise InputError(
            f"hide has {len(colour)} numbers, but the image has {n} channels. "
            "Pass one number, or one for each channel."
        )
    # The cover is opaque, or a shape drawn in the alpha channel would show through it.
    alpha = [bands[..., -1].max()] if opaque else []
    return np.append(np.broadcast_to(colour, n - len(alpha)), alpha)


def _cast(colours: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        return colours.astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if colours.min() < low or colours.max() > high:
        raise InputError(
            f"hide does not fit an image of {dtype}. Pass numbers from {low} to {high}."
        )
    return colours.round().astype(dtype)
