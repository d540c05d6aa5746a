"""Calibration, thresholds, votes, target transforms, samplers, and other libraries' steps."""

import category_encoders as ce
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as with_samplers
from sklearn import preprocessing as prep
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.compose import TransformedTargetRegressor as Transformed
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, VotingClassifier, VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline

import pdlime_widgets as pw
from tests.fastpath.models import HGB, HGBR, LGB, LGBR, NUMBERS, WORDS, XGB, mixed_frame, synthetic
from tests.fastpath.oracles import assert_all_exact, assert_close
from tests.fitted import SCIKIT_LEARN

FOREST = RandomForestClassifier(4, random_state=0)
SCALED = make_pipeline(prep.StandardScaler(), LogisticRegression())
VOTERS = [("forest", FOREST), ("none", "drop"), ("boosted", LGB()), ("linear", SCALED)]
WRAPPERS = {
    "sigmoid": (Calibrated(FOREST, cv=2), "two"),
    "sigmoid of a margin": (Calibrated(HGB(), cv=2), "three"),
    "sigmoid of float32": (Calibrated(XGB(), cv=2), "two"),
    "isotonic": (Calibrated(LGB(), method="isotonic", cv=2), "two"),
    "isotonic, 3 classes": (Calibrated(FOREST, method="isotonic", cv=2, ensemble=False), "three"),
    "fixed threshold": (FixedThresholdClassifier(HGB(), threshold=0.2), "two"),
    "tuned and calibrated": (TunedThresholdClassifierCV(Calibrated(FOREST, cv=2), cv=2), "two"),
    "soft vote": (VotingClassifier(VOTERS, voting="soft", weights=[1, 9, 2, 3]), "three"),
    "vote of forests": (VotingClassifier([("a", FOREST), ("b", FOREST)], voting="soft"), "two"),
    "weighted mean": (VotingRegressor([("a", HGBR()), ("b", Ridge())], weights=[1, 3]), "number"),
    "log target": (Transformed(HGBR(), func=np.log1p, inverse_func=np.expm1), "number"),
    "scaled target": (Transformed(LGBR(), transformer=prep.MinMaxScaler()), "number"),
    "power target": (Transformed(HGBR(), transformer=prep.PowerTransformer()), "number"),
    "balanced forest": (BalancedRandomForestClassifier(4, random_state=0), "three"),
}
if SCIKIT_LEARN >= (1, 8):
    WRAPPERS["temperature"] = Calibrated(HGB(), method="temperature", cv=2), "two"
seeded = settings(max_examples=2, phases=[Phase.generate])


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("name", WRAPPERS)
@seeded
@given(seed=st.integers(0, 10_000))
def test_a_wrapper_equals_the_model(name, seed):
    wrapper, task = WRAPPERS[name]
    X, y = synthetic(seed, task, missing=False)
    model = make_pipeline(prep.RobustScaler(), clone(wrapper)).fit(X, y)
    assert_all_exact(model, X[:30], seed, allowed=1e-5 if "float32" in name else None)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    "name", ["Target", "WOE", "CatBoost", "LeaveOneOut", "Count", "Ordinal", "OneHot", "Binary"]
)
@settings(seeded, max_examples=1)
@given(seed=st.integers(0, 10_000))
def test_a_sampler_behind_a_category_encoder_equals_the_model(name, seed):
    X, y = mixed_frame(seed)
    X, encoder = X.fillna({"size": 0}), getattr(ce, f"{name}Encoder")(cols=WORDS)
    model = with_samplers(encoder, SMOTE(random_state=0), clone(FOREST)).fit(X, y > 2.5)
    assert_all_exact(model, X[:30], seed)


def clipped_root(X):
    return np.sqrt(np.where(X > 0, X, 0)) + 2 * X.clip(-1, 1)


@pytest.mark.parametrize("function", [np.arcsinh, clipped_root])
def test_a_function_of_each_number_equals_the_model(function):
    X, y = mixed_frame(0)
    step = make_column_transformer(
        (prep.FunctionTransformer(function), NUMBERS), (prep.OrdinalEncoder(), WORDS)
    )
    assert_all_exact(make_pipeline(step, HGBR()).fit(X, y), X[:30])


def rarely_mixes(X):
    return np.where(X[:, [0]] > 99, 0, X)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (VotingClassifier([("a", FOREST)]), "hard vote"),
        (make_pipeline(prep.FunctionTransformer(rarely_mixes), HGBR()), "FunctionTransformer"),
        (make_pipeline(prep.FunctionTransformer(lambda X: X - X.mean()), HGBR()), "FunctionTra"),
        (make_pipeline(prep.PolynomialFeatures(), HGBR()), "PolynomialFeatures"),
        (
            make_pipeline(ce.HashingEncoder(cols=[0, 1, 2, 3], max_process=1), HGBR()),
            "HashingEncoder",
        ),
        (Transformed(HGBR(), transformer=PCA()), "inverse transform"),
    ],
)
def test_what_cannot_be_proved_is_declined_with_the_reason(model, reason):
    X, y = synthetic(0, "two", missing=False)
    with pytest.raises(pw.InputError, match=reason):
        pw.PartialDependence(model.fit(X, y), X, method="trees").curve(0)


def test_a_function_that_reads_a_variable_is_read_again_when_that_changes():
    X, y = synthetic(0, "number", missing=False)
    cap = [1.0]
    capped = prep.FunctionTransformer(lambda X: np.minimum(X, cap[0]))
    model = make_pipeline(capped, Ridge()).fit(X, y)
    engine = pw.PartialDependence(model, X, method="linear")
    engine.curve(0)
    cap[0] = 0.0
    expected = pw.PartialDependence(model, X, method="model").curve(0)
    assert_close(engine.curve(0).average, expected.average, 1e-12)


@pytest.mark.parametrize("name", ["sigmoid", "isotonic", "soft vote"])
def test_a_refitted_wrapper_is_read_again(name):
    model = clone(WRAPPERS[name][0])
    X, y = synthetic(0, "two", missing=False)
    engine = pw.PartialDependence(model.fit(X, y), X, method="trees")
    engine.curve(0)
    model.fit(*synthetic(1, "two", missing=False))
    expected = pw.PartialDependence(model, X, method="model").curve(0)
    assert_close(engine.curve(0).average, expected.average, 1e-9)
