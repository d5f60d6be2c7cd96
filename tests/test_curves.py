"""Exponential, power and logarithmic trendlines, against statsmodels on the logs."""

import datetime as dt
import math
import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import regfuncs
from regfuncs.core.curves import CURVES

X = np.array([1.0, 2, 3, 5, 8, 13, 21])
Y = np.array([2.9, 4.2, 4.4, 7.1, 9.0, 17.5, 30.2])
DATA = pd.DataFrame({"x": X, "y": Y, "g": list("abababa")})


@pytest.mark.parametrize("weights", [None, 1 / X])
@pytest.mark.parametrize("curve", CURVES)
def test_a_curve_is_least_squares_on_the_logs_brought_back(curve, weights):
    forth, back = (np.array, np.array) if curve == "logarithmic" else (np.log, np.exp)
    terms = sm.add_constant(X if curve == "exponential" else np.log(X))
    theirs = sm.WLS(forth(Y), terms, 1 if weights is None else weights).fit()
    expected = theirs.get_prediction(terms, weights=1).summary_frame(0.1)
    fit = regfuncs.fit(Y, X, weights, curve=curve)
    assert (fit.curve, fit.intercept, fit.slope, fit.r2) == pytest.approx((curve, *theirs.params, theirs.rsquared))
    found, fitted = fit.interval(X, 0.9, 1), back(expected["mean"])
    for ours, name in {"fitted": "mean", "ci_low": "mean_ci_lower", "pi_high": "obs_ci_upper"}.items():
        assert found[ours] == pytest.approx(back(expected[name]), rel=1e-12)
    assert found["se_fit"] == pytest.approx(expected["mean_se"] * (1 if curve == "logarithmic" else fitted))
    assert fit.residuals(Y, X) == pytest.approx(Y - fitted)
    assert fit.durbin_watson(Y, X, weights) == pytest.approx(sm.stats.durbin_watson(theirs.wresid))
    if weights is None:
        assert fit.influence(Y, X)["cooks_d"] == pytest.approx(
            sm.OLS(forth(Y), terms).fit().get_influence().cooks_distance[0]
        )


@pytest.mark.parametrize("curve", CURVES)
def test_every_way_in_gives_the_same_curve_and_it_survives_storage(con, curve, tmp_path):
    DATA.to_csv(path := tmp_path / "data.csv", index=False)
    ((struct,),) = con.sql(f"SELECT regr_fit(y, x, curve := '{curve}') FROM DATA").fetchall()
    first = regfuncs.fit(Y, X, curve=curve)
    for fit in (
        regfuncs.Fit.from_struct(struct),
        pickle.loads(pickle.dumps(first)),
        regfuncs.fit("y", "x", data=path, curve=curve),
        regfuncs.fit("y ~ x", data=DATA, curve=curve),
        regfuncs.fit_by([0] * 7, Y, X, curve=curve)[0],
    ):
        assert (fit.equation(), fit.predict(30)) == (first.equation(), pytest.approx(first.predict(30)))
    assert con.execute("SELECT regr_predict(?, 30)", [first.to_struct()]).fetchall() == [(first.predict(30),)]
    con.register("t", DATA)
    residuals = con.sql(f"SELECT residual FROM regr_residuals(t, y, x, curve := '{curve}') ORDER BY x").fetchnumpy()
    assert residuals["residual"] == pytest.approx(Y - first.predict(X))


def test_robust_errors_reach_the_rate_and_the_intervals(tmp_path):
    theirs = smf.ols("np.log(y) ~ x", DATA).fit(cov_type="HC1", use_t=True)
    DATA.to_csv(path := tmp_path / "data.csv", index=False)
    for data in DATA, path:
        fit = regfuncs.fit("y", "x", data=data, curve="exponential", se="robust")
        assert fit.interval(X)["ci_low"] == pytest.approx(np.exp(theirs.get_prediction().conf_int()[:, 0]))
        assert f"interval {100 * math.expm1(theirs.conf_int()[0]['x']):.4g}%" in repr(fit)


def test_categories_stay_as_they_are():
    theirs = smf.ols("np.log(y) ~ np.log(x) + g", DATA).fit()
    fit = regfuncs.fit("y", ["x", "g"], data=DATA, curve="power")
    assert list(fit.estimates) == ["(Intercept)", "log(x)", "g[b]"]
    assert fit.predict(DATA) == pytest.approx(np.exp(theirs.fittedvalues))


@pytest.mark.parametrize(
    ("curve", "y", "equation", "words"),
    [
        ("exponential", 3.2 * 1.1**X, "y = 3.2·e^(0.0953102x)", "y grows by 10% for each rise of 1 in x."),
        ("power", 5 / X**2, "y = 5·x^-2", "y falls by 1.97% for each rise of 1% in x: an elasticity of -2."),
        ("logarithmic", 2 * np.log(X) - 1, "y = 2·ln(x) - 1", "y rises by 0.0199 for each rise of 1% in x."),
    ],
)
def test_the_equation_and_the_rate_in_words(curve, y, equation, words):
    assert repr(regfuncs.fit(y, X, curve=curve)).splitlines()[:2] == [equation, words]


@given(st.floats(-0.1, 0.1), st.floats(-20, 20), st.sampled_from([0, 2000, 45000]), st.sampled_from(CURVES))
def test_the_printed_equation_gives_the_fitted_values(rate, size, offset, curve):
    fit = regfuncs.fit(Y * np.exp(size + rate * X), X + offset, curve=curve)
    right = fit.equation()[4:].replace("·", "*").replace("^", "**").replace("log", "ln")
    right = right.replace("x)", "*x)").replace("x ", "*x ") if curve == "exponential" else right
    found = eval(right, {"e": math.e, "ln": np.log, "x": X + offset})
    assert found == pytest.approx(fit.predict(X + offset), rel=1e-3, abs=1e-3 * fit.predict(X + offset).std())


def test_growth_over_dates_is_by_the_day_month_or_year():
    days = [dt.date(2026, 1, 1) + dt.timedelta(day) for day in range(20)]
    fit = regfuncs.fit(2.0 ** np.arange(20), days, curve="exponential")
    assert repr(fit).startswith("y grows by 100% a day. The fitted level on 2026-01-20 is 524,288.\ny = e^(0.69314")
    assert fit.predict(dt.date(2036, 1, 1)) is None  # it overflows


def test_a_value_without_a_log_is_counted():
    fit = regfuncs.fit([1, 0, -1, 4], [1, 2, 3, 4], curve="exponential")
    assert (fit.status, "2 rows have a value for which log(y) is undefined" in repr(fit)) == ("out_of_range", True)


@pytest.mark.parametrize(
    ("formula", "curve", "message"),
    [
        ("y ~ x", "cubic", "curve is 'cubic'"),
        ("y ~ x", ["power"], "curve is"),
        ("log(y) ~ x", "exponential", "plain column"),
        ("y ~ poly(x, 2)", "exponential", "plain columns"),
        ("y ~ g", "power", "all categories"),
        ("y ~ d", "power", "no natural zero"),
    ],
)
def test_what_cannot_be_a_curve_is_refused(formula, curve, message):
    with pytest.raises(regfuncs.InputError, match=message):
        regfuncs.fit(formula, data=DATA.assign(d=pd.date_range("2026", periods=7)), curve=curve)


def test_sql_refuses_an_unknown_curve(con):
    with pytest.raises(duckdb.BinderException, match="curve is 'cubic'"):
        con.sql("SELECT regr_fit(y, x, curve := 'cubic') FROM DATA")
