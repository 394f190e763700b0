"""Threads, fork and spawn; a machine with no driver; and what a workbook cannot make the process do."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from books import ROOT
from children import PATIENCE, finish, linux_only, output_of, start
from packages import NAMESPACES, OFFICE, PACKAGE, parts_of, rows_of, zipped

import formulacl

POOLS = """
import json, multiprocessing, warnings
import formulacl
from formulacl.runtime import costs
from formulacl.runtime.opencl import ahead

def total(device, path={path!r}):
    costs.DEVICE_CELLS, costs.DRIVER, ahead.IS_POSSIBLE = -1, 0, False  # so that auto opens a device
    try:
        book = formulacl.load(path, device=device)
        book["Data!B1"] = "=A1*21"
        return book["Data!B1"]
    except formulacl.DeviceError as error:
        return "spawn" in str(error)

def inherited(_):
    book["Data!A1"] = 3
    return book["Data!B1"]

def in_pool(method, work, items):
    with multiprocessing.get_context(method).Pool(2) as pool:
        return pool.map_async(work, items, 1).get({patience})

if __name__ == "__main__":
    warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
    devices = ["host", "auto", "opencl"]
    found = [in_pool("fork", total, devices), total("opencl"), in_pool("fork", total, devices)]
    book = formulacl.load({path!r})
    book.calculate()
    found += [in_pool("fork", inherited, [0]), book["Data!B1"], in_pool("spawn", total, devices)]
    print(json.dumps(found))
"""
DRIVERLESS = """
import sys, pyopencl
from formulacl.cli import main
from formulacl.runtime import costs
from formulacl.runtime.opencl import ahead
costs.DRIVER, ahead.IS_POSSIBLE = 0, False
def none():
    raise pyopencl.LogicError("clGetPlatformIDs failed: PLATFORM_NOT_FOUND_KHR")
pyopencl.get_platforms = none
sys.exit(main())
"""
AUDITED = """
import json, sys
import formulacl
from formulacl.runtime import costs
costs.USUAL, costs.LAUNCH = costs.FORCED, 0
events = []
def listen(event, arguments):
    if event.split(".")[0] in ("open", "compile", "socket", "subprocess", "os", "urllib", "ctypes"):
        events.append([event, repr(arguments)])
sys.addaudithook(listen)
book = formulacl.load(sys.argv[1], device="host")
found = book["Data!C1:K1"]
book.save(sys.argv[2])
seen = events[:]
book.device = "opencl"
print(json.dumps([seen, list(map(str, found[0])), str(book.explain(source=True).as_json()["sources"])]))
"""
SMALL = zipped(parts_of(rows_of(A1="<v>2</v>", B1="<f>A1*2</f>")))


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.xlsx").write_bytes(SMALL)
    return tmp_path / "small.xlsx"


@pytest.mark.parametrize("device", ["host", "opencl"])
def test_copies_and_loads_on_many_threads_agree_with_one(device, tmp_path):
    original = formulacl.load(ROOT / "samples/loan.xlsx", device=device)
    sheet = original.sheet_names[0]
    original[f"'{sheet}'!X1:X3000"] = '=IF(MOD(ROW(),$Y$1)=0,LEN("n"&ROW()),SQRT(ROW()))'
    original[f"'{sheet}'!Y1:Y2"] = 1
    original[f"'{sheet}'!Y3"] = "=SUM(X:X)"
    original.calculate()

    def work(number, book):
        book[f"'{sheet}'!Y1"] = number
        book.save(path := tmp_path / f"{number}.xlsx")
        return book[f"'{sheet}'!Y3"], formulacl.load(path, device=device)[f"'{sheet}'!Y3"]

    numbers = range(2, 10)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(lambda number: work(number, original.copy()), numbers, timeout=PATIENCE))
    finally:
        sys.setswitchinterval(interval)
    for number, results in zip(numbers, found, strict=True):
        expected = sum(row**0.5 if row % number else len(f"n{row}") for row in range(1, 3001))
        assert results == pytest.approx((expected, expected), rel=1e-12)


@linux_only
def test_fork_before_and_after_a_device_was_used_and_spawn(small, each_device):
    script = small.with_name("pools.py")
    script.write_text(POOLS.format(path=str(small), patience=PATIENCE))
    out = output_of("import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')", script)
    # True stands for the DeviceError that says what to do.
    assert json.loads(out) == [[42, 42, 42], 42, [42, 42, True], [6], 4, [42, 42, 42]]


def test_with_no_driver_a_large_workbook_says_so_once_and_a_small_one_never(small):
    long = ["--set", "Data!C1:C600000==$A$1*2", "--set", "Data!D1==SUM(C:C)", "--get", "Data!D1", "--json"]
    status, out, err = finish(start(DRIVERLESS, "eval", small, *long))
    assert (status, json.loads(out)["values"], json.loads(out)["device"]) == (0, {"Data!D1": 2_400_000}, None)
    assert err.count("\n") == 1 and "no OpenCL device" in err
    assert finish(start(DRIVERLESS, "eval", small))[::2] == (0, "")


def test_a_workbook_reaches_no_source_code_file_socket_or_command(tmp_path):
    """Every text that the workbook chooses holds the word `canary`."""
    other = tmp_path / "canary.xlsx"
    other.write_bytes(zipped(parts_of(rows_of(A1="<v>99</v>"))))
    formulas = {
        "C": 'IF(A{0}="canary"")*/\n#",1,canary_name)+LET(canary_x,B{0},canary_x*2)',
        "D": 'COUNTIF($A$1:$A$40,"canary*")+MATCH("canary",$A$1:$A$40,0)*B{0}',
        "E": "[1]canary!A1+B{0}",
        "F": f"INDIRECT(\"'{other.parent}/[{other.name}]Data'!A1\")",
        "G": f'HYPERLINK("{other.as_uri()}","link")',
        "H": f'WEBSERVICE("{other.as_uri()}")',
        "I": "canary|'canary'!A1",
        "J": 'CALL("canary","canary","J")',
        "K": 'CONVERT(B{0},"canary","m")',
    }
    cells = {}
    for row in range(1, 41):
        cells |= {f"A{row}": ('t="str"', "<v>canary</v>"), f"B{row}": f"<v>{row}</v>"}
        cells |= {f"{letter}{row}": f"<f>{text.format(row)}</f>" for letter, text in formulas.items()}
    parts = parts_of(
        rows_of(**cells),
        workbook='<externalReferences><externalReference r:id="externalLink"/></externalReferences>'
        '<definedNames><definedName name="canary_name">Data!$B$3</definedName></definedNames>',
        externalLink=f'<externalLink {NAMESPACES}><externalBook r:id="book"><sheetNames>'
        '<sheetName val="canary"/></sheetNames><sheetDataSet><sheetData sheetId="0"><row r="1">'
        '<cell r="A1"><v>5</v></cell></row></sheetData></sheetDataSet></externalBook></externalLink>',
    )
    parts["xl/_rels/externalLink.xml.rels"] = (
        f'<Relationships xmlns="{PACKAGE}/relationships"><Relationship Id="book" TargetMode="External" '
        f'Type="{OFFICE}/externalLinkPath" Target="{other.as_uri()}"/></Relationships>'
    )
    source, result = tmp_path / "book.xlsx", tmp_path / "result.xlsx"
    source.write_bytes(zipped(parts))
    events, values, kernels = json.loads(output_of(AUDITED, source, result))
    assert values == ["5.0", "41.0", "6.0", "#REF!", "link", "#NAME?", "#NAME?", "#NAME?", "#N/A"]
    assert any(event == "open" and source.name in text for event, text in events)
    assert [entry for entry in events if "canary" in entry[1]] == []
    assert {event for event, _ in events} <= {
        "open",
        "compile",
        "os.listdir",
        "os.scandir",
        "os.link",
        "os.rename",
    }
    assert "kernel" in kernels and "canary" not in kernels
