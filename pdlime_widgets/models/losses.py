"""The loss that suits a model: log loss, squared error, a deviance or the pinball loss."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pdlime_widgets.models.model import Model
from pdlime_widgets.models.scoring import deviance_power, deviances

_LEAST_PROBABILITY = float(np.finfo(float).eps)
"""A probability of 0 would have an infinite log loss. scikit-learn sets the same floor."""

MOST_LOG_LOSS = float(np.floor(-np.log(_LEAST_PROBABILITY)))
"""The log loss of a probability of 0, rounded down."""

_LEAST_MEAN_RATIO = 1e-6
"""A deviance needs positive predictions. They count as at least this share of the least one."""


@dataclass(frozen=True)
class Loss:
    """Measures how far predictions are from y, as `read_truth` returns it.

    It reads the model's ``output``, or all its outputs if that is None. ``parameter`` is the
    quantile of a pinball loss, or the Tweedie power of a deviance.
    """

    kind: Literal["log loss", "error rate", "squared error", "deviance", "pinball loss"]
    output: int | None
    parameter: float = 0.0
    floor: float = 0.0

    @classmethod
    def of(
        cls, model: Model, output: int, predictions: np.ndarray, truth: np.ndarray, rates: bool
    ) -> "Loss":
        """Choose the loss for these real predictions. Classes are scored together.

        Any other model is scored on one ``output``, since its outputs may have different units.
        ``rates`` says that there is an exposure.
        """
        outputs, quantiles = model.outputs, model.adapter.quantiles
        if outputs.classifies and outputs.measure != "probability":
            return cls("error rate", None)
        if outputs.classifies:
            return cls("log loss", 1 if len(outputs) == 2 else None)
        if outputs.task == "multi-label classifier" and outputs.measure == "probability":
            return cls("log loss", output)
        if len(quantiles) == len(outputs):
            return cls("pinball loss", output, quantiles[output])
        predicted = predictions[:, output]
        if power := deviance_power(model, predicted, truth[:, output], rates):
            return cls("deviance", output, power, _LEAST_MEAN_RATIO * predicted.min())
        return cls("squared error", output)

    @property
    def name(self) -> str:
        if self.kind != "deviance":
            return self.kind
        return f"{ {1.0: 'Poisson', 2.0: 'gamma'}.get(self.parameter, 'Tweedie') } deviance"

    def __call__(self, predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Return the loss of each prediction. The rows run along the last axis.

        If the loss reads all outputs, they run along the axis before that. ``truth`` has one
        number for each row: a class's position, or the value of y for the output.
        """
        match self.kind:
            case "error rate":
                return 1.0 * (predicted.argmax(axis=-2) != truth)
            case "log loss":
                if self.output is None:
                    likelihood = predicted[..., truth.astype(np.intp), np.arange(len(truth))]
                else:
                    likelihood = predicted - (1 - truth)
                    np.abs(likelihood, out=likelihood)
                # Working in place matters, as this may run on many millions of predictions.
                np.maximum(likelihood, _LEAST_PROBABILITY, out=likelihood)
                return np.negative(np.log(likelihood, out=likelihood), out=likelihood)
            case "deviance":
                return deviances(truth, np.maximum(predicted, self.floor), self.parameter)
            case "pinball loss":
                residuals = truth - predicted
                return np.maximum(self.parameter * residuals, (self.parameter - 1) * residuals)
        errors = predicted - truth
        return np.square(errors, out=errors)

    def curvature(self, mean: float, n_outputs: int) -> float:
        """Return about how far the loss rises if a true effect with a variance of 1 is shuffled.

        This is the second derivative at the ``mean`` prediction, or 0 for a loss that has none.
        """
        match self.kind:
            case "log loss" if self.output is None:
                return float(n_outputs**2)  # The least possible, reached with equal classes
            case "log loss":
                return 1 / max(mean * (1 - mean), _LEAST_PROBABILITY)
            case "squared error" | "deviance":
                return float(2 / mean**self.parameter)
        return 0.0

    def select(self, predictions: np.ndarray) -> np.ndarray:
        """Return what the loss reads of the model's predictions, of shape (rows, outputs)."""
        return predictions.T if self.output is None else predictions[:, self.output]
