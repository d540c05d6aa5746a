"""The gap between two cohorts' mean predictions, split among the features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.units import Units
from pdlime_widgets.results.base import Z_95, Result, with_quantity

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
    chance : float
        How large a ``total`` two random samples of the same rows could give, at 95%. Among more
        than two cohorts it is larger, so that it holds for whichever pair is picked.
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
    chance: float
    features: tuple[Any, ...]
    names: tuple[str, ...]
    values: np.ndarray
    errors: np.ndarray
    quantity: str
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
        return abs(self.total) <= max(self.chance, 1e-9 * self.scale)

    @property
    def ranked(self) -> np.ndarray:
        """The positions of the features, from the largest weight to the smallest."""
        return np.argsort(-np.abs(self.values), kind="stable")

    @property
    def margins(self) -> np.ndarray:
        """Half the width of each weight's 95% interval, from its ``stderr``."""
        return Z_95 * self.errors

    @property
    def clear(self) -> np.ndarray:
        """Which weights stand out from the noise of their computation."""
        return np.asarray(np.abs(self.values) > np.maximum(self.margins, 1e-9 * self.scale))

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
        (a, b), (of_a, of_b) = self.titles, Units.of(self.quantity, self.scale).distinct(self.means)
        levels = f"The {self.quantity} averages {of_a} for {a}, and {of_b} for {b}."
        return f"{levels} {causes_sentence(self)}"


def causes_sentence(gap: Gap) -> str:
    """Name the features that account for most of a gap, unless it is within chance."""
    amount, names = Units.of(gap.quantity, gap.scale).amount, gap.names
    size = amount(gap.total)
    if gap.within_chance:
        return f"The gap of {size} is within chance." if gap.total else "There is no gap."
    widening = gap.values * np.sign(gap.total) * gap.clear
    order = np.argsort(-widening, kind="stable")
    first, second, last = order[0], order[min(1, len(order) - 1)], order[-1]
    if widening[first] <= 0:
        return f"No one feature clearly accounts for the gap of {size}."
    largest, least = amount(widening[first]), _NOTABLE_SHARE * widening[first]
    if widening[first] > abs(gap.total) and largest != size:
        chiefly = f", chiefly {names[last]}," * bool(-widening[last] >= least)
        return (
            f"Alone, {names[first]} would make a gap of {largest}, but other features{chiefly} "
            f"narrow it to {size}."
        )
    clauses = [f"Of the gap of {size}, {names[first]} accounts for {largest}"]
    if second != first and widening[second] >= least:
        clauses.append(f"{names[second]} adds {amount(widening[second])}")
    if -widening[last] >= least:
        clauses.append(f"{names[last]} narrows it by {amount(widening[last])}")
    return f"{'; '.join(clauses)}."
