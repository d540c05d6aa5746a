"""Regions, comparisons and findings on held-out churn rows, and how their time grows with X.

Each time is that of a warm run, or the shortest of several, and includes constructing the engine.

- Regions: we and effector both search a 100-tree forest to depth 2, for all 19 features. The share
  of the variance that each side's rules remove is measured on the same ICE lines.
- Comparison: we and dalex both compute the curves of a forest and of boosted trees, for the 15
  numeric features, on 1,000 rows and the same grids. An answer that differs stops the suite.
- Findings: the time from opening the quickstart's Explorer until its findings are complete.
- False alarms: boosted trees are fitted to pure noise, and checked on their own rows or on new
  ones, in turn.
- Growth: each check runs on boosted trees and a synthetic table, and uses every row.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)

import pdlime_widgets as pw
from benchmarks.measure import (
    Timing,
    churn_codes,
    duration,
    print_table,
    print_timings,
    require,
    seconds,
)
from tests.fitted import TRAINING_ROWS, churn

SIZES = (10_000, 100_000, 1_000_000)

quick_seconds = partial(seconds, repeats=1, at_least=0)


def variance_removed(ice, masks):
    """Return the share of the centered ICE lines' variance that a split into groups removes."""
    centered = ice - ice.mean(axis=1, keepdims=True)
    within = sum(centered[mask].var(axis=0).sum() * len(centered[mask]) for mask in masks)
    return 1 - within / (centered.var(axis=0).sum() * len(centered))


def regions(effector):
    """Return the timing, and for each feature the variance that each side's rules remove."""
    X, y, categories = churn_codes()
    train, test = X.to_numpy()[:TRAINING_ROWS], X.to_numpy()[TRAINING_ROWS:]
    model = RandomForestClassifier(random_state=0).fit(train, y[:TRAINING_ROWS])
    features, results = range(X.shape[1]), {}

    def ours():
        engine = pw.PartialDependence(model, test, categorical=categories, progress=False)
        results["ours"] = [engine.regions(j).positions.values() for j in features]

    def theirs():
        effect = effector.PDP(test, lambda rows: model.predict_proba(rows)[:, 1])
        parts = [effect.find_regions(j) for j in features]
        results["theirs"] = [[part.mask(leaf.idx) for leaf in part.leaves] for part in parts]

    # The machine's speed drifts, so the two sides take turns.
    turns = [(seconds(ours), quick_seconds(theirs)) for _ in range(3)]
    timing = Timing("Regions of all features", "effector", *np.min(turns, axis=0))
    curves = pw.PartialDependence(model, test).curves(features, ice=True).values()
    shares = [
        [variance_removed(c.ice, side[k]) for side in results.values()]
        for k, c in enumerate(curves)
    ]
    return timing, shares


def comparison(dalex):
    X, y, categories = churn_codes()
    train, test = X[:TRAINING_ROWS], X[TRAINING_ROWS:][:1000]
    kinds = {"forest": RandomForestClassifier, "boosted": HistGradientBoostingClassifier}
    models = {n: kind(random_state=0).fit(train, y[:TRAINING_ROWS]) for n, kind in kinds.items()}
    features, results = X.columns.delete(categories).tolist(), {}

    def ours():
        engine = pw.Comparison(models, test, progress=False)
        results["ours"] = engine.curves(features)

    def theirs():
        grids = {feature: split.curves["forest"].grid for feature, split in results["ours"].items()}
        options = {"N": None, "variables": features, "center": False, "verbose": False}
        for name, model in models.items():
            explainer = dalex.Explainer(model, test, precalculate=False, verbose=False)
            results[name] = explainer.model_profile(variable_splits=grids, **options).result

    timing = Timing("Two models' curves", "dalex", seconds(ours), quick_seconds(theirs))
    for feature, split in results["ours"].items():
        for name, curve in split.curves.items():
            profile = results[name][results[name]["_vname_"] == feature]
            np.testing.assert_allclose(curve.average, profile["_yhat_"], atol=1e-6)
    return timing


def findings_seconds():
    model, X, y = churn()

    def open_and_find():
        explorer = pw.explore(model, X, y, renderer="svg")
        explorer.findings()
        explorer.close()

    return seconds(open_and_find)


def times_by_size():
    """Return each check's time at each of the sizes."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(SIZES[-1], 8)), columns=list("abcdefgh"))
    y = X.a * (X.b > 0) + X.c + rng.normal(size=len(X)) * (1 + 2 * (X.d > 1))
    old, new = (
        HistGradientBoostingRegressor(max_iter=trees, max_depth=4).fit(X[:20_000], y[:20_000])
        for trees in (20, 40)
    )

    def engine(n):
        return pw.PartialDependence(new, X[:n], y=y[:n], progress=False)

    calls = {
        "curves_by": lambda n: engine(n).curves_by("a", "b"),
        "regions": lambda n: engine(n).regions("a"),
        "observed": lambda n: engine(n).observed("a"),
        "monotonicity": lambda n: engine(n).monotonicity({"c": "up"}),
        "weak_spots": lambda n: engine(n).weak_spots(),
        "findings": lambda n: engine(n).findings(),
        "two models' curves": lambda n: pw.Comparison(
            {"old": old, "new": new}, X[:n], progress=False
        ).curve("a"),
    }
    return {
        name: [seconds(partial(call, n), at_least=0) for n in SIZES] for name, call in calls.items()
    }


def false_alarms():
    """Return how many of 100 seeds report a region, and how many a weak spot."""
    alarms = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(2000, 5)), rng.normal(size=2000)
        kind = HistGradientBoostingClassifier if seed % 4 > 1 else HistGradientBoostingRegressor
        y = y > 0 if kind is HistGradientBoostingClassifier else y
        model = kind(max_iter=30, max_depth=3).fit(X[:1000], y[:1000])
        rows = slice(1000) if seed % 2 else slice(1000, None)
        engine = pw.PartialDependence(model, X[rows], y=y[rows], progress=False)
        alarms.append((len(engine.regions(0).curves) > 1, len(engine.weak_spots()) > 0))
    return np.sum(alarms, axis=0)


def run():
    effector, dalex = require("effector"), require("dalex")
    timing, shares = regions(effector)
    print_timings([timing, comparison(dalex)])
    pairs = zip(churn_codes()[0], shares, strict=True)
    rows = [(name, *(f"{s:.1%}" for s in pair)) for name, pair in pairs if max(pair) > 1e-9]
    print_table(("Variance removed", "Ours", "effector"), rows)
    print(f"The quickstart's findings: {duration(findings_seconds())}.")
    n_regions, n_spots = false_alarms()
    print(f"Of 100 seeds of noise, {n_regions} report a region and {n_spots} a weak spot.\n")
    rows = [(name, *map(duration, times)) for name, times in times_by_size().items()]
    print_table(("Call", *(f"{n:,} rows" for n in SIZES)), rows)
