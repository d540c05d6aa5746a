"""`Cohorts`, the public engine. The computations are in `analyses.cohorts`."""

from typing import Any, Unpack

import pandas as pd

from pdlime_widgets.analyses.cohorts.decisions import confusion_counts, thresholds_frame
from pdlime_widgets.analyses.cohorts.gap import gap_between
from pdlime_widgets.analyses.cohorts.metrics import loss_of, metrics_frame
from pdlime_widgets.analyses.cohorts.predictions import Predictions
from pdlime_widgets.analyses.cohorts.split import Split
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.progress import finish, finish_with_progress
from pdlime_widgets.core.signatures import expand_options
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.models.options import ModelDataOptions
from pdlime_widgets.results.base import with_quantity
from pdlime_widgets.results.gap import Gap


@expand_options(derived="auto")
class Cohorts:
    """Compares what a model does for groups of rows, and says which features make them differ.

    The cohorts may be women and men, or last year and this year. The results describe the model.
    Whether a difference is fair is for you to judge.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function
        A function takes a batch of rows like X, and returns numbers of shape (n,) or (n, classes).
        A list of fold models acts as their mean.
    X : pandas or Polars frame, Arrow table, array or sparse matrix of shape (rows, columns)
        The rows of all the cohorts, exactly as the model takes them.
    by : feature, or array of shape (rows,), optional
        The feature that defines the cohorts, or a label for each row, which need not be in X. A
        number with many values is cut at its quartiles. A feature's missing values form the cohort
        ``(missing)``. By default, there is one cohort, ``all rows``.
    y : array of shape (rows,), optional
        The true labels. A row whose label is missing counts only in the metrics that need none.
    target : class label or output position, optional
        The class or output to compare. The default is the second class of two, and otherwise the
        first.
    n_jobs : int, optional
        The number of workers that share the predictions behind a `gap`, or -1 for all cores. The
        results do not depend on it.
    **options

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 30]})
    >>> cohorts = pw.Cohorts(lambda X: 3 * X.area - X.age, X, ["east", "east", "west", "west"])
    >>> cohorts.metrics().prediction.to_dict()
    {'east': 130.0, 'west': 185.0}
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        by: Any = None,
        *,
        y: Any = None,
        **options: Unpack[ModelDataOptions],
    ) -> None:
        self._data = ModelData(model, X, **options)
        self._split = Split.read(self._data.table, by)
        self._progress = options["progress"]
        self._cached: tuple[int, Predictions] | None = None
        self._data.check(y)

    def metrics(self) -> pd.DataFrame:
        """Return each cohort's mean prediction, its rates and its loss, with 95% intervals.

        Returns
        -------
        DataFrame
            Indexed by cohort: ``rows`` and the mean ``prediction``. A classifier adds ``selected``
            (the share decided as the target) and ``ratio`` (to the highest such share). ``y`` adds
            ``observed`` and ``loss``, and for a classifier ``precision``, ``recall`` and
            ``false_positive_rate``. Each has an interval, as in ``recall_low`` and
            ``recall_high``. ``small`` marks a cohort of fewer than 30 rows. ``attrs["note"]``
            names the loss.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"risk": [0.2, 0.6, 0.7, 0.9]})
        >>> cohorts = pw.Cohorts(lambda X: X.risk, X, list("aabb"), class_names=["good", "bad"])
        >>> cohorts.metrics().selected.to_dict()
        {'a': 0.5, 'b': 1.0}
        """
        predictions = self._predictions()
        frame = metrics_frame(self._data, predictions, self._split)
        frame = with_quantity(frame, predictions.outputs.quantity(predictions.output))
        if "loss" in frame:
            frame.attrs["note"] += f" The loss is the {loss_of(self._data, predictions).name}."
        return self._split.with_rare_cohorts(frame)

    def gap(self, a: Any, b: Any) -> Gap:
        """Split the difference between two cohorts' mean predictions among the features.

        A feature's weight is the mean Shapley value of a's rows, with b's rows as the background.

        Parameters
        ----------
        a, b : cohort labels
            The cohorts to compare, as in the index of `metrics`. The gap is a's mean less b's.

        Returns
        -------
        Gap
            Its ``weights`` sum to its ``total``. They are exact for a sum of trees or linear terms.
            Otherwise they come from a sample of pairs of rows, with the error ``stderr``.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 30]})
        >>> cohorts = pw.Cohorts(lambda X: 3 * X.area - X.age, X, [2023, 2023, 2024, 2024])
        >>> cohorts.gap(2024, 2023).weights.to_dict()
        {'area': 60.0, 'age': -5.0}
        """
        split = self._split
        if len(split) < 2:
            raise InputError("A gap needs two cohorts, but there is only one. Pass by to split X.")
        pair = split.position(a), split.position(b)
        steps = gap_between(self._data, self._predictions(), split, *pair)
        return finish_with_progress(steps, "Gap", self._progress)

    def thresholds(self, grid: Any = None) -> pd.DataFrame:
        """Return each cohort's rates if the target is decided for at or above each threshold.

        Parameters
        ----------
        grid : list of thresholds, or a number of them, optional
            By default, 0, 0.01 and so on up to 1. For a score that is no probability, they span
            its range.

        Returns
        -------
        DataFrame
            A row for each ``cohort`` and ``threshold``, with the share ``selected``. ``y`` adds
            ``precision``, ``recall`` and ``false_positive_rate``. A share of no rows is NaN.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"risk": [0.2, 0.6, 0.7, 0.9]})
        >>> cohorts = pw.Cohorts(lambda X: X.risk, X, y=[0, 1, 0, 1], class_names=[0, 1])
        >>> cohorts.thresholds([0.5, 0.8]).recall.tolist()
        [1.0, 0.5]
        """
        frame = thresholds_frame(self._predictions(), self._split, grid)
        return self._split.with_rare_cohorts(frame)

    def confusion(self, cohort: Any = None) -> pd.DataFrame:
        """Count a classifier's decisions against the true classes. This needs ``y``.

        Parameters
        ----------
        cohort : cohort label, optional
            The cohort whose rows are counted. By default, all the rows.

        Returns
        -------
        DataFrame
            The true classes down, and the decided classes across. With ``sample_weight`` or
            ``exposure``, a cell is the total weight of its rows.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"risk": [0.2, 0.6, 0.7, 0.9]})
        >>> cohorts = pw.Cohorts(lambda X: X.risk, X, y=[0, 1, 0, 1], class_names=[0, 1])
        >>> cohorts.confusion().to_numpy().tolist()
        [[1, 1], [0, 2]]
        """
        split = self._split
        rows = slice(None) if cohort is None else split.members(split.position(cohort))
        predictions = self._predictions()
        classes = pd.Index(list(predictions.outputs.labels), tupleize_cols=False)
        counts = confusion_counts(predictions, rows)
        return pd.DataFrame(counts, classes.rename("true"), classes.rename("decided"))

    def _predictions(self) -> Predictions:
        """Return the predictions for X, which are kept until the model is refitted."""
        data, version = self._data, self._data.refresh()
        if self._cached is None or self._cached[0] != version:
            output = data.model.outputs.position(data.model.target)
            self._cached = version, finish(Predictions.of(data, output))
        return self._cached[1]
