"""What the Check view shows large: a title, one sentence, and the evidence for it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from pdlime_widgets.ui.blocks import Details, Pane, Sentence, Toolbar
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.explorer.component import Component
from pdlime_widgets.ui.explorer.tabs import TABS
from pdlime_widgets.ui.topics import Topic
from pdlime_widgets.ui.view import Changes


@dataclass(frozen=True)
class Page:
    """``details`` are in the method's own terms, and the controls in ``more`` go in a menu."""

    title: str
    sentence: str = ""
    evidence: Pane = ()
    details: Sequence[str] = ()
    _: KW_ONLY
    controls: Sequence[Control | None] = ()
    more: Sequence[Control] = ()

    def pane(self) -> Pane:
        toolbar = Toolbar.of(*self.controls, title=self.title, more=self.more)
        return [toolbar, *self._blocks(), Details(self.details) if self.details else None]

    def topic(self) -> Topic:
        return Topic(self.title, self._blocks(), method=" ".join(self.details))

    def _blocks(self) -> Pane:
        return [Sentence(self.sentence) if self.sentence else None, *self.evidence]


class Check(Component, ABC):
    """A page that is offered whatever has been found. Its `title` is a question."""

    @property
    def applies(self) -> bool:
        """Whether it means anything for this model and these data."""
        return True

    @abstractmethod
    def page(self) -> Page:
        """Return what it shows now. Its jobs may be unfinished."""


def in_explain(rows: np.ndarray | None = None, **changes: Any) -> Changes:
    """Return the changes that open Explain on its curve, with any ``rows`` selected."""
    changes |= {"view": "explain", "below": next(tab.name for tab in TABS if tab.place == "below")}
    if rows is None or not len(rows):
        return changes
    return {"selection": rows, "instance": int(rows[0]), "mistakes": False, "search": "", **changes}
