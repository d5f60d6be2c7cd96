"""A year of rows as a state for each day, beside fitting the rows."""

from collections.abc import Iterator

import regfuncs
from benchmarks.harness import Workload, count, line_rows
from benchmarks.sql import query


def states(scale: float) -> Iterator[Workload]:
    rows, con = int(10e6 * scale), regfuncs.connect()
    con.execute(
        f"CREATE TABLE t AS SELECT *, i * 365 // {rows} AS day, 's' || hash(i) % 50 AS g FROM ({line_rows(rows)})"
    )
    for name, x in ("a line", "x"), ("a number and 50 levels", "x, g"):
        daily = f"SELECT regr_state(y, {x}) AS state FROM t GROUP BY day"
        con.execute(f"CREATE OR REPLACE TABLE daily AS {daily}")
        merged = "SELECT regr_finish(regr_merge(state)).r2 FROM {}".format
        peer = {"`regr_fit` on the rows": query(con, f"SELECT regr_fit(y, {x}).r2 FROM t")}
        yield Workload(
            f"{count(rows)} rows to 365 states to a fit, {name}", query(con, merged(f"({daily})")), peer, None
        )
        yield Workload("The same fit from the stored states", query(con, merged("daily")), peer, None)
