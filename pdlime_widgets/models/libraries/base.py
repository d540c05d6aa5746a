"""What is known of a model before it is called."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.models.outputs import Measure, Task

_BOOSTERS = ("xgboost", "lightgbm", "catboost")


class Cutoff(NamedTuple):
    """``label`` is the decision from this value of its ``measure`` on."""

    value: float
    measure: Measure
    label: Any


class Unknown(NamedTuple):
    """Something that the model does not record, and that would be unsafe to guess.

    The model is refused with ``message``, unless the user passes one of ``options`` or
    ``is_shown_by`` finds that the model's first answer leaves no doubt.
    """

    message: str
    options: tuple[str, ...] = ("output",)
    is_shown_by: Callable[[np.ndarray], bool] | None = None


def unknown_loss(what: str) -> Unknown:
    """Return the doubt about a model whose loss is not one of its library's own."""
    return Unknown(
        f"{what} was fitted with a custom loss, so it does not say what it returns. Pass "
        "output='logits' if it is a classifier that returns logits, or output='values' to "
        "explain its numbers as they are.",
        is_shown_by=sums_to_one,
    )


def sums_to_one(numbers: np.ndarray) -> bool:
    """Whether each row could be the probabilities of several classes."""
    is_distribution = (numbers >= 0).all() and np.allclose(numbers.sum(axis=1), 1, atol=1e-3)
    return bool(numbers.shape[1] > 1 and is_distribution)


@dataclass(frozen=True)
class Adapter:
    """A call that returns a model's numbers, and all that the model itself says of them.

    Attributes
    ----------
    measure, task
        None where the model does not say. Its first answer then does.
    classes
        Its labels. For several outputs of several classes each, a list of arrays.
    numbered : bool
        Whether a position names a class too, as it does in the model's own answers.
    outcome : str
        What it predicts, where that is a transform of y, such as ``np.log(price)``.
    otherwise
        The measure of several unexplained columns that do not sum to 1.
    logits : bool or None
        Whether the call returns logits. None: it may well, so the user is asked.
    link : str
        Such as "log", where there is one.
    shifted : function of a batch and its offsets, or None if the model takes none
    decide : function from a batch to labels, or None if the largest output is the decision
    break_ties : function from a batch to labels, or None
        Where the largest output is the decision, this decides between equal ones. None: the first.
    cutoff : Cutoff or None
        Where it decides, if it names the place.
    power : float or None
        That of the Tweedie deviance that it was fitted to: 1 is Poisson, 2 is gamma.
    quantiles : tuple of float
        Those that its outputs estimate.
    columns : list, or None
        The names of the columns that it was fitted on, in order.
    categories : list
        The names or positions of the columns that it takes as categories.
    presumed : bool
        Whether ``measure`` and ``task`` are only likely, so that ``output`` may overrule them.
    unknown : Unknown or None
    """

    call: Callable[[Any], Any]
    measure: Measure | None = None
    task: Task | None = None
    classes: Any = None
    numbered: bool = False
    outcome: str = ""
    otherwise: Measure = "score"
    logits: bool | None = False
    link: str = ""
    shifted: Callable[[Any, Any], Any] | None = None
    decide: Callable[[Any], Any] | None = None
    break_ties: Callable[[Any], Any] | None = None
    cutoff: Cutoff | None = None
    power: float | None = None
    quantiles: tuple[float, ...] = ()
    columns: Sequence[Any] | None = None
    categories: Sequence[Any] = ()
    presumed: bool = False
    unknown: Unknown | None = None

    @property
    def has_several_targets(self) -> bool:
        classes = self.classes
        return isinstance(classes, list) and bool(classes) and isinstance(classes[0], np.ndarray)

    @property
    def labels(self) -> list[Any]:
        """Those of its columns, where it has any."""
        return [] if self.classes is None or self.has_several_targets else list(self.classes)


def packages(thing: Any) -> set[str]:
    """Return the packages that a thing's class comes from, importing none of them."""
    return {cls.__module__.partition(".")[0] for cls in type(thing).__mro__}


def library(model: Any) -> str | None:
    """Return "xgboost", "lightgbm" or "catboost" for their models."""
    return next(iter(packages(model).intersection(_BOOSTERS)), None)
