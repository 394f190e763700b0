"""Sections that show a number in decimal: General, fixed and scientific. None of them writes the sign."""

from __future__ import annotations

from collections.abc import Sequence

from formulacl.functions.core.formats.placeholders import (
    DecimalsPattern,
    WholePattern,
    places,
    point_place,
    spelled,
)
from formulacl.functions.core.formats.tokens import AT, PERCENT, Token, TokenKind
from formulacl.functions.core.locales import Locale
from formulacl.functions.core.numerals import Digits
from formulacl.sheet.values import CellError

_GENERAL_WIDTH = 11


def general_text(size: float) -> str:
    """As a cell of standard width shows it."""
    digits = Digits.of(size)
    if digits.point > -4:
        shown = digits.rounded(max(_GENERAL_WIDTH - 1 - max(digits.point, 1), 0))
    else:
        shown = digits.rounded(12)
    text = shown.plain()
    if len(text) > _GENERAL_WIDTH or (size and not shown.digits):
        return digits.scientific(6 if abs(digits.point - 1) < 100 else 5)
    return text


def _value(digits: Digits) -> float:
    return float(f"0.{digits.digits}e{digits.point}")


class General:
    """Also a section of nothing but literal text."""

    def __init__(self, tokens: Sequence[Token], locale: Locale) -> None:
        self._tokens, self._point = tokens, locale.decimal

    def shown(self, size: float) -> float:
        return size

    def write(self, size: float, date1904: bool) -> str:
        text = general_text(size).replace(".", self._point)
        return "".join(
            text if token.kind is TokenKind.GENERAL or token == AT else token.text for token in self._tokens
        )


def read_commas(tokens: Sequence[Token]) -> tuple[list[Token], bool, int]:
    """The tokens less the commas that follow a placeholder; whether those group; the thousands they drop."""
    kept: list[Token] = []
    grouped, thousands = False, 0
    last = max(places(tokens), default=-1)
    for index, token in enumerate(tokens):
        if (
            token.kind is not TokenKind.COMMA
            or not kept
            or kept[-1].kind not in (TokenKind.DIGIT, TokenKind.POINT)
        ):
            kept.append(token)
        elif index > last:
            thousands += 1
        elif tokens[index + 1].kind is TokenKind.DIGIT:
            grouped = True
    return kept, grouped, thousands


class Fixed:
    def __init__(self, tokens: Sequence[Token], locale: Locale) -> None:
        point = point_place(tokens)
        whole, grouped, thousands = read_commas(tokens[:point])
        decimals, _, more_thousands = read_commas(tokens[point:])
        self.whole = WholePattern(whole, locale if grouped else None)
        self.whole_width = max(len(self.whole.marks), 4 * grouped)  # a group takes a fourth digit
        self.decimals = DecimalsPattern(decimals)
        self._power = 2 * tokens.count(PERCENT) - 3 * (thousands + more_thousands)

    def _digits(self, size: float) -> Digits:
        return Digits.of(size).scaled(self._power).rounded(len(self.decimals.marks))

    def shown(self, size: float) -> float:
        return _value(self._digits(size).scaled(-self._power))

    def write(self, size: float, date1904: bool) -> str:
        return self.fill(self._digits(size))

    def fill(self, digits: Digits) -> str:
        return self.whole.fill(digits.whole) + self.decimals.fill(digits.decimals)


class Scientific:
    def __init__(self, tokens: Sequence[Token], locale: Locale) -> None:
        middle = [token.kind for token in tokens].index(TokenKind.EXPONENT)
        self._mantissa = Fixed(tokens[:middle], locale)
        self._letter, self._plus = tokens[middle].text[0], tokens[middle].text[1].strip("-")
        tail = tokens[middle + 1 :]
        tail, decimals = tail[: point_place(tail)], tail[point_place(tail) :]
        if (
            not places(tokens[:middle])
            or not places(tail)
            or tail[0].kind in (TokenKind.SYMBOL, TokenKind.COMMA)
        ):
            raise CellError.VALUE
        first = places(tail)[0]
        self._gap, self._exponent = spelled(tail[:first]), WholePattern(tail[first:])
        self._suffix = DecimalsPattern(decimals).fill("")

    def _split(self, size: float) -> tuple[Digits, int]:
        """The exponent is a multiple of the number of placeholders before the point."""
        width = self._mantissa.whole_width

        def exponent_of(digits: Digits) -> int:
            return (digits.point - 1) // width * width if width and digits.digits else digits.point

        digits = Digits.of(size)
        digits = digits.rounded(len(self._mantissa.decimals.marks) - exponent_of(digits))
        return digits.scaled(-exponent_of(digits)), exponent_of(digits)

    def shown(self, size: float) -> float:
        digits, exponent = self._split(size)
        return _value(digits.scaled(exponent))

    def write(self, size: float, date1904: bool) -> str:
        digits, exponent = self._split(size)
        whole, decimals = self._mantissa.whole, self._mantissa.decimals
        mantissa = (
            self._mantissa.fill(digits) if size else whole.fill("0" * len(whole.marks)) + decimals.fill("")
        )
        sign = "-" if exponent < 0 else self._plus
        return (
            mantissa
            + self._letter
            + self._gap
            + sign
            + self._exponent.fill(str(abs(exponent)))
            + self._suffix
        )
