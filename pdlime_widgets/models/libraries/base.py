"""What is known of a model before it is called."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.core.tensors import as_array
from pdlime_widgets.fastpath.descriptions import LinearModel, TreeModel
from pdlime_widgets.fastpath.pipeline import transformed
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.models.outputs import Measure, Task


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
    formula : str
        The formula that names its inputs, if it was fitted to one.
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
    formula: str = ""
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


@dataclass(frozen=True)
class Booster:
    """What a library says of one of its fitted models.

    Attributes
    ----------
    task : Task or None
        What its objective is for. None for a custom objective that does not say.
    link : str
        Its objective's link, or "" if that is not known.
    margin, response : function of a batch and, optionally, its offsets
        The response is the probability or the prediction. None if the model gives only margins.
    is_native : bool
        Whether it must be called by these, because it lacks the methods of a scikit-learn
        estimator of its task.
    classes
        The labels of a native classifier.

    The others are as in `Adapter`.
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
    power: float | None = None
    quantiles: tuple[float, ...] = ()
    presumed: bool = False


def call_after(steps: Sequence[Any], function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that sends its batch through the steps first."""
    return lambda batch, *arguments: function(transformed(steps, batch), *arguments)


def adapter_after(steps: Sequence[Any], adapter: Adapter) -> Adapter:
    """Return an adapter whose every call sends its batch through the steps first."""
    calls = {name: getattr(adapter, name) for name in ("call", "shifted", "decide", "break_ties")}
    changes: dict[str, Any] = {name: one and call_after(steps, one) for name, one in calls.items()}
    return replace(adapter, **changes)


def dense_batch(batch: Any) -> np.ndarray:
    numbers = batch.toarray() if sp.issparse(batch) else as_array(batch)
    return numbers.astype(float) if numbers.dtype == object else numbers


class Reader(NamedTuple):
    """Reads one kind of estimator for the fast path.

    Attributes
    ----------
    read : function of the estimator and ``raw``
        Returns its trees or coefficients, or raises Unreadable. With ``raw``, the link is left out.
    state : function of the estimator
        Returns a value that compares unequal after any refit. It runs often, so it must be quick.
    """

    read: Callable[[Any, bool], TreeModel | LinearModel]
    state: Callable[[Any], object]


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
        How to call a model that does not work like a scikit-learn estimator.
    describe_booster : function
        The objective, margin and link of a gradient booster.
    find_reader : function
        How to read the model's trees or coefficients.
    contents : function
        The column-selecting steps and the model inside a wrapper.
    is_fitted : function
        For a model that scikit-learn's own check does not cover.
    best_model : function
        The model that an automatic search has chosen, which shows the task.
    name : function
        What to call the model, where the name of its class says too little.
    category_levels : function
        The levels of each pandas category in training, where the model encodes those itself.
    importances : function
        The importance of each column, where there is no ``feature_importances_``.
    stored_name : function of a column's name
        The name as the library records it.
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


@contextmanager
def unreadable_on_error(reason: str) -> Iterator[None]:
    """Raise Unreadable if the user's model or one of its steps, which may raise anything, fails."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"{reason} ({type(error).__name__}: {error})") from error
