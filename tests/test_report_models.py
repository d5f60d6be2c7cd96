"""Reports on formulas and categories."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import cli, close
from spreadsheet import differences, formula_count, recalculate, results, rows_of, text_of, values_of, write_each

import regfuncs

RNG = np.random.default_rng(16)
ROWS = 48
SHOPS = pd.DataFrame(
    {
        "staff": RNG.integers(2, 20, ROWS),
        "area": RNG.uniform(40, 300, ROWS).round(1),
        "region": ["east", "north", "west"] * 16,
        "odd": ["=1+1", "a*", "A*", '"q"', "<b>", "#N/A"] * 8,
        "floors": RNG.integers(1, 4, ROWS),
        "is_open": RNG.random(ROWS) < 0.5,
        "day": pd.date_range("2021-01-01", periods=ROWS, freq="MS"),
        "w": RNG.uniform(0.5, 3, ROWS),
    }
)
SHOPS["sales"] = (50 + 4 * SHOPS.staff + 9 * (SHOPS.region == "west") + RNG.normal(0, 5, ROWS)).round(2)
MANY = SHOPS.sample(6000, replace=True, random_state=1).assign(sales=lambda rows: rows.sales + RNG.normal(size=6000))


def case(formula, data=SHOPS, **options):
    return {"y": formula, "data": data, **options}


def changed(**cells):
    """With other values in the first row."""
    return SHOPS.assign(**{name: [value, *SHOPS[name][1:]] for name, value in cells.items()})


LIVE = {
    "levels": case("sales ~ staff + region", predict=[(5, "west"), (50, "east"), (5, "south")]),
    "crossed": case("sales ~ staff * region", predict={"region": "north", "staff": 7}),
    "ordered": case("sales ~ size", SHOPS.assign(size=pd.Categorical(["S", "M", "L", None] * 12, ["S", "M", "L"]))),
    "sequences": {"y": SHOPS.sales, "x": {"staff": SHOPS.staff, "region": SHOPS.region}},
    "only_levels": case("sales ~ region", predict="west"),
    "two_categories": case("sales ~ region * C(is_open) + C(floors, ref=2)", predict=("west", True, 3)),
    "odd_levels": case("sales ~ staff + odd", predict=(3, "a*")),
    "no_intercept": case("sales ~ 0 + region + area"),
    "logs": case("log(sales) ~ log(staff)", predict=[9, -1]),
    "log_y": case("log10(sales) ~ staff", predict=9),
    "arithmetic": case("I(sales / staff) ~ I(-area^2 / 1000) + sqrt(area) + log1p(staff) + abs(w) + log2(w) + exp(w)"),
    "polynomial": case("sales ~ poly(staff, 2) + region", predict=(4, "east")),
    "months": case("sales ~ day + month(day)", predict="2025-03-01"),
    "calendar": case("sales ~ staff + quarter(day) + weekday(day)"),
    "weighted": case("sales ~ staff + region", weights="w", predict=["staff=5,region=west,weights=2", (5, "west")]),
    "groups": case("sales ~ staff + region", by="is_open"),
    "exercise": case("log(sales) ~ staff", exercise=True, predict=3),
    "sample": case("sales ~ log(staff) + region", MANY, predict=(5, "west")),
}
# An edit, and the data of the report that it should turn into.
EDITS = {
    "levels": ([("Data", "C5", "west"), ("Data", "D5", 20)], changed(region="west", sales=20)),
    "logs": ([("Worked", "B5", 0)], changed(staff=np.nan)),
    "odd_levels": ([("Data", "C5", "unheard of")], changed(odd=None)),
    "weighted": ([("Data", "E5", 9)], changed(w=9)),
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return write_each(LIVE, tmp_path_factory.mktemp("reports"))


@pytest.fixture(scope="module")
def recalculated(reports, tmp_path_factory):
    return recalculate(reports, EDITS, tmp_path_factory.mktemp("recalculated"))


@pytest.mark.parametrize("name", LIVE)
def test_every_formula_gives_the_cores_value(reports, recalculated, name):
    sheet = {"exercise": "Answers", "groups": "Groups", "sample": "Predict"}.get(name, "Summary")
    assert formula_count(reports[name], sheet) > 10
    assert differences(values_of(reports[name]), values_of(recalculated[name])) == {}


@pytest.mark.parametrize("name", EDITS)
def test_results_and_sentences_follow_an_edit(reports, recalculated, tmp_path, name):
    expected = results(regfuncs.write_report(tmp_path / "expected.xlsx", **LIVE[name] | {"data": EDITS[name][1]}))
    assert differences(expected, results(reports[name])) != {}
    assert differences(expected, results(recalculated[f"{name}_edited"])) == {}


def test_the_sentences_compare_each_level_with_the_baseline(reports):
    theirs = smf.ols("sales ~ staff + region", SHOPS).fit().params
    said = re.search(r"sales is (\S+) higher where region is west than where it is east", text_of(reports["levels"]))
    assert float(said[1]) == close(theirs["region[T.west]"], 1e-5)


def test_a_categoricals_first_level_is_the_baseline(reports):
    assert "The baseline is S for size." in text_of(reports["ordered"])
    assert "36 rows used, 12 skipped" in text_of(reports["ordered"])


def test_a_weighted_report_has_a_new_values_interval_only_with_its_weight(recalculated):
    theirs = smf.wls("sales ~ staff + region", SHOPS, weights=SHOPS.w).fit()
    expected = theirs.get_prediction(pd.DataFrame({"staff": [5], "region": "west"}), weights=[2]).summary_frame()
    with_weight, without = rows_of(recalculated["weighted"], "Predict")[4:6]
    assert with_weight[3:9] == close(expected.iloc[0].tolist(), 1e-9)
    assert len(with_weight) - len(without) == 3


def test_a_level_that_the_fit_never_saw_has_no_prediction(reports):
    assert rows_of(reports["levels"], "Predict")[6] == [5, "south", "the fit has no rows like this"]


def test_one_number_and_one_category_draw_a_line_for_each_level(reports):
    with zipfile.ZipFile(reports["crossed"]) as archive:
        series = re.findall("<ser>.*?</ser>", archive.read("xl/charts/chart1.xml").decode())
    lines = [list(map(float, re.findall("<v>(.*?)</v>", own.partition("<xVal>")[2]))) for own in series[3:6]]
    for (x0, x1, y0, y1), (_, rows) in zip(lines, SHOPS.groupby("region"), strict=True):
        assert (x0, x1) == (rows.staff.min(), rows.staff.max())
        assert [y0, y1] == close(np.polyval(np.polyfit(rows.staff, rows.sales, 1), [x0, x1]).tolist(), 1e-10)


def test_levels_stay_text_and_out_of_formulas(reports):
    book = openpyxl.load_workbook(reports["odd_levels"])
    assert [(cell.value, cell.data_type) for cell in book["Data"]["C"][4:10]] == [(own, "s") for own in SHOPS.odd[:6]]
    formulas = [cell.value for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    assert [formula for formula in formulas if "1+1" in formula or "<b>" in formula] == []


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (case("sales ~ area + C(day)", pd.concat([SHOPS, changed(area=1)])), "more than 20 terms"),
        (case("sales ~ staff + region + odd", predict=(1, "east", "=1+1")), "which terms are collinear"),
        (case("sales ~ name", SHOPS.assign(name=["a\x01", "a\x02"] * 24)), "cannot tell the levels of name apart"),
        (case("sales ~ month(day)", SHOPS.assign(day=SHOPS.day - pd.DateOffset(years=200))), "only from March 1900"),
        (case("log(sales) ~ staff", changed(sales=0)), "A log needs values above 0"),
        (case("sales ~ region", SHOPS[SHOPS.region == "east"]), "There is no fit"),
        (case("sales ~ log(floors)", SHOPS[SHOPS.floors == 2]), "There is no fit"),
        (case("sales ~ staff + region", SHOPS[:0]), "too few rows"),
    ],
)
def test_what_formulas_cannot_reach_is_given_as_values_with_the_reason(tmp_path, arguments, sentence):
    path = regfuncs.write_report(tmp_path / "r.xlsx", **arguments)
    assert sentence in text_of(path)
    assert formula_count(path, "Summary") == 0 or sentence == "There is no fit"


def test_the_command_reports_on_a_formula(tmp_path):
    SHOPS.to_csv(tmp_path / "shops.csv", index=False)
    assert cli("report", "shops.csv", "sales ~ region", "--predict", "west", cwd=tmp_path).returncode == 0
    level, fitted, *_ = rows_of(tmp_path / "shops_report.xlsx", "Predict")[4]
    assert (level, fitted) == ("west", close(SHOPS.sales[SHOPS.region == "west"].mean()))
