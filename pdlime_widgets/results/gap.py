"""The gap between two cohorts' mean predictions, split among the features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.base import Result, with_quantity

_Z_95 = 1.959964

_NOTABLE_SHARE = 0.25
"""The sentence names a further feature only if its weight is this share of the largest."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Gap(Result):
    """Why the model's mean prediction is higher in one cohort than in another.

    A feature has weight if the cohorts differ in it and the model responds to it. That describes
    the model. It does not say whether the difference is fair.

    Attributes
    ----------
    total : float
        The mean prediction of the first cohort, less that of the second.
    weights : Series
        Each feature's part of ``total``, in the order of X. They sum to ``total``.
    stderr : Series
        The standard error of each weight, from sampling pairs of rows. It is 0 for exact weights.
    margin : float
        Half the width of the 95% interval of ``total``, if the rows are a sample of a population.
    cohorts : tuple
        The labels of the two cohorts.
    titles : tuple of str
        Their names in a sentence, such as ``sex = female``.
    rows : tuple of int
        Their numbers of rows.
    means : tuple of float
        Their mean predictions.
    features, names : tuple
        Each feature's key in X, and the name that is shown for it.
    values, errors : ndarray of shape (features,)
        ``weights`` and ``stderr`` as arrays.
    quantity : str
        What the model predicts, in words, such as ``probability of “yes”``.
    is_probability : bool
        Whether that lies from 0 to 1, and so is shown as a percentage.
    scale : float
        The typical size of the numbers, which sets how many decimals are shown.

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 30]})
    >>> cohorts = pw.Cohorts(lambda X: 3 * X.area - X.age, X, ["east", "east", "west", "west"])
    >>> gap = cohorts.gap("west", "east")
    >>> gap.total, gap.weights.to_dict()
    (55.0, {'area': 60.0, 'age': -5.0})
    """

    cohorts: tuple[Any, Any]
    titles: tuple[str, str]
    rows: tuple[int, int]
    means: tuple[float, float]
    margin: float
    features: tuple[Any, ...]
    names: tuple[str, ...]
    values: np.ndarray
    errors: np.ndarray
    quantity: str
    is_probability: bool
    scale: float

    @property
    def total(self) -> float:
        """The mean prediction of the first cohort, less that of the second."""
        return self.means[0] - self.means[1]

    @property
    def weights(self) -> pd.Series:
        """Each feature's part of the gap, in the order of X."""
        return pd.Series(self.values, self._index, name="weight", copy=True)

    @property
    def stderr(self) -> pd.Series:
        """The standard error of each weight. It is 0 for exact weights."""
        return pd.Series(self.errors, self._index, name="stderr", copy=True)

    @property
    def within_chance(self) -> bool:
        """Whether two random samples of the same population could well be this far apart."""
        return abs(self.total) <= max(self.margin, 1e-9 * self.scale)

    @property
    def ranked(self) -> np.ndarray:
        """The positions of the features, from the largest weight to the smallest."""
        return np.argsort(-np.abs(self.values), kind="stable")

    @property
    def clear(self) -> np.ndarray:
        """Which weights stand out from the noise of their computation."""
        return np.asarray(np.abs(self.values) > np.maximum(_Z_95 * self.errors, 1e-9 * self.scale))

    @property
    def _index(self) -> pd.Index:
        return pd.Index(list(self.features), name="feature", tupleize_cols=False)

    def to_frame(self) -> pd.DataFrame:
        """Return the weights as a table.

        Returns
        -------
        DataFrame
            A row for each feature, the largest weight first: ``feature``, ``weight``, ``stderr``.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"age": [30, 10, 20, 30], "area": [40, 60, 80, 60]})
        >>> cohorts = pw.Cohorts(lambda X: 3 * X.area - X.age, X, [2023, 2023, 2024, 2024])
        >>> cohorts.gap(2024, 2023).to_frame().feature.tolist()
        ['area', 'age']
        """
        frame = pd.concat([self.weights, self.stderr], axis=1).iloc[self.ranked].reset_index()
        return with_quantity(frame, f"gap in the mean {self.quantity}")

    @property
    def summary(self) -> str:
        """Sentences that give both means, and the features behind their gap unless it is chance."""
        (a, b), (of_a, of_b) = self.titles, map(self._level, self.means)
        levels = f"The {self.quantity} averages {of_a} for {a}, and {of_b} for {b}."
        if self.within_chance:
            return f"{levels} That gap is within chance."
        gap = f"the gap of {self._change(abs(self.total))}"
        along = self.values * np.sign(self.total) * self.clear
        if along.max() <= 0:
            return f"{levels} No one feature clearly accounts for {gap}."
        first, *others = np.argsort(-along, kind="stable")
        least = _NOTABLE_SHARE * along[first]
        sentence = (
            f"{levels} Of {gap}, {self.names[first]} accounts for {self._change(along[first])}"
        )
        if others and along[others[0]] >= least:
            sentence += f" and {self.names[others[0]]} for {self._change(along[others[0]])}"
        if others and -along[others[-1]] >= least:
            against = others[-1]
            sentence += (
                f", while {self.names[against]} narrows it by {self._change(-along[against])}"
            )
        return f"{sentence}."

    def _level(self, value: float) -> str:
        return f"{value:.1%}" if self.is_probability else format_prediction(value, self.scale)

    def _change(self, value: float) -> str:
        if self.is_probability:
            return f"{100 * value:.1f} points"
        return format_prediction(value, self.scale)
