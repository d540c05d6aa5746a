"""Texts, or lists of tokens, as instances."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pdlime_widgets.lime.text.document import batch_rows, check_document, for_model
from pdlime_widgets.views.instances import Cell, Header
from pdlime_widgets.views.text import as_line, excerpt
from pdlime_widgets.widgets.lime.list_source import ListSource


class TextSource(ListSource):
    noun = "text"
    engine: Any

    @property
    def headers(self) -> Sequence[Header]:
        return [Header("content", fixed=True)]

    def cells(self, positions: np.ndarray) -> list[list[Cell]]:
        return [[excerpt(self.items[position])] for position in positions]

    def search(self, query: str) -> np.ndarray:
        return np.array([query.casefold() in as_line(item).casefold() for item in self.items])

    def batch_rows(self) -> int:
        return batch_rows(max(self.items, key=len))

    def batches(self, positions: np.ndarray) -> list[tuple[list[int], Any]]:
        return [(list(range(len(positions))), [for_model(self.items[at]) for at in positions])]

    def check(self, instance: Any) -> Any:
        return check_document(instance)

    def least_bytes(self, position: int) -> int:
        return len(as_line(self.items[position]))

    def has_words(self, position: int) -> bool:
        return len(self.engine.cut(self.items[position])) > 0

    def typed(self, text: str) -> Any:
        """Return what the user typed as a document like the others."""
        if isinstance(self.items[0], str):
            return text
        # A known token is given back as it was: it may be a number, or a line with spaces.
        known = {str(token): token for item in self.items for token in item}
        lines = ([line] if line in known else line.split() for line in text.splitlines())
        return [known.get(word, word) for words in lines for word in words]
