import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pdlime_widgets as pw
from pdlime_widgets.charts.page import data_uri
from tests.widgets import screens
from tests.widgets.media import IMAGES, KINDS, QUARTERS, TEXTS, Y, colours
from tests.widgets.screens import errors, of_kind, report_data, report_footer, send


class Counted:
    def __init__(self, function):
        self.function, self.calls, self.error = function, 0, None

    def __call__(self, batch):
        self.calls += 1
        if self.error:
            raise self.error
        return self.function(batch)


@pytest.fixture
def make(opened):
    def make(kind, data=None, y=None, model=None, **options):
        widget, _, function, instances, defaults = KINDS[kind]
        data = instances if data is None else data
        return opened(widget(model or function, data, y, **defaults | options))

    return make


def shown(widget, kind):
    return screens.shown(widget, kind)[0]


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_new_instance_calls_the_model_and_the_result_is_the_engines(make, kind):
    _, engine, function, instances, options = KINDS[kind]
    model = Counted(function)
    widget = make(kind, model=model)
    widget.instance = 3
    calls, width = model.calls, widget.kernel_width / 2
    widget.n_features, widget.target, widget.kernel_width = 2, 0, width
    expected = engine(function, kernel_width=width, **options).explain(
        instances[3], n_features=2, target=0
    )
    assert widget.result.as_list() == expected.as_list()
    assert model.calls == calls


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("error", [RuntimeError("out of memory"), KeyboardInterrupt()])
def test_a_failing_model_is_shown_and_leaves_the_widget_usable(make, kind, error):
    model = Counted(KINDS[kind][2])
    widget = make(kind, model=model, instance=1)
    before, model.error = widget.result, error
    for action in ("instance", "open"):
        send(widget, action, 2)
        assert re.search("out of memory|Interrupted", errors(widget)[0])
        assert (widget.instance, widget.result, shown(widget, kind)["removed"]) == (1, before, [])
    model.error = None
    send(widget, "instance", 2)
    assert widget.instance == 2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("value", [99, 1.5, None, [None]])
def test_a_bad_instance_raises_and_changes_nothing(make, kind, value):
    widget = make(kind, instance=1)
    with pytest.raises(pw.InputError):
        widget.instance = value
    assert widget.instance == 1


def test_the_first_text_with_words_opens_and_one_without_says_so(make):
    widget = make("text")
    assert widget.instance == 1
    send(widget, "instance", 0)
    assert "nothing to explain" in errors(widget)[0]


def test_removing_words_shows_the_models_new_prediction(make):
    widget = make("text")
    send(widget, "open", 0)
    assert shown(widget, "removal") == {
        "kind": "removal",
        "text": "Without “good”, the probability of “yes” goes from 90% to",
        "value": "50%",
    }
    send(widget, "open", 2)
    send(widget, "open", 0)
    widget.target = "no"
    assert shown(widget, "text")["removed"] == [2]
    assert shown(widget, "removal")["value"] == "10%"
    widget.instance = 2
    assert shown(widget, "text")["removed"] == []


def test_a_bar_removes_its_own_occurrence(make):
    widget = make("text", ["a b a"], model=lambda ts: [t.endswith("a") for t in ts], bow=False)
    block = shown(widget, "text")
    assert shown(widget, "weights")["rows"][0]["opens"] == 2
    assert block["pieces"][-1] == ["a", 2, 0]


def test_the_list_is_searched_filtered_and_labelled_by_the_index(make):
    widget = make("text", pd.Series(TEXTS, index=list("vwxyz")), Y)
    send(widget, "search", "GOOD")
    assert [row["cells"][0] for row in shown(widget, "instances")["rows"]] == ["w", "y"]
    send(widget, "mistakes", True)
    assert [row["cells"][-1] for row in shown(widget, "instances")["rows"]] == [TEXTS[3]]


@pytest.mark.parametrize(
    ("traces", "typed", "expected"),
    [
        ([["bad", "x"]], " good  x\nbad", ["good", "x", "bad"]),
        ([[1, 2]], "2 1 2", [2, 1, 2]),
        ([["Nt Open", "x"]], "Nt Open\nx", ["Nt Open", "x"]),
    ],
)
def test_typed_text_becomes_tokens_where_the_documents_are_tokens(make, traces, typed, expected):
    widget = make("text", traces)
    send(widget, "own", typed)
    assert widget.instance == expected


def test_a_weak_model_is_said_to_be_weak(make):
    widget = make("text", ["good", "bad"] * 10, ["no", "yes"] * 10)
    assert shown(widget, "notices")["items"][0]["code"] == "weak_model"


@pytest.mark.parametrize("kind", KINDS)
def test_an_instance_that_is_listed_twice_can_be_selected_in_either_place(make, kind):
    widget = make(kind, [KINDS[kind][3][1]] * 2)
    send(widget, "instance", 1)
    assert widget.instance == shown(widget, "instances")["selected"] == 1


@pytest.mark.parametrize("kind", KINDS)
def test_saving_a_report_keeps_what_was_removed_from_an_own_instance(make, kind, tmp_path):
    widget = make(kind, instance="good food" if kind == "text" else Image.fromarray(IMAGES[1]))
    send(widget, "open", 0)
    (one,) = report_data(widget.save_html(tmp_path / "report.html"))["instances"]
    assert of_kind("removal", one["panes"]["main"]) == [shown(widget, "removal")]
    assert widget.settings == {"removed": (0,)}


def test_the_result_of_removing_words_stands_above_the_text(make):
    widget = make("text")
    kinds = [block["kind"] for block in screens.panes(widget)["main"] if block]
    assert kinds.index("removal") < kinds.index("text")


def test_a_report_holds_the_highlights_of_the_chosen_texts_alone(make, tmp_path):
    path = make("text").save_html(tmp_path / "report.html", instances=[0, 3])
    report = report_data(path)
    (block,) = of_kind("text", *(one["panes"]["main"] for one in report["instances"]))
    assert "".join(p if isinstance(p, str) else p[0] for p in block["pieces"]) == TEXTS[3]
    assert ["good", 1, 0] in block["pieces"]
    assert "wine" not in json.dumps(report)
    assert "no words to explain: 1 text" in report_footer(path)[1]


def test_hiding_a_segment_shows_what_the_model_saw_and_said(make):
    widget = make("image", target=2)
    before = shown(widget, "image")["chart"]["marks"][0]["source"]
    send(widget, "open", 1)
    hidden = np.where((QUARTERS == 3)[..., None], 128, IMAGES[0])
    assert shown(widget, "removal")["value"] == f"{colours(hidden[None])[0, 2]:.0%}"
    assert shown(widget, "image")["chart"]["marks"][0]["source"] == data_uri(hidden) != before
    send(widget, "restore")
    assert shown(widget, "image")["chart"]["marks"][0]["source"] == before


def test_the_likeliest_classes_are_one_click_away(make):
    widget = make("image")
    send(widget, "leading", 2)
    assert widget.target == widget.result.target == colours(IMAGES[:1]).argmin()


def test_images_may_differ_in_size_and_type_and_may_be_new(make, tmp_path):
    images = [IMAGES[0], Image.fromarray(np.tile(IMAGES[1], (50, 90, 1))), IMAGES[2] / 255]
    widget = make("image", images, segmenter="grid", n_segments=4, instance=1)
    listed = [float(row["cells"][2][:-1]) / 100 for row in shown(widget, "instances")["rows"]]
    assert listed == pytest.approx([colours(np.array([i])).max() for i in images], abs=5e-3)
    assert len(shown(widget, "image")["segments"]) == 4
    widget.instance = IMAGES[4]
    assert widget.result.prediction == colours(IMAGES[4:]).max()
    assert (
        "one image from outside the data" in report_footer(widget.save_html(tmp_path / "r.html"))[1]
    )


@pytest.mark.parametrize(
    ("kind", "data", "cause"),
    [
        ("text", "one text", "texts must be a list"),
        ("text", [], "no text"),
        ("text", ["a", None], "not a text"),
        ("text", ["", "!"], "nothing to explain"),
        ("image", IMAGES[0], "single image"),
        ("image", ["cat.png"], "not an image"),
    ],
)
def test_bad_data_names_its_cause(make, kind, data, cause):
    with pytest.raises(pw.InputError, match=cause):
        make(kind, data)


@pytest.mark.parametrize("kind", ["text", "image"])
def test_what_was_removed_stays_so_under_the_other_kernel(make, kind):
    widget = make(kind)
    send(widget, "open", 0)
    before = shown(widget, "removal")
    send(widget, "kernel", 1)
    assert (widget.result.kernel, shown(widget, kind)["removed"]) == ("shapley", [0])
    assert shown(widget, "removal") == before
