"""Moves, and how references follow them. Formulas and every part of the file ask the same move."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from formulacl.formula.text import shifted
from formulacl.formula.tokens import END, Token, read_area, read_sheets, tokenize
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book, DefinedName, Table
from formulacl.sheet.groups import Formula, Group
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK


class Move:
    """A change to one sheet. This one moves nothing.

    `home` is the name of the sheet on which a text lies, if it lies on one.
    """

    def __init__(self, sheet: str) -> None:
        self.sheet, self._key = sheet, sheet.casefold()
        self._spelled = self._key.replace("'", "''")

    def is_on(self, home: str | None) -> bool:
        return home is not None and home.casefold() == self._key

    def may_change(self, text: str, home: str | None) -> bool:
        return self.is_on(home) or self._spelled in text.casefold()

    def followed(self, text: str, home: str | None, relative_too: bool = True) -> str:
        """A formula afterwards. In a defined name, a relative row or column means no place, and stays."""
        if not self.may_change(text, home):
            return text
        tokens, pieces = tokenize(text), []
        for token, following in pairwise([*tokens, END]):
            new = self._token(token, following, home, relative_too)
            pieces.append("".join(token) if new is None else token[0] + new)
        return "".join(pieces)

    def series(self, text: str) -> str:
        """The points of a chart."""
        return self.followed(text, None)

    def cells(self, rect: Rect) -> Rect | None:
        """Where these cells of the sheet are afterwards, if any are left."""
        return rect

    def covering(self, rect: Rect) -> Rect | None:
        """The same for the extent of a format, which new neighbours take on."""
        return self.cells(rect)

    def filled(self, formulas: Sequence[Formula], rect: Rect, home: str) -> list[tuple[Rect, list[str]]]:
        """Cuts cells that these formulas fill into pieces that follow alike.

        Gives each piece where it was, and the texts that its first cell has afterwards.
        """
        return [(rect, [self.followed(shifted(each, *rect.first), home) for each in formulas])]

    def rewritten(self, group: Group, home: str) -> list[Group] | None:
        """The group with its new texts, in pieces that lie where they were. None if no text changes."""
        if not self.may_change(group.formula.text, home):
            return None
        rect = group.rect if group.kind.is_filled else Rect.cell(*group.rect.first)
        pieces = self.filled([group.formula], rect, home)
        if all(text == shifted(group.formula, *piece[:2]) for piece, (text,) in pieces):
            return None
        return [
            group._replace(
                rect=piece if group.kind.is_filled else group.rect, formula=Formula(text, *piece[:2])
            )
            for piece, (text,) in pieces
        ]

    def names(self, book: Book) -> dict[tuple[int | None, str], DefinedName]:
        """The defined names afterwards. Excel's own, such as a print area, go when their cells do."""
        names = {key: name._replace(text=self._name(name, book)) for key, name in book.names.items()}
        return {
            key: name
            for key, name in names.items()
            if name == book.names[key] or not name.name.startswith("_xlnm.") or "$" in name.text
        }

    def _name(self, name: DefinedName, book: Book) -> str:
        home = None if name.sheet is None else book.sheets[name.sheet].name
        return self.followed(name.text, home, relative_too=False)

    def _token(self, token: Token, following: Token, home: str | None, relative_too: bool) -> str | None:
        """Its new text, without the space before it. None leaves it as it is."""
        prefix, area = token[2:4]
        return prefix + self._area(area, relative_too) if area and self._names_sheet(prefix, home) else None

    def _names_sheet(self, prefix: str, home: str | None) -> bool:
        if not prefix:
            return self.is_on(home)
        first, last = read_sheets(prefix)
        return self.is_on(first) and (last is None or self.is_on(last))

    def _area(self, area: str, relative_too: bool) -> str:
        return area


class Growth(Move):
    """The bottom of a table moves, with its totals row. Cells under it stay."""

    def __init__(self, sheet: Sheet, table: Table, rows: int) -> None:
        """The table is as it was. `rows` is negative if it shrinks."""
        super().__init__(sheet.name)
        self.table, self.rows, self._cells = table, rows, sheet

    def series(self, text: str) -> str:
        """One cell stands for the column of a table that had one row."""
        if self.table.body.height == 1:
            row = self.table.body.bottom
            text = re.sub(rf"!(\$?[A-Z]+\$?{row})$", r"!\1:\1", original := text)
            return followed if (followed := super().series(text)) != text else original
        return super().series(text)

    def cells(self, rect: Rect) -> Rect | None:
        whole, body = self.table.rect, self.table.body
        if rect.left < whole.left or rect.right > whole.right or rect.bottom > whole.bottom:
            return rect
        if rect.top >= body.bottom:
            return rect._replace(top=rect.top + self.rows, bottom=rect.bottom + self.rows)
        if rect.bottom > body.bottom or (rect.top <= body.top and body.bottom == rect.bottom > rect.top + 1):
            bottom = rect.bottom + self.rows
            return rect._replace(top=min(rect.top, body.bottom + self.rows), bottom=bottom)
        bottom = min(rect.bottom, body.bottom + self.rows)
        return rect._replace(bottom=bottom) if rect.top < bottom else None

    def covering(self, rect: Rect) -> Rect | None:
        """Whatever reaches over the last row reaches the new ones."""
        whole, body = self.table.rect, self.table.body
        if not rect.overlap(body._replace(top=body.bottom - 1)):
            return self.cells(rect)
        bottom = min(rect.bottom, whole.bottom) + self.rows
        if self.rows < 0:
            beside = [part for part in rect.without(whole) if part.left != max(whole.left, rect.left)]
            lost = [part._replace(top=max(part.top, bottom)) for part in beside]
            if any((self._cells.read(self._cells.used_part(part)) != BLANK).any() for part in lost):
                return rect
        if rect.bottom > whole.bottom:
            bottom = max(bottom, rect.bottom)
        return rect._replace(bottom=bottom) if rect.top < bottom else None

    def filled(self, formulas: Sequence[Formula], rect: Rect, home: str) -> list[tuple[Rect, list[str]]]:
        """A relative row of a formula that is filled down means another row in each cell, and stays."""
        in_body = bool(self.is_on(home) and rect.overlap(self.table.body))
        totals = set() if in_body else {row for each in formulas for row in self._reading_totals(each, home)}
        edges = {row + step for row in totals for step in (0, 1) if rect.top <= row < rect.bottom}
        pieces = []
        for top, bottom in pairwise(sorted({rect.top, rect.bottom, *edges})):
            places = (rect.height == 1 and not in_body) or top in totals
            texts = [self.followed(shifted(each, top, rect.left), home, places) for each in formulas]
            pieces.append((rect._replace(top=top, bottom=bottom), texts))
        return pieces

    def _name(self, name: DefinedName, book: Book) -> str:
        if name.name.casefold() != "_xlnm.print_area" or name.sheet != self.table.sheet:
            return super()._name(name, book)
        return re.sub(r"(?<=!)\$[A-Z]+\$\d+:\$[A-Z]+\$\d+", self._print_area, name.text)

    def _print_area(self, area: re.Match[str]) -> str:
        old = Rect.parse(area[0])
        new = self.covering(old) or old
        return re.sub(r"([A-Z]+)(\d+)", r"$\1$\2", str(new))

    def _reading_totals(self, formula: Formula, home: str) -> Iterator[int]:
        """The rows in which a relative reference of the formula is to the totals row."""
        whole = self.table.rect
        if self.table.totals_rows and self.may_change(formula.text, home):
            for _, _, prefix, area, *_ in tokenize(formula.text):
                if area and self._names_sheet(prefix, home):
                    top, left, bottom, right, top_fixed, _, bottom_fixed, _ = read_area(area)
                    if (
                        top == bottom
                        and not (top_fixed or bottom_fixed)
                        and whole.left <= left <= right < whole.right
                    ):
                        yield formula.row + self.table.body.bottom - top

    def _area(self, area: str, relative_too: bool) -> str:
        """Like Excel, follow a range over all of a column's rows, and a cell of the totals row."""
        top, left, bottom, right, _, _, bottom_fixed, _ = read_area(area)
        whole, body = self.table.rect, self.table.body
        if left < whole.left or right >= whole.right or not (bottom_fixed or relative_too):
            return area
        if body.bottom <= top <= bottom < whole.bottom:
            rows = r"\d+"
        elif ":" in area and top <= body.top and body.bottom - 1 <= bottom < whole.bottom:
            rows = r"\d+$"
        else:
            return area
        return re.sub(rows, lambda row: str(int(row[0]) + self.rows), area)
