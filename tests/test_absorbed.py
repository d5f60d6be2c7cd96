"""Absorbed effects, against the same model with a dummy for each level."""

import datetime as dt

import duckdb
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, close, one
from hypothesis import given
from hypothesis import strategies as st
from oracle import dummies, exact_sandwich, independent
from ways import WAYS, on_frame

import regfuncs
from regfuncs.core.state import held_bytes

PANEL = pd.read_csv(ROOT / "tests" / "data" / "panel.csv")
# Firms a and b meet only years 1 and 2, and firms c and d only years 3 and 4.
APART = pd.DataFrame(
    {
        "firm": list("aaabbbcccddd"),
        "year": [1, 2, 1, 1, 2, 2, 3, 4, 3, 3, 4, 4],
        "x": [1, 4, 2, 8, 5, 7, 3, 9, 6, 2, 0, 5],
        "y": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8],
    }
)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("weights", [{}, {"weights": "w"}])
@pytest.mark.parametrize("terms", ["x", "x * size + log(z + 1)", "poly(x, 2):size"])
@pytest.mark.parametrize("factors", [["firm"], ["year", "firm"], ["industry", "year", "firm"]], ids=str)
def test_absorbing_gives_what_dummies_do(way, factors, terms, weights):
    fit = WAYS[way](f"y ~ {terms} | {' + '.join(factors)}", PANEL, **weights)
    full = on_frame(f"y ~ {' + '.join(f'C({name})' for name in factors)} + {terms}", PANEL, **weights)
    for name in "n", "df", "r2", "adj_r2", "sigma", "aic", "bic":
        assert getattr(fit, name) == close(getattr(full, name), 1e-13), name
    assert fit.estimates == close({name: full.estimates[name] for name in fit.estimates})
    assert fit.std_errors == close({name: full.std_errors[name] for name in fit.estimates})
    assert fit.f_stat == close(full.test(*fit.estimates)["f_stat"], 1e-10)
    assert fit.predict(PANEL) == close(full.predict(PANEL))
    assert fit.residuals(PANEL) == close(full.residuals(PANEL), 1e-13)
    absorbed, own, residual, total = fit.anova()
    merged = {name: absorbed[name] + own[name] for name in ("df", "ss")}
    for ours, theirs in zip([merged, residual, total], full.anova(), strict=True):
        assert (ours["df"], ours["ss"]) == close((theirs["df"], theirs["ss"]))
    assert fit.within_r2 == close(own["ss"] / (own["ss"] + residual["ss"]))
    assert fit.intercept is fit.slope is None


@given(st.data(), st.integers(3, 12), st.integers(1, 3), st.sampled_from([0, 1_700_000_000_000_000_000]))
def test_rank_residuals_and_what_can_be_predicted_are_exact(data, rows, count, offset):
    def column(high):
        return data.draw(st.lists(st.integers(0, high), min_size=rows + 4, max_size=rows + 4))

    factors = {name: column(3) for name in "fgh"[:count]}
    frame = pd.DataFrame({"y": column(50), "x": column(5), "z": column(1), **factors}) + 0
    frame[["x", "y"]] += offset
    old, new = frame.iloc[:rows], frame.iloc[rows:]
    fit = on_frame(f"y ~ x + z | {' + '.join(factors)}", old)
    exact = exact_sandwich(
        old["y"].tolist(), [old["x"].tolist(), old["z"].tolist()], None, [own[:rows] for own in factors.values()]
    )
    assert fit.df == exact.df
    assert [value for value in fit.coefficients if value is not None] == pytest.approx(exact.estimates, 1e-14, 1e-25)
    assert fit.residuals(old) == pytest.approx(exact.residuals, 1e-14, 1e-11 if offset else 1e-25)
    columns = [
        frame["x"].tolist(),
        frame["z"].tolist(),
        *[own for labels in factors.values() for own in dummies(labels)],
    ]
    design = list(zip(*columns, strict=True))
    is_known = [rows not in independent([*design[:rows], row]) for row in design[rows:]]
    assert np.isfinite(fit.predict(new)).tolist() == is_known


@pytest.mark.parametrize("way", WAYS)
def test_disconnected_factors_cost_fewer_parameters_and_do_not_predict_across(way):
    fit = WAYS[way]("y ~ x | firm + year", APART)
    assert fit.df == 12 - 1 - 6
    new = {"x": [1, 1, 1], "firm": ["b", "b", "e"], "year": [1, 3, 1]}
    assert [value is None for value in fit.predict(new)] == [False, True, True]
    assert [value is None for value in fit.predict(new, strict=False)] == [False, False, True]


@pytest.mark.parametrize("way", WAYS)
def test_a_predictor_that_the_effects_absorb_is_collinear(way):
    frame = PANEL.assign(founded=1900.1 + PANEL["firm"] / 3, age=lambda d: d["year"] - d["founded"])
    fit = WAYS[way]("y ~ founded + x + age | firm + year", frame, cluster="firm")
    usual = on_frame("y ~ x | firm + year", frame, cluster="firm")
    assert (fit.status, fit.df) == ("collinear", usual.df)
    assert (fit.estimates["founded"], fit.estimates["age"], fit.std_errors["x"]) == (
        None,
        None,
        close(usual.std_errors["x"]),
    )
    assert "Left out founded, age: they add nothing to the absorbed effects" in repr(fit)
    assert fit.predict(frame) == close(usual.predict(frame))
    assert np.isnan(fit.predict(frame.assign(founded=1800))).all()
    alone = WAYS[way]("y ~ founded | firm", frame, se="hc1")
    assert (alone.status, alone.coefficients, alone.f_stat, alone.within_r2) == ("collinear", [None], None, 0)
    assert alone.predict(frame) == close(frame.groupby("firm")["y"].transform("mean").to_numpy(), 1e-13)
    assert alone.effects()[0]["p_value"] is alone.test("founded")["p_value"] is None and repr(alone)


def test_sql_predicts_for_levels_that_were_seen(con):
    con.execute("CREATE TABLE p AS SELECT *, t % 2 AS half FROM PANEL")
    query = """SELECT regr_predict(fit, p), regr_influence(fit, p).residual, regr_influence(fit, p).leverage,
        regr_interval(fit, p).ci_low FROM p JOIN regr_model('p', 'y ~ x | industry + year', group_by := half) m
        ON half = m."group" ORDER BY t"""
    fitted, residuals, *undefined = zip(*con.execute(query).fetchall(), strict=True)
    rows = PANEL.sort_values("t")
    for half in 0, 1:
        own = rows[rows["t"] % 2 == half]
        full = on_frame("y ~ x + industry + C(year)", own)
        assert (fitted[1 - half :: 2], residuals[1 - half :: 2]) == (
            close(full.predict(own)),
            close(full.residuals(own)),
        )
    assert {*undefined[0], *undefined[1]} == {None}
    assert one(con, "SELECT regr_predict(fit, {x: 1, firm: 99}) FROM regr_model(p, 'y ~ x | firm')") is None


def test_a_level_is_found_whatever_its_type(tmp_path):
    frame = PANEL.assign(day=[dt.date(year, 3, 1) for year in PANEL["year"]], big=9 * 10**18 + PANEL["firm"])
    frame.to_csv(tmp_path / "panel.csv", index=False)
    expected = on_frame("y ~ x | firm + year", frame).predict(frame)
    others = frame.astype({"firm": str, "year": float, "big": str, "day": "datetime64[ns]"})
    for factors in "firm + year", "big + day":
        for data in frame, others, tmp_path / "panel.csv":
            fit = regfuncs.fit(f"y ~ x | {factors}", data=data)
            assert (fit.predict(frame), fit.predict(others)) == (close(expected, 1e-12),) * 2


def test_calendar_parts_can_be_absorbed():
    frame = PANEL.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(PANEL["t"] * 3, "D"))
    fit, full = on_frame("y ~ day | month(day)", frame), on_frame("y ~ month(day) + day", frame)
    assert (fit.estimates["day"], fit.predict(frame)) == (close(full.estimates["day"]), close(full.predict(frame)))


@pytest.mark.parametrize("unit", ["hash(i) % 150000", "'a unit with a long name ' || hash(i) % 150000"])
def test_many_levels_on_several_threads(con, unit):
    con.execute(
        f"""CREATE TABLE t AS SELECT {unit} AS unit, hash(-i) % 3 AS year, 'k' || hash(i + 0.75) % 2 AS kind,
        hash(i + 0.5) / 1e19 AS x, x + hash(unit) / 1e18 + year + hash(i + 0.25) / 1e19 AS y FROM range(600000) r(i)"""
    )
    frame, before = con.table("t").df(), held_bytes.value
    columns = (
        frame[["y", "x"]].assign(k=frame["kind"] == "k1", a=frame["year"] == 1, b=frame["year"] == 2).astype(float)
    )
    within = columns - columns.groupby(frame["unit"]).transform("mean")
    means = regfuncs.fit("y ~ 0 + .", data=within)
    clustered = regfuncs.fit(within["y"], within.iloc[:, 1:], intercept=False, cluster=frame["unit"])
    for data in frame, con.table("t"):
        fit = regfuncs.fit("y ~ x + kind | year + unit", data=data, cluster="unit")
        assert fit.coefficients == close(means.coefficients[:2], 1e-10)
        assert fit.std_errors["x"] == close(clustered.std_errors["x"] * (599996 / 599995) ** 0.5, 1e-10)
        assert fit.residuals(frame) == pytest.approx(means.residuals(within), abs=1e-12)
    query = "SELECT sum(regr_influence(fit, t).residual ** 2) FROM t, regr_model('t', 'y ~ x + kind | year + unit')"
    assert one(con, query) == close(fit.anova()[2]["ss"], 1e-10)
    assert held_bytes.value == before


def test_few_levels_and_many_rows_keep_few_sums(con):
    con.execute(
        """CREATE TABLE t AS SELECT hash(i) % 7 AS f, hash(-i) % 5 AS g, 'k' || i % 3 AS k, hash(i + 0.5) / 1e19 AS x,
        x + f * g + hash(i + 0.25) / 1e19 AS y, (1 + i % 4) / 3 AS w FROM range(300000) r(i)"""
    )
    fit, full = (
        regfuncs.fit(own, data=con.table("t"), weights="w") for own in ("y ~ x:k | f + g", "y ~ C(f) + C(g) + x:k")
    )
    assert fit.coefficients == close(full.coefficients[-3:])


@pytest.mark.parametrize("way", WAYS)
def test_a_second_large_factor_is_refused(way):
    frame = pd.DataFrame({"y": range(5000), "x": 1.0, "f": range(5000), "g": np.arange(5000) % 2001})
    with pytest.raises((regfuncs.InputError, duckdb.Error), match="the others have over 2,000 between them"):
        WAYS[way]("y ~ x | f + g", frame)


def test_a_damaged_fit_is_refused(con):
    stored = on_frame("y ~ x | industry + year", PANEL, cluster="firm").to_struct()
    numbers, text = stored["model"]["numbers"], stored["model"]["terms"]
    changes = [{"numbers": numbers[:-length]} for length in (8, 24, 400, len(numbers) - 240)]
    changes += [{"terms": text.rpartition("\x1e")[0]}, {"terms": text.replace("cluster", "jackknife")}]
    for change in changes:
        with pytest.raises(regfuncs.InputError, match="damaged"):
            regfuncs.Fit.from_struct(stored | {"model": stored["model"] | change})


def test_stored_covariances_and_effects_still_open(con):
    """Never write the file again."""
    path = str(ROOT / "tests" / "data" / "fits_version_2_sections.parquet")
    stored = map(regfuncs.Fit.from_struct, con.execute("FROM read_parquet(?)", [path]).fetchall()[0])
    absorbed = on_frame("y ~ x + z | industry + year", PANEL, cluster=["firm", "year"], weights="w")
    serial = on_frame("y ~ x", PANEL, se="newey_west", order_by="t", lags=4)
    for old, new in zip(stored, (absorbed, serial), strict=True):
        assert repr(old) == repr(new)
        assert (old.covariance(), old.predict(PANEL)) == (close(new.covariance(), 1e-11), close(new.predict(PANEL)))
