"""A user's program, written against the documented names of commit 2fa187d.

Its answers and its pickles were recorded from that commit, and must not be made again from a
later one. To add a case, check that commit out elsewhere, and run this file against it:

    PYTHONPATH=path/to/that/checkout python tests/compat/program.py

The models are formulas, so that the answers do not depend on a library's version.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from pdlime_widgets import lessons

ANSWERS = Path(__file__).with_name("answers.json")
PICKLES = Path(__file__).with_name("pickles")

N = 120
_random = np.random.RandomState(0)
_minutes = _random.normal(180, 50, N)
X = pd.DataFrame(
    {
        "minutes": _minutes,
        "charge": 0.17 * _minutes + _random.normal(0, 0.5, N),
        "calls": _random.poisson(2, N),
        "plan": np.array(["basic", "plus", None], dtype=object)[_random.randint(3, size=N)],
        "joined": np.datetime64("2020-01-01", "ns")
        + _random.randint(900, size=N).astype("timedelta64[D]"),
        "income": np.where(np.arange(N) % 9, _random.normal(40, 9, N), np.nan),
    }
)
ARRAY = _random.normal(size=(N, 3))
WEIGHTS = _random.randint(1, 4, N)
NOISE = _random.randint(2, size=N)
IMAGES = _random.randint(256, size=(3, 8, 8, 3)).astype(np.uint8)
QUARTERS = np.kron([[0, 1], [2, 3]], np.ones((4, 4), dtype=int))
TEXTS = ["good food, slow staff", "bad food and bad wine", "good wine"]
WORDS = {
    "good": 1.3,
    "food": 0.2,
    "slow": -0.7,
    "staff": 0.1,
    "bad": -1.1,
    "and": 0.05,
    "wine": 0.4,
}
CLASSES = {"class_names": ["stays", "leaves"]}


def leaving(X):
    days = (X.joined - pd.Timestamp("2020-01-01")).dt.days
    score = 0.01 * (X.minutes - 180) + 0.03 * (X.charge - 30) + 0.001 * days - 1
    score += (X.calls - 2) * np.where(X.plan == "plus", 0.8, 0.2) + 0.5 * X.plan.isna()
    return 1 / (1 + np.exp(0.02 * (X.income.fillna(10) - 40) - score).to_numpy(float))


def three_classes(X):
    scores = np.exp(X @ [[1, 0.2, -0.5], [0.3, -1, 0.1], [-0.4, 0.6, 0.9]])
    return scores / scores.sum(axis=1, keepdims=True)


def sentiment(texts):
    return np.tanh([sum(v for word, v in WORDS.items() if word in text) for text in texts])


def brightness(images):
    return np.tanh((images / 255 - 0.5).mean(axis=3).reshape(len(images), -1) @ np.arange(64) / 30)


Y = (leaving(X) + _random.normal(0, 0.2, N) > 0.5).astype(int)


def results():
    """One result of every kind, small enough to keep as a pickle."""
    dependence = pw.PartialDependence(leaving, X, y=NOISE, max_rows=12, **CLASSES)
    table = pw.TabularLime(leaving, X, n_samples=200, y=NOISE, **CLASSES)
    text, image = pw.TextLime(sentiment), pw.ImageLime(brightness, segmenter=QUARTERS, hide=0)
    return {
        "curve": dependence.curve("minutes", grid=6),
        "curve_ice": dependence.curve("calls", ice=True),
        "curve_ale": dependence.ale("calls"),
        "curve_moved": dependence.curve("charge", grid=5, move_with="auto"),
        "curve_category": dependence.curve("plan"),
        "curve_date": dependence.curve("joined", grid=5),
        "curve_missing": dependence.curve("income", grid=5),
        "surface": dependence.surface("minutes", "plan", grids={"minutes": 5}),
        "explanation": table.explain(3, n_features=4),
        "explanation_text": text.explain(TEXTS[0]),
        "explanation_tokens": text.explain(["good", "slow", "wine"]),
        "explanation_image": image.explain(IMAGES[0]),
        "pick": table.pick(2, range(6), n_features=2),
        "pick_image": image.pick(2, IMAGES),
    }


def engines():
    weighted = pw.PartialDependence(leaving, X, sample_weight=WEIGHTS, batch_size=500)
    named = {"feature_names": ["a", "b", "c"], "class_names": ["x", "y", "z"]}
    classes = pw.PartialDependence(three_classes, ARRAY, target="z", **named)
    tree = DecisionTreeRegressor(max_depth=3, random_state=0).fit(ARRAY, ARRAY @ [1, 0.8, -0.9])
    trees = pw.PartialDependence(tree, ARRAY, method="trees")
    wide = np.random.RandomState(1).normal(size=(N, 25))
    found = {
        "curves": weighted.curves(["calls", "plan"], grids={"calls": [0, 3]}, ice=True),
        "at": [weighted.at("minutes", 201.5), weighted.at("income", None)],
        "ale": [weighted.ale("minutes"), weighted.ale("plan")],
        "moved": weighted.curve("minutes", grid=[100, 250], move_with=["charge", "plan"]),
        "surface": weighted.surface("minutes", "charge"),
        "importance": weighted.importance(),
        "interactions": weighted.interactions(),
        "screened": pw.PartialDependence(
            lambda X: np.tanh(X @ np.linspace(0.05, 0.4, 25)), wide
        ).interactions()[:4],
        "class": classes.curve("b", grid=4),
        "trees": [trees.curve(0), trees.surface(0, 2, grids=[[-1, 1], [0, 2]])],
        "exact": pw.TabularLime(tree, ARRAY, method="trees").explain(5, n_features=2),
        "follows_class": pw.TabularLime(three_classes, ARRAY, **named).explain_many([0, 1, 2]),
        "new_row": pw.TabularLime(leaving, X).explain({**X.iloc[1].to_dict(), "calls": 7}),
        "masked": pw.TextLime(sentiment, bow=False, mask_string="_").explain(TEXTS[0]),
        "text_pick": pw.TextLime(sentiment).pick(2, TEXTS),
        "l2": pw.ImageLime(brightness, segmenter=QUARTERS, distance="l2").explain_many(IMAGES[:2]),
    }
    for name, options in {
        "bins": {"sampling": "bins"},
        "gaussian": {"sampling": "gaussian", "kernel_width": 0.05},
        "groups_auto": {"groups": "auto"},
        "groups_named": {"groups": {"use": ["calls", "minutes"]}},
        "forward": {"selection": "forward", "ridge": 2.0, "random_state": 5},
        "largest": {"selection": "largest", "n_samples": 20},
    }.items():
        found[name] = pw.TabularLime(leaving, X, **options).explain(4, n_features=3)
    return found


def traits(widget, names, *assignments):
    """Return the traits' values at first, and after each assignment."""

    def read():
        return {name: getattr(widget, name) for name in names.split()}

    try:
        seen = [read()]
        for name, value in assignments:
            setattr(widget, name, value)
            seen.append(read())
        return seen
    finally:
        widget.close()


def widgets(**opening):
    """``opening`` is what the changelog gives for the Explorer's old first row and feature."""
    lime = "instance target n_features kernel_width result"
    tuning = [("instance", 1), ("n_features", 2), ("kernel_width", 20.0), ("kernel_width", None)]
    return {
        "explore": traits(
            pw.explore(leaving, X, Y, n_features=3, **CLASSES, **opening),
            "feature value instance target selection edits prediction curve explanation",
            ("feature", "calls"),
            ("value", 4),
            ("edits", {"calls": 6, "plan": "plus"}),
            ("selection", (X.calls > 4).to_numpy()),
            ("target", "stays"),
            ("instance", 7),
        ),
        "PDWidget": traits(
            pw.PDWidget(leaving, X, Y, **CLASSES),
            "feature value second_feature second_value target move_with dependence result",
            ("value", 201.5),
            ("move_with", "auto"),
            ("second_feature", "plan"),
            ("second_value", "plus"),
            ("second_feature", None),
            ("feature", "income"),
            ("value", None),
            ("target", "stays"),
        ),
        "LimeWidget": traits(pw.LimeWidget(three_classes, ARRAY), lime, *tuning, ("target", 2)),
        "TextLimeWidget": traits(pw.TextLimeWidget(sentiment, TEXTS), lime, *tuning),
        "ImageLimeWidget": traits(
            pw.ImageLimeWidget(brightness, IMAGES, segmenter=QUARTERS), lime, *tuning
        ),
    }


def taught():
    """Scenes whose model is a fitted forest record only their settings."""
    return {
        "what_pd_computes": traits(
            lessons.what_pd_computes(), "feature value dependence result", ("feature", "age")
        ),
        "when_pd_lies": traits(
            lessons.when_pd_lies(),
            "scene correlation height gene_share wet_rows result",
            ("correlation", 0.5),
            ("height", 180),
            ("scene", "opposed"),
            ("gene_share", 0.2),
        ),
        "sparse": traits(
            lessons.when_pd_lies(), "scene wet_rows", ("scene", "sparse"), ("wet_rows", 20)
        ),
        "how_lime_works": traits(
            lessons.how_lime_works(),
            "x1 x2 kernel_width n_samples n_features result",
            ("x1", 1.25),
            ("x2", -0.5),
            ("kernel_width", 1.5),
            ("n_samples", 100),
            ("n_features", 1),
        ),
        "when_to_doubt_lime": traits(
            lessons.when_to_doubt_lime(), "scene n_samples draws result", ("draws", 3)
        ),
        "leak": traits(
            lessons.when_to_doubt_lime(),
            "scene instance dropped",
            ("scene", "leak"),
            ("instance", 2),
            ("dropped", "paper_bills"),
        ),
    }


def data():
    tables = (pw.datasets.load_churn(), pw.datasets.load_penguins())
    lists = (pw.datasets.make_reviews(), pw.datasets.make_api_traces())
    return {
        "tables": [[X.shape, list(X), X.iloc[7].tolist(), list(y)[7]] for X, y in tables],
        "lists": [[len(X), X[7], y[7]] for X, y in lists],
    }


PARTS = {part.__name__: part for part in (results, engines, widgets, taught, data)}
_ATTRIBUTES = {
    pw.Curve: "feature target grid average stderr ice missing",
    pw.Surface: "features target grids average",
    pw.Explanation: "features labels weights stderr intercept prediction local_prediction score "
    "target spans segments",
    pw.Pick: "positions explanations coverage",
}


def flatten(thing, path=""):
    """Yield each documented value in a thing, as JSON holds it, with the way to it."""
    for kind, names in _ATTRIBUTES.items():
        if isinstance(thing, kind):
            fields = {name: getattr(thing, name) for name in names.split() if hasattr(thing, name)}
            thing = {**fields, "method": thing.method, "repr": repr(thing)}
    if isinstance(thing, pd.DataFrame):
        thing = {**{name: thing[name].to_numpy() for name in thing}, **thing.attrs}
    if isinstance(thing, list) and thing and isinstance(thing[0], (dict, *_ATTRIBUTES)):
        thing = dict(enumerate(thing))
    if isinstance(thing, tuple) and thing and isinstance(thing[0], (np.ndarray, *_ATTRIBUTES)):
        thing = dict(enumerate(thing))
    if isinstance(thing, dict) and thing:
        for name, value in thing.items():
            yield from flatten(value, f"{path}/{name}")
    else:
        yield path, _plain(thing)


def _plain(value):
    if isinstance(value, np.ndarray) and value.dtype.kind in "fi" and value.size > 8:
        # Sums under unequal weights stand for a large array, and change with any cell or its place.
        waves = np.cos(np.outer([0, 1, 2], np.arange(value.size)))
        return _plain([value.shape, waves @ value.ravel()])
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return pd.Timestamp(value).isoformat()
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return None if np.isnan(value) else float(f"{value:.11g}")
    return value


def record():
    PICKLES.mkdir(exist_ok=True)
    for name, result in results().items():
        (PICKLES / f"{name}.pickle").write_bytes(pickle.dumps(result, protocol=4))
    lines = [
        f"{json.dumps(path)}: {json.dumps(value, ensure_ascii=False)}"
        for name, part in PARTS.items()
        for path, value in flatten(part(), name)
    ]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    record()
