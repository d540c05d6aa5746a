"""A user's program, written against the documented names of commit 520f5f4.

Its answers and its pickles were recorded from that commit, and must not be made again from a
later one. To add a case, check that commit out elsewhere, and run this file against it:

    PYTHONPATH=path/to/that/checkout python tests/compat/program_520f5f4.py

It was recorded under that commit's defaults. Each part takes `Lines`, through which the tests pass
what the changelog gives for the old behavior of a default that has changed since.
"""

import json
import pickle
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from tests.compat import program as first
from tests.compat.program import ARRAY, CLASSES, IMAGES, QUARTERS, TEXTS, N, leaving, three_classes

ANSWERS = Path(__file__).with_name("answers_520f5f4.json")
PICKLES = Path(__file__).with_name("pickles_520f5f4")


class Lines(NamedTuple):
    derived: dict
    background: dict
    target: dict
    opening: dict


NO_LINES = Lines({}, {}, {}, {})

# Here the charge is an exact function of the minutes, so it is a derived column.
X = first.X.assign(charge=(0.17 * first.X.minutes).round(2)).astype({"plan": object})
Y = first.Y
NAMED = {"feature_names": ["a", "b", "c"], "class_names": ["x", "y", "z"]}

_random = np.random.RandomState(2)
YEARS = _random.uniform(0.2, 2, N)
CLAIMS = _random.poisson(YEARS * np.exp(0.4 * ARRAY[:, 0]))
LONG = pd.DataFrame(_random.normal(size=(1_000, 3)), columns=["dose", "age", "noise"]).round(3)
LONG["leak"] = _random.normal(0, 0.01, len(LONG))


def dosing(X):
    return (X.dose * np.where(X.age > 0.5, -2, 1)).to_numpy()


RESPONSE = dosing(LONG) + _random.normal(size=len(LONG)) * np.where(LONG.noise > 1, 0.6, 0.02)
LONG["leak"] += RESPONSE


def simpler(X):
    return 1 / (1 + np.exp(-0.015 * (X.minutes - 180) - 0.3 * (X.calls - 2)).to_numpy(float))


MODELS = {"champion": leaving, "challenger": simpler}


def results(lines):
    """One result of every kind, small enough to keep as a pickle."""
    dependence = pw.PartialDependence(leaving, X, y=Y, **CLASSES, **lines.derived)
    few = pw.PartialDependence(leaving, X, max_rows=12, **CLASSES, **lines.derived)
    local = pw.TabularLime(leaving, X, n_samples=200, **CLASSES, **lines.derived)
    shapley = pw.TabularLime(
        leaving, X, kernel="shapley", **CLASSES, **lines.derived, **lines.background
    )
    search = pw.Counterfactuals(leaving, X, locked=["joined"], **CLASSES, **lines.derived)
    simple = pw.Counterfactuals(three_classes, ARRAY, **NAMED)
    text = pw.TextLime(first.sentiment, kernel="shapley")
    image = pw.ImageLime(first.brightness, segmenter=QUARTERS, hide=0, kernel="shapley")
    return {
        "curve": few.curve("calls", ice=True),
        "curve_ratios": dependence.curve("plan").relative_to("basic"),
        "curve_ale": dependence.ale("calls"),
        "surface": few.surface("minutes", "plan", grids={"minutes": 5}),
        "curve_set": dependence.curves_by("income", "plan", grid=4),
        "curve_set_models": pw.Comparison(MODELS, X, **CLASSES, **lines.derived).curve("calls"),
        "observed": dependence.observed("calls", bins=3),
        "explanation": local.explain(3, n_features=4),
        "explanation_shapley": shapley.explain(3, n_features=4),
        "explanation_text": text.explain(TEXTS[0]),
        "explanation_image": image.explain(IMAGES[0]),
        "pick": local.pick(2, range(6), n_features=2),
        "summary": shapley.summarize([0, 1, 2, 3]),
        "summary_classes": pw.TabularLime(three_classes, ARRAY, **NAMED).summarize([0, 1, 2]),
        "counterfactuals": search.find(3, n=2),
        "counterfactuals_class": simple.find(0, goal="y", n=2),
        "counterfactuals_none": simple.find(0, goal=(0.9999, None), max_changes=1),
        "counterfactual_summary": simple.find_many([0, 1, 2], n=1),
    }


def dependence(lines):
    engine = pw.PartialDependence(leaving, X, y=Y, **CLASSES, **lines.derived)
    long = pw.PartialDependence(dosing, LONG, y=RESPONSE, **lines.derived)
    classes = pw.PartialDependence(three_classes, ARRAY, **NAMED, **lines.target)
    rates = pw.PartialDependence(lambda X: np.exp(0.4 * X[:, 0]), ARRAY, y=CLAIMS, exposure=YEARS)
    whole = pw.PartialDependence(leaving, X, y=Y, sample_weight=first.WEIGHTS, **lines.derived)
    dummies = pd.get_dummies(X[["calls", "plan"]].fillna("none"), dtype=float)
    linear = LinearRegression().fit(dummies, leaving(X))
    comparison = pw.Comparison(MODELS, X, **CLASSES, **lines.derived)
    return {
        "importance": engine.importance(),
        "moved": engine.curve("minutes", grid=4, move_with="auto"),
        "by_labels": engine.curves_by("calls", X.minutes > 180, grid=[0, 4]),
        "monotonicity": engine.monotonicity({"minutes": "up", "calls": "down"}),
        "findings": engine.findings(),
        "regions": long.regions("dose"),
        "weak_spots": long.weak_spots().drop(columns="positions"),
        "long_findings": long.findings(),
        "classes": [classes.curve("b", grid=3)],
        "class_importance": classes.importance(),
        "rates": rates.observed(0, bins=3),
        "whole_weights": whole.observed("calls", bins=3),
        "one_hot": pw.PartialDependence(linear, dummies, one_hot="auto").curve("plan"),
        "differences": comparison.differences(),
        "disagreements": comparison.disagreements()[:4],
    }


def shapley(lines):
    tree = DecisionTreeRegressor(max_depth=3, random_state=0).fit(ARRAY, ARRAY @ [1, 0.8, -0.9])
    linear = LinearRegression().fit(ARRAY, np.sin(ARRAY).sum(axis=1))
    wide = np.random.RandomState(1).normal(size=(N, 14))

    def engine(model, table, **options):
        usual = {"kernel": "shapley", **lines.derived, **lines.background}
        return pw.TabularLime(model, table, **usual | options)

    summary = engine(leaving, X, background=X[:10], **CLASSES).summarize(X.calls > 5)
    declined = engine(leaving, X, background=5, target="stays", **CLASSES).summarize([0, 1])
    return {
        "trees": engine(tree, ARRAY).explain(5),
        "linear": engine(linear, ARRAY).explain(5),
        "classes": engine(three_classes, ARRAY, **NAMED).explain_many([0, 1]),
        "groups": engine(leaving, X, groups={"use": ["minutes", "charge"]}).explain(2),
        "new_row": engine(leaving, X, background=X.calls == 0).explain(X.iloc[1]),
        "sampled": engine(lambda X: np.tanh(X @ np.linspace(0.05, 0.4, 14)), wide).explain(0),
        "summary": summary,
        "importance": summary.importance(),
        "reasons": declined.reasons(2),
    }


def counterfactuals(lines):
    limits = {"calls": (0, 4), "minutes": (100, 260)}
    limited = pw.Counterfactuals(leaving, X, limits=limits, **CLASSES, **lines.derived)
    alone = pw.Counterfactuals(
        leaving, X, move_with=None, threshold=0.3, **CLASSES, **lines.derived
    )
    dose = pw.Counterfactuals(dosing, LONG[["dose", "age"]], **lines.derived)
    return {
        "limited": limited.find(0, n=2),
        "alone": alone.find(X.iloc[5], n=2),
        "range": dose.find(0, goal=(1.5, None), n=2),
        "many": dose.find_many([1, 2, 3], goal=(None, -1), n=1).to_frame(),
    }


def _report_is_saved(widget):
    with tempfile.TemporaryDirectory() as folder:
        saved = widget.save_html(Path(folder, "a.html"), instances=[0], title="T", notes="N")
        both = pw.save_report(Path(folder, "b.html"), ["Words", widget.result, X[:2]], title="T")
        return [
            Path(path).read_text("utf-8").lower().startswith("<!doctype") for path in (saved, both)
        ]


def widgets(lines):
    options = {**CLASSES, **lines.derived}
    curve = pw.PDWidget(leaving, X, Y, feature="calls", **options)
    saved, first_column = _report_is_saved(curve), {"feature": "a"} if lines.opening else {}
    return {
        "saved": saved,
        "explore": first.traits(
            pw.explore(leaving, X, Y, n_features=3, **options, **lines.background, **lines.opening),
            "feature value instance kernel edits split_by monotone prediction explanation",
            ("kernel", "shapley"),
            ("edits", {"minutes": 250.0}),
            ("split_by", "plan"),
            ("monotone", {"calls": "up"}),
        ),
        "classes": first.traits(
            pw.explore(
                three_classes, ARRAY, **NAMED, **lines.target, **{**lines.opening, **first_column}
            ),
            "feature target prediction curve",
            ("target", "z"),
        ),
        "compare": first.traits(
            pw.compare(MODELS, X, Y, n_features=2, **options, **lines.background),
            "feature instance prediction curves differences explanations",
            ("feature", "calls"),
        ),
        "PDWidget": first.traits(
            curve,
            "feature value settings dependence result",
            ("settings", {"ale": True}),
            ("settings", {"centred": True, "observed": True}),
        ),
        "LimeWidget": first.traits(
            pw.LimeWidget(leaving, X, Y, kernel="shapley", **options, **lines.background),
            "instance kernel settings result",
            ("settings", {"grouped": True, "mistakes": True}),
        ),
    }


PARTS = {part.__name__: part for part in (results, dependence, shapley, counterfactuals, widgets)}
_ATTRIBUTES = {
    pw.Curve: "feature target grid average stderr ice missing method",
    pw.CurveSet: "feature curves positions explained small overall method",
    pw.Observed: "feature value observed predicted weight stderr low high rows small method",
    pw.Surface: "features target grids average method",
    pw.Explanation: "features labels weights stderr intercept rest kernel prediction "
    "local_prediction score target spans segments method",
    pw.Summary: "weights stderr values intercepts predictions targets method",
    pw.CounterfactualSet: "changes features predictions distances unusual nearest prediction "
    "target method",
    pw.CounterfactualSummary: "changes predictions distances found index method",
    pw.Pick: "positions explanations coverage method",
}


def flatten(thing, path=""):
    """Yield each documented value in a thing, as JSON holds it, with the way to it."""
    return first.flatten(_documented(thing), path)


def _documented(thing):
    for kind, names in _ATTRIBUTES.items():
        if isinstance(thing, kind):
            thing = {name: getattr(thing, name) for name in names.split() if hasattr(thing, name)}
    if isinstance(thing, dict):
        return {name: _documented(value) for name, value in thing.items()}
    if isinstance(thing, list | tuple) and any(isinstance(x, (dict, *_ATTRIBUTES)) for x in thing):
        return dict(enumerate(map(_documented, thing)))
    return thing.tolist() if isinstance(thing, pd.Index | pd.Series) else thing


def record():
    PICKLES.mkdir(exist_ok=True)
    # A summary holds a DataFrame, and pandas 2 cannot open the strings of pandas 3.
    with pd.option_context("future.infer_string", False):
        kept = results(NO_LINES)
    for name, result in kept.items():
        (PICKLES / f"{name}.pickle").write_bytes(pickle.dumps(result, protocol=4))
    entries = [
        f"{json.dumps(path)}: {json.dumps(value, ensure_ascii=False)}"
        for name, part in PARTS.items()
        for path, value in flatten(part(NO_LINES), name)
    ]
    ANSWERS.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    record()
