"""An export, the saved notebook's picture and plot() show whatever state the screen is in.

The checks read the screen's description, and name no feature, so they hold for new ones too.
"""

import contextlib
import html
import json
import re
from operator import itemgetter

import numpy as np
import pytest

import pdlime_widgets as pw
from pdlime_widgets.charts import matplotlib as renderer
from pdlime_widgets.charts.html import with_stand_ins
from pdlime_widgets.charts.matplotlib import figures
from pdlime_widgets.ui.blocks import ChartBlock, every_block, static_pane
from pdlime_widgets.ui.serialization import to_json
from tests.widgets.kinds import EVERY_KIND, X, click, make
from tests.widgets.screens import (
    first_view,
    json_blocks,
    of_kind,
    panes,
    picture,
    report_data,
    send,
    shown,
    traits,
)

_ONLY_LIVE = ("controls", "progress", "instances", "thumbnails")
_HINTS = ("Click ", "Change a value", "What if…", "Choose ")
_NOT_SHOWN = {"kind", "style", "subject", "action", "advice", "box", "click", "drag"}
_DRAWN = {"chart", "charts", "segments"}


def strings_in(data):
    """Yield the strings in blocks, but for those of controls and of fields that have no weight."""
    if isinstance(data, str):
        yield re.sub(r" Click .*", "", data)
    elif isinstance(data, dict) and "type" not in data and data.get("kind") not in _ONLY_LIVE:
        is_hint = any(str(data.get(key)).startswith(_HINTS) for key in ("text", "name"))
        if not is_hint and ("field" not in data or data.keys() & {"rank", "was", "labels"}):
            yield from strings_in([data[key] for key in data.keys() - _NOT_SHOWN - _DRAWN])
    elif isinstance(data, list | tuple):
        for part in data:
            yield from strings_in(part)


def charts_in(pane):
    return [
        block.chart for block in every_block(static_pane(pane)) if isinstance(block, ChartBlock)
    ]


def as_text(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


def sentences(widget):
    """Yield what a picture must say: each result, reading, mode, removal and notice."""
    sent = panes(widget)
    for block in json_blocks([*sent["main"], *sent["side"], *sent["foot"], *sent["body"]]):
        if block["kind"] in ("sentence", "modes", "contrast", "removal"):
            yield from strings_in(block)
        yield from [block["tally"]["sentence"]] if "tally" in block else ()
        yield from block.get("reading", ())
        yield from (f"{s['name']} = {s['shown']}" for s in block.get("sliders", ()))
        yield from (item["finding"] for item in block.get("items", ()) if "finding" in item)


def leave_what_singles_rows_out(widget):
    """A page leaves such things out on purpose, which ``test_privacy.py`` covers."""
    if 0 < len(getattr(widget, "selection", ())) < 5:
        widget.selection = []
    settings = widget.settings
    if settings.get("overview") == "typical":
        widget.settings = settings | {"overview": "curves"}


def check_export(widget, path):
    before = widget.to_code()
    first, screen = first_view(widget.save_html(path)), widget.link.view.screen
    assert widget.to_code() == before
    kept, sent = "\n".join(strings_in(list(first.values()))), panes(widget)
    facts = [b["reading"][1] for b in shown(widget, "dependence") if b["reading"][1]]
    for name in screen.keys() - {"progress", "body"}:
        if not of_kind("thumbnails", sent[name]):  # A report draws these on its own scale.
            missing = [words for words in strings_in(sent[name]) if words not in kept]
            # Details repeats the readout's facts, which a report gives only once.
            assert all(any(f in words and f in kept for f in facts) for words in missing), missing
    charts = (block.get("chart") for pane in first.values() for block in json_blocks(pane))
    in_file = [(chart["marks"], chart["cursor"]) for chart in charts if chart]
    for chart in (chart for pane in screen.values() for chart in charts_in(pane)):
        assert itemgetter("marks", "cursor")(json.loads(to_json(with_stand_ins(chart)))) in in_file
    without_scripts = re.sub(r"<(script|style).*?</\1>", "", path.read_text("utf-8"), flags=re.S)
    return as_text(without_scripts)


@pytest.fixture
def painted(monkeypatch):
    """The charts that reach Matplotlib. Its own tests show that it draws them, which is slow."""
    charts = []
    monkeypatch.setattr(figures, "draw", lambda chart, ax: charts.append(chart))
    monkeypatch.setattr(renderer, "data_uri", lambda some: charts.extend(some) or "data:,")
    return charts


@pytest.mark.parametrize("kind", EVERY_KIND)
@pytest.mark.parametrize("seed", range(2))
def test_after_any_actions_all_three_show_the_screen(kind, seed, painted, tmp_path):
    options = {"labelled": True, "copies": 5} | ({} if kind == "dependence" else {"n_samples": 64})
    rng = np.random.default_rng(seed)
    with contextlib.closing(make(kind, **options)) as widget:
        for _ in range(8 if kind == "explorer" else 3):
            for _ in range(5):
                send(widget, *click(widget, rng))
            leave_what_singles_rows_out(widget)
            no_script = check_export(widget, tmp_path / "r.html")
            screen = widget.link.view.screen
            charts = {chart for pane in screen.values() for chart in charts_in(pane)}
            painted.clear()
            saved = as_text(picture(widget))
            assert set(painted) == charts
            for words in map(" ".join, map(str.split, sentences(widget))):
                assert words in saved
                assert words in no_script
            painted.clear()
            caption = " ".join(widget.plot().get_supxlabel().split())
            assert set(painted) >= charts
            for block in shown(widget, "dependence"):
                assert block["reading"][0] in caption
            for block in shown(widget, "removal"):
                assert not block["value"] or block["value"] in caption


@pytest.mark.parametrize(
    "settings",
    [
        *({"view": "check", "check": check} for check in ("decisions", "outcomes", "importance")),
        {"view": "cohorts", "gap_feature": "a"},
        {"overview": "pairs", "below": "map"},
    ],
)
def test_each_view_is_in_the_export_and_the_picture(settings, painted, opened, tmp_path):
    explorer = opened(make("explorer", labelled=True, copies=10, n_samples=64, cohorts="c"))
    explorer.threshold, explorer.settings = 0.6, settings
    no_script, saved = check_export(explorer, tmp_path / "r.html"), as_text(picture(explorer))
    said = [" ".join(words.split()) for words in sentences(explorer)]
    assert said
    assert [words for words in said if words not in saved or words not in no_script] == []


@pytest.mark.parametrize("move_with", [None, "auto"])
def test_another_feature_opens_as_it_would_in_the_widget(move_with, painted, tmp_path):
    collinear = X.assign(twin=X.b * 2)
    explorer = pw.explore(lambda X: X.b + X.twin**2, collinear, feature="b", move_with=move_with)
    with contextlib.closing(explorer):
        explorer.value, explorer.selection = 0.123, [1, 2, 3, 4, 5]
        explorer.settings = {"centred": True, "move_with": move_with}
        data = report_data(explorer.save_html(tmp_path / "r.html"))
        assert traits(explorer)["value"] == 0.123
        for feature in sorted(
            data["features"], key=lambda f: f is not data["features"][data["feature"]]
        ):
            (exported,) = of_kind("dependence", feature["blocks"])
            explorer.feature = exported["sliders"][0]["name"]
            (live,) = shown(explorer, "dependence")
            for field in ("reading", "readings", "heights", "meaning"):
                assert exported[field] == live[field]
            assert "selection" in str(exported["chart"]["keys"])
