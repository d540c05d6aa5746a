"""The user's model as one checked function, from a batch of inputs to a matrix of numbers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, softmax

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import printable
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_choice, check_share, is_listlike
from pdlime_widgets.core.workers import off_cluster
from pdlime_widgets.data.table import Table
from pdlime_widgets.data.tensors import as_array
from pdlime_widgets.models.libraries import Adapter, adapt, final_step, library_of
from pdlime_widgets.models.libraries.base import Cutoff, sums_to_one
from pdlime_widgets.models.libraries.torch import EvalMode
from pdlime_widgets.models.libraries.wrappers import OnFirstColumns
from pdlime_widgets.models.mismatches import refused_cell_error
from pdlime_widgets.models.outputs import Measure, Outputs, Task, check_class_names, distinct_names

_FLATTEN_ADVICE = (
    " If it takes flattened images, pass a function that flattens them, such as: "
    "lambda images: model.predict_proba(images.reshape(len(images), -1))"
)


class Model:
    """Calls the user's model, checks what it returns, and knows what those numbers mean.

    The meaning comes from the model's `adapter` and from the user's options. Where neither says,
    it is inferred from the model's first predictions. No prediction is cached here.
    """

    members: Sequence["Model"] = ()  # Those that a `MeanModel` averages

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
        self._class_names = None if class_names is None else distinct_names(class_names)
        self._output = output and check_choice("output", output, ("logits", "values"))
        self.threshold = None if threshold is None else check_share("threshold", threshold)
        self.target = target
        self.table: Table | None = None  # X, which is searched for a cell that the model fails on
        # How predictions for the same inputs differed, or "" if not. None until `probe` checks.
        self.inconsistency: str | None = None
        self._n_outputs = 0  # Until the first call
        self._inferred: dict[str, Any] = {}
        self._frame_columns: list[Any] = []
        self._eval_mode = EvalMode()
        self.adapter  # noqa: B018  (This raises at once if the estimator is not a usable model.)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("adapter", "outputs")}

    def reread(self) -> None:
        """Discard the cached adapter and outputs, since a refit may have changed them."""
        if not callable(self.estimator):
            vars(self).pop("adapter", None)
            vars(self).pop("outputs", None)

    def learn(self, **facts: Any) -> None:
        """Set fields of the `adapter` that have been inferred from predictions, or from y."""
        self._inferred |= facts
        self.adapter = replace(self.adapter, **facts)
        vars(self).pop("outputs", None)

    def set_n_outputs(self, n_outputs: int) -> None:
        """Record how many outputs a regressor has, when the fast path has found that out."""
        if not self._n_outputs and self.adapter.task == "regressor":
            self._n_outputs = n_outputs
            vars(self).pop("outputs", None)

    @cached_property
    def adapter(self) -> Adapter:
        """The model's adapter, with the user's ``output`` and all that was inferred applied."""
        adapter = adapt(self.estimator, raw=self.raw)
        if self._output and adapter.is_guess:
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
        return replace(adapter, **self._inferred)

    @property
    def name(self) -> str:
        """A short name for titles, such as "Pipeline (LogisticRegression)"."""
        outer = self.estimator
        outer = outer.model if isinstance(outer, OnFirstColumns) else outer
        last = final_step(outer)
        if name := library_of(last).name(last):
            return name
        name = getattr(last, "__name__", type(last).__name__).replace("<lambda>", "A function")
        return name if last is outer else f"{type(outer).__name__} ({name})"

    @cached_property
    def outputs(self) -> Outputs:
        """What the columns mean. For a plain function, this is known only after its first call."""
        adapter, class_names = self.adapter, self._class_names
        measure: Measure = adapter.measure or "prediction"
        classes = distinct_names(adapter.labels)
        n_outputs = len(classes) or self._n_outputs
        if class_names is not None:
            check_class_names(class_names, classes, n_outputs)
        labels = classes or class_names or tuple(range(n_outputs))
        likely_task: Task = "regressor"
        if adapter.has_several_targets:
            likely_task = "multi-label classifier"
        elif classes or (n_outputs > 1 and measure in ("probability", "score")):
            likely_task = "classifier"
        titles = self._frame_columns if all(isinstance(c, str) for c in self._frame_columns) else []
        names = class_names or classes or titles or labels
        return Outputs(
            labels=labels,
            names=tuple(printable(str(name)) for name in names),
            measure="log-odds" if adapter.logits and self.raw else measure,
            task=adapter.task or likely_task,
            numbered=not classes or (adapter.numbered and all(isinstance(c, str) for c in classes)),
        )

    @property
    def notices(self) -> tuple[Notice, ...]:
        """The notices about the model's behavior, which every result carries."""
        adapter, outputs, notices = self.adapter, self.outputs, []
        if self.inconsistency:
            advice = "make it a fixed function of each row's own values"
            notices.append(with_advice("unsteady", f"The model {self.inconsistency}", advice))
        if adapter.logits is None and outputs.measure != "probability" and len(outputs) > 1:
            finding = "The network's outputs do not sum to 1, so they are not read as probabilities"
            advice = "pass output='logits' if they are logits, or output='values' if they are not"
            notices.append(with_advice("unknown_output", finding, advice))
        elif self.raw and ("measure" in self._inferred or outputs.measure == "probability"):
            finding = f"The model has no known margin, so this explains its {outputs.measure}"
            advice = "for log-odds, pass a function that returns logits, with output='logits'"
            notices.append(with_advice("unknown_output", finding, advice))
        return tuple(notices)

    def probe(self, batch: Callable[[np.ndarray], Any], n: int, offset: Any = None) -> np.ndarray:
        """Predict the user's first n inputs, and raise a helpful error if the model fails on them.

        ``batch`` builds the inputs at some positions. The first probe also checks that the model
        gives the same predictions when it gets the same inputs in another order.
        """

        def predict(rows: np.ndarray) -> np.ndarray:
            return self.predict(batch(rows), len(rows), None if offset is None else offset[rows])

        rows = np.arange(n)
        try:
            predictions = predict(rows)
        except InputError:
            raise
        except Exception as error:
            is_image = isinstance(inputs := batch(rows[:1]), np.ndarray) and inputs.ndim > 2
            names = self.adapter.columns
            listed = "" if names is None else f" ({', '.join(map(str, names)):.200})"
            raise InputError(
                f"The model could not predict on this data ({type(error).__name__}: {error}). "
                "Pass a fitted model, and the data exactly as its predict method takes it: the "
                f"same columns{listed}, order and types as in training.{_FLATTEN_ADVICE * is_image}"
            ) from error
        self.check_options()
        if self.inconsistency is None:
            reordered = rows[:0:-1] if n > 2 else rows[::-1]
            self.inconsistency = ""
            if _differ(predict(reordered), predictions[reordered], predictions):
                is_random = _differ(predict(rows), predictions, predictions)
                self.inconsistency = (
                    "answers the same inputs differently each time, so results are partly noise"
                    if is_random
                    else "gives a row another answer in another batch, as if it read the index "
                    "or the other rows, so results may be wrong"
                )
        return predictions

    def check_options(self) -> None:
        """Raise if the user's ``target`` or ``threshold`` does not suit the model's outputs."""
        outputs = self.outputs
        outputs.position(self.target)
        if self.threshold is None:
            return
        if outputs.task != "classifier" and outputs.bounded:
            raise InputError(
                f"threshold decides between rival classes, but the model is a {outputs.task}. "
                "Leave it out."
            )
        if outputs.task != "classifier" or self.not_raw.outputs.measure != "probability":
            raise InputError(
                f"threshold is a probability of a class, but the model gives a {outputs.measure}. "
                "Leave it out; or, if these are logits, pass output='logits'."
            )
        if len(outputs) > 2 and self.target is None:
            raise InputError("threshold is for one of the classes. Say which, with target.")

    def predict(self, batch: Any, n: int, offset: np.ndarray | None = None) -> np.ndarray:
        """Return finite numbers of shape (n, outputs) for a batch of n inputs."""
        with self.diagnosing_errors():
            return self.predict_undiagnosed(batch, n, offset)

    @contextmanager
    def diagnosing_errors(self) -> Iterator[None]:
        """If the model or one of its steps fails because of a cell of X, name that cell."""
        try:
            yield
        except Exception as error:
            table = self.table
            if table is not None and (
                refusal := refused_cell_error(self.predict_undiagnosed, table)
            ):
                raise refusal from error
            raise

    def predict_undiagnosed(
        self, batch: Any, n: int, offset: np.ndarray | None = None
    ) -> np.ndarray:
        """Like `predict`, but let the model's errors through without a search for their cause."""
        adapter = self.adapter
        call = (
            (adapter.call, batch) if offset is None else (adapter.call_with_offset, batch, offset)
        )
        with off_cluster():
            numbers = _as_matrix(self._in_class_order(self._eval_mode.call(*call)), n, adapter)
        if not self._n_outputs:
            self._infer_from(numbers, batch)
        numbers = self._with_every_class(numbers)
        expected = len(self.adapter.labels) or self._n_outputs or numbers.shape[1]
        if numbers.shape[1] != expected:
            raise InputError(
                f"The model returned {numbers.shape[1]} columns where {expected} were expected. "
                "It must return the same classes or outputs on every call."
            )
        if self._n_outputs != expected:
            self._n_outputs = expected
            vars(self).pop("outputs", None)
        return numbers

    def decide(self, predictions: np.ndarray, batch: Callable[[], Any], offset: Any = None) -> Any:
        """Return the position of the predicted class for each row of ``predictions``.

        ``batch`` builds the inputs. It is called only if the model itself has to be asked.
        """
        outputs, adapter, n = self.outputs, self.adapter, len(predictions)
        cutoff = self.own_cutoff(offset)
        if self.threshold is not None:
            cutoff = Cutoff(self.threshold, "probability", self.target)
        if cutoff is not None:
            k, scores = outputs.position(cutoff.label), predictions
            if self.raw and cutoff.measure == "probability":
                scores = self.not_raw.predict(batch(), n, offset)
            best_other = np.where(np.arange(len(outputs)) == k, -np.inf, scores).argmax(axis=1)
            return np.where(scores[:, k] >= cutoff.value, k, best_other)
        predict_labels = adapter.decide
        if adapter.break_ties is not None and _has_ties(predictions):
            predict_labels = adapter.break_ties
        if predict_labels is not None and offset is None:
            with off_cluster():
                labels = np.ravel(as_array(self._eval_mode.call(predict_labels, batch())))
            positions = pd.Index(outputs.labels, tupleize_cols=False).get_indexer(labels)
            # Some models' `predict` gives scores or codes instead of classes. Those are ignored.
            if len(positions) == n and (positions >= 0).all():
                return positions
        return predictions.argmax(axis=1)

    def own_cutoff(self, offset: Any) -> Cutoff | None:
        """Return the model's threshold if we must apply it, as its `predict` ignores an offset."""
        return None if offset is None else self.adapter.cutoff

    @property
    def not_raw(self) -> "Model":
        """This model with ``response="auto"``, as a threshold or a loss needs it."""
        if not self.raw:
            return self
        other = Model(self.estimator, class_names=self._class_names, output=self._output)
        other.learn(**self._inferred)
        vars(other).update(_n_outputs=self._n_outputs, _eval_mode=self._eval_mode)
        return other

    def _in_class_order(self, returned: Any) -> Any:
        """Order a returned frame's columns as the classes, or else as in the first frame."""
        if not isinstance(returned, pd.DataFrame) or returned.shape[1] < 2:
            return returned
        columns = [str(name) for name in returned.columns]
        for order in (self._class_names, self.adapter.labels, self._frame_columns):
            names = [str(name) for name in order or ()]
            if sorted(names) == sorted(columns) and len(set(names)) == len(names):
                return returned.iloc[:, [columns.index(name) for name in names]]
        self._frame_columns = self._frame_columns or list(returned.columns)
        return returned

    def _infer_from(self, numbers: np.ndarray, batch: Any) -> None:
        """Infer from the model's first predictions whatever its adapter has left open."""
        adapter, is_single = self.adapter, numbers.shape[1] == 1
        self._refuse_if_ambiguous(numbers)
        is_distribution = sums_to_one(numbers)
        if adapter.logits is None and is_single and _within_0_and_1(numbers, 0):
            self.learn(logits=False)
        if adapter.measure is None:
            is_binary = len(self._class_names or ()) == 2 or self.threshold is not None
            if is_distribution or (is_single and is_binary and _within_0_and_1(numbers, 0)):
                self.learn(measure="probability")
            else:
                self.learn(measure="prediction" if is_single else adapter.default_measure)
        elif adapter.measure == "probability" and not (adapter.logits or _within_0_and_1(numbers)):
            self.learn(measure="score")
        elif adapter.task is None and not (
            is_single or is_distribution or callable(self.estimator)
        ):
            # An estimator that was fitted on a matrix of labels shows it only in `predict`'s shape.
            predict = getattr(self.estimator, "predict", None)
            if adapter.classes is not None and predict:
                with off_cluster():
                    if np.shape(predict(batch)) == numbers.shape:
                        self.learn(task="multi-label classifier", decide=None)

    def _refuse_if_ambiguous(self, numbers: np.ndarray) -> None:
        """Raise unless an option, or these first predictions, settle the adapter's ambiguity."""
        if (ambiguity := self.adapter.ambiguity) is None:
            return
        options = {"output": self._output, "class_names": self._class_names}
        is_settled = ambiguity.is_settled_by is not None and ambiguity.is_settled_by(numbers)
        if not is_settled and not any(options[name] for name in ambiguity.options):
            raise InputError(ambiguity.message)

    def _with_every_class(self, numbers: np.ndarray) -> np.ndarray:
        """Turn logits into the chosen response, and give a binary classifier both its columns."""
        adapter, is_single = self.adapter, numbers.shape[1] == 1
        is_multi_label = adapter.task == "multi-label classifier" or adapter.has_several_targets
        if adapter.logits and (is_single or is_multi_label):
            numbers = numbers if self.raw else expit(numbers)
        elif adapter.logits:
            numbers = _log_odds(numbers) if self.raw else softmax(numbers, axis=1)
        may_be_binary = len(adapter.labels) == 2 or "measure" in self._inferred or adapter.logits
        if not is_single or is_multi_label or not may_be_binary or adapter.measure == "prediction":
            return numbers
        is_probability = adapter.measure == "probability" and not (adapter.logits and self.raw)
        return np.hstack([1 - numbers if is_probability else -numbers, numbers])


def _as_matrix(returned: Any, n: int, adapter: Adapter) -> np.ndarray:
    """Turn whatever the model returned for n inputs into a matrix of finite floats, or raise."""
    if adapter.has_several_targets and isinstance(returned, list):
        if any(part.shape[1] != 2 for part in returned):
            raise InputError(
                "The model has several outputs of several classes each. Pass a function for one "
                "of them, such as: lambda X: model.predict_proba(X)[0]"
            )
        returned = np.column_stack([part[:, 1] for part in returned])
    try:
        numbers = as_array(returned).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            "The model returned something other than numbers, such as class labels. "
            "Pass the estimator itself, or a function that returns probabilities or scores."
        ) from error
    if numbers.ndim not in (1, 2) or len(numbers) != n or not numbers.size:
        raise InputError(
            f"The model returned shape {numbers.shape} for {n:,} inputs. It must return one "
            f"number or one row for each: shape ({n},) or ({n}, classes)."
        )
    if not np.isfinite(numbers).all():
        raise InputError(
            "The model returned NaN or infinity for some inputs. It must return finite numbers: "
            "check how it handles missing values, and values outside its training range."
        )
    return numbers.reshape(n, -1)


def _log_odds(logits: np.ndarray) -> np.ndarray:
    """Return the log-odds of each class against all the other classes together."""
    is_top = logits.argmax(axis=1)[:, None] == np.arange(logits.shape[1])
    total = logsumexp(logits, axis=1, keepdims=True)
    others = total + np.log1p(-np.exp(np.where(is_top, -np.inf, logits - total)))
    # Subtracting the top class from the total could lose every digit, so its rivals are summed.
    others[is_top] = logsumexp(np.where(is_top, -np.inf, logits), axis=1)
    return logits - others


def _has_ties(predictions: np.ndarray) -> bool:
    """Whether any row's largest output is shared by several classes."""
    return bool((predictions == predictions.max(axis=1, keepdims=True)).sum() > len(predictions))


def _within_0_and_1(numbers: np.ndarray, rounding: float = 1e-3) -> bool:
    return bool(((numbers >= -rounding) & (numbers <= 1 + rounding)).all())


def _differ(a: np.ndarray, b: np.ndarray, typical: np.ndarray) -> bool:
    """Whether predictions differ by more than a network's rounding in batches of another size."""
    return bool(np.abs(a - b).max() > max(1e-3 * np.ptp(typical), 1e-5 * np.abs(typical).max()))
