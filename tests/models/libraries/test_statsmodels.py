"""statsmodels' classes, their labels and their offsets, with the data and after `remove_data`."""

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit
from statsmodels.discrete import truncated_model
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

import pdlime_widgets as pw
from tests.models.libraries.checks import (
    AMOUNTS,
    BINARY,
    COUNTS,
    MARGIN,
    OFFSET,
    THREE,
    X,
    check,
    decisions,
    described,
    last_column,
)

# The fits are cut short, since only their predictions matter.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")

BINOMIAL = sm.families.Binomial()
NAMES = {"feature_names": list(X.columns)}


@pytest.mark.parametrize(
    ("left", "y", "high"),
    [
        ("C(y)", BINARY, 1),
        ("C(y)", BINARY.astype(float), 1),
        ("C(y)", BINARY + 1, 2),
        ("C(y)", BINARY * 2 - 1, 1),
        ("C(y, levels=[1, 0])", BINARY, 1),
        ("y", pd.Categorical(BINARY), 1),
        ("y", BINARY.astype(bool), True),
        ("y", np.array(["[0, 1)", "[1, 2)"])[BINARY], "[1, 2)"),
    ],
)
def test_a_target_is_the_label_that_y_had_before_the_formula_coded_it(left, y, high):
    frame = X.assign(y=y, flag=BINARY)
    model = smf.glm(f"{left} ~ a + b", frame, family=BINOMIAL).fit()
    twin = smf.glm("flag ~ a + b", frame, family=BINOMIAL).fit()
    check(model, twin.predict, target=high, y=frame.y)
    model.remove_data()
    check(model, twin.predict, target=high)


def test_a_multinomial_formula_has_numbers_for_labels_where_y_had():
    model = sm.MNLogit(
        *patsy.dmatrices("C(y) ~ 0 + a + b", X.assign(y=THREE + 1), return_type="dataframe")
    )
    twin = smf.mnlogit("y ~ 0 + a + b", X.assign(y=THREE + 1)).fit(disp=0)
    check(model.fit(disp=0), lambda rows: twin.predict(rows)[0], table=X[["a", "b"]], target=1)


@pytest.mark.parametrize(
    ("kind", "y", "fast"),
    [
        (sm.Logit, BINARY, "linear"),
        (sm.Probit, BINARY, "linear"),
        (sm.Poisson, COUNTS, "linear"),
        (sm.NegativeBinomial, COUNTS, "linear"),
        (sm.NegativeBinomialP, COUNTS, "linear"),
        (sm.GeneralizedPoisson, COUNTS, None),
        (sm.ZeroInflatedPoisson, COUNTS, None),
        (sm.ZeroInflatedGeneralizedPoisson, COUNTS, None),
        (sm.ZeroInflatedNegativeBinomialP, COUNTS, None),
        (truncated_model.TruncatedLFPoisson, COUNTS, None),
        (truncated_model.TruncatedLFNegativeBinomialP, COUNTS, None),
        (truncated_model.HurdleCountModel, COUNTS, None),
    ],
)
def test_a_discrete_model_takes_an_offset_and_has_a_linear_predictor(kind, y, fast):
    # From its own starting point, this one diverges.
    start = [0.5, 0, 0, 0.5] if kind is truncated_model.TruncatedLFNegativeBinomialP else None
    model = kind(y, X).fit(start, disp=0, maxiter=10)
    check(model, lambda rows: model.predict(rows, offset=OFFSET), fast, offset=OFFSET)
    check(model, lambda rows: model.predict(rows, which="linear"), fast, response="raw")


def test_ordinal_and_survival_models_take_an_offset():
    grades = OrderedModel(THREE, X).fit(method="bfgs", disp=0)
    check(
        grades,
        lambda rows: last_column(grades.predict(rows, offset=OFFSET)),
        target=2,
        offset=OFFSET,
    )
    cox = sm.PHReg(AMOUNTS, X).fit()
    check(cox, lambda rows: np.exp(rows @ cox.params + OFFSET), offset=OFFSET)


def test_beta_and_bayesian_models_have_a_linear_predictor():
    beta = BetaModel(expit(MARGIN), X).fit(disp=0)
    check(beta, lambda rows: rows @ beta.params[:3], response="raw")
    effects = np.eye(4)[np.arange(len(X)) % 4]
    bayes = sm.BinomialBayesMixedGLM(BINARY, X, effects, np.zeros(4, int)).fit_map()
    assert check(bayes, bayes.predict).target == 1
    check(bayes, lambda rows: rows @ bayes.fe_mean, response="raw")


def without_data(model):
    model.remove_data()
    return model


@pytest.mark.parametrize("kind", [sm.Logit, sm.Probit])
def test_a_binary_model_is_still_a_classifier_without_its_data(kind):
    model, table = kind(BINARY, X.to_numpy()).fit(disp=0), X.to_numpy()
    before = described(model, table)
    check(without_data(model), model.predict, "linear", table, y=BINARY)
    assert described(model, table) == before


def test_erased_classes_are_refused_until_they_are_named():
    several = without_data(sm.MNLogit(THREE + 1, X).fit(disp=0))
    with pytest.raises(pw.InputError, match="Pass class_names"):
        pw.PartialDependence(several, X, target=1)
    check(several, lambda rows: several.predict(rows)[0], class_names=[1, 2, 3], target=1)
    expected = 1 + several.predict(X).to_numpy().argmax(axis=1)
    np.testing.assert_array_equal(decisions(several, class_names=[1, 2, 3]), expected)

    two = without_data(sm.GLM(BINARY, X.to_numpy(), BINOMIAL).fit())
    with pytest.raises(pw.InputError, match=r"class_names=\[0, 1\].*output='values'"):
        pw.PartialDependence(two, X)
    assert check(two, two.predict, "linear", class_names=[0, 1]).target == 1
    assert check(two, two.predict, "linear", output="values").target is None


@pytest.mark.parametrize(("kind", "y"), [(sm.OLS, MARGIN), (sm.NegativeBinomial, COUNTS)])
def test_reordered_columns_are_refused_without_the_data_too(kind, y):
    model = kind(y, X).fit(disp=0)
    model.summary()  # This makes the model keep the names.
    check(without_data(model), model.predict, "linear")
    with pytest.raises(pw.InputError, match="another order"):
        pw.PartialDependence(model, X[["c", "b", "a"]])


def test_erased_column_names_are_refused_with_a_remedy_that_works():
    model = without_data(sm.OLS(MARGIN, X).fit())
    with pytest.raises(pw.InputError, match=r"X\.to_numpy\(\) with feature_names"):
        pw.PartialDependence(model, X[["c", "b", "a"]])
    check(model, model.predict, "linear", X.to_numpy(), **NAMES)
