"""The report: its cached values, its formulas recalculated in LibreOffice, and its file."""

import datetime as dt
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import BASE_X as X
from helpers import BASE_Y as Y
from helpers import EXAMPLES, cli, close
from spreadsheet import (
    convert,
    differences,
    formula_count,
    recalculate,
    results,
    rows_of,
    text_of,
    values_of,
    write_each,
)
from statsmodels.stats.stattools import durbin_watson

import regfuncs

FIVE = {"y": [2, 2, 4, 4, 6], "x": [1, 2, 3, 4, 5]}
RNG = np.random.default_rng(5)
A, B, NOISE = RNG.normal(50, 10, 30), RNG.uniform(0, 0.01, 30), RNG.normal(size=30)
WEIGHTS = RNG.uniform(0.5, 3, 30)
DAYS = np.datetime64("2020-01-01") + np.arange(30) * 45
SEVERAL = {"y": A - 900 * B + NOISE, "x": {"a": A, "b": B}}

LIVE = {
    "five": FIVE | {"predict": [2.5, 9]},
    "murders": {"y": "murders_per_100k", "x": "years_after_2000", "data": EXAMPLES / "murder_rate.csv", "predict": 18},
    "quiz": {"y": "test_average", "x": "quiz_average", "data": EXAMPLES / "quiz_scores.csv"},
    "flat": {"y": "y", "x": "x", "data": EXAMPLES / "no_correlation.csv"},
    "dates": {"y": A + NOISE, "x": DAYS, "predict": dt.date(2030, 1, 1)},
    "offset": {"y": Y, "x": [1_700_000_000 + x for x in X]},
    "outlier": {"y": np.append(A + NOISE, 20), "x": np.append(A, 150)},
    "constant_x": {"y": [1, 2, 3], "x": [0.09] * 3},
    "constant_y": {"y": [0.7] * 3, "x": [1, 2, 4]},
    "two_points": {"y": [2, 3], "x": [1, 3], "predict": 2},
    "perfect": {"y": [101.1, 102.2, 103.3], "x": [1, 2, 3]},
    "leverage_one": {"y": [1, 2, 9, 1.5], "x": [1, 1, 5, 1]},
    "several": SEVERAL | {"predict": [{"b": 0.005, "a": 50}, (50, 1)]},
    "weighted": {"y": A + NOISE, "x": A, "weights": WEIGHTS, "predict": 60},
    "origin": {"y": Y, "x": X, "intercept": False, "predict": 2},
    "cubic_on_dates": {
        "y": np.arange(30) ** 2 + 9 * NOISE,
        "x": DAYS,
        "degree": 3,
        "weights": WEIGHTS,
        "predict": "2021-06-01",
    },
    "quadratic_origin": {"y": A**2 + NOISE, "x": A, "degree": 2, "intercept": False},
    "perfect_plane": {"y": 2 * A + B, "x": {"a": A, "b": B}},
    "groups": {"y": A + NOISE, "x": A, "by": ["=1+1", "a/b's $", "北京"] * 10},
    "exercise": FIVE | {"predict": 9, "exercise": True},
    "sample": {"y": np.sin(np.arange(6000)), "x": np.arange(6000), "predict": 7000},
}
# An edit to the first report, and the report that it should turn into.
EDITS = {
    "five": ([("Worked", "C9", -6.5)], FIVE | {"y": [2, 2, 4, 4, -6.5], "predict": [2.5, 9]}),
    "constant_x": ([("Worked", "B7", 1.09)], {"y": [1, 2, 3], "x": [0.09, 0.09, 1.09]}),
    "several": ([("Data", "D5", 0)], LIVE["several"] | {"y": np.append(0, SEVERAL["y"][1:])}),
    "weighted": ([("Data", "B34", None)], LIVE["weighted"] | {"x": np.append(A[:-1], np.nan)}),
    "outlier": ([("Worked", "C35", "gone")], {"y": A + NOISE, "x": A}),
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return write_each(LIVE, tmp_path_factory.mktemp("reports"))


@pytest.fixture(scope="module")
def recalculated(reports, tmp_path_factory):
    return recalculate(reports, EDITS, tmp_path_factory.mktemp("recalculated"))


@pytest.mark.parametrize("name", LIVE)
def test_every_formula_gives_the_cores_value(reports, recalculated, name):
    assert (
        formula_count(
            reports[name], {"exercise": "Answers", "groups": "Groups", "sample": "Predict"}.get(name, "Summary")
        )
        > 10
    )
    assert (
        differences(values_of(reports[name]), values_of(recalculated[name]), 1e-6 if name == "offset" else 1e-8) == {}
    )


@pytest.mark.parametrize("name", EDITS)
def test_results_and_sentences_follow_an_edit(reports, recalculated, tmp_path, name):
    expected = results(regfuncs.write_report(tmp_path / "expected.xlsx", **EDITS[name][1]))
    assert differences(expected, results(reports[name])) != {}
    assert differences(expected, results(recalculated[f"{name}_edited"])) == {}


def test_the_worked_sheet_is_the_whole_textbook_derivation(reports):
    rows = rows_of(reports["five"], "Worked")
    assert rows[4] == [1, 1, 2, -2, -1.6, 4, 2.56, 3.2, 1, 4, 2]
    assert rows[9] == ["Σ", 15, 18, 0, 0, 10, 11.2, 10, 55, 76, 64]
    steps = {row[1]: row[2:] for row in rows[11:] if len(row) == 4}
    assert steps["x̄ = Σx / n"] == ["15 / 5", 3]
    assert steps["ȳ = Σy / n"] == ["18 / 5", 3.6]
    assert [result for formula, (_, result) in steps.items() if formula.startswith("SS_")] == [10, 11.2, 10] * 2
    assert steps["SS_XY = Σxy − Σx · Σy / n"][0] == "64 − 15 × 18 / 5"
    assert [result for formula, (_, result) in steps.items() if formula.startswith("slope")] == [1, 1]
    assert steps["intercept = ȳ − slope · x̄"] == ["3.6 − 1 × 3", 0.6]
    assert [round(result, 4) for formula, (_, result) in steps.items() if formula.startswith("r")] == [0.9449, 0.8929]


def test_residuals_and_their_sum_open_in_pandas(reports):
    frame = pd.read_excel(reports["five"], "Residuals", header=3, nrows=6)
    assert frame["Residual"].tolist() == [0.4, -0.6, 0.4, -0.6, 0.4, 0]


def test_the_murder_rate_prediction_and_sentences(reports):
    x, fitted, *_, mark = rows_of(reports["murders"], "Predict")[4]
    assert (x, round(fitted, 4), mark) == (18, 3.7939, "extrapolation")
    summary = text_of(reports["murders"])
    assert "y = -0.144848x + 6.40121" in summary
    assert "83.18% of the variation in murders_per_100k is explained by years_after_2000." in summary
    assert "The slope is distinguishable from 0 at the 5% level (p = 0.0002)." in summary


@pytest.mark.parametrize("kind", [dict, pd.Series, lambda row: [pd.Series(row)], lambda row: pd.DataFrame([row])])
def test_values_to_predict_at_are_matched_by_name(tmp_path, kind):
    path = regfuncs.write_report(tmp_path / "r.xlsx", Y, {"a": X, "b": [1, 4, 9, 16]}, predict=kind({"b": 4, "a": 2}))
    assert rows_of(path, "Predict")[4][:3] == [2, 4, 3.6]


def test_defined_names_point_at_the_results(reports):
    book = openpyxl.load_workbook(reports["five"], data_only=True)
    found = {
        name: book[sheet][cell].value
        for name, defined in book.defined_names.items()
        for sheet, cell in defined.destinations
    }
    assert found == close({"n": 5, "slope": 1, "intercept": 0.6, "r_squared": 25 / 28})


def test_charts_are_marked_scatters_with_cached_points_and_a_segment_to_each(reports):
    with zipfile.ZipFile(reports["five"]) as archive:
        summary, segments, *others = (
            archive.read(name).decode() for name in sorted(archive.namelist()) if "/chart" in name
        )
    assert len(others) == 2
    for chart in summary, segments, *others:
        assert '<scatterStyle val="lineMarker"' in chart
        assert '<symbol val="circle"' in chart
        assert "<a:noFill" in chart
        assert set(
            re.findall(r'<(?:smooth|delete|overlay) val="(\w+)"', re.sub("<legendEntry>.*</legendEntry>", "", chart))
        ) == {"0"}
        assert re.findall(r'<axPos val="(\w)"', chart) == ["b", "l"]
    heights = re.search("<yVal>.*?</yVal>", segments)[0]
    assert list(map(float, re.findall("<v>(.*?)</v>", heights))) == [2, 1.6, 2, 2.6, 4, 3.6, 4, 4.6, 6, 5.6]


@pytest.mark.parametrize(
    ("arguments", "sheet", "sentence"),
    [
        (LIVE["constant_x"], "Summary", "x has the same value in every row"),
        (LIVE["constant_y"], "Summary", "r² and the p-value are undefined"),
        (LIVE["two_points"], "Summary", "none to spare"),
        (LIVE["perfect"], "Summary", "The fit is perfect"),
        (LIVE["offset"], "Worked", "Left out: the two terms agree"),
        (LIVE["outlier"], "Residuals", "influential"),
        ({"y": [*Y, None], "x": [*X, 5]}, "Summary", "4 rows used, 1 skipped"),
        ({"y": [1], "x": [1]}, "Summary", "too few rows"),
        ({"y": [None], "x": [1]}, "Summary", "too few rows"),
        ({"y": [1, np.inf, 3], "x": [1, 2, 3]}, "Summary", "an infinity"),
        ({"y": Y, "x": {"a": X, "twice": [2 * x for x in X]}, "predict": (1, 2)}, "Summary", "Left out twice"),
        ({"y": Y, "x": [1_700_000_000_000_000_000 + 100 * x for x in X]}, "Summary", "exact values, not formulas"),
        ({"y": [1e130 * y for y in Y], "x": [1e-130 * x for x in X]}, "Summary", "exact values, not formulas"),
        ({"y": NOISE, "x": A, "degree": 12}, "Worked", "cannot solve"),
        ({"y": NOISE, "x": RNG.normal(size=(30, 22))}, "Worked", "more than 20 terms"),
        ({"y": Y * 12, "x": X * 12, "by": np.repeat(range(12), 4)}, "Groups", "first 10 of the 12 groups"),
        (SEVERAL | {"exercise": True}, "Answers", "coefficient of b"),
    ],
)
def test_an_awkward_fit_is_explained_without_error_values(tmp_path, arguments, sheet, sentence):
    path = regfuncs.write_report(tmp_path / "awkward.xlsx", **arguments)
    assert sentence in text_of(path, sheet)
    shown = [value for (title, _), value in values_of(path).items() if "Chart data" not in title]
    assert not [value for value in shown if str(value).startswith("#") or str(value) in ("nan", "inf", "None")]


def test_past_5000_rows_the_statistics_are_of_all_rows_and_the_sample_keeps_the_influential(tmp_path):
    x = RNG.normal(size=20_000)
    y = x + RNG.normal(size=20_000)
    x[12_344], y[12_344] = 5, -9
    path = regfuncs.write_report(tmp_path / "large.xlsx", y, x)
    rows, fit = rows_of(path, "Residuals"), regfuncs.fit(y, x)
    assert "all 20,000 rows" in text_of(path)
    assert 900 < len(rows) < 1020
    assert [row[-1] for row in rows if row[:1] == [12_345]] == ["large residual"]
    assert rows[-1][-1] == close(durbin_watson(fit.residuals(y, x)), 1e-12)
    assert next(row for row in rows_of(path, "Worked") if row[:1] == ["Σ, all rows"])[-1] == close(x @ y, 1e-12)


@pytest.mark.parametrize("name", ["=1+1", "#N/A", 'a/b "c" <&>', "n" * 40, "北京的销售额", "tab\x00\ufffe"])
def test_names_stay_text(tmp_path, name):
    data = pd.DataFrame({"y": Y * 2, "x": X * 2, "g": [name] * 4 + [name + "!"] * 4})
    if "\x00" not in name:
        data = data.rename(columns={"x": name})
    path = regfuncs.write_report(tmp_path / "names.xlsx", "y", data.columns[1], data=data, by="g")
    book = openpyxl.load_workbook(path)
    assert len(set(book.sheetnames)) == 11
    assert all(len(title) <= 31 for title in book.sheetnames)
    shown = name.replace("\x00", "\ufffd").replace("\ufffe", "\ufffd")
    assert (book["Groups"]["A5"].value, book["Groups"]["A5"].data_type) == (shown, "s")
    assert (book.worksheets[2]["B4"].value, book.worksheets[2]["B4"].data_type) == (data.columns[1], "s")


def test_a_name_that_looks_like_an_escape_is_not_read_as_one(tmp_path):
    path = regfuncs.write_report(tmp_path / "names.xlsx", Y, {"_x0041_": X})
    assert pd.read_excel(path, "Worked", header=3, engine="calamine").columns[1] == "_x0041_"


def test_data_round_trip_to_the_last_bit(reports):
    assert [row[1] for row in rows_of(reports["several"], "Data")[4:]] == A.tolist()


def test_an_exercise_gives_nothing_away(reports):
    assert openpyxl.load_workbook(reports["exercise"]).sheetnames == ["Exercise", "Answers"]
    assert rows_of(reports["exercise"], "Exercise")[4] == [1, 1, 2]
    assert formula_count(reports["exercise"], "Exercise") == 0
    assert "10. What does the fit predict where x is 9?" in text_of(reports["exercise"], "Exercise")
    assert rows_of(reports["exercise"], "Answers")[-1] == [
        "At 9 (an extrapolation)",
        "intercept + slope · x",
        "0.6 + 1 × 9",
        9.6,
    ]


def test_an_existing_file_is_kept_unless_forced_and_the_input_always(tmp_path):
    (tmp_path / "five_points_report.xlsx").write_text("mine")
    refused = cli("report", EXAMPLES / "five_points.csv", cwd=tmp_path)
    assert (refused.returncode, (tmp_path / "five_points_report.xlsx").read_text()) == (2, "mine")
    assert "--force" in refused.stderr
    assert (
        "Wrote five_points_report.xlsx" in cli("report", EXAMPLES / "five_points.csv", "--force", cwd=tmp_path).stdout
    )
    with pytest.raises(regfuncs.InputError, match="is the input"):
        regfuncs.write_report(path := tmp_path / "five_points_report.xlsx", "y", "x", data=path, overwrite=True)


def test_a_failed_run_leaves_no_partial_file(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "out.xlsx").write_text("mine")
    monkeypatch.setattr("regfuncs.report.saving._with_cells", full_disk)
    with pytest.raises(regfuncs.InputError, match="No space left"):
        regfuncs.write_report(tmp_path / "out.xlsx", Y, X, overwrite=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.xlsx", "mine")]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_workbooks_saved_by_a_spreadsheet_program_are_read(tmp_path, kind):
    book = openpyxl.Workbook()
    for row, (x, y) in enumerate([("day", "y"), *zip(X, Y, strict=True)], 1):
        book.active.append([x, y] if row == 1 else [dt.date(2026, 1, x), f"={y}*2"])
    book.save(tmp_path / "data.xlsx")
    (path,) = convert([tmp_path / "data.xlsx"], kind, tmp_path)
    fit = regfuncs.fit("y", "day", data=path)
    assert (fit.slope, fit.x_mean) == (1.6, 46024.5)


def test_a_collinear_term_is_not_said_to_have_no_effect(tmp_path):
    path = regfuncs.write_report(tmp_path / "r.xlsx", Y, {"a": X, "b": [2 * x for x in X]})
    said = [row[0] for row in openpyxl.load_workbook(path, data_only=True)["Summary"].values]
    assert [str(line).split()[5] for line in said if str(line).startswith("Each increase")] == ["a"]
