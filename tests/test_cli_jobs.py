"""The command's curves, forecasts, calibration, files of new rows and plots."""

import csv
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from helpers import EXAMPLES, cli
from hypothesis import given, settings
from hypothesis import strategies as st

from regfuncs.cli import commands, plots
from regfuncs.errors import InputError

FIVE = EXAMPLES / "five_points.csv"  # y = x + 0.6
INTERVALS = ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper", "obs_ci_lower", "obs_ci_upper"]
FIELDS = ["fitted", "se_fit", "ci_low", "ci_high", "pi_low", "pi_high"]
RANDOM = np.random.default_rng(0)
SALES = pd.DataFrame({"day": pd.date_range("2020-01-31", periods=72, freq="ME"), "shop": list("abc") * 24})
SALES["t"] = (SALES.day - pd.Timestamp("1899-12-30")).dt.days
SALES["sales"] = np.exp(np.arange(72) / 50 + SALES.day.dt.quarter / 10 + RANDOM.normal(0, 0.02, 72))
SALES["w"] = RANDOM.uniform(1, 2, 72)


@pytest.fixture(autouse=True)
def beside_the_sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SALES.to_csv("sales.csv", index=False)


def fit(*arguments):
    return CliRunner().invoke(commands, ["fit", *map(str, arguments)], catch_exceptions=False).stdout


def scored(text, *arguments, name="new.csv"):
    if text is not None:
        with open(name, "w", encoding="utf-8", newline="") as file:
            file.write(text)
    return list(csv.reader(io.StringIO(fit(*arguments, "--predict-file", name))))


def numbers(rows, fields=slice(-6, None)):
    return np.array([[cell or "nan" for cell in row[fields]] for row in rows], float)


def test_a_seasonal_growth_forecast_steps_by_month_ends():
    model = "sales.csv", "sales ~ day + quarter(day)", "--curve", "exponential", "--forecast", 3, "--level", 0.8
    theirs = smf.ols("np.log(sales) ~ t + C(day.dt.quarter)", SALES).fit()
    days = pd.DataFrame({"day": pd.to_datetime(["2026-01-31", "2026-02-28", "2026-03-31"]), "t": [46053, 46081, 46112]})
    expected = np.exp(theirs.get_prediction(days).summary_frame(0.2))
    forecast = json.loads(fit(*model, "--json"))["forecast"]
    assert [step["x"]["day"] for step in forecast] == list(days.day.astype(str))
    assert [step["pi_high"] for step in forecast] == pytest.approx(list(expected.obs_ci_upper))
    text = fit(*model)
    assert text.startswith(f"sales grows by {100 * np.expm1(365.25 * theirs.params.t):.4g}% a year (80% interval")
    assert ("level on 2025-12-31" in text, "Lower 80%" in text, "80% intervals, every month" in text) == (True,) * 3


def test_the_summary_says_when_residuals_undermine_it_until_they_are_allowed_for():
    line = "sales.csv", "-y", "sales", "-x", "day"
    pd.DataFrame({"day": SALES.day, "sales": np.sin(np.arange(72) / 6)}).to_csv("sales.csv", index=False)
    assert "--se newey_west --order-by day" in fit(*line)
    assert "autocorrelated" in json.loads(fit(*line, "--json"))["warning"]
    assert "autocorrelated" not in fit(*line, "--se", "newey_west", "--order-by", "day") + fit(FIVE)


def test_calibration_gives_x_or_the_reason():
    # At ȳ the error is s/b · √(1/m + 1/n), with s² = 0.4 and b = 1.
    near, far = json.loads(
        fit(FIVE, "--inverse", "y=3.6", "--inverse", "9.6,replicates=1", "--replicates", 5, "--json")
    )["inverse"]
    assert (near["x"], near["se"], near["extrapolation"]) == (pytest.approx(3), pytest.approx(0.4), False)
    assert (far["x"], far["replicates"], far["extrapolation"]) == (pytest.approx(9), 1, True)
    assert "not distinguishable from 0" in fit(EXAMPLES / "no_correlation.csv", "--inverse", 1)
    assert "an interval needs weights=W" in fit(FIVE, "-y", "y", "-x", "x", "--weights", "x", "--inverse", 3)


def test_many_groups_share_one_table_of_each_kind():
    rows = [f"{group},{x},{group * x + x % 2 / 100}\n" for group in range(1, 8) for x in range(group, group + 5)]
    with open("many.csv", "w") as file:
        file.write("g,x,y\n" + "".join(rows))
    _, forecast, inverse, _ = fit("many.csv", "y ~ x", "--by", "g", "--forecast", 1, "--inverse", 42).split("\n\n")
    assert [line.split()[:2] for line in forecast.splitlines()[2:]] == [[str(g), str(g + 5)] for g in range(1, 8)]
    assert [float(line.split()[3]) for line in inverse.splitlines()[2:]] == pytest.approx(
        42 / np.arange(1, 8), abs=0.01
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--predict", "y=4"), "use --inverse 4"),
        (("--forecast", 0), "forecast is 0"),
        (("--level", 95), "level is 95"),
        (("--plot", "out.txt"), "end it in .png"),
        (("--predict-file", "sales.csv"), "has no column 'x'"),
        (("--predict-file", "sales.csv", "--json"), "only its own CSV"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        fit(FIVE, *arguments)


def test_new_rows_keep_their_cells_and_are_read_by_the_rules_for_files():
    text = 'Prices\n\nid;X;note\n007;1,5;"a;""b"\n008;NA;\nTotal;1.000,25;Grüße\n'
    header, *rows = scored(text, FIVE)
    assert header == ["id", "X", "note", *FIELDS]
    assert [row[:3] for row in rows] == [["007", "1,5", 'a;"b'], ["008", "NA", ""], ["Total", "1.000,25", "Grüße"]]
    assert numbers(rows)[:, 0] == pytest.approx([2.1, np.nan, 1000.85], nan_ok=True)
    with pytest.raises(InputError, match="12O"):
        scored("x\n1\n12O\n3\n", FIVE)


@pytest.mark.parametrize("name", ["new.csv", "new.parquet", "new.json", "new.xlsx"])
def test_any_format_of_new_rows_gets_statsmodels_intervals(name):
    new = SALES[["w", "shop", "day"]].assign(day=SALES.day.dt.date)
    writers = {
        "new.csv": lambda: new.to_csv(name, index=False),
        "new.parquet": lambda: new.to_parquet(name),
        "new.json": lambda: new.astype({"day": str}).to_json(name, orient="records", lines=True),
        "new.xlsx": lambda: new.to_excel(name, index=False),
    }
    writers[name]()
    _, *rows = scored(None, "sales.csv", "sales ~ day + shop", "--weights", "w", "--level", 0.9, name=name)
    theirs = smf.wls("sales ~ t + shop", SALES, weights=SALES.w).fit().get_prediction().summary_frame(0.1)
    assert numbers(rows) == pytest.approx(theirs[INTERVALS].to_numpy())
    assert (numbers(rows, slice(1))[:, 0], rows[0][1:3]) == (pytest.approx(SALES.w), ["a", "2020-01-31"])


def test_new_rows_may_hold_only_levels_and_need_no_weights():
    _, *rows = scored("shop\nb\n a \nz\n", "sales.csv", "sales ~ shop", "--weights", "w")
    means = [np.average(own.sales, weights=own.w) for _, own in SALES.groupby("shop")]
    assert numbers(rows)[:, [0, 5]].T.ravel() == pytest.approx([means[1], means[0], *[np.nan] * 4], nan_ok=True)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from(["a", "b", "c", "z", ""]), st.integers(0, 99)), min_size=1, max_size=9))
def test_each_new_row_gets_its_own_groups_fit(new):
    lines = {shop: np.polyfit(own.w, own.sales, 1) for shop, own in SALES.groupby("shop")}
    text = "shop,w\n" + "".join(f"{shop},{w}\n" for shop, w in new)
    _, *rows = scored(text, "sales.csv", "sales ~ w", "--by", "shop")
    expected = [np.polyval(lines.get(shop, [np.nan]), w) for shop, w in new]
    assert numbers(rows)[:, 0] == pytest.approx(expected, nan_ok=True)


def test_a_row_with_nothing_to_predict_from_keeps_its_line_even_at_the_end():
    _, *rows = scored("x,who\n,ann\n2,bob\n,cy\n", FIVE)
    assert [row[1:3] for row in rows] == [["ann", ""], ["bob", "2.6"], ["cy", ""]]


def test_a_group_is_found_however_its_number_is_written():
    SALES.assign(dose=[0.5, 2.0] * 36, y=[1, 7] * 36).to_csv("sales.csv", index=False)
    assert scored("dose,w\n2,1\n", "sales.csv", "y ~ w", "--by", "dose")[1][2] == "7.0"


@pytest.mark.parametrize("by", [(), ("--by", "shop")])
def test_a_long_file_keeps_its_order(by):
    count = 600_000
    with open("new.csv", "w") as file:
        file.write("id,shop,w\n" + "".join(f"{row},{'abc'[row % 3]},{row % 89}\n" for row in range(count)))
    result = cli("fit", "sales.csv", "sales ~ w", *by, "--predict-file", "new.csv")
    assert pd.read_csv(io.StringIO(result.stdout)).id.tolist() == list(range(count))
    assert "72 rows used" in result.stderr


def test_a_plot_shows_what_was_asked_and_replaces_a_file_only_by_force(tmp_path):
    asked = FIVE, "--forecast", 2, "--predict", 9, "--inverse", 3, "--plot", "fit.svg"
    fit(*asked)
    drawn = (tmp_path / "fit.svg").read_text("utf-8")
    assert [key for key in ("Forecast", "Predicted", "x read off the fit") if f"<!-- {key} -->" not in drawn] == []
    with pytest.raises(InputError, match="--force"):
        fit(*asked)
    assert fit(*asked, "--force").startswith("y = ")


def test_a_plot_has_a_panel_for_each_group_and_says_when_it_shows_a_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(plots, "MOST_ROWS", 36)
    fit("sales.csv", "sales ~ day", "--by", "shop", "--plot", "fit.svg")
    assert (tmp_path / "fit.svg").read_text("utf-8").count(" drawn; r²") == 3


def test_a_report_takes_the_same_requests():
    result = cli("report", FIVE, "--forecast", 2, "--inverse", 3, "--level", 0.9, "-o", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx", data_only=True)
    assert (result.stderr, {"Forecast", "Inverse"} <= set(book.sheetnames)) == ("", True)
    assert "Lower 90%" in [cell.value for row in book["Summary"] for cell in row]


def test_local_midnights_are_the_dates_written_and_other_zoned_times_are_said_to_be_utc():
    months = pd.date_range("2021", periods=36, freq="MS", tz="Europe/Berlin")
    frame = pd.DataFrame({"date": months, "y": 50 * (months.month == 12)})
    frame.to_csv("zoned.csv", index=False)
    found = json.loads(fit("zoned.csv", "y ~ month(date)", "--forecast", 12, "--json"))
    assert (found["forecast"][-1]["x"], found["forecast"][-1]["fitted"]) == ({"date": "2024-12-01"}, pytest.approx(50))
    frame.to_parquet("zoned.parquet")
    assert "in UTC" in fit("zoned.parquet", "y ~ month(date)")
    with open("late.csv", "w") as file:  # the one other time is beyond the rows that are sampled
        rows = [f"2024-01-0{1 + at % 2} 00:00:00+01:00,{at % 7}\n" for at in range(6000)]
        file.write("".join(["date,y\n", *rows[:3000], "2024-01-03 09:00:00+01:00,1\n", *rows[3000:]]))
    assert "level on 2024-01-03 08:00:00" in (text := fit("late.csv"))
    assert "in UTC" in text


@pytest.mark.parametrize("model", [("y ~ x + side",), ("y ~ x | side",), ("y ~ x", "--by", "side")])
@pytest.mark.parametrize("labels", [["west"], ["WEST", "West"], ["west", "west", "East", "south"]])
def test_new_labels_take_the_fits_spelling_and_the_rest_are_counted(model, labels):
    sides = pd.DataFrame({"x": [1, 2, 3] * 2, "side": ["East"] * 3 + ["West"] * 3, "y": [1, 2, 3, 11, 12, 13]})
    sides.to_csv("sides.csv", index=False)
    pd.DataFrame({"x": 5, "side": labels}).to_csv("new.csv", index=False)
    result = CliRunner().invoke(commands, ["fit", "sides.csv", *model, "--predict-file", "new.csv"])
    found = pd.read_csv(io.StringIO(result.stdout))
    expected = [{"west": 15, "east": 5}.get(label.lower(), np.nan) for label in labels]
    assert (list(found.side), list(found.fitted)) == (labels, pytest.approx(expected, nan_ok=True))
    assert ("1 row has no prediction" in result.stderr) == ("south" in labels)
    assert scored("x,side\n5,west\n", "sides.csv", *model, "--labels", "exact")[1][2] == ""


def test_a_file_of_new_rows_gets_advice_and_names_that_suit_it():
    assert scored("x,Fitted\n1,2\n", FIVE)[0][:4] == ["x", "Fitted", "fitted_2", "se_fit_2"]
    with pytest.raises(InputError, match="--inverse"):
        scored("sample,y\nS1,4\n", FIVE)
    with pytest.raises(InputError, match=r"or skip such rows with --missing$"):
        scored("x\n1\n2\n12O\n3\n", FIVE)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("log(sales) ~ day", "--forecast", 1), "Fitted log(sales)"),
        (("log(sales) ~ day", "--predict", "2030-01-01"), "give --curve exponential"),
        (("log(sales) ~ log(w)", "--predict", 2), "give --curve power"),
        (("sales ~ day | month(day)", "--forecast", 1), "Absorbed effects give predictions no intervals"),
        (("sales ~ log(w) + shop", "--predict", "0,a"), "log(w) is undefined or infinite here"),
        (("sales ~ log(w) + shop", "--predict", "1,z"), "the fit has no rows like this"),
        (("sales ~ t + shop", "--curve", "exponential", "--predict", "1e9,a"), "too large to hold"),
        (("t ~ w", "--predict", "1e308"), "too large to hold"),
        (("log(t - 43861) ~ w",), "--missing 0"),
        (("sales ~ poly(day, 2)",), "since 1899-12-30.\n"),
        (("t ~ day", "--inverse", 45000.2), "SE in days"),
        (("t ~ day", "--inverse", 45000.2), "  2023-03-15  "),
    ],
)
def test_an_answer_says_what_it_is_or_why_there_is_none(arguments, said):
    assert said in fit("sales.csv", *arguments)


def test_a_fan_calls_for_weights_where_single_values_are_concerned():
    x = np.linspace(1, 9, 200)
    pd.DataFrame({"x": x, "y": x * np.random.default_rng(0).normal(9, 0.3, 200)}).to_csv("fan.csv", index=False)
    assert "--se robust" in (text := fit("fan.csv"))
    assert "--weights" not in text
    for asked in ("--inverse", 20), ("--predict", 2, "--se", "robust"):
        assert "--weights" in fit("fan.csv", *asked)


def test_many_curves_are_named_and_have_their_growth():
    rows = [{"g": g, "year": 2000 + at, "y": (1 + g / 100) ** at} for g in range(1, 7) for at in range(4)]
    pd.DataFrame(rows).to_csv("many.csv", index=False)
    title, _, *lines = fit("many.csv", "y ~ year", "--by", "g", "--curve", "exponential").splitlines()
    assert title.endswith("as exponential curves")
    assert [f" {g}% a year" in line for g, line in enumerate(lines[:6], 1)] == [True] * 6
