"""The LIME widget for tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from pdlime_widgets.lime.tabular import TabularLime
from pdlime_widgets.views.blocks import Control
from pdlime_widgets.views.parsing import as_flag
from pdlime_widgets.widgets.lime.base import BaseLimeWidget
from pdlime_widgets.widgets.lime.grouping import group_button, group_checkbox, with_grouping
from pdlime_widgets.widgets.lime.state import LimeState
from pdlime_widgets.widgets.lime.table_source import TableSource
from pdlime_widgets.widgets.panel import Actions


class LimeWidget(BaseLimeWidget):
    """A table of rows with the model's predictions; selecting one draws its LIME weights.

    Parameters
    ----------
    model, X
        As for `TabularLime`.
    y : array of shape (rows,), optional
        The true labels, with which mistakes can be listed and the model scored.
    instance : int or row
        The position in X to explain first, or a new row.
    n_features : int or None
    **options
        Passed to `TabularLime`.

    Attributes
    ----------
    instance, target, n_features, kernel_width
        Traits to set and observe.
    result : Explanation
        A read-only trait.
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        y: Any = None,
        *,
        instance: Any = 0,
        n_features: int | None = 10,
        **options: Any,
    ) -> None:
        engine = TabularLime(model, X, y=y, **options).explainer
        super().__init__(engine, TableSource(engine.data), instance, n_features)

    def _advance(self, state: LimeState, changes: Mapping[str, Any]) -> LimeState:
        return super()._advance(state, with_grouping(state, changes))

    def _actions(self) -> Actions:
        return {"grouped": lambda sent: self._change(grouped=as_flag(sent))}

    def _options(self, state: LimeState) -> Sequence[Control]:
        return [group_checkbox(state)]

    def _remedies(self, state: LimeState) -> Mapping[str, Sequence[Control]]:
        return {"correlated": group_button(state)}
