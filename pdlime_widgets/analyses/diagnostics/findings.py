"""The few things about a model that are most worth a look, each as a sentence with its number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.classes import (
    class_contexts,
    class_curve_steps,
    covers_every_class,
    nearest_classes,
    needs_naming,
)
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.overview import quick_rows
from pdlime_widgets.analyses.dependence.partial_dependence import curve_steps
from pdlime_widgets.analyses.diagnostics.conditions import Rule, Splitter, bin_rows, searched_rows
from pdlime_widgets.analyses.diagnostics.leaks import Leak, find_leaks, rank_correlation
from pdlime_widgets.analyses.diagnostics.regions import Regions, find_regions
from pdlime_widgets.analyses.diagnostics.weak_spots import Spot, WeakSpots
from pdlime_widgets.core.formatting import count_of, format_share, join_words
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import sample_rows

_EACH = 2
"""The most findings of one kind."""

_SEARCHED_FEATURES = 20
_STRONG = (0.5, 0.15)
"""A split's share explained and its size; see `Regions`."""

_CLASS_LINES = 200_000
"""The most ICE lines, over rows, classes and features, to hold at once."""

_TWINS = 0.95
_PAIRED_FEATURES = 200


@dataclass(frozen=True, eq=False)
class Finding:
    """Its evidence lies in the ``features``, or in the rows at ``positions``.

    ``target`` is the class that it is about, if it is about one.
    """

    kind: Literal["empty column", "unseen level", "leak", "weak spot", "split", "twins"]
    sentence: str
    number: float
    features: tuple[Feature, ...]
    positions: np.ndarray | None = None
    rules: Sequence[Rule] = ()  # Those that the sentence quotes: a report hides their rare levels.
    target: Any = None


def find(
    context: PDContext, ranked: Sequence[Feature], weak: WeakSpots | None
) -> Steps[list[Finding]]:
    """``ranked`` has the most important features first. ``weak`` is None if there is no y."""
    splits = yield from stage(_splits(context, ranked[:_SEARCHED_FEATURES]), 0, 0.8)
    twins = yield from stage(_twins(context, ranked[:_PAIRED_FEATURES]), 0.8, 0.9)
    if weak is None:
        return _mismatches(context) + splits + twins
    leaks = yield from stage(find_leaks(context, weak.scored), 0.9, 1)
    # Any additive classifier errs most near its boundary, and says so itself.
    spots = [s for s in weak.spots if not s.foreseen or (splits and s.inside > 3 * s.elsewhere)]
    return [
        *_mismatches(context),
        *map(_leak_finding, leaks[:_EACH]),
        *(spot_finding(context, s, weak) for s in spots[:_EACH]),
        *splits,
        *twins,
    ]


def _mismatches(context: PDContext) -> list[Finding]:
    """These come first, as every other finding rests on the same data."""
    return [
        Finding(kind, notice.message, share, tuple(map(context.table.feature_at, columns)))
        for kind, columns, share, notice in context.data.mismatches.of_x()
    ]


def to_frame(found: Sequence[Finding]) -> pd.DataFrame:
    rows = [(f.kind, f.sentence, f.number, tuple(one.key for one in f.features)) for f in found]
    return pd.DataFrame(rows, columns=["kind", "sentence", "number", "features"])


def _features_of(context: PDContext, rule: Rule) -> tuple[Feature, ...]:
    return tuple(map(context.table.feature_at, rule.columns))


def spot_finding(context: PDContext, spot: Spot, weak: WeakSpots) -> Finding:
    errors = weak.errors
    rows = count_of(len(spot.positions), "row") + ", so few that this is rough" * spot.small
    sentence = (
        f"Where {spot.rule} ({rows}), the {errors.measure} is {errors.shown(spot.inside)}, "
        f"against {errors.shown(spot.elsewhere)} elsewhere.{_missed_classes(context, spot, weak)}"
    )
    features = _features_of(context, spot.rule)
    return Finding("weak spot", sentence, spot.inside, features, spot.positions, [spot.rule])


def _missed_classes(context: PDContext, spot: Spot, weak: WeakSpots) -> str:
    """Return a sentence that names the class or output behind a weak spot, if there are many."""
    outputs, scorer, scored = context.data.model.outputs, context.data.scorer, weak.scored
    if not outputs.classifies:
        return f" This is for the {scored.quantity}." * (len(outputs) > 1)
    if len(outputs) == 2 or scorer is None or scored.wrong is None:
        return ""
    missed = scored.wrong & spot.rule.holds(scored.rows)
    weights = np.bincount(scorer.truth[scored.rows[missed]].astype(np.intp), scored.weights[missed])
    names = sorted(f"“{outputs.names[k]}”" for k in np.flatnonzero(weights == weights.max()))
    return f" The model most often misses {join_words(names)} there."


def split_sentence(context: PDContext, subject: str, found: Regions) -> str:
    """A split holds for both of two classes. Among more, the sentence names its own."""
    outputs, on_what = context.data.model.outputs, ""
    if needs_naming(outputs):
        on_what = f" on the {outputs.quantity(outputs.position(context.target))}"
    names = dict.fromkeys(c.column.name for rule in found.rules for _, c in rule.conditions)
    where = f"where {min(found.rules, key=_plainness)}"
    where = where if len(found.rules) == 2 else f"depending on {join_words(names)}"
    share = format_share(found.explained)
    return (
        f"{subject} acts differently{on_what} {where}: "
        f"that explains {share} of how its lines differ."
    )


def _plainness(rule: Rule) -> tuple[bool, bool, int]:
    words = str(rule)
    return "!=" in words or " not in " in words, "<=" in words, len(words)


class _Split(NamedTuple):
    """A feature's regions, for the class that ``context`` targets."""

    context: PDContext
    feature: Feature
    regions: Regions
    mean_prediction: float

    @property
    def is_strong(self) -> bool:
        return self.regions.explained >= _STRONG[0] and self.regions.size >= _STRONG[1]

    @property
    def strength(self) -> tuple[float, float]:
        # Two classes often mirror each other, and rounding must not choose between them.
        return round(self.regions.size * self.regions.explained, 9), self.mean_prediction


def _splits(context: PDContext, features: Sequence[Feature]) -> Steps[list[Finding]]:
    """Return the strongest splits. A pair of features is listed once, for its strongest class."""
    most = min(searched_rows(context.table), _CLASS_LINES // len(class_contexts(context)))
    rows = sample_rows(quick_rows(context), most, context.data.seed)
    context = replace(context.in_steps(), rows=rows)
    splitter = yield from stage(Splitter.of(context.table, rows), 0, 0)
    search = _splits_of_every_class if covers_every_class(context) else _splits_of_target
    strong = [
        split for split in (yield from search(context, features, splitter)) if split.is_strong
    ]
    pairs: dict[frozenset[Feature], Finding] = {}
    for split in sorted(strong, key=lambda one: one.strength, reverse=True):
        both = split.feature, context.table.feature_at(split.regions.rules[0].columns[0])
        near = [{one, *context.data.partners(one)} for one in both]
        if not any(all(pair & side for side in near) for pair in pairs):
            sentence = split_sentence(split.context, split.feature.name, split.regions)
            pairs[frozenset(both)] = Finding(
                "split",
                sentence,
                split.regions.explained,
                both,
                rules=split.regions.rules,
                target=split.context.target,
            )
    return list(pairs.values())[:_EACH]


def _splits_of_target(
    context: PDContext, features: Sequence[Feature], splitter: Splitter
) -> Steps[list[_Split]]:
    steps, splits = curve_steps(context, dict.fromkeys(features), ice=True, quiet=True), []
    curves = yield from stage(steps, 0, 0.5)
    for k, (feature, curve) in enumerate(zip(features, curves, strict=True)):
        yield 0.5 + 0.5 * k / len(features)
        regions = find_regions(context, feature, curve, splitter)
        splits.append(_Split(context, feature, regions, float(curve.average.mean())))
    return splits


def _splits_of_every_class(
    context: PDContext, features: Sequence[Feature], splitter: Splitter
) -> Steps[list[_Split]]:
    """The lines of all the classes come from one pass, so only a few features' fit in memory."""
    contexts, nearest, splits = class_contexts(context), nearest_classes(context), []
    at_once = max(1, _CLASS_LINES // (len(context.rows) * len(contexts)))
    for part in slices(len(features), at_once):
        start, end = part.start / len(features), part.stop / len(features)
        steps = class_curve_steps(context, dict.fromkeys(features[part]), ice=True, quiet=True)
        curve_sets = yield from stage(steps, start, end)
        for feature, curve_set in zip(features[part], curve_sets, strict=True):
            for one_class, rival in zip(contexts, nearest, strict=True):
                yield end
                curve, rival_lines = curve_set.curves[one_class.target], curve_set.curves[rival].ice
                regions = find_regions(one_class, feature, curve, splitter, rival_lines=rival_lines)
                splits.append(_Split(one_class, feature, regions, float(curve.average.mean())))
    return splits


def _twins(context: PDContext, features: Sequence[Feature]) -> Steps[list[Finding]]:
    """Return one finding: the most important pair, and whether there are more.

    Only each feature's nearest partners are compared, so the pairs are not counted.
    """
    sample, pairs = context.data.relations.sample, {}
    for k, a in enumerate(features):
        for b in context.data.partners(a)[:3]:
            if (b, a) not in pairs:
                pairs[a, b] = _likeness(sample.column_of(a), sample.column_of(b))
        yield k / len(features)
    twins = [(pair, *found) for pair, found in pairs.items() if abs(found[0]) >= _TWINS]
    if not twins:
        return []
    (a, b), number, words = twins[0]
    sentence = f"{a.name} and {b.name} are twins ({words}), so neither curve can be read alone."
    sentence += " They are not the only twins." * (len(twins) > 1)
    return [Finding("twins", sentence, number, (a, b))]


def _likeness(a: Column, b: Column) -> tuple[float, str]:
    """Return Spearman's correlation; or, with a category, Goodman and Kruskal's lesser λ."""
    if "category" not in (a.kind, b.kind):
        known = ~np.isnan(a.axis + b.axis)
        number = rank_correlation(a.axis[known], b.axis[known]) if known.mean() > 0.5 else 0.0
        return number, f"rank correlation {number:.2f}"
    counts = pd.crosstab(*(bin_rows(c, np.arange(len(c.axis))) for c in (a, b))).to_numpy()
    number = min(
        (t.max(axis=1).sum() - t.sum(axis=0).max()) / max(t.sum() - t.sum(axis=0).max(), 1)
        for t in (counts, counts.T)
    )
    return float(number), f"each tells {format_share(number)} of the other"


def _leak_finding(leak: Leak) -> Finding:
    question = "Is it known before the outcome, or is it a leak?"
    sentence = f"{leak.feature.name} alone {leak.evidence}. {question}"
    return Finding("leak", sentence, leak.score, (leak.feature,), target=leak.target)
