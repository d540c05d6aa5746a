"""Notices when a model is refitted in place while an engine or a widget holds it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pdlime_widgets.models.model import Model
from pdlime_widgets.models.scoring import Scorer

_FIRST_SENTINELS = 8
_NOISE_ALLOWANCE = 4
"""A random model counts as refitted if it moves this many times further than between two calls."""


class RefitCheck:
    """Counts a model's refits in ``version``. Anything cached from the model holds for one version.

    If the fast path can read the model, a refit shows in its fingerprint. Otherwise a few
    instances, the *sentinels*, are predicted again at each check.

    ``predict`` takes positions among the ``n`` instances, and returns the model's outputs. If a
    ``scorer`` is set, `refresh` keeps its score up to date.
    """

    def __init__(self, model: Model, predict: Callable[[np.ndarray], np.ndarray], n: int) -> None:
        self.version = 0
        self.scorer: Scorer | None = None
        self.fingerprint: Callable[[], object] | None = None
        self.has_checked = False
        self._model, self._predict = model, predict
        self._sentinels = np.arange(min(n, _FIRST_SENTINELS))
        self._last_outputs: np.ndarray | None = None
        self._last_fingerprint: object = None
        self._scored_version: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        # A fingerprint holds the identities of objects, so a copy must take it as changed.
        fingerprint = None if self._last_fingerprint is None else "unknown"
        return {**self.__dict__, "_last_fingerprint": fingerprint}

    def refresh(self) -> int:
        """Check for a refit, score the model again if there was one, and return the version."""
        self.check_fingerprint()
        uses_sentinels = self._last_fingerprint is None
        if uses_sentinels and not self._needs_score():
            outputs, last = self._predict(self._sentinels), self._last_outputs
            if last is None:
                self._last_outputs = outputs
            elif not _equal_up_to_rounding(last, outputs) and not self._is_noise(last, outputs):
                self.version += 1
                self._last_outputs = outputs
        if self.scorer is not None and self._needs_score():
            sentinels = self.scorer.rescore()
            self._last_outputs = self._predict(sentinels) if uses_sentinels else None
            self._sentinels, self._scored_version = sentinels, self.version
        return self.version

    def anchor(self) -> int:
        """Return the version under which to cache something.

        If the model has never been checked, it is checked now, so that a later refit will show.
        """
        has_reference = self._last_fingerprint is not None or self._last_outputs is not None
        return self.version if has_reference else self.refresh()

    def check_fingerprint(self, *, reread: bool = True) -> None:
        """Check only the fingerprint. That is enough for the fast path, and calls no model.

        If the model may have changed, its adapter is rebuilt too, unless ``reread`` is false.
        """
        fingerprint = self.fingerprint() if self.fingerprint else None
        has_changed = fingerprint != self._last_fingerprint
        if self.has_checked and has_changed:
            self.version += 1
            self._last_outputs = None
        if reread and (fingerprint is None or has_changed):
            self._model.reread()
        self._last_fingerprint, self.has_checked = fingerprint, True

    def _is_noise(self, last: np.ndarray, outputs: np.ndarray) -> bool:
        """Whether the change is no larger than a random model shows from one call to the next."""
        if last.shape != outputs.shape:
            return False
        noise = np.abs(self._predict(self._sentinels) - outputs).max()
        return bool(np.abs(outputs - last).max() <= _NOISE_ALLOWANCE * noise)

    def _needs_score(self) -> bool:
        return self.scorer is not None and self._scored_version != self.version


def _equal_up_to_rounding(last: np.ndarray, outputs: np.ndarray) -> bool:
    """Compare two predictions of one batch. The order of a parallel sum may move a digit."""
    if last.shape != outputs.shape:
        return False
    with np.errstate(over="ignore"):
        rounding = 1e-6 if (last == last.astype(np.float32)).all() else 1e-10
    # Numbers such as 1,000,001 fit single precision by chance, so their range caps the allowance.
    allowed = min(rounding * np.abs(last).max(), 1e-3 * np.ptp(last) or np.inf)
    return bool(np.abs(outputs - last).max() <= allowed)
