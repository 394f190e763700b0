"""A whole format: its sections, and which of them a value gets."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TypeAlias

from formulacl.functions.core.formats.calendars import Calendar
from formulacl.functions.core.formats.moments import Moment
from formulacl.functions.core.formats.numbers import Fixed, General, Scientific
from formulacl.functions.core.formats.ratios import Ratio
from formulacl.functions.core.formats.tags import Tag
from formulacl.functions.core.formats.tokens import (
    AT,
    SLASH,
    Token,
    TokenKind,
    read_condition,
    split_sections,
)
from formulacl.functions.core.locales import Locale
from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError

Layout: TypeAlias = General | Fixed | Scientific | Ratio | Moment
Condition: TypeAlias = tuple[str, float]

_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_GENERAL = [Token(TokenKind.GENERAL, "General")]


class Section(NamedTuple):
    layout: Layout
    condition: Condition | None  # None takes every number that is left
    writes_minus: bool
    tag: Tag


def _visible(tokens: Sequence[Token]) -> list[Token]:
    return [
        token
        for token in tokens
        if token.kind not in (TokenKind.CONDITION, TokenKind.LOCALE, TokenKind.CALENDAR)
    ]


def _section(
    locale: Locale, tokens: Sequence[Token], condition: Condition | None, writes_minus: bool
) -> Section:
    tag = next((Tag.read(text) for kind, text in tokens if kind is TokenKind.LOCALE), Tag())
    if any(kind is TokenKind.CALENDAR and text[1] == "2" for kind, text in tokens):
        tag = tag._replace(calendar=Calendar.HIJRI)
    return Section(_layout(tokens, locale, tag), condition, writes_minus, tag)


def _layout(tokens: Sequence[Token], locale: Locale, tag: Tag) -> Layout:
    tokens = _visible(tokens)
    kinds = {token.kind for token in tokens}
    if kinds & {TokenKind.DATE, TokenKind.ELAPSED, TokenKind.HALF_DAY}:
        return Moment(tokens, locale, tag)
    if TokenKind.GENERAL in kinds or AT in tokens:
        if TokenKind.DIGIT in kinds:
            raise CellError.VALUE
        return General(tokens, locale)
    if TokenKind.EXPONENT in kinds:
        return Scientific(tokens, locale)
    if TokenKind.DIGIT in kinds and tokens.count(SLASH) == 1:
        return Ratio(tokens, locale)
    if SLASH in tokens and TokenKind.DIGIT not in kinds:  # it is neither in a date nor in a fraction
        raise CellError.VALUE
    return Fixed(tokens, locale) if kinds & {TokenKind.DIGIT, TokenKind.POINT} else General(tokens, locale)


def _stated_condition(tokens: Sequence[Token]) -> Condition | None:
    return next((read_condition(text) for kind, text in tokens if kind is TokenKind.CONDITION), None)


def _only_negatives(condition: Condition) -> bool:
    test, bound = condition
    return bound <= 0 if test == "<" else bound < 0 and test in ("<=", "=")


def _number_sections(parts: list[list[Token]], locale: Locale) -> list[Section]:
    """A section that can only get negative numbers leaves the minus sign to its own text."""
    first, second, *_ = *map(_stated_condition, parts), None
    if len(parts) == 1 and not first:
        return [_section(locale, parts[0], None, bool(parts[0]))]
    first = first or (">=" if len(parts) == 2 and not second else ">", 0.0)
    sections = [_section(locale, parts[0], first, not _only_negatives(first))]
    if len(parts) == 2 and not second:
        takes_the_positives = first[0] in (">", ">=", "<>") and first[1] <= 0
        return [*sections, _section(locale, parts[1], None, not takes_the_positives)]
    if len(parts) > 1:
        second = second or ("<", 0.0)
        sections.append(_section(locale, parts[1], second, not _only_negatives(second)))
    if len(parts) != 2:
        sections.append(_section(locale, parts[2] if len(parts) > 2 else _GENERAL, None, True))
    return sections


class Format:
    """Raises #VALUE! for a code that Excel would refuse."""

    def __init__(self, code: str, locale: Locale) -> None:
        parts = split_sections(code, locale)
        self._text = _visible(parts.pop()) if len(parts) == 4 or AT in parts[-1] else [AT]
        _layout(self._text, locale, Tag())  # only to check it
        self._sections = _number_sections(parts or [_GENERAL], locale)
        self.shows_dates = isinstance(self._sections[0].layout, Moment)

    def section_for(self, number: float) -> Section:
        for section in self._sections:
            if not section.condition or _TESTS[section.condition[0]](number, section.condition[1]):
                return section
        raise CellError.VALUE

    def write_text(self, text: str) -> str:
        return "".join(
            text if token == AT or token.kind is TokenKind.GENERAL else token.text for token in self._text
        )

    def write_number(self, number: float, date1904: bool) -> str:
        layout, _, writes_minus, tag = self.section_for(number)
        negative = number < 0 and writes_minus and layout.shown(-number) != 0
        if negative and isinstance(layout, Moment) and not (date1904 or layout.is_duration):
            raise CellError.VALUE
        return "-" * negative + tag.in_script(layout.write(abs(number), date1904))
