"""The user's model as one checked function: a batch in, a matrix of numbers out."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.adapters import Adapter, adapt, check_fitted, final_step
from pdlime_widgets.core.cluster import off_cluster
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice, is_listlike, plain
from pdlime_widgets.core.outputs import Measure, Outputs

_FLATTEN = (
    " If it takes flattened images, pass a function that flattens them, such as: "
    "lambda images: model.predict_proba(images.reshape(len(images), -1))"
)


class Model:
    """Calls the model as it is now, so a refitted model is never answered from memory."""

    def __init__(
        self, estimator: Any, *, response: str = "auto", class_names: Sequence[str] | None = None
    ) -> None:
        self.estimator = estimator
        self.raw = check_choice("response", response, ("auto", "raw")) == "raw"
        if class_names is not None and not is_listlike(class_names):
            raise InputError("class_names must be a list, with one name for each class.")
        self._class_names = (
            None if class_names is None else _distinct(list(map(plain, class_names)))
        )
        self._width = 0
        self._guessed: Measure = "prediction"
        check_fitted(estimator)
        adapt(estimator, raw=self.raw)

    @property
    def name(self) -> str:
        last = final_step(self.estimator)
        name = getattr(last, "__name__", type(last).__name__).replace("<lambda>", "A function")
        return name if last is self.estimator else f"{type(self.estimator).__name__} ({name})"

    @property
    def outputs(self) -> Outputs:
        """What the columns mean. For a plain function, known once it has been called."""
        adapter = adapt(self.estimator, raw=self.raw)
        measure = adapter.measure or self._guessed
        own = _own_labels(adapter)
        width = len(own) if own else self._width
        names = self._class_names
        if names is not None and len(names) != width:
            raise InputError(
                f"class_names lists {len(names)} names, but the model returns {width} columns. "
                "Pass one name for each."
            )
        labels = own or names or tuple(range(width))
        rivals = (
            adapter.classes is None and width > 1 and measure not in ("prediction", "raw score")
        )
        return Outputs(
            labels=labels,
            names=tuple(map(str, names or labels)),
            measure=measure,
            classifies=bool(own) or rivals,
            numbered=not own,
        )

    def probe(self, batch: Any, n: int) -> np.ndarray:
        """Predict on real inputs, and blame the inputs if the model refuses them."""
        try:
            numbers = self.predict(batch, n)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The model could not predict on this data ({type(error).__name__}: {error}). "
                "Pass a fitted model, and the data exactly as its predict method takes it: "
                f"the same columns, order and types as in training.{_FLATTEN * _is_stack(batch)}"
            ) from error
        self.outputs  # noqa: B018  (checks class_names)
        return numbers

    def predict(self, batch: Any, n: int) -> np.ndarray:
        """Return finite numbers of shape (n, outputs) for a batch of n inputs."""
        adapter = adapt(self.estimator, raw=self.raw)
        with off_cluster():
            numbers = _as_matrix(adapter.call(batch), n, adapter)
        own = _own_labels(adapter)
        if len(own) == 2 and numbers.shape[1] == 1:
            first = 1 - numbers if adapter.measure == "probability" else -numbers
            numbers = np.hstack([first, numbers])
        elif not self._width and self._names_two_classes(adapter, numbers):
            self._guessed = "probability"
        if adapter.measure is None and self._guessed == "probability" and numbers.shape[1] == 1:
            numbers = np.hstack([1 - numbers, numbers])
        if not self._width and numbers.shape[1] > 1:
            sums_to_one = (numbers >= 0).all() and np.allclose(numbers.sum(axis=1), 1, atol=1e-3)
            self._guessed = "probability" if sums_to_one else "score"
        expected = len(own) or self._width or numbers.shape[1]
        if numbers.shape[1] != expected:
            raise InputError(
                f"The model returned {numbers.shape[1]} columns where {expected} were expected. "
                "It must return the same classes or outputs on every call."
            )
        self._width = expected
        return numbers

    def _names_two_classes(self, adapter: Adapter, numbers: np.ndarray) -> bool:
        """Whether a function's one column is the probability of the second of two named classes."""
        two_names = adapter.measure is None and len(self._class_names or ()) == 2
        return two_names and numbers.shape[1] == 1 and bool(((numbers >= 0) & (numbers <= 1)).all())


def _is_stack(batch: Any) -> bool:
    return isinstance(batch, np.ndarray) and batch.ndim > 2


def _distinct(names: list[Any]) -> tuple[Any, ...]:
    """Number any repeated name (ImageNet has two cranes), so that a target names one class."""
    uses = Counter(names)
    return tuple(name if uses[name] == 1 else f"{name} ({k})" for k, name in enumerate(names))


def _own_labels(adapter: Adapter) -> tuple[Any, ...]:
    if adapter.classes is None or _is_multilabel(adapter):
        return ()
    return tuple(map(plain, adapter.classes))


def _is_multilabel(adapter: Adapter) -> bool:
    return isinstance(adapter.classes, list) and isinstance(adapter.classes[0], np.ndarray)


def _as_matrix(returned: Any, n: int, adapter: Adapter) -> np.ndarray:
    if _is_multilabel(adapter) and isinstance(returned, list):
        if any(part.shape[1] != 2 for part in returned):
            raise InputError(
                "The model has several outputs of several classes each. Pass a function for one "
                "of them, such as: lambda X: model.predict_proba(X)[0]"
            )
        returned = np.column_stack([part[:, 1] for part in returned])
    if hasattr(returned, "detach"):  # a PyTorch tensor
        returned = returned.detach().cpu().double().numpy()
    try:
        numbers = np.array(returned, dtype=float)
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
