"""Friedman and Popescu's H statistic, on a sample of rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.ice import ICERunner
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Steps, finish, stage
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import Table

_ROWS = 100
_SCREENED = 20
"""Pairs are formed among at most this many features."""

_SCREENING_ROWS = 32
_SCREENING_COLUMNS = 250
_STEP_COLUMNS = 25


def h_statistic(
    joint: np.ndarray, a: np.ndarray, b: np.ndarray, weights: np.ndarray, floor: float
) -> tuple[float, float]:
    """Return the RMS of what the two effects leave of the joint one, and H², its share.

    The first three arguments are partial dependences at the rows' own values. Below ``floor``
    the remainder is rounding error, and H² would be noise over noise.
    """
    remainder = _variance(joint - a - b, weights)
    if np.sqrt(remainder) <= floor:
        return 0.0, 0.0
    return float(np.sqrt(remainder)), remainder / max(_variance(joint, weights), remainder)


def _variance(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))


def unevenness(ice: np.ndarray) -> float:
    """How far the rows' lines are from parallel: 0 for a feature in no interaction."""
    centred = ice - ice.mean(axis=0)
    return float(np.std(centred - centred.mean(axis=1, keepdims=True)))


def rank_interactions(context: PDContext) -> pd.DataFrame:
    return finish(_ranking(context))


def interaction_steps(context: PDContext) -> Steps[pd.DataFrame]:
    """`rank_interactions` in short steps, on this thread."""
    return _ranking(context.in_steps())


def _ranking(context: PDContext) -> Steps[pd.DataFrame]:
    sampled, weights = _sampled_rows(context)
    sample, d = context.table.take(sampled), len(context.table.features)
    n, notes = sample.n_rows, []
    with context.running(sample=sample) as unweighted:
        runner = replace(unweighted, weights=weights)
        if d > _SCREENED:
            # Each stage's share is roughly that of the rows that it predicts.
            screening = d * _SCREENING_ROWS**2
            start = screening / (screening + comb(_SCREENED + 1, 2) * n**2)
            features = yield from stage(_screened(context, runner), 0, start)
        else:
            start, features = 0.0, sample.features
        found = yield from stage(_measure_pairs(context, runner, features), start, 1)
    if d > _SCREENED:
        notes.append(
            f"Screened first: pairs are among the {_SCREENED} of {d:,} features whose effect "
            "differs most between rows."
        )
    if n < len(context.rows):
        notes.append(f"Measured on {n} of {len(context.rows):,} rows.")
    rows = [(a.key, b.key, *found.get((a, b), (0.0, 0.0))) for a, b in combinations(features, 2)]
    frame = pd.DataFrame(rows, columns=["a", "b", "strength", "h2"])
    frame = frame.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
    frame.attrs["note"] = " ".join(notes)
    return frame


def _own_values(sample: Table, feature: Feature) -> np.ndarray:
    return sample.column_of(feature).take(range(sample.n_rows))


def _screened(context: PDContext, runner: ICERunner) -> Steps[list[Feature]]:
    """Return the features whose lines are furthest from parallel, on a few of the rows."""
    sample, scores = runner.predictor.table, []
    few = np.linspace(0, sample.n_rows - 1, min(sample.n_rows, _SCREENING_ROWS)).astype(int)
    features, d = sample.features, len(sample.features)
    for part in slices(d, _STEP_COLUMNS if context.stepwise else _SCREENING_COLUMNS):
        fixed = [context.intervention({f: _own_values(sample, f)[few]}) for f in features[part]]
        steps = runner.over(few).steps(fixed, ice=True)
        averages = yield from stage(steps, part.start / d, part.stop / d)
        scores += [unevenness(np.asarray(averaged.ice)) for averaged in averages]
    return [
        features[i] for i in np.sort(np.argsort(np.negative(scores), kind="stable")[:_SCREENED])
    ]


def _measure_pairs(
    context: PDContext, runner: ICERunner, features: Sequence[Feature]
) -> Steps[dict[tuple[Feature, Feature], tuple[float, float]]]:
    """Return `h_statistic` for each pair of features that both interact with something."""
    values = {feature: _own_values(runner.predictor.table, feature) for feature in features}
    alone = [context.intervention({feature: own}) for feature, own in values.items()]
    share = 2 / (len(features) + 1)
    singles = yield from stage(runner.steps(alone, ice=True), 0, share)
    lines = {f: np.asarray(averaged.ice) for f, averaged in zip(features, singles, strict=True)}
    floor = _rounding_error(np.array(list(lines.values())))
    effect = {f: averaged.moments.mean for f, averaged in zip(features, singles, strict=True)}
    pairs = list(combinations([f for f in features if unevenness(lines[f]) > floor], 2))
    together = [context.intervention({a: values[a], b: values[b]}) for a, b in pairs]
    joints = yield from stage(runner.steps(together), share, 1)
    return {
        (a, b): h_statistic(joint.moments.mean, effect[a], effect[b], runner.weights, floor)
        for (a, b), joint in zip(pairs, joints, strict=True)
    }


def _rounding_error(predictions: np.ndarray) -> float:
    single = (predictions == predictions.astype(np.float32)).all()
    return float(np.abs(predictions).max()) * (1e-6 if single else 1e-12)


def _sampled_rows(context: PDContext) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `_ROWS` rows of X, and the weights under which they stand for all of them."""
    counted = np.flatnonzero(context.row_weights)
    rows, weights = context.rows[counted], context.row_weights[counted]
    if len(rows) <= _ROWS:
        return rows, weights
    # The total weight is cut into as many equal shares as there are rows, and some shares are
    # drawn. Under equal weights each share is one row, so no row is drawn twice.
    rng = np.random.default_rng(context.data.seed)
    shares = np.sort(rng.choice(len(rows), _ROWS, replace=False)) + rng.random()
    ends = np.cumsum(weights)
    return rows[np.searchsorted(ends[:-1], shares / len(rows) * ends[-1], "right")], np.ones(_ROWS)
