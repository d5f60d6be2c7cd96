"""Curves, categories, formulas and calibration in worksheet functions, against LibreOffice and statsmodels."""

import datetime as dt
import math

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from front_ends import cells, formula
from helpers import close
from openpyxl.worksheet.formula import ArrayFormula
from scipy import stats
from spreadsheet import convert

SHOPS = pd.DataFrame(
    {
        "sales": [9.0, 14, 16, 13, 19, 22, 12, 20, 27],
        "staff": [1.0, 2, 3, 1, 2, 3, 2, 4, 5],
        "region": ["east"] * 3 + ["west"] * 3 + ["north"] * 3,
        "open": [True, False, True, True, False, False, True, False, True],
    }
)
INTERVALS = ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper", "obs_ci_lower", "obs_ci_upper"]


def table(frame):
    return [list(frame.columns), *cells(*[frame[name].tolist() for name in frame])]


def by_label(rows):
    return {row[0]: row[1:] for row in reversed(rows)}  # a term comes before its effect


def test_logest_and_growth_agree_with_libreoffice(tmp_path):
    random = np.random.default_rng(0)
    x, new = random.uniform(0, 9, (12, 2)).round(2), [[1.5, 2.0], [11.0, -3.0]]
    y = np.exp(1 + x @ [0.3, -0.1] + random.normal(0, 0.2, 12)).round(3)
    ranges = {
        "A1:A12": cells(y),
        "B1:B12": cells(x[:, 0]),
        "B1:C12": x.tolist(),
        "D1:D2": [[1.5], [11.0]],
        "D1:E2": new,
    }
    calls = [("LOGEST", "A1:A12"), ("GROWTH", "A1:A12")]
    for known, others in ("B1:B12", "D1:D2"), ("B1:C12", "D1:E2"):
        for const in True, False:
            calls += [("LOGEST", "A1:A12", known, const, True), ("GROWTH", "A1:A12", known, others, const)]
    sheet, ours = (book := openpyxl.Workbook()).active, {}
    for at, row in enumerate(np.column_stack([y, x]).tolist()):
        sheet.append(row + (new[at] if at < 2 else []))
    for at, (name, *arguments) in enumerate(calls, 1):
        result = formula(name.lower(), *[ranges.get(argument, argument) for argument in arguments])
        result = result if isinstance(result[0], list) else [result]
        area = f"A{20 * at}:{'ABC'[len(result[0]) - 1]}{20 * at + len(result) - 1}"
        sheet[f"A{20 * at}"] = ArrayFormula(area, f"={name}({','.join(map(str, arguments))})".upper())
        ours[area] = [cell for row in result for cell in row]
    book.save(tmp_path / "theirs.xlsx")
    theirs = openpyxl.load_workbook(*convert([tmp_path / "theirs.xlsx"], "xlsx", tmp_path), data_only=True).active
    for area, values in ours.items():
        assert values == [close(cell.value, 1e-11) for row in theirs[area] for cell in row], area


def test_logest_and_growth_at_the_edges():
    x = cells([1, 2, 3])
    assert formula("logest", cells([2, 0, 8]), x) == formula("growth", cells([2, -1, 8]), x) == "#NUM!"
    assert formula("logest", [[6.0], [None], [24.0]], x) == pytest.approx([2, 3])
    assert formula("logest", cells([2, 4, 8]), cells([5, 5, 5])) == pytest.approx([1, 4])
    assert formula("growth", cells([2, 4, 8]), x, [[4.0], [1e4], ["a"]]) == [[pytest.approx(16)], ["#NUM!"], [""]]


def test_a_curve_is_the_last_option():
    y, x, options = cells([6, 12, 24]), cells([1, 2, 3]), (None, None, None)
    assert formula("equation", y, x, *options, "Exponential") == "y = 3·e^(0.693147x)"
    assert formula("predict", 4.0, y, x, None, *options, None, "exponential")[0] == pytest.approx(48)
    assert formula("inverse", 48.0, y, x, None, None, *options, None, "exponential")[0] == pytest.approx(4)
    assert "y grows by 100% for each rise of 1 in x." in by_label(formula("summary", y, x, *options, "exponential"))
    assert (formula("equation", y, x, *options, "cubic"), formula("equation", y, x, *options, 2.0)) == (
        "#NUM!",
        "#VALUE!",
    )


def test_text_is_a_category_and_true_is_1():
    theirs = smf.ols("sales ~ staff + region + open", SHOPS).fit()
    y, x = table(SHOPS[["sales"]]), table(SHOPS[["staff", "region", "open"]])
    found = by_label(formula("summary", y, x))
    assert [found[name][0] for name in ("region[west]", "open")] == pytest.approx(
        theirs.params[["region[T.west]", "open[T.True]"]].tolist()
    )
    assert [row[0] for row in formula("residuals", y, x)[1:]] == pytest.approx(theirs.resid.tolist())
    new = [*table(SHOPS[["open", "staff", "region"]]), [True, 1.0, "south"], [True, 1.0, ""], [True, 1.0, "east"]]
    _, *rows, unseen, blank, _ = formula("predict", new, y, x)
    assert np.array(rows) == pytest.approx(theirs.get_prediction().summary_frame()[INTERVALS].to_numpy())
    assert (unseen, blank) == (["#NUM!"] * 6, [""] * 6)
    assert formula("linest", y, x) == "#DIV/0!"  # Excel's own functions skip such rows


def test_new_levels_are_not_taken_for_a_header():
    y, x = table(SHOPS[["sales"]]), table(SHOPS[["region"]])
    assert [row[0] for row in formula("predict", [["east"], ["west"]], y, x)] == [13, 18]
    assert [row[0] for row in formula("predict", [["Region"], ["west"]], y, x)] == ["Fitted", 18]


def test_numbers_stored_as_text_never_become_a_category():
    found = by_label(formula("summary", cells([2, 3, 5, 4]), [["1"], ["2"], ["3"], ["n/a"]]))
    assert (found["Rows skipped"][0], found["With numbers stored as text"][0]) == (4, 3)


def test_a_model_reads_only_the_columns_that_it_names():
    data = [[*row, "#REF!" if at else "junk"] for at, row in enumerate(table(SHOPS))] + [[None] * 5] * 9
    found = by_label(formula("model", "log(Sales) ~ region", data, None, None, "staff"))
    theirs = smf.wls("np.log(sales) ~ region", SHOPS, weights=SHOPS.staff).fit()
    assert found["region[north]"][:2] == pytest.approx([theirs.params.iloc[1], theirs.bse.iloc[1]])
    assert (found["Observations"][0], found["Rows skipped"][0]) == (9, 0)
    assert formula("model", "sales ~ .", data) == "#REF!"


@pytest.mark.parametrize(
    ("se", "cluster", "options"),
    [
        ("HC3", None, {"cov_type": "HC3"}),
        (None, "Region", {"cov_type": "cluster", "cov_kwds": {"groups": SHOPS.index // 3}}),
    ],
)
def test_a_model_takes_robust_and_clustered_errors_and_names_them(se, cluster, options):
    rows = formula("model", "sales ~ staff", table(SHOPS), se, cluster)
    assert by_label(rows)["staff"][1] == pytest.approx(smf.ols("sales ~ staff", SHOPS).fit(**options).bse["staff"])
    assert rows[-1][0].startswith(f"Standard errors are {'robust (HC3)' if se else 'clustered by region'}")


def test_absorbed_effects_are_scored_without_intervals():
    fitted = smf.ols("sales ~ staff + region", SHOPS).fit().fittedvalues
    rows = formula("score", table(SHOPS)[1:], "sales ~ staff | region", table(SHOPS))
    assert rows == [[pytest.approx(value), *["#NUM!"] * 5] for value in fitted]


def test_a_mistake_in_a_formula_is_explained_below_its_error():
    (error,), (reason,) = formula("model", "sales ~ staf", table(SHOPS))
    assert (error, "did you mean 'staff'" in reason) == ("#NUM!", True)


def test_a_serial_number_is_a_date_where_the_formula_takes_its_month():
    days = pd.date_range("2024-01-01", periods=30, freq="MS")
    serials = (days - dt.datetime(1899, 12, 30)).days
    frame = pd.DataFrame({"y": np.sin(np.arange(30)) + serials / 100, "d": serials, "q": days.quarter})
    theirs = smf.ols("y ~ d + C(q)", frame[:24]).fit().predict(frame[24:])
    found = formula("score", cells(serials[24:].tolist()), "y ~ d + quarter(d)", table(frame[:24]))
    assert [row[0] for row in found] == pytest.approx(theirs.tolist())


def test_new_rows_go_by_their_header_or_else_by_position():
    expected = smf.ols("sales ~ staff * region", SHOPS).fit().get_prediction().summary_frame(0.1)[INTERVALS].to_numpy()
    for new in table(SHOPS[["region", "staff"]]), table(SHOPS)[1:], table(SHOPS[["staff", "region"]])[1:]:
        rows = formula("score", new, "sales ~ staff * region", table(SHOPS), 0.9)
        assert np.array(rows[-9:]) == pytest.approx(expected)
    assert formula("score", [[1.0, 2.0, 3.0]], "sales ~ staff * region", table(SHOPS)) == "#REF!"


def test_numbers_and_text_together_are_labels_under_c():
    data = [["y", "size"], [1.0, 8.0], [3.0, 8.0], [5.0, "XL"], [7.0, "XL"]]
    assert [row[0] for row in formula("score", [[8.0], ["XL"]], "y ~ C(size)", data)] == [2, 6]


def test_inverse_follows_the_textbook_row_for_row():
    x, y = np.arange(1.0, 7), np.array([0.11, 0.19, 0.32, 0.40, 0.52, 0.59])
    line, t = stats.linregress(x, y), stats.t.ppf(0.975, 4)
    x0, s = (0.45 - line.intercept) / line.slope, line.stderr * math.sqrt(17.5)
    se = s / line.slope * math.sqrt(1 / 3 + 1 / 6 + (0.45 - y.mean()) ** 2 / (line.slope**2 * 17.5))
    titles, blank, row = formula("inverse", [["A"], [None], [0.45]], cells(y), cells(x), [["m"], [None], [3.0]])
    assert (titles[0], blank, row) == ("x", [""] * 4, pytest.approx([x0, se, x0 - t * se, x0 + t * se]))
    assert formula("inverse", 0.45, cells(y), cells(x), 3.0) == row
    assert formula("inverse", 3.0, cells([2, 3, 5, 4]), cells([1, 2, 3, 4])) == ["#NUM!"] * 4  # p is 0.2


def test_a_summary_over_dates_gives_the_growth_in_a_year():
    days = 44_000 + 365.25 * np.arange(5)
    y, x = [["sales"], *cells(100 * 1.2 ** np.arange(5))], cells(days)

    def said(title, *options):
        return " ".join(str(row[0]) for row in formula("summary", y, [[title], *x], *options))

    assert "grows by 20% a year" in said("Date", None, None, None, "exponential")
    assert "for each rise of 1 in price" in said("price", None, None, None, "exponential")
    assert "rises by 26.75 a year" in said("Date")  # (2·107.36 + 52.8) / 10 = 26.752


def test_a_model_with_no_fit_says_why_at_the_top():
    assert "log(staff - 1) is undefined" in formula("model", "sales ~ log(staff - 1)", table(SHOPS))[0][1]
