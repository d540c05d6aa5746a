"""The state of the checks on a curve: a split into groups, observed outcomes, and reversals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.groups import Grouping, curve_set, grouping_by, read_by
from pdlime_widgets.analyses.diagnostics.observed import Scored, observed
from pdlime_widgets.analyses.diagnostics.regions import (
    NO_REGIONS,
    Regions,
    find_regions,
    splitter_of,
)
from pdlime_widgets.analyses.diagnostics.reversals import Reversals, read_directions, reversals
from pdlime_widgets.analyses.diagnostics.splitter import Splitter
from pdlime_widgets.core.options import check_flag
from pdlime_widgets.core.progress import finish
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.ui.view import Changes

CHECK_TRAITS = ("split_by", "monotone")
CHECK_SETTINGS = {"regions": False, "observed": False}

# In a table up to this size, every curve is searched for regions, so that a split can be offered.
_MOST_COLUMNS_TO_OFFER = 300
_MOST_CELLS_TO_OFFER = 30_000_000


@dataclass(frozen=True, eq=False)
class Checks:
    """Which checks the user has asked for, and their results for ``curve``."""

    # The feature, or the label of each row, that divides the rows into groups.
    split_by: Feature | pd.Series | None = None
    # The last labels from outside X that `split_by` was set to. The menu keeps offering them.
    last_labels: pd.Series | None = None
    # Whether the rows are instead split by the rules that best explain how their lines differ.
    regions: bool = False
    # Whether the real outcomes are drawn. They hide a split for as long as they are.
    observed: bool = False
    # The direction in which each row's line should go.
    monotone: Mapping[Feature, str] = field(default_factory=dict)
    curve: Curve | None = None
    splitter: Splitter | None = None
    best_regions: Regions | None = None  # The best rules, once they have been searched for.
    grouping: Grouping | None = None
    split: CurveSet | None = None
    # The target and the model's version, and then the real rows' predictions for them.
    scored: tuple[Any, Scored] | None = None
    outcomes: Observed | None = None
    reversals: Reversals | None = None

    @property
    def shown_split(self) -> CurveSet | None:
        return None if self.observed else self.split

    @property
    def offered_regions(self) -> Regions:
        """The best regions. If none were searched for, they explain nothing."""
        return self.best_regions or NO_REGIONS

    def values(self) -> dict[str, Any]:
        return {
            "split_by": self.split_by.key if isinstance(self.split_by, Feature) else self.split_by,
            "monotone": {feature.key: direction for feature, direction in self.monotone.items()},
            "regions": self.regions,
            "observed": self.observed,
        }

    def changed(
        self, changes: Changes, context: PDContext, curve: Curve, movers: Sequence[Feature]
    ) -> Self:
        """Return the checks on a curve after the changes, reusing the results that still hold."""
        relevant = [*CHECK_TRAITS, *CHECK_SETTINGS, "centred"]
        if curve is self.curve and changes.keys().isdisjoint(relevant):
            return self
        table = context.table
        new, feature = self._with_choices(changes, table), table.feature(curve.feature)
        if curve is not self.curve:
            new = replace(new, curve=curve, best_regions=None, split=None, outcomes=None)
        if new.split_by is not self.split_by or new.regions != self.regions:
            grouping = None if new.split_by is None else grouping_by(table, new.split_by)
            new = replace(new, grouping=grouping, split=None)

        if new.best_regions is None and (new.regions or _is_quick_to_search(table)):
            splitter = new.splitter or splitter_of(context)
            best_regions = find_regions(context, feature, curve, splitter, movers=movers)
            new = replace(new, splitter=splitter, best_regions=best_regions)
        if new.split is None and new.regions:
            new = replace(new, grouping=Grouping.of_rules(new.offered_regions.rules, table.n_rows))
        if new.split is None and new.grouping is not None:
            search_notices = new.offered_regions.notices if new.regions else ()
            overall = replace(curve, notices=(*search_notices, *curve.notices))
            split = curve_set(context, feature, overall, new.grouping, ice=True, movers=movers)
            new = replace(new, split=split)

        if new.observed and new.outcomes is None:
            model, scored = (context.target, context.data.refits.version), new.scored
            if scored is None or scored[0] != model:
                scored = model, finish(Scored.of(context, "Observed"))
            outcomes = observed(context, table.column_of(feature), curve, scored[1])
            new = replace(new, scored=scored, outcomes=outcomes)

        if direction := new.monotone.get(feature):
            wrong_way = reversals(context, feature, curve, direction, movers=movers)
            return replace(new, reversals=wrong_way)
        return replace(new, reversals=None)

    def _with_choices(self, changes: Changes, table: Table) -> Self:
        """Check the user's choices. Of a split, regions and outcomes, the latest choice wins."""
        choices: dict[str, Any] = {}
        if "split_by" in changes:
            split_by = changes["split_by"]
            if split_by is not None and split_by is not self.last_labels:
                split_by = read_by(table, split_by, "split_by")
            choices |= {"split_by": split_by, "regions": False}
            if split_by is not None:
                choices["observed"] = False
            if isinstance(split_by, pd.Series):
                choices["last_labels"] = split_by
        if check_flag("regions", changes.get("regions", False)):
            choices |= {"split_by": None, "observed": False}
        if changes.get("centred") is True:
            choices["observed"] = False
        choices |= {k: check_flag(k, changes[k]) for k in CHECK_SETTINGS if k in changes}
        if "monotone" in changes:
            directions = changes["monotone"]
            choices["monotone"] = {} if directions is None else read_directions(table, directions)
        return replace(self, **choices)


def _is_quick_to_search(table: Table) -> bool:
    n_cells = table.n_columns * table.n_rows
    return table.n_columns <= _MOST_COLUMNS_TO_OFFER and n_cells <= _MOST_CELLS_TO_OFFER
