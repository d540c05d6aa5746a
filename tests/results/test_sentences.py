"""Sentences about planted shapes, and the truth of their numbers on any curve."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import pdlime_widgets as pw
from pdlime_widgets.charts.groups import group_tones
from pdlime_widgets.results import sentences

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": np.tile(np.arange(0, 101, 5), 40),
        "plan": np.repeat(["basic", "plus"], 420),
        "shop": np.repeat(["east", "north", "west"] * 4, 70),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.uniform(0, 365, 840), "D"),
    }
)
CHANCE = "The average probability of “yes”"


def classifier(chance):
    return lambda X: np.column_stack([1 - np.asarray(chance(X)), chance(X)])


def engine(chance, X=X, **options):
    return pw.PartialDependence(classifier(chance), X, class_names=["no", "yes"], **options)


def by_age(heights):
    return lambda X: np.asarray(heights)[X.age.to_numpy(int) // 5]


def said(chance, feature="age", **options):
    return sentences.curve_sentence(engine(chance).curve(feature), **options)


@pytest.mark.parametrize(
    ("chance", "expected"),
    [
        (lambda X: 0.1 + X.age / 200, "rises from 10% to 60% as age goes from 0 to 100"),
        (lambda X: 0.9 - X.age / 200, "falls from 90% to 40% as age goes from 0 to 100"),
        (lambda X: 0.1 + 0.5 * (X.age > 62), "jumps from 10% to 60% as age goes from 60 to 65"),
        (lambda X: 0.6 - 0.5 * (X.age > 2), "drops from 60% to 10% as age goes from 0 to 5"),
        (
            lambda X: np.interp(X.age, [40, 60], [0.2, 0.8]),
            "rises from 20% to 80% as age goes from 40 to 60",
        ),
        (
            lambda X: np.interp(X.age, [0, 30, 100], [0.1, 0.7, 0.3]),
            "rises from 10% to a peak of 70% where age is 30, then falls to 30%",
        ),
        (
            lambda X: np.interp(X.age, [0, 40, 60, 100], [0.5, 0.1, 0.1, 0.9]),
            "falls from 50% to a low of 10% where age is 40 to 60, then rises to 90%",
        ),
        (lambda X: 0.3 + 0 * X.age, "does not change with age: it stays near 30%"),
        (lambda X: 0.3 + X.age / 25_000, "hardly changes with age: it stays near 30%"),
        (
            lambda X: 0.3 + 0.02 * (X.age % 10 == 0),
            "changes little with age: it stays between 30% and 32%",
        ),
        (
            lambda X: 0.2 + 0.4 * (X.age % 10 == 5) + 0.1 * (X.age == 45),
            "goes up and down between 20% and 70%, and is highest where age is 45",
        ),
        (
            lambda X: X.age / 200 + 0.1 + 0.205 * (X.age % 20 == 15),
            "rises unevenly from 10% to 78% as age goes from 0 to 95",
        ),
        (lambda X: 0.002 + X.age / 25_000, "rises from 0.2% to 0.6% as age goes from 0 to 100"),
    ],
)
def test_a_planted_shape_is_named_with_its_own_numbers(chance, expected):
    assert said(chance) == f"{CHANCE} {expected}."


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(-9, 9), min_size=21, max_size=21), st.integers(-4, 4), st.booleans())
def test_every_number_said_of_any_curve_can_be_read_from_it(moves, drift, is_walk):
    heights = np.cumsum(np.add(moves, drift)) if is_walk else np.array(moves)
    heights = np.rint(10 + 80 * (heights - heights.min()) / max(np.ptp(heights), 1))
    text = said(by_age(heights / 100)).removeprefix(CHANCE)
    percents = [int(n) for n in re.findall(r"(\d+)%", text)]
    at = [heights[int(n) // 5] for n in re.findall(r"(\d+)\b(?!%)", text)]
    if "goes from" in text:
        assert percents == at
        assert (at[1] > at[0]) == bool(re.match(" (rises|jumps)", text))
        assert abs(at[1] - at[0]) >= 0.8 * np.ptp(heights)
    elif "a peak" in text or "a low" in text:
        assert set(at) == {percents[1]}
        assert {heights.min(), heights.max()} <= set(percents) <= set(heights)
        assert (percents[1] > max(percents[::2])) == ("a peak" in text)
    elif "up and down" in text:
        assert [*percents, *at] == [heights.min(), heights.max(), heights.max()]
    else:
        assert set(percents) == set(heights)


def test_a_pane_that_is_titled_with_the_feature_does_not_repeat_it():
    expected = f"{CHANCE} rises from 10% to 60% between 0 and 100."
    assert said(lambda X: 0.1 + X.age / 200, named=False) == expected
    expected = f"{CHANCE} is 40% for plus, and 10% for basic."
    assert said(lambda X: 0.1 + 0.3 * (X.plan == "plus"), "plan", named=False) == expected


def test_levels_are_compared_and_ties_are_not_passed_over():
    assert said(lambda X: 0.1 + 0.3 * (X.plan == "plus"), "plan") == (
        f"{CHANCE} is 40% where plan is plus, and 10% where it is basic."
    )
    assert said(lambda X: 0.1 + 0.3 * (X.shop == "north"), "shop") == (
        f"{CHANCE} is highest (40%) where shop is north, and lowest (10%) for east or west."
    )


def test_a_step_in_time_lies_between_the_two_dates_named():
    text = said(lambda X: 0.1 + 0.5 * (X.day > "2024-07-01"), "day")
    start, end = re.fullmatch(r".* jumps .* from ([\d-]+) to ([\d-]+)\.", text).groups()
    assert "2024-06-20" < start <= "2024-07-01" <= end < "2024-07-12"


@pytest.mark.parametrize("step", [0.0123, 0.4999, 0.77])
@pytest.mark.parametrize("unit", [1e-3, 1, 1e6])
def test_rounding_never_moves_a_step_out_of_the_range_named(step, unit):
    table = pd.DataFrame({"x": unit * np.linspace(0.001, 1, 500) ** 1.1})
    curve = engine(lambda X: 0.1 + 0.5 * (X.x > step * unit), table).curve("x")
    ends = re.search(r"from (\S+) to (\S+)\.$", sentences.curve_sentence(curve)).groups()
    start, end = (float(text.replace(",", "")) for text in ends)
    assert start <= step * unit <= end
    assert all(len(text.replace(",", "").strip("0.").split("e")[0]) <= 4 for text in ends)


def test_a_flat_curve_still_tells_of_a_missing_value_that_differs():
    table = pd.DataFrame({"age": X.age.where(X.plan == "plus")})
    curve = engine(lambda X: 0.1 + 0.5 * X.age.isna(), table).curve("age")
    assert sentences.curve_sentence(curve).endswith("near 10%. With a missing value it is 60%.")


def test_a_change_where_rows_are_few_is_said_to_rest_on_them():
    table = X.assign(shop=X.shop.mask(X.index < 2, "kiosk"))
    curve = engine(lambda X: 0.1 + 0.5 * (X.shop == "kiosk"), table).curve("shop")
    assert sentences.curve_sentence(curve).endswith("That rests on few rows.")


def test_only_a_probability_is_a_percentage_and_ale_gives_changes():
    rising = engine(lambda X: 0.1 + X.age / 200)
    span = "as age goes from 0 to 100."
    stored = pickle.loads(pickle.dumps(rising.ale("age")))
    assert sentences.curve_sentence(stored) == f"The probability of “yes” rises by 50 points {span}"
    assert sentences.curve_sentence(rising.curve("age").relative_to(0)).endswith(
        f"relative to age = 0 rises from 1.00 to 6.00 {span}"
    )
    for model, expected in [
        (lambda X: X.age / 25 - 3, "from −3.00 to 1.00"),
        (lambda X: 0.0213 + X.age / 2000, "from 0.0213 to 0.0713"),
        (lambda X: 151_234 + 2_000 * X.age, "from 151,000 to 351,000"),
    ]:
        text = sentences.curve_sentence(pw.PartialDependence(model, X).curve("age"))
        assert text == f"The average prediction rises {expected} {span}"


@pytest.mark.parametrize(
    ("chance", "expected"),
    [
        (
            lambda X: 0.1 + X.age / 200 * (X.plan == "plus"),
            "The effect of age is 50 points for plan = plus, but none for plan = basic.",
        ),
        (
            lambda X: 0.5 + X.age * np.where(X.plan == "plus", 0.004, -0.003),
            "The effect of age is a rise of 40 points for plan = plus, but a fall of 30 points "
            "for plan = basic.",
        ),
        (
            lambda X: X.age / 200 + 0.2 * (X.plan == "plus"),
            "The probability of “yes” is about 20 points higher for plan = plus than for "
            "plan = basic, whatever age is.",
        ),
        (lambda X: X.age / 200, "The groups have the same curve for age."),
    ],
)
def test_a_split_says_for_whom_the_feature_matters(chance, expected):
    assert sentences.curves_sentence(engine(chance).curves_by("age", "plan")) == expected


def test_a_split_into_many_groups_speaks_only_of_those_that_are_drawn():
    states = np.repeat(list("ABCDEFGHIJ"), [200, 190, 180, 170, 40, 20, 10, 10, 10, 10])
    model = engine(lambda X: X.age / np.where(X.state == "J", 101, 500), X.assign(state=states))
    split = model.curves_by("age", "state")
    assert sentences.largest_groups(split.positions) == list(group_tones(split))
    assert sentences.curves_sentence(split) == "The larger groups have the same curve for age."
    warnings = [n.finding for n in split.notices if n.code == "small_group" and not n.minor]
    assert warnings == ["Too few rows to trust the curve for state = F."]


def test_classes_are_told_by_the_one_that_changes_most_and_its_opposite():
    def model(X):
        a = X.age / 200
        return np.column_stack([0.2 + a, 0.6 - 0.8 * a, 0.2 - 0.2 * a])

    curves = pw.PartialDependence(model, X, class_names=["a", "b", "c"]).class_curves("age")
    assert sentences.curves_sentence(curves) == (
        "The average probability of “a” rises from 20% to 70% as age goes from 0 to 100. "
        "“b” does the opposite."
    )


def test_models_are_compared_where_they_differ_most():
    models = {"flat": lambda X: 100 + 0 * X.age, "steep": lambda X: 100 + X.age}
    assert sentences.curves_sentence(pw.Comparison(models, X).curve("age")) == (
        "The models differ most where age is 100: 200 for steep, and 100 for flat."
    )


def test_a_surface_tells_of_an_interaction_only_if_there_is_one():
    def surface(chance):
        return sentences.surface_sentence(engine(chance).surface("age", "plan"))

    assert surface(lambda X: X.age / 200 * (X.plan == "plus")) == (
        "The effect of age is 50 points where plan is plus, but none where it is basic."
    )
    assert surface(lambda X: 0.1 + X.age / 200 + 0.2 * (X.plan == "plus")) == (
        f"{CHANCE} runs from 10% up to 80%, where age is 100 and plan is plus."
    )


@pytest.mark.parametrize(("kernel", "about"), [("exponential", "about "), ("shapley", "")])
def test_a_rows_reasons_are_its_planted_effects(kernel, about):
    model = classifier(lambda X: 0.3 + 0.6 * (X.plan == "plus") - 0.3 * (X.shop == "east"))
    lime = pw.TabularLime(
        model, X[["plan", "shop"]], class_names=["no", "yes"], kernel=kernel, n_samples=50_000
    )
    explanation = lime.explain({"plan": "plus", "shop": "east"})
    assert sentences.prediction_sentence(explanation, "no") == (
        "The probability of “yes” is 60%; the truth is “no”."
    )
    assert sentences.reasons_sentence(explanation) == (
        f"plan = plus raises it most, by {about}30 points; shop = east lowers it by 20 points."
    )


def test_a_constant_model_gets_no_reason_and_no_driver():
    explanation = pw.TabularLime(lambda X: expit(0 * X.age), X[["age"]]).explain(0)
    assert sentences.reasons_sentence(explanation) == "Nothing here clearly raises or lowers it."
    assert sentences.drivers_sentence("ab", [0, -1], "rent") == (
        "No feature changes the rent on average."
    )
    assert sentences.drivers_sentence("abc", [5, 0.1, 9], "rent") == (
        "The rent depends most on c, then on a."
    )
