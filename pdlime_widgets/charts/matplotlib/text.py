"""Measures, wraps and shortens text. All lengths are in points."""

import re
import unicodedata
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text

LINE_HEIGHT = 1.25
"""The height of a line of text, in units of its font's size."""

_FALLBACK_FONTS = (
    "DejaVu Sans", "Noto Sans CJK JP", "Noto Sans JP", "Hiragino Sans", "Yu Gothic", "Meiryo",
    "Microsoft YaHei", "IPAexGothic", "IPAGothic",
)  # fmt: skip
_WORDS = re.compile(r"= \S+ *|[^ \u2e80-\uffff]+ *|.", re.DOTALL)
"""The pieces between which a line may break. A value stays with its equals sign."""

_PARTS_OF_WORDS = re.compile(r"[^ _/]+[ _/]*|.", re.DOTALL)


@cache
def _installed_fallbacks() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _FALLBACK_FONTS if name in installed][:2]


def families() -> list[str]:
    """Return the user's fonts, followed by those that supply missing letters, as for Japanese."""
    return list(dict.fromkeys([*matplotlib.rcParams["font.family"], *_installed_fallbacks()]))


def literal(*texts: str) -> dict[str, Any]:
    """Return text options that show these texts as typed.

    Mathematics is switched off only if it must be, since the user may later write some here.
    """
    return {"usetex": False, **({"parse_math": False} if "$" in "".join(texts) else {})}


def is_truetype(text: Text) -> bool:
    """Return whether a PDF can embed the text's fonts as TrueType.

    Matplotlib writes a damaged file if they are OpenType, as Japanese fonts usually are.
    """
    is_wide = any(unicodedata.east_asian_width(letter) in "WF" for letter in text.get_text())
    return not is_wide and not font_manager.findfont(text.get_fontproperties()).endswith(".otf")


@cache
def _letter_width(path: str, letter: str) -> float:
    font = font_manager.get_font(path)
    if not font.get_char_index(ord(letter)):
        return 1.0 if unicodedata.east_asian_width(letter) in "WF" else 0.7
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100


class Ruler:
    """Measures text in one font, from the widths of its letters, which needs no renderer."""

    def __init__(self, font: FontProperties, size: float | None = None) -> None:
        self.font, self.size = font, size or font.get_size_in_points()
        self._path = str(font_manager.findfont(font))

    def resized(self, size: float) -> "Ruler":
        return Ruler(self.font, size)

    def width(self, text: str) -> float:
        lines = (sum(_letter_width(self._path, c) for c in line) for line in text.split("\n"))
        return 1.03 * self.size * max(lines)  # Hinting widens small text a little.

    def height(self, text: str) -> float:
        return LINE_HEIGHT * self.size * (text.count("\n") + 1)

    def wrapped(self, text: str, width: float, *, break_words: bool = True) -> str:
        """Return the text in lines of at most this width, which are about equally long."""
        if self.width(text) <= width:
            return text
        pieces: list[str] = []
        for word in _WORDS.findall(text.replace("\n", " ")):
            for part in (
                _PARTS_OF_WORDS.findall(word) if self.width(word.rstrip()) > width else [word]
            ):
                pieces += part if break_words and self.width(part.rstrip()) > width else [part]
        lines = self._lines(pieces, width)
        for share in (0.6, 0.7, 0.8, 0.9):
            if len(even := self._lines(pieces, share * width)) == len(lines):
                return "\n".join(even)
        return "\n".join(lines)

    def _lines(self, pieces: list[str], width: float) -> list[str]:
        lines = [""]
        for piece in pieces:
            if lines[-1] and self.width((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
        return [line.rstrip() for line in lines]

    def fitted(self, text: str, width: float, most_lines: int) -> str:
        """Return the text wrapped, and shortened in the middle if it would take more lines."""
        wrapped, kept = self.wrapped(text, width), min(len(text), 400)
        while wrapped.count("\n") >= most_lines and kept > 2:
            kept -= 1 + kept // 40
            wrapped = self.wrapped(f"{text[: kept // 2]}…{text[-(kept - kept // 2) :]}", width)
        return wrapped
