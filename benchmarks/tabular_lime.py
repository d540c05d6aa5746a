"""The time for one more LIME explanation of a probability, from an engine that already exists.

The models are a 100-tree forest and 200 boosted trees from each of two libraries, on the churn
array. We and the `lime` package both use our defaults, fit 10 weights, and draw from the 3,333
training rows. Our time includes the score and the notices. Each time is the mean over 10 held-out
rows, in the shortest of several warm runs.
"""

from functools import partial

from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

import pdlime_widgets as pw
from benchmarks.measure import Timing, churn_codes, print_timings, require, seconds
from tests.fitted import TRAINING_ROWS

INSTANCES = 10


def run():
    peer = require("lime.lime_tabular", "lime")
    X, y, categories = churn_codes()
    training, rows = X[:TRAINING_ROWS].to_numpy(), X[TRAINING_ROWS:][:INSTANCES].to_numpy()
    forest = RandomForestClassifier(100, random_state=0)
    boosted = HistGradientBoostingClassifier(max_iter=200, random_state=0)
    lightgbm = require("lightgbm").LGBMClassifier(n_estimators=200, verbose=-1)

    def seconds_per_row(explain):
        return seconds(lambda: list(map(explain, rows))) / INSTANCES

    explainer = peer.LimeTabularExplainer(training, categorical_features=categories, random_state=0)
    timings = []
    for name, model, methods in (
        ("forest", forest, ["auto", "model"]),
        ("boosted trees (scikit-learn)", boosted, ["auto"]),
        ("boosted trees (LightGBM)", lightgbm, ["auto"]),
    ):
        model.fit(training, y[:TRAINING_ROWS])
        theirs = seconds_per_row(
            partial(explainer.explain_instance, predict_fn=model.predict_proba)
        )
        for method in methods:
            engine = pw.TabularLime(model, training, categorical=categories, method=method)
            work = f'LIME, {name}, method="model"' if method == "model" else f"LIME, {name}"
            timings.append(Timing(work, "lime", seconds_per_row(engine.explain), theirs))
    print_timings(timings)
