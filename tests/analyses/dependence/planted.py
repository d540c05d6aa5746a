"""Synthetic tables whose truths are known, and a reader of rules that shares no code with ours."""

import re

import numpy as np
import pandas as pd
import pytest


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


def assert_is_the_loop(split, model, X, weights=None):
    """Check each group's curve, and the share explained, against a plain loop."""
    weights = np.ones(len(X)) if weights is None else weights
    ice = lines_by_loop(model, X, split.feature, split.overall.grid)
    centred = ice - ice.mean(axis=1, keepdims=True)

    def squares(at):
        mean = np.average(centred[at], axis=0, weights=weights[at])
        return (weights[at] @ (centred[at] - mean) ** 2).sum()

    for label, at in split.positions.items():
        expected = np.average(ice[at], axis=0, weights=weights[at])
        np.testing.assert_allclose(split.curves[label].average, expected, atol=1e-9)
    total, within = squares(slice(None)), sum(map(squares, split.positions.values()))
    assert split.explained == pytest.approx(1 - within / total if total > 1e-9 else 0, abs=1e-7)
