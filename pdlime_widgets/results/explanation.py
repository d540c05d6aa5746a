"""The result of LIME or of Shapley values for one instance."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_prediction, probability_scale
from pdlime_widgets.results.base import Result, with_quantity

if TYPE_CHECKING:
    import shap

Z_95 = 1.96
"""A 95% interval reaches this many standard errors to each side."""

REST = "all the others"
"""What the sum of the weights that are not listed is called."""


def shapley_scale(prediction: float, baseline: float, largest: float, *, bounded: bool) -> float:
    """Return the ``scale`` of Shapley values, given the size of the largest of them."""
    if bounded:
        return probability_scale(max(prediction, baseline, largest))
    return max(3 * largest, abs(prediction - baseline), abs(prediction) / 100)


def shap_explanation(**fields: Any) -> "shap.Explanation":
    try:
        import shap
    except ImportError as error:
        raise ImportError("to_shap() needs the shap package: pip install shap") from error
    return shap.Explanation(**fields)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Explanation(Result):
    """How much each feature raises or lowers the prediction for one instance.

    The weights are the coefficients of LIME's linear surrogate, or Shapley values. Features are
    sorted by their absolute weight, the largest first.

    Attributes
    ----------
    features : tuple
        What the weights belong to: column names, tokens or segment ids.
    labels : tuple of str
        A description of each feature, such as ``"age = 41"``.
    weights : ndarray of shape (len(features),)
        Each feature's weight. A positive one raises the prediction.
    stderr : ndarray of shape (len(features),)
        The standard error of each weight, which comes from random sampling.
    intercept : float
        The surrogate's intercept. With the Shapley kernel it is the baseline: for a table, the
        mean prediction over the background rows.
    prediction : float
        The model's output for the instance.
    local_prediction : float
        The surrogate's output for the instance.
    score : float
        How well the surrogate fits the model: its weighted R² over the samples. It is 1 with
        the Shapley kernel.
    target : class label, int or None
        The class, or the position of the output, that is explained. None for a single output.
    names, values : tuple of str
        The two halves of each label: the feature's name, and the instance's value.
    quantity : str
        What the model predicts, in words, such as ``probability of “yes”``.
    scale : float
        The typical size of the predictions, which sets how many decimals are shown.
    n_samples : int
        How many samples the weights were estimated from, or 0 if they are exact.
    rest : float
        The sum of the weights that ``n_features`` left out. With the Shapley kernel,
        ``intercept + weights.sum() + rest`` equals the prediction.
    kernel : {"exponential", "shapley"}
        Whether these are LIME's weights or Shapley values.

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

    def to_shap(self) -> "shap.Explanation":
        """Return the weights for shap's plots, such as ``shap.plots.waterfall``. This needs shap.

        Returns
        -------
        shap.Explanation
            ``values`` holds the weights, ``base_values`` the intercept, and ``data`` the instance's
            values as text. If `rest` is not zero, it is a last feature, ``all the others``, so
            that Shapley values still add up to the prediction.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 80], "age": [30, 10]})
        >>> engine = pw.TabularLime(lambda X: 3 * X.area - X.age, X, kernel="shapley")
        >>> engine.explain(0).to_shap().values
        array([-60., -10.])
        """
        n = len(self.weights) + bool(self.rest)
        return shap_explanation(
            values=np.append(self.weights, self.rest)[:n],
            base_values=self.intercept,
            data=np.array([*self.values, "…"][:n], dtype=object) if any(self.values) else None,
            feature_names=[*self.names, REST][:n],
        )

    @property
    def baseline_name(self) -> str:
        """What a waterfall chart calls the baseline that it starts from."""
        return "average"

    @property
    def margins(self) -> np.ndarray:
        """Half the width of each weight's 95% interval."""
        return Z_95 * self.stderr

    @property
    def clear(self) -> np.ndarray:
        """Which weights differ significantly from zero: their 95% interval excludes it."""
        return np.abs(self.weights) > self.margins + 1e-12 * self.scale

    def _quoted(self, label: str) -> str:
        """Return a label as it is written inside a sentence."""
        return label

    @property
    def summary(self) -> str:
        """A sentence that gives the prediction, and the feature that moves it most."""
        opening = f"The model's {self.quantity} is {format_prediction(self.prediction, self.scale)}"
        if not self.clear.any():
            return f"{opening}, and no part of this instance clearly moves it."
        top = int(self.clear.argmax())
        direction = "raises" if self.weights[top] > 0 else "lowers"
        return f"{opening}; what {direction} it most is {self._quoted(self.labels[top])}."
