"""Chooses between reading the trees and calling the model."""

import io
import pickle
import threading
from types import FunctionType
from typing import Any

import numpy as np

from pdlime_widgets.core.containers import wrap
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.model import Model
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.core.subject import Subject
from pdlime_widgets.trees.encoder import Encoder
from pdlime_widgets.trees.ensemble import Ensemble
from pdlime_widgets.trees.forest import Unreadable
from pdlime_widgets.trees.links import Link
from pdlime_widgets.trees.pipeline import split, trace
from pdlime_widgets.trees.readers import Reader, find_reader

_CHECKED_ROWS = 16
_SMALL_TABLE = 5_000


class Route:
    """Keeps a model's trees, for as long as the model stays as it was when they were read."""

    def __init__(self, subject: Subject, method: str) -> None:
        self.method = check_choice("method", method, ("auto", "model", "trees"))
        self._subject = subject
        self._lock = threading.Lock()
        self._state: object = None
        self._found: Ensemble | str = ""

    def __reduce__(self) -> tuple[Any, ...]:
        return Route, (self._subject, self.method)

    def ensemble(self) -> Ensemble | None:
        """Return the model's trees as they are now, or None to go through the model."""
        if self.method == "model":
            return None
        with self._lock:
            found = self._current()
        if isinstance(found, Ensemble):
            return found
        self.decline(found)
        return None

    def proves_classifier(self) -> bool:
        """Whether the trees of a model that names its classes can be read.

        Reading checks them against the model on X, which saves another slow Pipeline call.
        """
        named = isinstance(getattr(self._subject.model.estimator, "classes_", None), np.ndarray)
        with self._lock:
            return named and self.method != "model" and isinstance(self._current(), Ensemble)

    def decline(self, reason: str) -> None:
        """Go through the model, unless the user insisted on the trees."""
        if self.method == "trees":
            raise InputError(f"method='trees' cannot be used: {reason}. Use method='auto'.")

    def _current(self) -> Ensemble | str:
        """Return the trees, or the reason why there are none."""
        table = self._subject.table
        try:
            steps, estimator = split(self._subject.model.estimator)
            reader = find_reader(estimator)
            if self._state is None:  # An unknown step may be slow to pickle, or not pickle at all.
                trace(steps, np.arange(table.n_columns), table.container.names)
            state = (estimator, reader.state(estimator), steps, _contents(steps))
        except Exception as error:
            self._state = None
            return _reason(error)
        if state != self._state:
            try:
                found: Ensemble | str = _read(self._subject, steps, estimator, reader)
            except Exception as error:
                found = _reason(error)
            self._found, self._state = found, state
        return self._found


def _reason(error: Exception) -> str:
    if isinstance(error, Unreadable):
        return str(error)
    # The readers rely on libraries' internals. If those change, the model still gives the answer.
    return f"reading the model failed ({type(error).__name__}: {error})"


def _read(subject: Subject, steps: list[Any], estimator: Any, reader: Reader) -> Ensemble:
    _require_numba()
    outputs = subject.model.outputs
    trees = reader.read(estimator, outputs.measure in ("raw score", "decision function"))
    link = Link.between(trees.function, trees.forest.n_scores, outputs)
    encoder = Encoder(steps, trees, subject.table)
    ensemble = Ensemble(trees.forest, link, encoder, subject.table)
    _check(subject, estimator, ensemble, encoder, trees.tolerance)
    return ensemble


def _require_numba() -> None:
    try:
        import numba
    except Exception as error:
        raise Unreadable(f"numba could not be imported ({error})") from error
    if vars(numba.config)["DISABLE_JIT"]:
        raise Unreadable("numba is switched off (NUMBA_DISABLE_JIT)")


def _check(
    subject: Subject, estimator: Any, ensemble: Ensemble, encoder: Encoder, tolerance: float
) -> None:
    """Compare with the model on rows mixed from others, which tests each column's source too."""
    table, rng = subject.table, np.random.default_rng(0)
    # Transformers cost much per call and little per row, so a small X goes along, to be kept.
    whole = not table.is_sparse and table.n_rows <= min(encoder.at_once, _SMALL_TABLE)
    pool = table if whole else table.take(rng.integers(table.n_rows, size=_CHECKED_ROWS))
    n, d = pool.n_rows, pool.n_columns
    donors = rng.integers(n, size=(_CHECKED_ROWS, d))
    unmixed = np.broadcast_to(np.arange(n)[:, None], (n, d))
    data = encoder.transform(pool.mix(pool.take([0]), np.vstack([unmixed, donors])))
    last = Model(estimator, response="raw" if subject.model.raw else "auto")
    expected = last.predict(wrap(data).build(np.arange(n, n + len(donors)), {}), len(donors))
    numbers, mixed = np.hsplit(encoder.read(data), [n])
    if not np.array_equal(encoder.gather(numbers[:, :1], numbers, donors), mixed, equal_nan=True):
        raise Unreadable("a step does not treat each column alone")
    if not np.abs(ensemble.predict(mixed) - expected).max() <= tolerance * np.abs(expected).max():
        raise Unreadable("the trees as read do not reproduce the model's predictions")
    encoder.remember(pool, np.ascontiguousarray(numbers))


class _ContentPickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        # A lambda that selects columns does not pickle, and plays no part once they are chosen.
        return (int, (id(thing),)) if isinstance(thing, FunctionType) else NotImplemented


def _contents(steps: list[Any]) -> bytes:
    """Return bytes that differ if any transformer has been refitted, in place or not."""
    stream = io.BytesIO()
    _ContentPickler(stream, protocol=5).dump(steps)
    return stream.getvalue()
