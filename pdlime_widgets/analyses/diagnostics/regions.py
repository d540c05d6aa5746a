"""Finds regions: rules, such as ``age > 70``, under which a feature acts differently.

A small regression tree is grown on the centered ICE lines, after Herbinger, Bischl and Casalicchio
(AISTATS 2022). Its leaves are the regions. They are reported only if all of these hold:

1. Each split explains 1% of the lines' variance, and clearly more than its multiple-testing
   penalty. It leaves ten rows, and 0.5% of all, on each side.
2. Together the rules explain 35% of that variance, or up to 75% if their curves lie close together.
   Any fitted ensemble has small interactions that the data lacks.
3. The difference remains on the log-odds or log scale. A sigmoid alone makes the lines of an
   additive model differ.
4. If y is known, it shows some pattern beyond chance. Unless the rules explain 75%, y must also
   confirm the interaction itself.

`find_strong_splits` looks through many features for regions that are strong enough for a finding.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from pdlime_widgets.analyses.dependence.classes import (
    class_contexts,
    covers_every_class,
    nearest_classes,
)
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.groups import Grouping, curve_set
from pdlime_widgets.analyses.dependence.overview import quick_rows
from pdlime_widgets.analyses.dependence.partial_dependence import (
    curve_for_lines,
    curve_steps,
    curves,
    lines_at,
)
from pdlime_widgets.analyses.diagnostics.observed import predict_rows, why_no_outcomes
from pdlime_widgets.analyses.diagnostics.splitter import MIN_ROWS, Splitter, searched_rows
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.progress import Steps, finish, stage
from pdlime_widgets.data.conditions import Rule
from pdlime_widgets.data.table import Feature, sample_rows
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet

_MIN_ROW_SHARE = 0.005
_MIN_GAIN_SHARE = 0.01
_MIN_GAIN_OVER_PENALTY = 1.5
_MIN_GAIN_RATIO = 0.8
"""A column is not refined if its best split in bins gains less than this share of the best."""

_MIN_EXPLAINED_BY_SIZE = {0.0: 0.75, 0.1: 0.35}
"""The share of variance that regions of a given size must explain. It is interpolated between."""

_MIN_SIZE_ON_LINK_SCALE = 0.02
_EXPLAINED_WITHOUT_CONFIRMING = 0.75
_CONFIRMING_Z = 2.33
"""The z-score for a one-sided p-value of 0.01."""

_CONFIRMING_ROWS = 5_000
_MIN_ROWS_TO_JUDGE_NOISE = 100
_DROPPED_VARIANCE = 0.01
_MAX_CACHED_LINES = 100_000
_STRONG_EXPLAINED = 0.5
_STRONG_SIZE = 0.15
_MAX_LINES = 200_000
"""The most ICE lines to hold at once, over all rows, classes and features."""

_NOISE = with_advice(
    "weak_model",
    "The effect differs between groups, but the outcomes show no pattern, so that may be noise",
    "leave out y to see the groups",
)
_UNCONFIRMED = with_advice(
    "weak_model",
    "The effect differs a little between groups, but the outcomes do not, so that may be noise",
    "leave out y to see the groups",
)


class Regions(NamedTuple):
    """The rules under which a feature acts differently. Every row meets exactly one of them.

    They have ``explained`` this share of the centered lines' variance. ``size`` is the RMS gap
    between their centered curves and the overall one, in standard deviations of the predictions,
    and on the link scale if it is smaller there. ``averages`` has the curve under each rule.
    """

    rules: list[Rule]
    explained: float = 0.0
    size: float = 0.0
    notices: tuple[Notice, ...] = ()
    averages: Sequence[np.ndarray] = ()


NO_REGIONS = Regions([Rule()])


class RegionSearch:
    """Finds the regions of any feature for one engine, and caches what the searches share."""

    def __init__(self, context: PDContext) -> None:
        self._context, self._splitter = context, splitter_of(context)
        self._version: int | None = None
        self._cached_curves: dict[Feature, Curve] = {}

    def regions(self, feature: Feature, max_depth: int) -> CurveSet:
        """Return the feature's curve in each of its regions."""
        context, overall = self._context, self._curve(feature)
        regions = find_regions(context, feature, overall, self._splitter, max_depth)
        overall = replace(overall, notices=(*regions.notices, *overall.notices))
        grouping = Grouping.of_rules(regions.rules, context.table.n_rows)
        return curve_set(context, feature, overall, grouping)

    def _curve(self, feature: Feature) -> Curve:
        """Return the feature's curve. For trees, the second call computes all features' curves.

        One walk of the trees for all the features costs about as much as three single ones.
        """
        context, features = self._context, self._context.table.features
        if self._version != (version := context.data.refits.version):
            self._version, self._cached_curves = version, {}
        elif (
            not self._cached_curves
            and context.predictor().method == "trees"
            and len(context.rows) * len(features) <= _MAX_CACHED_LINES
        ):
            computed = curves(context, dict.fromkeys(features), ice=True)
            self._cached_curves = dict(zip(features, computed, strict=True))
        return self._cached_curves.get(feature) or curve_for_lines(context, feature)


def splitter_of(context: PDContext) -> Splitter:
    """Return a splitter over a sample of the context's rows. It serves every feature."""
    rows = sample_rows(context.rows, searched_rows(context.table), context.data.seed)
    return finish(Splitter.of(context.table, rows))


def find_regions(
    context: PDContext,
    feature: Feature,
    curve: Curve,
    splitter: Splitter,
    max_depth: int = 2,
    movers: Sequence[Feature] = (),
    other_class_lines: np.ndarray | None = None,
) -> Regions:
    """Return a feature's regions, or a single rule for all rows if it has none worth reporting.

    The curve must come from this context, and the splitter's rows must be among the context's.
    ``other_class_lines`` are those rows' lines for the class nearest to the target. They are
    computed here if they are needed and not given.
    """
    sample, lines = replace(context, rows=splitter.rows), curve.ice
    if lines is None:
        lines = np.vstack([block for _, block in lines_at(sample, feature, curve.grid, movers)])
    elif len(lines) > len(sample.rows):
        lines = lines[np.searchsorted(context.rows, sample.rows)]
    weights = sample.row_weights
    regions = _grow_tree(splitter, lines, weights, feature.position, max_depth)
    if not _explains_enough(regions):
        return NO_REGIONS

    linked = _on_link_scale(sample, feature, curve.grid, lines, movers, other_class_lines)
    members = [rule.holds(sample.rows) for rule in regions.rules]
    if linked is not None:
        regions = regions._replace(size=min(regions.size, _size(linked, weights, members)))
        if not _explains_enough(regions) or regions.size < _MIN_SIZE_ON_LINK_SCALE:
            return NO_REGIONS

    if _outcome_is_noise(sample, splitter, regions.rules):
        return NO_REGIONS._replace(notices=(_NOISE,))
    if regions.explained < _EXPLAINED_WITHOUT_CONFIRMING and not why_no_outcomes(context.data):
        gaps = _gaps(lines if linked is None else linked, weights, members)
        if not _is_confirmed(context, feature, curve, regions.rules, gaps, linked is not None):
            return NO_REGIONS._replace(notices=(_UNCONFIRMED,))
    return regions


def _grow_tree(
    splitter: Splitter, lines: np.ndarray, weights: np.ndarray, j: int, max_depth: int
) -> Regions:
    """Split the centered lines of column j greedily, on the other columns."""
    centered = lines - lines.mean(axis=1, keepdims=True)
    centered -= np.einsum("i,ij->j", weights, centered) / weights.sum()
    total = _sum_of_squares(centered, weights)
    if total <= 1e-13 * weights.sum() * float(np.einsum("ij,ij->", lines, lines)) / len(lines):
        return NO_REGIONS  # The lines are parallel, up to rounding.
    root, scores = np.flatnonzero(weights), _principal_scores(centered, weights)
    min_rows, min_gain = max(MIN_ROWS, round(_MIN_ROW_SHARE * len(root))), _MIN_GAIN_SHARE * total

    def leaves_of(rule: Rule, node: np.ndarray, depth: int) -> list[tuple[Rule, np.ndarray]]:
        if depth == max_depth:
            return [(rule, node)]
        splits = splitter.best(
            node, scores, weights, min_rows, exclude=j, min_gain_ratio=_MIN_GAIN_RATIO
        )
        if not splits or splits[0].gain < max(min_gain, _MIN_GAIN_OVER_PENALTY * splits[0].penalty):
            return [(rule, node)]
        column, condition = splits[0].j, splits[0].condition
        holds = condition.holds(splitter.rows[node])
        return [
            *leaves_of(rule.narrowed(column, condition), node[holds], depth + 1),
            *leaves_of(rule.narrowed(column, condition.opposite()), node[~holds], depth + 1),
        ]

    if len(leaves := leaves_of(Rule(), root, 0)) == 1:
        return NO_REGIONS
    sums = [(np.einsum("i,ij->j", weights[i], centered[i]), weights[i].sum()) for _, i in leaves]
    gain = min(total, float(sum(summed @ summed / weight for summed, weight in sums)))
    spread = _sum_of_squares(lines - np.average(lines.mean(axis=1), weights=weights), weights)
    rules, averages = (
        [r for r, _ in leaves],
        [np.average(lines[i], 0, weights[i]) for _, i in leaves],
    )
    return Regions(rules, gain / total, float(np.sqrt(gain / spread)), averages=averages)


def _sum_of_squares(lines: np.ndarray, weights: np.ndarray) -> float:
    return float(np.einsum("ij,ij->i", lines, lines) @ weights)


def _principal_scores(centered: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Reduce centered lines to the few principal components that hold 99% of their variance."""
    variances, directions = np.linalg.eigh((centered.T * weights) @ centered)
    return centered @ directions[:, np.cumsum(variances) > _DROPPED_VARIANCE * variances.sum()]


def _explains_enough(regions: Regions) -> bool:
    sizes, shares = zip(*_MIN_EXPLAINED_BY_SIZE.items(), strict=True)
    return bool(regions.explained >= np.interp(regions.size, sizes, shares))


def _on_link_scale(
    context: PDContext,
    feature: Feature,
    grid: np.ndarray,
    lines: np.ndarray,
    movers: Sequence[Feature],
    other_class_lines: np.ndarray | None,
) -> np.ndarray | None:
    """Return the lines as log-odds or logarithms, or None if the model has no such link.

    A probability too close to 0 or 1 for precise log-odds gives NaN.
    """
    model = context.data.model
    outputs = model.outputs
    if outputs.measure != "probability":
        has_log_link = model.adapter.link == "log" and outputs.measure == "prediction"
        return np.log(lines) if has_log_link and lines.min() > 0 else None
    others = 1 - lines if other_class_lines is None else other_class_lines
    # Under a softmax, it is the log-odds between two of the classes that are additive.
    if outputs.classifies and len(outputs) > 2 and other_class_lines is None:
        other_class = replace(context, target=nearest_classes(context)[context.output])
        others = np.vstack([block for _, block in lines_at(other_class, feature, grid, movers)])
    known = np.minimum(lines, others) >= 1e-6
    if not known.all() and np.mean((lines == 0) | (others == 0)) > 0.5:
        return None  # So many exact zeros come from votes, and not from a sigmoid.
    return np.log(np.where(known, lines, np.nan) / np.where(known, others, 1))


def _gaps(lines: np.ndarray, weights: np.ndarray, members: Sequence[np.ndarray]) -> np.ndarray:
    """Return each group's curve less the overall one, shifted to start at zero.

    The gaps are added up from the lines' steps, so that points which are NaN can be skipped.
    """
    steps = np.diff(lines, axis=1)
    known, group_weights = ~np.isnan(steps), np.array(members) * weights
    sums, totals = group_weights @ np.where(known, steps, 0), group_weights @ (1.0 * known)
    overall = sums.sum(axis=0) / np.maximum(totals.sum(axis=0), 1e-300)
    gaps = np.where(totals > 0, sums / np.maximum(totals, 1e-300) - overall, 0)
    return np.cumsum(np.pad(gaps, ((0, 0), (1, 0))), axis=1)


def _size(lines: np.ndarray, weights: np.ndarray, members: Sequence[np.ndarray]) -> float:
    """Return `Regions.size` for these groups of lines."""
    variances = _gaps(lines, weights, members).var(axis=1)
    between = np.average(variances, weights=np.array(members) @ weights)
    return float(np.sqrt(between / np.nanvar(lines))) if between else 0.0


def _outcome_is_noise(context: PDContext, splitter: Splitter, rules: Sequence[Rule]) -> bool:
    """Return whether y is known and no split explains it beyond chance, overall or in any region.

    The model's score cannot tell us this, as these may be the rows that it was fitted on.
    """
    if (scorer := context.data.scorer) is None:
        return False
    outputs, truth = context.data.model.outputs, scorer.truth[splitter.rows]
    k, weights = context.output, context.row_weights
    truth = truth if outputs.classifies else truth[:, k]
    known = ~np.isnan(truth) & (weights > 0)
    if known.sum() < _MIN_ROWS_TO_JUDGE_NOISE:
        return False
    values = 1.0 * (truth == k) if outputs.classifies else rankdata(np.nan_to_num(truth))
    for rule in (Rule(), *rules):
        node = np.flatnonzero(known & rule.holds(splitter.rows))
        splits = splitter.best(node, values[:, None], weights, MIN_ROWS)
        if any(split.gain > 2 * split.penalty for split in splits):
            return False
    return True


def _is_confirmed(
    context: PDContext,
    feature: Feature,
    curve: Curve,
    rules: Sequence[Rule],
    gaps: np.ndarray,
    on_link_scale: bool,
) -> bool:
    """Return whether the outcomes show the interaction that the rules describe.

    ``gaps`` says how far each rule's curve lies from the overall one. Each row's gap is taken out
    of its prediction. If the interaction is real, the residuals then follow the gaps. If the model
    has only learned noise, they do not.
    """
    data, outputs, k = context.data, context.data.model.outputs, context.output
    assert data.scorer is not None
    if outputs.measure not in ("prediction", "probability", "share"):
        return True  # A margin is not in the outcomes' units, so they cannot speak against it.
    truth = data.scorer.truth if outputs.classifies else data.scorer.truth[:, k]
    weights = np.ones(len(truth)) if context.weights is None else context.weights
    known = np.flatnonzero(~np.isnan(truth) & (weights > 0))
    rows = sample_rows(known, _CONFIRMING_ROWS, data.seed)
    if len(rows) < 2 * MIN_ROWS:
        return True
    truth, weights = 1.0 * (truth[rows] == k) if outputs.classifies else truth[rows], weights[rows]

    axis, values = curve.axis, context.table.column_of(feature).encoded[rows]
    on_curve = np.isin(values, axis.places) if axis.kind == "category" else ~np.isnan(values)
    ascending, row_gaps = np.argsort(axis.places), np.zeros(len(rows))
    for rule, gap in zip(rules, gaps, strict=True):
        if (inside := rule.holds(rows) & on_curve).any():
            at_rows = np.interp(values[inside], axis.places[ascending], gap[axis.order][ascending])
            row_gaps[inside] = at_rows - np.average(at_rows, weights=weights[inside])

    predicted = finish(predict_rows(data, rows))[0][:, k]
    if not on_link_scale:
        additive = predicted - row_gaps
    elif outputs.measure == "probability":
        additive = expit(logit(np.clip(predicted, 0, 1)) - row_gaps)
    else:
        additive = predicted * np.exp(-row_gaps)
    residuals = truth - additive - np.average(truth - additive, weights=weights)
    products = weights * row_gaps * residuals
    return bool(products.sum() > _CONFIRMING_Z * np.sqrt(products @ products))


class StrongSplit(NamedTuple):
    """A feature's regions, for the class that ``context`` has as its target."""

    context: PDContext
    feature: Feature
    regions: Regions
    curve: Curve

    @property
    def features(self) -> tuple[Feature, Feature]:
        """The feature, and the one that the rows are first split on."""
        return self.feature, self.context.table.feature_at(self.regions.rules[0].columns[0])

    @property
    def strength(self) -> tuple[float, float]:
        """The key that splits are ranked by."""
        # Two classes often mirror each other. The likelier one then wins, and not rounding error.
        return round(self.regions.size * self.regions.explained, 9), float(
            self.curve.average.mean()
        )

    def curves(self) -> CurveSet:
        """Return the feature's curve under each rule, over the rows that were searched."""
        grouping = Grouping.of_rules(self.regions.rules, self.context.table.n_rows)
        return curve_set(self.context, self.feature, self.curve, grouping)


def find_strong_splits(context: PDContext, features: Sequence[Feature]) -> Steps[list[StrongSplit]]:
    """Return the strong splits of these features, the strongest first.

    A pair of features is listed once, for its strongest class. A pair that only repeats a listed
    one, with related features standing in for the two, is left out.
    """
    n_rows = min(searched_rows(context.table), _MAX_LINES // len(class_contexts(context)))
    rows = sample_rows(quick_rows(context), n_rows, context.data.seed)
    context = replace(context.in_steps(), rows=rows)
    splitter = yield from stage(Splitter.of(context.table, rows), 0, 0)
    candidates = yield from _search_regions(context, features, splitter)
    strong = [
        split
        for split in candidates
        if split.regions.explained >= _STRONG_EXPLAINED and split.regions.size >= _STRONG_SIZE
    ]
    kept: list[StrongSplit] = []
    for split in sorted(strong, key=lambda split: split.strength, reverse=True):
        a, b = ({feature, *context.data.partners(feature)} for feature in split.features)
        if all(a.isdisjoint(other.features) or b.isdisjoint(other.features) for other in kept):
            kept.append(split)
    return kept


def _search_regions(
    context: PDContext, features: Sequence[Feature], splitter: Splitter
) -> Steps[list[StrongSplit]]:
    """Return the regions of each feature, for each class that the context covers."""
    contexts, every_class, splits = class_contexts(context), covers_every_class(context), []
    nearest = nearest_classes(context) if every_class else []
    # One pass gives the lines of all the classes, so only a few features fit in memory at once.
    for part in slices(len(features), max(1, _MAX_LINES // (len(context.rows) * len(contexts)))):
        start, end = part.start / len(features), part.stop / len(features)
        grids = dict.fromkeys(features[part])
        steps = curve_steps(context, grids, ice=True, quiet=True, every_output=every_class)
        computed = yield from stage(steps, start, (start + end) / 2)
        for feature, of_feature in zip(grids, slices(len(computed), len(contexts)), strict=True):
            by_class = dict(zip((c.target for c in contexts), computed[of_feature], strict=True))
            for k, (one_class, curve) in enumerate(zip(contexts, by_class.values(), strict=True)):
                yield (start + end + (end - start) * of_feature.start / len(computed)) / 2
                lines = by_class[nearest[k]].ice if every_class else None
                regions = find_regions(one_class, feature, curve, splitter, other_class_lines=lines)
                splits.append(StrongSplit(one_class, feature, regions, replace(curve, ice=None)))
    return splits
