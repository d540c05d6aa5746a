"""No rare level or small subgroup reaches a file. The tests search the bytes that were written."""

import base64
import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import pdlime_widgets as pw
from pdlime_widgets.charts import matplotlib as renderer
from pdlime_widgets.charts.page import chart_json
from pdlime_widgets.core.units import Units
from pdlime_widgets.ui.serialization import to_json
from tests.widgets.kinds import click
from tests.widgets.screens import first_view, of_kind, report_data, report_footer, send

N = 240
_rng = np.random.default_rng(0)
# Rows 0 to 59 live in 20 hamlets of three. Rows 60 to 64 are just enough to have a name.
TOWNS = [f"secret-hamlet{i // 3:02}" for i in range(60)] + ["Five"] * 5
X = pd.DataFrame(
    {
        "email": [f"secret{i:03}@example.org" for i in range(N)],
        "town": pd.Categorical(TOWNS + list(_rng.choice(["North", "South"], N - 65)), ordered=True),
        "flag": ["usual"] * (N - 2) + ["zsecret-flag"] * 2,
        "x": _rng.normal(size=N).round(1),
    },
    [f"secret-label{i:03}" for i in range(N)],
)
TOWN_EFFECTS = {town: 3.0 * (k % 2) + k / 10 for k, town in enumerate(X.town.cat.categories)}
CHOSEN = 100


def model(X):
    """It has memorized the emails, and the hamlets decide how x acts."""
    town = X.town.astype(str).map(TOWN_EFFECTS).to_numpy()
    email = X.email.str[6:9].astype(int).to_numpy() % 2
    return 4 * email + town + X.x.to_numpy() * np.where(town > 2.5, 4, 0) + 2 * (X.flag != "usual")


Y = model(X) + _rng.normal(size=N) * np.where(X.town.astype(str).map(TOWN_EFFECTS) > 2.5, 9, 0.1)


@pytest.fixture
def quick_pictures(monkeypatch):
    """Matplotlib is slow, so a picture is the whole description of its charts instead."""

    def described(charts):
        text = to_json([[chart.title, chart_json(chart)] for chart in charts])
        return f"data:image/svg+xml;base64,{base64.b64encode(text.encode()).decode()}"

    monkeypatch.setattr(renderer, "data_uri", described)


def written(path):
    """Return the file's text, followed by that of its pictures."""
    text = path.read_text("utf-8")
    pictures = re.findall(r"data:image/svg\+xml;base64,([\w+/=]+)", text)
    return html.unescape(" ".join([text, *(base64.b64decode(one).decode() for one in pictures)]))


def secrets(path, *chosen):
    allowed = {cell for at in chosen for cell in (X.index[at], *map(str, X.iloc[at]))}
    return set(re.findall(r"z?secret[\w@.-]*\w", written(path))) - allowed


def curve_block(path, name):
    blocks = of_kind("dependence", *(one["blocks"] for one in report_data(path)["features"]))
    return next((block for block in blocks if block["sliders"][0]["name"] == name), None)


def explore(**options):
    return pw.explore(model, X, Y, **{"instance": CHOSEN, "n_samples": 64, **options})


def test_an_identifier_has_no_curve_even_in_the_real_pictures(opened, tmp_path):
    path = opened(explore(feature="email")).save_html(tmp_path / "r.html", instances=[])
    assert secrets(path) == set()
    assert "<svg" in written(path)
    assert curve_block(path, "email") is None
    (thumbnails,) = of_kind("thumbnails", report_data(path)["panes"]["list"])
    assert {item["name"] for item in thumbnails["items"]} == {"town", "flag", "x"}
    assert "no curve for email" in report_footer(path)[1]


@pytest.mark.usefixtures("quick_pictures")
class TestEveryWayOntoAPage:
    @pytest.mark.parametrize("weighted", [False, True])
    def test_rare_levels_are_pooled_into_their_weighted_mean(self, weighted, opened, tmp_path):
        weights = np.where(np.arange(N) < 6, 40.0 if weighted else 1.0, 1.0)
        options = {"sample_weight": weights} if weighted else {}
        widget = opened(pw.PDWidget(model, X, feature="town", **options))
        block = curve_block(widget.save_html(tmp_path / "r.html", instances=[57]), "town")
        named = ["Five", "North", "South", TOWNS[57]]
        assert block["sliders"][0]["labels"] == [*named, "(rare levels)"]
        means = [
            np.average(model(X.assign(town=t)), weights=weights) for t in [*named, *TOWNS[:57]]
        ]
        expected = [*means[:4], np.average(means[4:], weights=weights[:57])]
        assert [float(one[0]) for one in block["readings"]] == pytest.approx(expected, abs=6e-3)
        assert "57 real rows" in block["readings"][-1][1]
        assert secrets(tmp_path / "r.html", 57) == set()

    def test_rare_levels_too_few_to_pool_are_left_out(self, opened, tmp_path):
        path = opened(pw.PDWidget(model, X, feature="flag")).save_html(tmp_path / "r.html")
        assert curve_block(path, "flag")["sliders"][0]["labels"] == ["usual"]

    @pytest.mark.parametrize(
        ("traits", "settings"),
        [
            ({"feature": "town", "value": TOWNS[0]}, {"below": "map", "ale": True}),
            ({"feature": "email", "value": X.email.iloc[200]}, {"below": "map"}),
            ({"feature": "town"}, {"observed": True, "view": "check", "check": "importance"}),
            ({"feature": "town"}, {"second_feature": "flag", "second_value": "zsecret-flag"}),
            ({"feature": "x"}, {"second_feature": "email", "overview": "pairs"}),
            ({"feature": "town", "monotone": {"town": "up"}}, {"centred": True}),
            ({"feature": "x", "split_by": "town"}, {"overview": "typical"}),
            (
                {"feature": "x", "split_by": "email"},
                {"view": "check", "check": "outcomes", "outcomes_along": "town"},
            ),
            ({"feature": "x", "split_by": list(X.index)}, {"view": "check", "check": 1}),
            ({"cohorts": "town"}, {"view": "cohorts", "gap_cohorts": (TOWNS[0], "North")}),
            (
                {"cohorts": "email"},
                {"view": "check", "check": "outcomes", "outcomes_along": "email"},
            ),
            ({"selection": range(60, 150)}, {"view": "cohorts", "gap_feature": "town"}),
            ({"feature": "x"}, {"regions": True, "below": "beeswarm"}),
            ({"selection": range(6), "edits": {"town": TOWNS[9]}}, {"grouped": True}),
            ({"kernel": "shapley", "edits": {"email": X.email.iloc[1]}}, {"move_with": ["town"]}),
            ({}, {"counterfactuals": True, "goal": (7, None), "locked": ["x"]}),
        ],
    )
    def test_no_state_of_the_explorer_names_a_rare_level(self, traits, settings, opened, tmp_path):
        explorer = opened(explore())
        for name, value in {**traits, "settings": settings}.items():
            setattr(explorer, name, value)
        assert secrets(explorer.save_html(tmp_path / "r.html"), CHOSEN) == set()

    @pytest.mark.parametrize("kind", ["explorer", "dependence", "lime", "comparison"])
    def test_nor_does_any_widget_after_random_actions(self, kind, opened, tmp_path):
        models = {"a": model, "b": lambda X: X.x}
        widget = opened(
            {
                "explorer": explore,
                "dependence": lambda: pw.PDWidget(model, X, Y),
                "lime": lambda: pw.LimeWidget(model, X, Y, n_samples=64),
                "comparison": lambda: pw.compare(models, X, Y, n_samples=64),
            }[kind]()
        )
        rng = np.random.default_rng(0)
        for _ in range(2):
            for _ in range(8):
                send(widget, *click(widget, rng))
            edited = [widget.instance] if getattr(widget, "edits", None) else []
            path = widget.save_html(tmp_path / "r.html", instances=[CHOSEN])
            assert secrets(path, CHOSEN, *edited) == set()

    @pytest.mark.parametrize("edits", [{"town": TOWNS[0]}, {"code": f"{TOWNS[0]}-code"}])
    def test_nor_does_a_column_that_follows_an_edit(self, edits, opened, tmp_path):
        derived = {"code": lambda X: X.town.astype(str) + "-code"}
        table = X.assign(**derived)
        options = {"derived": derived, "instance": CHOSEN, "edits": edits, "n_samples": 64}
        for widget in (
            opened(pw.explore(model, table, **options)),
            opened(pw.compare({"a": model, "b": model}, table, **options)),
        ):
            path = widget.save_html(tmp_path / "r.html")
            assert secrets(path, CHOSEN) == set()
            assert "(a rare level)" in written(path)

    def test_the_curves_of_all_classes_are_pooled_alike(self, opened, tmp_path):
        def classifier(X):
            return softmax(np.outer(model(X) - 4, [-1, 0, 1]), axis=1)

        explorer = opened(pw.explore(classifier, X, instance=CHOSEN, feature="town", n_samples=64))
        path = explorer.save_html(tmp_path / "r.html")
        assert secrets(path, CHOSEN) == set()
        pooled = np.mean([classifier(X.assign(town=t)).mean(axis=0) for t in TOWNS[:60]], axis=0)
        number, facts, _ = curve_block(path, "town")["readings"][-1]
        assert all(Units(percent=True).value(mean) in f"{number} {facts}" for mean in pooled)

    def test_a_comparison_hides_them_too(self, opened, tmp_path):
        widget = opened(pw.compare({"a": model, "b": lambda X: X.x}, X, Y, n_samples=64))
        widget.instance, widget.feature, widget.value = CHOSEN, "town", TOWNS[0]
        widget.edits, widget.selection = {"town": TOWNS[3]}, [1, 2]
        for settings in ({}, {"observed": True, "view": "check"}):
            widget.settings = settings
            path = widget.save_html(tmp_path / "r.html")
            assert secrets(path, CHOSEN) == set()
            assert ", selection" not in written(path)
        assert re.search(r"Where town is North or one of \d+ other", written(path))

    @pytest.mark.parametrize(
        ("selection", "instances", "is_shown"),
        [([1, 2, 3, 4], [1], False), ([1, 2, 3, 4, 5], [], True), ([1, 2], [1, 2], True)],
    )
    def test_a_selection_needs_five_rows_or_only_chosen_ones(
        self, selection, instances, is_shown, opened, tmp_path
    ):
        explorer = opened(explore(feature="x", selection=selection))
        path = explorer.save_html(tmp_path / "r.html", instances=instances)
        keys = str(curve_block(path, "x")["chart"]["keys"])
        assert ("selection" in keys, "rows selected" in written(path)) == (is_shown, is_shown)
        assert ("selection is left out" in report_footer(path)[1]) != is_shown
        assert explorer.selection == selection

    def test_the_few_rows_outside_a_selection_are_not_described(self, opened, tmp_path):
        explorer = opened(explore(feature="x", selection=range(N - 2)))
        assert of_kind("contrast", explorer.link.view.screen["foot"])
        path = explorer.save_html(tmp_path / "r.html")
        assert not of_kind("contrast", *first_view(path).values())

    def test_a_table_of_identifiers_gives_a_page_with_no_curve(self, opened, tmp_path):
        few = X[["email"]].head(4)
        for make in (pw.explore, pw.PDWidget):
            widget = opened(make(lambda X: X.email.str[8].astype(float), few))
            path = widget.save_html(tmp_path / "r.html", instances=[])
            assert (secrets(path), report_data(path)["features"]) == (set(), [])

    def test_no_result_names_a_rare_level(self, tmp_path):
        engine, lime = pw.PartialDependence(model, X, y=Y), pw.TabularLime(model, X, n_samples=64)
        counterfactuals = pw.Counterfactuals(model, X, locked=["x"])
        results = [
            *(engine.curve(name, ice=True) for name in X),
            *(engine.observed(name) for name in X),
            *(engine.curves_by("x", name) for name in X),
            engine.curve("town", grid=TOWNS[:1]),
            engine.curve("town").relative_to(TOWNS[0]),
            engine.ale("town"),
            engine.surface("town", "flag"),
            engine.surface("x", "email"),
            engine.curves_by("town", "flag"),
            engine.regions("x"),
            lime.summarize(range(N - 8, N)),
            lime.pick(2, instances=range(8)),
            counterfactuals.find(CHOSEN, goal=(7, None)),
            counterfactuals.find_many([CHOSEN], goal=(7, None)),
        ]
        path = pw.save_report(tmp_path / "r.html", results)
        assert secrets(path, CHOSEN) == set()
        for words in ("email has no curve", "(rare levels)", "(a rare level)"):
            assert words in written(path)
        assert "eight rows in ten" in written(path)

    def test_a_small_group_is_neither_drawn_nor_in_the_sentence(self, tmp_path):
        labels = ["pair"] * 2 + ["five"] * 5 + ["rest"] * (N - 7)
        split = pw.PartialDependence(model, X).curves_by("x", labels)
        assert "group = pair" in split._repr_html_()
        text = written(pw.save_report(tmp_path / "r.html", [split]))
        assert ("group = pair" in text, "group = five" in text) == (False, True)
        assert "leaves out 1 group of fewer than 5 rows" in text
