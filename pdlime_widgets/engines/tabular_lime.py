"""The LIME engine for tables."""

from typing import Any, Unpack

from pdlime_widgets.analyses.attribution.summary import summarize
from pdlime_widgets.analyses.lime.tables import SAMPLERS
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.core.signatures import expand_options, options_in
from pdlime_widgets.engines.explainer import TabularExplainer
from pdlime_widgets.engines.lime import Lime
from pdlime_widgets.engines.lime_options import TabularLimeOptions
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.models.options import ModelDataOptions
from pdlime_widgets.results.summary import Summary


@expand_options()
class TabularLime(Lime[TabularExplainer]):
    """Explains single predictions of a model on a table, by LIME or by Shapley values.

    LIME, the default, says which of a row's values matter near that row: it fits a small linear
    model to the predictions for synthetic rows around it. With ``kernel="shapley"``, the weights
    instead add up exactly from the mean prediction to the row's own.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function
        The model to explain. A function takes a batch of n rows like X, and returns numbers of
        shape (n,) or (n, classes).
        A list of fold models acts as their mean.
    X : pandas or Polars frame, Arrow table, array or sparse matrix of shape (rows, columns)
        The data, exactly as the model takes it. The values in synthetic rows are drawn from it.
    y : array of shape (rows,), optional
        The true labels. With them, the results of a model that scores badly carry a notice.
    **options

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
        self, model: Any, X: Any, *, y: Any = None, **options: Unpack[TabularLimeOptions]
    ) -> None:
        check_choice("sampling", options["sampling"], tuple(SAMPLERS))
        data = ModelData(model, X, **options_in(ModelDataOptions, options))
        data.check(y)
        self.explainer = TabularExplainer(data, options)

    def summarize(self, instances: Any = None, *, target: Any = None) -> Summary:
        """Compute every feature's weight for many rows. The engine's ``n_jobs`` share the work.

        Parameters
        ----------
        instances : list of positions or rows, mask, or table, optional
            The rows to explain: positions in X, a boolean mask over X, or new rows. The default
            is all the rows of X.
        target : class label or output position, optional
            The class or output to explain. The default is the engine's ``target``. If that was
            left out too, it is the second of two classes, or the predicted one of three or more.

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
        explainer = self.explainer
        explainer.check_for_refit()
        target = explainer.target if target is None else target
        return summarize(explainer.method, instances, target, explainer.n_jobs, explainer.progress)
