"""Axes, colours and text that every figure shares."""

import base64
import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from html import escape
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Safe for colour-blind readers. Orange raises the prediction and blue lowers it, everywhere.
RAISES = "#d9660b"
LOWERS = "#2a7ab9"
LINE = "#6a4fc2"
MUTED = "#8a8f98"
THIN = "#c98a00"

_WIDE_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei", "IPAexGothic")
_SAVING = threading.Lock()


def new_axes(size: tuple[float, float]) -> Axes:
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


@cache
def _wide_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _WIDE_FONTS if name in installed]


def as_typed() -> dict[str, Any]:
    """Return text options under which dollar signs are not maths and Japanese has a font."""
    return {"parse_math": False, "family": [*matplotlib.rcParams["font.family"], *_wide_fonts()]}


def wrapped(texts: Iterable[str], width: int = 44) -> list[str]:
    return [textwrap.fill(text, width if text.isascii() else width * 2 // 3) for text in texts]


def tidy(ax: Axes, x_title: str = "", y_title: str = "") -> Axes:
    ax.set_xlabel(wrapped([x_title], 80)[0], **as_typed())
    ax.set_ylabel(wrapped([y_title], 36)[0], **as_typed())
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def image_tag(draw: Callable[[Axes], object], size: tuple[float, float], *, alt: str) -> str:
    """Return a figure as an ``<img>``, which even an untrusted notebook shows."""
    described = escape(alt).replace("$", "&#36;")
    return f'<img src="{data_uri(draw, size)}" alt="{described}" style="max-width:100%">'


def data_uri(draw: Callable[[Axes], object], size: tuple[float, float]) -> str:
    figure = Figure(figsize=size, layout="constrained")
    buffer = io.BytesIO()
    # Text stays text, so the reader's browser finds fonts that this machine may lack.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "pdlime"}
    with _SAVING, matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(figure.add_subplot())
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
