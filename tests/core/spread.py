"""Work to spread, and a model that notes what is done with it in any process."""

import os
import string
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier

import pdlime_widgets as pw
from tests.fitted import penguins, pipeline


def table(rows=60, columns=4):
    values = np.random.default_rng(0).normal(size=(rows, columns))
    return pd.DataFrame(values, columns=list(string.ascii_lowercase[:columns]))


def formula(X):
    return X["a"] * X["b"] + X["c"] ** 2 + X["a"] * X["d"]


class Witness:
    """`formula` as a model. Each pickling, unpickling and call leaves a process id in a file."""

    def __init__(self, folder, seconds=0.0):
        self.folder, self.seconds, self.home = Path(folder), seconds, os.getpid()

    def __call__(self, X):
        if os.getpid() != self.home:
            self._note("calls")
            time.sleep(self.seconds)
        return formula(X)

    def __getstate__(self):
        self._note("pickles")
        return vars(self)

    def __setstate__(self, state):
        vars(self).update(state)
        self._note("loads")

    def _note(self, event):
        with (self.folder / event).open("a") as file:
            file.write(f"{os.getpid()}\n")

    def seen(self, event):
        path = self.folder / event
        return list(map(int, path.read_text().split())) if path.exists() else []


@cache
def subject(kind):
    """Return a model, its X, and two of its features."""
    if kind == "function":
        return (lambda X: formula(X) + 1), table(), ["a", "b"]
    model, X, y = penguins()
    if kind == "neighbours":
        model = pipeline(KNeighborsClassifier(), impute=True).fit(X, y)
    return model, X[::6], list(X.select_dtypes("number"))[:2]


def curves(model, X, features, **options):
    engine = pw.PartialDependence(model, X, batch_size=1_000, **options)
    found = engine.curves(features, ice=True).values()
    return np.hstack([np.vstack([curve.average, curve.stderr, curve.ice]) for curve in found])


def surface(model, X, features, **options):
    engine = pw.PartialDependence(model, X, batch_size=1_000, **options)
    return engine.surface(*features, grids=[6, 6]).average


def interactions(model, X, features, **options):
    engine = pw.PartialDependence(model, X, max_rows=20, **options)
    return engine.interactions()[["strength", "h2"]].to_numpy()


def explanations(model, X, features, **options):
    found = pw.TabularLime(model, X, n_samples=200, **options).explain_many(range(8))
    return np.array([[e.prediction, *e.weights, *e.stderr] for e in found])


def reasons(model, X, features, **options):
    engine = pw.TabularLime(model, X, kernel="shapley", background=4, **options)
    return engine.summarize(
        np.arange(2 * engine.explainer.method.instances_at_once) % 3
    ).weights.to_numpy()


def counterfactuals(model, X, features, **options):
    engine = pw.Counterfactuals(model, X, locked=X.columns.drop(features), **options)
    return np.nan_to_num(
        engine.find_many(range(3), goal=(None, 0.4), n=1, max_changes=1).predictions
    )


# With over 20 columns, interactions screens them first: three passes in all.
SENDINGS = [(curves, 4), (explanations, 4), (interactions, 5), (interactions, 22)]
KINDS = ["forest", "neighbours", "function"]
JOBS = [curves, surface, interactions, explanations, reasons, counterfactuals]
