"""What the text and image widgets share: a list of instances, and taking parts of one away."""

import threading
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_integer
from pdlime_widgets.core.scoring import Score, read_truth, score_model
from pdlime_widgets.core.table import sample_rows
from pdlime_widgets.lime.ablation import PROBED, AblationLime
from pdlime_widgets.lime.engine import Lime
from pdlime_widgets.lime.surrogate import Survey
from pdlime_widgets.views import blocks
from pdlime_widgets.views.ablation import leading_classes, leading_control, removal_block
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.parsing import choose
from pdlime_widgets.views.weights import weights_block
from pdlime_widgets.widgets.lime.base import BaseLimeWidget
from pdlime_widgets.widgets.lime.source import Source
from pdlime_widgets.widgets.lime.state import LimeState
from pdlime_widgets.widgets.panel import Actions


class ListSource(Source):
    """Texts or images. The model is called by one thread at a time: a tokenizer may need that."""

    def __init__(self, engine: AblationLime, instances: Any, y: Any) -> None:
        self.items = engine._split(instances)
        if not self.items:
            raise InputError(f"There is no {self.noun} to show. Pass at least one.")
        self.engine, self.model, self.seed = engine, engine._model, engine._seed
        self.calling = threading.RLock()
        self._index = instances.index if isinstance(instances, pd.Series) else None
        self.batch = engine._batch_size or self.batch_rows()
        first, batch = self.batches(np.arange(min(len(self), PROBED, self.batch)))[0]
        self.model.probe(batch, len(first))
        self.truth = None if y is None else read_truth(y, len(self), self.model.outputs)
        self.score = None if self.truth is None else self._score(self.truth)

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
        return (positions if self._index is None else self._index[positions]).tolist()

    def resolve(self, instance: Any) -> tuple[Any, Any]:
        if is_integer(instance):
            return super().resolve(instance)
        return instance, self.check(instance)

    def predict(self, positions: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(positions), len(self.model.outputs)))
        for start in range(0, len(positions), self.batch):
            for places, batch in self.batches(positions[start : start + self.batch]):
                with self.calling:
                    outputs[start:][places] = self.model.predict(batch, len(places))
        return outputs

    def survey(self, engine: Lime, state: LimeState, old: LimeState | None) -> Survey:
        if old is not None and old.kernel_width != state.kernel_width:
            return old.survey.reweighted(state.kernel_width)
        with self.calling:
            return super().survey(engine, state, old)

    def _score(self, truth: np.ndarray) -> Score | None:
        """The model may be slow, so scoring it takes no more calls than one explanation."""
        most = self.engine._n_samples or self.engine._default_samples
        rows = sample_rows(len(self), most, self.seed)
        score = score_model(self.predict(rows), truth[rows], self.model.outputs)
        if score is None or len(rows) == len(self):
            return score
        return replace(score, summary=f"{score.summary} (a random {len(rows):,} {self.noun}s)")


@dataclass(frozen=True, eq=False)
class Removal:
    """The parts that the user has taken away, in order, and the model's outputs without them."""

    parts: tuple[int, ...]
    kept: np.ndarray
    prediction: np.ndarray


class AblationWidget(BaseLimeWidget):
    _hint: str
    """Tells the user what a click does."""

    def _instance_block(self, state: LimeState, *, live: bool) -> Block:
        """Return the instance with its weights marked. ``parts`` lists each weight's part."""
        raise NotImplementedError

    def _body(self, state: LimeState, *, live: bool) -> Sequence[Block]:
        bars, block = weights_block(state.result), self._instance_block(state, live=live)
        for row, part in zip(bars["rows"], block.pop("parts"), strict=False):
            row["opens"] = part if live else None
        score = state.source.score
        doubts = blocks.notices(score.notices if score else ())
        if not live:
            return [{**block, "weights": bars}, doubts]
        outputs, removal, whole = state.source.model.outputs, state.detail, state.survey.whole
        output = outputs.position(state.target, state.survey.prediction)
        parts = removal.parts if removal else ()
        status = removal_block(
            state.result,
            [whole.part(part).name for part in parts],
            removal.prediction[output] if removal else None,
            self._hint,
        )
        leading = leading_control(outputs, state.survey.prediction, output)
        return [
            *([blocks.controls(leading)] if leading else []),
            {**block, "weights": bars, "removed": list(parts), "status": status},
            doubts,
        ]

    def _actions(self) -> Actions:
        return {
            "open": self._toggle,
            "restore": lambda sent: self._change(detail=None),
            "leading": self._follow,
        }

    def _follow(self, sent: Any) -> None:
        output = choose(leading_classes(self._state.survey.prediction), sent)
        self._change(target=self._state.source.model.outputs.target(output))

    def _toggle(self, sent: Any) -> None:
        state = self._state
        assert isinstance(state.source, ListSource)
        whole, before = state.survey.whole, state.detail.parts if state.detail else ()
        part = choose(range(len(whole)), sent)
        parts = tuple(p for p in before if p != part) if part in before else (*before, part)
        if not parts:
            self._change(detail=None)
            return
        kept = ~np.isin(np.arange(len(whole)), parts)[None]
        with state.source.calling:
            prediction = state.source.model.predict(whole.build(kept), 1)[0]
        self._change(detail=Removal(parts, kept, prediction))
