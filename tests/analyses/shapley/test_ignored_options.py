"""Shapley results say so if the user set an option that only LIME uses."""

from functools import partial

import numpy as np
import pytest

import pdlime_widgets as pw
from tests.widgets.screens import shown

X = np.random.default_rng(0).normal(size=(12, 2))
TEXT, IMAGE = "a good meal", np.ones((8, 8))
SEGMENTS = {"segmenter": "grid", "n_segments": 4}


def of_rows(rows):
    return rows[:, 0] + rows[:, 1]


def of_texts(texts):
    return [len(text) for text in texts]


def of_images(images):
    return images.mean(axis=(1, 2))


ENGINES = {
    "table": (partial(pw.TabularLime, of_rows, X), 0),
    "text": (partial(pw.TextLime, of_texts), TEXT),
    "image": (partial(pw.ImageLime, of_images, **SEGMENTS), IMAGE),
}
WIDGETS = {
    "table": partial(pw.LimeWidget, of_rows, X),
    "text": partial(pw.TextLimeWidget, of_texts, [TEXT]),
    "image": partial(pw.ImageLimeWidget, of_images, [IMAGE], **SEGMENTS),
    "explore": partial(pw.explore, of_rows, X, selection=[0, 1, 2]),
    "compare": partial(pw.compare, {"sum": of_rows, "first": lambda rows: rows[:, 0]}, X),
}
FOR_ANY_KIND = [("kernel_width", 2), ("selection", "forward"), ("ridge", 1)]


def messages(result):
    return [notice.message for notice in result.notices if notice.code == "ignored_option"]


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        *((kind, *setting) for kind in ENGINES for setting in FOR_ANY_KIND),
        ("table", "sampling", "bins"),
        ("image", "distance", "l2"),
    ],
)
def test_an_option_is_named_only_where_it_was_set_and_changes_nothing(kind, option, value):
    make, instance = ENGINES[kind]
    default = make(kernel="shapley").explain(instance)
    ignoring = make(kernel="shapley", **{option: value}).explain(instance)
    (message,) = messages(ignoring)
    assert f"ignore the option {option}," in message
    assert ignoring.as_list() == default.as_list()
    assert messages(default) == messages(make(**{option: value}).explain(instance)) == []


def test_a_summary_names_several_options_in_one_notice():
    engine = pw.TabularLime(of_rows, X, kernel="shapley", ridge=1, sampling="gaussian")
    assert messages(engine.summarize()) == [
        "Shapley weights ignore the options sampling and ridge, which only LIME uses: "
        "leave them out, or use kernel='exponential'."
    ]


@pytest.mark.parametrize("make", WIDGETS.values(), ids=WIDGETS)
@pytest.mark.parametrize("options", [{}, {"ridge": 1}], ids=["defaults", "ridge"])
def test_a_widget_says_it_once_and_only_while_it_shows_shapley_weights(make, options, request):
    widget, counts = make(**options), []
    request.addfinalizer(widget.close)
    for kernel in ("exponential", "shapley", "exponential", "shapley"):
        widget.kernel = kernel
        counts.append(str(shown(widget, "notices")).count("Shapley weights ignore"))
    assert counts == [0, len(options), 0, len(options)]
