"""What the text and image widgets share: taking parts of an instance away."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdlime_widgets.views import blocks
from pdlime_widgets.views.ablation import leading_classes, leading_control, removal_block
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.parsing import choose
from pdlime_widgets.views.weights import weights_block
from pdlime_widgets.widgets.lime.base import BaseLimeWidget
from pdlime_widgets.widgets.lime.list_source import ListSource
from pdlime_widgets.widgets.lime.state import LimeState
from pdlime_widgets.widgets.panel import Actions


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
