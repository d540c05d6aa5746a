"""A report's tables. Paper cannot scroll, so for printing a wide table is cut into several."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from pdlime_widgets.charts import html
from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.ui.markup import Cell, html_table

# These widths are in characters.
_PAGE_WIDTH = 96
_WIDEST_COLUMN = 40
_PICTURE_WIDTH = 16
_PADDING = 3


def for_paper(headers: Sequence[str], rows: Sequence[Sequence[Cell]]) -> str:
    """Return tables that each fit a page and together have every column. All repeat the first."""
    # A header wraps between its words, so only its longest word needs room.
    longest_words = [max(re.split(r"(?<=[ _])", header), key=len) for header in headers]
    columns = zip(longest_words, *rows, strict=True)
    widths = [_PADDING + min(max(map(_width, column)), _WIDEST_COLUMN) for column in columns]
    groups = [[0]]
    for j in range(1, len(headers)):
        if len(groups[-1]) > 1 and sum(widths[k] for k in [*groups[-1], j]) > _PAGE_WIDTH:
            groups.append([0])
        groups[-1].append(j)
    pieces = []
    for group in groups:
        if len(groups) > 1:
            pieces.append(html.paragraph(f"Columns {group[1]} to {group[-1]} of {len(widths) - 1}"))
        group_rows = [[row[j] for j in group] for row in rows]
        pieces.append(html_table([headers[j] for j in group], group_rows))
    return "".join(pieces)


def frame_as_text(frame: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """Return a frame's headers and its rows. Each row starts with its index label."""
    down, across = (" ".join(str(n) for n in axis.names if n is not None) for axis in frame.axes)
    corner = f"{down} ↓ " * bool(down) + f"{across} →" if across else down
    columns = (map(format_value, frame.iloc[:, j].array) for j in range(frame.shape[1]))
    rows = zip(map(_label, frame.index), *columns, strict=True)
    return [corner, *map(_label, frame.columns)], list(map(list, rows))


def _label(label: Any) -> str:
    """Return an index label as text. A whole number is an identifier, so it has no separators."""
    if isinstance(label, tuple):
        return " ".join(map(_label, label))
    return str(label) if pd.api.types.is_integer(label) else format_value(label)


def _width(cell: Cell) -> int:
    if not isinstance(cell, str):
        return _PICTURE_WIDTH
    return len(cell) if cell.isascii() else 2 * len(cell)  # Many scripts have wide characters.
