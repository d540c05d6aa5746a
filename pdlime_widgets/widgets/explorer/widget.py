"""One linked view of a model."""

from collections.abc import Mapping
from html import escape
from typing import Any

from pdlime_widgets.core.formatting import count_of, format_value
from pdlime_widgets.core.options import check_position
from pdlime_widgets.dependence.context import PDContext
from pdlime_widgets.lime.tabular import TabularLime
from pdlime_widgets.report.page import Report
from pdlime_widgets.views import blocks
from pdlime_widgets.views.weights import weights_block
from pdlime_widgets.widgets.base import Field, LiveWidget
from pdlime_widgets.widgets.dependence.export import add_charts
from pdlime_widgets.widgets.dependence.state import ROWS, PDState
from pdlime_widgets.widgets.dependence.widget import dependence_picture
from pdlime_widgets.widgets.explorer.screen import ExplorerScreen
from pdlime_widgets.widgets.explorer.state import ExplorerState
from pdlime_widgets.widgets.explorer.whatif import describe_edits
from pdlime_widgets.widgets.lime.base import explanation_picture
from pdlime_widgets.widgets.lime.export import add_explanations, explained, new_report
from pdlime_widgets.widgets.lime.grouping import columns_of
from pdlime_widgets.widgets.lime.state import LimeState
from pdlime_widgets.widgets.lime.table_source import TableSource


def explore(model: Any, X: Any, y: Any = None, **options: Any) -> "Explorer":
    """Open one linked view of a model: what drives it, why it said that, and what would change it.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of rows to numbers
    X : pandas or Polars frame, array or sparse matrix, exactly as the model takes it
    y : array of shape (rows,), optional
        The true labels, with which mistakes can be listed and the model scored.
    **options
        Passed to `Explorer`.
    """
    return Explorer(model, X, y, **options)


class Explorer(LiveWidget[ExplorerState]):
    """Every feature's curve, any row's weights and what-if edits, linked by one selection.

    Parameters
    ----------
    model, X, y
        As for `explore`.
    feature, value, instance, selection, edits : optional
        The traits' first values. By default, the feature with the instance's largest weight.
    n_features : int or None
    move_with : "auto" or list of features, optional
    max_rows : int or None
        How many rows the curves average.
    **options
        Any others of `PartialDependence` and `TabularLime`.

    Attributes
    ----------
    feature, value, instance, target, selection, edits
        Traits to set and observe. Choosing another instance drops the edits.
    prediction : float
    curve : Curve
    explanation : Explanation
        Read-only traits. The prediction and the explanation are of the instance as edited.
    """

    feature = Field(help="The feature whose curve is open.")
    value = Field(help="Where the slider stands.")
    instance = Field(help="The position of the selected row.")
    target = Field(help="The class or output, for every part of the view.")
    selection = Field(help="The positions of a subgroup; empty for none.")
    edits = Field(help="What-if: feature → the instance's new value.")
    prediction = Field(read_only=True, help="The model's output for the instance as edited.")
    curve = Field(read_only=True, help="The open Curve.")
    explanation = Field(read_only=True, help="The Explanation of the instance as edited.")

    def __init__(
        self,
        model: Any,
        X: Any,
        y: Any = None,
        *,
        feature: Any = None,
        value: Any = None,
        instance: int = 0,
        selection: Any = None,
        edits: Mapping[Any, Any] | None = None,
        n_features: int | None = 10,
        move_with: Any = None,
        max_rows: int | None = ROWS,
        **options: Any,
    ) -> None:
        sample_weight = options.pop("sample_weight", None)
        lime = TabularLime(model, X, y=y, **options).explainer
        # The curves share the columns, the score and the trees that the weights have read.
        study = PDContext.of(
            lime.data,
            lime.route,
            sample_weight=sample_weight,
            max_rows=max_rows,
            target=lime.target,
            n_jobs=lime.n_jobs,
            progress=lime.progress,
        )
        source, table = TableSource(lime.data), study.table
        row = LimeState.first(lime, source, check_position(instance, len(source)), n_features)
        if feature is None:
            feature = table.keys[columns_of(row)[row.result.features[0]][0]]
        curve = PDState.first(study, feature=feature, value=value, move_with=move_with)
        given = {"selection": selection, "edits": edits}
        changes = {name: value for name, value in given.items() if value is not None}
        state = ExplorerState.first(curve, row.changed({"target": curve.target}, False))
        super().__init__(state.changed(changes, lime.progress, recheck=False))
        self._open(lambda: ExplorerScreen(self))

    def _advance(self, state: ExplorerState, changes: Mapping[str, Any]) -> ExplorerState:
        return state.changed(changes, self._progress, recheck=self._model_may_have_changed)

    def _picture(self) -> str:
        state, found = self._state, self._screen.overview.findings
        names, scores = state.table.names, found.importances
        said = []
        if len(scores) == len(names):
            top = sorted(scores, key=lambda j: -scores[j])[:5]
            said.append(f"The curves that vary most: {', '.join(names[j] for j in top)}.")
        if state.selection:
            apart = "".join(
                f" {names[c.feature.position]} {c.words} in the rest." for c in state.apart
            )
            said.append(f"{count_of(len(state.selection), 'row')} selected.{apart}")
        said += [_edits_in_words(state)] if state.edits else []
        notes = "".join(f"<p>{escape(text)}</p>" for text in said)
        return dependence_picture(state.pd) + explanation_picture(state.lime) + notes

    def _report(self, state: ExplorerState, instances: Any) -> Report:
        source = state.lime.source
        report = new_report(source, f"{source.model.name}: what the model predicts, and why")
        rows = explained(state.lime, instances)
        # The row keeps its edits if it is among those chosen.
        rows = [state.lime if row.position == state.instance else row for row in rows]
        report.instances = [{} for _ in rows]
        charts = add_charts(report, state.pd, [row.item for row in rows])
        lines, columns = report.instances, columns_of(state.lime)

        def draw(row: LimeState) -> list[Any]:
            edits = [blocks.sentence(_edits_in_words(state))] if row.detail else []
            return [
                *edits,
                weights_block(row.result, lambda feature: charts.get(columns[feature][0])),
            ]

        add_explanations(report, state.lime, rows, draw)
        for instance, drawn in zip(report.instances, lines, strict=True):
            instance.update(drawn)
        return report


def _edits_in_words(state: ExplorerState) -> str:
    edits = ", ".join(
        f"{feature} = {format_value(value)}" for feature, value in state.edits.items()
    )
    return f"This row is edited: {edits}. {describe_edits(state)}"
