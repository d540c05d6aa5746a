"""Reads and works a widget as its browser would, with no browser."""

import json
import re

import ipywidgets

from pdlime_widgets.widgets.closing import family
from pdlime_widgets.widgets.panel import Panel


def panels(widget):
    return [member for member in family([widget]) if isinstance(member, Panel)]


def shown(widget, kind):
    return [block for panel in panels(widget) for block in panel.blocks if block["kind"] == kind]


def errors(widget):
    return [block["text"] for block in shown(widget, "error")]


def sliders(widget):
    return [member for member in family([widget]) if isinstance(member, ipywidgets.IntSlider)]


def send(widget, name, value=None, *, showing=None):
    """Send an action from the first panel that takes it, or that is ``showing`` a kind of block."""
    able = [panel for panel in panels(widget) if name in panel._actions]
    panel = next(p for p in able if not showing or any(b["kind"] == showing for b in p.blocks))
    panel._handle_custom_msg({"name": name, "value": value}, [])


def listed(widget):
    return [row["position"] for row in shown(widget, "instances")[0]["rows"]]


def number(text):
    return float(text.replace(",", ""))


def report_data(path):
    text = path.read_text("utf-8")
    return json.loads(re.search(r'id="data">(.*?)</script>', text, re.DOTALL)[1])
