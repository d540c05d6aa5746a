"""The models of skrub and FLAML, which use scikit-learn's names in their own ways."""

import numpy as np
import pytest
import skrub
from flaml import AutoML
from sklearn.linear_model import LogisticRegression

import pdlime_widgets as pw
from tests.models.libraries.checks import MARGIN, THREE, WORDS, X, check, decisions, described

TABLE = X.assign(size=np.array(["small", "medium", "large"])[THREE])


def test_skrubs_tabular_pipeline_is_called():
    model = skrub.tabular_pipeline(LogisticRegression()).fit(TABLE, WORDS)
    check(model, lambda rows: model.predict_proba(rows)[:, 1], "auto", TABLE)


def automl(task, y):
    model = AutoML(task=task, max_iter=1, estimator_list=["lgbm"], n_jobs=1, verbose=0)
    model.fit(TABLE, y)
    return model


def test_flaml_is_a_regressor_or_a_classifier_as_its_task_says():
    regressor, classifier = automl("regression", MARGIN), automl("classification", WORDS)
    check(regressor, regressor.predict, "auto", TABLE)
    assert described(regressor, TABLE).startswith("Regressor: prediction")
    check(classifier, lambda rows: classifier.predict_proba(rows)[:, 1], "auto", TABLE)
    np.testing.assert_array_equal(decisions(classifier, TABLE), classifier.predict(TABLE))
    with pytest.raises(pw.InputError, match="not fitted"):
        pw.PartialDependence(AutoML(), TABLE)
