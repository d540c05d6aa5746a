import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import pdlime_widgets as pw
from pdlime_widgets.ui.serialization import to_json
from tests import cases
from tests.widgets.kinds import EVERY_KIND, X, assignments, click, make
from tests.widgets.media import IMAGES
from tests.widgets.screens import errors, send, settle, status, traits


def screen(widget):
    """Return the screen with every mark in it, once the jobs are done."""
    for stop in {"finding", "predicting"} & set(widget.link.view.actions()):
        send(widget, stop, False)
    settle(widget)
    return json.loads(to_json(widget.link.view.screen))


def check_rerun(a, b, *, but=None):
    exec(a.to_code(), {"view": b})
    expected, found = traits(a), traits(b)
    for name in expected.keys() - {but}:
        if hasattr(expected[name], "to_frame"):
            pd.testing.assert_frame_equal(found[name].to_frame(), expected[name].to_frame())
        else:
            assert found[name] == expected[name], name
    assert screen(b) == screen(a)


def use(widget, data):
    rng = np.random.default_rng(data.draw(st.integers(0, 10**6)))
    for _ in range(10):
        if rng.random() < 0.8:
            send(widget, *click(widget, rng))
        else:
            with contextlib.suppress(pw.InputError):
                setattr(widget, *data.draw(assignments(widget)))


@pytest.mark.parametrize("kind", [*EVERY_KIND, *pw.lessons.__all__])
@settings(max_examples=6)
@given(data=st.data())
def test_the_code_makes_a_widget_in_any_state_like_one_in_any_other(kind, data):
    options = {"labelled": True, "copies": 9} | ({} if kind == "dependence" else {"n_samples": 64})
    with (
        contextlib.closing(make(kind, **options)) as a,
        contextlib.closing(make(kind, **options)) as b,
    ):
        use(a, data)
        use(b, data)
        check_rerun(a, b)


def test_the_code_turns_back_the_page_where_the_selected_row_is_not_listed(opened):
    a, b = (opened(make("lime", copies=9)) for _ in "ab")
    for widget in (a, b):
        send(widget, "search", "a > 0")
    send(b, "page", 1)
    check_rerun(a, b)


def test_the_code_uses_the_name_given_and_is_what_the_button_copies(opened):
    a, b = (opened(make("explorer")) for _ in "ab")
    a.edits = {"b": 0.5}
    exec(a.to_code(name="mine"), {"mine": b})
    assert b.edits == {"b": 0.5}
    send(a, "code")
    assert status(a)["code"] == a.to_code()
    send(a, "instance", 1)
    assert status(a)["code"] is None


@pytest.mark.parametrize("name", cases.COLUMNS)
def test_the_code_carries_any_kind_of_value_also_a_missing_one(name, opened):
    model, rows, _ = cases.case(name)
    a, b = (opened(pw.explore(model, rows, feature="c", n_samples=32, max_rows=9)) for _ in "ab")
    for stop in (0, -1):
        send(a, "point", [stop % len(a.curve.grid)])
        a.value = None if stop and a.curve.missing is not None else a.value
        a.edits = {"c": a.value}
        exec(a.to_code(), {"view": b})
        assert (b.value, b.edits, b.prediction) == (a.value, a.edits, a.prediction)
        assert "pickle" not in a.to_code()


@pytest.mark.parametrize("name", ["missing dates", "zoned dates", "strings with NA", "sparse"])
def test_the_code_carries_a_row_of_the_users_own(name, opened):
    model, rows, _ = cases.case(name)
    a, b = (opened(pw.LimeWidget(model, rows, n_samples=64)) for _ in "ab")
    b.instance = rows[:1]
    exec(b.to_code(), {"view": b})
    a.instance = rows[1:2]
    check_rerun(a, b, but="instance")
    assert "pickle" not in a.to_code()


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("lime", {"a": 7, "b": 0.5, "c": 'it\'s "new"'}),
        ("lime", X.iloc[3]),
        ("text", "it's \"good\" \\n\n'''bad''' 😀"),
        ("text", ["good", "'", "x"]),
        ("image", IMAGES[1] / 255),
        ("image", Image.fromarray(IMAGES[2])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_code_carries_an_instance_of_the_users_own_and_what_was_removed(kind, own, opened):
    a, b = (opened(make(kind)) for _ in "ab")
    a.instance = own
    if kind != "lime":
        send(a, "open", 1)
    assert errors(a) == []
    check_rerun(a, b, but="instance")
