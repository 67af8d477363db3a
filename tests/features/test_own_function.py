import pytest

from outsample import InputError, Study
from outsample.features import Python, Returns


def test_a_bare_function_is_a_feature():
    def spread(bars):
        return bars["high"] - bars["low"]

    assert Study(features=[spread, Returns()]).features == (Python(function=spread), Returns())


def test_a_missing_file_is_told_from_a_missing_import(tmp_path):
    feature = Python(function="unwritten:spread", folder=tmp_path)
    with pytest.raises(InputError, match=r"unwritten\.py: there is no such file.*Define 'spread'"):
        feature.load()
    (tmp_path / "unwritten.py").write_text("import uninstalled")
    with pytest.raises(InputError, match="No module named 'uninstalled'"):
        feature.load()
