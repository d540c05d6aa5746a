"""The weights of many instances."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.charts.attribution import beeswarm_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.formatting import count_of, join_words
from pdlime_widgets.core.options import check_count
from pdlime_widgets.data.column import object_array
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.explanation import Z_95
from pdlime_widgets.results.frames import with_quantity

_DRAWN_FEATURES = 20


class Decided(NamedTuple):
    """The class that each instance is given, and that class's weights and standard errors."""

    targets: tuple[Any, ...]
    matrix: np.ndarray
    errors: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Summary(Result):
    """Every feature's weight for each of a set of instances. It plots as a beeswarm.

    Attributes
    ----------
    weights, stderr, values : DataFrame of shape (instances, features)
        Under the index of X, or of the table of instances. A group's value is a tuple.
    intercepts, predictions : ndarray of shape (instances,)
        With the Shapley kernel, an intercept and its row of weights add up to the prediction.
    target : class label or output position
        None for a single output, or where each instance has its own predicted class.
    targets : tuple
        Each instance's.
    kernel : {"exponential", "shapley"}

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
    """The values, with columns by position."""
    categories: np.ndarray
    """Which features have values with no order."""
    intercepts: np.ndarray
    predictions: np.ndarray
    target: Any
    targets: tuple[Any, ...]
    quantity: str
    kernel: str
    decided: Decided | None = None
    """With two classes and no target, the weights towards each instance's own decision."""

    def _labelled(self, numbers: Any) -> pd.DataFrame:
        columns = pd.Index(list(self.features), tupleize_cols=False)
        frame = pd.DataFrame(numbers, copy=True)
        return frame.set_axis(self.index).set_axis(columns, axis=1)

    @property
    def weights(self) -> pd.DataFrame:
        return self._labelled(self.matrix)

    @property
    def stderr(self) -> pd.DataFrame:
        return self._labelled(self.errors)

    @property
    def values(self) -> pd.DataFrame:
        return self._labelled(self.cells)

    @property
    def ranked(self) -> np.ndarray:
        """The features' positions, the most important first."""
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
            How many reasons. Only a weight above zero is one, so the last places may be empty.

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
        k, n = check_count("k", k), len(self.matrix)
        k = min(k, len(self.features))
        targets, matrix, errors = self.decided or (self.targets, self.matrix, self.errors)
        # A last column of zeros is the rival of an instance whose every feature is a reason.
        padded, errors = (np.pad(part, ((0, 0), (0, 1))) for part in (matrix, errors))
        order = np.argsort(-padded, axis=1, kind="stable")[:, : k + 1]
        weights, errors = (np.take_along_axis(part, order, axis=1) for part in (padded, errors))
        rounding = 1e-12 * np.abs(matrix).max(axis=1)
        is_reason, rows = weights[:, :k] > rounding[:, None], np.arange(n)
        keys, columns = object_array([*self.features, None]), {}
        for place in range(k):
            which, values = np.where(is_reason[:, place], order[:, place], -1), np.full(n, None)
            for j in np.unique(which[which >= 0]).tolist():
                values[which == j] = self.cells[j][which == j].to_numpy(dtype=object)
            columns[f"reason_{place + 1}"] = pd.Series(keys[which], dtype=object)
            columns[f"value_{place + 1}"] = pd.Series(values, dtype=object)
            columns[f"weight_{place + 1}"] = np.where(which >= 0, weights[:, place], np.nan)
        last = is_reason.sum(axis=1) - 1
        lead = weights[rows, last] - weights[rows, last + 1]
        # Errors that add up to zero move against each other, so the worst case is their sum.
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
        n, d = self.matrix.shape
        frame = pd.DataFrame(
            {
                "instance": self.index.to_flat_index().repeat(d),
                "feature": np.tile(object_array(self.features), n),
                "value": self.cells.to_numpy(dtype=object).ravel(),
                "weight": self.matrix.flatten(),
                "stderr": self.errors.flatten(),
            }
        )
        if self.target is None and self.targets[0] is not None:
            frame["target"] = [target for target in self.targets for _ in range(d)]
        return with_quantity(frame, self.quantity)

    @property
    def weight_name(self) -> str:
        return "Shapley weight" if self.kernel == "shapley" else "LIME weight"

    def _charts(self) -> list[Chart]:
        return [beeswarm_chart(self, _DRAWN_FEATURES)]

    @property
    def summary(self) -> str:
        over = f"Over {count_of(len(self.matrix), 'row')}"
        names = [self.names[j] for j in self.ranked[:3] if self.matrix[:, j].any()]
        if not names:
            return f"{over}, no feature moves the model's {self.quantity}."
        return f"{over}, the model's {self.quantity} is moved most by {join_words(names)}."
