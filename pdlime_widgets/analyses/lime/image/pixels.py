"""A user's image as an array, and as the colours that a person would see."""

import sys
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import IMAGE
from pdlime_widgets.core.tensors import as_array, as_tensor, has_channels_first, is_tensor

_NUMERIC_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "F")


def is_pil(image: Any) -> bool:
    return "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image)


def read_image(image: Any) -> np.ndarray:
    """Return a copy of shape (H, W) or (H, W, channels), with the image's own dtype."""
    if is_pil(image) and image.mode not in _NUMERIC_MODES:  # A palette holds no colours itself.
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
        raise InputError(
            f"The image has shape {pixels.shape}. Pass one image, of shape (height, width) or "
            "(height, width, channels); for several, use explain_many."
        )
    if has_channels_first(pixels.shape):
        pixels = np.moveaxis(pixels, 0, -1)
    IMAGE.check(pixels.shape[0] * pixels.shape[1])
    if not np.isfinite(pixels).all():
        raise InputError("The image holds NaN or infinity. Fill them, as with np.nan_to_num.")
    return pixels.copy(order="C")


def in_layout_of(image: Any, batch: np.ndarray) -> Any:
    """Return a batch of images from `read_image` with their channels where the user's has them."""
    if is_pil(image) or not has_channels_first(np.shape(image)):
        return batch
    batch = np.ascontiguousarray(np.moveaxis(batch, -1, 1))
    return as_tensor(batch, image) if is_tensor(image) else batch


def channels(image: np.ndarray) -> np.ndarray:
    return image.reshape(*image.shape[:2], -1)


def has_alpha(image: np.ndarray) -> bool:
    """Whether the last band is mostly clear or opaque bytes. Any other band is data."""
    if image.dtype != np.uint8 or channels(image).shape[2] not in (2, 4):
        return False
    return bool(np.mean((image[..., -1] == 0) | (image[..., -1] == 255)) >= 0.5)


def black_and_white(image: np.ndarray) -> tuple[float, float]:
    """Return the values that stand for black and white: by convention, or the image's own range."""
    if image.dtype == np.uint8:
        return 0.0, 255.0
    colours = channels(image)[..., :-1] if has_alpha(image) else image
    low, high = float(colours.min()), float(colours.max())
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    return (low, high) if low < high else (min(low, 0.0), max(high, 255.0))


def shrink(array: np.ndarray, longest: int) -> np.ndarray:
    """Return evenly spaced rows and columns, so that no side exceeds ``longest``."""
    ratio = min(1.0, longest / max(array.shape[:2]))
    return resample(array, [max(1, round(side * ratio)) for side in array.shape[:2]])


def resample(array: np.ndarray, shape: Any) -> np.ndarray:
    """Resize by nearest neighbours, which suits segment ids as well as colours."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(array.shape[:2], shape[:2], strict=True)
    )
    return array[np.ix_(rows, columns)]


def as_rgb(image: np.ndarray, levels: tuple[float, float] | None = None) -> np.ndarray:
    """Return uint8 of shape (H, W, 3). Transparency shows white, and bands past three are cut."""
    black, white = levels or black_and_white(image)
    values = channels(image).astype(np.float32)
    colours = (values[..., : 3 if values.shape[2] > 2 else 1] - black) / (white - black)
    if has_alpha(image) and (opaque := values[..., -1].max()) > 0:
        colours = 1 - (1 - colours) * values[..., -1:] / opaque
    rgb = (255 * colours.clip(0, 1)).round().astype(np.uint8)
    return np.repeat(rgb, 3 // rgb.shape[2], axis=2)
