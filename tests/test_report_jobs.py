"""What a report tells a manager or a lab: trends, forecasts, doubts and calibration."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.stats
import statsmodels.formula.api as smf
from click.testing import CliRunner
from helpers import close
from spreadsheet import differences, formula_count, recalculate, results, rows_of, text_of, values_of, write_each
from statsmodels.stats.stattools import durbin_watson

import regfuncs
from regfuncs import sentences
from regfuncs.cli.models import report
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
LAB = pd.DataFrame({"dose": np.repeat([10, 125, 250, 500, 750, 1000], 2)})
LAB["a"] = (0.04 + 0.00082 * LAB.dose + RNG.normal(0, 0.012, 12)).round(3)
LAB["bent"], LAB["arch"] = LAB.a - 3e-7 * LAB.dose**2, LAB.a - 7e-7 * LAB.dose**2
LAB["w"], LAB["noise"] = 1 / (1 + LAB.dose / 100), RNG.normal(size=12)
DECADES = SALES.assign(day=pd.date_range("1960-01-01", periods=60, freq="YS"))
YEARS = pd.DataFrame({"year": range(2005, 2025), "income": 1e6 + 41234.5 * STEPS[:20] + RNG.normal(0, 9e3, 20)})
YEARS["noise"] = 5 + np.resize([1, -1, -1, 1, 0.5], 20)
STORES = pd.concat([SALES[: 60 - 4 * at].assign(store=f"s{at:02}") for at in range(12)])
PLATES = pd.concat([LAB.assign(plate=f"p{at:02}", a=LAB.a + at / 100) for at in range(11)])
UNKNOWNS = [0.402, 0.2, 0.95]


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
    "stores": case("sales ~ day", STORES, by="store", curve="exponential", forecast=3, predict="2026-01-01"),
    "plates": case("a ~ dose", PLATES, by="plate", weights="w", inverse=["0.402,weights=0.2", 1.2]),
    "fan": case("fan ~ t", pd.concat([SALES] * 3)),
    "line": case("a ~ dose", LAB, inverse=UNKNOWNS, replicates=3),
    "weighted": case("a ~ dose", LAB, weights="w", inverse=["0.402,weights=0.2,replicates=2", 0.5]),
    "through_zero": case("a ~ 0 + dose", LAB, inverse=0.402),
    "quadratic": case("bent ~ poly(dose, 2)", LAB, inverse=[*UNKNOWNS, 0.59]),
    "squared": case("I(-bent) ~ 0 + dose + dose^2", LAB, inverse=-0.3),
    "log_dose": case("a ~ log10(dose)", LAB, inverse=UNKNOWNS),
    "flat": case("noise ~ dose", LAB, inverse=0.1),
    "arch": case("arch ~ poly(dose, 2)", LAB, inverse=[0.1, 0.25, 5]),
    "two_standards": case("a ~ dose", LAB[::11], inverse=0.4),
    "when": case("sales ~ day", inverse=2000),
    "exponential": case("stock ~ t", curve="exponential", forecast=3, inverse=[2000, -1], predict=7.5),
    "growth": case("sales ~ day", curve="exponential", forecast=12),
    "power": case("a ~ dose", LAB, curve="power", inverse=0.4, predict=[300, 0]),
    "logarithmic": case("a ~ dose", LAB, curve="logarithmic", inverse=0.4, predict=300),
    "weighted_curve": case("stock ~ t", weights="w", curve="exponential", predict="t=70,weights=2", inverse=2000),
    "curves": case("stock ~ t + shop", curve="exponential", predict=(70, "b")),
    "powers": case("sales ~ t + w", curve="power"),
    "years": case("income ~ year", YEARS, forecast=2),
    "yearly_growth": case("income ~ year", YEARS, curve="exponential"),
    "unclear": case("noise ~ year", YEARS),
    "unclear_power": case("noise ~ income", YEARS, curve="power"),
    "crossed": case("sales ~ day * shop", DECADES),
    "crossed_logs": case("log(stock) ~ shop + day:shop + w", se="hc3"),
    "homework": case("stock ~ t", curve="exponential", exercise=True, predict=70),
}
# An edit, and the data of the report that it should turn into.
EDITS = {
    "seasons": ([("Data", "C5", 950)], changed("sales", 950)),
    "decay": ([("Worked", "C5", 9000)], changed("stock", 9000)),
    "bend": ([("Data", "C5", 4000)], changed("stock", 4000)),
    "quadratic": ([("Data", "C5", 0.09)], changed("bent", 0.09, LAB)),
    "power": ([("Worked", "C5", 0.09)], changed("a", 0.09, LAB)),
    "curves": ([("Data", "D5", 9000)], changed("stock", 9000)),
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return write_each(LIVE, tmp_path_factory.mktemp("reports"))


@pytest.fixture(scope="module")
def recalculated(reports, tmp_path_factory):
    typed = [("Inverse", "A8", 0.6)]
    edits = EDITS | {
        "trend": ([("Worked", "C5", 950)],),
        "line": (typed,),
        "weighted": ([("Inverse", "C6", 0.3)],),
        "arch": ([("Data", "C5", 0.09)],),
    }
    edits["crossed"] = ([("Data", "D5", 9000)],)
    return recalculate(reports, edits, tmp_path_factory.mktemp("recalculated"))


def chart_of(path, title):
    with zipfile.ZipFile(path) as archive:
        charts = [archive.read(name).decode() for name in archive.namelist() if "/charts/" in name]
    return next(chart for chart in charts if f">{title}<" in chart)


def series_of(path, title):
    """The chart's points, by their series' names."""
    found = {}
    for series in re.findall("<ser>.*?</ser>", chart_of(path, title)):
        name, *axes = (re.findall("<v>(.*?)</v>", part) for part in re.split("<[xy]Val>", series))
        found[name[0]] = [list(map(float, values)) for values in axes]
    return found


@pytest.mark.parametrize("name", LIVE)
def test_every_formula_gives_the_cores_value(reports, recalculated, name):
    sheet = "Groups" if "by" in LIVE[name] else "Answers" if name == "homework" else "Summary"
    assert formula_count(reports[name], sheet) >= 10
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
        [f"The fitted level on 2024-12-31 is {theirs.fittedvalues.iloc[-1]:,.6g}."],
    ]


@pytest.mark.parametrize("name", ["trend", "seasons", "decay", "hours", "held", "origin", "years", "unclear"])
def test_a_trend_is_told_in_the_commands_words(recalculated, tmp_path, name):
    formula, level = LIVE[name]["y"], LIVE[name].get("level", 0.95)
    LIVE[name]["data"].to_csv(path := tmp_path / "data.csv", index=False)
    (group,) = with_table(path, of_formula(formula), ReadOptions(), lambda table: fit_table(table, Options(), True))
    (first,), (second,) = rows_of(recalculated[name], "Summary")[1:3]
    assert f"{first} {second}" == sentences.trend_sentence(group.fit, level)


@pytest.mark.parametrize("name", ["crossed", "crossed_logs"])
def test_each_levels_trend_is_told_in_the_commands_words(recalculated, name):
    first, second = sentences.level_trend_sentences(regfuncs.fit(**LIVE[name]))
    assert f"{first}\n{second}" in text_of(recalculated[name])


def test_each_levels_trend_follows_an_edit(recalculated):
    said = sentences.level_trend_sentences(regfuncs.fit("sales ~ day * shop", data=changed("sales", 9000, DECADES)))
    assert "\n".join(said) in text_of(recalculated["crossed_edited"])


@pytest.mark.parametrize("name", ["flat", "unclear", "unclear_power"])
def test_noise_is_given_no_direction(recalculated, name):
    assert "noise shows no clear trend" in text_of(recalculated[name])


def test_a_bend_over_time_leads_with_its_ends(reports):
    first, *_, last = np.polyval(np.polyfit(SALES.days - 44000, SALES.stock, 2), SALES.days - 44000)
    expected = f"The fitted stock goes from {first:,.6g} on 2020-01-31 to {last:,.6g} on 2024-12-31."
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
    "name", ["exponential", "power", "logarithmic", "weighted_curve", "curves", "powers", "unclear_power"]
)
def test_a_curve_is_told_in_the_commands_words(recalculated, name):
    fit = regfuncs.fit(**{key: own for key, own in LIVE[name].items() if key in ("y", "data", "curve", "weights")})
    assert rows_of(recalculated[name], "Summary")[1] == [fit.equation()]
    assert sentences.curve_sentence(fit) in text_of(recalculated[name]).replace("\n", " ")


def test_a_curve_shows_its_logs_and_the_way_back_and_answers_on_its_own_scale(reports, recalculated):
    theirs = smf.ols("np.log(stock) ~ t", SALES).fit()
    rows = rows_of(recalculated["exponential"], "Worked")
    assert rows[3][:4] == ["Row", "t", "stock", "log(stock)"]
    assert [row[-1] for row in rows[-3:-1]] == close(np.exp(theirs.params).tolist(), 1e-10)
    logs = theirs.get_prediction(pd.DataFrame({"t": [7.5]})).summary_frame().drop(columns="mean_se").iloc[0]
    _, fitted, _, *ends = rows_of(recalculated["exponential"], "Predict")[4]
    assert [fitted, *ends] == close(np.exp(logs).tolist(), 1e-9)
    drawn = series_of(reports["exponential"], "The data, the fit and the forecast")
    assert drawn["Data"][1] == SALES.stock.tolist()
    assert drawn["Fit"][1] == close(np.exp(theirs.predict(pd.DataFrame({"t": drawn["Fit"][0]}))).tolist(), 1e-10)


def test_a_sampled_curves_durbin_watson_is_of_the_logs(tmp_path):
    x = np.linspace(0, 9, 6000)
    y = np.exp(x + np.sin(x**3) / 9)
    path = regfuncs.write_report(tmp_path / "r.xlsx", y, x, curve="exponential")
    expected = durbin_watson(np.log(y) - np.polyval(np.polyfit(x, np.log(y), 1), x))
    assert rows_of(path, "Residuals")[-1][-1] == close(expected, 1e-8)


def test_calibration_follows_the_textbook_formula_for_a_typed_reading_too(recalculated):
    (b, a), n = np.polyfit(LAB.dose, LAB.a, 1), len(LAB)
    s, ss_x = np.sqrt(((LAB.a - a - b * LAB.dose) ** 2).sum() / (n - 2)), LAB.dose.var() * (n - 1)
    rows = rows_of(recalculated["line_edited"], "Inverse")[4:]
    for row, y, m in zip(rows, [*UNKNOWNS, 0.6], [3, 3, 3, 1], strict=False):
        x, se = (y - a) / b, s / b * np.sqrt(1 / m + 1 / n + (y - LAB.a.mean()) ** 2 / (b**2 * ss_x))
        margin = scipy.stats.t.ppf(0.975, n - 2) * se
        assert row[1 + (m > 1) :][:4] == close([x, se, x - margin, x + margin], 1e-9)
    assert [row[-1] == "extrapolation" for row in rows[:4]] == [False, False, True, False]


def test_readings_are_on_the_chart(reports):
    xs, ys = series_of(reports["line"], "The data and the fitted line")["Read from the fit, with its 95% interval"]
    assert ys == UNKNOWNS
    assert np.polyval(np.polyfit(LAB.dose, LAB.a, 1), xs).tolist() == close(UNKNOWNS, 1e-10)


def test_a_reading_without_an_answer_says_so(reports):
    assert rows_of(reports["flat"], "Inverse")[4] == [0.1, 1, "no clear answer"]
    assert [row[-1] for row in rows_of(reports["arch"], "Inverse")[5:]] == [
        "the curve reaches it more than once",
        "the curve does not reach it",
    ]


def test_a_date_beyond_the_calendar_is_shown_as_a_number(tmp_path):
    slope, intercept = np.polyfit(SALES.days, SALES.sales, 1)
    path = regfuncs.write_report(tmp_path / "r.xlsx", "sales ~ day", data=SALES, inverse=1e9)
    assert rows_of(path, "Inverse")[4][2] == close((1e9 - intercept) / slope, 1e-9)


def test_answers_that_no_formula_gives_go_when_the_data_are_edited(recalculated):
    assert len(rows_of(recalculated["arch"], "Inverse")[4]) == 6
    assert rows_of(recalculated["arch_edited"], "Inverse")[4] == [0.1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (case("sales ~ day + w", inverse=3), "needs one x"),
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


def test_absorbed_months_are_drawn_through_every_fitted_value(tmp_path):
    path = regfuncs.write_report(tmp_path / "r.xlsx", "sales ~ day | month(day)", data=SALES, forecast=6)
    expected = smf.ols("sales ~ days + C(day.dt.month)", SALES).fit().fittedvalues.tolist()
    assert series_of(path, "The data, the fit and the forecast")["Fit"] == [SALES.days.tolist(), close(expected, 1e-8)]


def test_the_summary_says_why_an_interval_is_missing(reports, recalculated, tmp_path):
    path = regfuncs.write_report(tmp_path / "r.xlsx", "sales ~ day | month(day)", data=SALES, forecast=6)
    assert "With absorbed effects there are no intervals." in text_of(path)
    assert "needs its weight" in text_of(recalculated["weighted"])
    assert "needs its weight" not in text_of(recalculated["weighted_edited"])
    assert "no interval" not in text_of(reports["flat"])


def test_the_summary_shows_a_years_forecast_whole(reports):
    dates = [row[0] for row in rows_of(reports["growth"], "Summary") if row and not isinstance(row[0], str)]
    assert dates == pd.date_range("2025-01-31", periods=12, freq="ME").tolist()


@pytest.mark.parametrize(("name", "title"), [("decay", "Fitted log(stock)"), ("growth", "Fitted"), ("trend", "Fitted")])
def test_fitted_values_of_a_transform_are_headed_with_it(recalculated, name, title):
    for sheet in "Summary", "Forecast", "Predict":
        assert ["day", title] in [row[:2] for row in rows_of(recalculated[name], sheet)]


@pytest.mark.parametrize(
    ("name", "effects"),
    [("seasons", "day and month(day) together"), ("bend", "day"), ("trend", "day"), ("power", "dose")],
)
def test_the_share_explained_is_credited_to_the_effects(recalculated, name, effects):
    assert f"is explained by {effects}." in text_of(recalculated[name])


@pytest.mark.parametrize(
    ("arguments", "log_axes"),
    [
        (case("a ~ dose", LAB, curve="logarithmic"), 1),
        (case("a ~ poly(log10(dose), 2)", LAB), 1),
        (case("dose_2 ~ dose", LAB.assign(dose_2=LAB.dose**2), curve="power"), 2),
        (case("a ~ log(dose)", LAB[2:]), 0),
        (case("a ~ dose + log(dose)", LAB), 0),
    ],
)
def test_an_x_that_enters_by_its_log_and_spans_decades_gets_a_log_axis(tmp_path, arguments, log_axes):
    path = regfuncs.write_report(tmp_path / "r.xlsx", **arguments)
    assert chart_of(path, "The data and the fitted curve").count("<logBase") == log_axes


def test_a_curve_in_log_x_is_drawn_at_even_steps_of_the_log(reports):
    xs, _ = series_of(reports["logarithmic"], "The data and the fitted curve")["Fit"]
    assert xs == close(np.geomspace(10, 1000, len(xs)).tolist(), 1e-12)


@pytest.mark.parametrize("store", ["s00", "s11"])
def test_the_overview_gives_each_groups_growth_in_one_unit_and_its_forecast(recalculated, store):
    rows, own = rows_of(recalculated["stores"], "Groups"), STORES[STORES.store == store]
    assert rows[0] == ["sales against day, exponential curve, by store"]
    assert rows[3][2:5] == ["Change a year", "Lower 95%", "Upper 95%"]
    theirs, (fit, *forecast, _) = smf.ols("np.log(sales) ~ days", own).fit(), [r for r in rows if r[:1] == [store]]
    assert fit[2:5] == close(
        np.expm1(365.25 * np.array([theirs.params.days, *theirs.conf_int().loc["days"]])).tolist(), 1e-8
    )
    ahead = pd.date_range(own.day.max(), periods=4, freq="ME")[1:]
    logs = theirs.get_prediction(pd.DataFrame({"days": (ahead - pd.Timestamp("1899-12-30")).days})).summary_frame()
    assert [row[1] for row in forecast] == ahead.tolist()
    assert [row[-1] for row in forecast] == close(np.exp(logs.obs_ci_upper).tolist(), 1e-8)


@pytest.mark.parametrize("plate", ["p00", "p10"])
def test_the_overview_gives_each_groups_inverse_predictions(recalculated, plate):
    _, first, second = (row for row in rows_of(recalculated["plates"], "Groups") if row[:1] == [plate])
    fit = regfuncs.fit("a ~ dose", data=PLATES[PLATES.plate == plate], weights="w")
    assert first[1:] == close([0.402, 1, *fit.inverse(0.402, weights=0.2).values()], 1e-9)
    assert second[-1] == "extrapolation"
    assert "needs its weight" in text_of(recalculated["plates"], "Groups")


def test_bars_of_equal_slopes_start_from_zero(reports):
    assert '<min val="0"' in chart_of(reports["plates"], "Slope in each group")


@pytest.mark.parametrize(("by", "opening"), [([], "\n"), (["--by", "shop"], " of the groups: ")])
def test_the_command_prints_the_warning_about_residuals(tmp_path, by, opening):
    SALES.to_csv(path := tmp_path / "data.csv", index=False)
    arguments = [str(path), "stock ~ day", *by, "-o", str(tmp_path / "r.xlsx")]
    assert f"{opening}The residuals are strongly autocorrelated" in CliRunner().invoke(report, arguments).output


def test_every_groups_inverse_date_is_given_to_the_same_precision(tmp_path):
    path = regfuncs.write_report(tmp_path / "r.xlsx", "sales ~ day", data=STORES, by="store", inverse=1e9)
    slope, intercept = np.polyfit(SALES.days[:16], SALES.sales[:16], 1)
    last = rows_of(path, "Groups")[-1]
    assert (last[0], last[3], len(last)) == ("s11", close((1e9 - intercept) / slope, 1e-9), 8)


def test_only_a_letter_that_stands_for_a_name_is_explained(tmp_path):
    path = regfuncs.write_report(tmp_path / "r.xlsx", LAB.a.tolist(), {"dose": LAB.dose})
    assert rows_of(path, "Worked")[1][0].startswith("x is dose. ")


def test_a_fan_calls_for_weights_when_readings_are_asked_for(tmp_path):
    assert "give --weights" in text_of(regfuncs.write_report(tmp_path / "r.xlsx", **LIVE["fan"], inverse=100))
