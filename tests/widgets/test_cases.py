import pytest

import pdlime_widgets as pw
from tests import cases
from tests.widgets.screens import errors, number, of_kind, picture, report_data, send, settle, shown


@pytest.mark.parametrize("name", cases.EVERY_CASE)
def test_every_awkward_input_works_live_and_exported(name, opened, tmp_path):
    model, X, y = cases.case(name)
    engine = pw.PartialDependence(model, X, max_rows=2000, derived="auto")
    features = engine.context.table.keys
    explorer = opened(pw.explore(model, X, y, n_samples=32))
    explorer.feature = features[0]

    def act(name, value):
        send(explorer, name, value)
        assert errors(explorer) == []

    act("point", [0])
    estimate = explorer.link.view.state.pd.estimate
    assert estimate.mean == pytest.approx(engine.at(features[0], explorer.value))
    explorer.selection = [0]
    act("choose", [0, 0])
    act("type", [0, shown(explorer, "instances")[0]["rows"][0]["cells"][-len(features)]])
    for flag in ("centred", "ale", "move", "grouped"):
        act(flag, True)
    act("search", "a")
    for column in range(len(shown(explorer, "instances")[0]["headers"])):
        act("sort", column)
    act("below", 1)
    act("below", 0)
    if len(features) > 1:
        act("pair", [1, 0])
        act("level", [1, 0])
    settle(explorer)
    for tab in range(3):
        act("overview", tab)
    assert "<img" in picture(explorer)

    widget = opened(pw.PDWidget(model, X, y, feature=features[0]))
    data = report_data(widget.save_html(tmp_path / "pd.html", instances=[0]))
    (block,) = of_kind("dependence", data["features"][data["feature"]]["blocks"])
    curve = widget.result
    # A page pools the levels that fewer than five rows share.
    expected = curve.average[curve.axis.counts >= 5] if name == "many levels" else curve.average
    found = [number(reading[0]) for reading in block["readings"]][: len(expected)]
    assert found == pytest.approx(expected, abs=curve.scale / 100 + 5e-3)
    assert report_data(explorer.save_html(tmp_path / "all.html"))["instances"]
    lime = opened(pw.LimeWidget(model, X, y, n_samples=32))
    (row,) = report_data(lime.save_html(tmp_path / "lime.html"))["instances"]
    (weights,) = of_kind("weights", row["panes"]["side"])
    assert [bar["label"] for bar in weights["rows"]] == list(lime.result.labels)
