"""Any screen as a still: for the saved notebook, and as one Matplotlib figure."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pdlime_widgets.charts import html
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.ui.blocks import Block, Pane, Screen, every_block

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMED_FEATURES = 5
_THUMBNAILS = 24


def figure_of(screen: Screen) -> "Figure":
    from pdlime_widgets.charts import matplotlib

    panes = (screen.get(name, ()) for name in ("main", "side", "foot", "list"))
    shown = [block for pane in panes for block in every_block(pane)]
    small = [i["chart"] for b in shown if b["kind"] == "thumbnails" for i in b["items"]]
    charts = [c for block in shown for c in block.get("charts") or [block.get("chart")] if c]
    return matplotlib.figure_of(charts, small[:_THUMBNAILS])


class Picture:
    """Draws a screen as HTML with no script, and remembers the last one's charts: each is slow.

    The table is left out, so that a saved notebook gives away no row but the one explained.
    """

    def __init__(self) -> None:
        self._images: dict[Chart, str] = {}

    def steps(self, screen: Screen) -> Steps[str]:
        panes = {name: screen.get(name, ()) for name in ("head", "main", "side", "foot", "list")}
        charts = [b["chart"] for pane in panes.values() for b in every_block(pane) if "chart" in b]
        self._images = {chart: self._images[chart] for chart in charts if chart in self._images}
        for done, chart in enumerate(charts):
            if chart not in self._images:
                self._images[chart] = html.picture([chart], chart.summary)
                yield done / len(charts)
        panes["list"] = [b for b in every_block(panes["list"]) if b["kind"] == "thumbnails"]
        head, main, side, foot, overview = map(self._pane, panes.values())
        return html.document(head, _abreast(main, side), foot, overview)

    def _pane(self, pane: Pane) -> str:
        if any(block and block["kind"] == "instances" for block in pane):
            return ""
        return "".join(part for block in pane if block for part in self._parts(block))

    def _parts(self, block: Block) -> Iterator[str]:
        match block["kind"]:
            case "controls" if block["title"]:
                yield html.paragraph(block["note"], block["title"])
            case "sentence" if block["style"] != "prompt":
                yield html.paragraph(block["text"])
            case "modes":
                active = (item for item in block["items"] if item["end"])
                yield from (html.paragraph(item["text"], f"{item['name']}.") for item in active)
            case "notices":
                yield from (html.notice(item["finding"]) for item in block["items"])
            case "columns":
                yield _abreast(*map(self._pane, block["parts"]))
            case "contrast":
                yield html.paragraph(block["text"], block["name"])
            case "dependence":
                at = " and ".join(f"{one['name']} = {one['shown']}" for one in block["sliders"])
                (number, *facts), (before, after) = block["reading"], block["meaning"]
                yield html.paragraph(f"{before} {at}{after}. {' '.join(facts)}", number)
            case "weights":
                figures = ", ".join(f"{name} {value}" for value, name, _ in block["figures"])
                yield html.paragraph(f"{figures.capitalize()}; {block['note']}.")
                for row in (row for row in block["rows"] if "was" in row):
                    yield html.paragraph(f"{row['name']} = {row['now']} (was {row['was']})")
            case "thumbnails" if block["items"] and block["complete"]:
                names = ", ".join(item["name"] for item in block["items"][:_NAMED_FEATURES])
                yield html.paragraph(f"The curves that vary most: {names}.")
            case "text":
                tints = [(t["tone"], t["opacity"]) if t["tone"] else None for t in block["tints"]]
                pieces = ((p, None, None) if isinstance(p, str) else p for p in block["pieces"])
                yield html.tinted((text, None if k is None else tints[k]) for text, _, k in pieces)
            case "removal" if block["value"]:
                yield html.paragraph(f"{block['text']} {block['value']}.")
            case "dials":
                said = (f"{dial['label']}: {dial['hint']}." for dial in block["items"])
                yield html.paragraph(" ".join(said))
            case "sheet":
                yield _sheet(block)
        if "chart" in block:
            yield self._images[block["chart"]]


def _abreast(*parts: str) -> str:
    cells = "".join(f'<div style="flex:1 1 400px;max-width:700px">{p}</div>' for p in parts if p)
    return f'<div style="display:flex;flex-wrap:wrap;gap:0 16px">{cells}</div>' if cells else ""


def _sheet(block: Block) -> str:
    rows = [("th", block["headers"]), *(("td", row) for row in block["rows"])]
    if block["foot"]:
        rows.append(("th", [*[""] * (len(block["headers"]) - 2), *block["foot"]]))
    cells = ("".join(f"<{tag}>{html.text(cell)}</{tag}>" for cell in row) for tag, row in rows)
    return '<table cellpadding="5">' + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"
