import contextlib
import os

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from pdlime_widgets.charts.page import UNITS
from tests import cases
from tests.fitted import churn
from tests.widgets.screens import of_kind, report_data, report_footer

SECRETS = pd.DataFrame(
    {"code": np.arange(400) * 7919 + 1_000_003, "x": np.arange(400) % 5},
    [f"person-{i}-" for i in range(400)],
)


def saved(widget, path, **options):
    with contextlib.closing(widget):
        return widget.save_html(path, **options)


def test_the_churn_explorer_with_fifty_instances_is_under_a_megabyte_and_says_how_it_was_made(
    tmp_path,
):
    path = saved(
        pw.explore(*churn("forest"), random_state=7), tmp_path / "r.html", instances=range(50)
    )
    assert path.stat().st_size < 1_000_000
    data = report_data(path)
    assert (len(data["instances"]), len(data["features"])) == (50, 15)
    made, holds = report_footer(path)
    for fact in (
        "RandomForestClassifier",
        "1,667 rows",
        "method: trees",
        "Seed: 7",
        pw.__version__,
    ):
        assert fact in made
    assert "holds 50 rows" in holds
    notices = of_kind("notices", *(feature["blocks"] for feature in data["features"]))
    assert "correlated" in [item["code"] for block in notices for item in block["items"]]


@pytest.mark.parametrize("kind", [pw.PDWidget, pw.LimeWidget, pw.Explorer])
def test_a_file_holds_only_the_instances_chosen(kind, tmp_path):
    text = saved(kind(cases.Flaky(), SECRETS), tmp_path / "r.html", instances=[11, 13]).read_text(
        "utf-8"
    )
    assert [i for i in range(400) if f"person-{i}-" in text] == [11, 13]
    assert f"{SECRETS.code.iloc[11]:,}" in text
    assert f"{SECRETS.code.iloc[12]:,}" not in text


def test_by_default_a_file_holds_the_selected_instance_with_its_edits(tmp_path):
    explorer = pw.explore(cases.Flaky(), SECRETS, instance=5, edits={"x": 99})
    data = report_data(saved(explorer, tmp_path / "r.html"))
    (table,) = of_kind("instances", data["panes"]["rows"])
    assert [row["cells"][0] for row in table["rows"]] == ["person-5-"]
    (weights,) = of_kind("weights", data["instances"][0]["panes"]["side"])
    assert [(r["value"], r["was"]) for r in weights["rows"] if r["name"] == "x"] == [("99", "0")]


def test_each_chosen_row_brings_its_own_line_to_each_features_chart(tmp_path):
    X, rows = cases.rng().random((60, 2)), [4, 9, 30]
    explorer = pw.explore(lambda X: X[:, 0] * X[:, 1] ** 2, X)
    engine = pw.PartialDependence(lambda X: X[:, 0] * X[:, 1] ** 2, X)
    data = report_data(saved(explorer, tmp_path / "r.html", instances=rows))
    for k, feature in enumerate(data["features"]):
        (block,) = of_kind("dependence", feature["blocks"])
        chart, curve = block["chart"], engine.curve(int(block["sliders"][0]["name"][1]), ice=True)
        places, values = np.array(chart["y"]["ticks"], dtype=float).T
        slope, start = np.polyfit(places, values, 1)
        assert start + slope * np.array(chart["marks"][-1]["y"]) == pytest.approx(
            curve.average, abs=1e-3
        )
        for row, instance in zip(rows, data["instances"], strict=True):
            line = np.array((chart["marks"][feature["own"]] | instance["marks"][k][0])["y"])
            assert start + slope * line == pytest.approx(curve.ice[row], abs=1e-3)
            assert 0 <= line.min() <= line.max() <= UNITS


def test_names_cannot_become_markup(tmp_path):
    text = saved(pw.explore(*cases.case("awkward names")), tmp_path / "r.html").read_text("utf-8")
    assert (text.count("</script>"), text.count("<b>x")) == (2, 0)
    (thumbnails,) = of_kind("thumbnails", report_data(tmp_path / "r.html")["panes"]["list"])
    assert {item["name"] for item in thumbnails["items"]} == set(cases.AWKWARD_NAMES)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    path = tmp_path / "r.html"
    path.write_text("old")

    def full(descriptor):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="disk full"):
        saved(pw.LimeWidget(cases.Flaky(), SECRETS), path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("r.html", "old")]


@pytest.mark.parametrize(
    ("name", "instances", "message"),
    [
        ("no/r.html", None, "Create it first"),
        ("", None, "is a folder"),
        ("r.html", [400], "0 to 399"),
        ("r.html", 3, "list of positions"),
        ("r.html", range(10**9), "limit is 1,000"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(name, instances, message, tmp_path):
    with pytest.raises(pw.InputError, match=message):
        saved(pw.LimeWidget(cases.Flaky(), SECRETS), tmp_path / name, instances=instances)
    assert list(tmp_path.iterdir()) == []
