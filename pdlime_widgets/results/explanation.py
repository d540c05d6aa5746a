"""The result of LIME for one instance."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.base import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
    prediction, local_prediction : float
        The model's and the surrogate's output at the instance.
    score : float
        The surrogate's weighted R² over the samples.
    target : class label, output position, or None for a single output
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
    """The labels in two columns: what each part is called, and the instance's value of it."""
    quantity: str
    scale: float
    n_samples: int
    """Samples behind the weights, or 0 where they are exact."""

    def as_list(self) -> list[tuple[str, float]]:
        """Return ``(label, weight)`` pairs."""
        return list(zip(self.labels, self.weights.tolist(), strict=True))

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each feature: ``feature``, ``label``, ``weight`` and ``stderr``."""
        names = {"feature": list(self.features), "label": list(self.labels)}
        return pd.DataFrame({**names, "weight": self.weights, "stderr": self.stderr})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from pdlime_widgets.plots.weights import draw_weights

        top = slice(DRAWN_WEIGHTS)
        return draw_weights(
            self._axes(ax),
            labels=self.labels[top],
            weights=self.weights[top],
            margins=Z_95 * self.stderr[top],
            clear=self.clear[top],
            title=f"weight on {self.quantity}",
        )

    @property
    def clear(self) -> np.ndarray:
        """Which weights can be told from zero."""
        return np.abs(self.weights) > Z_95 * self.stderr + 1e-12 * self.scale

    def _figure_size(self) -> tuple[float, float]:
        return 7.0, 0.9 + 0.3 * min(max(len(self.labels), 2), DRAWN_WEIGHTS)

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
