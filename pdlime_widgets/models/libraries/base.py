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

    Attributes
    ----------
    call : function
        Takes a batch of inputs, and returns the model's numbers.
    measure, task
        What the numbers are, and what the model is for. Each is None if the model does not say,
        and is then inferred from its first outputs.
    classes
        The class labels. A classifier with several targets has a list with an array for each.
    numbered : bool
        Whether the user may also name a class by its position, as the library itself does.
    outcome : str
        What the model predicts, if that is a transform of y, such as ``np.log(price)``.
    default_measure
        The measure to assume for several columns that do not sum to 1, if ``measure`` is None.
    logits : bool or None
        Whether ``call`` returns logits. None means that it might, so that the user must say.
    link : str
        The name of the link function, such as "log". It is "" for none, or an unknown one.
    call_with_offset : function, or None if the model takes no offset
        Like ``call``, but it takes the batch's offsets too.
    decide : function from a batch to labels, or None if the largest output is the decision
    break_ties : function from a batch to labels, or None
        It decides where several classes share the largest output. Without it, the first wins.
    cutoff : Cutoff or None
        The model's own decision threshold, if it states one.
    tweedie_power : float or None
        The power of the deviance that the model was fitted to: 1 is Poisson, and 2 is gamma.
    quantiles : tuple of float
        The quantiles that the outputs estimate, in a quantile regression.
    columns : list, or None
        The names of the columns that the model was fitted on, in order.
    categories : list
        The names or positions of the columns that the model takes as categories.
    formula : str
        The formula that names the model's inputs, if it was fitted to one.
    is_guess : bool
        Whether ``measure`` and ``task`` are only likely, so that ``output=`` may overrule them.
    ambiguity : Ambiguity or None
    """

    call: Callable[[Any], Any]
    measure: Measure | None = None
    task: Task | None = None
    classes: Any = None
    numbered: bool = False
    outcome: str = ""
    default_measure: Measure = "score"
    logits: bool | None = False
    link: str = ""
    call_with_offset: Callable[[Any, Any], Any] | None = None
    decide: Callable[[Any], Any] | None = None
    break_ties: Callable[[Any], Any] | None = None
    cutoff: Cutoff | None = None
    tweedie_power: float | None = None
    quantiles: tuple[float, ...] = ()
    columns: Sequence[Any] | None = None
    categories: Sequence[Any] = ()
    formula: str = ""
    is_guess: bool = False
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
    """What a gradient boosting library says about a fitted model. `boosters` makes it an Adapter.

    Attributes
    ----------
    task : Task or None
        What the objective is for. It is None for a custom objective.
    link : str
        The name of the objective's link, or "" if that is not known.
    margin : function of a batch and, optionally, its offsets
        Returns the raw scores.
    response : function like ``margin``, or None if the model gives only margins
        Returns the probabilities or the predictions.
    is_native : bool
        Whether the model lacks the methods that a scikit-learn estimator for its task would have.
        It is then called through ``margin`` and ``response`` alone.
    classes
        The class labels to use if the model is a native classifier.

    The other attributes are as in `Adapter`.
    """

    task: Task | None
    link: str
    n_scores: int
    margin: Callable[..., Any]
    response: Callable[..., Any] | None
    is_native: bool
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

    Attributes
    ----------
    read : function of the estimator and ``raw``
        Returns its trees or coefficients, or raises Unreadable. With ``raw``, the link is left out.
    fingerprint : function of the estimator
        Returns a value that compares unequal after any refit. It runs often, so it must be quick.
    """

    read: Callable[[Any, bool], TreeModel | LinearModel]
    fingerprint: Callable[[Any], object]


def _nothing(*_: Any) -> None:
    return None


@dataclass(frozen=True)
class Library:
    """All that we know of one model library. Its module fills in only the fields that apply.

    The functions take one of the library's models, and return None if they have nothing to say.

    Attributes
    ----------
    package : str
        The top-level package that the library's classes come from.
    title : str
        The name under which a report gives the library's version, if it should.
    adapt : function of a model and ``raw``
        Returns how to call a model that does not work like a scikit-learn estimator.
    describe_booster : function
        Returns the objective, margin and link of a gradient boosting model.
    find_reader : function
        Returns how to read the model's trees or coefficients.
    contents : function
        Returns the column-selecting steps and the model inside a wrapper.
    is_fitted : function
        Tells whether a model is fitted, where scikit-learn's own check cannot.
    best_model : function
        Returns the model that an automatic search has chosen, which shows the task.
    name : function
        Returns what to call the model, where the name of its class says too little.
    category_levels : function
        Returns the training levels of each pandas category, if the model encodes those itself.
    importances : function
        Returns each column's importance, where the model has no ``feature_importances_``.
    stored_name : function of a column's name
        Returns the name as the library records it.
    task : Task or None
        The task of all its models that have no classes.
    ignores_column_names : bool
        Whether its models may take a frame's columns by position, whatever their names.
    largest_output_decides : bool
        Whether its own classifiers always predict the class with the largest probability.
    """

    package: str
    title: str = ""
    adapt: Callable[[Any, bool], Adapter | None] = _nothing
    describe_booster: Callable[[Any], Booster] | None = None
    find_reader: Callable[[Any], Reader | None] = _nothing
    contents: Callable[[Any], tuple[Sequence[Any], Any] | None] = _nothing
    is_fitted: Callable[[Any], bool | None] = _nothing
    best_model: Callable[[Any], Any] = _nothing
    name: Callable[[Any], str | None] = _nothing
    category_levels: Callable[[Any], list[list[Any]] | None] = _nothing
    importances: Callable[[Any], np.ndarray | None] = _nothing
    stored_name: Callable[[str], str] = str
    task: Task | None = None
    ignores_column_names: bool = False
    largest_output_decides: bool = False


def packages(thing: Any) -> set[str]:
    """Return the packages that an object's class and its bases come from, importing none."""
    return {cls.__module__.partition(".")[0] for cls in type(thing).__mro__}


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
