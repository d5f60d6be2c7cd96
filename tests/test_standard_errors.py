"""Robust, clustered and Newey-West errors, against R and exact fractions."""

import datetime as dt
import json
import pickle
import uuid
from fractions import Fraction

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from helpers import ROOT, cli, close, one
from hypothesis import given
from hypothesis import strategies as st
from oracle import dot, exact_sandwich, invert, root
from scipy import stats
from ways import WAYS, in_sql, on_frame

import regfuncs
from regfuncs.core import sandwich
from regfuncs.core.error_kinds import choose_errors
from regfuncs.core.state import held_bytes

PANEL_PATH = ROOT / "tests" / "data" / "panel.csv"
PANEL = pd.read_csv(PANEL_PATH)
FROM_R = json.loads(PANEL_PATH.with_suffix(".json").read_text())
KINDS = [
    *[{"se": f"hc{number}"} for number in range(4)],
    {"cluster": "firm"},
    {"cluster": ["firm", "year"]},
    {"se": "newey_west", "order_by": "t", "lags": 3},
]


def errors_of(fit):
    return [error for name, error in fit.std_errors.items() if fit.estimates[name] is not None]


@pytest.mark.parametrize("way", WAYS)
def test_fixests_and_sandwichs_results_for_an_unbalanced_panel(way):
    assert len(FROM_R) > 50
    for case in FROM_R:
        fit = WAYS[way](case["formula"], PANEL, **case["options"])
        for name, field in ("estimates", "estimate"), ("errors", "std_error"), ("p_values", "p_value"):
            assert [term[field] for term in fit.terms()] == close(case[name], 1e-7), (case["formula"], case["options"])
        for name in {"r2", "adj_r2", "within_r2"} & set(case):
            assert getattr(fit, name) == close(case[name], 1e-9), (case["formula"], name)


def assert_exact(fit, exact, digits=1e-12):
    assert [at for at, value in enumerate(fit.estimates.values()) if value is not None] == exact.kept
    assert fit.df == exact.df
    for at, error in enumerate(errors_of(fit)):
        variance = exact.covariance and exact.covariance[at][at]
        if variance is None or (variance <= 0 and exact.squares):
            assert error is None
        else:
            assert error == close(root(variance), digits)


@st.composite
def panels(draw):
    rows = draw(st.integers(4, 14))

    def column(low, high):
        return draw(st.lists(st.integers(low, high), min_size=rows, max_size=rows))

    frame = pd.DataFrame({"y": column(-99, 99), "x": column(-9, 9), "z": column(0, 2), "w": column(1, 5)})
    frame["x"] = np.arange(rows) * 20 + frame["x"] + draw(st.sampled_from([0, 1_700_000_000_000_000_000]))
    return frame.assign(firm=column(0, 3), year=column(0, 2), t=draw(st.permutations(range(rows))))


def exactly(frame, columns, options, factors=()):
    order = np.argsort(frame["t"].to_numpy())
    clusters = np.atleast_1d(options.get("cluster", [])).tolist()

    def listed(values):
        return [list(values)[at] for at in order]

    return exact_sandwich(
        listed(frame["y"].tolist()),
        list(map(listed, columns)),
        listed(frame["w"].tolist()) if "weights" in options else None,
        [listed(frame[name]) for name in factors],
        options.get("se", "classical"),
        [listed(frame[name]) for name in clusters],
        options.get("lags", 0),
    )


@pytest.mark.parametrize("way", ["frame", "sql"])
@given(panels(), st.sampled_from(KINDS), st.booleans(), st.sampled_from([(), ("firm",), ("year", "firm")]))
def test_small_panels_are_exact_even_with_x_near_1e18(way, frame, options, is_weighted, factors):
    options = options | ({"weights": "w"} if is_weighted else {})
    fit = WAYS[way]("y ~ x + z" + " | " * bool(factors) + " + ".join(factors), frame, **options)
    columns = [[1] * len(frame)] * (not factors) + [frame["x"].tolist(), frame["z"].tolist()]
    assert_exact(fit, exactly(frame, columns, options, factors), 1e-10)


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("way", WAYS)
def test_polynomials_categories_collinear_terms_and_no_intercept(way, options):
    frame = PANEL.iloc[::5].assign(far=lambda d: d["t"] + 10**6, twice=lambda d: 2 * d["x"])
    ones, x, far = [1] * len(frame), frame["x"].tolist(), frame["far"].tolist()
    sizes = [(frame["size"] == level).astype(int).tolist() for level in ("medium", "small")]
    models = {
        "y ~ poly(far, 3)": [ones, *[[value**power for value in far] for power in (1, 2, 3)]],
        "y ~ 0 + x + far": [x, far],
        "y ~ x + twice + far": [ones, x, frame["twice"].tolist(), far],
        "y ~ x * size": [ones, x, *sizes, *[[a * b for a, b in zip(x, own, strict=True)] for own in sizes]],
    }
    for formula, columns in models.items():
        assert_exact(WAYS[way](formula, frame, **options), exactly(frame, columns, options))


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_the_scores_products_neither_overflow_nor_underflow(scale):
    usual = on_frame("y ~ x", PANEL, cluster="firm")
    scaled = on_frame("y ~ x", PANEL.assign(x=PANEL["x"] * scale, y=PANEL["y"] * scale), cluster="firm")
    assert (scaled.slope_se, scaled.intercept_se) == close((usual.slope_se, usual.intercept_se * scale), 1e-12)


def test_decimals_and_timestamps_count_in_real_units(con):
    con.execute(
        """CREATE TABLE t AS SELECT (i * i % 17 / 4)::DECIMAL(9, 2) AS y, (1 + i % 3 / 2)::DECIMAL(4, 1) AS w,
        TIMESTAMP '2020-01-01' + INTERVAL (6 * i) HOUR AS x FROM range(30) r(i)"""
    )
    fit = regfuncs.fit("y", "x", "w", data=con.table("t"), se="hc3")
    y, w = zip(*con.sql("SELECT y, w FROM t").fetchall(), strict=True)
    assert_exact(fit, exact_sandwich(y, [[1] * 30, [43831 + Fraction(i, 4) for i in range(30)]], w, se="hc3"))


def test_the_choice_reaches_tests_intervals_and_summaries():
    fit = on_frame("y ~ x + z + size", PANEL, cluster="firm")
    theirs = smf.ols("y ~ x + z + size", PANEL).fit("pinv", "cluster", {"groups": PANEL["firm"]}, use_t=True)
    order = [0, 3, 4, 1, 2]  # statsmodels puts categories first
    assert fit.covariance() == close(theirs.cov_params().to_numpy()[np.ix_(order, order)], 1e-10)
    assert (fit.f_stat, fit.p_value) == close((theirs.fvalue, theirs.f_pvalue), 1e-10)
    assert [term["ci_low"] for term in fit.terms()] == close(theirs.conf_int()[0].to_numpy()[order], 1e-10)
    test, other = fit.test("x + z = 0.1"), theirs.t_test("x + z = 0.1")
    assert (test["std_error"], test["p_value"]) == close((other.sd.item(), other.pvalue.item()), 1e-10)
    assert test["df2"] == PANEL["firm"].nunique() - 1 == fit.n_clusters - 1
    assert fit.effects()[2]["p_value"] == close(theirs.f_test(np.identity(5)[1:3]).pvalue, 1e-10)
    interval, predicted = fit.interval(PANEL), theirs.get_prediction(PANEL).summary_frame()
    t, mean, error = stats.t.ppf(0.975, test["df2"]), predicted["mean"].to_numpy(), predicted["mean_se"].to_numpy()
    assert (interval["se_fit"], interval["ci_low"]) == (close(error, 1e-9), close(mean - t * error, 1e-9))
    assert interval["pi_high"] == close(mean + t * np.hypot(error, fit.sigma), 1e-9)
    assert (
        fit.se == "cluster"
        and f"clustered by firm ({fit.n_clusters} clusters, so tests have {test['df2']} df)" in repr(fit)
    )


def test_sql_reads_the_same_covariance(con):
    fit = on_frame("y ~ x", PANEL, se="robust")
    query = "SELECT regr_terms(fit), regr_interval(fit, 2), regr_summary(fit).se FROM regr_model(?, 'y ~ x', se := ?)"
    terms, interval, kind = con.execute(query, [str(PANEL_PATH), "ROBUST"]).fetchall()[0]
    assert (terms[1]["std_error"], kind) == (close(fit.slope_se, 1e-12), "hc1")
    assert interval == close(fit.interval(2), 1e-12)


@pytest.mark.parametrize("options", KINDS, ids=str)
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + size | year"])
def test_groups_are_fitted_as_they_would_be_alone(con, formula, options):
    frame = PANEL.assign(g=[None if value % 3 == 0 else f"g{value % 3}" for value in PANEL["t"]])
    alone = {
        None if key != key else key: on_frame(formula, rows, **options)
        for key, rows in frame.groupby("g", dropna=False)
    }
    for data in frame, con.from_df(frame):
        fits = regfuncs.fit_by("g", formula, data=data, **options)
        assert list(fits) == ["g1", "g2", None]
        for key, fit in fits.items():
            assert fit.std_errors == close(alone[key].std_errors, 1e-11)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + size", "y ~ x | year"])
@pytest.mark.parametrize("options", [{"cluster": ["industry", "firm"]}, {"se": "newey_west", "order_by": "firm_t"}])
def test_a_row_without_its_cluster_or_order_is_skipped_in_both_passes(way, formula, options):
    frame = PANEL.assign(firm_t=PANEL["t"].astype(float), firm=PANEL["firm"].astype(float))
    frame.loc[::7, ["industry", "firm_t"]] = None
    frame.loc[3::11, ["firm", "firm_t"]] = None
    fit, whole = WAYS[way](formula, frame, **options), on_frame(formula, frame.dropna(), **options)
    assert (fit.n, fit.n + fit.n_skipped) == (whole.n, len(frame))
    assert (fit.estimates, fit.std_errors) == (close(whole.estimates, 1e-12), close(whole.std_errors, 1e-11))


CLUSTERS = {
    "long text": "'a long label, number ' || firm",
    "uuid": "md5(firm::VARCHAR)::UUID",
    "beyond 32 digits": "(1::HUGEINT << 126) + (1::HUGEINT << 60) + firm",
    "with the bits of -0": "(firm::HUGEINT - 9) * (1::HUGEINT << 63)",
    "beyond a double": "9000000000000000000 + firm",
    "date": "DATE '2020-01-01' + firm::INTEGER",
    "blob": "encode('b' || firm)",
    "signed zero": "(firm - 9) * if(t % 2 = 0 AND firm = 9, -1e0, 1e0)",
    "decimal": "(firm / 10)::DECIMAL(5, 1)",
}


@pytest.mark.parametrize("kind", CLUSTERS)
def test_any_type_names_a_cluster(con, kind):
    con.execute(f"CREATE TABLE p AS SELECT *, {CLUSTERS[kind]} AS k FROM PANEL")
    found = one(con, "SELECT fit.slope_se FROM regr_model(p, 'y ~ x', cluster := k)")
    assert found == close(on_frame("y ~ x", PANEL, cluster="firm").slope_se, 1e-12)


def test_a_cluster_is_the_absorbed_factor_only_if_it_is_that_column(con):
    con.execute("CREATE TABLE p AS SELECT *, {firm: year} AS other, firm + 0.5 AS twin FROM PANEL")
    query = "SELECT regr_terms(fit)[1].std_error FROM regr_model(p, 'y ~ x | industry + firm', cluster := {})".format
    for written, same in ("FIRM", "twin"), ("(year, firm)", "(twin, year)"), ("other.firm", "year"):
        assert one(con, query(written)) == close(one(con, query(same)), 1e-12)


def test_arrays_and_frames_of_every_library():
    expected = on_frame("y ~ x", PANEL, cluster=["firm", "year"]).slope_se
    y, x, firm, year = (PANEL[name] for name in ("y", "x", "firm", "year"))
    labels = [uuid.UUID(int=value) for value in firm], [dt.date(value, 1, 1) for value in year]
    text = PANEL.assign(firm=firm.astype(str), year=year.astype("category"))
    fits = [
        regfuncs.fit(y.to_numpy(), x.to_numpy(), cluster=PANEL[["firm", "year"]].to_numpy()),
        regfuncs.fit(y.tolist(), x.tolist(), cluster=labels),
        regfuncs.fit(y, x, cluster=text[["firm", "year"]]),
        *[regfuncs.fit("y", "x", data=own, cluster=["firm", "year"]) for own in (pl.DataFrame(text), pa.table(text))],
    ]
    assert [fit.slope_se for fit in fits] == close([expected] * 5, 1e-12)


def test_a_dot_leaves_out_the_clusters_the_order_and_what_is_absorbed():
    frame = PANEL[["y", "x", "firm", "year", "size"]]
    for way in WAYS.values():
        assert list(way("y ~ . | size", frame, cluster=["firm", "year"]).estimates) == ["x"]
        assert way("y ~ .", PANEL[["y", "x", "t"]], se="newey_west", order_by="t").is_line


@pytest.mark.parametrize("lags", [0, 1, 8, 9])
def test_newey_west_takes_the_rows_order_and_any_lags(con, tmp_path, lags):
    frame = PANEL.iloc[:10].assign(t=range(10))
    frame.to_csv(tmp_path / "series.csv", index=False)
    options = {"se": "newey_west", "lags": lags}
    for data in frame, con.from_df(frame), tmp_path / "series.csv":
        fit = regfuncs.fit("y ~ x", data=data, **options)
        assert_exact(fit, exactly(frame, [[1] * 10, frame["x"].tolist()], options), 1e-11)
    assert f"Newey-West with {lags} lag" in repr(fit) and "in the order of the rows" in repr(fit)


def test_the_default_lags():
    lags = choose_errors("newey_west", (), None, None).lags_for
    assert list(map(lags, [2, 99, 100, 820, 51_199, 51_200, 10**7])) == [1, 3, 4, 6, 15, 16, 51]


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_many_rows_on_several_threads_give_what_numpy_does(con, options):
    con.execute(
        """CREATE TABLE t AS SELECT hash(i) % 9973 AS firm, hash(-i) % 11 AS year, (i * 7919) % 600011 AS t,
        hash(i + 0.5) / 1e19 AS x, x * x * hash(i + 0.25) / 1e19 + firm % 3 AS y FROM range(600000) r(i)"""
    )
    frame = con.table("t").df()
    kind, clusters = options.get("se", "cluster").upper(), np.atleast_1d(options.get("cluster", "firm")).tolist()
    model = smf.ols("y ~ x", frame.sort_values("t"))
    settings = {
        "CLUSTER": ("cluster", {"groups": model.data.frame[clusters].to_numpy(int).squeeze(), "use_correction": False}),
        "NEWEY_WEST": ("HAC", {"maxlags": 3, "use_correction": True}),
    }
    expected = model.fit("qr", *settings.get(kind, [kind])).bse["x"]
    if kind == "CLUSTER":
        fewest = min(frame[clusters].nunique())
        expected *= (fewest / (fewest - 1) * 599999 / 599998) ** 0.5
    for data in frame, con.table("t"):
        assert regfuncs.fit("y ~ x", data=data, **options).slope_se == close(expected, 1e-9)


@pytest.mark.parametrize("count", [4, 6, 7, 8, 15, 16, 21])
def test_any_number_of_terms(count):
    rng = np.random.default_rng(count)
    x, y, labels = rng.normal(size=(300, count)), rng.normal(size=300), rng.integers(40, size=300)
    model = sm.OLS(y, sm.add_constant(x))
    for options, theirs in ({"se": "hc3"}, ["HC3"]), ({"cluster": labels}, ["cluster", {"groups": labels}]):
        expected = model.fit("qr", *theirs).cov_params()
        assert regfuncs.fit(y, x, **options).covariance() == pytest.approx(expected, 1e-10, 1e-15)


AWKWARD = {
    "one cluster": ("y ~ x", {"cluster": "same"}, "only one cluster"),
    "leverage 1": ("y ~ x + C(firm)", {"se": "hc2"}, "A row has leverage 1"),
    "lags past the rows": (
        "y ~ x",
        {"se": "newey_west", "order_by": "t", "lags": len(PANEL)},
        "no more rows than lags",
    ),
    "a singleton": ("y ~ x | firm", {"se": "hc3"}, "A row has leverage 1"),
    "terms that are the clusters": ("y ~ size", {"cluster": "size"}, "the terms account for the clusters"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_cases_have_no_number_but_a_reason(way, case):
    formula, options, reason = AWKWARD[case]
    fit = WAYS[way](formula, PANEL.assign(same=1), **options)
    assert fit.estimates == close(on_frame(formula, PANEL).estimates, 1e-12)
    assert {term[name] for term in fit.terms() for name in ("std_error", "p_value", "ci_low")} == {None}
    assert fit.f_stat is fit.p_value is fit.effects()[0]["p_value"] is None
    assert np.isnan(fit.covariance()).all() and np.isnan(fit.interval(PANEL)["se_fit"]).all()
    assert reason in repr(fit) and reason in fit.se_note


def test_sql_and_the_command_give_the_reason_too(con):
    query = "SELECT regr_summary(fit).se_note FROM regr_model(?, 'y ~ x | firm', se := ?)"
    assert ("leverage 1" in one(con, query, str(PANEL_PATH), "hc3"), one(con, query, str(PANEL_PATH), "hc1")) == (
        True,
        None,
    )
    for more in ["--json"], ["--by", "industry"]:
        assert "leverage 1" in cli("fit", PANEL_PATH, "y ~ x | firm", "--se", "hc3", *more).stdout
    with pytest.raises(duckdb.Error, match="a parameter is one value"):
        con.execute("FROM regr_model(?, 'y ~ x', cluster := ?)", [str(PANEL_PATH), "firm"]).fetchall()


def test_a_negative_two_way_variance():
    frame = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": [0, 1, 0, 1] * 2, "x": [0] * 4 + [1] * 4, "t": range(8)})
    frame["y"] = [1, -1, -1, 1.5, 4, 0, 1, 3]
    exact = exactly(frame, [[1] * 8, frame["x"].tolist()], {"cluster": ["a", "b"]})
    assert exact.covariance[0][0] < 0
    fit = on_frame("y ~ x", frame, cluster=["a", "b"])
    assert_exact(fit, exact)
    assert fit.interval(0)["ci_low"] is None and "two-way variance is negative" in repr(fit)


def test_fewer_clusters_than_the_terms_tested():
    frame = PANEL.assign(k=PANEL["firm"] % 3)
    fit = on_frame("y ~ x + z + w", frame, cluster="k")
    assert fit.f_stat is fit.p_value is fit.test("x", "z", "w")["p_value"] is None
    assert "3 clusters are too few to test 3 terms" in repr(fit)
    exact = exactly(frame, [[1] * len(frame), *[frame[name].tolist() for name in "xzw"]], {"cluster": "k"})
    inverse, values = invert([row[1:3] for row in exact.covariance[1:3]]), exact.estimates[1:3]
    assert fit.test("x", "z")["f_stat"] == close(dot(values, [dot(row, values) for row in inverse]) / 2, 1e-9)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("options", KINDS, ids=str)
def test_fits_that_have_nothing_to_score(way, options):
    perfect = WAYS[way]("y ~ t", PANEL.assign(y=2 * PANEL["t"]), **options)
    assert (perfect.slope, perfect.slope_se, perfect.p_value) == (2, 0, 0)
    assert WAYS[way]("y ~ x", PANEL.iloc[[0, 20]], **options).slope_se is None
    for formula in "y ~ x", "y ~ x + size | firm":
        for frame, status in (
            (PANEL.iloc[:0].astype({"size": "category"}), "too_few_rows"),
            (PANEL.assign(x=np.inf), "out_of_range"),
        ):
            fit = WAYS[way](formula if len(frame) else formula.replace("size", "z"), frame, **options)
            assert (fit.status, fit.se) == (status, options.get("se", "cluster")) and "no fit" in repr(fit)


MISTAKES = [
    ({"se": "white"}, "se is 'white'; give one of classical, robust"),
    ({"se": "hc3", "cluster": "firm"}, "leave one of them out"),
    ({"se": "classical", "cluster": "firm"}, "leave one of them out"),
    ({"se": "cluster"}, "no cluster is given"),
    ({"cluster": ["firm", "year", "size"]}, "give one or two"),
    ({"lags": 3}, "lags is for Newey-West"),
    ({"order_by": "t", "se": "robust"}, "order_by is for Newey-West"),
    ({"se": "newey_west", "order_by": "t", "lags": -1}, "lags is -1"),
    ({"se": "newey_west", "order_by": "year"}, "same value of order_by"),
    ({"se": "newey_west", "order_by": "size"}, "not a number or a date|not numbers or dates|give numbers"),
]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("options", "message"), MISTAKES, ids=str)
def test_a_mistake_is_named_and_leaves_no_memory_held(way, options, message):
    before = held_bytes.value
    with pytest.raises((regfuncs.InputError, duckdb.Error), match=message):
        WAYS[way]("y ~ x | firm", PANEL, **options)
    assert held_bytes.value == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("regr_model(PANEL, 'y ~ x', se := 'newey_west')", "as in order_by := day"),
        ("regr_model(PANEL, 'y ~ x', cluster := 'firm')", "without single quotes"),
        ("regr_model(PANEL, 'y ~ x', cluster := ('firm', 'year'))", "without single quotes"),
        ("regr_model(PANEL, 'y ~ x', cluster := (firm, 'year'))", "without single quotes"),
        ("regr_model(PANEL, 'y ~ x', cluster := [firm, year])", "round brackets"),
        ("regr_model(PANEL, 'y ~ x', se := size)", "must be a constant|not found"),
        (
            "(SELECT __regr_sandwich({y: y, x: x}, 'a'::BLOB, formula := 'y ~ x', se := 'hc1') FROM PANEL)",
            "internal",
        ),
    ],
)
def test_mistakes_in_sql(con, call, message):
    con.register("PANEL", PANEL)
    with pytest.raises(duckdb.Error, match=message):
        con.execute(f"FROM {call}").fetchall()


def test_a_source_that_cannot_be_read_twice_is_held(con):
    expected = on_frame("y ~ x", PANEL, cluster="firm").slope_se
    assert regfuncs.fit("y ~ x", data=pa.table(PANEL).to_reader(), cluster="firm").slope_se == close(expected, 1e-12)
    con.register("stream", pa.table(PANEL).to_reader())
    assert one(con, "SELECT fit.slope_se FROM regr_model(stream, 'y ~ x', cluster := firm)") == close(expected, 1e-12)
    con.execute("CREATE VIEW noise AS SELECT i AS x, random() AS y FROM range(300000) r(i)")
    classical = (1 / 300000**3) ** 0.5
    assert one(con, "SELECT fit.slope_se FROM regr_model(noise, 'y ~ x', se := 'hc1')") == close(classical, 0.02)
    con.execute("CREATE TABLE t AS FROM noise")
    sample = con.sql("FROM t USING SAMPLE 50% (bernoulli)")
    assert regfuncs.fit("y ~ x", data=sample, se="hc1").slope_se == close(classical * 2**0.5, 0.03)
    assert con.sql("SELECT view_name FROM duckdb_views() WHERE view_name LIKE '__regr%'").fetchall() == []


def test_tables_and_parquet_files_are_streamed(con, tmp_path):
    con.execute("CREATE TABLE t AS SELECT i % 1000 AS k, sin(i) AS x, cos(i / 7) AS y FROM range(4000000) r(i)")
    con.execute(f"COPY t TO '{tmp_path / 't.parquet'}'")
    with regfuncs.connect(config={"memory_limit": "48MB", "threads": 2, "temp_directory": ""}) as small:
        query = "SELECT fit.n FROM regr_model(?, 'y ~ x', cluster := k)"
        assert one(small, query, str(tmp_path / "t.parquet")) == 4000000


def between_the_passes(monkeypatch, change):
    make_stage = sandwich.make_stage
    monkeypatch.setattr(sandwich, "make_stage", lambda *arguments: (make_stage(*arguments), change())[0])


@pytest.mark.parametrize(("name", "step"), [("y", 1e-3), ("x", 1e-3), ("y", np.nan), ("year", 1), ("year", 99)])
@pytest.mark.parametrize("formula", ["y ~ x + year", "y ~ x + C(year)", "y ~ x | year"])
def test_rows_that_change_between_the_passes_are_refused(monkeypatch, formula, name, step):
    arrays = {own: PANEL[own].to_numpy(float, copy=True) for own in ("y", "x", "year")}
    between_the_passes(monkeypatch, lambda: np.add.at(arrays[name], 50, step))
    with pytest.raises(regfuncs.InputError, match="changed between the two readings"):
        regfuncs.fit(formula, data=arrays, se="hc1")


@pytest.mark.parametrize("rows", [len(PANEL), 100])
def test_a_file_that_changes_between_the_passes_is_refused(con, tmp_path, monkeypatch, rows):
    path = tmp_path / "panel.parquet"
    PANEL.to_parquet(path)
    between_the_passes(monkeypatch, lambda: PANEL.iloc[:rows].assign(y=PANEL["y"] + 1).to_parquet(path))
    with pytest.raises(regfuncs.InputError, match=r"panel\.parquet changed while it was being read"):
        regfuncs.fit("y ~ x", data=path, se="hc1")
    PANEL.to_parquet(path)
    with pytest.raises(duckdb.Error):
        con.execute("FROM regr_model(?, 'y ~ x', se := 'hc1')", [str(path)]).fetchall()


def test_the_command_names_its_errors(tmp_path):
    printed = cli("fit", PANEL_PATH, "y ~ x | year", "--cluster", "firm", "--cluster", "YEAR").stdout
    assert "clustered by firm and year" in printed and "The effects of year (9 levels) are absorbed." in printed
    options = "--se", "newey-west", "--order-by", "t", "--lags", 2, "--json", "--predict", 9
    found = json.loads(cli("fit", PANEL_PATH, "-y", "y", "-x", "x", *options).stdout)
    assert found["slope_se"] == close(in_sql("y ~ x", PANEL, se="newey_west", order_by="t", lags=2).slope_se, 1e-12)
    assert found["se"] == "newey_west" and found["predictions"][0]["extrapolation"]
    assert "errors are robust (HC1)." in cli("fit", PANEL_PATH, "y ~ x", "--by", "year", "--se", "robust").stdout


def test_a_files_clusters_are_spelled_as_its_groups_are(tmp_path):
    messy = PANEL.assign(
        industry=[f" {own.upper()}" if at % 9 == 1 else own for at, own in enumerate(PANEL["industry"])]
    )
    messy.to_csv(tmp_path / "messy.csv", sep=";", decimal=",", index=False)
    for formula, options in ("y ~ x", {"cluster": "industry"}), ("y ~ x | industry", {}):
        fit = regfuncs.fit(formula, data=tmp_path / "messy.csv", **options)
        assert fit.std_errors == close(on_frame(formula, PANEL, **options).std_errors, 1e-12)


@pytest.mark.parametrize(
    ("formula", "options"), [("y ~ x", {"cluster": "firm"}), ("y ~ x | firm", {}), ("y ~ x + C(firm)", {})]
)
def test_ids_in_a_file(tmp_path, formula, options):
    expected = on_frame(formula, PANEL, **options).std_errors["x"]

    def error(ids, name="ids.csv", **reading):
        frame = PANEL.assign(firm=list(ids))
        (frame.to_csv if name.endswith("csv") else frame.to_excel)(tmp_path / name, index=False)
        return regfuncs.fit(formula, data=tmp_path / name, **options, **reading).std_errors["x"]

    assert error(f"{own}.0" if at % 3 else f"{own}" for at, own in enumerate(PANEL["firm"])) == close(expected, 1e-12)
    assert error(PANEL["firm"].replace(40, 9999), "ids.xlsx") == close(expected, 1e-12)
    codes = ["NA" if own == 40 else "AB"[own % 2] + chr(65 + own // 2) for own in PANEL["firm"]]
    with pytest.raises(regfuncs.InputError, match="NA among two-letter codes"):
        error(codes)
    assert error(codes, missing="none") == close(expected, 1e-12)
    without = on_frame(formula, PANEL[PANEL["firm"] != 40], **options).std_errors["x"]
    assert error(codes, missing="NA") == close(without, 1e-12)


def test_a_pickle_keeps_the_covariance():
    fit = on_frame("y ~ x + z | year", PANEL, cluster="firm")
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)
