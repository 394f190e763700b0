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
    (first, head), *others = _pieces(pattern)
    text = fold_in_place(text)
    if not others:
        return first.fullmatch(text) is not None
    last, tail = others.pop()
    end = len(text) - tail
    return end >= head and bool(first.match(text) and last.match(text, end)) and _fit(others, text, head, end)


def search(pattern: str, text: str, start: int = 0) -> int:
    """Where the first match at or after `start` begins, from 0; -1 if there is none."""
    (first, _), *others = _pieces(pattern)
    text = fold_in_place(text)
    found = first.search(text, start) if start <= len(text) else None
    return found.start() if found and _fit(others, text, found.end(), len(text)) else -1


def _fit(pieces: list[tuple[re.Pattern[str], int]], text: str, start: int, end: int) -> bool:
    for piece, _ in pieces:
        found = piece.search(text, start, end)
        if found is None:
            return False
        start = found.end()
    return True


def fold_in_place(text: str) -> str:
    """Folded, with every character where it was."""
    folded = fold(text)
    return (
        folded
        if len(folded) == len(text)
        else "".join(fold(character) if len(fold(character)) == 1 else character for character in text)
    )


@lru_cache(maxsize=1024)
def _pieces(pattern: str) -> tuple[tuple[re.Pattern[str], int], ...]:
    """What lies between the stars: an expression for each piece, and its length."""
    pieces: list[list[str]] = [[]]
    characters = iter(fold_in_place(pattern))
    for character in characters:
        if character == "*":
            pieces.append([])
        elif character == "?":
            pieces[-1].append(".")
        elif literal := next(characters, "") if character == "~" else character:
            pieces[-1].append(re.escape(literal))
    return tuple((re.compile("".join(piece), re.DOTALL), len(piece)) for piece in pieces)
