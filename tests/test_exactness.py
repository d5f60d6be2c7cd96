"""Properties held against exact fractions: at least 13 digits, in any order and however the rows are split."""

import datetime as dt
from fractions import Fraction

import numpy as np
import pytest
from helpers import close, one
from hypothesis import given
from hypothesis import strategies as st
from oracle import exact_fit

import regfuncs

seeds = st.integers(0, 2**32 - 1)
DIGITS = 1e-13


def plain(rng, rows, predictors):
    xs = rng.normal(size=(predictors, rows))
    return rng.normal(size=predictors) @ xs + rng.normal(size=rows), xs


def large_offsets(rng, rows, predictors):
    y, xs = plain(rng, rows, predictors)
    return y + 10.0 ** rng.integers(14), xs + 10.0 ** rng.integers(3, 14, (predictors, 1))


def outlier_first(rng, rows, predictors):
    y, xs = plain(rng, rows, predictors)
    xs[0, 0] = 10.0 ** rng.integers(6, 16)
    return y, xs


def mixed_scales(rng, rows, predictors):
    y, xs = plain(rng, rows, predictors)
    return y * 10.0 ** rng.integers(-100, 100), xs * 10.0 ** rng.integers(-100, 100, (predictors, 1))


def nearly_collinear(rng, rows, predictors):
    y, xs = plain(rng, rows, predictors + 1)
    xs[-1] = xs[0] + 10.0 ** -rng.integers(2, 8) * xs[-1]
    return y, xs


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(seeds))
    shape = draw(st.sampled_from([plain, large_offsets, outlier_first, mixed_scales, nearly_collinear]))
    y, xs = shape(rng, draw(st.sampled_from([9, 16, 41, 300])), draw(st.integers(1, 3)))
    weights = rng.lognormal(0, 2, len(y)) if draw(st.booleans()) else None
    return rng, y, xs, weights


def assert_exact(fit, y, xs, weights=None, **options):
    exact = exact_fit(y.tolist(), xs.tolist(), None if weights is None else weights.tolist(), **options)
    terms = fit.terms()
    assert [term["estimate"] for term in terms] == close(exact.estimates, DIGITS)
    assert [term["std_error"] for term in terms] == close(exact.errors, DIGITS)
    assert (fit.sigma, fit.r2) == close((exact.sigma, exact.r2), DIGITS)
    return exact


@given(problems())
def test_any_row_order(problem):
    rng, y, xs, weights = problem
    for order in np.arange(len(y)), rng.permutation(len(y)):
        assert_exact(regfuncs.fit(y[order], xs.T[order], None if weights is None else weights[order]), y, xs, weights)


def merged_from_parts(con, rng, y, xs, weights, options=""):
    """Fits that DuckDB builds other than in one run: from a window's tree of partial states, from groups that it
    rolls up, and row by row amid other groups' rows."""
    columns = {"y": y, **{f"x{i}": x for i, x in enumerate(xs)}, "w": np.ones(len(y)) if weights is None else weights}
    con.register("t", columns | {"i": np.arange(len(y)), "part": rng.integers(0, 5, len(y))})
    call = f"regr_fit(y, {', '.join(list(columns)[1:-1])}{', weights := w' * (weights is not None)}{options})"
    queries = [
        f"SELECT {call} OVER (ORDER BY part, i ROWS 9999 PRECEDING) FROM t ORDER BY part DESC, i DESC",
        f"SELECT {call} FROM t GROUP BY ROLLUP (part) ORDER BY part NULLS FIRST",
        f"SELECT {call} FROM (SELECT *, unnest([1, 2, 3]) AS copy FROM t) GROUP BY copy",
    ]
    return [regfuncs.Fit.from_struct(one(con, query)) for query in queries]


@given(problems())
def test_any_split_into_merged_parts(con, problem):
    rng, y, xs, weights = problem
    for fit in merged_from_parts(con, rng, y, xs, weights):
        assert_exact(fit, y, xs, weights)


@given(seeds, st.integers(2, 6), st.sampled_from([0, 46_000, 1.7e9]), st.booleans())
def test_polynomials_far_from_zero(con, seed, degree, offset, weighted):
    rng = np.random.default_rng(seed)
    y, xs = rng.normal(size=40), np.sort(rng.uniform(0, 100, (1, 40))) + offset
    weights = rng.lognormal(0, 2, 40) if weighted else None
    fits = [
        regfuncs.fit(y, xs[0], weights, degree=degree),
        *merged_from_parts(con, rng, y, xs, weights, f", degree := {degree}"),
    ]
    exact = exact_fit(y.tolist(), xs.tolist(), None if weights is None else weights.tolist(), degree=degree)
    for fit in fits:
        assert [fit.intercept, *fit.coefficients] == close(exact.estimates, DIGITS)
        assert fit.predict(xs[0].tolist()) == close(exact.fitted, DIGITS)


def test_degree_twenty_on_sorted_rows_keeps_every_term():
    x = np.linspace(10, 20, 60)
    y = np.sin(x) + np.random.default_rng(1).normal(size=60)
    fit = regfuncs.fit(y, x, degree=20)
    assert fit.coefficients == close(exact_fit(y.tolist(), [x.tolist()], degree=20).estimates[1:], DIGITS)


@given(seeds, st.integers(1, 3))
def test_without_an_intercept(seed, degree):
    y, xs = plain(np.random.default_rng(seed), 20, 1)
    assert_exact(regfuncs.fit(y, xs[0] + 3, intercept=False, degree=degree), y, xs + 3, intercept=False, degree=degree)


@given(problems())
def test_fitted_values_residuals_and_leverage(problem):
    _, y, xs, weights = problem
    exact = exact_fit(y.tolist(), xs.tolist(), None if weights is None else weights.tolist())
    influence = regfuncs.fit(y, xs.T, weights).influence(y, xs.T, weights)
    assert influence["fitted"].tolist() == close(exact.fitted, DIGITS)
    assert influence["residual"].tolist() == pytest.approx(exact.residuals, rel=DIGITS, abs=DIGITS * exact.sigma)
    assert influence["leverage"].tolist() == close(exact.leverage(), DIGITS)


def test_a_light_outlier_in_the_first_row_does_not_cost_digits(con):
    rng = np.random.default_rng(2)
    y, xs = plain(rng, 300, 1)
    xs[0, 0], weights = 1e15, np.geomspace(1e-60, 1, 300)
    for fit in regfuncs.fit(y, xs[0], weights), *merged_from_parts(con, rng, y, xs, weights):
        assert_exact(fit, y, xs, weights)


def test_millions_of_rows_on_several_threads(con):
    con.execute("SET threads = 4")
    con.execute(
        """CREATE TABLE t AS SELECT i % 7 AS g, 1_000_000_000_000 + (hash(i) % 1000)::BIGINT AS x,
           3 * x + (hash(i + 0.5) % 50)::BIGINT AS y FROM range(3_000_000) r(i)"""
    )
    sums = "count(*), sum(x), sum(y), sum(x::HUGEINT * x), sum(x::HUGEINT * y)"
    query = f"SELECT regr_fit(y::DOUBLE, x::DOUBLE), {sums} FROM t GROUP BY ROLLUP (g)"
    for fit, n, sx, sy, sxx, sxy in con.execute(query).fetchall():
        slope = Fraction(n * sxy - sx * sy, n * sxx - sx * sx)
        assert (fit["slope"], fit["intercept"]) == (float(slope), float((sy - slope * sx) / n))


def test_a_long_array_is_summed_in_parts():
    rng = np.random.default_rng(3)
    x = rng.integers(0, 1000, 1_300_001)
    y = 3 * x + rng.integers(0, 50, len(x))
    n, sx, sy, sxx, sxy = len(x), int(x.sum()), int(y.sum()), int(x @ x), int(x @ y)
    assert regfuncs.fit(y, x + 1e12).slope == float(Fraction(n * sxy - sx * sy, n * sxx - sx * sx))
    with pytest.raises(regfuncs.InputError, match="negative"):
        regfuncs.fit(y, x, np.arange(n)[::-1] - 1)


def test_a_perfect_fit_stays_perfect_over_many_inexact_sums(con):
    query = (
        "SELECT regr_fit(2 * x, x) FROM (SELECT i % 3 AS g, sin(i) AS x FROM range(2_000_000) r(i)) GROUP BY ROLLUP (g)"
    )
    assert {(fit["sigma"], fit["slope"], fit["intercept"]) for (fit,) in con.execute(query).fetchall()} == {(0, 2, 0)}


def test_one_far_point_does_not_make_a_fit_perfect():
    y, x = [1, 3, 2, 5, 4, 6, 1e15], [1, 2, 3, 4, 5, 6, 1e15]
    assert regfuncs.fit(y, x).sigma == close(exact_fit(y, [x]).sigma, 1e-2)


def test_nanosecond_timestamps_are_centred_before_rounding():
    times = np.datetime64("2026-01-01", "ns") + np.arange(1, 5)
    fit = regfuncs.fit([2, 3, 5, 4], times)
    assert (fit.slope, fit.r2) == close((0.8 * 86400e9, 0.64))
    assert fit.predict(times).tolist() == close([2.3, 3.1, 3.9, 4.7], 1e-12)


def test_a_fit_on_dates_predicts_at_dates_and_times():
    fit = regfuncs.fit([2, 3, 5, 4], [dt.date(2026, 1, day) for day in (1, 2, 3, 4)])
    noon = dt.datetime(2026, 1, 5, 14, tzinfo=dt.timezone(dt.timedelta(hours=2)))
    assert [fit.predict(dt.date(2026, 1, 5)), fit.predict(noon)] == [5.5, 5.9]
