"""Any screen as a still: as HTML with no script, and as one Matplotlib figure."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from pdlime_widgets.charts import html
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.report.static import still_screen
from pdlime_widgets.report.tables import table
from pdlime_widgets.ui.blocks import Block, Pane, Screen, every_block

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANES = ("head", "main", "side", "foot", "list")
_NAMED_FEATURES = 5
_THUMBNAILS = 24
_RANKED = 20


def figure_of(screen: Screen) -> "Figure":
    """Return the screen's charts, above the words for the state that they are in."""
    from pdlime_widgets.charts import matplotlib

    panes = still_screen(screen)
    shown = [block for name in _PANES for block in every_block(panes.get(name, ()))]
    small = [i["chart"] for b in shown if b["kind"] == "thumbnails" for i in b["items"]]
    charts = [c for block in shown for c in block.get("charts") or [block.get("chart")] if c]
    if any(block.get("style") == "outcome" for block in shown):  # A lesson's charts have names.
        charts = [replace(chart, title=chart.summary) for chart in charts]
    figure = matplotlib.figure_of(charts, small[:_THUMBNAILS])
    said = (" ".join(words).strip() for block in shown for words in _state(block))
    lines = (textwrap.fill(line, int(13 * figure.get_figwidth())) for line in said)
    if caption := "\n".join(lines):
        matplotlib.add_caption(figure, caption)
    return figure


def _state(block: Block) -> Iterator[tuple[str, str]]:
    """Yield what a block says of the state that a chart cannot, each as a lead and the rest."""
    match block["kind"]:
        case "modes":
            yield from ((f"{item['name']}.", item["text"]) for item in block["items"])
        case "dependence":
            at = " and ".join(f"{one['name']} = {one['shown']}" for one in block["sliders"])
            (number, *facts), (before, after) = block["reading"], block["meaning"]
            yield number, f"{before} {at}{after}. {' '.join(facts)}"
        case "weights":
            edited = (row for row in block["rows"] if "was" in row)
            yield from (("", f"{r['name']} = {r['now']} (was {r['was']})") for r in edited)
        case "counterfactuals":
            yield "", block["text"]
            for one in block["items"]:
                doubt = f" ({one['doubt']})" * bool(one["doubt"])
                yield "", f"• {one['text']}: {one['prediction']}{doubt}"
            yield "", block["note"]
        case "removal":
            yield "", f"{block['text']} {block['value']}."
        case "sentence" if block["style"] == "outcome":
            yield "", block["text"]


class Picture:
    """Draws a screen as HTML with no script, and remembers the last one's charts: each is slow.

    The table is left out, so that a saved notebook gives away no row but the one explained.
    """

    def __init__(self) -> None:
        self._images: dict[Chart, str] = {}

    def steps(self, screen: Screen) -> Steps[str]:
        return self.of_still(still_screen(screen))

    def of_still(self, screen: Screen) -> Steps[str]:
        panes = [screen.get(name, ()) for name in _PANES]
        charts = [b["chart"] for pane in panes for b in every_block(pane) if b.get("chart")]
        self._images = {chart: self._images[chart] for chart in charts if chart in self._images}
        for done, chart in enumerate(charts):
            if chart not in self._images:
                self._images[chart] = html.picture([chart], chart.summary)
                yield done / len(charts)
        head, main, side, foot, overview = map(self._pane, panes)
        return html.document(head, _abreast(main, side), _abreast(foot, overview))

    def _pane(self, pane: Pane) -> str:
        kinds = {block["kind"] for block in pane if block}
        if "instances" in kinds:
            return ""
        if "thumbnails" in kinds:
            pane = [
                block for block in pane if block and block["kind"] in ("thumbnails", "findings")
            ]
        return "".join(part for block in pane if block for part in self._parts(block))

    def _parts(self, block: Block) -> Iterator[str]:
        if block["kind"] != "weights":
            yield from (html.paragraph(words, lead) for lead, words in _state(block))
        match block["kind"]:
            case "controls" if block["title"] or block["note"]:
                yield html.paragraph(block["note"], block["title"])
            case "sentence" if block["style"] != "outcome":
                yield html.paragraph(block["text"])
            case "notices":
                yield from (html.notice(item["finding"]) for item in block["items"])
            case "columns":
                yield _abreast(*map(self._pane, block["parts"]))
            case "contrast":
                yield html.paragraph(block["text"], block["name"])
            case "weights":
                figures = ", ".join(f"{name} {value}" for value, name, _ in block["figures"])
                yield html.paragraph(f"{figures[:1].upper()}{figures[1:]}; {block['note']}.")
                yield from (html.paragraph(words) for _, words in _state(block))
            case "thumbnails" if block["items"] and block.get("complete", True):
                names = ", ".join(item["name"] for item in block["items"][:_NAMED_FEATURES])
                yield html.paragraph(f"The curves that vary most: {names}.")
            case "findings":
                yield from (html.paragraph(i["text"], f"{i['name']}.") for i in block["items"])
            case "ranking":
                rows = [[item["name"], *item["numbers"]] for item in block["items"][:_RANKED]]
                yield table(["", *(chart.x.title for chart in block["charts"])], rows)
                if len(block["items"]) > _RANKED:
                    yield html.paragraph(f"These are the first {_RANKED}.")
            case "text":
                yield _text(block)
            case "sheet":
                foot = block["foot"] and [*[""] * (len(block["headers"]) - 2), *block["foot"]]
                yield table(block["headers"], block["rows"], foot or ())
        if block.get("chart"):
            yield self._images[block["chart"]]
        if block["kind"] == "weights":
            ranked = sorted(
                (row for row in block["rows"] if "rank" in row), key=lambda r: r["rank"]
            )
            yield html.paragraph(
                "; ".join(f"{r['label']}: {r['weight']}" for r in ranked[:_RANKED])
            )


def _abreast(*parts: str) -> str:
    style = "flex:1 1 400px;min-width:0;max-width:700px"
    cells = "".join(f'<div style="{style}">{part}</div>' for part in parts if part)
    return f'<div style="display:flex;flex-wrap:wrap;gap:0 16px">{cells}</div>' if cells else ""


def _text(block: Block) -> str:
    tints = [(t["tone"], t["opacity"]) if t["tone"] else None for t in block["tints"]]
    pieces = [(p, None, None) if isinstance(p, str) else p for p in block["pieces"]]
    struck = {at for at, (_, part, _) in enumerate(pieces) if part in block["removed"]}
    return html.tinted(((text, None if k is None else tints[k]) for text, _, k in pieces), struck)
