"""Every kind of tokenizer, as one function from a text to spans of it."""

import importlib.util
import re
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from pdlime_widgets.analyses.lime.text.alignment import Token, align
from pdlime_widgets.analyses.lime.text.scripts import KANA, word_pattern
from pdlime_widgets.core.errors import InputError, import_extra
from pdlime_widgets.core.limits import TEXT
from pdlime_widgets.core.options import check_choice, is_integer, is_listlike

Tokenizer = Callable[[str], list[Token]]

_JANOME_LOCK = threading.Lock()


def read_tokenizer(tokenizer: Any) -> Tokenizer:
    if tokenizer is None:
        return _by_script
    if isinstance(tokenizer, re.Pattern):
        return partial(_matches, tokenizer)
    if isinstance(tokenizer, str):
        if check_choice("tokenizer", tokenizer, ("words", "ja")) == "words":
            return _words
        load_janome()
        return _japanese
    # A Hugging Face tokenizer is callable too, but returns ids when called.
    function = getattr(tokenizer, "tokenize", tokenizer)
    if not callable(function):
        raise InputError(
            "tokenizer must be 'words', 'ja', a compiled regular expression, or a function from "
            f"a text to its tokens, not {tokenizer!r}."
        )
    return partial(_users, function)


def lacks_janome(text: str) -> bool:
    return bool(KANA.search(text)) and not importlib.util.find_spec("janome")


def _by_script(text: str) -> list[Token]:
    return _japanese(text) if KANA.search(text) and not lacks_janome(text) else _words(text)


def _matches(pattern: re.Pattern[str], text: str) -> list[Token]:
    return TEXT.collect(Token(m[0], *m.span()) for m in pattern.finditer(text) if m[0])


def _words(text: str) -> list[Token]:
    return _matches(word_pattern(japanese=bool(KANA.search(text))), text)


@cache
def load_janome() -> Any:
    return import_extra("janome.tokenizer", extra="ja", package="janome").Tokenizer(wakati=True)


def _japanese(text: str) -> list[Token]:
    """Janome's words, less the punctuation."""
    with _JANOME_LOCK:
        words = TEXT.collect(load_janome().tokenize(text), str.isalnum)
    tokens, end = [], 0
    for word in words:
        start = text.index(word, end)
        end = start + len(word)
        if word.isalnum():
            tokens.append(Token(word, start, end))
        else:  # Janome joins an emoji to the punctuation beside it.
            tokens += [Token(part, start + a, start + b) for part, a, b in _words(word)]
    return tokens


def _users(function: Callable[[str], Any], text: str) -> list[Token]:
    items = _call(function, text)
    TEXT.check(len(items))  # Placing them takes far longer than finding them.
    if all(isinstance(item, str) for item in items):
        return align(text, items, partial(_call, function))
    tokens = sorted((_placed(item, text) for item in items), key=lambda token: token[1:])
    end = 0
    for token in tokens:
        if not end <= token.start <= token.end <= len(text):
            raise InputError(
                f"The tokenizer's span ({token.start}, {token.end}) overlaps another or lies "
                "outside the text. Spans are separate (start, end) offsets in the Python string."
            )
        end = token.end
    return [token for token in tokens if token.start < token.end]


def _call(function: Callable[[str], Any], text: str) -> list[Any]:
    returned = function(text)
    if not is_listlike(returned):
        raise InputError(
            f"The tokenizer returned a {type(returned).__name__}. It must return a list of tokens."
        )
    # Janome's tokens have a surface, and spaCy's a text.
    items = (getattr(item, "surface", getattr(item, "text", item)) for item in returned)
    return [item for item in items if not isinstance(item, str) or item]


def _placed(item: Any, text: str) -> Token:
    match list(item) if is_listlike(item) else item:
        case [start, end] if is_integer(start) and is_integer(end):
            return Token(text[start:end], int(start), int(end))
        case [str(word), start, end] if is_integer(start) and is_integer(end):
            return Token(word, int(start), int(end))
    raise InputError(
        f"The tokenizer returned {item!r}. Its tokens must all be strings, or all be "
        "(start, end) or (token, start, end)."
    )
