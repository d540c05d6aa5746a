"""One more LIME explanation from an engine that exists, of a probability, on the churn array.

The models are a 100-tree forest, and 200 boosted trees of each of two libraries.
Both sides have their defaults, with 10 weights, and draw from the 3,333 training rows. Ours
includes its score and notices. Each time is the mean over 10 held-out rows, in the shortest of
several warm runs.
"""

from functools import partial

from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

import pdlime_widgets as pw
from benchmarks.measure import Race, churn_codes, print_races, require, seconds
from tests.fitted import TRAINING_ROWS

INSTANCES = 10


def run():
    peer = require("lime.lime_tabular", "lime")
    X, y, categories = churn_codes()
    training, rows = X[:TRAINING_ROWS].to_numpy(), X[TRAINING_ROWS:][:INSTANCES].to_numpy()
    forest = RandomForestClassifier(100, random_state=0)
    boosted = HistGradientBoostingClassifier(max_iter=200, random_state=0)
    lightgbm = require("lightgbm").LGBMClassifier(n_estimators=200, verbose=-1)

    def each(explain):
        return seconds(lambda: list(map(explain, rows))) / INSTANCES

    explainer = peer.LimeTabularExplainer(training, categorical_features=categories, random_state=0)
    races = []
    for name, model, targets in (
        ("forest", forest, {"auto": 50, "model": 2}),
        ("boosted trees (scikit-learn)", boosted, {"auto": 10}),
        ("boosted trees (LightGBM)", lightgbm, {"auto": 10}),
    ):
        model.fit(training, y[:TRAINING_ROWS])
        theirs = each(partial(explainer.explain_instance, predict_fn=model.predict_proba))
        for method, target in targets.items():
            engine = pw.TabularLime(model, training, categorical=categories, method=method)
            work = f"LIME, {name}" + ', method="model"' * (method == "model")
            races.append(Race(work, "lime", each(engine.explain), theirs, target))
    return print_races(races)
