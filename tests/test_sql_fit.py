"""regr_fit as an aggregate: against DuckDB's built-ins, on every type, and with bad arguments."""

import duckdb
import pytest
from helpers import BASE, close, one

BUILT_INS = {
    "slope": "slope",
    "intercept": "intercept",
    "r2": "r2",
    "n": "count",
    "ss_x": "sxx",
    "ss_y": "syy",
    "ss_xy": "sxy",
}


@pytest.fixture
def random_rows(con):
    con.execute(
        """CREATE TABLE t AS SELECT i, hash(i) % 40 AS g, i // 700 AS sorted, i // 9 AS short,
               CASE WHEN hash(i + 1) % 10 > 0 THEN hash(i + 2) / 1e18 END AS x,
               CASE WHEN hash(-i) % 10 > 0 THEN hash(i + 2) / 3e18 + hash(i + 0.5) / 1e18 END AS y
           FROM range(30_000) r(i)"""
    )
    return con


@pytest.mark.parametrize(
    ("suffix", "clause"),
    [
        ("", ""),
        ("", "GROUP BY g"),
        ("", "GROUP BY sorted"),
        ("", "GROUP BY short"),
        ("", "WHERE i % 3 = 1 GROUP BY ROLLUP (g, sorted % 2)"),
        ("FILTER (i % 5 = 0)", ""),
        ("FILTER (x > 3)", "GROUP BY g"),
        ("OVER ()", ""),
        ("OVER (PARTITION BY g)", ""),
        ("OVER (ORDER BY i ROWS 99 PRECEDING)", ""),
        ("OVER (ORDER BY i ROWS 2999 PRECEDING)", ""),
        ("OVER (PARTITION BY g ORDER BY i ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)", ""),
        ("OVER (ROWS UNBOUNDED PRECEDING)", "WHERE i < 5000"),
        ("OVER (PARTITION BY g ORDER BY i RANGE BETWEEN 900 PRECEDING AND 500 FOLLOWING EXCLUDE CURRENT ROW)", ""),
        ("FILTER (i % 2 = 0) OVER (ORDER BY i ROWS BETWEEN 30 PRECEDING AND 30 FOLLOWING)", ""),
    ],
)
def test_agrees_with_the_built_ins(random_rows, suffix, clause):
    theirs = ", ".join(f"regr_{name}(y, x) {suffix} AS {field}" for field, name in BUILT_INS.items())
    differs = " OR ".join(
        f"(abs(fit.{field} - {field}) <= 1e-9 * (1 + abs({field}))) IS NOT TRUE" for field in BUILT_INS
    )
    fits = f"SELECT regr_fit(y, x) {suffix} AS fit, {theirs} FROM t {clause}"
    compared, wrong = random_rows.execute(f"SELECT count(*), count_if({differs}) FROM ({fits}) WHERE n > 1").fetchall()[
        0
    ]
    assert compared > 0
    assert wrong == 0


@pytest.mark.parametrize(
    ("rows", "field", "ours", "theirs"),
    [
        ("(5, 1), (5, 2)", "slope", None, float("nan")),
        ("(1, 7), (2, 7)", "r2", None, 1),
        ("(1, 2), (2, 'NaN'::DOUBLE), (3, 4)", "slope", 1, float("nan")),
        ("(1, 2)", "ss_x", None, 0),
    ],
)
def test_differs_from_the_built_ins_on_purpose(con, rows, field, ours, theirs):
    query = f"SELECT regr_fit(y, x).{field}, regr_{BUILT_INS[field]}(y, x) FROM (VALUES {rows}) t(x, y)"
    assert con.execute(query).fetchall()[0] == pytest.approx((ours, theirs), nan_ok=True)


def test_a_bad_group_leaves_the_others_unharmed(con):
    query = f"""SELECT g, regr_fit(CASE g WHEN 1 THEN NULL WHEN 2 THEN y * 'inf'::DOUBLE ELSE y END, x) AS fit
                FROM {BASE}, range(1, 4) r(g) GROUP BY g ORDER BY g"""
    fits = [(fit["status"], fit["slope"]) for _, fit in con.execute(query).fetchall()]
    assert fits == [("too_few_rows", None), ("out_of_range", None), ("ok", 0.8)]


def test_an_infinity_does_not_spill_into_the_next_group_of_a_sorted_table(con):
    rows = "SELECT i // 21 AS g, i AS x, CASE WHEN i = 21 THEN 'inf' ELSE 2 * i::DOUBLE END AS y FROM range(63) r(i)"
    assert one(
        con, f"SELECT list(slope ORDER BY g) FROM (SELECT g, regr_fit(y, x).slope FROM ({rows}) GROUP BY g) t(g, slope)"
    ) == [2, None, 2]


def test_a_window_forgets_an_outlier_and_keeps_its_nulls(con):
    rows = "(VALUES (1, 1e12, 1), (2, 1, 3), (3, 2, 5), (4, 3, 7), (5, 4, 9)) t(i, x, y)"
    query = f"SELECT (regr_fit(y, x, min_n := 3) OVER (ORDER BY i ROWS 2 PRECEDING)) FROM {rows} ORDER BY i"
    fits = [fit for (fit,) in con.execute(query).fetchall()]
    assert [(fit["status"], fit["n"], fit["coefficients"]) for fit in fits[:2]] == [
        ("too_few_rows", n, [None]) for n in (1, 2)
    ]
    assert [fit["slope"] for fit in fits[3:]] == [2, 2]


def test_no_rows_give_a_fit_with_zero_counts(con):
    fit = one(con, f"SELECT regr_fit(y, x) FROM {BASE} WHERE x > 9")
    assert (fit["n"], fit["n_skipped"], fit["status"], fit["slope"]) == (0, 0, "too_few_rows", None)


def test_distinct_and_ordered_calls(con):
    query = f"SELECT regr_fit(DISTINCT y, x).n, regr_fit(y, x ORDER BY y).slope FROM {BASE}, range(3)"
    assert con.execute(query).fetchall() == [(4, 0.8)]


INTEGERS = ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"]


@pytest.mark.parametrize(
    ("x", "slope", "x_mean"),
    [
        *[(f"(x - 3)::{kind}", 0.8, -0.5) for kind in [*INTEGERS, "FLOAT", "DOUBLE", "BIGNUM"]],
        *[(f"(x + 250)::U{kind}", 0.8, 252.5) for kind in INTEGERS],
        *[(f"(x * -0.1)::DECIMAL({shape})", -8, -0.25) for shape in ("4, 1", "9, 3", "18, 10", "38, 30")],
        ("18446744073709551610::UBIGINT + x::UBIGINT", 0.8, 2.0**64),
        ("-9223372036854775807 + x::BIGINT - 2", 0.8, -(2.0**63)),
        ("(-100000000000000000000 + x)::HUGEINT", 0.8, -1e20),
        ("(100000000000000000000 + x)::BIGNUM", 0.8, 1e20),
        ("x > 2", 2, 0.5),
        ("DATE '2025-12-31' + x", 0.8, 46024.5),
        *[(f"(DATE '2025-12-31' + x)::TIMESTAMP{unit}", 0.8, 46024.5) for unit in ("", "_S", "_MS", "_NS")],
        ("TIMESTAMPTZ '2025-12-31 02:00:00+02' + to_hours(24 * x)", 0.8, 46024.5),
        ("make_timestamp_ns(1767225600000000000 + x)", 0.8 * 86400e9, 46023),
        ("make_time(x, 0, 0)", 0.8 * 24, 2.5 / 24),
    ],
)
def test_every_numeric_and_time_type(con, x, slope, x_mean):
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    con.execute(f"CREATE TABLE t AS SELECT y, {x} AS x FROM {BASE} UNION ALL SELECT 9, NULL")
    for rows in "t", "t, range(3) r(copy) WHERE copy = y % 3":  # flat vectors, and ones with a selection
        fit = one(con, f"SELECT regr_fit(y, x) FROM {rows}")
        assert (fit["slope"], fit["x_mean"], fit["n_skipped"]) == close((slope, x_mean, 1))
    assert one(con, "SELECT regr_predict((SELECT regr_fit(y, x) FROM t), x) FROM t WHERE y = 2") == close(
        2.5 if slope == 2 else 2.3, 1e-12
    )


def test_decimals_are_exact_as_y_and_as_weights(con):
    fit = one(con, f"SELECT regr_fit(y * 0.1, x, weights := x * 0.01) FROM {BASE}")
    assert (fit["slope"], fit["intercept"], fit["r2"]) == (0.06, 0.21, 36 / 89)
    assert fit["sigma"] == close((0.000530 / 2) ** 0.5)


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP"])
def test_an_infinite_date_is_out_of_range(con, kind):
    rows = "(VALUES (1, '2026-01-01'), (2, '2026-01-02'), (3, '-infinity')) t(y, x)"
    query = f"SELECT regr_fit(y, x::{kind}).status FROM {rows}"
    assert one(con, query) == "out_of_range"


def test_float_columns_are_collinear_to_within_their_own_rounding(con):
    assert one(con, f"SELECT regr_fit(y, x::FLOAT, (0.1 * x + 0.3)::FLOAT).status FROM {BASE}") == "collinear"


def test_two_hundred_predictors_fit_and_more_are_refused(con):
    def query(count):
        xs = [f"(hash(i, {j}) % 100)::INT" for j in range(count)]
        y = f"list_sum([{', '.join(f'{j} * x{j}' for j in range(count))}])"
        rows = f"SELECT {', '.join(f'{x} AS x{j}' for j, x in enumerate(xs))} FROM range(600) r(i)"
        return f"SELECT regr_fit({y}, {', '.join(f'x{j}' for j in range(count))}) FROM ({rows})"

    assert one(con, query(200))["coefficients"] == list(range(200))
    with pytest.raises(duckdb.BinderException, match="201 predictors"):
        con.execute(query(201))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("y, x::VARCHAR", "x is text that mostly reads as numbers.*TRY_CAST.*nullstr"),
        ("y::VARCHAR, x", "y is VARCHAR"),
        ("y, [x, x]", "struct_pack"),
        ("y, {'a': x, 'name': 'text'::BLOB}", "name is BLOB"),
        ("y, {'a': x}, x", "holds all the predictors"),
        ("y, to_days(x)", "epoch"),
        ("y", "0 predictors"),
        ("y, x, weights := -x", "negative"),
        ("y, x, weight := x", "no option 'weight'; the options are weights"),
        ("y, x, degree := 21", "degree is 21"),
        ("y, x, degree := 0", "degree is 0"),
        ("y, x, degree := 1.5", "whole number"),
        ("y, x, degree := NULL", "degree is NULL"),
        ("y, x, degree := x", "constant"),
        ("y, x, x, degree := 2", "needs one predictor"),
        ("y, x, intercept := 'no'", "true or false"),
        ("y, x, min_n := -1", "min_n is -1"),
    ],
)
def test_bad_arguments_name_the_cause_and_leave_the_connection_usable(con, arguments, message):
    with pytest.raises(duckdb.Error, match=message):
        one(con, f"SELECT regr_fit({arguments}) FROM {BASE}")
    assert one(con, f"SELECT regr_fit(y, x).slope FROM {BASE}") == 0.8


def test_prepared_parameters_and_bigint_options(con):
    con.execute(
        f"PREPARE q AS SELECT regr_fit(y, x, weights := $1, degree := $2, min_n := 2::BIGINT).coefficients FROM {BASE}"
    )
    assert [one(con, f"EXECUTE q({arguments})") for arguments in ("2, 1", "0.5, 2::BIGINT")] == [[0.8], [3.3, -0.5]]
    assert one(con, f"SELECT regr_predict(regr_fit(y, x), ?) FROM {BASE}", 5) == 5.5
    assert one(con, f"SELECT regr_predict(regr_fit(y, {{'a': x}}), {{'a': ?}}) FROM {BASE}", 5) == 5.5


def test_identical_calls_are_computed_once_and_different_ones_apart(con):
    con.execute(f"CREATE TABLE t AS FROM {BASE}")
    query = "SELECT regr_fit(y, x).slope, regr_fit(y, x).r2, regr_fit(y, x, intercept := false).slope FROM t"
    assert con.execute(f"EXPLAIN (FORMAT json) {query}").fetchall()[0][1].count("regr_fit(#") == 2
    assert con.execute(query).fetchall() == [(0.8, 0.64, 1.3)]


def test_every_function_is_described_with_an_example(con):
    query = """SELECT function_name, function_type FROM duckdb_functions()
               WHERE list_contains(categories, 'regfuncs') AND description <> '' AND examples[1] LIKE '%regr_%'"""
    described = dict(con.execute(query).fetchall())
    assert described["regr_fit"] == "aggregate"
    assert described.keys() >= {
        f"regr_{name}" for name in ("predict", "interval", "influence", "terms", "equation", "residuals", "worked")
    }
