"""Ranks pairs of features by how much they interact, after Friedman and Popescu (2008).

At the rows' own values of a and b, the interaction is what the two separate effects leave of the
joint one:

    remainder = PD(a, b) − PD(a) − PD(b)
    strength = the standard deviation of the remainder
    H² = the remainder's share of the variance of PD(a, b)

Pairs are ranked by strength, since H² can be large for two features that hardly matter. The cost
grows with the square of both the rows and the features, so the rows are sampled, and a wide table
is first screened for the features whose ICE lines are least parallel.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import comb, fsum

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.classes import class_contexts, coverage_note
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.ice import ICERunner
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.table import Feature, Table

_ROWS = 100
_MAX_FEATURES = 20
"""Pairs are formed among at most this many features."""

_SCREENING_ROWS = 32
_SCREENING_COLUMNS = 250
_STEP_COLUMNS = 25

_Measured = dict[tuple[Feature, Feature], tuple[float, float]]


def rank_interactions(context: PDContext) -> Steps[pd.DataFrame]:
    """Return a table of pairs with their ``strength`` and ``h2``, the strongest first.

    Over several classes these are means. A pair that is screened out for a class counts as zero.
    """
    contexts = class_contexts(context)
    by_pair: dict[tuple[Feature, Feature], list[tuple[float, float]]] = {}
    for k, one_class in enumerate(contexts):
        steps = _measure_class(one_class)
        measured, notes = yield from stage(steps, k / len(contexts), (k + 1) / len(contexts))
        for pair in sorted(measured, key=lambda pair: -measured[pair][0]):
            by_pair.setdefault(pair, []).append(measured[pair])
    rows = [
        (a.key, b.key, *(fsum(column) / len(contexts) for column in zip(*numbers, strict=True)))
        for (a, b), numbers in by_pair.items()
    ]
    frame = pd.DataFrame(rows, columns=["a", "b", "strength", "h2"])
    frame = frame.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
    frame.attrs["note"] = " ".join([*notes, coverage_note(context)]).strip()
    return frame


def _measure_class(context: PDContext) -> Steps[tuple[_Measured, list[str]]]:
    """Measure the pairs for the target, and say how rows were sampled and features screened."""
    sampled, weights = _sample_by_weight(context)
    sample, n_features = context.table.take(sampled), len(context.table.features)
    start, features, notes = 0.0, sample.features, []
    with context.runner(sample=sample) as unweighted:
        runner = replace(unweighted, weights=weights)
        if n_features > _MAX_FEATURES:
            # Each stage's share of the progress is roughly its share of the predictions.
            screening = n_features * _SCREENING_ROWS**2
            start = screening / (screening + comb(_MAX_FEATURES + 1, 2) * sample.n_rows**2)
            features = yield from stage(_screen_features(context, runner), 0, start)
            notes.append(
                f"Screened first: pairs are among the {_MAX_FEATURES} of {n_features:,} features "
                "whose effect differs most between rows."
            )
        measured = yield from stage(_measure_pairs(context, runner, features), start, 1)
    if sample.n_rows < len(context.rows):
        notes.append(f"Measured on {sample.n_rows} of {len(context.rows):,} rows.")
    return {pair: measured.get(pair, (0.0, 0.0)) for pair in combinations(features, 2)}, notes


def _sample_by_weight(context: PDContext) -> tuple[np.ndarray, np.ndarray]:
    """Return a sample of the context's rows, and the weights that make it representative."""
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


def _screen_features(context: PDContext, runner: ICERunner) -> Steps[list[Feature]]:
    """Return the features whose ICE lines are furthest from parallel, on a few of the rows."""
    sample, scores = runner.predictor.table, []
    rows = np.linspace(0, sample.n_rows - 1, min(sample.n_rows, _SCREENING_ROWS)).astype(int)
    features, n = sample.features, len(sample.features)
    for part in slices(n, _STEP_COLUMNS if context.stepwise else _SCREENING_COLUMNS):
        fixed = [context.intervention({f: _values_of(sample, f)[rows]}) for f in features[part]]
        steps = runner.subset(rows).steps(fixed, ice=True)
        averages = yield from stage(steps, part.start / n, part.stop / n)
        scores += [_heterogeneity(np.asarray(averaged.ice)) for averaged in averages]
    best = np.argsort(np.negative(scores), kind="stable")[:_MAX_FEATURES]
    return [features[i] for i in np.sort(best)]


def _measure_pairs(
    context: PDContext, runner: ICERunner, features: Sequence[Feature]
) -> Steps[_Measured]:
    """Return the strength and H² of each pair. A feature with parallel lines is in no pair."""
    values = {feature: _values_of(runner.predictor.table, feature) for feature in features}
    alone = [context.intervention({feature: values[feature]}) for feature in features]
    share = 2 / (len(features) + 1)
    singles = yield from stage(runner.steps(alone, ice=True), 0, share)
    lines = {f: np.asarray(averaged.ice) for f, averaged in zip(features, singles, strict=True)}
    effect = {f: averaged.moments.mean for f, averaged in zip(features, singles, strict=True)}
    rounding = _rounding_error(np.array(list(lines.values())))
    pairs = list(combinations([f for f in features if _heterogeneity(lines[f]) > rounding], 2))
    together = [context.intervention({a: values[a], b: values[b]}) for a, b in pairs]
    joints = yield from stage(runner.steps(together), share, 1)
    return {
        (a, b): _h_statistic(joint.moments.mean, effect[a], effect[b], runner.weights, rounding)
        for (a, b), joint in zip(pairs, joints, strict=True)
    }


def _h_statistic(
    joint: np.ndarray, a: np.ndarray, b: np.ndarray, weights: np.ndarray, rounding: float
) -> tuple[float, float]:
    """Return the strength and H², from the three partial dependences at the rows' own values."""
    remainder = _variance(joint - a - b, weights)
    if np.sqrt(remainder) <= rounding:  # H² could be one rounding error divided by another.
        return 0.0, 0.0
    return float(np.sqrt(remainder)), remainder / max(_variance(joint, weights), remainder)


def _variance(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))


def _heterogeneity(ice: np.ndarray) -> float:
    """Return how far ICE lines are from parallel, which is 0 for a feature in no interaction."""
    centered = ice - ice.mean(axis=0)
    return float(np.std(centered - centered.mean(axis=1, keepdims=True)))


def _rounding_error(predictions: np.ndarray) -> float:
    """Return how large a difference rounding alone could make between such predictions."""
    is_float32 = (predictions == predictions.astype(np.float32)).all()
    return float(np.abs(predictions).max()) * (1e-6 if is_float32 else 1e-12)


def _values_of(sample: Table, feature: Feature) -> np.ndarray:
    return sample.column_of(feature).take(range(sample.n_rows))
