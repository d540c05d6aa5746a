"""Synthetic tables whose truths are known, and a reader of rules that shares no code with ours."""

import re

import numpy as np
import pandas as pd


def people(n=1500, seed=0):
    """Independent columns of every kind, two of them with missing values."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "dose": rng.uniform(0, 10, n).round(1),
            "age": rng.integers(18, 95, n),
            "weight": np.where(rng.random(n) < 0.1, np.nan, rng.normal(70, 10, n)),
            "clinic": rng.choice(["north", "south", "east", "west", None], n),
            "visits": rng.integers(0, 4, n),
        }
    )


def response(X):
    """The dose acts three times as strongly over 70."""
    return X.dose * np.where(X.age > 70, 3, 1) + X.weight.fillna(50) / 10 + (X.clinic == "east")


def lines_by_loop(model, X, feature, grid):
    return np.column_stack([model(X.assign(**{feature: value})) for value in grid])


def rows_meeting(rule, X):
    """Read a rule's words as a person would."""
    met = np.ones(len(X), dtype=bool)
    for clause in re.findall(
        r"\([^()]* or missing\)|\w+ (?:not )?in \(.*?\)(?= and|$)|\w+ [<>=!]+ \S+", rule
    ):
        if clause.endswith(" or missing)"):
            name = clause[1:].split()[0]
            met &= rows_meeting(clause[1:-12], X) | X[name].isna().to_numpy()
            continue
        name, sign, value = clause.replace(" not in ", " not_in ").split(" ", 2)
        if sign in ("<=", ">"):
            met &= X.eval(f"{name} {sign} {value}").to_numpy()
        else:
            levels = value[1:-1].split(", ") if sign.endswith("in") else [value]
            listed = X[name].astype(object).fillna("(missing)").isin(levels).to_numpy()
            met &= listed == (sign in ("=", "in"))
    return met
