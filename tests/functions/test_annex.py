"""Functions that read the file beyond its cells: pivot tables, phonetic guides, and who saved it."""

import pytest
from packages import MAIN, parts_of, relationships, rows_of, zipped

import formulacl
from formulacl import CellError

CACHE = f"""<pivotCacheDefinition xmlns="{MAIN}"><cacheFields>
<cacheField name="Region"><sharedItems><s v="West"/><s v="East"/><m/></sharedItems></cacheField>
<cacheField name="Day"><sharedItems><d v="2020-01-01T00:00:00"/><d v="2020-02-01T00:00:00"/></sharedItems>
</cacheField>
<cacheField name="Year"><sharedItems><n v="2020"/><n v="2021"/></sharedItems></cacheField>
<cacheField name="Sales"><sharedItems/></cacheField>
<cacheField name="Months"><fieldGroup base="1"><rangePr groupBy="months"/><groupItems>
<s v="&lt;1/1/2020"/><s v="Jan"/><s v="Feb"/><s v="&gt;2/2/2020"/></groupItems></fieldGroup></cacheField>
</cacheFields></pivotCacheDefinition>"""

# In compact form, with Year filtered to 2021. Each month has a column for each of the two value fields.
#            Jan      Feb      Total
#            sum  n   sum  n   sum  n
# East        1   1    2   1    3   2
#   1 Jan     1   1             1   1
#   1 Feb              2   1    2   1
# Occident                                (West, renamed, with its subtotal below)
#   1 Feb              4   2    4   2
#   Total              4   2    4   2
# Total       1   1    6   3    7   4
TOTALS = [
    [1, 1, 2, 1, 3, 2],
    [1, 1, None, None, 1, 1],
    [None, None, 2, 1, 2, 1],
    [None] * 6,
    [None, None, 4, 2, 4, 2],
    [None, None, 4, 2, 4, 2],
    [1, 1, 6, 3, 7, 4],
]
PIVOT = f"""<pivotTableDefinition xmlns="{MAIN}">
<location ref="A3:G12" firstHeaderRow="1" firstDataRow="3" firstDataCol="1" rowPageCount="1"/><pivotFields>
<pivotField><items><item x="1"/><item x="0" n="Occident"/><item x="2"/><item t="default"/></items>
</pivotField>
<pivotField><items><item x="0"/><item x="1"/></items></pivotField>
<pivotField><items><item x="0"/><item x="1"/></items></pivotField>
<pivotField/><pivotField><items><item x="0"/><item x="1"/><item x="2"/><item x="3"/></items></pivotField>
</pivotFields><rowFields><field x="0"/><field x="1"/></rowFields><rowItems>
<i><x/></i><i r="1"><x/></i><i r="1"><x v="1"/></i>
<i><x v="1"/></i><i r="1"><x v="1"/></i><i t="default"><x v="1"/></i><i t="grand"><x/></i>
</rowItems><colFields><field x="4"/><field x="-2"/></colFields><colItems>
<i><x v="1"/><x/></i><i r="1" i="1"><x v="1"/></i><i><x v="2"/><x/></i><i r="1" i="1"><x v="1"/></i>
<i t="grand"><x/></i><i t="grand" i="1"><x/></i>
</colItems><pageFields><pageField fld="2" item="1"/></pageFields>
<dataFields><dataField name="Sum of Sales" fld="3"/><dataField name="Orders" fld="3"/></dataFields>
</pivotTableDefinition>"""


def result(parts, formula):
    book = formulacl.load(zipped(parts), device="host", strict=True)
    book["Data!Z1"] = formula
    return book["Data!Z1"]


def pivot_parts(pivot=PIVOT):
    cells = {
        f"{column}{row}": f"<v>{total}</v>"
        for row, totals in enumerate(TOTALS, 6)
        for column, total in zip("BCDEFG", totals, strict=True)
        if total
    }
    return parts_of(rows_of(**cells)) | {
        "xl/worksheets/_rels/sheet1.xml.rels": relationships({"pivotTable": "../pivot.xml"}),
        "xl/pivot.xml": pivot,
        "xl/_rels/pivot.xml.rels": relationships({"pivotCacheDefinition": "cache.xml"}),
        "xl/cache.xml": CACHE,
    }


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('"Sales",A3', 7),
        ('"sum of sales",B1', 7),
        ('"Orders",A1:Z50', 4),
        ('"Sales",A3,"Region","east"', 3),
        ('"Orders",A3,"Region","Occident"', 2),
        ('"Sales",A3,"Day",DATE(2020,2,1),"Region","West"', 4),
        ('"Sales",A3,"Region","East","Day","2/1/2020","Months",2', 2),
        ('"Orders",A3,"Months","Feb"', 3),
        ('"Sales",A3,"Year",2021', 7),
        ('"Sales",A3,"Region","West","Months",1', 0),
        ('"Sales",A3,"Day",43831', 1),
        ('"Sales",A3,"Day",43862', CellError.REF),
        ('"Sales",A3,"Year",2020', CellError.REF),
        ('"Sales",A3,"Region","North"', CellError.REF),
        ('"Sales",A3,"Region",', CellError.REF),
        ('"Sales",A3,"Region","East","Region","West"', CellError.REF),
        ('"Sales",A3,"Colour","Red"', CellError.REF),
        ('"Costs",A3', CellError.REF),
        ('"Sales",H3', CellError.REF),
        ('"Sales",A3,"Region",NA()', CellError.NA),
    ],
)
def test_getpivotdata(arguments, expected):
    assert result(pivot_parts(), f"=GETPIVOTDATA({arguments})") == expected


def test_a_group_without_a_subtotal_has_none_to_get():
    parts = pivot_parts(PIVOT.replace('<i t="default"><x v="1"/></i>', '<i t="blank"><x v="1"/></i>'))
    assert result(parts, '=GETPIVOTDATA("Sales",A3,"Region","West")') == CellError.REF


def test_a_damaged_pivot_table_is_named():
    with pytest.raises(formulacl.FormulaclError, match=r"xl/pivot\.xml.*lacks"):
        result(pivot_parts(PIVOT.replace('fld="3"', 'fld="9"')), '=GETPIVOTDATA("Sales",A3)')


def test_phonetic():
    guided = '<si><t>東京へ</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh>{}</si>'
    strings = (
        guided.format("") + guided.format('<phoneticPr fontId="1" type="Hiragana"/>') + "<si><t>a</t></si>"
    )
    cells = {f"A{number + 1}": ('t="s"', f"<v>{number}</v>") for number in range(3)}
    parts = parts_of(rows_of(**cells, A4="<v>5</v>", A5='<f>"b"</f>'), strings=strings)
    assert result(parts, "=PHONETIC(A1)") == "トウキョウヘ"
    assert result(parts, "=PHONETIC(A2:A6)") == "とうきょうへa"


@pytest.mark.parametrize(
    ("application", "expected"),
    [("Microsoft Excel", "pcdos ‚ 233 63"), ("Microsoft Macintosh Excel", "mac Ç 142 95")],
)
def test_characters_follow_the_computer_that_saved_the_file(application, expected):
    parts = parts_of() | {
        "docProps/app.xml": f"<Properties><Application>{application}</Application></Properties>"
    }
    assert result(parts, '=TEXTJOIN(" ",,INFO("system"),CHAR(130),CODE("é"),CODE("あ"))') == expected


def test_info():
    manual = parts_of(workbook='<calcPr calcMode="manual"/>')
    assert result(manual, '=INFO("recalc")&INFO("NumFile")') == "Manual1"
    assert result(manual, '=INFO("memavail")') == CellError.NA
    assert result(manual, '=INFO("colour")') == CellError.VALUE


@pytest.mark.parametrize("formula", ['=INFO("directory")', '=GETPIVOTDATA(A3,"Sales East")'])
def test_what_cannot_be_known_is_unsupported(formula):
    with pytest.raises(formulacl.UnsupportedError):
        result(pivot_parts(), formula)
