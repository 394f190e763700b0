"""Numbers and dates as people write them. What could mean two values is refused, never guessed."""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from formulacl.access.writing import to_value
from formulacl.errors import InputError
from formulacl.functions.core.numerals import parse_amount, parse_number
from formulacl.records import NamedTuple
from formulacl.sheet.book import Settings

_CURRENCY = r"[£¥₹₩₽₺₪₫฿]|\b(USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY)\b|\bR\$|\b(kr|zł|Kč)\b\.?"
_AMOUNT = r"(?P<before>[-+($€ ]*)(?P<digits>[\d.,]+(?: \d{3}[\d.,]*)*)(?P<after>([eE][-+]?\d+)?[-)$€% ]*)"
_GROUPED = r"(\d*|[1-9]\d{{0,2}}({1}\d{{3}})+|[1-9]\d?({1}\d\d)+{1}\d{{3}})({0}\d*)?"
_ACCOUNTING_ZERO = r"[$€]? *- *[$€]?"
_LOOKALIKES = str.maketrans(dict.fromkeys("\u00a0\u202f\u2009'’", " ") | dict.fromkeys("\u2212–—", "-"))
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?"
_NUMERIC_DATE = r"(\d{1,2})([-/.])(\d{1,2})\2(\d\d|\d{4})(?:,? +(.*:.*))?"
_YEAR_FIRST = r"(\d{4})([-/.])(\d{1,2})\2(\d{1,2})(?: +(.*:.*))?"
_SHORT_YEAR = r"(\d{1,2}[- ][a-z]{3,9}[- ]|[a-z]{3,9} \d{1,2}, )(\d\d)( .*:.*)?"
_CLOCK = r"\d+:\d\d(:\d\d(\.\d+)?)?( [AP]M?)?"
_LOGICALS = {"true": True, "false": False, "1": True, "0": False}


class AmbiguousError(InputError):
    """Text is one value to some people, and another to others."""


class Notation(NamedTuple):
    """What is known of the way in which some text was written."""

    date1904: bool
    mark: str | None = None  # of decimals
    day_first: bool | None = None
    mark_advice: str = "give it as a number"
    order_advice: str = "write it as YYYY-MM-DD"

    def number(self, text: str) -> float:
        """An amount, or the serial number of a date or a time."""
        found = readings(text)
        if self.mark in found:
            return found[self.mark]
        if found and self.mark:
            raise InputError(
                f"{text!r} is not a number with the decimal mark {self.mark!r}: {self.mark_advice}"
            )
        if len(set(found.values())) > 1:
            raise AmbiguousError(f"{text!r} could be two numbers: {self.mark_advice}")
        if found:
            return found.popitem()[1]
        if re.fullmatch(_ACCOUNTING_ZERO, _plain(text)):
            return 0.0
        if (serial := self.moment(text)) is None:
            raise InputError(f"{text!r} is not a number")
        return serial

    def moment(self, text: str) -> float | None:
        """None for text that looks like no whole date or time."""
        word = " ".join(text.split()).upper()
        if iso := iso_moment(word):
            return cast(float, to_value(iso, self.date1904))
        if found := re.fullmatch(_NUMERIC_DATE, word):
            first, _, second, year, clock = found.groups()
            day_first = day_comes_first([word]) if self.day_first is None else self.day_first
            if day_first is None and int(first) != int(second) and max(int(first), int(second)) <= 12:
                raise AmbiguousError(
                    f"{text!r} is a date that countries read differently: {self.order_advice}"
                )
            day, month = (first, second) if day_first else (second, first)
            word = f"{_full_year(year, text)}-{month}-{day} {clock or ''}"
        elif found := re.fullmatch(_YEAR_FIRST, word):
            word = word[: found.end(4)].replace(found[2], "-") + word[found.end(4) :]
        elif found := re.fullmatch(_SHORT_YEAR, word.lower()):
            if parse_number(f"{found[1]}2000", Settings()) is None:
                return None
            word = f"{found[1]}{_full_year(found[2], text)}{found[3] or ''}"
        elif not (re.search(r"\d{4}", word) or re.fullmatch(_CLOCK, word)):
            return None
        serial = parse_number(word, Settings(date1904=self.date1904))
        if found and serial is None:
            raise InputError(f"{text!r} is not a date")
        return serial


def iso_moment(word: str) -> datetime.datetime | None:
    try:
        return datetime.datetime.fromisoformat(word) if re.fullmatch(_ISO_DATE, word) else None
    except ValueError:
        raise InputError(f"{word!r} is not a date") from None


def _full_year(year: str, text: str) -> str:
    """Excel's century turns at 2029 or at 2049, as Windows is set."""
    if len(year) == 2 and 30 <= int(year) < 50:
        raise AmbiguousError(f"{text!r} could be in 19{year} or 20{year}: write the year in full")
    return year if len(year) == 4 else f"{20 if int(year) < 30 else 19}{year}"


def logical(text: str) -> bool:
    if (found := _LOGICALS.get(text.strip().lower())) is None:
        raise InputError(f"{text!r} is neither TRUE nor FALSE")
    return found


def _plain(text: str) -> str:
    return re.sub(_CURRENCY, "$", text.translate(_LOOKALIKES)).strip()


def readings(text: str) -> dict[str, float]:
    """The amount that the text would be, for each decimal mark with which it is one."""
    found = re.fullmatch(_AMOUNT, _plain(text), re.ASCII)
    if not found:
        return {}
    before, after = found["before"], found["after"]
    for last in "$-":  # Excel reads these only before the digits
        if last in after.lstrip("eE").lstrip("-+" * after.startswith(("e", "E"))):
            head, _, tail = after.rpartition(last)
            before, after = before + last, head + tail
    amounts = {}
    for mark, other in ((".", ","), (",", ".")):
        if re.fullmatch(_GROUPED.format(f"[{mark}]", f"[{other} ]"), found["digits"]):
            plain = before + re.sub(f"[{other} ]", "", found["digits"]).replace(mark, ".") + after
            with suppress(ValueError):  # Excel's own reading drops the digits after the fifteenth
                if math.isfinite(number := float(plain)):
                    amounts[mark] = number
                continue
            if (amount := parse_amount(plain)) is not None:
                amounts[mark] = amount
    return amounts


def decimal_mark(fields: Iterable[str]) -> str | None:
    """That of the first field which is a number with only one of the marks."""
    return next((next(iter(found)) for found in map(readings, fields) if len(found) == 1), None)


def day_comes_first(fields: Iterable[str]) -> bool | None:
    """By the first date that has a number above 12."""
    for field in fields:
        if found := re.fullmatch(_NUMERIC_DATE, field.strip()):
            first, second = int(found[1]) > 12, int(found[3]) > 12
            if first != second:
                return first
    return None


def shows_percent(number_format: str) -> bool:
    return "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^]]*]', "", number_format)
