"""The names of months and weekdays that a locale tag such as `[$-407]` selects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from formulacl.functions.core.datetext import MONTHS

# By language code and Windows' number for it. A short form is the first three letters, unless one is given.
_LANGUAGES = {
    ("de", 0x07): (
        "Januar Februar März/Mrz April Mai Juni Juli August September Oktober November Dezember",
        "Montag/Mo Dienstag/Di Mittwoch/Mi Donnerstag/Do Freitag/Fr Samstag/Sa Sonntag/So",
    ),
    ("es", 0x0A): (
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        "lunes martes miércoles jueves viernes sábado domingo",
    ),
    ("fr", 0x0C): (
        "janvier/janv février/févr mars/mars avril mai juin/juin "
        "juillet/juil août/août septembre/sept octobre novembre décembre",
        "lundi mardi mercredi jeudi vendredi samedi dimanche",
    ),
    ("it", 0x10): (
        "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
        "lunedì martedì mercoledì giovedì venerdì sabato domenica",
    ),
    ("nl", 0x13): (
        "januari februari maart/mrt april mei juni juli augustus september oktober november december",
        "maandag/ma dinsdag/di woensdag/wo donderdag/do vrijdag/vr zaterdag/za zondag/zo",
    ),
    ("pt", 0x16): (
        "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
        "segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado domingo",
    ),
}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Language(NamedTuple):
    months: Sequence[str]
    weekdays: Sequence[str]  # from Monday


def language_of(locale: str) -> Language:
    """For a tag such as `407` or `de-DE`. English for any other."""
    tag = locale.lower()
    for (letters, number), (months, weekdays) in _LANGUAGES.items():
        if tag.split("-")[0] == letters or (len(tag) > 2 and tag.endswith(f"{number:02x}")):
            return Language(months.split(), weekdays.split())
    return Language(MONTHS, _WEEKDAYS)


def name_at_width(entry: str, width: int) -> str:
    """Three letters in a code ask for the short form."""
    name, _, short = entry.partition("/")
    return short or name[:3] if width == 3 else name
