"""Friedman and Popescu's H statistic, on a sample of rows."""

from collections.abc import Sequence
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from pdlime_widgets.core.features import Feature
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Steps, finish, stage
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence.context import PDContext
from pdlime_widgets.dependence.ice import ICERunner

_ROWS = 100
_SCREENED = 20
"""Pairs are formed among at most this many features."""

_SCREENING_ROWS = 32
_SCREENING_COLUMNS = 250
_STEP_COLUMNS = 25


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


def rank_interactions(context: PDContext) -> pd.DataFrame:
    return finish(_ranking(context))


def interaction_steps(context: PDContext) -> Steps[pd.DataFrame]:
    """`rank_interactions` in short steps, on this thread."""
    return _ranking(context.in_steps())


def _ranking(context: PDContext) -> Steps[pd.DataFrame]:
    sample, d = context.table.take(_sampled_rows(context)), context.table.n_columns
    n, notes = sample.n_rows, []
    with context.running(sample=sample) as runner:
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
    effect = {feature: ice.mean(axis=0) for feature, ice in lines.items()}
    pairs = list(combinations([f for f in features if unevenness(lines[f]) > floor], 2))
    together = [context.intervention({a: values[a], b: values[b]}) for a, b in pairs]
    joints = yield from stage(runner.steps(together), share, 1)
    return {
        (a, b): h_statistic(joint.moments.mean, effect[a], effect[b], floor)
        for (a, b), joint in zip(pairs, joints, strict=True)
    }


def _rounding_error(predictions: np.ndarray) -> float:
    single = (predictions == predictions.astype(np.float32)).all()
    return float(np.abs(predictions).max()) * (1e-6 if single else 1e-12)


def _sampled_rows(context: PDContext) -> np.ndarray:
    """Return about `_ROWS` rows of X that weigh the same."""
    weights, rng = context.row_weights, np.random.default_rng(context.data.seed)
    if not (weights == np.rint(weights)).all():
        chosen = rng.choice(len(weights), _ROWS, p=weights / weights.sum())
    else:  # Whole weights are repeated rows, and are sampled exactly as those would be.
        total = int(weights.sum())
        copies = rng.choice(total, min(total, _ROWS), replace=False)
        chosen = np.searchsorted(np.cumsum(weights), copies, "right")
    return context.rows[np.sort(chosen)]
