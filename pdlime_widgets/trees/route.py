"""Chooses between reading the trees and calling the model."""

import io
import pickle
import threading
from types import FunctionType
from typing import Any

import numpy as np

from pdlime_widgets.core.adapters import library
from pdlime_widgets.core.containers import wrap
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.model import Model
from pdlime_widgets.core.model_data import ModelData
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.trees.encoder import Encoder
from pdlime_widgets.trees.ensemble import Ensemble
from pdlime_widgets.trees.forest import Unreadable
from pdlime_widgets.trees.links import Link
from pdlime_widgets.trees.pipeline import split, trace
from pdlime_widgets.trees.readers import find_reader

_CHECKED_ROWS = 16
_SMALL_TABLE = 5_000


class Route:
    """Keeps a model's trees until ``data.refits`` notices a refit, and lends it a fingerprint."""

    def __init__(self, data: ModelData, method: str) -> None:
        self.method = check_choice("method", method, ("auto", "model", "trees"))
        self._data = data
        self._lock = threading.Lock()
        self._version: int | None = None
        self._found: Ensemble | str = ""
        self._obstacle = ""
        """Why the model has no fingerprint, without which its trees could not be kept."""
        if self.method != "model":
            data.refits.fingerprint = self._fingerprint

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_lock": None, "_version": None, "_found": ""}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def ensemble(self) -> Ensemble | None:
        """Return the model's trees, or None to go through the model."""
        if self.method == "model":
            return None
        found = self._current()
        if isinstance(found, Ensemble):
            return found
        self.decline(found)
        return None

    def proves_classifier(self) -> bool:
        """Whether the trees of a model that names its classes can be read.

        Reading checks them against the model on X, which saves another slow Pipeline call.
        """
        named = isinstance(self._data.model.adapter.classes, np.ndarray)
        return named and self.method != "model" and isinstance(self._current(), Ensemble)

    def decline(self, reason: str, *, plainly: str | None = None) -> None:
        """Go through the model, unless the user insisted on the trees.

        ``plainly`` words a reason that names an argument for someone who has only controls.
        """
        if self.method == "trees":
            raise InputError(
                f"method='trees' cannot be used: {reason}. Use method='auto'.",
                finding=f"Only the model's trees may be used, but {plainly or reason}.",
            )

    def _current(self) -> Ensemble | str:
        """Return the trees, or the reason why there are none."""
        refits = self._data.refits
        with self._lock:
            if not refits.has_looked:
                refits.compare_structure()
            if self._obstacle:
                return self._obstacle
            if self._version != (version := refits.version):
                try:
                    self._found = _read(self._data)
                except Exception as error:
                    self._found = _reason(error)
                self._version = version
            return self._found

    def _fingerprint(self) -> object:
        """Return something that is unequal after any refit, or None for a model without trees."""
        table = self._data.table
        try:
            steps, estimator = split(self._data.model.estimator)
            reader = find_reader(estimator)
            if self._obstacle or not isinstance(self._found, Ensemble):
                # An unknown step may be slow to pickle, or depend on more than its pickle holds.
                trace(steps, table.sources, table.container.names)
            fingerprint = estimator, reader.state(estimator), steps, _contents(steps)
        except Exception as error:
            self._obstacle = _reason(error)
            return None
        self._obstacle = ""
        return fingerprint


def _reason(error: Exception) -> str:
    if isinstance(error, Unreadable):
        return str(error)
    # The readers rely on libraries' internals. If those change, the model still gives the answer.
    return f"reading the model failed ({type(error).__name__}: {error})"


def _read(data: ModelData) -> Ensemble:
    _require_numba()
    steps, estimator = split(data.model.estimator)
    outputs = data.model.outputs
    raw = outputs.measure in ("raw score", "decision function")
    trees = find_reader(estimator).read(estimator, raw)
    link = Link.between(trees.function, trees.forest.n_scores, outputs)
    encoder = Encoder(steps, trees, data)
    if data.table.offset is not None and library(estimator) == "xgboost":
        trees.forest.base[:] = 0  # A base_margin takes the place of its base_score.
    ensemble = Ensemble(trees.forest, link, encoder, data.table)
    _check(data, estimator, ensemble, encoder, trees.tolerance)
    return ensemble


def _require_numba() -> None:
    try:
        import numba
    except Exception as error:
        raise Unreadable(f"numba could not be imported ({error})") from error
    if vars(numba.config)["DISABLE_JIT"]:
        raise Unreadable("numba is switched off (NUMBA_DISABLE_JIT)")


def _check(
    data: ModelData, estimator: Any, ensemble: Ensemble, encoder: Encoder, tolerance: float
) -> None:
    """Compare with the model on rows mixed from others, which tests each column's source too."""
    table, rng = data.table, np.random.default_rng(0)
    # Transformers cost much per call and little per row, so a small X goes along, to be kept.
    whole = not table.inputs.is_sparse and table.n_rows <= min(encoder.at_once, _SMALL_TABLE)
    pool = table if whole else table.take(rng.integers(table.n_rows, size=_CHECKED_ROWS))
    n, d = pool.n_rows, pool.n_columns
    donors = rng.integers(n, size=(_CHECKED_ROWS, d))
    unmixed = np.broadcast_to(np.arange(n)[:, None], (n, d))
    inputs = encoder.transform(pool.mix(pool.take([0]), np.vstack([unmixed, donors])))
    last = Model(estimator, response="raw" if data.model.raw else "auto")
    offset, batch = pool.offsets(donors[:, 0]), wrap(inputs).build(np.arange(len(donors)) + n, {})
    expected = last.predict(batch, len(donors), offset)
    numbers, mixed = np.hsplit(encoder.read(inputs), [n])
    if not np.array_equal(encoder.gather(numbers[:, :1], numbers, donors), mixed, equal_nan=True):
        raise Unreadable("a step does not treat each column alone")
    error = np.abs(ensemble.predict(mixed, offset) - expected).max()
    if not error <= tolerance * np.abs(expected).max():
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
