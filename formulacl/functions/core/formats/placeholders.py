"""Digits set into the placeholders of a format."""

from __future__ import annotations

from collections.abc import Sequence

from formulacl.functions.core.formats.tokens import Token, TokenKind
from formulacl.functions.core.locales import Locale

# What each placeholder shows when it has no digit.
PADDING = {"0": "0", "?": " ", "#": ""}


def places(tokens: Sequence[Token]) -> list[int]:
    """Where the placeholders are."""
    return [index for index, token in enumerate(tokens) if token.kind is TokenKind.DIGIT]


def marks(tokens: Sequence[Token]) -> str:
    """The placeholders alone, such as `##0`."""
    return "".join(token.text for token in tokens if token.kind is TokenKind.DIGIT)


def point_place(tokens: Sequence[Token]) -> int:
    """Where the decimal point is, or else the end."""
    return next((index for index, token in enumerate(tokens) if token.kind is TokenKind.POINT), len(tokens))


def spelled(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in tokens)


class WholePattern:
    """Filled from the right. The first placeholder takes all the digits that are left over."""

    def __init__(self, tokens: Sequence[Token], grouping: Locale | None = None) -> None:
        self.marks = marks(tokens)
        self._pieces = [token.text for token in tokens]
        self._places = places(tokens)[::-1]
        self._grouping = grouping

    def fill(self, digits: str) -> str:
        cells = list(digits[::-1])
        cells += [PADDING[self._pieces[index]] for index in self._places[len(cells) :]]
        if self._grouping:
            for power in range(3, len(cells), self._grouping.later_groups):
                cells[power] += self._grouping.group if cells[power].isdigit() else cells[power]
        pieces = self._pieces.copy()
        for index, cell in zip(self._places, cells, strict=False):
            pieces[index] = cell
        overflow = "".join(reversed(cells[len(self._places) :]))
        pieces.insert(self._places[-1] if self._places else len(pieces), overflow)
        return "".join(pieces)


class DecimalsPattern:
    """Filled from the left."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.marks = marks(tokens)
        self._tokens = tokens

    def fill(self, digits: str) -> str:
        remaining = iter(digits)
        return "".join(
            next(remaining, PADDING[text]) if kind is TokenKind.DIGIT else text for kind, text in self._tokens
        )
