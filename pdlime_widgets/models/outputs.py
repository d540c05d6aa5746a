"""What the columns of a model's predictions mean: their labels, their measure and the task."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.options import is_integer, is_listlike, plain
from pdlime_widgets.core.units import Quantity

Measure = Literal[
    "probability",
    "decision function",
    "raw score",
    "linear predictor",
    "log-odds",
    "share",
    "score",
    "prediction",
]
"""What kind of number an output is. A "share" is 1 for the predicted class and 0 for the others."""

Task = Literal[
    "classifier",
    "multi-label classifier",
    "regressor",
    "ranker",
    "ordinal model",
    "survival model",
    "clusterer",
    "outlier detector",
]


@dataclass(frozen=True)
class Outputs:
    """The classes or outputs of a model, in the order of its columns."""

    labels: tuple[Any, ...]  # The `target` that selects each column: a class label, or a position
    names: tuple[str, ...]  # As they are shown
    measure: Measure
    task: Task
    numbered: bool  # Whether `target` may be a position too. It may not if the labels are numbers.

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def classifies(self) -> bool:
        """Whether the columns are mutually exclusive classes, of which the model picks one."""
        return self.task in ("classifier", "clusterer")

    @property
    def bounded(self) -> bool:
        """Whether every value lies between 0 and 1."""
        return self.measure in ("probability", "share")

    def find(self, target: Any) -> int | None:
        """Return the column that a label, a name or a position stands for, or None."""
        target = plain(target)
        if is_listlike(target) and not isinstance(target, tuple):
            raise InputError(
                "target is the one class or output to explain. The true labels belong in y."
            )
        for keys in (self.labels, self.names):
            if target in keys:
                return keys.index(target)
        if self.numbered and is_integer(target) and 0 <= target < len(self):
            return target
        return None

    def follows(self, target: Any) -> bool:
        """Whether each instance is explained for its own predicted class.

        That is so if there are more than two classes, and the user has chosen none.
        """
        return target is None and self.classifies and len(self) > 2

    def position(self, target: Any) -> int:
        """Return the column to explain: by default the second of two classes, or else the first."""
        if target is None:
            return int(self.classifies and len(self) == 2)
        if (position := self.find(target)) is None:
            noun = "class" if self.classifies else "output"
            raise InputError(f"The model has no {noun} {target!r}. {suggest(target, self.labels)}")
        return position

    def target(self, k: int) -> Any:
        """Return the ``target`` that results record for column k. A single output has None."""
        return self.labels[k] if self.classifies or len(self) > 1 else None

    def quantity(self, k: int) -> Quantity:
        """Return column k in words, such as ``probability of “yes”``."""
        return Quantity(self._words(k), is_share=self.bounded)

    def _words(self, k: int) -> str:
        name = f"“{self.names[k]}”"
        if self.task == "clusterer":
            words = "share in" if self.measure == "share" else "probability of"
            return f"{words} cluster {self.names[k]}"
        if not self.classifies and len(self) == 1 and self.labels == (0,):
            return self.measure
        if self.measure == "share":
            return f"share predicted as {name}"
        preposition = "of" if self.measure in ("probability", "log-odds", "prediction") else "for"
        return f"{self.measure} {preposition} {name}"


def distinct_names(names: Any) -> tuple[Any, ...]:
    """Add its position to each repeated name, so that a target selects just one class."""
    names = list(map(plain, names))
    counts = Counter(names)
    return tuple(name if counts[name] == 1 else f"{name} ({k})" for k, name in enumerate(names))


def check_class_names(names: tuple[Any, ...], labels: tuple[Any, ...], n_outputs: int) -> None:
    """Raise if the user's ``class_names`` do not suit the model's own labels and outputs."""
    if len(names) != n_outputs:
        raise InputError(
            f"class_names lists {len(names)} names, but the model returns {n_outputs} columns. "
            "Pass one name for each."
        )
    users, models = ([str(name).casefold() for name in group] for group in (names, labels))
    if users != models and sorted(users) == sorted(models):
        raise InputError(
            f"class_names holds the model's own classes in another order, so each would get "
            f"another's name. Leave it out, or pass {list(labels)!r:.200}. "
            "To choose a class, use target."
        )
