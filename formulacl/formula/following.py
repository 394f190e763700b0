"""References that follow a table when its bottom moves."""

from __future__ import annotations

import re
from typing import NamedTuple

from formulacl.formula.tokens import read_area, read_sheets, tokenize
from formulacl.sheet.book import Book, Table


class Growth(NamedTuple):
    book: Book
    table: Table  # as it was
    rows: int  # negative if it shrank
    lone_cells: bool = False  # whether one cell stands for the column of a table that had one row

    def followed(self, text: str, sheet: int | None, relative_too: bool = False) -> str:
        """The text of a formula that lies on this sheet."""
        pieces = []
        for token in tokenize(text):
            piece, (prefix, area) = "".join(token), token[2:4]
            if area and self._is_own_sheet(prefix, sheet):
                piece = piece.removesuffix(area) + self._moved(area, relative_too)
            pieces.append(piece)
        return "".join(pieces)

    def _is_own_sheet(self, prefix: str, sheet: int | None) -> bool:
        if not prefix:
            return sheet == self.table.sheet
        first, last = read_sheets(prefix)
        return last is None and self.book.find_sheet(first or "") is self.book.sheets[self.table.sheet]

    def _moved(self, area: str, relative_too: bool) -> str:
        """Like Excel, follow a range over all of a column's rows, and a cell of the totals row."""
        top, left, bottom, right, _, _, bottom_fixed, _ = read_area(area)
        whole, body = self.table.rect, self.table.body
        if left < whole.left or right >= whole.right or not (bottom_fixed or relative_too):
            return area
        if body.bottom <= top <= bottom < whole.bottom:
            rows = r"\d+"
        elif (
            (":" in area or self.lone_cells) and top <= body.top and body.bottom - 1 <= bottom < whole.bottom
        ):
            area, rows = area if ":" in area else f"{area}:{area}", r"\d+$"
        else:
            return area
        return re.sub(rows, lambda row: str(int(row[0]) + self.rows), area)
