"""Counterfactuals against the model itself, and against trying every change."""

import pickle
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import pdlime_widgets as pw
from tests import cases, fitted
from tests.definitions import codes

SMALL = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})


def price(X):
    return 3 * X.area - X.age


def applied(X, row, changes):
    return X.iloc[[row]].assign(**changes)


@cache
def credit():
    X, y = pw.datasets.make_credit(1000)
    model = fitted.pipeline(HistGradientBoostingClassifier(max_iter=25), impute=True).fit(X, y)
    return model, X, np.flatnonzero(model.predict(X) == "declined")


@settings(max_examples=12)
@given(
    st.integers(0, 100),
    st.sets(st.sampled_from(["debt", "job", "amount", "spending", "late_payments"])),
    st.sampled_from(["auto", "model"]),
    st.integers(1, 3),
)
def test_every_answer_is_valid_and_within_its_limits(at, locked, method, most):
    model, X, declined = credit()
    limits = {"income": "up", "savings": (None, 9000), "debt": "down", "home": ["rents", "owns"]}
    engine = pw.Counterfactuals(model, X, locked=locked, limits=limits, method=method)
    found, own = engine.find(declined[at], max_changes=most), X.iloc[declined[at]]
    assert len(set(found.features)) == len(found.changes) <= 3
    ranks = [(len(f), d) for f, d in zip(found.features, found.distances.round(9), strict=True)]
    assert ranks == sorted(ranks)
    assert bool(found.changes) != (found.nearest is not None)
    for changes, features, prediction in zip(
        found.changes, found.features, found.predictions, strict=True
    ):
        row = applied(X, declined[at], changes)
        assert model.predict(row)[0] == "accepted"
        assert model.predict_proba(row)[0, 1] == pytest.approx(prediction)
        assert len(features) <= most
        assert locked.isdisjoint(changes)
        assert changes.get("income", np.inf) > own.income
        assert changes.get("debt", -1) < own.debt
        assert changes.get("savings", 0) <= 9000
        assert changes.get("home") != "with family"
        for name, value in changes.items():
            assert X[name].min() <= value <= X[name].max()
            assert value in set(X[name]) if isinstance(value, str) else value % 1 == 0


@given(st.integers(0, 10_000), st.sampled_from([0.5, 0.8, 0.97]))
def test_on_a_small_table_the_best_answer_is_the_best_of_all_changes(seed, quantile):
    rng, sizes = np.random.default_rng(seed), (7, 5, 6, 3)
    every = pd.DataFrame(product(*map(range, sizes)), columns=list("abcd"))
    X = pd.concat([every.sample(40, random_state=seed), every[:1], every[-1:]], ignore_index=True)
    X.loc[:2, "d"] = [0, 1, 2]
    values = rng.normal(size=sizes) + np.indices(sizes).sum(axis=0) * rng.normal()
    least, own = np.quantile(values, quantile), X.iloc[0]
    changed, scales = every != own, (X - X.median()).abs().median()
    distances = ((every - own).abs() / scales)[list("abc")].sum(axis=1) + changed.d
    ranks = pd.DataFrame({"count": changed.sum(axis=1), "distance": distances})
    ranks = ranks[(values.ravel() >= least) & (ranks["count"] <= 3)]
    engine = pw.Counterfactuals(
        lambda X: values[tuple(X.to_numpy().T)], X, categorical=["d"], move_with=None
    )
    found = engine.find(0, goal=(least, None))
    best = [(len(f), d) for f, d in zip(found.features, found.distances, strict=True)][:1]
    assert np.ravel(best) == pytest.approx(np.ravel(sorted(ranks.to_numpy().tolist())[:1]))


def test_for_a_linear_model_of_continuous_features_it_comes_within_a_percent_of_the_closed_form():
    X = np.random.default_rng(0).uniform(size=(500, 6))
    slopes, scales = np.arange(1, 7), np.median(np.abs(X - np.median(X, axis=0)), axis=0)
    engine = pw.Counterfactuals(lambda X: X @ slopes, X)
    found = engine.find([0.1] * 6, goal=(2.1 + 8, None), n=1)
    room = X[:, 5].max() - 0.1
    assert found.features == [(4, 5)]
    assert found.distances[0] == pytest.approx(
        room / scales[5] + (8 - 6 * room) / 5 / scales[4], rel=0.01
    )


def test_related_features_move_together_and_a_row_that_they_leave_is_flagged():
    X = pw.datasets.load_churn()[0][["total_day_minutes", "total_day_charge", "account_length"]]
    row, goal = {**X.iloc[0], "total_day_minutes": 200.0, "total_day_charge": 34.0}, (None, 20)
    together, alone = (
        pw.Counterfactuals(lambda X: X.total_day_charge, X, move_with=how, derived={}).find(
            row, goal=goal
        )
        for how in ("auto", None)
    )
    (changes,) = together.changes
    assert changes["total_day_minutes"] == pytest.approx(20 / 0.17, abs=0.3)
    assert (len(together.features[0]), together.unusual.tolist()) == (1, [False])
    assert (alone.changes, alone.unusual.tolist()) == (
        [{"total_day_charge": pytest.approx(19.99, abs=0.011)}],
        [True],
    )
    assert "unusual" in codes(alone)


def test_of_two_related_features_the_one_that_the_model_heeds_is_the_change():
    X = credit()[1][["income", "spending"]]
    for heeded in X:
        engine = pw.Counterfactuals(lambda X, name=heeded: X[name] + 0.01 * X.sum(axis=1), X)
        found = engine.find_many(range(5), goal=(X[heeded].quantile(0.99), None))
        assert {one.features[0] for one in found} == {(heeded,)}


def test_a_level_and_the_number_that_it_fixes_follow_each_other():
    X = pw.datasets.load_churn()[0][["voice_mail_plan", "number_vmail_messages"]]
    with_plan, without = (int(np.argmax(X.voice_mail_plan == said)) for said in ("yes", "no"))
    plan = pw.Counterfactuals(lambda X: X.voice_mail_plan == "no", X, output="values")
    assert plan.find(with_plan, goal=(1, None)).changes == [
        {"voice_mail_plan": "no", "number_vmail_messages": 0}
    ]
    messages = pw.Counterfactuals(lambda X: X.number_vmail_messages, X)
    assert messages.find(without, goal=(40, None)).changes == [
        {"number_vmail_messages": 40, "voice_mail_plan": "yes"}
    ]


def test_a_month_follows_its_date():
    days = pd.date_range("2021-01-01", periods=730)
    X = pd.DataFrame({"day": days, "month": days.month})
    engine = pw.Counterfactuals(lambda X: (X.day - days[0]).dt.days, X)
    assert engine.find(0, goal=(100, None)).changes == [{"day": days[100], "month": 4}]


def test_of_three_classes_any_other_or_a_named_one_is_reached():
    model, X, _ = fitted.penguins()
    engine = pw.Counterfactuals(model, X)
    for goal, allowed in ((None, set(model.classes_[1:])), ("Gentoo", {"Gentoo"})):
        found = engine.find(0, goal=goal)
        assert found.changes
        assert {model.predict(applied(X, 0, changes))[0] for changes in found.changes} <= allowed
    assert engine.find(0, goal="Adelie").changes == [{}]


@pytest.mark.parametrize("cut", [0.2, 0.5001, 0.9])
def test_the_decision_is_the_models_own_or_the_thresholds(cut):
    X = pd.DataFrame({"x": np.linspace(-3, 3, 40)})
    plain = LogisticRegression().fit(X, X.x > 0)
    own = FixedThresholdClassifier(LogisticRegression(), threshold=cut).fit(X, X.x > 0)
    for engine in (pw.Counterfactuals(own, X), pw.Counterfactuals(plain, X, threshold=cut)):
        (changes,) = engine.find(0).changes
        assert cut <= plain.predict_proba(pd.DataFrame([changes]))[0, 1] < cut + 0.01


def test_a_one_hot_set_changes_as_one_level():
    X = pd.get_dummies(pd.Series(list("abcabc")), prefix="shop", dtype=int).assign(x=range(6))
    engine = pw.Counterfactuals(lambda X: X.shop_c - X.shop_a, X, one_hot="auto")
    assert engine.find(0, goal=(1, None)).changes == [{"shop": "c"}]


@pytest.mark.parametrize("name", cases.EVERY_CASE)
def test_every_awkward_input_gets_answers_that_hold_as_edits(name):
    model, X, _ = cases.case(name)
    data = pw.PartialDependence(model, X).context.data
    outputs = data.model.outputs
    goal = None if outputs.classifies else (data.predict(data.table)[0, 0] + 0.3, None)
    found = pw.Counterfactuals(model, X).find(0, goal=goal, n=2, max_changes=2)
    for one in found.answers:
        row = data.table.edited(0, {data.table.position(k): v for k, v in one.changes.items()})
        assert data.predict(row)[0, outputs.position(found.target)] == pytest.approx(one.prediction)
    assert found.summary
    assert len(found.to_frame()) == sum(map(len, found.changes))


def test_finding_none_is_a_result_with_the_nearest_attempt():
    found = pickle.loads(pickle.dumps(pw.Counterfactuals(price, SMALL).find(0, goal=(500, None))))
    assert (found.changes, found.nearest) == ([], {"area": 80, "age": 10})
    assert codes(found) == ["not_found"]
    assert "The nearest attempt is area 40 → 80 and age 30 → 10" in found.summary
    assert "no advice" in found._repr_html_()
    labels = found.plot(Figure().subplots()).get_yticklabels()
    assert "area 40 → 80" in labels[0].get_text()


def test_a_refitted_model_is_searched_afresh():
    X = SMALL[["area"]]
    model = RandomForestRegressor(5, bootstrap=False).fit(X, X.area)
    engine = pw.Counterfactuals(model, X)
    assert engine.find(0, goal=(75, None)).changes == [{"area": 71}]
    model.fit(X, 120 - X.area)
    assert engine.find(0, goal=(75, None)).changes == [{}]


def test_a_set_is_summed_up_by_feature_with_progress():
    reports = []
    engine = pw.Counterfactuals(
        price, SMALL.set_axis(list("wxyz")), progress=lambda *s: reports.append(s)
    )
    many = engine.find_many(goal=(165, None), max_changes=1)
    assert many.changes == [{"area": 65}, {}, {}, {"area": 62}]
    assert (
        many[3].changes == engine.find(3, goal=(165, None)).changes == [{"area": 62}, {"age": 15}]
    )
    table = many.to_frame().set_index("feature")
    assert table[["rows", "best", "change"]].to_numpy().tolist() == [[2, 2, 13.5], [1, 0, -5]]
    assert (many.index.tolist(), reports[-1]) == (list("wxyz"), (4, 4))
    bars = many.plot(Figure().subplots())
    assert [label.get_text() for label in bars.get_yticklabels()] == [
        "area up by 13.5",
        "age down by 5",
    ]


@pytest.mark.parametrize(
    ("options", "asked", "message"),
    [
        ({"locked": ["area", "age"]}, {}, "Every feature is locked"),
        ({"locked": ["are"]}, {}, "no feature 'are'"),
        ({"limits": {"age": "sideways"}}, {}, "must be 'up', 'down'"),
        ({"limits": {"age": (30, 10)}}, {}, "lower end first"),
        ({"limits": ["age"]}, {}, "must map features"),
        ({"move_with": 3}, {}, "move_with must be"),
        ({}, {"goal": None}, "goal must be a range"),
        ({}, {"goal": (5, 1)}, "is no range"),
        ({}, {"n": 0}, "n must be a whole number"),
        ({}, {"n": 101}, "the limit is 100"),
        ({}, {"max_changes": 0}, "max_changes must be"),
    ],
)
def test_bad_input_is_refused(options, asked, message):
    with pytest.raises(pw.InputError, match=message):
        pw.Counterfactuals(price, SMALL, **options).find(0, **{"goal": (99, None), **asked})


def test_a_goal_that_the_model_cannot_give_is_refused():
    model, X, _ = credit()
    forest = RandomForestRegressor(5, bootstrap=False).fit(SMALL, SMALL.area)
    for engine, goal, message in (
        (pw.Counterfactuals(model, X), (1.5, 2), "between 0 and 1"),
        (pw.Counterfactuals(model, X), "acepted", "no class 'acepted'"),
        (pw.Counterfactuals(forest, SMALL), (81, None), "only from 40 to 80"),
    ):
        with pytest.raises(pw.InputError, match=message):
            engine.find(0, goal=goal)
