"""Predicts rows with some of their columns fixed, through the model or through its trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pdlime_widgets.core.containers import Fill
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.model import Model
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence.following import Follower
from pdlime_widgets.results.base import Method
from pdlime_widgets.trees import Ensemble


@dataclass(frozen=True, eq=False)
class Setting:
    """Points at which to predict each row: the values of one or two columns, pair by pair."""

    values: Mapping[int, np.ndarray]
    followers: Sequence[Follower] = ()

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def fills(self, rows: np.ndarray, points: np.ndarray) -> dict[int, Fill]:
        """Return what to write for these rows of X, each at its own point."""
        fills = {j: Fill(values, points) for j, values in self.values.items()}
        return fills | {follower.j: follower.fill(rows, points) for follower in self.followers}


@dataclass(frozen=True, eq=False)
class Predictor:
    """One output of the model on X. ``ensemble`` is its trees, or None to call it."""

    model: Model
    ensemble: Ensemble | None
    table: Table
    output: int
    batch_rows: int

    @property
    def method(self) -> Method:
        return "model" if self.ensemble is None else "trees"

    def predict(self, rows: np.ndarray, points: np.ndarray, setting: Setting) -> np.ndarray:
        """Call the model on rows of X, each at its own point of the setting."""
        _keep_freed_memory()
        answers = []
        for part in slices(len(rows), self.batch_rows):
            batch = self.table.batch(rows[part], setting.fills(rows[part], points[part]))
            answers.append(self.model.predict(batch, len(rows[part]))[:, self.output])
        return np.concatenate(answers)

    def lines(self, rows: np.ndarray, settings: Sequence[Setting]) -> list[np.ndarray]:
        """Return the ICE of these rows of X for each setting."""
        if self.ensemble is not None:
            values = [setting.values for setting in settings]
            return self.ensemble.ice(self.table.subset(rows), values, self.output)
        # With one row's points adjacent, consecutive inputs take the same branches of a tree.
        return [
            self.predict(
                np.repeat(rows, len(setting)), np.tile(np.arange(len(setting)), len(rows)), setting
            ).reshape(len(rows), len(setting))
            for setting in settings
        ]


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from returning each batch's pages to the system, only to fault them in again.

    It keeps up to twice the largest block yet freed, counting blocks up to 32 MB. With a quick
    model, the faults otherwise take almost as long as the predictions.
    """
    np.empty(30 * 2**20, dtype=np.uint8)
