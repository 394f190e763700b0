"""Reads the phonetic guides that Japanese text keeps from when it was typed."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from formulacl.functions.text.characters import asc
from formulacl.sheet.address import Rect
from formulacl.xlsx.archive import Archive
from formulacl.xlsx.markup import parse_part, reading, unescape

_TO_KATAKANA = {point: point + 0x60 for point in range(0x3041, 0x3097)}
_TO_HIRAGANA = {katakana: hiragana for hiragana, katakana in _TO_KATAKANA.items()}


def read_phonetics(
    archive: Archive, sheet_part: str, strings_part: str | None
) -> dict[tuple[int, int], tuple[str, str]]:
    """By row and column, each shared text that has a guide, and how it reads."""
    if strings_part is None:
        return {}
    items = enumerate(parse_part(archive, strings_part).iterfind("si"))
    with reading(archive, strings_part):
        guided = {number: _with_reading(item) for number, item in items if item.find("rPh") is not None}
    if not guided:
        return {}
    readings, row = {}, -1
    lines = parse_part(archive, sheet_part).iterfind("sheetData/row")
    with reading(archive, sheet_part):
        for line in lines:
            row, column = int(line.get("r", row + 2)) - 1, -1
            for cell in line.iterfind("c"):
                column = Rect.parse(cell.attrib["r"]).left if "r" in cell.attrib else column + 1
                if cell.get("t") == "s" and (found := guided.get(int(cell.findtext("v") or -1))):
                    readings[row, column] = found
    return readings


def _with_reading(item: Element) -> tuple[str, str]:
    text = unescape("".join(run.text or "" for run in (*item.iterfind("t"), *item.iterfind("r/t"))))
    script = next((each.get("type") for each in item.iterfind("phoneticPr")), None) or "fullwidthKatakana"
    pieces, end = [], 0
    for guide in item.iterfind("rPh"):
        pieces += [text[end : int(guide.get("sb", "0"))], unescape(guide.findtext("t") or "")]
        end = int(guide.get("eb", "0"))
    sounds = "".join(pieces) + text[end:]
    if script != "noConversion":
        sounds = sounds.translate(_TO_HIRAGANA if script == "Hiragana" else _TO_KATAKANA)
    return text, asc(sounds) if script == "halfwidthKatakana" else sounds
