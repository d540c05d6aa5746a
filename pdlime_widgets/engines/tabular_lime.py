"""The LIME engine for tables."""

from collections.abc import Sequence
from typing import Any

from pdlime_widgets.analyses.lime.tabular.explainer import SAMPLERS, TabularExplainer
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.engines.lime import Lime
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.summary import Summary


class TabularLime(Lime[TabularExplainer]):
    """Explains single predictions of a model on a table.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function
        A function takes a batch of rows like X, and returns numbers of shape (n,) or (n, classes).
    X : pandas or Polars frame, Arrow table, array or sparse matrix of shape (rows, columns)
        Exactly as the model takes it. Replacement values are drawn from it.
    kernel : {"exponential", "shapley"}
        Weigh samples by their nearness; or so that the weights are Shapley values, which add up
        from the background's mean prediction to the instance's. That needs no ``sampling``,
        ``kernel_width``, ``selection`` or ``ridge``.
    background : int or table, optional
        For the Shapley kernel, the rows whose values stand in for absent ones: how many random
        rows of X, or the rows themselves. By default all of X, so that the weights start from its
        mean prediction.
    sampling : {"local", "bins", "gaussian"}
        Keep or replace each of the instance's values; ask whether a draw from all of X falls in
        the instance's quartile, as the `lime` package does; or measure slopes near the instance.
    kernel_width : float, optional
        σ in exp(−D² / σ²). By default 0.85; for bins, √2 × 0.75 √columns.
    n_samples : int, optional
        How many rows to score for one explanation. By default 2,048 (5,000 for bins), or more
        for wide tables. The Shapley kernel scores all subsets for all background rows if they fit,
        and else samples about 16,384 rows, or fewer for under eight features.
    selection : {"lasso_path", "forward", "largest"}
        How to choose the K parts that get a weight: the first to enter the lasso path, greedily
        by fit, or by their weights in a fit of all.
    ridge : float
        The L2 penalty on the weights. 0 is plain weighted least squares.
    groups : "auto", list of lists of features, or dict of name → features, optional
        Columns to keep or replace together. "auto" groups strongly related ones.
    sample_weight : array of shape (rows,), optional
        Each row's weight among the replacement values and in the score.
    exposure : array of shape (rows,), or column name, optional
        For a model of rates: ``y`` is a total over this exposure, which also weighs each row. A
        column is held at 1, and never varied.
    offset : float, array of shape (rows,), or a column's name, optional
        On the link scale, for a model fitted with ``base_margin``, ``init_score`` or ``offset``.
        0 gives the rate at an exposure of 1. A column is no feature, unless the model was fitted
        on it too, and a new row then brings its own offset.
    y : array of shape (rows,), optional
        The true labels, with which a weak model earns a notice.
    target : class label or output position, optional
        What to explain. By default the second class of two; of more, each instance's predicted
        class; and of several outputs, the first.
    response : {"auto", "raw"}
        "auto" is the probability, else the decision function, else the share predicted as the
        class. "raw" is the decision function or margin. A regressor gives its prediction for both.
    output : {"logits", "values"}, optional
        What a function or a network returns: logits, to which the sigmoid or softmax is applied,
        or numbers that are no classes' scores.
    threshold : float, optional
        The probability from which the target class is the decision. By default the model's own
        ``predict`` decides.
    method : {"auto", "model", "trees", "linear"}
        Read the model's trees or coefficients where that is exact; always call it; or read the
        one or the other, and else raise with the reason.
    categorical : list of features, or boolean mask, optional
        Number columns to treat as categories.
    derived : "auto" or dict of column → function of the table, optional
        Columns that are computed from others, such as a square or a ratio. They are computed again
        in every synthetic row, and their effect belongs to their sources. "auto" finds them, and
        ``{}`` says that there are none. Left out, each column is replaced alone, with a notice.
    one_hot : "auto" or dict of name → columns, optional
        0/1 columns that act as one category. "auto" finds them by their prefix. Engines default
        to None, and widgets to "auto".
    feature_names : list of str, optional
        Names for an array's columns; for a frame, other names to show.
    class_names : list of str, optional
        Names for the classes, in the model's order. Two of them make a function's one column the
        probability of the second.
    batch_size : int, optional
        The most inputs in one model call. By default, as many as fit a memory budget.
    n_jobs : int, optional
        How many workers share the instances of `explain_many`, `pick` and `summarize`, as in
        joblib: -1 is all cores.
    progress : bool or function, optional
        Always or never show a progress bar; by default one appears after two seconds. A function
        is called with (done, total) instead.
    random_state : int, NumPy generator or None
        The seed. The same call gives the same answer, whatever came before.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdlime_widgets as pw
    >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
    >>> engine = pw.TabularLime(lambda X: 3 * X.area - X.age, X)
    >>> explanation = engine.explain({"area": 80, "age": 10})
    >>> explanation.labels, explanation.weights.round(-1)
    (('area = 80', 'age = 10'), array([60., 10.]))
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        *,
        kernel: str = "exponential",
        background: Any = None,
        sampling: str = "local",
        kernel_width: float | None = None,
        n_samples: int | None = None,
        selection: str = "lasso_path",
        ridge: float = 0.0,
        groups: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
        offset: Any = None,
        y: Any = None,
        target: Any = None,
        response: str = "auto",
        output: str | None = None,
        threshold: float | None = None,
        method: str = "auto",
        categorical: Any = None,
        one_hot: Any = None,
        derived: Any = None,
        feature_names: Sequence[str] | None = None,
        class_names: Sequence[str] | None = None,
        batch_size: int | None = None,
        n_jobs: int | None = None,
        progress: Progress = None,
        random_state: Any = 0,
    ) -> None:
        check_choice("sampling", sampling, tuple(SAMPLERS))
        data = ModelData(
            model,
            X,
            response=response,
            class_names=class_names,
            output=output,
            threshold=threshold,
            target=target,
            feature_names=feature_names,
            categorical=categorical,
            one_hot=one_hot,
            derived=derived,
            sample_weight=sample_weight,
            exposure=exposure,
            offset=offset,
            batch_size=batch_size,
            random_state=random_state,
            method=method,
        )
        fast_path = data.fast_path
        data.check(y)
        self.explainer = TabularExplainer(
            data,
            fast_path,
            groups=groups,
            kernel=kernel,
            background=background,
            sampling=sampling,
            kernel_width=kernel_width,
            n_samples=n_samples,
            selection=selection,
            ridge=ridge,
            target=target,
            n_jobs=n_jobs,
            progress=progress,
        )

    def summarize(self, instances: Any = None, *, target: Any = None) -> Summary:
        """Give every feature's weight for each of a set of instances, over ``n_jobs`` workers.

        Parameters
        ----------
        instances : list of positions or rows, mask, or table, optional
            By default, all the rows of X.
        target : class label or output position, optional
            By default the engine's; else the second class of two, or the predicted class of more.

        Returns
        -------
        Summary
            Its ``weights`` have shape (instances, features). It also has ``importance()`` and
            ``reasons(k)``, and plots as a beeswarm.

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.TabularLime(lambda X: 3 * X.area - X.age, X, kernel="shapley")
        >>> engine.summarize(X.area != 60).weights
           area   age
        0 -60.0 -10.0
        2  60.0   0.0
        """
        return self.explainer.summarize(instances, target)
