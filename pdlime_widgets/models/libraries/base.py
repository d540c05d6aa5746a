"""The types in which a library's module states what it knows: `Library`, `Adapter` and `Reader`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.data.tensors import as_array
from pdlime_widgets.fastpath.descriptions import LinearModel, TreeModel
from pdlime_widgets.fastpath.pipeline import transformed
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.models.outputs import Measure, Task


class Cutoff(NamedTuple):
    """A decision threshold: the model predicts ``label`` if its ``measure`` is ≥ ``value``."""

    value: float
    measure: Measure
    label: Any


class Ambiguity(NamedTuple):
    """Something that the model does not record, and that would be unsafe to guess.

    The model is refused with ``message``, unless the user passes one of ``options``, or
    ``is_settled_by`` returns True for the model's first outputs.
    """

    message: str
    options: tuple[str, ...] = ("output",)
    is_settled_by: Callable[[np.ndarray], bool] | None = None


@dataclass(frozen=True)
class Adapter:
    """How to call a model, and everything that the model itself says about its outputs.

    Where ``measure`` or ``task`` is None, it is inferred from the model's first predictions.
    """

    call: Callable[[Any], Any]  # From a batch of inputs to the model's numbers
    measure: Measure | None = None
    task: Task | None = None
    classes: Any = None  # The labels. With several targets, a list with an array for each.
    numbered: bool = False  # Whether the user may also name a class by its position
    outcome: str = ""  # What it predicts, if that is a transform of y such as "np.log(price)"
    default_measure: Measure = "score"  # Assumed for several columns that do not sum to 1
    logits: bool | None = False  # None if `call` might return logits, so that the user must say
    link: str = ""  # The link function's name, such as "log", if it has a known one
    call_with_offset: Callable[[Any, Any], Any] | None = None  # None if it takes no offset
    decide: Callable[[Any], Any] | None = None  # Predicts labels. Without it, the top output wins.
    break_ties: Callable[[Any], Any] | None = None  # Predicts labels where the top outputs tie
    cutoff: Cutoff | None = None
    tweedie_power: float | None = None  # Of the deviance it was fitted to: 1 is Poisson, 2 gamma
    quantiles: tuple[float, ...] = ()  # Those that a quantile regression estimates
    columns: Sequence[Any] | None = None  # The names of the columns that it was fitted on
    categories: Sequence[Any] = ()  # The names or positions of those that it takes as categories
    formula: str = ""  # The formula that names its inputs, if it was fitted to one
    is_guess: bool = False  # Whether the user's `output` may overrule `measure` and `task`
    ambiguity: Ambiguity | None = None

    @property
    def has_several_targets(self) -> bool:
        """Whether the model is a classifier that was fitted to several columns of y."""
        classes = self.classes
        return isinstance(classes, list) and bool(classes) and isinstance(classes[0], np.ndarray)

    @property
    def labels(self) -> list[Any]:
        """The class label of each output. It is empty if the outputs are not classes."""
        return [] if self.classes is None or self.has_several_targets else list(self.classes)

    def after_steps(self, steps: Sequence[Any]) -> "Adapter":
        """Return an adapter whose every call sends its batch through these steps first."""
        changes: dict[str, Any] = {
            name: call_after(steps, function)
            for name in ("call", "call_with_offset", "decide", "break_ties")
            if (function := getattr(self, name)) is not None
        }
        return replace(self, **changes)


@dataclass(frozen=True)
class Booster:
    """What a gradient boosting library says about a fitted model.

    ``margin`` returns raw scores, and ``response`` returns probabilities or predictions. Both take
    a batch and, optionally, its offsets. The fields without a comment are as in `Adapter`.
    """

    task: Task | None  # None for a custom objective
    link: str
    n_scores: int
    margin: Callable[..., Any]
    response: Callable[..., Any] | None  # None if the model gives only margins
    is_native: bool  # Whether it lacks the methods of a scikit-learn estimator for its task
    columns: Sequence[str] | None
    categories: Sequence[int]
    classes: Any = None
    decide: Callable[[Any], Any] | None = None
    cutoff: Cutoff | None = None
    tweedie_power: float | None = None
    quantiles: tuple[float, ...] = ()
    is_guess: bool = False


class Reader(NamedTuple):
    """Reads one kind of estimator for the fast path.

    ``read(estimator, raw)`` returns its trees or coefficients, or raises Unreadable. With ``raw``,
    the link is left out. ``fingerprint(estimator)`` returns a value that compares unequal after
    any refit. It runs often, so it must be quick.
    """

    read: Callable[[Any, bool], TreeModel | LinearModel]
    fingerprint: Callable[[Any], object]


def _nothing(*_: Any) -> None:
    return None


@dataclass(frozen=True)
class Library:
    """All that we know of one model library. Its module fills in only the fields that apply.

    The functions take one of the library's models, and return None if they have nothing to say.
    """

    package: str  # The top-level package that its classes come from
    title: str = ""  # Its name in a report's list of versions, if it belongs there
    # How to call a model, given `raw`, if it does not work like a scikit-learn estimator.
    adapt: Callable[[Any, bool], Adapter | None] = _nothing
    describe_booster: Callable[[Any], Booster] | None = None  # Only for gradient boosting
    find_reader: Callable[[Any], Reader | None] = _nothing  # For the fast path
    # The column-selecting steps and the model inside a wrapper.
    contents: Callable[[Any], tuple[Sequence[Any], Any] | None] = _nothing
    folds: Callable[[Any], Sequence[Any] | None] = _nothing  # The models of a cross-validation
    is_fitted: Callable[[Any], bool | None] = _nothing  # Where scikit-learn's check cannot tell
    best_model: Callable[[Any], Any] = _nothing  # The model that an automatic search has chosen
    name: Callable[[Any], str | None] = _nothing  # Where the name of its class says too little
    # The training levels of each pandas category, if the model encodes those itself.
    category_levels: Callable[[Any], list[list[Any]] | None] = _nothing
    importances: Callable[[Any], np.ndarray | None] = _nothing  # Without `feature_importances_`
    stored_name: Callable[[str], str] = str  # A column's name as the library records it
    task: Task | None = None  # The task of all its models that have no classes
    ignores_column_names: bool = False  # Whether it may take a frame's columns by position
    largest_output_decides: bool = False  # Whether `predict` always picks the likeliest class


def packages(cls: type) -> set[str]:
    """Return the packages that a class and its bases come from, importing none of them."""
    return {base.__module__.partition(".")[0] for base in cls.__mro__}


def call_after(steps: Sequence[Any], function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that sends its batch through the steps first."""
    return lambda batch, *arguments: function(transformed(steps, batch), *arguments)


def dense_batch(batch: Any) -> np.ndarray:
    """Return any batch of numbers as a NumPy array, which is what a neural network can take."""
    numbers = batch.toarray() if sp.issparse(batch) else as_array(batch)
    return numbers.astype(float) if numbers.dtype == object else numbers


def sums_to_one(numbers: np.ndarray) -> bool:
    """Whether each row could be the probabilities of several classes."""
    is_distribution = (numbers >= 0).all() and np.allclose(numbers.sum(axis=1), 1, atol=1e-3)
    return bool(numbers.shape[1] > 1 and is_distribution)


def custom_loss(subject: str) -> Ambiguity:
    """Return the ambiguity of a model with a custom loss. ``subject`` begins the message."""
    return Ambiguity(
        f"{subject} was fitted with a custom loss, so it does not say what it returns. Pass "
        "output='logits' if it is a classifier that returns logits, or output='values' to "
        "explain its numbers as they are.",
        is_settled_by=sums_to_one,
    )


@contextmanager
def unreadable_on_error(reason: str) -> Iterator[None]:
    """Turn any error into Unreadable. Use it only around the user's model, or one of its steps."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"{reason} ({type(error).__name__}: {error})") from error
