"""The table of rows with every model's prediction, to find those on which they disagree."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.comparison.differences import disagree
from pdlime_widgets.core.formatting import join_words
from pdlime_widgets.models.instance_set import Rows
from pdlime_widgets.models.outcomes import Outcomes
from pdlime_widgets.ui.listing import Listing

SETTINGS = {"mistakes": True, "sort": (1, True)}
"""The disagreements come first, the largest gap at the top."""


class ComparedRows(Rows):
    """All of X. A prediction is every model's outputs side by side, and so is a decision."""

    def __init__(self, rivals: ComparedModels) -> None:
        super().__init__(rivals.first.data, rivals.table)
        self.rivals = rivals
        self.refits: Any = rivals

    @property
    def truth(self) -> np.ndarray | None:
        return Rows(self.data).truth

    @property
    def name(self) -> str:
        return join_words(model.title for model in self.rivals.models)

    def predict(self, positions: np.ndarray) -> np.ndarray:
        return self.rivals.predict(positions)[0].reshape(len(positions), -1)


class _Predictions:
    def __init__(self, rivals: ComparedModels) -> None:
        shape, self._rivals = (rivals.table.n_rows, len(rivals.models)), rivals
        self.values = np.full((*shape, len(rivals.outputs)), np.nan)
        self.decisions = np.full(shape, np.nan)

    def fetch(self, positions: np.ndarray) -> bool:
        unknown = positions[np.isnan(self.values[positions, 0, 0])]
        if len(unknown):
            self.values[unknown], self.decisions[unknown] = self._rivals.predict(unknown)
        return bool(len(unknown))


@dataclass(frozen=True, eq=False)
class _Outcomes(Outcomes):
    instances: ComparedRows

    @cached_property
    def titles(self) -> dict[str, bool]:
        outputs = self.outputs
        titles = {"gap": True} | ({} if self.truth is None else {"true": not outputs.classifies})
        for model in self.instances.rivals.models:
            titles |= {f"{model.title}: class": False} if outputs.classifies else {}
            titles[f"{model.title}: {outputs.quantity(self.output or 0)}"] = True
        return titles

    @property
    def has_mistakes(self) -> bool:
        return True

    @property
    def mistakes_name(self) -> str:
        return "disagreements" if self.outputs.classifies else "largest gaps"

    def columns(self, rows: Any = slice(None)) -> list[np.ndarray]:
        values, classifies = self.predictions[rows, :, self.output], self.outputs.classifies
        found = [np.ptp(values, axis=1)]
        if (truth := self.truth) is not None:
            found.append(truth[rows] if classifies else truth[rows, self.output])
        for decided, own in zip(self.decisions[rows].T, values.T, strict=True):
            found += [decided, own] if classifies else [own]
        return found

    def mistakes(self) -> np.ndarray:
        return disagree(self.columns()[0], self.decisions if self.outputs.classifies else None)


@dataclass(frozen=True, eq=False)
class Disagreements(Listing):
    instances: ComparedRows

    def no_predictions(self) -> Any:
        return _Predictions(self.instances.rivals)

    def outcomes_of(self, predictions: Any, output: int | None) -> Outcomes:
        return _Outcomes(self.instances, predictions.values, predictions.decisions, output)

    def rows_of(self, positions: np.ndarray, *more: Any) -> list[dict[str, Any]]:
        """A disagreement is nobody's mistake, so no row is marked as one."""
        return [row | {"mistake": False} for row in super().rows_of(positions, *more)]
