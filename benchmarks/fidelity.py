"""How well a surrogate of 10 weights fits at the instance, on 30 predicted churners.

The gap is the mean of |surrogate − model| there. The sign agrees if replacing the top feature with
values from the training rows moves the model's mean prediction against its weight. Both sides have
their defaults, and the same model behind a one-hot and scaling Pipeline.
"""

import numpy as np

import pdlime_widgets as pw
from benchmarks.measure import churn_codes, print_table, require
from tests.fitted import TRAINING_ROWS, churn

INSTANCES = 30
MODELS = {"forest": "Forest", "boosted": "Boosted trees", "net": "Neural net"}


def ours(model, X, rows):
    """Yield each row's surrogate prediction, top feature and top weight."""
    engine = pw.TabularLime(model, X[:TRAINING_ROWS])
    for row in rows:
        explanation = engine.explain(X.iloc[[row]], n_features=10)
        yield explanation.local_prediction, explanation.features[0], explanation.weights[0]


def theirs(model, X, rows):
    codes, _, categories = churn_codes()
    codes = codes.to_numpy()
    levels = {name: X[name].astype("category").cat.categories for name in X.columns[categories]}

    def predict(numbers):
        frame = type(X)(numbers, columns=X.columns)
        decoded = {name: known[frame[name].astype(int)] for name, known in levels.items()}
        return model.predict_proba(frame.assign(**decoded))

    explainer = require("lime.lime_tabular", "lime").LimeTabularExplainer(
        codes[:TRAINING_ROWS], categorical_features=categories, random_state=0
    )
    for row in rows:
        explanation = explainer.explain_instance(codes[row], predict, num_features=10)
        j, weight = explanation.local_exp[1][0]
        yield explanation.local_pred[0], X.columns[j], weight


def gap_and_agreement(explain, model, X, rows):
    """Return the mean gap, and the share of top weights that have the right sign."""
    gaps, agree = [], []
    for row, (surrogate, feature, weight) in zip(rows, explain(model, X, rows), strict=True):
        copies = X.iloc[[row] * TRAINING_ROWS]
        prediction = model.predict_proba(copies[:1])[0, 1]
        replaced = copies.assign(**{feature: X[feature].array[:TRAINING_ROWS]})
        gaps.append(abs(surrogate - prediction))
        agree.append(weight * (prediction - model.predict_proba(replaced)[:, 1].mean()) > 0)
    return np.mean(gaps), np.mean(agree)


def run():
    X = pw.datasets.load_churn()[0]
    lines = []
    for kind, name in MODELS.items():
        model, held_out, _ = churn(kind)
        rows = TRAINING_ROWS + np.flatnonzero(model.predict(held_out) == "yes")[:INSTANCES]
        gap, signs = gap_and_agreement(ours, model, X, rows)
        their_gap, their_signs = gap_and_agreement(theirs, model, X, rows)
        lines.append((name, f"{gap:.3f}", f"{their_gap:.3f}", f"{signs:.0%}", f"{their_signs:.0%}"))
    print_table(("Model", "Gap", "lime's gap", "Sign agrees", "lime's agrees"), lines)
