"""Holds a saved package to the rules whose breach makes Excel offer to repair a file.

It uses the standard library alone, and nothing of the reader or the writer.
"""

import io
import math
import posixpath
import re
import struct
import zipfile
from xml.etree import ElementTree

ERRORS = {"#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A"}
METADATA_ORDER = ["metadataTypes", "futureMetadata", "cellMetadata", "valueMetadata"]


def check_structure(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    assert len(set(names)) == len(names), "a part is stored twice"
    assert archive.testzip() is None
    assert b"PK\6\6" not in data[-200:], "needless ZIP64 directory"
    for entry in archive.infolist():
        assert struct.unpack_from("<H", data, entry.header_offset + 4)[0] < 45, "needless ZIP64 header"
    trees = {name: _parse(archive.read(name)) for name in names if name.endswith((".xml", ".rels"))}
    for override in trees["[Content_Types].xml"].iterfind("{*}Override"):
        assert override.get("PartName")[1:] in names, "a content type without its part"
    related = _related(trees, "xl/workbook.xml")
    by_kind = {kind: trees.get(part) for kind, part in related.values()}
    strings = [_text(item) for item in by_kind.get("sharedStrings", ())]
    formulas = set()
    for sheet in trees["xl/workbook.xml"].iterfind("{*}sheets/{*}sheet"):
        kind, part = related[next(value for key, value in sheet.items() if key.endswith("}id"))]
        if kind == "worksheet":
            cells = _check_sheet(trees[part], strings, by_kind.get("sheetMetadata"))
            formulas |= {
                (sheet.get("sheetId"), place) for place in cells if cells[place].find("{*}f") is not None
            }
            for kind, table in _related(trees, part).values():
                if kind == "table":
                    _check_table(trees[table], cells, strings)
    sheet_id = None
    for entry in by_kind.get("calcChain", ()):
        sheet_id = entry.get("i", sheet_id)
        assert (sheet_id, _place(entry.get("r"))) in formulas, "calcChain names a cell without a formula"


def _parse(xml):
    for prefixes in re.findall(rb':Ignorable="([^"]*)"', xml):
        assert all(b"xmlns:%s=" % prefix in xml for prefix in prefixes.split()), "an ignorable prefix is lost"
    return ElementTree.fromstring(xml)


def _related(trees, part):
    folder, name = posixpath.split(part)
    found = {}
    for item in trees.get(f"{folder}/_rels/{name}.rels", ()):
        assert item.get("Id") not in found, "a relationship's id is used twice"
        target = posixpath.normpath(posixpath.join("/", folder, item.get("Target")))[1:]
        kind = item.get("Type").rpartition("/")[2]
        assert target in trees or kind not in ("calcChain", "sheetMetadata"), (
            "a relationship without its part"
        )
        found[item.get("Id")] = kind, target
    return found


def _place(address):
    letters = address.rstrip("0123456789")
    return int(address[len(letters) :]), sum((ord(c) - 64) * 26**i for i, c in enumerate(reversed(letters)))


def _area(ref):
    (top, left), (bottom, right) = _place(ref.split(":")[0]), _place(ref.split(":")[-1])
    return range(top, bottom + 1), range(left, right + 1)


def _text(item):
    text = "".join(run.text or "" for run in item.findall("{*}t") + item.findall("{*}r/{*}t"))
    return re.sub(r"_x([0-9A-Fa-f]{4})_", lambda match: chr(int(match[1], 16)), text)


def _check_sheet(sheet, strings, metadata):
    cells, row_number, masters, sharers, arrays = {}, 0, set(), set(), []
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        previous, row_number, column = row_number, int(row.get("r", row_number + 1)), 0
        assert row_number > previous, "rows are out of order"
        for cell in row.iterfind("{*}c"):
            place = _place(cell.get("r")) if cell.get("r") else (row_number, column + 1)
            assert place[0] == row_number and place[1] > column, "cells are out of order"
            column, cells[place] = place[1], cell
            _check_value(cell, strings)
            formula = cell.find("{*}f")
            kind = None if formula is None else formula.get("t")
            if kind == "shared":
                (masters if formula.text else sharers).add(formula.get("si"))
            if kind == "array":
                arrays.append((place, *_area(formula.get("ref"))))
            if cell.get("cm"):
                assert kind == "array", "cm without an array formula"
                _check_spill_metadata(metadata, int(cell.get("cm")))
    assert sharers <= masters, "a shared formula has lost its text"
    for anchor, rows, columns in arrays:
        assert anchor == (rows[0], columns[0]), "an array formula is not in its first cell"
        inside = {(row, column) for row in rows for column in columns} - {anchor}
        assert not any(cells[place].findtext("{*}f") for place in inside if place in cells), (
            "formula in an array"
        )
    return cells


def _check_value(cell, strings):
    kind, value = cell.get("t", "n"), cell.findtext("{*}v")
    assert not cell.get("vm") or value == "#VALUE!", "a stale vm"
    if kind == "inlineStr":
        assert cell.find("{*}f") is None, "a formula's text result is inline"
    elif kind == "str":
        assert value is not None, "text without <v>"
    elif value and kind == "n":
        assert math.isfinite(float(value)), "a number is not finite"
    elif value and kind == "s":
        assert int(value) < len(strings)
    elif value and kind != "d":
        assert value in {"b": ("0", "1"), "e": ERRORS}[kind], "a value does not fit its type"


def _check_spill_metadata(metadata, number):
    assert metadata is not None, "a spill without metadata.xml"
    order = [METADATA_ORDER.index(section.tag.rpartition("}")[2]) for section in metadata]
    assert order == sorted(order), "metadata is out of order"
    assert all(int(section.get("count")) == len(section) for section in metadata)
    record = metadata.findall("{*}cellMetadata/{*}bk")[number - 1].find("{*}rc")
    assert metadata.find("{*}metadataTypes")[int(record.get("t")) - 1].get("name") == "XLDAPR"
    block = metadata.find("{*}futureMetadata[@name='XLDAPR']")[int(record.get("v"))]
    assert block.find(".//{*}dynamicArrayProperties").get("fDynamic") == "1"


def _check_table(table, cells, strings):
    rows, columns = _area(table.get("ref"))
    listing = table.find("{*}tableColumns")
    assert len(listing) == len(columns) == int(listing.get("count")), (
        "a table's ref disagrees with its columns"
    )
    if (found := table.find("{*}autoFilter")) is not None:
        assert _area(found.get("ref")) == (rows[: len(rows) - int(table.get("totalsRowCount", 0))], columns)
    for column, entry in zip(columns, listing, strict=True):
        cell = cells.get((rows[0], column))
        if table.get("headerRowCount") != "0" and cell is not None and cell.get("t") == "inlineStr":
            assert _text(cell.find("{*}is")) == entry.get("name"), "a heading differs from its column's name"
