"""Collects the few things about a model that are most worth a look.

Each search returns evidence, which is plain data, and `wording.py` puts that into words. A new kind
of finding needs its search, a field in `Survey`, and a case in `Finding.of`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, assert_never

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics import wording
from pdlime_widgets.analyses.diagnostics.collinearity import CollinearPair, find_collinear
from pdlime_widgets.analyses.diagnostics.leaks import Leak, find_leaks
from pdlime_widgets.analyses.diagnostics.observed import Scored
from pdlime_widgets.analyses.diagnostics.regions import StrongSplit, find_strong_splits
from pdlime_widgets.analyses.diagnostics.unhelpful import Unhelpful, find_unhelpful
from pdlime_widgets.analyses.diagnostics.weak_spots import Spot, WeakSpots
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.conditions import Rule
from pdlime_widgets.data.table import Feature
from pdlime_widgets.models.mismatches import Mismatch

_MAX_OF_A_KIND = 2
_SPLIT_FEATURES = 20
_COLLINEAR_FEATURES = 200
"""How many of the most important features are searched for splits, and for collinear pairs."""

Evidence = Mismatch | Leak | Spot | Unhelpful | StrongSplit | CollinearPair
Kind = Literal["empty column", "unseen level", "leak", "weak spot", "unhelpful", "split", "twins"]


@dataclass(frozen=True, eq=False)
class Finding:
    """One thing worth a look, made from the ``evidence`` of a search in a ``context``.

    Code never reads its words. ``number`` is its size, with a sign if it has a direction. The kind
    "twins" is a pair of collinear features. ``positions`` are a weak spot's rows, and ``target`` is
    the class that it is about. ``rules`` are those that it quotes, for a report to redact.
    """

    kind: Kind
    title: str
    sentence: str
    details: Sequence[str]
    number: float
    features: tuple[Feature, ...]
    evidence: Evidence
    context: PDContext
    positions: np.ndarray | None = None
    rules: Sequence[Rule] = ()
    target: Any = None

    @classmethod
    def of(cls, context: PDContext, evidence: Evidence) -> "Finding":
        def finding(
            kind: Kind, words: wording.Words, number: float, about: Sequence[Feature], **more: Any
        ) -> "Finding":
            return cls(kind, *words, number, tuple(about), evidence, context, **more)

        feature_at = context.table.feature_at
        match evidence:
            case Mismatch() as mismatch:
                features = list(map(feature_at, mismatch.columns))
                words = wording.of_mismatch(mismatch, features)
                return finding(mismatch.kind, words, mismatch.share, features)
            case Leak() as leak:
                words = wording.of_leak(context, leak)
                return finding("leak", words, leak.score, [leak.feature], target=leak.target)
            case Spot() as spot:
                words, features = (
                    wording.of_spot(context, spot),
                    list(map(feature_at, spot.rule.columns)),
                )
                rules = [each.rule for each in (spot, *spot.repeats)]
                return finding(
                    "weak spot", words, spot.error, features, positions=spot.positions, rules=rules
                )
            case Unhelpful() as unhelpful:
                words = wording.of_unhelpful(unhelpful)
                return finding("unhelpful", words, unhelpful.effect, [unhelpful.feature])
            case StrongSplit() as split:
                words, (rules, explained, *_) = wording.of_split(split), split.regions
                target = split.context.target
                return finding(
                    "split", words, explained, split.features, rules=rules, target=target
                )
            case CollinearPair() as pair:
                return finding("twins", wording.of_pair(pair), pair.association, pair.features)
            case _:
                assert_never(evidence)


class Survey(NamedTuple):
    """The results of every search but that for weak spots, which alone depends on the threshold."""

    context: PDContext
    leaks: list[Leak]
    unhelpful: list[Unhelpful]
    splits: list[StrongSplit]
    collinear: list[CollinearPair]

    @classmethod
    def of(
        cls, context: PDContext, effects: Mapping[Feature, float], scored: Scored | None
    ) -> Steps["Survey"]:
        """Search, given each feature's importance. ``scored`` is None if there is no y."""
        effects = dict(sorted(effects.items(), key=lambda pair: -pair[1]))
        ranked = list(effects)
        splits = yield from stage(find_strong_splits(context, ranked[:_SPLIT_FEATURES]), 0, 0.6)
        pairs = yield from stage(find_collinear(context, ranked[:_COLLINEAR_FEATURES]), 0.6, 0.7)
        if scored is None:
            return cls(context, [], [], splits, pairs)
        leaks = yield from stage(find_leaks(context, scored), 0.7, 0.8)
        unhelpful = yield from stage(find_unhelpful(context, effects, scored), 0.8, 1)
        # How an effect differs between groups is of no interest if the effect is noise.
        noise = {each.feature for each in unhelpful}
        splits = [split for split in splits if noise.isdisjoint(split.features)]
        return cls(context, leaks, unhelpful, splits, pairs)

    def findings(self, weak: WeakSpots | None) -> list[Finding]:
        """Return the most notable of these results and of the weak spots."""
        # Any classifier errs most near its boundary, and its probabilities say so. Such a spot is
        # listed only if it is severe and the model has interactions.
        spots = [
            spot
            for spot in (weak.spots if weak else ())
            if not spot.foreseen or (self.splits and spot.error > 3 * spot.elsewhere)
        ]
        evidence: list[Evidence] = [
            *self.context.data.mismatches.of_x(),  # First, as all the rest depend on the data.
            *self.leaks[:_MAX_OF_A_KIND],
            *spots[:_MAX_OF_A_KIND],
            *self.unhelpful[:_MAX_OF_A_KIND],
            *self.splits[:_MAX_OF_A_KIND],
            *self.collinear,
        ]
        return [Finding.of(self.context, each) for each in evidence]


def find(context: PDContext, effects: Mapping[Feature, float]) -> Steps[list[Finding]]:
    """Search for every kind of finding, given each feature's importance."""
    weak = yield from stage(WeakSpots.if_possible(context), 0, 0.3)
    survey = yield from stage(Survey.of(context, effects, weak.scored if weak else None), 0.3, 1)
    return survey.findings(weak)


def to_frame(findings: Sequence[Finding]) -> pd.DataFrame:
    rows = [(f.kind, f.sentence, f.number, tuple(x.key for x in f.features)) for f in findings]
    return pd.DataFrame(rows, columns=["kind", "sentence", "number", "features"])
