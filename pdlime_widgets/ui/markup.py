"""Tables and columns as HTML with no script, for the static forms of blocks."""

from collections.abc import Sequence

from pdlime_widgets.charts import html

Cell = str | dict[str, str]
"""A table's cell holds text, or a picture as ``{"image": data URI}``."""


def html_table(
    headers: Sequence[str], rows: Sequence[Sequence[Cell]], footer: Sequence[str] = ()
) -> str:
    """Return a table whose headers may wrap after an underscore."""

    def line(tag: str, cells: Sequence[Cell]) -> str:
        return f"<tr>{''.join(f'<{tag}>{_cell(cell)}</{tag}>' for cell in cells)}</tr>"

    head = f"<thead>{line('th', headers)}</thead>".replace("_", "_<wbr>")
    body = "".join(line("td", row) for row in rows) + (line("th", footer) if footer else "")
    return f'<table class="pdlime-table" cellpadding="4">{head}<tbody>{body}</tbody></table>'


def side_by_side(*columns: str) -> str:
    """Return the columns that are not empty, in a row that wraps in a narrow window."""
    style = "flex:1 1 400px;min-width:0;max-width:700px"
    row = "".join(f'<div style="{style}">{column}</div>' for column in columns if column)
    return f'<div style="display:flex;flex-wrap:wrap;gap:0 16px">{row}</div>' if row else ""


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return html.text(cell)
    return f'<img src="{cell["image"]}" alt="picture">'
