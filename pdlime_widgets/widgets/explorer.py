"""One linked view of a model."""

from collections.abc import Mapping
from typing import Any, Unpack

import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.findings import to_frame
from pdlime_widgets.analyses.lime.tabular.explainer import TabularExplainer
from pdlime_widgets.core.signatures import with_options_of
from pdlime_widgets.engines.partial_dependence import PartialDependence
from pdlime_widgets.engines.tabular_lime import TabularLime
from pdlime_widgets.ui.dependence_state import ROWS
from pdlime_widgets.ui.explorer.view import ExplorerView
from pdlime_widgets.widgets.base import Field, LiveWidget
from pdlime_widgets.widgets.options import ExplorerOptions


@with_options_of(PartialDependence, TabularLime)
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
    feature, value : optional
        The curve to open, and where its slider stands. By default, the feature with the row's
        largest weight, at its median.
    instance : int
        The position of the row to explain.
    selection : list of positions, or mask, optional
        A subgroup to compare with the other rows.
    edits : dict of feature → value, optional
        What-if changes to the row.
    n_features : int or None
        K, the most weights to fit. None keeps all.
    move_with : "auto" or list of features, optional
        Features that follow the fixed one, as they do in the data.
    locked, limits : optional
        For "What would change this?": a list of features that may not change; and a dict of
        feature → "up", "down", (low, high) or its allowed values.
    split_by : feature, or array of shape (rows,), optional
        Draw a curve for each group of rows. The labels need not be in X.
    monotone : dict of feature → "up" or "down", optional
        Mark the rows whose own lines go the other way.
    max_rows : int or None
        How many rows the curves average.
    one_hot : "auto", None, or dict of name → columns
        0/1 columns that act as one category. A dummy's own name still opens or edits it.
    derived : "auto", or dict of column → function of the table
        Columns that are computed from others, and so follow them. ``{}`` says that there are none.
    renderer : "auto", "bqplot" or "svg"
        What draws the live charts. "auto" takes bqplot wherever the notebook can show it.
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
        locked: Any = (),
        limits: Any = None,
        split_by: Any = None,
        monotone: Mapping[Any, str] | None = None,
        max_rows: int | None = ROWS,
        one_hot: Any = "auto",
        derived: Any = "auto",
        renderer: str = "auto",
        **options: Unpack[ExplorerOptions],
    ) -> None:
        explainer = TabularLime(
            model, X, y=y, one_hot=one_hot, derived=derived, **options
        ).explainer
        explainer.fast_path.compiler.eager = False
        context = shared_context(explainer, max_rows)
        curve = {"feature": feature, "value": value, "move_with": move_with}
        curve |= {"split_by": split_by, "monotone": monotone}
        row = {"instance": instance, "n_features": n_features, "edits": edits}
        row |= {"locked": locked, "limits": limits}
        view = ExplorerView(context, explainer, **curve, **row, selection=selection)
        super().__init__(view, renderer)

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


def shared_context(explainer: TabularExplainer, max_rows: int | None) -> PDContext:
    """The curves share the columns, the score and the trees that the weights have read."""
    work: dict[str, Any] = {"n_jobs": explainer.n_jobs, "progress": explainer.progress}
    return PDContext.of(explainer.data, explainer.fast_path, max_rows=max_rows, **work)


@with_options_of(Explorer)
def explore(model: Any, X: Any, y: Any = None, **options: Any) -> Explorer:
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
