"""Puts the evidence of each search into words, in the user's own features and classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdlime_widgets.analyses.dependence.classes import must_name_output
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.collinearity import CollinearPair
from pdlime_widgets.analyses.diagnostics.leaks import Leak
from pdlime_widgets.analyses.diagnostics.observed import BinnedOutcomes, Scored, clearest_miss
from pdlime_widgets.analyses.diagnostics.regions import Regions, StrongSplit
from pdlime_widgets.analyses.diagnostics.unhelpful import Unhelpful
from pdlime_widgets.analyses.diagnostics.weak_spots import ABSOLUTE_ERROR, Spot
from pdlime_widgets.core.formatting import count_of, format_number, format_share, list_a_few
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.table import Feature
from pdlime_widgets.models.mismatches import Mismatch
from pdlime_widgets.results import shapes
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.results.sentences import units_of

_NEGLIGIBLE = 0.02
_MINOR = 0.2
_CLEARLY_LESS = 0.7
"""These three are shares of a feature's largest effect in any group."""


class Words(NamedTuple):
    """A ``title`` for a list, a plain ``sentence``, and ``details`` in the method's own terms."""

    title: str
    sentence: str
    details: Sequence[str] = ()


def of_mismatch(mismatch: Mismatch, features: Sequence[Feature]) -> Words:
    names = list_a_few([feature.name for feature in features])
    problem = "No values in" if mismatch.kind == "empty column" else "Unknown values in"
    return Words(f"{problem} {names}", mismatch.notice.message)


def of_leak(context: PDContext, leak: Leak) -> Words:
    outputs, name = context.data.model.outputs, leak.feature.name
    if leak.pattern == "all classes":
        claim = "tells all the classes apart"
    elif leak.pattern == "outcome":
        has_several = not outputs.classifies and len(outputs) > 1
        which = f" “{outputs.names[context.output]}”" if has_several else ""
        claim = f"predicts the outcome{which} almost perfectly"
    else:
        manner = ", by whether it is missing" if leak.by_missing else ""
        marked = outputs.names[outputs.position(leak.target)]
        claim = f"marks the class “{marked}” almost perfectly{manner}"
    return Words(
        f"{name} may give the answer away",
        f"{name} alone {claim}. Check that it is known before the outcome is.",
        [f"This may be a leak. The {leak.measure} of this one feature is {leak.score:.3f}."],
    )


def of_spot(context: PDContext, spot: Spot) -> Words:
    outputs, measure, where = context.data.model.outputs, spot.measure, spot.rule.words
    error, elsewhere = measure.format(spot.error), measure.format(spot.elsewhere)
    subject = "the predictions"
    if not outputs.classifies and len(outputs) > 1:
        subject += f" for “{outputs.names[context.output]}”"
    if measure.is_rate:
        claim = f"the model is wrong {error} of the time, against {elsewhere} elsewhere"
    elif measure == ABSOLUTE_ERROR:
        claim = f"{subject} are off by {error} on average, against {elsewhere} elsewhere"
    else:
        claim = (
            f"{subject} are less accurate: their error is {error}, against {elsewhere} elsewhere"
        )
    rows = count_of(len(spot.positions), "row") + ", so few that this is rough" * spot.small
    details = [f"The rule is {spot.rule.label}, and the measure is the {measure.name}."]
    if not np.isnan(spot.held_out):
        held_out = measure.format(spot.held_out)
        details.append(f"In the rule's rows that the search did not see, it is {held_out}.")
    if spot.foreseen:
        details.append("The model is itself unsure about these rows.")
    for other in spot.repeats:
        of_other = f"{measure.format(other.error)} in {count_of(len(other.positions), 'row')}"
        details.append(f"The overlapping rule {other.rule.label} has {of_other}.")
    return Words(
        f"{'More mistakes' if measure.is_rate else 'Larger errors'} where {where}",
        f"Where {where} ({rows}), {claim}. {direction_sentence(context, spot)}",
        details,
    )


def direction_sentence(context: PDContext, spot: Spot) -> str:
    """Say which way a weak spot's errors go."""
    names, confusion = context.data.model.outputs.names, spot.confusion
    if confusion is None:
        way = (
            "both too high and too low" if spot.direction == "both" else f"mostly {spot.direction}"
        )
        return f"They are {way} there."
    if len(names) == 2 and spot.direction == "both":
        return "Its mistakes there go both ways."
    mistake = f"“{names[confusion.decided]}” when the truth is “{names[confusion.true]}”"
    return f"In {format_share(confusion.share)} of these mistakes, it says {mistake}."


def of_unhelpful(unhelpful: Unhelpful) -> Words:
    name, losses = unhelpful.feature.name, unhelpful.losses
    k, amount = losses.features.index(unhelpful.feature), unhelpful.units.amount(unhelpful.effect)
    rise, stderr = format_number(losses.importance[k], 2), format_number(losses.stderr[k], 2)
    return Words(
        f"{name} does not help",
        f"{name} moves a typical prediction by {amount}, but does not help: with its values "
        "shuffled, the model does about as well on these rows. Try fitting without it.",
        [
            f"Its permutation importance is {rise}, with a standard error of {stderr}.",
            "That is clearly less than a real effect of its size would have.",
        ],
    )


def of_split(split: StrongSplit) -> Words:
    feature, other = split.features
    rules, share = split.regions.rules, format_share(split.regions.explained)
    rows = count_of(len(split.context.rows), "row")
    details = [
        f"The groups are: {'; '.join(rule.label for rule in rules)}.",
        f"They explain {share} of how the centred ICE lines of {rows} differ.",
    ]
    sentence = split_sentence(split.context, feature.name, split.curve, split.regions)
    return Words(f"The effect of {feature.name} depends on {other.name}", sentence, details)


def split_sentence(context: PDContext, subject: str, curve: Curve, regions: Regions) -> str:
    """Say how a feature's effect differs between regions. ``subject`` is its name, or a pronoun."""
    rules, amount = regions.rules, units_of(curve).amount
    is_ordered, lines = curve.axis.kind != "category", np.array(regions.averages)
    lines = lines[:, curve.axis.order] if is_ordered else lines
    effects = np.ptp(lines, axis=1)
    order, largest = np.argsort(effects, kind="stable"), effects.max()
    outputs = context.data.model.outputs
    moved = (
        f"the {curve.quantity}"
        if outputs.classifies or must_name_output(outputs)
        else "the prediction"
    )

    signs = np.array([shapes.direction(line) for line in lines]) * (effects > _MINOR * largest)
    if is_ordered and signs.min() < 0 < signs.max():
        up, down = int((signs * effects).argmax()), int((signs * effects).argmin())
        return (
            f"{subject} raises {moved} by {amount(effects[up])} where {rules[up].words}, but "
            f"lowers it by {amount(effects[down])} where {rules[down].words}."
        )
    if effects.min() > _CLEARLY_LESS * largest:
        unlike = min(rules, key=lambda rule: len(rule.words))
        return (
            f"{subject} moves {moved} as much where {unlike.words} as elsewhere, but differently."
        )

    # Of three or more regions, the one that stands furthest apart is quoted.
    gaps = np.diff(effects[order])
    is_most = gaps[-1] >= gaps[0]
    quoted, others = (order[-1], effects[order[:-1]]) if is_most else (order[0], effects[order[1:]])
    where, there = rules[quoted].words, amount(effects[quoted])
    if is_most and others.max() <= _NEGLIGIBLE * largest:
        return f"{subject} matters only where {where}: there it moves {moved} by up to {there}."
    low, high = amount(others.min()), amount(others.max())
    elsewhere = high if low == high else f"{low.split()[0]} to {high}"
    return (
        f"{subject} matters {'most' if is_most else 'least'} where {where}: it moves {moved} by up "
        f"to {there} there, against {elsewhere} elsewhere."
    )


def of_pair(pair: CollinearPair) -> Words:
    (a, b), number = pair.features, pair.association
    measure = "rank correlation" if pair.is_correlation else "Goodman and Kruskal's λ"
    others = " They are not the only such pair." if pair.has_others else ""
    return Words(
        f"{a.name} and {b.name} say the same thing",
        f"{a.name} and {b.name} hold almost the same information, so the effect of one cannot be "
        f"told from that of the other.{others}",
        [f"They are collinear: their {measure} is {number:.2f}."],
    )


def calibration_sentence(groups: BinnedOutcomes, scored: Scored) -> str:
    """Say whether the predictions can be taken at face value."""
    if (k := clearest_miss(groups)) is None:
        return _no_miss(groups.small, "From low to high")
    predicted, observed = scored.units.distinct([groups.predicted[k], groups.observed[k]])
    way = "high" if groups.predicted[k] > groups.observed[k] else "low"
    return (
        f"Where the {scored.quantity} is about {predicted}, it is too {way}: the outcomes of those "
        f"rows average {observed}."
    )


def observed_sentence(bins: Observed) -> str:
    """Say where along a feature, if anywhere, the predictions miss the outcomes."""
    if (k := clearest_miss(bins)) is None:
        return _no_miss(bins.small, f"All along {bins.curve.axis.name}")
    units = Units.of(bins.quantity, bins.scale)
    predicted, observed = units.distinct([bins.predicted[k], bins.observed[k]])
    return (
        f"Where {bins.labels[k]}, the model predicts {predicted} on average, but the outcomes "
        f"average {observed}."
    )


def _no_miss(small: np.ndarray, where: str) -> str:
    if small.all():
        return "There are too few rows to say whether the predictions match the outcomes."
    return f"{where}, the predictions match the outcomes as closely as chance allows."
