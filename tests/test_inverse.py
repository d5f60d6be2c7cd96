"""Inverse prediction, against the textbook's formula in exact fractions and the delta method in statsmodels."""

import datetime as dt
import math
from fractions import Fraction

import duckdb
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import exact_fit
from scipy import optimize, stats

import regfuncs
from regfuncs.core.inverse import inverse, why_undefined
from regfuncs.core.serials import as_date
from regfuncs.fitting.predictions import invert_at
from regfuncs.sources.readings import Reading, read_readings

X = np.array([1.0, 2, 4, 6, 8, 10, 14, 20])
NOISE = np.array([3, -2, 1, -4, 2, 3, -3, 1]) / 1000
SATURATING = 0.02 + 0.1 * X - 0.002 * X**2 + NOISE  # its top is at 25


def one(fit, y, **options):
    return {name: values[0] for name, values in inverse(fit.model, y, **options).items()}


@given(st.lists(st.integers(-9, 9), min_size=4, max_size=12), st.integers(-500, 500), st.integers(1, 5), st.booleans())
def test_a_line_follows_the_textbook(noise, y0, m, is_falling):
    x, n = range(len(noise)), len(noise)
    y = [(-90 if is_falling else 90) * at + error for at, error in zip(x, noise, strict=True)]
    exact = exact_fit(y, [x])
    (a, b), ss_x = exact.estimates, Fraction(n * (n * n - 1), 12)
    se = exact.sigma / abs(b) * math.sqrt(1 / m + 1 / n + (y0 - Fraction(sum(y), n)) ** 2 / (b * b * ss_x))
    x0, t = (y0 - a) / b, stats.t.ppf(0.95, n - 2)
    expected = {"x": x0, "se": se, "low": x0 - t * se, "high": x0 + t * se}
    assert one(regfuncs.fit(y, list(x)), y0, replicates=m, level=0.9) == pytest.approx(expected, rel=1e-11, abs=1e-13)


@pytest.mark.parametrize("weights", [None, 1 / X**2])
@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("y ~ x", lambda x: [1, x]),
        ("y ~ 0 + x", lambda x: [x]),
        ("y ~ poly(x, 2)", lambda x: [1, x, x**2]),
        ("y ~ 0 + poly(x, 2)", lambda x: [x, x**2]),
        ("y ~ poly(x, 3)", lambda x: [1, x, x**2, x**3]),
        ("y ~ log(x)", lambda x: [1, np.log(x)]),
        ("y ~ log10(x) + sqrt(x)", lambda x: [1, np.log10(x), x**0.5]),
        ("y ~ I(x / (x + 9))", lambda x: [1, x / (x + 9)]),
        ("y ~ exp(-x / 9) + log1p(x)", lambda x: [1, np.exp(-x / 9), np.log1p(x)]),
        ("y ~ I(0.9^x) + log2(x)", lambda x: [1, 0.9**x, np.log2(x)]),
        ("log(y) ~ x^0.3", lambda x: [1, x**0.3]),
    ],
)
def test_any_curve_follows_the_delta_method(formula, terms, weights):
    left, y0 = (np.log(SATURATING), math.log(0.5)) if formula.startswith("log") else (SATURATING, 0.5)
    theirs = sm.WLS(left, np.array([terms(x) for x in X]), 1 if weights is None else weights).fit()
    x0 = optimize.brentq(lambda x: theirs.params @ terms(x) - y0, 1, 20, xtol=1e-14)
    slope = (theirs.params @ terms(x0 + 1e-20j)).imag / 1e-20
    weight = None if weights is None else 0.04
    se = math.sqrt(theirs.scale / (3 * (weight or 1)) + terms(x0) @ theirs.cov_params() @ terms(x0)) / abs(slope)
    fit = regfuncs.fit(formula, data={"x": X, "y": SATURATING, "w": weights}, weights=weight and "w")
    found = one(fit, y0, replicates=3, weights=weight)
    assert (found["x"], found["se"]) == pytest.approx((x0, se), rel=1e-9)


def test_a_weighted_fit_needs_the_unknowns_weight_for_its_error():
    found = one(regfuncs.fit(SATURATING, X, weights=1 / X), 0.5)
    assert np.isnan(list(found.values())).tolist() == [False, True, True, True]


@given(
    st.sampled_from([X, np.arange(6.0), 2.0 ** np.arange(10), np.repeat([1.0, 3, 10, 30, 100], 3), np.arange(500.0)]),
    st.floats(-1, 3),
    st.sampled_from([None, 1, 2]),
)
def test_without_a_range_a_standard_is_never_read_as_its_mirror_image(x, turn, power):
    top = x.min() + turn * np.ptp(x)
    assume(top not in x)
    fit = regfuncs.fit(-((x - top) ** 2), x, weights=power and (x + 1) ** -power, degree=2)
    found = inverse(fit.model, fit.predict(x))["x"]
    assert found[np.isfinite(found)] == pytest.approx(x[np.isfinite(found)], abs=1e-5)
    assert np.isfinite(found).all() or -0.4 < turn < 1.4


def test_a_curve_that_turns_among_the_standards_is_read_only_where_it_is_unambiguous():
    y = 1 - (X - 15) ** 2 / 200 + NOISE / 10
    model = regfuncs.fit(y, X, degree=2).model.with_ranges([1, 20])
    assert inverse(model, [0.5, 0.95, 1.1])["x"] == pytest.approx([5, math.nan, math.nan], abs=0.01, nan_ok=True)
    assert [why_undefined(model, y) for y in (0.5, 0.95, 1.1)] == [
        None,
        "the curve reaches it more than once",
        "the curve does not reach it",
    ]


def test_beyond_the_standards_the_same_branch_is_followed():
    fit = regfuncs.fit(0.1 * X - 0.002 * X**2, X, degree=2)
    assert inverse(fit.model, [-0.102, 1.242, 1.26])["x"] == pytest.approx([-1, 23, math.nan], nan_ok=True)
    fit = regfuncs.fit("y ~ I(1 / x)", data={"x": X, "y": 2 + 3 / X})
    assert inverse(fit.model, [3002, 2.003, 1])["x"] == pytest.approx([0.001, 1000, math.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("y", "x", "reason"),
    [(NOISE, X, "distinguishable"), (X * 0, X, "distinguishable"), (X, X * 0, "no fit"), ([], [], "no fit")],
)
def test_a_flat_or_missing_fit_gives_no_x(y, x, reason):
    fit = regfuncs.fit(y, x)
    assert np.isnan(list(one(fit, 0.001).values())).all()
    assert reason in why_undefined(fit.model, 0.001)


def test_a_date_comes_back_as_its_serial_number():
    days = [dt.date(2024, 1, day) for day in (1, 2, 3, 4)]
    fit = regfuncs.fit([10, 12, 14, 16], days)
    assert as_date(one(fit, 31)["x"]) == dt.datetime(2024, 1, 11, 12)
    assert invert_at(Reading(30), fit)["x"] == dt.date(2024, 1, 11)


def test_readings_are_values_or_text():
    fit = regfuncs.fit("A595 ~ x", data={"x": X, "A595": SATURATING})
    found = read_readings([0.4, "a595=0.5", "0.6, replicates=3,weights=0.1"], fit, 2)
    assert found == [(0.4, 2, None), (0.5, 2, None), (0.6, 3, 0.1)]
    for text in "0,402", "x=3", "0.4,copies=2", "high", "nan", math.nan:
        with pytest.raises(regfuncs.InputError, match="inverse has"):
            read_readings(text, fit)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + z", {}, "needs one x"),
        ("y ~ x | x", {}, "category"),
        ("y ~ C(z)", {}, "category"),
        ("y ~ x", {"replicates": 0}, "replicates is 0"),
        ("y ~ x", {"replicates": 1.5}, "replicates is 1.5"),
        ("y ~ x", {"weights": -1}, "negative"),
        ("y ~ x", {"weights": "w"}, "as a number"),
        ("y ~ x", {"level": 95}, "level is 95"),
    ],
)
def test_what_cannot_be_inverted_is_refused(formula, options, message):
    with pytest.raises(regfuncs.InputError, match=message):
        one(regfuncs.fit(formula, data={"x": X, "y": SATURATING, "z": X % 4}), 0.5, **options)


def test_a_curve_is_read_on_ys_own_scale():
    logs = regfuncs.fit(np.log(SATURATING), np.log(X)).inverse(math.log(0.5), 2)
    fit = regfuncs.fit(SATURATING, X, curve="power")
    found, x = fit.inverse(0.5, 2), math.exp(logs["x"])
    assert (found["x"], found["se"]) == pytest.approx((x, x * logs["se"]))
    assert (fit.inverse(-1)["x"], why_undefined(fit.model, -1)) == (None, "the curve does not reach it")


def test_python_answers_in_kind():
    fit = regfuncs.fit([2, 3, 5, 4], [1, 2, 3, 4])  # at ȳ the error is √(0.9 · (1/m + 1/4)) / 0.8
    assert fit.inverse(3.5, level=0.5)["x"] == 2.5
    assert fit.inverse([3.5, None, 3.5], [1, 1, 4], 0.5)["se"] == pytest.approx(
        [1.125**0.5 / 0.8, None, 0.45**0.5 / 0.8]
    )
    assert fit.inverse(np.array([5.5]), level=0.5)["x"].tolist() == [5]
    for arguments, message in (
        ((dt.date(2026, 1, 1),), "was numbers"),
        (([1, 2], [1, 2, 3]), "3 rows"),
        (("a",), "holds"),
    ):
        with pytest.raises(regfuncs.InputError, match=message):
            fit.inverse(*arguments)


def test_sql_reads_each_unknown_off_its_own_plates_curve(con):
    con.execute(
        """CREATE TABLE standards AS SELECT i % 3 AS plate, 1 + i // 3 AS x, (1 + plate) * sqrt(x) + sin(i) / 99 AS y
           FROM range(24) r(i);
           CREATE TABLE fits AS SELECT plate, regr_fit(y, x, degree := 2, weights := 1 / x) AS fit
           FROM standards GROUP BY plate"""
    )
    rows = con.sql(
        """SELECT fit, y, m, regr_inverse(fit, y, replicates := m, weights := 0.5, level := 0.9)
           FROM (SELECT i % 4 AS plate, nullif(i % 7, 0)::DECIMAL(4, 1) AS y, 1 + i % 2 AS m FROM range(5000) r(i))
           LEFT JOIN fits USING (plate)"""
    ).fetchall()
    assert sum(found["se"] is not None for *_, found in rows) > 1000
    for struct, y, m, found in rows[::61]:
        expected = regfuncs.Fit.from_struct(struct).inverse(y, m, 0.9, 0.5) if struct else dict.fromkeys(found)
        assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("regr_fit(y, x, x * x), 1", "needs one x"),
        ("regr_fit(y, x), DATE '2026-01-01'", "was numbers"),
        ("regr_fit(y, x), 'high'", "VARCHAR"),
        ("regr_fit(y, x), 1, replicates := 0", "replicates is 0"),
        ("regr_fit(y, x), 1, level := 95", "level is 95"),
    ],
)
def test_sql_refuses_what_cannot_be_inverted(con, call, message):
    with pytest.raises(duckdb.Error, match=message):
        con.sql(f"SELECT regr_inverse({call}) FROM (VALUES (1, 2), (2, 3), (3, 5), (4, 4)) t(x, y)").fetchall()


@pytest.mark.parametrize(("formula", "curve"), [("y ~ x", "power"), ("log(y) ~ log10(x)", None)])
def test_the_interval_for_a_logged_x_is_the_textbooks_on_the_logs(formula, curve):
    x, y = 2.0 ** np.arange(8), np.array([12, 11, 24, 15, 38, 22, 50, 48])
    u, v = np.log(x), np.log(y)
    line = sm.OLS(v, sm.add_constant(u)).fit()
    u0 = (math.log(30) - line.params[0]) / line.params[1]
    se = math.sqrt(line.scale * (1 + 1 / 8 + (u0 - u.mean()) ** 2 / (8 * u.var()))) / line.params[1]
    found = one(regfuncs.fit(formula, data={"x": x, "y": y}, curve=curve), 30 if curve else math.log(30))
    assert [found["low"], found["high"]] == pytest.approx(np.exp(stats.t.interval(0.95, 6, u0, se)))
