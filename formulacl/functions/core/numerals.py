"""Numbers to text and back, as Excel does in the en-US locale."""

from __future__ import annotations

import re

_PLAIN = re.compile(r" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *", re.ASCII)


def parse_number(text: str, date1904: bool = False) -> float | None:
    return float(text) if _PLAIN.fullmatch(text) else None


def number_to_text(number: float) -> str:
    return f"{number:.15G}"
