"""Converts images: from the user's format to an array and back, and to RGB for the screen."""

import sys
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError, SeveralInstancesError
from pdlime_widgets.core.limits import IMAGE
from pdlime_widgets.data.tensors import as_array, as_tensor, has_channels_first, is_tensor

_NUMERIC_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "F")
_LONGEST_SHOWN_SIDE = 512


def _is_pil(image: Any) -> bool:
    return "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image)


def read_image(image: Any) -> np.ndarray:
    """Return the pixels as a new array of shape (H, W) or (H, W, channels), in their own dtype."""
    # In a palette image the numbers are positions in the palette, and not colors.
    if _is_pil(image) and image.mode not in _NUMERIC_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    try:
        pixels = as_array(image)
    except (TypeError, ValueError) as error:
        raise InputError(f"The image cannot be read as an array ({error}). Pass one.") from error
    if pixels.dtype.kind not in "buif":
        raise InputError(
            f"{image!r:.60} is not an image. Pass an array of numbers or a PIL image; "
            "open a file with PIL.Image.open."
        )
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise SeveralInstancesError(
            f"The image has shape {pixels.shape}. Pass one image, of shape (height, width) or "
            "(height, width, channels)."
        )
    if has_channels_first(pixels.shape):
        pixels = np.moveaxis(pixels, 0, -1)
    IMAGE.check(pixels.shape[0] * pixels.shape[1])
    if not np.isfinite(pixels).all():
        raise InputError("The image holds NaN or infinity. Fill them, as with np.nan_to_num.")
    return pixels.copy(order="C")


def in_layout_of(image: Any, batch: np.ndarray) -> Any:
    """Undo `read_image` for a batch: put the channels first again if ``image`` has them first."""
    if _is_pil(image) or not has_channels_first(np.shape(image)):
        return batch
    batch = np.ascontiguousarray(np.moveaxis(batch, -1, 1))
    return as_tensor(batch, image) if is_tensor(image) else batch


def with_channel_axis(image: np.ndarray) -> np.ndarray:
    """Return a view of shape (H, W, channels), also for a greyscale image."""
    return image.reshape(*image.shape[:2], -1)


def has_alpha(image: np.ndarray) -> bool:
    """Whether the last of two or four channels looks like transparency: mostly 0 or 255."""
    if image.dtype != np.uint8 or with_channel_axis(image).shape[2] not in (2, 4):
        return False
    return bool(np.mean((image[..., -1] == 0) | (image[..., -1] == 255)) >= 0.5)


def black_and_white(image: np.ndarray) -> tuple[float, float]:
    """Return the values of black and white: 0 and 255, 0 and 1, or else the image's own range."""
    if image.dtype == np.uint8:
        return 0.0, 255.0
    low, high = float(image.min()), float(image.max())
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    return (low, high) if low < high else (min(low, 0.0), max(high, 255.0))


def shrink(array: np.ndarray, longest: int) -> np.ndarray:
    """Scale an image down, if necessary, so that no side exceeds ``longest``."""
    ratio = min(1.0, longest / max(array.shape[:2]))
    return resample(array, [max(1, round(side * ratio)) for side in array.shape[:2]])


def resample(array: np.ndarray, shape: Any) -> np.ndarray:
    """Resize by nearest neighbors, which suits segment ids as well as colors."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(array.shape[:2], shape[:2], strict=True)
    )
    return array[np.ix_(rows, columns)]


def as_rgb(image: np.ndarray, levels: tuple[float, float] | None = None) -> np.ndarray:
    """Return the image as uint8 of shape (H, W, 3), on a white background if it is transparent.

    ``levels`` are the values of black and white. Channels after the third are dropped.
    """
    black, white = levels or black_and_white(image)
    values = with_channel_axis(image).astype(np.float32)
    colors = (values[..., : 3 if values.shape[2] > 2 else 1] - black) / (white - black)
    if has_alpha(image) and (opaque := values[..., -1].max()) > 0:
        colors = 1 - (1 - colors) * values[..., -1:] / opaque
    rgb = (255 * colors.clip(0, 1)).round().astype(np.uint8)
    return np.repeat(rgb, 3 // rgb.shape[2], axis=2)


def as_shown(variant: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return a variant of an image as RGB, at the image's brightness and at a screen's size."""
    return as_rgb(shrink(variant, _LONGEST_SHOWN_SIDE), black_and_white(image))
