"""The one check for a model that was refitted in place, while an engine or a widget held it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pdlime_widgets.models.model import Model
from pdlime_widgets.models.scoring import Scorer

_FIRST_SENTINELS = 8
_NOISE_ALLOWANCE = 4


class RefitCheck:
    """Counts a model's refits. Whatever is kept from the model is good for one `version`.

    Parameters
    ----------
    model : Model
        It is read again wherever it may have changed.
    predict : function from positions to the model's outputs
        A few instances, the sentinels, are predicted again at each look.
    n : int
        How many instances there are.

    Attributes
    ----------
    scorer : Scorer, or None
        Its score is kept up to date.
    fingerprint : function, or None
        Returns something that is unequal after any refit, or None if it cannot tell. Where it
        can, the model is not called.
    """

    def __init__(self, model: Model, predict: Callable[[np.ndarray], np.ndarray], n: int) -> None:
        self.version = 0
        self.scorer: Scorer | None = None
        self.fingerprint: Callable[[], object] | None = None
        self.has_looked = False
        self._model, self._predict = model, predict
        self._sentinels = np.arange(min(n, _FIRST_SENTINELS))
        self._outputs: np.ndarray | None = None
        self._structure: object = None
        self._scored_version: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        # A fingerprint holds the identities of objects, so a copy must take it as changed.
        return {**self.__dict__, "_structure": None if self._structure is None else "unknown"}

    def refresh(self) -> int:
        """Look now, rescore if the model has changed, and return the `version`."""
        self.compare_structure()
        if self._structure is None and not self._needs_score():
            now = self._predict(self._sentinels)
            if self._outputs is None:
                self._outputs = now
            elif not _same(self._outputs, now) and not self._is_noise(now):
                self.version += 1
                self._outputs = now
        if self.scorer is not None and self._needs_score():
            sentinels = self.scorer.rescore()
            self._outputs = self._predict(sentinels) if self._structure is None else None
            self._sentinels, self._scored_version = sentinels, self.version
        return self.version

    def anchor(self) -> int:
        """Return the `version` for something about to be kept, so that the next look can tell."""
        return self.refresh() if self._structure is None and self._outputs is None else self.version

    def compare_structure(self, *, just_read: bool = False) -> None:
        """Look at the fingerprint alone: enough for the trees, and no call to the model."""
        structure = self.fingerprint() if self.fingerprint else None
        if self.has_looked and structure != self._structure:
            self.version += 1
            self._outputs = None
        if not just_read and (structure is None or structure != self._structure):
            self._model.reread()
        self._structure, self.has_looked = structure, True

    def _is_noise(self, now: np.ndarray) -> bool:
        """Whether a model that never answers twice alike has moved no further than it does."""
        assert self._outputs is not None
        if self._outputs.shape != now.shape:
            return False
        noise = np.abs(self._predict(self._sentinels) - now).max()
        return bool(np.abs(now - self._outputs).max() <= _NOISE_ALLOWANCE * noise)

    def _needs_score(self) -> bool:
        return self.scorer is not None and self._scored_version != self.version


def _same(known: np.ndarray, now: np.ndarray) -> bool:
    """The batch is the same each time, so only the order of a parallel sum can move a digit."""
    if known.shape != now.shape:
        return False
    with np.errstate(over="ignore"):
        rounding = 1e-6 if (known == known.astype(np.float32)).all() else 1e-10
    # Numbers such as 1,000,001 fit single precision by chance, so the spread caps the allowance.
    allowed = min(rounding * np.abs(known).max(), 1e-3 * np.ptp(known) or np.inf)
    return bool(np.abs(now - known).max() <= allowed)
