"""An MLflow pyfunc model is explained by the model that it wraps."""

import lightgbm
import mlflow.lightgbm
import mlflow.sklearn
import numpy as np
import pytest
from mlflow.models import infer_signature
from sklearn.linear_model import LogisticRegression

import pdlime_widgets as pw
from tests.models.libraries.checks import BINARY, THREE, X, check, decisions

pytestmark = pytest.mark.filterwarnings("ignore:.*Add type hints")


def loaded(flavor, folder, *model, **options):
    flavor.save_model(*model, path=folder / "model", pip_requirements=[], **options)
    return mlflow.pyfunc.load_model(str(folder / "model"))


def test_a_classifier_with_integer_labels_gives_its_probabilities(tmp_path):
    inner = LogisticRegression().fit(X, THREE + 1)
    model = loaded(mlflow.sklearn, tmp_path, inner, serialization_format="cloudpickle")
    check(model, lambda rows: inner.predict_proba(rows)[:, 0], "linear", target=1)
    np.testing.assert_array_equal(decisions(model), model.predict(X))


def test_the_signature_picks_and_orders_the_columns_as_it_does_in_mlflow(tmp_path):
    inner = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(X, BINARY), 3)
    model = loaded(mlflow.lightgbm, tmp_path, inner, signature=infer_signature(X))
    table = X.assign(other=1.0)[["other", "c", "b", "a"]]
    assert check(model, model.predict, "trees", table).target == 1
    check(model, model.predict, "trees", X[["c", "b", "a"]])


def test_whole_numbers_from_a_python_model_are_refused_until_output_is_given(tmp_path):
    class Grades(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return np.digitize(model_input.a, [-1, 1]) + model_input.c

    model, whole = loaded(mlflow.pyfunc, tmp_path, python_model=Grades()), X.assign(c=0)
    check(model, model.predict)
    with pytest.raises(pw.InputError, match="output='values'"):
        pw.PartialDependence(model, whole)
    check(model, model.predict, table=whole, output="values")
