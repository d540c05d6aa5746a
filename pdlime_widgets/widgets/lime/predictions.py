"""The model's outputs for every instance: the first at once, the rest in the background."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.widgets.background import Background, Job
from pdlime_widgets.widgets.lime.source import Source, same_outputs

_REPORTS = 20
"""How often to tell of arrivals: each time, a table filters and sorts everything again."""


class Predictions:
    """
    Attributes
    ----------
    values : ndarray of shape (instances, outputs)
        NaN where the model has not been asked yet.
    done : int
        How many have arrived, from the first on.
    """

    def __init__(
        self, source: Source, background: Background, on_arrival: Callable[[], object]
    ) -> None:
        self._source, self._on_arrival = source, on_arrival
        self.values = np.full((len(source), len(source.model.outputs)), np.nan)
        first, *rest = slices(len(source), source.batch)
        self._predict(first)
        self.done = first.stop
        if rest:
            background.start("predictions", partial(self._predict_all, rest))

    def fetch(self, positions: np.ndarray) -> bool:
        """Predict these now, and return whether any was unknown."""
        unknown = positions[np.isnan(self.values[positions, 0])]
        if len(unknown):
            self.values[unknown] = self._source.predict(unknown)
        return bool(len(unknown))

    def contradicts(self, position: int, prediction: np.ndarray) -> bool:
        """Whether the model used to say something else of this instance: it has been refitted."""
        known = self.values[position]
        return not np.isnan(known).any() and not same_outputs(known, prediction)

    def _predict(self, part: slice) -> None:
        self.values[part] = self._source.predict(np.arange(part.start, part.stop))

    def _predict_all(self, parts: list[slice], job: Job) -> None:
        for part in parts:
            job.pause()
            self._predict(part)
            if part is parts[-1] or part.stop - self.done >= len(self.values) / _REPORTS:
                job.publish(partial(self._arrived, part.stop))

    def _arrived(self, done: int) -> None:
        self.done = done
        self._on_arrival()
