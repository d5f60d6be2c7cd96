"""Excel refuses a workbook in which a sheet's name passes 31 UTF-16 units, or repeats another's."""

import openpyxl
import pandas as pd
import pytest
from helpers import BASE_X, BASE_Y

import regfuncs


@pytest.mark.parametrize("start", ["Northern district number ", "📈" * 9])
def test_ten_labels_that_begin_alike_get_legal_names(tmp_path, start):
    data = pd.DataFrame({"y": BASE_Y * 10, "x": BASE_X * 10, "g": [f"{start}{row // 4}" for row in range(40)]})
    names = openpyxl.load_workbook(regfuncs.write_report(tmp_path / "a.xlsx", "y", "x", data=data, by="g")).sheetnames
    assert [name for name in names if len(name.encode("utf-16-le")) > 2 * 31] == []
    assert len({name.casefold() for name in names if name.endswith(" Chart data")}) == 10
