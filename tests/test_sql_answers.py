"""The scalar functions and table macros, and fits that were stored."""

import math
import struct

import duckdb
import pytest
from helpers import BASE, EXAMPLES, ROOT, close, one, python

import regfuncs

FIXTURE = ROOT / "tests" / "data" / "fits_version_1.parquet"


@pytest.fixture
def db(con):
    con.execute(f"CREATE TABLE t AS SELECT *, x * x AS z FROM {BASE}")
    con.execute(
        """CREATE TABLE fits AS SELECT regr_fit(y, x) AS line, regr_fit(y, struct_pack(a := x, b := z)) AS named,
           regr_fit(y, x, weights := x) AS weighted, regr_fit(y, 1) AS undefined FROM t"""
    )
    return con


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("regr_predict(line, 5)", 5.5),
        ("regr_predict(line.model, 5)", 5.5),
        ("regr_predict(line, NULL)", None),
        ("regr_predict(line, 'inf'::DOUBLE)", None),
        ("regr_predict(undefined, 5)", None),
        ("regr_predict(NULL, 5)", None),
        ("regr_predict(CASE WHEN line.n < 0 THEN line END, 5)", None),
        ("regr_predict(named, 2, 4)", 3.6),
        ("regr_predict(named, struct_pack(B := 4, a := 2))", 3.6),
        ("regr_predict(named, (2, 4))", 3.6),
        ("regr_interval(undefined, 5).pi_low", None),
        ("regr_influence(line, 2, 1).leverage", 0.7),
        ("regr_influence(line, NULL, 1).fitted", None),
        ("regr_influence(weighted, 2, 1, weights := 0).residual", None),
        ("[term.term FOR term IN regr_terms(named)]", ["(Intercept)", "a", "b"]),
        ("[term.estimate FOR term IN regr_terms(undefined)]", [None, None]),
        ("regr_terms(NULL)", None),
        ("regr_equation(named)", "y = 3.3*a - 0.5*b - 1"),
        ("regr_equation(undefined)", None),
    ],
)
def test_scalar_results(db, call, expected):
    assert one(db, f"SELECT {call} FROM fits") == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("regr_predict(line, 1, 2)", r"has 1 predictor\(s\) \(x\) but was given 2"),
        ("regr_predict(named, 1)", r"\(a, b\) but was given 1"),
        ("regr_predict(named, struct_pack(a := 1, c := 2))", r"\(a, b\) and needs b once, but was given a, c"),
        ("regr_predict(named, struct_pack(a := 1, b := [2]))", "b is LIST|b is .*INTEGER"),
        ("regr_predict(5, line)", "INTEGER, not a fit"),
        ("regr_terms({'slope': 1})", "struct that is not a fit"),
        ("regr_predict(line, '5')", "x was numbers in the fit, but is text"),
        ("regr_interval(line, 5, level := 95)", "between 0 and 1"),
        ("regr_influence(weighted, 2, 1)", "is weighted"),
        ("regr_influence(line, 2, 1, weights := 2)", "no weights"),
        ("regr_influence(weighted, 2, 1, weights := -1)", "negative"),
        ("regr_equation({'model': struct_update(line.model, version := 3)})", "format version 3.*upgrade"),
        ("regr_predict({'model': {'version': 3, 'other': 1}}, 1)", "later version"),
        ("regr_predict({'model': struct_update(line.model, numbers := 'ab'::BLOB)}, 1)", "damaged"),
        ("regr_terms({'model': struct_update(line.model, terms := named.model.terms)})", "damaged"),
        ("regr_terms({'model': struct_update(line.model, numbers := NULL::BLOB)})", "damaged"),
    ],
)
def test_a_wrong_call_is_a_clear_error(db, call, message):
    with pytest.raises(duckdb.Error, match=message):
        one(db, f"SELECT {call} FROM fits")
    assert one(db, "SELECT regr_predict(line, 5) FROM fits") == 5.5


def test_each_row_may_bring_its_own_fit(db):
    fits = """SELECT 0 AS g, regr_fit(y, {'a long name': x, 'b': z}) AS fit FROM t
              UNION ALL SELECT 1, regr_fit(2 * y, {'b': z, 'a long name': x}) FROM t
              UNION ALL SELECT 2, regr_fit(3 * y, {'b': z, 'a long name': x}) FROM t"""
    query = f"""SELECT i % 4, regr_predict(fit, {{'b': 4, 'a long name': 2}}), regr_terms(fit)[2].term,
                       regr_equation(fit)[:8], count(*)
                FROM range(5000) r(i) LEFT JOIN ({fits}) ON g = i % 4 GROUP BY ALL ORDER BY ALL"""
    assert db.execute(query).fetchall() == [
        (0, 3.6, "a long name", "y = 3.3*", 1250),
        (1, 7.2, "b", "y = -1*b", 1250),
        (2, 10.8, "b", "y = -1.5", 1250),
        (3, None, None, None, 1250),
    ]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("y, x", "y = 0.8x + 1.5"),
        ("-y, x, intercept := false", "y = -1.3x"),
        ("y, x, degree := 2", "y = -0.5x^2 + 3.3x - 1"),
        ("y, x, 2 * x", "y = 0.8*x1 + 1.5"),
        ("y, 3 * x", "y = 0.266667x + 1.5"),
        ("y, x * 1e-9", "y = 800000000x + 1.5"),
        ("y, x + 1_700_000_000", "y = 0.8x - 1359999998.5"),
        ("y, 100 * x + 1_700_000_000_000_000_000", "y = 0.008(x - 1.7e+18) + 1.5"),
        ("y, x + 1_700_000_000, degree := 2", "y = -0.5(x - 1700000002.5)^2 + 0.8(x - 1700000002.5) + 4.125"),
        ("1.1::DOUBLE * x, x", "y = 1.1x + 0"),
        ("1234567.25, x", "y = 0x + 1234567.25"),
    ],
)
def test_the_equation_has_the_digits_that_the_fitted_values_need(db, arguments, expected):
    assert one(db, f"SELECT regr_equation(regr_fit({arguments})) FROM t") == expected


def test_residuals_macro_keeps_the_rows_and_their_order(db):
    db.execute("INSERT INTO t VALUES (9, NULL, 0)")
    result = db.sql("FROM regr_residuals(t, y, x)")
    assert result.columns == ["x", "y", "z", "fitted", "residual", "leverage", "std_residual", "cooks_d"]
    assert [row[4] for row in result.fetchall()] == [-0.3, -0.1, 1.1, -0.7, None]


def test_residuals_macro_by_group_with_options(db):
    rows = "WITH g AS (SELECT x, y * k AS y, nullif(k, 3) AS k FROM t, range(1, 4) r(k))"
    query = f"{rows} SELECT fitted FROM regr_residuals(g, y, x, group_by := k, weights := x) WHERE x = 1 ORDER BY k"
    assert db.execute(query).fetchall() == [(2.7,), (5.4,), (8.1,)]
    assert one(db, "SELECT fitted FROM regr_residuals(t, y, x, degree := 2) WHERE x = 2") == 3.6
    assert one(db, "SELECT fitted FROM regr_residuals(t, y, struct_pack(x, z)) WHERE x = 2") == 3.6
    assert (
        one(db, "SELECT fitted FROM regr_residuals(t, y, x, intercept := false, group_by := (1, 2)) WHERE x = 2") == 2.6
    )


@pytest.mark.parametrize("extra", ["z", "z, x", "NULL::INT"])
def test_residuals_macro_refuses_a_second_predictor(db, extra):
    with pytest.raises(duckdb.Error, match="struct_pack"):
        one(db, f"FROM regr_residuals(t, y, x, {extra})")


def test_macros_are_not_misled_by_columns_named_like_their_parameters(con):
    con.execute(
        f"CREATE TABLE t AS SELECT x AS y, y AS x, -1 AS weights, x AS group_by, 7 AS degree, 0 AS dx FROM {BASE}"
    )
    assert one(con, "SELECT list(residual) FROM regr_residuals(t, x, y)") == [-0.3, -0.1, 1.1, -0.7]
    assert one(con, "SELECT list(dx) FROM regr_worked(t, x, y)") == [-1.5, -0.5, 0.5, 1.5]


def test_macros_fit_the_very_rows_that_they_return(con):
    con.execute("CREATE VIEW noise AS SELECT random() AS x, random() AS y FROM range(1000)")
    assert one(con, "SELECT sum(residual) FROM regr_residuals(noise, y, x)") == pytest.approx(0, abs=1e-12)


def test_worked_macro_is_the_textbook_table(con):
    rows = con.execute("FROM regr_worked(?, y, x)", [str(EXAMPLES / "five_points.csv")]).fetchall()
    assert rows[0] == (1, 2, -2, -1.6, 4, 2.56, 3.2, 1.6, 0.4, 0.16)
    assert [sum(column) for column in list(zip(*rows, strict=True))[4:7]] == close([10, 11.2, 10])


def test_a_fit_stored_in_a_table_or_parquet_works_in_a_later_process(db, tmp_path):
    db.execute(f"COPY fits TO '{tmp_path / 'fits.parquet'}'")
    db.execute(f"ATTACH '{tmp_path / 'a.db'}'; CREATE TABLE a.fits AS FROM fits; DETACH a")
    code = """
        import regfuncs
        con = regfuncs.connect("a.db", read_only=True)
        for source in "fits", "'fits.parquet'":
            print(con.sql(f"SELECT regr_predict(named, {{'b': 4, 'a': 2}}) FROM {source}").fetchall())
    """
    assert python(code, cwd=tmp_path).split() == ["[(3.6,)]"] * 2


def test_fits_stored_in_format_version_1_still_open(con):
    """The file holds the `db` fixture's fits and a quadratic. Never write it again."""
    calls = "regr_predict(line, 5), regr_equation(named), regr_predict(quadratic, 2)"
    calls += ", regr_influence(weighted, 2, 1, weights := 1).leverage"
    assert con.execute(f"SELECT {calls} FROM read_parquet(?)", [str(FIXTURE)]).fetchall() == [
        (5.5, "y = 3.3*a - 0.5*b - 1", 3.6, 0.5)
    ]
    line = regfuncs.Fit.from_struct(one(con, "SELECT line FROM read_parquet(?)", str(FIXTURE)))
    assert (line.terms()[1]["p_value"], line.interval(2.5)["se_fit"], line.anova()[1]["ss"]) == close(
        (0.2, 0.225**0.5, 1.8)
    )


def test_fits_pass_between_python_and_sql(db):
    fit = regfuncs.fit([2, 3, 5, 4], {"a": [1, 2, 3, 4], "b": [1, 4, 9, 16]})
    assert one(db, "SELECT regr_predict(?, {'b': 4, 'a': 2})", fit.to_struct()) == 3.6
    stored = one(db, "SELECT named FROM fits")
    assert regfuncs.Fit.from_struct(stored).predict({"b": 4, "a": 2}) == 3.6
    for model, message in (
        ({"version": 9}, "version 9"),
        (stored["model"] | {"numbers": b"12345678"}, "damaged"),
        (None, "not a fit"),
    ):
        with pytest.raises(regfuncs.InputError, match=message):
            regfuncs.Fit.from_struct(stored | {"model": model})


@pytest.mark.parametrize("value", [math.inf, -1, 1e300])
@pytest.mark.parametrize("word", [3, 4], ids=["rank", "df"])
def test_a_model_with_impossible_counts_is_damaged(con, word, value):
    stored = regfuncs.fit([2, 3, 5, 4], [1, 2, 3, 4]).to_struct()
    numbers = bytearray(stored["model"]["numbers"])
    struct.pack_into("<d", numbers, 8 * word, value)
    stored["model"]["numbers"] = bytes(numbers)
    with pytest.raises(regfuncs.InputError, match="damaged"):
        regfuncs.Fit.from_struct(stored)
    with pytest.raises(duckdb.Error, match="damaged"):
        one(con, "SELECT regr_terms(?)", stored)


@pytest.mark.parametrize("value", [math.inf, 10**400, "many"], ids=["infinite", "huge", "text"])
def test_a_fit_with_an_impossible_field_is_refused(value):
    with pytest.raises(regfuncs.InputError, match="not a whole fit"):
        regfuncs.Fit.from_struct(regfuncs.fit([2, 3, 5, 4], [1, 2, 3, 4]).to_struct() | {"n": value})


def test_names_match_as_in_python(con):
    fit = regfuncs.fit([2, 3, 5, 4], {"Ä b": [1, 2, 3, 4], "Z": [1, 4, 9, 16]})
    assert fit.predict({"z": 4, "ä  B": 2}) == 3.6
    assert one(con, 'SELECT regr_predict(?, {z: 4, "ä  B": 2})', fit.to_struct()) == 3.6
