"""The result of submodular pick (SP-LIME), which chooses representative instances."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import count_of, format_share
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.explanation import Explanation

_MAX_FEATURES = 40


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Pick(Result):
    """A few instances whose explanations together cover the model's important features.

    Attributes
    ----------
    positions : ndarray of int
        The positions of the instances in the data, in the order in which they were picked.
    explanations : tuple of Explanation
        The explanation of each instance.
    coverage : float
        The share of all features' importance that belongs to the features in these explanations,
        from 0 to 1.

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> pw.TabularLime(lambda X: X[:, 1], X).pick(2).coverage
    1.0
    """

    positions: np.ndarray
    explanations: tuple[Explanation, ...]
    coverage: float

    def to_frame(self) -> pd.DataFrame:
        """Return the picked instances' weights as one table.

        Returns
        -------
        DataFrame
            The explanations' frames, stacked, with each one's ``position``. If they explain
            different classes, a last column has each one's ``target``.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(50, 2))
        >>> pw.TabularLime(lambda X: 3 * X[:, 0], X).pick(3).to_frame().shape
        (6, 5)
        """
        frames = [explanation.to_frame() for explanation in self.explanations]
        if not self.quantity:
            for frame, explanation in zip(frames, self.explanations, strict=True):
                frame["target"] = [explanation.target] * len(frame)
        stacked = pd.concat(frames, keys=self.positions.tolist(), names=["position", None])
        return stacked.reset_index("position").reset_index(drop=True)

    @property
    def quantity(self) -> str:
        """What the weights explain, in words. It is empty if that differs between instances."""
        quantities = {explanation.quantity for explanation in self.explanations}
        return quantities.pop() if len(quantities) == 1 else ""

    @property
    def matrix(self) -> pd.DataFrame:
        """The weights, with a column for each instance and a row for each of the top features."""
        columns = [dict(zip(one.names, one.weights, strict=True)) for one in self.explanations]
        matrix = pd.DataFrame(columns, dtype=float).fillna(0.0).T
        return matrix.loc[matrix.abs().sum(axis=1).nlargest(_MAX_FEATURES).index]

    @property
    def summary(self) -> str:
        """A sentence that gives the number of instances and their coverage."""
        return (
            f"The explanations of {count_of(len(self.positions), 'instance')} cover "
            f"{format_share(self.coverage)} of the features' importance."
        )
