"""`Cohorts` beside shap for the gap and fairlearn for the metrics, and at ten times the rows.

Our times include constructing the engine. The gap is between the held-out churn rows with and
without a voice mail plan. shap explains 20 rows of the first cohort, and its time is scaled to the
whole cohort. Its background is all of the other cohort, or 100 rows of it for a probability. Our
exact weights are checked against its mean values. "summarize" is our own Shapley summary of all the
rows, scaled from 20 rows for a probability. fairlearn computes four rates for each state, with no
intervals, from decisions that are already made.

The large tables are those of the suite `scale`, in two cohorts that differ in one column.
"""

from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import precision_score

import pdlime_widgets as pw
from benchmarks import scale
from benchmarks.measure import (
    Timing,
    churn_codes,
    duration,
    in_new_process,
    print_table,
    print_timings,
    require,
    seconds,
)
from benchmarks.shapley import OFF_THRESHOLDS
from tests.fitted import TRAINING_ROWS

SAMPLED_ROWS = 20
quick_seconds = partial(seconds, repeats=1, at_least=1.0)


def gap_timings(work, model, X, by, response, *, is_exact):
    shap, options = require("shap"), {"response": response, "progress": False}

    few, others = X[by][:SAMPLED_ROWS], X[~by]

    def ours(X=X, by=by):
        return pw.Cohorts(model, X, by, derived={}, **options).gap(True, False)

    def theirs():
        background = shap.maskers.Independent(others, max_samples=len(X) if is_exact else 100)
        output = "raw" if is_exact else "probability"
        explainer = shap.TreeExplainer(model, background, model_output=output)
        return explainer.shap_values(few, check_additivity=False)

    def summarize():
        rows = range(len(X) if is_exact else SAMPLED_ROWS)
        return pw.TabularLime(model, X, kernel="shapley", **options).summarize(rows)

    if is_exact:
        expected = theirs().mean(axis=0)
        expected = expected[:, 1] if expected.ndim == 2 else expected
        checked = ours(np.vstack([few, others]), np.arange(len(few) + len(others)) < len(few))
        np.testing.assert_allclose(checked.weights, expected, atol=1e-5)
    else:
        print(f"{work}: the largest standard error is {ours().stderr.max():.4f}.\n")
    time_taken, rows_timed = quick_seconds(ours), len(X) if is_exact else SAMPLED_ROWS
    return [
        Timing(work, "shap", time_taken, quick_seconds(theirs) * by.sum() / SAMPLED_ROWS),
        Timing(work, "summarize", time_taken, quick_seconds(summarize) * len(X) / rows_timed),
    ]


def metrics_timing(model, X, y, by):
    fairlearn, decided = require("fairlearn.metrics", "fairlearn"), model.predict(X)
    rates = {
        "selected": fairlearn.selection_rate,
        "precision": partial(precision_score, zero_division=np.nan),
        "recall": fairlearn.true_positive_rate,
        "false_positive_rate": fairlearn.false_positive_rate,
    }

    def ours():
        return pw.Cohorts(model, X, by, y=y, derived={}).metrics()

    def theirs():
        labels = {"y_true": y, "y_pred": decided, "sensitive_features": by}
        return fairlearn.MetricFrame(metrics=rates, **labels).by_group

    np.testing.assert_allclose(ours().selected.sort_index(), theirs().selected)
    return Timing("Metrics by state", "fairlearn", quick_seconds(ours), quick_seconds(theirs))


def classifier(n):
    _, X, y = scale.dense("linear", n)
    model = HistGradientBoostingClassifier(early_stopping=False)
    return model.fit(X[:5000], y[:5000] > 0), X, y > 0


def metrics(model, X, y):
    pw.Cohorts(model, X, X.x3 > 0, y=y).metrics()


def gap(model, X, y):
    pw.Cohorts(model, X, X.x3 > 0, progress=False).gap(True, False)


def run():
    X, y, _ = churn_codes()
    by, states = (X.voice_mail_plan == 1).to_numpy(), X.state.to_numpy(int).astype(str)
    X, train, test = X.to_numpy(), slice(TRAINING_ROWS), slice(TRAINING_ROWS, None)
    forest = RandomForestClassifier(20, random_state=0).fit(X[train], y[train])
    booster = require("lightgbm").LGBMClassifier(verbose=-1, n_jobs=1).fit(X[train], y[train])
    X, y, by = X[test] + OFF_THRESHOLDS, y[test], by[test]
    print_timings(
        [
            *gap_timings("Gap, forest of 20", forest, X, by, "auto", is_exact=True),
            *gap_timings("Gap, boosted raw score", booster, X, by, "raw", is_exact=True),
            *gap_timings("Gap, boosted probability", booster, X, by, "auto", is_exact=False),
            metrics_timing(booster, X, y, states[test]),
        ]
    )
    rows = []
    for name, make, work in (
        ("Metrics", classifier, metrics),
        ("Gap, exact", partial(scale.dense, "trees"), gap),
        ("Gap, sampled", classifier, gap),
    ):
        for n in (10_000, 100_000):
            time_taken, memory = in_new_process(scale.time_and_memory, partial(make, n), work)
            rows.append((name, f"{n:,}", duration(time_taken), f"{memory / scale.MEGABYTE:.0f} MB"))
    print_table(("Work", "Rows", "Time", "Memory"), rows)
