"""Texts and lists of tokens as instances. A part is a word, or one occurrence of a word."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.analyses.attribution.media import MediaInstance, MediaMasker
from pdlime_widgets.analyses.attribution.method import Candidates, Part
from pdlime_widgets.analyses.attribution.tokenizers import Token, lacks_janome, read_tokenizer
from pdlime_widgets.core.errors import InputError, SeveralInstancesError
from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.limits import TEXT, rows_per_batch
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_flag, is_integer, is_listlike, plain
from pdlime_widgets.results.text import TextExplanation

_LARGEST_BATCH = 256
"""Few enough texts for a neural network's memory, and for a progress bar to move."""

_BYTES_PER_CHARACTER = 64
"""An estimate that includes the model's own tokens and features, and not only the string."""

_RUN = 4
"""How many consecutive tokens are joined in advance: see `Document._run_variants`."""


def check_document(item: Any) -> str | tuple[Any, ...]:
    """Return a text as a string or a tuple of tokens, or raise `InputError`."""
    if isinstance(item, str):
        return str(item)
    if not is_listlike(item) or isinstance(item, set | frozenset):
        raise InputError(
            f"{item!r:.60} is not a text. Pass a string, or a list of tokens, and fill or "
            "drop any missing texts."
        )
    tokens = tuple(map(plain, item))
    for token in tokens:
        if not isinstance(token, str) and not is_integer(token):
            raise SeveralInstancesError(
                f"A list of tokens must hold strings or whole numbers, not {token!r:.60}. "
                "Pass one document, without any padding."
            )
    return tokens


def texts_per_batch(text: Sequence[Any]) -> int:
    """Return how many texts as long as this one fit into one model call."""
    return min(_LARGEST_BATCH, rows_per_batch(_BYTES_PER_CHARACTER * len(text), None))


class TextMasker(MediaMasker):
    """Cuts texts into words. The options are those of `TextLime`."""

    default_samples = 5_000

    def __init__(self, model: Any, options: Mapping[str, Any]) -> None:
        tokenizer, mask_string = options["tokenizer"], options["mask_string"]
        self.bow = check_flag("bow", options["bow"])
        if not isinstance(mask_string, str | None):
            raise InputError(f"mask_string must be a string or None, not {mask_string!r}.")
        self.mask_string = mask_string
        self.tokenize, self.has_default_tokenizer = read_tokenizer(tokenizer), tokenizer is None
        super().__init__(model, options)

    def describe(self, noun: str) -> str:
        words = "tokens" if noun == "sequence" else "words"
        parts = words if self.bow else f"single occurrences of {words}"
        mask = self.mask_string
        return f"{parts} removed" if mask is None else f"{parts} replaced by {mask}"

    def has_words(self, item: Any) -> bool:
        return len(Document(self, item)) > 0

    def read(self, item: Any) -> "Document":
        document = Document(self, item)
        if not len(document):
            raise InputError(
                f"There is nothing to explain: {item!r:.60} has no words. "
                "Pass a text with at least one."
            )
        return document

    def split(self, items: Any) -> list[Any]:
        if hasattr(items, "columns"):
            raise InputError("Pass the one column that holds the texts, not the whole table.")
        return [check_document(item) for item in super().split(items)]

    def candidates(self, items: Any) -> Candidates:
        """Leave out the texts without words, which must not stop a pick among the others."""
        texts = super().candidates(items).items
        positions = [at for at, text in enumerate(texts) if self.has_words(text)]
        return Candidates([texts[at] for at in positions], positions)


class Document(MediaInstance):
    """The text to explain. If its ``source`` is a list, the tokens' spans are slices of that."""

    def __init__(self, masker: TextMasker, item: Any) -> None:
        self._masker = masker
        self.source = source = check_document(item)
        super().__init__(masker.model, masker.batch_size or texts_per_batch(source))
        self.tokens = (
            masker.tokenize(source)
            if isinstance(source, str)
            else [Token(word, at, at + 1) for at, word in enumerate(source)]
        )
        TEXT.check(len(self.tokens))
        # A part is a word and the number of its occurrence, which is always 1 in a bag of words.
        counts: Counter[str] = Counter()
        part_numbers: dict[tuple[str, int], int] = {}
        part_of_token = []
        for word, _, _ in self.tokens:
            counts[word] += 1
            part = word, 1 if masker.bow else counts[word]
            part_of_token.append(part_numbers.setdefault(part, len(part_numbers)))
        self.part_of_token = np.array(part_of_token, dtype=int)
        self._parts = list(part_numbers)
        self._repeated = set() if masker.bow else {word for word in counts if counts[word] > 1}

    def __len__(self) -> int:
        return len(self._parts)

    def build(self, kept: np.ndarray) -> list[Any]:
        kept_tokens, mask = kept[:, self.part_of_token], self._masker.mask_string
        if isinstance(self.source, str):
            runs = self._run_variants
            bits = np.pad(kept_tokens, ((0, 0), (0, -len(self.tokens) % _RUN))).view(np.uint8)
            variant_of_run = sum(bits[:, at::_RUN] << at for at in range(_RUN))
            return list(map("".join, runs[np.arange(len(runs)), variant_of_run].tolist()))
        tokens = np.array(self.source, dtype=object)
        if mask is None:
            return [tokens[row].tolist() for row in kept_tokens]
        return np.where(kept_tokens, tokens, np.array(mask, dtype=object)).tolist()

    @cached_property
    def _run_variants(self) -> np.ndarray:
        """The strings that each run of consecutive tokens can become, shape (runs, 2 ** _RUN).

        Bit i of a column's number says whether token i of the run is kept. Each string includes the
        spaces and punctuation, so a variant is built by joining one string from each run. That is
        several times quicker than joining single tokens.
        """
        text, starts = str(self.source), [token.start for token in self.tokens]
        mask = self._masker.mask_string or ""
        bounds = list(zip(self.tokens, [*starts[1:], len(text)], strict=True))
        present = [text[token.start : next_start] for token, next_start in bounds]
        absent = [mask + text[token.end : next_start] for token, next_start in bounds]
        for pieces in (present, absent):
            pieces[0] = text[: starts[0]] + pieces[0]
            pieces += [""] * (-len(pieces) % _RUN)
        both = np.array([absent, present], dtype=object).T.reshape(-1, _RUN, 2)
        return np.add.reduce([both[:, at, np.arange(2**_RUN) >> at & 1] for at in range(_RUN)])

    def part(self, index: int) -> Part:
        word, occurrence = self._parts[index]
        shown = format_value(word) if isinstance(word, str) else str(word)
        label = f"{shown} ({_ordinal(occurrence)})" if word in self._repeated else shown
        return Part(word, label, label)

    def build_explanation(self, parts: np.ndarray, fields: dict[str, Any]) -> TextExplanation:
        spans: dict[int, list[tuple[int, int]]] = {part: [] for part in parts.tolist()}
        for part, (_, start, end) in zip(self.part_of_token.tolist(), self.tokens, strict=True):
            if part in spans:
                spans[part].append((start, end))
        fields["notices"] += self.model.notices
        if self._masker.has_default_tokenizer and isinstance(self.source, str):
            fields["notices"] += _tokenizer_notices(self.source, fields["features"])
        return TextExplanation(**fields, spans=tuple(map(tuple, spans.values())), text=self.source)


def _ordinal(n: int) -> str:
    endings = {} if 11 <= n % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}
    return f"{n}{endings.get(n % 10, 'th')}"


def _tokenizer_notices(text: str, words: Sequence[str]) -> tuple[Notice, ...]:
    """Say where the default tokenizer may have cut the text differently from a human reader."""
    notices, first_spelling = [], {word.casefold(): word for word in reversed(words)}
    if other := next((word for word in words if first_spelling[word.casefold()] != word), None):
        finding = f"“{first_spelling[other.casefold()]}” and “{other}” have a weight each"
        lowercasing = "tokenizer=lambda text: re.findall(r'\\w+', text.lower())"
        advice = f"if the model ignores case, join them with {lowercasing}"
        notices.append(with_advice("tokens", finding, advice))
    if lacks_janome(text):
        finding = "Japanese is cut at changes of script, as Janome is not installed"
        notices.append(with_advice("tokens", finding, "for better words, pip install janome"))
    return tuple(notices)
