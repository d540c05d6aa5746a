"""The few things about a model that are most worth a look, each as a sentence with its number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pdlime_widgets.core.column import Column
from pdlime_widgets.core.features import Feature
from pdlime_widgets.core.formatting import count_of, format_share, join_words
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.core.scoring import auc
from pdlime_widgets.core.table import sample_rows
from pdlime_widgets.dependence.context import PDContext
from pdlime_widgets.dependence.overview import quick_rows
from pdlime_widgets.dependence.partial_dependence import curve_steps
from pdlime_widgets.dependence.regions import Regions, find_regions
from pdlime_widgets.dependence.rules import (
    FEWEST_ROWS,
    Rule,
    Splitter,
    bin_rows,
    searchable,
    searched_rows,
)
from pdlime_widgets.dependence.weak_spots import Errors, Spot, WeakSpots

_EACH = 2
"""The most findings of one kind."""

_SEARCHED_FEATURES = 20
_STRONG = (0.5, 0.15)
"""A split's share explained and its size; see `Regions`."""

_TWINS = 0.95
_PAIRED_FEATURES = 200
_LEAK = 0.98
_LEAK_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class Finding:
    """Its evidence lies in the ``features``, or in the rows at ``positions``."""

    kind: Literal["leak", "weak spot", "split", "twins"]
    sentence: str
    number: float
    features: tuple[Feature, ...]
    positions: np.ndarray | None = None


def find(
    context: PDContext, ranked: Sequence[Feature], weak: WeakSpots | None
) -> Steps[list[Finding]]:
    """``ranked`` has the most important features first. ``weak`` is None if there is no y."""
    splits = yield from stage(_splits(context, ranked[:_SEARCHED_FEATURES]), 0, 0.8)
    twins = yield from stage(_twins(context, ranked[:_PAIRED_FEATURES]), 0.8, 0.9)
    if weak is None:
        return splits + twins
    leaks = yield from stage(_leaks(context, weak), 0.9, 1)
    # Any additive classifier errs most near its boundary, and says so itself.
    spots = [s for s in weak.spots if not s.foreseen or (splits and s.inside > 3 * s.elsewhere)]
    return [
        *leaks,
        *(spot_finding(context, s, weak.errors) for s in spots[:_EACH]),
        *splits,
        *twins,
    ]


def to_frame(found: Sequence[Finding]) -> pd.DataFrame:
    rows = [(f.kind, f.sentence, f.number, tuple(one.key for one in f.features)) for f in found]
    return pd.DataFrame(rows, columns=["kind", "sentence", "number", "features"])


def _features_of(context: PDContext, rule: Rule) -> tuple[Feature, ...]:
    return tuple(map(context.table.feature_at, rule.columns))


def spot_finding(context: PDContext, spot: Spot, errors: Errors) -> Finding:
    rows = count_of(len(spot.positions), "row") + ", so few that this is rough" * spot.small
    sentence = (
        f"Where {spot.rule} ({rows}), the {errors.measure} is {errors.shown(spot.inside)}, "
        f"against {errors.shown(spot.elsewhere)} elsewhere."
    )
    features = _features_of(context, spot.rule)
    return Finding("weak spot", sentence, spot.inside, features, spot.positions)


def split_sentence(subject: str, found: Regions) -> str:
    names = dict.fromkeys(c.column.name for rule in found.rules for _, c in rule.conditions)
    where = f"where {min(found.rules, key=_plainness)}"
    where = where if len(found.rules) == 2 else f"depending on {join_words(names)}"
    share = format_share(found.explained)
    return f"{subject} acts differently {where}: that explains {share} of how its lines differ."


def _plainness(rule: Rule) -> tuple[bool, bool, int]:
    words = str(rule)
    return "!=" in words or " not in " in words, "<=" in words, len(words)


def _splits(context: PDContext, features: Sequence[Feature]) -> Steps[list[Finding]]:
    rows = sample_rows(quick_rows(context), searched_rows(context.table), context.data.seed)
    context, strong = replace(context.in_steps(), rows=rows), []
    splitter = yield from stage(Splitter.of(context.table, rows), 0, 0)
    steps = curve_steps(context, dict.fromkeys(features), ice=True, quiet=True)
    curves = yield from stage(steps, 0, 0.5)
    for k, (feature, curve) in enumerate(zip(features, curves, strict=True)):
        yield 0.5 + 0.5 * k / len(features)
        found = find_regions(context, feature, curve, splitter)
        if found.explained >= _STRONG[0] and found.size >= _STRONG[1]:
            strong.append((feature, found))
    pairs: dict[frozenset[Feature], Finding] = {}
    for feature, found in sorted(strong, key=lambda one: -one[1].size * one[1].explained):
        both = feature, context.table.feature_at(found.rules[0].columns[0])
        near = [{one, *context.data.partners(one)} for one in both]
        if not any(all(pair & side for side in near) for pair in pairs):
            sentence = split_sentence(feature.name, found)
            pairs[frozenset(both)] = Finding("split", sentence, found.explained, both)
    return list(pairs.values())[:_EACH]


def _twins(context: PDContext, features: Sequence[Feature]) -> Steps[list[Finding]]:
    """Return one finding: the most important pair, and how many more there are."""
    sample, pairs = context.data.relations.sample, {}
    for k, a in enumerate(features):
        for b in context.data.partners(a)[:3]:
            if (b, a) not in pairs:
                pairs[a, b] = _likeness(sample.column_of(a), sample.column_of(b))
        yield k / len(features)
    twins = [(pair, *found) for pair, found in pairs.items() if abs(found[0]) >= _TWINS]
    if not twins:
        return []
    ((a, b), number, words), more = twins[0], len(twins) - 1
    sentence = f"{a.name} and {b.name} are twins ({words}), so neither curve can be read alone."
    sentence += f" So {'is' if more == 1 else 'are'} {count_of(more, 'more pair')}." * bool(more)
    return [Finding("twins", sentence, number, (a, b))]


def _likeness(a: Column, b: Column) -> tuple[float, str]:
    """Return Spearman's correlation; or, with a category, Goodman and Kruskal's lesser λ."""
    if "category" not in (a.kind, b.kind):
        known = ~np.isnan(a.axis + b.axis)
        number = _rank_correlation(a.axis[known], b.axis[known]) if known.mean() > 0.5 else 0.0
        return number, f"rank correlation {number:.2f}"
    counts = pd.crosstab(*(bin_rows(c, np.arange(len(c.axis))) for c in (a, b))).to_numpy()
    number = min(
        (t.max(axis=1).sum() - t.sum(axis=0).max()) / max(t.sum() - t.sum(axis=0).max(), 1)
        for t in (counts, counts.T)
    )
    return float(number), f"each tells {format_share(number)} of the other"


def _rank_correlation(a: np.ndarray, b: np.ndarray) -> float:
    varies = len(a) > 2 * FEWEST_ROWS and a.min() < a.max() and b.min() < b.max()
    return float(np.corrcoef(rankdata(a), rankdata(b))[0, 1]) if varies else 0.0


def _leaks(context: PDContext, weak: WeakSpots) -> Steps[list[Finding]]:
    table, scored, found = context.table, weak.scored, []
    at = sample_rows(len(scored.rows), min(_LEAK_ROWS, searched_rows(table)), context.data.seed)
    rows, truth, weights = scored.rows[at], scored.truth[at], scored.weights[at]
    is_class = bool(np.isin(truth, (0, 1)).all())
    usual = np.unique(truth, return_counts=True)[1].max()
    if len(truth) - usual < FEWEST_ROWS or len(truth) < 4 * FEWEST_ROWS:
        return []
    ranks, columns = rankdata(truth), searchable(table, rows)
    for k, j in enumerate(columns):
        column = table.column(j)
        guesses = [_left_out_means(bin_rows(column, rows), ranks, weights)]
        if column.kind != "category" and not np.isnan(places := column.axis[rows]).any():
            guesses += [places, -places]
        if is_class:
            number = max(auc(guess, truth == 1, weights) for guess in guesses)
        else:
            number = max(max(_rank_correlation(guess, ranks), 0) ** 2 for guess in guesses[:3])
        if number >= _LEAK:
            measure = f"{'AUC' if is_class else 'R² of ranks'} {number:.3f}"
            sentence = (
                f"{column.name} alone predicts the outcome almost perfectly ({measure}). "
                "Is it known before the outcome, or is it a leak?"
            )
            found.append(Finding("leak", sentence, number, (table.feature_at(j),)))
        if k % 10 == 9:
            yield k / len(columns)
    return sorted(found, key=lambda finding: -finding.number)[:_EACH]


def _left_out_means(bins: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Guess each row from the others in its bin, so that an identifier predicts nothing."""
    total, weight = (np.bincount(bins, v)[bins] - v for v in (weights * values, weights))
    prior = 1e-3 * weights.mean()
    return (total + prior * np.average(values, weights=weights)) / (weight + prior)
