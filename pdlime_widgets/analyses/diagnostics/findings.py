"""Collects the few things about a model that are most worth a look, and words each of them.

Each search returns evidence, which is plain data. `Finding.of` turns a piece of evidence into a
finding, and all the wording is in this module. A new kind of finding needs its search, a line in
`find`, and a case in `Finding.of`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, assert_never

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.classes import must_name_output
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.collinearity import CollinearPair, find_collinear
from pdlime_widgets.analyses.diagnostics.leaks import Leak, find_leaks
from pdlime_widgets.analyses.diagnostics.regions import Regions, StrongSplit, find_strong_splits
from pdlime_widgets.analyses.diagnostics.weak_spots import Spot, WeakSpots
from pdlime_widgets.core.formatting import count_of, format_share, join_words
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.conditions import Range, Rule
from pdlime_widgets.data.table import Feature
from pdlime_widgets.models.mismatches import Mismatch

_MAX_OF_A_KIND = 2
_SPLIT_FEATURES = 20
_COLLINEAR_FEATURES = 200
"""How many of the most important features are searched for splits, and for collinear pairs."""

Evidence = Mismatch | Leak | Spot | StrongSplit | CollinearPair


@dataclass(frozen=True, eq=False)
class Finding:
    """One thing worth a look, made from a search's ``evidence``. Code never reads its sentence.

    ``number`` is its size, with a sign if it has a direction. The kind "twins" is a pair of
    collinear features. ``positions`` are a weak spot's rows, and ``target`` is the class that it is
    about. ``rules`` are those that the sentence quotes, so that a report can redact rare levels.
    """

    kind: Literal["empty column", "unseen level", "leak", "weak spot", "split", "twins"]
    sentence: str
    number: float
    features: tuple[Feature, ...]
    evidence: Evidence
    positions: np.ndarray | None = None
    rules: Sequence[Rule] = ()
    target: Any = None

    @classmethod
    def of(cls, context: PDContext, evidence: Evidence) -> "Finding":
        feature_at = context.table.feature_at
        match evidence:
            case Mismatch() as mismatch:
                features = tuple(map(feature_at, mismatch.columns))
                sentence = mismatch.notice.message
                return cls(mismatch.kind, sentence, mismatch.share, features, mismatch)
            case Leak() as leak:
                sentence = _leak_sentence(context, leak)
                return cls("leak", sentence, leak.score, (leak.feature,), leak, target=leak.target)
            case Spot() as spot:
                sentence, rules = _spot_sentence(context, spot), [spot.rule]
                features = tuple(map(feature_at, spot.rule.columns))
                return cls("weak spot", sentence, spot.error, features, spot, spot.positions, rules)
            case StrongSplit(one_class, feature, regions) as split:
                return cls(
                    "split",
                    split_sentence(one_class, feature.name, regions),
                    regions.explained,
                    split.features,
                    split,
                    rules=regions.rules,
                    target=one_class.target,
                )
            case CollinearPair() as pair:
                sentence = _collinear_sentence(pair)
                return cls("twins", sentence, pair.association, pair.features, pair)
            case _:
                assert_never(evidence)


def find(
    context: PDContext, ranked: Sequence[Feature], weak: WeakSpots | None
) -> Steps[list[Finding]]:
    """Search for every kind of finding.

    ``ranked`` lists the features, the most important first. ``weak`` is None if there is no y, and
    leaks are then not looked for either.
    """
    splits = yield from stage(find_strong_splits(context, ranked[:_SPLIT_FEATURES]), 0, 0.8)
    collinear = yield from stage(find_collinear(context, ranked[:_COLLINEAR_FEATURES]), 0.8, 0.9)
    leaks: list[Leak] = []
    spots: list[Spot] = []
    if weak is not None:
        leaks = yield from stage(find_leaks(context, weak.scored), 0.9, 1)
        # Any classifier errs most near its boundary, and its probabilities say so. Such a spot is
        # listed only if it is severe and the model has interactions.
        spots = [s for s in weak.spots if not s.foreseen or (splits and s.error > 3 * s.elsewhere)]
    evidence: list[Evidence] = [
        *context.data.mismatches.of_x(),  # These come first, as all the rest depend on the data.
        *leaks[:_MAX_OF_A_KIND],
        *spots[:_MAX_OF_A_KIND],
        *splits[:_MAX_OF_A_KIND],
        *collinear,
    ]
    return [Finding.of(context, each) for each in evidence]


def to_frame(findings: Sequence[Finding]) -> pd.DataFrame:
    rows = [(f.kind, f.sentence, f.number, tuple(x.key for x in f.features)) for f in findings]
    return pd.DataFrame(rows, columns=["kind", "sentence", "number", "features"])


def _leak_sentence(context: PDContext, leak: Leak) -> str:
    outputs, score = context.data.model.outputs, f"({leak.measure} {leak.score:.3f})"
    if leak.pattern == "all classes":
        claim = f"tells all the classes apart {score}"
    elif leak.pattern == "outcome":
        has_several = not outputs.classifies and len(outputs) > 1
        name = f" “{outputs.names[context.output]}”" if has_several else ""
        claim = f"predicts the outcome{name} almost perfectly {score}"
    else:
        name = outputs.names[outputs.position(leak.target)]
        manner = ", by whether it is missing" if leak.by_missing else ""
        claim = f"marks the class “{name}” almost perfectly{manner} {score}"
    return f"{leak.feature.name} alone {claim}. Is it known before the outcome, or is it a leak?"


def _spot_sentence(context: PDContext, spot: Spot) -> str:
    outputs, measure, rows = context.data.model.outputs, spot.measure, len(spot.positions)
    caution = ", so few that this is rough" if spot.small else ""
    sentence = (
        f"Where {spot.rule} ({count_of(rows, 'row')}{caution}), the {measure.name} is "
        f"{measure.format(spot.error)}, against {measure.format(spot.elsewhere)} elsewhere."
    )
    if spot.missed_classes:
        names = sorted(f"“{outputs.names[k]}”" for k in spot.missed_classes)
        return f"{sentence} The model most often misses {join_words(names)} there."
    if not outputs.classifies and len(outputs) > 1:
        return f"{sentence} This is for the {outputs.quantity(context.output)}."
    return sentence


def split_sentence(context: PDContext, subject: str, regions: Regions) -> str:
    """Say where a feature acts differently. ``subject`` is its name, or a pronoun for it."""
    outputs, rules = context.data.model.outputs, regions.rules
    on_output = f" on the {outputs.quantity(context.output)}" if must_name_output(outputs) else ""
    if len(rules) == 2:
        where = f"where {min(rules, key=_reading_effort)}"
    else:
        names = dict.fromkeys(c.column.name for rule in rules for _, c in rule.conditions)
        where = f"depending on {join_words(names)}"
    return (
        f"{subject} acts differently{on_output} {where}: "
        f"that explains {format_share(regions.explained)} of how its lines differ."
    )


def _reading_effort(rule: Rule) -> tuple[bool, bool, int]:
    """Rank the two sides of a split for quoting: prefer no negation, then "above", then brevity."""
    conditions = [condition for _, condition in rule.conditions]
    is_capped = any(isinstance(c, Range) and c.has_bounds and c.high < np.inf for c in conditions)
    return any(c.is_negated for c in conditions), is_capped, len(str(rule))


def _collinear_sentence(pair: CollinearPair) -> str:
    (a, b), number = pair.features, pair.association
    if pair.is_correlation:
        measure = f"rank correlation {number:.2f}"
    else:
        measure = f"each tells {format_share(number)} of the other"
    others = " They are not the only twins." if pair.has_others else ""
    return (
        f"{a.name} and {b.name} are twins ({measure}), so neither curve can be read alone.{others}"
    )
