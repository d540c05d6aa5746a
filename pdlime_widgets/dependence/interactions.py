"""Friedman and Popescu's H statistic, on a sample of rows."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence.predictor import Setting
from pdlime_widgets.dependence.study import Study
from pdlime_widgets.dependence.sweep import Sweep, sweeping

_ROWS = 100
_SCREENED = 20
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


def rank_interactions(study: Study) -> pd.DataFrame:
    sample, d = study.table.take(_sampled_rows(study)), study.table.n_columns
    n, notes = sample.n_rows, []
    predictor = replace(study.predictor(), table=sample)
    with sweeping(predictor, np.arange(n), np.ones(n), study.n_jobs, study.progress) as sweep:
        columns = _screened(sweep) if d > _SCREENED else range(d)
        found = _measure_pairs(sweep, {j: _own_values(sample, j) for j in columns})
    if d > _SCREENED:
        notes.append(
            f"Screened first: pairs are among the {_SCREENED} of {d:,} features whose effect "
            "differs most between rows."
        )
    if n < len(study.rows):
        notes.append(f"Measured on {n} of {len(study.rows):,} rows.")
    rows = [
        (sample.features[a], sample.features[b], *found.get((a, b), (0.0, 0.0)))
        for a, b in combinations(columns, 2)
    ]
    frame = pd.DataFrame(rows, columns=["a", "b", "strength", "h2"])
    frame = frame.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
    frame.attrs["note"] = " ".join(notes)
    return frame


def _own_values(sample: Table, j: int) -> np.ndarray:
    return sample.column(j).take(range(sample.n_rows))


def _screened(sweep: Sweep) -> list[int]:
    """Return the columns whose lines are furthest from parallel, on a few of the rows."""
    sample, scores = sweep.predictor.table, []
    few = np.linspace(0, sample.n_rows - 1, min(sample.n_rows, _SCREENING_ROWS)).astype(int)
    for part in slices(sample.n_columns, _SCREENING_COLUMNS):
        settings = [Setting({j: _own_values(sample, j)[few]}) for j in range(part.start, part.stop)]
        scores += [unevenness(np.asarray(s.ice)) for s in sweep.over(few).run(settings, ice=True)]
    return sorted(np.argsort(np.negative(scores), kind="stable")[:_SCREENED].tolist())


def _measure_pairs(
    sweep: Sweep, values: Mapping[int, np.ndarray]
) -> dict[tuple[int, int], tuple[float, float]]:
    """Return `h_statistic` for each pair of columns that both interact with something."""
    singles = sweep.run([Setting({j: own}) for j, own in values.items()], ice=True)
    lines = {j: np.asarray(swept.ice) for j, swept in zip(values, singles, strict=True)}
    floor = _rounding_error(np.array(list(lines.values())))
    effect = {j: ice.mean(axis=0) for j, ice in lines.items()}
    active = combinations([j for j in values if unevenness(lines[j]) > floor], 2)
    pairs = {(a, b): Setting({a: values[a], b: values[b]}) for a, b in active}
    return {
        (a, b): h_statistic(swept.tally.mean, effect[a], effect[b], floor)
        for (a, b), swept in zip(pairs, sweep.run(list(pairs.values())), strict=True)
    }


def _rounding_error(predictions: np.ndarray) -> float:
    single = (predictions == predictions.astype(np.float32)).all()
    return float(np.abs(predictions).max()) * (1e-6 if single else 1e-12)


def _sampled_rows(study: Study) -> np.ndarray:
    """Return about `_ROWS` rows of X that weigh the same."""
    weights, rng = study.row_weights, np.random.default_rng(study.subject.seed)
    if not (weights == np.rint(weights)).all():
        chosen = rng.choice(len(weights), _ROWS, p=weights / weights.sum())
    else:  # Whole weights are repeated rows, and are sampled exactly as those would be.
        total = int(weights.sum())
        copies = rng.choice(total, min(total, _ROWS), replace=False)
        chosen = np.searchsorted(np.cumsum(weights), copies, "right")
    return study.rows[np.sort(chosen)]
