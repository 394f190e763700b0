"""The formulas of the sheet in which rows or columns are inserted or deleted."""

from __future__ import annotations

from formulacl.formula.shifting import Shift
from formulacl.formula.text import shifted
from formulacl.sheet.address import Rect, cell_name
from formulacl.sheet.groups import DataTable, Formula, Group, Kind
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK


def shifted_groups(sheet: Sheet, shift: Shift) -> tuple[list[Group], list[Rect]]:
    """Takes the groups off the sheet. Gives them as they are afterwards, and the cells whose text changes."""
    groups, rewritten = [], []
    for group in list(sheet.groups):
        sheet.remove_group(group)
        if group.kind is Kind.SPILL and shift.cuts(group.rect):  # it spills anew from its first cell
            sheet.write(group.rect, BLANK)
            sheet.edited.append(group.rect)
            group = group._replace(rect=Rect.cell(*group.rect.first))
        if group.data_table:
            groups += _data_table(group.rect, group.data_table, shift)
            continue
        cells = group.rect if group.kind.is_filled else Rect.cell(*group.rect.first)
        for piece, (text,) in shift.filled([group.formula], cells, sheet.name):
            old = piece if group.kind.is_filled else group.rect
            start, stop = shift.extent(old)
            step = shift.nearest(start) - start
            rect = shift.along(old, start + step, stop + step)
            groups.append(group._replace(rect=rect, formula=Formula(text, *rect.first)))
            if step or text != shifted(group.formula, *piece[:2]):
                rewritten.append(rect)
    return _joined(groups, shift), rewritten


def _data_table(rect: Rect, table: DataTable, shift: Shift) -> list[Group]:
    """One that loses an input loses both, as one that is read from a file does."""
    if (new := shift.cells(rect)) is None:
        return []
    first, second = (cell and (moved := shift.cells(Rect.cell(*cell))) and moved[:2] for cell in table)
    table = (
        DataTable(first, second)
        if (first, second).count(None) == table.count(None)
        else DataTable(None, None)
    )
    text = f"TABLE({','.join(cell_name(*cell) if cell else '' for cell in table)})"
    return [Group(new, Formula(text, *new[:2]), Kind.DATA_TABLE, table)]


def _joined(groups: list[Group], shift: Shift) -> list[Group]:
    """Pieces of a filled formula that follow on from each other again become one group."""
    done, open_ends = [], dict[Rect, Group]()
    for group in sorted(groups, key=lambda group: shift.extent(group.rect)):
        start, stop = shift.extent(group.rect)
        if before := open_ends.pop(shift.along(group.rect, start, start), None):
            if _continues(before, group):
                group = before._replace(rect=before.rect.hull(group.rect))
            else:
                done.append(before)
        open_ends[shift.along(group.rect, stop, stop)] = group
    return sorted([*done, *open_ends.values()], key=lambda group: group.rect)


def _continues(before: Group, group: Group) -> bool:
    return (
        before.kind.is_filled
        and (before.kind, before.dynamic) == (group.kind, group.dynamic)
        and before.rect.size + group.rect.size > 2  # comparing all one-off formulas would be slow
        and shifted(before.formula, *group.rect.first) == group.formula.text
    )


def fill_column(sheet: Sheet, column: Rect, band: Rect) -> None:
    """Gives the new rows of a table's calculated column the formula of a neighbour."""
    cells = column.overlap(band)
    # The first row may be an opening balance, and the row below now reads across the new ones.
    for row in (
        band.top - 1 if band.top - 1 > column.top else -1,
        band.bottom + 1,
        band.top - 1,
        band.bottom,
    ):
        group = sheet.groups.at(row, column.left)
        if cells and group and column.holds(row, column.left) and group.kind.is_filled:
            sheet.add_groups([group._replace(rect=cells)])
            sheet.edited.append(cells)
            return
