"""Words in any script, found without a dictionary."""

import re
import unicodedata
from functools import cache
from itertools import chain

_HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HIRAGANA = "\u3041-\u3096\u309d-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
_THAI_AND_NEIGHBOURS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = _HAN + _HIRAGANA + _KATAKANA + _THAI_AND_NEIGHBOURS
_PICTURE = "[\u231a-\u23ff\u2600-\u27bf\u2b05-\u2b55\U0001f000-\U0001faff]"
_STYLE = "[\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
_EMOJI = f"[\U0001f1e6-\U0001f1ff]{{2}}|{_PICTURE}{_STYLE}(?:\u200d{_PICTURE}{_STYLE})*"

HIRAGANA = re.compile(f"[{_HIRAGANA}]")
KANA = re.compile(f"[{_HIRAGANA}{_KATAKANA}]")
UNSPACED = re.compile(f"[{_UNSPACED}]")


@cache
def _mark() -> str:
    """Accents and vowel signs, which Python's ``\\w`` leaves out, and the joiner of Persian."""
    characters = map(chr, chain(range(0x300, 0x3100), range(0xA600, 0xAC00), range(0xFB1E, 0xFE30)))
    return f"[\u200c{''.join(c for c in characters if unicodedata.category(c)[0] == 'M')}]"


def _spaced_word() -> str:
    return f"[^\\W{_UNSPACED}]+(?:{_mark()}+[^\\W{_UNSPACED}]*)*"


@cache
def word_pattern(japanese: bool = False) -> re.Pattern[str]:
    """Match a word, an emoji, or a short run of a script that is written without spaces.

    Japanese changes script at most word boundaries. Chinese and Thai give no such sign, so each
    of their characters stands alone.
    """
    runs = [f"[{_HAN}]{{1,2}}", f"[{_KATAKANA}]+", f"[{_HIRAGANA}]{{1,3}}"] if japanese else []
    unspaced = "|".join([*runs, f"(?=\\w)[{_UNSPACED}]"])
    return re.compile(f"{_spaced_word()}|(?:{unspaced}){_mark()}*|{_EMOJI}")


@cache
def unit_pattern() -> re.Pattern[str]:
    """Match a spaced word with its apostrophes, or any other single character."""
    return re.compile(f"{_spaced_word()}(?:['’]{_spaced_word()})*|\\S")


@cache
def spaced_pattern() -> re.Pattern[str]:
    return re.compile(_spaced_word())
