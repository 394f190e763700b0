"""The tokenizer against the standard XML parser, on random sheets in random spellings and chunks."""

import random
from xml.etree import ElementTree

import pytest
from packages import SHEET, parts_of, read, saved, unzipped, values_of

from formulacl.sheet.address import cell_name
from formulacl.xlsx import archive

PIECES = ["a", " ", "é", "😀", "&amp;", "&lt;", ">", "&#65;", "&#xE9;", "\r\n", "\r", "&#13;", "'", '"', "_"]
PIECES += ["<![CDATA[<c>&amp;]]]>", "<!-- </v> -->", "<?note <v>?>"]


class Speller:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.prefix = self.chance.choice(["", "", "x:"])
        self.oddness = self.chance.choice([0.02, 0.5])

    def oddly(self, usual, *others):
        return self.chance.choice(others) if self.chance.random() < self.oddness else usual

    def element(self, name, content="", **attributes):
        items = self.oddly([*attributes.items()], [("note", "a/>b"), *reversed(attributes.items())])
        tag = name = self.prefix + name
        for key, value in items:
            quote = self.oddly('"', "'")
            tag += self.oddly(" ", "\n\t") + key + self.oddly("=", " = ") + f"{quote}{value}{quote}"
        tag += self.oddly("", " ")
        if not content and self.oddly(True, False):
            return f"<{tag}/>"
        return f"<{tag}>{content}</{name}{self.oddly('', ' ')}>"

    def between(self, elements):
        return "".join(element + self.oddly("", "\n  ", "<!-- <row> -->") for element in elements)

    def text(self):
        return "".join(self.chance.choices(PIECES, k=self.chance.randrange(12)))

    def cell(self, address):
        formula = self.element("f", "1+2") if self.chance.random() < 0.4 else ""
        kind = self.chance.choice(["n", "str", "inlineStr"])
        if kind == "inlineStr":
            runs = [self.element("r", self.element("t", self.text())) for _ in range(2)]
            return self.element("c", self.element("is", self.between(runs)), r=address, t=kind)
        value = (
            self.text() if kind == "str" else repr(self.chance.gauss() * 10 ** self.chance.randint(-300, 300))
        )
        return self.element("c", self.between([formula, self.element("v", value)]), r=address, s=1, t=kind)

    def some(self, most):
        return sorted(self.chance.sample(range(most), self.chance.randrange(7)))

    def sheet(self):
        rows = [
            self.element("row", self.between(self.cell(cell_name(row, c)) for c in self.some(60)), r=row + 1)
            for row in self.some(200)
        ]
        data = self.element("sheetData", self.between(rows))
        return '<?xml version="1.0"?>' + self.element("worksheet", data, **{"xmlns:x": "urn:x"})


def standard_values(xml):
    values = {}
    for cell in ElementTree.fromstring(xml).iterfind(".//{*}c"):
        text = "".join(node.text or "" for node in cell.findall("{*}v") + cell.findall(".//{*}t"))
        values[cell.get("r")] = float(text) if cell.get("t", "n") == "n" else text
    return values


@pytest.mark.parametrize("seed", range(60))
def test_agrees_with_the_standard_parser(seed, monkeypatch):
    xml = Speller(seed).sheet().encode()
    monkeypatch.setattr(archive, "CHUNK_BYTES", [4, 14, 100, 1 << 20][seed % 4])
    monkeypatch.setattr(archive.Archive, "is_large", lambda *_: seed % 8 == 2)
    book = read({**parts_of(), SHEET: xml})
    assert values_of(book) == standard_values(xml)
    assert standard_values(unzipped(saved(book))[SHEET]) == standard_values(xml)
