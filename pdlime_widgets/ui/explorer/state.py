"""The Explorer's state: a curve, a row with its edits, a selection of rows, and the open tabs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from pandas import Series

from pdlime_widgets.analyses.cohorts.split import Split
from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.dependence.groups import read_by
from pdlime_widgets.analyses.diagnostics.subgroup import Contrast, contrasts
from pdlime_widgets.charts.dependence import InstanceLine
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_count, check_position, check_share, check_text
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.positions import read_chosen
from pdlime_widgets.data.table import Feature, Table, sample_rows
from pdlime_widgets.ui.curves.compared import ComparedCurves
from pdlime_widgets.ui.curves.state import ROWS, PDState
from pdlime_widgets.ui.explorer.counterfactuals import CounterfactualState
from pdlime_widgets.ui.instance_table import Cutoff, InstanceTable
from pdlime_widgets.ui.view import Changes
from pdlime_widgets.ui.weights.state import LimeState


@dataclass(frozen=True, eq=False, kw_only=True)
class ExplorerState:
    """Everything that the Explorer shows, apart from what its tabs compute in the background."""

    curves: PDState | ComparedCurves
    originals: tuple[LimeState, ...]  # Each model's explanation of the row as it is in X.
    limes: tuple[LimeState, ...]  # Of the row as edited. With no edit, they are the same objects.
    instance_table: InstanceTable
    counterfactuals: CounterfactualState | None = None  # None if several models are compared.
    edits: Mapping[Feature, Any] = field(default_factory=dict)  # The what-if changes to the row.
    # Those edits that the user made, the oldest first. The other edits followed from them.
    typed: Sequence[Feature] = ()
    selection: Sequence[int] = field(default_factory=list)
    contrasts: Sequence[Contrast] = ()  # How the selected rows differ from the others.
    # The curve, or each model's, averaged over the selected rows alone.
    selection_curve: Any = None
    own_line: InstanceLine | None = None  # The row's ICE line, which is drawn only for one model.
    view: str = ""  # The open top-level view.
    choices: Mapping[str, Any] = field(default_factory=dict)  # The views' and tabs' own settings.
    cohorts: Feature | Series | None = None  # What divides the rows in the Cohorts view.
    cohort_labels: Series | None = None  # The last that were given, which its menu still offers.
    # The probability from which the target class is the decision. With None, the model decides.
    threshold: float | None = None
    overview: str = ""  # The open tab of the feature list.
    overview_page: int = 0
    below: str = ""  # The open tab in the curve's place.
    find: str = ""  # What the feature list is searched for.
    find_field: str = ""  # What the row's fields are searched for.

    @property
    def cohorts_trait(self) -> Any:
        """The cohorts as the user would pass them: a feature's key, labels, or None."""
        return self.cohorts.key if isinstance(self.cohorts, Feature) else self.cohorts

    @property
    def table(self) -> Table:
        return self.curves.table

    @property
    def compared(self) -> ComparedModels | None:
        """The models, if there are several."""
        return self.curves.compared if isinstance(self.curves, ComparedCurves) else None

    @property
    def pd(self) -> PDState:
        """The state of the curve pane, for code that runs only if there is one model."""
        assert isinstance(self.curves, PDState)
        return self.curves

    @property
    def original(self) -> LimeState:
        """The first model's explanation of the row as it is in X."""
        return self.originals[0]

    @property
    def lime(self) -> LimeState:
        """The first model's explanation of the row as edited."""
        return self.limes[0]

    def original_value(self, feature: Feature) -> Any:
        return self.table.column_of(feature).value(self.original.instance)

    def value(self, feature: Feature) -> Any:
        """Return the row's value as edited."""
        if feature in self.edits:
            return self.edits[feature]
        if self.edits and self.table.derived and not self.compared:  # It may follow an edit.
            value = self.lime.item.container.cell(0, feature.position)
            return self.table.column_of(feature).check(value, strict=False)
        return self.original_value(feature)

    def changed(self, changes: Changes, progress: Progress) -> Self:
        """Return the state after the changes, reusing the results that still hold."""
        if self.counterfactuals:
            changes = {**self.counterfactuals.edits_after_locking(changes, self.edits), **changes}
        state = self._with_choices(changes)
        state = replace(state, curves=self.curves.changed(changes, progress))
        state = state.with_row(changes, progress)
        curves, lime = state.curves, state.lime
        is_new_curve = curves.curve is not self.curves.curve
        if is_new_curve or lime.result is not self.lime.result or not self.own_line:
            label = f"edited {lime.name}" if state.edits else lime.name
            lines = curves.own_lines([lime.item], [lime.result.prediction], [label])
            state = replace(state, own_line=lines[0] if lines else None)
        if is_new_curve or state.selection is not self.selection:
            state = state.with_selection_curve(progress)
        if not self.compared:
            state = replace(state, threshold=state.checked_threshold(changes, self))
        if state.selection and "selection" in changes:  # Old filters would hide the new selection.
            changes = {"search": "", "mistakes": False, **changes}
        table = self.instance_table.changed(
            changes, lime.output, lime.position, state.selection, state.cutoff
        )
        search = self.counterfactuals
        search = search and search.changed(changes, state.original, state.cutoff, progress)
        return replace(state, instance_table=table, counterfactuals=search)

    @property
    def own_threshold(self) -> float | None:
        """The threshold that the user gave with the model, if it is for the class on show."""
        model = self.original.instances.model
        is_for_shown = model.outputs.position(model.target) == self.original.output
        return model.threshold if is_for_shown else None

    @property
    def cutoff(self) -> Cutoff | None:
        """The threshold on screen, if it differs from the rule by which the model decides."""
        if self.threshold is None or self.threshold == self.own_threshold:
            return None
        return Cutoff(self.original.explained_output, self.threshold)

    def checked_threshold(self, changes: Changes, previous: Self) -> float | None:
        """Return the threshold after the changes. Another target class ends a moved one."""
        is_same_class = self.original.output == previous.original.output
        given = changes.get("threshold", self.threshold if is_same_class else None)
        if given is None or given is self.own_threshold:
            return self.own_threshold
        threshold, outputs = check_share("threshold", given), self.lime.instances.model.outputs
        is_probability = outputs.task == "classifier" and outputs.measure == "probability"
        if not is_probability and threshold != self.own_threshold:
            raise InputError(
                f"threshold is a probability of a class, but this screen shows a {outputs.task}'s "
                f"{outputs.measure}. Leave it as it is, or open a classifier's probabilities."
            )
        return threshold

    def predicted_class(self, lime: LimeState) -> str:
        """Return the name of the class that a row is given, at the threshold on screen."""
        if self.cutoff is None:
            return lime.predicted_class
        return lime.instances.model.outputs.names[int(self.cutoff.decide(lime.evidence.prediction))]

    def with_row(self, changes: Changes, progress: Progress) -> Self:
        """Return the state with each model's explanations. Another row starts with no edits."""
        previous = self.original.instance
        instance = check_position(changes.get("instance", previous), self.table.n_rows)
        edits = self.edits if instance == previous else {}
        if "edits" in changes:
            edits = _checked_edits(self.table, instance, changes["edits"])
        typed = self.typed if edits is self.edits else changes.get("typed", tuple(edits))

        originals, limes = [], []
        for k, target in enumerate(self.curves.model_targets):
            row_changes = {**changes, "instance": instance, "target": target}
            original = self.originals[k].changed(row_changes, progress)
            if not (model_edits := self._edits_by_column(k, edits)):
                lime = original
            elif edits is self.edits and original is self.originals[k]:
                lime = self.limes[k]
            else:
                row = original.explainer.data.table.edited(instance, model_edits)
                lime = original.changed({"item": row}, progress)
            originals.append(original)
            limes.append(lime)
        typed = typed if edits else ()
        return replace(
            self, originals=tuple(originals), limes=tuple(limes), edits=edits, typed=typed
        )

    def with_selection_curve(self, progress: Progress) -> Self:
        rows, weights = np.array(self.selection, dtype=int), self.table.weights
        if weights is not None:
            rows = rows[weights[rows] > 0]
        if not len(rows):
            return replace(self, selection_curve=None)
        rows = sample_rows(rows, ROWS, self.original.instances.seed)
        return replace(self, selection_curve=self.curves.averaged_over(rows, progress))

    def _edits_by_column(self, k: int, edits: Mapping[Feature, Any]) -> dict[int, Any]:
        """Return the edits that concern the kth model, by the position of its own column."""
        if self.compared is None:
            return {feature.position: value for feature, value in edits.items()}
        model = self.compared.models[k]
        return {
            own.position: value for f, value in edits.items() if (own := model.model_feature(f))
        }

    def _with_choices(self, changes: Changes) -> Self:
        """Apply the changes to the tabs, the searches and the selection."""
        shows_other_entries = "overview" in changes or "find" in changes
        page = changes.get("overview_page", 0 if shows_other_entries else self.overview_page)
        state = replace(
            self,
            view=changes.get("view", self.view),
            overview=changes.get("overview", self.overview),
            below=changes.get("below", self.below),
            find=check_text("find", changes.get("find", self.find)),
            find_field=check_text("find_field", changes.get("find_field", self.find_field)),
            overview_page=check_count("overview_page", page, least=0),
        )
        if "cohorts" in changes:
            by = changes["cohorts"]
            Split.read(self.table, by, "cohorts")  # This raises if they cannot be compared.
            by = by if by is None else read_by(self.table, by, "cohorts")
            labels = by if isinstance(by, Series) else self.cohort_labels
            state = replace(state, cohorts=by, cohort_labels=labels)
        if "selection" not in changes:
            return state
        table, given = self.table, [] if changes["selection"] is None else changes["selection"]
        selection = read_chosen("selection", given, table.n_rows, table.container.native)
        differences = []
        if selection and not self.compared:
            differences = contrasts(table, np.array(selection), self.original.instances.seed)
        return replace(state, selection=selection, contrasts=differences)


def _checked_edits(table: Table, row: int, edits: Any) -> dict[Feature, Any]:
    if edits is not None and not isinstance(edits, Mapping):
        raise InputError("edits must map each feature to its new value, such as {'age': 40}.")
    checked: dict[Feature, Any] = {}
    for key, value in (edits or {}).items():
        # Several one-hot columns may be edited, and each edit then starts from the one before.
        feature = table.feature(key)
        current = checked.get(feature, table.column_of(feature).value(row))
        checked[feature] = table.checked(key, value, current)
    return checked
