"""A lesson's page with no kernel: the saved notebook's picture, and the saved HTML file."""

from collections.abc import Mapping
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from pdlime_widgets.lessons.page import Layer, Pane, Plot, Sheet, outcome_block, sheet_block
from pdlime_widgets.report.page import Report
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.weights import weights_block

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS_PER_PIXEL = 0.75


def picture(title: str, state: Any) -> str:
    """Return the page as HTML with no script."""
    page = state.page
    panes = "".join(
        f'<div style="flex:1 1 400px;max-width:600px"><p><b>{escape(pane.title)}</b></p>'
        f"{_content_html(pane)}<p>{escape(pane.caption)}</p></div>"
        for pane in page.panes
    )
    after = [*(notice.message for notice in page.notices), page.source]
    return (
        f"<p><b>{escape(title)}.</b> {escape(_settings(state))}</p><p>{escape(page.outcome)}</p>"
        f'<div style="display:flex;flex-wrap:wrap;gap:16px">{panes}</div>'
        + "".join(f"<p>{escape(text)}</p>" for text in after)
    )


def report(title: str, states: Mapping[str, Any]) -> Report:
    """Return a page on which the reader steps through these states."""
    steps = []
    for k, state in enumerate(states.values()):
        page = state.page
        tabs = blocks.control("tabs", "instance", "Step", k, options=list(states))
        panes = (
            [pane_title(pane), content_block(pane), blocks.sentence(pane.caption, muted=True)]
            for pane in page.panes
        )
        shown = [
            blocks.controls(tabs),
            blocks.sentence(_settings(state)),
            outcome_block(page),
            blocks.columns(*panes),
            blocks.notices(page.notices),
            blocks.sentence(page.source, muted=True),
        ]
        steps.append({"blocks": shown, "lines": []})
    return Report(
        title=title,
        head=[blocks.sentence("Choose each step in turn, and see what changes.")],
        made=["Every number comes from its engines, calling the model, with fixed seeds."],
        holds=["All data in this file is synthetic."],
        instances=steps,
    )


def pane_title(pane: Pane) -> Block:
    return {"kind": "subtitle", "text": pane.title}


def content_block(pane: Pane) -> Block:
    if isinstance(pane.content, Sheet):
        return sheet_block(pane.title, pane.content)
    if isinstance(pane.content, Explanation):
        return weights_block(pane.content)
    from pdlime_widgets.plots.canvas import data_uri

    source = data_uri(partial(_draw, pane.content), _size(pane.content))
    return {"kind": "still", "source": source, "label": pane.title}


def _settings(state: Any) -> str:
    dials = state.page.dials
    return " ".join(f"{d.label}: {d.pattern.format(getattr(state, d.name))}." for d in dials)


def _content_html(pane: Pane) -> str:
    from pdlime_widgets.plots.canvas import image_tag

    content = pane.content
    if isinstance(content, Explanation):
        return content._picture_html()
    if isinstance(content, Plot):
        return image_tag(partial(_draw, content), _size(content), alt=pane.title)
    rows = [("th", content.headers), *(("td", row) for row in content.rows)]
    if content.foot:
        rows.append(("th", [*[""] * (len(content.headers) - 2), *content.foot]))
    cells = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in rows)
    return '<table cellpadding="5">' + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def _size(plot: Plot) -> tuple[float, float]:
    return 6, 1 + plot.height / 96


def _draw(plot: Plot, ax: "Axes") -> None:
    from pdlime_widgets.plots.canvas import tidy

    for order, layer in enumerate(plot.layers):
        _draw_layer(ax, layer, order)
    for axis, drawn in ((plot.x, ax.xaxis), (plot.y, ax.yaxis)):
        drawn.set_ticks([at for at, _ in axis.ticks], [text for _, text in axis.ticks])
    ax.set(xlim=(plot.x.low, plot.x.high), ylim=(plot.y.low, plot.y.high))
    if any(layer.label for layer in plot.layers):
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, fontsize=8)
    tidy(ax, plot.x.title, plot.y.title)


def _draw_layer(ax: "Axes", layer: Layer, order: int) -> None:
    from pdlime_widgets.plots import canvas

    colours = {
        "accent": canvas.LINE,
        "ink": "#1c1e21",
        "soft": canvas.MUTED,
        "group": "#12a087",
        "caution": canvas.THIN,
        "danger": "#c22b45",
        "raises": canvas.RAISES,
        "lowers": canvas.LOWERS,
    }
    style: Any = {"color": colours[layer.tone], "alpha": layer.opacity, "zorder": order}
    style["label"] = layer.label or None
    if layer.kind == "area":
        ax.fill(layer.x, layer.y, linewidth=0, **style)
    elif layer.kind == "dots":
        sizes = layer.size * np.asarray(1.0 if layer.weights is None else layer.weights)
        # As vectors, dots of many sizes would each need an outline: megabytes in all.
        style["rasterized"] = layer.weights is not None
        ax.scatter(layer.x, layer.y, sizes * _POINTS_PER_PIXEL**2, linewidths=0, **style)
    else:
        dashes = "solid" if layer.kind == "line" else layer.kind
        width = layer.size * _POINTS_PER_PIXEL
        ax.plot(layer.x, layer.y, linestyle=dashes, linewidth=width, **style)
