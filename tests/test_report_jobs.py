"""What a report tells a manager or a lab: trends, forecasts, doubts and calibration."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import close
from spreadsheet import differences, formula_count, recalculate, results, rows_of, text_of, values_of, write_each

import regfuncs
from regfuncs import sentences
from regfuncs.core.plan import Options
from regfuncs.fitting.groups import fit_table
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.names import of_formula
from regfuncs.sources.opening import with_table

RNG = np.random.default_rng(7)
STEPS = np.arange(60)
SALES = pd.DataFrame({"day": pd.date_range("2020-01-31", periods=60, freq="ME"), "t": STEPS + 1})
SALES["sales"] = (900 + 12 * STEPS + 60 * np.sin(STEPS * np.pi / 6) + RNG.normal(0, 9, 60)).round()
SALES["stock"] = (5000 * 0.98**STEPS * np.exp(RNG.normal(0, 0.05, 60))).round()
SALES["fan"] = 50 + STEPS[::-1] * (3 + RNG.normal(size=60))
SALES["w"], SALES["shop"] = RNG.uniform(0.5, 2, 60), ["a", "b"] * 30
SALES["days"] = (SALES.day - pd.Timestamp("1899-12-30")).dt.days
HOURS = pd.DataFrame({"at": pd.date_range("2026-03-01", periods=30, freq="h"), "level": RNG.normal(9 - STEPS[:30])})


def case(formula, data=SALES, **options):
    return {"y": formula, "data": data, **options}


def changed(name, value, data=SALES):
    """With another value in the first row."""
    return data.assign(**{name: [value, *data[name][1:]]})


LIVE = {
    "trend": case("sales ~ day", forecast=3, predict="2026-01-01"),
    "seasons": case("sales ~ day + month(day)", forecast=24, level=0.8),
    "decay": case("log(stock) ~ day", forecast=1),
    "bend": case("stock ~ poly(day, 2)", forecast=40),
    "hours": case("level ~ at", HOURS, forecast=2),
    "held": case("sales ~ day + w", level=0.99),
    "origin": case("sales ~ 0 + day"),
    "steps": case("stock ~ t", weights="w", forecast=2),
    "shops": case("sales ~ day", by="shop", forecast=2),
    "fan": case("fan ~ t", pd.concat([SALES] * 3)),
}
# An edit, and the data of the report that it should turn into.
EDITS = {
    "seasons": ([("Data", "C5", 950)], changed("sales", 950)),
    "decay": ([("Worked", "C5", 9000)], changed("stock", 9000)),
    "bend": ([("Data", "C5", 4000)], changed("stock", 4000)),
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return write_each(LIVE, tmp_path_factory.mktemp("reports"))


@pytest.fixture(scope="module")
def recalculated(reports, tmp_path_factory):
    edits = EDITS | {"trend": ([("Worked", "C5", 950)],)}
    return recalculate(reports, edits, tmp_path_factory.mktemp("recalculated"))


def series_of(path, title):
    """The chart's points, by their series' names."""
    with zipfile.ZipFile(path) as archive:
        charts = [archive.read(name).decode() for name in archive.namelist() if "/charts/" in name]
    found = {}
    for series in re.findall("<ser>.*?</ser>", next(chart for chart in charts if f">{title}<" in chart)):
        name, *axes = (re.findall("<v>(.*?)</v>", part) for part in re.split("<[xy]Val>", series))
        found[name[0]] = [list(map(float, values)) for values in axes]
    return found


@pytest.mark.parametrize("name", LIVE)
def test_every_formula_gives_the_cores_value(reports, recalculated, name):
    assert formula_count(reports[name], "Groups" if name == "shops" else "Summary") >= 10
    assert differences(values_of(reports[name]), values_of(recalculated[name])) == {}


@pytest.mark.parametrize("name", EDITS)
def test_results_and_sentences_follow_an_edit(reports, recalculated, tmp_path, name):
    expected = results(regfuncs.write_report(tmp_path / "expected.xlsx", **LIVE[name] | {"data": EDITS[name][1]}))
    assert differences(expected, results(reports[name])) != {}
    assert differences(expected, results(recalculated[f"{name}_edited"])) == {}


def test_a_trend_leads_with_its_yearly_change_and_its_level_at_the_last_date(recalculated):
    theirs = smf.ols("sales ~ days", SALES).fit()
    change, (low, high) = 365.25 * theirs.params["days"], 365.25 * theirs.conf_int().loc["days"]
    assert rows_of(recalculated["trend"], "Summary")[1:3] == [
        [f"sales rises by {change:.4g} a year (95% interval {low:.4g} to {high:.4g})."],
        [f"The fitted level on 2024-12-31 is {theirs.fittedvalues.iloc[-1]:.6g}."],
    ]


@pytest.mark.parametrize("name", ["trend", "seasons", "decay", "hours", "held", "origin"])
def test_a_trend_is_told_in_the_commands_words(recalculated, tmp_path, name):
    formula, level = LIVE[name]["y"], LIVE[name].get("level", 0.95)
    LIVE[name]["data"].to_csv(path := tmp_path / "data.csv", index=False)
    (group,) = with_table(path, of_formula(formula), ReadOptions(), lambda table: fit_table(table, Options(), True))
    (first,), (second,) = rows_of(recalculated[name], "Summary")[1:3]
    assert f"{first} {second}" == sentences.trend_sentence(group.fit, level)


def test_a_bend_over_time_leads_with_its_ends(reports):
    first, *_, last = np.polyval(np.polyfit(SALES.days - 44000, SALES.stock, 2), SALES.days - 44000)
    expected = f"The fitted stock goes from {first:.6g} on 2020-01-31 to {last:.6g} on 2024-12-31."
    assert rows_of(reports["bend"], "Summary")[1] == [expected]


def test_a_forecast_steps_by_the_calendar_and_is_drawn_with_its_band(reports, recalculated):
    ahead = pd.DataFrame({"day": pd.date_range("2025-01-31", periods=24, freq="ME")})
    ahead["days"] = (ahead.day - pd.Timestamp("1899-12-30")).dt.days
    expected = smf.ols("sales ~ days + C(day.dt.month)", SALES).fit().get_prediction(ahead).summary_frame(0.2)
    rows = rows_of(recalculated["seasons"], "Forecast")[4:]
    assert [row[0] for row in rows] == ahead.day.tolist()
    assert [value for row in rows for value in row[1:7]] == close(expected.to_numpy().ravel().tolist(), 1e-8)
    drawn = series_of(reports["seasons"], "The data, the fit and the forecast")
    assert drawn["Forecast"] == [ahead.days.tolist(), close(expected["mean"].tolist(), 1e-8)]
    assert drawn["80% interval for a new value"][1] == close(expected.obs_ci_lower.tolist(), 1e-8)


def test_a_prediction_is_on_the_chart_and_the_summary(reports):
    expected = smf.ols("sales ~ days", SALES).fit().predict(pd.DataFrame({"days": [46023]}))[0]
    drawn = series_of(reports["trend"], "The data, the fit and the forecast")
    assert drawn["Prediction, with its 95% interval"] == [[46023], [close(expected, 1e-10)]]
    (row,) = (row for row in rows_of(reports["trend"], "Summary") if "extrapolation" in row)
    assert row[:2] == [pd.Timestamp("2026-01-01"), close(expected, 1e-10)]


def test_the_sentence_about_significance_names_the_option_that_the_residuals_call_for(reports, recalculated):
    def sentence(path):
        return next(line for line in text_of(path).splitlines() if "distinguishable" in line)

    assert "autocorrelated along day" in sentence(reports["trend"])
    assert "--se newey_west" in sentence(reports["trend"])
    assert "Before the edits: The residuals" in sentence(recalculated["trend_edited"])
    assert "--se robust" in sentence(reports["fan"])
    assert sentence(reports["seasons"]).endswith("at the 20% level (p < 0.0001).")


@pytest.mark.parametrize("name", ["seasons", "bend"])
def test_a_column_of_coefficients_has_one_number_format(reports, name):
    rows = list(openpyxl.load_workbook(reports[name])["Summary"])
    first = next(at for at, row in enumerate(rows) if row[0].value == "Intercept")
    table = rows[first : first + {"seasons": 13, "bend": 3}[name]]
    assert [len({cell.number_format for cell in column}) for column in zip(*table, strict=True)] == [1] * 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (case("sales ~ day + w", forecast=3), "also needs w"),
        (case("sales ~ w", forecast=3), "not evenly spaced"),
        (case("sales ~ day", forecast=0), "forecast is 0"),
        (case("sales ~ day", level=95), "level is 95"),
        (case("sales ~ day", forecast=3, exercise=True), "an exercise has no forecast"),
    ],
)
def test_a_request_that_cannot_be_met_writes_nothing(tmp_path, arguments, message):
    with pytest.raises(regfuncs.InputError, match=message):
        regfuncs.write_report(tmp_path / "r.xlsx", **arguments)
    assert list(tmp_path.iterdir()) == []
