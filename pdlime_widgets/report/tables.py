"""Tables as plain HTML. Paper cannot scroll, so there a wide one is cut into several."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from pdlime_widgets.charts import html
from pdlime_widgets.core.formatting import format_value

_PAGE_WIDTH = 96
"""How many characters fit across a page."""

_WRAPS_AT = 40

Cell = str | dict[str, str]
"""Words, or a picture's address under "image"."""


def table(headers: Sequence[str], rows: Sequence[Sequence[Cell]], foot: Sequence[str] = ()) -> str:
    def line(tag: str, cells: Sequence[Cell]) -> str:
        return f"<tr>{''.join(f'<{tag}>{_cell(cell)}</{tag}>' for cell in cells)}</tr>"

    head = f"<thead>{line('th', headers)}</thead>".replace("_", "_<wbr>")
    body = "".join(line("td", row) for row in rows) + (line("th", foot) if foot else "")
    return f'<table class="pdlime-table" cellpadding="4">{head}<tbody>{body}</tbody></table>'


def for_paper(headers: Sequence[str], rows: Sequence[Sequence[Cell]]) -> str:
    """Return tables that fit a page and between them have every column. Each repeats the first."""
    # A header wraps between its words.
    words = [max(re.split(r"(?<=[ _])", header), key=len) for header in headers]
    columns = zip(words, *rows, strict=True)
    widths = [3 + min(max(map(_width, column)), _WRAPS_AT) for column in columns]
    groups = [[0]]
    for j in range(1, len(headers)):
        if len(groups[-1]) > 1 and sum(widths[k] for k in [*groups[-1], j]) > _PAGE_WIDTH:
            groups.append([0])
        groups[-1].append(j)
    parts = []
    for group in groups:
        if len(groups) > 1:
            parts.append(html.paragraph(f"Columns {group[1]} to {group[-1]} of {len(widths) - 1}"))
        parts.append(table([headers[j] for j in group], [[row[j] for j in group] for row in rows]))
    return "".join(parts)


def frame_cells(frame: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """Return the headers and the rows, each led by its label."""
    corner = " ".join(str(name) for name in frame.index.names if name is not None)
    columns = [frame.index, *(frame.iloc[:, j].array for j in range(frame.shape[1]))]
    words = [map(_label, columns[0]), *(map(format_value, column) for column in columns[1:])]
    return [corner, *map(_label, frame.columns)], list(map(list, zip(*words, strict=True)))


def _label(label: Any) -> str:
    if isinstance(label, tuple):
        return " ".join(map(_label, label))
    return str(label) if pd.api.types.is_integer(label) else format_value(label)


def _width(cell: Cell) -> int:
    return len(cell) * (1 if cell.isascii() else 2) if isinstance(cell, str) else 16


def _cell(cell: Cell) -> str:
    return (
        html.text(cell) if isinstance(cell, str) else f'<img src="{cell["image"]}" alt="picture">'
    )
