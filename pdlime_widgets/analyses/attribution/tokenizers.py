"""Turns the ``tokenizer`` option into a function from a text to its tokens and their positions.

The positions let a word be removed while the rest of the text stays exactly as it was typed.
"""

import importlib.util
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

from pdlime_widgets.core.errors import InputError, import_extra
from pdlime_widgets.core.limits import TEXT
from pdlime_widgets.core.options import check_choice, is_integer, is_listlike


class Token(NamedTuple):
    """A word, and the slice of the text that it came from. A stem differs from that slice."""

    word: str
    start: int
    end: int


def read_tokenizer(tokenizer: Any) -> Callable[[str], list[Token]]:
    if tokenizer is None:
        return _default_tokens
    if isinstance(tokenizer, re.Pattern):
        return partial(_pattern_tokens, tokenizer)
    if isinstance(tokenizer, str):
        if check_choice("tokenizer", tokenizer, ("words", "ja")) == "words":
            return _word_tokens
        load_janome()
        return _janome_tokens
    # A Hugging Face tokenizer is callable too, but returns ids when called.
    function = getattr(tokenizer, "tokenize", tokenizer)
    if not callable(function):
        raise InputError(
            "tokenizer must be 'words', 'ja', a compiled regular expression, or a function from "
            f"a text to its tokens, not {tokenizer!r}."
        )
    return partial(_user_tokens, function)


# The built-in tokenizers.

_HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HIRAGANA = "\u3041-\u3096\u309d-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
_THAI_LAO_BURMESE_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = _HAN + _HIRAGANA + _KATAKANA + _THAI_LAO_BURMESE_KHMER
"""The scripts that are written without spaces between words."""

_PICTURE = "[\u231a-\u23ff\u2600-\u27bf\u2b05-\u2b55\U0001f000-\U0001faff]"
_MODIFIERS = "[\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
_EMOJI = f"[\U0001f1e6-\U0001f1ff]{{2}}|{_PICTURE}{_MODIFIERS}(?:\u200d{_PICTURE}{_MODIFIERS})*"

_HIRAGANA_CHARACTER = re.compile(f"[{_HIRAGANA}]")
_KANA_CHARACTER = re.compile(f"[{_HIRAGANA}{_KATAKANA}]")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_JANOME_LOCK = threading.Lock()


@cache
def _combining_mark() -> str:
    """Return a pattern for accents, vowel signs and Persian's non-joiner, which ``\\w`` omits."""
    characters = map(chr, chain(range(0x300, 0x3100), range(0xA600, 0xAC00), range(0xFB1E, 0xFE30)))
    return f"[\u200c{''.join(c for c in characters if unicodedata.category(c)[0] == 'M')}]"


@cache
def _spaced_word_pattern() -> re.Pattern[str]:
    """Return a pattern for a word in any script that puts spaces between its words."""
    return re.compile(f"[^\\W{_UNSPACED}]+(?:{_combining_mark()}+[^\\W{_UNSPACED}]*)*")


@cache
def _word_pattern(*, japanese: bool) -> re.Pattern[str]:
    """Return a pattern for a word, an emoji, or a short run of a script without spaces.

    Japanese changes script at most word boundaries. Chinese and Thai give no such sign, so each
    of their characters is a word.
    """
    runs = [f"[{_HAN}]{{1,2}}", f"[{_KATAKANA}]+", f"[{_HIRAGANA}]{{1,3}}"] if japanese else []
    unspaced = "|".join([*runs, f"(?=\\w)[{_UNSPACED}]"])
    spaced = _spaced_word_pattern().pattern
    return re.compile(f"{spaced}|(?:{unspaced}){_combining_mark()}*|{_EMOJI}")


def _is_japanese(text: str) -> bool:
    return bool(_KANA_CHARACTER.search(text))


def lacks_janome(text: str) -> bool:
    """Whether the text is Japanese and Janome, the Japanese tokenizer, is not installed."""
    return _is_japanese(text) and not importlib.util.find_spec("janome")


@cache
def load_janome() -> Any:
    return import_extra("janome.tokenizer", extra="ja", package="janome").Tokenizer(wakati=True)


def _default_tokens(text: str) -> list[Token]:
    uses_janome = _is_japanese(text) and not lacks_janome(text)
    return _janome_tokens(text) if uses_janome else _word_tokens(text)


def _pattern_tokens(pattern: re.Pattern[str], text: str) -> list[Token]:
    matches = pattern.finditer(text)
    return TEXT.collect(Token(match[0], *match.span()) for match in matches if match[0])


def _word_tokens(text: str) -> list[Token]:
    return _pattern_tokens(_word_pattern(japanese=_is_japanese(text)), text)


def _janome_tokens(text: str) -> list[Token]:
    """Return Janome's words, without the punctuation."""
    with _JANOME_LOCK:
        words = TEXT.collect(load_janome().tokenize(text), str.isalnum)
    tokens, end = [], 0
    for word in words:
        start = text.index(word, end)
        end = start + len(word)
        if word.isalnum():
            tokens.append(Token(word, start, end))
        else:  # Janome joins an emoji to the punctuation beside it.
            tokens += [Token(piece, start + a, start + b) for piece, a, b in _word_tokens(word)]
    return tokens


# The user's own tokenizer.


def _user_tokens(function: Callable[[str], Any], text: str) -> list[Token]:
    """Return the tokens of a function that gives either strings or spans."""
    items = _call_tokenizer(function, text)
    TEXT.check(len(items))  # Locating tokens takes far longer than listing them.
    if all(isinstance(item, str) for item in items):
        return _locate(text, items, partial(_call_tokenizer, function))
    tokens = sorted((_read_span(item, text) for item in items), key=lambda token: token[1:])
    end = 0
    for token in tokens:
        if not end <= token.start <= token.end <= len(text):
            raise InputError(
                f"The tokenizer's span ({token.start}, {token.end}) overlaps another or lies "
                "outside the text. Spans are separate (start, end) offsets in the Python string."
            )
        end = token.end
    return [token for token in tokens if token.start < token.end]


def _call_tokenizer(function: Callable[[str], Any], text: str) -> list[Any]:
    returned = function(text)
    if not is_listlike(returned):
        raise InputError(
            f"The tokenizer returned a {type(returned).__name__}. It must return a list of tokens."
        )
    # Janome's tokens keep their string in `surface`, and spaCy's in `text`.
    items = (getattr(item, "surface", getattr(item, "text", item)) for item in returned)
    return [item for item in items if not isinstance(item, str) or item]


def _read_span(item: Any, text: str) -> Token:
    match list(item) if is_listlike(item) else item:
        case [start, end] if is_integer(start) and is_integer(end):
            return Token(text[start:end], int(start), int(end))
        case [str(word), start, end] if is_integer(start) and is_integer(end):
            return Token(word, int(start), int(end))
    raise InputError(
        f"The tokenizer returned {item!r}. Its tokens must all be strings, or all be "
        "(start, end) or (token, start, end)."
    )


# Finding where a tokenizer's strings came from, even if it stemmed or lemmatized them.

_Spans = dict[int, tuple[int, int]]
"""The (start, end) in the text of each word that has been located, by the word's position."""


def _locate(
    text: str, words: Sequence[str], tokenize: Callable[[str], Sequence[str]]
) -> list[Token]:
    """Return the words with their spans in the text, in order and without overlap."""
    if (verbatim := _locate_verbatim(text, words)) is not None:
        return verbatim
    spans = _locate_altered(text, words, tokenize)
    _locate_white_space(text, words, spans)
    if 2 * len(spans) < len(words):
        lost = next(word for index, word in enumerate(words) if index not in spans)
        raise InputError(
            f"Most of the tokenizer's tokens, such as {lost!r}, cannot be placed in the text. "
            "Have it return (token, start, end) for each."
        )
    tokens: list[Token] = []
    for index, (start, end) in sorted(spans.items()):
        if tokens and start < tokens[-1].end:  # Pieces of one word can only be removed together.
            start = tokens.pop().start
            tokens.append(Token(text[start:end], start, end))
        else:
            tokens.append(Token(words[index], start, end))
    return tokens


def _locate_verbatim(text: str, words: Sequence[str]) -> list[Token] | None:
    """Find each word as it is spelled. Return None if that fails, or leaves a word's ending out."""
    spaced_words = _spaced_word_pattern().finditer(text)
    mid_word = {at for word in spaced_words for at in range(word.start() + 1, word.end())}
    tokens, cursor = [], 0
    for word in words:
        start = text.find(word, cursor)
        # Skip matches inside a longer word, unless they begin the very next word of the text.
        while start > cursor and (start in mid_word or start + len(word) in mid_word):
            if start not in mid_word and not text[cursor:start].strip():
                break
            start = text.find(word, start + 1)
        if start < 0 or (cursor in mid_word and start > cursor):
            return None
        cursor = start + len(word)
        tokens.append(Token(word, start, cursor))
    return None if cursor in mid_word else tokens


@cache
def _unit_pattern() -> re.Pattern[str]:
    """Return a pattern for a unit: a spaced word with its apostrophes, or one other character."""
    spaced = _spaced_word_pattern().pattern
    return re.compile(f"{spaced}(?:['’]{spaced})*|\\S")


def _normalized_units(word: str) -> list[str]:
    return _unit_pattern().findall(unicodedata.normalize("NFKC", word).casefold())


def _locate_altered(
    text: str, words: Sequence[str], tokenize: Callable[[str], Sequence[str]]
) -> _Spans:
    """Tokenize each unit of the text alone, and align the outcome with the words.

    A stemmer turns "running" into "run" alone as it does in a sentence, so the two lists agree.
    """

    @cache
    def tokenized(unit: str) -> list[str]:
        forms = [unit] if _UNSPACED_CHARACTER.match(unit) else tokenize(unit)
        return [normalized for form in forms for normalized in _normalized_units(form)]

    matches = _unit_pattern().finditer(text)
    in_text = [(unit, match.span()) for match in matches for unit in tokenized(match.group())]
    in_words = [(unit, at) for at, word in enumerate(words) for unit in _normalized_units(word)]
    spans: _Spans = {}
    for i, j in _align([unit for unit, _ in in_text], [unit for unit, _ in in_words]):
        (start, end), index = in_text[i][1], in_words[j][1]
        spans[index] = (spans.get(index, (start, end))[0], end)
    return spans


def _locate_white_space(text: str, words: Sequence[str], spans: _Spans) -> None:
    """Add to ``spans`` the tokens that are white space, each right after the token before it."""
    for index, word in enumerate(words):
        start = spans.get(index - 1, (0, 0))[1]
        if word.isspace() and (not index or index - 1 in spans) and text.startswith(word, start):
            spans[index] = start, start + len(word)


def _align(in_text: list[str], in_words: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of positions that correspond.

    Japanese endings, which are in hiragana, change with inflection, so stems are matched first.
    """
    stems = SequenceMatcher(
        lambda unit: bool(_HIRAGANA_CHARACTER.match(unit)), in_text, in_words, autojunk=False
    )
    for tag, i, i_end, j, j_end in stems.get_opcodes():
        if tag == "equal":
            yield from zip(range(i, i_end), range(j, j_end), strict=True)
        else:
            between = _align_between_stems(in_text[i:i_end], in_words[j:j_end])
            yield from ((i + a, j + b) for a, b in between if j + b >= 0)


def _align_between_stems(in_text: list[str], in_words: list[str]) -> Iterator[tuple[int, int]]:
    """Pair equal units, and the others in order. Position −1 is the unit before ``in_words``."""
    for _, i, i_end, j, j_end in SequenceMatcher(None, in_text, in_words, False).get_opcodes():
        yield from zip(range(i, i_end), range(j, j_end), strict=False)
        # A small tsu ends an inflected stem, and never begins a word.
        if i_end - i > j_end - j and in_text[i + j_end - j] == "っ":
            yield i + j_end - j, j_end - 1
