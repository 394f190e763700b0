"""Locales from Babel's copy of the Unicode database, bent to where Windows departs from it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import babel
from babel.core import get_global
from babel.dates import tokenize_pattern
from babel.numbers import get_currency_precision, get_currency_symbol, get_territory_currencies

from formulacl.errors import InputError
from formulacl.functions.core.locales import EN_US, ENGLISH, DateNames, Locale
from formulacl.functions.core.locales.dialects import DIALECTS, EAST_ASIAN

_OPTIONS = ("yyyy", "TRUE", "mac")  # English format letters, Excel in English, and a Mac's short names
_WINDOWS_SHORT_NAMES = {
    "de": {"Mär": "Mrz"},
    "es": {"sept": "sep"},
    "pl": {
        "niedz": "niedz.",
        "pon": "pon.",
        "wt": "wt.",
        "śr": "śr.",
        "czw": "czw.",
        "pt": "pt.",
        "sob": "sob.",
    },
    "ru": {"февр": "фев", "март": "мар", "июнь": "июн", "июль": "июл", "сент": "сен", "нояб": "ноя"},
    "sv": {"mars": "mar", "juni": "jun", "juli": "jul", "tors": "tor"},
    "pt": {name: name[:3] for name in ("domingo", "segunda", "terça", "quarta", "quinta", "sexta", "sábado")},
}
_WINDOWS_SYMBOLS = {"￥": "¥", "'": "’"}


def read_locale(name: str) -> Locale:
    region, *options = name.split("+")
    source = _find(region)
    if source is None or source.language not in DIALECTS or not set(options) <= set(_OPTIONS):
        raise InputError(
            f"there is no locale {name!r}: name one such as de-DE, in one of the languages "
            + ", ".join(sorted(DIALECTS))
        )
    territory = source.territory or get_global("likely_subtags")[source.language].rpartition("_")[2]
    name = "+".join([f"{source.language}-{territory}", *(each for each in _OPTIONS if each in options)])
    if name.startswith(EN_US.name):
        return EN_US
    dialect, english = DIALECTS[source.language], EN_US.dialect
    if "yyyy" in options:
        dialect = dialect._replace(letters=english.letters, general=english.general)
    if "TRUE" in options:
        dialect = dialect._replace(true=english.true, false=english.false, r1c1=english.r1c1)
    symbols, short_date = source.number_symbols["latn"], source.date_formats["short"].pattern.lower()
    money, currency = source.currency_formats["standard"], [*get_territory_currencies(territory), "USD"][0]
    sign = _as_windows(get_currency_symbol(currency, source))
    positive, negative = (
        f"{before}{{}}{after}".replace("¤", sign).replace("\xa0", " ")
        for before, after in zip(money.prefix, money.suffix, strict=True)
    )
    return Locale(
        name=name,
        dialect=dialect,
        names=ENGLISH
        if source.language in ("en", *EAST_ASIAN)
        else _names(source, as_windows="mac" not in options),
        decimal=symbols["decimal"],
        group=_as_windows(symbols["group"]),
        later_groups=source.decimal_formats[None].grouping[1],
        date_order="".join(sorted("dmy", key=short_date.index)),
        date_mark=re.sub("[dmy]", "", short_date)[0],
        long_date=_as_code(source.date_formats["full"].pattern),
        long_time=_as_code(source.time_formats["medium"].pattern),
        currency=sign,
        currency_decimals=get_currency_precision(currency),
        amounts=(positive, negative),
    )


@lru_cache(maxsize=64)
def tagged_names(region: str) -> DateNames:
    """Those that a tag such as `[$-fr-FR]` selects. English for an unknown one."""
    source = _find(region)
    if source is None:
        return ENGLISH
    names = _names(source, keep_stops=source.language == "fr")
    if source.language not in EAST_ASIAN:
        return names
    periods = source.day_periods["format"]["abbreviated"]
    return names._replace(half_days=(periods["am"], periods["pm"]))


def _find(region: str) -> babel.Locale | None:
    try:
        return babel.Locale.parse(region.replace("-", "_"))
    except (ValueError, babel.UnknownLocaleError):
        return None


def _as_windows(symbol: str) -> str:
    return _WINDOWS_SYMBOLS.get(symbol, symbol)


def _names(source: babel.Locale, keep_stops: bool = False, as_windows: bool = True) -> DateNames:
    def wide(names: Mapping[int, str]) -> tuple[str, ...]:
        return tuple(names[key] for key in sorted(names))

    def short(names: Mapping[int, str]) -> tuple[str, ...]:
        changes = _WINDOWS_SHORT_NAMES.get(source.language, {}) if as_windows else {}
        return tuple(changes.get(n := name if keep_stops else name.rstrip("."), n) for name in wide(names))

    months: Any = source.months
    days: Any = source.days["stand-alone"]
    names = DateNames(
        wide(months["stand-alone"]["wide"]),
        short(months["stand-alone"]["abbreviated"]),
        wide(days["wide"]),
        short(days["abbreviated"]),
        wide(months["format"]["wide"]),
    )
    if source.language != "ru":
        return names
    return names._replace(
        months=tuple(map(str.title, names.months)), short_weekdays=tuple(map(str.title, names.short_weekdays))
    )


def _as_code(pattern: str) -> str:
    """A pattern of the database as a number format."""
    code = ""
    for kind, content in tokenize_pattern(pattern):
        if kind == "chars":
            code += '"' + str(content).replace("\u202f", " ") + '"'
        else:
            letter, width = content[0], int(content[1])
            special = {"y": "yyyy", "E": "d" * width, "c": "d" * width, "a": "AM/PM", "B": "AM/PM"}
            code += special.get(letter, letter.lower() * width)
    return code
