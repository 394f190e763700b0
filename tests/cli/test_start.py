"""What a small run imports, which is most of its time."""

import os
import py_compile
import sys

import pytest
from children import output_of
from packages import parts_of, rows_of, zipped

from formulacl.cli import importing

RUN = "import sys; from formulacl.cli import main; main(); print(*sys.modules)"
PLUGIN = "import formulacl\n@formulacl.function\ndef twice(x: float) -> float:\n    return 2 * x\n"
FORMULAS = ["SUM(A1:A2)", "IF(A1=2,ROUND(A1/3,1),0)", "VLOOKUP(2,A1:A2,1,0)", 'TEXT(DATE(2024,A1,1),"mmm")']
HEAVY = "babel concurrent dataclasses decimal json lxml openpyxl pandas pyopencl regex subprocess tempfile"
UNCALLED = "distributions engineering finance regression statistics"
LATER = "audit compiler.ir frames model runtime.opencl structure"
MOST_MODULES = 210  # of formulacl's own. Each takes about 0.3% of the time of importing NumPy.


@pytest.mark.parametrize("with_plugin", [False, True])
def test_a_small_run_imports_only_what_it_needs(with_plugin, tmp_path, monkeypatch):
    monkeypatch.setenv("FORMULACL_DISABLE_PLUGINS", "*")
    cells = {f"{letter}1": f"<f>{text}</f>" for letter, text in zip("BCDE", FORMULAS, strict=True)}
    (book := tmp_path / "book.xlsx").write_bytes(zipped(parts_of(rows_of(A1="<v>2</v>", **cells))))
    (plugin := tmp_path / "mine.py").write_text(PLUGIN)
    out = output_of(RUN, "eval", book, "-o", tmp_path / "out.xlsx", *["--plugin", plugin] * with_plugin)
    inevitable = set(output_of("import sys, numpy; print(*sys.modules)").split())
    imported = set(out.splitlines()[-1].split()) - inevitable
    unwanted = {*HEAVY.split(), *(f"formulacl.{name}" for name in LATER.split())}
    unwanted |= {f"formulacl.functions.{name}" for name in UNCALLED.split()}
    assert "Calculated 4 formula cells" in out
    assert imported & unwanted == set()
    assert ("pluggy" in imported) == with_plugin
    assert sum(name.startswith("formulacl.") for name in imported) <= MOST_MODULES


def test_bytecode_is_taken_only_while_it_matches_its_source(tmp_path, monkeypatch):
    def found(folder=tmp_path):
        return importing.Finder().find_spec("formulacl.extra", [str(folder)])

    def compiled(text):
        source.write_text(text)
        py_compile.compile(str(source), invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)

    monkeypatch.setattr(sys, "pycache_prefix", None)
    source = tmp_path / "extra.py"
    assert found() is None
    compiled("answer = 1")
    module = type(sys)("extra")
    found().loader.exec_module(module)
    assert (module.answer, found().origin) == (1, str(source))
    source.write_text("answer = 22")
    assert found() is None
    compiled("answer = 3")
    os.utime(source, (0, 0))
    assert found() is None
