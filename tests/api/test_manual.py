import doctest

from books import ROOT, copy_samples


def test_the_examples_in_the_manual(tmp_path, monkeypatch):
    copy_samples(tmp_path)
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False, encoding="utf-8")
    assert result.attempted > 20
    assert result.failed == 0
