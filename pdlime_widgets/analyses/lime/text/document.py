"""A text or a list of tokens, cut into parts and rebuilt without some of them."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.analyses.lime.ablation import Whole
from pdlime_widgets.analyses.lime.surrogate import Part
from pdlime_widgets.analyses.lime.text.alignment import Token
from pdlime_widgets.analyses.lime.text.tokenizers import Tokenizer
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.limits import TEXT, rows_per_batch
from pdlime_widgets.core.options import is_integer, is_listlike, plain
from pdlime_widgets.results.text import TextExplanation

_MOST_TEXTS = 256
"""Few enough for a neural network's memory, and for a progress bar to move."""

_BYTES_PER_CHARACTER = 64
"""What a model's own tokens and features take, rather than the string alone."""

_RUN = 4


def check_document(document: Any) -> str | tuple[Any, ...]:
    """Return a string, or a tuple of tokens."""
    if isinstance(document, str):
        return str(document)
    if not is_listlike(document) or isinstance(document, set | frozenset):
        raise InputError(
            f"{document!r:.60} is not a text. Pass a string, or a list of tokens, and fill or "
            "drop any missing texts."
        )
    tokens = tuple(map(plain, document))
    for token in tokens:
        if not isinstance(token, str) and not is_integer(token):
            raise InputError(
                f"A list of tokens must hold strings or whole numbers, not {token!r:.60}. "
                "Drop any padding; for several documents, use explain_many."
            )
    return tokens


def for_model(document: str | tuple[Any, ...]) -> str | list[Any]:
    return document if isinstance(document, str) else list(document)


def batch_rows(document: Sequence[Any]) -> int:
    return min(_MOST_TEXTS, rows_per_batch(_BYTES_PER_CHARACTER * len(document), None))


class Document(Whole):
    """
    Attributes
    ----------
    source : str or tuple
    tokens : list of Token
        For a list of tokens, the spans are slices of the list.
    part_of_token : ndarray of int
    """

    def __init__(self, document: Any, tokenizer: Tokenizer, *, bow: bool, mask: str | None) -> None:
        self.source = source = check_document(document)
        self.tokens = (
            tokenizer(source)
            if isinstance(source, str)
            else [Token(word, at, at + 1) for at, word in enumerate(source)]
        )
        TEXT.check(len(self.tokens))
        self._mask = mask
        counts: Counter[str] = Counter()
        index: dict[tuple[str, int], int] = {}
        parts = []
        for word, _, _ in self.tokens:
            counts[word] += 1
            parts.append(index.setdefault((word, 1 if bow else counts[word]), len(index)))
        self.part_of_token = np.array(parts, dtype=int)
        self._parts = list(index)
        self._repeated = set() if bow else {word for word, count in counts.items() if count > 1}

    def __len__(self) -> int:
        return len(self._parts)

    @property
    def batch_rows(self) -> int:
        return batch_rows(self.source)

    def build(self, kept: np.ndarray) -> list[Any]:
        stays = kept[:, self.part_of_token]
        if isinstance(self.source, str):
            bits = np.pad(stays, ((0, 0), (0, -len(self.tokens) % _RUN))).view(np.uint8)
            choices = sum(bits[:, at::_RUN] << at for at in range(_RUN))
            return list(map("".join, self._runs[np.arange(len(self._runs)), choices].tolist()))
        tokens = np.array(self.source, dtype=object)
        if self._mask is None:
            return [tokens[row].tolist() for row in stays]
        return np.where(stays, tokens, np.array(self._mask, dtype=object)).tolist()

    @cached_property
    def _runs(self) -> np.ndarray:
        """Every variant of each run of tokens, with their gaps, so that a text is a short join.

        Bit i of a column's number says whether the run's token i stays.
        """
        text, starts = str(self.source), [token.start for token in self.tokens]
        bounds = list(zip(self.tokens, [*starts[1:], len(text)], strict=True))
        present = [text[token.start : stop] for token, stop in bounds]
        absent = [(self._mask or "") + text[token.end : stop] for token, stop in bounds]
        for pieces in (present, absent):
            pieces[0] = text[: starts[0]] + pieces[0]
            pieces += [""] * (-len(pieces) % _RUN)
        both = np.array([absent, present], dtype=object).T.reshape(-1, _RUN, 2)
        return np.add.reduce([both[:, at, np.arange(2**_RUN) >> at & 1] for at in range(_RUN)])

    def part(self, index: int) -> Part:
        word, nth = self._parts[index]
        shown = format_value(word) if isinstance(word, str) else str(word)
        label = f"{shown} ({_ordinal(nth)})" if word in self._repeated else shown
        return Part(word, label, label)

    def explanation(self, chosen: np.ndarray, fields: dict[str, Any]) -> TextExplanation:
        spans: dict[int, list[tuple[int, int]]] = {part: [] for part in chosen.tolist()}
        for part, (_, start, end) in zip(self.part_of_token.tolist(), self.tokens, strict=True):
            if part in spans:
                spans[part].append((start, end))
        return TextExplanation(**fields, spans=tuple(map(tuple, spans.values())), text=self.source)


def _ordinal(n: int) -> str:
    endings = {} if 11 <= n % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}
    return f"{n}{endings.get(n % 10, 'th')}"
