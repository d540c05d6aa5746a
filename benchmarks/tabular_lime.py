"""One more LIME explanation from an engine that exists: a 100-tree forest on the churn array.

Both sides have their defaults, with 10 weights, and draw from the 3,333 training rows. Ours
includes its score and notices. Each time is the mean over 10 held-out rows, in the shortest of
several warm runs.
"""

from functools import partial

from sklearn.ensemble import RandomForestClassifier

import pdlime_widgets as pw
from benchmarks.measure import Race, churn_codes, print_races, require, seconds
from tests.models import TRAINING_ROWS

INSTANCES = 10


def run():
    peer = require("lime.lime_tabular", "lime")
    X, y, categories = churn_codes()
    training, rows = X[:TRAINING_ROWS].to_numpy(), X[TRAINING_ROWS:][:INSTANCES].to_numpy()
    model = RandomForestClassifier(100, random_state=0).fit(training, y[:TRAINING_ROWS])

    def each(explain):
        return seconds(lambda: list(map(explain, rows))) / INSTANCES

    explainer = peer.LimeTabularExplainer(training, categorical_features=categories, random_state=0)
    theirs = each(partial(explainer.explain_instance, predict_fn=model.predict_proba))
    races = []
    for work, options, target in (
        ("LIME, forest", {}, 15),
        ('LIME, forest, method="model"', {"method": "model"}, 2),
    ):
        engine = pw.TabularLime(model, training, categorical=categories, **options)
        races.append(Race(work, "lime", each(engine.explain), theirs, target))
    return print_races(races)
