"""The SQL functions beside DuckDB's built-ins and the Python libraries."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import duckdb
import numpy as np
import polars as pl
import polars_ds
import statsmodels.api as sm

import regfuncs
from benchmarks.harness import Runner, Workload, count, line_rows


def query(con: duckdb.DuckDBPyConnection, sql: str) -> Runner:
    return lambda: con.execute(sql).fetchall()[0]


def line_table(rows: int, extra: str = "") -> duckdb.DuckDBPyConnection:
    con = regfuncs.connect()
    con.execute(f"CREATE TABLE t AS SELECT *{extra} FROM ({line_rows(rows)})")
    return con


def against_built_ins(
    con: duckdb.DuckDBPyConnection,
    name: str,
    target: float,
    tail: str = "",
    over: str = "",
    y: str = "y",
    x: str = "x",
    peer_x: str = "",
) -> Workload:
    """Every group's or window's slope, intercept and r² are summed, so that both sides must produce them all."""
    built_ins = ", ".join(
        f"regr_{field}({y}, {peer_x or x}) {over} AS {field}" for field in ("slope", "intercept", "r2")
    )
    totals = "SELECT sum({0}slope), sum({0}intercept), sum({0}r2) FROM (SELECT {1} FROM t {2}) WHERE isfinite({0}slope)"
    return Workload(
        name,
        query(con, totals.format("fit.", f"regr_fit({y}, {x}) {over} AS fit", tail)),
        {"built-ins": query(con, totals.format("", built_ins, tail))},
        target,
        query(
            con,
            f"SELECT sum(a), sum(b) FROM (SELECT sum({peer_x or x}) {over} AS a, sum({y}) {over} AS b FROM t {tail})",
        ),
    )


def lines(scale: float) -> Iterator[Workload]:
    rows = int(20e6 * scale)
    con, size = line_table(rows), f"{count(rows)} rows"
    yield against_built_ins(con, size, 5)
    slope = {"regr_slope alone": query(con, "SELECT regr_slope(y, x) FROM t")}
    yield Workload(
        size, query(con, "SELECT regr_fit(y, x).slope FROM t"), slope, 1.5, query(con, "SELECT sum(x), sum(y) FROM t")
    )
    for few, calls in (100_000, 20), (2_000_000, 5):
        yield replace(against_built_ins(line_table(few), f"{count(few)} rows", 5), calls=calls)


def groups(scale: float) -> Iterator[Workload]:
    rows = int(20e6 * scale)
    for number, order in (
        (1000, "shuffled"),
        (1000, "sorted"),
        (rows // 20, "shuffled"),
        (7, "shuffled"),
        (rows // 400, "shuffled"),
    ):
        key = f"hash(i) % {number}" if order == "shuffled" else f"i * {number} // {rows}"
        con = line_table(rows, f", ({key})::INTEGER AS g")
        yield against_built_ins(con, f"{count(rows)} rows, {count(number)} groups, {order}", 2, "GROUP BY g")


def windows(scale: float) -> Iterator[Workload]:
    rows = int(2e6 * scale)
    con = line_table(rows)
    for width in 100, 5, 20, 1000, 10_000:
        yield against_built_ins(
            con, f"{count(rows)} rows, rolling {width:,}", 1.5, over=f"OVER (ORDER BY i ROWS {width - 1} PRECEDING)"
        )
    yield against_built_ins(con, f"{count(rows)} rows, cumulative", 1.5, over="OVER (ORDER BY i)")


def kinds(scale: float) -> Iterator[Workload]:
    """What the code was not tuned to: NULLs, weights and other types. The built-ins take no dates and no weights."""
    rows = int(20e6 * scale)
    columns = {
        "10% NULLs": ("CASE WHEN random() > 0.1 THEN y END", "x", ""),
        "INTEGER": ("y::INTEGER", "x::INTEGER", ""),
        "DECIMAL": ("y::DECIMAL(12, 2)", "x::DECIMAL(9, 3)", ""),
        "DATE": ("y", "DATE '2026-01-01' + x::INTEGER", "b - DATE '1899-12-30'"),
        "TIMESTAMP": ("y", "make_timestamp((1.7e15 + x * 1e11)::BIGINT)", "epoch_us(b) / 86400e6 + 25569"),
    }
    for name, (y, x, peer_x) in columns.items():
        con = line_table(rows, f", {y} AS a, {x} AS b, (hash(i) % 1000)::INTEGER AS g")
        yield against_built_ins(con, f"{count(rows)} rows, {name}", 5, y="a", x="b", peer_x=peer_x)
        yield against_built_ins(
            con, f"{count(rows)} rows, {name}, 1,000 groups", 2, "GROUP BY g", y="a", x="b", peer_x=peer_x
        )
    con = line_table(rows, ", 2::DOUBLE + random() * 1e-9 AS w, (hash(i) % 1000)::INTEGER AS g")
    for name, target, tail in ("weights", 5, ""), ("weights, 1,000 groups", 2, "GROUP BY g"):
        work = against_built_ins(con, f"{count(rows)} rows, {name}", target, tail, x="x, weights := w", peer_x="x")
        work.peers = {"built-ins, unweighted": work.peers["built-ins"]}
        yield work


def predictors(scale: float) -> Iterator[Workload]:
    rows, rng = int(5e6 * scale), np.random.default_rng(0)
    for k in 3, 10, 30:
        yield from _several(rng, rows, k)


def _several(rng: np.random.Generator, rows: int, k: int) -> Iterator[Workload]:
    names = [f"x{j}" for j in range(k)]
    design = np.ones((rows, k + 1), order="F")
    design[:, :k] = rng.normal(size=(k, rows)).T
    y = design.sum(1) + rng.normal(size=rows)
    keys = {number: rng.integers(0, number, rows, np.int32) for number in (1000, 7)}
    frame = pl.DataFrame(
        {"y": y} | {f"g{number}": key for number, key in keys.items()} | dict(zip(names, design.T, strict=False))
    )
    con = regfuncs.connect()
    con.register("frame", frame)
    con.execute("CREATE TABLE t AS FROM frame")
    call, sums = (
        f"regr_fit(y, {', '.join(names)}).coefficients[1]",
        " + ".join(f"sum({name})" for name in ["y", *names]),
    )
    lin_reg = polars_ds.lin_reg(*names, target="y", add_bias=True).alias("b")

    def workload(suffix: str, tail: str, peers: dict[str, Runner]) -> Workload:
        ours, floor = (query(con, f"SELECT sum(b) FROM (SELECT {what} AS b FROM t {tail})") for what in (call, sums))
        return Workload(f"{count(rows)} rows, {k} predictors{suffix}", ours, peers, 2, floor)

    def polars_by_group(number: int) -> float:
        return frame.group_by(f"g{number}").agg(lin_reg)["b"].list.first().sum()

    def lstsq_by_group(number: int) -> float:
        parts = np.split(np.argsort(keys[number], kind="stable"), np.bincount(keys[number]).cumsum()[:-1])
        return sum(np.linalg.lstsq(design[part], y[part])[0][0] for part in parts)

    whole = {
        "polars-ds": lambda: frame.select(lin_reg)["b"][0][0],
        "numpy lstsq": lambda: np.linalg.lstsq(design, y)[0][0],
    }
    yield workload("", "", whole)
    for number in keys:
        grouped = {"polars-ds": partial(polars_by_group, number), "numpy lstsq": partial(lstsq_by_group, number)}
        yield workload(f", {count(number)} groups", f"GROUP BY g{number}", grouped)


def answers(scale: float) -> Iterator[Workload]:
    rows = int(5e6 * scale)
    con = line_table(rows)
    columns = con.sql("FROM t").fetchnumpy()

    def influence() -> tuple[float, float]:
        found = sm.OLS(columns["y"], sm.add_constant(columns["x"])).fit().get_influence()
        return found.hat_matrix_diag.max(), found.cooks_distance[0].sum()

    floor = query(con, "SELECT sum(x), sum(y) FROM t")
    ours = query(con, "SELECT max(leverage), sum(cooks_d) FROM regr_residuals(t, y, x)")
    yield Workload(f"`regr_residuals`, {count(rows)} rows", ours, {"statsmodels": influence}, 10, floor)
    con.execute("CREATE TABLE fits AS SELECT regr_fit(y, x) AS fit FROM t")
    by_hand = {"the same in SQL": query(con, "SELECT sum(fit.intercept + fit.slope * x) FROM t, fits")}
    for fit in "fit", "fit.model":
        ours = query(con, f"SELECT sum(regr_predict({fit}, x)) FROM t, fits")
        yield Workload(f"`regr_predict({fit}, x)`, {count(rows)} rows", ours, by_hand, 0.5, floor)
