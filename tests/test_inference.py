"""Covariances, tests and the likelihood against statsmodels, and predictions that the data cannot give."""

import datetime as dt
import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import BASE_X as X
from helpers import BASE_Y as Y
from helpers import ROOT, close, one
from oracle import exact_fit
from statsmodels.stats.outliers_influence import variance_inflation_factor

import regfuncs

RANDOM = np.random.default_rng(1)
DATA = pd.DataFrame({"a": RANDOM.normal(5, 1, 60), "f": list("pqr") * 20, "w": RANDOM.random(60) + 0.5})
DATA = DATA.assign(b=DATA.a + RANDOM.normal(size=60), y=DATA.a + RANDOM.normal(size=60))
MODELS = {
    "y ~ a + b": "y ~ a + b",
    "y ~ 0 + a + b": "y ~ 0 + a + b",
    "y ~ poly(a, 3)": "y ~ a + I(a**2) + I(a**3)",
    "y ~ f + a + b": "y ~ f + a + b",
}


@pytest.mark.parametrize("formula", MODELS)
def test_covariance_and_likelihood(con, formula):
    fit, theirs = regfuncs.fit(formula, DATA), smf.ols(MODELS[formula], DATA).fit()
    np.testing.assert_allclose(fit.covariance(), theirs.cov_params(), 1e-7)
    assert (fit.log_likelihood, fit.aic) == close((theirs.llf, theirs.aic + 2), 1e-11)  # R counts σ
    assert fit.formula == formula
    assert one(con, "SELECT regr_covariance(?)", fit.to_struct()) == fit.covariance().tolist()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["a = b"], "a = b"),
        (["2*a - b/2 + 1 = f[q] - 0.5"], "2*a - 0.5*b + 1 = f[T.q] - 0.5"),
        (["(Intercept) + 5 * A = 5"], "Intercept + 5*a = 5"),
        (["f[q] = 0", "`f[r]`"], "f[T.q] = 0, f[T.r] = 0"),
        (["a = b", "b = 0", "a = 0"], "a = 0, b = 0"),
    ],
)
def test_hypotheses(con, ours, theirs):
    fit, other = regfuncs.fit("y ~ a + b + f", DATA, weights="w"), smf.wls("y ~ a + b + f", DATA, weights=DATA.w).fit()
    found, expected = fit.test(*ours), other.f_test(theirs)
    assert [found[name] for name in ("f_stat", "p_value", "df1", "df2")] == close(
        [expected.fvalue, expected.pvalue, expected.df_num, expected.df_denom], 1e-9
    )
    if len(ours) == 1:
        single = other.t_test(theirs)
        assert (found["estimate"], found["std_error"]) == close(
            ((single.tvalue * single.sd).item(), single.sd.item()), 1e-9
        )
    assert one(con, f"SELECT regr_test(?{', ?' * len(ours)})", fit.to_struct(), *ours) == found


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        *[([text], "not understood") for text in ("", "a =", "c = 0", "a = b = 0", "a * b = 0", "a b", "a / 0")],
        (["a = a"], "says nothing"),
        (["a = 0", "a = 1"], "contradicts"),
        ([], "no hypothesis"),
    ],
)
def test_a_wrong_hypothesis(statements, message):
    with pytest.raises(regfuncs.InputError, match=message):
        regfuncs.fit("y ~ a + b", DATA).test(*statements)


def test_effects_of_plain_predictors_are_their_t_tests_with_their_vif():
    fit, other = regfuncs.fit("y ~ a + b + w", DATA), smf.ols("y ~ a + b + w", DATA).fit()
    expected = [(other.pvalues.iloc[at], variance_inflation_factor(other.model.exog, at)) for at in (1, 2, 3)]
    np.testing.assert_allclose([(effect["p_value"], effect["vif"]) for effect in fit.effects()], expected, 1e-9)


def test_what_was_left_out_or_never_fitted_is_undefined():
    fit = regfuncs.fit(Y, {"a": X, "b": [2 * x for x in X]})
    assert (fit.test("b = 0")["p_value"], fit.test("a = 0")["p_value"]) == (None, close(0.2))
    assert np.isnan(fit.covariance()).tolist() == [[False, False, True], [False, False, True], [True] * 3]
    assert [effect["df"] for effect in fit.effects()] == [0, 0]
    for fit in regfuncs.fit(Y, [1] * 4), regfuncs.fit([1, 2], [1, 2]), regfuncs.fit(X, X):
        assert (fit.aic, fit.test("x = 0")["p_value"], fit.effects()[0]["p_value"]) == (None, None, None)


DAYS = [dt.date(2026, 1, day) for day in X]


def test_a_date_and_a_number_do_not_stand_for_each_other(con):
    on_days, on_years = regfuncs.fit(Y, DAYS), regfuncs.fit(Y, [2020 + x for x in X])
    assert regfuncs.Fit.from_struct(on_days.to_struct()).dates == ("x",)
    for fit, x in (on_days, 2030), (on_years, DAYS[0]):
        with pytest.raises(regfuncs.InputError, match="in the fit, but is"):
            fit.predict(x)
        with pytest.raises(duckdb.Error, match="in the fit, but is"):
            one(con, "SELECT regr_predict(?, ?)", fit.to_struct(), x)
    assert (on_days.predict(None), one(con, "SELECT regr_predict(?, NULL)", on_days.to_struct())) == (None, None)


def test_a_row_that_breaks_a_collinearity_has_no_prediction(con):
    fit = regfuncs.fit(Y, {"x": X, "promo": [False] * 4, "again": [0.1 * x + 0.3 for x in X]})
    new = {"x": [5, 5, 5], "promo": [False, True, False], "again": [0.8, 0.8, 0.81]}
    assert (fit.predict(new), fit.interval(new)["ci_low"][1:]) == ([5.5, None, None], [None, None])
    assert fit.predict(new, strict=False) == [5.5] * 3
    assert one(con, "SELECT [regr_predict($1, 5, false, 0.8), regr_predict($1, 5, true, 0.8)]", fit.to_struct()) == [
        5.5,
        None,
    ]


def test_a_weighted_fits_interval_needs_the_new_rows_weight(con):
    x, y = [1, 2, 5, 10, 50, 100, 500, 1000], [0.021, 0.043, 0.098, 0.207, 1.03, 1.96, 10.4, 19.6]
    fit = regfuncs.fit(y, x, [1 / own**2 for own in x])
    given = fit.interval(500, weights=1 / 500**2)
    assert (round(given["pi_low"], 3), round(given["pi_high"], 3)) == (9.193, 10.981)  # R's predict.lm
    assert fit.interval(500) == given | {"pi_low": None, "pi_high": None}
    assert one(con, "SELECT regr_interval(?, 500, weights := 1 / 500^2)", fit.to_struct()) == given


def test_pickles_of_the_first_release_still_open():
    """Never write the file again."""
    fits = pickle.loads((ROOT / "tests" / "data" / "fits_version_1.pickle").read_bytes())
    for line, named, dated in [fits.values(), pickle.loads(pickle.dumps(fits)).values()]:
        assert (line.slope, line.predict(5), named.influence(2, {"b": 1, "a": 1}, 1)["leverage"]) == close(
            (0.8, 5.5, exact_fit(Y, [X], X, degree=2).leverage()[0])
        )
        assert (dated.response, dated.dates, dated.notes) == ("sales", ("day",), ("Left out 1 blank row.",))
        assert dated.predict(dt.date(2026, 1, 5)) == 5.5


def test_fits_stored_in_format_version_2_still_open(con):
    """A line on dates, and log2(y) ~ x + C(g, ref="b") with weights x. Never write the file again."""
    con.execute("CREATE TABLE fits AS FROM read_parquet(?)", [str(ROOT / "tests" / "data" / "fits_version_2.parquet")])
    exact = exact_fit(np.log2(Y).tolist(), [X, [0, 1, 0, 1]], X)
    calls = "regr_predict(dated, DATE '2026-01-06'), regr_predict(designed, {g: 'a', x: 4}), designed"
    on_date, fitted, struct = con.sql(f"SELECT {calls} FROM fits").fetchall()[0]
    fit = regfuncs.Fit.from_struct(struct)
    assert (on_date, fitted, fit.estimates["g[a]"]) == close((5.5, exact.fitted[3], exact.estimates[2]), 1e-13)
    assert (fit.model.ranges[0], fit.aic is None) == ((1, 4), False)


def test_a_hypothesis_takes_a_baseline_as_zero_and_a_level_only_as_spelt():
    fit = regfuncs.fit("y ~ g", {"y": [1, 3, 6, 8, 20, 22], "g": ["A", "A", "a", "a", "b", "b"]})
    assert [fit.test(text)["estimate"] for text in ("g[b] = g[A]", "G[b] = g[a]")] == [19, 14]
    with pytest.raises(regfuncs.InputError, match=r"The terms are \(Intercept\), g\[a\], g\[b\]"):
        fit.test("g[B] = 0")
