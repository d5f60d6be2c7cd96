"""The worksheet functions, through xlwings' Windows dispatch."""

import datetime as dt
import json
import re
from collections import Counter
from decimal import Decimal

import com_server
import numpy as np
import pytest
from front_ends import cells, excel_process, formula
from helpers import BASE_X, BASE_Y, close, digits
from hypothesis import given
from hypothesis import strategies as st
from macros import CVERR
from nist import NIST, read_nist

from regfuncs import excel

X, Y = cells(BASE_X), cells(BASE_Y)
COM_ERRORS = {error: code - 2146828288 for error, code in CVERR.items()}
RESIDUALS = [-0.3, -0.1, 1.1, -0.7]


def grid(result):
    """CallUDF gives one cell as a value, and one row as a flat list."""
    return [[result]] if not isinstance(result, list) else result if isinstance(result[0], list) else [result]


def headed(*columns):
    return [list(row) for row in zip(*[[name, *map(float, values)] for name, values in columns], strict=True)]


def excel_cases(reference):
    def cell(value):
        if isinstance(value, dict):
            return COM_ERRORS[value["error"]]
        return float(value) if type(value) is int else value

    for line in (reference / "excel" / "cases.jsonl").read_text().splitlines():
        case = json.loads(line)
        yield case, [argument and [list(map(cell, row)) for row in argument] for argument in case["args"]]


def agrees(ours, theirs):
    if isinstance(theirs, dict):
        return ours == theirs["error"]
    return not isinstance(ours, str) and ours == pytest.approx(theirs, rel=1e-9, abs=1e-9)


def known_difference(case, ours):
    """Which of the differences that docs/excel.md lists this is, if any."""
    inputs = [cell for argument in case["args"] if argument for row in argument for cell in row]
    if case["function"] in ("LINEST", "TREND") and case["excel"][0][0] == {"error": "#VALUE!"}:
        return "skips rows" if any(cell is None or isinstance(cell, str | dict | bool) for cell in inputs) else None
    if ours == [["#NULL!"]]:
        return "first error"
    if case["function"] == "FORECAST" and "29/02/1900" in case["args"][0][0]:
        return "date as text"
    is_constant = case["function"] == "LINEST" and ours[0] == case["excel"][0] and not any(ours[0][:-1])
    return "constant x" if is_constant else None


@pytest.mark.parametrize("as_ranges", [False, True])
def test_every_case_agrees_with_excels_cached_result(reference, as_ranges):
    found = Counter()
    for case, arguments in excel_cases(reference):
        ours = grid(formula(case["function"].lower(), *arguments, as_ranges=as_ranges))
        # The cached grid is the shape of the cells that the formula occupied.
        pairs = [
            pair for mine, theirs in zip(ours, case["excel"], strict=False) for pair in zip(mine, theirs, strict=False)
        ]
        found["agrees" if all(agrees(*pair) for pair in pairs) else known_difference(case, ours) or str(case)] += 1
    assert found == {"agrees": 264, "skips rows": 16, "first error": 4, "date as text": 4, "constant x": 1}


@pytest.mark.parametrize("name", ["Longley", *[f"Wampler{number}" for number in range(1, 6)]])
def test_linest_reaches_the_cores_digits_on_nist(reference, name):
    y, xs, certified, sigma, _ = read_nist(reference / "nist", name)
    if name != "Longley":
        xs = np.power.outer(xs[0], range(1, 6)).T.tolist()
    estimates, errors, (_, found_sigma, *_), *_ = formula("linest", cells(y), cells(*xs), True, True)
    assert (
        min(digits(value, b) for value, (b, _) in zip(estimates[::-1], certified, strict=True)) >= NIST[name][0] - 0.5
    )
    assert (
        min(
            digits(value, e)
            for value, (_, e) in zip([*errors[::-1], found_sigma], [*certified, (0, sigma)], strict=True)
        )
        >= 13
    )


@pytest.mark.parametrize("skipped", [None, "", "text", "3", True])
def test_blanks_text_and_booleans_drop_the_pair(skipped):
    y = [[2.0], [skipped], [5.0], [4.0]]
    assert formula("slope", y, X) == 11 / 14
    assert formula("linest", y, X) == formula("linest", y) == [11 / 14, 11 / 7]
    assert [row[0] == "" for row in formula("residuals", y, X)] == [False, True, False, False]


def on_data(name, y, x):
    """Any function's result for these ranges."""
    if name in ("regr_model", "regr_score"):
        is_lost = not isinstance(y, list) or not isinstance(x, list)
        table = COM_ERRORS["#CALC!"] if is_lost else [["y", "x"], *[a + b for a, b in zip(y, x, strict=True)]]
        return formula(name.removeprefix("regr_"), *[5.0] * (name == "regr_score"), "y ~ x", table)
    first = {"regr_forecast": [5.0], "regr_predict": [5.0], "regr_inverse": [5.0], "regr_stat": ["n"]}.get(name, [])
    return formula(name.removeprefix("regr_"), *first, y, x)


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#SPILL!", "#CALC!"])
@pytest.mark.parametrize("name", excel.__all__)
def test_an_error_cell_is_the_result_of_every_function_even_in_a_row_that_would_be_skipped(name, error):
    assert on_data(name, [[None], *Y[1:]], [[COM_ERRORS[error]], *X[1:]]) == error


@pytest.mark.parametrize("name", excel.__all__)
def test_an_error_in_place_of_a_range_is_the_result_and_not_a_difference_in_size(name):
    for y, x in (COM_ERRORS["#CALC!"], X), (Y, COM_ERRORS["#CALC!"]):
        assert on_data(name, y, x) == "#CALC!"


def test_so_is_an_error_in_place_of_the_weights_or_of_several_new_predictors():
    error, two = COM_ERRORS["#CALC!"], [[x, x * x] for [x] in X]
    assert formula("residuals", Y, X, None, error) == "#CALC!"
    assert formula("trend", Y, two, error) == formula("predict", error, Y, two) == "#CALC!"


def test_dates_and_currency():
    days = [[dt.datetime(2026, 1, day, 12)] for day in BASE_X]
    money = [[Decimal(y)] for y in BASE_Y]
    assert formula("forecast", dt.datetime(2026, 1, 5, 12), money, days, as_ranges=True) == 5.5
    assert formula("stat", "x_mean", money, days) == 46025


def test_rows_single_cells_and_unequal_ranges():
    across = [[row[0] for row in rows] for rows in (Y, X)]
    assert formula("slope", across[:1], X) == 0.8
    assert formula("residuals", across[:1], across[1:]) == RESIDUALS
    assert (formula("slope", 1.0, 2.0), formula("slope", Y, X[:3]), formula("residuals", Y, X[:3])) == (
        "#DIV/0!",
        "#N/A",
        "#REF!",
    )


def test_a_whole_column_with_a_header_spills_only_as_far_as_the_data():
    padding = [[None]] * 50
    y, x = [[None], ["sales"], *Y, *padding], [[None], ["spend"], *X, *padding]
    assert formula("residuals", y, x) == [[""], ["Residual"], *[[value] for value in RESIDUALS]]
    influence = formula("influence", y, x)
    assert influence[1] == ["Fitted", "Residual", "Leverage", "Standardised residual", "Cook's distance"]
    assert influence[2] == close([2.3, -0.3, 0.7, -(3**-0.5), 7 / 18])


def test_headers_name_the_terms_and_match_new_x():
    y, x = headed(("y", BASE_Y)), headed(("a", BASE_X), ("b", [1, 4, 9, 16]))
    assert formula("equation", y, x) == "y = 3.3*a - 0.5*b - 1"
    assert [row[0] for row in formula("predict", headed(("B", [4]), ("a", [2])), y, x)] == ["Fitted", 3.6]
    assert formula("predict", headed(("c", [4]), ("a", [2])), y, x) == "#NUM!"


def test_predict_gives_both_intervals():
    t = 2.919985580353725  # the 95th percentile at 2 degrees of freedom, 0.9·√(2 / 0.19)
    fit, new = 0.225**0.5, 1.125**0.5
    assert formula("predict", 2.5, Y, X, 0.9) == close(
        [3.5, fit, 3.5 - t * fit, 3.5 + t * fit, 3.5 - t * new, 3.5 + t * new]
    )


def test_summary_is_the_toolpaks_tables_and_counts_what_it_skipped():
    rows = formula("summary", [["y"], *Y, ["7"], [None], [1.0]], [["spend"], *X, [5.0], [6.0], ["n/a"]])
    found = {row[0]: row[1:] for row in rows}
    assert (found["R Square"][0], found["Observations"][0]) == (0.64, 4)
    assert found["Regression"][:5] == close([1, 3.2, 3.2, 32 / 9, 0.2])
    assert found["spend"][:2] == close([0.8, 0.18**0.5])
    assert (found["Rows skipped"][0], found["With numbers stored as text"][0]) == (3, 1)


def test_undefined_statistics_are_error_values():
    two = {row[0]: row[1:] for row in formula("summary", Y[:2], X[:2])}
    assert (two["x"][:2], two["Standard Error"][0]) == ([1, "#DIV/0!"], "#DIV/0!")
    assert formula("residuals", Y, cells([5] * 4)) == formula("equation", Y, cells([5] * 4)) == "#DIV/0!"


@pytest.mark.parametrize("huge", [1e308, -1e308])
def test_a_prediction_that_overflows_is_a_number_error(huge):
    steep, new_x = cells([20, 30, 50, 40]), [[huge], ["text"], [0.0]]
    assert formula("forecast", new_x, steep, X) == [["#NUM!"], ["#VALUE!"], [15]]
    assert formula("trend", steep, X, new_x) == [["#NUM!"], [""], [15]]
    assert formula("predict", new_x, steep, X)[:2] == [["#NUM!"] * 6, [""] * 6]
    assert formula("predict", huge, Y, X) == [close(0.8 * huge), *["#NUM!"] * 5]  # only its variance overflows


def test_without_spare_rows_a_prediction_has_no_intervals():
    assert formula("predict", 3.0, Y[:2], X[:2]) == [4, *["#DIV/0!"] * 5]


@pytest.mark.parametrize(
    ("name", "shown"),
    [("n" * 255, "n" * 255), ("n" * 256, "n" * 254 + "…"), ("a" + "📈" * 130, "a" + "📈" * 126 + "…")],
)
def test_text_in_a_spill_is_cut_to_255_utf16_units(name, shown):
    assert shown in [row[0] for row in formula("summary", headed(("y", BASE_Y)), headed((name, BASE_X)))]


def test_text_alone_is_cut_only_to_what_a_cell_holds():
    def equation(name):
        return formula("equation", headed(("y", BASE_Y)), headed((name, BASE_X), ("b", [1, 4, 9, 16])))

    assert equation("a" * 300) == f"y = 3.3*{'a' * 300} - 0.5*b - 1"
    assert equation("a" * 32_767) == "y = 3.3*".ljust(32_766, "a") + "…"


def test_worked_has_titles_and_totals():
    titles, first, *_, totals = formula("worked", cells([2, 2, 4, 4, 6]), cells([1, 2, 3, 4, 5]))
    assert (titles[2], first[2], totals[:7]) == ("x − x̄", -2, [15, 18, 0, 0, 10, 11.2, 10])


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("stat", "nothing", Y, X), "#VALUE!"),
        (("stat", "slope", Y, X, None, None, 2.0), "#N/A"),
        (("equation", Y, X, None, cells([1, -1, 1, 1])), "#NUM!"),
        (("equation", Y, X, None, None, 21.0), "#NUM!"),
        (("equation", Y, X, "maybe"), "#VALUE!"),
        (("predict", 1.0, Y, X, 95.0), "#NUM!"),
    ],
)
def test_bad_options_are_error_values(arguments, error):
    assert formula(*arguments) == error


any_cell = st.one_of(
    st.none(),
    st.booleans(),
    st.floats(-1e308, 1e308),
    st.sampled_from([1.0, 2.0, 3.0, "a", "b", "2", "slope", "power", "a ~ b", "a ~ ."]),
)
any_range = st.tuples(st.integers(1, 4), st.integers(1, 2)).flatmap(
    lambda shape: st.lists(
        st.lists(any_cell, min_size=shape[1], max_size=shape[1]), min_size=shape[0], max_size=shape[0]
    )
)


@given(st.lists(any_range, min_size=10, max_size=10), st.integers(0, 7))
def test_no_input_reaches_the_last_resort_or_gives_nan(caplog, ranges, optional):
    for name in excel.__all__:
        function = getattr(excel, name).__wrapped__
        required = function.__code__.co_argcount - len(function.__defaults__ or ())
        result = getattr(excel, name)(*ranges[: min(required + optional, function.__code__.co_argcount)])
        rows = grid(result)
        assert len(set(map(len, rows))) == 1
        assert all(isinstance(cell, str) or np.isfinite(cell) for row in rows for cell in row)
    assert not caplog.records


def test_import_functions_gets_help_and_legal_vba_names():
    source, arguments = excel_process().submit(com_server.imported_vba).result()
    assert "Function regr_linest(known_y, Optional known_x, Optional constant, Optional stats)" in source
    assert not re.search(r"\b(const|name)\b", source)
    for name, described in arguments.items():
        assert 10 < len(getattr(excel, name).__doc__) < 255
        assert all(10 < len(each["doc"]) < 255 and "Positional" not in each["doc"] for each in described)


def test_a_weighted_prediction_interval_takes_the_new_weights():
    x, y = [1, 2, 5, 10, 50, 100, 500, 1000], [0.021, 0.043, 0.098, 0.207, 1.03, 1.96, 10.4, 19.6]
    arguments = 500.0, cells(y), cells(x), None, None, cells([1 / own**2 for own in x]), None
    assert [round(end, 3) for end in formula("predict", *arguments, 1 / 500**2)[-2:]] == [9.193, 10.981]  # as R
    assert formula("predict", *arguments)[-2:] == ["#NUM!"] * 2
