"""One linked view of a model."""

from typing import Any, Unpack

import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.findings import to_frame
from pdlime_widgets.analyses.lime.tabular.explainer import TabularExplainer
from pdlime_widgets.core.signatures import expand_options, options_in
from pdlime_widgets.engines.lime_options import TabularLimeOptions
from pdlime_widgets.engines.tabular_lime import TabularLime
from pdlime_widgets.ui.explorer.view import ExplorerView
from pdlime_widgets.widgets.base import Field, LiveWidget
from pdlime_widgets.widgets.options import (
    TABLE_WIDGET_DEFAULTS,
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
        The model to explain. It is never changed.
    X : pandas or Polars frame, array or sparse matrix
        The rows, exactly as the model takes them.
    y : array of shape (rows,), optional
        The true labels, with which mistakes can be listed and the model scored.
    **options

    Attributes
    ----------
    feature, value, instance, target, kernel, selection, edits, split_by, monotone, settings
        Traits to set and observe. Choosing another instance drops the edits.
    prediction : float
    curve : Curve
    explanation : Explanation
        Read-only traits. The prediction and the explanation are of the instance as edited.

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
    kernel = Field(help="'exponential', or 'shapley' for weights that add up.")
    selection = Field(help="The positions of a subgroup; empty for none.")
    edits = Field(help="What-if: feature → the instance's new value.")
    split_by = Field(help="A feature, or one label for each row, that splits the curve; or None.")
    monotone = Field(help="Feature → 'up' or 'down': the way that each row's line should go.")
    prediction = Field(read_only=True, help="The model's output for the instance as edited.")
    curve = Field(read_only=True, help="The open Curve.")
    explanation = Field(read_only=True, help="The Explanation of the instance as edited.")

    def __init__(
        self, model: Any, X: Any, y: Any = None, **options: Unpack[ExplorerOptions]
    ) -> None:
        context, explainer = read_model(model, X, y=y, **options)
        view = ExplorerView(
            context,
            explainer,
            **options_in(ExplorerStartOptions, options),
            **options_in(SingleModelOptions, options),
        )
        super().__init__(view, options["renderer"])

    def findings(self) -> pd.DataFrame:
        """Return the list under **Findings**, finishing the search if the screen has not.

        Returns
        -------
        DataFrame of shape (findings, 4)
            Each one's ``kind``, its ``sentence``, the ``number`` in that, and its ``features``.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> pw.explore(lambda X: X[:, 0] * (X[:, 1] > 0), X).findings().kind.tolist()
        ['split']
        """
        return to_frame(self.link.run(self.link.view.findings))


def read_model(model: Any, X: Any, *, y: Any, **options: Any) -> tuple[PDContext, TabularExplainer]:
    """Return what computes a model's curves and what computes its weights.

    The two share one `ModelData`, so the table and the model are read only once.
    """
    lime_options = options_in(TabularLimeOptions, options)
    del lime_options["selection"]  # Here that is the subgroup, not LIME's way to choose features.
    explainer = TabularLime(model, X, y=y, **lime_options).explainer
    data = explainer.data
    data.fast_path.compiler.eager = False
    context = PDContext.of(
        data,
        data.fast_path,
        max_rows=options["max_rows"],
        n_jobs=data.n_jobs,
        progress=data.progress,
    )
    return context, explainer


@expand_options(**TABLE_WIDGET_DEFAULTS)
def explore(model: Any, X: Any, y: Any = None, **options: Unpack[ExplorerOptions]) -> Explorer:
    """Open one linked view of a model: what drives it, why it said that, and what would change it.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of rows to numbers
        The model to explain. It is never changed.
    X : pandas or Polars frame, array or sparse matrix
        The rows, exactly as the model takes them.
    y : array of shape (rows,), optional
        The true labels, with which mistakes can be listed and the model scored.
    **options

    Returns
    -------
    Explorer
        The widget. It shows as the last line of a cell.

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> pw.explore(lambda X: X[:, 1], X, instance=1).feature
    1
    """
    return Explorer(model, X, y, **options)
