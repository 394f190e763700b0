"""What Excel itself translates, by language. No locale database has it."""

from __future__ import annotations

from formulacl.records import NamedTuple


class Dialect(NamedTuple):
    # In format codes: year, month, day, hour, minute, second. Case counts only between month and minute.
    letters: str = "ymdhms"
    general: str = "General"
    true: str = "TRUE"
    false: str = "FALSE"
    sheet: str = "Sheet"  # how a new sheet's name begins
    r1c1: str = "RC[]"  # row, column, and the brackets of a relative one


DIALECTS = {
    "en": Dialect(),
    "cs": Dialect("rmdhms", "Všeobecný", "PRAVDA", "NEPRAVDA", "List"),
    "da": Dialect("åmdtms", "Standard", "SAND", "FALSK", "Ark"),
    "de": Dialect("JMThms", "Standard", "WAHR", "FALSCH", "Tabelle", "ZS()"),
    "es": Dialect("amdhms", "Estándar", "VERDADERO", "FALSO", "Hoja", "FC[]"),
    "fi": Dialect("vkptms", "Yleinen", "TOSI", "EPÄTOSI", "Taul"),
    "fr": Dialect("amjhms", "Standard", "VRAI", "FAUX", "Feuil", "LC()"),
    "hu": Dialect("éhnópm", "Normál", "IGAZ", "HAMIS", "Munka"),
    "it": Dialect("amghms", "Standard", "VERO", "FALSO", "Foglio"),
    "ja": Dialect(general="G/標準"),
    "ko": Dialect(general="G/표준"),
    "nb": Dialect("åmdtms", "Standard", "SANN", "USANN", "Ark"),
    "nl": Dialect("jmdums", "Standaard", "WAAR", "ONWAAR", "Blad", "RK[]"),
    "pl": Dialect("rmdgms", "Standardowy", "PRAWDA", "FAŁSZ", "Arkusz", "WK[]"),
    "pt": Dialect("amdhms", "Geral", "VERDADEIRO", "FALSO", "Plan", "LC[]"),
    "ru": Dialect("ГМДчмс", "Основной", "ИСТИНА", "ЛОЖЬ", "Лист"),
    "sv": Dialect("ÅMDtms", "Standard", "SANT", "FALSKT", "Blad"),
    "tr": Dialect("yagsdn", "Genel", "DOĞRU", "YANLIŞ", "Sayfa"),
    "zh": Dialect(general="G/通用格式"),
}
# There, `mmm` and `ddd` give English names unless a tag asks otherwise, and `aaa` gives the local weekday.
EAST_ASIAN = ("ja", "ko", "zh")
