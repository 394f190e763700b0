"""How Excel compares text: the word order of Windows, without regard to case."""

from __future__ import annotations

import unicodedata

# Spaces and punctuation come before other symbols, those before digits, and digits before letters.
_PUNCTUATION = ' \xa0\t\n\v\f\r!"#$%&()*,./:;?@[\\]^_`{|}~+<=>'
_SYMBOL = "/"
_SEPARATOR = "\x01"
_BASE_LETTERS = {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "ł": "l", "þ": "th", "ı": "i"}
# Apostrophes and dashes only break ties, and then sort last.
_TIE_BREAKERS = {ord("'"): "\x80", ord("-"): "\x81"}


class _Weights(dict[int, str]):
    """A table for `str.translate` from a character to what it counts as, accents aside."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if character in _PUNCTUATION:
            weight = chr(2 + _PUNCTUATION.index(character))
        elif character == "'" or category in ("Cc", "Cf", "Mn", "Pd"):
            weight = ""
        elif category[0] in "PSZ":
            weight = _SYMBOL + character
        else:
            weight = _BASE_LETTERS.get(character, character)
        self[code] = weight
        return weight


_WEIGHTS = _Weights()


def fold(text: str) -> str:
    """Two texts are equal to Excel when their folds are."""
    return text.casefold()


def sort_key(text: str) -> str:
    """Orders text as `<` and sorting do. Keys are equal exactly when the folds are."""
    folded = fold(text)
    if folded.isascii():
        return folded.translate(_WEIGHTS) + _SEPARATOR + folded.translate(_TIE_BREAKERS)
    spelled = unicodedata.normalize("NFKD", folded).casefold()
    return _SEPARATOR.join((spelled.translate(_WEIGHTS), spelled.translate(_TIE_BREAKERS), folded))
