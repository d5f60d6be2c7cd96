"""Every statistic, in Python and in SQL, against statsmodels and SciPy on well-conditioned data."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import one
from scipy import stats
from statsmodels.stats.outliers_influence import OLSInfluence
from statsmodels.stats.stattools import durbin_watson

import regfuncs


def agrees(expected):
    return pytest.approx(np.asarray(expected).tolist(), rel=1e-9, abs=1e-12)


SHAPES = ["line", "three predictors", "cubic", "collinear"]


@pytest.fixture(params=itertools.product(SHAPES, ["plain", "weighted"], ["intercept", "origin"]), ids=", ".join)
def both(request, con):
    """A fit of ours, statsmodels' of the same rows, and the rows in table t with our fit in column fit."""
    shape, weighted, intercept = request.param[0], request.param[1] == "weighted", request.param[2] == "intercept"
    rng = np.random.default_rng(7)
    x = rng.normal(1, 1, (40, 1 if shape in ("line", "cubic") else 3))
    y, weights = x.sum(1) + rng.normal(size=40), rng.uniform(0.2, 5, 40) if weighted else None
    degree = 3 if shape == "cubic" else 1
    design = x ** np.arange(1, 4) if shape == "cubic" else x
    if shape == "collinear":
        x[:, 1] = -2 * x[:, 0]
        design = x[:, [0, 2]]
    design = sm.add_constant(design) if intercept else design
    theirs = sm.WLS(y, design, weights if weighted else 1.0).fit()
    names = ", ".join(f"x{i}" for i in range(x.shape[1]))
    option = ", weights := w" * weighted
    con.register(
        "source",
        {"i": np.arange(40), "y": y, "w": weights if weighted else y} | {f"x{i}": c.copy() for i, c in enumerate(x.T)},
    )
    call = f"regr_fit(y, {names}{option}, intercept := {intercept}, degree := {degree})"
    con.execute(f"CREATE TABLE t AS SELECT *, {call} OVER () AS fit FROM source ORDER BY i")
    return regfuncs.fit(y, x, weights, intercept, degree), theirs, (y, x, weights), (names, option)


def columns_of(con, expression):
    rows = [row for (row,) in con.execute(f"SELECT {expression} FROM t").fetchall()]
    return {name: [row[name] for row in rows] for name in rows[0]}


def test_summary_statistics(con, both):
    fit, theirs, *_ = both
    for ours in fit.to_struct(), one(con, "SELECT fit FROM t"):
        assert [ours[name] for name in ("n", "df", "r2", "adj_r2", "sigma", "f_stat", "p_value")] == agrees(
            [
                theirs.nobs,
                theirs.df_resid,
                theirs.rsquared,
                theirs.rsquared_adj,
                theirs.scale**0.5,
                theirs.fvalue,
                theirs.f_pvalue,
            ]
        )


def test_terms(con, both):
    fit, theirs, *_ = both
    expected = np.column_stack([theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int(0.1)])
    for terms in fit.terms(0.9), one(con, "SELECT regr_terms(fit, level := 0.9) FROM t"):
        kept = [list(term.values())[1:] for term in terms if term["estimate"] is not None]
        assert np.ravel(kept).tolist() == agrees(expected.ravel())


def test_anova_and_durbin_watson(both):
    fit, theirs, rows, _ = both
    model, residual, total = fit.anova()
    assert [model["df"], model["ss"], model["ms"], residual["ss"], residual["ms"], total["ss"]] == agrees(
        [theirs.df_model, theirs.ess, theirs.mse_model, theirs.ssr, theirs.mse_resid, theirs.ess + theirs.ssr]
    )
    assert fit.durbin_watson(*rows) == agrees(durbin_watson(theirs.wresid))


def test_intervals(con, both):
    fit, theirs, (_, x, _), (names, _) = both
    frame = theirs.get_prediction(theirs.model.exog, weights=np.full(40, 2.0)).summary_frame(0.2)
    for ours in (
        fit.interval(x, 0.8, weights=2),
        columns_of(con, f"regr_interval(fit, {names}, level := 0.8, weights := 2)"),
    ):
        assert np.ravel(list(ours.values())).tolist() == agrees(frame.to_numpy().T.ravel())


def test_influence(con, both):
    fit, theirs, rows, (names, option) = both
    whitened = OLSInfluence(sm.OLS(theirs.model.wendog, theirs.model.wexog).fit())  # as R treats weights
    expected = [
        theirs.fittedvalues,
        theirs.resid,
        whitened.hat_matrix_diag,
        whitened.resid_studentized_internal,
        whitened.cooks_distance[0],
    ]
    for ours in fit.influence(*rows), columns_of(con, f"regr_influence(fit, y, {names}{option})"):
        assert np.ravel(list(ours.values())).tolist() == agrees(np.ravel(expected))


@pytest.mark.parametrize("predictors", [1, 2, 3, 8, 41, 200])
@pytest.mark.parametrize("df", [1, 2, 5, 30, 63, 64, 1000, 30_000])
def test_p_values_from_the_middle_to_the_far_tail(predictors, df):
    rng = np.random.default_rng(df)
    x, noise = rng.normal(size=(df + predictors + 1, predictors)), rng.normal(size=df + predictors + 1)
    for strength in 0, 0.3, 1, 2, 4, 10, 25:
        fit = regfuncs.fit(noise + strength * x[:, 0] / df**0.5, x)
        assert fit.p_value == pytest.approx(stats.f.sf(fit.f_stat, predictors, df), rel=2e-12, abs=1e-300)


def test_p_values_with_millions_of_rows(con):
    query = """SELECT regr_fit(sin(i * i::DOUBLE) + effect * cos(i), cos(i))
               FROM range(4_000_000) r(i), unnest([0, 0.001, 0.01]) e(effect) GROUP BY effect"""
    for (fit,) in con.execute(query).fetchall():
        assert fit["p_value"] == pytest.approx(2 * stats.t.sf(fit["f_stat"] ** 0.5, fit["df"]), rel=1e-12, abs=0)


@pytest.mark.parametrize("df", [1, 2, 3, 10, 64, 1000, 500_000])
def test_t_quantiles_at_any_level(df):
    rng = np.random.default_rng(df)
    fit = regfuncs.fit(rng.normal(size=df + 2), rng.normal(size=df + 2))
    for level in 0.01, 0.5, 0.8, 0.9, 0.95, 0.99, 1 - 2.0**-20, 1 - 2.0**-50:
        term = fit.terms(level)[1]
        t = (term["ci_high"] - term["ci_low"]) / 2 / term["std_error"]
        assert t == pytest.approx(stats.t.isf((1 - level) / 2, df), rel=1e-12)
