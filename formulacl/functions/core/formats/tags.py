"""What a tag such as `[$-411]` or `[$-th-TH,D07]` selects: names, a calendar and digits."""

from __future__ import annotations

import re

from formulacl.functions.core.formats.calendars import Calendar
from formulacl.functions.core.locales import ENGLISH, DateNames, Locale
from formulacl.records import NamedTuple

_NUMBERED = r"[0-9a-f]{1,8}"
_NAMED = (
    r"(?P<region>.*?)(?P<gannen>-x-gannen)?(?P<declined>-x-genlower)?(?:-x-[-a-z0-9]*)?"
    r"(?:,(?P<more>[0-9a-f]{1,4}))?"
)
_DECLINED = 0xF800  # in a Windows number, the bits that ask for the months as they stand in dates
# The zero of each script, by Excel's number for it.
_ZEROS = {
    0x02: 0x660,
    0x03: 0x6F0,
    0x0D: 0xE50,
    0x0E: 0xED0,
    0x0F: 0xF20,
    0x10: 0x1040,
    0x12: 0x17E0,
    0x13: 0x1810,
    **{number: 0x966 + 0x80 * (number - 4) for number in range(0x04, 0x0D)},  # those of India
}


class Tag(NamedTuple):
    region: str = ""  # empty for the computer's own
    calendar: int = Calendar.GREGORIAN
    script: int = 0
    declined: bool = False
    gannen: bool = False  # the first year of a Japanese era is written 元

    @classmethod
    def read(cls, text: str) -> Tag:
        if re.fullmatch(_NUMBERED, text := text.lower()):
            from locale import windows_locale

            more, number = divmod(int(text, 16), 0x10000)
            declined = number & _DECLINED == _DECLINED
            region = windows_locale.get(number & ~_DECLINED if declined else number, "")
            return cls(region.replace("_", "-").lower(), more & 0x7F, more >> 8 & 0x7F, declined)
        found = re.fullmatch(_NAMED, text, re.DOTALL)
        assert found
        more = int(found["more"] or "0", 16)
        return cls(
            found["region"], more & 0x7F, more >> 8 & 0x7F, bool(found["declined"]), bool(found["gannen"])
        )

    def names(self, locale: Locale) -> DateNames:
        if not self.region:
            names = locale.names
        elif self.region.partition("-")[0] == "en":
            names = ENGLISH
        else:
            from formulacl.functions.core.locales.cldr import tagged_names

            names = tagged_names(self.region)
        return names._replace(months=names.months_in_dates) if self.declined else names

    def in_script(self, text: str) -> str:
        zero = _ZEROS.get(self.script)
        return text.translate({ord("0") + digit: zero + digit for digit in range(10)}) if zero else text
