"""One counterfactual each for 30 held-out churn rows that are predicted to leave, to "stays".

All three search the same models of the numeric table, from an engine that exists, with each feature
free within its range in the training rows. Counts and codes stay whole here and in treecf. Related
features do not move together, as the peers cannot. treecf runs with its defaults and with a penalty
on each change; DiCE uses its random method, and its quicker way to shrink changes. Validity,
changes and distance (Σ |change| / MAD) are worked out here from the changed rows. "Ours ÷" compares
distances over the rows where both made as many changes.
"""

import contextlib
import io
import warnings
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier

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
from tests.fitted import TRAINING_ROWS

INSTANCES = 30
_ROUNDING = 1e-4
"""DiCE returns every value as a float32, which is no change."""


def scales_of(X):
    deviations = (X - X.median()).abs()
    return deviations.median().where(deviations.median() > 0, deviations.mean()).to_numpy()


def ours(model, X, _):
    engine = pw.Counterfactuals(model, X, move_with=None)
    return lambda row: row.assign(**engine.find(row, n=1).changes[0]).to_numpy()[0]


def with_treecf(sparsity, model, X, _):
    treecf = require("treecf")
    ranges = [treecf.Range(name, X[name].min(), X[name].max()) for name in X]
    whole = {name: "integer" for name in X if not (X[name] % 1).any()}
    peer = treecf.Explainer(model, normalizers=scales_of(X), constraints=ranges, value_policy=whole)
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
            found = peer.generate_counterfactuals(
                row,
                total_CFs=1,
                desired_class=0,
                random_seed=0,
                posthoc_sparsity_algorithm="binary",
            )
        return found.cf_examples_list[0].final_cfs_df_sparse[list(X)].to_numpy(float)[0]

    return find


SEARCHES = {
    "ours": ours,
    "treecf": partial(with_treecf, 0.0),
    "treecf, sparse": partial(with_treecf, 10.0),
    "DiCE": with_dice,
}


def compare(work, model, X, y, held_out):
    """Return the table's lines, the race against the quickest peer, and whether the rest holds."""
    rows = held_out[model.predict(held_out) == 1][:INSTANCES]
    singles = [rows.iloc[[at]] for at in range(len(rows))]
    scales = scales_of(X)
    lines, times, holds, own = [], {}, True, None
    for name, make in SEARCHES.items():
        find = make(model, X, y)
        changed = np.array(list(map(find, singles)))
        valid = model.predict(rows * 0 + changed) == 0
        moves = np.abs(changed - rows.to_numpy()) / scales
        counts, distances = (moves > _ROUNDING).sum(axis=1), moves.sum(axis=1)
        own = own or (counts, distances)
        alike = valid & (counts == own[0])
        ratio = own[1][alike].sum() / distances[alike].sum() if alike.any() else 0.0
        holds &= (
            valid.all() if name == "ours" else (own[0] <= counts)[valid].all() and ratio <= 1.05
        )
        each = partial(lambda find: list(map(find, singles)), find)
        times[name] = seconds(each, repeats=1, at_least=3.0) / len(rows)
        means = [f"{values[valid].mean():.2f}" for values in (counts, distances)]
        lines.append((work, name, valid.sum(), *means, f"{ratio:.2f}", duration(times[name])))
    quickest = min(list(times)[1:], key=times.get)
    return (
        lines,
        Race(f"Counterfactual, {work}", quickest, times["ours"], times[quickest], 3),
        holds,
    )


def run():
    X, y, _ = churn_codes()
    training, labels = X[:TRAINING_ROWS], y[:TRAINING_ROWS]
    models = {
        "forest": RandomForestClassifier(100, random_state=0),
        "LightGBM": require("lightgbm").LGBMClassifier(verbose=-1, random_state=0),
    }
    with warnings.catch_warnings(action="ignore"):
        found = [
            compare(work, model.fit(training, labels), training, labels, X[TRAINING_ROWS:])
            for work, model in models.items()
        ]
    lines, races, holds = zip(*found, strict=True)
    header = ("Model", "Search", "Valid", "Changes", "Distance", "Ours ÷", "Time")
    print_table(header, [line for some in lines for line in some])
    return print_races(races) and all(holds)
