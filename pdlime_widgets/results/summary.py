"""The LIME weights or Shapley values of many instances."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.formatting import count_of, format_value, join_words
from pdlime_widgets.core.options import check_count, check_position, is_integer, is_listlike
from pdlime_widgets.core.units import Quantity, Units
from pdlime_widgets.data.column import object_array
from pdlime_widgets.results.base import Result, plot_result, with_quantity
from pdlime_widgets.results.explanation import Z_95, Explanation, shap_explanation, shapley_scale
from pdlime_widgets.results.interaction import WeightedFeature, strongest_partner

if TYPE_CHECKING:
    import shap
    from matplotlib.axes import Axes

_SHOWN_VALUES = 4
_MOST_PARTNERS = 50


class _NoSuchInstanceError(InputError, IndexError):
    """As an IndexError, it also ends a loop over a `Summary`."""


def cell_text(cell: Any) -> str:
    """Write a feature's value as an explanation does. That of a group lists its first columns."""
    values = cell if isinstance(cell, tuple) else (cell,)
    return ", ".join(map(format_value, values[:_SHOWN_VALUES])) + ", …" * (
        len(values) > _SHOWN_VALUES
    )


class Details(NamedTuple):
    """What one instance's `Explanation` holds besides its weights.

    ``fit`` is LIME's score, local prediction and scale. ``wording`` has the label and the value of
    each feature, by its position, whose label is not simply "name = value".
    """

    quantity: str
    n_samples: int
    fit: tuple[float, float, float] | None = None
    wording: dict[int, tuple[str, str]] | None = None


class FeatureWeights(NamedTuple):
    """A request to plot one feature's weights. Both features are given by their positions."""

    summary: "Summary"
    feature: int
    color: int | None


class Decided(NamedTuple):
    """Each instance's predicted class, with the weights and standard errors for that class."""

    targets: tuple[Any, ...]
    matrix: np.ndarray
    errors: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Summary(Result):
    """Every feature's weight for each of a set of instances. It plots as a beeswarm.

    Start from the DataFrames `weights`, `stderr` and `values`, or from `importance` and `reasons`.
    ``summary[i]`` is the `Explanation` of the instance at position i, with every feature's weight.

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
    details : tuple
        What ``summary[i]`` needs besides the weights. A summary that was stored without it gives
        NaN for LIME's ``score`` and ``local_prediction``, and 0 for ``n_samples``.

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
    details: tuple[Details, ...] = ()

    def __getitem__(self, position: int) -> Explanation:
        try:
            i = check_position(position, len(self.matrix))
        except InputError as error:
            raise _NoSuchInstanceError(str(error)) from None
        details = self.details[i] if self.details else Details(self.quantity, 0)
        weights, order = self.matrix[i], np.argsort(-np.abs(self.matrix[i]), kind="stable")
        intercept, prediction = float(self.intercepts[i]), float(self.predictions[i])
        largest, bounded = float(np.abs(weights).max()), Units.of(self.quantity).percent
        score, local_prediction, scale = details.fit or (
            *((1.0, prediction) if self.kernel == "shapley" else (np.nan, np.nan)),
            shapley_scale(prediction, intercept, largest, bounded=bounded),
        )
        texts = (cell_text(self.cells[j].iloc[i]) for j in range(len(weights)))
        wording = {j: (f"{self.names[j]} = {text}", text) for j, text in enumerate(texts)}
        wording |= details.wording or {}
        return Explanation(
            features=tuple(self.features[j] for j in order),
            labels=tuple(wording[j][0] for j in order),
            names=tuple(self.names[j] for j in order),
            values=tuple(wording[j][1] for j in order),
            weights=weights[order],
            stderr=self.errors[i, order],
            intercept=intercept,
            prediction=prediction,
            local_prediction=local_prediction,
            score=score,
            target=self.targets[i],
            quantity=details.quantity,
            scale=scale,
            n_samples=details.n_samples,
            kernel=self.kernel,
            method=self.method,
            notices=self.notices,
        )

    def plot(self, ax: "Axes | None" = None, *, feature: Any = None, color: Any = None) -> "Axes":
        """Draw a beeswarm of the weights, or one feature's weights against its values.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.
        feature : column name or position, optional
            Draw a dot for each instance, at this feature's value and its weight.
        color : column name or position, or False, optional
            The feature whose values color those dots. By default it is the one that ``feature``
            interacts with most, if there is any. False gives all the dots one color.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80], "age": [30, 10, 20]})
        >>> summary = pw.TabularLime(lambda X: X.area * X.age, X, kernel="shapley").summarize()
        >>> summary.plot(feature="area", color="age").get_xlabel()
        'area'
        """
        if isinstance(ax, str | int):
            raise InputError(
                f"ax must be Matplotlib axes. For a feature, write plot(feature={ax!r})."
            )
        if feature is None:
            if color is not None:
                raise InputError("color applies to the dots of one feature. Pass feature too.")
            return plot_result(self, ax)
        j = self._position("feature", feature)
        if color is None or color is False:
            partner = partner_of(self, j) if color is None else None
        else:
            partner = self._position("color", color)
        return plot_result(FeatureWeights(self, j, partner), ax)

    def _position(self, option: str, key: Any) -> int:
        if (is_listlike(key) and not isinstance(key, tuple)) or isinstance(key, bool):
            raise InputError(f"{option} must name one feature, not {key!r:.60}.")
        for keys in (self.features, self.names):
            if key in keys:
                return keys.index(key)
        if (
            is_integer(key)
            and 0 <= key < len(self.features)
            and not any(map(is_integer, self.features))
        ):
            return int(key)
        raise InputError(f"The summary has no feature {key!r}. {suggest(key, self.features)}")

    def to_shap(self) -> "shap.Explanation":
        """Return the weights for shap's plots, such as ``shap.plots.beeswarm``. This needs shap.

        Returns
        -------
        shap.Explanation
            ``values`` holds the weights, of shape (instances, features), and ``base_values`` the
            intercepts. ``data`` holds the features' values, as text where they are not numbers.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 80], "age": [30, 10]})
        >>> engine = pw.TabularLime(lambda X: 3 * X.area - X.age, X, kernel="shapley")
        >>> engine.summarize().to_shap()[:, "area"].values
        array([-60.,  60.])
        """
        columns = [
            cells.to_numpy(float, na_value=np.nan)
            if cells.dtype.kind in "biuf"
            else cells.astype(object).map(cell_text).to_numpy(object)
            for _, cells in self.cells.infer_objects().items()
        ]
        return shap_explanation(
            values=self.matrix.copy(),
            base_values=self.intercepts.copy(),
            data=np.column_stack(columns),
            feature_names=list(self.names),
        )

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
        words, is_share = (
            f"mean |{self.weight_name}| on {self.quantity}",
            Units.of(self.quantity).percent,
        )
        frame.attrs["measure"] = Quantity(words, is_share=is_share)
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


def partner_of(summary: Summary, j: int) -> int | None:
    """Return the position of the feature that the one at position j interacts with most."""
    features = {
        k: WeightedFeature(summary.matrix[:, k], summary.cells[k], bool(summary.categories[k]))
        for k in [j, *summary.ranked[:_MOST_PARTNERS].tolist()]
    }
    return strongest_partner(features.pop(j), features)
