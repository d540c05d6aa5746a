import json

import pytest

import pdlime_widgets as pw
from tests import cases
from tests.widgets.screens import errors, number, panels, report_data, send, shown, sliders


@pytest.mark.parametrize("name", cases.EVERY_CASE)
def test_every_awkward_input_works_live_and_exported(name, opened, tmp_path):
    model, X, y = cases.case(name)
    engine = pw.PartialDependence(model, X, max_rows=2000)
    features = engine.context.table.keys
    explorer = opened(pw.explore(model, X, y, feature=features[0], n_samples=128))

    def act(*arguments, **options):
        send(explorer, *arguments, **options)
        assert errors(explorer) == []

    sliders(explorer)[0].value = 0
    assert explorer._state.pd.dependence == pytest.approx(engine.at(features[0], explorer.value))
    explorer.selection = [0]
    act("choose", [0, 0])
    act("type", [0, shown(explorer, "instances")[0]["rows"][0]["cells"][-len(features)]])
    for flag in ("centred", "ale", "move", "grouped"):
        act(flag, True)
    act("search", "a", showing="instances")
    for column in range(len(shown(explorer, "instances")[0]["headers"])):
        act("sort", column)
    if len(features) > 1:
        act("pair", [1, 0])
        act("level", [1, 0])
    explorer._background.wait()
    for tab in range(4):
        act("tab", tab)
    json.dumps([panel.blocks for panel in panels(explorer)], allow_nan=False)
    assert "<img" in explorer._picture()

    widget = opened(pw.PDWidget(model, X, y, feature=features[0]))
    data = report_data(widget.save_html(tmp_path / "pd.html", instances=[0]))
    found = [number(reading[0]) for reading in data["charts"][data["chart"]]["readings"]]
    assert found == pytest.approx(widget.result.average, abs=widget.result.scale / 100 + 1e-3)
    assert report_data(explorer.save_html(tmp_path / "all.html"))["instances"]
    lime = opened(pw.LimeWidget(model, X, y, n_samples=128))
    bars = report_data(lime.save_html(tmp_path / "lime.html"))["instances"][0]["blocks"][2]["rows"]
    assert [bar["label"] for bar in bars] == list(lime.result.labels)
