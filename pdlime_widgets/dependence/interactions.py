"""Friedman and Popescu's H statistic, on a sample of rows."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from pdlime_widgets.dependence.sweep import Setting, Sweep

ROWS = 100
SCREENED = 20
"""Pairs are formed among at most this many features."""

_SCREENING_ROWS = 32
_SCREENING_COLUMNS = 250


def h_statistic(
    joint: np.ndarray, a: np.ndarray, b: np.ndarray, floor: float
) -> tuple[float, float]:
    """Return the RMS of what the two effects leave of the joint one, and H², its share.

    Each argument is a partial dependence at the rows' own values. Below ``floor`` the
    remainder is rounding error, and H² would be noise over noise.
    """
    remainder = float(np.std(joint - a - b))
    if remainder <= floor:
        return 0.0, 0.0
    return remainder, remainder**2 / max(float(np.var(joint)), remainder**2)


def unevenness(ice: np.ndarray) -> float:
    """How far the rows' lines are from parallel: 0 for a feature in no interaction."""
    centred = ice - ice.mean(axis=0)
    return float(np.std(centred - centred.mean(axis=1, keepdims=True)))


def rank_interactions(sweep: Sweep, seed: int) -> pd.DataFrame:
    table, d = sweep.table, sweep.table.n_columns
    sweep, n_rows = _sampled(sweep, seed), len(sweep.rows)
    note = f"Measured on {len(sweep.rows)} of {n_rows:,} rows." if len(sweep.rows) < n_rows else ""
    sample = table.take(sweep.rows)

    def own_values(j: int) -> np.ndarray:
        column = sample.column(j)
        return column.array([column.value(row) for row in range(sample.n_rows)])

    columns = list(range(d))
    if d > SCREENED:
        few = np.linspace(0, sample.n_rows - 1, min(sample.n_rows, _SCREENING_ROWS)).astype(int)
        quick = replace(sweep, rows=sweep.rows[few], weights=sweep.weights[few])
        scores = []
        for at in range(0, d, _SCREENING_COLUMNS):
            settings = [Setting({j: own_values(j)[few]}) for j in columns[at:][:_SCREENING_COLUMNS]]
            scores += [unevenness(np.asarray(s.ice)) for s in quick.run(settings, ice=True)]
        columns = sorted(np.argsort(np.negative(scores), kind="stable")[:SCREENED].tolist())
        note = (
            f"Screened first: pairs are among the {SCREENED} of {d:,} features whose effect "
            f"differs most between rows. {note}"
        )

    values = {j: own_values(j) for j in columns}
    singles = sweep.run([Setting({j: values[j]}) for j in columns], ice=True)
    lines = {j: np.asarray(swept.ice) for j, swept in zip(columns, singles, strict=True)}
    floor = _rounding_error(np.array(list(lines.values())))
    effect = {j: ice.mean(axis=0) for j, ice in lines.items()}
    active = combinations([j for j in columns if unevenness(lines[j]) > floor], 2)
    pairs = {(a, b): Setting({a: values[a], b: values[b]}) for a, b in active}
    found = {
        (a, b): h_statistic(swept.tally.mean, effect[a], effect[b], floor)
        for (a, b), swept in zip(pairs, sweep.run(list(pairs.values())), strict=True)
    }
    rows = [
        (table.features[a], table.features[b], *found.get((a, b), (0.0, 0.0)))
        for a, b in combinations(columns, 2)
    ]
    frame = pd.DataFrame(rows, columns=["a", "b", "strength", "h2"])
    frame = frame.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
    frame.attrs["note"] = note.strip()
    return frame


def _rounding_error(predictions: np.ndarray) -> float:
    single = (predictions == predictions.astype(np.float32)).all()
    return float(np.abs(predictions).max()) * (1e-6 if single else 1e-12)


def _sampled(sweep: Sweep, seed: int) -> Sweep:
    """Return the sweep over about `ROWS` equally weighted rows."""
    weights, rng = sweep.weights, np.random.default_rng(seed)
    if not (weights == np.rint(weights)).all():
        chosen = rng.choice(len(weights), ROWS, p=weights / weights.sum())
    else:  # Whole weights are repeated rows, and are sampled exactly as those would be.
        total = int(weights.sum())
        copies = rng.choice(total, min(total, ROWS), replace=False)
        chosen = np.searchsorted(np.cumsum(weights), copies, "right")
    return replace(sweep, rows=sweep.rows[np.sort(chosen)], weights=np.ones(len(chosen)))
