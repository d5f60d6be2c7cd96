"""Fits over time: the trend in a reader's units, a forecast's steps, and the verdict on the residuals."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import regfuncs
from regfuncs.core.diagnostics import Verdict, judge
from regfuncs.core.plan import Options
from regfuncs.core.trends import trend
from regfuncs.fitting.forecasts import forecasts_of, steps_after
from regfuncs.fitting.groups import fit_table
from regfuncs.fitting.verdicts import FIRST_ROWS, verdicts_of
from regfuncs.sentences import level_trend_sentences, trend_sentence
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.names import of_formula
from regfuncs.sources.opening import with_table

LINE = regfuncs.fit([1, 2, 4], [1, 2, 3])


def on_table(data, formula, work, by=()):
    def run(table):
        return work(table, fit_table(table, Options(), True))

    return with_table(data, of_formula(formula, by=by), ReadOptions(), run)


def trend_of(data, formula):
    return on_table(data, formula, lambda _, groups: trend(groups[0].fit.model))


def after(x, steps):
    return steps_after(x, LINE, steps).values


@pytest.mark.parametrize(
    ("frequency", "unit", "days"),
    [("h", "hour", 1 / 24), ("D", "day", 1), ("W", "month", 30.4375), ("MS", "year", 365.25)],
)
def test_a_trend_is_in_the_unit_that_suits_its_span(frequency, unit, days):
    dates = pd.date_range("2020-01-05", periods=40, freq=frequency)
    y = 7 + 2 * np.asarray((dates - dates[0]) / pd.Timedelta(days=1))
    found = trend_of(pd.DataFrame({"d": dates, "y": y}), "y ~ d")
    assert (found.unit, found.change, found.fitted) == (unit, pytest.approx(2 * days), pytest.approx(y[-1]))
    assert pd.Timestamp(found.date) == dates[-1]
    rangeless = trend(regfuncs.fit(y, dates).model)
    assert rangeless.unit == unit
    assert rangeless.fitted == pytest.approx(7 + 2 * ((pd.Timestamp(rangeless.date) - dates[0]) / pd.Timedelta(days=1)))


def test_a_trend_averages_the_seasons_and_a_log_gives_growth():
    dates = pd.date_range("2020-01-06", periods=28)
    frame = pd.DataFrame(
        {"d": dates, "y": 100 + np.arange(28) + 7 * (dates.day_of_week == 6), "z": 5 * 1.1 ** np.arange(28)}
    )
    seasonal, growth = trend_of(frame, "y ~ weekday(d) + d"), trend_of(frame, "log(z) ~ d")
    assert (seasonal.change, seasonal.fitted, seasonal.is_averaged) == (pytest.approx(1), pytest.approx(128), True)
    assert (growth.change, growth.fitted, growth.is_relative) == (pytest.approx(0.1), pytest.approx(5 * 1.1**27), True)
    absorbed = trend_of(frame, "y ~ d | weekday(d)")
    assert (absorbed.change, absorbed.fitted) == (pytest.approx(1), None)
    for formula in "y ~ z", "y ~ poly(d, 2)", "y ~ d * weekday(d)", "y ~ weekday(d)":
        assert trend_of(frame, formula) is None


def test_noise_is_not_called_a_trend():
    # The base case's slope and standard error, 0.8 and √0.18 in two days, with t = 4.3027.
    fit = regfuncs.fit([-2, -3, -5, -4], [dt.date(2026, 1, day) for day in (1, 3, 5, 7)])
    assert trend_sentence(fit) == (
        "y shows no clear trend: a change of -0.4 a day (95% interval -1.313 to 0.5127)."
        " The fitted level on 2026-01-04 is -3.5."
    )
    assert trend_sentence(fit, 0.5).startswith("y falls by 0.4 a day (50% interval 0.2268 to 0.5732).")  # t = √⅔


def test_calendar_years_are_a_trend_and_other_numbers_are_not():
    frame = pd.DataFrame({"year": range(2012, 2017), "y": 5e6 + 1_219_000 * np.arange(5)})
    said = on_table(frame, "y ~ year", lambda _, groups: trend_sentence(groups[0].fit))
    assert said == "y rises by 1,219,000 a year. The fitted level in 2016 is 9,876,000."
    assert trend_sentence(regfuncs.fit("y ~ year", data=frame)).endswith("in 2014 is 7,438,000.")
    assert trend_of(frame.assign(year=range(5)), "y ~ year") is None
    assert trend_of(frame.assign(area=frame.year), "y ~ area") is None
    assert "for each rise" not in str(regfuncs.fit("y ~ year", data=frame, curve="exponential"))


@pytest.mark.parametrize("formula", ["y ~ year * g", "y ~ g + year:g"])
def test_each_of_a_few_levels_has_its_own_trend(formula):
    frame = pd.DataFrame({"year": np.arange(2000, 2030), "g": list("abc") * 10})
    frame["y"] = frame.year * frame.g.map({"a": 1, "b": 2, "c": 3}) + np.random.default_rng(0).normal(size=30)
    theirs = smf.ols("y ~ g + year:g", frame).fit()
    slope, (low, high) = theirs.params["year:g[b]"], theirs.conf_int().loc["year:g[b]"]
    _, second, _ = level_trend_sentences(regfuncs.fit(formula, data=frame))
    assert second == f"Where g is b, y rises by {slope:.4g} a year (95% interval {low:.4g} to {high:.4g})."


@given(
    st.sampled_from(["min", "6h", "D", "B", "bh", "W", "2W", "MS", "ME", "BME", "BMS", "QS", "QE", "2QE", "YS", "YE"]),
    st.dates(dt.date(1950, 1, 1), dt.date(2050, 1, 1)),
    st.sets(st.integers(1, 110), max_size=2),
    st.randoms(),
)
def test_steps_are_those_of_pandas_despite_gaps_repeats_and_order(frequency, start, gaps, random):
    dates = pd.date_range(start, periods=135, freq=frequency, unit="us")
    known = [date for at, date in enumerate(dates[:120]) if at not in gaps] * 2
    random.shuffle(known)
    assert list(map(pd.Timestamp, after(known, 15))) == list(dates[120:])


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([2019, 2020, 2021, 2023, None], [2024, 2025]),
        ([0.1, 0.2, 0.3], [0.4, 0.5]),
        (np.array([2**60, 2**60 + 5]), [2**60 + 10, 2**60 + 15]),
        (np.round(2020 + np.arange(24) / 12, 3), [2022, 2022.083]),
        (["2023-11-30", "2023-12-30", "2024-01-30"], ["2024-02-29", "2024-03-30"]),
        (["2023-04-30", "2023-06-30"], ["2023-08-31", "2023-10-31"]),
        ([f"2024-01-{day:02}" for day in (3, 4, 5, 8, 9, 10, 11, 12)], ["2024-01-15", "2024-01-16"]),
        ([f"2024-01-{day:02}" for day in (1, 3, 5, 8, 10, 12, 15, 17, 19)], ["2024-01-22", "2024-01-24"]),
        ([*map(str, np.datetime64("2024-01-05") + 7 * np.arange(12)), "2024-03-28"], ["2024-04-05", "2024-04-12"]),
    ],
)
def test_the_next_steps(x, expected):
    if isinstance(x[0], str):
        x, expected = (list(map(dt.date.fromisoformat, texts)) for texts in (x, expected))
    assert after(x, 2) == expected


@pytest.mark.parametrize(
    "x",
    [
        [1, 2, 4, 8, 16],
        [5, 5],
        [100 * year + month for year in (2023, 2024) for month in range(1, 13)],
        np.random.default_rng(0).random(50),
        pd.date_range("2020", periods=24, freq="MS").union(pd.date_range("2022", periods=8, freq="QS")),
        pd.date_range("2024", periods=60).union(pd.date_range("2024-03-04", periods=12, freq="W-MON")),
        pd.date_range("2024", periods=364).union(pd.date_range("2024-12-30", periods=3, freq="W-MON")),
        np.datetime64("2020-01-01") + np.random.default_rng(0).integers(0, 900, 50),
    ],
)
def test_an_unclear_step_is_refused(x):
    with pytest.raises(regfuncs.InputError, match="next step is unclear"):
        after(x, 1)


@pytest.mark.parametrize("weeks", [2, 4, 8, 52])
def test_a_six_day_week_skips_sunday(weeks):
    days = pd.bdate_range("2024-01-01", periods=6 * weeks + 7, freq="C", weekmask="1111110")
    assert steps_after(days[:-7], LINE, 7) == (list(days[-7:].date), "every Mon, Tue, Wed, Thu, Fri, Sat")


@pytest.mark.parametrize(
    ("frequency", "rule"),
    [("QE", "every 3 months"), ("YS", "every year"), ("2W", "every 2 weeks"), ("90min", "every 90 minutes")],
)
def test_the_step_is_named(frequency, rule):
    assert steps_after(pd.date_range("2020", periods=30, freq=frequency), LINE, 1).rule == rule


@pytest.mark.parametrize("years", [(2023, 2024), (2024,)])
def test_week_codes_do_not_run_past_the_year(years):
    with pytest.raises(regfuncs.InputError, match="write them as dates"):
        after([100 * year + week for year in years for week in range(1, 53)], 1)
    assert after([202401, 202402, 202403], 1) == [202404]


def test_each_group_goes_on_from_its_last_used_row(con):
    rows = con.sql(
        "SELECT ['a', NULL][1 + i % 2] AS g, DATE '2020-01-01' + INTERVAL (i // 5000) MONTH AS d,"
        " CASE WHEN g IS NULL OR i < 50000 THEN i END AS y, i AS price FROM range(60000) r(i)"
    )
    found = on_table(rows, "y ~ d + quarter(d)", lambda table, groups: forecasts_of(table, groups, 1), ("g",))
    assert found == [[(dt.date(2020, 11, 1),)], [(dt.date(2021, 1, 1),)]]
    with pytest.raises(regfuncs.InputError, match="along d also needs price"):
        on_table(rows, "y ~ price + d", lambda table, groups: forecasts_of(table, groups, 1))


def test_carbon_dioxide_has_a_trend_a_forecast_and_a_warning(reference):
    path = reference / "real" / "co2_mauna_loa_monthly.csv"
    last = pd.read_csv(path, parse_dates=["date"]).date.max()

    def work(table, groups):
        return trend(groups[0].fit.model), forecasts_of(table, groups, 24)[0], verdicts_of(table, groups)[0]

    found, points, verdict = on_table(path, "co2_ppm ~ date + month(date)", work)
    assert (found.unit, round(found.change, 1), verdict) == ("year", 1.7, Verdict("date"))
    assert [pd.Timestamp(date) for (date,) in points] == list(pd.date_range(last, periods=25, freq="MS")[1:])
    _, points, _ = on_table(path, "co2_ppm ~ decimal_date", work)
    assert points[-1][0] == pytest.approx(last.year + 2 + (last.month - 0.5) / 12, abs=0.002)


def verdict(x, y, dates=()):
    fitted = np.polyval(np.polyfit(x, y, 1), x)
    return judge(y - fitted, fitted, {"x": x}, dates)


@pytest.mark.parametrize("count", [12, 30, 100, 1000])
def test_well_behaved_residuals_seldom_raise_an_alarm(count):
    random, x = np.random.default_rng(count), np.arange(float(count))
    alarms = [verdict(x, x + random.standard_t(4, count)) != Verdict() for _ in range(400)]
    assert sum(alarms) <= 4


def test_autocorrelation_is_sought_only_in_time_or_along_sorted_rows():
    random, x = np.random.default_rng(1), np.arange(200.0)
    y, mixed = x + signal.lfilter([1], [1, -0.8], random.normal(size=200)), random.permutation(200)
    assert verdict(x, y) == verdict(x[::-1], y[::-1]) == verdict(x[mixed], y[mixed], ("x",)) == Verdict("x")
    assert verdict(x[mixed], y[mixed]) == Verdict()
    assert verdict(random.normal(size=200), y) == Verdict()


@pytest.mark.parametrize("count", [300, 10 * FIRST_ROWS])
def test_a_fan_is_seen_in_its_own_group_even_from_the_start_of_sorted_rows(count):
    x, noise = np.linspace(1, 2, count), np.random.default_rng(2).normal(size=count)
    is_fan = np.arange(count) % 2 == 0
    frame = pd.DataFrame({"x": x, "y": 100 * x + noise * np.where(is_fan, x**3, 1), "g": is_fan})
    assert on_table(frame, "y ~ x", verdicts_of, ("g",)) == [Verdict(), Verdict(None, True)]
