"""Rows reach a state in runs, one by one, sorted into runs, or through merges. Each way must give the exact answer."""

import numpy as np
import pytest
from helpers import close
from oracle import exact_fit

ROWS = 2301  # more than one of DuckDB's vectors, and no multiple of 4
MODELS = {
    "a line": ("y", ["x"], None, 1),
    "a line on long integers": ("y", ["long"], None, 1),
    "a line with gaps": ("gappy", ["x"], None, 1),
    "a line with ever heavier rows": ("gappy", ["long"], "heavier", 1),
    "a plane": ("y", ["x", "z"], None, 1),
    "a plane with gaps and weights": ("gappy", ["long", "z", "cents"], "heavier", 1),
    "six predictors": ("gappy", ["x", "z", "cents", "w", "heavier", "i"], None, 1),
    "a cubic": ("gappy", ["x"], "w", 3),
}


@pytest.fixture
def table(con):
    rng = np.random.default_rng(7)
    con.register("noise", {"i": np.arange(ROWS), **dict(zip("abcd", rng.normal(size=(4, ROWS)), strict=True))})
    con.execute(
        """CREATE TABLE t AS SELECT i, 1e6 + a AS x, b AS z, a - b + c AS y,
           CASE WHEN hash(i) % 5 > 0 THEN y END AS gappy, (1::BIGINT << 60) + (1e4 * a)::BIGINT AS long,
           d::DECIMAL(9, 2) AS cents, exp(d) AS w, exp(d + i / 100) AS heavier FROM noise"""
    )
    return con


def call_for(model):
    y, xs, weights, degree = MODELS[model]
    return f"regr_fit({y}, {', '.join(xs)}, weights := {weights or 'NULL'}, degree := {degree})"


def assert_exact(con, fit, model, where):
    y, xs, weights, degree = MODELS[model]
    rows = con.execute(f"SELECT {y}, {weights or 1}, {', '.join(xs)} FROM t WHERE {where}").fetchall()
    y, weights, *xs = zip(*[row for row in rows if row[0] is not None], strict=True)
    exact = exact_fit(y, xs, weights, degree=degree)
    assert (fit["n"], fit["n_skipped"]) == (len(y), len(rows) - len(y))
    assert [fit["intercept"], *fit["coefficients"], fit["sigma"]] == close([*exact.estimates, exact.sigma], 1e-13)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("group", ["hash(-i) % 3", "hash(-i) % 100", "i // 23", "i // 5 % 40"])
@pytest.mark.parametrize("where", ["true", "i % 3 > 0"])
def test_groups_in_any_arrangement(table, model, group, where):
    fits = table.execute(f"SELECT {group}, {call_for(model)} FROM t WHERE {where} GROUP BY 1 ORDER BY 1").fetchall()
    last = table.execute(f"SELECT {group} FROM t WHERE {where} ORDER BY i DESC OFFSET 1").fetchall()[0][0]
    for key, fit in fits[1], next(pair for pair in fits if pair[0] == last):
        assert_exact(table, fit, model, f"{where} AND {group} = {key}")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("distinct", "width"), [("", 50), ("", 600), ("DISTINCT ", 50)])
def test_windows_that_share_partial_states(table, model, distinct, width):
    call = call_for(model).replace("(", f"({distinct}", 1)
    fits = table.execute(f"SELECT {call} OVER (ORDER BY i ROWS {width} PRECEDING) FROM t ORDER BY i").fetchall()
    for row in 1023, 1030, 2050:
        assert_exact(table, fits[row][0], model, f"i BETWEEN {row - width} AND {row}")
