"""Background jobs run in short steps between the user's actions, on the user's thread."""

import itertools
import json
import threading
import time

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import pdlime_widgets as pw
from tests import cases
from tests.widgets.kinds import EVERY_KIND, function_for, make
from tests.widgets.screens import (
    errors,
    listed,
    picture,
    press,
    send,
    settle,
    shown,
    status,
    thumbnail_names,
)

X = cases.rng().random((40, 3))


@pytest.fixture(autouse=True)
def one_step_in_each_slice(monkeypatch):
    """A clock that jumps a tenth of a second whenever it is read, however fast the machine."""
    ticks = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 10)


class Counted(cases.Flaky):
    rows = 0

    def __call__(self, batch):
        self.rows += len(batch)
        return super().__call__(batch)


def progress(widget, pane="progress"):
    (block,) = shown(widget, "progress", pane)
    return block


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_no_thread_is_started_and_the_model_is_called_on_the_users_alone(
    kind, monkeypatch, tmp_path
):
    callers, started = set(), []
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(thread))

    def model(batch):
        callers.add(threading.current_thread())
        return function_for(kind)(batch)

    widget = make(kind, model, labelled=True, copies=3, batch_size=500, progress=False)
    widget.link.snapshot.display()
    settle(widget)
    widget.target = 0
    send(widget, "idle")
    widget.plot()
    widget.save_html(tmp_path / "report.html")
    widget.close()
    assert (callers, started) == ({threading.current_thread()}, [])


def test_jobs_advance_only_when_asked_and_show_their_progress(opened):
    model = Counted()
    explorer = opened(pw.explore(model, cases.rng().random((400, 12)), n_samples=64))
    seen = []
    while shown(explorer, "progress"):
        assert thumbnail_names(explorer) == []  # A list that grew would keep changing its order.
        seen.append(progress(explorer)["share"])
        before = model.rows
        send(explorer, "idle")
        assert model.rows - before <= 20_000
    assert len(set(seen)) > 2
    assert seen == sorted(seen)
    assert len(shown(explorer, "thumbnails")[0]["items"]) == 12


def test_stopped_jobs_leave_the_model_alone_and_resume_to_the_same_result(opened):
    model = Counted()
    explorer, other = (opened(pw.explore(f, X, n_samples=64)) for f in (model, cases.Flaky()))
    explorer.settings = {"overview": "typical"}
    for _ in range(5):
        send(explorer, "idle")
    press(explorer, progress(explorer)["button"])
    settle(explorer)
    stopped, before = progress(explorer), model.rows
    assert (stopped["text"], stopped["button"]["label"]) == ("Stopped: explaining rows", "Resume")
    send(explorer, "idle")
    assert (model.rows, status(explorer)["wants"]) == (before, None)
    press(explorer, stopped["button"])
    other.settings = {"overview": "typical"}
    for widget in (explorer, other):
        settle(widget)
    assert shown(explorer, "ranking") == shown(other, "ranking")
    assert shown(explorer, "progress") == []


@pytest.mark.parametrize(
    ("kind", "rows", "pane"), [(pw.Explorer, 40, "progress"), (pw.LimeWidget, 25_000, "main")]
)
@pytest.mark.parametrize("error", [RuntimeError("down"), KeyboardInterrupt()])
def test_a_failing_job_stops_in_its_own_pane_and_can_be_resumed(kind, rows, pane, error, opened):
    model = cases.Flaky()
    widget = opened(kind(model, cases.rng().random((rows, 2)), n_samples=64))
    model.error = error
    settle(widget)
    said = [b["text"] for b in shown(widget, "sentence", pane) if b["style"] == "error"]
    assert said == errors(widget) == ["RuntimeError: down"] * isinstance(error, RuntimeError)
    model.error = None
    press(widget, progress(widget, pane)["button"])
    settle(widget)
    assert (errors(widget), shown(widget, "progress")) == ([], [])


def test_a_newer_choice_replaces_the_work_on_an_older_one(opened):
    rows = cases.rng().random((400, 12))
    explorer = opened(
        pw.explore(lambda X: X[:, :2] * [1, 5], rows, feature=0, target=0, n_samples=64)
    )
    while not thumbnail_names(explorer):
        send(explorer, "idle")
    assert shown(explorer, "thumbnails")[0]["items"][0]["name"] == "x0"
    send(explorer, "point", [3])
    explorer.target = 1
    assert (explorer.value, thumbnail_names(explorer)) == (explorer.curve.grid[3], [])
    explorer.plot()
    assert shown(explorer, "thumbnails")[0]["items"][0]["name"] == "x1"
    assert (explorer.feature, explorer.target) == (0, 1)
    assert "vary most: x1" in picture(explorer)


def test_selecting_the_listed_rows_waits_for_all_their_predictions(opened):
    explorer = opened(pw.explore(lambda X: X[:, 0], np.arange(25_000.0)[:, None], n_samples=64))
    send(explorer, "search", "predicted > 9997")
    assert listed(explorer) == [9998, 9999]
    send(explorer, "select")
    assert explorer.selection == list(range(9998, 25_000))


def test_a_slow_action_tells_the_page_how_far_it_is(opened):
    widget, shares = opened(pw.LimeWidget(cases.Flaky(), X, n_samples=64, batch_size=2)), []
    widget.observe(lambda change: shares.append(change.new["share"]), "_status")
    send(widget, "instance", 1)
    assert 0 < shares[0] < shares[-2] <= 1
    assert shares[-1] is None


def explanation_of(widget):
    return widget.explanation if isinstance(widget, pw.Explorer) else widget.result


@pytest.mark.parametrize("kind", [pw.LimeWidget, pw.Explorer])
def test_a_row_prepared_ahead_needs_no_samples_and_gets_the_engines_explanation(kind, opened):
    model = Counted()
    widget = opened(kind(model, X, instance=0, n_samples=64))
    settle(widget)
    before = model.rows
    send(widget, "instance", 5)
    assert model.rows - before < 64  # Only the few rows that would show a refit.
    expected = pw.TabularLime(model, X, n_samples=64).explain(5)
    assert explanation_of(widget).to_frame().equals(expected.to_frame())
    assert explanation_of(widget).notices == expected.notices


@pytest.mark.parametrize("kind", [pw.LimeWidget, pw.Explorer])
@pytest.mark.parametrize("change", ["refit", "grouping", "width", "width and back"])
@pytest.mark.parametrize("then_idle", [False, True])
def test_a_row_prepared_ahead_is_never_stale(kind, change, then_idle, opened):
    rows = np.column_stack([X[:12, 0], X[:12, 0] + X[:12, 1] / 50, X[:12, 2]])
    model, options = LinearRegression().fit(rows, rows.sum(axis=1)), {}
    widget = opened(kind(model, rows, n_samples=64))
    send(widget, "finding", True)
    settle(widget)
    if change == "refit":
        model.fit(rows, -rows[:, 2])
    elif change == "grouping":
        options["groups"] = "auto"
        send(widget, "grouped", True)
    else:
        send(widget, "kernel_width", "0.4")
        if change == "width":
            options["kernel_width"] = 0.4
        else:
            settle(widget)
            send(widget, "kernel_width", "")
    if then_idle:
        settle(widget)
    send(widget, "instance", 5)
    expected = pw.TabularLime(model, rows, n_samples=64, **options).explain(5)
    assert explanation_of(widget).as_list() == expected.as_list()


@pytest.mark.parametrize("kind", [pw.LimeWidget, pw.Explorer])
@pytest.mark.parametrize(
    "action",
    [("target", 1), ("n_features", "1"), ("kernel_width", "0.4"), ("type", [0, "2"]), ("sort", 1)],
)
def test_a_pane_sent_ahead_is_the_one_that_a_click_gives(kind, action, opened):
    model = LinearRegression().fit(X, np.column_stack([X.sum(axis=1), -X[:, 2]]))
    widget = opened(kind(model, X[:8], instance=0, n_samples=64))
    settle(widget)
    send(widget, *action)
    for wait in (False, True):
        if wait:
            settle(widget)
        ahead = json.loads(widget.get_state()["_ahead"])
        assert len(ahead) == 8 or not wait
        for position in ("5", "0") if ahead else ():
            send(widget, "instance", int(position))
            assert json.loads(widget.get_state()["_side"]) == ahead[position]
