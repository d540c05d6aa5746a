import contextlib
import gc
import re
import threading
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor

import pdlime_widgets as pw
from tests import cases
from tests.fitted import penguins
from tests.widgets import media
from tests.widgets.kinds import EVERY_KIND, X, assignments, click, function_for, make, truth
from tests.widgets.screens import (
    bars,
    drawn,
    errors,
    number,
    open_models,
    panes,
    send,
    settle,
    shown,
    traits,
    words,
)

ARGUMENTS = re.compile(
    r"move_with|n_features|kernel_width|max_rows|n_samples|second_feature|\b[a-z_]+=\S"
)


class Moody:
    """Raises once ``calls_left`` runs out, which can be in the middle of a change."""

    calls_left = np.inf

    def __init__(self, kind):
        self.function = function_for(kind)

    def __call__(self, batch):
        self.calls_left -= 1
        if self.calls_left < 0:
            raise RuntimeError("down")
        return self.function(batch)


def check_dependence(widget):
    view = widget.link.view
    if not widget.settings.keys().isdisjoint(["view", "below"]):  # The curve has made way.
        return
    state, values, (block,) = (
        getattr(view.state, "pd", view.state),
        view.values(),
        shown(widget, "dependence"),
    )
    assert (values["feature"], values["value"]) == (widget.feature, widget.value)
    assert block["sliders"][0]["name"] == widget.feature
    assert number(block["reading"][0]) == pytest.approx(state.estimate.mean, abs=5.1e-3)
    if not state.move_with:
        fixed = dict(zip((feature.key for feature in state.features), state.values, strict=True))
        rows = X.assign(**{f: np.nan if v is None else v for f, v in fixed.items()})
        assert state.estimate.mean == pytest.approx(truth(rows)[:, widget.target].mean())
    if not state.surface:
        average = state.curve.average - state.curve.average[0] * state.centred
        assert drawn(widget, "average").y == pytest.approx(average)


def check_bars(widget, explanation):
    rows = bars(widget)
    query = widget.settings.get("find_field", "").casefold()
    named = zip(explanation.names, explanation.labels, strict=True)
    # A waterfall's steps follow the Explorer's rows, and one more holds the rest.
    ordered = sorted if explanation.kernel == "shapley" else list
    labels = (row["label"] for row in rows if row["label"] != "all the others")
    assert ordered(labels) == ordered(label for name, label in named if query in name)
    own = not isinstance(widget.instance, int)
    for table in shown(widget, "instances"):
        assert table["selected"] == (None if own else widget.instance)


def check_weights(widget, explanation, edits):
    row = X.iloc[[widget.instance]].assign(**edits)
    assert explanation.prediction == pytest.approx(truth(row)[0, widget.target])
    if "view" not in widget.settings:
        check_bars(widget, explanation)


def check_parts(widget, kind):
    _, engine, model, instances, options = media.KINDS[kind]
    own = not isinstance(widget.instance, int)
    expected = engine(
        model, kernel=widget.kernel, kernel_width=widget.kernel_width, **options
    ).explain(
        widget.instance if own else instances[widget.instance],
        n_features=widget.n_features,
        target=widget.target,
    )
    assert widget.result.as_list() == expected.as_list()
    check_bars(widget, expected)


def check_screen(widget, kind):
    if kind in ("dependence", "explorer"):
        check_dependence(widget)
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
        for _ in range(8):
            trait, value = data.draw(assignments(widget))
            before = traits(widget), panes(widget)
            model.calls_left = data.draw(st.sampled_from([np.inf] * 3 + [0, 1, 2, 3]))
            try:
                setattr(widget, trait, value)
            except pw.InputError:
                assert (traits(widget), panes(widget), errors(widget)) == (*before, [])
            except RuntimeError:
                assert (traits(widget), panes(widget)) == before
                assert errors(widget) == ["RuntimeError: down"]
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


def check_words(widget):
    assert not any("Error:" in text for text in errors(widget))
    assert [text for text in words(widget) if " " in text and ARGUMENTS.search(text)] == []


def send_junk(widget, data):
    names = st.sampled_from([*widget.link.view.actions(), "code"])
    named = st.fixed_dictionaries({"name": names, "value": JUNK})
    widget.link.receive(widget, data.draw(named | named | JUNK), [])
    check_words(widget)


@pytest.mark.parametrize("kind", EVERY_KIND)
@settings(max_examples=15)
@given(data=st.data())
def test_any_message_from_the_browser_is_applied_or_refused_in_plain_words(kind, data):
    with contextlib.closing(make(kind, labelled=True)) as widget:
        for _ in range(25):
            send_junk(widget, data)
            check_screen(widget, kind)


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_whatever_is_clicked_the_screen_matches_the_state_and_names_no_argument(kind, opened):
    widget, rng = opened(make(kind, labelled=True)), cases.rng()
    for _ in range(120):
        send(widget, *click(widget, rng))
        assert not any("The page sent" in text for text in errors(widget))
        if widget.link.view.has_work:
            send(widget, "idle")
        check_words(widget)
        check_screen(widget, kind)


@pytest.mark.parametrize("name", pw.lessons.__all__)
@settings(max_examples=5)
@given(data=st.data())
def test_any_message_to_a_lesson_leaves_the_screen_of_a_new_one_given_its_traits(name, data):
    with contextlib.closing(make(name)) as lesson, contextlib.closing(make(name)) as new:
        rng = np.random.default_rng(data.draw(st.integers(0, 99)))
        for _ in range(8):
            send(lesson, *click(lesson, rng))
            before = traits(lesson)
            send_junk(lesson, data)
            assert not errors(lesson) or traits(lesson) == before
        for trait in lesson.link.view.traits:
            setattr(new, trait, getattr(lesson, trait))
        new.settings = {name: lesson.link.view.values()[name] for name in lesson.link.setting_names}
        for kind in ("sentence", "dials", "sheet", "weights"):
            assert shown(lesson, kind) == shown(new, kind)


def advised(opened):
    """Return widgets whose results carry, among them, every notice with advice about code."""
    model, rows, _ = penguins()
    yield opened(pw.PDWidget(model, rows, feature="body_mass_g", max_rows=50))
    yield opened(pw.PDWidget(model, rows, feature="body_mass_g", second_feature="year"))
    yield opened(pw.explore(model, rows, max_rows=50, n_samples=16))
    for sampling in ("local", "bins", "gaussian"):
        yield opened(pw.LimeWidget(model, rows, sampling=sampling, kernel_width=1e-3))
    for kind in media.KINDS:
        yield opened(make(kind, kernel_width=1e-3))
        yield opened(make(kind, n_samples=4))


def test_a_notices_advice_about_arguments_never_reaches_the_screen(opened):
    avoided = set()
    for widget in advised(opened):
        results = [value for value in traits(widget).values() if hasattr(value, "notices")]
        avoided.update(*(ARGUMENTS.findall(n.message) for r in results for n in r.notices))
        assert any(n.finding in " ".join(words(widget)) for r in results for n in r.notices)
        check_words(widget)
    assert avoided >= {"move_with", "max_rows", "n_samples", "kernel_width", "groups='"}


@pytest.mark.parametrize(
    ("kind", "actions", "said"),
    [
        ("lime", [("n_features", "0")], "Weights (K)"),
        ("lime", [("n_features", "99999")], "Weights (K)"),
        ("text", [("kernel_width", "-1")], "Kernel width"),
        ("explorer", [("kernel_width", "1e999")], "Kernel width"),
        ("dependence", [("second", 2), ("move", True)], "Remove the pair"),
    ],
)
def test_a_refusal_on_the_page_names_the_control(kind, actions, said, opened):
    widget = opened(make(kind))
    for action in actions:
        send(widget, *action)
    assert said in errors(widget)[0]
    check_words(widget)


def test_a_mode_that_the_method_rules_out_is_refused_without_naming_arguments(opened):
    rows = cases.rng().random((60, 1)) + 0.01 * cases.rng().random((60, 2))
    forest = RandomForestRegressor(2, random_state=0).fit(rows, rows[:, 0])
    widget = opened(pw.LimeWidget(forest, rows, method="trees"))
    send(widget, "grouped", True)
    assert "Only the model's trees" in errors(widget)[0]
    check_words(widget)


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


def test_opening_and_closing_200_widgets_leaves_nothing_behind():
    threads, widgets = set(threading.enumerate()), open_models()
    models = {kind: Moody(kind) for kind in EVERY_KIND}
    alive, closed = weakref.WeakSet(models.values()), []
    for i, kind in enumerate(EVERY_KIND * 40):
        widget = make(kind, models[kind], labelled=True)
        if kind in media.KINDS:
            send(widget, "open", 0)
        if i < 10 and kind == "dependence":
            widget.second_feature = "c"
            widget.second_feature = None
        if i == 2:
            send(widget, "below", 1)
            settle(widget)
        widget.close()
        closed.append(widget)
    with pytest.raises(pw.InputError, match="no feature"):
        pw.explore(models["explorer"], X, feature="nope")
    del models
    gc.collect()
    assert open_models() <= widgets
    assert set(threading.enumerate()) <= threads
    assert len(closed) == 200
    assert not alive
    assert closed[0].result.feature == "a"
    with pytest.raises(pw.InputError, match="closed"):
        closed[0].value = 1


def test_two_widgets_on_one_model_do_not_disturb_each_other(opened):
    first, second = (opened(pw.explore(truth, X, feature="b")) for _ in "ab")
    before = traits(second), panes(second)
    send(first, "point", [0])
    first.edits, first.selection, first.target = {"a": 3}, [1, 2], 0
    assert (traits(second), panes(second)) == before
    first.close()
    second.instance = 4
    check_screen(second, "explorer")
