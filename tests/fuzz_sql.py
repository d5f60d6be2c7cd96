"""Every SQL function on generated arguments: a right result or a clear error. `test_survival` runs this in a process of
its own; for a longer run: python tests/fuzz_sql.py SEED COUNT"""

import math
import random
import sys

import duckdb

import regfuncs

NUMBERS = [
    *[
        "i",
        "i % 7",
        "(i % 100)::TINYINT",
        "i::HUGEINT * 1000",
        "i::BIGNUM",
        "sqrt(i)",
        "sin(i)::FLOAT",
        "i % 2 = 0",
        "3",
        "2.5",
    ],
    *[
        "(i / 7)::DECIMAL(9, 2)",
        "(i / 7)::DECIMAL(30, 5)",
        "nullif(i % 5, 0)",
        "stored",
        "looked_up",
        "NULL",
        "NULL::DOUBLE",
    ],
    "CASE WHEN i % 11 = 3 THEN 'nan'::DOUBLE ELSE cos(i) END",
]
OTHERS = [
    "'text'",
    "'the level numbered ' || nullif(i % 9, 0)",
    "(['p', 'q'][1 + i % 2])::ENUM('q', 'p')",
    "{'a': i, 'b': 'k' || i % 3, 'c': [i]}",
    "i::VARCHAR",
    "[i]",
    "{'a': [1]}",
    "(i, 'b')",
    "INTERVAL 1 DAY",
    "MAP {1: 2}",
    "'a'::BLOB",
    "uuid()",
    "i::VARIANT",
]
EDGES = [
    "'inf'::DOUBLE",
    "1e300 * i",
    "1e-300 * i",
    "-i",
    "DATE '2026-01-01' + i::INT",
    "{'a': i, 'b': stored}",
    "{'B': i, 'a': NULL}",
]
OPTIONS = [
    "weights := i",
    "weights := nullif(i % 3, 1)",
    "degree := 3",
    "degree := 20",
    "intercept := false",
    "level := 0.5",
    "min_n := i",
]


def damaged(rng):
    numbers = bytearray(regfuncs.fit([2, 3, 5, 4], {"a": [1, 2, 3, 4], "b": [1, 4, 9, 7]}).model.numbers)
    for _ in range(rng.randrange(4)):
        numbers[rng.randrange(rng.choice([24, 72, len(numbers)]))] = rng.choice([0, 255, 127, 64, rng.randrange(256)])
    parts = {
        "version": rng.choice(["1"] * 6 + ["1::TINYINT", "2", "3", "NULL::INT", "'1'", "i % 2"]),
        "terms": rng.choice(
            ["'a' || chr(31) || 'b'"] * 6 + ["''", "chr(31)", "NULL::VARCHAR", "repeat('é', 99) || chr(31)", "5"]
        ),
        "numbers": f"unhex('{numbers[: rng.choice([None] * 6 + [0, 9, 80])].hex()}')",
    }
    fields = ", ".join(f"{name} := {part}" for name, part in rng.sample(sorted(parts.items()), 3))
    return f"struct_pack(model := struct_pack({fields}))"


def anything(rng, count):
    return [rng.choice(rng.choice([NUMBERS] * 6 + [EDGES, EDGES, OTHERS])) for _ in range(count)]


def any_query(rng):
    options = rng.sample(OPTIONS, rng.choice([0, 0, 0, 1, 2]))
    name = rng.choice(["fit", "fit", "predict", "interval", "influence", "terms", "equation", "residuals", "worked"])
    name = rng.choice([name] * 8 + ["summary", "effects", "covariance"])
    if name == "fit":
        tail = rng.choice(
            ["FROM t", "FROM t GROUP BY i % 99", "OVER (ORDER BY i ROWS 20 PRECEDING) FROM t", "FILTER (i > 9) FROM t"]
        )
        return f"SELECT regr_fit({', '.join(anything(rng, rng.choice([1, 2, 2, 2, 3, 4])) + options)}) {tail}"
    if name in ("residuals", "worked"):
        return f"FROM regr_{name}(t, {', '.join(anything(rng, 2) + options)})"
    fit = rng.choice(
        [
            "own",
            "shared",
            "designed",
            "shared.model",
            "CASE WHEN i % 3 = 0 THEN own END",
            damaged(rng),
            damaged(rng),
            *anything(rng, 1),
        ]
    )
    count = {"predict": 2, "interval": 2, "influence": 3}.get(name, 0) + rng.choice([0] * 6 + [1, -1])
    return f"SELECT regr_{name}({', '.join([fit, *anything(rng, count), *options])}) FROM t"


def check_against_arrays(con, rng):
    """The same numbers, fetched as doubles, must give the same fit and fitted values."""
    y, x = rng.choice(NUMBERS), rng.choice(NUMBERS)
    rows = f"(SELECT i, {y} AS y, {x} AS x FROM t WHERE i % {rng.choice([1, 2, 3])} = 0)"
    query = (
        f"SELECT y::DOUBLE, x::DOUBLE, fit, regr_predict(fit, x) FROM {rows}, (SELECT regr_fit(y, x) AS fit FROM"
        f" {rows})"
    )
    ys, xs, fits, fitted = zip(*con.execute(query).fetchall(), strict=True)
    expected = regfuncs.fit(ys, xs)
    assert (fits[0]["n"], fits[0]["status"]) == (expected.n, expected.status), query
    for ours, theirs in zip(fitted, expected.predict(xs), strict=True):
        assert ours == theirs or math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9), query


def main(seed, count):
    rng, con, answered = random.Random(seed), regfuncs.connect(), 0
    con.execute(
        """CREATE TABLE plain AS SELECT i, (i * 37 % 101)::DOUBLE AS stored FROM range(2500) r(i);
           CREATE TABLE few AS SELECT i % 5 AS g, avg(stored) AS looked_up,
               regr_fit(i, {'a': stored, 'b': sin(i)}) AS own,
               regr_fit(i, {'a': stored, 'b': 'k' || i % 3}) AS designed
               FROM plain GROUP BY g;
           CREATE VIEW t AS FROM plain JOIN few ON i % 5 = g, (SELECT own AS shared FROM few LIMIT 1)"""
    )
    for _ in range(count):
        query = any_query(rng)
        try:
            text = con.execute(f"SELECT string_agg(DISTINCT q::VARCHAR) FROM (FROM ({query}) LIMIT 2100) q").fetchall()[
                0
            ][0]
            assert ": nan" not in (text or ""), query
            answered += 1
        except (duckdb.BinderException, duckdb.InvalidInputException) as error:
            assert "C API" not in str(error), query
            assert "Error(" not in str(error), (query, error)
        if rng.random() < 0.15:
            check_against_arrays(con, rng)
    print(answered)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
