"""Categories and formulas through every interface, against R and exact fractions."""

import datetime as dt
import json
import pickle
import random
import threading
from fractions import Fraction

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import BASE_X as X
from helpers import BASE_Y as Y
from helpers import cli, close, one
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import exact_fit
from scipy import stats
from ways import sql_options

import regfuncs
from regfuncs.core import state

pytest_plugins = ["files"]


def r_models(reference):
    return list(map(json.loads, (reference / "models" / "cases.jsonl").read_text().splitlines()))


def in_sql(con, path, formula, options):
    con.execute("CREATE OR REPLACE TABLE t AS FROM read_csv(?, nullstr = 'NA')", [str(path)])
    if "month(" in formula:
        con.execute("ALTER TABLE t ALTER date TYPE DATE USING left(date || '-01', 10)::DATE")
    calls = "fit.n, fit.r2, regr_terms(fit), regr_summary(fit), regr_effects(fit)"
    query = f"SELECT {calls} FROM regr_model(t, ?{sql_options(options)})"
    n, r2, terms, summary, effects = con.execute(query, [formula]).fetchall()[0]
    return {"n": n, "r2": r2, "terms": terms, "effects": effects, **summary}


def in_python(data, formula, options):
    fit = regfuncs.fit(formula, data=data, **options)
    fields = {name: getattr(fit, name) for name in ("n", "r2", "within_r2", "aic", "bic")}
    return fields | {"terms": fit.terms(), "effects": fit.effects()}


def by_command(con, path, formula, options):
    flags = [f"--{name.replace('_', '-')}={own}" for name, value in options.items() for own in np.atleast_1d(value)]
    return json.loads(cli("fit", path, formula, "--json", *flags).stdout)


WAYS = {
    "sql": in_sql,
    "file": lambda con, path, *model: in_python(path, *model),
    "frame": lambda con, path, *model: in_python(
        pd.read_csv(path, parse_dates=["date"] * ("co2" in path.name)), *model
    ),
    "command": by_command,
}


@pytest.mark.parametrize("way", WAYS)
def test_rs_models(con, reference, way):
    cases = r_models(reference)
    assert len(cases) == 25
    for case in cases:
        found = WAYS[way](con, reference / case["file"], case["formula"], case["options"])
        terms = [term for term in found["terms"] if term["estimate"] is not None]
        for name, digits in ("estimate", 1e-8), ("std_error", 1e-8), ("p_value", 1e-5):
            assert [term[name] for term in terms] == close([term[name] for term in case["terms"]], digits), case[
                "formula"
            ]
        for name in {"n", "r2", "within_r2", "aic", "bic"} & set(case):
            assert found[name] == close(case[name], 1e-9), (case["formula"], name)
        for ours, theirs in zip(found.get("effects", ()), case.get("type_2", ()), strict=False):
            assert (ours["df"], ours["ss"], ours["f_stat"]) == close((theirs["df"], theirs["ss"], theirs["f"]), 1e-6)


LABELS = ["a", "b", "a label of over twelve bytes, one", "a label of over twelve bytes, two"]
rows = st.lists(
    st.tuples(
        st.floats(-100, 100).map(lambda value: round(value, 3)),
        st.integers(-50, 50),
        st.sampled_from(LABELS),
        st.sampled_from("uv"),
        st.integers(1, 9),
    ),
    min_size=25,
    max_size=60,
    unique_by=lambda row: row[0],
)
COLUMNS = {
    "x + f + g": lambda x, f, g: [x, *f[1:], *g[1:]],
    "x * g": lambda x, f, g: [x, g[1], x * g[1]],
    "f + g + x:g + x^2": lambda x, f, g: [*f[1:], g[1], x * x, x * g[0], x * g[1]],
    "f * g": lambda x, f, g: [*f[1:], g[1], *[own * g[1] for own in f[1:]]],
}


@given(rows, st.sampled_from(list(COLUMNS)), st.booleans(), st.sampled_from([0, 10**6]), st.randoms())
def test_categories_and_interactions_are_exact_in_any_order(table, right, weighted, offset, chance):
    offset *= "^" not in right
    y, x, f, g, w = map(list, zip(*table, strict=True))
    assume(len(set(g)) == 2)
    dummies = [[[int(own == level) for level in sorted(set(column))] for own in column] for column in (f, g)]
    columns = [COLUMNS[right](own + offset, *levels) for own, *levels in zip(x, *dummies, strict=True)]
    exact = exact_fit(y, list(zip(*columns, strict=True)), w if weighted else None)
    assume(exact)
    chance.shuffle(table)
    data = pa.table(
        dict(zip("yxfgw", zip(*[(y, x + offset, *rest) for y, x, *rest in table], strict=True), strict=True))
    )
    for source in data, data.to_reader(3):
        fit = regfuncs.fit(f"y ~ {right}", data=source, weights="w" if weighted else None)
        noise = 1e-13 * min(exact.errors)  # for an estimate that is 0
        assert list(fit.estimates.values()) == pytest.approx(exact.estimates, rel=1e-13, abs=noise)
        assert [*fit.std_errors.values(), fit.sigma, fit.r2] == close([*exact.errors, exact.sigma, exact.r2], 1e-13)


def test_levels_that_appear_late_or_in_one_threads_rows(con):
    """y is 3x and its level's own offset, with errors that cancel in pairs."""
    con.execute("SET threads = 4")
    con.execute(
        """CREATE TABLE t AS SELECT 'level number ' || (9 - i // 150_000) AS f, ['u', 'v', 'w'][1 + (i // 2) % 3] AS g,
           1_700_000_000_000_000_000 + (i // 2) % 1001 AS x,
           3 * (x % 10_000) + 7 * (i // 150_000) + (i // 2) % 3 + i % 2 AS y
           FROM range(1_350_002) r(i)"""
    )
    expected = [3, *[-7 * level for level in range(1, 10)], 1, 2]
    assert one(con, "SELECT regr_fit(y, struct_pack(x, f, g)).coefficients FROM t") == close(expected, 1e-13)
    assert regfuncs.fit("y ~ x + f + g", con.table("t").pl()).coefficients == close(expected, 1e-13)


@pytest.fixture
def table(con):
    con.execute(
        """CREATE TABLE t AS SELECT i, i % 2 AS g, ['b', 'a', 'c', NULL][1 + i * i % 7 % 4] AS f, sin(i) AS x,
           x + cos(7 * i) AS y, [i] AS other FROM (SELECT i::INTEGER AS i FROM range(80) r(i))"""
    )
    return con


def coefficients(frame):
    return close(regfuncs.fit("y ~ x + f", frame).coefficients, 1e-12)


def test_group_by_filter_and_over(table):
    frame, call = table.table("t").df(), "regr_fit(y, struct_pack(x, f))"
    grouped = table.sql(f"SELECT ({call}).coefficients FROM t GROUP BY ROLLUP (g) ORDER BY g").fetchall()
    assert grouped == [(coefficients(part),) for part in (frame[frame.g == 0], frame[frame.g == 1], frame)]
    assert one(table, f"SELECT ({call} FILTER (f <> 'a')).coefficients FROM t") == coefficients(frame[frame.f != "a"])
    rolling = table.sql(
        f"SELECT ({call} OVER (ORDER BY i ROWS 39 PRECEDING)).coefficients FROM t ORDER BY i"
    ).fetchall()
    assert rolling[9:] == [(coefficients(frame[max(end - 40, 0) : end]),) for end in range(10, 81)]
    assert state.held_bytes.value == 0


def test_each_groups_own_fit_scores_whole_rows(table):
    table.execute("DELETE FROM t WHERE g = 1 AND f = 'c'")
    frame = table.table("t").df()
    query = """SELECT regr_predict(fit, t), regr_influence(fit, t).residual, regr_interval(fit.model, t).pi_high
               FROM t JOIN regr_model('t', 'exp(y) ~ x * f', group_by := g) ON g = "group" ORDER BY i"""
    found = np.array(table.sql(query).fetchall(), float)
    for key, fit in regfuncs.fit_by("g", "exp(y) ~ x * f", data=frame).items():
        own = frame[frame.g == key]
        design = pd.get_dummies(own.f).to_numpy(float)[own.f.notna()]
        design = np.hstack([design, design * own.x.to_numpy()[own.f.notna(), None]])
        fitted = design @ np.linalg.lstsq(design, np.exp(own.y[own.f.notna()]), rcond=None)[0]
        np.testing.assert_allclose(fit.predict(own)[own.f.notna()], fitted, 1e-10)
        expected = [fit.predict(own), fit.residuals(own), fit.interval(own)["pi_high"]]
        np.testing.assert_allclose(found[frame.g == key].T, expected, 1e-12)
        np.testing.assert_allclose(fit.residuals(own.y, own), np.exp(own.y) - expected[0], 1e-9)


def test_a_plain_fit_takes_a_whole_row_too(table):
    query = "SELECT regr_predict(fit, t), regr_predict(fit, x), regr_influence(fit, y, t), regr_influence(fit, y, x)"
    for fit in "(SELECT regr_fit(y, x) AS fit FROM t)", "regr_model('t', 'y ~ x')":
        assert all(a == b and c == d and a for a, b, c, d in table.sql(f"{query} FROM t, {fit}").fetchall())


def test_regr_model_reads_only_what_it_needs_and_a_dot_leaves_out_groups_and_weights(table):
    table.execute("CREATE VIEW v AS SELECT x, y, error('read') AS max FROM t")
    assert table.sql("FROM regr_model(v, 'y ~ x')").columns == ["fit"]
    assert one(table, "SELECT fit.n FROM regr_model(v, 'y ~ x')") == 80
    query = (
        "WITH u AS (SELECT g, i, x, y FROM t) FROM regr_model(u, 'y ~ .', group_by := g, weights := i + 1) ORDER BY 1"
    )
    assert [(group, len(fit["coefficients"])) for group, fit in table.sql(query).fetchall()] == [(0, 1), (1, 1)]


SIZES, MEANS = ["M", "S", "L", "M", "S", "L", None], [2, 1, 4, 4, 3, 8, 50]


@pytest.mark.parametrize(
    ("x", "terms"),
    [
        *[(make(SIZES), {"x[M]": -3, "x[S]": -4}) for make in (list, np.array, pd.Series, pl.Series, pa.array)],
        (pd.Categorical(SIZES, ["XS", "S", "M", "L"]), {"x[M]": 1, "x[L]": 4}),
        (pl.Series(SIZES, dtype=pl.Enum(["XS", "S", "M", "L"])), {"x[M]": 1, "x[L]": 4}),
        (pd.Series([8, 10, 6, 8, 10, 6, None], dtype="category"), {"x[8]": -3, "x[10]": -4}),
    ],
    ids=lambda value: type(value).__module__,
)
def test_the_baseline_is_the_first_level_that_occurs(x, terms):
    fit = regfuncs.fit(MEANS, x)
    assert (list(fit.estimates.items())[1:], fit.n_skipped, fit.slope) == (list(terms.items()), 1, None)


def test_an_enums_order(con):
    con.execute("CREATE TABLE t AS SELECT unnest(?) AS y, unnest(?)::ENUM('XS', 'S', 'M', 'L') AS x", [MEANS, SIZES])
    query = """SELECT regr_equation(fit), regr_predict(fit, 'L'), regr_predict(fit, t)
               FROM t, (SELECT regr_fit(y, x) AS fit FROM t)"""
    assert con.execute(query).fetchall()[0] == ("y = 1*x[M] + 4*x[L] + 2", 6, 3)


def test_calendar_parts_over_four_centuries():
    days = [dt.date(1799, 1, 1) + dt.timedelta(day) for day in range(0, 150_000, 3)]
    for call, part in (
        ("month", lambda day: day.month),
        ("quarter", lambda day: (day.month + 2) // 3),
        ("weekday", dt.date.isoweekday),
    ):
        fit = regfuncs.fit(
            f"y ~ {call}(d)",
            {"d": np.array(days, "datetime64[D]") + np.timedelta64(23, "h"), "y": list(map(part, days))},
        )
        assert (fit.intercept, fit.coefficients, fit.sigma) == (1, list(range(1, len(fit.coefficients) + 1)), 0)
    assert (list(fit.estimates)[1], fit.predict({"d": dt.date(2027, 1, 4)})) == ("weekday(d)[Tue]", 1)


@pytest.mark.parametrize("label", ["=1+1", "a]b", "it's", "北京", "a\x1fb\x1ec", 'x"; DROP TABLE t; --', "<b>`"])
def test_labels_and_names_stay_text(con, save, label):
    name = label.replace("\x1f", "").replace("\x1e", "")
    frame = pd.DataFrame({name: ["!", "!", label, label], "y": Y})
    formula = f"y ~ `{name.replace('`', '``')}`"
    con.register("frame", frame)
    stored = regfuncs.Fit.from_struct(one(con, "SELECT fit FROM regr_model(frame, ?)", formula))
    for fit in stored, regfuncs.fit(formula, frame), regfuncs.fit(formula, save(frame.to_csv(index=False))):
        assert (fit.coefficients, fit.predict({name: label}), fit.test(f"{fit.model.terms[0]} = 1")["estimate"]) == (
            [2],
            4.5,
            1,
        )
        assert "<b>" not in fit._repr_html_()
        assert one(con, "SELECT max(regr_predict(?, frame)) FROM frame", fit.to_struct()) == 4.5


@pytest.mark.parametrize(
    "cells", [["1", "2", "NA", "4"], ["1,200", "12O", "3.5", "7"], ["2026-01-01", "2026-01-02", "?", "2026-01-04"]]
)
def test_text_that_is_mostly_numbers_is_refused(con, cells):
    with pytest.raises(regfuncs.InputError, match=r"mostly reads as numbers.*convert it.*C\("):
        regfuncs.fit(Y, cells)
    with pytest.raises(duckdb.Error, match="mostly reads as numbers"):
        one(con, "SELECT regr_fit(y, x) FROM (SELECT unnest(?) AS y, unnest(?) AS x)", Y, cells)
    assert regfuncs.fit("y ~ C(x)", {"y": Y, "x": cells}).df == 0


def test_a_files_labels_are_tidied_and_na_is_missing(save, each_way):
    lines = ["north,2", " North ,3", "south,5", "south,4", "NA,9", ",9", "None,1"]
    fit = regfuncs.fit("y", "region", data=save("\n".join(["region,y", *lines])))
    assert (fit.estimates, fit.n_skipped) == ({"(Intercept)": 1, "region[north]": 1.5, "region[south]": 3.5}, 2)
    fit = regfuncs.fit("y ~ C(zip)", save("zip,y\n010,2\n010,3\n9,5\n9,4\n"))
    assert (fit.estimates, fit.predict({"zip": 9})) == ({"(Intercept)": 4.5, "zip[010]": -2}, 4.5)


def test_too_many_levels_are_refused_and_their_memory_is_freed(con):
    with pytest.raises(duckdb.Error, match=r"id has so many levels.*limit is 2,000"):
        con.execute("SELECT regr_fit(i, {id: 'customer number ' || i}) FROM range(1_000_000) r(i)").fetchall()
    with pytest.raises(regfuncs.InputError, match=r"f:g has so many levels.*2,499 terms"):
        regfuncs.fit(
            "y ~ f * g", {"y": range(50), "f": [f"f{i}" for i in range(50)], "g": [f"g{i}" for i in range(50)]}
        )
    with pytest.raises(duckdb.Error, match="boom"):
        con.execute(
            "SELECT regr_fit(if(i < 900_000, i, error('boom')), 'f' || i % 9) FROM range(1_000_000) r(i) GROUP BY i % 5"
        ).fetchall()
    con.execute("SELECT 1").fetchall()
    assert state.held_bytes.value == 0


def test_an_interrupted_fit_frees_its_memory(con):
    def interrupt_once_it_holds_some():
        while not state.held_bytes.value and not is_over.is_set():
            pass
        con.interrupt()

    is_over, watcher = threading.Event(), threading.Thread(target=interrupt_once_it_holds_some)
    watcher.start()
    try:
        with pytest.raises(duckdb.InterruptException):
            con.execute("SELECT regr_fit(i, 'f' || i % 9) FROM range(100_000_000) r(i) GROUP BY i % 5").fetchall()
    finally:
        is_over.set()
        watcher.join()
    con.execute("SELECT 1").fetchall()
    assert state.held_bytes.value == 0


def test_the_log_of_zero_names_the_term_and_counts_the_rows(con):
    fit = regfuncs.fit("y ~ a + log(dose)", {"y": [*Y, None], "a": [*Y, 1], "dose": [0, -1, 2, 3, 0]})
    assert fit.status == "out_of_range"
    assert "2 rows have a value for which log(dose) is undefined" in str(fit)
    assert "log(y) is undefined" in str(regfuncs.fit("log(y) ~ x", {"y": [0, *Y[1:]], "x": X}))


def test_an_unseen_level_or_pair_of_levels_has_no_prediction():
    data = {"y": [1, 2, 4, 6, 9, 10], "f": list("aaaabb"), "g": list("uuvvuu")}
    fit = regfuncs.fit("y ~ f * g", data)
    assert fit.predict({"f": list("abbc"), "g": list("vuvu")}) == [5, 9.5, None, None]
    assert regfuncs.fit("y ~ f + g", data).predict({"f": "b", "g": "v"}) == 13


def test_the_summary_names_the_baseline():
    text = str(regfuncs.fit("log(y) ~ C(size, ref='S')", {"y": MEANS, "size": SIZES}))
    assert text.startswith("log(y) = 1.18356*size[L] + 0.490415*size[M] + 0.549306\nThe baseline is S for size.")


def test_the_command_predicts_at_levels(save):
    path = save("size,y\n" + "".join(f"{size or ''},{mean}\n" for size, mean in zip(SIZES, MEANS[:6], strict=False)))
    found = json.loads(cli("fit", path, "y ~ size", "--predict", "L", "--predict", "size=XL", "--json").stdout)
    assert [prediction["fitted"] for prediction in found["predictions"]] == [6, None]


def test_a_pickle_holds_only_the_stored_format():
    fit = regfuncs.fit("log(y) ~ size", {"y": MEANS, "size": SIZES})
    assert pickle.loads(pickle.dumps(fit)) == fit
    assert b"regfuncs." not in pickle.dumps(fit)


def test_a_damaged_design_is_refused_or_harmless(con):
    stored = regfuncs.fit("log(y) ~ x * C(size)", {"y": MEANS, "size": SIZES, "x": range(7)}).to_struct()
    text, chance, refused = stored["model"]["terms"], random.Random(0), 0
    for at in range(len(text)):
        damaged = stored | {"model": stored["model"] | {"terms": text[:at] + chance.choice('09"[]x') + text[at + 1 :]}}
        try:
            fit = regfuncs.Fit.from_struct(damaged)
            str(fit), fit.predict({"x": 1, "size": "S"}), fit.residuals({"y": 1, "x": 1, "size": "S"})
        except regfuncs.InputError:
            refused += 1
    assert refused > len(text) / 2


def test_a_quadratic_in_each_group_keeps_exact_powers():
    x = [Fraction(10**4 + i) for i in range(12)]
    y, g = [i * i % 7 for i in range(12)], list("uv" * 6)
    exact = exact_fit(y, [x, [own**2 for own in x], [own**3 for own in x], [own == "v" for own in g]])
    assert list(regfuncs.fit("y ~ poly(x, 3) + g", {"y": y, "x": x, "g": g}).estimates.values()) == close(
        exact.estimates, 1e-12
    )


@pytest.mark.parametrize(("levels", "rows"), [(400, 402), (400, 40_000), (700, 2_100)])
def test_hundreds_of_levels_have_scipys_p_value(levels, rows):
    codes, y = np.arange(rows) % levels, np.random.default_rng(levels).normal(size=rows)
    expected = stats.f_oneway(*[y[codes == code] for code in range(levels)]).pvalue
    assert regfuncs.fit("y ~ C(g)", {"y": y, "g": codes}).p_value == pytest.approx(expected, rel=1e-9)


def test_a_level_called_total_is_not_left_out_because_ones_and_zeros_add_up(save, each_way):
    kinds, y = ["Total", "Partial", "Zero"] * 20, np.random.default_rng(1).normal(size=60)
    path = save("y,kind,ok\n" + "".join(f"{y[at]},{kind},{int(kind != 'Partial')}\n" for at, kind in enumerate(kinds)))
    assert regfuncs.fit("y ~ kind + ok", path).n == regfuncs.fit("ok ~ kind", path, totals="keep").n == 60
    with pytest.raises(regfuncs.InputError, match="labelled 'Total'"):
        regfuncs.fit("ok ~ kind", path)


def test_subtotals_of_sparse_counts_are_left_out(save, each_way):
    rows = "c,x,y/a,1,0/a,0,1/a,0,0/a Total,1,1/b,0,0/b,0,0/b Total,0,0/Grand Total,1,1"
    assert regfuncs.fit("y ~ x + c", save(rows.replace("/", "\n"))).n == 5


def test_a_number_finds_a_level_that_is_written_another_way(save):
    fit = regfuncs.fit("y ~ C(g, ref=6)", save("g,y\n4.0,1\n4.0,3\n6.0,6\n6.0,8\n"))
    assert (fit.intercept, fit.predict([4, 6, 5])) == (7, [2, 7, None])


@pytest.mark.parametrize(
    ("cells", "term"),
    [
        (["1.1", "1.1", "1.10", "1.10"], "g[1.10]"),
        (["*", "*", "**", "**"], "g[**]"),
        (["31/12/2023", "31/12/2023", "1/2/2024", "01/02/2024"], "g[2024-02-01]"),
    ],
)
def test_a_files_numerals_are_levels_as_written_and_its_dates_by_value(save, each_way, cells, term):
    path = save("g,y\n" + "".join(f"{cell},{y}\n" for cell, y in zip(cells, [1, 3, 6, 8], strict=True)))
    assert regfuncs.fit("y ~ C(g)", path).estimates == {"(Intercept)": 2, term: 5}


def test_missing_none_keeps_na_as_a_level(save, each_way):
    fit = regfuncs.fit("y ~ region", save("region,y\nEU,1\nEU,3\nNA,6\nNA,8\n"), missing="none")
    assert fit.estimates == {"(Intercept)": 2, "region[NA]": 5}


def test_a_column_called_y_is_not_taken_for_a_response_that_had_no_name(con):
    con.execute("CREATE TABLE t AS SELECT i AS x, -i AS y, i % 3 AS sales, ['a', 'b'][1 + i % 2] g FROM range(9) r(i)")
    frame = con.table("t").df()
    for x in "x", "x, g":
        with pytest.raises(duckdb.Error, match="pass y before the row"):
            one(con, f"SELECT regr_influence(f, t) FROM t, (SELECT regr_fit(sales, struct_pack({x})) AS f FROM t)")
        with pytest.raises(regfuncs.InputError, match="without its name"):
            regfuncs.fit(frame.sales, frame[x.split(", ")]).residuals(frame)
    expected = frame.sales - np.polyval(np.polyfit(frame.x, frame.sales, 1), frame.x)
    np.testing.assert_allclose(regfuncs.fit("sales", "x", data=frame).residuals(frame), expected, atol=1e-12)
    found = con.sql("SELECT regr_influence(fit, t).residual FROM t, regr_model('t', 'sales ~ x') ORDER BY x").fetchall()
    np.testing.assert_allclose(np.ravel(found), expected, atol=1e-12)


@pytest.mark.parametrize("option", ["group_by := 'g'", "weights := 'i'"])
def test_regr_model_refuses_a_column_in_single_quotes(table, option):
    with pytest.raises(duckdb.Error, match="without single quotes"):
        table.sql(f"FROM regr_model(t, 'y ~ x', {option})").fetchall()


def test_regr_model_takes_a_table_named_like_one_of_its_columns(con):
    con.execute("CREATE TABLE sales AS SELECT i AS x, 2 * i AS sales FROM range(5) r(i)")
    assert one(con, "SELECT fit.slope FROM regr_model(sales, 'sales ~ x')") == 2


def test_predict_takes_records_and_repeats_a_lone_value():
    fit = regfuncs.fit("y ~ x + g", {"y": [1, 2, 11, 12], "x": [1, 2, 1, 2], "g": list("aabb")})
    assert fit.predict({"x": [3, 4], "g": "b"}) == [13, 14]
    assert fit.predict([{"x": 3, "g": "a"}, {"g": "b", "x": 4}, {"g": "b"}]) == [3, 14, None]


def test_the_command_predicts_at_true_and_at_a_level_with_a_comma(save):
    path = save('y,g,ok\n1,"a, b",true\n3,"a, b",true\n6,c,false\n8,c,false\n')
    for formula, point in ("y ~ g", "a, b"), ("y ~ ok", "true"), ("y ~ C(ok)", "TRUE"):
        found = json.loads(cli("fit", path, formula, "--predict", point, "--json").stdout)
        assert found["predictions"][0]["fitted"] == 2


@pytest.mark.parametrize(("kind", "noise"), [("f4", 0), ("f8", 3e-13)])
@pytest.mark.parametrize("formula", ["y ~ x + z + g", "y ~ x + z | g"])
def test_a_fit_with_a_nearly_collinear_term_predicts_its_own_rows(con, formula, kind, noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200) * np.repeat([1e-9, 1], 100)
    frame = pd.DataFrame({"x": x, "z": x / 10 + 0.3 + noise * rng.normal(size=200) / 10, "y": rng.normal(size=200)})
    frame = frame.astype(kind).assign(g=["a", "b"] * 100)
    fit = regfuncs.fit(formula, frame)
    assert fit.estimates["z"] is None
    assert fit.predict(frame) == close(fit.predict(frame, strict=False))
    assert np.isnan(fit.predict(frame.assign(z=frame["z"] + 0.01))).all()
    con.register("frame", frame)
    assert one(con, "SELECT count(regr_predict(fit, frame)) FROM frame, regr_model('frame', ?)", formula) == 200
