"""All of a model's classes on the screen and in a report."""

import numpy as np
import pytest

import pdlime_widgets as pw
from tests.analyses.dependence.test_classes import NAMES, X, curve_by_loop, probabilities
from tests.widgets import screens
from tests.widgets.screens import drawn, send, settle, shown


def explore(**options):
    return pw.explore(probabilities, X, class_names=NAMES, feature="b", n_samples=128, **options)


def thumbnails(explorer):
    settle(explorer)
    return shown(explorer, "thumbnails")[0]["items"]


@pytest.mark.parametrize("kind", [pw.PDWidget, pw.Explorer])
def test_with_no_target_every_class_is_drawn_and_read_out(kind):
    widget = kind(probabilities, X, class_names=NAMES, feature="b")
    for value in (2, 0.5):
        widget.value = value
        block = shown(widget, "dependence")[0]
        assert "“ant”" in block["meaning"][0]
        assert f"{curve_by_loop('b', [value], 2)[0]:.0%} for “cow”" in block["reading"][1]
    for k, name in enumerate(NAMES):
        np.testing.assert_allclose(
            drawn(widget, f"“{name}”").y, curve_by_loop("b", range(-3, 4), k)
        )
    send(widget, "target", 2)
    assert widget.target == "cow"
    assert drawn(widget, "“ant”") is not None
    send(widget, "all_classes", False)
    np.testing.assert_allclose(drawn(widget, "average").y, curve_by_loop("b", range(-3, 4), 2))
    assert drawn(widget, "“ant”") is None


def test_the_overview_ranks_by_all_classes_until_a_target_is_set():
    explorer = explore()
    engine = pw.PartialDependence(probabilities, X, class_names=NAMES)
    assert [item["name"] for item in thumbnails(explorer)] == engine.importance().feature.tolist()
    assert explorer.findings().equals(engine.findings())
    explorer.settings = {"view": "check", "check": "importance"}
    settle(explorer)
    assert any("mean over all 4 classes" in text for text in screens.words(explorer))
    explorer.target, explorer.settings = "ant", {}
    assert thumbnails(explorer)[0]["name"] == "a"
    assert explorer.findings().empty


def test_a_finding_opens_its_own_class_and_the_list_stays():
    explorer = explore()
    before = explorer.findings()
    send(explorer, "evidence", 0)
    assert explorer.curve.target == "cow"
    assert len(shown(explorer, "dependence")[0]["groups"]) == 2
    assert explorer.findings().equals(before)


@pytest.mark.parametrize("actions", [[], [("target", 1)], [("all_classes", False)]])
def test_to_code_restores_the_classes(actions):
    first, second = (
        pw.PDWidget(probabilities, X, class_names=NAMES, target=target, renderer="svg")
        for target in (None, "doe")
    )
    for action in actions:
        send(first, *action)
    exec(first.to_code("second"), {"second": second})
    assert screens.words(second) == screens.words(first)


@pytest.mark.parametrize("kind", [pw.PDWidget, pw.Explorer])
def test_a_report_draws_and_ranks_all_classes(kind, tmp_path):
    widget = kind(probabilities, X, class_names=NAMES, feature="b")
    page = screens.first_view(widget.save_html(tmp_path / "report.html", instances=[3]))
    (block,) = screens.of_kind("dependence", page["main"])
    named = {label[2] for label in block["chart"]["keys"] + block["chart"]["labels"]}
    assert {f"“{name}”" for name in NAMES} <= named
    assert screens.of_kind("thumbnails", page["list"])[0]["items"][0]["name"] == "b"
