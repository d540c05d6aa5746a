"""Where in a text a tokenizer's strings came from, even if it stemmed or lemmatised them."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from pdlime_widgets.analyses.lime.text.scripts import (
    HIRAGANA,
    UNSPACED,
    spaced_pattern,
    unit_pattern,
)
from pdlime_widgets.core.errors import InputError


class Token(NamedTuple):
    word: str
    start: int
    end: int


def align(text: str, words: Sequence[str], tokenize: Callable[[str], Sequence[str]]) -> list[Token]:
    """Return the words with their spans, in order and without overlap."""
    if (verbatim := _find_verbatim(text, words)) is not None:
        return verbatim
    spans = _match_units(text, words, tokenize)
    _place_spaces(text, words, spans)
    if 2 * len(spans) < len(words):
        lost = next(word for index, word in enumerate(words) if index not in spans)
        raise InputError(
            f"Most of the tokenizer's tokens, such as {lost!r}, cannot be placed in the text. "
            "Have it return (token, start, end) for each."
        )
    tokens: list[Token] = []
    for index, (start, end) in sorted(spans.items()):
        if tokens and start < tokens[-1].end:  # Pieces of one word can only go together.
            start = tokens.pop().start
            tokens.append(Token(text[start:end], start, end))
        else:
            tokens.append(Token(words[index], start, end))
    return tokens


def _place_spaces(text: str, words: Sequence[str], spans: dict[int, tuple[int, int]]) -> None:
    """Add the tokens of white space, which no unit matches, right after the token before each."""
    for index, word in enumerate(words):
        start = spans.get(index - 1, (0, 0))[1]
        if word.isspace() and (not index or index - 1 in spans) and text.startswith(word, start):
            spans[index] = start, start + len(word)


def _find_verbatim(text: str, words: Sequence[str]) -> list[Token] | None:
    """Find the words as they are, unless that leaves part of a word over, as a stem would."""
    inside = {
        at for word in spaced_pattern().finditer(text) for at in range(word.start() + 1, word.end())
    }
    tokens, cursor = [], 0
    for word in words:
        start = text.find(word, cursor)
        while start > cursor and (start in inside or start + len(word) in inside):
            if start not in inside and not text[cursor:start].strip():
                break
            start = text.find(word, start + 1)
        if start < 0 or (cursor in inside and start > cursor):
            return None
        cursor = start + len(word)
        tokens.append(Token(word, start, cursor))
    return None if cursor in inside else tokens


def _match_units(
    text: str, words: Sequence[str], tokenize: Callable[[str], Sequence[str]]
) -> dict[int, tuple[int, int]]:
    """Compare the tokens with what the tokenizer makes of each of the text's words alone."""

    @cache
    def forms(unit: str) -> list[str]:
        alone = [unit] if UNSPACED.match(unit) else tokenize(unit)
        return [key for form in alone for key in _keys(form)]

    found = [
        (key, unit.span()) for unit in unit_pattern().finditer(text) for key in forms(unit.group())
    ]
    wanted = [(key, index) for index, word in enumerate(words) for key in _keys(word)]
    spans: dict[int, tuple[int, int]] = {}
    for i, j in _pairs([key for key, _ in found], [key for key, _ in wanted]):
        (start, end), index = found[i][1], wanted[j][1]
        spans[index] = (spans.get(index, (start, end))[0], end)
    return spans


def _keys(word: str) -> list[str]:
    return unit_pattern().findall(unicodedata.normalize("NFKC", word).casefold())


def _pairs(found: list[str], wanted: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the positions that correspond. Stems are matched before their endings in hiragana."""
    stems = SequenceMatcher(lambda key: bool(HIRAGANA.match(key)), found, wanted, autojunk=False)
    for tag, i, i_end, j, j_end in stems.get_opcodes():
        if tag == "equal":
            yield from zip(range(i, i_end), range(j, j_end), strict=True)
        else:
            rest = _in_order(found[i:i_end], wanted[j:j_end])
            yield from ((i + a, j + b) for a, b in rest if j + b >= 0)


def _in_order(found: list[str], wanted: list[str]) -> Iterator[tuple[int, int]]:
    """Pair what is equal, and what lies between in order. −1 is the position before ``wanted``."""
    for _, i, i_end, j, j_end in SequenceMatcher(None, found, wanted, False).get_opcodes():
        yield from zip(range(i, i_end), range(j, j_end), strict=False)
        # A small tsu ends an inflected stem, and never begins a word.
        if i_end - i > j_end - j and found[i + j_end - j] == "っ":
            yield i + j_end - j, j_end - 1
