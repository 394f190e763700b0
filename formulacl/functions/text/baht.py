"""Amounts of money spelled out in Thai."""

from __future__ import annotations

from formulacl.functions.core.declaration import function
from formulacl.functions.core.numerals import Digits

_DIGITS = ("ศูนย์", "หนึ่ง", "สอง", "สาม", "สี่", "ห้า", "หก", "เจ็ด", "แปด", "เก้า")
_PLACES = ("", "สิบ", "ร้อย", "พัน", "หมื่น", "แสน")
_MILLION, _FINAL_ONE = "ล้าน", "เอ็ด"
_IRREGULAR_TENS = {1: "", 2: "ยี่"}
_MINUS, _BAHT, _SATANG, _EXACTLY = "ลบ", "บาท", "สตางค์", "ถ้วน"


def _spelled(number: int) -> str:
    millions, rest = divmod(number, 1_000_000)
    words = _spelled(millions) + _MILLION if millions else ""
    for place in reversed(range(len(_PLACES))):
        digit = rest // 10**place % 10
        if place == 0 and digit == 1 and number > 1:
            words += _FINAL_ONE
        elif digit:
            words += (_IRREGULAR_TENS if place == 1 else {}).get(digit, _DIGITS[digit]) + _PLACES[place]
    return words


@function
def bahttext(number: float) -> str:
    """An amount of baht in Thai words."""
    baht, satang = divmod(int(Digits.of(number).scaled(2).rounded(0).plain()), 100)
    if not baht and not satang:
        return _DIGITS[0] + _BAHT + _EXACTLY
    words = (_spelled(baht) + _BAHT if baht else "") + (_spelled(satang) + _SATANG if satang else _EXACTLY)
    return _MINUS + words if number < 0 else words
