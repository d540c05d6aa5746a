"""What a model's columns of numbers mean."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.options import is_integer, plain

Measure = Literal["probability", "decision function", "raw score", "share", "score", "prediction"]


@dataclass(frozen=True)
class Outputs:
    """The classes or outputs of a model, in the order of its columns.

    Attributes
    ----------
    labels : tuple
        What ``target`` calls each column: a class label, or a position.
    names : tuple of str
        What people read.
    classifies : bool
        Whether the columns are rival classes, the largest being the predicted one.
    numbered : bool
        Whether a position names a column too. Never so where the model has its own labels.
    """

    labels: tuple[Any, ...]
    names: tuple[str, ...]
    measure: Measure
    classifies: bool
    numbered: bool

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, target: Any) -> int | None:
        """Return the column that a label or a name stands for, if any."""
        target = plain(target)
        if isinstance(target, np.ndarray):
            return None
        for known in (self.labels, self.names):
            if target in known:
                return known.index(target)
        if self.numbered and is_integer(target) and 0 <= target < len(self):
            return target
        return None

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """Return the position of the class that the model decides on: (..., outputs) → (...)."""
        return np.argmax(predictions, axis=-1)

    def position(self, target: Any, prediction: np.ndarray | None = None) -> int:
        """Return the column to explain. Pass an instance's prediction to follow its class."""
        if target is not None:
            if (found := self.find(target)) is None:
                noun = "class" if self.classifies else "output"
                raise InputError(
                    f"The model has no {noun} {target!r}. {suggest(target, self.labels)}"
                )
            return found
        if not self.classifies:
            return 0
        if len(self) == 2:
            return 1
        return 0 if prediction is None else int(self.decide(prediction))

    def target(self, k: int) -> Any:
        """Return what results call column k: None where there is nothing to choose."""
        return self.labels[k] if self.classifies or len(self) > 1 else None

    def quantity(self, k: int) -> str:
        """Return column k in words, such as ``probability of “yes”``."""
        name = f"“{self.names[k]}”"
        if not self.classifies and len(self) == 1 and self.labels == (0,):
            return self.measure
        if self.measure == "share":
            return f"share predicted as {name}"
        joint = "of" if self.measure in ("probability", "prediction") else "for"
        return f"{self.measure} {joint} {name}"

    @property
    def bounded(self) -> bool:
        """Whether every value lies between 0 and 1."""
        return self.measure in ("probability", "share")
