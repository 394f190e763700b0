"""A computer's regional settings, as far as formulas can see them."""

from __future__ import annotations

from functools import lru_cache

from formulacl.functions.core.locales.dialects import DIALECTS, Dialect
from formulacl.records import NamedTuple, Options


class DateNames(NamedTuple):
    months: tuple[str, ...]
    short_months: tuple[str, ...]
    weekdays: tuple[str, ...]  # from Monday
    short_weekdays: tuple[str, ...]
    months_in_dates: tuple[str, ...]  # after a day, where a language declines them
    half_days: tuple[str, ...] = ("AM", "PM")


_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
ENGLISH = DateNames(
    _MONTHS, tuple(name[:3] for name in _MONTHS), _WEEKDAYS, tuple(name[:3] for name in _WEEKDAYS), _MONTHS
)


class Locale(Options):
    """The defaults are those of en-US."""

    name: str = "en-US"
    dialect: Dialect = DIALECTS["en"]
    names: DateNames = ENGLISH
    decimal: str = "."
    group: str = ","
    later_groups: int = 3  # digits in each group but the last, which has three
    date_order: str = "mdy"
    date_mark: str = "/"
    long_date: str = "dddd, mmmm d, yyyy"  # both in English format letters
    long_time: str = "h:mm:ss AM/PM"
    currency: str = "$"
    currency_decimals: int = 2
    amounts: tuple[str, str] = ("${}", "(${})")  # positive and negative

    @property
    def region(self) -> str:
        """The name without its options."""
        return self.name.partition("+")[0]

    def logical(self, text: str) -> bool | None:
        word = text.upper()
        if word in ("TRUE", self.dialect.true):
            return True
        return False if word in ("FALSE", self.dialect.false) else None


EN_US = Locale()


@lru_cache(maxsize=256)
def locale_named(name: str) -> Locale:
    """For a name such as `de-DE` or `es_MX+yyyy`. Raises InputError."""
    if name == EN_US.name:
        return EN_US
    from formulacl.functions.core.locales.cldr import read_locale

    return read_locale(name)
