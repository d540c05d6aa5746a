"""Chooses between reading the model and calling it."""

import threading
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.fastpath.trees.walks import Compiler
from pdlime_widgets.models import reading
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.refit import RefitCheck

_INSIDES = {"trees": "trees", "linear": "coefficients"}


class FastPath:
    """Keeps a model as read until ``data.refits`` notices a refit, and lends it a fingerprint.

    Attributes
    ----------
    compiler : Compiler
        A widget turns off its ``eager``, so that opening never waits for numba.
    """

    def __init__(self, model: Model, table: Table, refits: RefitCheck, method: str) -> None:
        self.method = check_choice("method", method, ("auto", "model", *_INSIDES))
        self.compiler = Compiler()
        self._model, self._table, self._refits = model, table, refits
        self._lock = threading.Lock()
        self._version: int | None = None
        self._found: Ensemble | str = ""
        self._obstacle = ""
        """Why the model has no fingerprint, without which nothing read from it could be kept."""
        if self.method != "model":
            refits.fingerprint = self._fingerprint

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_lock": None, "_version": None, "_found": ""}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def ensemble(self) -> Ensemble | None:
        """Return the model as read, or None to go through the model."""
        if self.method == "model":
            return None
        found = self._current()
        if isinstance(found, Ensemble):
            return found
        self.decline(found)
        return None

    def for_table(self, table: Table, refits: RefitCheck) -> "FastPath":
        """Return a fast path with the same settings and model, for another reading of X."""
        other = FastPath(self._model, table, refits, self.method)
        other.compiler = self.compiler
        return other

    def proves_model(self) -> bool:
        """Whether a model that says what its outputs are can be read, as an engine is made.

        Reading checks it against the model on X, which saves more slow Pipeline calls.
        """
        adapter = self._model.adapter
        named = isinstance(adapter.classes, np.ndarray) or adapter.task == "regressor"
        if not named or self.method == "model":
            return False
        self._refits.compare_structure(just_read=True)
        return isinstance(self._current(), Ensemble)

    def decline(self, reason: str, *, plainly: str | None = None) -> None:
        """Go through the model, unless the user insisted on reading it.

        ``plainly`` words a reason that names an argument for someone who has only controls.
        """
        if insides := _INSIDES.get(self.method):
            raise InputError(
                f"method={self.method!r} cannot be used: {reason}. Use method='auto'.",
                finding=f"Only the model's {insides} may be used, but {plainly or reason}.",
            )

    def _current(self) -> Ensemble | str:
        """Return the model as read, or the reason why it cannot be."""
        refits = self._refits
        with self._lock:
            if not refits.has_looked:
                refits.compare_structure()
            if self._obstacle:
                return self._obstacle
            if self._version != (version := refits.version):
                try:
                    self._found = self._read()
                except Unreadable as error:
                    self._found = str(error)
                self._version = version
            return self._found

    def _read(self) -> Ensemble:
        ensemble = reading.read(self._model, self._table, self.compiler)
        if self.method not in ("auto", ensemble.method):
            raise Unreadable(f"the model is read by its {_INSIDES[ensemble.method]}")
        return ensemble

    def _fingerprint(self) -> object:
        """Return something that is unequal after any refit, or None for an unreadable model."""
        traced = not self._obstacle and isinstance(self._found, Ensemble)
        try:
            fingerprint = reading.fingerprint(self._model, self._table, traced=traced)
        except Unreadable as error:
            self._obstacle = str(error)
            return None
        self._obstacle = ""
        return fingerprint
