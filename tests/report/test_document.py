"""A page's title, notes, parts and provenance."""

import datetime
import html
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import pdlime_widgets as pw
from pdlime_widgets.models.instance_set import Rows
from pdlime_widgets.report.provenance import origin
from pdlime_widgets.report.tables import for_paper
from tests.widgets.screens import first_view, of_kind, report_data, report_footer

X = pd.DataFrame({"a": np.arange(30) * 1.111 + 180.569, "b": np.arange(30) % 3 * 1.0})
X["twin"] = X.a * 2


def model(X):
    return X.a + X.b


def reads(path):
    """Return the words that a reader with no script gets."""
    page = re.sub(r"<(script|style).*?</\1>", "", path.read_text("utf-8"), flags=re.S)
    return html.unescape(re.sub(r"<[^>]*>", "", page))


def test_parts_come_in_order_as_text_and_with_no_advice_about_code(opened, tmp_path):
    curve, odd = pw.PartialDependence(model, X, max_rows=9).curve("a"), "</script><b>$5 & {x}"
    table = pd.DataFrame({odd: [odd, None]}, pd.MultiIndex.from_tuples([("k", 1), ("k", 20000)]))
    parts = [odd, opened(pw.LimeWidget(model, X, instance=4)), curve, table, X.b.head(2)]
    path = pw.save_report(tmp_path / "r.html", iter(parts), title=odd)
    words = reads(path)
    said = [odd, "Why row 4?", curve.summary, "k 20000(missing)"]
    assert sorted(said, key=words.index) == said
    assert "<b>$5" not in path.read_text("utf-8")
    assert "max_rows" in curve.notices[-1].message
    assert curve.notices[-1].finding in words
    assert not re.search(r"\w=\w|max_rows", words)
    assert "Part 1: It holds 1 row of the data" in words


@pytest.mark.parametrize(
    ("parts", "options", "message"),
    [
        ("words", {}, r"pass \[part\]"),
        (X, {}, "must be a list"),
        ([], {}, "is empty"),
        (["fine", 3], {}, r"parts\[1\] is of type int"),
        (["fine"], {"title": 3}, "title must be a string"),
    ],
)
def test_bad_parts_are_refused_and_nothing_is_written(parts, options, message, tmp_path):
    with pytest.raises(pw.InputError, match=message):
        pw.save_report(tmp_path / "r.html", parts, **options)
    assert not list(tmp_path.iterdir())


def test_a_page_has_its_title_notes_date_and_one_rounding_of_each_number(opened, tmp_path):
    explorer, before = (
        opened(pw.explore(model, X, feature="a", instance=0)),
        datetime.datetime.now(datetime.UTC),
    )
    path = explorer.save_html(tmp_path / "r.html", title="A <title>", notes="One.\n\n<i>Two</i>")
    assert re.match(r"\s*A <title>\s*A <title>\s*One.<i>Two</i>", reads(path))
    made = datetime.datetime.strptime(report_footer(path)[0][8:27] + "Z", "%Y-%m-%d at %H:%M%z")
    assert abs(made - before) < datetime.timedelta(minutes=5)
    assert f"pandas {pd.__version__}" in report_footer(path)[0]
    panes = first_view(path).values()
    (table,), (weights,), (curve,) = (
        of_kind(k, *panes) for k in ("instances", "weights", "dependence")
    )
    _, predicted, a, *_ = table["rows"][0]["cells"]
    assert predicted in [block.get("emphasis") for block in of_kind("sentence", *panes)]
    assert a == curve["sliders"][0]["labels"][0] == weights["rows"][0]["value"] == "180.569"


def test_fingerprints_follow_the_model_and_the_data_and_nothing_else():
    def prints(model, X):
        rows = Rows(pw.PartialDependence(model, X).context.data)
        return re.findall(r"fingerprint (\w{12})", origin(rows))

    usual, changed = prints(model, X), X.copy()
    changed.loc[17, "twin"] += 1e-9
    assert prints(lambda X: X.b + X.a, X.copy()) == usual
    assert np.equal(prints(lambda X: X.a + 1.001 * X.b, X), usual).tolist() == [False, True]
    assert np.equal(prints(model, changed), usual).tolist() == [True, False]
    matrices = [
        sparse.csr_array(np.eye(3)),
        sparse.csc_array(np.eye(3)),
        sparse.csr_array(np.eye(3)[::-1]),
    ]
    first, same, other = (prints(lambda X: X @ np.ones(3), matrix)[1] for matrix in matrices)
    assert first == same != other


def test_with_no_instances_the_curves_remain_and_weights_are_refused(opened, tmp_path):
    named = X.set_axis([f"person-{i}" for i in range(30)])
    explorer = opened(pw.explore(model, named))
    explorer.settings = {"below": "map"}
    path = explorer.save_html(tmp_path / "r.html", instances=[])
    assert len(report_data(path)["features"]) == 2  # twin is derived from a.
    assert "person-" not in path.read_text("utf-8")
    with pytest.raises(pw.InputError, match="instances is empty"):
        opened(pw.LimeWidget(model, X)).save_html(path, instances=[])


def test_a_comparison_with_no_instances_keeps_its_curves_and_names_no_row(opened, tmp_path):
    named = X.set_axis([f"person-{i}" for i in range(30)])
    comparison = opened(pw.compare({"old": model, "new": lambda X: 2 * model(X)}, named))
    path = comparison.save_html(tmp_path / "r.html", instances=[])
    assert (len(report_data(path)["features"]), report_data(path)["instances"]) == (2, [])
    assert "person-" not in path.read_text("utf-8")


def test_a_page_says_when_a_chart_or_a_list_shows_other_rows(opened, tmp_path):
    explorer = opened(pw.explore(model, X))
    assert "dots" not in report_footer(explorer.save_html(tmp_path / "r.html"))[1]
    explorer.settings = {"below": "map", "overview": "typical"}
    holds = report_footer(explorer.save_html(tmp_path / "r.html"))[1]
    assert "dots for other rows" in holds
    assert "typical rows are left out" in holds
    path = explorer.save_html(tmp_path / "r.html", instances=range(30))
    assert "A list names" in report_footer(path)[1]


def test_lists_of_tokens_are_not_called_texts(opened, tmp_path):
    def count(traces):
        return [trace.count("open") for trace in traces]

    widget = opened(pw.TextLimeWidget(count, [["open", "read"], ["read"]]))
    words = reads(widget.save_html(tmp_path / "r.html"))
    assert "Why sequence 0?" in words
    assert not re.search(r"\b(text|word)s?\b", words)


def test_tables_for_paper_have_each_column_once_and_the_labels_in_all():
    headers = ["row", *(f"column{j}" for j in range(40))]
    tables = for_paper(headers, [["r", *map(str, range(40))]]).split("<table")[1:]
    found = [re.findall("<th>(.*?)</th>", table) for table in tables]
    assert len(found) > 3
    assert {names[0] for names in found} == {"row"}
    assert [name for names in found for name in names[1:]] == headers[1:]


@pytest.mark.parametrize("name", ["work.ipynb", "x.pdf", "notes.MD", "data.csv"])
def test_another_formats_suffix_is_refused_and_its_file_is_untouched(name, opened, tmp_path):
    path, widget = tmp_path / name, opened(pw.PDWidget(model, X))
    path.write_text("my work")
    for save in (widget.save_html, lambda path: pw.save_report(path, ["words"])):
        with pytest.raises(pw.InputError, match=f"Call it {path.stem}.html"):
            save(path)
    assert path.read_text() == "my work"
    assert pw.save_report(path.with_suffix(".HTM"), ["words"]).exists()


@pytest.mark.parametrize("compared", [False, True])
def test_an_edited_row_joins_the_chosen_ones_and_the_page_opens_on_it(compared, opened, tmp_path):
    make = partial(pw.compare, {"a": model, "b": model}) if compared else partial(pw.explore, model)
    widget = opened(make(X, instance=5, edits={"a": 77.0}))
    path = widget.save_html(tmp_path / "r.html", instances=[0, 1])
    data = report_data(path)
    assert [one["label"] for one in data["instances"]] == [
        "row 0",
        "row 1",
        "edited row 5"[7 * compared :],
    ]
    assert data["instance"] == 2
    assert "a = 77" in reads(path)
    assert "includes row 5, which was being edited" in report_footer(path)[1]


def test_removed_words_and_an_instance_of_ones_own_are_kept_likewise(opened, tmp_path):
    texts = opened(pw.TextLimeWidget(lambda texts: list(map(len, texts)), ["a b", "c dd e"]))
    texts.instance, texts.settings = 1, {"removed": [1]}
    assert "Without “dd”" in reads(texts.save_html(tmp_path / "r.html", instances=[0]))
    rows = opened(pw.LimeWidget(model, X))
    rows.instance = X.iloc[[0]].assign(a=77.0)
    assert "a = 77" in reads(rows.save_html(tmp_path / "r.html", instances=[0, 1]))


def test_a_report_names_the_method_that_each_model_was_read_by(tmp_path):
    linear = LinearRegression().fit(X, model(X))
    tree = DecisionTreeRegressor(max_depth=2).fit(X, model(X))
    for models, said in [
        ([linear], "Worked out by reading the model's coefficients."),
        ([linear, linear], "Worked out by reading the model's coefficients."),
        (
            [linear, tree],
            "for 0 by reading the model's coefficients and for 1 by reading the model's trees.",
        ),
    ]:
        engine = (
            pw.Comparison(dict(enumerate(models)), X)
            if models[1:]
            else pw.PartialDependence(linear, X)
        )
        path = pw.save_report(tmp_path / "r.html", [engine.curve("a")])
        assert said in html.unescape(report_footer(path)[0])


def test_a_comparison_has_each_models_method_and_fingerprint_and_the_disagreements(
    opened, tmp_path
):
    y = X.a > X.a.median()
    models = {
        "old": LogisticRegression().fit(X[["b"]], y),
        "new": DecisionTreeClassifier(max_depth=2).fit(X, y),
    }
    path = opened(pw.compare(models, X, y)).save_html(tmp_path / "r.html")
    made = report_footer(path)[0]
    for name, one in models.items():
        alone = opened(pw.PDWidget(one, X[one.feature_names_in_])).save_html(tmp_path / "one.html")
        own = re.search(r"Model: (.*?) of its", report_footer(alone)[0])[1]
        assert f"Model {name}: {own}" in made
        assert f"For {name}, LIME with" in made
    assert "method: linear for old; trees for new." in made
    differ = (models["old"].predict(X[["b"]]) != models["new"].predict(X)).sum()
    assert differ
    assert f"The models disagree on {differ} of 30 rows." in reads(path)
    assert "What if" not in path.read_text("utf-8")


def test_a_page_opens_on_a_derived_column_that_was_asked_for_by_name(opened, tmp_path):
    widget = opened(pw.PDWidget(model, X, feature="twin", derived={"twin": lambda X: X.a * 2}))
    (block,) = of_kind("dependence", first_view(widget.save_html(tmp_path / "r.html"))["main"])
    assert block["sliders"][0]["name"] == "twin"
