"""The user's model as one checked function: a batch in, a matrix of numbers out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.cluster import off_cluster
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import printable
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_choice, check_share, is_listlike
from pdlime_widgets.core.tensors import as_array
from pdlime_widgets.data.table import Table
from pdlime_widgets.models.answers import as_matrix, with_every_class
from pdlime_widgets.models.libraries import Adapter, adapt, final_step, library_of
from pdlime_widgets.models.libraries.base import Cutoff, sums_to_one
from pdlime_widgets.models.libraries.torch import EvalMode
from pdlime_widgets.models.libraries.wrappers import OnFirstColumns
from pdlime_widgets.models.outputs import Measure, Outputs, Task, check_class_names, distinct
from pdlime_widgets.models.refusals import refused_cell

_FLATTEN = (
    " If it takes flattened images, pass a function that flattens them, such as: "
    "lambda images: model.predict_proba(images.reshape(len(images), -1))"
)


class Model:
    """Calls the model as it is now, so a refitted model is never answered from memory.

    What the model is comes from its `adapter`, then from the user's options, and where both are
    silent from its first answer.

    Attributes
    ----------
    table : Table, or None
        X, in which to look for the cell that makes the model fail.
    unsteady : str
        How the model's answers for the same inputs differed, if they did.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        response: str = "auto",
        class_names: Sequence[str] | None = None,
        output: str | None = None,
        threshold: float | None = None,
        target: Any = None,
    ) -> None:
        self.estimator = estimator
        self.raw = check_choice("response", response, ("auto", "raw")) == "raw"
        if class_names is not None and not is_listlike(class_names):
            raise InputError("class_names must be a list, with one name for each class.")
        self._class_names = None if class_names is None else distinct(class_names)
        self._output = output and check_choice("output", output, ("logits", "values"))
        self.threshold = None if threshold is None else check_share("threshold", threshold)
        self.target = target
        self._width = 0
        self._learnt: dict[str, Any] = {}
        self._frame_columns: list[Any] = []
        self._eval_mode = EvalMode()
        self.table: Table | None = None
        self.unsteady: str | None = None
        self.adapter  # noqa: B018  (refuses what is no model)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("adapter", "outputs")}

    def reread(self) -> None:
        """Forget what the model said of itself, as a refit may have changed it."""
        if not callable(self.estimator):
            vars(self).pop("adapter", None)
            vars(self).pop("outputs", None)

    def learn(self, **facts: Any) -> None:
        """Add to the `adapter` what an answer, or y, has shown."""
        self._learnt |= facts
        self.adapter = replace(self.adapter, **facts)
        vars(self).pop("outputs", None)

    def expect(self, width: int) -> None:
        """Take note of how many outputs the model has, where that was found without a call."""
        if not self._width and self.adapter.task == "regressor":
            self._width = width
            vars(self).pop("outputs", None)

    @cached_property
    def adapter(self) -> Adapter:
        adapter = adapt(self.estimator, raw=self.raw)
        if self._output and adapter.presumed:
            adapter = replace(adapter, measure=None, task=None, classes=None)
        if self._output and adapter.measure is not None:
            if self._output == "values" or not adapter.logits:
                raise InputError(
                    f"{self.name} says itself what it returns. Leave out output, which is for "
                    "functions and networks; for a margin, pass response='raw'."
                )
        elif self._output == "logits":
            adapter = replace(adapter, measure="probability", logits=True)
        elif self._output == "values":
            adapter = replace(adapter, measure="prediction", logits=False)
        return replace(adapter, **self._learnt)

    @property
    def name(self) -> str:
        whole = self.estimator
        whole = whole.model if isinstance(whole, OnFirstColumns) else whole
        last = final_step(whole)
        if name := library_of(last).name(last):
            return name
        name = getattr(last, "__name__", type(last).__name__).replace("<lambda>", "A function")
        return name if last is whole else f"{type(whole).__name__} ({name})"

    @cached_property
    def outputs(self) -> Outputs:
        """What the columns mean. For a plain function, known once it has been called."""
        adapter, names = self.adapter, self._class_names
        measure: Measure = adapter.measure or "prediction"
        own = distinct(adapter.labels)
        width = len(own) or self._width
        if names is not None:
            check_class_names(names, own, width)
        labels = own or names or tuple(range(width))
        rivals = bool(own) or (width > 1 and measure in ("probability", "score"))
        task: Task = "multi-label classifier" if adapter.has_several_targets else "classifier"
        task = adapter.task or (task if rivals or task != "classifier" else "regressor")
        titles = self._frame_columns if all(isinstance(c, str) for c in self._frame_columns) else []
        return Outputs(
            labels=labels,
            names=tuple(printable(str(name)) for name in names or own or titles or labels),
            measure="log-odds" if adapter.logits and self.raw else measure,
            task=task,
            numbered=not own or (adapter.numbered and all(isinstance(one, str) for one in own)),
        )

    @property
    def notices(self) -> tuple[Notice, ...]:
        """Reasons to doubt every result, which come from how the model answers."""
        adapter, outputs, found = self.adapter, self.outputs, []
        if self.unsteady:
            advice = "make it a fixed function of each row's own values"
            found.append(with_advice("unsteady", f"The model {self.unsteady}", advice))
        said = "pass output='logits' if they are logits, or output='values' if they are not"
        if adapter.logits is None and outputs.measure != "probability" and len(outputs) > 1:
            finding = "The network's outputs do not sum to 1, and each is explained by itself"
            found.append(with_advice("unknown_output", finding, said))
        elif self.raw and ("measure" in self._learnt or outputs.measure == "probability"):
            finding = f"The model has no known margin, so this explains its {outputs.measure}"
            advice = "for log-odds, pass a function that returns logits, with output='logits'"
            found.append(with_advice("unknown_output", finding, advice))
        return tuple(found)

    def probe(self, batch: Callable[[np.ndarray], Any], n: int, offset: Any = None) -> np.ndarray:
        """Predict n real inputs, and blame them if the model refuses. ``batch`` builds some.

        The first time, also see whether the model gives them the same answers again.
        """

        def ask(rows: np.ndarray) -> np.ndarray:
            return self.predict(batch(rows), len(rows), None if offset is None else offset[rows])

        rows = np.arange(n)
        try:
            numbers = ask(rows)
        except InputError:
            raise
        except Exception as error:
            stacked = isinstance(inputs := batch(rows[:1]), np.ndarray) and inputs.ndim > 2
            known = self.adapter.columns
            columns = "" if known is None else f" ({', '.join(map(str, known)):.200})"
            raise InputError(
                f"The model could not predict on this data ({type(error).__name__}: {error}). "
                "Pass a fitted model, and the data exactly as its predict method takes it: "
                f"the same columns{columns}, order and types as in training.{_FLATTEN * stacked}"
            ) from error
        self.check_options()
        if self.unsteady is None:
            others = rows[:0:-1] if n > 2 else rows[::-1]
            self.unsteady = ""
            if _differ(ask(others), numbers[others], numbers):
                random = _differ(ask(rows), numbers, numbers)
                self.unsteady = (
                    "answers the same inputs differently each time, so results are partly noise"
                    if random
                    else "gives a row another answer in another batch, as if it read the index "
                    "or the other rows, so results may be wrong"
                )
        return numbers

    def check_options(self) -> None:
        """Raise if the user's options do not suit the model's outputs."""
        outputs = self.outputs
        outputs.position(self.target)
        if self.threshold is None:
            return
        if outputs.task != "classifier" and outputs.bounded:
            raise InputError(
                f"threshold decides between rival classes, but the model is a {outputs.task}. "
                "Leave it out."
            )
        if outputs.task != "classifier" or not self._probabilities.outputs.measure == "probability":
            raise InputError(
                f"threshold is a probability of a class, but the model gives a {outputs.measure}. "
                "Leave it out; or, if these are logits, pass output='logits'."
            )
        if len(outputs) > 2 and self.target is None:
            raise InputError("threshold is for one of the classes. Say which, with target.")

    def predict(self, batch: Any, n: int, offset: np.ndarray | None = None) -> np.ndarray:
        """Return finite numbers of shape (n, outputs) for a batch of n inputs."""
        with self.blaming():
            return self.predict_plainly(batch, n, offset)

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """If the model or one of its steps fails because of a cell of X, say which."""
        try:
            yield
        except Exception as error:
            if self.table is not None and (
                refusal := refused_cell(self.predict_plainly, self.table)
            ):
                raise refusal from error
            raise

    def predict_plainly(self, batch: Any, n: int, offset: np.ndarray | None = None) -> np.ndarray:
        """`predict`, with the model's own errors."""
        adapter = self.adapter
        call = (adapter.call, batch) if offset is None else (adapter.shifted, batch, offset)
        with off_cluster():
            numbers = as_matrix(self._by_name(self._eval_mode.call(*call)), n, adapter)
        if not self._width:
            self._read_answer(numbers, batch)
        numbers = with_every_class(numbers, self.adapter, self.raw, "measure" in self._learnt)
        expected = len(self.adapter.labels) or self._width or numbers.shape[1]
        if numbers.shape[1] != expected:
            raise InputError(
                f"The model returned {numbers.shape[1]} columns where {expected} were expected. "
                "It must return the same classes or outputs on every call."
            )
        if self._width != expected:
            self._width = expected
            vars(self).pop("outputs", None)
        return numbers

    def decide(self, predictions: np.ndarray, batch: Callable[[], Any], offset: Any = None) -> Any:
        """Return the position of the class that is decided on for each of a batch's inputs.

        ``batch`` builds the inputs, which only a model with a rule of its own needs.
        """
        outputs, adapter, n = self.outputs, self.adapter, len(predictions)
        cutoff = None if offset is None else adapter.cutoff  # `predict` would ignore the offset.
        if self.threshold is not None:
            cutoff = Cutoff(self.threshold, "probability", self.target)
        if cutoff is not None:
            k, scores = outputs.position(cutoff.label), predictions
            if self.raw and cutoff.measure == "probability":
                scores = self._probabilities.predict(batch(), n, offset)
            others = np.where(np.arange(len(outputs)) == k, -np.inf, scores).argmax(axis=1)
            return np.where(scores[:, k] >= cutoff.value, k, others)
        ask = adapter.decide
        if adapter.break_ties is not None and _has_ties(predictions):
            ask = adapter.break_ties
        if ask is not None and offset is None:
            with off_cluster():
                labels = np.ravel(as_array(self._eval_mode.call(ask, batch())))
            found = pd.Index(outputs.labels, tupleize_cols=False).get_indexer(labels)
            # A `predict` that gives scores or codes, and not the classes, decides nothing.
            if len(found) == n and (found >= 0).all():
                return found
        return predictions.argmax(axis=1)

    @property
    def _probabilities(self) -> "Model":
        """This model with ``response="auto"``."""
        if not self.raw:
            return self
        other = Model(self.estimator, class_names=self._class_names, output=self._output)
        other.learn(**self._learnt)
        vars(other).update(_width=self._width, _eval_mode=self._eval_mode)
        return other

    def _by_name(self, returned: Any) -> Any:
        """Put a frame's columns in the order of the classes, or else of its first answer."""
        if not isinstance(returned, pd.DataFrame) or returned.shape[1] < 2:
            return returned
        given = [str(name) for name in returned.columns]
        known = (self._class_names, self.adapter.labels, self._frame_columns)
        for names in ([str(name) for name in names or ()] for names in known):
            if sorted(names) == sorted(given) and len(set(names)) == len(names):
                return returned.iloc[:, [given.index(name) for name in names]]
        self._frame_columns = self._frame_columns or list(returned.columns)
        return returned

    def _read_answer(self, numbers: np.ndarray, batch: Any) -> None:
        """Learn from the first answer what the model has not said."""
        adapter, several = self.adapter, numbers.shape[1] > 1
        self._refuse_if_unknown(numbers)
        is_distribution = sums_to_one(numbers)
        if adapter.logits is None and not several and _are_chances(numbers, 0):
            self.learn(logits=False)
        if adapter.measure is None:
            two_classes = len(self._class_names or ()) == 2 or self.threshold is not None
            is_chance = not several and two_classes and _are_chances(numbers, 0)
            otherwise = adapter.otherwise if several else "prediction"
            self.learn(measure="probability" if is_chance or is_distribution else otherwise)
        elif adapter.measure == "probability" and not adapter.logits and not _are_chances(numbers):
            self.learn(measure="score")
        elif (
            adapter.task is None
            and several
            and not is_distribution
            and not callable(self.estimator)
        ):
            # An estimator fitted on a matrix of labels shows it only in the shape of `predict`.
            predict = getattr(self.estimator, "predict", None)
            if adapter.classes is not None and predict:
                with off_cluster():
                    if np.shape(predict(batch)) == numbers.shape:
                        self.learn(task="multi-label classifier", decide=None)

    def _refuse_if_unknown(self, numbers: np.ndarray) -> None:
        """Raise unless an option or these first answers settle what the model does not record."""
        if (unknown := self.adapter.unknown) is None:
            return
        given = {"output": self._output, "class_names": self._class_names}
        is_shown = unknown.is_shown_by is not None and unknown.is_shown_by(numbers)
        if not is_shown and not any(given[option] for option in unknown.options):
            raise InputError(unknown.message)


def _has_ties(predictions: np.ndarray) -> bool:
    """Whether any row's largest output is shared by several classes."""
    return bool((predictions == predictions.max(axis=1, keepdims=True)).sum() > len(predictions))


def _are_chances(numbers: np.ndarray, rounding: float = 1e-3) -> bool:
    return bool(((numbers >= -rounding) & (numbers <= 1 + rounding)).all())


def _differ(a: np.ndarray, b: np.ndarray, usual: np.ndarray) -> bool:
    """Whether answers differ by more than a network's rounding in batches of another size."""
    return bool(np.abs(a - b).max() > max(1e-3 * np.ptp(usual), 1e-5 * np.abs(usual).max()))
