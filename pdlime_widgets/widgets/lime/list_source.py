"""A list of texts or images as instances."""

import threading
from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.options import is_integer, is_listlike
from pdlime_widgets.core.positions import warn_if_reordered
from pdlime_widgets.core.refit import RefitCheck
from pdlime_widgets.core.scoring import Scorer, read_truth
from pdlime_widgets.lime.ablation import PROBED, AblationExplainer
from pdlime_widgets.lime.explainer import Explainer as Lime
from pdlime_widgets.lime.surrogate import Neighborhood
from pdlime_widgets.widgets.lime.source import Source
from pdlime_widgets.widgets.lime.state import LimeState


class ListSource(Source):
    """Texts or images. The model is called by one thread at a time: a tokenizer may need that."""

    def __init__(self, engine: AblationExplainer, instances: Any, y: Any) -> None:
        if not is_listlike(instances):
            raise InputError(
                f"{self.noun}s must be a list. For one {self.noun}, pass [{self.noun}]."
            )
        self.items = engine.split(instances)
        if not self.items:
            raise InputError(f"There is no {self.noun} to show. Pass at least one.")
        self.engine, self.model, self.seed = engine, engine.model, engine.seed
        self.calling = threading.RLock()
        self.data = instances
        self.batch = engine.batch_size or self.batch_rows()
        first, batch = self.batches(np.arange(min(len(self), PROBED, self.batch)))[0]
        self.model.probe(batch, len(first))
        self.scorer = None
        if y is not None:
            # The model may be slow, so scoring it takes no more calls than one explanation.
            most = engine.n_samples or engine.default_samples
            truth = read_truth(y, len(self), self.model.outputs)
            warn_if_reordered("y", y, instances)
            self.scorer = Scorer(
                self.model, self.predict, truth, most=most, seed=self.seed, noun=self.noun
            )
        self.refits = RefitCheck(self.predict, len(self), self.scorer)

    @abstractmethod
    def batch_rows(self) -> int:
        """Return how many instances go into one model call, unless the user says."""

    @abstractmethod
    def batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        """Return new batches for the model, each with the places in ``positions`` that it holds."""

    @abstractmethod
    def check(self, instance: Any) -> Any:
        """Return a copy of an instance from outside the data, or raise."""

    def __len__(self) -> int:
        return len(self.items)

    def item(self, position: int) -> Any:
        return self.items[position]

    def labels(self, positions: np.ndarray) -> list[Any]:
        return (
            self.data.index[positions] if isinstance(self.data, pd.Series) else positions
        ).tolist()

    def resolve(self, instance: Any) -> tuple[Any, Any]:
        if is_integer(instance):
            return super().resolve(instance)
        return instance, self.check(instance)

    def predict(self, positions: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(positions), len(self.model.outputs)))
        for part in slices(len(positions), self.batch):
            for places, batch in self.batches(positions[part]):
                with self.calling:
                    outputs[part][places] = self.model.predict(batch, len(places))
        return outputs

    def survey(self, engine: Lime, state: LimeState, old: LimeState | None) -> Neighborhood:
        if old is not None and old.kernel_width != state.kernel_width:
            return old.survey.reweighted(state.kernel_width)
        with self.calling:
            return super().survey(engine, state, old)
