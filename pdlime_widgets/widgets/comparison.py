"""One linked view of several models."""

from collections.abc import Mapping
from typing import Any, Unpack

from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.core.signatures import expand_options, options_in
from pdlime_widgets.ui.comparison.view import ComparisonView
from pdlime_widgets.widgets.base import Field, LiveWidget
from pdlime_widgets.widgets.explorer import Explorer, read_model
from pdlime_widgets.widgets.options import (
    TABLE_WIDGET_DEFAULTS,
    CompareOptions,
    ExplorerStartOptions,
)


class ComparisonExplorer(Explorer):
    """What `compare` returns. ``prediction``, ``curve`` and ``explanation`` are of model one."""

    curves = Field(read_only=True, help="The open feature's CurveSet, by model.")
    differences = Field(read_only=True, help="The features, by how much the models differ.")
    explanations = Field(read_only=True, help="Model's name → Explanation of the instance.")
    # The models take the place of groups on the chart.
    split_by = monotone = property()

    def __init__(self, view: ComparisonView, renderer: str) -> None:
        LiveWidget.__init__(self, view, renderer)


@expand_options(**TABLE_WIDGET_DEFAULTS)
def compare(
    models: Mapping[Any, Any],
    X: Any,
    y: Any = None,
    *,
    instance: int | None = None,
    n_features: int | None = None,
    **options: Unpack[CompareOptions],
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
    feature : feature, optional
        The feature whose curves are open. By default, the one on which the models differ most.
    instance : int, optional
        The position of the row to explain. By default, that of the largest disagreement.
    n_features : int, optional
        K, the most weights to fit. By default all of up to 30 features, and else 10.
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
        context, explainer = read_model(model, columns, **own)
        explainers.append(explainer)
        return context

    compared = ComparedModels.of(models, X, {**options, "y": y}, read)
    start = options_in(ExplorerStartOptions, options)
    view = ComparisonView(compared, explainers, instance=instance, n_features=n_features, **start)
    return ComparisonExplorer(view, options["renderer"])
