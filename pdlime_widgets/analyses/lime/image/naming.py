"""Words for a segment that mean the same in every image: its colour and its place."""

import colorsys
from bisect import bisect

import numpy as np

from pdlime_widgets.analyses.lime.image.hiding import mean_colours

_HUE_BOUNDS = (15, 45, 70, 170, 255, 290, 345)
_HUES = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "red")
_PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)


def describe(rgb: np.ndarray, part_of_pixel: np.ndarray) -> list[str]:
    """Return words such as "orange, top left" for each segment."""
    centres = mean_colours(np.moveaxis(np.indices(rgb.shape[:2], np.int32), 0, -1), part_of_pixel)
    thirds = (3 * (centres + 0.5) / rgb.shape[:2]).astype(int)
    return [
        f"{colour_name(*colour)}, {_PLACES[row][column]}"
        for colour, (row, column) in zip(
            mean_colours(rgb, part_of_pixel) / 255, thirds, strict=True
        )
    ]


def colour_name(red: float, green: float, blue: float) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
    if value < 0.2:
        return "black"
    if saturation < 0.15:
        return "white" if value > 0.8 else "grey"
    name = _HUES[bisect(_HUE_BOUNDS, 360 * hue)]
    return "brown" if name == "orange" and value < 0.7 else name
