"""The checks that are laid over a curve: a split into groups, the outcomes, and reversals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.groups import Grouping, curve_set, grouping_by, read_by
from pdlime_widgets.analyses.diagnostics.conditions import Splitter
from pdlime_widgets.analyses.diagnostics.observed import Scored, observed
from pdlime_widgets.analyses.diagnostics.regions import NONE, Regions, find_regions, splitter_of
from pdlime_widgets.analyses.diagnostics.reversals import Reversals, read_directions, reversals
from pdlime_widgets.core.options import check_flag
from pdlime_widgets.core.progress import finish
from pdlime_widgets.data.features import Feature
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.ui.view import Changes

TRAITS = ("split_by", "monotone")
SETTINGS = {"regions": False, "observed": False}
_UNASKED = (300, 30_000_000)
"""The most columns and cells of X in which regions are looked for whenever a curve opens."""


@dataclass(frozen=True, eq=False)
class Checks:
    split_by: Feature | pd.Series | None = None
    labels: pd.Series | None = None  # The last from outside X: the menu goes on offering them.
    regions: bool = False
    observed: bool = False  # It hides a split while it lasts.
    monotone: Mapping[Feature, str] = field(default_factory=dict)
    curve: Curve | None = None  # What the results below are of.
    splitter: Splitter | None = None
    found: Regions | None = None
    grouping: Grouping | None = None
    split: CurveSet | None = None
    scored: tuple[Any, Scored] | None = None  # With the target and the model's version.
    outcomes: Observed | None = None
    reversed: Reversals | None = None

    @property
    def shown_split(self) -> CurveSet | None:
        return None if self.observed else self.split

    @property
    def offer(self) -> Regions:
        return self.found or NONE

    def values(self) -> dict[str, Any]:
        by = self.split_by
        return {
            "split_by": by.key if isinstance(by, Feature) else by,
            "monotone": {feature.key: way for feature, way in self.monotone.items()},
            **{name: getattr(self, name) for name in SETTINGS},
        }

    def changed(
        self, changes: Changes, context: PDContext, curve: Curve, movers: Sequence[Feature]
    ) -> "Checks":
        if curve is self.curve and changes.keys().isdisjoint([*TRAITS, *SETTINGS, "centred"]):
            return self
        new, table = self._with_choices(changes, context), context.table
        feature = table.feature(curve.feature)
        if curve is not self.curve:
            new = replace(new, curve=curve, found=None, split=None, outcomes=None)
        if new.split_by is not self.split_by or new.regions != self.regions:
            by = new.split_by
            new = replace(new, grouping=None if by is None else grouping_by(table, by), split=None)
        d, n = table.n_columns, table.n_rows
        if new.found is None and (new.regions or (d <= _UNASKED[0] and d * n <= _UNASKED[1])):
            splitter = new.splitter or splitter_of(context)
            found = find_regions(context, feature, curve, splitter, movers=movers)
            new = replace(new, splitter=splitter, found=found)
        if new.split is None and new.regions:
            new = replace(new, grouping=Grouping.of_rules(new.offer.rules, n))
        if new.split is None and new.grouping is not None:
            whole = replace(curve, notices=(*new.offer.notices * new.regions, *curve.notices))
            split = curve_set(context, feature, whole, new.grouping, ice=True, movers=movers)
            new = replace(new, split=split)
        if new.observed and new.outcomes is None:
            model, scored = (context.target, context.data.refits.version), new.scored
            if scored is None or scored[0] != model:
                scored = model, finish(Scored.of(context, "Observed"))
            outcomes = observed(context, table.column_of(feature), curve, scored[1])
            new = replace(new, scored=scored, outcomes=outcomes)
        way = new.monotone.get(feature)
        return replace(new, reversed=reversals(context, feature, curve, way) if way else None)

    def _with_choices(self, changes: Changes, context: PDContext) -> "Checks":
        """Of a split, rules and the outcomes, whichever is asked for last is shown."""
        new: dict[str, Any] = {}
        if "split_by" in changes:
            given = changes["split_by"]
            known = given is None or given is self.labels
            new["split_by"] = by = given if known else read_by(context.table, given)
            new |= {"regions": False} | ({} if by is None else {"observed": False})
            new["labels"] = by if isinstance(by, pd.Series) else self.labels
        if check_flag("regions", changes.get("regions", False)):
            new |= {"split_by": None, "observed": False}
        if changes.get("centred") is True:
            new["observed"] = False
        new |= {name: check_flag(name, changes[name]) for name in SETTINGS if name in changes}
        if "monotone" in changes:
            given = changes["monotone"]
            new["monotone"] = {} if given is None else read_directions(context.table, given)
        return replace(self, **new)
