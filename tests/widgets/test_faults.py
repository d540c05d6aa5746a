import contextlib
import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ipywidgets.widgets.widget import _instances

import pdlime_widgets as pw
from tests import cases
from tests.widgets import media
from tests.widgets.screens import errors, number, panels, send, shown, sliders

X = pd.DataFrame({"a": np.arange(12) % 4, "b": np.linspace(-1, 1, 12), "c": list("xyz") * 4})


def truth(batch):
    p = 1 / (1 + np.exp(-batch.a * batch.b - (batch.c == "x")))
    return np.column_stack([1 - p, p])


TABLES = {"dependence": pw.PDWidget, "lime": pw.LimeWidget, "explorer": pw.Explorer}
EVERY_KIND = [*TABLES, *media.KINDS]


class Moody:
    """Raises once ``calls_left`` runs out, which can be in the middle of a change."""

    calls_left = np.inf

    def __init__(self, kind):
        self.function = truth if kind in TABLES else media.KINDS[kind][2]

    def __call__(self, batch):
        self.calls_left -= 1
        if self.calls_left < 0:
            raise RuntimeError("down")
        return self.function(batch)


def make(kind, model, *, labelled=False):
    if kind in TABLES:
        return TABLES[kind](model, X, X.a % 2 if labelled else None)
    widget, _, _, instances, options = media.KINDS[kind]
    return widget(model, instances, np.arange(5) % 2 if labelled else None, **options)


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
    "kernel_width": st.sampled_from([-1, 0.5, 3, None]),
    "selection": st.lists(POSITIONS, max_size=3),
    "edits": st.dictionaries(FEATURES, VALUES, max_size=2),
}


def check_dependence(widget, feature, value):
    state = getattr(widget._state, "pd", widget._state)
    assert (state.feature, state.value) == (feature, value)
    readout = shown(widget, "readout")[0]
    assert readout["sliders"][0][0] == feature
    assert number(readout["value"]) == pytest.approx(state.dependence, abs=5.1e-4)
    if not state.move_with:
        fixed = {feature: value, state.second_feature: state.second_value}
        rows = X.assign(**{f: np.nan if v is None else v for f, v in fixed.items() if f})
        assert state.dependence == pytest.approx(truth(rows)[:, widget.target].mean())


def check_weights(widget, explanation, edits):
    row = X.iloc[[widget.instance]].assign(**edits)
    assert explanation.prediction == pytest.approx(truth(row)[0, widget.target])
    assert [bar["label"] for bar in shown(widget, "weights")[0]["rows"]] == list(explanation.labels)
    for entry in shown(widget, "instances")[0]["rows"]:
        assert entry["selected"] == (entry["position"] == widget.instance)


def check_parts(widget, kind):
    _, engine, model, instances, options = media.KINDS[kind]
    own = not isinstance(widget.instance, int)
    expected = engine(model, kernel_width=widget.kernel_width, **options).explain(
        widget.instance if own else instances[widget.instance],
        n_features=widget.n_features,
        target=widget.target,
    )
    assert widget.result.as_list() == expected.as_list()
    bars = shown(widget, kind)[0]["weights"]["rows"]
    assert [bar["label"] for bar in bars] == list(expected.labels)
    for entry in shown(widget, "instances")[0]["rows"]:
        assert entry["selected"] == (entry["position"] == widget.instance)


def check_screen(widget, kind):
    if kind in ("dependence", "explorer"):
        check_dependence(widget, widget.feature, widget.value)
    if kind == "lime":
        check_weights(widget, widget.result, {})
    if kind == "explorer":
        check_weights(widget, widget.explanation, widget.edits)
    if kind in media.KINDS:
        check_parts(widget, kind)


@pytest.mark.parametrize("kind", EVERY_KIND)
@given(data=st.data())
def test_what_is_shown_matches_the_state_whatever_is_set_and_whenever_the_model_raises(kind, data):
    model = Moody(kind)
    with contextlib.closing(make(kind, model)) as widget:
        widget._background.stop()
        for _ in range(8):
            trait = data.draw(st.sampled_from([name for name in CHANGES if widget.has_trait(name)]))
            before, model.calls_left = (
                widget._fields(),
                data.draw(st.sampled_from([np.inf] * 3 + [0, 1, 2, 3])),
            )
            try:
                setattr(widget, trait, data.draw(CHANGES[trait]))
            except (pw.InputError, RuntimeError):
                assert widget._fields() == before
                assert errors(widget)
            else:
                assert not errors(widget)
            check_screen(widget, kind)


JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 14)
    | st.floats()
    | st.sampled_from(["", "1", "x", "1e999", "a > 1", "<b>"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("name"), inner),
    max_leaves=3,
)


def send_junk(widget, data):
    panel = data.draw(st.sampled_from([panel for panel in panels(widget) if panel._actions]))
    named = st.fixed_dictionaries({"name": st.sampled_from(list(panel._actions)), "value": JUNK})
    panel._handle_custom_msg(data.draw(named | named | JUNK), [])
    assert not any("Error:" in text for text in errors(widget))


@pytest.mark.parametrize("kind", EVERY_KIND)
@settings(max_examples=15)
@given(data=st.data())
def test_any_message_from_the_browser_is_applied_or_refused_in_plain_words(kind, data):
    with contextlib.closing(make(kind, Moody(kind), labelled=True)) as widget:
        widget._background.stop()
        for _ in range(25):
            send_junk(widget, data)
            check_screen(widget, kind)


@pytest.mark.parametrize("name", pw.lessons.__all__)
@settings(max_examples=5)
@given(data=st.data())
def test_any_message_to_a_lesson_is_applied_or_refused_in_plain_words(name, data):
    with contextlib.closing(getattr(pw.lessons, name)()) as lesson:
        for _ in range(25):
            send_junk(lesson, data)
            assert shown(lesson, "outcome")[0]["text"] == lesson._state.describe().outcome


@pytest.mark.parametrize("error", [RuntimeError("out of <b>memory</b>"), KeyboardInterrupt()])
def test_a_failure_during_a_click_is_shown_and_the_widget_goes_on(error, opened):
    model = cases.Flaky()
    widget = opened(pw.LimeWidget(model, np.eye(3)))
    model.error = error
    send(widget, "instance", 1)
    assert errors(widget) in (
        ["RuntimeError: out of <b>memory</b>"],
        ["Interrupted. Nothing has changed."],
    )
    assert widget.instance == 0
    model.error = None
    send(widget, "instance", 1)
    assert (widget.result.prediction, errors(widget)) == (2, [])


def test_work_that_arrives_on_a_subshells_thread_can_be_stopped_from_that_thread(opened):
    slow = threading.Event()

    def model(batch):
        time.sleep(0.05 * slow.is_set())
        return batch[:, 0]

    widget = opened(pw.LimeWidget(model, np.eye(3), batch_size=1))
    slow.set()
    with ThreadPoolExecutor(1) as subshell:
        subshell.submit(send, widget, "instance", 1).result(30)
        while not shown(widget, "progress"):
            time.sleep(0.01)
        assert shown(widget, "progress")[0]["stop"]["name"] == "stop"
        subshell.submit(send, widget, "stop").result(30)
        widget._foreground._last.join(30)
        assert (widget.instance, errors(widget)) == (0, ["Interrupted. Nothing has changed."])
        slow.clear()
        subshell.submit(send, widget, "instance", 2).result(30)
    widget._foreground._last.join(30)
    assert widget.instance == 2


def test_a_failure_in_the_background_is_shown_and_stops_the_progress_bar(opened):
    model = cases.Flaky()
    explorer = opened(pw.explore(model, np.eye(3)))
    model.error = RuntimeError("down")
    explorer._background.start("overview", lambda job: model(np.eye(3)))
    explorer._background.wait()
    assert errors(explorer) == ["RuntimeError: down"]


def test_opening_and_closing_200_widgets_leaves_nothing_behind():
    threads, widgets = set(threading.enumerate()), set(_instances)
    models = {kind: Moody(kind) for kind in EVERY_KIND}
    alive, closed = weakref.WeakSet(models.values()), []
    for i, kind in enumerate(EVERY_KIND * 40):
        widget = make(kind, models[kind], labelled=True)
        if kind in media.KINDS:
            send(widget, "open", 0)
        if i < 3 and widget.has_trait("second_feature"):
            widget.second_feature = "c"
            widget.second_feature = None
        if i == 2:
            widget._background.wait()
        widget.close()
        closed.append(widget)
    with pytest.raises(pw.InputError, match="no feature"):
        pw.explore(models["explorer"], X, feature="nope")
    del models
    gc.collect()
    assert set(_instances) <= widgets
    assert set(threading.enumerate()) <= threads
    assert len(closed) == 200
    assert not alive
    assert closed[0].result.feature == "a"
    with pytest.raises(pw.InputError, match="closed"):
        closed[0].value = 1


def test_two_widgets_on_one_model_do_not_disturb_each_other(opened):
    first, second = (opened(pw.explore(truth, X, feature="b")) for _ in "ab")
    before = second._fields()
    sliders(first)[0].value = 0
    first.edits, first.selection, first.target = {"a": 3}, [1, 2], 0
    assert second._fields() == before
    first.close()
    second.instance = 4
    check_screen(second, "explorer")
