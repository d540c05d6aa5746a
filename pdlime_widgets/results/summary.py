"""The LIME weights or Shapley values of many instances."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import count_of, join_words
from pdlime_widgets.core.options import check_count
from pdlime_widgets.data.column import object_array
from pdlime_widgets.results.base import Result, with_quantity
from pdlime_widgets.results.explanation import Z_95


class Decided(NamedTuple):
    """Each instance's predicted class, with the weights and standard errors for that class."""

    targets: tuple[Any, ...]
    matrix: np.ndarray
    errors: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Summary(Result):
    """Every feature's weight for each of a set of instances. It plots as a beeswarm.

    Start from the DataFrames `weights`, `stderr` and `values`, or from `importance` and `reasons`.

    Attributes
    ----------
    features : tuple
        The column names or positions, or the names of groups of columns.
    names : tuple of str
        The features' names as text.
    index : pandas.Index
        The instances' labels, from X or from the table of instances.
    matrix, errors : ndarray of shape (instances, features)
        `weights` and `stderr` as arrays.
    cells : DataFrame of shape (instances, features)
        `values`, with the columns numbered from 0.
    categories : ndarray of bool, shape (features,)
        Which features have values that cannot be ordered.
    intercepts : ndarray of shape (instances,)
        Each explanation's intercept. With the Shapley kernel, an intercept and its row of weights
        add up to the prediction.
    predictions : ndarray of shape (instances,)
        The model's output for each instance.
    target : class label, int or None
        The class, or the position of the output, that is explained. None if the model has one
        output, or if each instance is explained for its own predicted class.
    targets : tuple
        The class or output that is explained for each instance.
    quantity : str
        What the model predicts, in words, such as ``probability of “yes”``.
    kernel : {"exponential", "shapley"}
        Whether these are LIME's weights or Shapley values.
    decided : Decided or None
        For a binary classifier that was given no target, the weights towards each instance's
        predicted class, which `reasons` uses.

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"area": [40, 60, 80], "age": [30, 10, 20]}, index=["a", "b", "c"])
    >>> pw.TabularLime(lambda X: 3 * X.area - X.age, X, kernel="shapley").summarize().weights
       area   age
    a -60.0 -10.0
    b   0.0  10.0
    c  60.0   0.0
    """

    features: tuple[Any, ...]
    names: tuple[str, ...]
    index: pd.Index
    matrix: np.ndarray
    errors: np.ndarray
    cells: pd.DataFrame
    categories: np.ndarray
    intercepts: np.ndarray
    predictions: np.ndarray
    target: Any
    targets: tuple[Any, ...]
    quantity: str
    kernel: str
    decided: Decided | None = None

    def _as_frame(self, numbers: Any) -> pd.DataFrame:
        columns = pd.Index(list(self.features), tupleize_cols=False)
        frame = pd.DataFrame(numbers, copy=True)
        return frame.set_axis(self.index).set_axis(columns, axis=1)

    @property
    def weights(self) -> pd.DataFrame:
        """The weights, with a row for each instance and a column for each feature."""
        return self._as_frame(self.matrix)

    @property
    def stderr(self) -> pd.DataFrame:
        """The standard error of each of the `weights`."""
        return self._as_frame(self.errors)

    @property
    def values(self) -> pd.DataFrame:
        """The instances' feature values, laid out like `weights`. A group's value is a tuple."""
        return self._as_frame(self.cells)

    @property
    def ranked(self) -> np.ndarray:
        """The features' positions, sorted by mean absolute weight, the largest first."""
        return np.argsort(-np.abs(self.matrix).mean(axis=0), kind="stable")

    def importance(self) -> pd.DataFrame:
        """Rank the features by their mean absolute weight.

        Returns
        -------
        DataFrame
            ``feature`` and ``importance``, the largest first.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 80], "age": [30, 10]})
        >>> engine = pw.TabularLime(lambda X: 3 * X.area - X.age, X, kernel="shapley")
        >>> engine.summarize().importance()
          feature  importance
        0    area        60.0
        1     age        10.0
        """
        order = self.ranked
        sizes = np.abs(self.matrix).mean(axis=0)[order]
        frame = pd.DataFrame({"feature": [self.features[j] for j in order], "importance": sizes})
        return with_quantity(frame, self.quantity)

    def reasons(self, k: int = 4) -> pd.DataFrame:
        """List, for each instance, the features that push it most towards the target.

        If a classifier was given no target, these are the reasons for each instance's own decision.

        Parameters
        ----------
        k : int
            The most reasons to list. Only a positive weight is a reason, so some may be empty.

        Returns
        -------
        DataFrame
            A row for each instance, under its index label: ``reason_1``, ``value_1`` and
            ``weight_1``, and so on up to k; then ``uncertain``, which is true where the last
            reason is within the sampling noise of the next feature, or of zero. Unless the model
            has only one output, a last column, ``target``, names what they are the reasons for.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"debt": [10, 90], "income": [50, 30]}, index=["a", "b"])
        >>> engine = pw.TabularLime(lambda X: X.debt - X.income, X, kernel="shapley")
        >>> engine.summarize([1]).reasons(1)
          reason_1  value_1  weight_1  uncertain
        b     debt       90      40.0      False
        """
        k = min(check_count("k", k), len(self.features))
        targets, matrix, errors = self.decided or (self.targets, self.matrix, self.errors)
        # The last reason is compared with the next weight. A column of zeros makes sure of one.
        padded, errors = (np.pad(part, ((0, 0), (0, 1))) for part in (matrix, errors))
        order = np.argsort(-padded, axis=1, kind="stable")[:, : k + 1]
        weights, errors = (np.take_along_axis(part, order, axis=1) for part in (padded, errors))
        rounding = 1e-12 * np.abs(matrix).max(axis=1)
        is_reason = weights[:, :k] > rounding[:, None]

        features_or_none, columns = object_array([*self.features, None]), {}
        for rank in range(k):
            chosen = np.where(is_reason[:, rank], order[:, rank], -1)
            values = np.full(len(matrix), None)
            for j in np.unique(chosen[chosen >= 0]).tolist():
                values[chosen == j] = self.cells[j][chosen == j].to_numpy(dtype=object)
            columns[f"reason_{rank + 1}"] = pd.Series(features_or_none[chosen], dtype=object)
            columns[f"value_{rank + 1}"] = pd.Series(values, dtype=object)
            columns[f"weight_{rank + 1}"] = np.where(chosen >= 0, weights[:, rank], np.nan)

        rows, last = np.arange(len(matrix)), is_reason.sum(axis=1) - 1
        lead = weights[rows, last] - weights[rows, last + 1]
        # Weights with a fixed total have negatively correlated errors. In the worst case, the
        # standard error of a difference is then the sum of the two.
        noise = Z_95 * (errors[rows, last] + errors[rows, last + 1]) + rounding
        frame = pd.DataFrame({**columns, "uncertain": (last >= 0) & (lead <= noise)})
        if targets[0] is not None:
            frame["target"] = list(targets)
        return frame.set_axis(self.index)

    def to_frame(self) -> pd.DataFrame:
        """Return the weights as a long table.

        Returns
        -------
        DataFrame
            A row for each instance and feature: ``instance`` (its index label), ``feature``,
            ``value``, ``weight`` and ``stderr``. Where each instance has its own predicted class,
            a last column has that ``target``.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(50, 2))
        >>> pw.TabularLime(lambda X: 3 * X[:, 0], X).summarize([0, 1, 2]).to_frame().shape
        (6, 5)
        """
        n_instances, n_features = self.matrix.shape
        frame = pd.DataFrame(
            {
                "instance": self.index.to_flat_index().repeat(n_features),
                "feature": np.tile(object_array(self.features), n_instances),
                "value": self.cells.to_numpy(dtype=object).ravel(),
                "weight": self.matrix.flatten(),
                "stderr": self.errors.flatten(),
            }
        )
        if self.target is None and self.targets[0] is not None:
            frame["target"] = [target for target in self.targets for _ in range(n_features)]
        return with_quantity(frame, self.quantity)

    @property
    def weight_name(self) -> str:
        """What a chart calls the weights."""
        return "Shapley weight" if self.kernel == "shapley" else "LIME weight"

    @property
    def summary(self) -> str:
        """A sentence that names the three most important features."""
        over = f"Over {count_of(len(self.matrix), 'row')}"
        names = [self.names[j] for j in self.ranked[:3] if self.matrix[:, j].any()]
        if not names:
            return f"{over}, no feature moves the model's {self.quantity}."
        return f"{over}, the model's {self.quantity} is moved most by {join_words(names)}."
