"""One small widget of each kind, and a user who works it at random."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy.special import expit

import pdlime_widgets as pw
from tests.widgets import media
from tests.widgets.screens import controls, shown

TABLES = {"dependence": pw.PDWidget, "lime": pw.LimeWidget, "explorer": pw.Explorer}
EVERY_KIND = [*TABLES, *media.KINDS]

X = pd.DataFrame({"a": np.arange(12) % 4, "b": np.linspace(-1, 1, 12), "c": list("xyz") * 4})


def truth(batch):
    p = expit(batch.a * batch.b + (batch.c == "x"))
    return np.column_stack([1 - p, p])


def function_for(kind):
    return truth if kind in TABLES else media.KINDS[kind][2]


def make(kind, model=None, *, labelled=False, copies=1, **options):
    """``copies`` of the data make a table of several pages."""
    if kind in pw.lessons.__all__:
        return getattr(pw.lessons, kind)()
    model = model or function_for(kind)
    if kind in TABLES:
        rows = pd.concat([X] * copies, ignore_index=True)
        return TABLES[kind](model, rows, rows.a % 2 if labelled else None, **options)
    widget, _, _, instances, usual = media.KINDS[kind]
    y = np.arange(5 * copies) % 2 if labelled else None
    return widget(model, list(instances) * copies, y, **usual, **options)


FEATURES = st.sampled_from(["a", "b", "c", "nope", None])
VALUES = st.sampled_from([0, 2, 0.25, "x", "z", None])
POSITIONS = st.integers(-1, 13)
CHANGES = {
    "feature": FEATURES,
    "second_feature": FEATURES,
    "value": VALUES,
    "second_value": VALUES,
    "target": st.sampled_from([0, 1, 2, None]),
    "move_with": st.sampled_from([None, "auto", ["b"], ["c"]]),
    "instance": POSITIONS,
    "n_features": st.sampled_from([0, 1, 2, None]),
    "kernel": st.sampled_from(["exponential", "shapley", "shap"]),
    "kernel_width": st.sampled_from([-1, 0.5, 3, None]),
    "selection": st.lists(POSITIONS, max_size=3),
    "edits": st.dictionaries(FEATURES, VALUES, max_size=2),
}

_TYPED = ["", "0", "1", "2", "0.01", "-1", "all", "x", "a > 1", "good", 'it\'s "so" \\', "9" * 9]


def assignments(widget):
    """Return a strategy for a trait of the widget and a value, which may be a bad one."""
    options = {name: values for name, values in CHANGES.items() if widget.has_trait(name)}
    for dial in getattr(widget.link.view.state, "dials", ()):
        options[dial.name] = st.sampled_from(dial.stops)
    return st.one_of([st.tuples(st.just(name), values) for name, values in options.items()])


def click(widget, rng):
    """Return the name and value of a message that the page could send from this screen."""

    def one_of(options):
        return options[rng.integers(len(options))]

    def place():
        return rng.random(2).tolist()

    offers = {}

    def offer(name, value):
        offers.setdefault(name, []).append(value)

    for control in (control for control in controls(widget) if not control.get("disabled")):
        value = control["value"]
        if control["type"] == "checkbox":
            value = not value
        elif control["type"] in ("text", "search"):
            value = one_of(_TYPED)
        elif control["type"] != "button":
            value = int(rng.integers(len(control.get("options", ())) or control["max"] + 1))
        offer(control["name"], [control["key"], value] if "key" in control else value)
    for block in shown(widget, "dependence"):
        offer("point", [int(rng.integers(len(slider["labels"]))) for slider in block["sliders"]])
    for block in shown(widget, "dependence") + shown(widget, "chart"):
        gestures = {"box": [place(), place()], "click": [place(), [60, 20]], "drag": place()}
        for gesture in gestures.keys() & block.keys():
            offer(block[gesture], gestures[gesture])
    for block in shown(widget, "instances"):
        offer("sort", int(rng.integers(len(block["headers"]))))
        if block["rows"]:
            offer("instance", one_of(block["rows"])["position"])
            offer("listed", int(rng.integers(block["total"])))
    for block in shown(widget, "thumbnails") + shown(widget, "ranking"):
        for item in block["items"]:
            offer(block.get("action", "feature"), item["opens"])
    for row in (row for block in shown(widget, "weights") for row in block["rows"]):
        offer("open" if "opens" in row else None, row.get("opens"))
    if shown(widget, "text"):
        offer("own", one_of(_TYPED))
    name = one_of(sorted(filter(None, offers)))
    return name, one_of(offers[name])
