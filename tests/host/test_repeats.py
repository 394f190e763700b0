from support import engine_of, values

from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Formula, Group, Kind


def summaries(template):
    engine = engine_of({"A1": [1, True, "1", 1, True], "B1": [10, 20, 30, 40, 50]})
    engine.book.sheets[0].add_groups(
        Group(Rect.cell(row, 2), Formula(template.format(row + 1), row, 2), Kind.ARRAY) for row in range(5)
    )
    engine.calculate()
    return engine


def test_copies_share_answers_only_for_identical_values_and_unchanged_ranges():
    engine = summaries("SUM(IF($A$1:$A$5=A{},$B$1:$B$5))")
    assert values(engine, "C1:C5") == [50, 70, 30, 50, 70]
    engine.set_values(0, Rect.parse("B4"), engine.book.strings.box(0.0))
    engine.calculate()
    assert values(engine, "C1:C5") == [10, 70, 30, 10, 70]


def test_what_depends_on_its_own_place_is_not_shared():
    assert values(summaries("SUM($B$1:$B$5*ROW())"), "C1:C2") == [150, 300]
    assert values(summaries("SUM($B$1*B$1:B{})"), "C1:C2") == [100, 300]
