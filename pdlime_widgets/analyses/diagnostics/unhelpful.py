"""Finds features that move the predictions without making them any better.

Such a feature has a large partial dependence, and yet shuffling it does not raise the loss. On the
rows that a model was fitted to, even noise lowers the loss, so nothing is found there.
"""

from collections.abc import Mapping
from typing import NamedTuple

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.groups import ENOUGH_ROWS
from pdlime_widgets.analyses.dependence.permutation import LossImportance, loss_importance
from pdlime_widgets.analyses.diagnostics.observed import Scored
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.table import Feature

_MIN_SHARE_OF_LARGEST = 0.25
_MAX_CANDIDATES = 10


class Unhelpful(NamedTuple):
    """A feature that does not help, with the ``effects`` and ``losses`` of all that were tested."""

    feature: Feature
    effects: Mapping[Feature, float]
    units: Units
    losses: LossImportance

    @property
    def effect(self) -> float:
        """The standard deviation of its curve."""
        return self.effects[self.feature]


def find_unhelpful(
    context: PDContext, effects: Mapping[Feature, float], scored: Scored
) -> Steps[list[Unhelpful]]:
    """Test the features with the largest ``effects``, which must come first."""
    least = _MIN_SHARE_OF_LARGEST * max(effects.values(), default=0)
    candidates = [f for f, effect in effects.items() if effect >= least > 0][:_MAX_CANDIDATES]
    if not candidates or min(len(scored.rows), len(context.rows)) < ENOUGH_ROWS:
        return []
    losses = yield from loss_importance(context.in_steps(), candidates)
    return [
        Unhelpful(feature, {f: effects[f] for f in candidates}, scored.units, losses)
        for feature in candidates
        if losses.does_not_help(feature, effects[feature])
    ]
