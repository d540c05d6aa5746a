"""The user's instances, as a LIME widget lists and explains them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pdlime_widgets.core.column import Column
from pdlime_widgets.core.model import Model
from pdlime_widgets.core.options import check_position
from pdlime_widgets.core.scoring import Score, Scorer
from pdlime_widgets.lime.explainer import Explainer as Lime
from pdlime_widgets.lime.surrogate import Neighborhood
from pdlime_widgets.views.instances import Cell, Header

if TYPE_CHECKING:
    from pdlime_widgets.widgets.lime.state import LimeState


def same_outputs(known: np.ndarray, now: np.ndarray) -> bool:
    """Whether two answers differ by no more than a batch's size can change a model's rounding."""
    return known.shape == now.shape and np.allclose(known, now, 1e-3, 1e-4 * np.abs(now).max())


class Source(ABC):
    """
    Attributes
    ----------
    noun : str
        What one instance is called: "row", "text" or "image".
    data
        The instances as the user passed them.
    batch : int
        How many to predict in one step. The first step is made at once, the rest in the background.
    scorer : Scorer or None
        If the true labels are known.
    seed : int
    """

    noun: str
    data: Any
    model: Model
    batch: int
    scorer: Scorer | None
    seed: int
    refits: Any

    @property
    def truth(self) -> np.ndarray | None:
        return self.scorer.truth if self.scorer else None

    @property
    def score(self) -> Score | None:
        """As of the last `rescore`."""
        return self.scorer.score if self.scorer else None

    def refresh(self) -> int:
        return self.refits.refresh()

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def item(self, position: int) -> Any:
        """Return what the engine takes as this instance."""

    @abstractmethod
    def predict(self, positions: np.ndarray) -> np.ndarray:
        """Return the model's outputs, shape (positions, outputs)."""

    @property
    @abstractmethod
    def headers(self) -> Sequence[Header]:
        """The columns that show an instance itself."""

    @abstractmethod
    def cells(self, positions: np.ndarray) -> list[list[Cell]]: ...

    @property
    def names(self) -> Sequence[str]:
        """The columns to sort and compare by. Each header that is not ``fixed`` is one."""
        return ()

    def column(self, j: int) -> Column:
        raise NotImplementedError

    def search(self, query: str) -> np.ndarray:
        """Return which instances hold the query. Labels and classes are searched elsewhere."""
        return np.zeros(len(self), dtype=bool)

    def labels(self, positions: np.ndarray) -> list[Any]:
        """Return the index labels."""
        return positions.tolist()

    def resolve(self, instance: Any) -> tuple[Any, Any]:
        """Return a value of the ``instance`` trait, checked, and what the engine takes for it."""
        position = check_position(instance, len(self))
        return position, self.item(position)

    def survey(self, engine: Lime, state: "LimeState", old: "LimeState | None") -> Neighborhood:
        """Return the survey for ``state``. ``old`` is the last state of the same instance."""
        if old is not None and old.kernel_width == state.kernel_width:
            return old.survey
        return engine.neighborhood(
            state.item, state.kernel_width, state.n_features, engine.progress
        )

    def least_bytes(self, position: int) -> int:
        """Return the least room that an instance takes in a report, without calling the model."""
        return 0

    def holdings(self) -> str:
        """Return what a report gives away of each instance that it includes."""
        return "in full"
