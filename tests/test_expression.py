"""A fit's SQL gives its predictions in engines that have no regfuncs. tests/test_spark.py tries Spark SQL."""

import contextlib
import datetime as dt
import json
import math
import pickle
import sqlite3

import duckdb
import pyarrow as pa
import pytest
from helpers import BASE, one, python
from hypothesis import given
from hypothesis import strategies as st
from oracle import exact_fit
from scoring import ABSORBING, FORMULAS, agree, collinear_floats, new_rows, rows

import regfuncs

SCORED = FORMULAS + ABSORBING


def in_sqlite(sql, table, kind=""):
    names = ", ".join('"' + name.replace('"', '""') + '" ' + kind for name in table)
    values = [
        [str(own) if isinstance(own, dt.date) else own for own in row] for row in zip(*table.values(), strict=True)
    ]
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({names})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(table))})", values)
        return [value for (value,) in database.execute(f"SELECT {sql} FROM t")]


@pytest.fixture(scope="module")
def in_plain_duckdb(tmp_path_factory):
    """Each formula's view, read by a process that never imports regfuncs."""
    folder = tmp_path_factory.mktemp("views")
    with regfuncs.connect(folder / "views.db") as con:
        con.register("fitted", pa.table(rows()))
        con.from_arrow(pa.table(new_rows())).create("t")
        for at, formula in enumerate(SCORED):
            sql = one(con, "SELECT regr_expression(fit) FROM regr_model(fitted, ?)", formula)
            con.execute(f"CREATE VIEW v{at} AS SELECT {sql} FROM t ORDER BY id")
    code = f"""
        import duckdb, json
        con = duckdb.connect("views.db")
        assert not con.sql("FROM duckdb_functions() WHERE function_name = 'regr_fit'").fetchall()
        print(json.dumps([[row[0] for row in con.sql(f"FROM v{{at}}").fetchall()] for at in range({len(SCORED)})]))
    """
    return dict(zip(SCORED, json.loads(python(code, cwd=folder)), strict=True))


@pytest.mark.parametrize("formula", SCORED)
def test_duckdb_and_sqlite_give_the_fits_own_predictions(formula, in_plain_duckdb):
    fit = regfuncs.fit(formula, data=rows())
    expected = fit.predict(new_rows())
    agree(in_plain_duckdb[formula], expected)
    agree(in_sqlite(fit.to_sql("sqlite"), new_rows()), expected)


@given(
    st.lists(
        st.tuples(st.integers(0, 1000), st.integers(1000, 2000)), min_size=8, max_size=20, unique_by=lambda p: p[0]
    ),
    st.sampled_from([0, 10**6, -(10**12), 1_700_000_000_000_000_000]),
    st.integers(1, 3),
)
def test_no_digit_is_lost_to_an_offset(points, offset, degree):
    x, y = [offset + x for x, _ in points], [y for _, y in points]
    sql = regfuncs.fit(y, x, degree=degree).to_sql()
    found = duckdb.execute(f"SELECT {sql} FROM unnest(?::BIGINT[]) t(x)", [x]).fetchall()
    agree([value for (value,) in found], exact_fit(y, [x], degree=degree).fitted, 1e-13 if degree == 1 else 1e-11)


@given(st.lists(st.text(max_size=6).map("L{}".format), min_size=2, max_size=4, unique=True))
def test_any_label_stays_text(labels):
    means = [float(at + 1) for at in range(len(labels))]
    fit = regfuncs.fit(means, {"g": labels})
    found = duckdb.execute(f"SELECT {fit.to_sql()} FROM unnest(?::VARCHAR[]) t(g)", [labels]).fetchall()
    agree([value for (value,) in found], means)
    agree(in_sqlite(fit.to_sql("sqlite"), {"g": labels}), means)


@pytest.mark.parametrize(
    ("curve", "y", "expected"),
    [
        ("exponential", [6, 12, 48], [768, 3]),
        ("power", [3, 12, 48], [192, None]),
        ("logarithmic", [5, 7, 9], [11, None]),
    ],
)
def test_a_curve_is_on_ys_own_scale(curve, y, expected):
    agree(in_sqlite(regfuncs.fit(y, [1, 2, 4], curve=curve).to_sql("sqlite"), {"x": [8, 0]}), expected)


def test_zoned_times_count_in_utc_in_any_session(con):
    con.execute("SET TimeZone = 'Pacific/Auckland'")
    con.execute("CREATE TABLE t AS SELECT to_timestamp(i * 99991) AS d, sin(i) + 9 AS y FROM range(900) r(i)")
    con.execute("CREATE TABLE f AS FROM regr_model(t, 'y ~ d + month(d) + weekday(d)')")
    sql = one(con, "SELECT regr_expression(fit) FROM f")
    assert one(con, f"SELECT max(coalesce(abs({sql} - regr_predict(fit, t)), 1)) FROM t, f") < 1e-13


def test_many_levels_stay_within_an_engines_depth():
    labels = [f"shop {at}" for at in range(1100)]
    fit = regfuncs.fit(list(range(1, 1101)), {"g": labels})
    agree(in_sqlite(fit.to_sql("sqlite"), {"g": labels}), range(1, 1101), 1e-10)


def test_sqlite_does_not_take_a_missing_column_for_zero():
    with pytest.raises(sqlite3.OperationalError, match="no such column: x"):
        in_sqlite(regfuncs.fit([1, 2, 4], [1, 2, 3]).to_sql("sqlite"), {"z": [1]})


def test_sql_and_python_write_the_same_and_nothing_for_no_fit(con):
    assert one(con, f"SELECT regr_expression(regr_fit(y, x), dialect := 'spark') FROM {BASE}") == (
        "(1.5E0 + 0.8E0 * CAST(`x` AS DOUBLE))"
    )
    assert con.sql("SELECT regr_expression(regr_fit(1, 1)), regr_expression(NULL)").fetchall() == [(None, None)]
    assert pickle.loads(pickle.dumps(regfuncs.fit([1], [1]))).to_sql() is None


def test_an_unknown_dialect_and_what_would_be_too_long_are_refused(con):
    with pytest.raises(duckdb.Error, match="dialect is 'oracle'; give one of 'standard', 'sqlite', 'spark'"):
        one(con, f"SELECT regr_expression(regr_fit(y, x), dialect := 'oracle') FROM {BASE}")
    with pytest.raises(regfuncs.InputError, match="nests too many functions"):
        regfuncs.fit("y ~ " + "log1p(" * 20 + "a" + ")" * 20, data=rows()).to_sql()
    with pytest.raises(regfuncs.InputError, match="absorbs 10,001 levels"):
        regfuncs.fit("y ~ x | k", data={"y": range(20002), "x": range(20002), "k": [*range(10001)] * 2}).to_sql()


def test_a_term_that_is_only_nearly_collinear_still_scores_the_fitted_rows():
    x = [math.sin(at) * (1e-9 if at < 100 else 1) for at in range(200)]
    table = {"x": x, "z": [value / 10 + 0.3 + 3e-14 * math.cos(at * at) for at, value in enumerate(x)]}
    fit = regfuncs.fit([5 + math.cos(at) for at in range(200)], table)
    assert fit.estimates["z"] is None
    agree(in_sqlite(fit.to_sql("sqlite"), table), fit.predict(table, strict=False))


def test_labels_compare_by_their_bytes_in_any_collation(con):
    fit, labels, expected = regfuncs.fit([1, 2, 3], {"g": ["a", "A", "b"]}), ["a", "A", "b", "B"], [1, 2, 3, None]
    for column in "g COLLATE nocase", "g::ENUM('B', 'b', 'A', 'a')":
        query = f"SELECT {fit.to_sql()} FROM (SELECT {column} AS g FROM unnest(?::VARCHAR[]) t(g))"
        agree([value for (value,) in con.execute(query, [labels]).fetchall()], expected)
    agree(in_sqlite(fit.to_sql("sqlite"), {"g": labels}, "TEXT COLLATE NOCASE"), expected)


def test_floats_keep_a_collinearity_to_their_own_rounding(con):
    table = collinear_floats()
    fit = regfuncs.fit("y ~ a + b", data=table[:-1])
    assert fit.estimates["b"] is None
    for own in table, table.cast(pa.schema(dict.fromkeys(table.column_names, pa.float64()))):
        found = con.from_arrow(own).select(fit.to_sql()).fetchall()
        assert [value is None for (value,) in found] == list(map(math.isnan, fit.predict(own)))


@pytest.mark.parametrize("offset", [0, 1_700_000_000_000_000_000])
def test_sqlite_takes_no_text_for_zero(offset):
    sql = regfuncs.fit([1, 2, 3], [offset + at for at in range(3)]).to_sql("sqlite")
    agree(in_sqlite(sql, {"x": ["", "NA", "2 kg", str(offset + 1), offset + 2]}), [None, None, None, 2, 3])


def test_sqlite_reads_an_offset_of_whole_hours():
    sql = regfuncs.fit([1, 25], [dt.date(2024, 1, 1), dt.date(2024, 1, 2)]).to_sql("sqlite")
    moments = ["2024-01-01 03:00:00+00", "2024-01-01 03:00:00.000-05", "2024-01-01 03:00:00+02:00", "2024-01-02"]
    agree(in_sqlite(sql, {"x": moments}), [4, 9, 2, 25], 1e-9)
