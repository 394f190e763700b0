"""Numbers to text and back, as Excel does."""

from __future__ import annotations

import re

from formulacl.functions.core.datetext import month_numbers, parse_moment
from formulacl.functions.core.locales import EN_US, Locale, locale_named
from formulacl.records import NamedTuple
from formulacl.sheet.book import USUAL, Settings
from formulacl.sheet.values import SMALLEST_NORMAL

PRECISION = 15

_WIDEST_TEXT = 20  # not counting the sign
_LONGEST_INPUT = 255
_DIGIT = re.compile("[0-9]")
_AMOUNT = (
    r"(?P<before>[-+($€% ]*)"
    r"(?:(?P<whole>\d+) +(?P<over>\d{1,5})/(?P<under>\d{1,5})"
    r"|(?P<digits>\d+(?:,\d{3,})*(?:\.\d*)?|\.\d+)(?:[eE](?P<exponent>[-+]?\d+))?)"
    r"(?P<after>[)€% ]*)"
)


class Digits(NamedTuple):
    """The size of a number in decimal: 0.`digits` times ten to the power `point`. Zero has no digits."""

    digits: str
    point: int

    @classmethod
    def of(cls, number: float) -> Digits:
        """The 15 significant digits that Excel shows, and on which all its rounding for display works."""
        if number == 0:
            return cls("", 0)
        text = f"{abs(number):.14e}"
        return cls((text[0] + text[2:16]).rstrip("0"), int(text[17:]) + 1)

    def scaled(self, power: int) -> Digits:
        return Digits(self.digits, self.point + power) if self.digits else self

    def rounded(self, places: int) -> Digits:
        """To this many decimal places, halves upwards."""
        kept = self.point + places
        if kept >= len(self.digits):
            return self
        if kept < 0 or self.digits[kept] < "5":
            digits = self.digits[: max(kept, 0)].rstrip("0")
            return Digits(digits, self.point if digits else 0)
        digits = str(int("0" + self.digits[:kept]) + 1)
        return Digits(digits.rstrip("0"), self.point + len(digits) - kept)

    @property
    def whole(self) -> str:
        """The digits before the point; none below 1."""
        return self.digits[: self.point].ljust(self.point, "0") if self.point > 0 else ""

    @property
    def decimals(self) -> str:
        return self.digits[self.point :] if self.point > 0 else "0" * -self.point + self.digits

    def plain(self) -> str:
        return f"{self.whole or 0}.{self.decimals}".removesuffix(".")

    def scientific(self, significant: int) -> str:
        digits, point = self.rounded(significant - self.point)
        return f"{Digits(digits, 1).plain()}E{point - 1:+03}"


def number_to_text(number: float) -> str:
    """As `&` writes it in en-US: 15 significant digits, in plain notation while that fits 20 characters."""
    text = f"{number + 0.0:.15G}"
    if "E" not in text:
        return text
    size = Digits.of(number)
    text = size.plain()
    if len(text) > _WIDEST_TEXT:
        text = size.scientific(PRECISION if abs(size.point - 1) < 99 else PRECISION - 1)
    return "-" + text if number < 0 else text


def parse_number(text: str, settings: Settings = USUAL) -> float | None:
    """What Excel reads from typed text: an amount, a percentage, a mixed fraction, a date or a time."""
    locale = locale_named(settings.locale)
    if len(text) <= PRECISION and text.isascii() and text.replace(locale.decimal, "", 1).isdigit():
        return float(text.replace(",", "."))
    if len(text) > _LONGEST_INPUT or not _DIGIT.search(text):
        return None
    is_word = text[0].isalpha() and not text.startswith(locale.currency)
    if is_word and text[:3].lower() not in month_numbers(locale):  # a code such as C1234
        return None
    amount = parse_amount(text if locale is EN_US else _as_in_en_us(text, locale))
    if amount is not None or text.startswith(" "):  # a space may lead an amount, but not a date
        return amount
    return parse_moment(text, settings)


def _as_in_en_us(amount: str, locale: Locale) -> str:
    """Marks that the locale does not use become `?`, which no amount holds."""
    if not locale.amounts[0].startswith("$"):
        amount = amount.replace(locale.currency, "€").replace("$", "?")
    if locale.group.isspace() or locale.group == "’":
        likenesses = r"\s" if locale.group.isspace() else "'"
        amount = re.sub(rf"(?<=\d){likenesses}(?=\d{{3}})", locale.group, amount)
    if locale.later_groups == 2:
        amount = re.sub(r"(?<=\d),(?=\d\d,)", "", amount)
    return amount.translate(str.maketrans({".": "?", ",": "?", locale.decimal: ".", locale.group: ","}))


def parse_amount(text: str) -> float | None:
    """An en-US number, with one sign or a pair of parentheses, and one currency or percent sign."""
    found = re.fullmatch(_AMOUNT, text, re.ASCII) if len(text) <= _LONGEST_INPUT else None
    if not found:
        return None
    marks = found["before"] + found["after"]
    sign = "".join(mark for mark in marks if mark in "+-()")
    unit = "".join(mark for mark in marks if mark in "$€%")
    if sign not in ("", "+", "-", "()") or len(unit) > 1:
        return None
    shift = -2 if unit == "%" else 0
    if found["digits"]:
        whole, _, decimals = found["digits"].replace(",", "").partition(".")
        digits = (whole + decimals).lstrip("0")
        # Digits after the fifteenth are dropped, not rounded.
        point = len(digits) - len(decimals) + int(found["exponent"] or 0) + shift
        size = float(f"0.{digits[:PRECISION]}e{point}")
    elif 0 < int(found["under"]) < 32_768 and int(found["over"]) < 32_768:
        size = (float(found["whole"]) + int(found["over"]) / int(found["under"])) / 10**-shift
    else:
        return None
    if size >= 1e308:
        return None
    if size < SMALLEST_NORMAL:
        return 0.0
    return -size if sign in ("-", "()") else size
