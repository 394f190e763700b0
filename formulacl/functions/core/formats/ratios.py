"""Sections that show a number as a fraction, such as `# ?/?` and `?/16`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from formulacl.functions.core.formats.numbers import read_commas
from formulacl.functions.core.formats.placeholders import (
    PADDING,
    WholePattern,
    marks,
    places,
    point_place,
    spelled,
)
from formulacl.functions.core.formats.tokens import PERCENT, SLASH, Token, TokenKind
from formulacl.functions.core.locales import Locale
from formulacl.functions.core.numerals import Digits
from formulacl.sheet.values import CellError

_WIDEST_DENOMINATOR = 7


def _convergent(number: float, limit: int) -> tuple[int, int]:
    """The last convergent of the continued fraction whose denominator is within the limit."""
    over, under, last_over, last_under = 1, 0, 0, 1
    while True:
        term = math.floor(number)
        if term * under + last_under > limit:
            return over, under
        over, under, last_over, last_under = term * over + last_over, term * under + last_under, over, under
        if number - term < 1e-9:
            return over, under
        number = 1 / (number - term)


def _is_figure(token: Token) -> bool:
    return token.kind is TokenKind.DIGIT or (token.kind is TokenKind.SYMBOL and token.text.isdigit())


class Ratio:
    """Its parts, in order: whole, gap, numerator, bar, denominator, suffix."""

    def __init__(self, tokens: Sequence[Token], locale: Locale) -> None:
        tokens, grouped, _ = read_commas(tokens)
        slash = tokens.index(SLASH)
        figures = [index for index in range(slash, len(tokens)) if _is_figure(tokens[index])]
        if not figures or not places(tokens[:slash]) or point_place(tokens) < slash:
            raise CellError.VALUE
        start = bar = places(tokens[:slash])[-1] + 1
        while start and tokens[start - 1].kind is TokenKind.DIGIT:
            start -= 1
        gap = max(places(tokens[:start]), default=start - 1) + 1
        end = figures[0]
        while end in figures:
            end += 1
        self._whole = WholePattern(tokens[:gap], locale if grouped else None)
        self._gap = spelled(tokens[gap:start])
        self._numerator = WholePattern(tokens[start:bar])
        self._bar = spelled(tokens[bar : figures[0]])
        self._denominator = denominator = spelled(tokens[figures[0] : end])
        self._fixed = int(denominator) if denominator.isdigit() and denominator[0] != "0" else 0
        self._suffix = WholePattern(tokens[end:]).fill("")
        self._aligns = "?" in marks(tokens)
        self._scale: int = 100 ** tokens.count(PERCENT)

    def _split(self, size: float) -> tuple[int, int, int]:
        """The whole part, the numerator and the denominator."""
        whole, rest = divmod(size * self._scale, 1)
        if self._fixed:
            over, under = math.floor(rest * self._fixed + 0.5), self._fixed
        else:
            over, under = _convergent(rest, 10 ** min(len(self._denominator), _WIDEST_DENOMINATOR) - 1)
        over += int(whole) * under
        return (*divmod(over, under), under) if self._whole.marks else (0, over, under)

    def shown(self, size: float) -> float:
        whole, over, under = self._split(size)
        return (whole + over / under) / self._scale

    def write(self, size: float, date1904: bool) -> str:
        whole, over, under = self._split(size)
        fraction = self._numerator.fill(str(over)) + self._bar + self._below(under)
        digits, gap, whole_marks = Digits.of(whole).whole, self._gap, self._whole.marks
        if whole_marks and not over and "0" not in self._numerator.marks:
            digits, gap, fraction = digits or "0", "", " " * len(gap + fraction) if self._aligns else ""
        elif not whole and not over and whole_marks.strip("#"):
            digits = "0"
        elif not whole and "0" not in whole_marks:
            gap = " " * len(gap) if "?" in whole_marks + self._numerator.marks else ""
        return self._whole.fill(digits) + gap + fraction + self._suffix

    def _below(self, under: int) -> str:
        """Zeros pad a denominator on the left, and spaces on the right."""
        padding = "".join(PADDING.get(mark, "") for mark in self._denominator[len(str(under)) :])
        return "0" * padding.count("0") + str(under) + " " * padding.count(" ")
