"""Reads and works a widget as its page would, with no browser."""

import json
import re
from functools import lru_cache

import comm
import numpy as np

from pdlime_widgets.charts.description import Bars, Dots, Line
from pdlime_widgets.core.progress import finish
from pdlime_widgets.report.picture import Picture
from pdlime_widgets.ui.blocks import every_block
from pdlime_widgets.ui.serialization import to_json

PANES = ("head", "list", "main", "side", "foot", "body", "progress")
_parsed = lru_cache(32)(json.loads)


def panes(widget):
    """Return each pane as the page gets it. Treat them as read-only."""
    state = widget.get_state([f"_{name}" for name in PANES])
    return {name: _parsed(state[f"_{name}"] or "[]") for name in PANES}


def status(widget):
    return widget.get_state("_status")["_status"]


def json_blocks(pane):
    """Yield the blocks of a pane that has been read from JSON, including those in columns."""
    for block in filter(None, pane):
        yield block
        for column in block.get("parts", ()):
            yield from json_blocks(column)


def of_kind(kind, *some_panes):
    """Return the blocks of one kind as the page gets them, from panes of blocks or of JSON."""
    sent = (
        p if any(isinstance(b, dict) for b in p) else json.loads(to_json(p)) for p in some_panes
    )
    return [block for pane in sent for block in json_blocks(pane) if block["kind"] == kind]


def typed_block(widget, pane, cls):
    """Return the first block of a class in one of the view's panes, with its charts as objects."""
    return next(b for b in every_block(widget.link.view.screen[pane]) if isinstance(b, cls))


def shown(widget, kind, pane=None):
    return of_kind(
        kind, *(blocks for name, blocks in panes(widget).items() if pane in (None, name))
    )


def nested(data):
    """Yield every dict and every string within JSON data, but for the charts' marks."""
    if isinstance(data, dict | str):
        yield data
    if isinstance(data, dict):
        data = [part for name, part in data.items() if name != "marks"]
    for part in data if isinstance(data, list) else ():
        yield from nested(part)


def words(widget):
    """Return every string that the page may show."""
    return [
        part for part in nested([panes(widget), status(widget)["error"]]) if isinstance(part, str)
    ]


def controls(widget):
    return [part for part in nested(panes(widget)) if isinstance(part, dict) and "type" in part]


def errors(widget):
    in_panes = [block["text"] for block in shown(widget, "sentence") if block["style"] == "error"]
    return [text for text in (status(widget)["error"], *in_panes) if text]


def modes(widget):
    """Return the modes that can be ended, by name."""
    items = (item for block in shown(widget, "modes") for item in block["items"])
    return {item["name"]: item for item in items if item["end"]}


def bars(widget):
    """Return the rows that have a weight, the largest first."""
    rows = shown(widget, "weights")[0]["rows"]
    return sorted((row for row in rows if "rank" in row), key=lambda row: row["rank"])


def listed(widget):
    return [row["position"] for row in shown(widget, "instances")[0]["rows"]]


def mistaken_rows(widget):
    """Return the positions of the rows that the table counts as mistakes, on any of its pages."""
    table = widget.link.view.state.instance_table
    table.job.finish()
    return np.flatnonzero(table.outcomes.mistakes())


def traits(widget):
    return {name: getattr(widget, name) for name in widget.link.values}


def send(widget, name, value=None):
    widget.link.receive(widget, {"id": "1", "name": name, "value": value}, [])


def press(widget, button):
    send(widget, button["name"], button["value"])


def settle(widget):
    """Ask for background work, as an idle page does, until there is none."""
    while status(widget)["wants"] == "extras":
        send(widget, "idle")


def charts(widget):
    """Return the description and the bqplot figure of each chart that bqplot draws."""
    figures = {figure.model_id: figure for figure in widget.link.figures}
    sent = panes(widget)
    return [
        (block.chart, figures[received["chart"]["figure"]])
        for name, pane in widget.link.view.screen.items()
        for block, received in zip(every_block(pane), json_blocks(sent[name]), strict=True)
        if "figure" in received.get("chart", ())
    ]


def drawn(widget, label, chart=0):
    """Return the live bqplot mark that has this entry in the key, or None."""

    def parts(mark):
        if isinstance(mark, Bars):
            return sum(bool(np.size(area.y)) for area in mark.areas())
        if isinstance(mark, Dots):
            return bool(len(mark.drawn[0]))
        return bool(np.isfinite(mark.y).any()) if isinstance(mark, Line) else 1

    described, figure = charts(widget)[chart]
    labels = [mark.label for mark in described.marks for _ in range(parts(mark))]
    return dict(zip(labels, figure.marks, strict=True)).get(label)


def unjoined(values):
    """Return lines of one length, which NaN separates, as the rows of an array."""
    return np.append(values, np.nan).reshape(np.isnan(values).sum() + 1, -1)[:, :-1]


def picture(widget):
    """Return what a saved notebook shows."""
    return finish(Picture().steps(widget.link.view.screen))


def open_models():
    """Return the ids of all the widget models that a page would have to hold."""
    return set(comm.get_comm_manager().comms)


def number(text):
    """Read a number as the screen writes it. A percentage, or a number of points, is a share."""
    digits, unit = re.fullmatch(r"[<>]?(.+?)(%| points?)?", text).groups()
    return float(digits.replace(",", "").replace("−", "-")) / (100 if unit else 1)


def points(text):
    """Read a weight of a probability, which stands beside its bar without a unit."""
    return number(text) / 100


def sentence(widget, pane):
    return shown(widget, "sentence", pane)[0]["text"]


def details(widget, pane=None):
    return " ".join(line for block in shown(widget, "details", pane) for line in block["lines"])


def about_model(widget):
    """Return what the header's menu says of the model."""
    return " ".join(shown(widget, "controls", "head")[0]["about"])


def thumbnail_names(widget):
    return [item["name"] for block in shown(widget, "thumbnails") for item in block["items"]]


def choose(widget, menu, option):
    """Choose an option by its text, in the menu that sends this action."""
    control = next(control for control in controls(widget) if control["name"] == menu)
    send(widget, menu, control["options"].index(option))


def report_data(path):
    text = path.read_text("utf-8")
    return json.loads(re.search(r'id="data">(.*?)</script>', text, re.DOTALL)[1])


def handout_page(data, k):
    def whole(part):
        if isinstance(part, dict):
            shared = "$" in part
            return whole(data["shared"][part["$"]]) if shared else {k: whole(part[k]) for k in part}
        return list(map(whole, part)) if isinstance(part, list) else part

    return whole(data["pages"][k])


def first_view(path):
    """Return the panes that an exported file opens on."""
    data = report_data(path)
    if "pages" in data:
        return handout_page(data, 0)["panes"]
    main = {"main": data["features"][data["feature"]]["blocks"]} if data["features"] else {}
    own = data["instances"][data["instance"]]["panes"] if data["instances"] else {}
    return data["panes"] | main | own


def report_footer(path):
    """Return how a report says it was made, and what it says it holds."""
    return re.search("<footer.*?<p>(.*?)</p>.*?<p>(.*?)</p>", path.read_text("utf-8")).groups()
