"""One counterfactual each for 30 held-out churn rows that are predicted to leave.

We, treecf and DiCE search the same models of the numeric table, from an engine that already exists.
Each feature is free within its range in the training rows. Counts and codes stay whole in our
search and in treecf's. Related features do not move together, because the peers cannot do that.
treecf runs with its defaults, and again with a penalty on each change. DiCE uses its random method,
and the quicker of its ways to shrink changes.

The suite itself works out the validity, the number of changes and the distance (Σ |change| / MAD)
from the changed rows. "Ours ÷" is our distance divided by the peer's, over the rows for which both
made the same number of changes.
"""

import contextlib
import io
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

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
from tests.fitted import TRAINING_ROWS

INSTANCES = 30
_ROUNDING = 1e-4
"""DiCE returns every value as a float32, which is no change."""


def median_deviations(X):
    """Return each column's MAD, or its mean absolute deviation where the MAD is zero."""
    deviations = (X - X.median()).abs()
    return deviations.median().where(deviations.median() > 0, deviations.mean()).to_numpy()


def ours(model, X, _):
    engine = pw.Counterfactuals(model, X, move_with=None)
    return lambda row: row.assign(**engine.find(row, n=1).changes[0]).to_numpy()[0]


def with_treecf(sparsity, model, X, _):
    treecf = require("treecf")
    ranges = [treecf.Range(name, X[name].min(), X[name].max()) for name in X]
    whole = {name: "integer" for name in X if not (X[name] % 1).any()}
    peer = treecf.Explainer(
        model, normalizers=median_deviations(X), constraints=ranges, value_policy=whole
    )
    # A forest's raw score is its probability.
    scale = treecf.Target.raw if hasattr(model, "estimators_") else treecf.Target.probability
    find = partial(peer.explain, target=scale(op="<=", value=0.499999), seed=0)
    return lambda row: getattr(
        find(row.to_numpy()[0], sparsity_weight=sparsity), "x_cf", row.to_numpy()[0]
    )


def with_dice(model, X, y):
    dice = require("dice_ml", "dice-ml")
    data = dice.Data(dataframe=X.assign(y=y), continuous_features=list(X), outcome_name="y")
    peer = dice.Dice(data, dice.Model(model=model, backend="sklearn"), method="random")

    def find(row):
        with contextlib.redirect_stderr(io.StringIO()):
            result = peer.generate_counterfactuals(
                row,
                total_CFs=1,
                desired_class=0,
                random_seed=0,
                posthoc_sparsity_algorithm="binary",
            )
        return result.cf_examples_list[0].final_cfs_df_sparse[list(X)].to_numpy(float)[0]

    return find


SEARCHES = {
    "ours": ours,
    "treecf": partial(with_treecf, 0.0),
    "treecf, sparse": partial(with_treecf, 10.0),
    "DiCE": with_dice,
}


def search_all(find, rows):
    return np.array([find(row) for row in rows])


def compare(work, model, X, y, held_out):
    """Return a line of the table for each search, and our timing against the quickest peer."""
    rows = held_out[model.predict(held_out) == 1][:INSTANCES]
    single_rows = [rows.iloc[[i]] for i in range(len(rows))]
    scales = median_deviations(X)
    lines, times = [], {}
    for name, make_search in SEARCHES.items():
        search = partial(search_all, make_search(model, X, y), single_rows)
        changed = search()
        valid = model.predict(pd.DataFrame(changed, columns=X.columns)) == 0
        moves = np.abs(changed - rows.to_numpy()) / scales
        counts = (moves > _ROUNDING).sum(axis=1)
        distances = moves.sum(axis=1)
        if name == "ours":
            assert valid.all(), "One of our counterfactuals does not change the decision."
            our_counts, our_distances = counts, distances
        alike = valid & (counts == our_counts)
        ratio = our_distances[alike].sum() / distances[alike].sum() if alike.any() else 0.0
        times[name] = seconds(search, repeats=1, at_least=3.0) / len(rows)
        means = [f"{values[valid].mean():.2f}" for values in (counts, distances)]
        lines.append((work, name, valid.sum(), *means, f"{ratio:.2f}", duration(times[name])))
    our_seconds = times.pop("ours")
    quickest = min(times, key=times.get)
    return lines, Timing(f"Counterfactual, {work}", quickest, our_seconds, times[quickest])


def run():
    X, y, _ = churn_codes()
    training, labels = X[:TRAINING_ROWS], y[:TRAINING_ROWS]
    models = {
        "forest": RandomForestClassifier(100, random_state=0),
        "LightGBM": require("lightgbm").LGBMClassifier(verbose=-1, random_state=0),
    }
    with warnings.catch_warnings(action="ignore"):
        results = [
            compare(work, model.fit(training, labels), training, labels, X[TRAINING_ROWS:])
            for work, model in models.items()
        ]
    tables, timings = zip(*results, strict=True)
    header = ("Model", "Search", "Valid", "Changes", "Distance", "Ours ÷", "Time")
    print_table(header, [line for lines in tables for line in lines])
    print_timings(timings)
