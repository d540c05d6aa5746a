"""The rules under which a feature acts differently: a small tree on its centred ICE lines.

The method is that of Herbinger, Bischl and Casalicchio (AISTATS 2022).
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from pdlime_widgets.analyses.dependence.classes import nearest_classes
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.groups import Grouping, curve_set
from pdlime_widgets.analyses.dependence.lines import curve_for_lines, lines_at
from pdlime_widgets.analyses.dependence.partial_dependence import curves
from pdlime_widgets.analyses.diagnostics.conditions import (
    FEWEST_ROWS,
    Rule,
    Splitter,
    searched_rows,
)
from pdlime_widgets.analyses.diagnostics.observed import predictions_of, why_no_outcomes
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.progress import finish
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet

_FEWEST_SHARE = 0.005
_LEAST_GAIN = 0.01
"""Of the lines' whole variance, for any one split."""

_LEAST_EXPLAINED = {0.0: 0.75, 0.1: 0.35}
"""By the split's size. Any fitted ensemble has small interactions that the data lacks."""

_PLAINLY_EXPLAINED = 0.75
"""Rules that explain less than this must be confirmed by the outcomes, if those are known."""

_CONFIRMING_Z = 2.33
"""A one-sided p-value of 0.01."""

_CONFIRMING_ROWS = 5_000
_CLOSE = 0.8
"""A column whose best split in bins gains less than this share of the best is not refined."""

_NEGLECTED = 0.01
_BEYOND_CHANCE = 1.5
_LEAST_LINKED_SIZE = 0.02
_JUDGED_ROWS = 100
_CELLS_AHEAD = 100_000
_NOISE = with_advice(
    "weak_model",
    "The model has regions, but the outcomes show no pattern in these rows, so they may be noise",
    "leave out y to see them",
)
_UNCONFIRMED = with_advice(
    "weak_model",
    "The model has faint regions, but the outcomes do not confirm them, so they may be noise",
    "leave out y to see them",
)


class Regions(NamedTuple):
    """``size`` is the RMS gap between the rules' centred curves and the overall one, as a share of
    the standard deviation of the predictions; on the scale of the link, if it is less there."""

    rules: list[Rule]
    explained: float = 0.0
    size: float = 0.0
    notices: tuple[Notice, ...] = ()


NONE = Regions([Rule()])


class RegionSearch:
    """What one engine's searches share: the rows in bins, and any lines found ahead."""

    def __init__(self, context: PDContext) -> None:
        self._context, self._splitter = context, splitter_of(context)
        self._version: int | None = None
        self._ahead: dict[Feature, Curve] = {}

    def regions(self, feature: Feature, max_depth: int) -> CurveSet:
        context, overall = self._context, self._curve(feature)
        found = find_regions(context, feature, overall, self._splitter, max_depth)
        overall = replace(overall, notices=(*found.notices, *overall.notices))
        grouping = Grouping.of_rules(found.rules, context.table.n_rows)
        return curve_set(context, feature, overall, grouping)

    def _curve(self, feature: Feature) -> Curve:
        """One walk of the trees for every feature costs about as much as three for one each."""
        context, features = self._context, self._context.table.features
        if self._version != (version := context.data.refits.version):
            self._version, self._ahead = version, {}
        elif (
            not self._ahead
            and context.predictor().method == "trees"
            and len(context.rows) * len(features) <= _CELLS_AHEAD
        ):
            found = curves(context, dict.fromkeys(features), ice=True)
            self._ahead = dict(zip(features, found, strict=True))
        return self._ahead.get(feature) or curve_for_lines(context, feature)


def splitter_of(context: PDContext) -> Splitter:
    """Return a sample of the context's rows in bins. It serves every feature."""
    rows = sample_rows(context.rows, searched_rows(context.table), context.data.seed)
    return finish(Splitter.of(context.table, rows))


def find_regions(
    context: PDContext,
    feature: Feature,
    curve: Curve,
    splitter: Splitter,
    max_depth: int = 2,
    movers: Sequence[Feature] = (),
    rival_lines: np.ndarray | None = None,
) -> Regions:
    """The splitter's rows are among the context's, which are the curve's.

    ``rival_lines`` are those rows' lines for the target's nearest class, if they are at hand.
    """
    sample, lines = replace(context, rows=splitter.rows), curve.ice
    if lines is None:
        lines = np.vstack([part for _, part in lines_at(sample, feature, curve.grid, movers)])
    elif len(lines) > len(sample.rows):
        lines = lines[np.searchsorted(context.rows, sample.rows)]
    found = grow(splitter, lines, sample.row_weights, feature.position, max_depth)
    if not _is_clear(found):
        return NONE
    # A sigmoid alone makes an additive model's lines differ.
    linked = _on_link_scale(sample, feature, curve.grid, lines, movers, rival_lines)
    members = [rule.holds(sample.rows) for rule in found.rules]
    if linked is not None:
        found = found._replace(size=min(found.size, _size(linked, sample.row_weights, members)))
        if not _is_clear(found) or found.size < _LEAST_LINKED_SIZE:
            return NONE
    if _is_noise(sample, splitter, found.rules):
        return NONE._replace(notices=(_NOISE,))
    if found.explained < _PLAINLY_EXPLAINED and not why_no_outcomes(context.data):
        gaps = _gaps(lines if linked is None else linked, sample.row_weights, members)
        if not _is_confirmed(context, feature, curve, found.rules, gaps, linked is not None):
            return NONE._replace(notices=(_UNCONFIRMED,))
    return found


def _is_clear(found: Regions) -> bool:
    least = np.interp(found.size, list(_LEAST_EXPLAINED), list(_LEAST_EXPLAINED.values()))
    return bool(found.explained >= least)


def _is_noise(context: PDContext, splitter: Splitter, rules: Sequence[Rule]) -> bool:
    """Whether y is known, and no split of it is beyond chance: overall, or under any rule.

    The model's score cannot tell, as these may be the rows that it was fitted on.
    """
    if (scorer := context.data.scorer) is None:
        return False
    outputs, truth = context.data.model.outputs, scorer.truth[splitter.rows]
    k, weights = outputs.position(context.target), context.row_weights
    truth = truth if outputs.classifies else truth[:, k]
    known = ~np.isnan(truth) & (weights > 0)
    if known.sum() < _JUDGED_ROWS:
        return False
    values = 1.0 * (truth == k) if outputs.classifies else rankdata(np.nan_to_num(truth))
    for rule in (Rule(), *rules):
        inside = np.flatnonzero(known & rule.holds(splitter.rows))
        splits = splitter.best(inside, values[:, None], weights, FEWEST_ROWS)
        if any(split.gain > 2 * split.chance for split in splits):
            return False
    return True


def _is_confirmed(
    context: PDContext,
    feature: Feature,
    curve: Curve,
    rules: Sequence[Rule],
    gaps: np.ndarray,
    is_linked: bool,
) -> bool:
    """Return whether the outcomes show the interaction that the rules describe.

    ``gaps`` says how far each rule's curve lies from the overall one, on the link's scale if
    ``is_linked``. Each row's gap is taken out of its prediction. If the interaction is real, the
    residuals then follow the gaps; if the model has only learned noise, they do not.
    """
    data, outputs = context.data, context.data.model.outputs
    assert data.scorer is not None
    if outputs.measure not in ("prediction", "probability", "share"):
        return True  # A margin is not in the outcomes' units, so they cannot speak against it.
    k = outputs.position(context.target)
    truth = data.scorer.truth if outputs.classifies else data.scorer.truth[:, k]
    weights = np.ones(len(truth)) if context.weights is None else context.weights
    known = np.flatnonzero(~np.isnan(truth) & (weights > 0))
    rows = sample_rows(known, _CONFIRMING_ROWS, data.seed)
    if len(rows) < 2 * FEWEST_ROWS:
        return True
    truth, weights = 1.0 * (truth[rows] == k) if outputs.classifies else truth[rows], weights[rows]

    axis, places = curve.axis, context.table.column_of(feature).axis[rows]
    on_curve = np.isin(places, axis.places) if axis.kind == "category" else ~np.isnan(places)
    ascending, own_gaps = np.argsort(axis.places), np.zeros(len(rows))
    for rule, gap in zip(rules, gaps, strict=True):
        if (inside := rule.holds(rows) & on_curve).any():
            values = np.interp(places[inside], axis.places[ascending], gap[axis.order][ascending])
            own_gaps[inside] = values - np.average(values, weights=weights[inside])

    predicted = finish(predictions_of(data, rows))[0][:, k]
    if not is_linked:
        without = predicted - own_gaps
    elif outputs.measure == "probability":
        without = expit(logit(np.clip(predicted, 0, 1)) - own_gaps)
    else:
        without = predicted * np.exp(-own_gaps)
    residuals = truth - without - np.average(truth - without, weights=weights)
    terms = weights * own_gaps * residuals
    return bool(terms.sum() > _CONFIRMING_Z * np.sqrt(terms @ terms))


def grow(
    splitter: Splitter, lines: np.ndarray, weights: np.ndarray, without: int, max_depth: int
) -> Regions:
    """Split greedily, while a split removes a fair share of the variance and luck could not."""
    inside = np.flatnonzero(weights)
    centred = lines - lines.mean(axis=1, keepdims=True)
    centred -= np.einsum("i,ij->j", weights, centred) / weights.sum()
    total = _squares(centred, weights)
    if total <= 1e-13 * weights.sum() * float(np.einsum("ij,ij->", lines, lines)) / len(lines):
        return NONE
    fewest = max(FEWEST_ROWS, round(_FEWEST_SHARE * len(inside)))
    scores = _principal_scores(centred, weights)

    def split(rule: Rule, inside: np.ndarray, depth: int) -> list[tuple[Rule, np.ndarray]]:
        found = splitter.best(inside, scores, weights, fewest, without, _CLOSE) if depth else []
        if not found or found[0].gain < max(_LEAST_GAIN * total, _BEYOND_CHANCE * found[0].chance):
            return [(rule, inside)]
        j, condition, *_ = found[0]
        met = condition.holds(splitter.rows[inside])
        left = split(rule.narrowed(j, condition), inside[met], depth - 1)
        return left + split(rule.narrowed(j, condition.opposite()), inside[~met], depth - 1)

    if len(leaves := split(Rule(), inside, max_depth)) == 1:
        return NONE
    sums = [(np.einsum("i,ij->j", weights[at], centred[at]), weights[at].sum()) for _, at in leaves]
    gain = min(total, float(sum(summed @ summed / weight for summed, weight in sums)))
    spread = _squares(lines - np.average(lines.mean(axis=1), weights=weights), weights)
    return Regions([rule for rule, _ in leaves], gain / total, float(np.sqrt(gain / spread)))


def _principal_scores(about: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return lines about their mean in the few directions that hold nearly all their variance."""
    variances, directions = np.linalg.eigh((about.T * weights) @ about)
    return about @ directions[:, np.cumsum(variances) > _NEGLECTED * variances.sum()]


def _on_link_scale(
    context: PDContext,
    feature: Feature,
    grid: np.ndarray,
    lines: np.ndarray,
    movers: Sequence[Feature],
    rival_lines: np.ndarray | None,
) -> np.ndarray | None:
    """Return the lines as log-odds or logs, or None if the model has no such link.

    A probability at 0 or 1, or with too few digits left, gives NaN.
    """
    model = context.data.model
    outputs = model.outputs
    if outputs.measure != "probability":
        is_mean = model.adapter.link == "log" and outputs.measure == "prediction"
        return np.log(lines) if is_mean and lines.min() > 0 else None
    others = 1 - lines if rival_lines is None else rival_lines
    # A softmax is additive in the odds of a pair of classes.
    if outputs.classifies and len(outputs) > 2 and rival_lines is None:
        rival = replace(context, target=nearest_classes(context)[outputs.position(context.target)])
        others = np.vstack([part for _, part in lines_at(rival, feature, grid, movers)])
    known = np.minimum(lines, others) >= 1e-6
    if not known.all() and np.mean((lines == 0) | (others == 0)) > 0.5:
        return None  # These are votes, and no sigmoid's.
    return np.log(np.where(known, lines, np.nan) / np.where(known, others, 1))


def _gaps(lines: np.ndarray, weights: np.ndarray, members: Sequence[np.ndarray]) -> np.ndarray:
    """Return each group's curve less the overall one, starting from zero.

    They are added up from the lines' steps, which can skip unknown points.
    """
    steps = np.diff(lines, axis=1)
    known, sides = ~np.isnan(steps), np.array(members) * weights
    sums, totals = sides @ np.where(known, steps, 0), sides @ (1.0 * known)
    usual = sums.sum(axis=0) / np.maximum(totals.sum(axis=0), 1e-300)
    gaps = np.where(totals > 0, sums / np.maximum(totals, 1e-300) - usual, 0)
    return np.cumsum(np.pad(gaps, ((0, 0), (1, 0))), axis=1)


def _size(lines: np.ndarray, weights: np.ndarray, members: Sequence[np.ndarray]) -> float:
    """Return the groups' `Regions.size`."""
    apart = _gaps(lines, weights, members).var(axis=1)
    between = np.average(apart, weights=np.array(members) @ weights)
    return float(np.sqrt(between / np.nanvar(lines))) if between else 0.0


def _squares(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.einsum("ij,ij->i", values, values) @ weights)
