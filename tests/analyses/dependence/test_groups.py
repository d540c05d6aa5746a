"""Curves within groups of rows, and curves as ratios to a base value."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pdlime_widgets as pw
from pdlime_widgets.analyses.dependence import partial_dependence
from tests.analyses.dependence.planted import (
    assert_is_the_loop,
    lines_by_loop,
    people,
    response,
    rows_meeting,
)

X = people()
WEIGHTS = np.random.default_rng(1).uniform(0, 2, len(X)) * (np.arange(len(X)) % 9 > 0)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("by", ["clinic", "visits", "age", "weight"])
def test_each_groups_curve_is_a_plain_loop_over_its_rows(by, weights):
    split = pw.PartialDependence(response, X, sample_weight=weights).curves_by("dose", by)
    assert_is_the_loop(split, response, X, weights)
    assert sorted(np.concatenate(list(split.positions.values()))) == list(range(len(X)))
    for label, at in split.positions.items():
        if by in ("age", "weight"):
            met = rows_meeting(label, X)
        else:
            met = X[by].isna() if label is None else X[by] == label
        np.testing.assert_array_equal(at, np.flatnonzero(met))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "b", 3, None]), st.integers(1, 3)), min_size=2, max_size=25
    )
)
def test_whole_weights_average_as_repeated_rows_in_any_grouping(rows):
    labels, counts = map(list, zip(*rows, strict=True))
    some, again = X[: len(rows)], np.repeat(np.arange(len(rows)), counts)
    weighted = pw.PartialDependence(response, some, sample_weight=counts).curves_by("dose", labels)
    repeated = pw.PartialDependence(response, some.iloc[again])
    repeated = repeated.curves_by("dose", [labels[i] for i in again])
    assert set(weighted.curves) == set(labels)
    assert weighted.explained == pytest.approx(repeated.explained, abs=1e-6)
    for label, curve in weighted.curves.items():
        np.testing.assert_allclose(curve.average, repeated.curves[label].average)


def test_rows_taken_in_blocks_give_the_same_curves_and_missing_point(monkeypatch):
    monkeypatch.setattr(partial_dependence, "_BLOCK_CELLS", 10_000)
    engine = pw.PartialDependence(response, X, sample_weight=WEIGHTS)
    split = engine.curves_by("weight", "clinic")
    assert_is_the_loop(split, response, X, WEIGHTS)
    at = split.positions["east"]
    blank = np.average(response(X.iloc[at].assign(weight=np.nan)), weights=WEIGHTS[at])
    assert split.curves["east"].missing == pytest.approx(blank)
    assert list(engine.regions("dose").curves) == ["age <= 70", "age > 70"]


def test_a_small_group_is_marked_everywhere():
    labels = pd.Series(np.where(np.arange(len(X)) < 12, "rare", "usual"), name="kind")
    split = pickle.loads(pickle.dumps(pw.PartialDependence(response, X).curves_by("dose", labels)))
    assert split.small == ("rare",)
    assert [n.code for n in split.notices] == ["small_group"]
    assert "kind = rare" in split.notices[0].message
    assert split.to_frame().groupby("label").small.all().to_dict() == {"rare": True, "usual": False}
    ax = split.plot()
    assert "kind = rare (few rows)" in [text.get_text() for text in ax.get_legend().get_texts()]
    (dashed,) = (line for line in ax.lines if line.get_linestyle() == "--")
    np.testing.assert_allclose(dashed.get_ydata(), split.curves["rare"].average)


def test_a_group_that_the_sample_misses_is_named():
    labels = ["usual"] * (len(X) - 1) + ["lone"]
    split = pw.PartialDependence(response, X, max_rows=50).curves_by("dose", labels)
    assert list(split.curves) == ["usual"]
    assert "group = lone" in split.notices[0].message


@pytest.mark.parametrize(
    ("by", "words"),
    [
        ("agee", "Did you mean"),
        (["age", "clinic"], "one label for each row"),
        (X[["age", "clinic"]], "shape"),
        ({"a": 1, "b": 2}, "no list of labels"),
        ([f"id{i}" for i in range(len(X))], "1,500 levels"),
    ],
)
def test_bad_groups_are_refused(by, words):
    with pytest.raises(pw.InputError, match=words):
        pw.PartialDependence(response, X).curves_by("dose", by)


def test_relativities_are_a_multiplicative_models_own_factors():
    factors = {"north": 1.0, "south": 1.5, "east": 3.0, "west": 0.5}
    known = X.dropna(subset="clinic")
    exposure = np.where(known.clinic == "south", 3.0, 0.5)
    engine = pw.PartialDependence(lambda X: X.clinic.map(factors) * X.age, known, exposure=exposure)
    curve = engine.curve("clinic", ice=True)
    expected = np.array([factors[level] for level in curve.grid])
    np.testing.assert_allclose(curve.relative_to().average, expected / 1.5)
    ratios = curve.relative_to("west")
    np.testing.assert_allclose(np.average(ratios.ice, axis=0, weights=exposure), expected / 0.5)
    assert "relative to clinic = west" in ratios.plot().get_ylabel().replace("\n", " ")
    between = engine.curve("age", grid=[20, 60]).relative_to(40)
    np.testing.assert_allclose(between.average, [0.5, 1.5])
    assert between.notices[0].code == "interpolated"


def test_a_date_or_a_missing_value_can_be_the_base():
    days = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-04", None])})
    curve = pw.PartialDependence(lambda X: X.day.dt.day.fillna(8), days).curve("day")
    np.testing.assert_allclose(curve.relative_to("2024-01-02").average, [0.5, 1, 2])
    np.testing.assert_allclose(curve.relative_to(pd.NaT).average, [1 / 8, 1 / 4, 1 / 2])


def test_ratios_that_would_mean_nothing_are_refused():
    engine = pw.PartialDependence(lambda X: X.dose - 1, X)
    for call, words in [
        (lambda: engine.curve("dose").relative_to(), "never negative"),
        (lambda: engine.ale("age").relative_to(), "ALE"),
        (lambda: engine.curve("age").relative_to(200), "does not reach 200"),
        (lambda: engine.curve("age").relative_to("old"), "does not reach 'old'"),
        (lambda: engine.curve("clinic").relative_to("nort"), "no level 'nort'"),
    ]:
        with pytest.raises(pw.InputError, match=words):
            call()


def test_a_groups_standard_error_uses_its_effective_sample_size():
    split = pw.PartialDependence(response, X, sample_weight=WEIGHTS).curves_by("dose", "clinic")
    rows = split.positions["east"]
    lines, weights = (
        lines_by_loop(response, X.iloc[rows], "dose", split.overall.grid),
        WEIGHTS[rows],
    )
    variances = np.diag(np.cov(lines.T, aweights=weights))
    effective_rows = weights.sum() ** 2 / (weights**2).sum()
    np.testing.assert_allclose(split.curves["east"].stderr, np.sqrt(variances / effective_rows))
