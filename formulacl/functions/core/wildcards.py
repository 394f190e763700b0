"""Excel's wildcards: `*` for any text, `?` for any character, and `~` to take the next one literally.

Case is ignored. The pieces between stars have fixed lengths, so each is placed as early as it fits and
nothing is ever tried twice.
"""

from __future__ import annotations

import re
from functools import lru_cache

from formulacl.functions.core.collation import fold


def has_wildcards(text: str) -> bool:
    """Whether the text, as a pattern, means anything but itself."""
    return "*" in text or "?" in text or "~" in text


def matches(pattern: str, text: str) -> bool:
    """Whether the pattern covers the whole text."""
    first, *others = _pieces(pattern)
    text = fold_in_place(text)
    if not others:
        return len(text) == first.length and first.find(text, 0, len(text)) == 0
    last = others.pop()
    head, end = first.length, len(text) - last.length
    if end < head or first.find(text, 0, head) < 0 or last.find(text, end, len(text)) < 0:
        return False
    return _fit(others, text, head, end)


def search(pattern: str, text: str, start: int = 0) -> int:
    """Where the first match at or after `start` begins, from 0; -1 if there is none."""
    first, *others = _pieces(pattern)
    text = fold_in_place(text)
    found = first.find(text, start, len(text)) if start <= len(text) else -1
    return found if found >= 0 and _fit(others, text, found + first.length, len(text)) else -1


def _fit(pieces: list[_Piece], text: str, start: int, end: int) -> bool:
    for piece in pieces:
        if (found := piece.find(text, start, end)) < 0:
            return False
        start = found + piece.length
    return True


def fold_in_place(text: str) -> str:
    """Folded, with every character where it was."""
    folded = fold(text)
    return (
        folded
        if len(folded) == len(text)
        else "".join(fold(character) if len(fold(character)) == 1 else character for character in text)
    )


class _Piece:
    """What lies between two stars. None stands for any character."""

    def __init__(self, characters: list[str | None]) -> None:
        self.length, self._literal = len(characters), "".join(filter(None, characters))
        self._expression = None
        if None in characters:  # compiling takes as long as hundreds of searches
            self._expression = re.compile(
                "".join(re.escape(each) if each else "." for each in characters), re.DOTALL
            )

    def find(self, text: str, start: int, end: int) -> int:
        if not self._expression:
            return text.find(self._literal, start, end)
        found = self._expression.search(text, start, end)
        return found.start() if found else -1


@lru_cache(maxsize=1024)
def _pieces(pattern: str) -> tuple[_Piece, ...]:
    pieces: list[list[str | None]] = [[]]
    characters = iter(fold_in_place(pattern))
    for character in characters:
        if character == "*":
            pieces.append([])
        elif character == "?":
            pieces[-1].append(None)
        elif literal := next(characters, "") if character == "~" else character:
            pieces[-1].append(literal)
    return tuple(map(_Piece, pieces))
