"""Regions, comparisons and findings, on held-out churn rows; and how their time grows.

Times are of warm runs, the shortest where there are several, and include constructing each engine.
Regions: both sides search to depth 2 in a 100-tree forest on category codes, for all 19 features.
The share of the variance that each side's rules remove is measured on the same ICE lines.
Comparison: all 15 number features of a forest and of boosted trees, on 1,000 rows and the same
grids; an answer that differs from dalex's stops the suite. Findings: from opening the quickstart's
Explorer until the list is on its screen. Growth: boosted trees on synthetic rows, all of them used.
False alarms: boosted trees fitted to pure noise, shown alternately their own rows and new ones.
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
    Race,
    churn_codes,
    duration,
    print_races,
    print_table,
    require,
    seconds,
)
from tests.fitted import TRAINING_ROWS, churn

FINDINGS_SECONDS = 2
SIZES = (10_000, 100_000, 1_000_000)
LINEAR = 13
"""How many times as long ten times the rows may take: sorting and caches add a little."""

briefly = partial(seconds, repeats=1, at_least=0)


def removed(ice, masks):
    centred = ice - ice.mean(axis=1, keepdims=True)
    within = sum(centred[mask].var(axis=0).sum() * len(centred[mask]) for mask in masks)
    return 1 - within / (centred.var(axis=0).sum() * len(centred))


def regions(effector):
    X, y, categories = churn_codes()
    train, test = X.to_numpy()[:TRAINING_ROWS], X.to_numpy()[TRAINING_ROWS:]
    model = RandomForestClassifier(random_state=0).fit(train, y[:TRAINING_ROWS])
    features, found = range(X.shape[1]), {}

    def ours():
        engine = pw.PartialDependence(model, test, categorical=categories, progress=False)
        found["ours"] = [engine.regions(j).positions.values() for j in features]

    def theirs():
        effect = effector.PDP(test, lambda rows: model.predict_proba(rows)[:, 1])
        parts = [effect.find_regions(j) for j in features]
        found["theirs"] = [[part.mask(leaf.idx) for leaf in part.leaves] for part in parts]

    # The machine's speed drifts, so the two sides take turns.
    turns = [(seconds(ours), briefly(theirs)) for _ in range(3)]
    race = Race("Regions of all features", "effector", *np.min(turns, axis=0), 20)
    curves = pw.PartialDependence(model, test).curves(features, ice=True).values()
    shares = [[removed(c.ice, side[k]) for side in found.values()] for k, c in enumerate(curves)]
    return race, shares


def comparison(dalex):
    X, y, categories = churn_codes()
    train, test = X[:TRAINING_ROWS], X[TRAINING_ROWS:][:1000]
    kinds = {"forest": RandomForestClassifier, "boosted": HistGradientBoostingClassifier}
    models = {n: kind(random_state=0).fit(train, y[:TRAINING_ROWS]) for n, kind in kinds.items()}
    features, found = X.columns.delete(categories).tolist(), {}

    def ours():
        engine = pw.Comparison(models, test, progress=False)
        found["ours"] = engine.curves(features)

    def theirs():
        grids = {feature: split.curves["forest"].grid for feature, split in found["ours"].items()}
        options = {"N": None, "variables": features, "center": False, "verbose": False}
        for name, model in models.items():
            explainer = dalex.Explainer(model, test, precalculate=False, verbose=False)
            found[name] = explainer.model_profile(variable_splits=grids, **options).result

    race = Race("Two models' curves", "dalex", seconds(ours), briefly(theirs), 50)
    for feature, split in found["ours"].items():
        for name, curve in split.curves.items():
            profile = found[name][found[name]["_vname_"] == feature]
            np.testing.assert_allclose(curve.average, profile["_yhat_"], atol=1e-6)
    return race


def findings_seconds():
    model, X, y = churn()

    def as_the_page_asks():
        explorer = pw.explore(model, X, y, renderer="svg")
        while not explorer.link.view.extras.audit.findings.done:
            explorer.link.receive(explorer, {"name": "idle"}, [])
        explorer.close()

    return seconds(as_the_page_asks)


def growth():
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
    steadily = partial(seconds, at_least=0)
    return {name: [steadily(partial(call, n)) for n in SIZES] for name, call in calls.items()}


def false_alarms():
    """Return how many of 100 seeds report a region, a weak spot, and either."""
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
    return [*np.sum(alarms, axis=0), np.any(alarms, axis=1).sum()]


def run():
    effector, dalex = require("effector"), require("dalex")
    race, shares = regions(effector)
    met = [print_races([race, comparison(dalex)]), all(a >= b - 1e-9 for a, b in shares)]
    pairs = zip(churn_codes()[0], shares, strict=True)
    rows = [(name, *(f"{s:.1%}" for s in pair)) for name, pair in pairs if max(pair) > 1e-9]
    print()
    print_table(("Variance removed", "Ours", "effector"), rows)
    taken, (region, spot, either) = findings_seconds(), false_alarms()
    print(f"\nThe quickstart's findings: {duration(taken)} (target: {FINDINGS_SECONDS} s).")
    print(f"Of 100 seeds of noise, {region} report a region and {spot} a weak spot (target: <5).\n")
    times = growth()
    rows = [(name, *map(duration, found)) for name, found in times.items()]
    print_table(("Call", *(f"{n:,} rows" for n in SIZES)), rows)
    met += [taken <= FINDINGS_SECONDS, either < 5]
    return all(met) and all(last <= LINEAR * before for *_, before, last in times.values())
