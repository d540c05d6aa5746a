"""Searches many features, and every class, for the regions that are strong enough for a finding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pdlime_widgets.analyses.dependence.classes import (
    class_contexts,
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
    candidates = yield from _search_regions(context, features, splitter)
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
        curves = yield from stage(steps, start, (start + end) / 2)
        for feature, of_feature in zip(grids, slices(len(curves), len(contexts)), strict=True):
            by_class = dict(zip((c.target for c in contexts), curves[of_feature], strict=True))
            for k, (one_class, curve) in enumerate(zip(contexts, by_class.values(), strict=True)):
                yield (start + end + (end - start) * of_feature.start / len(curves)) / 2
                lines = by_class[nearest[k]].ice if every_class else None
                regions = find_regions(one_class, feature, curve, splitter, other_class_lines=lines)
                splits.append(StrongSplit(one_class, feature, regions, float(curve.average.mean())))
    return splits
