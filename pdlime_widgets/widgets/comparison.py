"""One linked view of several models."""

from collections.abc import Mapping
from typing import Any, Unpack

from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.core.signatures import with_options_of
from pdlime_widgets.engines.partial_dependence import PartialDependence
from pdlime_widgets.engines.tabular_lime import TabularLime
from pdlime_widgets.ui.comparison.view import ComparisonView
from pdlime_widgets.ui.dependence_state import ROWS
from pdlime_widgets.widgets.base import Field, LiveWidget
from pdlime_widgets.widgets.explorer import Explorer, shared_context
from pdlime_widgets.widgets.options import ExplorerOptions


class ComparisonExplorer(Explorer):
    """What `compare` returns. ``prediction``, ``curve`` and ``explanation`` are of model one."""

    curves = Field(read_only=True, help="The open feature's CurveSet, by model.")
    differences = Field(read_only=True, help="The features, by how much the models differ.")
    explanations = Field(read_only=True, help="Model's name → Explanation of the instance.")
    # The models take the place of groups on the chart.
    split_by = monotone = property()

    def __init__(self, view: ComparisonView, renderer: str) -> None:
        LiveWidget.__init__(self, view, renderer)


@with_options_of(PartialDependence, TabularLime)
def compare(
    models: Mapping[Any, Any],
    X: Any,
    y: Any = None,
    *,
    feature: Any = None,
    value: Any = None,
    instance: int | None = None,
    selection: Any = None,
    edits: Mapping[Any, Any] | None = None,
    n_features: int | None = None,
    max_rows: int | None = ROWS,
    one_hot: Any = "auto",
    derived: Any = "auto",
    renderer: str = "auto",
    **options: Unpack[ExplorerOptions],
) -> ComparisonExplorer:
    """Open one linked view of several models: their curves, disagreements and weights.

    Parameters
    ----------
    models : dict of name → model
        From two to six, of any kinds. Each gets the columns of X that it was fitted on, if it knows
        their names. In place of a model, a dict may give its ``model`` with its own ``columns``,
        ``output``, ``threshold``, ``offset``, ``class_names`` or ``method``.
    X : pandas or Polars frame, array or sparse matrix
        Every column that any of the models takes.
    y : array of shape (rows,), optional
        The true labels, with which each model is scored and drawn against the outcomes.
    feature, value : optional
        The curves to open, and where the slider stands. By default, where the models differ most.
    instance : int, optional
        The position of the row to explain. By default, that of the largest disagreement.
    selection : list of positions, or mask, optional
        A subgroup whose own curves are drawn too.
    edits : dict of feature → value, optional
        What-if changes to the row.
    n_features : int, optional
        K, the most weights to fit. By default all of up to 30 features, and else 10.
    max_rows : int or None
        How many rows the curves average.
    one_hot : "auto", None, or dict of name → columns
        0/1 columns that act as one category.
    derived : "auto", or dict of column → function of the table
        Columns that are computed from others, and so follow them. ``{}`` says that there are none.
    renderer : "auto", "bqplot" or "svg"
        What draws the live charts.
    **options

    Returns
    -------
    Explorer
        It has three more traits to read: ``curves``, a CurveSet by model; ``differences``, a
        DataFrame of the features, the largest first; and ``explanations``, a dict by model.

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> view = pw.compare({"old": lambda X: X[:, 0], "new": lambda X: X[:, 0] + X[:, 1]}, X)
    >>> view.differences.feature.tolist(), list(view.curves.curves)
    ([1, 0], ['old', 'new'])
    """
    explainers = []

    def read(model: Any, columns: Any, **own: Any) -> PDContext:
        explainers.append(TabularLime(model, columns, **own).explainer)
        explainers[-1].fast_path.compiler.eager = False
        return shared_context(explainers[-1], max_rows)

    rivals = ComparedModels.of(
        models, X, {**options, "y": y, "one_hot": one_hot, "derived": derived}, read
    )
    row = {"instance": instance, "edits": edits, "n_features": n_features}
    view = ComparisonView(
        rivals, explainers, feature=feature, value=value, selection=selection, **row
    )
    return ComparisonExplorer(view, renderer)
