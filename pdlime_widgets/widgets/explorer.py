"""The Explorer: one screen that links curves, weights and what-if edits, for 1 to 6 models."""

from collections.abc import Mapping
from typing import Any, NoReturn, Unpack

import pandas as pd

from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.findings import to_frame
from pdlime_widgets.core.signatures import expand_options, options_in
from pdlime_widgets.engines.explainer import TabularExplainer
from pdlime_widgets.engines.lime_options import TabularLimeOptions
from pdlime_widgets.engines.tabular_lime import TabularLime
from pdlime_widgets.ui.explorer.view import ExplorerView
from pdlime_widgets.widgets.base import Field, LiveWidget
from pdlime_widgets.widgets.options import (
    TABLE_WIDGET_DEFAULTS,
    CompareOptions,
    ExplorerOptions,
    ExplorerStartOptions,
    SingleModelOptions,
)


@expand_options(**TABLE_WIDGET_DEFAULTS)
class Explorer(LiveWidget):
    """Every feature's curve, any row's weights and what-if edits, linked on one screen.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of rows to numbers
        The model to explain. It is never changed. A list of fold models acts as their mean.
    X : pandas or Polars frame, array or sparse matrix
        The rows, exactly as the model takes them.
    y : array of shape (rows,), optional
        The true labels. With them, the model is scored and its mistakes can be listed.
    **options

    Attributes
    ----------
    feature, value, instance, target, kernel, selection, edits, split_by, monotone
        Traits to set and observe, with the meanings of the parameters. Choosing another instance
        drops the edits. To change a list or a dict, assign a new one.
    cohorts, threshold
        Traits too. The rows' decisions follow the threshold at once, with no call of the model.
    prediction : float
        A read-only trait: the model's output for the row, with its edits.
    curve : Curve
        A read-only trait: the partial dependence on the open feature.
    explanation : Explanation
        A read-only trait: the weights of the row, with its edits.
    settings : dict
        A trait that holds the screen's other choices, where they differ from their defaults.
        Assigning a dict resets the choices that it leaves out. It takes the keys of `PDWidget` and
        `LimeWidget`, and their traits ``second_feature``, ``second_value``, ``move_with``,
        ``n_features`` and ``kernel_width``. It also takes ``view`` ("explain", "check" or
        "cohorts") and the choices within those views, ``overview`` and ``below`` (what stands in
        place of the feature list and of the curve), ``overview_page``, ``find`` and ``find_field``
        (the text that filters the list and the row's fields), and ``counterfactuals`` (whether
        they are listed), with their ``goal``, ``locked`` and ``limits``.

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> pw.Explorer(lambda X: 2 * X[:, 0], X, instance=3, edits={0: 0.25}).prediction
    0.5
    """

    feature = Field(help="The feature whose curve is open.")
    value = Field(help="Where the slider stands.")
    instance = Field(help="The position of the selected row.")
    target = Field(help="The class or output, for every part of the view.")
    kernel = Field(help="'exponential', or 'shapley' for Shapley values.")
    selection = Field(help="The positions of a subgroup; empty for none.")
    edits = Field(help="What-if: feature → the instance's new value.")
    split_by = Field(help="A feature, or one label for each row, that splits the curve; or None.")
    monotone = Field(help="Feature → 'up' or 'down': the way that each row's line should go.")
    cohorts = Field(help="A feature, or one label for each row, that makes the cohorts; or None.")
    threshold = Field(help="The probability from which the target class is the decision, or None.")
    prediction = Field(read_only=True, help="The model's output for the instance as edited.")
    curve = Field(read_only=True, help="The open Curve.")
    explanation = Field(read_only=True, help="The Explanation of the instance as edited.")

    def __init__(
        self, model: Any, X: Any, y: Any = None, **options: Unpack[ExplorerOptions]
    ) -> None:
        context, explainer = _read_model(model, X, y=y, **options)
        view = ExplorerView(
            context,
            explainer,
            **options_in(ExplorerStartOptions, options),
            **options_in(SingleModelOptions, options),
        )
        super().__init__(view, options["renderer"])

    def findings(self) -> pd.DataFrame:
        """Return the findings of the **Check** view, waiting for the search to finish.

        Returns
        -------
        DataFrame of shape (findings, 4)
            The same table as `PartialDependence.findings` returns.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> pw.explore(lambda X: X[:, 0] * (X[:, 1] > 0), X).findings().kind.tolist()
        ['split']
        """
        return to_frame(self.link.run(self.link.view.findings))


@expand_options(**TABLE_WIDGET_DEFAULTS)
def explore(model: Any, X: Any, y: Any = None, **options: Unpack[ExplorerOptions]) -> Explorer:
    """Open one linked view of a model: what drives it, why it said that, and what would change it.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of rows to numbers
        The model to explain. It is never changed. A list of fold models acts as their mean.
    X : pandas or Polars frame, array or sparse matrix
        The rows, exactly as the model takes them.
    y : array of shape (rows,), optional
        The true labels. With them, the model is scored and its mistakes can be listed.
    **options

    Returns
    -------
    Explorer
        The widget, which is displayed when it is the last line of a cell.

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> pw.explore(lambda X: X[:, 1], X, instance=1).feature
    1
    """
    return Explorer(model, X, y, **options)


def _absent_trait(name: str) -> Any:
    """Return what takes the place of an Explorer's trait that a comparison does not have."""

    def refuse(widget: object, value: object = None) -> NoReturn:
        raise AttributeError(
            f"A comparison has no {name}, because its chart draws one curve for each model. "
            f"To use {name}, open one of the models with explore."
        )

    return property(refuse, refuse)


class ComparisonExplorer(Explorer):
    """The Explorer for several models, which `compare` returns and documents."""

    curves = Field(read_only=True, help="A CurveSet of each model's curve for the open feature.")
    differences = Field(read_only=True, help="The features, ranked by how much the models differ.")
    explanations = Field(read_only=True, help="Model's name → its Explanation of the instance.")
    split_by = _absent_trait("split_by")
    monotone = _absent_trait("monotone")
    cohorts = _absent_trait("cohorts")
    threshold = _absent_trait("threshold")

    def __init__(self, view: ExplorerView, renderer: str) -> None:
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
        Two to six models of the same task, of any kinds. A model that knows its columns' names
        gets only those columns of X. To give a model options of its own, pass a dict with the key
        ``model`` and any of ``columns``, ``output``, ``threshold``, ``offset``, ``class_names``
        and ``method``.
    X : pandas or Polars frame, array or sparse matrix
        Every column that any of the models takes.
    y : array of shape (rows,), optional
        The true labels, with which each model is scored and drawn against the outcomes.
    feature : feature, optional
        The feature whose curves are open. By default, the one on which the models differ most.
    instance : int, optional
        The position of the row to explain. By default, that of the largest disagreement.
    n_features : int, optional
        The largest number of weights to fit. By default, all of them if there are up to 30
        features, and otherwise 10.
    **options

    Returns
    -------
    Explorer
        Its ``prediction``, ``curve`` and ``explanation`` are those of the first model, and it has
        no ``split_by`` or ``monotone``. Three more read-only traits cover all the models:
        ``curves`` is a CurveSet for the open feature, ``differences`` is the table that
        `Comparison.differences` describes, and ``explanations`` maps each model's name to its
        Explanation of the row. What-if edits go to every model.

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
        context, explainer = _read_model(model, columns, **own)
        explainers.append(explainer)
        return context

    compared = ComparedModels.of(models, X, {**options, "y": y}, read)
    start = options_in(ExplorerStartOptions, options)
    view = ExplorerView(compared, *explainers, instance=instance, n_features=n_features, **start)
    return ComparisonExplorer(view, options["renderer"])


def _read_model(
    model: Any, X: Any, *, y: Any, **options: Any
) -> tuple[PDContext, TabularExplainer]:
    """Return what computes a model's curves and what computes its weights.

    The two share one `ModelData`, so the table and the model are read only once.
    """
    lime_options = options_in(TabularLimeOptions, options)
    del lime_options["selection"]  # Here that is the subgroup, not LIME's way to choose features.
    explainer = TabularLime(model, X, y=y, **lime_options).explainer
    data = explainer.data
    data.fast_path.compiler.eager = False  # Opening a widget should not wait for numba.
    context = PDContext.of(data, options["max_rows"], options["progress"])
    return context, explainer
