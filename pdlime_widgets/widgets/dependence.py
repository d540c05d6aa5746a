"""The partial dependence widget."""

from typing import Any, Unpack

from pdlime_widgets.core.signatures import expand_options, options_in
from pdlime_widgets.engines.partial_dependence import PartialDependence, PartialDependenceOptions
from pdlime_widgets.ui.dependence import PDView
from pdlime_widgets.widgets.base import Field, LiveWidget
from pdlime_widgets.widgets.options import TABLE_WIDGET_DEFAULTS, CurveOptions, PDWidgetOptions


@expand_options(**TABLE_WIDGET_DEFAULTS)
class PDWidget(LiveWidget):
    """A feature's partial dependence curve and ICE lines, with a slider to read any point.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of rows to numbers
        The model to explain. It is never changed. A list of fold models acts as their mean.
    X : pandas or Polars frame, array or sparse matrix
        The rows, exactly as the model takes them.
    y : array of shape (rows,), optional
        The true labels, with which the model is scored.
    feature, value : optional
        The feature to show, and the value at which the slider stands. By default, the first
        numeric column at its median.
    second_feature, second_value : optional
        A second feature and its value, which turn the curve into a surface.
    **options

    Attributes
    ----------
    feature, value, second_feature, second_value, target, move_with, split_by, monotone
        Traits to set and observe, with the meanings of the parameters. A newly chosen ``feature``
        starts at a typical ``value``, and choosing a ``second_feature`` clears ``move_with``.
    dependence : float
        A read-only trait: the partial dependence at ``value``.
    result : Curve or Surface
        A read-only trait: the result on the screen.
    settings : dict
        A trait that holds the screen's other choices, where they differ from their defaults.
        Assigning a dict resets the choices that it leaves out. The keys are ``centred`` (start
        every ICE line from zero), ``ale`` (also draw the accumulated local effects),
        ``regions`` (split the curve by the rules that are found), ``observed`` (draw the true
        outcomes), ``all_classes`` (draw every class; assigning a ``target`` turns it off, and None
        turns it on), ``move_here`` (clear ``move_with`` when the feature changes) and ``derived``
        (recompute derived columns).

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> widget = pw.PDWidget(lambda X: 2 * X[:, 0], X)
    >>> widget.value = 0.25
    >>> widget.dependence
    0.5
    """

    feature = Field(help="The feature to fix.")
    value = Field(help="Where to fix it: any value, or None for a missing one.")
    second_feature = Field(help="Another feature to fix, or None.")
    second_value = Field(help="Where to fix the second feature.")
    target = Field(help="The class or output.")
    move_with = Field(help="None, 'auto', or the features that follow the fixed one.")
    split_by = Field(help="A feature, or one label for each row, that splits the curve; or None.")
    monotone = Field(help="Feature → 'up' or 'down': the way that each row's line should go.")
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
        **options: Unpack[PDWidgetOptions],
    ) -> None:
        engine = PartialDependence(model, X, y=y, **options_in(PartialDependenceOptions, options))
        engine.context.data.fast_path.compiler.eager = False  # Opening should not wait for numba.
        view = PDView(
            engine.context,
            feature=feature,
            value=value,
            second_feature=second_feature,
            second_value=second_value,
            **options_in(CurveOptions, options),
        )
        super().__init__(view, options["renderer"])
