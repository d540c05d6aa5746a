"""With three or more classes and no target, results cover every class."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import pdlime_widgets as pw
from tests.analyses.dependence.planted import lines_by_loop

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": RNG.integers(-3, 4, 400),
        "b": RNG.integers(-3, 4, 400),
        "c": RNG.integers(0, 2, 400),
        "d": RNG.integers(-3, 4, 400),
    }
)
NAMES = ["ant", "bee", "cow", "doe"]


def probabilities(X):
    """Only a moves the first class, and b acts on the third only where c is 1."""
    ant = 0.2 + 0.02 * X.a.to_numpy()
    others = softmax(np.column_stack([0.3 * X.d, X.b * X.c, 0 * X.a]), axis=1)
    return np.column_stack([ant, (1 - ant[:, None]) * others])


def engine_for(order=(0, 1, 2, 3), names=NAMES, **options):
    order = list(order)
    names = [names[k] for k in order]
    return pw.PartialDependence(
        lambda X: probabilities(X)[:, order], X, class_names=names, **options
    )


def curve_by_loop(feature, values, k):
    return lines_by_loop(lambda X: probabilities(X)[:, k], X, feature, values).mean(axis=0)


def importance_by_loop(feature, k):
    values, rows = np.unique(X[feature], return_inverse=True)
    return curve_by_loop(feature, values, k)[rows].std()


def test_importance_is_the_mean_over_the_classes_unless_there_is_a_target():
    every, one = engine_for().importance(), engine_for(target="ant").importance()
    assert list(every) == ["feature", "importance"]
    assert (every.feature[0], one.feature[0]) == ("b", "a")
    expected = [np.mean([importance_by_loop(f, k) for k in range(4)]) for f in every.feature]
    np.testing.assert_allclose(every.importance, expected)
    assert one.importance[0] == pytest.approx(importance_by_loop("a", 0))
    assert "all 4 classes" in every.attrs["note"]
    assert "“ant”" in one.attrs["note"]


def test_the_strength_of_a_pair_is_the_mean_over_the_classes():
    every = engine_for().interactions().set_index(["a", "b"])
    each = [engine_for(target=name).interactions().set_index(["a", "b"]) for name in NAMES]
    pd.testing.assert_frame_equal(every.sort_index(), (sum(each) / 4).sort_index())
    assert every.index[0] == ("b", "c")


@pytest.mark.parametrize("order", [(3, 2, 1, 0), (2, 0, 3, 1), (1, 3, 0, 2)])
def test_importance_and_findings_do_not_depend_on_the_order_or_names_of_the_classes(order):
    usual, other = engine_for(), engine_for(order, names=["z", "y", "x", "w"])
    pd.testing.assert_frame_equal(other.importance(), usual.importance())
    found = other.findings()
    assert "“x”" in found.sentence[0]
    found["sentence"] = found.sentence.str.replace("“x”", "“cow”")
    pd.testing.assert_frame_equal(found, usual.findings())


def test_a_split_that_the_first_class_lacks_is_found_and_names_its_class():
    (finding,) = engine_for().findings().itertuples()
    assert set(finding.features) == {"b", "c"}
    assert "probability of “cow”" in finding.sentence
    assert engine_for(target="ant").findings().empty


def test_class_curves_are_a_plain_loop_and_are_drawn_under_their_names():
    engine = engine_for()
    together = pickle.loads(pickle.dumps(engine.class_curves("b", grid=iter([-2, 0, 3]))))
    ax = together.plot()
    drawn = {line.get_color(): line.get_ydata() for line in ax.lines}
    legend = ax.get_legend()
    keys = zip(legend.get_texts(), legend.legend_handles, strict=True)
    colors = {text.get_text(): handle.get_color() for text, handle in keys}
    for k, name in enumerate(NAMES):
        expected = curve_by_loop("b", [-2, 0, 3], k)
        np.testing.assert_allclose(together.curves[name].average, expected)
        np.testing.assert_allclose(drawn[colors[f"“{name}”"]], expected)
    assert together.to_frame().label.unique().tolist() == NAMES
    assert "“cow”" in together.summary
    assert engine.curve("b").target == "ant"


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (RandomForestClassifier(5, random_state=0), {}),
        (LogisticRegression(), {}),
        (HistGradientBoostingClassifier(max_iter=3), {}),
        (CalibratedClassifierCV(LogisticRegression(), cv=2), {}),
        (LogisticRegression(), {"response": "raw"}),
    ],
)
@pytest.mark.parametrize("move_with", [None, ["d"]])
def test_class_curves_on_the_fast_path_are_the_models_own(model, options, move_with):
    model.fit(X, (X.a + X.b) % 3)
    options = {"sample_weight": X.c + 0.5, **options}
    together = pw.PartialDependence(model, X, **options).class_curves(
        "a", ice=True, move_with=move_with
    )
    assert together.method != "model"
    for k in range(3):
        called = pw.PartialDependence(model, X, target=k, method="model", **options)
        expected = called.curve("a", ice=True, move_with=move_with)
        for field in ("average", "stderr", "ice"):
            found = getattr(together.curves[k], field)
            np.testing.assert_allclose(found, getattr(expected, field), atol=1e-9)


def test_more_classes_than_colors_are_all_drawn():
    engine = pw.PartialDependence(lambda X: softmax(np.outer(X.a, np.arange(9)), axis=1), X)
    ax = engine.class_curves("a").plot()
    np.testing.assert_allclose(sum(line.get_ydata() for line in ax.lines), 1)
    keys = {text.get_text() for text in ax.get_legend().get_texts()}
    assert {"“0”", "“8”", "3 other classes"} <= keys


def test_a_regressor_has_no_class_curves():
    with pytest.raises(pw.InputError, match="regressor"):
        pw.PartialDependence(lambda X: X.a, X).class_curves("a")


def leaks_among(table, y, **options):
    engine = pw.PartialDependence(lambda X: np.full((len(X), 3), 1 / 3), table, y=y, **options)
    return engine.findings().query("kind == 'leak'")


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[::2])
@pytest.mark.parametrize("target", [None, 0])
def test_a_class_that_is_easy_to_tell_is_no_leak(order, target):
    flowers, species = load_iris(return_X_y=True, as_frame=True)
    table = flowers.assign(constant=1.0, id=[f"f{i}" for i in flowers.index])
    assert leaks_among(table, np.array(order)[species], target=target).empty


Y = RNG.integers(0, 3, len(X))


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (Y + RNG.normal(size=len(X)) / 20, "all the classes"),
        (np.array(["p", "q", "r"])[Y], "all the classes"),
        (Y == 2, "the class “2”"),
        (np.where(Y == 1, np.nan, RNG.normal(size=len(X))), "“1” almost perfectly, by whether"),
    ],
)
def test_a_column_made_from_the_classes_is_a_leak(column, words):
    (leak,) = leaks_among(X.assign(made=column), Y).itertuples()
    assert leak.features == ("made",)
    assert words in leak.sentence


def test_a_weak_spot_names_the_class_that_is_missed():
    y = np.where(X.d == 3, "ant", np.array(NAMES)[probabilities(X).argmax(axis=1)])
    (spot,) = engine_for(y=y).findings().query("kind == 'weak spot'").itertuples()
    assert spot.features == ("d",)
    assert "the truth is “ant”" in spot.sentence


@pytest.mark.parametrize(
    "table_of",
    [
        lambda engine: engine.surface("a", "b").to_frame(),
        lambda engine: engine.curves_by("a", "c").to_frame(),
        lambda engine: engine.observed("a").to_frame(),
        lambda engine: engine.monotonicity({"a": "up"}),
    ],
)
def test_a_table_about_one_class_says_which(table_of):
    engine = engine_for(y=np.array(NAMES)[Y])
    assert "probability of “ant”" in table_of(engine).attrs["note"]
