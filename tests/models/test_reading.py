"""Each kind of model is read as what it is, and the header says so."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from sklearn.cluster import DBSCAN, KMeans
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.miscmodels.ordinal_model import OrderedModel

import pdlime_widgets as pw
from tests.definitions import codes, ice_by_loop
from tests.models.headers import header, mistakes

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 3)), columns=["a", "b", "c"])
MARGIN = 2 * X.a - X.b
Y = (MARGIN + RNG.logistic(size=300) > 1).astype(int)
WORDS = np.array(["no", "yes"])[Y]
LABELS = (X > 0).to_numpy(int)
GRID = [-1.0, 0.0, 1.5]


def check(model, predict, table=X, **options):
    feature = "a" if isinstance(table, pd.DataFrame) else 0
    curve = pw.PartialDependence(model, table, **options).curve(feature, grid=GRID, ice=True)
    expected = ice_by_loop(lambda rows: np.asarray(predict(rows)), table, feature, GRID)
    np.testing.assert_allclose(curve.ice, expected, atol=1e-5)
    return curve


def test_rows_that_sum_to_one_are_a_classifier_unless_it_says_otherwise():
    class Net:
        def fit(self): ...

        def predict(self, rows):
            return softmax(np.asarray(rows), axis=1)

    lime = pw.TabularLime(Net(), X)
    assert [lime.explain(i).target for i in range(6)] == list(X[:6].to_numpy().argmax(axis=1))
    assert header(Net(), X)[0].startswith("Classifier of “0”, “1” and “2”: probability")
    assert header(Net(), X, output="values")[0].startswith("Regressor with 3 outputs")


def test_a_clusterer_gives_the_share_of_rows_in_a_cluster():
    model = KMeans(4, n_init=1, random_state=0).fit(X)
    check(model, lambda rows: model.predict(rows) == 2, target=2)
    assert header(model, X, Y) == (
        "Clusterer with 4 clusters: share of rows predicted as each; 3 columns",
        "",
    )


@pytest.mark.parametrize("kind", [GaussianMixture, BayesianGaussianMixture])
def test_a_mixture_gives_the_probability_of_a_cluster_and_has_no_score(kind):
    model = Pipeline([("scale", StandardScaler()), ("last", kind(n_components=2, random_state=0))])
    model.fit(X + 4 * (X[["a"]].to_numpy() > 0))
    check(model, lambda rows: model.predict_proba(rows)[:, 0], target=0)
    assert header(model, X, Y) == ("Clusterer with 2 clusters: probability; 3 columns", "")
    assert pw.TabularLime(model, X).explain(0).quantity == "probability of cluster 1"
    with pytest.raises(pw.InputError, match="the model is a clusterer"):
        pw.TabularLime(model, X, threshold=0.3)


def test_an_outlier_detector_is_raw_by_its_decision_function():
    model = IsolationForest(n_estimators=5, random_state=0).fit(X)
    check(model, model.decision_function, response="raw")
    check(model, model.predict)
    assert "−1 for an outlier" in header(model, X)[0]


@pytest.mark.parametrize("response", ["auto", "raw"])
@pytest.mark.parametrize(
    "model",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.1),
        TunedThresholdClassifierCV(LogisticRegression(), scoring="recall", thresholds=5),
    ],
)
def test_the_decision_is_the_models_own(model, response):
    wrong = model.fit(X, Y).predict(X) != Y
    assert wrong.mean() > 0.05 + np.mean(model.predict_proba(X).argmax(axis=1) != Y)
    reading, score = header(model, X, Y, response=response)
    assert "“1” from a probability of" in reading
    assert f"accuracy {1 - wrong.mean():.0%}" in score
    np.testing.assert_array_equal(mistakes(model, X, Y, response=response), np.flatnonzero(wrong))


class Strict(Pipeline):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.9).astype(int)


@pytest.mark.parametrize(
    ("kind", "last", "rule"),
    [
        (Pipeline, LogisticRegression(), "the likeliest class wins"),
        (
            Pipeline,
            FixedThresholdClassifier(LogisticRegression(), threshold=0.1),
            "from a probability of 0.1",
        ),
        (Strict, LogisticRegression(), "its own predict"),
    ],
)
def test_a_plain_pipeline_decides_as_its_last_step_does(kind, last, rule):
    model = kind([("scale", StandardScaler()), ("last", last)]).fit(X, Y)
    assert rule in header(model, X, Y)[0]
    np.testing.assert_array_equal(mistakes(model, X, Y), np.flatnonzero(model.predict(X) != Y))


@given(st.floats(0.05, 0.95), st.sampled_from(["no", "yes"]), st.sampled_from(["auto", "raw"]))
def test_a_threshold_decides_for_the_target(threshold, target, response):
    model = LogisticRegression().fit(X, WORDS)
    chosen = model.predict_proba(X)[:, int(target == "yes")] >= threshold
    found = mistakes(model, X, WORDS, threshold=threshold, target=target, response=response)
    np.testing.assert_array_equal(found, np.flatnonzero(chosen != (target == WORDS)))


def test_columns_in_another_order_are_refused_where_they_change_the_answer():
    model = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1).fit(X, MARGIN)
    for taken in (model, model.booster_, model.predict):
        with pytest.raises(pw.InputError, match=r"another order.*X\[\['a', 'b', 'c'\]\]"):
            pw.PartialDependence(taken, X[["c", "b", "a"]])
    with pytest.raises(pw.InputError, match=r"X\[\['a', 'z', 'c'\]\]"):
        pw.PartialDependence(model, X[["c", "b", "a"]].rename(columns={"b": "z"}))
    by_name = catboost.CatBoostRegressor(5, verbose=0, allow_writing_files=False).fit(X, MARGIN)
    check(by_name, by_name.predict, X[["c", "b", "a"]])


@pytest.mark.parametrize(
    "model",
    [xgboost.XGBClassifier(n_estimators=5), RandomForestClassifier(5, random_state=0)],
)
def test_a_matrix_of_labels_gives_a_probability_for_each(model):
    def second(rows):
        found = model.predict_proba(rows)
        return found[1][:, 1] if isinstance(found, list) else found[:, 1]

    check(model.fit(X, LABELS), second, target=1, y=LABELS)
    reading, score = header(model, X, LABELS)
    assert reading.startswith("Multi-label classifier with 3 outputs: probability")
    assert score.startswith("mean AUC 1.00")


def test_numbers_that_the_model_takes_as_categories_get_no_invented_values():
    ids = X.assign(shop=RNG.choice(np.arange(80) * 13, len(X)))
    options = {"cat_features": ["shop"], "verbose": 0, "allow_writing_files": False}
    model = catboost.CatBoostRegressor(5, **options).fit(ids, MARGIN)
    curve = pw.PartialDependence(model, ids).curve("shop")
    assert set(curve.grid) <= set(ids.shop)
    assert curve.axis.kind == "category"
    assert "shop as categories" in header(model, ids)[0]


def test_statsmodels_results_are_taken_as_they_are():
    frame = X.assign(y=Y, word=WORDS, n=RNG.poisson(np.exp(X.a / 2)), k=LABELS.sum(axis=1) % 3)
    with_ones = sm.add_constant(X)
    line = smf.ols("n ~ a + I(b**2)", frame).fit()
    check(line, line.predict)
    array = sm.OLS(MARGIN.to_numpy(), X.to_numpy()).fit()
    check(array, array.predict, X.to_numpy())
    chance = sm.Logit(Y, with_ones).fit(disp=0)
    assert check(chance, chance.predict, with_ones, y=Y).target == 1
    check(chance, lambda rows: rows @ chance.params, with_ones, response="raw")
    counts = smf.glm("n ~ a + b", frame, family=sm.families.Poisson()).fit()
    check(counts, lambda rows: np.log(counts.predict(rows)), response="raw")
    assert header(counts, X)[0] == "Regressor: prediction; log link; 3 columns"
    several = smf.mnlogit("k ~ a + b", frame).fit(disp=0)
    check(several, lambda rows: several.predict(rows)[2], target=2, y=frame.k)
    cox = sm.PHReg(np.exp(-MARGIN + X.c), X[["a", "b"]]).fit()
    check(cox, lambda rows: np.exp(rows @ cox.params), X[["a", "b"]])
    with pytest.raises(pw.InputError, match=r"\(const, a, b, c\)"):
        pw.PartialDependence(chance, X)
    # A formula's binomial models the first of two labels.
    words = smf.glm("word ~ a + b", frame, family=sm.families.Binomial()).fit()
    yes = check(words, lambda rows: 1 - words.predict(rows), target="yes", y=WORDS)
    assert yes.average[-1] > yes.average[0]


def test_raw_on_a_function_says_that_there_is_no_margin():
    def chance(rows):
        return expit(2 * rows.a - rows.b)

    assert codes(check(chance, chance, response="raw")) == ["unknown_output"]
    assert codes(check(chance, chance)) == []


@pytest.mark.parametrize("width", [1, 2, 3])
def test_logits_become_probabilities_and_log_odds(width):
    def logits(rows):
        return np.column_stack([-rows.a, 0.8 * rows.a + rows.b, rows.c])[:, :width]

    def chance(rows):
        return expit(logits(rows)[:, 0]) if width == 1 else softmax(logits(rows), axis=1)[:, 1]

    check(logits, chance, output="logits", target=1)
    check(logits, lambda rows: logit(chance(rows)), output="logits", response="raw", target=1)


def test_a_frame_of_answers_is_read_by_name():
    calls = []

    def shuffling(rows):
        calls.append(None)
        answer = pd.DataFrame({"no": expit(-rows.a), "yes": expit(rows.a)})
        return answer.iloc[:, :: (-1) ** len(calls)]

    check(shuffling, lambda rows: expit(rows.a), class_names=["no", "yes"], target="yes")
    check(shuffling, lambda rows: expit(rows.a), target="yes", batch_size=100)


def test_a_model_whose_answers_vary_gets_a_notice():
    def noisy(rows):
        return rows.a + RNG.normal(size=len(rows))

    def by_index(rows):
        return rows.a * X.b.loc[rows.index % len(X)].to_numpy()

    for model, cause in [(noisy, "differently each time"), (by_index, "read the index")]:
        (notice,) = pw.PartialDependence(model, X).curve("a").notices
        assert (notice.code, cause in notice.message) == ("unsteady", True)
        assert "answers vary" in header(model, X)[0]
    assert "unsteady" in codes(pw.TextLime(lambda texts: RNG.random(len(texts))).explain("a b c"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_names": ["yes", "no"]}, "own classes in another order"),
        ({"target": WORDS}, "belong in y"),
        ({"target": pd.Series(WORDS)}, "belong in y"),
        ({"output": "logits"}, "says itself what it returns"),
        ({"offset": 0}, "takes no offset"),
        ({"threshold": 1.5}, "threshold"),
    ],
)
@pytest.mark.parametrize("engine", [pw.PartialDependence, pw.TabularLime, pw.explore])
def test_an_option_that_contradicts_the_model_is_refused(engine, options, message):
    with pytest.raises(pw.InputError, match=message):
        engine(LogisticRegression().fit(X, WORDS), X, **options)


def test_a_threshold_needs_a_probability_and_one_class():
    with pytest.raises(pw.InputError, match="gives a prediction"):
        pw.PartialDependence(lambda rows: rows.a, X, threshold=0.3)
    with pytest.raises(pw.InputError, match="Say which"):
        pw.PartialDependence(LogisticRegression().fit(X, LABELS.sum(axis=1)), X, threshold=0.3)


@pytest.mark.parametrize("y", [Y, Y.astype(bool)])
def test_the_remedy_for_y_under_other_names_works(y):
    model = LogisticRegression().fit(X, WORDS)
    with pytest.raises(pw.InputError, match="such as class_names=") as refusal:
        pw.PartialDependence(model, X, y=y)
    names = eval(str(refusal.value).partition("class_names=")[2].rstrip("."))
    assert f"accuracy {model.score(X, WORDS):.0%}" in header(model, X, y, class_names=names)[1]


GRADES = pd.qcut(MARGIN + X.c * RNG.normal(size=300), 3, labels=["low", "mid", "high"])


@pytest.mark.parametrize(
    "grades",
    [GRADES, GRADES.to_frame(), GRADES.astype(str), GRADES.to_numpy(str), pd.get_dummies(GRADES)],
    ids=["category", "frame", "text", "array", "dummies"],
)
def test_a_multinomial_logit_has_its_classes_in_its_own_order(grades):
    model = sm.MNLogit(grades, X).fit(disp=0)
    chances = np.asarray(model.predict(X))
    k = int(chances[MARGIN.argmax()].argmax())
    curve = check(model, lambda rows: np.asarray(model.predict(rows))[:, k], target="high")
    assert curve.average[0] < 0.1 < 0.7 < curve.average[-1]
    assert (
        check(model, lambda rows: np.asarray(model.predict(rows))[:, k], target=k).target == "high"
    )

    def against_first(rows):
        found = np.asarray(model.predict(rows))
        return np.log(found[:, 2] / found[:, 0])

    check(model, against_first, target=2, response="raw")


@pytest.mark.parametrize("way", ["names", "numbers", "formula"])
def test_an_ordinal_model_has_its_own_grades_and_one_linear_predictor(way):
    y, low = (GRADES.cat.codes + 1, 1) if way == "numbers" else (GRADES, "low")
    model = OrderedModel(y, X)
    if way == "formula":
        model = OrderedModel.from_formula("y ~ a + b + c", X.assign(y=y))
    model = model.fit(method="bfgs", disp=0)
    check(model, lambda rows: np.asarray(model.predict(rows))[:, 0], target=low)
    check(model, lambda rows: rows @ model.params[:3], response="raw", y=y)
    right = np.mean(np.asarray(model.predict(X)).argmax(axis=1) == GRADES.cat.codes)
    assert header(model, X, y)[1].startswith(f"accuracy {right:.0%}")
    assert header(model, X, y, response="raw") == ("Ordinal model: linear predictor; 3 columns", "")


def test_a_count_models_further_parameters_are_not_taken_for_columns():
    counts = np.random.default_rng(0).negative_binomial(2, expit(-X.a)) * (X.c < 1)
    spread = sm.NegativeBinomial(counts, X).fit(disp=0)
    with pytest.raises(pw.InputError, match="another order"):
        pw.PartialDependence(spread, X[["c", "b", "a"]])
    plain, inflated = (
        sm.ZeroInflatedPoisson(counts, X, exog_infl=table).fit(disp=0, maxiter=200)
        for table in (None, X[["c"]])
    )
    check(plain, plain.predict)
    with pytest.raises(pw.InputError, match="such as: ") as refusal:
        pw.PartialDependence(inflated, X)
    remedy = eval(
        str(refusal.value).partition("such as: ")[2], {"results": inflated, "columns": ["c"]}
    )
    check(remedy, lambda rows: inflated.predict(rows, exog_infl=rows[["c"]]))


def test_a_formula_names_the_transform_of_y_that_it_predicts():
    price = np.exp(5 + MARGIN / 10)
    model = smf.ols("np.log(price) ~ a + b", X.assign(price=price)).fit()
    assert header(model, X)[0] == "Regressor: prediction of np.log(price); 3 columns"
    assert (
        "np.log(price) as y"
        in pw.PartialDependence(model, X, y=price).curve("a").notices[0].message
    )
    assert codes(pw.PartialDependence(model, X, y=np.log(price)).curve("a")) == []


def log_loss(true, margin):
    return expit(margin) - true, expit(margin) * expit(-margin)


@pytest.mark.filterwarnings("ignore:Cannot compute class probabilities")
@pytest.mark.parametrize(
    ("model", "raw", "cut"),
    [
        (lightgbm.LGBMClassifier(objective=log_loss, verbose=-1), {"raw_score": True}, 0),
        (xgboost.XGBClassifier(objective="binary:logitraw"), {"output_margin": True}, 0.5),
    ],
)
def test_margins_from_predict_proba_are_not_called_probabilities(model, raw, cut):
    model.set_params(n_estimators=5).fit(X, Y)
    curve = check(model, lambda rows: model.predict(rows, **raw))
    assert (curve.quantity, curve.method) == ("raw score for “1”", "trees")
    wrong = (model.predict(X, **raw) > cut) != Y
    np.testing.assert_array_equal(mistakes(model, X, Y), np.flatnonzero(wrong))


def test_no_number_beyond_one_is_called_a_probability():
    class Logits:
        classes_ = ("no", "yes")

        def predict_proba(self, rows):
            return np.column_stack([-3 * rows.a, 3 * rows.a])

    assert check(Logits(), lambda rows: 3 * rows.a).quantity == "score for “yes”"


@pytest.mark.parametrize(
    ("options", "label", "measure"),
    [
        ({"threshold": 0.3}, "yes", "probability"),
        ({"threshold": 0.3, "pos_label": "no"}, "no", "probability"),
        ({"threshold": 1, "response_method": "decision_function"}, "yes", "decision function"),
    ],
)
def test_the_header_names_a_cutoffs_class_and_scale(options, label, measure):
    model = FixedThresholdClassifier(LogisticRegression(), **options).fit(X, WORDS)
    scores = model.predict_proba(X)[:, int(label == "yes")]
    scores = scores if measure == "probability" else model.decision_function(X)
    np.testing.assert_array_equal(model.predict(X) == label, scores >= options["threshold"])
    for response in ("auto", "raw"):
        said = header(model, X, response=response)[0]
        assert f"“{label}” from a {measure} of {options['threshold']};" in said


@pytest.mark.parametrize(
    ("model", "remedy"), [(LocalOutlierFactor(), "novelty=True"), (DBSCAN(), "Fit a classifier")]
)
def test_a_model_that_labels_no_new_rows_says_what_to_fit(model, remedy):
    with pytest.raises(pw.InputError, match=remedy):
        pw.PartialDependence(model.fit(X), X)
