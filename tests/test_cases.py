"""One table of cases through every front end."""

import openpyxl
import pytest
from cases import CASES
from front_ends import FRONT_ENDS
from helpers import close

import regfuncs


@pytest.mark.parametrize("front_end", FRONT_ENDS)
@pytest.mark.parametrize("name", CASES)
def test_front_end_gives_the_exact_answer(name, front_end):
    if (name, front_end) == ("64-bit x", "excel"):
        pytest.skip("a cell cannot hold a 64-bit integer")
    y, xs, expected, options = CASES[name]
    fit = FRONT_ENDS[front_end](y, xs, **options or {})
    for field, value in expected.items():
        assert fit[field] == (list(map(close, value)) if isinstance(value, list) else close(value)), field


@pytest.mark.parametrize("name", CASES)
def test_sql_and_python_agree_to_the_last_bit(name):
    y, xs, _, options = CASES[name]
    in_python, in_sql = (FRONT_ENDS[way](y, xs, **options or {}) for way in ("python", "sql"))
    assert list(in_python) == list(in_sql)
    assert in_python | {"model": None} == in_sql | {"model": None}


DEFINED_NAMES = {"slope": "slope", "intercept": "intercept", "r2": "r_squared", "n": "n"}
SUMMARY_CELLS = {
    "adj_r2": ("Adjusted R Square", 0),
    "sigma": ("Standard Error", 0),
    "df": ("Residual", 0),
    "f_stat": ("Regression", 3),
    "p_value": ("Regression", 4),
}


@pytest.mark.parametrize("name", CASES)
def test_the_report_shows_the_same_numbers(name, tmp_path):
    y, xs, expected, options = CASES[name]
    x = {f"x{number}": values for number, values in enumerate(xs, 1)}
    book = openpyxl.load_workbook(regfuncs.write_report(tmp_path / "case.xlsx", y, x, **options or {}), data_only=True)
    named = {
        key: book[sheet][cell].value
        for key, defined in book.defined_names.items()
        for sheet, cell in defined.destinations
    }
    rows = {row[0]: row[1:] for row in book["Summary"].iter_rows(values_only=True)}
    if expected.get("status") in ("too_few_rows", "out_of_range"):
        assert (named, any(str(label).startswith("There is no fit") for label in rows)) == ({}, True)
        return
    shown = {field: named[key] for field, key in DEFINED_NAMES.items() if field in expected} | {
        field: rows[label][column] for field, (label, column) in SUMMARY_CELLS.items() if field in expected
    }
    assert shown
    assert shown == {field: "n/a" if expected[field] is None else close(expected[field]) for field in shown}
