"""The partial dependence widget."""

from collections.abc import Mapping
from html import escape
from typing import Any

from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence import PartialDependence
from pdlime_widgets.report.page import Report
from pdlime_widgets.views import blocks
from pdlime_widgets.views.curve import describe_reading, meaning
from pdlime_widgets.widgets.base import Field, LiveWidget
from pdlime_widgets.widgets.dependence.export import add_charts
from pdlime_widgets.widgets.dependence.pane import DependencePane
from pdlime_widgets.widgets.dependence.state import ROWS, PDState
from pdlime_widgets.widgets.lime.export import add_table, check_instances, new_report
from pdlime_widgets.widgets.lime.table_source import TableSource
from pdlime_widgets.widgets.targets import chosen_target, target_control


def dependence_picture(state: PDState) -> str:
    pairs = zip(state.supports, state.values, strict=True)
    where = " and ".join(f"{support.name} = {format_value(value)}" for support, value in pairs)
    number = describe_reading(state.reading, state.result)[0]
    said = escape(f"{meaning(state.result)} {where}")
    return f"<p><b>{number}</b> {said}</p>{state.result._repr_html_()}"


class PDWidget(LiveWidget[PDState]):
    """One feature's partial dependence over its ICE lines, with a slider that reads any point.

    Parameters
    ----------
    model, X
        As for `PartialDependence`.
    y : array of shape (rows,), optional
        The true labels, with which the model is scored.
    feature, value, second_feature, second_value, move_with : optional
        The traits' first values. By default, the first number column at its median.
    max_rows : int or None
        How many rows to average.
    **options
        Passed to `PartialDependence`.

    Attributes
    ----------
    feature, value, second_feature, second_value, target, move_with
        Traits to set and observe. A second feature turns the curve into a surface.
    dependence : float
        A read-only trait: the partial dependence at the value.
    result : Curve or Surface
        A read-only trait.
    """

    feature = Field(help="The feature to fix.")
    value = Field(help="Where to fix it: any value, or None for a gap.")
    second_feature = Field(help="Another feature to fix, or None.")
    second_value = Field(help="Where to fix the second feature.")
    target = Field(help="The class or output.")
    move_with = Field(help="None, 'auto', or the features that follow the fixed one.")
    dependence = Field(read_only=True, help="The partial dependence at the value.")
    result = Field(read_only=True, help="The Curve or Surface on the screen.")

    def __init__(
        self,
        model: Any,
        X: Any,
        y: Any = None,
        *,
        feature: Any = None,
        value: Any = None,
        second_feature: Any = None,
        second_value: Any = None,
        move_with: Any = None,
        max_rows: int | None = ROWS,
        **options: Any,
    ) -> None:
        study = PartialDependence(model, X, y=y, max_rows=max_rows, **options).context
        study.data.refresh()
        state = PDState.first(
            study,
            feature=_first_number(study.table) if feature is None else feature,
            value=value,
            second_feature=second_feature,
            second_value=second_value,
            move_with=move_with,
        )
        super().__init__(state)
        self._open(lambda: _Screen(self))

    def _advance(self, state: PDState, changes: Mapping[str, Any]) -> PDState:
        known = state.study.data.refits.version
        refitted = self._model_may_have_changed and state.study.data.refresh() != known
        return state.changed(changes, self._progress, refitted=refitted)

    def _picture(self) -> str:
        return dependence_picture(self._state)

    def _report(self, state: PDState, instances: Any) -> Report:
        source = TableSource(state.study.data)
        rows = [] if instances is None else check_instances(instances, source)
        report = new_report(source, f"{source.model.name}: partial dependence")
        add_table(report, source, rows, source.model.outputs.position(state.target))
        report.instances = [{"blocks": []} for _ in rows]
        add_charts(report, state, rows)
        return report


def _first_number(table: Table) -> Any:
    numbers = (j for j in range(table.n_columns) if table.column(j).kind == "number")
    return table.keys[next(numbers, 0)]


class _Screen:
    def __init__(self, host: PDWidget) -> None:
        self._subject = subject = host._state.study.data

        def choose(sent: Any) -> None:
            host._change(target=chosen_target(subject.model.outputs, sent))

        self._pane, self._footer = DependencePane(host, {"target": choose}), host._panel()
        self.children = [self._pane.box, self._footer]

    def show(self, state: PDState) -> None:
        outputs, score = self._subject.model.outputs, self._subject.score
        self._pane.show(state, controls=[target_control(outputs, state.target)])
        self._footer.show([blocks.model_score(score) if score else None])
