"""The result of LIME for one instance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.charts.attribution import waterfall_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.weights import weights_chart
from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.frames import with_quantity

Z_95 = 1.96
DRAWN_WEIGHTS = 40


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Explanation(Result):
    """A linear surrogate of the model around one instance, largest absolute weight first.

    Attributes
    ----------
    features : tuple
        Column names, tokens or segment ids.
    labels : tuple of str
        The same for people, such as ``"age = 41"``.
    weights, stderr : ndarray of shape (len(features),)
        ``weights ± 1.96 * stderr`` is a 95% interval for the sampling noise.
    intercept : float
        With the Shapley kernel, the model's mean over the background.
    rest : float
        The sum of the weights that ``n_features`` left out. With the Shapley kernel,
        ``intercept + weights.sum() + rest`` is the prediction.
    kernel : {"exponential", "shapley"}
    prediction, local_prediction : float
        The model's and the surrogate's output at the instance.
    score : float
        The surrogate's weighted R² over the samples. The Shapley kernel's is 1.
    target : class label, output position, or None for a single output
    names, values : tuple of str
        The labels in two columns: what each part is called, and the instance's value of it.
    quantity, scale
        What is predicted, in words; and its size, which sets how many decimals to show.
    n_samples : int
        The samples behind the weights, or 0 where they are exact.

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> pw.TabularLime(lambda X: X[:, 1], X).explain([0, 3]).features
    (1, 0)
    """

    features: tuple[Any, ...]
    labels: tuple[str, ...]
    weights: np.ndarray
    stderr: np.ndarray
    intercept: float
    prediction: float
    local_prediction: float
    score: float
    target: Any
    names: tuple[str, ...]
    values: tuple[str, ...]
    quantity: str
    scale: float
    n_samples: int
    rest: float = 0.0
    kernel: str = "exponential"

    def as_list(self) -> list[tuple[str, float]]:
        """Return the weights as the `lime` package does.

        Returns
        -------
        list of (str, float)
            ``(label, weight)`` pairs, the largest first.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(50, 2))
        >>> pw.TabularLime(lambda X: 3 * X[:, 0], X).explain(0).as_list()[0][0]
        'x0 = 0.12573'
        """
        return list(zip(self.labels, self.weights.tolist(), strict=True))

    def to_frame(self) -> pd.DataFrame:
        """Return the weights as a table.

        Returns
        -------
        DataFrame
            A row for each feature: ``feature``, ``label``, ``weight`` and ``stderr``.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(50, 2))
        >>> pw.TabularLime(lambda X: 3 * X[:, 0], X).explain(0).to_frame().shape
        (2, 4)
        """
        names = {"feature": list(self.features), "label": list(self.labels)}
        frame = pd.DataFrame({**names, "weight": self.weights, "stderr": self.stderr})
        return with_quantity(frame, self.quantity)

    def _charts(self) -> list[Chart]:
        if self.kernel == "shapley":
            return [waterfall_chart(self, range(min(len(self.weights), DRAWN_WEIGHTS)))]
        return [weights_chart(self, DRAWN_WEIGHTS)]

    @property
    def baseline_name(self) -> str:
        """What the Shapley kernel's intercept is, in a word or two."""
        return "average"

    @property
    def margins(self) -> np.ndarray:
        """Half of each weight's 95% interval."""
        return Z_95 * self.stderr

    @property
    def clear(self) -> np.ndarray:
        """Which weights can be told from zero."""
        return np.abs(self.weights) > self.margins + 1e-12 * self.scale

    def _in_a_sentence(self, label: str) -> str:
        return label

    @property
    def summary(self) -> str:
        said = f"The model's {self.quantity} is {format_prediction(self.prediction, self.scale)}"
        if not self.clear.any():
            return f"{said}, and no part of this instance clearly moves it."
        top = int(self.clear.argmax())
        direction = "raises" if self.weights[top] > 0 else "lowers"
        return f"{said}; what {direction} it most is {self._in_a_sentence(self.labels[top])}."
