"""What holds for all five lessons."""

import inspect
import json
import re

import numpy as np
import pytest

import pdlime_widgets as pw
from pdlime_widgets import lessons
from tests.widgets.screens import (
    first_view,
    handout_page,
    of_kind,
    open_models,
    picture,
    report_data,
    send,
    shown,
)

EVERY = pytest.mark.parametrize("name", lessons.__all__)


def test_the_public_names_are_five_calls_with_no_arguments():
    names = [
        "from_lime_to_shapley",
        "how_lime_works",
        "what_pd_computes",
        "when_pd_lies",
        "when_to_doubt_lime",
    ]
    assert dir(lessons) == names
    for name in names:
        inspect.signature(getattr(lessons, name)).bind()


@EVERY
def test_both_ends_of_every_slider_change_what_the_lesson_shows(name, start):
    lesson = start(name)
    for scene in lesson.link.view.state.scenes or [None]:
        if scene:
            lesson.scene = scene
        for dial in lesson.link.view.state.page.dials:
            seen = []
            for stop in (0, -1):
                setattr(lesson, dial.name, dial.stops[stop])
                page = lesson.link.view.state.page
                seen.append([page.outcome, *(panel.caption for panel in page.panels)])
                assert not re.search(r"\b(nan|inf)\b", " ".join(seen[-1]))
            assert seen[0] != seen[1], dial.name


@EVERY
def test_closing_frees_every_child_even_of_scenes_left_behind(name):
    before = open_models()
    lesson = getattr(lessons, name)()
    for scene in lesson.link.view.state.scenes:
        lesson.scene = scene
    assert open_models() > before
    lesson.close()
    assert open_models() - before == set()


@pytest.mark.parametrize(
    ("name", "trait", "value", "remedy"),
    [
        ("what_pd_computes", "value", 35, "one of 30, 40"),
        ("what_pd_computes", "feature", "aera", "area"),
        ("when_pd_lies", "scene", "spars", "sparse"),
        ("when_pd_lies", "correlation", "high", "one of 0, 0.05"),
        ("how_lime_works", "x1", np.nan, "from -3 to 3"),
        ("how_lime_works", "kernel_width", 0, "from 0.3 to 3"),
        ("how_lime_works", "n_features", True, "one of 1, 2"),
        ("when_to_doubt_lime", "draws", 0, "at least 1"),
        ("when_to_doubt_lime", "dropped", "refund", "refund_issued"),
    ],
)
def test_a_bad_value_names_the_remedy_and_changes_nothing(name, trait, value, remedy, start):
    lesson = start(name)
    before = lesson.link.view.state
    with pytest.raises(pw.InputError, match=remedy):
        setattr(lesson, trait, value)
    assert lesson.link.view.state is before


def test_the_saved_notebook_gets_the_last_state_with_no_script(start):
    lesson = start("what_pd_computes")
    lesson.value = 90
    saved = picture(lesson)
    assert f"<th>{lesson.dependence:.1f}</th>" in saved
    assert 'src="data:image/svg+xml' in saved
    assert "<script" not in saved


def test_the_saved_page_opens_on_the_state_as_saved(start, tmp_path):
    lesson = start("when_to_doubt_lime")
    lesson.draws = 3
    path = lesson.save_html(tmp_path / "lesson.html")
    assert "Over 3 draws of 32 samples" in json.dumps(first_view(path))
    assert path.stat().st_size < 1_000_000
    with pytest.raises(pw.InputError, match="Leave out instances"):
        lesson.save_html(tmp_path / "other.html", instances=[0])


def test_start_again_in_a_handout_leads_to_the_first_draw_whatever_was_saved(start, tmp_path):
    lesson = start("when_to_doubt_lime", draws=10)
    data = report_data(lesson.save_html(tmp_path / "lesson.html"))
    page = handout_page(data, 0)
    for control, said in [("draw", "Over 11 draws"), ("restart", "One draw"), ("draw", "Over 2 ")]:
        page = handout_page(data, page["leads"][control][0])
        assert said in json.dumps(page["panes"])


@pytest.mark.parametrize("name", ["what_pd_computes", "from_lime_to_shapley"])
def test_a_handouts_sliders_lead_to_what_the_live_lesson_says(name, start, tmp_path):
    lesson, rng = start(name), np.random.default_rng(0)
    data = report_data(lesson.save_html(tmp_path / "lesson.html"))
    page = handout_page(data, 0)
    for _ in range(20):
        (dials,) = of_kind("dials", page["panes"]["main"])
        dial = rng.choice(dials["items"])
        stop = int(rng.integers(dial["max"] + 1))
        page = handout_page(data, page["leads"][f"dial {dial['key']}"][stop])
        send(lesson, "dial", [dial["key"], stop])
        for kind in ("dials", "sheet"):
            assert of_kind(kind, page["panes"]["main"]) == shown(lesson, kind)
