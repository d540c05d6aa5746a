"""What a model's columns of numbers mean."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.options import is_integer, is_listlike, plain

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
    """The classes or outputs of a model, in the order of its columns.

    Attributes
    ----------
    labels : tuple
        What ``target`` calls each column: a class label, or a position.
    names : tuple of str
        What people read.
    numbered : bool
        Whether a position names a column too. Never so where the model's labels are numbers.
    """

    labels: tuple[Any, ...]
    names: tuple[str, ...]
    measure: Measure
    task: Task
    numbered: bool

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def classifies(self) -> bool:
        """Whether the columns are rival classes, one of which the model decides on."""
        return self.task in ("classifier", "clusterer")

    def find(self, target: Any) -> int | None:
        """Return the column that a label or a name stands for, if any."""
        target = plain(target)
        if is_listlike(target) and not isinstance(target, tuple):
            raise InputError(
                "target is the one class or output to explain. The true labels belong in y."
            )
        for known in (self.labels, self.names):
            if target in known:
                return known.index(target)
        if self.numbered and is_integer(target) and 0 <= target < len(self):
            return target
        return None

    def follows(self, target: Any) -> bool:
        """Whether LIME explains the class that is decided on for each instance."""
        return target is None and self.classifies and len(self) > 2

    def position(self, target: Any) -> int:
        """Return the column to explain: by default the second of two classes, or the first."""
        if target is not None:
            if (found := self.find(target)) is None:
                noun = "class" if self.classifies else "output"
                raise InputError(
                    f"The model has no {noun} {target!r}. {suggest(target, self.labels)}"
                )
            return found
        return int(self.classifies and len(self) == 2)

    def target(self, k: int) -> Any:
        """Return what results call column k: None where there is nothing to choose."""
        return self.labels[k] if self.classifies or len(self) > 1 else None

    def quantity(self, k: int) -> str:
        """Return column k in words, such as ``probability of “yes”``."""
        name = f"“{self.names[k]}”"
        if self.task == "clusterer":
            words = "share in" if self.measure == "share" else "probability of"
            return f"{words} cluster {self.names[k]}"
        if not self.classifies and len(self) == 1 and self.labels == (0,):
            return self.measure
        if self.measure == "share":
            return f"share predicted as {name}"
        joint = "of" if self.measure in ("probability", "log-odds", "prediction") else "for"
        return f"{self.measure} {joint} {name}"

    @property
    def bounded(self) -> bool:
        """Whether every value lies between 0 and 1."""
        return self.measure in ("probability", "share")


def distinct(names: Any) -> tuple[Any, ...]:
    """Number any repeated name (ImageNet has two cranes), so that a target names one class."""
    names = list(map(plain, names))
    uses = Counter(names)
    return tuple(name if uses[name] == 1 else f"{name} ({k})" for k, name in enumerate(names))


def check_class_names(names: tuple[Any, ...], own: tuple[Any, ...], width: int) -> None:
    if len(names) != width:
        raise InputError(
            f"class_names lists {len(names)} names, but the model returns {width} columns. "
            "Pass one name for each."
        )
    given, known = ([str(name).casefold() for name in group] for group in (names, own))
    if given != known and sorted(given) == sorted(known):
        raise InputError(
            f"class_names holds the model's own classes in another order, so each would get "
            f"another's name. Leave it out, or pass {list(own)!r:.200}. "
            "To choose a class, use target."
        )
