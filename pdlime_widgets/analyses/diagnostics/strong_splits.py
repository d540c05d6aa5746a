"""Searches many features, and every class, for the regions that are strong enough for a finding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pdlime_widgets.analyses.dependence.classes import (
    class_contexts,
    class_curve_steps,
    covers_every_class,
    nearest_classes,
)
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.overview import quick_rows
from pdlime_widgets.analyses.dependence.partial_dependence import curve_steps
from pdlime_widgets.analyses.diagnostics.regions import Regions, find_regions
from pdlime_widgets.analyses.diagnostics.splitter import Splitter, searched_rows
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import sample_rows

_MIN_EXPLAINED = 0.5
_MIN_SIZE = 0.15
_MAX_LINES = 200_000
"""The most ICE lines to hold at once, over all rows, classes and features."""


class StrongSplit(NamedTuple):
    """A feature's regions, for the class that ``context`` has as its target."""

    context: PDContext
    feature: Feature
    regions: Regions
    mean_prediction: float

    @property
    def features(self) -> tuple[Feature, Feature]:
        """The feature, and the one that the rows are first split on."""
        return self.feature, self.context.table.feature_at(self.regions.rules[0].columns[0])

    @property
    def strength(self) -> tuple[float, float]:
        """The key that splits are ranked by."""
        # Two classes often mirror each other. The likelier one then wins, and not rounding error.
        return round(self.regions.size * self.regions.explained, 9), self.mean_prediction


def find_strong_splits(context: PDContext, features: Sequence[Feature]) -> Steps[list[StrongSplit]]:
    """Return the strong splits of these features, the strongest first.

    A pair of features is listed once, for its strongest class. A pair that only repeats a listed
    one, with related features standing in for the two, is left out.
    """
    n_rows = min(searched_rows(context.table), _MAX_LINES // len(class_contexts(context)))
    rows = sample_rows(quick_rows(context), n_rows, context.data.seed)
    context = replace(context.in_steps(), rows=rows)
    splitter = yield from stage(Splitter.of(context.table, rows), 0, 0)
    search = _search_every_class if covers_every_class(context) else _search_target
    candidates = yield from search(context, features, splitter)
    strong = [
        split
        for split in candidates
        if split.regions.explained >= _MIN_EXPLAINED and split.regions.size >= _MIN_SIZE
    ]
    kept: list[StrongSplit] = []
    for split in sorted(strong, key=lambda split: split.strength, reverse=True):
        a, b = ({feature, *context.data.partners(feature)} for feature in split.features)
        if all(a.isdisjoint(other.features) or b.isdisjoint(other.features) for other in kept):
            kept.append(split)
    return kept


def _search_target(
    context: PDContext, features: Sequence[Feature], splitter: Splitter
) -> Steps[list[StrongSplit]]:
    steps, splits = curve_steps(context, dict.fromkeys(features), ice=True, quiet=True), []
    curves = yield from stage(steps, 0, 0.5)
    for k, (feature, curve) in enumerate(zip(features, curves, strict=True)):
        yield 0.5 + 0.5 * k / len(features)
        regions = find_regions(context, feature, curve, splitter)
        splits.append(StrongSplit(context, feature, regions, float(curve.average.mean())))
    return splits


def _search_every_class(
    context: PDContext, features: Sequence[Feature], splitter: Splitter
) -> Steps[list[StrongSplit]]:
    contexts, nearest, splits = class_contexts(context), nearest_classes(context), []
    # One pass gives the lines of all the classes, so only a few features fit in memory at once.
    at_once = max(1, _MAX_LINES // (len(context.rows) * len(contexts)))
    for part in slices(len(features), at_once):
        start, end = part.start / len(features), part.stop / len(features)
        steps = class_curve_steps(context, dict.fromkeys(features[part]), ice=True, quiet=True)
        curve_sets = yield from stage(steps, start, end)
        for feature, curve_set in zip(features[part], curve_sets, strict=True):
            for one_class, other_class in zip(contexts, nearest, strict=True):
                yield end
                curve, lines = curve_set.curves[one_class.target], curve_set.curves[other_class].ice
                regions = find_regions(one_class, feature, curve, splitter, other_class_lines=lines)
                splits.append(StrongSplit(one_class, feature, regions, float(curve.average.mean())))
    return splits
